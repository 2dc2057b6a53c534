"""Tables of counts, and the ways to misread one that would otherwise pass unseen."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from fairpolicy.errors import DataError, option, quoted
from fairpolicy.inputs.buckets import Buckets
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.tabulate.shapes.export_shape import (
    figures_of_export,
    holds_figures,
    varies_by_person,
)
from fairpolicy.inputs.tabulate.shapes.row_keys import CodedColumn, first_cells
from fairpolicy.inputs.values import as_text
from fairpolicy.language.names import match_key

_PEOPLE = "people|persons|applicants|applications|candidates|employees|patients|customers"
_COUNT_HEADING = re.compile(
    r"counts?|cnt|n|freq|frequency|head ?count|count of .+|count ?(star)?\(.*\)|proportion"
    rf"|((n|no|num|number|total|#)\W*(of )?)?({_PEOPLE})"
)
_VAGUE_HEADINGS = ("total", "number", "size")
# A table within both of these limits is looked at whole.
_FEW_ROWS, _FEW_CELLS = 10_000, 200_000
# The least sample, the usual one, and the size of table beyond which the least will do.
_LEAST_ROWS, _SAMPLE, _HUGE = 1_000, 5_000, 500_000
_LOPSIDED = 0.95  # If so many of the first rows have one value, the table may be sorted by it.


def refuse_summary(query: Query, buckets: Buckets) -> None:
    """Refuses a table of one row a group, whose "decision" or "score" is a count or a rate."""
    plan = query.plan
    roles = plan.columns.roles
    values = [map(as_text, query.values_of(name, buckets)) for name in plan.attributes]
    if len(set(zip(*values, strict=True))) < len(buckets):
        return
    if plan.classes == ("y_pred",):
        selected = [match_key(as_text(value)) for value in buckets.columns["y_pred"]]
        if (
            all(map(str.isdecimal, selected))
            and max(map(float, selected), default=0) > 2
            and all(float(n) <= people for n, people in zip(selected, buckets.people, strict=True))
        ):
            raise DataError(
                f"{query.source.name}: the column {quoted([roles['y_pred']])} seems to count "
                "the people selected, and a decision is needed",
                f"name it with {option('selected')}; or give each group two rows, the decision 1 "
                "with the count of those selected and 0 with that of the others",
            )
    if (plan.needs.median or plan.thresholded) and len(buckets) > 1 and buckets.people.max() > 1:
        scores = buckets.floats("min_y_score")
        if (scores == buckets.floats("max_y_score")).all() and len(set(scores)) > 1:
            raise DataError(
                f"{query.source.name}: each group has one score in {quoted([roles['y_score']])}, "
                "so these look like rates",
                "give each person's score, or a count for each group and score; for counts of "
                f"those above the median, use a policy on selection_rate with {option('selected')}",
            )


def refuse_forgotten_count(query: Query, buckets: Buckets) -> None:
    """Refuses a table of counts that is read as people, which makes all groups look alike.

    It is known by its shape, or by a heading such as `n`, since a key may have been left out.
    """
    source, plan = query.source, query.plan
    roles = plan.columns.roles
    # As weights, counts would give the right rates, but groups of two or three people.
    weights = [roles["sample_weight"]] if "sample_weight" in roles else []
    if not source.needs_screening or not (plan.unread or source.unnamed or weights):
        return
    groups = list(plan.columns.attributes.values())
    if plan.chances:
        groups += plan.chances.columns.values()
    measured = plan.columns.measured
    cells = _sample(query, int(buckets.rows.sum()), (measured or groups)[0])
    columns = {name: CodedColumn(name, values) for name, values in cells.items()}
    taken = {*groups, *roles.values(), *measured}
    others = [column for name, column in columns.items() if name not in taken]
    is_even = len(buckets) > 2 and len(set(buckets.rows)) == 1
    suspects = [*others, *(columns[name] for name in weights)]
    headed = [column for column in suspects if _is_headed_as_count(column, is_even)]
    rest = (column for column in columns.values() if column not in headed)
    if headed and not any(map(varies_by_person, rest)):
        raise _refusal(query, f"it has the column {quoted([headed[0].name])}", headed)
    # A score beside the classes may be the mean of a row's people, and then is no key.
    classes = [roles[role] for role in plan.classes]
    for names in dict.fromkeys([tuple(measured), tuple(classes or measured)]):
        figures = figures_of_export(
            [columns[name] for name in groups],
            [columns[name] for name in names],
            others,
            rows=len(cells[groups[0]]),
        )
        if names != tuple(measured):  # Beside a score, other fractions are likely scores too.
            figures = [column for column in figures if not column.has_shares]
        if figures:
            shown = quoted([column.name for column in figures], 3)
            sign = f"each combination of values has one row, beside the numbers in {shown}"
            raise _refusal(query, sign, figures)


def _sample(query: Query, rows: int, varied: str) -> dict[str, list[Any]]:
    """The first rows. If they may be sorted by the column `varied`, its other values get as many.

    No sample of a huge table holds many chance pairs, so a larger one would only cost time there.
    """
    most = min(max(_FEW_CELLS // len(query.source.columns), _LEAST_ROWS), _FEW_ROWS)
    if rows > most:
        most = min(most, _SAMPLE) if rows <= _HUGE else _LEAST_ROWS
    cells, _ = first_cells(query.source, most)
    if len(cells[varied]) < most or rows == most:
        return cells
    column = CodedColumn(varied, cells[varied])
    ((code, count),) = Counter(column.codes.tolist()).most_common(1)
    if count < _LOPSIDED * most or not column.texts[code]:
        return cells
    rest, _ = first_cells(query.source, most, unlike=(varied, column.values[code]))
    kept = np.flatnonzero(column.codes == code).tolist()
    return {name: [cells[name][row] for row in kept] + rest[name] for name in cells if name in rest}


def _is_headed_as_count(column: CodedColumn, is_even: bool) -> bool:
    """A heading that has other meanings counts only if all buckets have equally many rows."""
    heading = match_key(column.name).replace("_", " ")
    if not (_COUNT_HEADING.fullmatch(heading) or (is_even and heading in _VAGUE_HEADINGS)):
        return False
    figures = column.figures[~np.isnan(column.figures)]
    # A column of ones counts a person a row, and a long run of numbers numbers the rows.
    return holds_figures(column) or (len(figures) < 10 and bool((figures != 1).any()))


def _refusal(query: Query, sign: str, figures: Sequence[CodedColumn]) -> DataError:
    """The hint offers `--count` only for a column that it could read rightly."""
    whole = [column for column in figures if not column.has_shares]
    if not whole:
        fix = (
            "shares and percentages do not say how many people there are, so export the number "
            f"of people in each row, and name that column with {option('count')}"
        )
    else:
        fix = (
            f"name the column that has each row's number of people with {option('count')}; "
            "shares and percentages will not do, so export the numbers in their place"
        )
        if len(whole) > 1:
            fix += "; if a row's people are spread over several columns, add those up first"
    return DataError(
        f"{query.source.name} looks like a table of counts: {sign}",
        f"{fix}. If each row really is one person, say so with --count 1",
    )
