"""A version of a policy as a matter for the board."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from flask import abort, url_for

from fairpolicy.governance.approval import obstacles, successor
from fairpolicy.governance.board import Member
from fairpolicy.governance.history import History, Proposal
from fairpolicy.governance.signing import Ballot, baseline_of, plain_comment
from fairpolicy.governance.tally import Tally, is_blocked, tally
from fairpolicy.governance.versions import parse_version
from fairpolicy.register.impact import Impact, impacts
from fairpolicy.syntax.formatter import format_document
from fairpolicy.tools.diff.changes import Change, changes_between
from fairpolicy.tools.diff.difference import difference_between
from fairpolicy.tools.diff.records import DiffRecord
from fairpolicy.web import shelf
from fairpolicy.web.matters import Matter
from fairpolicy.web.models import shown_models
from fairpolicy.web.site import visit

# Each difference is kept by its two digests, since the search for an example can take seconds.
_differences: dict[tuple[str, str], DiffRecord] = {}


@dataclass
class PolicyVersion(Matter):
    """`name` is the history's name on the shelf."""

    name: str
    history: History
    proposal: Proposal

    @property
    def title(self) -> str:
        return f"{self.proposal.name} {self.proposal.version}"

    @property
    def address(self) -> dict[str, str]:
        return {"policy": self.name, "version": str(self.proposal.version)}

    @property
    def url(self) -> str:
        return url_for("pages.policy", policy=self.name, version=str(self.proposal.version))

    @cached_property
    def votes(self) -> Tally:
        return tally(self.proposal, visit().board, visit().day)

    @cached_property
    def problems(self) -> list[str]:
        return obstacles(self.proposal, self.history, visit().board, visit().day)

    @property
    def is_awaiting(self) -> bool:
        lacks_only_signatures = bool(self.problems) and self.problems == list(self.votes.missing)
        return lacks_only_signatures and not self._is_rejected

    @property
    def _is_rejected(self) -> bool:
        return is_blocked(self.votes, visit().board, visit().day)

    @property
    def leading(self) -> "PolicyVersion":
        """The newest version in its history that the board has not rejected, or else the oldest."""
        versions = self.versions
        return next((version for version in versions if not version._is_rejected), versions[-1])

    @property
    def impacts(self) -> list[Impact]:
        """What it would do to each model, while it is neither in force nor replaced."""
        if self.state in ("in force", "replaced"):
            return []
        register = shelf.current_register()
        shown, _ = shown_models(register)
        return list(
            impacts(register, shown, self.history.folder, self.proposal.policy, visit().day)
        )

    @property
    def state(self) -> str:
        if successor(self.proposal, self.history, visit().board, visit().day):
            return "replaced"
        if self._is_rejected:
            return "rejected"
        if self.is_awaiting:
            return "awaiting"
        return "not in force" if self.problems else "in force"

    @property
    def versions(self) -> list["PolicyVersion"]:
        """All the versions in its history, the newest first."""
        return [replace(self, proposal=other) for other in reversed(self.history.proposals)]

    @cached_property
    def baseline(self) -> Proposal | None:
        return baseline_of(self.proposal, self.history, visit().board, visit().day)

    @property
    def difference(self) -> DiffRecord | None:
        if self.baseline is None:
            return None
        pair = (self.baseline.digest, self.proposal.digest)
        if pair not in _differences:
            difference = difference_between(self.baseline.policy, self.proposal.policy)
            _differences[pair] = difference._record
        return _differences[pair]

    @property
    def changes(self) -> list[Change]:
        """What changed since the version just before it."""
        index = self.history.proposals.index(self.proposal)
        if index == 0:
            return []
        return changes_between(self.history.proposals[index - 1].policy, self.proposal.policy)

    @property
    def text(self) -> str:
        """The text without its comments. They are not signed, so they must not sway the signer."""
        return format_document(replace(self.proposal.policy.document, comments=()))

    def ballot(self, member: Member, decision: str, comment: str) -> Ballot:
        self.history.raise_if_damaged()
        comment = plain_comment(comment)
        return Ballot(visit().board, member, decision, comment, self.proposal, self.baseline)

    def _grounds(self) -> Sequence[object]:
        baseline = self.baseline.digest if self.baseline else None
        return [self.proposal.digest, baseline, self.history.proposals[-1].digest]


def find_version(name: str, version: str) -> PolicyVersion:
    register = shelf.current_register()
    history = shelf.read_history(register, shelf.histories(register).get(name) or abort(404))
    proposal = history.find(parse_version(version))
    if proposal is None:
        history.raise_if_damaged()
        abort(404)
    return PolicyVersion(name, history, proposal)
