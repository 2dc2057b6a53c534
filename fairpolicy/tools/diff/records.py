"""A difference between two policies, as data. The fields are the keys of its JSON, in order."""

from dataclasses import dataclass

from fairpolicy.tools.diff.changes import Change

Row = dict[str, str | float]


@dataclass
class DiffedPolicy:
    name: str | None
    version: str | None
    digest: str


@dataclass
class MadeUpGroup:
    group: list[str]
    size: int
    metrics: dict[str, float | None]


@dataclass
class Counterexample:
    passes: str
    verdict: str
    reason: str
    day: str | None
    attributes: list[str]
    groups: list[MadeUpGroup]
    rows: list[Row]
    options: dict[str, str | list[str]]


@dataclass
class RuleOnTable:
    level: str
    verdict: str
    value: float | None
    limit: float | None


@dataclass
class RuleOnData:
    name: str
    grouping: list[str]
    stratum: dict[str, str]
    old: RuleOnTable | None = None
    new: RuleOnTable | None = None
    cutoff: float | str | None = None


@dataclass
class OnData:
    old: str
    new: str
    rules: list[RuleOnData]
    cautions: list[dict[str, str]]


@dataclass
class DiffRecord:
    schema: int
    change: str
    never_looser: bool
    never_stricter: bool
    old: DiffedPolicy
    new: DiffedPolicy
    changes: list[Change]
    counterexamples: list[Counterexample]
    data: OnData | None
