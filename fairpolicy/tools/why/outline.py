"""What the report of `why` says, and in which order."""

import math
from collections.abc import Iterator
from functools import partial

from fairpolicy.errors import listing
from fairpolicy.report import parts, words
from fairpolicy.report.document import (
    Block,
    Box,
    Chapter,
    Heading,
    Medium,
    Paragraph,
    Report,
    Table,
    Together,
)
from fairpolicy.report.opening import MEASURED, Opening, lead_text
from fairpolicy.results.figures import gap_style
from fairpolicy.results.outcome import PASS, Pair
from fairpolicy.results.wording import capitalised, head_count, plain_place, spoken
from fairpolicy.tools.why.records import Feature, Gap, WhyRecord

_NO_EXCUSE = (
    "A feature that explains a gap does not justify it. It may stand in for the group, and to "
    "explain a gap does not make a model fair or lawful."
)
_METHODS = {
    "table": "Each feature is taken alone, so their parts overlap and do not add up. A part "
    "below 0 narrows the gap.",
    "model": "The parts add up to the gap, and one below 0 narrows it. A column that the model "
    "does not use gets none.",
}
_NEXT_STEP = (
    "Ask whether each leading feature is a fair ground for the decision: that it explains a gap "
    "does not justify it. Then see in a trade-off what a change would cost."
)
_MOST_FEATURES = 10
_MOST_SEGMENTS = 3


def outline(record: WhyRecord, medium: Medium) -> Report:
    return Report(
        f"Why the gaps are there: {record.title}", list(_blocks(record, medium)), _NO_EXCUSE
    )


def _blocks(record: WhyRecord, medium: Medium) -> Iterator[Block]:
    opening = Opening(MEASURED, "WHY", _summary(record), record.cautions, [], _NEXT_STEP, [])
    yield from parts.head(
        opening, record, record.title, head_count(record.people, record.rows), medium
    )
    yield Chapter("The gaps", [block for gap in record.gaps for block in _gap(record, gap, medium)])
    settings = words.reading_text(record.evidence)
    notes = [_METHODS[record.method], *record.notes, *([settings] if settings else [])]
    yield parts.notes_chapter(notes)
    if medium.is_terminal:
        yield Paragraph(_NO_EXCUSE)
    else:
        yield Box("technical", [Chapter("Technical details", [parts.evidence_table(record)])])


def _summary(record: WhyRecord) -> str:
    if not record.gaps:
        return "No rule rests on a gap between two sides, so there is none to explain."
    gap = record.gaps[0]
    lead = "Every rule passes, so this is about the nearest. " if gap.verdict == PASS else ""
    sides = " and ".join(side.who for side in gap.sides)
    size = f"the gap of {gap_style(gap.unit)(abs(gap.gap))} between {sides}"
    if not (feature := _leading(gap)):
        return f"{lead}No feature is shown to account for any of {size}."
    part = gap_style(gap.unit)(abs(feature.explained))
    text = f"{lead}Of {size}, the most goes with {spoken(feature.feature)}: {part}."
    larger = gap.features[: gap.features.index(feature)]
    if apart := [spoken(each.feature) for each in larger if each.too_little_overlap]:
        text += f" More may go with {listing(apart)}, where the sides overlap too little to tell."
    return text


def _part(gap: Gap, part: float | None) -> str:
    """A reader is shown the gap as a size, so what widens it is above 0."""
    return gap_style(gap.unit)(None if part is None else part * math.copysign(1, gap.gap))


def _leading(gap: Gap) -> Feature | None:
    """The largest that widens the gap, as far as can be told."""
    widening = (
        each
        for each in gap.features
        if each.explained * gap.gap > 0 and not each.too_little_overlap
    )
    return next(widening, None)


def _gap(record: WhyRecord, gap: Gap, medium: Medium) -> Iterator[Block]:
    place = plain_place(gap.grouping, gap.stratum, gap.cutoff)
    title = capitalised(spoken(gap.rule)) if gap.rule.isidentifier() else gap.rule
    blocks: list[Block] = [
        Heading(3, f"{title}: {lead_text('require', gap.verdict, place, None)}"),
        Paragraph(f"{gap.sentence} The gap is {_part(gap, gap.gap)}."),
    ]
    blocks += [Paragraph(sentence) for sentence in _findings(record, gap)]
    yield Together(blocks)
    if gap.features:
        yield _features(record, gap)
    if medium.is_page and (feature := _leading(gap)) and feature.segments:
        yield _segments(gap, feature)


def _findings(record: WhyRecord, gap: Gap) -> Iterator[str]:
    style = partial(_part, gap)
    if gap.reason:
        yield gap.reason
    if (feature := _leading(gap)) and feature.segments:
        yield (
            f"Their different mix of {spoken(feature.feature)} accounts for "
            f"{style(feature.explained)}, and {style(feature.remaining)} remain among "
            f"{record.rows} who are alike in that."
        )
        carrying = sorted(feature.segments, key=lambda segment: -segment.explained * gap.gap)
        named = [
            f"“{segment.value}” ({segment.shares[0]:.0%} against {segment.shares[1]:.0%})"
            for segment in carrying[:_MOST_SEGMENTS]
            if segment.explained * gap.gap > 0 and max(segment.shares) >= 0.01
        ]
        if named:
            yield f"That part rests most on the shares of the two sides in {listing(named)}."
    if apart := [spoken(each.feature) for each in gap.features if each.too_little_overlap]:
        yield f"In {listing(apart)}, the two sides overlap too little to tell a mix from the rest."


def _features(record: WhyRecord, gap: Gap) -> Table:
    style, of_table = partial(_part, gap), record.method == "table"

    def span(interval: Pair | None, feature: Feature) -> str:
        if interval is None:
            return "too little overlap" if feature.too_little_overlap else ""
        ends = interval if gap.gap >= 0 else interval[::-1]
        return " to ".join(style(end).removesuffix(" points") for end in ends)

    rows = []
    for feature in gap.features[:_MOST_FEATURES]:
        rows.append(
            [spoken(feature.feature), style(feature.explained), span(feature.interval, feature)]
        )
        if of_table:
            rows[-1] += [style(feature.remaining), span(feature.remaining_interval, feature)]
    header = ["Feature", "From the mix" if of_table else "Its part", "95% interval"]
    header += ["Among the like", "95% interval"] if of_table else []
    notes = words.cut_short(len(gap.features), len(rows), "features")
    return Table(
        "The features", header, rows, range(1, 5), notes, attached=(2, 4), shows_title=False
    )


def _segments(gap: Gap, feature: Feature) -> Table:
    style = partial(_part, gap)
    rows = [
        [
            segment.value,
            " and ".join(f"{share:.0%}" for share in segment.shares),
            style(segment.explained),
            style(segment.remaining),
        ]
        for segment in feature.segments
    ]
    header = ["Value", "Share of each side", "From the mix", "Among the like"]
    return Table(f"The values of {spoken(feature.feature)} that count most", header, rows, (2, 3))
