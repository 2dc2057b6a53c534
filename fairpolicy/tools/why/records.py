"""The JSON of `why`. Undefined is None."""

from typing import Literal

from msgspec import Struct

from fairpolicy.language.units import Unit
from fairpolicy.results.outcome import Evidence, Identity, Pair, Reading, RuleVerdict, Stratum

SCHEMA = 1


class Segment(Struct):
    """One value of a feature. Each pair is of the two sides: the `shares` of their people who have
    that value, and their `rates` among those. `explained` and `remaining` are its parts of the gap.
    """

    value: str
    shares: Pair
    rates: list[float | None]
    explained: float
    remaining: float


class Feature(Struct, kw_only=True):
    """`explained` is the part of the gap that goes with the feature, and `interval` its limits.

    From a table, `remaining` is the rest. `overlap` is the share of each side, at the least, that
    has enough of the other side in its segment. Where that is too little, there are no limits.
    """

    feature: str
    explained: float
    interval: Pair | None = None
    remaining: float | None = None
    remaining_interval: Pair | None = None
    overlap: float | None = None
    too_little_overlap: bool = False
    segments: list[Segment] = []


class Gap(Struct, kw_only=True):
    """`gap` is the first side's `measure` less the second's. In `groups`, a pool of all or of the
    rest is None. `reason` says why there are no `features`, if there are none.
    """

    rule: str
    verdict: RuleVerdict
    grouping: list[str]
    stratum: Stratum
    cutoff: float | str | None
    groups: list[list[str] | None]
    sides: list[Reading]
    measure: str
    unit: Unit
    gap: float
    sentence: str
    features: list[Feature] = []
    reason: str | None = None


class WhyRecord(Struct, kw_only=True):
    schema: int = SCHEMA
    kind: str = "why"
    method: Literal["table", "model"]
    policy: Identity
    title: str
    rows: str
    people: int
    gaps: list[Gap]
    cautions: list[str]
    notes: list[str]
    evidence: Evidence
