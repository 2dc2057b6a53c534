"""Where a policy's weights fall in real data. Only the groups' sizes are read.

A pair has the weight of its smaller group, so the table puts it down to that group.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import counted, listing
from fairpolicy.inputs.reading import read
from fairpolicy.inputs.roles import roles_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.scope import Scope
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Shape, metric_named
from fairpolicy.language.model import Grouping, TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.measures.aggregations import WEIGHT_POWERS
from fairpolicy.measures.sums import SIZE
from fairpolicy.results.wording import group_text, scope_text
from fairpolicy.tools.explain.page import paragraph, table

_COUNTED = typed.Inequality(metric_named("size"), ">", typed.Number(0))
_MOST_ROWS = 12
_MOST_STRATA = 8
_MOST_OF_THE_WEIGHT = 0.9

# What decides where the weight falls: the weight, the shape, and a reference group, which has none.
_Weighting = tuple[str, Shape, tuple[str, ...] | None]


def explain_weights(policy: TypedPolicy, data: Any, settings: Settings) -> Iterator[str]:
    # Only sizes are read, so no predictions are needed unless they decide which rows are dropped.
    counting = tuple(replace(rule, condition=_COUNTED) for rule in policy.rules)
    sizes_only = replace(policy, definitions={"size": _COUNTED.left}, rules=counting)
    if policy.whens and not settings.drop_incomplete:
        roles_of(policy, Needs(policy.metrics, spread=False), settings)  # refuses what `check` does
        settings = replace(settings, pos_label=None)
    dataset, layout = read(data, policy if settings.drop_incomplete else sizes_only, settings)
    cells = dataset.cells
    if cells.excluded:
        yield from paragraph(f"Excluded, and in none of these counts: {_people(cells.excluded)}.")
    for note in dataset.notes:
        yield from paragraph(f"Note: {note}")
    for number, grouping in enumerate(layout.groupings):
        if number:
            yield ""
        scope = Scope(policy, cells, grouping, layout.strata)
        weightings = _weightings(policy, layout, grouping)
        for index, stratum in enumerate(scope.panel.strata[:_MOST_STRATA]):
            yield from paragraph(f"Groups by {scope_text(grouping, stratum)}")
            yield from _on_stratum(scope, index, weightings)
        if more := len(scope.panel.strata[_MOST_STRATA:]):
            yield from paragraph(f"Not shown: {counted(more, 'more stratum', 'more strata')}.", 2)
        if unknown := cells.unknown_people([*grouping, *layout.strata]):
            yield from paragraph(f"In no group, as unknown: {_people(unknown)}.", 2)


def weight_shares(sizes: Floats, weight: str, shape: Shape) -> Floats:
    """Each group's share of all weight. A pair's goes to its smaller group, or half to each."""
    weights = sizes ** WEIGHT_POWERS[weight]
    if shape is Shape.PAIR:
        ordered = np.sort(sizes)
        smaller, not_larger = ordered.searchsorted(sizes), ordered.searchsorted(sizes, "right")
        weights = weights * (len(sizes) - not_larger + (not_larger - smaller - 1) / 2)
    return np.asarray(weights / weights.sum())


def _weightings(policy: TypedPolicy, layout: Layout, grouping: Grouping) -> dict[_Weighting, str]:
    """Gives each way of weighting on that grouping, with the first expression that has it."""
    key = grouping_key(grouping)
    rules = (rule for rule in policy.rules if key in map(grouping_key, layout.groupings_of(rule)))
    found: dict[_Weighting, str] = {}
    for node in typed.walk(*policy.definitions.values(), *(rule.condition for rule in rules)):
        if isinstance(node, typed.Aggregation) and node.weight:
            (vector,) = node.operands
            parts = typed.walk(vector, into=lambda part: part.shape is not Shape.NUMBER)
            references = (part.reference for part in parts if isinstance(part, typed.Comparison))
            reference = next((named.keys for named in references if named), None)
            found.setdefault((node.weight, vector.shape, reference), node.text[:200])
    return found


def _on_stratum(scope: Scope, stratum: int, weightings: dict[_Weighting, str]) -> Iterator[str]:
    if because := scope.strata_ignored[stratum]:
        yield from paragraph(f"This stratum is left out. Reason: {because}", 2)
        return
    names = scope.panel.names
    sizes = scope.panel.total(SIZE)
    groups = scope.panel.groups_in(stratum)
    kept = [group for group in groups if scope.ignored[group] is None]

    def sized(group: int) -> str:
        return f"{group_text(names[group])} ({_people(sizes[group])})"

    if len(kept) < 2:
        yield from paragraph("Fewer than two groups remain, so none can be compared.", 2)
    elif not weightings:
        ordered = sorted(kept, key=sizes.__getitem__)
        yield from paragraph(
            f"Nothing is weighted: {len(kept):,} groups are judged alike, from "
            f"{sized(ordered[0])} to {sized(ordered[-1])}.",
            2,
        )
    else:
        for (weight, shape, reference), text in weightings.items():
            among = [group for group in kept if tuple(map(match_key, names[group])) != reference]
            groups_in_one_value = 2 if shape is Shape.PAIR else 1
            if len(among) <= groups_in_one_value:
                yield from paragraph(f"{text}: with one value, weights change nothing.", 2)
                continue
            shares = weight_shares(sizes[among], weight, shape)
            yield from _on_shares(
                text,
                shape,
                [names[group] for group in among],
                sizes[among],
                shares,
                sizes[groups].sum(),
            )
    if ignored := [sized(group) for group in groups if scope.ignored[group]]:
        yield from paragraph(f"Left out: {listing(ignored, 30)}.", 2)


def _on_shares(
    text: str,
    shape: Shape,
    names: list[tuple[str, ...]],
    sizes: Floats,
    shares: Floats,
    everyone: float,
) -> Iterator[str]:
    order = np.argsort(-shares, kind="stable")
    weight, people = np.cumsum(shares[order]), np.cumsum(sizes[order]) / everyone
    last = int(np.searchsorted(weight, _MOST_OF_THE_WEIGHT))
    finding = (
        f"{text}: {weight[last]:.1%} of the weight falls on {people[last]:.1%} of the people "
        f"({last + 1:,} of {counted(len(names), 'group')})."
    )
    if shape is Shape.PAIR:
        finding += " A pair's weight is put down to its smaller group."
    yield from paragraph(finding, 2)
    rows = [["", "people", "weight", "weight so far", "people so far"]]
    for rank, group in enumerate(order[:_MOST_ROWS]):
        percents = (f"{share:.1%}" for share in (shares[group], weight[rank], people[rank]))
        rows.append([group_text(names[group]), f"{sizes[group]:,.0f}", *percents])
    yield from table(rows, 3)
    if rest := len(order[_MOST_ROWS:]):
        left = shares[order[_MOST_ROWS:]].sum()
        yield from paragraph(f"and {counted(rest, 'more group')}, with {left:.1%} of the weight", 3)


def _people(count: float) -> str:
    return counted(count, "person", "people")
