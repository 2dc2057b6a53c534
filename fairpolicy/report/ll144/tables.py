"""The tables that 6 RCNY 5-301 asks for, from a result. One that cannot give them is refused."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from fairpolicy.errors import FairPolicyError, quoted
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key, seems_no_answer
from fairpolicy.results.outcome import Group, GroupTable, Outcome

SMALL = Fraction(2, 100)
SCORING, SELECTION = "scoring_rate", "selection_rate"
_BUILT_INS = "use nyc-ll144 or nyc-ll144-scoring, or a copy of one"
_COPY = "a copy of the policy (fairpolicy list nyc-ll144 > audit.fair)"


class CategoryKind(NamedTuple):
    """One of the three kinds of category. `attributes` has the policy's names, sex first."""

    title: str
    headings: tuple[str, ...]
    attributes: tuple[str, ...]


@dataclass(frozen=True)
class CategoryRow:
    """`justification` is set for a category that is left out of the impact ratios."""

    names: tuple[str, ...]
    people: int
    events: int = 0
    rate: Fraction | None = None
    ratio: Fraction | None = None
    is_small: bool = False
    justification: str | None = None


@dataclass(frozen=True)
class RateTable:
    kind: CategoryKind
    metric: str
    rows: list[CategoryRow]

    @property
    def headings(self) -> tuple[str, str, str, str]:
        events, rate = (
            ("Number above the median", "Scoring rate")
            if self.metric == SCORING
            else ("Number selected", "Selection rate")
        )
        return "Number of applicants", events, rate, "Impact ratio"


def kinds_of(outcome: Outcome) -> list[CategoryKind]:
    groupings = {frozenset(table.grouping) for table in outcome.tables}
    singles = sorted(name for grouping in groupings if len(grouping) == 1 for name in grouping)
    sexes = [name for name in singles if re.search("sex$|^sex|gender", match_key(name))]
    races = [name for name in singles if re.search("race|ethnic", match_key(name))]
    for sex, race in product(sexes, races):
        if sex != race and frozenset([sex, race]) in groupings:
            return [
                CategoryKind("Sex categories", ("Sex",), (sex,)),
                CategoryKind("Race/ethnicity categories", ("Race/ethnicity",), (race,)),
                CategoryKind("Intersectional categories", ("Sex", "Race/ethnicity"), (sex, race)),
            ]
    raise _refusal("needs the groups sex, race and sex * race", _BUILT_INS)


def refuse_unfit(outcome: Outcome, policy: TypedPolicy, kinds: Sequence[CategoryKind]) -> None:
    if any(table.stratum for table in outcome.tables):
        raise _refusal("is of the whole sample, and has no strata", "check each on its own")
    if policy.estimate:
        raise _refusal("counts people, and takes no estimated groups", "use the recorded ones")
    if outcome.about.weighted:
        raise _refusal("counts people, and takes no weights", "for a table of counts, use --count")
    if not outcome.people or not metrics_of(outcome):
        raise _refusal("needs a table's selection rates or scoring rates", _BUILT_INS)
    if any(absent.count > len(absent.groups) for absent in outcome.absent):
        raise _refusal("cannot list so many categories", "check the columns of sex and race")
    for (name,) in (kind.attributes for kind in kinds[:2]):
        names = {entry.group[0] for entry in outcome.groups if entry.grouping == [name]}
        if not policy.expect_of(name) and (evasive := sorted(filter(seems_no_answer, names))):
            raise _refusal(
                f"would show {quoted(evasive)} as a category, and not count it as unknown",
                f"empty those cells, or add to {_COPY}: merge {name} in "
                f"{quoted(evasive[:1])} into unknown",
            )


def metrics_of(outcome: Outcome) -> list[str]:
    """Those of the two rates for which every group has its counts."""
    if not outcome.groups:
        return []
    return [
        metric
        for metric in (SELECTION, SCORING)
        if all(metric in group.counts for group in outcome.groups)
    ]


def tables_of(
    outcome: Outcome, kinds: Sequence[CategoryKind], metric: str, cutoff: object
) -> Iterator[RateTable]:
    for kind in kinds:
        fitting = [
            table
            for table in outcome.tables
            if set(table.grouping) == set(kind.attributes) and table.cutoff == cutoff
        ]
        if not fitting:
            raise _refusal("needs each table at each cut-off", _BUILT_INS)
        yield RateTable(kind, metric, _rows(outcome, fitting[0], kind, metric))


def _rows(
    outcome: Outcome, table: GroupTable, kind: CategoryKind, metric: str
) -> list[CategoryRow]:
    """The ratios come from the counts, whatever a copy of the policy calls `impact_ratio`."""

    def names(group: Sequence[str]) -> tuple[str, ...]:
        return tuple(group[table.grouping.index(name)] for name in kind.attributes)

    def rate(group: Group) -> Fraction:
        return Fraction(round(group.counts[metric][0]), group.size or 1)

    highest = max((rate(category) for category in table.groups if not category.ignored), default=0)
    rows = []
    for category in table.groups:
        share = Fraction(category.size or 0, outcome.people or 1)
        if category.ignored and share >= SMALL:
            raise _refusal(
                f"may leave out only a category under 2% of the data, and the policy ignores "
                f"{quoted([', '.join(names(category.group))])}, which is {float(share):.1%}",
                'write: ignore groups where share < 2% because "…"',
            )
        ratio = rate(category) / highest if highest and not category.ignored else None
        row = CategoryRow(
            names(category.group),
            people=category.size or 0,
            events=round(category.counts[metric][0]),
            rate=rate(category),
            ratio=ratio,
            is_small=share < SMALL,
            justification=category.because,
        )
        rows.append(row)
    for absent in outcome.absent:
        if absent.grouping == table.grouping:
            rows += [CategoryRow(names(group), 0) for group in absent.groups]
    return sorted(rows, key=lambda row: [*map(match_key, row.names)])


def _refusal(problem: str, hint: str) -> FairPolicyError:
    return FairPolicyError(f"the New York summary {problem}", hint)
