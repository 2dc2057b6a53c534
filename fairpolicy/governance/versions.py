"""Version numbers."""

import re
from typing import NamedTuple

# Nine digits a part keep a version short enough to name a folder.
_PATTERN = re.compile(r"([0-9]{1,9})\.([0-9]{1,9})\.([0-9]{1,9})")


class Version(NamedTuple):
    major: int
    minor: int
    patch: int

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}"


def parse_version(text: object) -> Version | None:
    match = _PATTERN.fullmatch(text) if isinstance(text, str) else None
    return Version(*map(int, match.groups())) if match else None
