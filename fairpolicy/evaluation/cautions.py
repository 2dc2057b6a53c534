"""What weakens a verdict, as a whole check shows it."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairpolicy._arrays import divide
from fairpolicy.data.cautions import Caution, caution
from fairpolicy.data.cells import Cells
from fairpolicy.data.panel import Panel
from fairpolicy.data.subgroups import panel_of
from fairpolicy.errors import counted, listing, printable
from fairpolicy.evaluation.controls import controlled_in
from fairpolicy.evaluation.doubts import of_inputs
from fairpolicy.evaluation.judge import Judgement
from fairpolicy.evaluation.logic import FAILS, Logic
from fairpolicy.evaluation.outcome import FAIL, PASS, WAIVED, RuleVerdict
from fairpolicy.evaluation.ruling import Ruling
from fairpolicy.evaluation.scope import Scope
from fairpolicy.evaluation.wording import group_text, scope_text
from fairpolicy.language.expressions import Comparison, Condition, Junction, walk
from fairpolicy.measures.modes import Test, mode_of
from fairpolicy.measures.sums import CLUSTERS, SIZE, WEIGHT

# An attribute with a value of its own for most of this many people is an identifier.
_LEAST_PEOPLE, _MOST_OF_THEM = 50, 0.8
# Survey weights seldom leave less than half of a group's effective size.
_LEAST_EFFECTIVE = 1 / 3
# Layers that leave less of an event's variance than this all but settle it.
_LEAST_UNEXPLAINED = 0.1


def cautions_on(judgement: Judgement) -> Iterator[Caution]:
    for coverage in judgement.coverage.values():
        yield from coverage.doubts
    for cells in (judgement.cells, *judgement.cells.others):
        yield from of_inputs(cells).values()
    yield from _identifiers(judgement.cells)
    if judgement.policy.confidence and judgement.cells.weighted:
        for grouping in judgement.layout.groupings:
            yield from _uneven_weights(panel_of(judgement.cells, grouping, ()).weighted)
    for ruling in judgement.rulings:
        yield from _small_strata(judgement, ruling)
    yield from _clusters_of_one(judgement)
    yield from dict.fromkeys(own for one in judgement.rulings for own in _deciding_controls(one))
    by_weights = [
        f"{own.rule.name} across {scope_text(own.grouping, own.scope.panel.strata[at])}"
        for own in judgement.rulings
        for at in sorted(own.by_weights)
    ]
    yield from of_lenience(by_weights, judgement.required)


def of_lenience(by_weights: Sequence[str], required: set[RuleVerdict]) -> Iterator[Caution]:
    """From the places that only a rule's weights let pass, and the verdicts of `require`."""
    if by_weights:
        said = f"Only the weights let these pass: {listing(by_weights)}."
        yield caution("passes_by_weights", f"{said} Add a rule on the widest gap, unweighted.")
    if required == {WAIVED}:
        said = "Every required check is waived, so this pass rests on no measurement."
        yield caution("all_waived", f"{said} Require something that is not waived.")


def _identifiers(cells: Cells) -> Iterator[Caution]:
    people = cells.people or 0
    for attribute in cells.attributes if people >= _LEAST_PEOPLE else ():
        if len(attribute.labels) > _MOST_OF_THEM * people:
            yield caution(
                "identifier_group",
                f"{printable(attribute.name)} has {len(attribute.labels):,} values among "
                f"{people:,} people, so it looks like an identifier. Name a column of categories, "
                "or divide a number into bands with `split`.",
            )


def _clusters_of_one(judgement: Judgement) -> Iterator[Caution]:
    panels = [scope.panel for scope in judgement.scopes]
    if (column := judgement.policy.cluster) and judgement.cells.clustered:
        pairs = ((own.total(CLUSTERS), own.total(SIZE)) for own in panels)
        if all((clusters >= sizes).all() for clusters, sizes in pairs):
            yield caution(
                "clusters_of_one",
                f"No two people of a group share a value of {printable(column)}, so `cluster by` "
                "allows for nothing. Check that the column names the cluster, and not the row.",
            )


def _deciding_controls(ruling: Ruling) -> Iterator[Caution]:
    """A copy of the decisions among the controls leaves every gap at 0."""
    condition = ruling.rule.condition
    for node in (
        controlled_in(condition) if condition.controlled and PASS in ruling.verdicts else ()
    ):
        shares = (
            block.combined(node).unexplained
            for block in ruling.scope.blocks(condition)
            if block.width > 1
        )
        if any((own < _LEAST_UNEXPLAINED).any() for own in shares):
            yield caution(
                "control_decides",
                f"Among people alike in {printable(listing(node.controls))}, "
                f"{printable(node.operand.text)} is nearly always 0 or 1, so controlling leaves "
                "little room for a gap. Check that no control is made from the decisions.",
            )


def _uneven_weights(panel: Panel) -> Iterator[Caution]:
    if WEIGHT.twice_weighted not in panel.cells.sums:
        return
    sizes = panel.total(SIZE)
    effective = divide(panel.total(WEIGHT) ** 2, panel.total(WEIGHT.twice_weighted))
    if (effective < _LEAST_EFFECTIVE * sizes).any():
        each = [
            f"{group_text(panel.names[at])} {effective[at]:,.0f} of {sizes[at]:,.0f}"
            for at in np.argsort(effective / sizes, kind="stable")
        ]
        yield caution(
            "uneven_weights",
            f"Few rows carry the weight, so a verdict may be wrong more often than `confidence` "
            f"says. The effective sizes by {scope_text(panel.grouping, {})} are "
            f"{listing(each, 12)}. Trim the largest weights, or add rows like theirs.",
        )


def _small_strata(judgement: Judgement, ruling: Ruling) -> Iterator[Caution]:
    """A test finds nothing in a small stratum, however wide the gap."""
    condition, scope = ruling.rule.condition, ruling.scope
    if scope.panel.depth < 2 or FAIL in ruling.verdicts or not _has_test(condition):
        return
    if not scope.blocks(condition):  # nothing was tested, and a frame may lack what a test needs
        return

    def fails(own: Scope, part: Condition) -> bool:
        return any((Logic(block).verdicts(part) == FAILS).any() for block in own.blocks(part))

    # Where the parts without a test hold in each stratum, the strata explain the pooled gap.
    parts = (
        part
        for own in walk(condition)
        if isinstance(own, Junction) and own.operator == "or"
        for part in own.parts
    )
    untested = [part for part in parts if not _has_test(part)]
    if untested and not any(fails(scope, part) for part in untested):
        return
    if fails(Scope(judgement.policy, scope.panel.cells, ruling.grouping), condition):
        yield caution(
            "small_strata",
            f"The {counted(scope.panel.depth, 'stratum', 'strata')} are too small to show anything "
            f"for {printable(ruling.rule.name)} across {scope_text(ruling.grouping, {})}, and the "
            "pooled rows fail it. Check without strata too, or with fewer and larger ones. "
            "In syntax 2, `controlling for` combines them in one test.",
        )


def _has_test(condition: Condition) -> bool:
    return any(isinstance(n, Comparison) and isinstance(mode_of(n), Test) for n in walk(condition))
