"""Totals and subtotals in a table of counts. Read as people, they would count people twice.

They are found among the rows themselves, and then marked in the engine by a key of the query. Those
that are certain are skipped. The others are refused, unless the policy excludes them.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from operator import or_
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Mask
from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.inputs.tabulate.buckets import Buckets, among, first_met
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.tabulate.shapes.margins import CERTAIN, Finding, Key, Margins
from fairpolicy.inputs.tabulate.shapes.row_keys import Column, blocks_of, completing, first_cells
from fairpolicy.inputs.tabulate.shapes.total_names import mentions_total
from fairpolicy.language.expressions import Comparison, walk
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key

_MARK = "total"
_SKIPPED, _FIRST_DOUBT = 1, 2
_MOST_ROWS = 100_000
_MOST_DOUBTS = 20
_MEASURED = ("y_true", "y_pred", "y_score", "y_baseline")


class Totals:
    """The rows of a table of counts that add up others. `buckets` are all that were read."""

    def __init__(self, query: Query, policy: TypedPolicy, buckets: Buckets) -> None:
        self._query, self._policy, self._buckets = query, policy, buckets
        self._skipped: list[Finding] = []
        self._doubts: list[Finding] = []
        self._keys: list[Key] = []
        self._figures: Floats = np.empty((0, 1))

    def mark(self) -> bool:
        """Looks for totals. If it is true, the buckets must be read again to show them."""
        query = self._query
        if "count" not in query.columns.roles or not query.source.needs_screening:
            return False
        is_small = self._buckets.rows.sum() <= _MOST_ROWS
        columns, self._figures = self._rows() if is_small else self._sums()
        if len(self._figures) > _MOST_ROWS and is_small:  # The buckets were only some of them.
            columns, self._figures = self._sums()
        self._keys, others = self._keys_among(columns)
        for finding in Margins(self._keys, others, self._figures).findings():
            (self._skipped if finding.kind == "certain" else self._doubts).append(finding)
            if len(self._doubts) > _MOST_DOUBTS:
                raise self._refusal(self._doubts[0])
        if _MARK in self._buckets or not (self._skipped or self._doubts):
            return False
        self._add_key()
        return True

    def among(self, buckets: Buckets) -> Mask:
        """Which of these buckets are totals, and are skipped."""
        return buckets.marked(_MARK, _SKIPPED)

    def check(self, kept: Buckets, whole_counts: bool) -> list[str]:
        """Refuses the totals that cannot be skipped, and gives notes on those that are."""
        if not whole_counts:
            return []
        for code, doubt in enumerate(self._doubts, _FIRST_DOUBT):
            if kept.marked(_MARK, code).any():
                place = self._query.place("label0", self._query.keys[_MARK] == code)
                raise self._refusal(doubt, f" (first at {place[0]})" if place else "")
        is_marked = _MARK in kept and (kept.floats(_MARK) < _FIRST_DOUBT).all()
        if not is_marked and (self._skipped or _MARK in kept):
            raise self._query.changed()
        return list(map(self._note, self._skipped))

    def _rows(self) -> tuple[dict[str, Column], Floats]:
        roles = self._query.columns.roles
        counts = [roles[role] for role in ("count", "selected") if role in roles]
        cells, numbers = first_cells(self._query.source, _MOST_ROWS + 1, counts)
        figures = np.column_stack([Buckets({"rows": values}).rows for values in numbers])
        grouped = self._query.columns.attributes.values()
        names = [name for name in cells if name not in counts or name in grouped]
        columns = {name: Column(name, cells[name]) for name in names}
        return columns, _finite(figures)

    def _sums(self) -> tuple[dict[str, Column], Floats]:
        """A large table stays in its engine, so its buckets stand for its rows."""
        query, buckets = self._query, self._buckets
        cells = {query.columns.roles[role]: buckets.columns[role] for role in query.classes}
        for attribute, name in query.columns.attributes.items():
            cells[name] = query.values_of(attribute, buckets)
        blocks = blocks_of((Column(*item).codes for item in cells.items()), len(buckets))
        figures = [buckets.people]
        if "selected" in query.columns.roles:
            figures.append(buckets.people * buckets.floats("decision"))
        first = np.unique(blocks, return_index=True)[1].tolist()
        columns = {name: Column(name, [cells[name][at] for at in first]) for name in cells}
        return columns, np.column_stack([np.bincount(blocks, _finite(f)) for f in figures])

    def _keys_among(self, columns: dict[str, Column]) -> tuple[list[Key], list[Key]]:
        """The columns that tell the rows apart, and the other unread ones."""
        found = self._query.columns
        keys = [self._group_key(name, columns[column]) for name, column in found.attributes.items()]
        measured = [found.roles[role] for role in _MEASURED if role in found.roles]
        names = [name for name in (*measured, *found.own.values()) if name in columns]
        keys += [_measured_key(columns[name]) for name in dict.fromkeys(names)]
        taken = {key.column.name for key in keys}
        unread = [
            Key(column, "unread")
            for name, column in columns.items()
            if name not in taken and len(column.values) > 1
        ]
        keys += [key for key in unread if _may_name_total(key.column) and key.named]
        known, rows = [key.column for key in keys], len(self._figures)
        added = completing(known, [key.column for key in unread], rows) if rows else []
        keys += [key for key in unread if key.column in added]
        return keys, [key for key in unread if key not in keys]

    def _group_key(self, attribute: str, column: Column) -> Key:
        policy, expect = self._policy, self._policy.expect_of(attribute)
        listed = grouping_key(expect.values) if expect else set()
        merged = policy.merged(attribute)
        real = {
            code
            for code, text in enumerate(column.texts)
            if match_key(merged.get(match_key(text)) or text) in listed
        }
        # Without a group that equals the others, no gap is smaller. But shares are larger, and a
        # test has fewer people.
        nodes = walk(*policy.checked)
        is_tested = any(isinstance(n, Comparison) and n.mode in ("p_value", "z") for n in nodes)
        may_gain = is_tested or any(metric.reads_only_counts for metric in policy.metrics)
        return Key(column, "group", real, CERTAIN * (2 if may_gain else 1))

    def _add_key(self) -> None:
        aliases: dict[str, str] = {}

        def has_label(findings: Sequence[Finding]) -> nw.Expr:
            values: dict[str, list[Any]] = {}
            for finding in findings:
                for key, codes in finding.labels.items():
                    alias = aliases.setdefault(key.column.name, f"label{len(aliases)}")
                    values.setdefault(alias, []).extend(key.column.values[code] for code in codes)
            return reduce(or_, (among(nw.col(alias), found) for alias, found in values.items()))

        cases = [(has_label(self._skipped), _SKIPPED)] if self._skipped else []
        cases += [(has_label([d]), code) for code, d in enumerate(self._doubts, _FIRST_DOUBT)]
        query = self._query
        query.add_key(_MARK, first_met(cases), {alias: name for name, alias in aliases.items()})
        # An engine that compared the labels otherwise would leave a total among the people.
        with query.source.reading():
            marked = query.frame.with_columns(mark=query.keys[_MARK]).filter(nw.col("mark") > 0)
            (rows,) = query.source.fetch(marked.select(rows=nw.len()))["rows"]
        if rows < sum(finding.rows.sum() for finding in (*self._skipped, *self._doubts)):
            raise query.changed()

    def _note(self, finding: Finding) -> str:
        if (rows := finding.rows.sum()) == 1:
            name = self._name(int(finding.rows.argmax()))
            return f"Skipped the row {name}, which equals the sum of its rows."
        labelled = f"{counted(rows, 'row')} with {_labels(finding)}"
        return f"Skipped {labelled}, which equal the sums of other rows."

    def _refusal(self, doubt: Finding, place: str = "") -> DataError:
        rows = f"the rows with {_labels(doubt)}{place}"
        if doubt.example:
            row, added = doubt.example
            stated, sums = _figures(self._figures[row], " selected"), _figures(added, "")
            problem = (
                f"{rows} seem to be totals, but the row {self._name(row)} has {stated}, and the "
                f"rows that it totals {sums}"
            )
            fix = "add the rows that are missing, or correct or remove the total"
        elif doubt.kind == "tangled":
            problem = f"{rows} hold totals of the others, and cannot be skipped without losing more"
            fix = "give only the rows that total no others, with one for each combination of groups"
        else:
            problem = f"{rows} equal the sum of other rows, so they may be totals"
            fix = "if they are totals, remove them from the table or with `exclude`"
        real = dict.fromkeys(self._ways_to_keep(doubt))
        return DataError(f"{self._query.source.name}: {problem}", "; ".join([fix, *real]))

    def _ways_to_keep(self, doubt: Finding) -> Iterator[str]:
        for key, codes in doubt.labels.items():
            if not any(key.column.texts[code] for code in codes):
                yield "if a blank means that the value is unknown, write a word for that"
            elif key.role == "group":
                yield "if it is a real group, list it in `expect`"
            elif key.role == "measured":
                yield "if it is a real class, write the classes as numbers"
            else:
                yield f"if they are real people, add up the rows over {quoted([key.column.name])}"

    def _name(self, row: int) -> str:
        texts = (key.column.texts[key.column.codes[row]] for key in self._keys)
        return quoted([" & ".join(filter(None, texts))])


def _measured_key(column: Column) -> Key:
    """A number is a real class or score. Among words, only its name shows that one is a total."""
    numbers = set(np.flatnonzero(~np.isnan(column.figures)).tolist())
    numbers |= {code for code, text in enumerate(column.texts) if _is_signed(text)}
    has_one_word = len(column.values) - len(numbers) == 1
    return Key(column, "measured", numbers, CERTAIN if has_one_word else math.inf)


def _is_signed(text: str) -> bool:
    return text[:1] in ("-", "\u2212") and text[1:2].isdigit()


def _may_name_total(column: Column) -> bool:
    return mentions_total("\n".join([value for value in column.values if isinstance(value, str)]))


def _finite(figures: Floats) -> Floats:
    """A figure that cannot be read is refused elsewhere, unless its row is excluded."""
    return np.where((figures >= 0) & (figures < 2**53), figures, 0)


def _labels(finding: Finding) -> str:
    shown = []
    for key, codes in finding.labels.items():
        texts = sorted({key.column.texts[code] for code in codes})
        values = quoted(texts, 3, "or") if any(texts) else "a blank"
        shown.append(f"{values} in the column {quoted([key.column.name])}")
    return " or ".join(shown)


def _figures(figures: Floats, verb: str) -> str:
    if len(figures) == 1:
        return counted(figures[0], "person", "people")
    return f"{figures[1]:,.0f}{verb} of {figures[0]:,.0f}"
