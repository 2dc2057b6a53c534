"""A judgement with its evidence, put into words and charts when they are first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.governance.digest import digest_of
from fairpolicy.judge.judgement import Judgement
from fairpolicy.results.about import about
from fairpolicy.results.cautions import cautions_of
from fairpolicy.results.curves import curves
from fairpolicy.results.evidence import method_of
from fairpolicy.results.gauges import gauges, spreads
from fairpolicy.results.notes import notes_on
from fairpolicy.results.outcome import (
    SCHEMA,
    Charts,
    Confidence,
    Evidence,
    Excluded,
    Identity,
    Outcome,
    Unknown,
)
from fairpolicy.results.plain.stories import stories
from fairpolicy.results.shown import MOST_CHARTED, MOST_OPENING, Shown, most_telling


@dataclass(frozen=True)
class Check:
    judgement: Judgement
    evidence: Evidence
    approval: ApprovalRecord | None = None

    @cached_property
    def outcome(self) -> Outcome:
        judgement, policy = self.judgement, self.judgement.policy
        listings, results = judgement.listings, [shown.result for shown in self._results]
        notes, coverage = list(notes_on(judgement)), judgement.coverage.values()
        cautions = cautions_of(policy, judgement.doubts())
        return Outcome(
            SCHEMA,
            judgement.verdict,
            Identity(policy.name, policy.version, digest_of(policy.document)),
            Confidence(policy.confidence, method_of(policy)) if policy.confidence else None,
            [
                score
                for name in policy.definitions
                for own in listings
                for score in own.scores(name)
            ],
            results,
            [group for listing in listings for group in listing.groups()],
            [absent for listing in listings for absent in listing.absent()],
            [Unknown(own.grouping, own.unknown) for own in coverage],
            [*notes, *(caution.text for caution in cautions)],
            self.approval,
            self.evidence,
            cautions,
            list(self._excluded()),
            [account for own in coverage for account in own.account()],
            [everyone for listing in listings for everyone in listing.overall()],
            about(judgement, self._results),
            stories=stories(policy, most_telling(self._results, MOST_OPENING)),
        )

    @cached_property
    def charted(self) -> Outcome:
        judgement = self.judgement
        shown, told = most_telling(self._results, MOST_CHARTED), self.outcome.stories
        drawn = gauges(judgement, shown), curves(judgement), spreads(judgement)
        untold = {at: shown[at] for at in shown if all(own.result != at for own in told)}
        told = told + stories(judgement.policy, untold)
        return replace(
            self.outcome, charts=Charts(*drawn, judgement.dataset.no_curves), stories=told
        )

    def _excluded(self) -> Iterator[Excluded]:
        for at, own in enumerate(self.judgement.policy.exclusions):
            coverage = list(self.judgement.coverage.values())
            rows, _ = coverage[0].of_everyone(at)
            groups = [share for each in coverage for share in each.listed_shares(at)]
            yield Excluded(own.text, own.because, own.share, rows, groups)

    @cached_property
    def _results(self) -> list[Shown]:
        return [Shown(own, *result) for own in self.judgement.rulings for result in own.results()]
