"""A text file reads alike below and above each size at which the reader works another way.

Filler rows stand between the header and a few awkward ones, and push those across the size.
"""

import json
import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import fairpolicy
from fairpolicy import DataError
from fairpolicy.inputs.sources.files.rows import ROWS_SEARCHED
from fairpolicy.inputs.sources.files.sql import LONGEST_ROW
from fairpolicy.inputs.sources.files.storage import BLOCK

POLICY = fairpolicy.parse("groups g require min(selection_rate) >= 0 require min(mean_score) >= 0")
BYTES = {
    "python's buffer": 8192,
    "a block of a scan or of a new encoding": BLOCK,
    "a block of the hash": 64 * BLOCK,
    "one thread's share of duckdb's buffer": LONGEST_ROW // 2,
    "duckdb's csv buffer": 2 * LONGEST_ROW,
    "duckdb's json buffer": 1 << 25,
}
ROWS = {
    "the search for the header": ROWS_SEARCHED,
    "duckdb's vector": 2048,
    "duckdb's sample": 20_480,
    "duckdb's row group": 122_880,
}
FILLERS = 8

# A cell as it is written, and its group.
CSV_GROUPS = {
    "a": "a",
    '  "a"': "a",
    '"a" ': "a",
    "1.50": "1.50",
    "1.5": "1.5",
    "True": "true",
    "true": "true",
    "NaN": "nan",
    "é€": "é€",
    '"b\n\n""c"",;"': 'b\n\n"c",;',
    "": None,
}
JSON_GROUPS = {
    '"a"': "a",
    "1.50": "1.5",
    '"1.50"': "1.50",
    "true": "true",
    '"True"': "true",
    '"NaN"': "nan",
    '"é€"': "é€",
    "NaN": None,
    "null": None,
}
# A last line, and what its error says.
CSV_FAULTS = {
    "x|1": "the row has 2 cells",
    "x|1|1|a|": "the row has 5 cells",
    'x|1|1|"a': "a quote opens here and is never closed",
    "x||1|a": "is blank in 1 row",
    "x|1|many|a": "is not a finite number",
    "Total|||": "looks like a total",
    "note|y_pred|y_score|g": "the header stands here again",
}
JSON_FAULTS = {
    '{"g": "a",': "not valid JSON",
    "[]": "not an object",
    '{"g": "a", "y_score": 1}': "is blank in 1 row",
    '{"g": "a", "G": "b", "y_pred": 1, "y_score": 1}': "and they differ",
}


class Text:
    def __init__(self, mark, rows, fault=None, end="\n", encoding="utf-8", title="", last="\n"):
        """`mark` is the delimiter, or None for JSON Lines."""
        self.mark, self.rows, self.fault = mark, rows, fault
        self.end, self.encoding, self.last = end, encoding, last
        self.head = title + mark.join(["note", "y_pred", "y_score", "g\n"]) if mark else ""

    def __repr__(self):
        return f"Text({vars(self)})"

    def line(self, group, decision, score, note="x"):
        if not self.mark:
            return f'{{"note": "{note}", "y_pred": {decision}, "y_score": {score}, "g": {group}}}\n'
        number = str(score).replace(".", ",") if self.mark == ";" else str(score)
        return self.mark.join([note, str(decision), number, group]) + "\n"

    def encoded(self, text):
        return text.replace("\n", self.end).encode(self.encoding)

    def start(self, fillers, width=1):
        return self.head + self.line("0", 1, 1, "x" * width) * fillers

    def tail(self):
        lines = "".join(self.line(*row) for row in self.rows)
        fault = self.fault.replace("|", self.mark or "") + "\n" if self.fault else ""
        return (lines + fault).removesuffix("\n") + self.last

    def expected(self, fillers):
        """Each group's size, decisions and total score, with the unknown rows under None."""
        sums = {"0": [fillers] * 3, None: [0]}
        for written, decision, score in self.rows:
            if (group := (CSV_GROUPS if self.mark else JSON_GROUPS)[written]) is None:
                sums[None][0] += 1
            else:
                before = sums.get(group, [0, 0, 0])
                sums[group] = [before[0] + 1, before[1] + decision, before[2] + score]
        return sums


@st.composite
def texts(draw):
    mark = draw(st.sampled_from([",", ";", "\t", None]))
    groups, faults = (CSV_GROUPS, CSV_FAULTS) if mark else (JSON_GROUPS, JSON_FAULTS)
    row = st.tuples(st.sampled_from(list(groups)), st.integers(0, 1), st.sampled_from([0.25, 2]))
    return Text(
        mark,
        draw(st.lists(row, min_size=2, max_size=6)),
        draw(st.none() | st.sampled_from(list(faults))),
        draw(st.sampled_from(["\n", "\r\n", "\r"])),
        draw(st.sampled_from(["utf-8", "utf-8-sig", "cp1252", "utf-16"])),
        draw(st.sampled_from(["", "Loans\n\n"])),
        draw(st.sampled_from(["\n", "", "\n\n"])),
    )


def outcome(path, text, start, fillers):
    """Holds the result to what was written. Gives the notes or the error, less the filler lines."""
    path.write_bytes(text.encoded(start + text.tail()))
    if text.fault:
        with pytest.raises(DataError, match=(CSV_FAULTS | JSON_FAULTS)[text.fault]) as raised:
            POLICY.check(path)
        line = (start + text.tail()).rstrip("\n").count("\n") + 1
        assert re.search(rf"line {line}\b", str(raised.value))
        return str(raised.value).replace(f"line {line}", "the last line")
    result = POLICY.check(path).to_dict()
    sums = {None: [result["unknown"][0]["rows"]]}
    for group in result["groups"]:
        means = [1, group["metrics"]["selection_rate"], group["metrics"]["mean_score"]]
        sums[group["group"][0].lower()] = [round(group["size"] * mean, 6) for mean in means]
    assert sums == text.expected(fillers)
    return json.dumps(result["notes"])


REPORTED = [
    Text(",", [("1.50", 1, 2), ("True", 0, 2), ("true", 1, 2), ("a", 0, 2), ('  "a"', 1, 2)]),
    Text(None, [("NaN", 1, 2), ('"NaN"', 0, 2), ("1.50", 1, 0.25)]),
]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("sizes") / "table"


@pytest.mark.parametrize("size", BYTES)
def test_a_file_reads_alike_on_both_sides_of_a_size_in_bytes(path, size):
    @settings(max_examples=12 if BYTES[size] <= BLOCK else 2)
    @given(texts(), st.integers(0, 40))
    @example(REPORTED[0], 20)
    @example(REPORTED[1], 20)
    def check(text, before):
        """The awkward rows start `before` characters below the size, and end above it."""
        small = text.start(FILLERS)
        # Above a block, what counts is the size of the copy that DuckDB reads.
        unit = 2 if text.encoding == "utf-16" and BYTES[size] < BLOCK else 1
        is_copied = text.encoding in ("cp1252", "utf-16") or text.end == "\r"
        used = len(small if is_copied else text.encoded(small))
        width, rest = divmod(BYTES[size] // unit - used - before, FILLERS)
        large = text.start(FILLERS, 1 + width).replace("x", "x" * (1 + rest), 1)
        assert outcome(path, text, large, FILLERS) == outcome(path, text, small, FILLERS)

    check()


@pytest.mark.parametrize("size", ROWS)
@settings(max_examples=5)
@given(text=texts())
@example(text=REPORTED[0])
@example(text=REPORTED[1])
def test_a_file_reads_alike_on_both_sides_of_a_number_of_rows(path, size, text):
    small, large = (outcome(path, text, text.start(n), n) for n in (FILLERS, ROWS[size] - 1))
    assert small == large


@pytest.mark.parametrize("content", ["g,y_pred\na,1\n", '{"g": "a", "y_pred": 1}\n'])
def test_any_amount_may_stand_above_the_first_row(read, content):
    assert read("\n" * 2 * BLOCK + content)[0] == {"a": 1}


def test_a_long_title_does_not_hide_the_header(read):
    assert read("x" * 2 * BLOCK + "\ng,y_pred\na,1\n")[0] == {"a": 1}


@pytest.mark.parametrize("shift", ["", "x"])
def test_a_block_may_end_inside_a_character(read, shift):
    content = f"g,y_pred,note\na,1,{shift}{'😀' * BLOCK}\n"
    assert read(content.encode("utf-16"))[0] == {"a": 1}


@pytest.mark.parametrize("width", [1, 2 * BLOCK])
def test_a_byte_of_no_encoding_has_its_line(read, width):
    with pytest.raises(DataError, match="line 3: the text is not valid Windows-1252"):
        read(b"g,y_pred,note\n\xe9,1," + b"x" * width + b"\n\x81,1,x\n")


@pytest.mark.parametrize(
    "form",
    ["g,y_pred,x\na,1,x\nb,0,%s\n", '{"g": "a", "y_pred": 1}\n\n{"g": "b", "x": "%s"}\n'],
    ids=["csv", "json"],
)
def test_a_last_row_longer_than_the_buffer_is_not_lost(read, form):
    with pytest.raises(DataError, match="line 3: the row takes more than 16 MB"):
        read(form % ("x" * 35_000_000))


@pytest.mark.parametrize("title", ["", "Loans\n"])
def test_lines_inside_a_cell_are_no_rows_at_any_size(read, title):
    # Past the search for the header, such cells reach into a second thread's share.
    row = 'a,1,"' + f"b,0,{'x' * 100}\n" * 20 + '"\n'
    content = f"{title}g,y_pred,address\n" + "c,1,x\n" * 200 + row * 5000
    assert read(content, "size")[0] == {"a": 5000, "c": 200}
