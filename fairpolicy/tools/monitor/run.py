"""A plan and a timeline to the result of monitoring."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from fairpolicy.cells.dataset import Cells, Dataset
from fairpolicy.cells.doubts import Doubt
from fairpolicy.cells.pools import Pools
from fairpolicy.errors import counted
from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.governance.digest import digest_of
from fairpolicy.inputs.tabulate.timeline import Timeline
from fairpolicy.judge.judgement import remarks_on
from fairpolicy.judge.scope import reads
from fairpolicy.language.english import describe, describe_rule
from fairpolicy.language.expressions import Condition, Inequality, Junction, Metric
from fairpolicy.language.statements import STATEMENTS, terms
from fairpolicy.language.statements.monitoring import unwatched_parts
from fairpolicy.language.units import sets_no_mark, unit_of
from fairpolicy.measures.sums import SIZE
from fairpolicy.results.about import column_of
from fairpolicy.results.cautions import cautions_of
from fairpolicy.results.evidence import METHOD, evidence_of
from fairpolicy.results.outcome import FAIL, PASS, Confidence, Evidence, Identity
from fairpolicy.results.plain.phrases import Phrases
from fairpolicy.results.plain.stories import told
from fairpolicy.results.shown import MOST_OPENING, room
from fairpolicy.results.wording import (
    WORST_FIRST,
    capitalised,
    listed,
    plain_place,
    policy_title,
)
from fairpolicy.tools.monitor import outcome as out
from fairpolicy.tools.monitor.entries import Entries, Entry
from fairpolicy.tools.monitor.plan import Plan
from fairpolicy.tools.monitor.watches import Watches


def monitored(
    plan: Plan, timeline: Timeline, approval: ApprovalRecord | None, board: str | None
) -> out.Monitored:
    policy, watches = plan.policy, Watches(plan, timeline)
    listings = [
        own
        for number, rule in plan.rules.items()
        for grouping in plan.layout.groupings_of(rule)
        for own in Entries.at_cutoffs(watches, number, grouping)
    ]
    entries = [[e for own in listings for e in own.in_period(at)] for at in range(len(plan.labels))]
    metrics = [own for own in plan.watched.metrics if not own.reads_only_counts]
    periods = []
    for at, groups in enumerate(_rates(watches, metrics)):
        rules = [own.watched for own in entries[at]]
        people = round(timeline.people[at]), round(timeline.waiting[at])
        verdict = out.verdict_of_period(rules)
        periods.append(out.Period(plan.labels[at], *plan.days[at], verdict, *people, rules, groups))
    alarms = [at for at, own in enumerate(periods) if own.verdict == FAIL]
    telling = dict.fromkeys([*range(len(periods))[-1:], *alarms[-1:]])
    cautions = cautions_of(policy, _doubts(watches, listings, periods))
    assert policy.confidence is not None
    return out.Monitored(
        schema=out.SCHEMA,
        kind="monitoring",
        verdict=out.verdict_of_span(periods, plan.span, plan.day),
        first_alarm=plan.labels[alarms[0]] if alarms else None,
        as_of=plan.day,
        policy=Identity(policy.name, policy.version, digest_of(policy.document)),
        title=policy_title(policy),
        confidence=Confidence(policy.confidence, METHOD),
        span=plan.span,
        monitored=list(_described(plan)),
        not_monitored=[
            out.Unwatched(rule.name, _level(rule.level), part.text)
            for rule in policy.rules
            for part in unwatched_parts(rule.condition)
        ],
        periods=periods,
        stories=[story for at in telling for story in _stories(plan, at, entries[at])],
        columns={own.name: column_of(own) for own in metrics},
        terms=_terms(plan),
        notes=[*_notes(plan, timeline), *(caution.text for caution in cautions)],
        cautions=cautions,
        approval=approval,
        evidence=_evidence(plan, timeline, board),
    )


def _rates(watches: Watches, metrics: list[Metric]) -> list[list[out.Rates]]:
    """By period. A rate of decisions is of all rows, so the scopes that have those come last."""
    found: list[dict[object, out.Rates]] = [{} for _ in watches.plan.labels]
    for (waits, *_), scope in sorted(watches.scopes.items(), key=lambda own: not own[0][0]):
        panel, table = scope.panel.periods, scope.panel.table("groups")
        pools, reasons = Pools(panel), scope.reasons()  # single periods are the first windows
        readable = [own for own in metrics if waits or not reads(own, "y_true")]
        is_usable = scope.panel.usable[table.period]
        values = {m.name: listed(np.where(is_usable, pools.metric(m), np.nan)) for m in readable}
        places = zip(table.period.tolist(), table.period_column.tolist(), strict=True)
        for at, (period, column) in enumerate(places):
            key = panel.grouping, scope.cells.cutoff, *panel.names[at]
            stratum = scope.stratum_names[scope.stratum_of[column]]
            earlier = found[period].get(key := (*key, *stratum.values()))
            found[period][key] = out.Rates(
                grouping=list(panel.grouping),
                stratum=stratum,
                cutoff=scope.cells.cutoff,
                group=list(panel.names[at]),
                size=round(pools[SIZE][at]),
                because=reasons[at],
                metrics=(earlier.metrics if earlier else {})
                | {n: v[at] for n, v in values.items()},
            )
    return [list(own.values()) for own in found]


def _stories(plan: Plan, period: int, entries: list[Entry]) -> Iterator[out.Story]:
    """Of the worst entries, the worst first."""

    def standing(at: int) -> tuple[bool, bool, int, float]:
        own, figures = entries[at]
        rank = WORST_FIRST.index(own.verdict)
        return (
            own.verdict == "pass",
            own.level != "require",
            rank,
            room(figures.finding) if figures else 0,
        )

    for at in sorted(range(len(entries)), key=standing)[:MOST_OPENING]:
        own, figures = entries[at]
        worse_off, sentences = None, list[str]()
        if figures:
            evaluator = figures.block.take(np.array([figures.row]))
            condition, phrases = plan.rules[own.number].condition, Phrases(plan.policy)
            worse_off, sentences = told(
                plan.policy, phrases, evaluator, condition, figures.finding, own.level
            )
        yield out.Story(plan.labels[period], at, worse_off if own.window else None, sentences)


def _described(plan: Plan) -> Iterator[out.Rule]:
    for number, rule in plan.rules.items():
        parts = [
            out.Part(capitalised(describe(own.left)), own.operator, unit_of(own.left))
            for own in _inequalities(rule.condition)
        ]
        english = describe_rule(plan.watched, rule)
        metrics = [own.name for own in rule.condition.metrics]
        level, no_mark = _level(rule.level), sets_no_mark(rule.condition)
        yield out.Rule(rule.name, number, level, english, rule.because, parts, metrics, no_mark)


def _inequalities(condition: Condition) -> Iterator[Inequality]:
    if isinstance(condition, Inequality):
        yield condition
    for part in condition.parts if isinstance(condition, Junction) else ():
        yield from _inequalities(part)


def _level(level: str) -> out.Level:
    return "require" if level == "require" else "warn"


def _notes(plan: Plan, timeline: Timeline) -> Iterator[str]:
    series, unit = timeline.complete or timeline.decided, plan.span.unit
    yield from series.dataset.notes if series else ()
    left_out = {
        f"{out.OUTSIDE} {unit} of the span": timeline.outside,
        f"{out.UNDATED} {unit}": timeline.undated,
        out.WAITING: timeline.waiting.sum(),
        out.DROPPED: timeline.decided and timeline.decided.dataset.cells.dropped,
        out.EXCLUDED: series and series.dataset.cells.excluded,
    }
    if whole := timeline.decided or timeline.complete:
        for grouping in plan.layout.groupings:
            unknown = whole.dataset.cells.unknown_people([*grouping, *plan.layout.strata])
            left_out[f"{out.UNKNOWN} {plain_place(grouping, {})}"] = unknown
    yield from (f"{why}: {counted(rows, 'row')}." for why, rows in left_out.items() if rows)
    if plan.policy.review_by and plan.policy.review_by < plan.day:
        yield f"The policy was due for review by {plan.policy.review_by}."


def _doubts(
    watches: Watches, listings: list[Entries], periods: list[out.Period]
) -> Iterator[Doubt]:
    """Those of the last period, whose verdict is that of the whole."""
    if not periods:
        return
    last = len(periods) - 1
    yield from watches.obstacles[last]
    for entries in listings:
        yield from entries.doubts(last)
    if periods[last].verdict == PASS:
        places = dict.fromkeys(place for entries in listings for place in entries.by_weights(last))
        required = {rule.verdict for rule in periods[last].rules if rule.level == "require"}
        yield from remarks_on([*places], required)


def _evidence(plan: Plan, timeline: Timeline, board: str | None) -> Evidence:
    series = timeline.complete or timeline.decided
    nobody = Cells((), np.zeros((0, 0), dtype=np.intp), {SIZE: np.zeros(0)})
    dataset = replace(
        series.dataset if series else Dataset((nobody,)), provenance=timeline.provenance
    )
    return evidence_of(plan.watched, dataset, plan.settings, plan.day, board)


def _terms(plan: Plan) -> list[str]:
    """What `monitor` says takes the place of what `confidence` says of a single check."""
    of_a_check, own = (
        STATEMENTS[name].sentences(plan.policy, plan.day) for name in ("confidence", "monitor")
    )
    return [*own, *(term for term in terms(plan.policy, plan.day) if term not in of_a_check)]
