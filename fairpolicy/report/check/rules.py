"""Each rule as the page and the Markdown give it: first for people, then as it was written."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from fairpolicy.report import words
from fairpolicy.report.opening import is_formality
from fairpolicy.report.table import Table, cut_short
from fairpolicy.results.outcome import FAIL, PASS, Gauge, Outcome, RuleResult
from fairpolicy.results.wording import WORST_FIRST, place_text, worst_first

_FORMALITY = "This rule sets no pass mark. It asks only that the figures can be worked out."


class Entry(NamedTuple):
    """`badge` is a tone and a label. A pass that had no mark to meet has none."""

    badge: tuple[str, str] | None
    place: str
    text: str
    details: list[str]
    gauges: list[Gauge]


class Rule(NamedTuple):
    title: str
    kind: str
    english: str
    because: str | None
    entries: list[Entry]
    notes: list[str]


def by_rule(results: list[RuleResult]) -> list[list[RuleResult]]:
    return [list(same) for _, same in groupby(results, key=lambda result: result.rule)]


def tally(results: list[RuleResult]) -> str:
    """Such as: 2 fail, 1 pass."""
    verdicts = [result.verdict for result in results]
    return ", ".join(f"{verdicts.count(v):,} {v}" for v in WORST_FIRST if v in verdicts)


def rules(outcome: Outcome, most: int) -> Iterator[Rule]:
    """Up to `most` results of each. If that is all of them, they keep the policy's order."""
    places = {id(result): at for at, result in enumerate(outcome.rules)}
    for results in by_rule(outcome.rules):
        first, own = results[0], {places[id(result)] for result in results}
        told = [story.result for story in outcome.stories if story.result in own]
        told = (told or [places[id(result)] for result in worst_first(results, most)])[:most]
        english = "".join(outcome.about.rules[first.number : first.number + 1])
        has_mark, notes = first.number not in outcome.about.no_pass_mark, []
        if has_mark and len(told) < len(own):
            notes = [f"These are the worst {len(told)} of {len(own):,} checks: {tally(results)}."]
        entries = (_entry(outcome, at) for at in (told if len(told) < len(own) else sorted(told)))
        yield Rule(
            words.rule_title(outcome, first),
            "required" if first.level == "require" else "warning only",
            english if has_mark else _FORMALITY,
            first.because,
            [entry for entry in entries if entry.badge or entry.gauges],
            notes,
        )


def _entry(outcome: Outcome, at: int) -> Entry:
    result = outcome.rules[at]
    story = next((own for own in outcome.stories if own.result == at), None)
    place = words.place(result)
    gauges = [own for own in outcome.charts.gauges if own.result == at]
    if is_formality(outcome, result):
        return Entry(None, place, "", [], gauges)
    badge = str(result.verdict), result.verdict.upper()
    if result.level == "warn" and result.verdict in (FAIL, PASS):
        badge = ("qualified", "WARNING") if result.verdict == FAIL else ("measured", "NO WARNING")
    if story is None:
        return Entry(badge, place, result.reason, [], gauges)
    return Entry(badge, place, " ".join([*story.sentences, *story.missing]), story.details, gauges)


def as_written(outcome: Outcome, most: int) -> Iterator[Table]:
    """With the identifiers, formulas and figures of the JSON."""
    for results in by_rule(outcome.rules):
        rows = [
            [place_text(own), "computed" if is_formality(outcome, own) else own.verdict, own.reason]
            for own in worst_first(results, most)[:most]
        ]
        notes = cut_short(len(results), most, "results")
        title = f"{results[0].level} {results[0].name}"
        yield Table(title, ["Groups", "Verdict", "Finding"], rows, (), notes)
