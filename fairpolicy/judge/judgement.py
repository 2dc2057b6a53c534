"""A policy and cells to a verdict. All that could be refused is computed here, and no words."""

import datetime
from collections.abc import Collection, Iterator, Sequence

from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.doubts import AllWaived, Doubt, PassesByWeights, Place, Remark
from fairpolicy.cells.layout import Layout
from fairpolicy.judge.coverage import Coverage
from fairpolicy.judge.obstacles import of_inputs
from fairpolicy.judge.ruling import Ruling
from fairpolicy.judge.scope import Scope, reads
from fairpolicy.language.expressions import Node
from fairpolicy.language.model import Grouping, TypedPolicy
from fairpolicy.language.names import grouping_key, ordered_key
from fairpolicy.results.outcome import WAIVED, RuleVerdict, overall_verdict
from fairpolicy.results.tables import Listing


class Judgement:
    """`scopes` has one for each grouping, and `listings` one for each of those at each cut-off.

    A verdict `for_board` takes nothing on the caller's word. Obstacles of the kinds that are
    `overlooked` decide nothing, as if the policy allowed them.
    """

    def __init__(
        self,
        policy: TypedPolicy,
        dataset: Dataset,
        layout: Layout,
        day: datetime.date,
        for_board: bool = False,
        overlooked: Collection[str] = (),
    ) -> None:
        tolerated = {*policy.allowed, *overlooked, *([] if for_board else ["values_on_trust"])}
        self.policy, self.dataset, self.layout, self.day = policy, dataset, layout, day
        self.cells = dataset.cells
        self._scopes: dict[Grouping, list[Scope]] = {}
        self.scopes = [self.at_cutoffs(grouping)[0] for grouping in layout.groupings]
        self.coverage = {
            grouping_key(own.panel.grouping): Coverage(policy, own) for own in self.scopes
        }
        self.rulings = [
            Ruling(
                policy,
                number,
                grouping,
                scope,
                self.coverage[grouping_key(grouping)],
                len(scopes),
                day,
                tolerated,
            )
            for number, rule in enumerate(policy.rules)
            for grouping in layout.groupings_of(rule)
            for scopes in [self.at_cutoffs(grouping, rule.condition)]
            for scope in scopes
        ]
        self.listings = [
            Listing(policy, layout, own, not at)
            for g in layout.groupings
            for at, own in enumerate(self.at_cutoffs(g))
        ]
        required = (ruling for ruling in self.rulings if ruling.rule.level == "require")
        self.required = {verdict for ruling in required for verdict in ruling.verdicts}
        self.verdict = overall_verdict(self.required)

    def doubts(self) -> Iterator[Doubt]:
        """Every obstacle and remark, also where no rule is touched by it."""
        for coverage in self.coverage.values():
            yield from coverage.on_every_rule
        for cells in self.dataset.by_cutoff:
            yield from of_inputs(cells)
        for ruling in self.rulings:
            yield from ruling.doubts
        by_weights = [
            Place.of(ruling.rule.name, ruling.grouping, ruling.scope.panel.strata[stratum])
            for ruling in self.rulings
            for stratum in sorted(ruling.by_weights)
        ]
        yield from remarks_on(by_weights, self.required)

    def at_cutoffs(self, grouping: Grouping, node: Node | None = None) -> list[Scope]:
        """One is enough for a `node` that reads no decisions."""
        # A rule's `across` may order an intersection, and so its reference, in its own way.
        key, each = ordered_key(grouping), self.dataset.by_cutoff
        if key not in self._scopes:
            self._scopes[key] = [
                Scope(self.policy, own, grouping, self.layout.strata) for own in each
            ]
        return self._scopes[key] if node is None or reads(node, "y_pred") else self._scopes[key][:1]


def remarks_on(by_weights: Sequence[Place], required: set[RuleVerdict]) -> Iterator[Remark]:
    """From the places that only a rule's weights let pass, and the verdicts of `require`."""
    if by_weights:
        yield PassesByWeights(tuple(by_weights))
    if required == {WAIVED}:
        yield AllWaived()
