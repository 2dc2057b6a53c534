"""A policy's history: one folder a version, with its text, its digest and a file a decision.

Each file is added by an atomic rename, and a decision's file is named by its content. A killed
command leaves at most a hidden draft, which is skipped. A damaged or stray file blocks approval,
because it could be a rejection or a later version.
"""

import shutil
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from fairpolicy._files import draft_beside, is_draft, write_atomically
from fairpolicy.errors import FairPolicyError, placed, printable, quoted
from fairpolicy.governance.decisions import Decision, OnPolicy, Statement, read_decision
from fairpolicy.governance.digest import digest_of
from fairpolicy.governance.keys import NoKeygenError
from fairpolicy.governance.namesakes import Namesakes
from fairpolicy.governance.records import MAX_BYTES, Record, read_record
from fairpolicy.governance.versions import Version, parse_version
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.model import TypedPolicy
from fairpolicy.syntax.source import read_text

_SUFFIX = ".history"
_TEXT = "policy.fair"
_PROPOSAL = "proposal.json"
_OF_THE_SYSTEM = {
    ".DS_Store",
    ".gitattributes",
    ".gitignore",
    ".gitkeep",
    "Thumbs.db",
    "desktop.ini",
}


class _Proposed(Record, frozen=True):
    """It holds no time and no author, so that the same proposal on two branches merges as one."""

    policy: str
    version: str
    digest: str


@dataclass(frozen=True)
class Proposal:
    """A frozen version. Its decisions are in order of time."""

    folder: Path
    name: str
    version: Version
    digest: str
    policy: TypedPolicy
    decisions: tuple[Decision, ...] = ()

    @property
    def text_path(self) -> Path:
        return self.folder / _TEXT

    @property
    def files(self) -> list[Path]:
        decisions = [decision.path for decision in self.decisions]
        return [self.text_path, self.folder / _PROPOSAL, *decisions]


@dataclass
class History:
    """A policy's versions, the lowest first.

    `damage` has a sentence for each part that cannot be trusted. `namesakes` are other folders that
    hold a policy of the same name. Their versions and decisions are among the `proposals`.
    """

    folder: Path
    proposals: list[Proposal] = field(default_factory=list)
    damage: list[str] = field(default_factory=list)
    namesakes: list[Path] = field(default_factory=list)

    @property
    def notes(self) -> list[str]:
        remark = "holds a policy of the same name, and was read as part of this history"
        return [printable(f"{folder} {remark}") for folder in self.namesakes]

    def without_namesakes(self) -> "History":
        proposals = []
        for proposal in self.proposals:
            if proposal.folder.parent == self.folder:
                held = (
                    decision
                    for decision in proposal.decisions
                    if decision.path.parent == proposal.folder
                )
                proposals.append(replace(proposal, decisions=tuple(held)))
        return History(self.folder, proposals, self.damage)

    def find(self, version: Version | None) -> Proposal | None:
        return next((proposal for proposal in self.proposals if proposal.version == version), None)

    def raise_if_damaged(self) -> None:
        if self.damage:
            hint = "restore the history from version control before adding to it"
            raise FairPolicyError("\n  ".join(self.damage), hint)


def history_folder(policy_path: Path) -> Path:
    """`credit.history` for `credit.fair`, and for each frozen text inside it."""
    above = policy_path.absolute().parent.parent
    if policy_path.name == _TEXT and above.suffix == _SUFFIX:
        return above
    return policy_path.with_suffix(_SUFFIX)


def identify(policy: TypedPolicy) -> tuple[str, Version]:
    """The name and the number without which a policy has no place in a history."""
    if policy.name is None or policy.version is None:
        raise FairPolicyError(
            "the policy needs a name and a version before a board can approve it",
            'add lines such as `policy "Consumer credit"` and `version 1.0.0`',
        )
    version = parse_version(policy.version)
    if version is None:
        raise FairPolicyError("the version is too long", "use at most nine digits in each part")
    return policy.name, version


def read_history(policy_path: Path, namesakes: Namesakes | None = None) -> History:
    """The history, joined with each of the same name that lies beside it or is in `namesakes`.

    It checks every digest, and no signature: see `read_signed_history`.
    """
    history = read_folder(history_folder(policy_path))
    for folder in (namesakes or Namesakes()).of(history.folder):
        _join(history, read_folder(folder))
    return history


def _join(history: History, other: History) -> None:
    """Adds the versions, decisions and damage of a namesake to `history`."""
    history.namesakes.append(other.folder)
    history.damage += other.damage
    by_version = {proposal.version: proposal for proposal in history.proposals}
    for theirs in other.proposals:
        ours = by_version.setdefault(theirs.version, theirs)
        if ours.digest != theirs.digest:
            cause = (
                f"{ours.folder} holds another text of that version, and a policy is known by its "
                "name; if they are two policies, give one a new name and a new history"
            )
            history.damage.append(_damaged(theirs.folder, cause))
            continue
        held = {(decision.statement, decision.signature) for decision in ours.decisions}
        added = [
            decision
            for decision in theirs.decisions
            if (decision.statement, decision.signature) not in held
        ]
        by_version[ours.version] = replace(ours, decisions=_by_time([*ours.decisions, *added]))
    history.proposals = [by_version[version] for version in sorted(by_version)]


def read_folder(root: Path) -> History:
    """The history in one folder, without its namesakes. It checks no signature."""
    history = History(root)
    for folder in entries(history, root, lambda path: parse_version(path.name)):
        _read_version(history, folder)
    history.proposals.sort(key=lambda proposal: proposal.version)
    return history


def read_signed_history(policy_path: Path, namesakes: Namesakes | None = None) -> History:
    return signed_only(read_history(policy_path, namesakes))


def signed_only(read: History) -> History:
    """The history with only those decisions whose signatures hold. Any other is damage."""
    history = replace(read, damage=list(read.damage))
    history.proposals = [
        replace(proposal, decisions=authentic(history, proposal.decisions))
        for proposal in history.proposals
    ]
    return history


def authentic(history: History, decisions: Sequence[Decision]) -> tuple[Decision, ...]:
    """The decisions whose signatures hold. Any other is added to the history's damage."""
    try:
        unsound = [decision for decision in decisions if not decision.is_authentic()]
    except NoKeygenError as error:
        if (problem := f"{error.message}; {error.hint}") not in history.damage:
            history.damage.append(problem)
        return ()
    for decision in unsound:
        history.damage.append(_damaged(decision.path, "its signature does not fit it"))
    return tuple(decision for decision in decisions if decision not in unsound)


def freeze(policy: TypedPolicy, history: History) -> None:
    """Adds the policy to its history as a new version."""
    name, version = identify(policy)
    if others := sorted({*Namesakes().of(history.folder, name)} - {*history.namesakes}):
        raise FairPolicyError(
            printable(f"a policy named {quoted([name])} already has a history, {others[0]}"),
            "propose the new version from that policy's file, or give this policy another name",
        )
    record = _Proposed(name, str(version), digest_of(policy.document))
    text = policy.document.source.text.encode()
    folder = history.folder / str(version)
    add(folder, {_PROPOSAL: record, _TEXT: text}, f"proposed version {version}")


def add(folder: Path, files: Mapping[str, Record | bytes], deed: str) -> None:
    """Makes a folder of these files, whole or not at all, and never over another folder.

    `deed` words the act for an error, as in "proposed version 1.2.0".
    """
    draft = draft_beside(folder)
    draft.mkdir(parents=True)
    try:
        for name, content in files.items():
            if isinstance(content, bytes):
                write_atomically(draft / name, content)
            else:
                content.save(draft / name)
                with placed(f"{name} cannot be filed"):
                    read_record(draft / name, type(content))
        draft.rename(folder)
    except OSError:
        if folder.exists():
            problem = f"someone else {deed} at the same moment"
            raise FairPolicyError(problem, "run the command again") from None
        raise
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def read_decisions(
    history: History,
    folder: Path,
    others: Container[str],
    kind: type[Statement],
    subject: tuple[str, ...],
) -> tuple[Decision, ...]:
    """The decisions on `subject` in a folder, in order of time. Any other is damage.

    `others` names the files of the folder that are no decisions.
    """
    decisions = []
    for path in entries(history, folder, lambda path: path.suffix == ".json", others):
        with reading(history, path):
            decision = read_decision(path, kind)
            if decision.statement.subject != subject:
                what = "policy, version or text" if kind is OnPolicy else "model or submission"
                raise FairPolicyError(f"it is about another {what}")
            decisions.append(decision)
    return _by_time(decisions)


def _by_time(decisions: Sequence[Decision]) -> tuple[Decision, ...]:
    return tuple(sorted(decisions, key=lambda decision: decision.statement.time))


def _read_version(history: History, folder: Path) -> None:
    with reading(history, folder):
        proposal = _read_proposal(folder)
        subject = (proposal.name, str(proposal.version), proposal.digest)
        decisions = read_decisions(history, folder, {_TEXT, _PROPOSAL}, OnPolicy, subject)
        history.proposals.append(replace(proposal, decisions=decisions))


def _read_proposal(folder: Path) -> Proposal:
    with placed(_PROPOSAL):
        record = read_record(folder / _PROPOSAL, _Proposed)
    if not (folder / _TEXT).is_file():
        raise FairPolicyError(f"{_TEXT} is missing")
    with placed(_TEXT):
        policy = compile_policy(read_text(folder / _TEXT), str(folder / _TEXT))
        name, version = identify(policy)
    digest = digest_of(policy.document)
    if record != _Proposed(name, str(version), digest):
        raise FairPolicyError(f"{_TEXT} is not the text that was proposed")
    if folder.name != str(version):
        raise FairPolicyError(f"it holds version {version}")
    return Proposal(folder, name, version, digest, policy)


def entries(
    history: History, folder: Path, belongs: Callable[[Path], object], others: Container[str] = ()
) -> list[Path]:
    """The entries of the folder that `belongs` accepts. The names in `others` are passed over.

    Anything else is damage, since a rejection or a later version may have been renamed.
    """
    belonging = []
    with reading(history, folder):
        if not folder.exists():
            return []
        for path in sorted(folder.iterdir(), key=str):
            if path.name in others or is_draft(path) or _is_of_the_system(path):
                continue
            if belongs(path):
                belonging.append(path)
            else:
                history.damage.append(stray(path))
    return belonging


def stray(path: Path) -> str:
    """The sentence of damage for a file that does not belong where it is."""
    return _damaged(
        path,
        "nothing of that name belongs there; if it is a record, restore its name, and otherwise "
        "move it out",
    )


def _is_of_the_system(path: Path) -> bool:
    """Whether git or a file manager left it. A decision under such a name is not excused."""
    if not (path.name in _OF_THE_SYSTEM or path.name.startswith("._")) or not path.is_file():
        return False
    with path.open("rb") as stream:
        return b'"format"' not in stream.read(MAX_BYTES)


@contextmanager
def reading(history: History, path: Path) -> Iterator[None]:
    """Ends the block at an error, and records that error as damage at `path`."""
    try:
        yield
    except FairPolicyError as error:
        history.damage.append(_damaged(path, error.message))
    except OSError as error:
        history.damage.append(_damaged(path, f"it cannot be read ({error.strerror})"))


def _damaged(path: Path, cause: str) -> str:
    return printable(f"the history is damaged at {path}: {cause}")
