"""What one server serves, and who is asking."""

import datetime
import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, cast

from flask import current_app, g

from fairpolicy.governance import invitations
from fairpolicy.governance.board import Board, Member
from fairpolicy.governance.invitations import Invitation
from fairpolicy.governance.passkeys import Origin
from fairpolicy.web.tickets import Tickets

CEREMONY_SECONDS = 5 * 60
SESSION_SECONDS = 8 * 60 * 60


@dataclass
class Session:
    """It lets a member read and ask for a ballot, which only their passkey signs."""

    fingerprint: str
    credential_id: bytes
    notice: str | None = None

    def take_notice(self) -> str | None:
        notice, self.notice = self.notice, None
        return notice


class Signing(NamedTuple):
    """A ballot that is out with a passkey: the member's form, and the bytes to be signed."""

    form: dict[str, str]
    time: str
    message: bytes


@dataclass
class Site:
    """`say` writes to the server's terminal. `demo_keeper` seats whoever joins the demo."""

    board_file: Path
    register_file: Path
    origin: Origin
    say: Callable[[str], None]
    demo_keeper: Callable[[Invitation], None] | None = None
    guests: Iterator[int] = field(default_factory=lambda: itertools.count(1))
    sessions: Tickets[Session] = field(default_factory=lambda: Tickets(SESSION_SECONDS))
    joined: Tickets[Invitation] = field(default_factory=lambda: Tickets(SESSION_SECONDS))
    sign_ins: Tickets[bytes] = field(default_factory=lambda: Tickets(CEREMONY_SECONDS))
    enrolments: Tickets[bytes] = field(default_factory=lambda: Tickets(CEREMONY_SECONDS))
    signings: Tickets[Signing] = field(default_factory=lambda: Tickets(CEREMONY_SECONDS))

    @property
    def is_private(self) -> bool:
        """Whether the pages need a sign-in.

        The origin tells, not the socket: behind a proxy, the whole world arrives by loopback.
        """
        return self.origin.scheme == "https"

    @property
    def cookie(self) -> str:
        """Ports share their cookies, so two boards on one machine need two names."""
        return "__Host-session" if self.is_private else f"session-{self.origin.port}"

    @property
    def invitations(self) -> Path:
        return self.register_file.parent / invitations.FOLDER


@dataclass(frozen=True)
class Visit:
    """Who makes one request, and to which board.

    The board file is read for each request, so that a revocation holds at once.
    """

    board: Board
    day: datetime.date
    session: Session | None
    member: Member | None


def site() -> Site:
    return cast(Site, current_app.extensions["site"])


def visit() -> Visit:
    return cast(Visit, g.visit)
