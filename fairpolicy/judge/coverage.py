"""Whether a grouping covers enough of the people for any rule on it to pass.

Rows are lost in three ways: their group is unknown, they are dropped as incomplete, or the policy
excludes them. The census counts the rows of each group before any was dropped or excluded.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.cells import doubts
from fairpolicy.cells.dataset import (
    DROPPED,
    EXCLUDED,
    WEIGHTLESS,
    Attribute,
    Cells,
    Dataset,
    excluded_by,
)
from fairpolicy.cells.doubts import Loss, Obstacle
from fairpolicy.cells.panel import Panel
from fairpolicy.judge import obstacles
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import TOLERANCE, Condition
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, grouping_names, match_key
from fairpolicy.measures.sums import NEGATIVES, POSITIVES, SIZE


class Headcount(NamedTuple):
    """What became of the rows that were read. Each is counted once."""

    excluded: int
    unknown: int
    ignored: int
    judged: int


class _WholeCensus(NamedTuple):
    """The census with all strata together. A group `is_judged` unless it is ignored everywhere."""

    panel: Panel
    is_judged: Mask


class _StrataCensus(NamedTuple):
    """The census by stratum. Without strata, both masks are false for every group."""

    panel: Panel
    # These groups are not ignored, and their stratum is judged now or would be with all its rows.
    is_judged: Mask
    # These groups are not ignored, and their stratum is judged now.
    in_judged_stratum: Mask


class Coverage:
    def __init__(self, policy: TypedPolicy, scope: Scope) -> None:
        self._policy = policy
        self._scope = scope
        self._panel = scope.panel
        self._cells = scope.panel.cells
        self._attributes = [*scope.panel.grouping, *scope.panel.within]
        self.grouping = grouping_names(scope.panel.grouping)
        self.unknown = self._cells.unknown_people(self._attributes) + scope.panel.unmatched
        self.allows_unknown = not any(self._unknown_past_cap(self.unknown))

    def obstacles(self, condition: Condition, cells: Cells) -> list[Obstacle]:
        """What stands against a pass of the condition, where `cells` are those of one cut-off."""
        read = obstacles.read_by(condition, self._panel.grouping, cells)
        standing = [*self.on_every_rule, *self._of_controls(condition.controlled)]
        if not condition.reads_only_counts:
            standing += self._of_limits
        symptoms = obstacles.of_inputs(self._policy, cells)
        standing += (symptom for symptom in symptoms if symptom.touches(read))
        standing += obstacles.without_events(condition, cells)
        standing += obstacles.on_trust(condition, cells)
        return standing

    @cached_property
    def on_every_rule(self) -> list[Obstacle]:
        standing = [*self._unknown_past_cap(self.unknown), *self._expected_absent(self._attributes)]
        if self._cells.census:
            standing += [*self._excluded_past_caps(), *self._dropped_groups()]
        return [*standing, *obstacles.of_groups(self._policy, self._scope)]

    def headcount(self) -> Headcount | None:
        """It is None for a frame without sizes."""
        people = self._cells.people
        if people is None:
            return None
        ignored = self._scope.ignored_people()
        judged = people - self.unknown - ignored
        return Headcount(self._cells.excluded, self.unknown, ignored, judged)

    def excluded_in_all(self, statement: int) -> Loss:
        """The rows that the policy's `exclude` of that number matches, out of all rows."""
        sums = self._census.panel.cells.sums
        return Loss("all", round(sums[excluded_by(statement)].sum()), round(sums[SIZE].sum()))

    def excluded_by_group(self, statement: int) -> list[Loss]:
        """What one `exclude` takes from each group. Of subgroups, only the judged are listed."""
        if self._panel.overlaps:
            return self._excluded_from_judged(statement)
        return self._excluded_from_all(statement)

    @cached_property
    def _of_limits(self) -> list[Obstacle]:
        return list(obstacles.of_limits(self._policy, self._scope))

    def _of_controls(self, controls: tuple[str, ...]) -> Iterator[Obstacle]:
        """A row with a blank control is unknown to the rules that read that control."""
        if controls and self.allows_unknown:
            unknown = self._cells.unknown_people([*self._attributes, *controls])
            yield from self._unknown_past_cap(unknown, controls)
        yield from self._expected_absent(controls)
        yield from obstacles.of_attributes(self._policy, self._cells, controls)

    def _unknown_past_cap(self, unknown: int, controls: tuple[str, ...] = ()) -> Iterator[Obstacle]:
        ignore = self._policy.ignore_unknown
        people = self._cells.people or 0
        if unknown and not (ignore and unknown / people <= ignore.share + TOLERANCE):
            yield doubts.UnknownRows(unknown, people, ignore.share if ignore else None, controls)

    def _expected_absent(self, attributes: Sequence[str]) -> Iterator[Obstacle]:
        for expect in self._policy.expects:
            if match_key(expect.attribute) in grouping_key(attributes):
                (position,) = self._cells.positions([expect.attribute])
                present = set(self._cells.codes[:, position].tolist())
                labels = self._cells.attributes[position].labels
                if absent := [label for code, label in enumerate(labels) if code not in present]:
                    yield doubts.ExpectedAbsent(expect.attribute, tuple(absent))

    def _dropped_groups(self) -> Iterator[Obstacle]:
        census = self._census
        grouping = tuple(self.grouping)
        # Rows of weight 0 are dropped when a table is read, but older stored sums still hold them.
        if rows := round(census.panel.cells.sums[WEIGHTLESS].sum()):
            yield doubts.ZeroWeights(rows)
        losses = _dropped_rows(census.panel, census.is_judged)
        if gone := tuple(loss for loss in losses if loss.rows == loss.of):
            yield doubts.GroupDropped(grouping, gone)
        cap = self._policy.ignore_unknown.share if self._policy.ignore_unknown else 1.0
        if thinned := tuple(loss for loss in losses if loss.rows < loss.of and _past(loss, cap)):
            yield doubts.GroupDropped(grouping, thinned, cap)
        # A cap on a group in all strata together would let one stratum lose the whole of it.
        losses = _dropped_rows(self._strata_census.panel, self._strata_census.is_judged)
        if gone := tuple(loss for loss in losses if loss.rows == loss.of):
            yield doubts.GroupDropped(grouping, gone)

    def _excluded_past_caps(self) -> Iterator[Obstacle]:
        for statement, exclusion in enumerate(self._policy.exclusions):
            losses = [
                self.excluded_in_all(statement),
                *self._excluded_from_judged(statement),
                *self._excluded_from_ignored(statement),
                *self._excluded_from_a_stratum(statement),
            ]
            if past_cap := tuple(loss for loss in losses if _past(loss, exclusion.share)):
                yield doubts.ExcludedPastCap(exclusion.text, exclusion.share, past_cap)

    def _excluded_from_all(self, statement: int) -> list[Loss]:
        """The loss of each group that has rows. That of the rows of unknown group comes last."""
        panel = self._census.panel
        excluded = excluded_by(statement)
        lost, sizes = (
            panel.total(count).round().astype(int).tolist() for count in (excluded, SIZE)
        )
        losses = [
            Loss("group", rows, size, names)
            for names, rows, size in zip(panel.names, lost, sizes, strict=True)
        ]
        losses.append(Loss("unknown", round(panel.unknown(excluded)), round(panel.unknown(SIZE))))
        return [loss for loss in losses if loss.of]

    def _excluded_from_judged(self, statement: int) -> list[Loss]:
        is_judged = [*self._census.is_judged.tolist(), True]
        return list(compress(self._excluded_from_all(statement), is_judged))

    def _excluded_from_ignored(self, statement: int) -> Iterator[Loss]:
        """The ignored groups count as one, once they lose enough rows to make a judged group.

        Otherwise a name for each of its rows would free a whole group from the cap.
        """
        grouping = self._panel.grouping
        partitions = [(name,) for name in grouping] if self._panel.overlaps else [grouping]
        for partition in partitions:
            scope = Scope(self._policy, self._census.panel.cells, partition)
            is_ignored = ~_are_kept(scope.ignored)
            rows = round(scope.panel.total(excluded_by(statement))[is_ignored].sum())
            if rows and self._would_be_judged(rows, scope.panel, is_ignored):
                size = round(scope.panel.total(SIZE)[is_ignored].sum())
                yield Loss("ignored", rows, size, tuple(partition))

    def _excluded_from_a_stratum(self, statement: int) -> Iterator[Loss]:
        """The cap is on a group in all strata, but no stratum may lose the whole of one."""
        panel = self._strata_census.panel
        sizes = panel.total(SIZE).round()
        is_gone = panel.total(excluded_by(statement)) == sizes
        for group in np.flatnonzero(self._strata_census.in_judged_stratum & is_gone).tolist():
            yield _loss_of(panel, group, sizes[group], sizes[group])

    def _would_be_judged(self, rows: int, panel: Panel, among: Mask) -> bool:
        """Tries a group of so many `rows`, with as many of each outcome as it could have."""
        sums = {}
        for count in (SIZE, POSITIVES, NEGATIVES):
            in_group = min(rows, panel.total(count)[among].sum())
            sums[count] = np.array([in_group, panel.total(count).sum() - in_group], dtype=float)
        cells = Cells((Attribute("side", ("group", "rest")),), np.array([[0], [1]]), sums)
        return Scope(self._policy, cells, ("side",)).ignored[0] is None

    @cached_property
    def _census(self) -> _WholeCensus:
        whole = self._scope_of_census(within=())
        judged = set[tuple[str, ...]]()
        for scope in (whole, self._scope_of_census(self._panel.within), self._scope):
            judged.update(compress(scope.panel.keys, _are_kept(scope.ignored)))
        is_judged = np.array([key in judged for key in whole.panel.keys], dtype=bool)
        return _WholeCensus(whole.panel, is_judged)

    @cached_property
    def _strata_census(self) -> _StrataCensus:
        census = self._scope_of_census(self._panel.within)
        panel = census.panel
        if not panel.within:
            nobody = np.zeros(panel.length, dtype=bool)
            return _StrataCensus(panel, nobody, nobody)
        judged_now = compress(self._panel.strata, _are_kept(self._scope.strata_ignored))
        keys = set(map(_stratum_key, judged_now))
        is_judged_now = np.array([_stratum_key(stratum) in keys for stratum in panel.strata], bool)
        in_judged_stratum = _are_kept(census.ignored) & is_judged_now[panel.stratum_of]
        is_judged = _are_kept(census.reasons()) | in_judged_stratum
        return _StrataCensus(panel, is_judged, in_judged_stratum)

    def _scope_of_census(self, within: Sequence[str]) -> Scope:
        assert self._cells.census is not None
        return Scope(self._policy, self._cells.census, self._panel.grouping, within)


def doubts_about_data(
    policy: TypedPolicy, coverages: Iterable[Coverage], dataset: Dataset
) -> Iterator[Obstacle]:
    """The obstacles that lie in the groups and the columns, whatever the rules are."""
    for coverage in coverages:
        yield from coverage.on_every_rule
    for cells in dataset.by_cutoff:
        yield from obstacles.of_inputs(policy, cells)


def _are_kept(reasons_to_ignore: Sequence[str | None]) -> Mask:
    return np.array([because is None for because in reasons_to_ignore], dtype=bool)


def _stratum_key(stratum: dict[str, str]) -> tuple[str, ...]:
    return tuple(map(match_key, stratum.values()))


def _past(loss: Loss, cap: float) -> bool:
    return loss.rows > (cap + TOLERANCE) * loss.of


def _dropped_rows(census: Panel, is_judged: Mask) -> list[Loss]:
    """The losses of the judged groups, among the rows that the policy does not exclude."""
    dropped = census.total(DROPPED)
    sizes = census.total(SIZE) - census.total(EXCLUDED)
    groups = np.flatnonzero(is_judged & (dropped > 0)).tolist()
    return [_loss_of(census, group, dropped[group], sizes[group]) for group in groups]


def _loss_of(panel: Panel, group: int, rows: float, size: float) -> Loss:
    stratum = tuple(panel.strata[panel.stratum_of[group]].items())
    return Loss("group", rows, size, panel.names[group], stratum)
