"""Each rule with its results: in plain words for people, and as it was written."""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from fairpolicy.report import parts, words
from fairpolicy.report.axis import axes_by_title
from fairpolicy.report.check.group_tables import span_text
from fairpolicy.report.document import (
    Badge,
    Block,
    Bullets,
    Figure,
    Inline,
    Medium,
    Paragraph,
    Strong,
    Table,
    UserText,
)
from fairpolicy.report.opening import MEASURED, QUALIFIED, is_formality
from fairpolicy.results.outcome import FAIL, PASS, Gauge, Outcome, RuleResult
from fairpolicy.results.wording import WORST_FIRST, place_text, worst_first

_GAUGE = Path(__file__).parent / "templates" / "gauge.html"
_FORMALITY = "This rule sets no pass mark. It asks only that the figures can be worked out."
_ON_GAUGES = (
    "In the charts a dot is a group's value, a diamond is one beyond the allowed range, and a ring "
    "is a group that is not judged."
)


class _PlainResult(NamedTuple):
    """A result in plain words. A pass that had no mark to meet has no badge and no text."""

    badge: Badge | None
    place: str
    text: str
    gauges: list[Gauge]


def by_rule(results: list[RuleResult]) -> list[list[RuleResult]]:
    return [list(same) for _, same in groupby(results, key=lambda result: result.rule)]


def tally(results: list[RuleResult]) -> str:
    """Counts the verdicts, as in "2 fail, 1 pass"."""
    verdicts = [result.verdict for result in results]
    return ", ".join(
        f"{verdicts.count(verdict):,} {verdict}" for verdict in WORST_FIRST if verdict in verdicts
    )


def in_plain_words(outcome: Outcome, medium: Medium, most: int) -> Iterator[Block]:
    """Gives each rule with up to `most` of its results."""
    if medium.is_page and outcome.charts.gauges and outcome.rules:
        yield Paragraph(f"{_ON_GAUGES} {words.interval_caveat(outcome)}", "note")
    # Stories and gauges name their result by its index in `outcome.rules`.
    indexes = {id(result): index for index, result in enumerate(outcome.rules)}
    for results in by_rule(outcome.rules):
        every = {indexes[id(result)] for result in results}
        shown = [story.result for story in outcome.stories if story.result in every]
        if not shown:
            shown = [indexes[id(result)] for result in worst_first(results, most)]
        shown = shown[:most]
        if len(shown) >= len(every):  # none is left out, so they keep the policy's order
            shown.sort()
        yield _rule(outcome, medium, results, shown)


def _rule(outcome: Outcome, medium: Medium, results: list[RuleResult], shown: list[int]) -> Block:
    rule = results[0]
    plain = [_plain_result(outcome, index) for index in shown]
    blocks = list(_with_gauges(outcome, plain)) if medium.is_page else [_as_list(plain)]
    if rule.number in outcome.about.no_pass_mark:
        english = _FORMALITY
    else:
        # A result of the first release has no English for its rules.
        english = "".join(outcome.about.rules[rule.number : rule.number + 1])
        if len(shown) < len(results):
            note = f"These are the worst {len(shown)} of {len(results):,} checks: {tally(results)}."
            blocks.append(Paragraph(note, "note"))
    level = "required" if rule.level == "require" else "warning only"
    return parts.rule_box(words.rule_title(outcome, rule), level, english, rule.because, blocks)


def _plain_result(outcome: Outcome, index: int) -> _PlainResult:
    result = outcome.rules[index]
    gauges = [gauge for gauge in outcome.charts.gauges if gauge.result == index]
    if is_formality(outcome, result):
        return _PlainResult(None, words.place(result), "", gauges)
    story = next((story for story in outcome.stories if story.result == index), None)
    text = " ".join([*story.sentences, *story.missing, *story.details]) if story else result.reason
    return _PlainResult(_badge(result), words.place(result), text, gauges)


def _badge(result: RuleResult) -> Badge:
    if result.level == "warn" and result.verdict == FAIL:
        return Badge(QUALIFIED, "WARNING")
    if result.level == "warn" and result.verdict == PASS:
        return Badge(MEASURED, "NO WARNING")
    return Badge(result.verdict, result.verdict.upper())


def _with_gauges(outcome: Outcome, results: list[_PlainResult]) -> Iterator[Block]:
    axes = axes_by_title(gauge for result in results for gauge in result.gauges)
    common = {
        "interval_title": words.interval_title(outcome),
        "span_text": span_text,
        "noun": outcome.about.rows,
    }
    for result in results:
        figures = [
            Figure(_GAUGE, {"gauge": gauge, "axis": axes[gauge.title], **common})
            for gauge in result.gauges
        ]
        if result.badge or figures:
            yield parts.result_box(result.badge, result.place, result.text, figures)


def _as_list(results: list[_PlainResult]) -> Block:
    items: list[Inline] = [
        (Strong((result.badge, ", by ", UserText(result.place), ".")), " ", UserText(result.text))
        for result in results
        if result.badge
    ]
    return Bullets(items)


def as_written(outcome: Outcome, most: int) -> Iterator[Table]:
    """Gives each rule's results with the identifiers, formulas and figures of the JSON."""
    for results in by_rule(outcome.rules):
        rows = []
        for result in worst_first(results, most)[:most]:
            verdict = "computed" if is_formality(outcome, result) else result.verdict
            rows.append([place_text(result), verdict, result.reason])
        title = f"{results[0].level} {results[0].name}"
        notes = words.cut_short(len(results), most, "results")
        yield Table(title, ["Groups", "Verdict", "Finding"], rows, notes=notes)
