"""The JSON of a trade-off. Undefined is None."""

from typing import Literal

from msgspec import Struct

from fairpolicy.language.units import Unit
from fairpolicy.results.outcome import Evidence, Identity, Verdict

SCHEMA = 1


class Measure(Struct):
    name: str
    title: str
    unit: Unit


class Setting(Struct, gc=False):
    """The model at one `cutoff`, or as retrained. Its `verdict` is under the policy's own limits.

    `values` has each rule's worst value, and `rates` each group's value of each of the record's
    `measures`. `cost` is by how much the objective is worse than the reference's, and `changed`
    counts the decisions that differ from the reference's.
    """

    cutoff: float | None
    verdict: Verdict
    values: dict[str, float | None]
    objective: float | None
    selected: int
    cost: float | None
    changed: int
    rates: list[list[float | None]]


class Limit(Struct, kw_only=True):
    """The best that can be had under one `limit`. `lines` state that setting in a policy.

    `pass_chance` is that of a retrained model, in an audit of new rows.
    """

    limit: float
    best_cutoff: float | None = None
    verdict: Verdict
    objective: float | None = None
    cost: float | None = None
    changed: int | None = None
    selected: int | None = None
    pass_chance: float | None = None
    lines: list[str]

    @staticmethod
    def of(limit: float, best: Setting, verdict: Verdict, lines: list[str]) -> "Limit":
        return Limit(
            limit=limit,
            best_cutoff=best.cutoff,
            verdict=verdict,
            objective=best.objective,
            cost=best.cost,
            changed=best.changed,
            selected=best.selected,
            lines=lines,
        )


class Choice(Struct):
    """One limit on the page. Each letter of `verdicts` is of a setting: `f`ail, `i`nconclusive,
    `p`ass, or `l` for a pass that may be the luck of the search. `best` is a setting's position.
    """

    limit: float | None
    line: str
    verdicts: str
    best: int | None


class Plan(Struct):
    """The `rows` at which an audit passes with that `chance`. For the sample's own noise, the need
    may lie from `low` to `high`. None is that no number of rows would do.
    """

    chance: float
    rows: int | None
    low: int | None
    high: int | None


class RowsNeeded(Struct):
    """`outlook` is what ever more rows would show. `chance` is that of a pass on as many `rows` as
    there are now. `not_planned` names the metrics, or the statement, that no plan covers.
    """

    outlook: Literal["pass", "fail", "unknown"]
    cutoff: float | None
    rows: int
    chance: float | None
    plans: list[Plan]
    not_planned: list[str]


class TradeoffRecord(Struct, kw_only=True):
    """`rule` is the one whose limit moves. `reference` says what costs are counted from."""

    schema: int = SCHEMA
    kind: str = "tradeoff"
    policy: Identity
    title: str
    rows: str
    people: int
    rule: Measure | None
    rules: list[Measure]
    objective: Measure | None
    reference: str = ""
    best_cutoff: float | None = None
    limits: list[Limit]
    rows_needed: RowsNeeded | None = None
    cutoffs: list[Setting] = []
    retrained: list[Setting] = []
    choices: list[Choice]
    decision: str = ""  # the line that states a cut-off, without its number
    groups: list[str]
    measures: list[Measure]
    cautions: list[str]
    notes: list[str]
    evidence: Evidence
