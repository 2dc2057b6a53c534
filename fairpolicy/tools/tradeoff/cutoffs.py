"""The verdict at each cut-off, and the best cut-off that passes."""

from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, combinations
from fairpolicy.inputs.score_grid import ScoreSweep
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.logic import FAILS, HOLDS
from fairpolicy.judge.variants import Variants
from fairpolicy.judge.verdicts import PASS, Verdict
from fairpolicy.language.model import TypedPolicy

# Each cut-off that may be offered takes a share of the risk, so more of them prove less.
MOST_SEARCHED = 100


class Search(NamedTuple):
    """A pass `is_offered` if it treats people differently, and stands up to the search itself."""

    verdicts: list[Verdict]
    is_offered: Mask
    best: int | None


class CutoffJudge:
    """`ranking` has the positions of the cut-offs, the best first."""

    def __init__(self, sweep: ScoreSweep, variants: Variants, ranking: Ints) -> None:
        self._sweep = sweep
        self._variants = variants
        self._ranking = ranking
        self._codes: dict[object, Ints] = {}

    def search(self, policy: TypedPolicy) -> Search:
        """`policy` differs from that of the variants in no more than a limit."""
        sweep = self._sweep
        verdicts = self._verdicts(policy)
        is_offered = (np.array(verdicts) == PASS) & is_mixed(sweep)
        if policy.confidence:
            is_offered &= self._stands_up_to_search(policy, policy.confidence)
        offers = (int(index) for index in self._ranking if is_offered[index])
        best = next(
            (index for index in offers if self.judgement(policy, index).verdict == PASS), None
        )
        return Search(verdicts, is_offered, best)

    def judgement(self, policy: TypedPolicy, index: int) -> Judgement:
        base = self._variants.base
        return Judgement(policy, self._sweep.dataset(index), base.layout, base.day)

    def _verdicts(self, policy: TypedPolicy) -> list[Verdict]:
        """Cut-offs that are alike in all that a verdict rests on share one whole judgement."""
        sweep, count = self._sweep, self._variants.count
        alike = [*self._required_codes(policy, policy.confidence), is_mixed(sweep)]
        alike += [sweep.selected == 0, *sweep.is_always_right_or_wrong()]
        reads_baseline = any(metric.kind.of_model for metric in policy.metrics)
        if (
            policy.controls
            or policy.pair
            or (policy.ignore_groups and policy.within)
            or policy.ignore_strata
            or reads_baseline
        ):
            alike.append(np.arange(count))  # These have obstacles of their own at each cut-off.
        _, kind = combinations(np.column_stack(alike).astype(np.intp))
        firsts = np.unique(kind, return_index=True)[1]
        by_kind = [self.judgement(policy, int(index)).verdict for index in firsts]
        return [by_kind[index] for index in kind]

    def _stands_up_to_search(self, policy: TypedPolicy, confidence: float) -> Mask:
        """Bonferroni's correction, since the best of many cut-offs is often only the luckiest."""
        mixed = np.flatnonzero(is_mixed(self._sweep))
        searched = mixed[:: max(1, -(-len(mixed) // MOST_SEARCHED))]
        stands = np.isin(np.arange(self._variants.count), searched)
        stricter = 1 - (1 - confidence) / max(len(searched), 1)
        rulings = (
            ruling for ruling in self._variants.base.rulings if ruling.rule.level == "require"
        )
        for ruling, codes in zip(rulings, self._required_codes(policy, stricter), strict=True):
            if not ruling.final_verdict(FAILS).waiver:
                stands &= codes == HOLDS
        return stands

    def _required_codes(self, policy: TypedPolicy, confidence: float | None) -> list[Ints]:
        keys = [
            (grouping, rule.condition, confidence)
            for rule in policy.requirements
            for grouping in self._variants.base.layout.groupings_of(rule)
        ]
        for key in keys:
            if key not in self._codes:
                self._codes[key] = self._variants.codes(*key)
        return [self._codes[key] for key in keys]


def is_mixed(sweep: ScoreSweep) -> Mask:
    """Which cut-offs select some people and not others."""
    return np.asarray((sweep.selected > 0) & (sweep.selected < sweep.people))


def ranked(sweep: ScoreSweep, losses: Floats, wanted: float) -> Ints:
    """By the objective, and then by how near they come to selecting `wanted` people."""
    nearness = np.abs(sweep.selected - wanted)
    return np.lexsort([nearness, np.nan_to_num(losses, nan=np.inf, posinf=np.inf).round(12)])
