"""A model's latest submission as a matter for the board."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

from flask import abort, url_for

from fairpolicy.governance.board import Member
from fairpolicy.governance.history import History, history_folder
from fairpolicy.governance.tally import Tally, tally
from fairpolicy.language.english import describe_rule
from fairpolicy.language.model import TypedPolicy
from fairpolicy.register.ballot import ModelBallot, prepare_model_ballot
from fairpolicy.register.models import Model, Register
from fairpolicy.register.resubmission import changes_since
from fairpolicy.register.standing import Standing, standing_of, standings
from fairpolicy.register.status import flags
from fairpolicy.register.submissions import Excepted, OnModel, Submission, all_submissions
from fairpolicy.web import shelf
from fairpolicy.web.matters import Matter
from fairpolicy.web.refusals import Refusal, changed
from fairpolicy.web.site import visit


@dataclass
class ListedModel(Matter):
    model_register: Register
    standing: Standing

    @property
    def title(self) -> str:
        return self.standing.model.name

    @property
    def subject(self) -> str:
        submission = self.standing.submission
        return f"{self.title}, submission {submission.record.number}" if submission else self.title

    @property
    def flags(self) -> list[str]:
        return flags(self.standing, visit().day)

    def effect(self, approves: bool) -> str:
        """To end an alarm only the approvals that name it count, and the page says so itself."""
        return "" if approves and self.standing.alarms_to_end else super().effect(approves)

    @property
    def address(self) -> dict[str, str]:
        return {"model": self.title}

    @property
    def url(self) -> str:
        return url_for("pages.model", model=self.title)

    @cached_property
    def votes(self) -> Tally:
        return self.standing.votes

    @property
    def is_awaiting(self) -> bool:
        """A rejection is no veto, so a rejected model still waits for the other members."""
        is_open = self.standing.state in ("awaiting", "rejected")
        return (is_open and bool(self.votes.missing)) or self.standing.answers_alarms

    @property
    def is_decided(self) -> bool:
        """An approval that does not name the alarms must be given again."""
        member = visit().member
        approval = self.votes.approvals.get(member) if member else None
        if approval and self.standing.answers_alarms:
            return {*self.standing.alarms_to_end} <= {*cast(OnModel, approval.statement).ends}
        return super().is_decided

    @property
    def problems(self) -> list[str]:
        """The problems other than a lack of signatures, which a page shows in its own way."""
        return [problem for problem in self.standing.problems if problem not in self.votes.missing]

    def past(self) -> tuple[list[tuple[Submission, Tally]], History]:
        """Every submission, the newest first."""
        submissions, history = all_submissions(self.model_register, self.standing.model)
        board, day = visit().board, visit().day
        past = [(submission, tally(submission, board, day)) for submission in submissions]
        return past[::-1], history

    def news(self, past: Sequence[tuple[Submission, Tally]]) -> tuple[int, list[str]] | None:
        """The number of the submission before the latest, and what has changed since."""
        latest = self.standing.submission
        earlier = [other for other, _ in past if latest and other.folder != latest.folder]
        if not (latest and earlier):
            return None
        return earlier[0].record.number, list(changes_since(earlier[0], latest))

    def demands(self, exception: Excepted) -> list[str]:
        """In English, what an exception lets off. An unsound submission's packs may not open."""
        submission = self.standing.submission if self.standing.is_open else None
        if submission is None or exception.policy not in submission.packs:
            return []
        policy = submission.packs[exception.policy].policy
        rules = (rule for rule in policy.requirements if rule.name == exception.rule)
        return [describe_rule(policy, rule) for rule in rules]

    def policy_url(self, written: str, policy: TypedPolicy) -> str | None:
        """The page of that version of the policy, or None if it was never proposed."""
        folder = history_folder(self.model_register.policy_path(written))
        if policy.version is None or not (folder / policy.version).is_dir():
            return None
        name = shelf.name_of(self.model_register, folder)
        return url_for("pages.policy", policy=name, version=policy.version)

    def ballot(self, member: Member, decision: str, comment: str) -> ModelBallot:
        board, day = visit().board, visit().day
        ballot = prepare_model_ballot(
            self.model_register, self.title, board, member, decision, comment, day
        )
        if replace(self, standing=ballot.standing).shown != self.shown:  # it read the files again
            raise changed()
        return ballot

    def _grounds(self) -> Sequence[object]:
        standing = self.standing
        alarms = [*(alarm.problem for alarm in standing.watching.alarms), *standing.alarms_to_end]
        identity = standing.submission and standing.submission.record.identity
        return [standing.model, identity, standing.is_open, *alarms]


def entry_named(register: Register, name: str) -> Model:
    model = next((entry for entry in register.models if entry.name == name), None) or abort(404)
    if reason := shelf.reason_to_withhold(register, model):
        raise Refusal(403, reason)
    return model


def find_model(name: str) -> ListedModel:
    register = shelf.current_register()
    model = entry_named(register, name)
    return ListedModel(register, standing_of(register, model.name, visit().board, visit().day))


def shown_models(register: Register) -> tuple[list[Model], list[str]]:
    """The models to show, and the reason why each other is not shown."""
    reasons = {model: shelf.reason_to_withhold(register, model) for model in register.models}
    shown = [model for model in reasons if not reasons[model]]
    return shown, list(filter(None, reasons.values()))


def every_model(register: Register) -> tuple[list[ListedModel], list[str]]:
    """As `shown_models`, with their standings and the urgent first."""
    shown, withheld = shown_models(register)
    urgent_first = standings(register, visit().board, visit().day, only=shown)
    return [ListedModel(register, standing) for standing in urgent_first], withheld
