"""Tables of counts, and the ways to misread one that would otherwise pass unseen.

Without `--count`, such a table is known in two ways:

- It has a heading such as `n`, `Count` or `Applicants`, and equally many rows for each combination
  of values. A file or a frame is then refused.
- It has the shape, in any language: each combination of groups, outcomes, decisions and scores has
  one row, or one for each value of other unread columns, beside an unread column of whole numbers.
  A file is then refused, and a frame gets a caution.

A quarter of the combinations may be missing. Numbers that run on one by one, never vary or are all
0 or 1 are not taken for counts. The shape is looked for in up to 100,000 rows with up to 12 unread
columns.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cache

import narwhals as nw

from fairpolicy.data.buckets import Buckets
from fairpolicy.data.query import CLUSTER, Query
from fairpolicy.data.settings import option
from fairpolicy.data.source import Selection
from fairpolicy.data.totals import groups_of, readable_unread
from fairpolicy.data.values import as_text
from fairpolicy.errors import DataError, quoted
from fairpolicy.language.names import match_key

_PEOPLE = "people|persons|applicants|applications|candidates|employees|patients|customers"
_COUNT_LIKE = re.compile(
    rf"counts?|n|freq|frequency|head ?count|total|number|count of .+"
    rf"|((n|no|num|number|total|#)\W*(of )?)?({_PEOPLE})"
)
_WHOLE = re.compile(r"[0-9]{1,15}|[0-9]{1,3}([.,'’\s][0-9]{3})+")
_MOST_ROWS, _MOST_UNREAD = 100_000, 12
_FILLED = 0.75  # a combination with nobody in it is often left out
_HOW = f"name it with {option('count')}; if each row is one person, say so with --count 1"


def refuse_summary(query: Query, buckets: Buckets) -> None:
    """A row a group holds a number or a rate of those selected, and no decision or score."""
    roles = query.columns.roles
    if "count" not in roles or len(set(groups_of(query, buckets))) < len(buckets):
        return
    if query.classes == ["y_pred"]:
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
    if (query.needs.median or query.thresholded) and len(buckets) > 1 and buckets.people.max() > 1:
        scores = buckets.floats("min_y_score")
        if (scores == buckets.floats("max_y_score")).all() and len(set(scores)) > 1:
            raise DataError(
                f"{query.source.name}: each group has one score in {quoted([roles['y_score']])}, "
                "so these look like rates",
                "give each person's score, or a count for each group and score; for counts of "
                f"those above the median, use a policy on selection_rate with {option('selected')}",
            )


def forgotten_count(query: Query, buckets: Buckets) -> Iterator[str]:
    """Read as a person a row, a table of counts gives every group the same rates."""
    name, unread, rows = query.source.name, query.unread, buckets.rows
    headed = [c for c in unread if _COUNT_LIKE.fullmatch(match_key(c).replace("_", " "))]
    is_even = len(buckets) > 2 and len(set(rows)) == 1
    if headed and is_even:
        shape = "each combination of values has as many rows as any other, and there is a column"
        raise DataError(f"{name} looks like a table of counts: {shape} {quoted(headed)}", _HOW)
    is_small = 2 < rows.sum() <= _MOST_ROWS and 0 < len(unread) <= _MOST_UNREAD
    is_level = is_small and rows.mean() >= _FILLED * rows.max()
    if is_level and (shaped := _counts_by_shape(query, round(rows.sum()))):
        problem = (
            f"{name} looks like a table of counts: each combination of values has one row, "
            f"beside the whole numbers in {quoted(shaped, last='or')}"
        )
        if query.source.is_file:
            raise DataError(problem, _HOW)
        fix = "If that column counts people, name it with count=; if each row is one, say count=1."
        yield caution("table_of_counts", f"The {problem}. Each row was taken as one person. {fix}")
    elif headed:
        yield (
            f"Each row was taken as one person. If {quoted(headed, last='or')} counts people, "
            f"name it with {option('count')}."
        )


def _counts_by_shape(query: Query, rows: int) -> list[str]:
    """The unread columns that could hold the counts, if the others cross as a table's do."""
    source, columns, readable = query.source, query.columns, readable_unread(query)
    grouped = [*columns.attributes.values(), *columns.named.values()]
    measured = [
        columns.roles[role] for role in ("y_true", "y_pred", "y_score") if role in columns.roles
    ]
    if not measured and (query.chances or CLUSTER in query.schema):
        return []  # chances or clusters tell any rows apart
    names = list(dict.fromkeys([*grouped, *measured, *readable]))
    aliases = {name: f"value{at}" for at, name in enumerate(names)}
    frame = source.select(Selection({alias: name for name, alias in aliases.items()}))

    # The engine does the counting, so that no row of a database comes back.
    @cache
    def distinct(*some: str) -> int:
        if not some:
            return 1
        with source.reading():
            unique = frame.select(*dict.fromkeys(map(aliases.__getitem__, some))).unique()
            return int(source.fetch(unique.select(rows=nw.len()))["rows"][0])

    def can_count(name: str) -> bool:
        with source.reading():
            found = source.fetch(frame.group_by(aliases[name]).agg(rows=nw.len()))
        return _can_count([match_key(as_text(value)) for value in found[aliases[name]]], rows)

    def are_crossed(count: str) -> bool:
        each, others = rows / distinct(*grouped, *measured), list[str]()
        for name in sorted(readable, key=distinct):  # such as a year, which repeats the table
            if name != count and distinct(*others, name) * _FILLED <= each:
                others.append(name)
        cells = distinct(*grouped) * distinct(*measured) * distinct(*others)
        is_split = distinct(*measured) > 1 or not measured
        return is_split and distinct(*grouped, *measured, *others) == rows >= _FILLED * cells

    if distinct(*names) < rows:
        return []
    return [name for name in readable if are_crossed(name) and can_count(name)]


def _can_count(texts: Sequence[str], rows: int) -> bool:
    """Whole numbers that vary, and are neither a running number nor a yes or no."""
    if not all(_WHOLE.fullmatch(text) for text in texts if text):
        return False
    numbers = {int(re.sub(r"\D", "", text)) for text in texts if text}
    if len(numbers) < 2 or max(numbers) < 2:
        return False
    return not rows == len(numbers) == max(numbers) - min(numbers) + 1


def caution(kind: str, text: str) -> str:
    return text
