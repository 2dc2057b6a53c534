"""Where a model stands with one board on one day."""

import datetime
import multiprocessing
import os
import re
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
from fairpolicy.language import days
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
_MOST_PROCESSES = 8
_MODELS_A_PROCESS = 50  # For fewer models, starting a process costs more than it saves.
_RuleOfPolicy = tuple[str, str]  # the policy as the register writes it, and the rule's name


class Due(NamedTuple):
    """The last day of something that an acceptance rests on."""

    day: datetime.date
    what: str


@dataclass(frozen=True)
class Standing:
    """`problems` is empty only if the model is accepted.

    `is_open` says whether the latest submission is sound and current, so that it can be approved.
    It `is_acceptable` if nothing but signatures and alarms stands in the way of an acceptance.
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
    titles: dict[str, str] = field(default_factory=dict)  # of its policies, by their files

    @property
    def exceptions(self) -> tuple[Excepted, ...]:
        return self.submission.record.exceptions if self.submission else ()

    @property
    def alarms_to_end(self) -> tuple[NamedAlarm, ...]:
        """What an approval signed now would name. Only an acceptance can end an alarm."""
        return self.watching.answerable if self.is_acceptable else ()

    @property
    def answers_alarms(self) -> bool:
        """Whether signatures are all that it lacks to end the alarms that stand."""
        return bool(self.watching.alarms and self.alarms_to_end)

    @property
    def ending(self) -> str:
        """`alarms_to_end` in words. A signer must see them all, so the list is never cut short."""
        periods: dict[str, list[str]] = {}
        for alarm in self.alarms_to_end:
            periods.setdefault(alarm.policy, []).append(alarm.period)
        places = (f"in {', '.join(failed)} under {policy}" for policy, failed in periods.items())
        return f"the alarm {' and '.join(places)}"

    def with_titles(self, text: str) -> str:
        """Puts each policy's name and version where a sentence has its file."""
        if not self.titles:
            return text
        files = "|".join(map(re.escape, sorted(self.titles, key=len, reverse=True)))
        named = rf"(?:(?<=[Uu]nder )|(?<= of ))({files})(?![\w/])"
        return re.sub(named, lambda file: f"“{self.titles[file[0]]}”", text)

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
    """Returns the most urgent first. Damage to one model's records hides no other model.

    Judging holds the interpreter's lock, so only processes can share the work out. A caller that
    has threads must not ask for them.
    """
    models = register.models if only is None else only
    policies = {policy for model in models for policy in model.policies}
    forces = {policy: force_of(register, policy, board, day) for policy in policies}
    judge = partial(_standing, register, forces, board, day)
    processes = min(os.cpu_count() or 1, _MOST_PROCESSES, len(models) // _MODELS_A_PROCESS)
    if not in_processes or processes <= 1:
        return sorted(map(judge, models), key=_urgency)
    # Ctrl+C is left to this process, which ends the others.
    with multiprocessing.Pool(processes, signal.signal, (signal.SIGINT, signal.SIG_IGN)) as pool:
        return sorted(pool.map(judge, models), key=_urgency)


def _urgency(standing: Standing) -> tuple[int, datetime.date, str]:
    due = standing.due.day if standing.due else datetime.date.max
    return STATES.index(standing.state), due, standing.model.name


def _standing(
    register: Register, known: Mapping[str, Force], board: Board, day: datetime.date, model: Model
) -> Standing:
    latest, history = latest_submission(register, model, day)
    digests = {filed.policy: filed.digest for filed in latest.record.evidence} if latest else {}
    forces = {policy: known[policy].for_evidence(digests.get(policy)) for policy in model.policies}
    standing = _as_submitted(model, latest, history, forces, board, day)
    titles = {policy: force.title for policy, force in forces.items() if force.title}
    standing = replace(standing, titles=titles)
    return _with_alarms(standing, *watching(register, model, latest, forces, board, day))


def _as_submitted(
    model: Model,
    submission: Submission | None,
    history: History,
    forces: Mapping[str, Force],
    board: Board,
    day: datetime.date,
) -> Standing:
    """The standing that the latest submission gives, before any alarm is considered."""
    notes = [note for force in forces.values() for note in force.notes]
    policy_problems = [problem for force in forces.values() for problem in force.problems]
    unsound = list(history.damage)
    if not model.policies:
        unsound.append("it has no policy")
    if submission is None:
        never = "it has never been submitted; run `fairpolicy submit`"
        unsound = unsound or [never if day >= days.today() else "it had not yet been submitted"]
        return Standing(model, "unchecked", [*unsound, *policy_problems], notes=notes)

    # Only this copy opens its packs, so that 500 standings do not keep 500 packs in memory.
    on_the_day = replace(submission, decisions=as_of(submission.decisions, day))
    record = submission.record
    votes = tally(on_the_day, board, day)
    notes = [*uncounted(votes), *notes]
    unsound += _outdated(record, model, forces, day)
    outcomes: dict[str, Outcome] = {}
    withheld: list[str] = []
    try:
        for policy, pack in on_the_day.packs.items():
            outcomes[policy] = pack.judged(day, charted=False, for_board=True)
        withheld += _withheld(on_the_day, outcomes)
    except FairPolicyError as error:
        unsound.append(error.message)
    if unsound or not all(force.digest for force in forces.values()):
        problems = [*unsound, *policy_problems]
        return Standing(model, "unchecked", problems, submission, votes, notes=notes)

    unmet = dict(_unmet(outcomes))
    excepted = {(exception.policy, exception.rule) for exception in record.exceptions}
    broken = [problem for rule, problem in unmet.items() if rule not in excepted]
    if broken:
        broken += withheld
    expired = list(_expired(record, day))
    problems = [*broken, *expired, *policy_problems]
    is_acceptable = not problems
    if votes.missing:
        problems += [f"{member.name} has rejected it" for member in votes.rejections]
        problems += votes.missing

    lost_its_exception = any(
        exception.until < day and (exception.policy, exception.rule) in unmet
        for exception in record.exceptions
    )
    policy_states = {force.standing for force in forces.values()}
    state: State
    if broken:
        state = "failing"
    elif not votes.missing and (expired or "ended" in policy_states):
        state = "lapsed"
    elif lost_its_exception:
        state = "failing"
    elif votes.missing and votes.rejections:
        state = "rejected"
    elif expired or not policy_states <= {"in force", "unsigned"}:
        state = "unchecked"
    else:
        state = "awaiting" if problems else "accepted"
    return Standing(
        model,
        state,
        problems,
        submission,
        votes,
        is_open=True,
        worst_finding=worst_finding(outcomes, excepted),
        due=min(_dues(record, forces)),
        notes=notes,
        is_acceptable=is_acceptable,
        reservations=[
            f"Under {policy}: {sentence}"
            for policy, outcome in outcomes.items()
            for sentence in beside_verdict(opening(outcome))
        ],
    )


def _dues(record: Submitted, forces: Mapping[str, Force]) -> Iterator[Due]:
    yield Due(record.review_day, "its review")
    for exception in record.exceptions:
        yield Due(exception.until, f"the exception for `{exception.rule}`")
    for policy, force in forces.items():
        if force.review_by:
            yield Due(force.review_by, f"the review of {policy}")


def _expired(record: Submitted, day: datetime.date) -> Iterator[str]:
    if record.review_day < day:
        yield f"its review was due by {record.review_day}; {_AGAIN}"
    for exception in record.exceptions:
        if exception.until < day:
            yield f"the exception for `{exception.rule}` ran out on {exception.until}"


def _withheld(submission: Submission, outcomes: Mapping[str, Outcome]) -> Iterator[str]:
    """Says where the board signed for a result that this release no longer gives."""
    for policy, pack in submission.packs.items():
        if any(rule.verdict == INCONCLUSIVE for rule in outcomes[policy].rules):
            as_packed = pack.judged(pack.day, charted=False, for_board=True)
            if why := pack.withheld_in(as_packed):
                yield f"the evidence under {policy} is whole, but its verdict is withheld. {why}"


def _with_alarms(standing: Standing, watched: Watching, history: History) -> Standing:
    """A damaged result may have held an alarm, so the model is not accepted."""
    alarms = watched.alarms
    state = standing.state
    damage = [problem for problem in history.damage if problem not in standing.problems]
    if history.damage:
        state = min(state, "unchecked", key=STATES.index)
    return replace(
        standing,
        state="failing" if alarms else state,
        problems=[*(alarm.problem for alarm in alarms), *damage, *standing.problems],
        worst_finding=_alarm_finding(watched) if alarms else standing.worst_finding,
        watching=watched,
        is_acceptable=standing.is_acceptable and not history.damage,
    )


def _alarm_finding(watched: Watching) -> str | None:
    return " ".join(watched.episodes[0].finding) if watched.episodes else None


def _outdated(
    record: Submitted, model: Model, forces: Mapping[str, Force], day: datetime.date
) -> Iterator[str]:
    changed = [
        f"`{setting}`"
        for setting in Model.__struct_fields__
        if getattr(record.model, setting) != getattr(model, setting)
    ]
    if changed:
        yield f"its {listing(changed)} in the register changed after it was submitted; {_AGAIN}"
    for filed in record.evidence:
        if filed.policy in forces and forces[filed.policy].digest not in (None, filed.digest):
            yield f"{filed.policy} changed after the model was submitted; {_AGAIN}"
    if record.day > day:
        yield f"its latest submission is dated {record.day}, which is after {day}"


def _unmet(outcomes: Mapping[str, Outcome]) -> Iterator[tuple[_RuleOfPolicy, str]]:
    """Gives each required rule that needs an exception, with the reason."""
    for policy, outcome in outcomes.items():
        verdicts_by_rule: dict[str, set[str]] = {}
        for result in outcome.rules:
            if result.level == "require" and result.verdict != PASS:
                verdicts_by_rule.setdefault(result.name, set()).add(result.verdict)
        for name, verdicts in verdicts_by_rule.items():
            if verdicts == {WAIVED}:
                how = "passes only by the policy's `waive`"
            else:
                how = "fails" if FAIL in verdicts else "is inconclusive"
            yield (policy, name), f"`{name}` of {policy} {how}, and has no exception"
