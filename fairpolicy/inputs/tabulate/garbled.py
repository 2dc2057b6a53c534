"""Names that another program decoded wrongly, so that one group has two of them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from fairpolicy.errors import quoted
from fairpolicy.inputs.values import BadValues, as_text
from fairpolicy.language.names import match_key


def refuse_garbled_names(values: Sequence[Any], groups: Sequence[str]) -> None:
    """`groups` has each value's group. Each half of a group could be too small to be judged."""
    found = {match_key(as_text(value)): at for at, value in enumerate(values)}
    for value, group in zip(values, groups, strict=True):
        if (text := as_text(value)).isascii():
            continue
        for garbled in _misread(text):
            at = found.get(match_key(garbled))
            if at is not None and groups[at] != group:
                raise BadValues(
                    [values[at]],
                    f"{quoted([text])} in a wrong encoding",
                    "decode each part of the table in its own encoding, or `merge` the two names",
                )


def _misread(text: str) -> Iterator[str]:
    """UTF-8 as it looks in Windows-1252 or Latin-1, and those as they look in UTF-8."""
    for encoding in ("cp1252", "latin-1"):
        with suppress(UnicodeError):
            yield text.encode().decode(encoding)
        with suppress(UnicodeError):
            yield text.encode(encoding).decode(errors="replace")
            yield as_text(text.encode(encoding))
