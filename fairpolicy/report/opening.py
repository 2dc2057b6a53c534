"""What every report opens with: the verdict, who is worse off, by how much, and what to do next."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from fairpolicy.errors import counted, listing, printable
from fairpolicy.language.metrics import OF_BASELINE
from fairpolicy.report import words
from fairpolicy.results.outcome import (
    FAIL,
    INCONCLUSIVE,
    PASS,
    WAIVED,
    Outcome,
    RuleResult,
    RuleVerdict,
    Story,
    Stratum,
)
from fairpolicy.results.shown import MOST_OPENING
from fairpolicy.results.wording import WORST_FIRST, group_text, plain_place

MEASURED, QUALIFIED = "measured", "qualified"  # a pass with no pass mark, and one that is not clean
_SEE_CAUTION = "It cannot pass while the caution above stands."
_LEADS = {FAIL: "Fails", INCONCLUSIVE: "Not settled", WAIVED: "Waived", PASS: "Within the limit"}
_NEXT = {
    FAIL: "Ask the model's owner to change it and check again. To accept the gap for a time, the "
    "board signs a waiver or an exception, with a reason and an end date.",
    INCONCLUSIVE: "Do not take this for a pass. Ask for what is missing, and check again.",
    MEASURED: "Weigh the figures yourself. To hold the model to a limit, add one to the policy.",
    QUALIFIED: "Weigh what is noted here before you rely on this pass, and ask the model's owner "
    "what will be done about it.",
    PASS: "Keep this result as evidence, and check again when the model or the people change.",
}


class Told(NamedTuple):
    lead: str
    text: str


class Opening(NamedTuple):
    """`tone` is the verdict, or what a pass amounts to. The first of `findings` matters most.

    `reservations` say who was not judged, and what no signature covers.
    """

    tone: str
    label: str
    verdict: str
    cautions: list[str]
    findings: list[Told]
    next_step: str
    reservations: list[str]


def opening(outcome: Outcome) -> Opening:
    tone, label = standing(outcome)
    return Opening(
        tone,
        label,
        _verdict(outcome),
        [words.plainly(outcome, own.text) for own in outcome.cautions],
        list(_findings(outcome)),
        _NEXT[tone if has_mark(outcome) else MEASURED],
        list(map(printable, _reservations(outcome))),
    )


def standing(outcome: Outcome) -> tuple[str, str]:
    """The tone and the label. Only a clean pass of a real limit is a plain PASS."""
    if outcome.verdict != PASS:
        return outcome.verdict, outcome.verdict.upper()
    marks = {
        "WAIVERS": any(own.waiver for own in outcome.rules),
        "WARNINGS": any(own.level == "warn" and own.verdict != PASS for own in outcome.rules),
        "CAUTIONS": bool(outcome.cautions),
    }
    return standing_of_pass(marks, has_mark(outcome))


def standing_of_pass(marks: Mapping[str, bool], had_limit: bool) -> tuple[str, str]:
    """`marks` name what may blemish it, and say whether each does."""
    blemishes = listing([name for name, applies in marks.items() if applies], last="AND")
    tone = QUALIFIED if blemishes else PASS if had_limit else MEASURED
    return tone, ("PASS" if had_limit else "MEASURED") + (f" WITH {blemishes}" if blemishes else "")


def is_formality(outcome: Outcome, result: RuleResult) -> bool:
    """Whether its pass says only that there was a value."""
    return result.verdict == PASS and result.number in outcome.about.no_pass_mark


def _judged(outcome: Outcome) -> Iterator[RuleResult]:
    return (own for own in outcome.rules if not is_formality(outcome, own))


def has_mark(outcome: Outcome) -> bool:
    return any(own.level == "require" for own in _judged(outcome))


def _verdict(outcome: Outcome) -> str:
    required = Counter(own.verdict for own in _judged(outcome) if own.level == "require")
    total = required.total()

    def some(count: int, one: str, many: str) -> str:
        every = {1: "its one check", 2: "both of its checks"}.get(total, f"all {total:,} checks")
        which = every if count == total else f"{count:,} of its {total:,} checks"
        return f"{which} {one if count == 1 else many}"

    if not total and outcome.verdict == PASS:
        said = "This policy sets no pass mark, so these figures neither pass nor fail the model."
    elif not total:
        said = "This policy requires nothing, so it cannot pass or fail the model."
    elif outcome.verdict == FAIL:
        said = f"The model does not meet this policy: {some(required[FAIL], 'fails', 'fail')}."
    elif outcome.verdict == INCONCLUSIVE:
        unsettled = some(required[INCONCLUSIVE], "is", "are")
        said = f"These data cannot show that the model meets this policy: {unsettled} left open."
    elif required[WAIVED]:
        said = f"The model passes only because {some(required[WAIVED], 'is', 'are')} waived."
    else:
        said = "On these data, the model meets what this policy requires."
    warnings = sum(own.level == "warn" and own.verdict != PASS for own in outcome.rules)
    return f"{said} The policy raises {counted(warnings, 'warning')}." if warnings else said


def _findings(outcome: Outcome) -> Iterator[Told]:
    """Those that do not pass, one for each rule before any rule's second; or else one that does."""
    seen: Counter[tuple[int, str]] = Counter()
    each: Counter[int] = Counter()
    ranked = []
    for story in outcome.stories:
        result = outcome.rules[story.result]
        each[result.number] += 1
        if each[result.number] <= MOST_OPENING and not is_formality(outcome, result):
            seen[result.number, result.verdict] += 1
            rank = result.level != "require", WORST_FIRST.index(result.verdict)
            ranked.append(
                ((result.verdict == PASS, *rank, seen[result.number, result.verdict]), story)
            )
    ranked.sort(key=lambda own: own[0])
    unmet = [story for rank, story in ranked if not rank[0]][:MOST_OPENING]
    for story in unmet or [story for _, story in ranked if story.sentences][:1]:
        yield _told(outcome.rules[story.result], _without_cautions(outcome, story))
    unpassed = [own for own in outcome.rules if own.verdict != PASS]
    if not outcome.stories:  # the first release kept no more than the reasons
        for result in unpassed[:MOST_OPENING]:
            yield _told(result, Story(0, None, [result.reason], [], []))
    if (more := len(unpassed) - MOST_OPENING) > 0:
        yield Told("Below:", f"{counted(more, 'more check')} that did not pass.")


def _without_cautions(outcome: Outcome, story: Story) -> Story:
    """They stand right above it."""
    above = tuple(caution.text for caution in outcome.cautions)
    said = (_SEE_CAUTION if text.endswith(above) else text for text in story.missing)
    return replace(story, missing=[*dict.fromkeys(said)])


def _told(result: RuleResult, story: Story) -> Told:
    said = printable(" ".join([*story.sentences, *story.missing]))
    return Told(lead(result.level, result.verdict, words.place(result), story.worse_off), said)


def lead(level: str, verdict: RuleVerdict, place: str, worse_off: str | None) -> str:
    state = _LEADS[verdict]
    if level == "warn" and verdict in (FAIL, INCONCLUSIVE):
        state = "Warning" if verdict == FAIL else "Warning not settled"
    return f"{state}, by {place}." + (f" Worse off: {worse_off}." if worse_off else "")


def _reservations(outcome: Outcome) -> Iterator[str]:
    yield from dict.fromkeys(
        f"{words.rule_title(outcome, own)} is waived until {waiver.until}. Reason: {waiver.because}"
        for own in outcome.rules
        if (waiver := own.waiver)
    )
    for own in outcome.excluded:
        share = words.share(own.rows, (outcome.people or 0) + outcome.excluded_rows)
        yield f"Excluded: {counted(own.rows, 'row')} ({share}). Reason: {own.because}"
    yield from _of_the_design(outcome)
    yield from _ignored(outcome)
    if ignored := [
        f"{own.ignored:,} ({words.share(own.ignored, outcome.people or 0)}) by "
        f"{plain_place(own.grouping, {})}"
        for own in outcome.accounts
        if own.ignored
    ]:
        yield f"People in the groups that are not judged: {listing(ignored)}."
    if unknown := [
        f"{own.rows:,} ({words.unknown_share(outcome, own)}) by {plain_place(own.grouping, {})}"
        for own in outcome.unknown
        if own.rows
    ]:
        yield f"Not judged, as their group is unknown or their row incomplete: {listing(unknown)}."
    yield from filter(None, [words.reading_text(outcome.evidence)])


def _of_the_design(outcome: Outcome) -> Iterator[str]:
    """What the figures rest on, and whoever made the table could choose."""
    if estimated := next((own for own in outcome.groups if own.estimates), None):
        yield (
            f"The groups by {plain_place(estimated.grouping, {})} are estimated, in two ways. Both "
            "can be wrong, for instance if the chances that they rest on are not calibrated."
        )
    if compared := [own for result in outcome.rules for own in result.compared]:
        controls = listing([*dict.fromkeys(name for own in compared for name in own.controls)])
        sides = (side for own in compared for side in zip(own.people, own.of, strict=True))
        least = words.share(*min(sides, key=lambda side: side[0] / side[1] if side[1] else 1))
        yield (
            f"Controlled for {controls}: people are compared only with others alike in that, so a "
            f"gap that comes with it does not show. This takes in at least {least} of each side."
        )
    if any(own.name in outcome.about.columns for own in OF_BASELINE.values()):
        yield "The baseline's decisions come with the data: no signature says whose they are."
    if sizes := [(own.size or 0) / own.clusters for own in outcome.groups if own.clusters]:
        yield (
            "The limits allow for clusters. On average, a group has up to "
            f"{max(sizes):,.2f} people in each."
        )


def not_judged(groups: Iterable[tuple[str, list[str], Stratum]], when: str = "") -> Iterator[str]:
    """A sentence for each reason, from each group with its reason and its stratum."""
    by_reason: dict[str, dict[str, None]] = {}
    for because, group, stratum in groups:
        where = f" ({listing([*stratum.values()])})" if stratum else ""
        by_reason.setdefault(because, {})[group_text(group) + where] = None
    for because, names in by_reason.items():
        yield f"Not judged{when}: {listing([*names], 4)}. Reason: {because}"


def _ignored(outcome: Outcome) -> Iterator[str]:
    named = []
    subgroups: Counter[str] = Counter()
    for own in outcome.groups:
        if own.ignored and own.grouping in outcome.about.overlapping:
            subgroups[own.because or ""] += own.cutoff == outcome.groups[0].cutoff
        elif own.ignored:
            named.append((own.because or "", own.group, own.stratum))
    yield from not_judged(named)
    for because, count in subgroups.items():
        yield f"Not judged: {counted(count, 'subgroup')}. Reason: {because}"
