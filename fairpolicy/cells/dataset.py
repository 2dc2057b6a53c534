"""The small table of statistics that every input is reduced to."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from fairpolicy._arrays import Floats, Ints
from fairpolicy.cells.doubts import RowSymptom
from fairpolicy.language.names import match_key
from fairpolicy.measures.ranks import ScoreCounts
from fairpolicy.measures.sums import SIZE, Statistic

UNKNOWN = -1
DROPPED, WEIGHTLESS, EXCLUDED = map(Statistic, ("dropped", "weightless", "excluded"))  # of a census
Cutoff = float | str | None


def excluded_by(statement: int) -> Statistic:
    return Statistic(f"excluded by {statement}")


@dataclass(frozen=True)
class Attribute:
    """`labels` holds each group value in display order, expected ones without rows included."""

    name: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Pooled:
    """A frame's own `overall`, by the match keys of its control features' values."""

    strata: tuple[str, ...]
    values: dict[tuple[str, ...], dict[str, float]]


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

    `codes` has a column an attribute, which indexes its labels or is UNKNOWN. `given` holds
    metrics that a frame or an example states with no sums behind them. Where rows were left out,
    `census` has the people of all rows by group, with how many were. `alike` names the inputs
    that are the same in every row. People are shared among the groups of the attribute that is
    `estimated`.
    """

    attributes: tuple[Attribute, ...]
    codes: Ints
    sums: dict[Statistic, Floats]
    origin: Literal["table", "frame", "example"] = "table"
    given: dict[str, Floats] = field(default_factory=dict)
    pooled: Pooled | None = None
    scores: ScoreCounts | None = None
    dropped: int = 0
    census: "Cells | None" = None
    cutoff: Cutoff = None
    alike: frozenset[str] = frozenset()
    weighted: bool = False
    ranks: Ranks | None = None
    clustered: bool = False
    estimated: str | None = None
    symptoms: tuple[RowSymptom, ...] = ()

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

    def labels(self, names: Sequence[str], codes: Ints) -> list[tuple[str, ...]]:
        """For codes with a column for each of those attributes. Unknown is empty text."""
        labels = [(*self.attributes[at].labels, "") for at in self.positions(names)]
        columns = (
            map(of.__getitem__, own) for of, own in zip(labels, codes.T.tolist(), strict=True)
        )
        return list(zip(*columns, strict=True)) if names else [()] * len(codes)

    def unknown_people(self, attributes: Sequence[str]) -> int:
        """Dropped rows, and rows that lack one of the attributes."""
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
