"""Refuses values that cannot be used, naming their column, their count and the first place."""

from collections.abc import Container

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.errors import DataError, counted, option, quoted
from fairpolicy.inputs.tabulate.buckets import (
    BLANK,
    FINITE,
    NOBODY,
    NOT_A_NUMBER,
    Buckets,
    among,
    is_fractional,
    number,
    state_of,
)
from fairpolicy.inputs.tabulate.chances import STATE, UNSOUND
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.values import BadValues, as_text
from fairpolicy.language.rows import Cutoffs


def blanks(query: Query, buckets: Buckets) -> dict[str, Mask]:
    """For each column that is read, other than attributes: the buckets where it is blank."""
    found = {a: buckets.marked(f"{a}_state", BLANK) for a in query.numbers}
    return found | {role: buckets.classes(role) == "" for role in query.classes}


def complete(query: Query, buckets: Buckets) -> Mask:
    """The buckets that are measured: they have people, and nothing blank."""
    usable: Mask = buckets.people > 0
    for blank in blanks(query, buckets).values():
        usable &= ~blank
    return usable


def screen_counts(query: Query, buckets: Buckets) -> None:
    """Even those of excluded rows, which a cap counts. A cap of 100% needs no count."""
    is_free = query.exclusions.removed_freely(buckets) & ~buckets.marked("count_state", FINITE)
    screen(query, buckets.take(~is_free), {"count"})


def screen(query: Query, buckets: Buckets, aliases: Container[str]) -> None:
    rows, needs = buckets.rows, query.needs
    for alias in filter(aliases.__contains__, query.numbers):
        state = buckets.floats(f"{alias}_state")
        if bad := rows[state == NOT_A_NUMBER].sum():
            problem = f"is not a finite number in {counted(bad, 'row')}"
            hint = (
                "write a plain number such as 0.25; leave a missing value empty, or have the "
                "policy `merge` its word into unknown"
            )
            raise refusal(query, alias, state_of(alias) == NOT_A_NUMBER, problem, hint)
        finite, in_finite = state == FINITE, state_of(alias) == FINITE
        least, most = (buckets.floats(f"{end}_{alias}")[finite] for end in ("min", "max"))
        if alias in {"sample_weight", "count", "selected"} and (least < 0).any():
            where = in_finite & (number(alias) < 0)
            raise refusal(query, alias, where, "is negative", "weights and counts are 0 or more")
        probabilities = alias == "y_score" and any(
            m.kind.needs_probabilities for m in needs.metrics
        )
        if probabilities and ((least < 0).any() or (most > 1).any()):
            where = in_finite & ((number(alias) < 0) | (number(alias) > 1))
            hint = "`brier` and `calibration_error` need scores that are probabilities"
            raise refusal(query, alias, where, "is outside 0 to 1", hint)

    for alias, blank in blanks(query, buckets).items():
        # Without a count, it is not even known how many people would be dropped.
        missing = (
            blank if alias == "count" else blank & (buckets.people > 0) & ~buckets.marked(NOBODY)
        )
        may_drop = alias != "count" and query.roles.settings.drop_incomplete
        if alias in aliases and missing.any() and not may_drop and alias not in query.late:
            where = (
                among(nw.col(alias), [buckets.columns[alias][at] for at in np.flatnonzero(blank)])
                if alias in query.classes
                else state_of(alias) == BLANK
            )
            hint = (
                'if a blank means "no" or 0, write that in; only if the value is not known, count '
                f"such rows as unknown with {option('drop_incomplete')}"
            )
            problem = f"is blank in {counted(rows[missing].sum(), 'row')}"
            hint = "write 0 where there is nobody" if alias == "count" else hint
            raise refusal(query, alias, where, problem, hint)


def refuse_other_scale(query: Query, buckets: Buckets) -> None:
    """A cut-off in percent on probabilities, or the reverse, would leave every gap at 0."""
    for alias, key, when in (
        ("y_score", "decision", query.roles.decision),
        ("y_true", "label", query.roles.outcome),
        ("y_baseline", "baseline", query.roles.baseline),
    ):
        if key not in buckets or not isinstance(when, Cutoffs):
            continue
        finite = buckets.floats(f"{alias}_state") == FINITE
        least = buckets.floats(f"min_{alias}")[finite].min(initial=np.inf)
        most = buckets.floats(f"max_{alias}")[finite].max(initial=-np.inf)
        what, name = "outcomes" if key == "label" else "scores", "the policy's cut-off"
        hint = f"give the column {quoted([query.selection.column(alias)])} in the cut-off's units"
        if key == "decision" and query.roles.settings.threshold is not None:
            name, hint = "the threshold", f"give {option('threshold')} in the scores' own units"
        for edge in when.values:
            if 0 <= least <= most <= 1 < edge or (0 < edge < 1 <= least and most >= 10):
                problem = f"the {what} run from {least:g} to {most:g}, so {name} {edge:g}"
                raise DataError(f"{query.source.name}: {problem} is on another scale", hint)


def refuse_unsound_chances(query: Query, buckets: Buckets) -> None:
    unsound = buckets.marked(STATE, UNSOUND) & (buckets.people > 0)
    if query.chances and unsound.any():
        names = list(query.chances.numbers.values())
        found = query.place("chance0", query.keys[STATE] == UNSOUND)
        raise DataError(
            f"{query.source.name}: the chances in {quoted(names, len(names))} are not numbers from "
            f"0 that sum to 1, in {counted(buckets.rows[unsound].sum(), 'row')}"
            + (f", first at {found[0]}" if found else ""),
            "give every group's chance, as 0.25 and not 25; their sum may be off by 0.01. Where "
            "they are not known, leave all of them blank",
        )


def refuse_unreadable(query: Query, buckets: Buckets) -> None:
    if fault := query.exclusions.fault(buckets):
        alias, where, bad = fault
        values = quoted(map(as_text, bad.values)) or "a cell that"
        problem = f"holds {values}{', which' if bad.values else ''} is {bad.problem}"
        raise refusal(query, alias, where, problem, bad.hint, anywhere=True)


def refuse_bad_counts(query: Query, read: Buckets, kept: Buckets) -> None:
    for role, buckets in (("count", read), ("selected", kept)):
        if role in query.columns.roles and buckets.floats(f"{role}_fractional").any():
            hint = f"a count is a number of people; for weights use {option('sample_weight')}"
            hint = hint if role == "count" else "give the number of people, and not their share"
            raise refusal(query, role, is_fractional(role), "is not a whole number", hint)
    if kept.marked("too_many").any():
        problem = f"has more people than {quoted([query.columns.roles['count']])}"
        hint = "those selected are among those counted; are the two columns swapped?"
        raise refusal(query, "selected", query.keys["too_many"] == 1, problem, hint)


def placed(query: Query, alias: str, bad: BadValues) -> DataError:
    values = quoted(sorted({as_text(value) for value in bad.values}))
    key = query.keys.get(alias, query.keys.get(f"{alias}_key"))
    is_text = all(isinstance(value, str) for value in bad.values)
    where = among(key, bad.values) if key is not None and (is_text or alias in query.keys) else None
    return refusal(query, alias, where, f"holds {values}, which is {bad.problem}", bad.hint)


def refusal(
    query: Query, alias: str, where: nw.Expr | None, problem: str, hint: str, anywhere: bool = False
) -> DataError:
    message = f"{query.source.name}: the column {quoted([query.selection.column(alias)])} {problem}"
    found = None if where is None else query.place(alias, where, anywhere)
    if found:
        place, value = found
        shown = as_text(value)
        message += f", first at {place}"
        message += f": {quoted([shown])}" if shown and shown not in problem else ""
    return DataError(message, hint)
