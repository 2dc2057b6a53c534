"""What a chart of one rule shows: each group's value and interval, against its range."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.cells.pools import Pools
from fairpolicy.inference.means import Range
from fairpolicy.judge.bounds import Bounds, is_exact
from fairpolicy.judge.deciding import groups_in_doubt
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.logic import Logic
from fairpolicy.judge.numbers import defined, listed
from fairpolicy.judge.ruling import Ruling
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import (
    TOLERANCE,
    Arithmetic,
    Comparison,
    Expression,
    Junction,
    Metric,
    proportion_in,
    required_part,
    walk,
)
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, grouping_names
from fairpolicy.language.units import unit_of
from fairpolicy.language.vocabulary import MODES
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import Gauge, Mark, Spread
from fairpolicy.results.ranges import AllowedRange, allowed_ranges
from fairpolicy.results.rule_results import ExplainedResult
from fairpolicy.results.shown import MOST_CHARTED
from fairpolicy.results.wording import capitalised, group_text, noun_of, title_of

# A page shows no more tables than this, and no more groups in one.
MOST_TABLES = 200
MOST_GROUPS = 2000
PLAIN_LEVEL = 0.95  # Intervals are drawn at this level where the policy has no `confidence`.
_MOST_MARKS = 20
_MOST_GAUGES_A_RESULT = 4


class _GaugePlan(NamedTuple):
    """What one gauge draws, for the `result` of that index or for none."""

    result: int | None
    scope: Scope
    stratum: int
    subject: Expression
    allowed: AllowedRange | None
    # A rule that reads only counts judges the ignored groups too.
    judges_all: bool
    # Of subgroups, only the worst are drawn.
    worst_subgroups: Sequence[int] = ()
    # The groups that meet the rule by another part of an `or`, wherever they lie.
    excused: Sequence[int] = ()


def gauges(judgement: Judgement, results: Mapping[int, ExplainedResult]) -> list[Gauge]:
    level = judgement.policy.confidence or PLAIN_LEVEL
    plans = (
        _plans_for_results(judgement.policy, results)
        if results
        else _plans_without_rules(judgement)
    )
    return [gauge for plan in plans if (gauge := _gauge(plan, level))]


def spreads(judgement: Judgement) -> list[Spread]:
    """Under `confidence` there are none, since each group's record has its intervals."""
    if judgement.policy.confidence:
        return []
    charts = []
    for scope, stratum in islice(_tables_of(judgement), MOST_TABLES):
        panel = scope.panel
        pools = Pools(panel, index=np.array(panel.groups_in(stratum)[:MOST_GROUPS], dtype=np.intp))
        intervals = {}
        for metric in judgement.policy.metrics:
            if (by_group := _intervals(pools, metric, PLAIN_LEVEL)) is not None:
                intervals[metric.name] = by_group
        cutoff = panel.cells.cutoff
        charts.append(Spread(list(panel.grouping), panel.strata[stratum], intervals, cutoff=cutoff))
    return charts


def _tables_of(judgement: Judgement) -> Iterator[tuple[Scope, int]]:
    """Each stratum of each grouping at each cut-off."""
    for measurements in judgement.measurements:
        for stratum in range(measurements.scope.panel.depth):
            yield measurements.scope, stratum


def _plans_without_rules(judgement: Judgement) -> Iterator[_GaugePlan]:
    for scope, stratum in islice(_tables_of(judgement), MOST_CHARTED + 1):
        for metric in judgement.policy.metrics:
            yield _GaugePlan(None, scope, stratum, metric, None, metric.reads_only_counts)


def _plans_for_results(
    policy: TypedPolicy, results: Mapping[int, ExplainedResult]
) -> Iterator[_GaugePlan]:
    """Draws what each rule limits, and then each metric that it reads and no gauge yet shows."""

    def key(ruling: Ruling, stratum: int, subject: Expression) -> object:
        return grouping_key(ruling.grouping), stratum, ruling.scope.cutoff(subject), subject

    limited: dict[int, list[tuple[Expression, AllowedRange | None]]] = {}
    drawn: set[object] = set()
    for index, (ruling, finding, _) in results.items():
        if finding.stratum is not None:
            ranges = allowed_ranges(policy, finding.worst, ruling.scope, finding.stratum)
            limited[index] = list(islice(ranges, _MOST_GAUGES_A_RESULT))
            drawn.update(key(ruling, finding.stratum, subject) for subject, _ in limited[index])

    for index, subjects in limited.items():
        ruling, finding, _ = results[index]
        stratum, condition = finding.stratum, ruling.rule.condition
        assert stratum is not None
        for metric in condition.metrics:
            if key(ruling, stratum, metric) not in drawn:
                drawn.add(key(ruling, stratum, metric))
                subjects.append((metric, None))
        worst = []
        if finding.subgroups:
            worst = list(dict.fromkeys(subgroup.group for subgroup in finding.subgroups.worst))
        judges_all = condition.reads_only_counts
        excused = _excused(ruling, stratum)
        for subject, allowed in subjects[:_MOST_GAUGES_A_RESULT]:
            yield _GaugePlan(
                index, ruling.scope, stratum, subject, allowed, judges_all, worst, excused
            )


def _excused(ruling: Ruling, stratum: int) -> list[int]:
    condition = required_part(ruling.rule.condition)
    if not any(isinstance(node, Junction) and node.operator == "or" for node in walk(condition)):
        return []
    evaluator = ruling.evaluator(stratum)
    return list(evaluator.kept[~groups_in_doubt(Logic(evaluator), condition, 1)])


def _gauge(plan: _GaugePlan, level: float) -> Gauge | None:
    scope, stratum, subject = plan.scope, plan.stratum, plan.subject
    panel = scope.panel
    groups = np.array(panel.groups_in(stratum), dtype=np.intp)
    if isinstance(subject, Comparison) and subject.reference:
        groups = groups[~panel.is_named(subject.reference.keys)[groups]]
    values = _values(scope, groups, subject)
    if values is None:
        return None

    is_ignored = np.array(
        [bool(scope.ignored[group] or scope.strata_ignored[stratum]) for group in groups]
    )
    is_ignored &= not plan.judges_all
    standing = _against_range(plan.allowed, groups, values, is_ignored, plan.excused)
    states = np.select(
        [is_ignored, np.isnan(values), standing.is_blamed, standing.is_beyond],
        ["ignored", "undefined", "outside", "apart"],
        "",
    )

    chosen = [group - int(groups[0]) for group in plan.worst_subgroups]
    chosen = chosen or _most_telling(values, is_ignored)
    sizes = Pools(panel, index=groups).sizes
    marks = []
    for place, interval in zip(chosen, _mark_intervals(plan, groups[chosen], level), strict=True):
        value = defined(values[place])
        ends = [defined(standing.floors[place]), defined(standing.ceilings[place])]
        mark = Mark(
            name=group_text(panel.names[groups[place]]),
            size=None if sizes is None else round(sizes[place]),
            value=value,
            interval=None if value is None else interval,
            allowed=ends if standing.is_held[place] else None,
            state=states[place].item(),
        )
        marks.append(mark)

    # A value that is rounded onto the edge would seem to lie inside the range.
    beyond = [mark for mark in marks if mark.state in ("outside", "apart")]
    edges = [(mark.value, end) for mark in beyond for end in mark.allowed or ()]
    style = Style(unit_of(subject)).telling_apart(edges)
    return Gauge(
        grouping=grouping_names(panel.grouping),
        stratum=panel.strata[stratum],
        result=plan.result,
        title=_title(subject),
        marks=marks,
        groups=int((~is_ignored).sum()) if plan.worst_subgroups else len(groups),
        outside=int(standing.is_beyond.sum()),
        limit=plan.allowed.text(style) if plan.allowed else None,
        unit=style.unit,
        extra_digits=style.extra_digits,
        cutoff=scope.cutoff(subject),
    )


def _values(scope: Scope, groups: Ints, subject: Expression) -> Floats | None:
    """It is None if there is nothing to draw. A frame's doubtful value counts as undefined."""
    pools = Pools(scope.panel, index=groups)
    values = (
        pools.listed(subject) if isinstance(subject, Metric) else scope.by_group(subject)[groups]
    )
    if values is None or not len(groups):
        return None
    for metric in subject.metrics:
        values = np.where(pools.doubtful(metric), np.nan, values)
    return values


class _RangeStanding(NamedTuple):
    """Each group's range, whether it is held to it, lies beyond it, and is to blame for that."""

    floors: Floats
    ceilings: Floats
    is_held: Mask
    is_beyond: Mask
    is_blamed: Mask


def _against_range(
    allowed: AllowedRange | None,
    groups: Ints,
    values: Floats,
    is_ignored: Mask,
    excused: Sequence[int],
) -> _RangeStanding:
    nobody = np.zeros(len(groups), dtype=bool)
    if allowed is None:
        no_ends = np.full(len(groups), np.nan)
        return _RangeStanding(no_ends, no_ends, nobody, nobody, nobody)
    floors, ceilings = (np.broadcast_to(end, len(groups)) for end in allowed.ends)
    is_held = ~is_ignored & ~np.isnan(floors) & ~np.isnan(ceilings) & (groups != allowed.exempt)
    is_beyond = is_blamed = nobody
    excesses = floors - values, values - ceilings
    for excess, is_strict, blames in zip(excesses, allowed.strict, allowed.blames, strict=True):
        is_past = is_held & (excess >= -TOLERANCE if is_strict else excess > TOLERANCE)
        is_past &= ~np.isin(groups, excused)
        is_beyond = is_beyond | is_past
        is_blamed = is_blamed | (is_past & blames)
    return _RangeStanding(floors, ceilings, is_held, is_beyond, is_blamed)


def _most_telling(values: Floats, is_ignored: Mask) -> list[int]:
    """Picks all of a few groups. Of many, it picks some undefined ones, the lowest and highest."""
    if len(values) <= _MOST_MARKS:
        return list(range(len(values)))
    judged = np.arange(len(values)) if is_ignored.all() else np.flatnonzero(~is_ignored)
    undefined = judged[np.isnan(values[judged])]
    ordered: list[int] = judged[np.argsort(values[judged])][: len(judged) - len(undefined)].tolist()
    chosen: list[int] = undefined[: max(4, _MOST_MARKS - len(ordered))].tolist()
    room = _MOST_MARKS - len(chosen)
    if len(ordered) > room:
        ordered = ordered[: room - room // 2] + ordered[-(room // 2) :]
    return chosen + ordered


def _mark_intervals(plan: _GaugePlan, groups: Ints, level: float) -> list[list[float] | None]:
    subject = plan.subject
    if not isinstance(subject, Comparison):
        intervals = _intervals(Pools(plan.scope.panel, index=groups), subject, level)
        return intervals or [None] * len(groups)
    if is_exact(subject):
        return [None] * len(groups)
    evaluator = plan.scope.evaluator(subject, plan.stratum)
    pairs = listed(np.vstack(Bounds(evaluator).both(subject, (1 - level) / 2)).T)
    kept = zip(evaluator.kept[0], pairs, strict=True)
    by_group = {group: pair for group, pair in kept if None not in pair}
    return [by_group.get(group) for group in groups]


def _intervals(pools: Pools, subject: Expression, level: float) -> list[list[float] | None] | None:
    if (limits := _limits(pools, subject, level)) is None:
        return None
    return [None if None in pair else pair for pair in listed(np.column_stack(limits))]


def _limits(pools: Pools, subject: Expression, level: float) -> Range | None:
    """There are limits for a metric or `1 - p`, where the data hold what an interval needs."""
    if isinstance(subject, Arithmetic) and proportion_in(subject):
        inner = _limits(pools, subject.operands[1], level)
        return inner and Range(1 - inner.high, 1 - inner.low)
    if not isinstance(subject, Metric) or subject.reads_only_counts:
        return None
    return pools.limits(subject, (1 - level) / 2)


def _title(subject: Expression) -> str:
    """The rule's sentence stands above the gauge, so a comparison needs only its kind."""
    if not isinstance(subject, Comparison):
        return title_of(subject)
    kind = capitalised(MODES[subject.mode].noun) + (", like with like" if subject.controls else "")
    return f"{kind} ({noun_of(subject.operand)})"
