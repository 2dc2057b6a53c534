"""A model's submissions: one folder each, with its record, its packs and a file a decision."""

import datetime
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import msgspec

from fairpolicy.errors import FairPolicyError, placed, printable
from fairpolicy.governance import history as histories
from fairpolicy.governance.decisions import Decision, Statement
from fairpolicy.governance.digest import digest_of
from fairpolicy.governance.history import History
from fairpolicy.governance.records import Record, read_record
from fairpolicy.language import days
from fairpolicy.packs.archive import read_archive
from fairpolicy.packs.pack import Pack
from fairpolicy.register.models import Model, Register
from fairpolicy.results.outcome import Outcome

# A decision on a policy can never stand as one on a model, or the reverse.
NAMESPACE = "model@fairpolicy"
MONITORING = "monitoring"  # the folder of such results, beside the submissions
_RECORD = "submission.json"
_FOLDER = re.compile(r"([0-9]{4,9})-[0-9a-f]{8}")


class Filed(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One policy, as the register writes it, with its digest and the checksum of its pack."""

    policy: str
    digest: str
    pack: str


class Excepted(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An exception for one rule of one policy, through the day `until`."""

    policy: str
    rule: str
    until: datetime.date
    because: str


class Submitted(Record, frozen=True):
    """All that a member decides on. Their signature covers its `identity`."""

    model: Model
    number: int
    day: datetime.date
    time: str
    evidence: tuple[Filed, ...]
    artifact: str | None
    exceptions: tuple[Excepted, ...]

    @property
    def folder_name(self) -> str:
        """Two branches that each add a submission never meet in one folder."""
        return f"{self.number:04}-{self.identity[:8]}"

    @property
    def pack_names(self) -> list[str]:
        return [f"pack-{at}.zip" for at in range(1, len(self.evidence) + 1)]

    @property
    def review_day(self) -> datetime.date:
        left = (datetime.date.max - self.day).days
        return self.day + datetime.timedelta(min(self.model.review_every, left))


class NamedAlarm(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A period that failed, and the identity of the first filed result that shows it."""

    policy: str
    period: str
    filed: str


class OnModel(Statement, frozen=True, omit_defaults=True):
    """An approval `ends` the alarms that its ballot named. With none, the field is not written."""

    model: str
    submission: str
    ends: tuple[NamedAlarm, ...] = ()

    @property
    def subject(self) -> tuple[str, ...]:
        return self.model, self.submission

    @property
    def namespace(self) -> str:
        return NAMESPACE


@dataclass(frozen=True)
class Submission:
    """Its `decisions` are in order of time. All that this module gives out have been verified."""

    folder: Path
    record: Submitted
    decisions: tuple[Decision, ...]

    @cached_property
    def packs(self) -> dict[str, Pack]:
        """By policy. Raises FairPolicyError unless each is the one that the record names."""
        packs = {}
        for filed, name in zip(self.record.evidence, self.record.pack_names, strict=True):
            archive = read_archive(self.folder / name)
            if archive.digest != filed.pack:
                raise archive.damaged("it is not the pack that was submitted")
            packs[filed.policy] = pack = Pack(archive)
            if (digest_of(pack.policy.document), pack.day) != (filed.digest, self.record.day):
                raise archive.damaged(f"it is not of the policy and the day in {_RECORD}")
        return packs

    def outcomes(self) -> dict[str, Outcome]:
        """By policy, as of its own day. Raises FairPolicyError if a pack disagrees with itself."""
        return {policy: pack.confirmed(for_board=True) for policy, pack in self.packs.items()}


def latest_submission(
    register: Register, model: Model, day: datetime.date
) -> tuple[Submission | None, History]:
    """The latest as of that day, and the damage that was met.

    Any record that cannot be read may be the latest, so all are read. Only this one's signatures
    are checked.
    """
    submissions, history = _unverified(register, model)
    submissions = [filed for filed in submissions if was_filed_by(filed.record.day, day)]
    return (_verified(history, _latest(submissions)) if submissions else None), history


def was_filed_by(filed: datetime.date, day: datetime.date) -> bool:
    """Today has every record, so that a date in the future hides none."""
    return filed <= day or day >= days.today()


def latest_folder(register: Register, model: Model) -> Path | None:
    submissions, _ = _unverified(register, model)
    return _latest(submissions).folder if submissions else None


def all_submissions(register: Register, model: Model) -> tuple[list[Submission], History]:
    """The lowest number first."""
    submissions, history = _unverified(register, model)
    return [_verified(history, submission) for submission in submissions], history


def next_number(register: Register, model: Model) -> int:
    submissions, history = _unverified(register, model)
    history.raise_if_damaged()
    return max([len(submissions), *(each.record.number for each in submissions)]) + 1


def file(register: Register, record: Submitted, packs: Sequence[bytes]) -> Submission:
    folder = register.folder_of(record.model) / record.folder_name
    named = dict(zip(record.pack_names, packs, strict=True))
    histories.add(folder, {_RECORD: record, **named}, "made the same submission")
    return Submission(folder, record, ())


def artifact_hash(path: Path) -> str:
    try:
        with path.open("rb") as stream:
            return f"sha256:{hashlib.file_digest(stream, 'sha256').hexdigest()}"
    except OSError as error:
        raise FairPolicyError(
            printable(f"cannot read the artifact {path}: {error.strerror}"),
            "name the one file that is deployed; put a folder into an archive first",
        ) from None


def _unverified(register: Register, model: Model) -> tuple[list[Submission], History]:
    history = History(root := register.folder_of(model))
    # The whole folder may have been renamed, and only its early submissions put back.
    copies = sorted(root.parent.glob(f"*{root.name}*"))
    history.damage += [histories.stray(path) for path in copies if path != root]
    submissions = []
    for folder in histories.entries(history, root, _is_numbered, [MONITORING]):
        with histories.reading(history, folder):
            record = _record(folder)
            others, subject = {_RECORD, *record.pack_names}, (record.model.name, record.identity)
            decisions = histories.read_decisions(history, folder, others, OnModel, subject)
            submissions.append(Submission(folder, record, decisions))
    return sorted(submissions, key=lambda submission: submission.record.number), history


def _is_numbered(folder: Path) -> bool:
    return _FOLDER.fullmatch(folder.name) is not None


def _verified(history: History, submission: Submission) -> Submission:
    return replace(submission, decisions=histories.authentic(history, submission.decisions))


def _latest(submissions: list[Submission]) -> Submission:
    """A number is above the count and the numbers of all that its submitter saw."""
    numbers = [submission.record.number for submission in submissions]
    if numbers[-1] >= len(numbers) and numbers.count(numbers[-1]) == 1:
        return submissions[-1]
    # They were made apart, at once or on two branches, so only their times can order them.
    return max(submissions, key=lambda submission: (submission.record.time, submission.folder))


def _record(folder: Path) -> Submitted:
    with placed(_RECORD):
        record = read_record(folder / _RECORD, Submitted)
    if record.folder_name != folder.name:
        raise FairPolicyError(f"{_RECORD} is not the one that was submitted")
    if tuple(filed.policy for filed in record.evidence) != record.model.policies:
        raise FairPolicyError("it does not have one pack for each policy")
    return record
