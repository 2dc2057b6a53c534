"""How a name is matched with a table's headings.

A heading matches whatever its letter case and outer spaces. If none has the name, a space, a hyphen
or a point may stand for an underscore, as in `Y True`. A repeated heading is an error only if the
column is read and its copies differ in some row.
"""

import re
from collections.abc import Callable, Sequence

from fairpolicy.errors import DataError, did_you_mean, quoted
from fairpolicy.language.names import match_key

_BETWEEN_WORDS = re.compile(r"[\s.-](?<=\w.)\s*(?=\w)", re.DOTALL)


def heading_key(name: str) -> str:
    """Equal for `Y True`, `y-true` and `y_true`, and for a line break and a space."""
    return _BETWEEN_WORDS.sub("_", " ".join(match_key(name).split()))


def find_heading(available: Sequence[str], wanted: str, table: str, purpose: str, fix: str) -> str:
    key = match_key if match_key(wanted) in map(match_key, available) else heading_key
    return find_column(available, wanted, f"{table} has no column", purpose, fix, key)


def find_column(
    available: Sequence[str],
    wanted: str,
    lacks: str,
    purpose: str,
    fix: str,
    key: Callable[[str], str] = match_key,
) -> str:
    wanted_key = key(wanted)
    matches = [column for column in available if key(column) == wanted_key]
    if len(matches) > 1:
        raise DataError(
            f"{quoted(matches)} all match the name {quoted([wanted])}",
            "rename or remove all but one; letter case and outer spaces make no difference",
        )
    if not matches:
        guess = did_you_mean(wanted, available, likeness=0.65)  # A wrong guess would be judged.
        raise DataError(
            f"{lacks} {quoted([wanted])} for {purpose}; it has {quoted(available, 20)}",
            f"{guess} Otherwise {fix}" if guess else fix,
        )
    return matches[0]
