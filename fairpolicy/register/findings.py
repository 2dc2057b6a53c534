"""What the register repeats of a report: the worst finding, and what stands by the verdict."""

from collections.abc import Container, Iterator, Mapping

from fairpolicy.report import words
from fairpolicy.report.opening import Opening
from fairpolicy.results.outcome import FAIL, INCONCLUSIVE, PASS, WAIVED, Outcome
from fairpolicy.results.wording import finding_text, plain_place

_WORST_FIRST = {FAIL: "fails", INCONCLUSIVE: "is inconclusive", WAIVED: "is waived"}


def beside_verdict(told: Opening) -> Iterator[str]:
    """Nothing for a clean pass that the policy alone decided."""
    if told.tone != PASS:
        yield f"{told.label}. {told.verdict}"
    yield from (f"Caution: {own}" for own in told.cautions)
    yield from told.reservations


def worst_finding(
    outcomes: Mapping[str, Outcome], excepted: Container[tuple[str, str]]
) -> str | None:
    """A rule with no exception, then one that has one, then a warning, then a caution."""
    unmet = []
    for policy, outcome in outcomes.items():
        told = {own.result: " ".join([*own.sentences, *own.missing]) for own in outcome.stories}
        for at, own in enumerate(outcome.rules):
            if own.verdict != PASS:
                rank = own.level != "require", (policy, own.name) in excepted
                gravity = [*_WORST_FIRST].index(own.verdict), not told.get(at)
                unmet.append(((*rank, *gravity), policy, own, told.get(at)))
    if not unmet:
        cautions = (words.plainly(own, c.text) for own in outcomes.values() for c in own.cautions)
        return next((f"Caution: {text}" for text in cautions), None)
    _, policy, worst, story = min(unmet, key=lambda own: own[0])
    how = _WORST_FIRST[worst.verdict] if worst.level == "require" else "warns"
    place = plain_place(worst.grouping, worst.stratum, worst.cutoff)
    return f"`{worst.name}` of {policy} {how}, by {place}. {story or finding_text(worst) + '.'}"
