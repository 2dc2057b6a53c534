"""Checks a model under each of its policies, and files the evidence."""

import datetime
import os
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath
from typing import Any, NamedTuple

import msgspec

from fairpolicy.errors import FairPolicyError, did_you_mean, listing, printable, quoted
from fairpolicy.governance.decisions import now
from fairpolicy.governance.signing import plain_comment
from fairpolicy.inputs.roles import refuse_unsigned_weights
from fairpolicy.language import days
from fairpolicy.packs.making import make_pack
from fairpolicy.policy import Policy, load
from fairpolicy.register.alarms import Seen, Watched, checksum, file_results
from fairpolicy.register.models import Register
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
    model, day = register.model(name), days.today()
    if not model.policies:
        problem = f"the model {quoted([model.name])} has no policy"
        raise FairPolicyError(problem, printable(f"list one under `policies` in {register.path}"))
    _refuse_stream(data, len(model.policies))
    policies = {own: load(register.policy_path(own)) for own in model.policies}
    _refuse_weights(policies, settings)
    excepted = [_exception(asked, policies, day) for asked in exceptions]
    if len({(own.policy, own.rule) for own in excepted}) < len(excepted):
        raise FairPolicyError("a rule is given two exceptions", "keep one")
    hashed = None if artifact is None else artifact_hash(artifact)
    results = [policy.check(data, as_of=day, **settings) for policy in policies.values()]
    if len({result._outcome.evidence.data.get("sha256") for result in results}) > 1:
        raise FairPolicyError("the data changed while it was being checked", "submit it again")
    packs, evidence = [], []
    for (written, policy), result in zip(policies.items(), results, strict=True):
        content, pack = make_pack(result, policy._path, f"the pack of {written}")
        packs.append(content)
        evidence.append(Filed(written, policy.digest, pack.archive.digest))
    number = next_number(register, model)
    record = Submitted(model, number, day, now(), tuple(evidence), hashed, tuple(excepted))
    return file(register, record, packs), results


def submit_monitoring(
    register: Register, name: str, data: Any, **settings: Any
) -> tuple[Path, list[Monitoring]]:
    """Under each of the model's policies that has `monitor`. An error files nothing."""
    model, day = register.model(name), days.today()
    loaded = {own: load(register.policy_path(own)) for own in model.policies}
    policies = {written: own for written, own in loaded.items() if own._typed.monitor}
    if not policies:
        problem = f"no policy of the model {quoted([model.name])} has a `monitor` statement"
        raise FairPolicyError(problem, "add one, and have that version approved")
    _refuse_stream(data, len(policies))
    _refuse_weights(policies, settings)
    results = [policy.monitor(data, as_of=day, **settings) for policy in policies.values()]
    contents = [msgspec.json.encode(result._outcome) for result in results]
    seen = tuple(map(_seen, policies, (result._outcome for result in results), contents))
    record = Watched(model.name, next_number(register, model) - 1, day, now(), seen)
    return file_results(register, model, record, contents), results


def _seen(written: str, outcome: Monitored, content: bytes) -> Seen:
    last = outcome.periods[-1].period if outcome.periods else None
    alarms = tuple(own.period for own in outcome.alarms)
    digest, finding = outcome.policy.digest, alarm_text(outcome)
    return Seen(written, digest, checksum(content), outcome.verdict, last, alarms, finding)


def _refuse_weights(policies: Mapping[str, Policy], settings: Mapping[str, object]) -> None:
    for policy in policies.values():
        refuse_unsigned_weights(policy._typed, bool(settings.get("sample_weight")))


def _refuse_stream(data: object, policies: int) -> None:
    is_path = isinstance(data, str | os.PathLike)
    if policies > 1 and is_path and (str(data) == "-" or Path(str(data)).is_fifo()):
        problem = "a stream can be read only once, and the model has several policies"
        raise FairPolicyError(problem, "save the data to a file")


def _exception(asked: Asked, policies: Mapping[str, Policy], day: datetime.date) -> Excepted:
    until, because = days.as_day(asked.until), plain_comment(asked.because)
    if until < day:
        raise FairPolicyError(f"the exception would have ended on {until}", "give a later --until")
    if not because:
        raise FairPolicyError("an exception needs a reason", "give one with --because")
    rules = [(written, rule) for written, own in policies.items() for rule in own._typed.rules]
    found = [
        (written, rule)
        for written, rule in rules
        for names in [(written, PurePath(written).stem, policies[written].name)]
        if asked.rule in (rule.name, *(f"{name}:{rule.name}" for name in names))
    ]
    required = [(written, rule.name) for written, rule in found if rule.level == "require"]
    if len(required) > 1:
        choices = dict.fromkeys(f"{written}:{rule}" for written, rule in required)
        hint = f"write {listing([*choices], last='or')}" if len(choices) > 1 else "name each rule"
        raise FairPolicyError(f"more than one rule is named {quoted([asked.rule])}", hint)
    if found and not required:
        problem = f"the rule {quoted([asked.rule])} only warns, so it needs no exception"
        raise FairPolicyError(problem, "leave it out")
    if not required:
        names = [rule.name for _, rule in rules if rule.level == "require"]
        hint = did_you_mean(asked.rule, names) or f"they require {listing(names) or 'nothing'}"
        raise FairPolicyError(f"no policy of the model has a rule {quoted([asked.rule])}", hint)
    return Excepted(*required[0], until, because)
