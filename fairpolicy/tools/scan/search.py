"""Sets each subgroup against the rest, with limits that all of them share the risk of."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.cells.pools import BUILD_FRAME, Pools
from fairpolicy.cells.subgroups import Subgroups
from fairpolicy.errors import DataError
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.folding import Fold, by_overlap
from fairpolicy.judge.numbers import defined
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import TOLERANCE, Metric, proportion_in
from fairpolicy.language.units import unit_of
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.sums import SIZE
from fairpolicy.results.wording import title_of
from fairpolicy.tools.scan.explaining import SIMPLER, GapExplainer
from fairpolicy.tools.scan.plan import against_the_rest
from fairpolicy.tools.scan.records import FoldedGap, Missed, ScanFinding, SearchedMetric

MOST_FINDINGS = 30  # This is the limit for one metric at one cut-off.
# The gap that could be missed is given for subgroups of at least these shares of all people.
_SHARES = (0.2, 0.05, 0.01)


class ShownGap(NamedTuple):
    """A finding with the least that its gap is, as a share of the metric's range or its level."""

    finding: ScanFinding
    relative_width: float


def count_comparisons(scope: Scope, metric: Metric) -> int:
    return sum(block.kept.size for block in scope.blocks(metric))


class Sweep:
    """One metric at one cut-off. Each limit is wrong with a chance of at most `risk`.

    Its arrays have an entry for each subgroup that is not ignored, and a "place" indexes them.
    `way` is the one in which the metric is better, or 0.
    """

    def __init__(self, scope: Scope, metric: Metric, way: int, risk: float) -> None:
        assert isinstance(scope.panel, Subgroups)
        self._panel = scope.panel
        self._metric = metric
        self._way = way
        self._cutoff = scope.cutoff(metric)
        if Pools(self._panel, "overall").limits(metric, 0.5) is None:
            problem = f"a scan needs the counts behind {metric.name}, and this frame has none"
            raise DataError(problem, f"scan the table, or build the frame with {BUILD_FRAME}")

        blocks = scope.blocks(metric)
        gap = against_the_rest(metric)
        self._groups: Ints = _in_a_row([block.kept for block in blocks]).astype(np.intp)
        self._values = _in_a_row([block.pooled(metric, "groups") for block in blocks])
        self._rests = _in_a_row([block.pooled(metric, "rest") for block in blocks])
        limits = [Bounds(block).both(gap, risk) for block in blocks]
        self._lows = _in_a_row([low for low, _ in limits])
        self._highs = _in_a_row([high for _, high in limits])

        self.sizes = self._panel.total(SIZE)[self._groups]
        self._least_gaps = np.maximum(self._lows, -self._highs)
        self.greatest_gaps = np.maximum(self._highs, -self._lows)
        self.stands_out = self._least_gaps > TOLERANCE

    def gaps(self) -> Iterator[ShownGap]:
        """The subgroups that stand out, with near copies folded into one."""
        places = np.argsort(-self._least_gaps, kind="stable")
        places = places[self.stands_out[places]]
        levels = np.abs(Pools(self._panel, "overall").metric(self._metric))
        for chosen, copies in self._folds(places):
            place = places[chosen]
            level = levels[self._panel.stratum_of[self._groups[place]]]
            scale = 1.0 if self._metric.kind.bounds == (0, 1) else level or 1.0
            finding = self._finding(place, places[copies])
            yield ShownGap(finding, self._least_gaps[place] / scale)

    def _folds(self, places: Ints) -> list[Fold]:
        panel = self._panel
        groups = self._groups[places]
        gaps = (self._values - self._rests)[places]
        least_gaps = self._least_gaps[places]
        if measure_of(self._metric).reads_ranks:  # No mix of layers gives an AUC.
            return by_overlap(panel, groups, np.abs(gaps), least_gaps, MOST_FINDINGS)
        # A gap is told of those who are worse off, or else of the fewer.
        is_spared = self._way * gaps >= 0
        is_majority = self.sizes[places] > panel.total(SIZE, "rest")[groups]
        favour = np.where(is_spared, np.where(is_majority, SIMPLER, 0.99), 1.0)
        explainer = GapExplainer(panel, self._metric, groups, gaps, least_gaps)
        return explainer.folded(favour, MOST_FINDINGS)

    def _finding(self, place: int, copies: Ints) -> ScanFinding:
        panel, metric = self._panel, self._metric
        group = self._groups[place]
        value, rest = float(self._values[place]), float(self._rests[place])
        counts = None
        if proportion_in(metric) and not panel.cells.weighted:
            counts = Pools(panel, index=np.array([group])).counts(metric)
        return ScanFinding(
            group=panel.described(group),
            stratum=panel.strata[panel.stratum_of[group]],
            cutoff=self._cutoff,
            metric=metric.name,
            size=round(self.sizes[place]),
            value=value,
            rest=rest,
            difference=value - rest,
            interval=[defined(self._lows[place]), defined(self._highs[place])],
            counts=[float(count[0]) for count in counts] if counts else None,
            worse_off=self._is_worse_off(place),
            copies=list(map(panel.described, self._groups[copies])),
            folded=list(map(self._folded, copies)),
        )

    def _folded(self, place: int) -> FoldedGap:
        return FoldedGap(
            group=self._panel.described(self._groups[place]),
            size=round(self.sizes[place]),
            value=float(self._values[place]),
            rest=float(self._rests[place]),
            worse_off=self._is_worse_off(place),
        )

    def _is_worse_off(self, place: int) -> bool | None:
        gap = float(self._values[place] - self._rests[place])
        return self._way * gap < 0 if self._way else None


def summarize(
    metric: Metric, sweeps: list[Sweep], findings: list[ScanFinding], people: int
) -> SearchedMetric:
    """Counts what the sweeps of one metric found, and says which gaps they could have missed."""
    sizes = np.concatenate([sweep.sizes for sweep in sweeps])
    greatest_gaps = np.concatenate([sweep.greatest_gaps for sweep in sweeps])
    stands_out = np.concatenate([sweep.stands_out for sweep in sweeps])
    is_quiet = np.isfinite(greatest_gaps) & ~stands_out

    missed_by_count: dict[int, Missed] = {}
    for size in [*(round(share * people) for share in _SHARES), 0]:
        among = is_quiet & (sizes >= size)
        count = int(among.sum())
        if count and count not in missed_by_count:
            least_size = max(size, round(sizes[is_quiet].min()))
            missed_by_count[count] = Missed(least_size, count, float(greatest_gaps[among].max()))

    listed = sum(1 + len(finding.copies) for finding in findings if finding.metric == metric.name)
    return SearchedMetric(
        metric=metric.name,
        title=title_of(metric),
        unit=unit_of(metric),
        comparisons=len(sizes),
        unmeasured=int((~is_quiet & ~stands_out).sum()),
        standing_out=int(stands_out.sum()),
        unlisted=int(stands_out.sum()) - listed,
        missed=list(missed_by_count.values()),
    )


def _in_a_row(by_block: list[Floats] | list[Ints]) -> Floats:
    return np.concatenate([np.zeros(0), *(array.ravel() for array in by_block)])
