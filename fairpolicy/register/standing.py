"""Where a model stands with one board on one day."""

import datetime
import multiprocessing
import os
import signal
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal, NamedTuple, get_args

from fairpolicy.errors import FairPolicyError, listing
from fairpolicy.governance.approval import uncounted
from fairpolicy.governance.board import Board
from fairpolicy.governance.decisions import as_of
from fairpolicy.governance.history import History
from fairpolicy.governance.tally import NO_VOTES, Tally, tally
from fairpolicy.register.alarms import Watching, watching
from fairpolicy.register.findings import beside_verdict, worst_finding
from fairpolicy.register.models import Model, Register
from fairpolicy.register.policies import Force, force_of
from fairpolicy.register.submissions import (
    Excepted,
    NamedAlarm,
    Submission,
    Submitted,
    latest_submission,
)
from fairpolicy.report.opening import opening
from fairpolicy.results.outcome import FAIL, INCONCLUSIVE, PASS, WAIVED, Outcome

# The most urgent first. Programs read these in the JSON, so none is ever renamed.
State = Literal["failing", "lapsed", "rejected", "unchecked", "awaiting", "accepted"]
STATES: tuple[State, ...] = get_args(State)
_AGAIN = "submit it again"
_MOST_PROCESSES, _MODELS_A_PROCESS = 8, 50  # for fewer models, its start costs more than it saves


class Due(NamedTuple):
    """The last day of something that an acceptance rests on."""

    day: datetime.date
    what: str


@dataclass(frozen=True)
class Standing:
    """`problems` is empty only if the model is accepted.

    `is_open` says whether the latest submission is sound and current, so that it can be approved.
    It `is_acceptable` if, alarms apart, it lacks at most its own signatures.
    `reservations` repeat what stands beside the verdicts of the submission.
    """

    model: Model
    state: State
    problems: list[str]
    submission: Submission | None = None
    votes: Tally = NO_VOTES
    is_open: bool = False
    worst_finding: str | None = None
    due: Due | None = None
    notes: list[str] = field(default_factory=list)
    watching: Watching = field(default_factory=Watching)
    is_acceptable: bool = False
    reservations: list[str] = field(default_factory=list)

    @property
    def exceptions(self) -> tuple[Excepted, ...]:
        return self.submission.record.exceptions if self.submission else ()

    @property
    def alarms_to_end(self) -> tuple[NamedAlarm, ...]:
        """What an approval signed now would name. Only an acceptance can end an alarm."""
        return self.watching.answerable if self.is_acceptable else ()

    @property
    def answers_alarms(self) -> bool:
        """Whether signatures are all that it lacks to end those that stand."""
        return bool(self.watching.alarms and self.alarms_to_end)

    @property
    def ending(self) -> str:
        """`alarms_to_end` in words. A signer must see them all, so the list is never cut short."""
        periods: dict[str, list[str]] = {}
        for alarm in self.alarms_to_end:
            periods.setdefault(alarm.policy, []).append(alarm.period)
        each = (f"in {', '.join(failed)} under {policy}" for policy, failed in periods.items())
        return f"the alarm {' and '.join(each)}"

    def deploying(self, artifact: str | None) -> "Standing":
        """An acceptance is of the artifact that was submitted, or of none."""
        if self.submission is None or artifact == (filed := self.submission.record.artifact):
            return self
        if artifact is None:
            problem = f"it was submitted with an artifact, {filed}; name it with --artifact"
        elif filed is None:
            problem = f"it was submitted with no artifact; {_AGAIN} with --artifact"
        else:
            problem = f"the artifact is {artifact}, and the one that was submitted is {filed}"
        return replace(self, state="unchecked", problems=[problem, *self.problems])


def standing_of(register: Register, name: str, board: Board, day: datetime.date) -> Standing:
    return standings(register, board, day, only=[register.model(name)])[0]


def standings(
    register: Register,
    board: Board,
    day: datetime.date,
    in_processes: bool = False,
    only: Sequence[Model] | None = None,
) -> list[Standing]:
    """The urgent first. One model's damage hides no other.

    Judging holds the interpreter's lock, so only processes share the work out. They are not for a
    caller that has threads.
    """
    models = register.models if only is None else only
    written = {own for model in models for own in model.policies}
    forces = {own: force_of(register, own, board, day) for own in written}
    standing = partial(_standing, register, forces, board, day)
    count = min(os.cpu_count() or 1, _MOST_PROCESSES, len(models) // _MODELS_A_PROCESS)
    if in_processes and count > 1:
        # Ctrl+C is left to this process, which ends the others.
        with multiprocessing.Pool(count, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
            found = pool.map(standing, models)
    else:
        found = list(map(standing, models))
    never = Due(datetime.date.max, "")
    return sorted(found, key=lambda s: (STATES.index(s.state), (s.due or never).day, s.model.name))


def _standing(
    register: Register, known: Mapping[str, Force], board: Board, day: datetime.date, model: Model
) -> Standing:
    forces = {own: known[own] for own in model.policies}
    latest, history = latest_submission(register, model)
    standing = _as_submitted(model, latest, history, forces, board, day)
    return _with_alarms(standing, *watching(register, model, latest, forces, board, day))


def _as_submitted(
    model: Model,
    submission: Submission | None,
    history: History,
    forces: Mapping[str, Force],
    board: Board,
    day: datetime.date,
) -> Standing:
    notes = [note for force in forces.values() for note in force.notes]
    of_policies = [problem for force in forces.values() for problem in force.problems]
    unsound = [*history.damage, *([] if model.policies else ["it has no policy"])]
    if submission is None:
        unsound = unsound or ["it has never been submitted; run `fairpolicy submit`"]
        return Standing(model, "unchecked", [*unsound, *of_policies], notes=notes)
    # A copy, so that five hundred standings do not keep five hundred packs in memory.
    then = replace(submission, decisions=as_of(submission.decisions, day))
    record, votes = submission.record, tally(then, board, day)
    unsound += _outdated(record, model, forces, day)
    try:
        outcomes = {
            written: pack.judged(day, charted=False, for_board=True)
            for written, pack in then.packs.items()
        }
        withheld = list(_withheld(then, outcomes))
    except FairPolicyError as error:
        outcomes, withheld, unsound = {}, [], [*unsound, error.message]
    notes = [*uncounted(votes), *notes]
    if unsound or not all(force.digest for force in forces.values()):
        return Standing(
            model, "unchecked", [*unsound, *of_policies], submission, votes, notes=notes
        )

    unmet = dict(_unmet(outcomes))
    excepted = {(own.policy, own.rule) for own in record.exceptions}
    broken = [problem for rule, problem in unmet.items() if rule not in excepted]
    if broken:
        broken += withheld
    dues = [Due(record.review_day, "its review")]
    dues += [Due(own.until, f"the exception for `{own.rule}`") for own in record.exceptions]
    overdue = [f"{own.what} was due by {own.day}; {_AGAIN}" for own in dues[:1] if own.day < day]
    ended = [f"{own.what} ran out on {own.day}" for own in dues[1:] if own.day < day]
    rejections = [f"{member.name} has rejected it" for member in votes.rejections]
    problems = [*broken, *overdue, *ended, *of_policies, *(rejections if votes.missing else [])]
    standings_of_policies = {force.standing for force in forces.values()}
    state: State
    if broken:
        state = "failing"
    elif not votes.missing and (overdue or ended or "ended" in standings_of_policies):
        state = "lapsed"
    elif any(own.until < day and (own.policy, own.rule) in unmet for own in record.exceptions):
        state = "failing"
    elif votes.missing and votes.rejections:
        state = "rejected"
    elif overdue or ended or not standings_of_policies <= {"in force", "unsigned"}:
        state = "unchecked"
    else:
        state = "awaiting" if votes.missing or problems else "accepted"
    dues += [Due(f.review_by, f"the review of {n}") for n, f in forces.items() if f.review_by]
    finding = worst_finding(outcomes, excepted)
    problems += votes.missing
    own = Standing(model, state, problems, submission, votes, True, finding, min(dues), notes)
    beside = [f"Under {n}: {s}" for n, o in outcomes.items() for s in beside_verdict(opening(o))]
    is_acceptable = not (broken or overdue or ended or of_policies)
    return replace(own, reservations=beside, is_acceptable=is_acceptable)


def _withheld(submission: Submission, outcomes: Mapping[str, Outcome]) -> Iterator[str]:
    """Where the board signed for a result that this release no longer gives."""
    for written, pack in submission.packs.items():
        if any(rule.verdict == INCONCLUSIVE for rule in outcomes[written].rules):
            then = pack.judged(pack.day, charted=False, for_board=True)
            if said := pack.withheld_in(then):
                yield f"the evidence under {written} is whole, but its verdict is withheld. {said}"


def _with_alarms(standing: Standing, watched: Watching, history: History) -> Standing:
    """A damaged result may have held an alarm, so the model is not accepted."""
    alarms, state = watched.alarms, standing.state
    damage = [said for said in history.damage if said not in standing.problems]
    if history.damage:
        state = min(state, "unchecked", key=STATES.index)
    return replace(
        standing,
        state="failing" if alarms else state,
        problems=[*(own.problem for own in alarms), *damage, *standing.problems],
        worst_finding=alarms[0].seen.finding if alarms else standing.worst_finding,
        watching=watched,
        is_acceptable=standing.is_acceptable and not history.damage,
    )


def _outdated(
    record: Submitted, model: Model, forces: Mapping[str, Force], day: datetime.date
) -> Iterator[str]:
    settings = Model.__struct_fields__
    if changed := [f"`{s}`" for s in settings if getattr(record.model, s) != getattr(model, s)]:
        yield f"its {listing(changed)} in the register changed after it was submitted; {_AGAIN}"
    for filed in record.evidence:
        if filed.policy in forces and forces[filed.policy].digest not in (None, filed.digest):
            yield f"{filed.policy} changed after the model was submitted; {_AGAIN}"
    if record.day > day:
        yield f"its latest submission is dated {record.day}, which is after {day}"


def _unmet(outcomes: Mapping[str, Outcome]) -> Iterator[tuple[tuple[str, str], str]]:
    """Each required rule that needs an exception, by its policy and name, with the reason."""
    for policy, outcome in outcomes.items():
        verdicts: dict[str, set[str]] = {}
        for result in outcome.rules:
            if result.level == "require" and result.verdict != PASS:
                verdicts.setdefault(result.name, set()).add(result.verdict)
        for name, own in verdicts.items():
            how = "fails" if FAIL in own else "is inconclusive"
            how = "passes only by the policy's `waive`" if own == {WAIVED} else how
            yield (policy, name), f"`{name}` of {policy} {how}, and has no exception"
