"""Checks a model under each of its policies, and files the evidence."""

import datetime
import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import msgspec

from fairpolicy.checking import AnyPath, LoadedPolicy, check_data, load_policy
from fairpolicy.errors import FairPolicyError, did_you_mean, listing, printable, quoted
from fairpolicy.governance.board import read_board
from fairpolicy.governance.decisions import now
from fairpolicy.governance.digest import digest_of
from fairpolicy.governance.signing import plain_comment
from fairpolicy.inputs.roles import refuse_unsigned_weights
from fairpolicy.language import days
from fairpolicy.packs.making import make_pack
from fairpolicy.register.alarms import FiledMonitoring, MonitoringSummary, checksum, file_results
from fairpolicy.register.models import Model, Register
from fairpolicy.register.policies import path_in_force
from fairpolicy.register.submissions import (
    Excepted,
    Filed,
    Submission,
    Submitted,
    artifact_hash,
    file,
    next_number,
)
from fairpolicy.result import Result
from fairpolicy.tools.monitor.monitoring import monitor_data
from fairpolicy.tools.monitor.opening import alarm_text
from fairpolicy.tools.monitor.outcome import Monitored
from fairpolicy.tools.monitor.result import Monitoring


class Asked(NamedTuple):
    """An exception as its asker writes it. `rule` is a name, or POLICY:RULE."""

    rule: str
    until: datetime.date | str
    because: str


def submit(
    register: Register,
    name: str,
    data: Any,
    artifact: Path | None = None,
    exceptions: Sequence[Asked] = (),
    **settings: Any,
) -> tuple[Submission, list[Result]]:
    """`settings` are the keywords of `Policy.check`, but for `as_of`. An error files nothing."""
    model = register.model(name)
    day = days.today()
    if not model.policies:
        problem = f"the model {quoted([model.name])} has no policy"
        raise FairPolicyError(problem, printable(f"list one under `policies` in {register.path}"))
    _refuse_stream(data, len(model.policies))
    policies = _policies_of(register, model, settings.get("board"), day)
    _refuse_weights(policies, settings)
    excepted = [_exception(asked, policies, day) for asked in exceptions]
    if len({(exception.policy, exception.rule) for exception in excepted}) < len(excepted):
        raise FairPolicyError("a rule is given two exceptions", "keep one")
    hashed = None if artifact is None else artifact_hash(artifact)
    results = [check_data(policy, data, as_of=day, **settings) for policy in policies.values()]
    if len({result._outcome.evidence.data.get("sha256") for result in results}) > 1:
        raise FairPolicyError("the data changed while it was being checked", "submit it again")
    packs, evidence = [], []
    for (written, policy), result in zip(policies.items(), results, strict=True):
        content, pack = make_pack(result, policy.path, f"the pack of {written}")
        packs.append(content)
        evidence.append(Filed(written, digest_of(policy.typed.document), pack.archive.digest))
    number = next_number(register, model)
    record = Submitted(model, number, day, now(), tuple(evidence), hashed, tuple(excepted))
    return file(register, record, packs), results


def submit_monitoring(
    register: Register, name: str, data: Any, **settings: Any
) -> tuple[Path, list[Monitoring]]:
    """Monitors the model under each of its policies that has `monitor`. An error files nothing."""
    model = register.model(name)
    day = days.today()
    listed = _policies_of(register, model, settings.get("board"), day)
    policies = {written: policy for written, policy in listed.items() if policy.typed.monitor}
    if not policies:
        problem = f"no policy of the model {quoted([model.name])} has a `monitor` statement"
        raise FairPolicyError(problem, "add one, and have that version approved")
    _refuse_stream(data, len(policies))
    _refuse_weights(policies, settings)
    results = [monitor_data(policy, data, as_of=day, **settings) for policy in policies.values()]
    outcomes = [result._outcome for result in results]
    contents = [msgspec.json.encode(outcome) for outcome in outcomes]
    summaries = tuple(map(_summary, policies, outcomes, contents))
    record = FiledMonitoring(model.name, next_number(register, model) - 1, day, now(), summaries)
    return file_results(register, model, record, contents), results


def _policies_of(
    register: Register, model: Model, board: AnyPath | None, day: datetime.date
) -> dict[str, LoadedPolicy]:
    """Each is under its name as the register writes it. Only a board can say which is in force."""
    if board is None:
        return {written: load_policy(register.policy_path(written)) for written in model.policies}
    seated = read_board(board)
    return {
        written: load_policy(path_in_force(register, written, seated, day))
        for written in model.policies
    }


def _summary(written: str, outcome: Monitored, content: bytes) -> MonitoringSummary:
    return MonitoringSummary(
        policy=written,
        digest=outcome.policy.digest,
        result=checksum(content),
        verdict=outcome.verdict,
        period=outcome.periods[-1].period if outcome.periods else None,
        alarms=tuple(alarm.period for alarm in outcome.alarms),
        finding=alarm_text(outcome),
    )


def _refuse_weights(policies: Mapping[str, LoadedPolicy], settings: Mapping[str, object]) -> None:
    for policy in policies.values():
        refuse_unsigned_weights(policy.typed, bool(settings.get("sample_weight")))


def _refuse_stream(data: object, policies: int) -> None:
    is_path = isinstance(data, str | os.PathLike)
    if policies > 1 and is_path and (str(data) == "-" or Path(str(data)).is_fifo()):
        problem = "a stream can be read only once, and the model has several policies"
        raise FairPolicyError(problem, "save the data to a file")


def _exception(asked: Asked, policies: Mapping[str, LoadedPolicy], day: datetime.date) -> Excepted:
    until = days.as_day(asked.until)
    because = plain_comment(asked.because)
    if until < day:
        raise FairPolicyError(f"the exception would have ended on {until}", "give a later --until")
    if not because:
        raise FairPolicyError("an exception needs a reason", "give one with --because")
    policy, rule = _required_rule(asked.rule, policies)
    return Excepted(policy, rule, until, because)


def _required_rule(asked: str, policies: Mapping[str, LoadedPolicy]) -> tuple[str, str]:
    """The policy and the name of the one `require` that is meant by RULE or POLICY:RULE."""
    matches = []
    for written, policy in policies.items():
        policy_names = (written, PurePath(written).stem, policy.typed.name)
        for rule in policy.typed.rules:
            if asked in (rule.name, *(f"{name}:{rule.name}" for name in policy_names)):
                matches.append((written, rule))
    required = [(written, rule.name) for written, rule in matches if rule.level == "require"]
    if len(required) > 1:
        choices = dict.fromkeys(f"{written}:{rule}" for written, rule in required)
        hint = f"write {listing([*choices], last='or')}" if len(choices) > 1 else "name each rule"
        raise FairPolicyError(f"more than one rule is named {quoted([asked])}", hint)
    if matches and not required:
        problem = f"the rule {quoted([asked])} only warns, so it needs no exception"
        raise FairPolicyError(problem, "leave it out")
    if not required:
        names = [rule.name for policy in policies.values() for rule in policy.typed.requirements]
        hint = did_you_mean(asked, names) or f"they require {listing(names) or 'nothing'}"
        raise FairPolicyError(f"no policy of the model has a rule {quoted([asked])}", hint)
    return required[0]
