"""The record of a search. It is a stored format: keys may be added, and none is ever changed."""

import os
from typing import Literal

from msgspec import Struct

from fairpolicy.language.units import Unit
from fairpolicy.report import json
from fairpolicy.results.outcome import Identity, Outcome, Verdict

FORMAT, SCHEMA = "fairpolicy-alternatives", 1
Status = Literal["found", "no_gain", "not_confirmed", "not_found"]


class Performance(Struct, kw_only=True):
    """How a model does on some rows. An undefined figure is None.

    `disparity` is how far its worst `rule` has its `value` past its `limit`, and is negative
    inside the limit. Where cut-offs are tried and the scoring reads scores, which no cut-off moves,
    `decision_score` is that scoring of the decisions alone. `finding` is the check's main one.
    """

    score: float | None = None
    verdict: Verdict = "inconclusive"
    disparity: float | None = None
    rule: str | None = None
    value: float | None = None
    limit: float | None = None
    decision_score: float | None = None
    finding: str | None = None


class Candidate(Performance, kw_only=True):
    """A model on the validation folds. Number 0 is the original. `error` says why one failed."""

    number: int
    dropped: list[str]
    parameters: dict[str, str]
    cutoff: float | None
    trained: bool
    within_tolerance: bool = False
    on_front: bool = False
    error: str | None = None

    @property
    def changes(self) -> list[str]:
        changes = [f"without {', '.join(self.dropped)}"] if self.dropped else []
        changes += [f"{name} = {value}" for name, value in self.parameters.items()]
        if self.cutoff is not None:
            changes.append(f"cut-off {self.cutoff:.6g}")
        if self.trained:
            changes.append("trained to the policy")
        return changes

    @property
    def change(self) -> str:
        return "; ".join(self.changes) or "the original"


class Proxy(Struct):
    """`strength` is Cramér's V between a feature and the attribute that it tells most about."""

    feature: str
    attribute: str
    strength: float


class SideChange(Struct):
    who: str
    before: float
    after: float


class Change(Struct):
    """What the chosen model does for those on whom the original's worst finding rests."""

    title: str
    unit: Unit
    sides: list[SideChange]


class Confirmation(Struct):
    """The check on rows that took no part. `error` is the standard error of the gain."""

    chosen: Performance
    original: Performance
    error: float | None
    result: Outcome
    change: Change | None = None


class SearchDesign(Struct, kw_only=True):
    """`untried` counts the planned models that `max_fits` left no room for."""

    estimator: str
    scoring: str
    on_decisions: bool
    tolerance: float
    folds: int
    search_rows: int
    confirmation_rows: int
    seed: int
    max_fits: int
    fits: int
    untried: int


class AlternativesRecord(Struct, kw_only=True):
    """`chosen` and `nearest` are numbers of candidates. One of them is set."""

    format: str = FORMAT
    schema: int = SCHEMA
    status: Status
    title: str
    policy: Identity
    as_of: str
    design: SearchDesign
    chosen: int | None
    nearest: int | None
    confirmation: Confirmation | None
    candidates: list[Candidate]
    proxies: list[Proxy]
    notes: list[str]
    software: dict[str, str]


def is_within(model: Performance, original: Performance, tolerance: float) -> bool:
    """A cut-off that selects everybody leaves the AUC as it is, so decisions are held too."""
    pairs = [(model.score, original.score)]
    if original.decision_score is not None:
        pairs.append((model.decision_score, original.decision_score))
    return all(
        score is not None and before is not None and score >= before - tolerance - 1e-12
        for score, before in pairs
    )


def status_of(confirmation: Confirmation | None, tolerance: float) -> Status:
    """A gain is claimed only if it is more than two of its standard errors."""
    if confirmation is None:
        return "not_found"
    chosen, original, error = confirmation.chosen, confirmation.original, confirmation.error
    if chosen.verdict != "pass" or not is_within(chosen, original, tolerance):
        return "not_confirmed"
    if chosen.disparity is None or original.disparity is None or error is None:
        return "no_gain"
    return "found" if original.disparity - chosen.disparity > 2 * error + 1e-12 else "no_gain"


def read(path: str | os.PathLike[str]) -> AlternativesRecord:
    what, writer = "the record of a search", 'search_alternatives(…).write("search.json")'
    keys = {"format", "candidates"}
    return json.Reader(AlternativesRecord, SCHEMA, keys, _check_whole, what, writer).read(path)[0]


def _check_whole(record: AlternativesRecord) -> None:
    if record.format != FORMAT:
        raise ValueError(f"its format is not {FORMAT}")
    numbers = list(range(len(record.candidates)))
    confirmation = record.confirmation
    if [candidate.number for candidate in record.candidates] != numbers:
        raise ValueError("a candidate is missing")
    if (record.chosen if confirmation else record.nearest) not in numbers:
        raise ValueError("it names no candidate as the chosen or the nearest one")
    if record.candidates[0].score is None:
        raise ValueError("the original has no score")
    if confirmation:
        json.check_whole(confirmation.result)
        if confirmation.chosen.verdict != confirmation.result.verdict:
            raise ValueError("its confirming check has two verdicts")
    if record.status != status_of(confirmation, record.design.tolerance):
        raise ValueError(f'its status is "{record.status}", which its figures do not give')
