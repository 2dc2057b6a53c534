"""One grouping's scores and each group's values, ignored groups included."""

from collections.abc import Iterator
from itertools import compress, repeat

import numpy as np

from fairpolicy.cells.layout import Layout
from fairpolicy.cells.pools import Pools
from fairpolicy.errors import DataError
from fairpolicy.judge.causes import causes
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.scope import Scope, reads
from fairpolicy.language.expressions import Expression, Shape, walk
from fairpolicy.language.metrics import Formula
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, grouping_names
from fairpolicy.language.subgroups import unfit
from fairpolicy.measures.sums import CLUSTERS
from fairpolicy.results.outcome import Absent, Everyone, Group, Score
from fairpolicy.results.wording import listed

_MOST_ABSENT = 1000


class Listing:
    """The definitions are evaluated at once, since one that cannot be is an error.

    What no cut-off changes is listed only by the one that `is_first`.
    """

    def __init__(self, policy: TypedPolicy, layout: Layout, scope: Scope, is_first: bool) -> None:
        self._is_first = is_first
        self._policy, self._layout, self._panel = policy, layout, scope.panel
        self._grouping, self._cutoff, self.scope = (
            grouping_names(scope.panel.grouping),
            scope.panel.cells.cutoff,
            scope,
        )
        definitions = {
            name: own
            for name, own in policy.definitions.items()
            if not (scope.panel.overlaps and any(unfit(own)))
        }
        self._blocks = {
            name: [(block, self._misfit(block, definition)) for block in scope.blocks(definition)]
            for name, definition in definitions.items()
            if definition.shape is Shape.NUMBER and (is_first or reads(definition, "y_pred"))
        }
        self._by_group = {
            name: scope.by_group(definition, self._tolerated(definition))
            for name, definition in definitions.items()
            if definition.shape is Shape.GROUP
        }

    def scores(self, name: str) -> list[Score]:
        definition, found = self._policy.definitions[name], {}
        for block, misfit in self._blocks.get(name, []):
            values = plain = np.full(block.depth, np.nan)
            reasons = {row: [misfit] for row in range(block.depth) if misfit}
            if not misfit:
                values = block.of(definition).value[:, 0]
                plain = (
                    block.unweighted.of(definition).value[:, 0] if definition.weighted else plain
                )
                reasons = causes(block, definition, np.flatnonzero(np.isnan(values)))
            rows = zip(block.strata.tolist(), listed(values), listed(plain), strict=True)
            for row, (at, value, unweighted) in enumerate(rows):
                reason = " ".join(reasons.get(row, [])) if value is None else None
                found[at] = Score(
                    name,
                    self._grouping,
                    self._panel.strata[at],
                    value,
                    unweighted,
                    reason,
                    cutoff=self.scope.cutoff(definition),
                )
            if block.estimates and not misfit:
                both = {
                    n: listed(own.of(definition).value[:, 0]) for n, own in block.estimates.items()
                }
                for row, at in enumerate(block.strata.tolist()):
                    found[at].estimates = {name: own[row] for name, own in both.items()}
        return [found[at] for at in sorted(found)]

    def groups(self) -> list[Group]:
        panel, pools, confidence = self._panel, Pools(self._panel), self._policy.confidence
        sizes = repeat(None) if pools.sizes is None else map(round, pools.sizes.tolist())
        rows = zip(
            panel.stratum_of.tolist(), panel.names, sizes, self.scope.reasons(), strict=False
        )
        grouping, strata, cutoff = self._grouping, panel.strata, self._cutoff
        groups = [
            Group(grouping, strata[at], [*name], size, bool(why), why, {}, {}, {}, cutoff=cutoff)
            for at, name, size, why in rows
        ]
        for metric in self._policy.metrics:
            if (values := pools.listed(metric)) is None:
                continue
            name = metric.name
            for group, value in zip(groups, listed(values), strict=True):
                group.metrics[name] = value
            for at in pools.lacking(metric):
                del groups[at].metrics[name]
            is_counted = metric.kind.formula is Formula.PROPORTION and not panel.is_estimated
            if is_counted and (counts := pools.counts(metric)):
                for group, pair in zip(groups, np.column_stack(counts).tolist(), strict=True):
                    group.counts[name] = pair
            if confidence and not metric.reads_only_counts:
                limits = pools.limits(metric, (1 - confidence) / 2)
                ends = listed(np.column_stack(limits)) if limits else []
                for group, pair in compress(zip(groups, ends, strict=False), ~np.isnan(values)):
                    group.intervals[name] = pair
        for name, values in self._by_group.items():
            for group, value in zip(groups, listed(values), strict=True):
                group.metrics[name] = value
        for group, count in zip(
            groups, pools[CLUSTERS] if panel.cells.clustered else (), strict=False
        ):
            group.clusters = round(count)
        if panel.is_estimated:
            weighted = Pools(panel.weighted)
            other = {own.name: listed(weighted.metric(own)) for own in self._policy.metrics}
            for at, group in enumerate(groups):
                linear = {name: group.metrics[name] for name in other}
                group.estimates = {
                    "weighted": {n: own[at] for n, own in other.items()},
                    "linear": linear,
                }
        return groups

    def overall(self) -> list[Everyone]:
        pools = Pools(self._panel, "overall")
        found = ((metric.name, pools.listed(metric)) for metric in self._policy.metrics)
        metrics = {name: listed(values) for name, values in found if values is not None}
        return [
            Everyone(
                self._grouping,
                stratum,
                {name: own[at] for name, own in metrics.items()},
                cutoff=self._cutoff,
            )
            for at, stratum in enumerate(self._panel.strata)
        ]

    def absent(self) -> Iterator[Absent]:
        for at, stratum in enumerate(self._panel.strata if self._is_first else ()):
            count, groups = self._panel.absent(at, _MOST_ABSENT)
            if count:
                yield Absent(self._grouping, stratum, count, list(map(list, groups)))

    def _misfit(self, block: Evaluator, definition: Expression) -> str | None:
        try:
            block.of(definition)
        except self._tolerated(definition) as error:
            return f"It does not fit here: {error.message}."
        return None

    def _tolerated(self, definition: Expression) -> tuple[type[DataError], ...]:
        """A definition need not fit a grouping on which none of its rules is judged."""
        readers = [rule for rule in self._policy.rules if definition in set(walk(rule.condition))]
        judged = {grouping_key(g) for rule in readers for g in self._layout.groupings_of(rule)}
        return (DataError,) if readers and grouping_key(self._panel.grouping) not in judged else ()
