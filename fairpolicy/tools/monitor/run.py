"""From a plan and a timeline to the result of monitoring."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairpolicy.cells.dataset import Cells, Dataset
from fairpolicy.cells.doubts import Doubt
from fairpolicy.cells.pools import Pools
from fairpolicy.errors import counted
from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.inputs.timeline import Timeline
from fairpolicy.judge.numbers import listed
from fairpolicy.judge.scope import reads
from fairpolicy.judge.verdicts import FAIL, PASS, remarks_on_passes
from fairpolicy.language.english import describe, describe_rule
from fairpolicy.language.expressions import Condition, Inequality, Junction, Metric
from fairpolicy.language.statements import STATEMENTS, terms
from fairpolicy.language.statements.monitoring import unwatched_parts
from fairpolicy.language.units import sets_no_mark, unit_of
from fairpolicy.measures.sums import SIZE
from fairpolicy.results.about import column_of, identity_of
from fairpolicy.results.cautions import cautions_of
from fairpolicy.results.evidence import METHOD, evidence_of
from fairpolicy.results.notes import overdue_review
from fairpolicy.results.outcome import PEOPLE, ConfidenceLevel, Evidence, level_of
from fairpolicy.results.plain.stories import tell
from fairpolicy.results.shown import MOST_OPENING
from fairpolicy.results.wording import WORST_FIRST, capitalised, plain_place, policy_title
from fairpolicy.tools.monitor import outcome as records
from fairpolicy.tools.monitor.entries import PeriodEntry, RuleLog, logs_at_cutoffs
from fairpolicy.tools.monitor.episodes import EpisodeTracer
from fairpolicy.tools.monitor.plan import MonitoringPlan
from fairpolicy.tools.monitor.watches import Watches


def monitored(
    plan: MonitoringPlan, timeline: Timeline, approval: ApprovalRecord | None, board: str | None
) -> records.Monitored:
    policy = plan.policy
    assert policy.confidence is not None
    watches = Watches(plan, timeline)
    logs = [
        log
        for number, rule in plan.rules.items()
        for grouping in plan.layout.groupings_of(rule)
        for log in logs_at_cutoffs(watches, number, grouping)
    ]
    entries = [
        [entry for log in logs for entry in log.entries(period)]
        for period in range(len(plan.labels))
    ]
    metrics = [metric for metric in plan.watched.metrics if not metric.reads_only_counts]
    periods = list(_periods(watches, entries, metrics))
    alarms = [index for index, period in enumerate(periods) if period.verdict == FAIL]
    # The latest period is told in words, and so is the latest alarm.
    told = dict.fromkeys([*range(len(periods))[-1:], *alarms[-1:]])
    cautions = cautions_of(policy, _doubts(watches, logs, periods))
    return records.Monitored(
        schema=records.SCHEMA,
        kind="monitoring",
        verdict=records.verdict_of_span(periods, plan.span, plan.day),
        first_alarm=plan.labels[alarms[0]] if alarms else None,
        as_of=plan.day,
        policy=identity_of(policy),
        title=policy_title(policy),
        confidence=ConfidenceLevel(policy.confidence, METHOD),
        span=plan.span,
        monitored=list(_described_rules(plan)),
        not_monitored=[
            records.Unwatched(rule.name, level_of(rule), part.text)
            for rule in policy.rules
            for part in unwatched_parts(rule.condition)
        ],
        periods=periods,
        stories=[story for period in told for story in _stories(plan, period, entries[period])],
        columns={metric.name: column_of(metric) for metric in metrics},
        terms=_terms(plan),
        notes=[*_notes(plan, timeline), *(caution.text for caution in cautions)],
        cautions=cautions,
        approval=approval,
        evidence=_evidence(plan, timeline, board),
        episodes=sorted(_episodes(plan, logs), key=lambda episode: episode.alarm),
        rows=policy.row_noun or PEOPLE,
    )


def _episodes(plan: MonitoringPlan, logs: list[RuleLog]) -> Iterator[records.Episode]:
    for log in logs:
        if log.watch:
            tracer = EpisodeTracer(plan, log.number, log.watch)
            for stratum, alarms in log.alarms_by_stratum().items():
                yield from tracer.episodes(stratum, alarms)


def _periods(
    watches: Watches, entries: list[list[PeriodEntry]], metrics: list[Metric]
) -> Iterator[records.JudgedPeriod]:
    plan, timeline = watches.plan, watches.timeline
    for period, groups in enumerate(_rates_by_period(watches, metrics)):
        rules = [entry.record for entry in entries[period]]
        first_day, last_day = plan.days[period]
        yield records.JudgedPeriod(
            period=plan.labels[period],
            first_day=first_day,
            last_day=last_day,
            verdict=records.verdict_of_period(rules),
            people=round(timeline.people[period]),
            waiting=round(timeline.waiting[period]),
            rules=rules,
            groups=groups,
        )


def _rates_by_period(watches: Watches, metrics: list[Metric]) -> list[list[records.Rates]]:
    by_period: list[dict[object, records.Rates]] = [{} for _ in watches.plan.labels]
    # A rate of decisions is of all rows, so the scopes that have all rows come last and prevail.
    for key, scope in sorted(watches.scopes.items(), key=lambda item: not item[0].needs_outcomes):
        panel = scope.panel.periods
        table = scope.panel.table("groups")
        pools = Pools(panel)
        reasons = scope.reasons()  # Single periods are the first windows.
        is_usable = scope.panel.usable[table.period]
        values = {
            metric.name: listed(np.where(is_usable, pools.metric(metric), np.nan))
            for metric in metrics
            if key.needs_outcomes or not reads(metric, "y_true")
        }
        places = zip(table.period.tolist(), table.period_column.tolist(), strict=True)
        for group, (period, column) in enumerate(places):
            stratum = scope.stratum_names[scope.stratum_of[column]]
            identity = panel.grouping, scope.cells.cutoff, *panel.names[group], *stratum.values()
            earlier = by_period[period].get(identity)
            measured = {name: by_group[group] for name, by_group in values.items()}
            by_period[period][identity] = records.Rates(
                grouping=list(panel.grouping),
                stratum=stratum,
                cutoff=scope.cells.cutoff,
                group=list(panel.names[group]),
                size=round(pools[SIZE][group]),
                because=reasons[group],
                metrics=earlier.metrics | measured if earlier else measured,
            )
    return [list(rates.values()) for rates in by_period]


def _stories(
    plan: MonitoringPlan, period: int, entries: list[PeriodEntry]
) -> Iterator[records.PeriodStory]:
    """Tells the period's worst entries, the worst first."""

    def standing(index: int) -> tuple[bool, bool, int, float]:
        record, deciding = entries[index]
        return (
            record.verdict == PASS,
            record.level != "require",
            WORST_FIRST.index(record.verdict),
            deciding.finding.room if deciding else 0,
        )

    label = plan.labels[period]
    for index in sorted(range(len(entries)), key=standing)[:MOST_OPENING]:
        record, deciding = entries[index]
        if deciding is None:
            yield records.PeriodStory(label, index, None, [])
            continue
        finding, block, row = deciding
        evaluator = block.take(np.array([row]))
        has_passed = finding.verdict == PASS
        told = tell(plan.policy, evaluator, finding, record.level, has_passed)
        worse_off = told.worse_off if record.window else None
        yield records.PeriodStory(label, index, worse_off, told.sentences)


def _described_rules(plan: MonitoringPlan) -> Iterator[records.MonitoredRule]:
    for number, rule in plan.rules.items():
        parts = [
            records.RulePart(capitalised(describe(part.left)), part.operator, unit_of(part.left))
            for part in _inequalities(rule.condition)
        ]
        yield records.MonitoredRule(
            name=rule.name,
            number=number,
            level=level_of(rule),
            english=describe_rule(plan.watched, rule),
            because=rule.because,
            parts=parts,
            metrics=[metric.name for metric in rule.condition.metrics],
            no_pass_mark=sets_no_mark(rule.condition),
        )


def _inequalities(condition: Condition) -> Iterator[Inequality]:
    if isinstance(condition, Inequality):
        yield condition
    elif isinstance(condition, Junction):
        for part in condition.parts:
            yield from _inequalities(part)


def _notes(plan: MonitoringPlan, timeline: Timeline) -> Iterator[str]:
    if series := timeline.complete or timeline.decided:
        yield from series.dataset.notes
    for why, rows in _rows_left_out(plan, timeline).items():
        if rows:
            yield f"{why}: {counted(rows, 'row')}."
    yield from overdue_review(plan.policy, plan.day)


def _rows_left_out(plan: MonitoringPlan, timeline: Timeline) -> dict[str, float]:
    unit = plan.span.unit
    left_out: dict[str, float] = {
        f"{records.OUTSIDE} {unit} of the span": timeline.outside,
        f"{records.UNDATED} {unit}": timeline.undated,
        records.WAITING: timeline.waiting.sum(),
    }
    if timeline.decided:
        left_out[records.DROPPED] = timeline.decided.dataset.cells.dropped
    if series := timeline.complete or timeline.decided:
        left_out[records.EXCLUDED] = series.dataset.cells.excluded
    if all_rows := timeline.decided or timeline.complete:
        for grouping in plan.layout.groupings:
            unknown = all_rows.dataset.cells.unknown_people([*grouping, *plan.layout.strata])
            left_out[f"{records.UNKNOWN} {plain_place(grouping, {})}"] = unknown
    return left_out


def _doubts(
    watches: Watches, logs: list[RuleLog], periods: list[records.JudgedPeriod]
) -> Iterator[Doubt]:
    """The doubts of the last period, whose verdict is that of the whole span."""
    if not periods:
        return
    last = len(periods) - 1
    yield from watches.obstacles[last]
    for log in logs:
        yield from log.doubts(last)
    if periods[last].verdict == PASS:
        places = dict.fromkeys(place for log in logs for place in log.places_by_weights(last))
        yield from remarks_on_passes(list(places), records.required_verdicts(periods[last].rules))


def _evidence(plan: MonitoringPlan, timeline: Timeline, board: str | None) -> Evidence:
    if series := timeline.complete or timeline.decided:
        dataset = series.dataset
    else:
        dataset = Dataset((Cells((), np.zeros((0, 0), dtype=np.intp), {SIZE: np.zeros(0)}),))
    dataset = replace(dataset, provenance=timeline.provenance)
    return evidence_of(plan.watched, dataset, plan.settings, plan.day, board)


def _terms(plan: MonitoringPlan) -> list[str]:
    """What `monitor` says takes the place of what `confidence` says of a single check."""
    of_a_check = STATEMENTS["confidence"].sentences(plan.policy, plan.day)
    of_monitoring = STATEMENTS["monitor"].sentences(plan.policy, plan.day)
    others = (term for term in terms(plan.policy, plan.day) if term not in of_a_check)
    return [*of_monitoring, *others]
