"""Each group's counts and values as tables, and the groups that are ignored."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from fairpolicy.evaluation.outcome import GroupTable, Outcome
from fairpolicy.evaluation.wording import defined, figure, group_text, scope_text
from fairpolicy.language.english import describe
from fairpolicy.language.expressions import Comparison, Metric, walk
from fairpolicy.language.metrics import Formula
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key
from fairpolicy.report.gauges import title_of
from fairpolicy.report.intervals import group_intervals, interval_title
from fairpolicy.report.table import Table, capitalised, cut_short

_EVENTS = {
    "selected": "Selected",
    "above_median": "Above the median",
    "positive": "Positive outcomes",
    "tp": "True positives",
    "fp": "False positives",
    "fn": "False negatives",
    "tn": "True negatives",
}

_Column = tuple[str, list[str]]


def groups(outcome: Outcome, table: GroupTable, most: int) -> Table:
    policy, panel = outcome.policy, table.panel
    shown = range(min(panel.length, most))
    columns = list(_columns(policy, table, shown, intervals=True))
    names = [group_text(panel.names[at]) + " (ignored)" * bool(table.ignored[at]) for at in shown]
    notes = cut_short(panel.length, most, "groups")
    pooled = [
        f"{title_of(metric)} for everyone together: {figure(table.overall[metric.name])}."
        for metric in policy.metrics
        if metric.name in table.overall and not metric.reads_only_counts
    ]
    defined_as = [
        f"{_spelt_out(name)}: {describe(policy.definitions[name])}."
        for name in table.metrics
        if name in policy.definitions
    ]
    unknown = next(
        own for own in outcome.unknown if grouping_key(own.grouping) == grouping_key(panel.grouping)
    )
    if outcome.people is not None:
        notes.append(
            f"People of unknown group{', in all strata' * bool(panel.stratum)}: {unknown.rows:,}."
        )
    return _table(f"By {_scope(table)}", names, columns, [*notes, *pooled, *defined_as])


def ignored(outcome: Outcome) -> Iterator[Table]:
    """Never cut short: these are the groups that no rule speaks for."""
    for table in outcome.tables:
        for because, shown in table.ignored_by_reason().items():
            columns = list(_columns(outcome.policy, table, shown, intervals=False))
            names = [group_text(table.panel.names[at]) for at in shown]
            columns = [column for column in columns if set(column[1]) != {"left out"}]
            yield _table(f"Ignored in {_scope(table)}", names, columns, [f"Reason: {because}"])


def value_cell(policy: TypedPolicy, table: GroupTable, name: str, at: int) -> str:
    """Says why a definition has no value for a group, where that is by design."""
    value = defined(table.metrics[name][at])
    if value is not None or name not in policy.definitions:
        return figure(value)
    if table.ignored[at]:
        return "left out"
    nodes = walk(policy.definitions[name])
    # The reference group has no value against itself, and other groupings have none at all.
    return "none" if any(isinstance(n, Comparison) and n.reference for n in nodes) else "undefined"


def _spelt_out(name: str) -> str:
    return capitalised(name.replace("_", " "))


def _scope(table: GroupTable) -> str:
    return scope_text(table.panel.grouping, table.panel.stratum)


def _table(title: str, names: list[str], columns: list[_Column], notes: list[str]) -> Table:
    rows = list(zip(names, *(cells for _, cells in columns), strict=True))
    header = ["Group", *(name for name, _ in columns)]
    return Table(title, header, rows, range(1, len(header)), notes)


def _columns(
    policy: TypedPolicy, table: GroupTable, shown: Sequence[int], intervals: bool
) -> Iterator[_Column]:
    if any(size is not None for size in table.sizes):
        yield "People", [f"{table.sizes[at]:,}" for at in shown]
    metrics = {metric.name: metric for metric in policy.metrics}
    counts = {name for name, metric in metrics.items() if metric.kind.formula is Formula.COUNT}
    rates = [name for name in table.metrics if name in metrics and name not in counts]
    last: list[_Column] = []
    # On a phone only the first columns show, so a lone rate's definitions stand right beside it.
    for name in sorted(table.metrics, key=lambda name: name in counts):
        metric = metrics.get(name)
        if name == "size":
            continue
        if metric and name in table.counts:
            yield _counts(table, metric, shown)
        title = title_of(metric) if metric else _spelt_out(name)
        yield title, [value_cell(policy, table, name, at) for at in shown]
        if metric and intervals and (limits := group_intervals(policy, table, metric)):
            known = np.isfinite(limits.high - limits.low + table.metrics[name])
            low, high = limits
            spans = [span_text(low[at], high[at]) if known[at] else "" for at in shown]
            if len(rates) == 1 and policy.definitions.keys() & table.metrics.keys():
                last.append((f"{title}: {interval_title(policy)}", spans))
            else:
                yield interval_title(policy), spans
    yield from last


def span_text(low: float, high: float) -> str:
    return " to ".join(
        figure(float(f"{end:.3g}") if abs(end) < 100 else end) for end in (low, high)
    )


def _counts(table: GroupTable, metric: Metric, shown: Sequence[int]) -> _Column:
    (tally,) = metric.kind.events
    title = _EVENTS.get(tally, capitalised(tally)) + " (weighted)" * table.panel.cells.weighted
    events, among = table.counts[metric.name]
    if among.tolist() == table.sizes:
        return title, [figure(events[at]) for at in shown]
    return title, [f"{figure(events[at])} of {figure(among[at])}" for at in shown]
