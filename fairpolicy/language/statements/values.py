"""`merge`, `split` and `expect`: the values that an attribute takes."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import pairwise

from fairpolicy.errors import quoted
from fairpolicy.language import model
from fairpolicy.language.context import Context
from fairpolicy.language.english import amount, sentence
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key, means_no_answer
from fairpolicy.language.statements.base import Advice, Day, Section, Sentences, Statement
from fairpolicy.syntax import tree

# How each period is written: a sample, and the pattern of its `match_key`.
_PERIODS = {
    "year": ("2026", r"\d{4}"),
    "quarter": ("2026-Q1", r"\d{4}-q[1-4]"),
    "month": ("2026-01", r"\d{4}-(0[1-9]|1[0-2])"),
    "week": ("2026-W05", r"\d{4}-w(?!00)([0-4]\d|5[0-3])"),
    "day": ("2026-01-31", r"\d{4}-\d\d-\d\d"),
}


class MergeStatement(Statement[model.Merge]):
    rule = "merge"
    field = "merges"
    kind = "merge"
    section = Section.WHO
    on_columns = True
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> model.Merge:
        attribute = context.attribute(written.first(tree.Name))
        listed = written.first(tree.Clause).all(tree.Text)
        names = context.values(written.all(tree.Text))
        into = names[0] if names else None
        if into and means_no_answer(into):
            raise context.faults.add(
                written.parts[-1].span,
                f'"{into}" usually means "no answer", so it cannot be a group',
                "write `into unknown`, without quotes, and allow for it with `ignore unknown`",
            )
        sources, targets = context.merged.setdefault(attribute, ({}, {}))
        if into:
            into = targets.setdefault(match_key(into), into)
        hint = "list each value once, in the merge of the group in which it ends"
        if into and sources.get(match_key(into), into) != into:
            problem = f'"{into}" is itself merged into another group, and merges do not chain'
            context.faults.add(written.parts[-1].span, problem, hint)
        for value in listed:
            key, text = match_key(value.text), value.text.strip()
            if key in sources:
                context.faults.add(value.span, f'"{text}" stands in two merges', hint)
            elif targets.get(key, into) != into:
                problem = f'"{text}" is the group of another merge, and merges do not chain'
                context.faults.add(value.span, problem, hint)
        sources.update((match_key(value.text), into) for value in listed)
        return model.Merge(attribute, context.values(listed), into, written.span)

    def say(self, merge: model.Merge, today: Day) -> str:
        values = quoted(merge.values, len(merge.values), last="or")
        result = f'as the group "{merge.into}"' if merge.into else "as unknown"
        return f"For {merge.attribute}, {values} counts {result}."

    def key(self, merge: model.Merge) -> Hashable:
        return match_key(merge.attribute), grouping_key(merge.values), match_key(merge.into or "")

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        # A merge into unknown can be of any column that is read, and the caller names some.
        return _unused(policy, [merge for merge in policy.merges if merge.into])


class PeriodStatement(Statement[model.Period]):
    rule = "period"
    field = "periods"
    kind = "split"
    section = Section.WHO
    on_columns = True
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> model.Period:
        attribute = context.subject(written, "is split twice")
        context.read_as(attribute, "dates", written.span)
        for merge in context.policy.merges_of(attribute):
            if merge.into:
                context.faults.add(
                    merge.span,
                    f"`{attribute}` is split into periods, so a merge cannot make a group of it",
                    "merge what is no date `into unknown`, or split by a longer period",
                )
        return model.Period(attribute, written.words[-1], written.span)

    def say(self, period: model.Period, today: Day) -> str:
        unit = "ISO week" if period.unit == "week" else period.unit
        return (
            f"For {period.attribute}, a date or time counts as its {unit}, such as "
            f"{_PERIODS[period.unit][0]}, in UTC if it has a zone."
        )

    def key(self, period: model.Period) -> Hashable:
        return match_key(period.attribute), period.unit

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        return _unused(policy, policy.periods)


class SplitStatement(Statement[model.Split]):
    rule = "split"
    field = "splits"
    kind = "split"
    section = Section.WHO
    on_columns = True
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> model.Split:
        boundaries = written.clauses("boundary")
        bands = [part for part in written.parts if isinstance(part, tree.Text | tree.Unknown)]
        for neighbours in pairwise(bands):  # Bands that are further apart may be one group.
            context.values([band for band in neighbours if isinstance(band, tree.Text)])
        spellings: dict[str, str] = {}
        for text in written.all(tree.Text):
            spellings.setdefault(match_key(text.text), text.text.strip())
        if not spellings:
            raise context.faults.add(written.span, "every band is unknown", "give one a label")
        labels = tuple(
            spellings[match_key(band.text)] if isinstance(band, tree.Text) else "" for band in bands
        )
        edges = tuple(boundary.first(tree.Number).value for boundary in boundaries)
        in_upper = tuple(boundary.words[1] == "<=" for boundary in boundaries)
        for index in range(1, len(edges)):
            # `< 0 <= "zero" <= 0 <` is a band of one value.
            if (edges[index - 1], not in_upper[index - 1]) >= (edges[index], not in_upper[index]):
                hint = "list the bands from low to high"
                context.faults.add(boundaries[index].span, "the boundaries must rise", hint)
        attribute = context.subject(written, "is split twice")
        context.read_as(attribute, "numbers", written.span)
        for merge in context.policy.merges_of(attribute):
            if grouping_key(merge.values) & spellings.keys():
                hint = "to join bands that are neighbours, delete the boundary between them"
                problem = "this lists a band, and `merge` comes before `split`"
                context.faults.add(merge.span, problem, hint)
            elif merge.into and match_key(merge.into) not in spellings:
                hint = f"merge into {quoted(list(spellings.values()), last='or')}, or into unknown"
                problem = f'`{attribute}` is split, and "{merge.into}" is none of its bands'
                context.faults.add(merge.span, problem, hint)
        return model.Split(attribute, labels, edges, in_upper, written.span)

    def say(self, split: model.Split, today: Day) -> str:
        ranges: dict[str, list[str]] = {}
        for label, ends in _bands(split, "at least", "above", "below", "at most"):
            ranges.setdefault(label, []).append(" and ".join(ends))
        bands = [f"{label} is {', or '.join(spans)}" for label, spans in ranges.items()]
        return f"For {split.attribute}, {'; '.join(bands)}."

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        return _unused(policy, policy.splits)

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        def listed(split: model.Split | None) -> str:
            if split is None:
                return "a group for each value"
            bands = _bands(split, "from", "over", "under", "up to")
            return ", ".join(f"{label} ({', '.join(ends)})" for label, ends in bands)

        for name in _attributes(old.splits + new.splits):
            before, after = listed(old.split_of(name)), listed(new.split_of(name))
            if match_key(before) != match_key(after):
                yield f"The bands of {name} are now {after}; before, {before}."


class ExpectStatement(Statement[model.Expect]):
    rule = "expect"
    field = "expects"
    kind = "expect"
    section = Section.WHO
    on_columns = True
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> model.Expect:
        attribute = context.subject(written, "has two `expect` statements")
        values = written.all(tree.Text)
        if split := context.policy.split_of(attribute):
            bands = grouping_key(split.groups)
            hint = f"the bands are {quoted(split.groups)}"
            for value in values:
                if match_key(value.text) not in bands:
                    context.faults.add(value.span, "this is not one of the attribute's bands", hint)
        listed = grouping_key(value.text for value in values)
        for merge in context.policy.merges_of(attribute):
            if merge.into and match_key(merge.into) not in listed:
                problem = f'this makes the group "{merge.into}", which `expect` does not list'
                context.faults.add(merge.span, problem, "add it to the `expect`")
        period = context.policy.period_of(attribute)
        for value in values:
            context.refuse_merged_away(attribute, value.text, value.span)
            if period and not re.fullmatch(_PERIODS[period.unit][1], match_key(value.text)):
                hint = f'write it as "{_PERIODS[period.unit][0]}"'
                context.faults.add(value.span, f"this is no {period.unit}", hint)
        return model.Expect(attribute, context.values(values), written.span)

    def say(self, expect: model.Expect, today: Day) -> str:
        return (
            f"The values of {expect.attribute} are {quoted(expect.values, len(expect.values))}. "
            "Any other stops the check, and no rule on it can pass while one of them is absent."
        )

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        return _unused(policy, policy.expects)

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        for name in _attributes(old.expects + new.expects):
            before, after = _expected_values(old, name), _expected_values(new, name)
            was = f"the values {quoted(before, len(before))} of {name}"
            now = f"the values {quoted(after, len(after))} of {name}"
            if not after:
                yield sentence(f"{was} need no longer be in the data, and others may be")
            elif grouping_key(before) != grouping_key(after):
                earlier = f"; before, {quoted(before, len(before))}" if before else ""
                yield f"The data must now hold {now}, and no others{earlier}."


def _expected_values(policy: TypedPolicy, attribute: str) -> tuple[str, ...]:
    expect = policy.expect_of(attribute)
    return expect.values if expect else ()


def _bands(
    split: model.Split, at_least: str, above: str, below: str, at_most: str
) -> Iterator[tuple[str, list[str]]]:
    """Each band's label as the policy writes it, and its ends in these words."""
    edges = list(zip(map(amount, split.boundaries), split.in_upper, strict=True))
    lower = [f"{at_least if in_upper else above} {edge}" for edge, in_upper in edges]
    upper = [f"{below if in_upper else at_most} {edge}" for edge, in_upper in edges]
    for label, *ends in zip(split.labels, ["", *lower], [*upper, ""], strict=True):
        yield f'"{label}"' if label else "unknown", list(filter(None, ends))


def _attributes(parts: Sequence[model.Split | model.Expect]) -> Iterable[str]:
    return {match_key(part.attribute): part.attribute for part in parts}.values()


def _unused(
    policy: TypedPolicy, parts: Sequence[model.Merge | model.Period | model.Split | model.Expect]
) -> Advice:
    used = {*policy.within, *policy.grouped, *policy.controls}
    for part in parts:
        if policy.groupings and part.attribute not in used:
            problem = f"`{part.attribute}` is in no grouping and no stratum"
            yield part.span, problem, "add it to `groups`, or correct its spelling"
