"""`merge … into unknown` on a column that makes no groups: the listed cells count as blank.

An attribute's merges are applied to its few values afterwards, and so are those of a column of
classes. A number or a date is computed with inside the engine, so there its cell is emptied first.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

import narwhals as nw

from fairpolicy.errors import printable
from fairpolicy.inputs.buckets import Buckets, flag, number
from fairpolicy.inputs.labels import class_key
from fairpolicy.inputs.sources.source import Frame, Selection, Source
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key

_CELL = "_cell"  # ends the alias under which a column of numbers is also read as it stands


class Unknowns:
    """`columns` has the data's name for each name by which a policy can mean a column."""

    def __init__(self, policy: TypedPolicy, columns: Mapping[str, str]) -> None:
        by_key = {match_key(name): name for name in columns.values()}
        by_key |= {match_key(ours): theirs for ours, theirs in columns.items()}
        self._values: dict[str, list[str]] = {}
        self._unread: list[str] = []
        for merge in policy.merges:
            if merge.into is not None:
                continue
            if column := by_key.get(match_key(merge.attribute)):
                self._values.setdefault(column, []).extend(merge.values)
            else:
                self._unread.append(merge.attribute)

    def with_cells(self, selection: Selection) -> Selection:
        """The selection with the further columns that `emptied` needs."""
        cells = {
            alias + _CELL: column
            for alias, column in selection.numbers.items()
            if column in self._values
        }
        return replace(selection, raw=selection.raw | cells)

    def emptied(
        self, frame: Frame, source: Source, selection: Selection, dates: Iterable[str]
    ) -> Frame:
        """The selected frame, with a blank for each listed cell of a number or of the `dates`."""
        if not self._values:
            return frame
        schema = frame.collect_schema()
        blanked = {}
        for alias, column in selection.numbers.items():
            if values := self._values.get(column):
                is_listed = _is_among(alias + _CELL, values)
                for value in values:
                    with suppress(ValueError):
                        is_listed += flag(number(alias) == source.as_stored(column, float(value)))
                blanked[f"{alias}_number"] = nw.when(is_listed == 0).then(number(alias))
        for alias in dates:
            if values := self._values.get(selection.column(alias)):
                # Python's own values may be of any types, and a date's text is a date too.
                cell = nw.col(alias)
                cell = cell.cast(nw.String) if isinstance(schema[alias], nw.Object) else cell
                blanked[alias] = nw.when(_is_among(alias, values) == 0).then(cell)
        return frame.with_columns(**blanked) if blanked else frame

    def with_classes(self, buckets: Buckets, columns: Mapping[str, str]) -> Buckets:
        """`columns` has the data's name for each alias that holds classes."""
        for alias, column in columns.items():
            if listed := set(map(class_key, self._values.get(column, ()))):
                classes = ["" if key in listed else key for key in buckets.classes(alias)]
                buckets = buckets.with_classes(alias, classes)
        return buckets

    def notes(self) -> Iterator[str]:
        for name in dict.fromkeys(self._unread):
            yield f"The policy merges {printable(name)}, but no such column is read."


def _is_among(alias: str, values: list[str]) -> nw.Expr:
    """1 where the cell is one of the values. A spelling that this misses is refused as text."""
    text = nw.col(alias).cast(nw.String).str.strip_chars().str.to_lowercase()
    return flag(text.is_in(sorted({*map(match_key, values), *map(str.lower, values)})))
