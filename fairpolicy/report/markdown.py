"""The result for a pull request or a model card, in GitHub's flavour of Markdown.

An invisible word joiner keeps `@name`, `#12` and addresses from becoming mentions and links.

It holds up to 20 results a rule (12 in plain words), 12 tables of groups, and 100 groups a table.
"""

import re
from collections.abc import Iterable, Iterator

from fairpolicy.errors import printable
from fairpolicy.report import words
from fairpolicy.report.check import group_tables, rules, sections
from fairpolicy.report.opening import opening
from fairpolicy.report.table import Table, cut_short
from fairpolicy.results.outcome import Outcome
from fairpolicy.results.shown import MOST_CHARTED

_MOST_RESULTS = 20
_MOST_TABLES = 12
_MOST_GROUPS = 100

# An underscore inside a word, and an ampersand or a bracket before a space, mean nothing.
_MARKUP = re.compile(r"[\\`*\[\]|~$#{}]|<(?![ =])|(?<![ ])>|&(?! )|(?<![^\W_])_|_(?![^\W_])")
# Forges link these even after a backslash. A word joiner stops them, and cannot be seen.
_LINKED = re.compile(r"@(?=\w)|#(?=\d)|:(?=//|[\w+-]+:)|www(?=\.)", re.IGNORECASE)
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=>]))")


def render(outcome: Outcome) -> str:
    return document(_blocks(outcome))


def document(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(None, [*blocks, paragraph(words.DISCLAIMER)])) + "\n"


def escaped(text: str) -> str:
    return _LINKED.sub(r"\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", printable(text).strip()))


def paragraph(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\", escaped(text))


def bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"- {paragraph(sentence)}" for sentence in sentences)


def table(own: Table, level: int = 3) -> str:
    aligned = ["---:" if at in own.figures else "---" for at in range(len(own.header))]
    rows = [map(escaped, own.header), aligned, *(map(escaped, row) for row in own.rows)]
    lines = "\n".join(f"| {' | '.join(row)} |" for row in rows) if own.rows else ""
    heading = f"{'#' * level} {escaped(own.title)}"
    return "\n\n".join(filter(None, [heading, lines, *map(paragraph, own.notes)]))


def _blocks(outcome: Outcome) -> Iterator[str]:
    yield from _opening(outcome)
    if outcome.rules:
        yield "## The policy's rules"
    for rule in rules.rules(outcome, MOST_CHARTED):
        yield from _rule(rule)
    if outcome.plain_notes:
        yield from ("## Notes", bullets(words.plainly(outcome, n) for n in outcome.plain_notes))
    if left_out := sections.left_out(outcome, _MOST_GROUPS):
        yield from ("## Who is left out", *map(table, left_out))
    yield from ("## Groups", paragraph(words.interval_caveat(outcome)))
    yield from map(table, group_tables.worst_subgroups(outcome, _MOST_TABLES))
    for own in outcome.tables[:_MOST_TABLES]:
        yield table(group_tables.groups(outcome, own, _MOST_GROUPS))
    yield from map(paragraph, cut_short(len(outcome.tables), _MOST_TABLES, "tables of groups"))
    if waivers := sections.waivers(outcome):
        yield from ("## Waivers", bullets(waivers))
    if outcome.approval:
        yield table(sections.approval(outcome.approval), level=2)
    yield "## Technical details"
    yield from map(table, rules.as_written(outcome, _MOST_RESULTS))
    if outcome.scores:
        yield table(sections.scores(outcome, _MOST_GROUPS))
    yield from ("### Terms of the policy", bullets(sections.terms(outcome)))
    yield table(sections.evidence(outcome))


def _opening(outcome: Outcome) -> Iterator[str]:
    own = opening(outcome)
    yield f"# {_badge(own.tone, own.label)}: {escaped(outcome.title)}"
    yield paragraph(own.verdict)
    yield from (f"> **Caution:** {escaped(text)}" for text in own.cautions)
    findings = [f"**{escaped(told.lead)}** {escaped(told.text)}" for told in own.findings]
    yield from findings[:1]
    yield f"**What next:** {escaped(own.next_step)}"
    yield bullets(own.reservations)
    yield from findings[1:]
    yield paragraph(sections.data_line(outcome))


def _badge(tone: str, label: str) -> str:
    return escaped(f"{words.SIGNS[tone]} {label}")


def _rule(rule: rules.Rule) -> Iterator[str]:
    yield f"### {escaped(rule.title)} ({rule.kind})"
    yield paragraph(rule.english)
    yield f"> {paragraph(rule.because)}" if rule.because else ""
    yield "\n".join(
        f"- **{_badge(*own.badge)}, by {escaped(own.place)}.** "
        + escaped(" ".join([own.text, *own.details]))
        for own in rule.entries
        if own.badge
    )
    yield from map(paragraph, rule.notes)
