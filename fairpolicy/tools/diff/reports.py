"""The difference between two policies, as text and as Markdown."""

from collections.abc import Iterator
from typing import NamedTuple

from fairpolicy.errors import printable
from fairpolicy.language.names import grouping_text
from fairpolicy.report.markdown import bullets, escaped, paragraph
from fairpolicy.report.table import align
from fairpolicy.results.wording import capitalised, cutoff_text
from fairpolicy.tools.diff.records import Counterexample, OnData, Record, RuleOnData, Standing

_HEADLINES = {
    "equivalent": "{new} is equivalent to {old}: the same data passes both.",
    "stricter": "{new} is stricter than {old}: whatever passes now passed before, and not the "
    "reverse.",
    "looser": "{new} is looser than {old}: whatever passed before passes now, and so does more.",
    "mixed": "{new} is mixed against {old}: looser in some cases, and stricter in others.",
    "unknown": "It is unknown whether {new} is stricter or looser than {old}.",
}
_VERBS = {
    "fail": "fails",
    "inconclusive": "is inconclusive under",
    "refused": "is refused, for a value that is not expected, by",
}
_MOST_VERDICTS = 50


class _Items(NamedTuple):
    items: list[str]


class _Table(NamedTuple):
    """The first row is the heading."""

    rows: list[list[str]]


def difference_text(difference: Record) -> str:
    parts = []
    for block in _blocks(difference):
        if isinstance(block, _Table):
            parts.append("\n".join(align([list(map(printable, row)) for row in block.rows])))
        elif isinstance(block, _Items):
            parts.append("\n".join(f"  - {printable(item)}" for item in block.items))
        else:
            parts.append(printable(block))
    return "\n\n".join(parts)


def difference_markdown(difference: Record) -> str:
    parts = [f"### Policy change: {difference.change}"]
    for block in _blocks(difference):
        if isinstance(block, _Table):
            head, *body = [[escaped(cell) for cell in row] for row in block.rows]
            rows = [head, ["---"] * len(head), *body]
            parts.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
        elif isinstance(block, _Items):
            parts.append(bullets(block.items))
        else:
            parts.append(paragraph(block))
    return "\n\n".join(parts)


def headline(difference: Record) -> str:
    finding = _HEADLINES[difference.change].format(**_names(difference))
    return capitalised(finding) + _what_is_known(difference)


def introduction(example: Counterexample) -> str:
    day = f" on {example.day}" if example.day else ""
    return (
        f"This made-up model passes the {example.passes} policy{day}, "
        f"and {_VERBS[example.verdict]} the {_other(example)} one:"
    )


def _other(example: Counterexample) -> str:
    return "old" if example.passes == "new" else "new"


def _blocks(difference: Record) -> Iterator[str | _Items | _Table]:
    yield headline(difference)
    sentences = [change.sentence for change in difference.changes]
    yield _Items(sentences) if sentences else "No statement has changed its meaning."
    for example in difference.counterexamples:
        yield from _counterexample(example)
    if difference.data:
        yield from _on_data(difference.data)


def _names(difference: Record) -> dict[str, str]:
    sides = {"old": difference.old, "new": difference.new}
    names = {side: f'"{p.name}" {p.version}' for side, p in sides.items()}
    if names["old"] != names["new"] and all(p.name and p.version for p in sides.values()):
        return names
    return {side: f"the {side} policy" for side in sides}


def _what_is_known(difference: Record) -> str:
    if difference.change != "unknown":
        return ""
    if difference.never_looser:
        return " Whatever passes now passed before; the reverse is neither proved nor disproved."
    if difference.never_stricter:
        return " Whatever passed before passes now; the reverse is neither proved nor disproved."
    return " Treat it as a change that may let more pass."


def _counterexample(example: Counterexample) -> Iterator[str | _Table]:
    yield introduction(example)
    groups = example.groups
    yield _Table(
        [[*example.attributes, "people", *groups[0].metrics]]
        + [
            [
                *(value or "(unknown)" for value in group.group),
                f"{group.size:,}",
                *("undefined" if v is None else f"{v:.6g}" for v in group.metrics.values()),
            ]
            for group in groups
        ]
    )
    yield f"Under the {_other(example)} policy: {example.reason}"


def _on_data(data: OnData) -> Iterator[str | _Table]:
    if data.old == data.new:
        yield f"On the data, the verdict stays {data.old}."
    else:
        yield f"On the data, the verdict changes from {data.old} to {data.new}."
    yield from (f"Caution: {own['text']}" for own in data.cautions)
    rows = [
        [rule.name, _place(rule), _outcome(rule.old), _outcome(rule.new)]
        for rule in data.rules[:_MOST_VERDICTS]
    ]
    yield (
        _Table([["rule", "groups", "old", "new"], *rows]) if rows else "No rule's verdict changes."
    )
    if hidden := len(data.rules) - len(rows):
        yield f"Another {hidden:,} changed verdicts are in the JSON form."


def _place(rule: RuleOnData) -> str:
    strata = [f"{name} = {value}" for name, value in rule.stratum.items()]
    return ", ".join([grouping_text(rule.grouping), *strata]) + cutoff_text(rule.cutoff)


def _outcome(outcome: Standing | None) -> str:
    if outcome is None:
        return "not judged"
    remarks = ["a warning"] if outcome.level == "warn" else []
    if outcome.value is not None and outcome.limit is not None:
        remarks.append(f"{outcome.value:.4g}, limit {outcome.limit:.15g}")
    return f"{outcome.verdict} ({'; '.join(remarks)})" if remarks else outcome.verdict
