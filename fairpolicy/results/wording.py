"""Numbers, groups and findings in words, for reasons and for reports."""

import math
import re
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.cells.dataset import Cutoff
from fairpolicy.errors import counted, listing, printable
from fairpolicy.language.english import LIMITS, amount, describe_part
from fairpolicy.language.expressions import TOLERANCE, Expression
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_text
from fairpolicy.results.outcome import (
    FAIL,
    INCONCLUSIVE,
    PASS,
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
_OF_ONE = {"miss the limit": "misses the limit", "are left open": "is left open"}


def listed(values: Floats) -> list[Any]:
    """As `defined` gives each."""
    known = np.isfinite(values)
    return list(
        (values + 0.0 if known.all() else np.where(known, values + 0.0, np.array(None))).tolist()
    )


def defined(value: Any) -> float | None:
    number = float(value)
    return number + 0.0 if math.isfinite(number) else None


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
    return (
        printable(f', at "{cutoff}"')
        if isinstance(cutoff, str)
        else f", at the cut-off {amount(cutoff)}"
    )


def place_text(placed: Placed | RuleResult | Score) -> str:
    return scope_text(placed.grouping, placed.stratum) + cutoff_text(placed.cutoff)


def spoken(name: str) -> str:
    """An identifier as words."""
    return printable(name.replace("_", " ").strip() or name)


def plain_place(grouping: Sequence[str], stratum: Stratum, cutoff: Cutoff = None) -> str:
    """Such as: sex and age together, where region is north."""
    names = listing([*map(spoken, grouping)]) + (" together" if len(grouping) > 1 else "")
    if any_of := re.fullmatch(r"(any \d+ of) \((.*)\)", grouping_text(grouping)):
        names = f"{any_of[1]} {listing([*map(spoken, any_of[2].split(', '))], 20)}"
    where = listing([f"{spoken(name)} is {value}" for name, value in stratum.items()])
    return names + (f", where {where}" if where else "") + cutoff_text(cutoff)


def searched_text(own: Searched) -> str:
    counts = {"miss the limit": own.failing, "are left open": own.unsettled}
    counts = {what if n > 1 else _OF_ONE[what]: n for what, n in counts.items() if n}
    judged = f"{counted(own.judged, 'subgroup')} {'was' if own.judged == 1 else 'were'} judged"
    ignored = f", and {own.ignored:,} ignored" if own.ignored else ""
    among = listing([f"{count:,} {what}" for what, count in counts.items()])
    return f"{judged}{ignored}." + (f" Of those judged, {among}." if counts else "")


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def title_of(subject: Expression) -> str:
    return capitalised(describe_part(subject).removeprefix("the "))


def policy_title(policy: TypedPolicy) -> str:
    name = policy.name or PurePath(policy.document.source.file).name
    return printable(f"{name} {policy.version}" if policy.version else name)


def worst_first(results: Sequence[RuleResult], few: int) -> list[RuleResult]:
    """Up to `few` keep the policy's order."""
    return sorted(results, key=lambda own: len(results) > few and WORST_FIRST.index(own.verdict))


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
    return f"{finding.condition}: " + "; ".join(map(finding_text, finding.parts))


def reason_text(finding: Finding, witnesses: Sequence[str], remarks: Sequence[str]) -> str:
    rests = [f"It rests on {listing(witnesses, 6)}."] if witnesses else []
    return " ".join([f"{finding_text(finding)}.", *rests, *remarks])
