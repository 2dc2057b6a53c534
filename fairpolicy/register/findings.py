"""What the register repeats of a report: the worst finding, and what stands by the verdict."""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from fairpolicy.report import words
from fairpolicy.report.opening import Opening
from fairpolicy.results.outcome import FAIL, INCONCLUSIVE, PASS, WAIVED, Outcome, RuleResult
from fairpolicy.results.wording import finding_text, plain_place

_WORST_FIRST = {FAIL: "fails", INCONCLUSIVE: "is inconclusive", WAIVED: "is waived"}


def beside_verdict(opening: Opening) -> Iterator[str]:
    """Gives nothing for a clean pass that the policy alone decided."""
    if opening.tone != PASS:
        yield f"{opening.label}. {opening.verdict}"
    for caution in opening.cautions:
        yield f"Caution: {caution}"
    yield from opening.reservations


class _Unmet(NamedTuple):
    policy: str
    result: RuleResult
    story: str


def worst_finding(
    outcomes: Mapping[str, Outcome], excepted: Container[tuple[str, str]]
) -> str | None:
    """Prefers a rule with no exception, then one that has one, then a warning, then a caution."""

    def rank(unmet: _Unmet) -> tuple[bool, bool, int, bool]:
        result = unmet.result
        return (
            result.level != "require",
            (unmet.policy, result.name) in excepted,
            list(_WORST_FIRST).index(result.verdict),
            not unmet.story,
        )

    worst = min(_unmet_results(outcomes), key=rank, default=None)
    if worst is None:
        return next(_cautions(outcomes), None)
    policy, result, story = worst
    how = _WORST_FIRST[result.verdict] if result.level == "require" else "warns"
    place = plain_place(result.grouping, result.stratum, result.cutoff)
    return f"`{result.name}` of {policy} {how}, by {place}. {story or finding_text(result) + '.'}"


def _unmet_results(outcomes: Mapping[str, Outcome]) -> Iterator[_Unmet]:
    for policy, outcome in outcomes.items():
        stories = {
            story.result: " ".join([*story.sentences, *story.missing]) for story in outcome.stories
        }
        for index, result in enumerate(outcome.rules):
            if result.verdict != PASS:
                yield _Unmet(policy, result, stories.get(index, ""))


def _cautions(outcomes: Mapping[str, Outcome]) -> Iterator[str]:
    for outcome in outcomes.values():
        for caution in outcome.cautions:
            yield f"Caution: {words.plainly(outcome, caution.text)}"
