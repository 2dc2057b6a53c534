"""Whether a grouping covers enough of the people for any rule on it to pass."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.data.cautions import Caution
from fairpolicy.data.cells import Attribute, Cells, excluded_by
from fairpolicy.data.panel import Panel
from fairpolicy.data.subgroups import Subgroups
from fairpolicy.errors import listing, printable, quoted
from fairpolicy.evaluation import doubts
from fairpolicy.evaluation.outcome import Account, Share
from fairpolicy.evaluation.scope import Scope, reads
from fairpolicy.evaluation.wording import group_text, scope_text
from fairpolicy.language.english import percent
from fairpolicy.language.expressions import TOLERANCE, Condition
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, grouping_names, match_key
from fairpolicy.measures.sums import NEGATIVES, POSITIVES, SIZE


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

    def obstacles(self, condition: Condition, cells: Cells) -> list[str]:
        """What keeps a rule from passing at one cut-off, a sentence each."""
        if self._policy.syntax < 2:
            return self._obstacles
        alike = (own for role, own in doubts.of_inputs(cells).items() if reads(condition, role))
        doubted = (
            *self.doubts,
            *doubts.of_attributes(self._policy, cells, condition.controlled),
            *alike,
        )
        return [
            *self._obstacles,
            *self._of_controls(condition.controlled),
            *(f"It cannot pass. {own}" for own in doubted),
        ]

    def _of_controls(self, controls: Sequence[str]) -> Iterator[str]:
        """A blank control is unknown, for the rules that read it."""
        if controls and self.allows_unknown:
            unknown = self._cells.unknown_people([*self._attributes, *controls])
            lacking = f"unknown, or blank in {printable(listing(controls, last='or'))}"
            yield from self._past_unknown(unknown, lacking)
        yield from self._unexpected(controls)

    def _past_unknown(self, unknown: int, what: str = "unknown") -> Iterator[str]:
        ignore, people = self._policy.ignore_unknown, self._cells.people or 0
        if unknown and not (ignore and unknown / people <= ignore.share + TOLERANCE):
            limit = f"allows {ignore.share * 100:g}%" if ignore else "has no `ignore unknown`"
            yield f"It cannot pass with {unknown:,} of {people:,} rows {what}: the policy {limit}."

    def _unexpected(self, attributes: Sequence[str]) -> Iterator[str]:
        for expect in self._policy.expects:
            if match_key(expect.attribute) in grouping_key(attributes):
                (at,) = self._cells.positions([expect.attribute])
                present = set(self._cells.codes[:, at].tolist())
                labels = self._cells.attributes[at].labels
                if lacking := [label for code, label in enumerate(labels) if code not in present]:
                    yield (
                        f"It cannot pass while nobody has the expected "
                        f"{printable(expect.attribute)} {quoted(lacking, last='or')}."
                    )

    @cached_property
    def doubts(self) -> list[Caution]:
        """Each is a caution in syntax 1, and in syntax 2 an obstacle too."""
        found = list(doubts.of_attributes(self._policy, self._cells, self._attributes))
        if isinstance(self._panel, Subgroups):
            is_judged = np.array([why is None for why in self._scope.reasons()], dtype=bool)
            found += doubts.of_subgroups(self._panel, is_judged)
        if self._cells.census:
            found += doubts.of_dropped(self._policy, *self._census)
            found += doubts.of_dropped_in_strata(*self._census_of_strata[:2])
        return found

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

    @cached_property
    def _obstacles(self) -> list[str]:
        found = [*self._past_unknown(self.unknown)]
        found += self._unexpected(self._attributes)
        return [*found, *self._past_caps()] if self._cells.census else found

    def _of_ignored_groups(self, statement: int) -> Iterator[tuple[str, int, int]]:
        """Pooled, once they lose enough rows to make a judged group.

        Otherwise a name for each of its rows would free a whole group from the cap.
        """
        census, grouping = self._census[0].cells, self._panel.grouping
        for own in [(name,) for name in grouping] if self._panel.overlaps else [grouping]:
            scope = Scope(self._policy, census, own)
            ignored = np.array([why is not None for why in scope.ignored], dtype=bool)
            rows = round(scope.panel.total(excluded_by(statement))[ignored].sum())
            if rows and self._would_judge(rows, scope.panel, ignored):
                who = f"the rows of the ignored groups of {printable(scope_text(own, {}))}"
                yield who, rows, round(scope.panel.total(SIZE)[ignored].sum())

    def _would_judge(self, rows: int, panel: Panel, among: Mask) -> bool:
        """A group of so many `rows`, with as many of each outcome as it could have."""
        sums = {}
        for count in (SIZE, POSITIVES, NEGATIVES):
            own = min(rows, panel.total(count)[among].sum())
            sums[count] = np.array([own, panel.total(count).sum() - own], dtype=float)
        cells = Cells((Attribute("side", ("group", "rest")),), np.array([[0], [1]]), sums)
        return Scope(self._policy, cells, ("side",)).ignored[0] is None

    def _past_caps(self) -> Iterator[str]:
        for at, exclusion in enumerate(self._policy.exclusions):
            shares, counts = self.shares(at), [*self._census[1].tolist(), True]
            judged = [("all rows", *self.of_everyone(at))]
            for own, counts_here in zip(shares, counts, strict=False):
                name = group_text(own.group) if own.group else "unknown group"
                judged += [(f"the rows of {name}", own.rows, own.of)] if counts_here else []
            judged += self._of_ignored_groups(at)
            # The cap is of a group in all strata, but no stratum may lose the whole of one.
            panel, _, missed = self._census_of_strata
            sizes = panel.total(SIZE).round().astype(int).tolist()
            for gone in np.flatnonzero(missed & (panel.total(excluded_by(at)) == sizes)).tolist():
                name = doubts.group_in_stratum(panel, gone)
                judged.append((f"the rows of {name}", sizes[gone], sizes[gone]))
            if past := [
                f"{rows / of:.1%} of {who} ({rows:,} of {of:,})"
                for who, rows, of in judged
                if rows > (exclusion.share + TOLERANCE) * of
            ]:
                yield (
                    f"It cannot pass while `{printable(exclusion.text)}` excludes {listing(past)}: "
                    f"the policy allows {percent(exclusion.share)}."
                )
