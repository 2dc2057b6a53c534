"""Packs whose verdict this release withholds.

A pack from before `obstacles` were in the result may hold a pass that is no longer given. It is not
damaged if its result is what its sums gave then, which can still be worked out exactly.
"""

from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from fairpolicy.errors import listing, printable
from fairpolicy.judge.judgement import Judgement
from fairpolicy.language.expressions import Comparison, Node, walk
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.units import range_of
from fairpolicy.results.outcome import Outcome, overall_verdict
from fairpolicy.results.wording import figure, place_text

Json = dict[str, Any]
KIND = "verdict_withheld"
_MOST_REASONS = 3

# The kinds of obstacle that did not stop every pass in such a pack, by the policy's `syntax` line.
_ONLY_NOTED = """baseline_is_model clusters_of_one control_decides decisions_are_outcomes
    identifier_group no_answer_group scores_reversed similar_groups small_strata table_of_counts
    total_as_group uneven_weights""".split()
_ONLY_NOTED_BEFORE_SYNTAX_2 = """attribute_not_judged empty_band group_dropped one_decision
    one_score zero_weights""".split()


class _StoredRule(msgspec.Struct):
    verdict: str
    value: float | None


class StoredVerdicts(msgspec.Struct):
    """The little of a stored result that tells whether a verdict has changed since."""

    verdict: str
    rules: list[_StoredRule]


def predates_obstacles(stored: Json) -> bool:
    return all("obstacles" not in rule for rule in stored["rules"])


def only_noted(policy: TypedPolicy) -> list[str]:
    return _ONLY_NOTED if policy.syntax == 2 else _ONLY_NOTED + _ONLY_NOTED_BEFORE_SYNTAX_2


def as_judged_then(stored: Json, today: Json, lenient: Json, judgement: Judgement) -> Json:
    """What the stored result must be. `lenient` is `today` with the `only_noted` overlooked.

    Figures that rest on a ratio which is no longer defined cannot be worked out, so they stand.
    """
    policy = judgement.policy
    is_withdrawn = _withdrawn(judgement)
    numbers = {number for number, rule in enumerate(policy.rules) if is_withdrawn(rule.condition)}
    names = {name for name, value in policy.definitions.items() if is_withdrawn(value)}
    rules = []
    for then, now, without in zip(stored["rules"], today["rules"], lenient["rules"], strict=True):
        if now["number"] in numbers:
            rules.append(then)
        else:
            rules.append(now if then["verdict"] == now["verdict"] else without)
    scores = zip(stored["scores"], today["scores"], strict=True)
    groups = []
    for then, now in zip(stored["groups"], today["groups"], strict=True):
        standing = {name: then["metrics"][name] for name in names & now["metrics"].keys()}
        groups.append(now | {"metrics": now["metrics"] | standing})
    required = {rule["verdict"] for rule in rules if rule["level"] == "require"}
    return today | {
        "verdict": overall_verdict(required),
        "rules": rules,
        "scores": [then if now["name"] in names else now for then, now in scores],
        "groups": groups,
    }


def _withdrawn(judgement: Judgement) -> Callable[[Node], bool]:
    """Tells whether a node reads a ratio of values that are negative, or that cancel to 0."""
    withdrawn = set()
    for node in walk(*judgement.policy.checked):
        if isinstance(node, Comparison) and node.mode == "ratio":
            cancels = any(metric.name == "calibration_error" for metric in node.metrics)
            if (cancels or range_of(node.operand)[0] < 0) and _reaches_zero(judgement, node):
                withdrawn.add(node)
    return lambda root: not withdrawn.isdisjoint(walk(root))


def _reaches_zero(judgement: Judgement, ratio: Comparison) -> bool:
    groupings = judgement.layout.groupings
    scopes = (scope for grouping in groupings for scope in judgement.at_cutoffs(grouping))
    return any((scope.by_group(ratio.operand) <= 0).any() for scope in scopes)


def withheld_text(stored: StoredVerdicts, today: Outcome) -> str | None:
    """States the stored verdict, today's and the reason, if any rule's verdict differs."""
    if not (changes := [*dict.fromkeys(_changes(stored, today))]):
        return None
    verb = "is still" if stored.verdict == today.verdict else "is"
    what = listing([what for what, _ in changes])
    reasons = dict.fromkeys(remark for _, remarks in changes for remark in remarks)
    cautions = tuple(caution.text for caution in today.cautions)
    unsaid = [reason for reason in reasons if not reason.endswith(cautions)]
    why = printable(" ".join(unsaid[:_MOST_REASONS])) or "The other cautions give the reason."
    return (
        f"The stored result is {stored.verdict.upper()}, and today's verdict {verb} "
        f"{today.verdict.upper()}. This release withholds {what}. {why}"
    )


def _changes(stored: StoredVerdicts, today: Outcome) -> Iterator[tuple[str, tuple[str, ...]]]:
    for then, now in zip(stored.rules, today.rules, strict=True):
        if then.verdict != now.verdict:
            value = "" if then.value is None else f", at {figure(then.value)}"
            what = f"the {then.verdict} of {now.name} ({place_text(now)}{value})"
            yield what, tuple(now.remarks)
