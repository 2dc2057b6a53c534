"""What a proposed version of a policy would do to the registered models, by their sums."""

import datetime
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fairpolicy.errors import FairPolicyError
from fairpolicy.governance.history import history_folder
from fairpolicy.language.model import TypedPolicy
from fairpolicy.register.models import Model, Register
from fairpolicy.register.submissions import latest_submission
from fairpolicy.results.outcome import Outcome


class Impact(NamedTuple):
    """A model's result under the version that it was submitted under, and under the proposed one.

    Where there is none under the proposed one, `why_not` says so.
    """

    model: Model
    now: Outcome | None = None
    proposed: Outcome | None = None
    why_not: str = ""


def impacts(
    register: Register, models: list[Model], history: Path, policy: TypedPolicy, day: datetime.date
) -> Iterator[Impact]:
    """One for each of the `models` that is under the policy whose history is in that folder."""
    for model in models:
        for written in model.policies:
            if history_folder(register.policy_path(written)).resolve() == history.resolve():
                yield _impact(register, model, written, policy, day)


def _impact(
    register: Register, model: Model, written: str, policy: TypedPolicy, day: datetime.date
) -> Impact:
    submission, history = latest_submission(register, model, day)
    if history.damage:
        return Impact(model, why_not="its records are damaged")
    now = None
    try:
        if submission is None or written not in submission.packs:
            return Impact(model, why_not="no evidence has been submitted under this policy")
        pack = submission.packs[written]
        now = pack.judged(day, charted=False, for_board=True)
        return Impact(model, now, pack.judged_under(policy, day))
    except FairPolicyError as error:
        return Impact(model, now, why_not=error.message)
