"""What is to be read from a table. It is settled from the headings, before any row is read."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from fairpolicy.cells.layout import Layout, recorded
from fairpolicy.cells.needs import Needs
from fairpolicy.inputs.columns import Columns, find_columns
from fairpolicy.inputs.roles import Roles, stated_columns
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.source import Source
from fairpolicy.inputs.tabulate.chances import ESTIMATED, Chances
from fairpolicy.inputs.tabulate.groups import Treatment
from fairpolicy.inputs.tabulate.own_metrics import OwnMetrics
from fairpolicy.inputs.tabulate.unknowns import Unknowns
from fairpolicy.language.model import TypedPolicy
from fairpolicy.measures.sums import Statistic, Term


@dataclass(frozen=True)
class TablePlan:
    """A query knows each column by an alias of ours. A role's alias is its name, such as y_true."""

    policy: TypedPolicy
    layout: Layout
    needs: Needs
    roles: Roles
    columns: Columns
    unread: tuple[str, ...]  # the table's other columns
    classes: tuple[str, ...]  # the roles that are read as classes
    numbers: Mapping[str, str]  # the columns that are read as numbers, by alias
    attributes: Mapping[str, str]  # the alias of each attribute
    own_metrics: OwnMetrics
    terms: tuple[Term, ...]  # what the engine computes for the metrics that are means
    thresholded: bool  # whether decisions are made from scores
    chances: Chances | None
    unknowns: Unknowns
    whole_counts: bool
    late: tuple[str, ...] = ()  # the roles in which a blank is dropped, since it is yet to come

    @property
    def settings(self) -> Settings:
        return self.roles.settings

    def reads(self, role: str) -> bool:
        return role in self.columns.roles

    @cached_property
    def statistics(self) -> list[Statistic]:
        return self.needs.statistics(self.reads("sample_weight"))

    @cached_property
    def treatments(self) -> dict[str, Treatment]:
        date_format = self.settings.date_format
        return {name: Treatment.of(self.policy, name, date_format) for name in self.attributes}

    def without_outcomes(self) -> "TablePlan":
        """The plan for the metrics that read no outcome. It fits the same buckets."""
        metrics = tuple(m for m in self.needs.metrics if "y_true" not in m.kind.inputs)
        needs = replace(self.needs, metrics=metrics)
        classes = tuple(role for role in self.classes if role in needs.classes)
        numbers = {alias: column for alias, column in self.numbers.items() if alias != "y_true"}
        own_kinds = [metric.kind for metric in metrics if metric.is_own]
        own_metrics = self.own_metrics.only(own_kinds)
        return replace(self, needs=needs, classes=classes, numbers=numbers, own_metrics=own_metrics)


def plan_table(
    source: Source,
    policy: TypedPolicy,
    layout: Layout,
    needs: Needs,
    roles: Roles,
    whole_counts: bool = True,
    late: tuple[str, ...] = (),
) -> TablePlan:
    needs = roles.settled(needs)
    columns = find_columns(source.columns, source.name, recorded(policy, layout), needs, roles)
    read = set(columns.read.values())

    classes = tuple(
        role
        for role in sorted(needs.classes & columns.roles.keys())
        if not roles.criteria[role].reads_numbers
    )
    numbers = {
        role: column
        for role, column in columns.roles.items()
        if role not in classes or role in needs.numbers
    }
    own_kinds = [metric.kind for metric in needs.metrics if metric.is_own]
    own_metrics = OwnMetrics(own_kinds, columns.own_columns, needs.classes)
    numbers |= own_metrics.numbers

    attributes = {name: f"attribute{index}" for index, name in enumerate(columns.attributes)}
    if policy.estimate:
        attributes[policy.estimate.attribute] = ESTIMATED

    statistics = needs.statistics("sample_weight" in columns.roles)
    terms = dict.fromkeys(statistic.term for statistic in statistics if statistic.term.mean)
    named_by_policy = {
        name: columns.roles[role]
        for role, name in stated_columns(policy).items()
        if role in columns.roles
    }
    return TablePlan(
        policy=policy,
        layout=layout,
        needs=needs,
        roles=roles,
        columns=columns,
        unread=tuple(column for column in source.columns if column not in read),
        classes=classes,
        numbers=numbers,
        attributes=attributes,
        own_metrics=own_metrics,
        terms=tuple(terms),
        thresholded=roles.by_score and "y_pred" in needs.classes,
        chances=Chances(policy.estimate, columns.named) if policy.estimate else None,
        unknowns=Unknowns(policy, named_by_policy | columns.read),
        whole_counts=whole_counts,
        late=late,
    )
