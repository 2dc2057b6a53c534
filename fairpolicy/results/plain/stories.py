"""A rule's result, told for a reader who knows no statistics."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np

from fairpolicy.cells import doubts
from fairpolicy.judge.causes import Cause, typed_causes
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language.english import describe_part
from fairpolicy.language.expressions import Condition, Inequality, Junction
from fairpolicy.language.model import TypedPolicy
from fairpolicy.results.outcome import INCONCLUSIVE, PASS, Finding, RuleResult, Story
from fairpolicy.results.plain.demands import Demand
from fairpolicy.results.plain.phrases import Phrases, those
from fairpolicy.results.shown import Shown
from fairpolicy.results.wording import WORST_FIRST, capitalised, finding_text, searched_text

_MOST_PARTS = 4
_MISSING_PEOPLE = doubts.UnknownRows | doubts.ExpectedAbsent | doubts.ExcludedPastCap
_COMPLETE = "Complete data would settle it, or a policy that allows for what is missing."


def stories(policy: TypedPolicy, results: Mapping[int, Shown]) -> list[Story]:
    phrases = Phrases(policy)
    return [_story(policy, phrases, at, own) for at, own in results.items()]


def _story(policy: TypedPolicy, phrases: Phrases, at: int, shown: Shown) -> Story:
    ruling, stratum, result = shown
    if stratum is None:
        return Story(at, None, [], [*result.remarks, "Larger strata would settle it."], [])
    condition, evaluator = ruling.rule.condition, ruling.evaluator(stratum)
    subject: tuple[Condition, Finding] = condition, result
    # Among subgroups the most extreme value is often a small group's luck.
    for worst in ruling.searches[stratum].worst[:1] if ruling.searches else ():
        if worst.held and worst.finding.verdict == _unwaived(result):
            subject = worst.held, worst.finding
    worse_off, sentences = told(policy, phrases, evaluator, *subject, result.level)
    causes = typed_causes(evaluator, condition, np.array([0]))[0] if result.verdict != PASS else []
    said = {own.text: plainly(own, phrases, evaluator) for own in causes}
    remarks = [said.get(remark, remark) for remark in result.remarks]
    is_open = _unwaived(result) == INCONCLUSIVE
    if is_open and any(isinstance(found, _MISSING_PEOPLE) for found in ruling.obstacles):
        remarks.append(_COMPLETE)
    missing, details = (remarks, []) if is_open else ([], remarks)
    if not sentences and not is_open:  # settled by a bound, with no figure of its own
        sentences = [f"{finding_text(result)}."]
    return Story(
        at, None if is_open else worse_off, sentences, missing, [*_count(result), *details]
    )


def _unwaived(result: RuleResult) -> str:
    return result.waiver.would_be if result.waiver else result.verdict


def told(
    policy: TypedPolicy,
    phrases: Phrases,
    evaluator: Evaluator,
    condition: Condition,
    finding: Finding,
    level: str,
) -> tuple[str | None, list[str]]:
    """Who is worse off in the one stratum of `evaluator`, and sentences that say by how much."""
    parts = list(islice(_parts(condition, finding), _MOST_PARTS))
    demands = [Demand(evaluator, phrases, *part, level) for part in parts]
    demands = [own for own in demands if own.is_measured]
    unmet = [own for own in demands if not own.is_met and finding.verdict != PASS]
    sentences = [
        sentence
        for own in demands
        for sentence in own.sentences(policy.confidence, with_people=own in unmet[:1])
    ]
    if len(demands) > 1 and getattr(condition, "operator", "") == "or":
        sentences.append("To meet one of these limits is enough.")
    return unmet[0].worse_off if unmet else None, [*dict.fromkeys(sentences)]


def _parts(node: Condition, finding: Finding) -> Iterator[tuple[Inequality, Finding]]:
    """Of parts that are all needed, only those with the worst verdict."""
    if isinstance(node, Inequality):
        yield node, finding
        return
    assert isinstance(node, Junction)
    if node.operator == "else":
        yield from _parts(node.parts[0], finding.parts[0])
        return
    worst = min((own.verdict for own in finding.parts), key=WORST_FIRST.index, default=PASS)
    for part, found in zip(node.parts, finding.parts, strict=False):
        if node.operator == "or" or found.verdict == worst:
            yield from _parts(part, found)


def plainly(cause: Cause, phrases: Phrases, evaluator: Evaluator) -> str:
    panel, said = evaluator.panel, cause.text
    if cause.metric:
        who = [those(panel.described(at), panel.overlaps) for at in cause.groups]
        if who and (lack := phrases.lack(cause.metric, who)):
            return lack
        said = capitalised(describe_part(cause.metric)) + said.removeprefix(cause.metric.name)
    return f"{said} {cause.remedy}".strip()


def _count(result: RuleResult) -> Iterator[str]:
    claim = result.claim
    if result.subgroups:
        yield searched_text(result.subgroups)
    elif claim and claim.failing and claim.values and claim.values > 1:
        whom = "pairs of groups" if claim.each == "pair" else "groups"
        yield f"The limit is missed for {claim.failing:,} of {claim.values:,} {whom}."
