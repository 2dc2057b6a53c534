"""What a chart of one rule shows: each group's value and interval, against its range."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

import numpy as np

from fairpolicy._arrays import Floats, Mask
from fairpolicy.cells.pools import Pools
from fairpolicy.inference.means import Range
from fairpolicy.judge.bounds import Bounds, is_exact
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.scope import Scope
from fairpolicy.language.english import describe_part
from fairpolicy.language.expressions import (
    TOLERANCE,
    Arithmetic,
    Comparison,
    Expression,
    Metric,
    proportion_in,
)
from fairpolicy.language.names import grouping_key, grouping_names
from fairpolicy.language.units import unit_of
from fairpolicy.language.vocabulary import MODES
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import Gauge, Mark, Spread
from fairpolicy.results.ranges import Allowed, allowed_ranges
from fairpolicy.results.shown import MOST_CHARTED, Shown
from fairpolicy.results.wording import capitalised, defined, group_text, listed, title_of

# The most that a page shows.
MOST_TABLES, MOST_GROUPS = 200, 2000
PLAIN_LEVEL = 0.95
_MOST_MARKS = 20
_MOST_GAUGES = 4  # for one result


def gauges(judgement: Judgement, results: Mapping[int, Shown]) -> list[Gauge]:
    """Values that stand against a limit are not shown again."""
    level = judgement.policy.confidence or PLAIN_LEVEL
    wanted = [
        (at, ruling, stratum, list(islice(allowed_ranges(ruling, stratum, result), _MOST_GAUGES)))
        for at, (ruling, stratum, result) in results.items()
        if stratum is not None
    ]
    shown = {
        (grouping_key(r.grouping), s, r.scope.cutoff(subject), subject)
        for _, r, s, own in wanted
        for subject, _ in own
    }
    found: list[Gauge | None] = []
    for at, ruling, stratum, limited in wanted:
        subjects: list[tuple[Expression, Allowed | None]] = list(limited)
        for metric in ruling.rule.condition.metrics:
            if (
                key := (grouping_key(ruling.grouping), stratum, ruling.scope.cutoff(metric), metric)
            ) not in shown:
                shown.add(key)
                subjects.append((metric, None))
        search = ruling.searches.get(stratum)
        worst = [*dict.fromkeys(own.group for own in search.worst)] if search else []
        place = ruling.scope, stratum, ruling.rule.condition.reads_only_counts
        found += [_gauge(at, *place, level, *own, worst) for own in subjects[:_MOST_GAUGES]]
    if not results:
        tables = islice(tables_of(judgement), MOST_CHARTED + 1)
        found = [
            _gauge(None, *at, m.reads_only_counts, level, m, None)
            for at in tables
            for m in judgement.policy.metrics
        ]
    return list(filter(None, found))


def tables_of(judgement: Judgement) -> Iterator[tuple[Scope, int]]:
    return ((own.scope, at) for own in judgement.listings for at in range(own.scope.panel.depth))


def spreads(judgement: Judgement) -> list[Spread]:
    found = []
    for scope, stratum in islice(
        tables_of(judgement), 0 if judgement.policy.confidence else MOST_TABLES
    ):
        panel = scope.panel
        pools = Pools(panel, index=np.array(panel.groups_in(stratum)[:MOST_GROUPS], dtype=np.intp))
        limits = {m.name: _intervals(pools, m, PLAIN_LEVEL) for m in judgement.policy.metrics}
        intervals = {name: own for name, own in limits.items() if own is not None}
        found.append(
            Spread(
                list(panel.grouping), panel.strata[stratum], intervals, cutoff=panel.cells.cutoff
            )
        )
    return found


def _limits(pools: Pools, subject: Expression, level: float) -> Range | None:
    """For a metric or `1 - p`, where the data hold what an interval needs."""
    if isinstance(subject, Arithmetic) and proportion_in(subject):
        inner = _limits(pools, subject.operands[1], level)
        return inner and Range(1 - inner.high, 1 - inner.low)
    if not isinstance(subject, Metric) or subject.reads_only_counts:
        return None
    return pools.limits(subject, (1 - level) / 2)


def _intervals(pools: Pools, subject: Expression, level: float) -> list[list[float] | None] | None:
    if (limits := _limits(pools, subject, level)) is None:
        return None
    return [None if None in pair else pair for pair in listed(np.column_stack(limits))]


def _of_comparison(block: Evaluator, node: Comparison, level: float) -> dict[int, list[float]]:
    """Each kept group's interval, where it has one."""
    if is_exact(node):
        return {}
    ends = listed(np.vstack(Bounds(block).both(node, (1 - level) / 2)).T)
    return {at: own for at, own in zip(block.kept[0], ends, strict=True) if None not in own}


def _title(subject: Expression) -> str:
    """The rule's sentence stands above, so a comparison needs only its kind."""
    if not isinstance(subject, Comparison):
        return title_of(subject)
    kind = capitalised(MODES[subject.mode].noun) + (", like with like" if subject.controls else "")
    return f"{kind} ({describe_part(subject.operand).removeprefix('the ')})"


def _gauge(
    result: int | None,
    scope: Scope,
    stratum: int,
    judges_all: bool,
    level: float,
    subject: Expression,
    allowed: Allowed | None,
    worst: Sequence[int] = (),
) -> Gauge | None:
    panel, groups = scope.panel, np.array(scope.panel.groups_in(stratum), dtype=np.intp)
    if isinstance(subject, Comparison) and subject.reference:
        groups = groups[~panel.is_named(subject.reference.keys)[groups]]
    pools = Pools(panel, index=groups)
    stated = (
        pools.listed(subject) if isinstance(subject, Metric) else scope.by_group(subject)[groups]
    )
    if stated is None or not len(groups):
        return None
    values = stated
    for metric in subject.metrics:  # judged as undefined, and so drawn as that
        values = np.where(pools.doubtful(metric), np.nan, values)
    ignored = np.array([bool(scope.ignored[at] or scope.strata_ignored[stratum]) for at in groups])
    ignored &= not judges_all
    bound, beyond, blamed = np.zeros((3, len(groups)), dtype=bool)
    floor = ceiling = np.full(len(groups), np.nan)
    if allowed:
        floor, ceiling = (np.broadcast_to(end, len(groups)) for end in allowed.ends)
        bound = ~ignored & ~np.isnan(floor) & ~np.isnan(ceiling) & (groups != allowed.exempt)
        excesses = (floor - values, values - ceiling)
        for excess, strict, blames in zip(excesses, allowed.strict, allowed.blames, strict=True):
            past = bound & (excess >= -TOLERANCE if strict else excess > TOLERANCE)
            beyond, blamed = beyond | past, blamed | (past & blames)
    states = np.select(
        [ignored, np.isnan(values), blamed, beyond],
        ["ignored", "undefined", "outside", "apart"],
        "",
    )
    chosen = [at - int(groups[0]) for at in worst] or _most_telling(values, ignored)
    sizes, marks = pools.sizes, []
    intervals = _intervals(Pools(panel, index=groups[chosen]), subject, level) or [None] * len(
        chosen
    )
    if isinstance(subject, Comparison):
        by_group = _of_comparison(scope.evaluator(subject, stratum), subject, level)
        intervals = [by_group.get(groups[at]) for at in chosen]
    for at, interval in zip(chosen, intervals, strict=True):
        name, value = group_text(panel.names[groups[at]]), defined(values[at])
        size = None if sizes is None else round(sizes[at])
        ends = [defined(floor[at]), defined(ceiling[at])] if bound[at] else None
        marks.append(
            Mark(name, size, value, None if value is None else interval, ends, states[at].item())
        )
    place = grouping_names(panel.grouping), panel.strata[stratum]
    edges = [(m.value, end) for m in marks for end in m.allowed or () if m.value is not None]
    style = Style(unit_of(subject)).telling_apart(edges)
    return Gauge(
        *place,
        result,
        _title(subject),
        marks,
        int((~ignored).sum()) if worst else len(groups),
        int(beyond.sum()),
        allowed.said(style) if allowed else None,
        style.unit,
        style.extra_digits,
        cutoff=scope.cutoff(subject),
    )


def _most_telling(values: Floats, ignored: Mask) -> list[int]:
    """All of a few groups; of many, some undefined ones, then the lowest and the highest."""
    if len(values) <= _MOST_MARKS:
        return list(range(len(values)))
    judged = np.flatnonzero(~ignored if not ignored.all() else ignored)
    undefined = judged[np.isnan(values[judged])]
    ordered: list[int] = judged[np.argsort(values[judged])][: len(judged) - len(undefined)].tolist()
    chosen: list[int] = undefined[: max(4, _MOST_MARKS - len(ordered))].tolist()
    room = _MOST_MARKS - len(chosen)
    if len(ordered) > room:
        ordered = ordered[: room - room // 2] + ordered[-(room // 2) :]
    return chosen + ordered
