"""Numbers that are written as text, in SQL. A decimal mark is shown by the data, never guessed.

A file has one mark. It is taken from the first number, in the columns that are read as numbers,
that fits only one of the two.
"""

from fairpolicy.inputs.sources.files.sql import literal

# A mark is ".", "," or one of these two.
PLAIN = "plain"  # the format's numbers have a point and no thousands marks
UNDECIDED = "undecided"  # the first number that holds a mark stops the query with MARK_NEEDED
MARK_NEEDED = "the decimal mark is needed"

_SPACES = " \t\r\n\u00a0\u202f\u2009"
_NO_NUMBER = "'infinity'::DOUBLE"
_OTHER = {".": ",", ",": "."}


def number(text: str, mark: str) -> str:
    """Null where `text` is blank and infinite where it is no number. Plain digits go quickest."""
    if mark == UNDECIDED:
        marked = f"contains({text}, '.') OR contains({text}, ',')"
        stop = f"CASE WHEN {has_mark(text)} THEN error('{MARK_NEEDED}') ELSE {_NO_NUMBER} END"
        return f"CASE WHEN {marked} THEN {stop} ELSE {number(text, '.')} END"
    tidy = _tidy(text)
    rest = f"CASE WHEN coalesce({tidy}, '') = '' THEN NULL ELSE {_NO_NUMBER} END"
    if mark == PLAIN:
        return f"coalesce(TRY_CAST({text} AS DOUBLE), {rest})"
    quick = f"TRY_CAST({text} AS DOUBLE)"
    if mark == ",":
        quick = f"CASE WHEN NOT contains({text}, '.') THEN {_cast(text)} END"
    digits = f"regexp_replace({tidy}, {literal(_thousands(mark))}, '', 'g')"
    return f"coalesce({quick}, CASE WHEN {_fits(text, mark)} THEN {_cast(digits)} END, {rest})"


def has_mark(text: str) -> str:
    """Whether it is a number under either mark, and holds a point or a comma."""
    return f"(regexp_matches({text}, '[.,]') AND ({_fits(text, '.')} OR {_fits(text, ',')}))"


def shown_mark(text: str) -> str:
    """The one mark under which it is a number. Null for 12, and for 1,234, which fits both."""
    point, comma = _fits(text, "."), _fits(text, ",")
    return f"CASE WHEN {point} AND NOT {comma} THEN '.' WHEN {comma} AND NOT {point} THEN ',' END"


def has_zero_decimals(value: object) -> bool:
    return isinstance(value, str) and value.endswith((",0", ",00"))


def without_zero_decimals(text: str) -> str:
    """A class or a group 1,0 is 1, as 1.0 is."""
    whole = rf"regexp_replace({text}, '^\s*(-?\d+),00?$', '\1')"
    return f"CASE WHEN suffix({text}, ',0') OR suffix({text}, ',00') THEN {whole} ELSE {text} END"


def _fits(text: str, mark: str) -> str:
    grouped = rf"[1-9]\d{{0,2}}({_thousands(mark)}\d{{3}})+([{mark}]\d*)?"
    ungrouped = rf"(\d+[{mark}]?\d*|[{mark}]\d+)([eE][+-]?\d+)?"
    return f"regexp_full_match({_tidy(text)}, {literal(f'[+-]?({grouped}|{ungrouped})')})"


def _thousands(mark: str) -> str:
    return f"[{_OTHER[mark]} '\u2019\u00a0\u202f\u2009]"


def _tidy(text: str) -> str:
    return f"replace(trim({text}, '{_SPACES}'), '\u2212', '-')"


def _cast(text: str) -> str:
    return f"TRY_CAST(replace({text}, ',', '.') AS DOUBLE)"
