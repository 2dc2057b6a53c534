"""From a policy and a dataset to a verdict.

Everything that could be refused is computed here. The reasons behind the verdicts cost far more,
so `reasons.explain` works them out only on request.
"""

import datetime
from collections.abc import Collection, Iterator

from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.doubts import Doubt
from fairpolicy.cells.layout import Layout
from fairpolicy.judge.coverage import Coverage, doubts_about_data
from fairpolicy.judge.measurements import Measurements
from fairpolicy.judge.ruling import RulePlace, Ruling, judge_rule
from fairpolicy.judge.scope import Scope
from fairpolicy.judge.verdicts import RuleVerdict, overall_verdict, remarks_on_passes
from fairpolicy.language.expressions import Node
from fairpolicy.language.model import Grouping, TypedPolicy
from fairpolicy.language.names import grouping_key, ordered_key


class Judgement:
    """Holds a ruling for each rule, grouping and cut-off, and the verdict that they add up to.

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
        self.policy = policy
        self.dataset = dataset
        self.layout = layout
        self.day = day
        self.cells = dataset.cells
        self._scopes_by_grouping: dict[Grouping, list[Scope]] = {}

        # Who is judged does not depend on the cut-off, so the first one serves for each grouping.
        self.scopes = [self.at_cutoffs(grouping)[0] for grouping in layout.groupings]
        self.coverage = {
            grouping_key(scope.panel.grouping): Coverage(policy, scope) for scope in self.scopes
        }
        self.rulings = list(self._judge_rules(_tolerated_kinds(policy, for_board, overlooked)))
        self.measurements = list(self._measure_definitions())
        self.required = _required_verdicts(self.rulings)
        self.verdict = overall_verdict(self.required)

    def at_cutoffs(self, grouping: Grouping, node: Node | None = None) -> list[Scope]:
        """The grouping's scope at each cut-off, or only the first if none changes `node`."""
        # A rule's `across` may order an intersection, and so its reference, in its own way.
        key = ordered_key(grouping)
        if key not in self._scopes_by_grouping:
            self._scopes_by_grouping[key] = [
                Scope(self.policy, cells, grouping, self.layout.strata)
                for cells in self.dataset.by_cutoff
            ]
        scopes = self._scopes_by_grouping[key]
        return scopes if node is None or self.policy.varies_by_cutoff(node) else scopes[:1]

    def doubts(self) -> Iterator[Doubt]:
        """Every obstacle and remark, also those that touch no rule."""
        yield from doubts_about_data(self.policy, self.coverage.values(), self.dataset)
        for ruling in self.rulings:
            yield from ruling.doubts
        by_weights = [place for ruling in self.rulings for place in ruling.places_by_weights()]
        yield from remarks_on_passes(by_weights, self.required)

    def _judge_rules(self, tolerated: set[str]) -> Iterator[Ruling]:
        for number, rule in enumerate(self.policy.rules):
            for grouping in self.layout.groupings_of(rule):
                coverage = self.coverage[grouping_key(grouping)]
                scopes = self.at_cutoffs(grouping, rule.condition)
                is_macro = any(metric.kind.classes for metric in rule.condition.metrics)
                for scope in scopes:
                    rests_on = self.dataset.by_cutoff if is_macro else [scope.panel.cells]
                    place = RulePlace(number, rule, grouping, scope, len(scopes), rests_on)
                    yield judge_rule(self.policy, place, coverage, tolerated, self.day)

    def _measure_definitions(self) -> Iterator[Measurements]:
        for grouping in self.layout.groupings:
            for cutoff, scope in enumerate(self.at_cutoffs(grouping)):
                yield Measurements(self.policy, self.layout, scope, is_first_cutoff=cutoff == 0)


def _tolerated_kinds(policy: TypedPolicy, for_board: bool, overlooked: Collection[str]) -> set[str]:
    """The kinds of obstacle that keep no rule from passing."""
    kinds = {*policy.allowed, *overlooked}
    if not for_board:
        kinds.add("values_on_trust")
    return kinds


def _required_verdicts(rulings: list[Ruling]) -> set[RuleVerdict]:
    required = (ruling for ruling in rulings if ruling.rule.level == "require")
    return {verdict for ruling in required for verdict in ruling.verdicts}
