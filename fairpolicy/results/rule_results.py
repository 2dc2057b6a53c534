"""Turns the judge's findings on a rule into the records of `rules`, and words their reasons."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import BUILD_FRAME
from fairpolicy.errors import counted, listing, printable
from fairpolicy.judge import reasons
from fairpolicy.judge.controls import MatchedRates
from fairpolicy.judge.reasons import Reason, StratumFinding, explain
from fairpolicy.judge.ruling import Ruling
from fairpolicy.judge.shortfall import GrowsWithRows, NoRowsWouldSettle, RowsNeeded
from fairpolicy.judge.subgroups import OpenSubgroups, SubgroupFindings, WorstSubgroup
from fairpolicy.judge.verdicts import FAIL, INCONCLUSIVE, PASS, FinalVerdict
from fairpolicy.language.english import describe_clause
from fairpolicy.language.expressions import Condition, Inequality
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_names
from fairpolicy.language.units import unit_of
from fairpolicy.measures.sums import SIZE
from fairpolicy.results.cautions import obstacle_text
from fairpolicy.results.figures import Style
from fairpolicy.results.findings import FindingWriter, witness_texts
from fairpolicy.results.outcome import (
    ComparedSides,
    RuleResult,
    Searched,
    Subgroup,
    level_of,
    waived_record,
)
from fairpolicy.results.reasons import cause_text, named_groups, side_names
from fairpolicy.results.wording import figure, reason_text, title_of

_VERBS = {PASS: "passes", FAIL: "fails", INCONCLUSIVE: "is not settled"}


class ExplainedResult(NamedTuple):
    """A record, with the typed finding that it was written from."""

    ruling: Ruling
    finding: StratumFinding
    record: RuleResult


def results_of(policy: TypedPolicy, ruling: Ruling) -> list[ExplainedResult]:
    writer = RuleWriter(policy, ruling)
    return [ExplainedResult(ruling, finding, writer.record(finding)) for finding in explain(ruling)]


class RuleWriter:
    """Writes the findings of one ruling, and works out only once what its strata share."""

    def __init__(self, policy: TypedPolicy, ruling: Ruling) -> None:
        self._policy = policy
        self._ruling = ruling
        self._panel = ruling.scope.panel
        self._cutoff = ruling.scope.cutoff(ruling.rule.condition)
        self._findings = FindingWriter()

    def record(self, finding: StratumFinding) -> RuleResult:
        ruling, rule = self._ruling, self._ruling.rule
        witnesses = [witness.text for witness in witness_texts(finding.worst.witnesses)]
        for deciding, *_ in finding.matchings:
            if deciding.matched.layers:
                witnesses.append(_matched_rates_text(deciding))
        record = RuleResult(
            name=rule.name,
            level=level_of(rule),
            grouping=grouping_names(ruling.grouping),
            stratum={} if finding.stratum is None else self._panel.strata[finding.stratum],
            reason="",
            because=rule.because,
            more_rows=finding.more_rows,
            waiver=waived_record(finding.final),
            cutoff=self._cutoff,
            number=ruling.number,
            witnesses=witnesses,
            remarks=self.remarks(finding, self.reason_text),
            compared=[_compared(entry) for entries in finding.matchings for entry in entries],
            subgroups=_searched(finding.subgroups, self._panel) if finding.subgroups else None,
            obstacles=list(dict.fromkeys(obstacle.kind for obstacle in ruling.obstacles)),
            verdict=finding.final.verdict,
            **self._findings.fields(finding.worst),
        )
        record.reason = reason_text(record, record.witnesses, record.remarks)
        return record

    def remarks(self, finding: StratumFinding, word: Callable[[Reason], str]) -> list[str]:
        """The reasons as `word` puts them, then the obstacles, and then the waiver."""
        remarks = list(dict.fromkeys(map(word, finding.reasons)))
        if finding.obstacles:
            remarks += self._obstacle_texts
        return [*remarks, *_waiver_texts(finding.final)]

    def reason_text(self, reason: Reason) -> str:
        match reason:
            case reasons.NoStratumLeft():
                return "No stratum is left to judge."
            case reasons.CountsMissing(metric):
                return (
                    f"`confidence` needs the counts behind {metric.name}, and this frame has none. "
                    f"Build it with {BUILD_FRAME}."
                )
            case reasons.ValueUndefined():
                return "A value is undefined, or there is none to judge."
            case reasons.MissExcused(excuse):
                return (
                    "The limit is missed, but the policy leaves a miss open where "
                    f"{describe_clause(excuse)}. More people in each group would usually settle it."
                )
            case reasons.TooCloseForBins():
                return "The AUC from binned scores is too close to its limit to tell."
            case reasons.OnlyByWeights():
                return "It passes only by its weights."
            case reasons.BothEstimates():
                return _both_estimates_text(reason, self._ruling.rule.condition)
            case reasons.EstimatesDisagree():
                return (
                    "The two lie on opposite sides of the limit, so more rows are unlikely to "
                    "settle it. Recorded groups, or sharper chances, would."
                )
            case RowsNeeded():
                return _rows_needed_text(reason, self._panel)
            case NoRowsWouldSettle():
                return (
                    "More rows would not settle it: the value is on its limit, or nothing varies."
                )
            case GrowsWithRows():
                return (
                    "Chance leaves it open. A shortfall and its limits both grow with the rows, so "
                    "more of them need not settle it; they would settle a limit on the gap."
                )
            case OpenSubgroups():
                return _open_subgroups_text(reason)
        return cause_text(reason, self._panel)

    @cached_property
    def _obstacle_texts(self) -> list[str]:
        return [obstacle_text(self._policy, obstacle) for obstacle in self._ruling.obstacles]


def _waiver_texts(final: FinalVerdict) -> Iterator[str]:
    if waiver := final.waiver:
        would = "fail" if final.unwaived == FAIL else "be inconclusive"
        yield f"It would {would}, but is waived until {waiver.until}: {waiver.because}"
    if final.lapsed:
        yield f"Its waiver ran out on {final.lapsed.until}."


def _both_estimates_text(both: reasons.BothEstimates, condition: Condition) -> str:
    with_value = ""
    if isinstance(condition, Inequality):
        style = Style(unit_of(condition.left))
        style = style.telling_apart([(both.weighted_value, both.weighted_limit)])
        with_value = f", with {style(both.weighted_value)},"
    return (
        "The groups are estimated. Under the linear estimate, which is shown, it "
        f"{_VERBS[both.linear]}; under the weighted one{with_value} it {_VERBS[both.weighted]}."
    )


def _rows_needed_text(needed: RowsNeeded, panel: Panel) -> str:
    verdict = "a pass" if needed.would_hold else "a fail"
    would = f"If the values hold, about {counted(needed.more, 'more row')} would show {verdict}"
    if panel.cells.paired:
        sets = f"about {needed.size:,} would show {verdict}"
        return f"There are too few matched sets to tell. If the values hold, {sets}."
    if needed.small_groups is None:
        text = f"There are too few rows to tell. {would}."
    else:
        groups = named_groups(panel, needed.small_groups)
        text = f"Too small to tell: {groups}. {would}, with {needed.size:,} in each of these."
    if needed.in_new_clusters:
        text += " They must be in new clusters: more rows of the same ones add little."
    return text


def _open_subgroups_text(subgroups: OpenSubgroups) -> str:
    text = "Chance leaves it open"
    if subgroups.count:
        largest = "which has" if subgroups.count == 1 else "of which the largest has"
        people = counted(subgroups.largest_size, "person", "people")
        text += f" for {counted(subgroups.count, 'subgroup')}, {largest} {people}"
    return f"{text}. More rows would settle it, unless a value is on its limit."


def _matched_rates_text(entry: MatchedRates) -> str:
    sides = zip(entry.rates, side_names(entry.matched), strict=True)
    rates = " against ".join(f"{figure(rate)} ({who})" for rate, who in sides)
    controls = printable(listing(entry.matched.controls))
    return f"{entry.metric} at the same mix of {controls}: {rates}"


def _compared(entry: MatchedRates) -> ComparedSides:
    matched = entry.matched
    return ComparedSides(
        metric=entry.metric,
        controls=list(matched.controls),
        group=list(matched.group),
        against=None if matched.against is None else list(matched.against),
        layers=matched.layers,
        people=list(matched.people),
        of=list(matched.of),
        rates=list(entry.rates),
    )


def _searched(subgroups: SubgroupFindings, panel: Panel) -> Searched:
    worst = [_subgroup(subgroup, panel) for subgroup in subgroups.worst]
    return Searched(
        subgroups.judged, subgroups.ignored, subgroups.failing, subgroups.unsettled, worst
    )


def _subgroup(subgroup: WorstSubgroup, panel: Panel) -> Subgroup:
    finding = subgroup.finding
    assert isinstance(finding.condition, Inequality)
    return Subgroup(
        group=panel.described(subgroup.group),
        size=round(panel.total(SIZE)[subgroup.group]),
        measure=title_of(finding.condition.left),
        unit=unit_of(finding.condition.left),
        value=finding.value,
        interval=finding.interval,
        verdict=finding.verdict if subgroup.has_limit else None,
        copies=subgroup.copies,
    )
