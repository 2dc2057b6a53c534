"""The second stage: refuses values that cannot be used, and finds the buckets that are measured.

`SCREENS` lists the checks. Each raises an error that names the column and the first bad row.
"""

from collections.abc import Callable, Container
from dataclasses import dataclass

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.errors import DataError, counted, option, quoted
from fairpolicy.inputs.buckets import (
    BLANK,
    FINITE,
    NOBODY,
    NOT_A_NUMBER,
    TOO_MANY_SELECTED,
    TOTAL_MARK,
    ZERO_WEIGHT,
    Buckets,
    among,
    is_fractional,
    number,
    state_of,
)
from fairpolicy.inputs.tabulate.aggregate import Aggregated
from fairpolicy.inputs.tabulate.chances import CHANCES_STATE, UNSOUND
from fairpolicy.inputs.tabulate.plan import TablePlan
from fairpolicy.inputs.tabulate.shapes.count_tables import refuse_summary
from fairpolicy.inputs.tabulate.shapes.footers import refuse_footer
from fairpolicy.inputs.values import as_text


class NoRowsError(DataError):
    pass


@dataclass(frozen=True)
class Validated:
    """The buckets that are `read`, those of them that no `exclude` removes, and those measured.

    Where groups are estimated, each bucket has been shared out among them.
    """

    table: Aggregated
    read: Buckets
    kept: Buckets
    is_measured: Mask  # for each bucket that is kept
    measured: Buckets


def validate(table: Aggregated) -> Validated:
    for screen in SCREENS:
        screen(table)
    read, kept = table.read, table.kept
    if chances := table.plan.chances:
        read, kept = chances.shared(read), chances.shared(kept)
    is_measured = is_measurable(table.plan, kept)
    if not is_measured.any():
        rows = "complete rows" if kept.people.sum() else "rows"
        if len(kept) < len(read):
            rows += " that the policy does not exclude"
        raise NoRowsError(
            f"{table.query.source.name} has no {rows}", "check that it is the table you meant"
        )
    return Validated(table, read, kept, is_measured, kept.take(is_measured))


def blanks(plan: TablePlan, buckets: Buckets) -> dict[str, Mask]:
    """For each column that is measured, the buckets where it is blank."""
    numbers = {alias: buckets.marked(f"{alias}_state", BLANK) for alias in plan.numbers}
    return numbers | {role: buckets.classes(role) == "" for role in _texts(plan)}


def _texts(plan: TablePlan) -> list[str]:
    return [*plan.classes, *plan.own_metrics.texts]


def is_measurable(plan: TablePlan, buckets: Buckets) -> Mask:
    """The buckets that have people, some weight, and no blank in a column that is measured."""
    usable: Mask = (buckets.people > 0) & ~buckets.marked(ZERO_WEIGHT) & ~buckets.marked(NOBODY)
    for is_blank in blanks(plan, buckets).values():
        usable &= ~is_blank
    return usable


def screen_counts(table: Aggregated) -> None:
    """Counts are screened in excluded rows too, since a cap counts those, unless it is 100%."""
    if not table.plan.reads("count"):
        return
    buckets = table.buckets
    is_free = table.query.exclusions.removed_freely(buckets)
    needed = buckets.take(~is_free | buckets.marked("count_state", FINITE))
    _refuse_bad_numbers(table, needed, "count")
    _refuse_blanks(table, needed, {"count"})


def _screen_tested_cells(table: Aggregated) -> None:
    """A cell that an `exclude` compares must be a number or a date."""
    if fault := table.query.exclusions.fault(table.read):
        alias, where, bad = fault
        cells = "a cell that"
        if bad.values:
            cells = f"{quoted(map(as_text, bad.values))}, which"
        problem = f"holds {cells} is {bad.problem}"
        raise table.column_error(alias, where, problem, bad.hint, anywhere=True)


def _screen_footer(table: Aggregated) -> None:
    if masks := list(blanks(table.plan, table.kept).values()):
        is_empty = np.all(masks, axis=0)
        refuse_footer(table.query, table.kept.take(is_empty), table.kept.take(~is_empty))


def _screen_numbers(table: Aggregated) -> None:
    for alias in table.plan.numbers:
        _refuse_bad_numbers(table, table.kept, alias)


def _screen_blanks(table: Aggregated) -> None:
    _refuse_blanks(table, table.kept, {*table.plan.numbers, *_texts(table.plan)})


def _screen_scales(table: Aggregated) -> None:
    """A cut-off in percent on probabilities, or the reverse, would leave every gap at 0."""
    query, kept = table.query, table.kept
    for role in ("y_pred", "y_true", "y_baseline"):
        criterion = table.plan.roles.criteria[role]
        if not criterion.edges or criterion.key_name not in kept:
            continue
        alias = criterion.alias
        is_finite = kept.marked(f"{alias}_state", FINITE)
        least = kept.floats(f"min_{alias}")[is_finite].min(initial=np.inf)
        most = kept.floats(f"max_{alias}")[is_finite].max(initial=-np.inf)
        values = "outcomes" if role == "y_true" else "scores"
        if criterion.is_callers:
            name = "the threshold"
            hint = f"give {option('threshold')} in the scores' own units"
        else:
            name = "the policy's cut-off"
            column = quoted([query.selection.column(alias)])
            hint = f"give the column {column} in the cut-off's units"
        for edge in criterion.edges:
            if 0 <= least <= most <= 1 < edge or (0 < edge < 1 <= least and most >= 10):
                problem = f"the {values} run from {least:g} to {most:g}, so {name} {edge:g}"
                raise DataError(f"{query.source.name}: {problem} is on another scale", hint)


def _screen_chances(table: Aggregated) -> None:
    chances, kept = table.plan.chances, table.kept
    is_unsound = kept.marked(CHANCES_STATE, UNSOUND) & (kept.people > 0)
    if not chances or not is_unsound.any():
        return
    names = list(chances.columns.values())
    problem = (
        f"the chances in {quoted(names, len(names))} are not numbers from 0 that sum to 1, in "
        f"{counted(kept.rows[is_unsound].sum(), 'row')}"
    )
    if first := table.place("chance0", chances.state == UNSOUND):
        problem += f", first at {first[0]}"
    raise DataError(
        f"{table.query.source.name}: {problem}",
        "give every group's chance, as 0.25 and not 25; their sum may be off by 0.01. Where "
        "they are not known, leave all of them blank",
    )


def _screen_whole_counts(table: Aggregated) -> None:
    plan, kept = table.plan, table.kept_with_totals
    if not plan.whole_counts:
        return
    problem = "is not a whole number"
    if plan.reads("count") and table.buckets.floats("count_fractional").any():
        hint = f"a count is a number of people; for weights use {option('sample_weight')}"
        raise table.column_error("count", is_fractional("count"), problem, hint)
    if plan.reads("selected") and kept.floats("selected_fractional").any():
        hint = "give the number of people, and not their share"
        raise table.column_error("selected", is_fractional("selected"), problem, hint)
    if kept.marked(TOO_MANY_SELECTED).any():
        raise table.column_error(
            "selected",
            table.query.keys[TOO_MANY_SELECTED] == 1,
            f"has more people than {quoted([plan.columns.roles['count']])}",
            "those selected are among those counted; are the two columns swapped?",
        )


def _screen_summary(table: Aggregated) -> None:
    if table.plan.whole_counts and table.plan.reads("count"):
        refuse_summary(table.query, table.kept)


def _screen_totals(table: Aggregated) -> None:
    """Rows that may be totals can be neither skipped nor read, unless the policy excludes them."""
    totals, kept = table.totals, table.kept_with_totals
    if totals is None:
        return
    for mark, doubt in totals.doubts_by_mark.items():
        if kept.marked(TOTAL_MARK, mark).any():
            first = table.place("label0", table.query.keys[TOTAL_MARK] == mark)
            raise totals.refusal(doubt, first[0] if first else None)
    if not totals.are_shown_by(kept):
        raise table.query.changed()


# The first fault that is found is the one reported, so the order is part of what users see.
SCREENS: tuple[Callable[[Aggregated], None], ...] = (
    screen_counts,
    _screen_tested_cells,
    _screen_footer,
    _screen_numbers,
    _screen_blanks,
    _screen_scales,
    _screen_chances,
    _screen_whole_counts,
    _screen_summary,
    _screen_totals,
)


def _refuse_bad_numbers(table: Aggregated, buckets: Buckets, alias: str) -> None:
    if rows := buckets.rows[buckets.marked(f"{alias}_state", NOT_A_NUMBER)].sum():
        raise table.column_error(
            alias,
            state_of(alias) == NOT_A_NUMBER,
            f"is not a finite number in {counted(rows, 'row')}",
            "write a plain number such as 0.25; leave a missing value empty, or have the "
            f"policy `merge` its word into unknown{_if_classes(table.plan, alias)}",
        )
    if alias in table.plan.own_metrics.numbers:  # Its metric says which numbers it takes.
        return
    is_finite = buckets.marked(f"{alias}_state", FINITE)
    has_negative = (buckets.floats(f"min_{alias}")[is_finite] < 0).any()
    if alias in {"sample_weight", "count", "selected"} and has_negative:
        where = (state_of(alias) == FINITE) & (number(alias) < 0)
        raise table.column_error(alias, where, "is negative", "weights and counts are 0 or more")
    metrics = table.plan.needs.metrics
    are_chances = alias == "y_score" and any(metric.kind.needs_probabilities for metric in metrics)
    if are_chances and (has_negative or (buckets.floats(f"max_{alias}")[is_finite] > 1).any()):
        where = (state_of(alias) == FINITE) & ((number(alias) < 0) | (number(alias) > 1))
        hint = "`brier`, `log_loss` and `calibration_error` need scores that are probabilities"
        raise table.column_error(alias, where, "is outside 0 to 1", hint)


def _if_classes(plan: TablePlan, alias: str) -> str:
    may_be_classes = alias in ("y_true", "y_pred") and any(
        metric.kind.takes_either for metric in plan.needs.metrics
    )
    return (
        f"; if they are classes, name the positive one with {option('pos_label')}" * may_be_classes
    )


def _refuse_blanks(table: Aggregated, buckets: Buckets, aliases: Container[str]) -> None:
    plan = table.plan
    for alias, is_blank in blanks(plan, buckets).items():
        if alias not in aliases or alias in plan.late:
            continue
        if alias == "count":  # Without it, not even the number of people to drop is known.
            is_missing = is_blank
            hint = "write 0 where there is nobody"
        elif plan.settings.drop_incomplete:
            continue
        else:
            is_missing = is_blank & (buckets.people > 0) & ~buckets.marked(NOBODY)
            hint = (
                'if a blank means "no" or 0, write that in; only if the value is not known, count '
                f"such rows as unknown with {option('drop_incomplete')}"
            )
        if not is_missing.any():
            continue
        if alias in _texts(plan):
            where = among(nw.col(alias), buckets.take(is_blank).columns[alias])
        else:
            where = state_of(alias) == BLANK
        problem = f"is blank in {counted(buckets.rows[is_missing].sum(), 'row')}"
        raise table.column_error(alias, where, problem, hint)
