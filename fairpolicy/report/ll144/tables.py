"""The tables that 6 RCNY 5-301 asks for, from a result. One that cannot give them is refused."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import NamedTuple

from fairpolicy.errors import FairPolicyError, printable, quoted
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.report.ll144 import categories
from fairpolicy.results.outcome import Group, GroupTable, Outcome
from fairpolicy.syntax.literals import string_literal
from fairpolicy.syntax.parser import name_literal

SMALL = Fraction(2, 100)
SCORING, SELECTION = "scoring_rate", "selection_rate"
_MOST_STRANGERS = 50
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
    if policy.pair:
        raise _refusal("counts people, and takes no matched sets", "use a copy without `pair by`")
    if outcome.about.weighted:
        raise _refusal("counts people, and takes no weights", "for a table of counts, use --count")
    if not outcome.people or not metrics_of(outcome):
        raise _refusal("needs a table's selection rates or scoring rates", _BUILT_INS)
    if any(absent.count > len(absent.groups) for absent in outcome.absent):
        raise _refusal("cannot list so many categories", "check the columns of sex and race")
    _refuse_other_categories(outcome, policy, kinds)


def _refuse_other_categories(
    outcome: Outcome, policy: TypedPolicy, kinds: Sequence[CategoryKind]
) -> None:
    """One error lists them all. A value that the policy expects or merges into is its choice."""
    problems, lines = [], []
    for role, kind in zip(("sex", "race"), kinds, strict=False):
        (name,) = kind.attributes
        if policy.expect_of(name):
            continue
        values = {entry.group[0] for entry in outcome.groups if entry.grouping == [name]}
        strangers, doubles = categories.sort_out(role, values)
        chosen = grouping_key(merge.into for merge in policy.merges_of(name) if merge.into)
        if strangers := [value for value in strangers if match_key(value) not in chosen]:
            listed = ", ".join(map(string_literal, strangers[:_MOST_STRANGERS]))
            problems.append(f"{quoted(strangers, _MOST_STRANGERS)} as a category of {name}")
            lines.append(f"merge {name_literal(name)} in {listed} into unknown")
        for spellings in doubles:
            problems.append(f"{quoted(spellings)} as different categories of {name}")
            *others, kept = map(string_literal, sorted(spellings, key=len))
            lines.append(f"merge {name_literal(name)} in {', '.join(others)} into {kept}")
    if problems:
        raise _refusal(
            f"would show {'; and '.join(problems)}, which the law does not have",
            f"correct those cells, or add lines to {_COPY}. Merge a value into unknown only if it "
            "means no answer; else merge it into its category, or keep it by listing all values "
            "in `expect`:\n\n" + "\n".join(map(printable, lines)),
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
