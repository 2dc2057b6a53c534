"""The records of the scores and of each group's values, ignored groups included."""

from collections.abc import Iterator
from itertools import repeat

import numpy as np
from msgspec import UNSET

from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import Pools
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.measurements import Measurements
from fairpolicy.judge.numbers import listed
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import Formula
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_names
from fairpolicy.measures.sums import CLUSTERS
from fairpolicy.results.outcome import Absent, Everyone, Group, Score
from fairpolicy.results.reasons import cause_texts

_MOST_ABSENT = 1000


def scores(judgement: Judgement) -> Iterator[Score]:
    for name, definition in judgement.policy.definitions.items():
        for measurements in judgement.measurements:
            panel = measurements.scope.panel
            grouping = grouping_names(panel.grouping)
            cutoff = measurements.scope.cutoff(definition)
            for score in measurements.scores(name):
                reason = " ".join(cause_texts(score.causes, panel)) if score.value is None else None
                yield Score(
                    name,
                    grouping,
                    panel.strata[score.stratum],
                    score.value,
                    score.unweighted,
                    reason,
                    estimates=score.estimates or UNSET,
                    cutoff=cutoff,
                )


def groups(judgement: Judgement) -> Iterator[Group]:
    for measurements in judgement.measurements:
        yield from _groups_of(judgement.policy, measurements)


def overall(judgement: Judgement) -> Iterator[Everyone]:
    for measurements in judgement.measurements:
        panel = measurements.scope.panel
        pools = Pools(panel, "overall")
        by_metric = {}
        for metric in judgement.policy.metrics:
            if (values := pools.listed(metric)) is not None:
                by_metric[metric.name] = listed(values)
        grouping = grouping_names(panel.grouping)
        for index, stratum in enumerate(panel.strata):
            metrics = {name: by_stratum[index] for name, by_stratum in by_metric.items()}
            yield Everyone(grouping, stratum, metrics, cutoff=panel.cells.cutoff)


def absent(judgement: Judgement) -> Iterator[Absent]:
    for scope in judgement.scopes:
        panel = scope.panel
        for index, stratum in enumerate(panel.strata):
            count, names = panel.absent(index, _MOST_ABSENT)
            if count:
                yield Absent(grouping_names(panel.grouping), stratum, count, list(map(list, names)))


def _groups_of(policy: TypedPolicy, measurements: Measurements) -> list[Group]:
    """Fills in the records column by column, since each metric comes as one array."""
    panel = measurements.scope.panel
    pools = Pools(panel)
    records = _empty_records(measurements.scope, pools)
    for metric in policy.metrics:
        _add_metric(records, panel, metric, policy.confidence)
    for name, values in measurements.by_group.items():
        for record, value in zip(records, listed(values), strict=True):
            record.metrics[name] = value
    if panel.cells.clustered:
        for record, clusters in zip(records, pools[CLUSTERS], strict=True):
            record.clusters = round(clusters)
    if panel.is_estimated:
        _add_estimates(records, panel, policy.metrics)
    return records


def _empty_records(scope: Scope, pools: Pools) -> list[Group]:
    panel = scope.panel
    grouping = grouping_names(panel.grouping)
    strata = panel.strata
    cutoff = panel.cells.cutoff
    sizes = repeat(None) if pools.sizes is None else map(round, pools.sizes.tolist())
    rows = zip(panel.stratum_of.tolist(), panel.names, sizes, scope.reasons(), strict=False)
    return [
        Group(grouping, strata[stratum], [*names], size, bool(why), why, {}, {}, {}, cutoff=cutoff)
        for stratum, names, size, why in rows
    ]


def _add_metric(
    records: list[Group], panel: Panel, metric: Metric, confidence: float | None
) -> None:
    pools = Pools(panel)
    values = pools.listed(metric)
    if values is None:
        return
    name = metric.name
    for record, value in zip(records, listed(values), strict=True):
        record.metrics[name] = value
    for group in pools.lacking(metric):
        del records[group].metrics[name]

    is_counted = metric.kind.formula is Formula.PROPORTION and not panel.is_estimated
    if is_counted and (counts := pools.counts(metric)):
        for record, pair in zip(records, np.column_stack(counts).tolist(), strict=True):
            record.counts[name] = pair

    if not confidence or metric.reads_only_counts:
        return
    if limits := pools.limits(metric, (1 - confidence) / 2):
        intervals = listed(np.column_stack(limits))
        for group in np.flatnonzero(~np.isnan(values)).tolist():
            records[group].intervals[name] = intervals[group]


def _add_estimates(records: list[Group], panel: Panel, metrics: tuple[Metric, ...]) -> None:
    pools = Pools(panel.weighted)
    weighted = {metric.name: listed(pools.metric(metric)) for metric in metrics}
    for group, record in enumerate(records):
        record.estimates = {
            "weighted": {name: values[group] for name, values in weighted.items()},
            "linear": {name: record.metrics[name] for name in weighted},
        }
