"""Finds what keeps a rule from passing in its groups, its inputs and its evidence.

The obstacles that come from rows which were left out are found in `coverage`.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from fairpolicy._arrays import divide
from fairpolicy.cells import doubts
from fairpolicy.cells.dataset import Attribute, Cells
from fairpolicy.cells.doubts import TOO_MANY_TO_BE_RIGHT, Obstacle, Symptom
from fairpolicy.cells.pools import can_derive
from fairpolicy.cells.subgroups import Subgroups
from fairpolicy.inference.means import HIGH
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.controls import controlled_in
from fairpolicy.judge.logic import FAILS, Logic
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import (
    Comparison,
    Condition,
    Junction,
    conjuncts,
    excuse_of,
    has_test,
    walk,
)
from fairpolicy.language.model import Rule, TypedPolicy
from fairpolicy.language.names import (
    grouping_key,
    grouping_names,
    match_key,
    seems_no_answer,
    similar_names,
)
from fairpolicy.measures.sums import CLUSTERS, SIZE, SPANNING, WEIGHT, tally

# An attribute with a value of its own for most of this many people is an identifier.
_LEAST_PEOPLE, _MOST_OF_THEM = 50, 0.8
# Survey weights seldom leave less than half of a group's effective size.
_LEAST_EFFECTIVE = 1 / 3
# Layers that leave less of an event's variance than this all but settle it.
_LEAST_UNEXPLAINED = 0.1
_BY_CHANCE = 1e-3
# What each rate is when nobody is selected.
_WITH_NOBODY = {"selection_rate": 0, "tpr": 0, "fpr": 0, "fnr": 1, "tnr": 1}


def of_attributes(policy: TypedPolicy, cells: Cells, names: Sequence[str]) -> Iterator[Obstacle]:
    for attribute in cells.attributes_named(names):
        if split := policy.split_of(attribute.name):
            present = grouping_key(attribute.labels)
            if empty := tuple(band for band in split.groups if match_key(band) not in present):
                yield doubts.EmptyBand(attribute.name, empty)
        if not policy.expect_of(attribute.name):  # `expect` vouches for each value that it lists
            yield from _of_values(policy, attribute, cells.people or 0)


def _of_values(policy: TypedPolicy, attribute: Attribute, people: int) -> Iterator[Obstacle]:
    name, labels = attribute.name, attribute.labels
    if people >= _LEAST_PEOPLE and len(labels) > _MOST_OF_THEM * people:
        yield doubts.IdentifierGroup(name, len(labels), people)
    merged = grouping_key(merge.into for merge in policy.merges_of(name) if merge.into)
    evasive = filter(seems_no_answer, labels)
    if unmerged := tuple(label for label in evasive if match_key(label) not in merged):
        yield doubts.NoAnswerGroup(name, unmerged)
    # A group that is split in two by its spelling could be ignored as too small.
    if spellings := similar_names(labels):
        yield doubts.SimilarGroups(name, tuple(spellings))


def of_groups(policy: TypedPolicy, scope: Scope) -> Iterator[Obstacle]:
    """The obstacles that bear on every rule on the scope's grouping."""
    panel = scope.panel
    yield from of_attributes(policy, panel.cells, [*panel.grouping, *panel.within])
    if isinstance(panel, Subgroups):
        # The other attributes' subgroups would pass in place of one that is blank or finely cut.
        is_judged = np.array([why is None for why in scope.reasons()], dtype=bool)
        if is_judged.any() and (unused := panel.unused_by(is_judged)):
            yield doubts.AttributeNotJudged(tuple(unused))


def of_limits(policy: TypedPolicy, scope: Scope) -> Iterator[Obstacle]:
    """The obstacles which say that the limits of `confidence` may be too narrow."""
    panel, cells = scope.panel, scope.panel.cells
    if policy.confidence and cells.weighted and WEIGHT.twice_weighted in cells.sums:
        yield from _uneven_weights(Scope(policy, cells, panel.grouping) if panel.within else scope)
    if policy.cluster and cells.clustered:
        is_one_each = (panel.total(CLUSTERS) >= panel.total(SIZE)).all()
        if panel.length and is_one_each and not panel.total(SPANNING, "overall").any():
            yield doubts.ClustersOfOne(policy.cluster)


def _uneven_weights(scope: Scope) -> Iterator[Obstacle]:
    panel = scope.panel.weighted
    sizes = panel.total(SIZE)
    effective = divide(panel.total(WEIGHT) ** 2, panel.total(WEIGHT.twice_weighted))
    judged = np.flatnonzero([why is None for why in scope.reasons()])
    if (effective < _LEAST_EFFECTIVE * sizes)[judged].any():
        order = judged[np.argsort((effective / sizes)[judged], kind="stable")]
        groups = tuple(
            (panel.names[group], float(effective[group]), float(sizes[group])) for group in order
        )
        yield doubts.UnevenWeights(tuple(grouping_names(panel.grouping)), groups)


def read_by(condition: Condition, grouping: Sequence[str], cells: Cells) -> doubts.Read:
    roles = {role for metric in condition.metrics for role in metric.kind.inputs}
    metrics = {metric.name for metric in condition.metrics}
    if metrics & cells.stated.by_pool.keys():  # The caller's functions are given both.
        roles |= {"y_true", "y_pred"}
    return doubts.Read(roles, metrics, grouping_key(grouping))


def of_inputs(policy: TypedPolicy, cells: Cells) -> Iterator[Symptom]:
    """The symptoms that the rows showed, and those that the sums at one cut-off show."""
    yield from _one_decision(cells)
    if "y_baseline" in cells.alike:
        yield doubts.OneDecision("y_baseline")
    scores = cells.stated.by_cell.get("mean_score", np.zeros(0))
    is_level = cells.stated.is_on_trust and len(scores) > 1 and not np.ptp(scores)
    if is_level or "y_score" in cells.alike:
        yield doubts.OneScore()
    yield from cells.symptoms
    is_told = any(symptom.kind == "decisions_are_outcomes" for symptom in cells.symptoms)
    if not (is_told or policy.classes):  # These sums are of one class, and the rows of all.
        yield from _no_mistakes(cells)


def _one_decision(cells: Cells) -> Iterator[Symptom]:
    is_stated = tally("selected") not in cells.sums
    if is_stated:
        shares = set(_stated_shares_selected(cells))
        nobody = shares == {0}
        everybody = shares == {1}
    else:
        nobody = _is_zero(cells, "selected")
        everybody = _is_zero(cells, "rejected")
    if nobody or everybody:
        yield doubts.OneDecision(
            "y_pred", "nobody" if nobody else "everybody", is_stated, cells.cutoff
        )
    elif "y_pred" in cells.alike:
        yield doubts.OneDecision("y_pred", cutoff=cells.cutoff)


def _stated_shares_selected(cells: Cells) -> Iterator[float]:
    """Each rate of decisions that is stated and defined, as the share that was selected."""
    for name, rates in cells.stated.by_cell.items():
        if name in _WITH_NOBODY:
            yield from abs(rates[~np.isnan(rates)] - _WITH_NOBODY[name]).tolist()


def _no_mistakes(cells: Cells) -> Iterator[Symptom]:
    """A MetricFrame or a pack has no rows to look at, so the tallies must show this."""
    people = round(cells.sums[SIZE].sum()) if SIZE in cells.sums else 0
    is_perfect = _is_zero(cells, "wrong") or (_is_zero(cells, "fp") and _is_zero(cells, "fn"))
    if is_perfect and people >= TOO_MANY_TO_BE_RIGHT:
        yield doubts.DecisionsAreOutcomes("y_pred", "equal", people)


def _is_zero(cells: Cells, name: str) -> bool:
    """Whether that tally was taken, and nobody is in it."""
    return tally(name) in cells.sums and not cells.sums[tally(name)].any()


def without_events(condition: Condition, cells: Cells) -> Iterator[Obstacle]:
    """A value that is misspelt, or a limit on another scale, gives every group the same share."""
    for metric in condition.metrics:
        if metric.is_own and metric.kind.tallies:
            no_events, no_others = (_is_zero(cells, name) for name in metric.kind.tallies)
            if no_events != no_others:
                yield doubts.NoEvents(metric.name, everywhere=no_others)


def on_trust(condition: Condition, cells: Cells) -> Iterator[Obstacle]:
    if cells.stated.is_on_trust:
        measured = (metric for metric in condition.metrics if not metric.reads_only_counts)
        stated = tuple(metric.name for metric in measured if not can_derive(metric, cells.sums))
        if stated:
            yield doubts.ValuesOnTrust(stated)


def deciding_controls(condition: Condition, scope: Scope) -> Iterator[Obstacle]:
    """A copy of the decisions among the controls leaves every gap at 0."""
    for node in controlled_in(condition):
        blocks = (block for block in scope.blocks(condition) if block.width > 1)
        if any((block.combined(node).unexplained < _LEAST_UNEXPLAINED).any() for block in blocks):
            yield doubts.ControlDecides(node.controls, node.operand.text)


def shared_luck(policy: TypedPolicy, condition: Condition, scope: Scope) -> Iterator[Obstacle]:
    """Noise that is the same for both groups would be taken off the real flips."""
    assert policy.pair
    for node in walk(condition):
        if isinstance(node, Comparison) and node.mode == "flips":
            blocks = (block for block in scope.blocks(condition) if block.width > 1)
            if any((Bounds(block).limit(node, _BY_CHANCE, HIGH) < 0).any() for block in blocks):
                yield doubts.RunsShareLuck(policy.pair)
                return


def small_strata(policy: TypedPolicy, rule: Rule, scope: Scope) -> Iterator[Obstacle]:
    """A test finds nothing in a small stratum, so a rule that fails nowhere is tried pooled."""
    panel = scope.panel
    if panel.depth < 2 or not has_test(rule.condition) or not scope.blocks(rule.condition):
        return
    pooled = Scope(policy, panel.cells, panel.grouping)
    parts = [rule.condition] if excuse_of(rule.condition) else conjuncts(rule.condition)
    for part in parts:
        # Where the limits beside the test hold in each stratum, the strata explain the pooled gap.
        branches = part.parts if isinstance(part, Junction) else ()
        limits = [branch for branch in branches if not has_test(branch)]
        rests_on_test = has_test(part) and all(_fails(scope, limit) for limit in limits)
        if rests_on_test and _fails(pooled, part):
            yield doubts.SmallStrata(rule.name, tuple(grouping_names(panel.grouping)), panel.depth)
            return


def _fails(scope: Scope, condition: Condition) -> bool:
    blocks = scope.blocks(condition)
    return any((Logic(block).verdicts(condition) == FAILS).any() for block in blocks)
