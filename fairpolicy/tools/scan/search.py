"""Sets each subgroup against the rest, with limits that all of them share the risk of."""

from collections.abc import Iterator

import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.cells.pools import BUILD_FRAME, Pools
from fairpolicy.cells.subgroups import Subgroups
from fairpolicy.errors import DataError
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.folding import Fold, by_overlap
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import TOLERANCE, Metric, proportion_in
from fairpolicy.language.units import better_way, unit_of
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.sums import SIZE
from fairpolicy.results.wording import defined, title_of
from fairpolicy.tools.scan.explaining import SIMPLER, Gaps
from fairpolicy.tools.scan.plan import against_the_rest
from fairpolicy.tools.scan.records import Finding, Missed, Searched

MOST_FINDINGS = 30  # for one metric at one cut-off
_SHARES = (0.2, 0.05, 0.01)  # of all people: the sizes for which a missed gap is given


def comparisons(scope: Scope, metric: Metric) -> int:
    return sum(block.kept.size for block in scope.blocks(metric))


class Sweep:
    """One metric at one cut-off. Each limit is wrong with a chance of at most `risk`.

    Its arrays have an entry for each subgroup that is not ignored.
    """

    def __init__(self, scope: Scope, metric: Metric, risk: float) -> None:
        assert isinstance(scope.panel, Subgroups)
        self._panel, self._metric, self._risk = scope.panel, metric, risk
        self._cutoff, node = scope.cutoff(metric), against_the_rest(metric)
        if Pools(self._panel, "overall").limits(metric, 0.5) is None:
            problem = f"a scan needs the counts behind {metric.name}, and this frame has none"
            raise DataError(problem, f"scan the table, or build the frame with {BUILD_FRAME}")
        parts: list[list[Floats]] = [[np.zeros(0)] * 5]
        for block in scope.blocks(metric):
            sides = (block.pooled(metric, pool) for pool in ("groups", "rest"))
            arrays = [block.kept.astype(np.float64), *sides, *Bounds(block).both(node, risk)]
            parts.append([own.ravel() for own in arrays])
        groups, self._values, self._rests, self._low, self._high = map(
            np.concatenate, zip(*parts, strict=True)
        )
        self._groups: Ints = groups.astype(np.intp)
        self.sizes = self._panel.total(SIZE)[self._groups]
        self._least = np.maximum(self._low, -self._high)  # the gap that is shown
        self.most = np.maximum(self._high, -self._low)
        self.stands_out = self._least > TOLERANCE

    def findings(self) -> Iterator[tuple[float, Finding]]:
        """Each with the least that its gap is, as a share of the metric's range or of its level."""
        places = np.argsort(-self._least, kind="stable")
        places = places[self.stands_out[places]]
        levels = np.abs(Pools(self._panel, "overall").metric(self._metric))
        for fold in self._folds(places):
            at, copies = places[fold.at], self._groups[places[fold.copies]]
            level = levels[self._panel.stratum_of[self._groups[at]]]
            scale = 1.0 if self._metric.kind.bounds == (0, 1) else level or 1.0
            yield self._least[at] / scale, self._finding(at, copies)

    def _folds(self, places: Ints) -> list[Fold]:
        panel, groups, gaps = (
            self._panel,
            self._groups[places],
            (self._values - self._rests)[places],
        )
        if measure_of(self._metric).reads_ranks:  # no mix of layers gives an AUC
            return by_overlap(panel, groups, np.abs(gaps), self._least[places], MOST_FINDINGS)
        # A gap is told of those who are worse off, or else of the fewer.
        is_spared = better_way(self._metric) * gaps >= 0
        is_majority = self.sizes[places] > panel.total(SIZE, "rest")[groups]
        favour = np.where(is_spared, np.where(is_majority, SIMPLER, 0.99), 1.0)
        found = Gaps(panel, self._metric, groups, gaps, self._least[places])
        return found.folded(favour, MOST_FINDINGS)

    def _finding(self, at: int, copies: Ints) -> Finding:
        panel, metric, group, counts = self._panel, self._metric, self._groups[at], None
        value, rest, way = float(self._values[at]), float(self._rests[at]), better_way(metric)
        if proportion_in(metric) and not panel.cells.weighted:
            counts = Pools(panel, index=np.array([group])).counts(metric)
        return Finding(
            panel.described(group),
            panel.strata[panel.stratum_of[group]],
            self._cutoff,
            metric.name,
            round(self.sizes[at]),
            value,
            rest,
            value - rest,
            [defined(self._low[at]), defined(self._high[at])],
            [float(own[0]) for own in counts] if counts else None,
            way * (value - rest) < 0 if way else None,
            list(map(panel.described, copies)),
        )


def searched(metric: Metric, sweeps: list[Sweep], findings: list[Finding], people: int) -> Searched:
    sizes, most, stands_out = (
        np.concatenate(own)
        for own in zip(*((s.sizes, s.most, s.stands_out) for s in sweeps), strict=True)
    )
    is_quiet, missed = np.isfinite(most) & ~stands_out, dict[int, Missed]()
    for size in [*(round(share * people) for share in _SHARES), 0]:
        if (among := is_quiet & (sizes >= size)).any():
            least = max(size, round(sizes[is_quiet].min()))
            missed.setdefault(
                int(among.sum()), Missed(least, int(among.sum()), float(most[among].max()))
            )
    listed = sum(1 + len(own.copies) for own in findings if own.metric == metric.name)
    return Searched(
        metric.name,
        title_of(metric),
        unit_of(metric),
        len(sizes),
        int((~is_quiet & ~stands_out).sum()),
        int(stands_out.sum()),
        int(stands_out.sum()) - listed,
        list(missed.values()),
    )
