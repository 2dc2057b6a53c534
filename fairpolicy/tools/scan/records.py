"""What a scan found. The fields are the keys of its JSON: none is ever removed or changed."""

from msgspec import Struct

from fairpolicy.cells.dataset import Cutoff
from fairpolicy.language.units import Unit
from fairpolicy.results.outcome import (
    PEOPLE,
    ConfidenceLevel,
    Evidence,
    Identity,
    Interval,
    Pair,
    Stratum,
)

SCHEMA = 1


class FoldedGap(Struct):
    """A subgroup whose gap in the same metric a finding accounts for. It may lie on either side."""

    group: dict[str, str]
    size: int
    value: float
    rest: float
    worse_off: bool | None


class ScanFinding(Struct):
    """A subgroup's `value` of a metric, and that of the `rest` of its stratum.

    `interval` holds their `difference`, and allows for the search. `counts` are a proportion's
    events and denominator. `worse_off` is None where neither way is better. `copies` are the
    groups that were folded into it, `folded` has their figures, and `lines` would add it to the
    policy.
    """

    group: dict[str, str]
    stratum: Stratum
    cutoff: Cutoff
    metric: str
    size: int
    value: float
    rest: float
    difference: float
    interval: Interval
    counts: Pair | None
    worse_off: bool | None
    copies: list[dict[str, str]]
    who: str = ""
    sentences: list[str] = []
    lines: list[str] = []
    folded: list[FoldedGap] = []


class Missed(Struct):
    """Among the `groups` of at least `size` people that do not stand out, no gap is over `gap`."""

    size: int
    groups: int
    gap: float


class SearchedMetric(Struct):
    """One metric. Its `comparisons` are one for each subgroup at each cut-off.

    The `unmeasured` have no value or no limits. Of those `standing_out`, the `unlisted` are in no
    finding.
    """

    metric: str
    title: str
    unit: Unit
    comparisons: int
    unmeasured: int
    standing_out: int
    unlisted: int
    missed: list[Missed]


class ScanRecord(Struct):
    """`bands` has the labels of each feature that was cut, and `lines` would add every finding."""

    schema: int
    kind: str
    policy: Identity
    title: str
    confidence: ConfidenceLevel
    features: list[str]
    depth: int
    bands: dict[str, list[str]]
    people: int
    subgroups: int
    ignored: int
    findings: list[ScanFinding]
    metrics: list[SearchedMetric]
    lines: list[str]
    cautions: list[str]
    notes: list[str]
    evidence: Evidence
    rows: str = PEOPLE
