"""Numbers, groups and findings in words, for reasons and for reports."""

import math
import re
from collections.abc import Sequence
from pathlib import PurePath

from fairpolicy.cells.dataset import Cutoff
from fairpolicy.errors import counted, listing, printable
from fairpolicy.judge.numbers import defined as defined
from fairpolicy.judge.numbers import listed as listed
from fairpolicy.language.english import LIMITS, amount, describe_part
from fairpolicy.language.expressions import TOLERANCE, Expression
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_text
from fairpolicy.results.outcome import (
    FAIL,
    INCONCLUSIVE,
    PASS,
    PEOPLE,
    WAIVED,
    Claim,
    Finding,
    Interval,
    Placed,
    RuleResult,
    RuleVerdict,
    Score,
    Searched,
    Stratum,
)

WORST_FIRST: tuple[RuleVerdict, ...] = (FAIL, INCONCLUSIVE, WAIVED, PASS)
# A stored result holds an `any … of` only as the one name that `grouping_names` gives it.
_STORED_ANY_OF = re.compile(r"(any \d+ of) \((.*)\)")
_PLURAL = re.compile(r"(?:(?<=ss)|(?<=[cs]h)|(?<=x))es$|(?<!s)s$")


def figure(value: float | None, apart_from: float | None = None) -> str:
    """Four significant digits, or as many as tell it from `apart_from`."""
    if value is None or not math.isfinite(value):
        return "undefined"
    if apart_from is None and -1000 < value < 1000:
        return f"{value + 0.0:.4g}"
    digits = 4
    while apart_from is not None and abs(value - apart_from) > TOLERANCE and digits < 17:
        if f"{value:.{digits}g}" != f"{apart_from:.{digits}g}":
            break
        digits += 1
    whole = 1000 <= abs(value) < 1e15 and (digits == 4 or value == round(value))
    return f"{value:,.0f}" if whole else f"{value + 0.0:.{digits}g}"


def interval_text(interval: Interval) -> str:
    low, high = interval
    if low is None or high is None:
        known = f"at least {figure(low)}" if high is None else f"at most {figure(high)}"
        return "no limits" if low is None and high is None else known
    return f"{figure(low)} to {figure(high)}"


def group_text(group: Sequence[str]) -> str:
    return printable(" & ".join(group))


def stratum_text(stratum: Stratum) -> str:
    return printable(", ".join(f"{name} = {value}" for name, value in stratum.items()))


def scope_text(grouping: Sequence[str], stratum: Stratum) -> str:
    within = f" where {stratum_text(stratum)}" if stratum else ""
    return f"{printable(grouping_text(grouping))}{within}"


def cutoff_text(cutoff: Cutoff) -> str:
    if cutoff is None:
        return ""
    if isinstance(cutoff, str):
        return printable(f', at "{cutoff}"')
    return f", at the cut-off {amount(cutoff)}"


def place_text(placed: Placed | RuleResult | Score) -> str:
    return scope_text(placed.grouping, placed.stratum) + cutoff_text(placed.cutoff)


def singular(noun: str) -> str:
    """The singular of the policy's noun for its rows, where English has a rule for it."""
    if noun == PEOPLE:
        return "person"
    return (
        re.sub(r"(?<=[^aeiou])ies$", "y", noun) if noun.endswith("ies") else _PLURAL.sub("", noun)
    )


def head_count(number: float, noun: str) -> str:
    """Such as `1 person` or `1,200 recordings`."""
    return printable(counted(number, singular(noun), noun))


def spoken(name: str) -> str:
    """An identifier as words."""
    return printable(name.replace("_", " ").strip() or name)


def plain_place(grouping: Sequence[str], stratum: Stratum, cutoff: Cutoff = None) -> str:
    """Such as: sex and age together, where region is north."""
    names = listing([*map(spoken, grouping)]) + (" together" if len(grouping) > 1 else "")
    if any_of := _STORED_ANY_OF.fullmatch(grouping_text(grouping)):
        names = f"{any_of[1]} {listing([*map(spoken, any_of[2].split(', '))], 20)}"
    where = listing([f"{spoken(name)} is {value}" for name, value in stratum.items()])
    return names + (f", where {where}" if where else "") + cutoff_text(cutoff)


def searched_text(searched: Searched) -> str:
    verb = "was" if searched.judged == 1 else "were"
    text = f"{counted(searched.judged, 'subgroup')} {verb} judged"
    if searched.ignored:
        text += f", and {searched.ignored:,} ignored"
    counts = []
    if failing := searched.failing:
        counts.append(f"{failing:,} {'misses' if failing == 1 else 'miss'} the limit")
    if unsettled := searched.unsettled:
        counts.append(f"{unsettled:,} {'is' if unsettled == 1 else 'are'} left open")
    return f"{text}. Of those judged, {listing(counts)}." if counts else f"{text}."


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def noun_of(subject: Expression) -> str:
    """What the expression measures, with no article."""
    return describe_part(subject).removeprefix("the ")


def title_of(subject: Expression) -> str:
    return capitalised(noun_of(subject))


def policy_title(policy: TypedPolicy) -> str:
    name = policy.name or PurePath(policy.document.source.file).name
    return printable(f"{name} {policy.version}" if policy.version else name)


def worst_first(results: Sequence[RuleResult], few: int) -> list[RuleResult]:
    """Sorts by verdict, unless there are only `few`, which keep the policy's order."""
    if len(results) <= few:
        return list(results)
    return sorted(results, key=lambda result: WORST_FIRST.index(result.verdict))


def demand_text(finding: Finding, claim: Claim, at_worst: bool = True) -> str:
    """What follows the subject, such as: is 0.07, and must be at most 0.05"""
    value = figure(finding.value, finding.limit)
    if claim.proven is not None:
        side = "at least" if claim.operator[0] == "<" else "at most"
        value = f"{side} {figure(claim.proven, finding.limit)}"
    if at_worst and claim.each and finding.value is not None:
        value += " at worst"
    extras = [f"interval {interval_text(finding.interval)}"] if finding.interval else []
    if finding.unweighted is not None and finding.unweighted != finding.value:
        extras.append(f"{figure(finding.unweighted)} without weights")
    detail = f" ({'; '.join(extras)})" if extras else ""
    return f"is {value}{detail}, and must be {LIMITS[claim.operator]} {claim.bound}"


def finding_text(finding: Finding) -> str:
    if finding.claim and finding.claim.operator in LIMITS:
        return f"{finding.claim.subject} {demand_text(finding, finding.claim)}"
    # Only a rule with `else inconclusive if` has a value beside its parts. A pass needs no excuse.
    is_excuse_idle = finding.value is not None and finding.verdict == "pass"
    parts = finding.parts[:1] if is_excuse_idle else finding.parts
    return f"{finding.condition}: " + "; ".join(map(finding_text, parts))


def reason_text(finding: Finding, witnesses: Sequence[str], remarks: Sequence[str]) -> str:
    sentences = [f"{finding_text(finding)}."]
    if witnesses:
        sentences.append(f"It rests on {listing(witnesses, 6)}.")
    return " ".join([*sentences, *remarks])
