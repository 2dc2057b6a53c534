"""What the report of the difference between two policies holds, and in which order."""

from collections.abc import Iterator

from fairpolicy.language.names import grouping_text
from fairpolicy.report.document import Block, Bullets, Heading, Medium, Paragraph, Report, Table
from fairpolicy.results.wording import capitalised, cutoff_text
from fairpolicy.tools.diff.records import (
    Counterexample,
    DiffRecord,
    OnData,
    RuleOnData,
    RuleOnTable,
)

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


def outline(difference: DiffRecord, medium: Medium) -> Report:
    title = f"Policy change: {difference.change}"
    blocks: list[Block] = [] if medium.is_terminal else [Heading(3, title)]
    blocks.append(Paragraph(headline(difference)))
    if difference.changes:
        blocks.append(Bullets([change.sentence for change in difference.changes], marker="  - "))
    else:
        blocks.append(Paragraph("No statement has changed its meaning."))
    for example in difference.counterexamples:
        blocks += _counterexample(example)
    if difference.data:
        blocks += _on_data(difference.data)
    return Report(title, blocks)


def headline(difference: DiffRecord) -> str:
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


def _names(difference: DiffRecord) -> dict[str, str]:
    """Calls the policies by name and version, if those tell them apart."""
    sides = {"old": difference.old, "new": difference.new}
    names = {side: f'"{policy.name}" {policy.version}' for side, policy in sides.items()}
    are_named = all(policy.name and policy.version for policy in sides.values())
    if are_named and names["old"] != names["new"]:
        return names
    return {side: f"the {side} policy" for side in sides}


def _what_is_known(difference: DiffRecord) -> str:
    if difference.change != "unknown":
        return ""
    if difference.never_looser:
        return " Whatever passes now passed before; the reverse is neither proved nor disproved."
    if difference.never_stricter:
        return " Whatever passed before passes now; the reverse is neither proved nor disproved."
    return " Treat it as a change that may let more pass."


def _counterexample(example: Counterexample) -> Iterator[Block]:
    yield Paragraph(introduction(example))
    header = [*example.attributes, "people", *example.groups[0].metrics]
    rows = []
    for group in example.groups:
        labels = [label or "(unknown)" for label in group.group]
        values = [
            "undefined" if value is None else f"{value:.6g}" for value in group.metrics.values()
        ]
        rows.append([*labels, f"{group.size:,}", *values])
    yield Table("The made-up model", header, rows, shows_title=False)
    yield Paragraph(f"Under the {_other(example)} policy: {example.reason}")


def _on_data(data: OnData) -> Iterator[Block]:
    if data.old == data.new:
        yield Paragraph(f"On the data, the verdict stays {data.old}.")
    else:
        yield Paragraph(f"On the data, the verdict changes from {data.old} to {data.new}.")
    yield from (Paragraph(f"Caution: {caution['text']}") for caution in data.cautions)
    rows = [
        [rule.name, _place(rule), _outcome(rule.old), _outcome(rule.new)]
        for rule in data.rules[:_MOST_VERDICTS]
    ]
    if rows:
        yield Table("Changed verdicts", ["rule", "groups", "old", "new"], rows, shows_title=False)
    else:
        yield Paragraph("No rule's verdict changes.")
    if hidden := len(data.rules) - len(rows):
        yield Paragraph(f"Another {hidden:,} changed verdicts are in the JSON form.")


def _place(rule: RuleOnData) -> str:
    strata = [f"{name} = {value}" for name, value in rule.stratum.items()]
    return ", ".join([grouping_text(rule.grouping), *strata]) + cutoff_text(rule.cutoff)


def _outcome(outcome: RuleOnTable | None) -> str:
    if outcome is None:
        return "not judged"
    remarks = ["a warning"] if outcome.level == "warn" else []
    if outcome.value is not None and outcome.limit is not None:
        remarks.append(f"{outcome.value:.4g}, limit {outcome.limit:.15g}")
    return f"{outcome.verdict} ({'; '.join(remarks)})" if remarks else outcome.verdict
