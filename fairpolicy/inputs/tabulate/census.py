"""The people of all rows by group, with how many of each were left out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats, Mask, add_up, combinations
from fairpolicy.cells.dataset import DROPPED, Cells, excluded_by
from fairpolicy.errors import counted, listing, printable, quoted
from fairpolicy.inputs.buckets import FINITE, NOBODY, ZERO_WEIGHT, Buckets
from fairpolicy.inputs.tabulate.groups import GroupCoder, Treatment
from fairpolicy.inputs.values import as_text
from fairpolicy.language.catalog import is_built_in
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.measures.sums import SIZE, Statistic


def census_of(
    treatments: Mapping[str, Treatment],
    values: Mapping[str, Sequence[Any]],
    people: Floats,
    counts: Mapping[Statistic, Mask | Floats],
) -> Cells:
    """`values` has each attribute's cells, and `counts` the share of `people` in each statistic."""
    # With `exclude`, a value that is not expected counts as unknown. Otherwise excluded rows could
    # hide under many such values, in groups too small for any cap to hold of them.
    keeps_expect = excluded_by(0) in counts
    coders = []
    for name, cells in values.items():
        expect = treatments[name].expect if keeps_expect else None
        treatment = treatments[name]._replace(expect=expect, lenient=True)
        coders.append(GroupCoder(name, cells, people, treatment))
    has_people = people > 0
    codes, cell = combinations(np.column_stack([coder.codes for coder in coders])[has_people])
    heads = {SIZE: people} | {statistic: people * share for statistic, share in counts.items()}
    sums = {
        statistic: add_up(cell, count[has_people], len(codes)).round(6)
        for statistic, count in heads.items()
    }
    return Cells(tuple(coder.attribute for coder in coders), codes, sums)


def uncounted_notes(read: Buckets) -> Iterator[str]:
    """Notes on the rows of a table of counts that stand for nobody, and so are counted nowhere."""
    empty = read.rows[read.marked(NOBODY) & (read.people == 0)]
    if (empty > 1).any():  # One such row is merely an empty cell of the table.
        yield f"The count is 0 in {counted(empty.sum(), 'row')}, so nobody is judged there."
    if "count_state" in read and (unread := read.rows[~read.marked("count_state", FINITE)].sum()):
        yield f"The count was not read in {counted(unread, 'excluded row')}, where it is no number."


def dropped_notes(census: Cells, kept: Buckets) -> Iterator[str]:
    dropped = census.sums[DROPPED]
    if not dropped.any():
        return
    by_attribute = []
    for attribute, codes in zip(census.attributes, census.codes.T, strict=True):
        labels = ("(blank)", *attribute.labels)
        counts = zip(-add_up(codes + 1, dropped, len(labels)), labels, strict=True)
        most_first = [
            f"{-count:,.0f} {quoted([label])}" for count, label in sorted(counts) if count
        ]
        by_attribute.append(f"By {printable(attribute.name)}: {listing(most_first)}.")
    causes = ["a blank value"]
    if kept.marked(ZERO_WEIGHT).any():
        causes.append("a weight of 0")
    if kept.people[kept.marked(NOBODY)].any():
        causes.append("a 0 among counts that are only 0 or 1")
    why = listing(causes, last="or")
    rows = counted(dropped.sum(), "row")
    yield f"Dropped for {why}, and counted as unknown: {rows}. {' '.join(by_attribute)}"


def idle_notes(
    policy: TypedPolicy, census: Cells | None, values: Mapping[str, Sequence[Any]]
) -> Iterator[str]:
    """A statement that touches no row is often misspelt."""
    for statement, exclusion in enumerate(policy.exclusions):
        if census and not census.sums[excluded_by(statement)].any():
            condition = printable(exclusion.text)
            yield f"No row matches `exclude rows where {condition}`. Check its spelling."
    unseen = []
    for name, cells in values.items():
        seen = {match_key(as_text(value)) for value in set(cells)}
        listed = (value for merge in policy.merges_of(name) for value in merge.values)
        if lacking := [value for value in listed if match_key(value) not in seen]:
            unseen.append(f"{quoted(lacking, 20)} in {printable(name)}")
    if unseen and not is_built_in(policy):  # A built-in's lists are meant for any table.
        yield f"These merged values never occur: {'; '.join(unseen)}. Check their spelling."
