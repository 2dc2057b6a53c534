"""What the page and the workbook say, in the order of 6 RCNY 5-303(a)."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fairpolicy.errors import FairPolicyError, counted
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.english import LIMITS, amount
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Cutoffs, EachClass, Rank
from fairpolicy.report.ll144 import tables
from fairpolicy.report.ll144.facts import Facts
from fairpolicy.report.ll144.tables import SCORING, SELECTION, Kind, Table
from fairpolicy.results.outcome import Outcome

TITLE = "Summary of bias audit results"
LAW = "New York City Local Law 144 of 2021 and its rules, 6 RCNY 5-300 to 5-303"
ENDING = (
    "These rules set no level that an impact ratio must reach, and this summary draws no "
    "conclusion. The figures were computed with fairpolicy."
)
SMALL_MARK = "†"
_MONTHS = "January February March April May June July August September October November December"


class Entry(NamedTuple):
    """A labelled fact, or with no label a paragraph."""

    label: str
    value: str | int


@dataclass(frozen=True)
class Section:
    """`case` names the class or the cut-off, and follows each title within the section."""

    title: str
    entries: list[Entry]
    tables: list[Table] = field(default_factory=list)
    case: str = ""


@dataclass(frozen=True)
class Summary:
    tool: str
    head: list[Entry]
    sections: list[Section]


def summarise(outcome: Outcome, facts: Facts) -> Summary:
    if not outcome.about.text:
        raise FairPolicyError("this result is too old for the summary", "run the check again")
    policy, kinds = compile_policy(outcome.about.text), tables.kinds_of(outcome)
    tables.refuse_unfit(outcome, policy, kinds)
    head = [
        Entry("Automated employment decision tool", facts.tool),
        Entry("Employer or employment agency", facts.employer),
        Entry("Independent auditor", facts.auditor),
        Entry("Date of the most recent bias audit", _written(facts.audit_date)),
    ]
    began = "The employer or employment agency began using the tool on"
    return Summary(
        facts.tool,
        [entry for entry in head if entry.value],
        [
            Section("Source and explanation of the data", list(_data(outcome, facts))),
            Section("Individuals in an unknown category", list(_unknown(outcome, kinds))),
            *_results(outcome, policy, kinds),
            Section(
                "Distribution date", [Entry("", f"{began} {_written(facts.distribution_date)}.")]
            ),
        ],
    )


def notes_on(table: Table) -> Iterator[str]:
    if any(row.is_small for row in table.rows):
        yield f"{SMALL_MARK} This category is less than 2% of the data."
    reasons = dict.fromkeys(row.justification for row in table.rows if row.justification)
    for reason in reasons:
        names = (", ".join(row.names) for row in table.rows if row.justification == reason)
        which = "; ".join(names) if len(reasons) > 1 else "each category marked “excluded”"
        yield (
            f"Left out of the impact ratios under 6 RCNY 5-301(d): {which}. "
            f"The independent auditor's justification: {reason}"
        )
    if not any(row.ratio for row in table.rows):
        yield "There are no impact ratios, since no category that counts has a rate above 0."
    if not all(row.people for row in table.rows):
        yield "A category with no applicants has no rate and no impact ratio."


def _data(outcome: Outcome, facts: Facts) -> Iterator[Entry]:
    yield Entry("Kind of data", f"{facts.data_kind.capitalize()} data")
    yield Entry("Source", facts.data_source)
    yield Entry("Explanation", facts.data_explanation)
    if facts.data_kind == "test":
        yield Entry("Why historical data was not used", facts.why_not_historical)
        yield Entry("How the test data was generated and obtained", facts.how_generated)
    for own in outcome.excluded:
        if own.rows:
            yield Entry("Removed beforehand", f"{counted(own.rows, 'individual')}. {own.because}")
    yield Entry("Number of applicants or candidates", outcome.people or 0)
    if dropped := outcome.about.dropped:
        yield Entry("Of these, in no table for lack of a result from the tool", dropped)


def _unknown(outcome: Outcome, kinds: Sequence[Kind]) -> Iterator[Entry]:
    said = (
        "The tool assessed these individuals. They are counted only where their category is known."
    )
    yield Entry("", said)
    labels = ("Sex unknown", "Race/ethnicity unknown", "Either or both unknown")
    rows = {frozenset(own.grouping): own.rows for own in outcome.unknown}
    for label, kind in zip(labels, kinds, strict=True):
        yield Entry(label, rows.get(frozenset(kind.attributes), 0) - outcome.about.dropped)


def _results(outcome: Outcome, policy: TypedPolicy, kinds: Sequence[Kind]) -> Iterator[Section]:
    when, metrics = policy.whens.get("y_pred"), tables.metrics_of(outcome)
    cuts = list(dict.fromkeys(table.cutoff for table in outcome.tables))
    ratio = "An impact ratio is a category's rate divided by the highest rate in its table"
    ratio += ", excluded categories aside." if any(g.ignored for g in outcome.groups) else "."
    for at, cut in enumerate(cuts if SELECTION in metrics else ()):
        case, which = "", _selected(outcome, policy, cut)
        said = f"A selection rate is the share of a category's applicants {which}."
        if isinstance(when, EachClass):
            case = f" for the classification “{cut}”"
        elif len(cuts) > 1:
            case = f": {cut}" if isinstance(cut, str) else f" at the cut-off {amount(cut or 0)}"
        found = list(tables.tables_of(outcome, kinds, SELECTION, cut))
        entries = [Entry("", said if at else f"{said} {ratio}")]
        yield Section("Selection rates and impact ratios", entries, found, case)
    if SCORING in metrics:
        said = (
            "A scoring rate is the share of a category's applicants whose score is above the "
            "median score of the full sample, which includes individuals of unknown category."
        )
        if isinstance(when, Cutoffs | Rank) and when.low_is_good:
            said += (
                " This tool gives its best applicants the lowest scores, so the scale is reversed."
            )
        found = list(tables.tables_of(outcome, kinds, SCORING, cuts[0]))
        yield Section("Scoring rates and impact ratios", [Entry("", f"{said} {ratio}")], found)


def _selected(outcome: Outcome, policy: TypedPolicy, cut: float | str | None) -> str:
    when, threshold = policy.whens.get("y_pred"), outcome.evidence.settings.get("threshold")
    if isinstance(when, EachClass):
        return f"whom the tool classified as “{cut}”"
    if isinstance(when, Rank):
        return f"whose score is in the {cut}"
    if isinstance(when, Cutoffs) and isinstance(cut, float | int):
        return f"whose score is {LIMITS[when.operator]} {amount(cut)}"
    if isinstance(threshold, float | int):
        return f"whose score is at least {amount(threshold)}"
    words = policy.decision and policy.decision.words
    return f"who {words or 'were selected to move forward'}"


def _written(day: datetime.date) -> str:
    return f"{_MONTHS.split()[day.month - 1]} {day.day}, {day.year}"
