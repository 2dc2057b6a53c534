"""Turns the finding of a condition into its JSON record, and its witnesses into words."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from msgspec import UNSET

from fairpolicy.errors import counted
from fairpolicy.judge.conditions import ConditionFinding, find_worst
from fairpolicy.judge.logic import Logic
from fairpolicy.judge.witnesses import MetricValue, Witness
from fairpolicy.language.english import describe, describe_part
from fairpolicy.language.expressions import Condition, Inequality, Junction, Number, Shape
from fairpolicy.results.outcome import Claim, Finding
from fairpolicy.results.wording import figure, group_text

_EACH: dict[Shape, Literal["group", "pair"]] = {Shape.GROUP: "group", Shape.PAIR: "pair"}
_POOL_LABELS = {"overall": "everyone", "rest": "everyone else"}


class WitnessText(NamedTuple):
    """`group` is None for a pool."""

    text: str
    group: tuple[str, ...] | None


def find(logic: Logic, condition: Condition) -> list[tuple[Finding, list[WitnessText]]]:
    """Finds the condition's worst value in each stratum, and returns its record and witnesses."""
    writer = FindingWriter()
    findings = find_worst(logic, condition)
    return [(writer.record(finding), witness_texts(finding.witnesses)) for finding in findings]


class FindingWriter:
    """Writes the findings of one rule. It describes each subject once, however many strata."""

    def __init__(self) -> None:
        # Equal nodes may be written differently, so they are told apart by identity.
        self._english: dict[tuple[int, bool], str] = {}

    def record(self, finding: ConditionFinding) -> Finding:
        return Finding(verdict=finding.verdict, **self.fields(finding))

    def fields(self, finding: ConditionFinding) -> dict[str, Any]:
        """The fields of a `Finding`, but for its verdict."""
        return {
            "value": finding.value,
            "limit": finding.limit,
            "interval": finding.interval,
            "unweighted": finding.unweighted,
            "condition": finding.condition.text,
            "decided_by": [list(group) for group in finding.decided_by],
            "parts": [self.record(part) for part in finding.parts],
            "claim": self._claim(finding),
            "estimates": finding.estimates or UNSET,
        }

    def _claim(self, finding: ConditionFinding) -> Claim:
        condition = finding.condition
        assert isinstance(condition, Inequality | Junction)
        operator: Any = condition.operator
        claim = Claim(operator, _EACH.get(condition.shape), finding.failing, finding.judged)
        if isinstance(condition, Inequality):
            claim.subject = condition.left.text
            claim.english = self._subject_in_english(condition, finding.follows_junction)
            claim.bound = _bound_text(condition, finding)
            claim.proven = finding.proven
        return claim

    def _subject_in_english(self, condition: Inequality, is_of_one_group: bool) -> str:
        key = id(condition), is_of_one_group
        if key not in self._english:
            self._english[key] = (describe_part if is_of_one_group else describe)(condition.left)
        return self._english[key]


def _bound_text(condition: Inequality, finding: ConditionFinding) -> str:
    """The right side as the policy writes it, with its value unless it is a plain number."""
    right = condition.right
    if isinstance(right, Number) and finding.limit is not None:
        return f"{finding.limit:.15g}" if "%" in right.text else right.text
    return f"{right.text} ({figure(finding.limit, finding.value)})"


def witness_texts(witnesses: Iterable[Witness]) -> list[WitnessText]:
    texts = (WitnessText(_witness_text(witness), witness.group) for witness in witnesses)
    return list(dict.fromkeys(texts))


def _witness_text(witness: Witness) -> str:
    """Such as: female: tpr 0.5 (10 of 20), size 48"""
    label = _POOL_LABELS[witness.pool] if witness.group is None else group_text(witness.group)
    facts = list(map(_metric_text, witness.metrics))
    if witness.size is not None:
        facts.append(f"size {witness.size:,.0f}")
    if witness.clusters is not None:
        facts.append(counted(witness.clusters, "cluster"))
    return f"{label}: {', '.join(facts)}" if facts else label


def _metric_text(metric: MetricValue) -> str:
    text = f"{metric.name} {figure(metric.value)}"
    if metric.counts:
        events, among = metric.counts
        text += f" ({figure(events)} of {figure(among)})"
    return text
