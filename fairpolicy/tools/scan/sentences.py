"""A scan in people's terms."""

from collections.abc import Iterator

from fairpolicy.errors import counted, listing, printable
from fairpolicy.language.english import percent
from fairpolicy.language.units import Unit, unit_of
from fairpolicy.results.figures import Style
from fairpolicy.results.plain.demands import moved
from fairpolicy.results.plain.drivers import Side
from fairpolicy.results.plain.phrases import Phrases, those
from fairpolicy.results.wording import capitalised, cutoff_text, spoken
from fairpolicy.tools.scan.plan import Plan
from fairpolicy.tools.scan.records import Finding, Record, Searched

_STANDING = {True: "Worse off", False: "Better off", None: "Stands out"}


def gap_style(unit: Unit) -> Style:
    return Style(Unit.PLAIN if unit is Unit.PLAIN else Unit.POINTS)


def tell(finding: Finding, plan: Plan, has_cutoffs: bool) -> None:
    """Gives it its `who` and its `sentences`."""
    metric = next(own for own in plan.metrics if own.name == finding.metric)
    phrases, style, gap = Phrases(plan.stated), Style(unit_of(metric)), gap_style(unit_of(metric))
    style = style.telling_apart([(finding.value, finding.rest)])
    where = listing([f"{spoken(name)} is {value}" for name, value in finding.stratum.items()])
    who = those(finding.group, in_full=True) + (f", where {where}" if where else "")
    finding.who = printable(who + cutoff_text(finding.cutoff if has_cutoffs else None))
    values = {"this group": style(finding.value), "everyone else": style(finding.rest)}
    least, *most = map(gap, sorted(abs(end) for end in finding.interval if end is not None))
    span = f"from {least.removesuffix(' points')} to {most[0]}" if most else f"at least {least}"
    way = "higher" if finding.difference > 0 else "lower"
    among = round(finding.counts[1]) if finding.counts else finding.size
    counting = f", and this rate is of {among:,} of them" if among < finding.size else ""
    said = [
        f"This group has {counted(finding.size, 'person', 'people')}{counting}.",
        phrases.readings(metric, values),
        f"That is {gap(abs(finding.difference))} {way}.",
        f"Allowing for chance and for the search, the gap is {span}.",
    ]
    if (rate := phrases.rate(metric)) and finding.counts:
        side = Side("", finding.value, finding.counts[1], True)
        if people := moved(side, finding.rest, rate.sign, "these {}"):
            said.append(f"At the others' rate, {people} {rate.affirmed.otherwise}.")
    finding.sentences = list(map(printable, said))


def lead(finding: Finding) -> str:
    return f"{_STANDING[finding.worse_off]}: {finding.who}."


def label(record: Record) -> str:
    if not _compared(record):
        return "NOTHING SEARCHED"
    return counted(len(record.findings), "finding").upper() if record.findings else "NO FINDING"


def summary(record: Record) -> str:
    among, level = counted(record.subgroups, "subgroup"), percent(record.confidence.level)
    if not _compared(record):
        return "No subgroup could be compared with the rest, so a gap of any size could be missed."
    if not record.findings:
        return f"Among {among}, none differs from the rest by more than chance explains."
    standing = sum(own.standing_out for own in record.metrics)
    said = f"Among {among}, {counted(standing, 'gap')} to the rest"
    said += f" {'is' if standing == 1 else 'are'} more than chance explains, at {level} confidence."
    if standing > len(record.findings):
        said += f" Without near copies, they come down to {len(record.findings):,}."
    return said


def next_step(record: Record) -> str:
    if not _compared(record):
        return "Scan more rows, or features with fewer values."
    if not record.findings:
        return "Do not take this for a pass. Weigh the gaps that could have been missed."
    return (
        "A gap is not its own cause: ask the model's owner what lies behind each. To hold the "
        "model to a limit there, add the lines below to the policy."
    )


def method(record: Record) -> str:
    metrics = listing([own.title.lower() for own in record.metrics])
    risk = percent(round(1 - record.confidence.level, 12))
    features = listing([*map(spoken, record.features)], len(record.features))
    return (
        f"Searched: the {metrics}, by any {record.depth} of {features}. If no subgroup differs "
        f"from the rest, a scan finds one in at most {risk} of tables."
    )


def blind_spots(own: Searched) -> Iterator[str]:
    style, title = gap_style(own.unit), own.title.lower()
    if own.missed:
        first, *others = own.missed
        said = (
            f"In the {title}, the scan could have missed a gap of up to {style(first.gap)} in a "
            f"subgroup of at least {counted(first.size, 'person', 'people')}."
        )
        smaller = [f"{style(each.gap)} from {each.size:,} people" for each in others]
        yield said + (f" In smaller ones, it is up to {listing(smaller)}." if others else "")
    if own.unmeasured:
        yield capitalised(
            f"the {title} could not be compared for {counted(own.unmeasured, 'subgroup')}, where a "
            "gap of any size could be missed."
        )
    if own.unlisted:
        yield f"In the {title}, {counted(own.unlisted, 'more gap')} stood out, too many to list."


def _compared(record: Record) -> bool:
    return any(own.comparisons > own.unmeasured for own in record.metrics)
