"""What a report opens with: the verdict, who is worse off, by how much, and what to do next."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol

from fairpolicy.errors import counted, listing, printable
from fairpolicy.language.metrics import OF_BASELINE
from fairpolicy.report import words
from fairpolicy.report.document import Badge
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
    Waived,
)
from fairpolicy.results.plain.phrases import group_name
from fairpolicy.results.shown import MOST_OPENING
from fairpolicy.results.wording import WORST_FIRST, head_count, plain_place, spoken

# Beside the verdicts, these are the tones that a badge can have.
MEASURED = "measured"  # a pass with no pass mark to meet
QUALIFIED = "qualified"  # a pass with a blemish, such as a waiver
_SEE_CAUTION = "It cannot pass while the caution above stands."
_LEADS = {FAIL: "Fails", INCONCLUSIVE: "Not settled", WAIVED: "Waived", PASS: "Within the limit"}
_NEXT_STEPS = {
    FAIL: "Find what drives the gap, and what each way to close it would cost. To accept it for a "
    "time, the board signs a waiver or an exception, with a reason and an end date.",
    INCONCLUSIVE: "Do not take this for a pass. Ask for what is missing, and check again.",
    MEASURED: "Weigh the figures yourself. To hold the model to a limit, add one to the policy.",
    QUALIFIED: "Weigh what is noted here before you rely on this pass, and ask the model's owner "
    "what will be done about it.",
    PASS: "Keep this result as evidence, and check again when the model or the people change.",
}


class Highlight(NamedTuple):
    """A finding in people's terms. `lead` says in a few words how it stands, and for whom."""

    lead: str
    text: str


class Opening(NamedTuple):
    """`tone` and `label` are those of the verdict's badge. The first of `findings` matters most.

    `reservations` say who was not judged, and what no signature covers. `basis` says who approved
    the policy. `commands` take the next step.
    """

    tone: str
    label: str
    verdict: str
    cautions: list[str]
    findings: list[Highlight]
    next_step: str
    reservations: list[str]
    basis: Sequence[str] = ()
    commands: Sequence[str] = ()


def opening(outcome: Outcome) -> Opening:
    badge = verdict_badge(outcome)
    return Opening(
        tone=badge.tone,
        label=badge.label,
        verdict=_verdict_text(outcome),
        cautions=[words.plainly(outcome, caution.text) for caution in outcome.cautions],
        findings=list(_highlights(outcome)),
        next_step=_NEXT_STEPS[badge.tone if has_pass_mark(outcome) else MEASURED],
        reservations=list(map(printable, _reservations(outcome))),
        basis=words.approval_sentences(outcome.approval, outcome.title, outcome.about.review_by),
    )


def verdict_badge(outcome: Outcome) -> Badge:
    if outcome.verdict != PASS:
        return Badge(outcome.verdict, outcome.verdict.upper())
    blemishes = {
        "WAIVERS": any(result.waiver for result in outcome.rules),
        "WARNINGS": words.warning_count(outcome) > 0,
        "CAUTIONS": bool(outcome.cautions),
    }
    return pass_badge(blemishes, has_pass_mark(outcome))


def pass_badge(blemishes: Mapping[str, bool], had_pass_mark: bool) -> Badge:
    """Only a pass of a real limit, to which none of the blemishes applies, is a plain PASS."""
    label = "PASS" if had_pass_mark else "MEASURED"
    if present := [name for name, applies in blemishes.items() if applies]:
        return Badge(QUALIFIED, f"{label} WITH {listing(present, last='AND')}")
    return Badge(PASS if had_pass_mark else MEASURED, label)


def is_formality(outcome: Outcome, result: RuleResult) -> bool:
    """Whether the result's pass says only that there was a value."""
    return result.verdict == PASS and result.number in outcome.about.no_pass_mark


def has_pass_mark(outcome: Outcome) -> bool:
    return bool(_required_verdicts(outcome))


def _required_verdicts(outcome: Outcome) -> Counter[RuleVerdict]:
    return Counter(
        result.verdict
        for result in outcome.rules
        if result.level == "require" and not is_formality(outcome, result)
    )


def _verdict_text(outcome: Outcome) -> str:
    required = _required_verdicts(outcome)
    total = required.total()

    def checks(verdict: RuleVerdict, singular: str, plural: str) -> str:
        count = required[verdict]
        every = {1: "its one check", 2: "both of its checks"}.get(total, f"all {total:,} checks")
        which = every if count == total else f"{count:,} of its {total:,} checks"
        return f"{which} {singular if count == 1 else plural}"

    if not total and outcome.verdict == PASS:
        text = "This policy sets no pass mark, so these figures neither pass nor fail the model."
    elif not total:
        text = "This policy requires nothing, so it cannot pass or fail the model."
    elif outcome.verdict == FAIL:
        text = f"The model does not meet this policy: {checks(FAIL, 'fails', 'fail')}."
    elif outcome.verdict == INCONCLUSIVE:
        unsettled = checks(INCONCLUSIVE, "is", "are")
        text = f"These data cannot show that the model meets this policy: {unsettled} left open."
    elif required[WAIVED]:
        text = f"The model passes only because {checks(WAIVED, 'is', 'are')} waived."
    else:
        text = "On these data, the model meets what this policy requires."
    if warnings := words.warning_count(outcome):
        text += f" The policy raises {counted(warnings, 'warning')}."
    return text


def leading_stories(outcome: Outcome) -> list[Story]:
    """Those of the first few results that do not pass, or else of one that does."""
    stories = _ranked_stories(outcome)
    unmet = [story for story in stories if outcome.rules[story.result].verdict != PASS]
    return unmet[:MOST_OPENING] or [story for story in stories if story.sentences][:1]


def _highlights(outcome: Outcome) -> Iterator[Highlight]:
    for story in leading_stories(outcome):
        sentences = [*story.sentences, *_missing_without_cautions(outcome, story)]
        yield _highlight(outcome.rules[story.result], sentences, story.worse_off)
    unpassed = [result for result in outcome.rules if result.verdict != PASS]
    if not outcome.stories:  # a result of the first release has only its reasons
        for result in unpassed[:MOST_OPENING]:
            yield _highlight(result, [result.reason], None)
    if len(unpassed) > MOST_OPENING:
        yield more_below(len(unpassed) - MOST_OPENING)


def _ranked_stories(outcome: Outcome) -> list[Story]:
    """Puts the worst first. Among equals, each rule has its turn before any has a second."""
    per_rule: Counter[int] = Counter()
    per_verdict: Counter[tuple[int, str]] = Counter()
    ranked = []
    for story in outcome.stories:
        result = outcome.rules[story.result]
        per_rule[result.number] += 1
        if per_rule[result.number] > MOST_OPENING or is_formality(outcome, result):
            continue
        per_verdict[result.number, result.verdict] += 1
        rank = (
            result.verdict == PASS,
            result.level != "require",
            WORST_FIRST.index(result.verdict),
            result.number in outcome.about.no_pass_mark,
            per_verdict[result.number, result.verdict],
        )
        ranked.append((rank, story))
    return [story for _, story in sorted(ranked, key=lambda pair: pair[0])]


def _missing_without_cautions(outcome: Outcome, story: Story) -> list[str]:
    """The cautions stand right above the findings, so a finding only points to them.

    A stored story quotes a caution and does not name its kind, so it is known by its text.
    """
    cautions = tuple(caution.text for caution in outcome.cautions)
    sentences = (_SEE_CAUTION if text.endswith(cautions) else text for text in story.missing)
    return list(dict.fromkeys(sentences))


def _highlight(result: RuleResult, sentences: list[str], worse_off: str | None) -> Highlight:
    lead = lead_text(result.level, result.verdict, words.place(result), worse_off)
    return Highlight(lead, printable(" ".join(sentences)))


def more_below(count: int) -> Highlight:
    return Highlight("Below:", f"{counted(count, 'more check')} that did not pass.")


def lead_text(level: str, verdict: RuleVerdict, place: str, worse_off: str | None) -> str:
    state = _LEADS[verdict]
    if level == "warn" and verdict in (FAIL, INCONCLUSIVE):
        state = "Warning" if verdict == FAIL else "Warning not settled"
    lead = f"{state}, by {place}."
    return f"{lead} Worse off: {worse_off}." if worse_off else lead


def _reservations(outcome: Outcome) -> Iterator[str]:
    yield from waiver_sentences(
        (words.rule_title(outcome, result), result.grouping, result.waiver)
        for result in outcome.rules
        if result.waiver
    )
    yield from _open_directions(outcome)
    for excluded in outcome.excluded:
        share = words.excluded_share(outcome, excluded)
        yield f"Excluded: {counted(excluded.rows, 'row')} ({share}). Reason: {excluded.because}"
    yield from _design_reservations(outcome)
    yield from _ignored_groups(outcome)
    yield from _people_not_judged(outcome)
    if settings := words.reading_text(outcome.evidence):
        yield settings


def waiver_sentences(waived: Iterable[tuple[str, list[str], Waived]]) -> Iterator[str]:
    """Each of `waived` is a rule's title, a grouping on which it is waived, and the waiver."""
    by_waiver: dict[tuple[str, str, str], dict[str, None]] = {}
    for title, grouping, waiver in waived:
        places = by_waiver.setdefault((title, waiver.until, waiver.because), {})
        places[f"by {plain_place(grouping, {})}"] = None
    for (title, until, because), places in by_waiver.items():
        scope = f"for the groups {listing([*places])}"
        yield f"{title} is waived {scope}, until {until}. Reason: {because}"


def _open_directions(outcome: Outcome) -> Iterator[str]:
    undirected = dict.fromkeys(
        story.disparities[0].title
        for story in leading_stories(outcome)
        if story.disparities
        and outcome.rules[story.result].verdict == FAIL
        and story.disparities[0].better is None
        and any(side.group for side in story.disparities[0].sides)
    )
    if undirected:
        yield (
            f"The policy does not say whether a higher {listing([*undirected], last='or')} is "
            "better for a group, so none is called worse off in that."
        )


def _design_reservations(outcome: Outcome) -> Iterator[str]:
    """Says what the figures rest on, where whoever made the table could choose it."""
    rows = outcome.about.rows
    if estimated := next((group for group in outcome.groups if group.estimates), None):
        yield (
            f"The groups by {plain_place(estimated.grouping, {})} are estimated, in two ways. Both "
            "can be wrong, for instance if the chances that they rest on are not calibrated."
        )
    if comparisons := [compared for result in outcome.rules for compared in result.compared]:
        controls = dict.fromkeys(name for compared in comparisons for name in compared.controls)
        sides = [
            side
            for compared in comparisons
            for side in zip(compared.people, compared.of, strict=True)
        ]
        people, total = min(sides, key=lambda side: side[0] / side[1] if side[1] else 1)
        taken_in = "all" if people == total else f"at least {words.share(people, total)}"
        yield (
            f"Controlled for {listing(list(controls))}: {rows} are compared only with others alike "
            f"in that, so a gap that comes with it does not show. This takes in {taken_in} of each "
            "side."
        )
    if any(metric.name in outcome.about.columns for metric in OF_BASELINE.values()):
        yield "The baseline's decisions come with the data: no signature says whose they are."
    if sizes := [(group.size or 0) / group.clusters for group in outcome.groups if group.clusters]:
        yield (
            f"The limits allow for clusters, which on average hold up to {max(sizes):,.2f} {rows} "
            "of any one group."
        )


class IgnoredGroup(Protocol):
    grouping: list[str]
    stratum: Stratum
    group: list[str]
    because: str | None

    @property
    def size(self) -> int | None: ...


def not_judged(groups: Iterable[IgnoredGroup], rows: str, when: str = "") -> Iterator[str]:
    """Gives one sentence a reason. `rows` is the policy's noun for them."""
    by_reason: dict[str, dict[str, None]] = {}
    for entry in groups:
        text = f"“{group_name(dict(zip(entry.grouping, entry.group, strict=True)))}”"
        if entry.stratum:
            values = [f"{spoken(name)} is {value}" for name, value in entry.stratum.items()]
            text += f" where {listing(values)}"
        if entry.size is not None:
            text += f" ({head_count(entry.size, rows)})"
        by_reason.setdefault(entry.because or "", {})[text] = None
    for because, names in by_reason.items():
        yield f"Not judged{when}: {listing([*names], 4)}. Reason: {because}"


def _ignored_groups(outcome: Outcome) -> Iterator[str]:
    """Groups are named. Subgroups are too many, so they are counted, at the first cut-off."""
    named = []
    subgroups: Counter[str] = Counter()
    for group in outcome.groups:
        if not group.ignored:
            continue
        if group.grouping in outcome.about.overlapping:
            subgroups[group.because or ""] += int(group.cutoff == outcome.groups[0].cutoff)
        else:
            named.append(group)
    yield from not_judged(named, outcome.about.rows)
    for because, count in subgroups.items():
        yield f"Not judged: {counted(count, 'subgroup')}. Reason: {because}"


def _people_not_judged(outcome: Outcome) -> Iterator[str]:
    def people(rows: int, grouping: list[str]) -> str:
        share = words.share_of_people(outcome, rows)
        return f"{head_count(rows, outcome.about.rows)} ({share}) by {plain_place(grouping, {})}"

    ignored = [people(entry.ignored, entry.grouping) for entry in outcome.accounts if entry.ignored]
    if ignored:
        yield f"In all, the groups that are not judged hold {listing(ignored)}."
    unknown = [people(entry.rows, entry.grouping) for entry in outcome.unknown if entry.rows]
    if unknown:
        yield f"Not judged, as their group is unknown or their row incomplete: {listing(unknown)}."
