"""The third stage: each measured bucket gets its cell, and its side of each cut-off."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairpolicy._arrays import Ints, Mask, add_up, combinations
from fairpolicy.inputs.buckets import Buckets
from fairpolicy.inputs.criteria import Cut
from fairpolicy.inputs.tabulate.aggregate import Aggregated
from fairpolicy.inputs.tabulate.groups import GroupCoder
from fairpolicy.inputs.tabulate.lists import with_places
from fairpolicy.inputs.tabulate.plan import TablePlan
from fairpolicy.inputs.tabulate.positives import Positives, learn_positives
from fairpolicy.inputs.tabulate.score_counts import count_scores
from fairpolicy.inputs.tabulate.shapes.count_tables import refuse_forgotten_count
from fairpolicy.inputs.tabulate.top import Top
from fairpolicy.inputs.tabulate.validate import Validated, is_measurable, validate
from fairpolicy.inputs.values import BadValues
from fairpolicy.language.names import match_key
from fairpolicy.measures.ranks import ScoreCounts


@dataclass(frozen=True)
class CellCoding:
    coders: Mapping[str, GroupCoder]  # by attribute
    codes: Ints  # a row for each cell, and a column for each attribute
    cell: Ints  # the cell of each measured bucket

    def stratum_of_cell(self, strata: Sequence[str]) -> Ints:
        """Numbers the combinations of those attributes from 0."""
        attributes = [*map(match_key, self.coders)]
        positions = [attributes.index(match_key(name)) for name in strata]
        return combinations(self.codes[:, positions])[1]


@dataclass(frozen=True)
class Classified:
    """The masks of the `cuts` are over the measured buckets, or if `by_rank` over the `scores`."""

    validated: Validated
    coding: CellCoding
    positives: Positives
    scores: ScoreCounts | None
    cuts: list[Cut]
    by_rank: bool

    @property
    def table(self) -> Aggregated:
        return self.validated.table

    @property
    def plan(self) -> TablePlan:
        return self.table.plan

    @property
    def measured(self) -> Buckets:
        return self.validated.measured


def classify(validated: Validated) -> Classified:
    table, plan = validated.table, validated.table.plan
    if plan.thresholded and (rank := plan.roles.criteria["y_pred"].rank_in_lists):
        validated = validate(with_places(table, rank))
    coding = _code_cells(validated)
    positives = learn_positives(table, validated.measured)
    top = _top_of(plan, coding)
    scores = None
    if plan.needs.ranks or plan.needs.median or top:
        scores = _count_scores(validated, coding, positives, top)
    if top and scores:
        cuts = top.cuts(scores, plan.policy.confidence)
    else:
        cuts = positives.cuts(validated.measured)
    # This screen only has a suspicion to report, so it comes after all that find a sure fault.
    if not plan.settings.count:
        refuse_forgotten_count(table.query, table.buckets)
    return Classified(validated, coding, positives, scores, cuts, by_rank=top is not None)


def _code_cells(validated: Validated) -> CellCoding:
    coders = {name: _coder(validated, name) for name in validated.table.plan.attributes}
    codes = np.empty((len(validated.measured), len(coders)), np.int32, order="F")
    for column, coder in zip(codes.T, coders.values(), strict=True):
        column[:] = coder.codes[validated.is_measured]
    distinct, cell = combinations(codes)
    return CellCoding(coders, distinct.astype(np.intp), cell)


def _coder(validated: Validated, attribute: str) -> GroupCoder:
    table, kept = validated.table, validated.kept
    values = table.query.values_of(attribute, kept)
    treatment = table.plan.treatments[attribute]
    try:
        if treatment.expect and not validated.is_measured.all():
            # `expect` holds of dropped rows too, although they make no groups.
            GroupCoder(attribute, values, kept.people, treatment)
        return GroupCoder(attribute, values, kept.people * validated.is_measured, treatment)
    except BadValues as bad:
        raise table.values_error(table.plan.attributes[attribute], bad) from None


def _top_of(plan: TablePlan, coding: CellCoding) -> Top | None:
    rank = plan.roles.criteria["y_pred"].rank
    if not (rank and plan.thresholded):
        return None
    return Top(rank, coding.stratum_of_cell(plan.layout.strata))


def _count_scores(
    validated: Validated, coding: CellCoding, positives: Positives, top: Top | None
) -> ScoreCounts:
    """Queries the table again, and refuses it if the same people do not come back."""
    table, measured = validated.table, validated.measured
    query, plan = table.query, table.plan

    def classify_again(buckets: Buckets) -> tuple[Buckets, Ints, Mask, Mask]:
        buckets = table.wanted(buckets)
        buckets = buckets.take(table.is_kept(buckets) & is_measurable(plan, buckets))
        codes = [
            coder.encode(query.values_of(attribute, buckets))
            for attribute, coder in coding.coders.items()
        ]
        cells, index = combinations(np.vstack([coding.codes, np.column_stack(codes)]))
        if len(cells) > len(coding.codes):
            raise query.changed()
        cell = index[len(coding.codes) :]
        return buckets, cell, positives.labels(buckets), positives.baseline(buckets)

    def must_be_exact(counts: ScoreCounts) -> Iterator[int]:
        if plan.needs.median:
            yield counts.median_at()
        if top:
            yield from top.at_edges(counts)

    scores = count_scores(query, measured, validated.read.rows.sum(), classify_again, must_be_exact)
    cell = np.concatenate([scores.cell, coding.cell])
    surplus = add_up(cell, np.concatenate([scores.people, -measured.people]), 0)
    if (abs(surplus) > 0.5).any():
        raise query.changed()
    return scores
