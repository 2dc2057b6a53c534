"""A search's record in sentences and tables."""

import math
from collections.abc import Iterator

from fairpolicy.errors import counted
from fairpolicy.language.units import Unit
from fairpolicy.reductions.alternatives.record import (
    AlternativesRecord,
    Candidate,
    Change,
    Confirmation,
    Performance,
    is_within,
)
from fairpolicy.report.document import Badge, Table
from fairpolicy.report.opening import opening, verdict_badge
from fairpolicy.results.figures import Style
from fairpolicy.results.wording import figure

_BADGES = {
    "found": Badge("pass", "ALTERNATIVE FOUND"),
    "no_gain": Badge("measured", "NO GAIN SHOWN"),
    "not_confirmed": Badge("fail", "NOT CONFIRMED"),
    "not_found": Badge("fail", "NONE FOUND"),
}
_HEADER = ["Candidate", "Score", "Disparity", "Worst rule", "Value", "Verdict"]
_FIGURES = (1, 2, 4)
_MOST_PROXIES = 10
_VERBS = {"pass": "passes", "fail": "fails", "inconclusive": "is inconclusive"}


def findings(record: AlternativesRecord) -> Iterator[str]:
    """The first sentence is the headline."""
    design = record.design
    if record.confirmation and record.chosen is not None:
        yield from _confirmed(record, record.candidates[record.chosen], record.confirmation)
        return
    nearest, original = record.candidates[record.nearest or 0], record.candidates[0]
    yield (
        f"None of {counted(len(record.candidates), 'candidate')} passes the policy within "
        f"{figure(design.tolerance)} of the original's {design.scoring}, {figure(original.score)}."
    )
    yield (
        f"The nearest is {_named(nearest)}, which {_VERBS[nearest.verdict]}: "
        f"{_figures(nearest, design.scoring)}."
    )
    if nearest.finding and nearest.verdict != "pass":
        yield nearest.finding
    passing = [
        candidate
        for candidate in record.candidates
        if candidate.verdict == "pass" and candidate.score is not None
    ]
    if passing:
        best = max(passing, key=lambda candidate: candidate.score or 0.0)
        yield f"The best that passes is {_named(best)}: {_figures(best, design.scoring)}."
    yield "A wider search may still find one."


def _confirmed(
    record: AlternativesRecord, chosen: Candidate, confirmation: Confirmation
) -> Iterator[str]:
    scoring = record.design.scoring
    rows = counted(record.design.confirmation_rows, "row")
    if record.status == "found":
        yield f"A less discriminatory alternative was found: {_named(chosen)}."
    elif record.status == "not_confirmed":
        yield f"The best on the validation folds, {_named(chosen)}, was not confirmed."
    elif chosen.number:
        yield f"The best that passes, {_named(chosen)}, is not shown to be less discriminatory."
    else:
        yield "The original passes the policy, and no candidate that passes scores better."
    if confirmation.change:
        yield from _change_sentences(confirmation.change)
    if chosen.number:
        yield from _cost_sentences(confirmation, scoring)
    yield (
        f"On {rows} that took no part in the choice, it {_VERBS[confirmation.chosen.verdict]}: "
        f"{_figures(confirmation.chosen, scoring)}."
    )
    check = opening(confirmation.result)
    if check.tone != confirmation.result.verdict:  # a pass that is not clean
        yield f"That check reads {check.label}. {check.verdict}"
    if chosen.number:
        verb = _VERBS[confirmation.original.verdict]
        yield f"There the original {verb}: {_figures(confirmation.original, scoring)}."
    if not is_within(confirmation.chosen, confirmation.original, record.design.tolerance):
        yield f"The loss of {scoring} is beyond the tolerance, {figure(record.design.tolerance)}."


def _change_sentences(change: Change) -> Iterator[str]:
    style = Style(change.unit)
    moves = [
        f"from {style(side.before)} to {style(side.after)} for {side.who}" for side in change.sides
    ]
    yield f"The {change.title} goes {', and '.join(moves)}."
    if len(change.sides) == 2:
        first, second = change.sides
        if min(first.before, first.after) >= 0 and min(second.before, second.after) > 0:
            ratios = first.before / second.before, first.after / second.after
            was, now = map(Style(Unit.PERCENT), ratios)
            yield f"The ratio of the first to the second goes from {was} to {now}."


def _cost_sentences(confirmation: Confirmation, scoring: str) -> Iterator[str]:
    original, chosen = confirmation.original, confirmation.chosen
    for name, before, after in (
        (scoring, original.score, chosen.score),
        (f"{scoring} of the decisions alone", original.decision_score, chosen.decision_score),
    ):
        if before is None or after is None:
            continue
        if math.isclose(before, after):
            yield f"It costs no {name}, which stays {figure(before)}."
        else:
            verb = "costs" if after < before else "gains"
            amount = Style()(float(f"{abs(after - before):.2g}"))
            yield f"It {verb} {amount} in {name}, from {figure(before)} to {figure(after)}."


def badge(record: AlternativesRecord) -> Badge:
    """A find takes the colour of its confirming check, whose pass may not be clean."""
    badge = _BADGES[record.status]
    if record.status == "found" and record.confirmation:
        return Badge(verdict_badge(record.confirmation.result).tone, badge.label)
    return badge


def reservations(record: AlternativesRecord) -> list[str]:
    """Gives the search's notes, and then what stands beside the verdict of the confirming check."""
    if not record.confirmation:
        return record.notes
    check = opening(record.confirmation.result)
    return [
        *record.notes,
        *(f"Caution: {caution}" for caution in check.cautions),
        *check.reservations,
    ]


def method(record: AlternativesRecord) -> Iterator[str]:
    design = record.design
    failed = sum(candidate.error is not None for candidate in record.candidates)
    yield f"The original is {design.estimator}."
    yield (
        f"Each candidate was fitted in {design.folds} folds of {design.search_rows:,} rows, and "
        f"judged on its out-of-fold decisions. Another {design.confirmation_rows:,} rows were "
        f"kept for one confirming check{'' if record.confirmation else ', and were not used'}."
    )
    yield (
        f"The choice is the best {design.scoring} that passes, if it is at most "
        f"{figure(design.tolerance)} below the original's. A gain is claimed only if the disparity "
        "falls by more than two standard errors on the confirming rows."
    )
    if record.candidates[0].decision_score is not None:
        yield (
            f"A cut-off moves no score, so the {design.scoring} of the decisions alone had to be "
            "within that tolerance too, and decided the choice."
        )
    elif design.on_decisions:
        yield "Cut-offs were tried, so every candidate was scored on its decisions alone."
    yield f"The search took {design.fits:,} of at most {design.max_fits:,} fits."
    if design.untried:
        yield f"That left no room for {counted(design.untried, 'more planned model')}."
    if failed:
        yield f"{counted(failed, 'candidate')} could not be fitted or measured."
    versions = ", ".join(f"{name} {version}" for name, version in record.software.items())
    yield f"Searched on {record.as_of} with the seed {design.seed}, using {versions}."
    yield f"The policy's digest is {record.policy.digest}."


def candidates(record: AlternativesRecord, title: str, shown: list[Candidate]) -> Table:
    rows = [
        [f"{candidate.number}. {candidate.change}", *_cells(candidate), _remark(record, candidate)]
        for candidate in shown
    ]
    notes = [
        f"Candidate {candidate.number} was not measured: {candidate.error}"
        for candidate in shown
        if candidate.error
    ]
    if not all(candidate.within_tolerance or candidate.error for candidate in shown):
        notes.insert(0, "A costly one scores further below the original than the tolerance allows.")
    return Table(title, [*_HEADER, "Note"], rows, _FIGURES, notes)


def front(record: AlternativesRecord, costly: bool = True) -> Table:
    """Lists the front, with the original and with the candidate that the search gives."""
    marked = {0, record.chosen, record.nearest}
    shown = [
        candidate
        for candidate in record.candidates
        if (candidate.on_front and (costly or candidate.within_tolerance))
        or candidate.number in marked
    ]
    title = "The front" if costly else "The front, within the tolerance"
    return candidates(record, title, sorted(shown, key=lambda candidate: -(candidate.score or 0.0)))


def confirmation(record: AlternativesRecord) -> Table | None:
    check = record.confirmation
    if not check or record.chosen is None:
        return None
    standings = {0: check.original, record.chosen: check.chosen}
    rows = [
        [f"{number}. {record.candidates[number].change}", *_cells(standing)]
        for number, standing in standings.items()
    ]
    notes = []
    before, after = check.original.disparity, check.chosen.disparity
    if check.original.rule != check.chosen.rule:
        notes = ["The two disparities are those of different rules, each in its own units."]
    elif check.error and before is not None and after is not None:
        fall = before - after
        notes = [
            f"The disparity {'falls' if fall > 0 else 'rises'} by {figure(abs(fall))}, with a "
            f"standard error of {check.error:.2g}."
        ]
    return Table("The confirming check", _HEADER, rows, _FIGURES, notes)


def proxies(record: AlternativesRecord) -> Table:
    shown = record.proxies[:_MOST_PROXIES]
    notes = ["Strength is Cramér's V: 0 tells nothing about the attribute, and 1 tells it all."]
    if len(record.proxies) > len(shown):
        notes.append(f"The record lists all {len(record.proxies):,} features.")
    rows = [[proxy.feature, proxy.attribute, f"{proxy.strength:.2f}"] for proxy in shown]
    return Table("The strongest proxies", ["Feature", "Tells about", "Strength"], rows, (2,), notes)


def _named(candidate: Candidate) -> str:
    return f"candidate {candidate.number} ({candidate.change})"


def _figures(standing: Performance, scoring: str) -> str:
    rule = "a rule is undefined"
    if standing.rule is not None:
        value = figure(standing.value, standing.limit)
        rule = f"{standing.rule} is {value} against a limit of {figure(standing.limit)}"
    return f"{scoring} is {figure(standing.score)}, and {rule}"


def _cells(standing: Performance) -> list[str]:
    disparity = "undefined" if standing.disparity is None else f"{standing.disparity:+.4f}"
    score = "undefined" if standing.score is None else f"{standing.score:,.4f}"
    return [
        score,
        disparity,
        standing.rule or "",
        figure(standing.value, standing.limit),
        standing.verdict,
    ]


def _remark(record: AlternativesRecord, candidate: Candidate) -> str:
    if candidate.error is not None:
        return "not measured"
    remarks = {
        "chosen": candidate.number == record.chosen,
        "nearest": candidate.number == record.nearest,
        "front": candidate.on_front and candidate.number not in (record.chosen, record.nearest),
        "costly": not candidate.within_tolerance,
    }
    return ", ".join(remark for remark, holds in remarks.items() if holds)
