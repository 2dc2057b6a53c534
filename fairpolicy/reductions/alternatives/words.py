"""A search's record in sentences and tables."""

from collections.abc import Iterator

from fairpolicy.errors import counted
from fairpolicy.reductions.alternatives.record import (
    Candidate,
    Confirmation,
    Record,
    Standing,
    is_within,
)
from fairpolicy.report.opening import opening, standing
from fairpolicy.report.table import Table
from fairpolicy.results.wording import figure

# Each status has the colour of a verdict, and a label.
_BADGES = {
    "found": ("pass", "ALTERNATIVE FOUND"),
    "no_gain": ("measured", "NO GAIN SHOWN"),
    "not_confirmed": ("fail", "NOT CONFIRMED"),
    "not_found": ("fail", "NONE FOUND"),
}
DISPARITY = (
    "Disparity is how far the worst required rule is past its limit, in that rule's own units. "
    "Below 0, every rule that is not waived is inside its limit."
)
_HEADER, _FIGURES = ["Candidate", "Score", "Disparity", "Worst rule", "Value", "Verdict"], (1, 2, 4)
_MOST_PROXIES = 10
_VERBS = {"pass": "passes", "fail": "fails", "inconclusive": "is inconclusive"}


def findings(record: Record) -> Iterator[str]:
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
    passing = [own for own in record.candidates if own.verdict == "pass" and own.score is not None]
    if passing:
        best = max(passing, key=lambda own: own.score or 0.0)
        yield f"The best that passes is {_named(best)}: {_figures(best, design.scoring)}."
    yield "A wider search may still find one."


def _confirmed(record: Record, chosen: Candidate, own: Confirmation) -> Iterator[str]:
    scoring, rows = record.design.scoring, counted(record.design.confirmation_rows, "row")
    if record.status == "found":
        yield f"A less discriminatory alternative was found: {_named(chosen)}."
    elif record.status == "not_confirmed":
        yield f"The best on the validation folds, {_named(chosen)}, was not confirmed."
    elif chosen.number:
        yield f"The best that passes, {_named(chosen)}, is not shown to be less discriminatory."
    else:
        yield "The original passes the policy, and no candidate that passes scores better."
    yield (
        f"On {rows} that took no part in the choice, it {_VERBS[own.chosen.verdict]}: "
        f"{_figures(own.chosen, scoring)}."
    )
    if (check := opening(own.result)).tone != own.result.verdict:  # a pass that is not clean
        yield f"That check reads {check.label}. {check.verdict}"
    if chosen.number:
        verb = _VERBS[own.original.verdict]
        yield f"There the original {verb}: {_figures(own.original, scoring)}."
    if not is_within(own.chosen.score, own.original.score, record.design.tolerance):
        yield f"The loss of {scoring} is beyond the tolerance, {figure(record.design.tolerance)}."


def badge(record: Record) -> tuple[str, str]:
    tone, label = _BADGES[record.status]
    if tone == "pass" and record.confirmation:
        tone = standing(record.confirmation.result)[0]
    return tone, label


def reservations(record: Record) -> list[str]:
    """The search's own, then what stands beside the verdict of the confirming check."""
    if not record.confirmation:
        return record.notes
    check = opening(record.confirmation.result)
    return [*record.notes, *(f"Caution: {own}" for own in check.cautions), *check.reservations]


def method(record: Record) -> Iterator[str]:
    design, failed = record.design, sum(own.error is not None for own in record.candidates)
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
    if design.on_decisions:
        yield "Cut-offs were tried, so every candidate was scored on its decisions alone."
    yield f"The search took {design.fits:,} of at most {design.max_fits:,} fits."
    if design.untried:
        yield f"That left no room for {counted(design.untried, 'more planned model')}."
    if failed:
        yield f"{counted(failed, 'candidate')} could not be fitted or measured."
    versions = ", ".join(f"{name} {version}" for name, version in record.software.items())
    yield f"Searched on {record.as_of} with the seed {design.seed}, using {versions}."
    yield f"The policy's digest is {record.policy.digest}."


def candidates(record: Record, title: str, shown: list[Candidate]) -> Table:
    rows = [[f"{own.number}. {own.change}", *_cells(own), _remark(record, own)] for own in shown]
    notes = [f"Candidate {own.number} was not measured: {own.error}" for own in shown if own.error]
    if not all(own.within_tolerance or own.error for own in shown):
        notes.insert(0, "A costly one scores further below the original than the tolerance allows.")
    return Table(title, [*_HEADER, "Note"], rows, _FIGURES, notes)


def front(record: Record, costly: bool = True) -> Table:
    """With the original, and the one that the search gives."""
    marked = {0, record.chosen, record.nearest}
    shown = [
        own
        for own in record.candidates
        if (own.on_front and (costly or own.within_tolerance)) or own.number in marked
    ]
    title = "The front" if costly else "The front, within the tolerance"
    return candidates(record, title, sorted(shown, key=lambda own: -(own.score or 0.0)))


def confirmation(record: Record) -> Table | None:
    if not (own := record.confirmation) or record.chosen is None:
        return None
    standings = {0: own.original, record.chosen: own.chosen}
    rows = [[f"{n}. {record.candidates[n].change}", *_cells(s)] for n, s in standings.items()]
    notes = []
    if own.error and own.original.disparity is not None and own.chosen.disparity is not None:
        fall = own.original.disparity - own.chosen.disparity
        notes = [
            f"The disparity {'falls' if fall > 0 else 'rises'} by {figure(abs(fall))}, with a "
            f"standard error of {own.error:.2g}."
        ]
    return Table("The confirming check", _HEADER, rows, _FIGURES, notes)


def proxies(record: Record) -> Table:
    shown = record.proxies[:_MOST_PROXIES]
    notes = ["Strength is Cramér's V: 0 tells nothing about the attribute, and 1 tells it all."]
    if len(record.proxies) > len(shown):
        notes.append(f"The record lists all {len(record.proxies):,} features.")
    rows = [[own.feature, own.attribute, f"{own.strength:.2f}"] for own in shown]
    return Table("The strongest proxies", ["Feature", "Tells about", "Strength"], rows, (2,), notes)


def _named(candidate: Candidate) -> str:
    return f"candidate {candidate.number} ({candidate.change})"


def _figures(own: Standing, scoring: str) -> str:
    rule = "a rule is undefined"
    if own.rule is not None:
        rule = (
            f"{own.rule} is {figure(own.value, own.limit)} against a limit of {figure(own.limit)}"
        )
    return f"{scoring} is {figure(own.score)}, and {rule}"


def _cells(own: Standing) -> list[str]:
    disparity = "undefined" if own.disparity is None else f"{own.disparity:+.4f}"
    score = "undefined" if own.score is None else f"{own.score:,.4f}"
    return [score, disparity, own.rule or "", figure(own.value, own.limit), own.verdict]


def _remark(record: Record, own: Candidate) -> str:
    if own.error is not None:
        return "not measured"
    remarks = {
        "chosen": own.number == record.chosen,
        "nearest": own.number == record.nearest,
        "front": own.on_front and own.number not in (record.chosen, record.nearest),
        "costly": not own.within_tolerance,
    }
    return ", ".join(remark for remark, holds in remarks.items() if holds)
