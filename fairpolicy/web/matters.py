"""What a board decides on, as its pages need it: a version of a policy, or a model."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property

from fairpolicy.governance.board import Member
from fairpolicy.governance.signing import BaseBallot
from fairpolicy.governance.tally import Tally, effect_of
from fairpolicy.web.site import visit


class Matter(ABC):
    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    @abstractmethod
    def address(self) -> dict[str, str]:
        """The fields of a query or a form by which this matter is found again."""

    @property
    @abstractmethod
    def url(self) -> str: ...

    @cached_property
    @abstractmethod
    def votes(self) -> Tally: ...

    @property
    @abstractmethod
    def is_awaiting(self) -> bool:
        """Whether it lacks only signatures."""

    @abstractmethod
    def ballot(self, member: Member, decision: str, comment: str) -> BaseBallot: ...

    @abstractmethod
    def _grounds(self) -> Sequence[object]:
        """All on the page that a decision rests on. Other members' votes are no part of it."""

    @property
    def shown(self) -> str:
        """A digest of what the page shows. A signature is taken only while it is still the same."""
        board = visit().board
        grounds = [board.name, board.quorum, board.required_roles, *self._grounds()]
        return hashlib.sha256(ascii(grounds).encode()).hexdigest()

    @property
    def subject(self) -> str:
        """Names exactly what is signed."""
        return self.title

    def effect(self, approves: bool) -> str:
        """What the signature of the member who is looking would do to the count."""
        member = visit().member
        return effect_of(approves, member, self.votes, visit().board, visit().day) if member else ""

    @property
    def is_decided(self) -> bool:
        """Whether the member who is looking has approved or rejected it."""
        return visit().member in self.votes.approvals | self.votes.rejections
