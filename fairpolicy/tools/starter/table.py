"""What `init --data` asks about a table, and the statements that follow from the answers.

Blanks and "no answer" words count as unknown in a group's column, and are excluded in an outcome's
or a decision's. The table is then read under the draft; a fault is exit 2, and the draft stays.
`--count`, `--table`, `--sheet`, `--encoding` and `--decimal` have no statement, so `check` needs
them again.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from functools import partial

from fairpolicy.errors import DataError, FairPolicyError, counted, listing, printable, quoted
from fairpolicy.inputs.headings import heading_key
from fairpolicy.inputs.labels import class_key, twins_of
from fairpolicy.inputs.reading import open_source, try_reading
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources import survey
from fairpolicy.inputs.sources.source import Source
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.names import match_key, means_no_answer
from fairpolicy.tools.starter import spelling
from fairpolicy.tools.starter.draft import draft
from fairpolicy.tools.starter.questions import Asker, ask_questions

_NUMBER = r"-?(?:[0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})"
_CUTOFF = re.compile(rf"\s*([<>]=?)\s*({_NUMBER})\s*")
_MOST_SHOWN = 60
_FEW_NUMBERS = 12  # Up to this many different numbers are codes, and no measurement.
# For each role: its usual column, what that holds, and its positive side as a benefit or a flag.
_ROLES = {
    "outcome": ("y_true", "what really happened", "the good outcome", "what a flag should catch"),
    "decision": ("y_pred", "the decisions or scores", "the good decision", "being flagged"),
}


def draft_for_table(
    data: str, asker: Asker, tell: Callable[[str], None], save: Callable[[str], None]
) -> None:
    """Asks about the table, saves the draft, and then makes sure that the draft can read it."""
    given = asker.given
    settings = Settings.among(given)
    named = [*(given["groups"] or "").split(","), given["outcome"], given["decision"]]
    with open_source(data, list(filter(None, named)), settings) as source:
        interview = _TableInterview(source, asker)
        text = draft(ask_questions(asker, interview))
        for remark in (*source.notes(), *interview.remarks):
            tell(remark)
        save(text)  # This comes first, so that no answer is lost to a fault in the data.
        try:
            try_reading(source, compile_policy(text), settings)
        except DataError as error:
            problem = f"the draft stands, but `check` will refuse the data: {error.message}"
            raise FairPolicyError(problem, error.hint) from None


class _TableInterview:
    """`statements` grows with each answer, and `remarks` with all that the user must be told."""

    def __init__(self, source: Source, asker: Asker) -> None:
        self._source = source
        self._asker = asker
        self._given = asker.given
        self._free = list(source.columns)  # These columns have no use yet.
        self.statements: list[str] = []
        self.remarks: list[str] = []

    def ask(self, harm: str) -> tuple[str, ...]:
        """Asks all its questions, and returns the columns of the groups."""
        if self._asker.asks:
            seen = survey.first_values(self._source, self._free[:_MOST_SHOWN])
            self._asker.say(f"The columns of {self._source.name}, with values from its first rows:")
            for column in self._free:
                self._asker.say(f"  {printable(column)}: {quoted(seen.get(column, ()), 6)}")
        groups = self._groups()
        if harm != "unequal-selection":
            self._positive("outcome", harm == "false-accusation")
        elif any(answer for name, answer in self._given.items() if "outcome" in name):
            raise FairPolicyError(f"{harm} reads no outcomes", "leave out the flags on outcomes")
        self._positive("decision", harm == "false-accusation")
        return groups

    def _groups(self) -> tuple[str, ...]:
        question = "Columns that hold the groups, with commas between them"
        columns = self._asker.read("groups", question, None, self._columns, self._offered())
        self._free = [column for column in self._free if column not in columns]
        for flag in ("bands", "unknown"):
            for column in self._given[flag]:
                _pick(column, columns, heading_key, f"--{flag} names one of the groups' columns:")
        have_unknown = [self._attribute(column) for column in columns]
        if any(have_unknown):
            self.statements.append(spelling.ALLOW_UNKNOWN)
        return tuple(columns)

    def _positive(self, role: str, is_flag: bool) -> None:
        usual, holds, as_benefit, as_flag = _ROLES[role]
        default = next((name for name in self._free if heading_key(name) == usual), None)
        self._asker.say("")
        read = partial(self._columns, only=True)
        [column] = self._asker.read(
            role, f"Column that holds {holds}", default, read, self._offered()
        )
        self._free.remove(column)
        counts = survey.values_of(self._source, column, class_key) or Counter()
        if len(classes := list(filter(None, counts))) == 1:
            problem = f"{quoted([column])} holds only {quoted(classes)}, so it tells nobody apart"
            raise FairPolicyError(problem, 'name another column; if a blank means "no", write that')
        is_few = 0 < len(classes) <= _FEW_NUMBERS
        numbers = None if is_few else survey.numbers_of(self._source, column, class_key)
        if not (classes or numbers):
            raise _neither(column)
        offer = _describe(column, counts, numbers)
        self._asker.say(offer)

        def side(text: str) -> list[str] | str:
            cutoff = _CUTOFF.fullmatch(text)
            if not cutoff or class_key(text) in map(class_key, classes):
                chosen = _pick(text, classes, class_key, "give a cut-off such as >= 5, or from")
                if len(chosen) in (0, len(classes)):
                    raise FairPolicyError("some values must be positive, and some not", offer)
                _refuse_twins(chosen, classes)
                return chosen
            extent = numbers or survey.numbers_of(self._source, column, class_key)
            operator, edge = cutoff.groups()
            _refuse_outside(column, extent, edge, in_upper=operator in ("<", ">="))
            return f"{operator} {edge}"

        question = (
            f"Values that mean {as_flag if is_flag else as_benefit}, or a cut-off such as >= 5"
        )
        answer = self._asker.read(f"positive_{role}", question, None, side, offer)
        if isinstance(answer, list):
            others = [value for value in classes if value not in answer]
            against = self._negative(role, others)
            when = f"in {spelling.values(answer)} against {spelling.values(against)}"
            lacking = {
                value: rows for value, rows in counts.items() if value not in answer + against
            }
        else:
            if self._given[f"negative_{role}"]:
                raise FairPolicyError(f"--negative-{role} is not for a cut-off", "leave it out")
            numbers = numbers or survey.numbers_of(self._source, column, class_key)
            assert numbers
            when = answer
            counts = _with_numbers(numbers)
            lacking = {
                value: rows
                for value, rows in numbers.others.items()
                if _is_missing(value, is_group=False)
            }
        question = f'Words for a positive {role} in reports, after "people who" (or none)'
        words = self._asker.read(f"{role}_words", question, "", _words)
        self.statements.append(f"positive {role} {words} when {spelling.name(column)} {when}")
        self.remarks.append(f"The positive {role} is {spelling.name(column)} {when}.")
        if lacking:
            self.statements.append(spelling.exclude(column, role, lacking))
            self._remark(column, lacking, counts.total(), "Excluded")

    def _negative(self, role: str, others: list[str]) -> list[str]:
        answers = [value for value in others if not _is_missing(value, is_group=False)] or others

        def read(text: str) -> list[str]:
            if text.strip() in ("", "rest") and "rest" not in others:
                return answers
            return _pick(text, others, class_key, "write rest, or some of") or answers

        if len(answers) == 1 and self._given[f"negative_{role}"] is None:
            return answers
        question = f"Values that mean a negative {role}; rows with any other are excluded"
        offer = f"Write rest for {quoted(answers, 20)}."
        self._asker.say(offer)
        return self._asker.read(f"negative_{role}", question, None, read, offer)

    def _attribute(self, column: str) -> bool:
        """Asks about one column of groups, and says whether some of its rows are unknown."""
        counts = survey.values_of(self._source, column, match_key) or Counter()
        select = partial(_for_column, column)
        is_banded = select(self._given["bands"]) is not None
        is_few = 0 < len(counts) <= _FEW_NUMBERS and not is_banded
        numbers = None if is_few else survey.numbers_of(self._source, column, match_key)
        if not (any(counts) or numbers):
            raise _neither(column)
        offer = _describe(column, counts, numbers)
        self._asker.say(f"\n{offer}")
        edges = []
        if numbers or is_banded:
            question = "Numbers at which a new band starts, such as 25,60; or none, for codes"
            read = partial(_edges, column, numbers, bool(counts))
            offer += f" Write --bands {printable(column)}=25,60."
            edges = self._asker.read("bands", question, None, read, offer, select)
        if not counts and numbers:
            counts = _with_numbers(numbers)
        present = [value for value, _ in counts.most_common() if value.strip()]
        spotted = [
            value
            for value in present
            if _is_missing(value, is_group=True) and spelling.can_write(value)
        ]

        def unknown_in(text: str) -> list[str]:
            if text == "none" and text not in present:
                return []
            return _pick(text, present, match_key, "write none, or some of") or spotted

        question = 'Values that mean "no answer"'
        question += f", if not {quoted(spotted, 20)} (or none)" if spotted else ", if any"
        unknown = []
        if present:
            unknown = self._asker.read("unknown", question, "", unknown_in, select=select)
        name = spelling.name(column)
        groups = [value for value in present if value not in unknown]
        if unknown:
            self.statements.append(f"merge {name} in {spelling.values(unknown)} into unknown")
        if edges:
            self.statements.append(spelling.split(column, edges))
        elif groups and spelling.can_write(text := "".join(groups)):
            # Unless it is needed, it is only offered: it would silence notes on doubtful groups.
            mark = "" if any(map(means_no_answer, groups)) else "# "
            if len(text) < 500 or not mark:
                self.statements.append(f"{mark}expect {name} in {spelling.values(sorted(groups))}")
        if lacking := {value: counts[value] for value in [*unknown, ""] if counts[value]}:
            self._remark(column, lacking, counts.total(), "Counted as unknown")
        return bool(lacking)

    def _columns(self, text: str, only: bool = False) -> list[str]:
        columns = _pick(text, self._free, heading_key, "the columns to choose from are")
        if not columns or (only and len(columns) > 1):
            problem = "name one column" if only else "name one column or more"
            raise FairPolicyError(problem, self._offered())
        for column in columns:
            spelling.name(column)  # This raises if no policy can spell the name.
        return columns

    def _offered(self) -> str:
        return f"The columns are {quoted(self._free, _MOST_SHOWN)}."

    def _remark(self, column: str, lacking: Mapping[str, int], rows: int, fate: str) -> None:
        share = 100 * sum(lacking.values()) / rows
        remark = f"{fate}: in {printable(column)}, {_counts(lacking)}, or {share:.3g}% of the rows."
        if share > spelling.CAP:
            remark += f" That is over the draft's cap of {spelling.CAP}%, which blocks a pass."
        self.remarks.append(remark)


def _for_column(column: str, given: Mapping[str, str]) -> str | None:
    key = heading_key(column)
    return next((answer for name, answer in given.items() if heading_key(name) == key), None)


def _with_numbers(numbers: survey.Numbers) -> Counter[str]:
    """The rows of each value in a column of numbers. A space stands for all the numbers."""
    return numbers.others + Counter({" ": numbers.rows})


def _pick(text: str, options: Iterable[str], key: Callable[[str], str], hint: str) -> list[str]:
    """The options that the text names. Commas stand between them, and may stand inside one."""
    options = list(options)
    known = {key(option): option for option in options}
    known |= {match_key(option): option for option in options}
    pieces = text.split(",") if text.strip() else []
    chosen = []
    while pieces:
        for end in range(len(pieces), 0, -1):
            typed = ",".join(pieces[:end])
            if picked := known.get(match_key(typed)) or known.get(key(typed)):
                break
        else:
            listed = f"{hint} {quoted(options, _MOST_SHOWN)}" if options else "give a cut-off: >= 5"
            raise FairPolicyError(f"{quoted([pieces[0].strip()])} is not on offer", listed)
        chosen.append(picked)
        del pieces[:end]
    return list(dict.fromkeys(chosen))


def _edges(column: str, numbers: survey.Numbers | None, is_few: bool, text: str) -> list[str]:
    if text.strip() == "none" and is_few:
        return []
    edges = [edge.strip() for edge in text.split(",")]
    if not all(re.fullmatch(_NUMBER, edge) for edge in edges):
        raise FairPolicyError(
            f"{quoted([text])} is no list of numbers", "write, for example, 25,60"
        )
    for edge in edges:
        _refuse_outside(column, numbers, edge, in_upper=True)
    return sorted({float(edge): edge for edge in edges}.values(), key=float)


def _refuse_outside(column: str, numbers: survey.Numbers | None, edge: str, in_upper: bool) -> None:
    if numbers is None:
        raise FairPolicyError(f"{quoted([column])} does not hold numbers", "go by its values")
    if in_upper:
        divides = numbers.least < float(edge) <= numbers.most
    else:
        divides = numbers.least <= float(edge) < numbers.most
    if not divides:
        raise FairPolicyError(f"everybody is on one side of {edge}", _describe(column, {}, numbers))


def _is_missing(value: str, is_group: bool) -> bool:
    return not value or spelling.seems_lacking(value, is_group)


def _words(text: str) -> str:
    return "" if text.strip() in ("", "none") else spelling.values([text.strip()])


def _describe(column: str, counts: Mapping[str, int], numbers: survey.Numbers | None) -> str:
    if numbers is None:
        return f"{printable(column)} holds {_counts(counts)}."
    others = f", and {_counts(numbers.others)}" if numbers.others else ""
    ends = f"from {numbers.least:.10g} to {numbers.most:.10g}"
    return f"{printable(column)} holds numbers {ends}{others}."


def _counts(counts: Mapping[str, int]) -> str:
    shown = [
        f"{quoted([value]) if value else 'blanks'} ({counted(rows, 'row')})"
        for value, rows in counts.items()
    ]
    return listing(shown, 20)


def _neither(column: str) -> FairPolicyError:
    problem = f"{quoted([column])} holds neither numbers nor 1 to {survey.MOST_VALUES:,} values"
    return FairPolicyError(problem, "name another column: this one is empty, or like an identifier")


def _refuse_twins(chosen: list[str], classes: list[str]) -> None:
    keys = set(map(class_key, chosen))
    twins = set[str]().union(*map(twins_of, keys)) - keys
    if left := [value for value in classes if class_key(value) in twins]:
        raise FairPolicyError(
            f"{quoted(left)} would not count as {quoted(chosen)}",
            f"name them all, as in {printable(','.join([*chosen, *left]))}",
        )
