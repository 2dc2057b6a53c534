"""A table to its cells, stage by stage. No stage changes what an earlier one returned."""

from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.inputs.roles import Roles
from fairpolicy.inputs.sources.source import Source
from fairpolicy.inputs.tabulate.aggregate import aggregate
from fairpolicy.inputs.tabulate.cells import sum_cells
from fairpolicy.inputs.tabulate.classify import Classified, classify
from fairpolicy.inputs.tabulate.plan import plan_table
from fairpolicy.inputs.tabulate.validate import validate
from fairpolicy.language.model import TypedPolicy


def tabulate(
    source: Source,
    policy: TypedPolicy,
    layout: Layout,
    needs: Needs,
    roles: Roles,
    whole_counts: bool = True,
) -> Dataset:
    """Without `whole_counts`, a row may stand for a fraction of a person."""
    # Add up the buckets of each combination of groups, at each cut-off.
    return sum_cells(classified_table(source, policy, layout, needs, roles, whole_counts))


def classified_table(
    source: Source,
    policy: TypedPolicy,
    layout: Layout,
    needs: Needs,
    roles: Roles,
    whole_counts: bool = True,
) -> Classified:
    """All stages but the last."""
    # Find the columns, and decide how each is read. No row is read yet.
    plan = plan_table(source, policy, layout, needs, roles, whole_counts)
    # The table's own engine groups the rows into buckets, and only their sums come back.
    aggregated = aggregate(source, plan)
    # Refuse what could be misread, and set aside the rows that are not measured.
    validated = validate(aggregated)
    # Give each bucket its groups, and say whether its outcome and its decision are positive.
    return classify(validated)
