"""Some rows of a table with all their columns, and the columns that tell those rows apart."""

import math
import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.errors import DataError, UnreachableError
from fairpolicy.inputs.sources.source import Selection, Source
from fairpolicy.inputs.values import as_text, factorize

_MOST_ADDED, _MOST_MARKS = 12, 2
_LARGEST = 1e18
_FIGURE = re.compile(
    r"[<≤]? ?([0-9][0-9.,'’\s]*(?:[eE][+-]?[0-9]+)?|[.,][0-9]+)[%％]?(?:\s*\(.*\))?"
)
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}(?:[.,][0-9]{3})+")


class CodedColumn:
    """`values` are the distinct cells, and `codes` has each row's index among them."""

    def __init__(self, name: str, cells: Sequence[Any]) -> None:
        self.name = name
        kinds = set(map(type, cells))
        self._is_plain = kinds <= {int, float, type(None)}
        try:
            if float in kinds:  # No NaN equals another.
                cells = [None if type(cell) is float and cell != cell else cell for cell in cells]
            self.values, self.codes = factorize(cells)
        except TypeError:  # A pandas column may hold lists.
            self.values, self.codes = factorize(list(map(str, cells)))

    @cached_property
    def texts(self) -> list[str]:
        return list(map(as_text, self.values))

    @cached_property
    def figures(self) -> Floats:
        """Each value as a number from 0, such as 1,200 or 12.5%, and NaN if it is none."""
        try:
            numbers = np.array(self.values if self._is_plain else self.texts, dtype=float)
        except (ValueError, OverflowError):
            numbers = np.array(list(map(_figure, self.texts)), dtype=float)
        return np.where((numbers >= 0) & (numbers < _LARGEST), numbers, np.nan)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether its cells are figures, but for blanks and a few marks that hide small ones."""
        first = map(as_text, self.values[: 4 * _MOST_MARKS])
        if sum(math.isnan(_figure(text)) for text in first if text) > _MOST_MARKS:
            return False  # A column of names need not be read to its end.
        others = np.flatnonzero(np.isnan(self.figures))
        marks = sum(bool(as_text(self.values[code])) for code in others)
        return len(others) < len(self.values) and marks <= _MOST_MARKS

    @property
    def has_shares(self) -> bool:
        """Whether some figure is a fraction or a percentage, and so no number of people."""
        is_fraction = bool(np.nansum(self.figures % 1))
        return is_fraction or (not self._is_plain and bool({"%", "％"} & set("".join(self.texts))))


def _figure(text: str) -> float:
    """The marks are read loosely, since no figure from here enters a result."""
    try:
        number = float(text)
    except ValueError:
        if not (found := _FIGURE.fullmatch(text)):
            return np.nan
        digits = re.sub(r"['’\s]", "", found[1])
        digits = re.sub("[.,]", "", digits) if _THOUSANDS.fullmatch(digits) else digits
        try:
            number = float(re.sub(r"[.,](?=.*[.,])", "", digits).replace(",", "."))
        except ValueError:
            return np.nan
    return number


def first_cells(
    source: Source, most: int, numbers: Iterable[str] = (), unlike: tuple[str, Any] | None = None
) -> tuple[dict[str, list[Any]], list[list[Any]]]:
    """The cells of the first rows by column, and those of the columns in `numbers` as numbers.

    `unlike` is a column and a value, and leaves out the rows that have that value.
    """
    names = [*source.columns, *source.unnamed]
    as_numbers = {f"number{at}": name for at, name in enumerate(numbers)}

    def fetch(names: Sequence[str]) -> tuple[dict[str, list[Any]], list[list[Any]]]:
        aliases = {name: f"cell{at}" for at, name in enumerate(names)}
        selection = Selection({alias: name for name, alias in aliases.items()}, as_numbers)
        where = None if unlike is None else nw.col(aliases[unlike[0]]) != unlike[1]
        found = source.first_rows(selection, most, where)
        cells = {name: found[alias] for name, alias in aliases.items()}
        return cells, [found[f"{alias}_number"] for alias in as_numbers]

    try:
        return fetch(names)
    except DataError:
        return fetch(_readable(source, names, most))


def _readable(source: Source, names: Sequence[str], most: int) -> list[str]:
    """Leaves out columns such as one of lists, which neither count nor name anyone."""
    try:
        source.first_rows(Selection({f"cell{at}": name for at, name in enumerate(names)}), most)
    except UnreachableError:
        raise
    except DataError:
        if not (half := len(names) // 2):
            return []
        return _readable(source, names[:half], most) + _readable(source, names[half:], most)
    return list(names)


def blocks_of(codes: Iterable[Ints], rows: int) -> Ints:
    """Numbers the rows from 0, alike where all their codes are."""
    blocks, room = np.zeros(rows, dtype=np.intp), 1
    for column in codes:
        width = int(column.max(initial=0)) + 1
        if room * width > np.iinfo(np.intp).max:
            blocks, room = np.unique(blocks, return_inverse=True)[1], rows
        blocks, room = blocks * width + column, room * width
    return np.unique(blocks, return_inverse=True)[1]


def pairs_alike(columns: Iterable[CodedColumn], rows: int) -> int:
    """How many pairs of rows agree in all these columns."""
    sizes = np.bincount(blocks_of((column.codes for column in columns), rows))
    return int((sizes * (sizes - 1)).sum()) // 2


def completing(
    known: Sequence[CodedColumn], others: Sequence[CodedColumn], rows: int
) -> list[CodedColumn]:
    """Those of `others` that best tell apart the rows which agree in the `known` columns.

    A key of an export parts such rows more often than chance would. Its figures do not, and a
    column with a new value in each row shows nothing.
    """
    others = [column for column in others if 1 < len(column.values) < rows]
    blocks = blocks_of((column.codes for column in known), rows)
    if not others or blocks.max() + 1 == rows:
        return []
    codes = np.array([column.codes for column in others])
    chance = _pairs_by_line(codes) / (rows * (rows - 1) / 2)
    added = list[CodedColumn]()
    while len(added) < _MOST_ADDED and (shared := np.bincount(blocks)[blocks] > 1).any():
        before = _pairs_by_line(blocks[None, shared])
        after = _pairs_by_line(blocks[shared] * rows + codes[:, shared])
        if (after == before).all():
            break
        gain = (before * chance - after) / np.sqrt(before * chance * (1 - chance))
        best = int(np.where(after < before, gain, -np.inf).argmax())
        added.append(others[best])
        blocks = blocks_of([blocks, codes[best]], rows)
    return needed(known, added, rows)


def needed(
    known: Sequence[CodedColumn], added: Sequence[CodedColumn], rows: int
) -> list[CodedColumn]:
    """Without those of `added` that tell no further rows apart. The last goes first."""
    kept, fewest = list(added), pairs_alike([*known, *added], rows)
    for column in reversed(added):
        rest = [other for other in kept if other is not column]
        if pairs_alike([*known, *rest], rows) == fewest:
            kept = rest
    return kept


def _pairs_by_line(codes: Ints) -> Floats:
    """For each line of the array, how many pairs of its entries are equal."""
    ordered, places = np.sort(codes, axis=1), np.arange(1, codes.shape[1])
    starts = np.maximum.accumulate(places * (ordered[:, 1:] != ordered[:, :-1]), axis=1)
    pairs: Floats = (places - starts).sum(axis=1).astype(float)
    return pairs
