"""A rule's result, told for a reader who knows no statistics."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from fairpolicy.cells import doubts
from fairpolicy.cells.panel import Panel
from fairpolicy.judge.conditions import ConditionFinding
from fairpolicy.judge.deciding import deciding_value
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.reasons import Reason, StratumFinding
from fairpolicy.judge.undefined import Cause, Lacking, MetricUndefined, causes_in_row
from fairpolicy.judge.verdicts import INCONCLUSIVE, PASS, VERDICTS
from fairpolicy.language.english import describe_part
from fairpolicy.language.expressions import Expression, Junction
from fairpolicy.language.model import TypedPolicy
from fairpolicy.results.outcome import Disparity, RuleResult, Story
from fairpolicy.results.plain.demands import Demand
from fairpolicy.results.plain.phrases import Phrases, the_group
from fairpolicy.results.reasons import cause_text, remedy_of, undefined_metric_text
from fairpolicy.results.rule_results import ExplainedResult, RuleWriter
from fairpolicy.results.wording import capitalised, finding_text, searched_text

_MOST_PARTS = 4
_MISSING_PEOPLE = doubts.UnknownRows | doubts.ExpectedAbsent | doubts.ExcludedPastCap


class Told(NamedTuple):
    """`subject` is what the first of the `disparities` measures."""

    worse_off: str | None
    sentences: list[str]
    disparities: list[Disparity]
    subject: Expression | None


def stories(policy: TypedPolicy, results: Mapping[int, ExplainedResult]) -> list[Story]:
    return [_story(policy, index, result) for index, result in results.items()]


def _story(policy: TypedPolicy, index: int, result: ExplainedResult) -> Story:
    ruling, finding, record = result
    if finding.stratum is None:
        return Story(index, None, [], [*record.remarks, "Larger strata would settle it."], [])
    evaluator = ruling.evaluator(finding.stratum)
    worse_off, sentences, disparities, _ = told_of(policy, result)
    remarks = _plain_remarks(policy, result, evaluator)
    counts = list(_counts_of_misses(record))
    if finding.final.unwaived == INCONCLUSIVE:
        if any(isinstance(obstacle, _MISSING_PEOPLE) for obstacle in ruling.obstacles):
            remarks.append(
                "Complete data would settle it, or a policy that allows for what is missing."
            )
        return Story(
            index, None, sentences, missing=remarks, details=counts, disparities=disparities
        )
    # A rule that is settled by a bound has no figure of its own to tell.
    sentences = sentences or [f"{finding_text(record)}."]
    return Story(index, worse_off, sentences, [], counts + remarks, disparities)


def told_of(policy: TypedPolicy, result: ExplainedResult) -> Told:
    """The result must be of a stratum."""
    ruling, finding, record = result
    assert finding.stratum is not None
    evaluator, has_passed = ruling.evaluator(finding.stratum), finding.final.unwaived == PASS
    return tell(policy, evaluator, _subject(finding), record.level, has_passed)


def _subject(finding: StratumFinding) -> ConditionFinding:
    """Among subgroups the most extreme value is often a small group's luck, so tell the surest."""
    if finding.subgroups and finding.subgroups.worst:
        surest = finding.subgroups.worst[0]
        if surest.has_limit and surest.finding.verdict == finding.final.unwaived:
            return surest.finding
    return finding.worst


def tell(
    policy: TypedPolicy,
    evaluator: Evaluator,
    finding: ConditionFinding,
    level: str,
    has_passed: bool,
) -> Told:
    """Tells of the finding in the one stratum of `evaluator`."""
    phrases = Phrases(policy, evaluator.panel.cells.cutoff)
    parts = list(islice(_deciding_inequalities(finding), _MOST_PARTS))
    if policy.confidence:
        parts = [_at_deciding_value(evaluator, part) for part in parts]
    demands = [Demand(evaluator, phrases, part, level) for part in parts]
    demands = [demand for demand in demands if demand.is_measured]
    unmet = None if has_passed else next((demand for demand in demands if not demand.is_met), None)
    sentences = []
    for demand in demands:
        sentences += demand.sentences(policy.confidence, with_people=demand is unmet)
    condition = finding.condition
    if len(demands) > 1 and isinstance(condition, Junction) and condition.operator == "or":
        sentences.append("To meet one of these limits is enough.")
    # Those of the limit that is missed come first.
    demands.sort(key=lambda demand: demand is not unmet)
    disparities = [disparity for demand in demands for disparity in demand.disparities]
    subject = next((measure for demand in demands for measure in demand.measures), None)
    worse_off = unmet.worse_off if unmet else None
    return Told(worse_off, list(dict.fromkeys(sentences)), disparities, subject)


def _at_deciding_value(evaluator: Evaluator, finding: ConditionFinding) -> ConditionFinding:
    """An undefined value that proves nothing is told by its cause, and not by another value."""
    if finding.value is None and finding.proven is None:
        return finding
    return deciding_value(evaluator, finding) or finding


def _deciding_inequalities(finding: ConditionFinding) -> Iterator[ConditionFinding]:
    """Of parts that are all needed, only those with the worst verdict decide."""
    condition = finding.condition
    if not isinstance(condition, Junction):
        yield finding
        return
    parts = finding.parts
    if condition.operator == "else":
        parts = parts[:1]
    elif condition.operator == "and":
        worst = min((part.verdict for part in parts), key=VERDICTS.index)
        parts = tuple(part for part in parts if part.verdict == worst)
    for part in parts:
        yield from _deciding_inequalities(part)


def _plain_remarks(policy: TypedPolicy, result: ExplainedResult, evaluator: Evaluator) -> list[str]:
    """The record's remarks, with each cause of an undefined value in plain words."""
    ruling, finding, _ = result
    writer = RuleWriter(policy, ruling)
    plain: dict[Reason, str] = {}
    if finding.final.unwaived != PASS:
        phrases = Phrases(policy, evaluator.panel.cells.cutoff)
        for cause in causes_in_row(evaluator, ruling.rule.condition):
            plain[cause] = plain_cause(cause, phrases, evaluator.panel)
    return writer.remarks(finding, lambda reason: plain.get(reason) or writer.reason_text(reason))


def plain_cause(cause: Cause, phrases: Phrases, panel: Panel) -> str:
    """The cause in the policy's own words, followed by what would mend it."""
    if not isinstance(cause, MetricUndefined):
        return f"{cause_text(cause, panel)} {remedy_of(cause)}".strip()
    if cause.pool == "groups" and cause.lacking is Lacking.PEOPLE:
        who = [the_group(panel.described(group), panel.overlaps) for group in cause.groups]
        if lack := phrases.lack(cause.metric, who):
            return lack
    subject = capitalised(describe_part(cause.metric))
    return f"{undefined_metric_text(subject, cause, panel)} {remedy_of(cause)}"


def _counts_of_misses(record: RuleResult) -> Iterator[str]:
    claim = record.claim
    if record.subgroups:
        yield searched_text(record.subgroups)
    elif claim and claim.failing and claim.values and claim.values > 1:
        whom = "pairs of groups" if claim.each == "pair" else "groups"
        yield f"The limit is missed for {claim.failing:,} of {claim.values:,} {whom}."
