"""Cells as they are stored in a pack.

Statistics go by name, so a new kind needs no change here. A new field of `Cells` gets one below,
with a default that means what earlier packs meant. A default is not written, and a field that this
release does not know is refused: to skip it could change a verdict.
"""

import math
from dataclasses import replace
from typing import Literal, cast

import numpy as np
from msgspec import Struct

from fairpolicy._arrays import Floats
from fairpolicy.cells.dataset import UNKNOWN, Attribute, Cells, Cutoff, Dataset, Ranks
from fairpolicy.cells.doubts import Recorded, RowSymptom
from fairpolicy.cells.stated import FrameOverall, Stated, StatedByFrame
from fairpolicy.measures.sums import SIZE, Statistic, Term
from fairpolicy.results.outcome import Curves, Evidence

_Number = float | Literal["nan", "inf", "-inf"]
_Columns = dict[str, list[_Number]]


class _Strict(Struct, forbid_unknown_fields=True, omit_defaults=True):
    pass


class _Note(_Strict):
    """One with a kind of `caution` is a symptom whose facts were not stored."""

    text: str
    caution: str | None = None


class _Ranks(_Strict):
    is_binned: bool
    totals: dict[str, _Columns]


class _Pooled(_Strict):
    strata: tuple[str, ...]
    values: list[tuple[tuple[str, ...], dict[str, _Number]]]


class _AtCutoff(_Strict):
    """`least` and `greatest` are of the whole table: a cell's own would be one person's value."""

    sums: _Columns
    least: dict[str, _Number] = {}
    greatest: dict[str, _Number] = {}
    cutoff: Cutoff = None
    alike: list[str] = []


class StoredCells(_Strict):
    """`codes` has a row a cell, and each column of `sums` an entry a cell."""

    attributes: dict[str, tuple[str, ...]]
    codes: list[list[int]]
    cutoffs: list[_AtCutoff]
    origin: Literal["table", "frame"] = "table"
    given: _Columns = {}
    pooled: _Pooled | None = None
    by_pool: dict[str, dict[str, _Number]] = {}
    ranks: _Ranks | None = None
    no_curves: str | None = None
    dropped: int = 0
    census: "StoredCells | None" = None
    weighted: bool = False
    notes: list[_Note] = []
    clustered: bool = False
    paired: bool = False
    estimated: str | None = None
    symptoms: tuple[RowSymptom, ...] = ()


class StoredSums(_Strict):
    """`sensitive` and `strata` count only for a policy that has no `groups`, and
    `policy_file` is the title of one that has no name."""

    evidence: Evidence
    policy_file: str
    sensitive: tuple[str, ...]
    strata: tuple[str, ...]
    cells: StoredCells
    curves: list[Curves] = []


def stored(dataset: Dataset) -> StoredCells:
    cells = dataset.cells
    frame = cells.stated if isinstance(cells.stated, StatedByFrame) else None
    return StoredCells(
        attributes={attribute.name: attribute.labels for attribute in cells.attributes},
        codes=cells.codes.tolist(),
        cutoffs=list(map(_stored_cutoff, dataset.by_cutoff)),
        origin="frame" if frame else "table",
        given=_columns(cells.stated.by_cell),
        pooled=_stored_overall(frame.overall) if frame and frame.overall else None,
        by_pool={name: _numbers(values) for name, values in cells.stated.by_pool.items()},
        ranks=_stored_ranks(cells.ranks) if cells.ranks else None,
        no_curves=dataset.no_curves,
        dropped=cells.dropped,
        census=stored(Dataset((cells.census,))) if cells.census else None,
        weighted=cells.weighted,
        notes=list(map(_Note, dataset.notes)),
        clustered=cells.clustered,
        paired=cells.paired,
        estimated=cells.estimated,
        symptoms=cells.symptoms,
    )


def restored(kept: StoredCells) -> Dataset:
    """Raises ValueError where the parts do not fit together."""
    length = len(kept.codes)
    attributes = tuple(Attribute(name, labels) for name, labels in kept.attributes.items())
    codes = np.array(kept.codes, dtype=np.intp).reshape(length, len(attributes))
    if ((codes < UNKNOWN) | (codes >= [len(attribute.labels) for attribute in attributes])).any():
        raise ValueError("a cell belongs to no group")
    recorded = [Recorded(note.caution, note.text) for note in kept.notes if note.caution]
    shared = Cells(
        attributes,
        codes,
        sums={},
        stated=_restored_stated(kept, length),
        dropped=kept.dropped,
        census=restored(kept.census).cells if kept.census else None,
        weighted=kept.weighted,
        ranks=_restored_ranks(kept.ranks) if kept.ranks else None,
        clustered=kept.clustered,
        paired=kept.paired,
        estimated=kept.estimated,
        symptoms=(*kept.symptoms, *recorded),
    )
    if not kept.cutoffs:
        raise ValueError("there are no sums")
    return Dataset(
        tuple(_restored_cutoff(shared, cutoff) for cutoff in kept.cutoffs),
        no_curves=kept.no_curves,
        notes=tuple(note.text for note in kept.notes if not note.caution),
    )


def _stored_cutoff(cells: Cells) -> _AtCutoff:
    by_merge: dict[str, dict[str, Floats]] = {"sum": {}, "min": {}, "max": {}}
    for statistic, values in cells.sums.items():
        by_merge[statistic.term.merge][statistic.name] = values
    return _AtCutoff(
        _columns(by_merge["sum"]),
        _numbers({name: values.min() for name, values in by_merge["min"].items()}),
        _numbers({name: values.max() for name, values in by_merge["max"].items()}),
        cells.cutoff,
        sorted(cells.alike),
    )


def _restored_cutoff(shared: Cells, kept: _AtCutoff) -> Cells:
    length = len(shared.codes)
    sums = {Statistic(name): values for name, values in _arrays(kept.sums, length).items()}
    if SIZE in sums and not (np.isfinite(sums[SIZE]) & (sums[SIZE] >= 0)).all():
        raise ValueError("a size is not a number of people")
    for merge, extremes in (("min", kept.least), ("max", kept.greatest)):
        for name, value in extremes.items():
            sums[Statistic(name, Term(0, merge=merge))] = np.full(length, float(value))
    return replace(shared, sums=sums, cutoff=kept.cutoff, alike=frozenset(kept.alike))


def _stored_overall(overall: FrameOverall) -> _Pooled:
    rows = [(stratum, _numbers(metrics)) for stratum, metrics in overall.values.items()]
    return _Pooled(overall.strata, rows)


def _restored_stated(kept: StoredCells, length: int) -> Stated:
    """Only a frame states values, so they are on trust whatever origin the pack claims."""
    if kept.origin == "table" and not (kept.given or kept.pooled or kept.by_pool):
        return Stated()
    overall = None
    if kept.pooled:
        rows = {
            stratum: {name: float(value) for name, value in metrics.items()}
            for stratum, metrics in kept.pooled.values
        }
        overall = FrameOverall(kept.pooled.strata, rows)
    by_pool = {
        metric: {name: float(value) for name, value in values.items()}
        for metric, values in kept.by_pool.items()
    }
    return StatedByFrame(_arrays(kept.given, length), overall, by_pool=by_pool)


def _stored_ranks(ranks: Ranks) -> _Ranks:
    return _Ranks(ranks.is_binned, {key: _columns(sums) for key, sums in ranks.totals.items()})


def _restored_ranks(kept: _Ranks) -> Ranks:
    return Ranks(kept.is_binned, {key: _arrays(sums) for key, sums in kept.totals.items()})


def _number(value: float) -> _Number:
    """JSON has no NaN or infinity, so those are written as text."""
    return float(value) if math.isfinite(value) else cast(_Number, str(float(value)))


def _numbers(values: dict[str, float]) -> dict[str, _Number]:
    return {name: _number(value) for name, value in values.items()}


def _columns(arrays: dict[str, Floats]) -> _Columns:
    return {name: list(map(_number, values.tolist())) for name, values in arrays.items()}


def _arrays(columns: _Columns, length: int | None = None) -> dict[str, Floats]:
    if length is not None and any(len(values) != length for values in columns.values()):
        raise ValueError("a column does not have one sum for each cell")
    return {name: np.array(values, dtype=float) for name, values in columns.items()}
