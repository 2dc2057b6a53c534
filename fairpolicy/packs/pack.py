"""A pack that has been read: its policy and its sums, to be judged again."""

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
from fairpolicy.measures.sums import SIZE
from fairpolicy.packs import withheld
from fairpolicy.packs.agreement import FACTS, differences
from fairpolicy.packs.archive import PAGE, POLICY, RESULT, SUMS, Archive
from fairpolicy.packs.build import this_build
from fairpolicy.packs.sums import StoredSums, restored
from fairpolicy.results.check import Check
from fairpolicy.results.evidence import fingerprint
from fairpolicy.results.outcome import Caution, Outcome

FEW_PEOPLE = 5
_compiled = lru_cache(maxsize=64)(compile_policy)  # a register has many packs to a policy


class _Claimed(msgspec.Struct):
    approval: ApprovalRecord | None


class Pack:
    """`day` is the one as of which it was judged."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        with self._reading(SUMS):
            self._sums = sums = msgspec.json.decode(archive.parts[SUMS], type=StoredSums)
            self.day = datetime.date.fromisoformat(sums.evidence.as_of)
            self._dataset = restored(sums.cells)
        with self._reading(POLICY):
            self.policy = _compiled(archive.parts[POLICY].decode(), sums.policy_file)
            self._layout = layout_of(self.policy, sums.sensitive, sums.strata)

    @property
    def is_of_this_build(self) -> bool:
        return self.archive.build == this_build()

    @property
    def claimed_approval(self) -> ApprovalRecord | None:
        """The stored result's word, which proves nothing."""
        with self._reading(RESULT):
            return msgspec.json.decode(self.archive.parts[RESULT], type=_Claimed).approval

    def judged(self, day: datetime.date, charted: bool = True, for_board: bool = False) -> Outcome:
        """From the policy and the sums alone, with no approval."""
        return self._outcome(self._judgement(day, for_board), charted)

    def confirmed(self, for_board: bool = False) -> Outcome:
        """Judged as of its own day. Raises DataError unless the other parts agree with that.

        Where this release withholds a stored verdict, a caution says so.
        """
        outcome = self._agreed()
        if for_board:
            outcome = self.judged(self.day, for_board=True)
        said = self.withheld_in(outcome)
        return outcome.with_caution(Caution(withheld.KIND, said)) if said else outcome

    def withheld_in(self, outcome: Outcome) -> str | None:
        """Says where the stored verdicts differ from these, which are as of the pack's day."""
        with self._reading(RESULT):
            return withheld.withheld_text(self._stored, outcome)

    @cached_property
    def _stored(self) -> Any:
        with self._reading(RESULT):
            return json.loads(self.archive.parts[RESULT])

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

    def _as_judged_then(self, judgement: Judgement, today: withheld.Json) -> withheld.Json:
        """Today's result, or for a pack from before obstacles decided, the result of its time."""
        with suppress(LookupError, TypeError, ValueError):  # the stored one has another shape
            if withheld.predates_obstacles(self._stored):
                lenient = self._judgement(self.day, overlooked=withheld.only_noted(self.policy))
                without = _plain(self._outcome(lenient, charted=False))
                return withheld.as_judged_then(self._stored, today, without, judgement)
        return today

    def _agreed(self) -> Outcome:
        judgement, dataset, stored = self._judgement(self.day), self._dataset, self._stored
        fresh = self._outcome(judgement, charted=True)
        # Where scores were ranked the fingerprint covers them, and no pack holds them.
        if not dataset.cells.ranks and fingerprint(dataset) != fresh.evidence.data.get(
            "fingerprint"
        ):
            raise self.archive.damaged(f"the sums in {SUMS} do not have their fingerprint")
        plain = _plain(fresh)
        found = list(islice(differences(stored, plain, FACTS), 4))
        if found and not self.is_of_this_build:
            found = list(
                islice(differences(stored, self._as_judged_then(judgement, plain), FACTS), 4)
            )
        if not found and self.is_of_this_build:
            plain["approval"] = stored.get("approval")
            found = [*islice(differences(stored, plain, None), 4)]
            found = found or [*islice(differences(plain, stored, None), 4)]
        if found:
            places = listing([place or "its top" for place in found])
            raise self.archive.damaged(
                f"{RESULT} is not what its sums and policy give, at {places}"
            )
        if self.is_of_this_build:
            with self._reading(RESULT):
                page = page_of(self.archive.parts[RESULT])
            if page != self.archive.parts[PAGE]:
                raise self.archive.damaged(f"{PAGE} is not the page of {RESULT}")
        return fresh

    def disclosure(self) -> str | None:
        """A warning, if the sums tell of single people."""
        cells = self._dataset.cells
        each = (table.sums[SIZE] for table in (cells, cells.census) if table and SIZE in table.sums)
        small = [sizes[(sizes > 0) & (sizes < FEW_PEOPLE)] for sizes in each]
        if not (count := max(map(len, small), default=0)):
            return None
        least = min(own.min() for own in small if len(own))
        by = listing([own.name for own in cells.attributes])
        return (
            f"The pack holds no row, but by {by} it has {counted(count, 'group')} of fewer than "
            f"{FEW_PEOPLE} people, down to {least:.0f}. Such sums can reveal a person's outcome, "
            "decision or score, so treat it as personal data, or merge small groups."
        )

    @contextmanager
    def _reading(self, part: str) -> Iterator[None]:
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


def page_of(result: bytes) -> bytes:
    from fairpolicy.report import html

    page = html.render(msgspec.convert(json.loads(result), Outcome))
    return page.encode(errors="backslashreplace")
