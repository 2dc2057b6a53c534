"""Whether the sums that were taken for one policy can answer another.

They can only if reading the table again under that other policy would give the same sums.
"""

from fairpolicy.cells.dataset import Cells
from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import listing
from fairpolicy.language.english import describe_part
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.rows import Rank


def lack_for(
    other: TypedPolicy, layout: Layout, policy: TypedPolicy, taken: Layout, cells: Cells
) -> str | None:
    """Why the `cells` that were taken for `policy` cannot answer the `other`, if they cannot."""
    if _reading(other) != _reading(policy):
        return "this version reads the rows in another way"
    stored = grouping_key(attribute.name for attribute in cells.attributes)
    if lacking := [name for name in layout.attributes if match_key(name) not in stored]:
        return f"the stored sums are not divided by {listing(lacking)}"
    needs, had = (Needs(one.metrics, one.reads_spread) for one in (other, policy))
    for metric in other.metrics:
        statistics = Needs((metric,), other.reads_spread).statistics(cells.weighted)
        is_of_counts = not metric.is_own and (metric.reads_only_counts or metric.kind.tallies)
        if not (
            set(statistics) <= cells.sums.keys() and (is_of_counts or metric in policy.metrics)
        ):
            return f"the stored sums do not give {describe_part(metric)}"
    # The inputs that are read decide which rows were dropped, and which obstacles were looked for.
    if _columns_read(needs) != _columns_read(had):
        return "this version reads other columns"
    is_by_grouping = needs.ranks or policy.has_sums_by_grouping or _ranks_decisions(policy)
    is_same_design = (layout, other.confidence) == (taken, policy.confidence)
    if (is_by_grouping or cells.origin != "table") and not is_same_design:
        return "the stored sums fit only the groups and the confidence that they were taken for"
    return None


def _columns_read(needs: Needs) -> object:
    return needs.classes, needs.numbers, grouping_key(needs.own_columns)


def _in_sets(policy: TypedPolicy) -> object:
    """The sums over sets are taken only for the metrics that are read."""
    return set(policy.metrics), policy.flipping


def _ranks_decisions(policy: TypedPolicy) -> bool:
    return isinstance(policy.whens.get("y_pred"), Rank)


def _reading(policy: TypedPolicy) -> object:
    """Equal for policies that make the same groups, outcomes and decisions of the same rows."""
    return (
        [exclusion.condition.key for exclusion in policy.exclusions],
        {role: when.key for role, when in policy.whens.items()},
        policy.estimate and policy.estimate.key,
        *map(set, (policy.splits, policy.merges, policy.periods, policy.expects)),
        policy.weight,
        policy.cluster,
        policy.pair and (policy.pair, _in_sets(policy)),
    )
