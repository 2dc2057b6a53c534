"""The people of all rows by group, with how many of each were left out."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats, Mask, add_up, combinations
from fairpolicy.cells.dataset import DROPPED, Cells, excluded_by
from fairpolicy.errors import counted, listing, printable, quoted
from fairpolicy.inputs.tabulate.buckets import FINITE, NOBODY, Buckets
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
    """`values` has each attribute's, and `counts` the share of `people` in each statistic."""
    # Excluded rows under names that are not expected would be small groups, which no cap holds of.
    excludes = excluded_by(0) in counts
    lenient = {
        name: own._replace(expect=own.expect if excludes else None, lenient=True)
        for name, own in treatments.items()
    }
    coders = [GroupCoder(name, own, people, lenient[name]) for name, own in values.items()]
    codes, cell = combinations(np.column_stack([coder.codes for coder in coders])[people > 0])
    each = {SIZE: people} | {statistic: people * mask for statistic, mask in counts.items()}
    sums = {name: add_up(cell, own[people > 0], len(codes)).round(6) for name, own in each.items()}
    return Cells(tuple(coder.attribute for coder in coders), codes, sums)


def uncounted_notes(read: Buckets) -> Iterator[str]:
    """On the rows of a table of counts that stand for nobody, and so are in no account."""
    empty = read.rows[read.marked(NOBODY) & (read.people == 0)]
    if (empty > 1).any():  # one such row is merely an empty cell of the table
        yield f"The count is 0 in {counted(empty.sum(), 'row')}, so nobody is judged there."
    if "count_state" in read and (unread := read.rows[~read.marked("count_state", FINITE)].sum()):
        yield f"The count was not read in {counted(unread, 'excluded row')}, where it is no number."


def dropped_notes(census: Cells | None, kept: Buckets) -> Iterator[str]:
    if census is None or not (dropped := census.sums[DROPPED]).any():
        return
    said = []
    for attribute, codes in zip(census.attributes, census.codes.T, strict=True):
        labels = ("(blank)", *attribute.labels)
        counts = zip(-add_up(codes + 1, dropped, len(labels)), labels, strict=True)
        most_first = [
            f"{-count:,.0f} {quoted([label])}" for count, label in sorted(counts) if count
        ]
        said.append(f"By {printable(attribute.name)}: {listing(most_first)}.")
    causes = ["a blank value"]
    if kept.marked("weightless").any():
        causes.append("a weight of 0")
    if kept.people[kept.marked(NOBODY)].any():
        causes.append("a 0 among counts that are only 0 or 1")
    why, rows = listing(causes, last="or"), counted(dropped.sum(), "row")
    yield f"Dropped for {why}, and counted as unknown: {rows}. {' '.join(said)}"


def idle_notes(
    policy: TypedPolicy, census: Cells | None, values: Mapping[str, Sequence[Any]]
) -> Iterator[str]:
    """A statement that touches no row is often misspelt."""
    for at, exclusion in enumerate(policy.exclusions):
        if census and not census.sums[excluded_by(at)].any():
            said = f"No row matches `exclude rows where {printable(exclusion.text)}`."
            yield f"{said} Check its spelling."
    unseen = []
    for name, own in values.items():
        seen = {match_key(as_text(value)) for value in set(own)}
        listed = (value for merge in policy.merges_of(name) for value in merge.values)
        if lacking := [value for value in listed if match_key(value) not in seen]:
            unseen.append(f"{quoted(lacking, 20)} in {printable(name)}")
    if unseen and not is_built_in(policy):  # whose lists are meant for any table
        yield f"These merged values never occur: {'; '.join(unseen)}. Check their spelling."
