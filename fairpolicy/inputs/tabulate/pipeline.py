"""A table to its cells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up, combinations
from fairpolicy.cells.dataset import DROPPED, EXCLUDED, WEIGHTLESS, Cells, Dataset, excluded_by
from fairpolicy.cells.doubts import RowSymptom, ZeroWeights
from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.cells.panel import Panel
from fairpolicy.errors import DataError
from fairpolicy.inputs.roles import Roles
from fairpolicy.inputs.sources.source import Source
from fairpolicy.inputs.tabulate import screening
from fairpolicy.inputs.tabulate.buckets import NOBODY, Buckets
from fairpolicy.inputs.tabulate.census import census_of, dropped_notes, idle_notes, uncounted_notes
from fairpolicy.inputs.tabulate.clusters import Measured, cluster_sums
from fairpolicy.inputs.tabulate.groups import GroupCoder, Treatment
from fairpolicy.inputs.tabulate.positives import Cut, Positives
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.tabulate.score_counts import count_scores
from fairpolicy.inputs.tabulate.shapes import count_tables
from fairpolicy.inputs.tabulate.shapes.totals import Totals
from fairpolicy.inputs.tabulate.symptoms import symptoms
from fairpolicy.inputs.tabulate.top import Top
from fairpolicy.inputs.values import BadValues
from fairpolicy.language.expressions import Comparison, walk
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.language.rows import Rank
from fairpolicy.measures.ranks import ScoreCounts
from fairpolicy.measures.sums import NEGATIVES, POSITIVES, SIZE, Rows, Statistic


class NoRowsError(DataError):
    pass


def tabulate(
    source: Source,
    policy: TypedPolicy,
    layout: Layout,
    needs: Needs,
    roles: Roles,
    whole_counts: bool = True,
) -> Dataset:
    query = Query(source, policy, layout, needs, roles)
    return Tabulation(query, policy, layout, whole_counts).dataset()


class Tabulation:
    """The buckets go from those `_read`, to those `_kept` by `exclude`, to those `_measured`.

    A caller that wants only some of the query's `buckets` gives those, and what `select`s them.
    """

    def __init__(
        self,
        query: Query,
        policy: TypedPolicy,
        layout: Layout,
        whole_counts: bool,
        buckets: Buckets | None = None,
        select: Callable[[Buckets], Buckets] = lambda own: own,
    ) -> None:
        self._select = select
        self._query, self._policy, self._settings = query, policy, query.roles.settings
        form = self._settings.date_format
        self._treatments = {name: Treatment.of(policy, name, form) for name in query.aliases}
        self._layout = layout
        self._all = query.sums(layout.has_subgroups) if buckets is None else buckets
        self._totals = Totals(query, policy, self._all)
        if whole_counts and self._totals.mark():
            self._all = select(query.sums(layout.has_subgroups))
        self._screen(self._all, whole_counts)
        self._is_measured = self._measurable(self._kept)
        self._measured = self._kept.take(self._is_measured)
        if not len(self._measured):
            which = "complete rows" if self._kept.people.sum() else "rows"
            left = " that the policy does not exclude" if len(self._kept) < len(self._read) else ""
            raise NoRowsError(
                f"{query.source.name} has no {which}{left}", "check that it is the table you meant"
            )
        self._coders = {name: self._coder(name) for name in query.aliases}
        codes = np.empty((len(self._measured), len(self._coders)), np.int32, order="F")
        for column, coder in zip(codes.T, self._coders.values(), strict=True):
            column[:] = coder.codes[self._is_measured]
        distinct, self._cell = combinations(codes)
        self._codes = distinct.astype(np.intp)
        self._positives, self._top = Positives(query, self._measured), None
        if query.thresholded and isinstance(query.roles.decision, Rank):
            keys = [*map(match_key, layout.attributes)]
            strata = [keys.index(match_key(name)) for name in layout.strata]
            self._top = Top(query.roles.decision, combinations(self._codes[:, strata])[1])

    def dataset(self) -> Dataset:
        query, measured, needs, scores = self._query, self._measured, self._query.needs, None
        if needs.ranks or needs.median or self._top:
            scores = count_scores(
                query, measured, self._read.rows.sum(), self._classify, self._exact
            )
            people = np.concatenate([scores.people, -measured.people])
            if (abs(add_up(np.concatenate([scores.cell, self._cell]), people, 0)) > 0.5).any():
                raise query.changed()
        cuts = list(self._positives.cuts(measured))
        if self._top and scores:
            cuts = self._top.cuts(scores, self._policy.confidence)
        if not self._settings.count:
            count_tables.refuse_forgotten_count(query, self._all)
        census = self._census()
        shared = Cells(
            tuple(coder.attribute for coder in self._coders.values()),
            self._codes,
            {},
            scores=scores if needs.ranks else None,
            dropped=round(self._kept.people[~self._is_measured].sum()),
            census=census,
            weighted="weight" in measured,
            clustered=bool(self._policy.cluster and needs.spread),
            estimated=self._policy.estimate.attribute if self._policy.estimate else None,
        )
        shared = replace(shared, symptoms=self._symptoms(cuts, scores))
        by_cutoff = tuple(self._at_cutoff(shared, cut, scores) for cut in cuts)
        own = list(self._notes(census))  # which may query the source
        notes = (*query.source.notes(), *own)
        return Dataset(by_cutoff, notes, query.provenance())

    def _at_cutoff(self, shared: Cells, cut: Cut, scores: ScoreCounts | None) -> Cells:
        sums = self._sums(cut, scores)
        cells = replace(shared, sums=sums, cutoff=cut.cutoff, alike=self._alike(cut))
        if cells.clustered:
            facts, buckets = self._positives.facts(self._measured, cut), self._measured
            median = float(scores.low[scores.median_at()]) if scores else None
            measured = Measured(
                self._all, self._counted(self._all), buckets, self._cell, facts, median
            )
            nodes = walk(*self._policy.checked)
            with_rest = any(isinstance(n, Comparison) and n.kind == "one_vs_rest" for n in nodes)
            for grouping in self._layout.groupings:
                panel = Panel(cells, grouping, self._layout.strata)
                sums |= cluster_sums(self._query, measured, panel, with_rest)
        return cells

    def _screen(self, buckets: Buckets, whole_counts: bool) -> None:
        query = self._query
        screening.screen_counts(query, buckets)
        self._read = buckets.take(~self._totals.among(buckets))
        screening.refuse_unreadable(query, self._read)
        kept = buckets.take(~query.exclusions.removed(buckets))
        self._kept = kept.take(~self._totals.among(kept))
        screening.screen(query, self._kept, {*query.numbers, *query.classes})
        screening.refuse_other_scale(query, self._kept)
        screening.refuse_unsound_chances(query, self._kept)
        if whole_counts:
            screening.refuse_bad_counts(query, buckets, kept)
            count_tables.refuse_summary(query, self._kept)
        self._on_totals = self._totals.check(kept, whole_counts)
        if query.chances:
            self._read, self._kept = map(query.chances.shared, (self._read, self._kept))
        self._matches = query.exclusions.matches(self._read)

    def _measurable(self, buckets: Buckets) -> Mask:
        counts = ~buckets.marked("weightless") & ~buckets.marked(NOBODY)
        return screening.complete(self._query, buckets) & counts

    def _coder(self, name: str) -> GroupCoder:
        values, treatment = self._query.values_of(name, self._kept), self._treatments[name]
        try:
            if treatment.expect:  # it holds of dropped rows too
                GroupCoder(name, values, self._kept.people, treatment)
            return GroupCoder(name, values, self._kept.people * self._is_measured, treatment)
        except BadValues as bad:
            raise screening.placed(self._query, self._query.aliases[name], bad) from None

    def _counted(self, buckets: Buckets) -> Mask:
        left_out = self._totals.among(buckets) | self._query.exclusions.removed(buckets)
        return self._measurable(buckets) & ~left_out

    def _classify(self, buckets: Buckets) -> tuple[Buckets, Ints, Mask, Mask]:
        buckets = self._select(buckets)
        own = buckets.take(self._counted(buckets))
        codes = [coder.encode(self._query.values_of(n, own)) for n, coder in self._coders.items()]
        cells, index = combinations(np.vstack([self._codes, np.column_stack(codes)]))
        if len(cells) > len(self._codes):
            raise self._query.changed()
        positives = self._positives
        return own, index[len(self._codes) :], positives.labels(own), positives.baseline(own)

    def _exact(self, counts: ScoreCounts) -> Iterator[int]:
        if self._query.needs.median:
            yield counts.median_at()
        yield from self._top.at_edges(counts) if self._top else ()

    def _rows(self, cut: Cut, buckets: Buckets) -> Rows:
        """`buckets` are those that are measured, or the same with other sums."""
        own = next(self._positives.cuts(buckets)) if self._top else cut
        facts = self._positives.facts(self._measured, own)
        total = partial(self._query.total, buckets, label=facts["label"])
        bins = buckets.floats("bin") if "bin" in buckets else None
        return Rows(facts, total, bins, self._query.roles.low_is_good)

    def _sums(self, cut: Cut, scores: ScoreCounts | None) -> dict[Statistic, Floats]:
        query, measured = self._query, self._rows(cut, self._measured)

        def summed(own: Statistic, chosen: Mask = cut.chosen, rows: Rows = measured) -> Floats:
            cell = self._cell
            if scores and own.reads("above_median"):
                rows, cell = scores.by_median(), scores.cell
            elif scores and self._top and own.reads("decision", "correct"):
                rows, cell = scores.by_decision(chosen), scores.cell
            return own.merged(own.of(rows), cell, len(self._codes))

        has_labels = "y_true" in query.needs.classes and self._positives.is_known
        people = [SIZE, POSITIVES, NEGATIVES] if has_labels else [SIZE]
        sums = {own: summed(own) if query.chances else summed(own).round() for own in people}
        for own in (*query.statistics, *query.needs.pairings("weight" in self._measured)):
            sums[own] = summed(own)
            for side, chosen in enumerate(cut.nearby if own.reads("decision", "correct") else ()):
                sums[own.nearby(side)] = summed(own, chosen)
        if query.chances:
            added = [own for own in query.statistics if own.term.merge == "sum"]
            for at, group in enumerate(query.chances.groups):
                rows = self._rows(cut, query.chances.times_chance(self._measured, at))
                sums |= {own.times_chance(group): summed(own, rows=rows) for own in added}
        return sums

    def alike_among(self, sets_of_cells: Sequence[Mask]) -> list[list[frozenset[str]]]:
        """For each cut-off and each set, the inputs that are the same in all of its rows."""
        chosen = [own[self._cell] for own in sets_of_cells]
        return [
            [self._alike(cut, own) if own.any() else frozenset() for own in chosen]
            for cut in self._positives.cuts(self._measured)
        ]

    def _alike(self, cut: Cut, among: Mask | slice = slice(None)) -> frozenset[str]:
        query, own = self._query, self._measured
        alike = {
            role
            for role in {"y_pred", "y_score"}.intersection(query.numbers)
            if own.floats(f"min_{role}")[among].min() == own.floats(f"max_{role}")[among].max()
        }
        if "y_pred" in query.needs.classes:
            decisions = (cut.chosen if self._positives.is_known else own.classes("y_pred"))[among]
            alike |= {"y_pred"} if (decisions == decisions[0]).all() else set()
        if "y_baseline" in query.needs.classes and np.ptp(self._positives.baseline(own) + 0) == 0:
            alike.add("y_baseline")
        return frozenset(alike)

    def _census(self) -> Cells | None:
        read, query = self._read, self._query
        excluded, measurable = query.exclusions.removed(read), self._measurable(read)
        left_out = {EXCLUDED: excluded, DROPPED: ~excluded & ~measurable}
        left_out[WEIGHTLESS] = np.zeros(len(read), bool)  # they are dropped; fingerprints hash it
        if not (self._matches or any(read.people[mask].any() for mask in left_out.values())):
            return None
        # An outcome that is in doubt counts as both, so that no group is ignored for lack of it.
        label, doubtful = self._positives.labels(read), ~self._positives.has_label(read)
        masks = left_out | {POSITIVES: label | doubtful, NEGATIVES: ~label | doubtful}
        masks |= {excluded_by(at): matches for at, matches in enumerate(self._matches)}
        values = {name: query.values_of(name, read) for name in query.aliases}
        return census_of(self._treatments, values, read.people, masks)

    def _symptoms(self, cuts: list[Cut], scores: ScoreCounts | None) -> tuple[RowSymptom, ...]:
        measured = self._measured
        if scores and self._top:
            facts = [scores.by_decision(cut.chosen).facts for cut in cuts]
        else:
            facts = [self._positives.facts(measured, cut) for cut in cuts]
        found = list(symptoms(self._query, measured, self._positives.labels(measured), facts))
        if weightless := round(self._kept.people[self._kept.marked("weightless")].sum()):
            found.append(ZeroWeights(weightless))
        return tuple(found)

    def symptoms_among(self, sets_of_cells: Sequence[Mask]) -> list[tuple[RowSymptom, ...]]:
        """For each set, those that its rows show by themselves."""
        measured, positives, found = self._measured, self._positives, []
        labels = positives.labels(measured)
        facts = [positives.facts(measured, cut) for cut in positives.cuts(measured)]
        for cells in sets_of_cells:
            rows = np.flatnonzero(cells[self._cell])
            some = [{name: fact[rows] for name, fact in at_cutoff.items()} for at_cutoff in facts]
            shown = symptoms(self._query, measured.at(rows), labels[rows], some)
            found.append(tuple(shown) if len(rows) else ())
        return found

    def _notes(self, census: Cells | None) -> Iterator[str]:
        query = self._query
        yield from self._on_totals
        yield from (note for coder in self._coders.values() for note in coder.notes)
        yield from self._positives.notes
        if query.thresholded and "y_pred" in map(match_key, query.unread):
            yield 'The decisions come from the threshold; the column "y_pred" was not read.'
        yield from query.unknowns.notes()
        yield from uncounted_notes(self._read)
        yield from dropped_notes(None if query.late else census, self._kept)
        merged = (name for name in query.aliases if self._policy.merges_of(name))
        yield from idle_notes(
            self._policy, census, {n: query.values_of(n, self._read) for n in merged}
        )
