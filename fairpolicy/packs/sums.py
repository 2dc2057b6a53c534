"""Cells as they are stored in a pack.

Statistics go by name, so a new kind needs no change here. A new field of `Cells` gets one below,
with a default that means what earlier packs meant. A default is not written, and a field that this
release does not know is refused: to skip it could change a verdict.
"""

import math
from typing import Any, Literal, cast

import numpy as np
from msgspec import Struct

from fairpolicy._arrays import Floats
from fairpolicy.cells.dataset import UNKNOWN, Attribute, Cells, Cutoff, Dataset, Pooled, Ranks
from fairpolicy.cells.doubts import Recorded, RowSymptom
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
    ranks: _Ranks | None = None
    no_curves: str | None = None
    dropped: int = 0
    census: "StoredCells | None" = None
    weighted: bool = False
    notes: list[_Note] = []
    clustered: bool = False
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
    ranks, pooled = cells.ranks, cells.pooled
    return StoredCells(
        {own.name: own.labels for own in cells.attributes},
        cells.codes.tolist(),
        [_at_cutoff(own) for own in dataset.by_cutoff],
        "frame" if cells.origin == "frame" else "table",
        _columns(cells.given),
        _Pooled(pooled.strata, [(key, _numbers(own)) for key, own in pooled.values.items()])
        if pooled
        else None,
        _Ranks(ranks.is_binned, {key: _columns(own) for key, own in ranks.totals.items()})
        if ranks
        else None,
        dataset.no_curves,
        cells.dropped,
        stored(Dataset((cells.census,))) if cells.census else None,
        cells.weighted,
        [*map(_Note, dataset.notes)],
        cells.clustered,
        cells.estimated,
        cells.symptoms,
    )


def restored(kept: StoredCells) -> Dataset:
    """Raises ValueError where the parts do not fit together."""
    length, attributes = len(kept.codes), [Attribute(*own) for own in kept.attributes.items()]
    codes = np.array(kept.codes, dtype=np.intp).reshape(length, len(attributes))
    if ((codes < UNKNOWN) | (codes >= [len(own.labels) for own in attributes])).any():
        raise ValueError("a cell belongs to no group")
    recorded = [Recorded(note.caution, note.text) for note in kept.notes if note.caution]
    shared: dict[str, Any] = {
        "attributes": tuple(attributes),
        "codes": codes,
        "origin": kept.origin,
        "given": _arrays(kept.given, length),
        "dropped": kept.dropped,
        "census": restored(kept.census).cells if kept.census else None,
        "weighted": kept.weighted,
        "clustered": kept.clustered,
        "estimated": kept.estimated,
        "symptoms": (*kept.symptoms, *recorded),
    }
    if kept.pooled:
        values = {key: {n: float(v) for n, v in own.items()} for key, own in kept.pooled.values}
        shared["pooled"] = Pooled(kept.pooled.strata, values)
    if kept.ranks:
        totals = {key: _arrays(own) for key, own in kept.ranks.totals.items()}
        shared["ranks"] = Ranks(kept.ranks.is_binned, totals)
    if not kept.cutoffs:
        raise ValueError("there are no sums")
    return Dataset(
        tuple(Cells(**shared, **_from_cutoff(sums, length)) for sums in kept.cutoffs),
        no_curves=kept.no_curves,
        notes=tuple(note.text for note in kept.notes if not note.caution),
    )


def _at_cutoff(cells: Cells) -> _AtCutoff:
    by_merge: dict[str, dict[str, Floats]] = {"sum": {}, "min": {}, "max": {}}
    for statistic, values in cells.sums.items():
        by_merge[statistic.term.merge][statistic.name] = values
    return _AtCutoff(
        _columns(by_merge["sum"]),
        _numbers({name: own.min() for name, own in by_merge["min"].items()}),
        _numbers({name: own.max() for name, own in by_merge["max"].items()}),
        cells.cutoff,
        sorted(cells.alike),
    )


def _from_cutoff(kept: _AtCutoff, length: int) -> dict[str, Any]:
    sums = {Statistic(name): own for name, own in _arrays(kept.sums, length).items()}
    if SIZE in sums and not (np.isfinite(sums[SIZE]) & (sums[SIZE] >= 0)).all():
        raise ValueError("a size is not a number of people")
    for merge, extremes in (("min", kept.least), ("max", kept.greatest)):
        for name, value in extremes.items():
            sums[Statistic(name, Term(0, merge=merge))] = np.full(length, float(value))
    return {"sums": sums, "cutoff": kept.cutoff, "alike": frozenset(kept.alike)}


def _number(value: float) -> _Number:
    return float(value) if math.isfinite(value) else cast(_Number, str(float(value)))


def _numbers(values: dict[str, float]) -> dict[str, _Number]:
    return {name: _number(own) for name, own in values.items()}


def _columns(columns: dict[str, Floats]) -> _Columns:
    return {name: list(map(_number, own.tolist())) for name, own in columns.items()}


def _arrays(columns: _Columns, length: int | None = None) -> dict[str, Floats]:
    if length is not None and any(len(own) != length for own in columns.values()):
        raise ValueError("a column does not have one sum for each cell")
    return {name: np.array(own, dtype=float) for name, own in columns.items()}
