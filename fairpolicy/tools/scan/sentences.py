"""A scan in people's terms."""

from collections.abc import Iterator

from fairpolicy.errors import counted, listing, printable
from fairpolicy.language.english import percent
from fairpolicy.results.figures import Style, gap_style
from fairpolicy.results.outcome import Reading
from fairpolicy.results.plain.disparities import (
    chance_sentence,
    disparity_of,
    figures_sentence,
    people_sentence,
)
from fairpolicy.results.plain.phrases import Phrases, group_name, the_group
from fairpolicy.results.wording import capitalised, cutoff_text, head_count, spoken
from fairpolicy.tools.scan.plan import ScanPlan
from fairpolicy.tools.scan.records import ScanFinding, ScanRecord, SearchedMetric

_MOST_FOLDED = 3


def who_text(finding: ScanFinding, has_cutoffs: bool) -> str:
    who = the_group(finding.group, in_full=True)
    if finding.stratum:
        values = [f"{spoken(name)} is {value}" for name, value in finding.stratum.items()]
        who += f", where {listing(values)}"
    if has_cutoffs:
        who += cutoff_text(finding.cutoff)
    return printable(who)


def sentences_of(finding: ScanFinding, plan: ScanPlan) -> list[str]:
    metric = next(metric for metric in plan.metrics if metric.name == finding.metric)
    phrases = Phrases(plan.stated, finding.cutoff)
    sides = [
        Reading("this group", finding.group, finding.value, finding.counts),
        Reading("everyone else", None, finding.rest),
    ]
    disparity = disparity_of(phrases, metric, sides)
    style = Style(disparity.unit).telling_apart([(finding.value, finding.rest)])
    gap = gap_style(disparity.unit)
    least, *most = sorted(abs(end) for end in finding.interval if end is not None)
    widths = [least, most[0] if most else None]
    assert plan.policy.confidence is not None
    sentences = [
        f"This group has {head_count(finding.size, phrases.noun)}.",
        figures_sentence(phrases, metric, disparity, style),
        f"The gap is {gap(abs(finding.difference))}.",
        chance_sentence("this gap", widths, gap, plan.policy.confidence, "chance and the search"),
        people_sentence(phrases, metric, disparity),
    ]
    return [printable(sentence) for sentence in sentences if sentence]


def lead(record: ScanRecord, finding: ScanFinding) -> str:
    """It names the metric, since one group may be worse off in one and better off in another."""
    standing = _standing(finding.worse_off, finding.difference)
    return f"{capitalised(standing)} in {_noun(_searched(record, finding))}: {finding.who}."


def folded_text(record: ScanRecord, finding: ScanFinding) -> Iterator[str]:
    """Gives the widest gaps on the finding's own side, and then those on the other."""
    searched = _searched(record, finding)
    style = Style(searched.unit)
    widest_first = sorted(finding.folded, key=lambda gap: -abs(gap.value - gap.rest))
    for is_same_side in (True, False):
        gaps = [
            gap
            for gap in widest_first
            if ((gap.value > gap.rest) == (finding.difference > 0)) == is_same_side
        ]
        if not gaps:
            continue
        standing = _standing(gaps[0].worse_off, gaps[0].value - gaps[0].rest)
        groups = [
            f"“{group_name(gap.group, in_full=True)}” with {style(gap.value)} "
            f"({head_count(gap.size, record.rows)})"
            for gap in gaps
        ]
        start = f"Also {standing}" if is_same_side else f"By contrast, {standing}"
        yield (
            f"{start} in {_noun(searched)}, by gaps that the findings account for: "
            f"{listing(groups, _MOST_FOLDED)}."
        )


def _standing(worse_off: bool | None, difference: float) -> str:
    if worse_off is None:
        return "higher" if difference > 0 else "lower"
    return "worse off" if worse_off else "better off"


def _searched(record: ScanRecord, finding: ScanFinding) -> SearchedMetric:
    return next(searched for searched in record.metrics if searched.metric == finding.metric)


def _noun(searched: SearchedMetric) -> str:
    """The title within a sentence. An abbreviation keeps its capitals."""
    title = searched.title
    return title if title[1:2].isupper() or title[1:2].isdigit() else title[0].lower() + title[1:]


def label(record: ScanRecord) -> str:
    if not _has_compared(record):
        return "NOTHING SEARCHED"
    return counted(len(record.findings), "finding").upper() if record.findings else "NO FINDING"


def summary(record: ScanRecord) -> str:
    among = counted(record.subgroups, "subgroup")
    level = percent(record.confidence.level)
    if not _has_compared(record):
        return "No subgroup could be compared with the rest, so a gap of any size could be missed."
    if not record.findings:
        return f"Among {among}, none differs from the rest by more than chance explains."
    standing = sum(metric.standing_out for metric in record.metrics)
    text = f"Among {among}, {counted(standing, 'gap')} to the rest"
    text += f" {'is' if standing == 1 else 'are'} more than chance explains, at {level} confidence."
    if standing > len(record.findings):
        text += f" Without near copies, they come down to {len(record.findings):,}."
    return text


def next_step(record: ScanRecord) -> str:
    if not _has_compared(record):
        return "Scan more rows, or features with fewer values."
    if not record.findings:
        return "Do not take this for a pass. Weigh the gaps that could have been missed."
    return (
        "A gap is not its own cause: ask the model's owner what lies behind each. To hold the "
        "model to a limit there, add the lines below to the policy."
    )


def method(record: ScanRecord) -> str:
    metrics = listing([_noun(metric) for metric in record.metrics])
    risk = percent(round(1 - record.confidence.level, 12))
    features = listing([*map(spoken, record.features)], len(record.features))
    return (
        f"Searched: the {metrics}, by any {record.depth} of {features}. If no subgroup differs "
        f"from the rest, a scan finds one in at most {risk} of tables."
    )


def blind_spots(searched: SearchedMetric, rows: str) -> Iterator[str]:
    style = gap_style(searched.unit)
    title = _noun(searched)
    if searched.missed:
        first, *others = searched.missed
        text = (
            f"In the {title}, the scan could have missed a gap of up to {style(first.gap)} in a "
            f"subgroup of at least {head_count(first.size, rows)}."
        )
        if others:
            smaller = [
                f"{style(missed.gap)} from {head_count(missed.size, rows)}" for missed in others
            ]
            text += f" In smaller ones, it is up to {listing(smaller)}."
        yield text
    if searched.unmeasured:
        yield (
            f"The {title} could not be compared for {counted(searched.unmeasured, 'subgroup')}, "
            "where a gap of any size could be missed."
        )
    if searched.unlisted:
        more = counted(searched.unlisted, "more gap")
        yield f"In the {title}, {more} stood out, too many to list."


def _has_compared(record: ScanRecord) -> bool:
    return any(metric.comparisons > metric.unmeasured for metric in record.metrics)
