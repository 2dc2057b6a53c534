"""What the page and the workbook say, in the order of 6 RCNY 5-303(a)."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fairpolicy.errors import FairPolicyError, counted
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.english import LIMITS, amount
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Cutoffs, EachClass, Rank, When
from fairpolicy.report.ll144 import tables
from fairpolicy.report.ll144.facts import Facts
from fairpolicy.report.ll144.tables import SCORING, SELECTION, CategoryKind, RateTable
from fairpolicy.results.outcome import Outcome

TITLE = "Summary of bias audit results"
LAW = "New York City Local Law 144 of 2021 and its rules, 6 RCNY 5-300 to 5-303"
ENDING = (
    "These rules set no level that an impact ratio must reach, and this summary draws no "
    "conclusion. The figures were computed with fairpolicy."
)
SMALL_MARK = "†"
_ON_UNKNOWN = (
    "The tool assessed these individuals. They are counted only where their category is known."
)
_ON_SCORING_RATES = (
    "A scoring rate is the share of a category's applicants whose score is above the median score "
    "of the full sample, which includes individuals of unknown category."
)
_MONTHS = "January February March April May June July August September October November December"


class SummaryEntry(NamedTuple):
    """A labelled fact, or with no label a paragraph."""

    label: str
    value: str | int


@dataclass(frozen=True)
class SummarySection:
    """`case` names the class or the cut-off, and follows each title within the section."""

    title: str
    entries: list[SummaryEntry]
    tables: list[RateTable] = field(default_factory=list)
    case: str = ""


@dataclass(frozen=True)
class Summary:
    tool: str
    head: list[SummaryEntry]
    sections: list[SummarySection]


def summarise(outcome: Outcome, facts: Facts) -> Summary:
    if not outcome.about.text:
        raise FairPolicyError("this result is too old for the summary", "run the check again")
    policy = compile_policy(outcome.about.text)
    kinds = tables.kinds_of(outcome)
    tables.refuse_unfit(outcome, policy, kinds)
    head = [
        SummaryEntry("Automated employment decision tool", facts.tool),
        SummaryEntry("Employer or employment agency", facts.employer),
        SummaryEntry("Independent auditor", facts.auditor),
        SummaryEntry("Date of the most recent bias audit", _written(facts.audit_date)),
    ]
    began = "The employer or employment agency began using the tool on"
    return Summary(
        facts.tool,
        [entry for entry in head if entry.value],
        [
            SummarySection("Source and explanation of the data", list(_data(outcome, facts))),
            SummarySection("Individuals in an unknown category", list(_unknown(outcome, kinds))),
            *_results(outcome, policy, kinds),
            SummarySection(
                "Distribution date",
                [SummaryEntry("", f"{began} {_written(facts.distribution_date)}.")],
            ),
        ],
    )


def notes_on(table: RateTable) -> Iterator[str]:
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


def _data(outcome: Outcome, facts: Facts) -> Iterator[SummaryEntry]:
    yield SummaryEntry("Kind of data", f"{facts.data_kind.capitalize()} data")
    yield SummaryEntry("Source", facts.data_source)
    yield SummaryEntry("Explanation", facts.data_explanation)
    if facts.data_kind == "test":
        yield SummaryEntry("Why historical data was not used", facts.why_not_historical)
        yield SummaryEntry("How the test data was generated and obtained", facts.how_generated)
    for excluded in outcome.excluded:
        if excluded.rows:
            people = counted(excluded.rows, "individual")
            yield SummaryEntry("Removed beforehand", f"{people}. {excluded.because}")
    yield SummaryEntry("Number of applicants or candidates", outcome.people or 0)
    if dropped := outcome.about.dropped:
        yield SummaryEntry("Of these, in no table for lack of a result from the tool", dropped)


def _unknown(outcome: Outcome, kinds: Sequence[CategoryKind]) -> Iterator[SummaryEntry]:
    yield SummaryEntry("", _ON_UNKNOWN)
    labels = ("Sex unknown", "Race/ethnicity unknown", "Either or both unknown")
    rows = {frozenset(unknown.grouping): unknown.rows for unknown in outcome.unknown}
    for label, kind in zip(labels, kinds, strict=True):
        yield SummaryEntry(label, rows.get(frozenset(kind.attributes), 0) - outcome.about.dropped)


def _results(
    outcome: Outcome, policy: TypedPolicy, kinds: Sequence[CategoryKind]
) -> Iterator[SummarySection]:
    when = policy.whens.get("y_pred")
    metrics = tables.metrics_of(outcome)
    cutoffs = list(dict.fromkeys(table.cutoff for table in outcome.tables))
    on_ratios = "An impact ratio is a category's rate divided by the highest rate in its table"
    is_any_excluded = any(group.ignored for group in outcome.groups)
    on_ratios += ", excluded categories aside." if is_any_excluded else "."
    if SELECTION in metrics:
        for index, cutoff in enumerate(cutoffs):
            which = _selected(outcome, policy, cutoff)
            text = f"A selection rate is the share of a category's applicants {which}."
            if index == 0:
                text += f" {on_ratios}"
            yield SummarySection(
                "Selection rates and impact ratios",
                [SummaryEntry("", text)],
                list(tables.tables_of(outcome, kinds, SELECTION, cutoff)),
                _case(when, cutoff, is_alone=len(cutoffs) == 1),
            )
    if SCORING in metrics:
        text = _ON_SCORING_RATES
        if isinstance(when, Cutoffs | Rank) and when.low_is_good:
            text += (
                " This tool gives its best applicants the lowest scores, so the scale is reversed."
            )
        yield SummarySection(
            "Scoring rates and impact ratios",
            [SummaryEntry("", f"{text} {on_ratios}")],
            list(tables.tables_of(outcome, kinds, SCORING, cutoffs[0])),
        )


def _case(when: When | None, cutoff: float | str | None, is_alone: bool) -> str:
    if isinstance(when, EachClass):
        return f" for the classification “{cutoff}”"
    if is_alone:
        return ""
    return f": {cutoff}" if isinstance(cutoff, str) else f" at the cut-off {amount(cutoff or 0)}"


def _selected(outcome: Outcome, policy: TypedPolicy, cutoff: float | str | None) -> str:
    when = policy.whens.get("y_pred")
    threshold = outcome.evidence.settings.get("threshold")
    if isinstance(when, EachClass):
        return f"whom the tool classified as “{cutoff}”"
    if isinstance(when, Rank):
        return f"whose score is in the {cutoff}"
    if isinstance(when, Cutoffs) and isinstance(cutoff, float | int):
        return f"whose score is {LIMITS[when.operator]} {amount(cutoff)}"
    if isinstance(threshold, float | int):
        return f"whose score is at least {amount(threshold)}"
    words = policy.decision and policy.decision.words
    return f"who {words or 'were selected to move forward'}"


def _written(day: datetime.date) -> str:
    return f"{_MONTHS.split()[day.month - 1]} {day.day}, {day.year}"
