"""A made-up table as the raw extract that a policy's statements on rows expect.

The search knows nothing of those statements. What is written here counts only if a check agrees.
"""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, product

import numpy as np
import pandas as pd

from fairpolicy.inputs.adapters.arrays import Arrays
from fairpolicy.inputs.adapters.row_by_row import excluded_rows
from fairpolicy.inputs.settings import Settings
from fairpolicy.language.model import Exclusion, TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.rows import Among, Classes, Compared, Cutoffs, tests_in
from fairpolicy.tools.diff.records import Row
from fairpolicy.tools.diff.scenarios import COUNT

_MOST_TRIES = 4096


def can_be_written(one: TypedPolicy, other: TypedPolicy) -> bool:
    """Whether each outcome and decision can be written in a way that both read alike."""
    for policy in (one, other):
        reads_baseline = any(metric.kind.of_model for metric in policy.metrics)
        if policy.has_sums_by_grouping or reads_baseline:
            return False  # A made-up table has no clusters, sets, chances or second model.
    if _when_keys(one) != _when_keys(other):
        return False
    return all(isinstance(when, Classes | Cutoffs) for when in one.whens.values())


def _when_keys(policy: TypedPolicy) -> dict[str, object]:
    return {role: when.key for role, when in policy.whens.items()}


def lowered_cap(passing: TypedPolicy, other: TypedPolicy) -> Exclusion | None:
    """An `exclude` of `passing` for which the other allows less."""
    for ours, theirs in product(passing.exclusions, other.exclusions):
        if ours.condition.key == theirs.condition.key and theirs.share < ours.share:
            return replace(ours, share=(ours.share + theirs.share) / 2)
    return None


def extract(
    rows: list[Row], passing: TypedPolicy, other: TypedPolicy, filled: Exclusion | None = None
) -> list[Row]:
    """Writes the rows so that none is excluded. Rows are added that bring `filled` to its share."""
    weights: Row = {policy.weight: 1 for policy in (passing, other) if policy.weight}
    rows = [weights | _with_roles(row, passing) for row in rows]
    both = replace(passing, exclusions=passing.exclusions + other.exclusions)
    first = rows[0] | _tested(rows[0], both, None)
    kept = [first, *(first | row for row in rows[1:])]
    if filled is None:
        return kept
    cells = _tested(rows[0], both, filled)
    odds = filled.share / (1 - filled.share)
    return kept + [row | cells | {COUNT: round(float(row[COUNT]) * odds)} for row in kept]


def _with_roles(row: Row, policy: TypedPolicy) -> Row:
    row = dict(row)
    for role, when in policy.whens.items():
        by_score = role == "y_pred" and isinstance(when, Cutoffs)
        score = row.pop("y_score", None) if by_score else None
        if role in row:
            assert isinstance(when, Classes | Cutoffs)
            value = _sides(when)[bool(row.pop(role))]
            row[when.column] = value
        elif score is not None and isinstance(when, Cutoffs):
            row[when.column] = round(1 - float(score), 12) if when.low_is_good else score
    return row


def _sides(when: Classes | Cutoffs) -> Sequence[str | float]:
    """A negative value, and one that is positive at every cut-off."""
    if isinstance(when, Classes):
        return when.negative[0], when.positive[0]
    low, high = min(when.values), max(when.values)
    beyond = (low / 2, (high + 1) / 2) if 0 < low <= high < 1 else (low - 1, high + 1)
    return beyond[::-1] if when.low_is_good else beyond


def _tested(row: Row, policy: TypedPolicy, matching: Exclusion | None) -> Row:
    """Values for the columns that only `exclude` reads, with which no other statement matches."""
    options: dict[str, tuple[str, list[str]]] = {}
    tests = (test for exclusion in policy.exclusions for test in tests_in(exclusion.condition))
    for test in sorted(tests, key=lambda test: not isinstance(test, Compared)):
        if match_key(test.column) not in grouping_key(list(row)):
            options.setdefault(match_key(test.column), (test.column, []))[1].extend(_near(test))
    values = (dict.fromkeys([*near, ""]) for _, near in options.values())
    tries = list(islice(product(*values), _MOST_TRIES))
    table = pd.DataFrame(tries, columns=[name for name, _ in options.values()], dtype=object)
    arrays = Arrays(table.assign(**row), Settings())
    key = matching.condition.key if matching else None
    misses = [
        excluded_rows(replace(policy, exclusions=(exclusion,)), arrays)
        != (exclusion.condition.key == key)
        for exclusion in policy.exclusions
    ]
    return dict(table.iloc[int(np.sum(misses, axis=0).argmin())]) if options else {}


def _near(test: object) -> Iterator[str]:
    if not isinstance(test, Compared):
        yield "other"
        if isinstance(test, Among):
            yield from test.values[:1]
    elif isinstance(test.limit, datetime.date):
        yield from map(str, (test.limit, datetime.date.min, datetime.date.max))
    else:
        yield from (f"{test.limit + step:.15g}" for step in (0, -1, 1))
