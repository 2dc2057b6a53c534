"""A pack that has been read: its policy and its sums, to be judged again."""

import copy
import dataclasses
import datetime
import json
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any

import msgspec
from msgspec.structs import replace

from fairpolicy.cells.doubts import CallersWeights
from fairpolicy.cells.layout import layout_of
from fairpolicy.errors import DataError, FairPolicyError, counted, listing
from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.judge.judgement import Judgement
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.model import TypedPolicy
from fairpolicy.measures.sums import SIZE
from fairpolicy.packs import withheld
from fairpolicy.packs.agreement import FACTS, differences
from fairpolicy.packs.archive import (
    PAGE,
    POLICY,
    RESULT,
    SUMS,
    Archive,
    checksum,
    checksum_of_chunks,
)
from fairpolicy.packs.parts import page_of, result_json, this_build
from fairpolicy.packs.sufficiency import lack_for
from fairpolicy.packs.sums import StoredSums, restored
from fairpolicy.results.check import Check
from fairpolicy.results.evidence import fingerprint
from fairpolicy.results.outcome import Caution, Outcome

FEW_PEOPLE = 5
_MOST_DIFFERENCES = 4
_compiled = lru_cache(maxsize=64)(compile_policy)  # A register has many packs of one policy.


class _Claimed(msgspec.Struct):
    approval: ApprovalRecord | None


class Pack:
    """`day` is the day as of which it was judged."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        with self._reading(SUMS):
            self._sums = sums = msgspec.json.decode(archive.read(SUMS), type=StoredSums)
            self.day = datetime.date.fromisoformat(sums.evidence.as_of)
            self._dataset = restored(sums.cells)
        with self._reading(POLICY):
            self.policy = _compiled(archive.read(POLICY).decode(), sums.policy_file)
            self._layout = layout_of(self.policy, sums.sensitive, sums.strata)

    @property
    def is_of_this_build(self) -> bool:
        return self.archive.build == this_build()

    @cached_property
    def claimed_approval(self) -> ApprovalRecord | None:
        """The stored result's word, which proves nothing."""
        with self._reading(RESULT):
            return msgspec.json.decode(self.archive.read(RESULT), type=_Claimed).approval

    def judged(self, day: datetime.date, charted: bool = True, for_board: bool = False) -> Outcome:
        """From the policy and the sums alone, with no approval."""
        return self._outcome(self._judgement(day, for_board), charted)

    def judged_under(self, other: TypedPolicy, day: datetime.date) -> Outcome:
        """Judges the sums under another policy. Raises DataError if they do not suffice."""
        layout = layout_of(other, self._sums.sensitive, self._sums.strata)
        if lack := lack_for(other, layout, self.policy, self._layout, self._dataset.cells):
            raise DataError(lack, "check the model's table against that policy")
        changed = copy.copy(self)
        changed.policy, changed._layout = other, layout
        return changed.judged(day, charted=False, for_board=True)

    def confirmed(self, for_board: bool = False) -> Outcome:
        """Judged as of its own day. Raises DataError unless the other parts agree with that.

        Where this release withholds a stored verdict, a caution says so.
        """
        if for_board:
            self._confirm()
            outcome = self.judged(self.day, for_board=True)
        else:
            outcome = self._confirm()
        warning = self.withheld_in(outcome)
        return outcome.with_caution(Caution(withheld.KIND, warning)) if warning else outcome

    def withheld_in(self, outcome: Outcome) -> str | None:
        """Says where the stored verdicts differ from these, which are as of the pack's day."""
        with self._reading(RESULT):
            return withheld.withheld_text(self._stored_verdicts, outcome)

    @cached_property
    def _stored_verdicts(self) -> withheld.StoredVerdicts:
        return msgspec.json.decode(self.archive.read(RESULT), type=withheld.StoredVerdicts)

    def _judgement(
        self, day: datetime.date, for_board: bool = False, overlooked: Collection[str] = ()
    ) -> Judgement:
        dataset = self._dataset
        if for_board and dataset.cells.weighted and not self.policy.weight:
            symptoms = (*dataset.cells.symptoms, CallersWeights())
            dataset = dataset.map_cells(lambda cells: dataclasses.replace(cells, symptoms=symptoms))
        with self._reading(SUMS):
            return Judgement(self.policy, dataset, self._layout, day, for_board, overlooked)

    def _outcome(self, judgement: Judgement, charted: bool) -> Outcome:
        check = Check(judgement, replace(self._sums.evidence, as_of=judgement.day.isoformat()))
        with self._reading(SUMS):
            if not charted:
                return check.outcome
            charts = replace(check.charted.charts, curves=self._sums.curves)
        return replace(check.charted, charts=charts)

    def _confirm(self) -> Outcome:
        """Judges the sums, and raises DataError unless the stored result and page agree."""
        # These are read now, while there is no outcome in memory. Damage is reported below.
        with suppress(DataError), self._reading(RESULT):
            _ = self.claimed_approval, self._stored_verdicts
        judgement = self._judgement(self.day)
        outcome = self._outcome(judgement, charted=True)
        # Where scores were ranked the fingerprint covers them, and no pack holds them.
        stated = outcome.evidence.data.get("fingerprint")
        if not self._dataset.cells.ranks and fingerprint(self._dataset) != stated:
            raise self.archive.damaged(f"the sums in {SUMS} do not have their fingerprint")
        if not self._has_the_bytes_of(outcome):
            self._compare_with_stored(judgement, outcome)
        return outcome

    def _has_the_bytes_of(self, outcome: Outcome) -> bool:
        """Whether the result and page would be written again as they are, as is usual.

        That needs no copy of the stored result in memory.
        """
        try:
            claimed = replace(outcome, approval=self.claimed_approval)
            if checksum_of_chunks(result_json(claimed)) != self.archive.checksums[RESULT]:
                return False
        except ValueError:  # The approval cannot be read, or JSON cannot hold a number.
            return False
        if not self.is_of_this_build:
            return True
        with self._reading(RESULT):
            return checksum(page_of(claimed)) == self.archive.checksums[PAGE]

    def _compare_with_stored(self, judgement: Judgement, outcome: Outcome) -> None:
        """Compares value by value, to allow for rounding and for another build's wording."""
        with self._reading(RESULT):
            stored = json.loads(self.archive.read(RESULT))
        if places := self._differences(stored, judgement, _plain(outcome)):
            where = listing([place or "its top" for place in places])
            raise self.archive.damaged(f"{RESULT} is not what its sums and policy give, at {where}")
        if self.is_of_this_build:
            with self._reading(RESULT):
                page = page_of(msgspec.convert(stored, Outcome))
            if checksum(page) != self.archive.checksums[PAGE]:
                raise self.archive.damaged(f"{PAGE} is not the page of {RESULT}")

    def _differences(self, stored: Any, judgement: Judgement, today: withheld.Json) -> list[str]:
        """The first few places in which the stored result is not what it must be."""
        in_facts = _first(differences(stored, today, FACTS))
        if not self.is_of_this_build:
            if not in_facts:
                return []
            then = self._as_judged_then(stored, judgement, today)
            return _first(differences(stored, then, FACTS))
        if in_facts:
            return in_facts
        today = today | {"approval": stored.get("approval")}
        return _first(differences(stored, today, None)) or _first(differences(today, stored, None))

    def _as_judged_then(
        self, stored: Any, judgement: Judgement, today: withheld.Json
    ) -> withheld.Json:
        """Today's result, or for a pack from before obstacles decided, the result of its time."""
        with suppress(LookupError, TypeError, ValueError):  # The stored one has another shape.
            if withheld.predates_obstacles(stored):
                lenient = self._judgement(self.day, overlooked=withheld.only_noted(self.policy))
                without_obstacles = _plain(self._outcome(lenient, charted=False))
                return withheld.as_judged_then(stored, today, without_obstacles, judgement)
        return today

    def disclosure(self) -> str | None:
        """A warning, if the sums tell of single people."""
        cells = self._dataset.cells
        tables = [table for table in (cells, cells.census) if table and SIZE in table.sums]
        all_sizes = [table.sums[SIZE] for table in tables]
        small = [sizes[(sizes > 0) & (sizes < FEW_PEOPLE)] for sizes in all_sizes]
        count = max(map(len, small), default=0)
        if not count:
            return None
        least = min(sizes.min() for sizes in small if len(sizes))
        by = listing([attribute.name for attribute in cells.attributes])
        return (
            f"The pack holds no row, but by {by} it has {counted(count, 'group')} of fewer than "
            f"{FEW_PEOPLE} people, down to {least:.0f}. Such sums can reveal a person's outcome, "
            "decision or score, so treat it as personal data, or merge small groups."
        )

    @contextmanager
    def _reading(self, part: str) -> Iterator[None]:
        """Reports any error that a part causes as damage to the pack."""
        try:
            yield
        except FairPolicyError as error:
            raise self.archive.damaged(f"{part}: {error.message}") from None
        except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError) as error:
            if "unknown field" in str(error):
                problem = f"{self.archive.name} holds what this release cannot read: {part}"
                raise DataError(
                    f"{problem}: {listing([str(error)])}", "upgrade fairpolicy"
                ) from None
            raise self.archive.damaged(f"{part}: {error}") from None


def _plain(outcome: Outcome) -> withheld.Json:
    return dict(json.loads(msgspec.json.encode(outcome)))


def _first(places: Iterator[str]) -> list[str]:
    return list(islice(places, _MOST_DIFFERENCES))
