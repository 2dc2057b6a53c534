"""The record that lets an auditor run a check again."""

import datetime
import hashlib
import json
import platform
from dataclasses import replace
from functools import cache
from importlib import metadata

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.cells.dataset import Cells, Dataset
from fairpolicy.cells.needs import Needs
from fairpolicy.inputs.settings import Settings
from fairpolicy.language.metrics import Formula
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.results.outcome import Evidence

METHOD = "Clopper-Pearson limits, combined by MOVER (method 1)"
_SCORE_FIELDS = ("cell", "positive", "low", "weight")
_LIBRARIES = ("fairpolicy", "numpy", "scipy", "narwhals", "duckdb", "pandas", "fairlearn")


def method_of(policy: TypedPolicy) -> str:
    parts = [METHOD]
    if any(metric.kind.of_model for metric in policy.metrics):
        parts.append("paired limits against the baseline")
    if policy.cluster:
        parts.append("the variance between clusters")
    if policy.pair:
        parts.append("paired limits on the gains and losses in matched sets")
    if any(metric.kind.formula is Formula.RATIO for metric in policy.metrics):
        parts.append("gamma limits for a ratio of sums")
    if policy.estimate:
        parts.append("sandwich limits for the linear estimate")
    return ", with ".join(parts)


def evidence_of(
    policy: TypedPolicy,
    dataset: Dataset,
    settings: Settings,
    as_of: datetime.date,
    board: str | None,
) -> Evidence:
    if not Needs(policy.metrics, spread=False).ranks:
        # The scores were counted for a picture, and not judged.
        dataset = dataset.map_cells(lambda cells: replace(cells, scores=None))
    cells = dataset.cells
    rows = cells.people + cells.excluded if cells.people else cells.people
    file = policy.document.source.file
    loaded_from = {} if file.startswith("<") else {"policy": file}
    return Evidence(
        as_of.isoformat(),
        dataset.provenance | loaded_from | {"rows": rows, "fingerprint": fingerprint(dataset)},
        settings.record() | {"as_of": as_of.isoformat(), "board": board},
        software(),
    )


def fingerprint(dataset: Dataset) -> str:
    """Hashes the sums that were judged, so the order of rows and the file format leave it alone."""
    cells = dataset.cells
    names = [match_key(attribute.name) for attribute in cells.attributes]
    keys = [list(map(match_key, (*attribute.labels, ""))) for attribute in cells.attributes]
    digest = hashlib.sha256(json.dumps([names, keys, cells.dropped]).encode())
    digest.update(cells.codes.astype("<i8").tobytes())
    if cells.census and cells.excluded:
        digest.update(fingerprint(Dataset((cells.census,))).encode())
    columns = _sums(cells)
    columns |= {f"given {name}": values for name, values in cells.stated.by_cell.items()}
    for metric, by_name in cells.stated.by_pool.items():
        columns |= {f"{metric} in {name}": np.array([value]) for name, value in by_name.items()}
    for number, later in enumerate(dataset.by_cutoff[1:]):
        columns |= {f"cutoff {number} {name}": values for name, values in _sums(later).items()}
    if cells.scores is not None:
        columns |= {f"scores {name}": getattr(cells.scores, name) for name in _SCORE_FIELDS}
    for name in sorted(columns):
        values = columns[name].astype("<f8") + 0.0  # adding 0 turns -0 into 0
        # Engines add fractions in any order, which moves their last digits.
        is_whole = (values == values.round()).all()
        digest.update(name.encode() + (values if is_whole else values.astype("<f4")).tobytes())
    return f"sha256:{digest.hexdigest()}"


def _sums(cells: Cells) -> dict[str, Floats]:
    """The extremes are left out, since a pack does not keep those of each cell."""
    return {
        statistic.name: values
        for statistic, values in cells.sums.items()
        if statistic.term.merge == "sum"
    }


@cache
def software() -> dict[str, str]:
    libraries = {name: metadata.version(name) for name in _LIBRARIES}
    return {"python": platform.python_version()} | libraries
