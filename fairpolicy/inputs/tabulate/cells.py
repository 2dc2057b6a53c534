"""The last stage: the measured buckets are added up into cells, once for each cut-off."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.cells.dataset import DROPPED, EXCLUDED, WEIGHTLESS, Cells, Dataset, excluded_by
from fairpolicy.inputs.buckets import Buckets
from fairpolicy.inputs.criteria import Cut
from fairpolicy.inputs.tabulate.answers import refuse_unanswered
from fairpolicy.inputs.tabulate.census import census_of, dropped_notes, idle_notes, uncounted_notes
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.inputs.tabulate.symptoms import constant_inputs, table_symptoms
from fairpolicy.inputs.tabulate.terms import term_totals
from fairpolicy.inputs.tabulate.validate import is_measurable
from fairpolicy.language.names import match_key
from fairpolicy.measures.sums import NEGATIVES, POSITIVES, SIZE, Rows, Statistic


def sum_cells(classified: Classified) -> Dataset:
    plan, validated, query = classified.plan, classified.validated, classified.table.query
    census = _census(classified)
    without_sums = Cells(
        tuple(coder.attribute for coder in classified.coding.coders.values()),
        classified.coding.codes,
        {},
        scores=classified.scores if plan.needs.ranks else None,
        dropped=round(validated.kept.people[~validated.is_measured].sum()),
        census=census,
        weighted=plan.reads("sample_weight"),
        clustered=bool(plan.policy.cluster and plan.needs.spread),
        paired=bool(plan.policy.pair),
        estimated=plan.policy.estimate.attribute if plan.policy.estimate else None,
        symptoms=table_symptoms(classified),
    )
    by_cutoff = tuple(_at_cutoff(classified, cut, without_sums) for cut in classified.cuts)
    notes = list(_notes(classified, census))
    if plan.policy.pair:
        from fairpolicy.inputs.tabulate.matched import set_notes

        notes += set_notes(classified, by_cutoff[0])
    # The source is asked last, because any query may add to its notes.
    return Dataset(by_cutoff, (*query.source.notes(), *notes), query.provenance())


def sums_by(
    classified: Classified, cut: Cut, statistics: Iterable[Statistic], index: Ints, count: int
) -> dict[Statistic, Floats]:
    """Sums the measured buckets into `count` entries of the caller's, in place of the cells."""
    rows = _as_rows(classified, cut, classified.measured)
    return {each: each.merged(each.of(rows), index, count) for each in statistics}


def _at_cutoff(classified: Classified, cut: Cut, without_sums: Cells) -> Cells:
    cells = replace(
        without_sums,
        sums=_sums(classified, cut),
        cutoff=cut.cutoff,
        alike=constant_inputs(classified, cut),
    )
    if cells.paired:
        from fairpolicy.inputs.tabulate.matched import set_sums

        return replace(cells, sums=cells.sums | set_sums(classified, cut, cells))
    if not cells.clustered:
        return cells
    from fairpolicy.inputs.tabulate.clusters import cluster_sums

    return replace(cells, sums=cells.sums | cluster_sums(classified, cut, cells))


def _sums(classified: Classified, cut: Cut) -> dict[Statistic, Floats]:
    plan, scores, coding = classified.plan, classified.scores, classified.coding
    measured_rows = _as_rows(classified, cut, classified.measured)

    def by_cell(
        statistic: Statistic, chosen: Mask = cut.chosen, rows: Rows = measured_rows
    ) -> Floats:
        cell = coding.cell
        if scores and statistic.reads("above_median"):
            rows, cell = scores.by_median(), scores.cell
        elif scores and classified.by_rank and statistic.reads("decision", "correct"):
            rows, cell = scores.by_decision(chosen), scores.cell
        return statistic.merged(statistic.of(rows), cell, len(coding.codes))

    has_labels = "y_true" in plan.needs.classes and classified.positives.is_known
    head_counts = [SIZE, POSITIVES, NEGATIVES] if has_labels else [SIZE]
    sums = {statistic: by_cell(statistic) for statistic in head_counts}
    if not plan.chances:  # Only estimated groups hold fractions of people.
        sums = {statistic: people.round() for statistic, people in sums.items()}
    needs, is_weighted = classified.positives.needs, plan.reads("sample_weight")
    for statistic in (*needs.statistics(is_weighted), *needs.pairings(is_weighted)):
        sums[statistic] = by_cell(statistic)
        if statistic.reads("decision", "correct"):
            for side, chosen in enumerate(cut.nearby):
                sums[statistic.nearby(side)] = by_cell(statistic, chosen)
    if plan.chances:
        for index, group in enumerate(plan.chances.groups):
            rows = _as_rows(classified, cut, plan.chances.times_chance(classified.measured, index))
            for statistic in plan.statistics:
                if statistic.term.merge == "sum":
                    sums[statistic.times_chance(group)] = by_cell(statistic, rows=rows)
    return sums


def _as_rows(classified: Classified, cut: Cut, buckets: Buckets) -> Rows:
    """`buckets` are those that are measured, or the same with other sums."""
    plan, positives = classified.plan, classified.positives
    if classified.by_rank:  # Its cut is over the scores, so the buckets get one that chooses none.
        (cut,) = positives.cuts(buckets)
    facts = positives.facts(classified.measured, cut)
    for fault in plan.own_metrics.faults(classified.measured, facts):
        raise classified.table.buckets_error(classified.measured.take(fault.buckets), *fault[1:])
    refuse_unanswered(classified.table, classified.measured, facts)
    total = partial(term_totals, plan, buckets, facts)
    bins = buckets.floats("bin") if "bin" in buckets else None
    return Rows(facts, total, bins, plan.roles.low_is_good)


def _census(classified: Classified) -> Cells | None:
    """The people of all rows by group. None if no row is left out, and no `exclude` could."""
    plan, query, read = classified.plan, classified.table.query, classified.validated.read
    is_excluded = query.exclusions.removed(read)
    is_dropped = ~is_excluded & ~is_measurable(plan, read)
    if not plan.policy.exclusions and not read.people[is_dropped].any():
        return None
    # An outcome that is in doubt counts as both, so that no group is ignored for lack of it.
    label = classified.positives.labels(read)
    is_in_doubt = ~classified.positives.has_label(read)
    masks = {
        EXCLUDED: is_excluded,
        DROPPED: is_dropped,
        # Rows of no weight count as dropped. The statistic stays because fingerprints hash it.
        WEIGHTLESS: np.zeros(len(read), bool),
        POSITIVES: label | is_in_doubt,
        NEGATIVES: ~label | is_in_doubt,
    }
    for statement, matches in enumerate(query.exclusions.matches(read)):
        masks[excluded_by(statement)] = matches
    values = {name: query.values_of(name, read) for name in plan.attributes}
    return census_of(plan.treatments, values, read.people, masks)


def _notes(classified: Classified, census: Cells | None) -> Iterator[str]:
    plan, table, validated = classified.plan, classified.table, classified.validated
    if table.totals:
        yield from table.totals.notes()
    for coder in classified.coding.coders.values():
        yield from coder.notes
    yield from classified.positives.notes
    if plan.thresholded and "y_pred" in map(match_key, plan.unread):
        yield 'The decisions come from the threshold; the column "y_pred" was not read.'
    yield from plan.unknowns.notes()
    yield from uncounted_notes(validated.read)
    if census and not plan.late:
        yield from dropped_notes(census, validated.kept)
    merged = [name for name in plan.attributes if plan.policy.merges_of(name)]
    values = {name: table.query.values_of(name, validated.read) for name in merged}
    yield from idle_notes(plan.policy, census, values)
