"""The rule whose limit is moved, and the policy under each other limit."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from fairpolicy.errors import DataError, did_you_mean, listing, option, quoted
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.expressions import (
    Condition,
    Expression,
    Inequality,
    Junction,
    Number,
)
from fairpolicy.language.model import Rule, TypedPolicy
from fairpolicy.language.units import Unit, unit_of
from fairpolicy.syntax.formatter import format_span

MOST_LIMITS = 20
Limits = str | float | Iterable[str | float] | None
_FACTORS = (0.5, 1, 1.5, 2)
_EXAMPLE = f"write numbers or percentages, as in {option('limits')} 2%,5%,10%"


@dataclass(frozen=True)
class MovedLimit:
    """The `number` that bounds the `subject` in the rule at that `position` of the policy."""

    policy: TypedPolicy
    position: int
    subject: Expression
    number: Number
    is_upper: bool

    @property
    def rule(self) -> Rule:
        return self.policy.rules[self.position]

    @property
    def unit(self) -> Unit:
        return unit_of(self.subject)

    def text_at(self, limit: float) -> str:
        text, span = self.policy.document.source.text, self.number.span
        written, sign = Decimal(repr(limit)), "%" if "%" in self.number.text else ""
        digits = (written * 100 if sign else written).normalize()
        return f"{text[: span.start]}{digits:f}{sign}{text[span.end :]}"

    def policy_at(self, limit: float) -> TypedPolicy:
        if limit == self.number.value:
            return self.policy
        return compile_policy(self.text_at(limit), self.policy.document.source.file)

    def line_of(self, policy: TypedPolicy) -> str:
        return format_span(policy.document, policy.rules[self.position].span)

    def limits(self, given: Limits) -> list[float]:
        """By default, those that allow half to twice as much as the rule's own."""
        own = self.number.value
        if given is None:
            ideal = 1 if not self.is_upper and 0 < own < 1 else 0
            near = (float(f"{ideal + (own - ideal) * factor:.12g}") for factor in _FACTORS)
            return sorted({limit for limit in near if limit * own >= 0})
        if isinstance(given, str):
            given = given.split(",")
        listed = list(given) if isinstance(given, Iterable) else [given]
        if not 0 < len(listed) <= MOST_LIMITS:
            raise DataError(f"there must be 1 to {MOST_LIMITS} limits, not {len(listed)}", _EXAMPLE)
        return list(dict.fromkeys(map(self._limit, listed)))

    def _limit(self, given: str | float) -> float:
        text = str(given).strip()
        try:
            limit = float(Decimal(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
        except InvalidOperation:
            limit = math.nan
        if not math.isfinite(limit):
            raise DataError(f"the limit {quoted([text])} is no number", _EXAMPLE)
        if limit < 0 <= self.number.value:
            raise DataError(f"the limit {text} is below 0, and the rule's own is not", _EXAMPLE)
        if self.unit is not Unit.PLAIN and self.number.value <= 1 < limit and "%" not in text:
            raise DataError(
                f"the limit {text} would be {limit:.0%}", f"write {text}% if you mean that"
            )
        return limit


def moved_limit(
    policy: TypedPolicy, name: str | None, unmet: Iterable[int] = ()
) -> MovedLimit | None:
    """Of the rule with that name. With none, of the first `require` that has a number as its limit;
    the rules at the positions `unmet` come first.
    """
    movable = {}
    for position in dict.fromkeys([*unmet, *range(len(policy.rules))]):
        rule = policy.rules[position]
        if rule.level == "require" and (found := _bounded(rule, rule.condition)):
            movable[rule.name] = MovedLimit(policy, position, *found)
    if name is None or name in movable:
        return movable.get(name or next(iter(movable), ""))
    raise DataError(
        f"the policy has no `require` named {quoted([name])} with a number as its limit",
        did_you_mean(name, list(movable)) or f"it has {listing(list(movable)) or 'none'}",
    )


def _bounded(rule: Rule, condition: Condition) -> tuple[Expression, Number, bool] | None:
    """The first inequality against a number that is written in the rule itself."""
    if isinstance(condition, Junction):
        parts = condition.parts[:1] if condition.operator == "else" else condition.parts
        return next(filter(None, (_bounded(rule, part) for part in parts)), None)
    assert isinstance(condition, Inequality)
    smaller, larger = condition.sides
    for subject, number, is_upper in ((smaller, larger, True), (larger, smaller, False)):
        is_written = rule.span.start <= number.span.start < rule.span.end
        if isinstance(number, Number) and is_written and subject.metrics:
            return subject, number, is_upper
    return None
