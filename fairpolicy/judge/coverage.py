"""Whether a grouping covers enough of the people for any rule on it to pass."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import compress

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.cells import doubts
from fairpolicy.cells.dataset import DROPPED, EXCLUDED, WEIGHTLESS, Attribute, Cells, excluded_by
from fairpolicy.cells.doubts import Loss, Obstacle
from fairpolicy.cells.panel import Panel
from fairpolicy.judge import obstacles
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import TOLERANCE, Condition
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, grouping_names, match_key
from fairpolicy.measures.sums import NEGATIVES, POSITIVES, SIZE
from fairpolicy.results.outcome import Account, Share


class Coverage:
    def __init__(self, policy: TypedPolicy, scope: Scope) -> None:
        self._policy, self._scope, self._panel, self._cells = (
            policy,
            scope,
            scope.panel,
            scope.panel.cells,
        )
        self.grouping = grouping_names(scope.panel.grouping)
        self._attributes = [*scope.panel.grouping, *scope.panel.within]
        self.unknown = self._cells.unknown_people(self._attributes)
        self.allows_unknown = not any(self._past_unknown(self.unknown))

    def obstacles(self, condition: Condition, cells: Cells) -> list[Obstacle]:
        """What stands against a pass of the condition, where `cells` are those of one cut-off."""
        roles = {role for metric in condition.metrics for role in metric.kind.inputs}
        return [
            *self.on_every_rule,
            *self._of_controls(condition.controlled),
            *([] if condition.reads_only_counts else self._of_limits),
            *(symptom for symptom in obstacles.of_inputs(cells) if symptom.touches(roles)),
            *obstacles.on_trust(condition, cells),
        ]

    @cached_property
    def on_every_rule(self) -> list[Obstacle]:
        found = [*self._past_unknown(self.unknown), *self._unexpected(self._attributes)]
        if self._cells.census:
            found += [*self._past_caps(), *self._dropped_groups()]
        return [*found, *obstacles.of_groups(self._policy, self._scope)]

    @cached_property
    def _of_limits(self) -> list[Obstacle]:
        return list(obstacles.of_limits(self._policy, self._scope))

    def _of_controls(self, controls: tuple[str, ...]) -> Iterator[Obstacle]:
        """A blank control is unknown, for the rules that read it."""
        if controls and self.allows_unknown:
            unknown = self._cells.unknown_people([*self._attributes, *controls])
            yield from self._past_unknown(unknown, controls)
        yield from self._unexpected(controls)
        yield from obstacles.of_attributes(self._policy, self._cells, controls)

    def _past_unknown(self, unknown: int, controls: tuple[str, ...] = ()) -> Iterator[Obstacle]:
        ignore, people = self._policy.ignore_unknown, self._cells.people or 0
        if unknown and not (ignore and unknown / people <= ignore.share + TOLERANCE):
            yield doubts.UnknownRows(unknown, people, ignore.share if ignore else None, controls)

    def _unexpected(self, attributes: Sequence[str]) -> Iterator[Obstacle]:
        for expect in self._policy.expects:
            if match_key(expect.attribute) in grouping_key(attributes):
                (at,) = self._cells.positions([expect.attribute])
                present = set(self._cells.codes[:, at].tolist())
                labels = self._cells.attributes[at].labels
                if lacking := [label for code, label in enumerate(labels) if code not in present]:
                    yield doubts.ExpectedAbsent(expect.attribute, tuple(lacking))

    def _dropped_groups(self) -> Iterator[Obstacle]:
        (census, is_judged), grouping = self._census, tuple(self.grouping)
        if rows := round(census.cells.sums[WEIGHTLESS].sum()):
            yield doubts.ZeroWeights(rows)  # in stored sums, where they were not dropped
        cap = self._policy.ignore_unknown.share if self._policy.ignore_unknown else 1.0
        losses = _dropped(census, is_judged)
        if gone := tuple(loss for loss in losses if loss.rows == loss.of):
            yield doubts.GroupDropped(grouping, gone)
        if thin := tuple(n for n in losses if n.of > n.rows > (cap + TOLERANCE) * n.of):
            yield doubts.GroupDropped(grouping, thin, cap)
        # A cap on a group in all strata together would let one stratum lose the whole of it.
        losses = _dropped(*self._census_of_strata[:2])
        if gone := tuple(loss for loss in losses if loss.rows == loss.of):
            yield doubts.GroupDropped(grouping, gone)

    def account(self) -> Iterator[Account]:
        """None for a frame without sizes."""
        if (people := self._cells.people) is not None:
            ignored = self._scope.ignored_people()
            excluded, judged = self._cells.excluded, people - self.unknown - ignored
            yield Account(self.grouping, people + excluded, excluded, self.unknown, ignored, judged)

    def shares(self, statement: int) -> list[Share]:
        """Of one `exclude`. Those of unknown group come last, if there are any."""
        panel, counts = self._census[0], (excluded_by(statement), SIZE)
        known = np.column_stack([panel.total(own) for own in counts])
        rest = [panel.unknown(own) for own in counts]
        names: list[list[str] | None] = [*map(list, panel.names), None]
        rows = zip(names, np.vstack([known, rest]).round().astype(int).tolist(), strict=True)
        return [Share(self.grouping, name, lost, size) for name, (lost, size) in rows if size]

    def listed_shares(self, statement: int) -> list[Share]:
        """Of subgroups, only those that the cap holds of."""
        shares = zip(self.shares(statement), [*self._census[1].tolist(), True], strict=False)
        return [own for own, counts in shares if counts or not self._panel.overlaps]

    def of_everyone(self, statement: int) -> tuple[int, int]:
        """The rows that one `exclude` matches, and all rows."""
        sums = self._census[0].cells.sums
        return round(sums[excluded_by(statement)].sum()), round(sums[SIZE].sum())

    @cached_property
    def _census(self) -> tuple[Panel, Mask]:
        """The groups of all rows, strata aside, and which of them are anywhere not ignored."""
        whole, kept = self._of_all_rows(()), set()
        for scope in (whole, self._of_all_rows(self._panel.within), self._scope):
            keys = zip(scope.panel.keys, scope.ignored, strict=True)
            kept |= {key for key, because in keys if because is None}
        return whole.panel, np.array([key in kept for key in whole.panel.keys], dtype=bool)

    @cached_property
    def _census_of_strata(self) -> tuple[Panel, Mask, Mask]:
        """The groups of all rows in each stratum, those not ignored, and those that are missed.

        A group is missed if it is not ignored, and its stratum is judged.
        """
        scope, now = self._of_all_rows(self._panel.within), self._scope
        strata = zip(now.panel.strata, now.strata_ignored, strict=True)
        judged = {tuple(map(match_key, own.values())) for own, why in strata if why is None}
        is_judged = [tuple(map(match_key, own.values())) in judged for own in scope.panel.strata]
        missed = np.array([why is None for why in scope.ignored], bool)
        missed &= np.array(is_judged, bool)[scope.panel.stratum_of] & bool(scope.panel.within)
        kept = np.array([why is None for why in scope.reasons()], bool) & bool(scope.panel.within)
        return scope.panel, kept | missed, missed

    def _of_all_rows(self, within: Sequence[str]) -> Scope:
        assert self._cells.census is not None
        return Scope(self._policy, self._cells.census, self._panel.grouping, within)

    def _of_ignored_groups(self, statement: int) -> Iterator[Loss]:
        """Pooled, once they lose enough rows to make a judged group.

        Otherwise a name for each of its rows would free a whole group from the cap.
        """
        census, grouping = self._census[0].cells, self._panel.grouping
        for own in [(name,) for name in grouping] if self._panel.overlaps else [grouping]:
            scope = Scope(self._policy, census, own)
            ignored = np.array([why is not None for why in scope.ignored], dtype=bool)
            rows = round(scope.panel.total(excluded_by(statement))[ignored].sum())
            if rows and self._would_judge(rows, scope.panel, ignored):
                size = round(scope.panel.total(SIZE)[ignored].sum())
                yield Loss("ignored", rows, size, tuple(own))

    def _would_judge(self, rows: int, panel: Panel, among: Mask) -> bool:
        """A group of so many `rows`, with as many of each outcome as it could have."""
        sums = {}
        for count in (SIZE, POSITIVES, NEGATIVES):
            own = min(rows, panel.total(count)[among].sum())
            sums[count] = np.array([own, panel.total(count).sum() - own], dtype=float)
        cells = Cells((Attribute("side", ("group", "rest")),), np.array([[0], [1]]), sums)
        return Scope(self._policy, cells, ("side",)).ignored[0] is None

    def _past_caps(self) -> Iterator[Obstacle]:
        for at, exclusion in enumerate(self._policy.exclusions):
            losses = [Loss("all", *self.of_everyone(at))]
            is_judged = [*self._census[1].tolist(), True]
            for share in compress(self.shares(at), is_judged):
                group = tuple(share.group or ())
                losses.append(Loss("group" if group else "unknown", share.rows, share.of, group))
            losses += self._of_ignored_groups(at)
            # The cap is of a group in all strata, but no stratum may lose the whole of one.
            panel, _, missed = self._census_of_strata
            sizes = panel.total(SIZE).round()
            for gone in np.flatnonzero(missed & (panel.total(excluded_by(at)) == sizes)).tolist():
                losses.append(_loss(panel, gone, sizes[gone], sizes[gone]))
            if past := tuple(n for n in losses if n.rows > (exclusion.share + TOLERANCE) * n.of):
                yield doubts.ExcludedPastCap(exclusion.text, exclusion.share, past)


def _dropped(census: Panel, is_judged: Mask) -> list[Loss]:
    """The judged groups that lost rows which the policy does not exclude."""
    dropped, sizes = census.total(DROPPED), census.total(SIZE) - census.total(EXCLUDED)
    groups = np.flatnonzero(is_judged & (dropped > 0)).tolist()
    return [_loss(census, at, dropped[at], sizes[at]) for at in groups]


def _loss(panel: Panel, group: int, rows: float, of: float) -> Loss:
    stratum = tuple(panel.strata[panel.stratum_of[group]].items())
    return Loss("group", rows, of, panel.names[group], stratum)
