"""A judgement with its evidence, put into records, words and charts when first asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from msgspec.structs import replace

from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.judge.judgement import Judgement
from fairpolicy.results import tables
from fairpolicy.results.about import about, identity_of
from fairpolicy.results.cautions import cautions_of
from fairpolicy.results.curves import curves
from fairpolicy.results.evidence import method_of
from fairpolicy.results.gauges import gauges, spreads
from fairpolicy.results.notes import notes_on
from fairpolicy.results.outcome import (
    SCHEMA,
    Account,
    Charts,
    ConfidenceLevel,
    Evidence,
    Excluded,
    Outcome,
    Share,
    Unknown,
)
from fairpolicy.results.plain.stories import stories
from fairpolicy.results.rule_results import ExplainedResult, results_of
from fairpolicy.results.shown import MOST_CHARTED, MOST_OPENING, most_telling


@dataclass(frozen=True)
class Check:
    judgement: Judgement
    evidence: Evidence
    approval: ApprovalRecord | None = None

    @cached_property
    def outcome(self) -> Outcome:
        """The whole result but for its charts."""
        judgement = self.judgement
        policy = judgement.policy
        results = self._results
        cautions = cautions_of(policy, judgement.doubts())
        confidence = None
        if policy.confidence:
            confidence = ConfidenceLevel(policy.confidence, method_of(policy))
        return Outcome(
            schema=SCHEMA,
            verdict=judgement.verdict,
            policy=identity_of(policy),
            confidence=confidence,
            scores=list(tables.scores(judgement)),
            rules=[result.record for result in results],
            groups=list(tables.groups(judgement)),
            absent=list(tables.absent(judgement)),
            unknown=[
                Unknown(coverage.grouping, coverage.unknown)
                for coverage in judgement.coverage.values()
            ],
            notes=[*notes_on(judgement), *(caution.text for caution in cautions)],
            approval=self.approval,
            evidence=self.evidence,
            cautions=cautions,
            excluded=list(_excluded(judgement)),
            accounts=list(_accounts(judgement)),
            overall=list(tables.overall(judgement)),
            about=about(judgement, results),
            stories=stories(policy, most_telling(results, MOST_OPENING)),
        )

    @cached_property
    def charted(self) -> Outcome:
        """The outcome with its charts, and with a story for each result that is drawn."""
        judgement, outcome = self.judgement, self.outcome
        drawn = most_telling(self._results, MOST_CHARTED)
        charts = Charts(
            gauges=gauges(judgement, drawn),
            curves=curves(judgement),
            spreads=spreads(judgement),
            no_curves=judgement.dataset.no_curves,
        )
        told = {story.result for story in outcome.stories}
        untold = {index: result for index, result in drawn.items() if index not in told}
        more_stories = stories(judgement.policy, untold)
        return replace(outcome, charts=charts, stories=outcome.stories + more_stories)

    @cached_property
    def _results(self) -> list[ExplainedResult]:
        policy = self.judgement.policy
        return [
            result for ruling in self.judgement.rulings for result in results_of(policy, ruling)
        ]


def _excluded(judgement: Judgement) -> Iterator[Excluded]:
    coverages = list(judgement.coverage.values())
    for statement, exclusion in enumerate(judgement.policy.exclusions):
        shares = []
        for coverage in coverages:
            for loss in coverage.excluded_by_group(statement):
                group = list(loss.names) if loss.whose == "group" else None
                shares.append(Share(coverage.grouping, group, int(loss.rows), int(loss.of)))
        rows = int(coverages[0].excluded_in_all(statement).rows)
        yield Excluded(exclusion.text, exclusion.because, exclusion.share, rows, shares)


def _accounts(judgement: Judgement) -> Iterator[Account]:
    for coverage in judgement.coverage.values():
        if headcount := coverage.headcount():
            yield Account(coverage.grouping, read=sum(headcount), **headcount._asdict())
