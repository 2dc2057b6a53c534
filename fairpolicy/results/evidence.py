"""The record that lets an auditor run a check again."""

import datetime
import hashlib
import json
import platform
from dataclasses import replace
from functools import cache
from importlib import metadata

from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.needs import Needs
from fairpolicy.inputs.settings import Settings
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.results.outcome import Evidence

METHOD = "Clopper-Pearson limits, combined by MOVER (method 1)"
_SCORE_FIELDS = ("cell", "positive", "low", "weight")
_LIBRARIES = ("fairpolicy", "numpy", "scipy", "narwhals", "duckdb", "pandas", "fairlearn")


def method_of(policy: TypedPolicy) -> str:
    additions = {
        "paired limits against the baseline": any(own.kind.of_model for own in policy.metrics),
        "the variance between clusters": policy.cluster,
        "sandwich limits for the linear estimate": policy.estimate,
    }
    return ", with ".join([METHOD, *filter(additions.get, additions)])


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
    return Evidence(
        as_of.isoformat(),
        dataset.provenance
        | {
            "rows": cells.people and cells.people + cells.excluded,
            "fingerprint": fingerprint(dataset),
        },
        settings.record() | {"as_of": as_of.isoformat(), "board": board},
        software(),
    )


def fingerprint(dataset: Dataset) -> str:
    """Of the sums that were judged, so the order of rows and the file format leave it alone."""
    cells = dataset.cells
    keys = [[match_key(label) for label in (*a.labels, "")] for a in cells.attributes]
    names = [match_key(attribute.name) for attribute in cells.attributes]
    digest = hashlib.sha256(json.dumps([names, keys, cells.dropped]).encode())
    digest.update(cells.codes.astype("<i8").tobytes())
    columns = {own.name: values for own, values in cells.sums.items() if own.term.merge == "sum"}
    columns |= {f"given {name}": values for name, values in cells.stated.by_cell.items()}
    for at, other in enumerate(dataset.by_cutoff[1:]):
        columns |= {
            f"cutoff {at} {s.name}": v for s, v in other.sums.items() if s.term.merge == "sum"
        }
    if cells.census and cells.excluded:
        digest.update(fingerprint(Dataset((cells.census,))).encode())
    if cells.scores is not None:
        columns |= {f"scores {name}": getattr(cells.scores, name) for name in _SCORE_FIELDS}
    for name in sorted(columns):
        values = columns[name].astype("<f8") + 0.0
        # Engines add fractions in any order, which moves their last digits.
        exact = (values == values.round()).all()
        digest.update(name.encode() + (values if exact else values.astype("<f4")).tobytes())
    return f"sha256:{digest.hexdigest()}"


@cache
def software() -> dict[str, str]:
    return {"python": platform.python_version()} | {n: metadata.version(n) for n in _LIBRARIES}
