"""Totals and subtotals in a table of counts. Read as people, they would double the evidence."""

import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.data import screening
from fairpolicy.data.buckets import FINITE, Buckets, number, state_of
from fairpolicy.data.query import Query
from fairpolicy.data.source import Selection
from fairpolicy.data.values import TOTALS, BadValues, as_text, factorize
from fairpolicy.errors import DataError, quoted
from fairpolicy.language.model import TypedPolicy

_WORD = "(?:sub-?)?totals?"
_SUBTOTAL = re.compile(rf"(.*[^ :,-])[ :,-]{{1,3}}{_WORD}|{_WORD}[ :,-]{{1,3}}(?:for |of )?(.+)")
_MOST_CELLS, _MOST_VALUES = 1_000_000, 5_000


class Totals:
    """The rows of a table of counts that add up others. `buckets` are all that were read."""

    def __init__(self, query: Query, policy: TypedPolicy, buckets: Buckets) -> None:
        self._query, self._buckets = query, buckets
        self._names = {
            name: totals_among(set(query.values_of(name, buckets)))
            for name in query.aliases
            if "count" in query.columns.roles and not policy.expect_of(name)
        }

    def among(self, buckets: Buckets) -> Mask:
        """Which of these buckets are totals, and are skipped."""
        found = np.zeros(len(buckets), dtype=bool)
        if self._query.roles.settings.selected:
            for name, totals in self._names.items():
                found |= are_totals(self._query.values_of(name, buckets), totals)
        return found

    def check(self, kept: Buckets, whole_counts: bool) -> list[str]:
        """Refuses the totals that cannot be skipped, and gives notes on those that are."""
        query, buckets, notes = self._query, self._buckets, list[str]()
        if whole_counts and "count" in query.columns.roles:
            notes += unread_totals(query, buckets, len(kept) < len(buckets))
        if query.roles.settings.selected:
            notes += check_totals(query, buckets, self.among(buckets))
        kept = kept.take(~self.among(kept))
        for name, totals in self._names.items():
            if found := [v for v in set(query.values_of(name, kept)) if as_text(v) in totals]:
                hint = "remove those rows, or people count twice; list a real group in `expect`"
                bad = BadValues(found, "the name of a total", hint)
                raise screening.placed(query, query.aliases[name], bad)
        return notes


def totals_among(values: Iterable[Any]) -> dict[str, str]:
    """The texts that name a total, each with the value that it totals, or "" for all of them.

    A spreadsheet writes "Female Total" below "Female". With no "loss", "Total loss" is no total.
    """
    words = {text: text.lower().rstrip(":") for text in set(map(as_text, values))}
    known, found = set(words.values()), {}
    for text, word in words.items():
        if word in TOTALS:
            found[text] = ""
        elif (own := _SUBTOTAL.fullmatch(word)) and (own[1] or own[2]) in known:
            found[text] = own[1] or own[2]
    return found


def are_totals(values: Sequence[Any], totals: Container[str]) -> Mask:
    return np.array([as_text(value) in totals for value in values], bool)


def check_totals(query: Query, buckets: Buckets, totals: Mask) -> Iterator[str]:
    """With one row a group, a total or a subtotal that adds up may be skipped. Yields notes."""
    figures = np.column_stack([buckets.people, buckets.people * buckets.floats("decision")])
    by_group: dict[tuple[bool, tuple[str, ...]], Any] = defaultdict(int)
    for total, group, own in zip(totals.tolist(), groups_of(query, buckets), figures, strict=True):
        by_group[total, group] += own
    rows = {group: own for (total, group), own in by_group.items() if not total}
    subjects = [totals_among(query.values_of(name, buckets)) for name in query.aliases]
    for group, stated in ((group, own) for (total, group), own in by_group.items() if total):
        meant = (own.get(value, value.lower()) for own, value in zip(subjects, group, strict=True))
        fixed = [(at, value) for at, value in enumerate(meant) if value]
        inside = (own for row, own in rows.items() if all(row[at].lower() == v for at, v in fixed))
        added, name = sum(inside, np.zeros(2)), quoted([" & ".join(filter(None, group))])
        if (added != stated).any():
            raise DataError(
                f"{query.source.name}: the row {name} has {stated[1]:,.0f} selected of "
                f"{stated[0]:,.0f}, and the rows that it totals {added[1]:,.0f} of {added[0]:,.0f}",
                "add the rows that are missing, or correct the total",
            )
        yield f"Skipped the row {name}, which equals the sum of its rows."
    everyone = sum(rows.values(), np.zeros(2))
    for group, own in rows.items() if len(rows) > 2 and not totals.any() else ():
        if own.any() and (2 * own == everyone).all():
            yield caution(
                "total_as_group",
                f"The group {quoted([' & '.join(group)])} has the figures of all other rows "
                'together. If it is their total, remove it or name it "Total".',
            )


def unread_totals(query: Query, buckets: Buckets, may_be_excluded: bool) -> Iterator[str]:
    """Rows that only an unread column marks, such as each sex under the department "Total".

    They are refused where both the name and the sum say so, and get a caution where one does.
    """
    for column, values, group, people in _unread(query, buckets):
        names = sorted(totals_among(values))
        marked, everyone = people[are_totals(values, names)].sum(), people.sum()
        is_named = 0 < marked < everyone
        if names := names if is_named else list(_halves(values, group, people)):
            rows = f"the rows with {quoted(names, last='or')} in the column {quoted([column])}"
            if is_named and marked % (everyone - marked) == 0 and not may_be_excluded:
                problem = f"{query.source.name}: {rows} are totals of the others"
                raise DataError(problem, "remove those rows, or people count twice")
            said = f"It may be that {rows} are totals of the others."
            yield caution("total_as_group", f"{said} If so, remove them, or people count twice.")


def _halves(values: Sequence[str], group: Ints, people: Floats) -> Iterator[str]:
    """A value that holds, in every group, as many people as two or more others together."""
    names, index = factorize(values)
    each = np.bincount(index, people)
    for at in np.flatnonzero(2 * each == each.sum()) if np.count_nonzero(each) > 2 else ():
        if not np.bincount(group, np.where(index == at, people, -people)).any():
            yield names[at]


def _unread(query: Query, buckets: Buckets) -> Iterator[tuple[str, list[str], Ints, Floats]]:
    """Each unread column of few values, with the people who have each value in each group."""
    source, most_rows = query.source, _MOST_CELLS // (len(query.unread) or 1)
    if buckets.rows.sum() > most_rows or not (readable := readable_unread(query)):
        return
    groups = {f"group{at}": name for at, name in enumerate(query.columns.attributes.values())}
    for name in readable:
        columns = {"value": name} | groups
        frame = source.select(Selection(columns, {"count": query.columns.roles["count"]}))
        with source.reading():
            distinct = source.fetch(frame.select("value").unique().select(rows=nw.len()))["rows"]
            if distinct[0] > _MOST_VALUES:  # an identifier, whose rows stay in the engine
                continue
            counted = frame.with_columns(people=number("count")).filter(state_of("count") == FINITE)
            found = source.fetch(counted.group_by(list(columns)).agg(nw.col("people").sum()))
        people = np.array(found["people"], float)
        texts = {alias: list(map(as_text, found[alias])) for alias in columns}
        for alias in groups:  # these are skipped or refused already
            people[are_totals(texts[alias], totals_among(texts[alias]))] = 0
        _, group = factorize([tuple(texts[own][at] for own in groups) for at in range(len(people))])
        yield name, texts["value"], group, people


def readable_unread(query: Query) -> list[str]:
    readable = []
    for name in query.unread:
        with suppress(DataError):  # such as a column of lists, which counts nothing
            query.source.select(Selection({"value": name}))
            readable.append(name)
    return readable


def groups_of(query: Query, buckets: Buckets) -> Iterator[tuple[str, ...]]:
    columns = (map(as_text, query.values_of(name, buckets)) for name in query.aliases)
    return zip(*columns, strict=True)


def caution(kind: str, text: str) -> str:
    return text
