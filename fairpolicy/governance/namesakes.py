"""Finds the folders that hold one policy's history.

A policy is known by its name, so a copy of an old version under another file name cannot escape the
versions that replaced it.
"""

import json
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from fairpolicy.governance.records import MAX_BYTES
from fairpolicy.language.names import match_key

_HISTORY = re.compile(r".\.history\b", re.IGNORECASE)  # also `credit.history.old`
_INSTALLED = {"node_modules", "site-packages"}


class Namesakes:
    """Looks beside each history that it is given or asked about, and reads each folder once."""

    def __init__(self, histories: Iterable[Path] = ()) -> None:
        self._searched: set[Path] = set()
        # By real path: each history's folder, and the names of the policies in it.
        self._histories: dict[str, tuple[Path, set[str]]] = {}
        for folder in histories:
            self._look_beside(folder)

    def of(self, folder: Path, name: str | None = None) -> list[Path]:
        """The other histories that share a name with this one, or with its new `name`.

        A later version can rename a policy, so the names of each history found are sought too.
        """
        self._look_beside(folder)
        names = _names_in(folder) | ({match_key(name)} if name else set())
        others = dict(self._histories)
        others.pop(os.path.realpath(folder), None)
        namesakes = []
        while sharing := [
            place for place, (_, their_names) in others.items() if their_names & names
        ]:
            for path, their_names in map(others.pop, sharing):
                namesakes.append(path)
                names |= their_names
        return sorted(namesakes)

    def _look_beside(self, folder: Path) -> None:
        if folder.parent in self._searched:
            return
        self._searched.add(folder.parent)
        for path in sorted(folder.parent.glob("*")):
            if (
                _HISTORY.search(path.name)
                and (place := os.path.realpath(path)) not in self._histories
            ):
                self._histories[place] = path, _names_in(path)


def histories_under(root: Path) -> Iterator[Path]:
    """The histories at any depth, but not in hidden folders, installed packages or submissions."""
    for parent, folders, _ in os.walk(root):
        yield from (Path(parent, name) for name in folders if _HISTORY.search(name))
        folders[:] = sorted(filter(_may_hold_histories, folders))


def _may_hold_histories(name: str) -> bool:
    is_records = name.endswith(".submissions") or _HISTORY.search(name)
    return not (is_records or name.startswith(".") or name in _INSTALLED)


def _names_in(folder: Path) -> set[str]:
    """The policy's names in all the records, so that damage to one cannot hide whose they are."""
    names = set()
    for path in folder.glob("*/*.json*"):
        with suppress(OSError, ValueError, RecursionError, LookupError, TypeError):
            if path.is_file() and path.stat().st_size <= MAX_BYTES:
                name = json.loads(path.read_bytes())["policy"]
                if isinstance(name, str):
                    names.add(match_key(name))
    return names
