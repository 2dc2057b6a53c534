"""A scan in people's terms."""

from collections.abc import Iterator

from fairpolicy.errors import counted, listing, printable
from fairpolicy.language.english import percent
from fairpolicy.language.units import Unit, unit_of
from fairpolicy.results.figures import Style
from fairpolicy.results.plain.demands import people_moved
from fairpolicy.results.plain.drivers import Side
from fairpolicy.results.plain.phrases import Phrases, those
from fairpolicy.results.wording import cutoff_text, spoken
from fairpolicy.tools.scan.plan import ScanPlan
from fairpolicy.tools.scan.records import ScanFinding, ScanRecord, SearchedMetric

_STANDING = {True: "Worse off", False: "Better off", None: "Stands out"}


def gap_style(unit: Unit) -> Style:
    return Style(Unit.PLAIN if unit is Unit.PLAIN else Unit.POINTS)


def who_text(finding: ScanFinding, has_cutoffs: bool) -> str:
    who = those(finding.group, in_full=True)
    if finding.stratum:
        values = [f"{spoken(name)} is {value}" for name, value in finding.stratum.items()]
        who += f", where {listing(values)}"
    if has_cutoffs:
        who += cutoff_text(finding.cutoff)
    return printable(who)


def sentences_of(finding: ScanFinding, plan: ScanPlan) -> list[str]:
    metric = next(metric for metric in plan.metrics if metric.name == finding.metric)
    phrases = Phrases(plan.stated)
    style = Style(unit_of(metric)).telling_apart([(finding.value, finding.rest)])
    gap = gap_style(unit_of(metric))

    values = {"this group": style(finding.value), "everyone else": style(finding.rest)}
    least, *most = sorted(abs(end) for end in finding.interval if end is not None)
    span = f"from {gap.digits(least)} to {gap(most[0])}" if most else f"at least {gap(least)}"
    way = "higher" if finding.difference > 0 else "lower"
    among = round(finding.counts[1]) if finding.counts else finding.size
    counting = f", and this rate is of {among:,} of them" if among < finding.size else ""
    sentences = [
        f"This group has {counted(finding.size, 'person', 'people')}{counting}.",
        phrases.readings(metric, values),
        f"That is {gap(abs(finding.difference))} {way}.",
        f"Allowing for chance and for the search, the gap is {span}.",
    ]
    if (rate := phrases.rate(metric)) and finding.counts:
        side = Side("", finding.value, among=finding.counts[1], is_group=True)
        if people := people_moved(side, finding.rest, rate.sign, "these {}"):
            sentences.append(f"At the others' rate, {people} {rate.affirmed.otherwise}.")
    return list(map(printable, sentences))


def lead(finding: ScanFinding) -> str:
    return f"{_STANDING[finding.worse_off]}: {finding.who}."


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
    metrics = listing([metric.title.lower() for metric in record.metrics])
    risk = percent(round(1 - record.confidence.level, 12))
    features = listing([*map(spoken, record.features)], len(record.features))
    return (
        f"Searched: the {metrics}, by any {record.depth} of {features}. If no subgroup differs "
        f"from the rest, a scan finds one in at most {risk} of tables."
    )


def blind_spots(searched: SearchedMetric) -> Iterator[str]:
    style = gap_style(searched.unit)
    title = searched.title.lower()
    if searched.missed:
        first, *others = searched.missed
        text = (
            f"In the {title}, the scan could have missed a gap of up to {style(first.gap)} in a "
            f"subgroup of at least {counted(first.size, 'person', 'people')}."
        )
        if others:
            smaller = [f"{style(missed.gap)} from {missed.size:,} people" for missed in others]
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
