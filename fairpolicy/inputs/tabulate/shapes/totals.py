"""Totals and subtotals in a table of counts. Read as people, they would count people twice.

They are found among the rows themselves, and then marked in the engine by a key of the query. Those
that are certain are skipped. The others are refused, unless the policy excludes them.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import or_
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.inputs.buckets import SKIPPED, TOTAL_MARK, Buckets, among, first_met
from fairpolicy.inputs.tabulate.plan import TablePlan
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.tabulate.shapes.margins import CERTAIN, Key, Margins, TotalRows
from fairpolicy.inputs.tabulate.shapes.row_keys import (
    CodedColumn,
    blocks_of,
    completing,
    first_cells,
)
from fairpolicy.inputs.tabulate.shapes.total_names import mentions_total
from fairpolicy.language.expressions import Comparison, walk
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key

_MOST_ROWS = 100_000
_MOST_DOUBTS = 20


@dataclass(frozen=True)
class Totals:
    """The rows of a table of counts that add up others: surely if `skipped`, and else `doubts`."""

    table_name: str
    keys: Sequence[Key]
    figures: Floats  # each row's people, and beside them those selected if they are counted
    skipped: Sequence[TotalRows]
    doubts: Sequence[TotalRows]

    @property
    def doubts_by_mark(self) -> dict[int, TotalRows]:
        return dict(enumerate(self.doubts, SKIPPED + 1))

    def marked_in(self, query: Query) -> Query:
        """The query with the key `TOTAL_MARK`, which tells these rows from the others."""
        aliases: dict[str, str] = {}

        def has_label(findings: Sequence[TotalRows]) -> nw.Expr:
            labels: dict[str, list[Any]] = {}
            for finding in findings:
                for key, codes in finding.labels.items():
                    alias = aliases.setdefault(key.column.name, f"label{len(aliases)}")
                    labels.setdefault(alias, []).extend(key.column.values[code] for code in codes)
            return reduce(or_, (among(nw.col(alias), values) for alias, values in labels.items()))

        cases = [(has_label(self.skipped), SKIPPED)] if self.skipped else []
        cases += [(has_label([doubt]), mark) for mark, doubt in self.doubts_by_mark.items()]
        mark = first_met(cases)
        marking = query.with_key(TOTAL_MARK, mark, {alias: name for name, alias in aliases.items()})
        # An engine that compared the labels otherwise would leave a total among the people.
        with query.source.reading():
            marked = marking.frame.with_columns(mark=mark).filter(nw.col("mark") > 0)
            (rows,) = query.source.fetch(marked.select(rows=nw.len()))["rows"]
        if rows < sum(finding.rows.sum() for finding in (*self.skipped, *self.doubts)):
            raise query.changed()
        return marking

    def are_shown_by(self, kept: Buckets) -> bool:
        """Whether the buckets mark the totals that are skipped, and hold none that is in doubt."""
        if TOTAL_MARK not in kept:
            return not self.skipped
        return bool((kept.floats(TOTAL_MARK) <= SKIPPED).all())

    def notes(self) -> Iterator[str]:
        for finding in self.skipped:
            if (rows := finding.rows.sum()) == 1:
                name = self._name(int(finding.rows.argmax()))
                yield f"Skipped the row {name}, which equals the sum of its rows."
            else:
                labelled = f"{counted(rows, 'row')} with {_labels(finding)}"
                yield f"Skipped {labelled}, which equal the sums of other rows."

    def refusal(self, doubt: TotalRows, first_place: str | None = None) -> DataError:
        rows = f"the rows with {_labels(doubt)}"
        if first_place:
            rows += f" (first at {first_place})"
        if doubt.example:
            row, added = doubt.example
            problem = (
                f"{rows} seem to be totals, but the row {self._name(row)} has "
                f"{_figures(self.figures[row], ' selected')}, and the rows that it totals "
                f"{_figures(added, '')}"
            )
            fix = "add the rows that are missing, or correct or remove the total"
        elif doubt.kind == "tangled":
            problem = f"{rows} hold totals of the others, and cannot be skipped without losing more"
            fix = "give only the rows that total no others, with one for each combination of groups"
        else:
            problem = f"{rows} equal the sum of other rows, so they may be totals"
            fix = "if they are totals, remove them from the table or with `exclude`"
        if_real = dict.fromkeys(_ways_to_keep(doubt))
        return DataError(f"{self.table_name}: {problem}", "; ".join([fix, *if_real]))

    def _name(self, row: int) -> str:
        texts = (key.column.texts[key.column.codes[row]] for key in self.keys)
        return quoted([" & ".join(filter(None, texts))])


def find_totals(query: Query, buckets: Buckets) -> Totals:
    """A large table stays in its engine, so there the `buckets` stand for the rows."""
    is_small = buckets.rows.sum() <= _MOST_ROWS
    if is_small:
        columns, figures = _from_rows(query)
        is_small = len(figures) <= _MOST_ROWS  # The buckets may hold only some of the rows.
    if not is_small:
        columns, figures = _from_buckets(query, buckets)
    keys, others = _keys_among(query.plan, columns, len(figures))
    skipped: list[TotalRows] = []
    doubts: list[TotalRows] = []
    for finding in Margins(keys, others, figures).findings():
        if finding.kind == "certain":
            skipped.append(finding)
        else:
            doubts.append(finding)
        if len(doubts) > _MOST_DOUBTS:
            break
    totals = Totals(query.source.name, keys, figures, skipped, doubts)
    if len(doubts) > _MOST_DOUBTS:
        raise totals.refusal(doubts[0])
    return totals


def _from_rows(query: Query) -> tuple[dict[str, CodedColumn], Floats]:
    roles = query.plan.columns.roles
    counts = [roles[role] for role in ("count", "selected") if role in roles]
    cells, numbers = first_cells(query.source, _MOST_ROWS + 1, counts)
    figures = np.column_stack([Buckets({"rows": values}).rows for values in numbers])
    grouped = query.plan.columns.attributes.values()
    names = [name for name in cells if name not in counts or name in grouped]
    return {name: CodedColumn(name, cells[name]) for name in names}, _finite(figures)


def _from_buckets(query: Query, buckets: Buckets) -> tuple[dict[str, CodedColumn], Floats]:
    """Buckets that agree in their groups and classes make one row."""
    plan = query.plan
    cells = {plan.columns.roles[role]: buckets.columns[role] for role in plan.classes}
    for attribute, name in plan.columns.attributes.items():
        cells[name] = query.values_of(attribute, buckets)
    blocks = blocks_of((CodedColumn(name, cells[name]).codes for name in cells), len(buckets))
    counts = [buckets.people]
    if plan.reads("selected"):
        counts.append(buckets.people * buckets.floats("decision"))
    firsts = np.unique(blocks, return_index=True)[1].tolist()
    columns = {name: CodedColumn(name, [cells[name][first] for first in firsts]) for name in cells}
    return columns, np.column_stack([np.bincount(blocks, _finite(count)) for count in counts])


def _keys_among(
    plan: TablePlan, columns: dict[str, CodedColumn], rows: int
) -> tuple[list[Key], list[Key]]:
    """The columns that tell the rows apart, and the other unread ones."""
    keys = [
        _group_key(plan.policy, attribute, columns[name])
        for attribute, name in plan.columns.attributes.items()
    ]
    measured = dict.fromkeys(plan.columns.measured)
    keys += [_measured_key(columns[name]) for name in measured if name in columns]
    taken = {key.column.name for key in keys}
    unread = [
        Key(column, "unread")
        for name, column in columns.items()
        if name not in taken and len(column.values) > 1
    ]
    keys += [key for key in unread if _may_name_total(key.column) and key.named]
    if rows:
        added = completing([key.column for key in keys], [key.column for key in unread], rows)
        keys += [key for key in unread if key.column in added]
    return keys, [key for key in unread if key not in keys]


def _group_key(policy: TypedPolicy, attribute: str, column: CodedColumn) -> Key:
    expect = policy.expect_of(attribute)
    listed = grouping_key(expect.values) if expect else set()
    merged = policy.merged(attribute)
    real = {
        code
        for code, text in enumerate(column.texts)
        if match_key(merged.get(match_key(text)) or text) in listed
    }
    # If a real group that equals the others is skipped, no gap gets smaller. But shares get larger
    # and a test has fewer people, so a policy that reads those asks for twice the evidence.
    is_tested = any(
        isinstance(node, Comparison) and node.mode in ("p_value", "z")
        for node in walk(*policy.checked)
    )
    may_gain = is_tested or any(metric.reads_only_counts for metric in policy.metrics)
    return Key(column, "group", real, 2 * CERTAIN if may_gain else CERTAIN)


def _measured_key(column: CodedColumn) -> Key:
    """A number is a real class or score. Among words, only its name shows that one is a total."""
    numbers = set(np.flatnonzero(~np.isnan(column.figures)).tolist())
    numbers |= {code for code, text in enumerate(column.texts) if _is_signed(text)}
    has_one_word = len(column.values) - len(numbers) == 1
    return Key(column, "measured", numbers, CERTAIN if has_one_word else math.inf)


def _is_signed(text: str) -> bool:
    return text[:1] in ("-", "\u2212") and text[1:2].isdigit()


def _may_name_total(column: CodedColumn) -> bool:
    return mentions_total("\n".join([value for value in column.values if isinstance(value, str)]))


def _finite(figures: Floats) -> Floats:
    """A figure that cannot be read is refused elsewhere, unless its row is excluded."""
    return np.where((figures >= 0) & (figures < 2**53), figures, 0)


def _ways_to_keep(doubt: TotalRows) -> Iterator[str]:
    """What to do if the rows are no totals after all."""
    for key, codes in doubt.labels.items():
        if not any(key.column.texts[code] for code in codes):
            yield "if a blank means that the value is unknown, write a word for that"
        elif key.role == "group":
            yield "if it is a real group, list it in `expect`"
        elif key.role == "measured":
            yield "if it is a real class, write the classes as numbers"
        else:
            yield f"if they are real people, add up the rows over {quoted([key.column.name])}"


def _labels(finding: TotalRows) -> str:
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
