"""The small table of statistics that every input is reduced to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from fairpolicy._arrays import Floats, Ints
from fairpolicy.cells.doubts import RowSymptom
from fairpolicy.cells.stated import Stated
from fairpolicy.language.names import match_key
from fairpolicy.measures.ranks import ScoreCounts
from fairpolicy.measures.sums import SIZE, Statistic

UNKNOWN = -1
# A census counts, beside all people, those who were left out for each of these reasons.
DROPPED = Statistic("dropped")
WEIGHTLESS = Statistic("weightless")
EXCLUDED = Statistic("excluded")
Cutoff = float | str | None


def excluded_by(statement: int) -> Statistic:
    return Statistic(f"excluded by {statement}")


@dataclass(frozen=True)
class Attribute:
    """`labels` holds each group value in display order, expected ones without rows included."""

    name: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Ranks:
    """The rank sums of each panel and pool that was read, by name.

    They stand in for the scores where cells are stored, since one score is one person's.
    """

    is_binned: bool
    totals: dict[str, dict[str, Floats]] = field(default_factory=dict)


@dataclass(frozen=True)
class Cells:
    """One row for each combination of attribute values that has people.

    `codes` has a column an attribute, which indexes its labels or is UNKNOWN. Each of the `sums`
    has an entry a cell.
    """

    attributes: tuple[Attribute, ...]
    codes: Ints
    sums: dict[Statistic, Floats]
    # The metrics that a frame or an example gives with no sums behind them.
    stated: Stated = field(default_factory=Stated)
    scores: ScoreCounts | None = None
    # How many rows lacked an input, and so are in no cell.
    dropped: int = 0
    # Where rows were left out, the people of all rows by group, and how many of them were.
    census: "Cells | None" = None
    cutoff: Cutoff = None
    # The inputs that are the same in every row.
    alike: frozenset[str] = frozenset()
    weighted: bool = False
    ranks: Ranks | None = None
    clustered: bool = False
    paired: bool = False
    # The attribute among whose groups each person is shared, by their chances.
    estimated: str | None = None
    symptoms: tuple[RowSymptom, ...] = ()

    @property
    def origin(self) -> Literal["table", "frame", "example"]:
        return self.stated.origin

    @property
    def is_binned(self) -> bool:
        ranked = self.ranks or self.scores
        return ranked is not None and ranked.is_binned

    @property
    def people(self) -> int | None:
        """All rows that are not excluded, dropped ones included. None for a frame without sizes."""
        return round(self.sums[SIZE].sum()) + self.dropped if SIZE in self.sums else None

    @property
    def excluded(self) -> int:
        return round(self.census.sums[EXCLUDED].sum()) if self.census else 0

    def positions(self, names: Sequence[str]) -> list[int]:
        keys = [match_key(attribute.name) for attribute in self.attributes]
        return [keys.index(match_key(name)) for name in names]

    def attributes_named(self, names: Sequence[str]) -> list[Attribute]:
        return [self.attributes[position] for position in self.positions(names)]

    def labels(self, names: Sequence[str], codes: Ints) -> list[tuple[str, ...]]:
        """The labels of codes that have a column for each named attribute. Unknown is ""."""
        if not names:
            return [()] * len(codes)
        columns = []
        for attribute, column in zip(self.attributes_named(names), codes.T.tolist(), strict=True):
            labels = (*attribute.labels, "")
            columns.append([labels[code] for code in column])
        return list(zip(*columns, strict=True))

    def unknown_people(self, attributes: Sequence[str]) -> int:
        """How many rows were dropped, or lack one of the attributes."""
        lacking = (self.codes[:, self.positions(attributes)] == UNKNOWN).any(axis=1)
        return self.dropped + (round(self.sums[SIZE][lacking].sum()) if lacking.any() else 0)


@dataclass(frozen=True)
class Dataset:
    """All that is kept of an input: the same people's cells at each of the policy's cut-offs.

    `notes` say what was merged, dropped or assumed in reading it, and `provenance` where it came
    from. `no_curves` says why its scores could not be counted for ROC curves.
    """

    by_cutoff: tuple[Cells, ...]
    notes: tuple[str, ...] = ()
    provenance: dict[str, Any] = field(default_factory=dict)
    no_curves: str | None = None

    @property
    def cells(self) -> Cells:
        """The cells at the first cut-off, which serve for whatever reads no decision."""
        return self.by_cutoff[0]

    @property
    def has_several_cutoffs(self) -> bool:
        return len(self.by_cutoff) > 1

    def with_notes(self, *notes: str) -> "Dataset":
        return replace(self, notes=(*self.notes, *notes))

    def with_provenance(self, **facts: Any) -> "Dataset":
        return replace(self, provenance=self.provenance | facts)

    def map_cells(self, change: Callable[[Cells], Cells]) -> "Dataset":
        return replace(self, by_cutoff=tuple(map(change, self.by_cutoff)))
