"""Numbers, groups and findings in words, for reasons and for reports."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from fairpolicy.errors import listing, printable
from fairpolicy.evaluation.outcome import Finding, Interval, Reading, Stratum, Witness
from fairpolicy.language.expressions import TOLERANCE, Inequality, Number, Shape
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import grouping_text

_LIMITS = {"<=": "at most", "<": "below", ">=": "at least", ">": "above"}


def defined(value: Any) -> float | None:
    number = float(value)
    return number + 0.0 if math.isfinite(number) else None


def figure(value: float | None, apart_from: float | None = None) -> str:
    """Four significant digits, or as many as tell it from `apart_from`."""
    if value is None or not math.isfinite(value):
        return "undefined"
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


def scope_text(grouping: Grouping, stratum: Stratum) -> str:
    within = f" where {stratum_text(stratum)}" if stratum else ""
    return f"{printable(grouping_text(grouping))}{within}"


def reading_text(reading: Reading) -> str:
    text = f"{reading.metric} {figure(reading.value)}"
    if reading.among is None:
        return text
    return f"{text} ({figure(reading.events)} of {figure(reading.among)})"


def witness_text(witness: Witness) -> str:
    facts = [reading_text(reading) for reading in witness.readings]
    if witness.size is not None and all(r.among != witness.size for r in witness.readings):
        facts.append(f"size {witness.size:,}")
    return f"{witness.label}: {', '.join(facts)}" if facts else witness.label


def value_text(finding: Finding) -> str:
    """A simple condition's left side."""
    if finding.value is None and finding.proven is not None:
        assert isinstance(finding.condition, Inequality)
        side = "at least" if finding.condition.is_upper_limit else "at most"
        return f"{side} {figure(finding.proven, finding.limit)}"
    return figure(finding.value, finding.limit)


def finding_text(finding: Finding) -> str:
    """Such as: max(one_vs_all(tpr)) is 0.07, and must be at most 0.05"""
    condition = finding.condition
    if not isinstance(condition, Inequality):
        return f"{condition.text}: " + "; ".join(map(finding_text, finding.parts))
    limit = figure(finding.limit, finding.value)
    if isinstance(condition.right, Number) and finding.limit is not None:
        limit = f"{finding.limit:.15g}" if "%" in condition.right.text else condition.right.text
    else:
        limit = f"{condition.right.text} ({limit})"
    extras = [f"interval {interval_text(finding.interval)}"] if finding.interval else []
    if finding.unweighted is not None and finding.unweighted != finding.value:
        extras.append(f"{figure(finding.unweighted)} without weights")
    at_worst = (
        " at worst" if condition.shape is not Shape.NUMBER and finding.value is not None else ""
    )
    detail = f" ({'; '.join(extras)})" if extras else ""
    must = f"must be {_LIMITS[condition.operator]} {limit}"
    return f"{condition.left.text} is {value_text(finding)}{at_worst}{detail}, and {must}"


def witnesses_in(finding: Finding) -> list[Witness]:
    own = [witness for part in finding.parts for witness in witnesses_in(part)]
    return list(dict.fromkeys([*finding.witnesses, *own]))


def reason_text(finding: Finding, remarks: Sequence[str]) -> str:
    sentences = [f"{finding_text(finding)}."]
    if witnesses := witnesses_in(finding):
        sentences.append(f"It rests on {listing([witness_text(w) for w in witnesses], 6)}.")
    return " ".join([*sentences, *remarks])
