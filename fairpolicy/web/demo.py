"""A made-up register in a temporary folder, with a board on which a newcomer gets a seat."""

import datetime
import tempfile
import threading
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from fairpolicy._files import write_atomically
from fairpolicy.governance import keys
from fairpolicy.governance.board import read_board
from fairpolicy.governance.decisions import APPROVE
from fairpolicy.governance.invitations import Invitation
from fairpolicy.governance.passkeys import Origin
from fairpolicy.governance.signing import BaseBallot, member_with, prepare_ballot
from fairpolicy.language import days
from fairpolicy.language.catalog import load_typed
from fairpolicy.register.ballot import prepare_model_ballot
from fairpolicy.register.models import read_register
from fairpolicy.register.submitting import Asked, submit, submit_monitoring
from fairpolicy.tools.diff.proposing import propose
from fairpolicy.web.server import LOOPBACK, listen, run
from fairpolicy.web.site import Site

_SEATS = ("chair", "counsel")
_LENDING = """\
policy "Fair lending"
version 1.0.0
owner "Model risk committee"
groups sex
positive outcome "would repay"
positive decision "get a loan"
higher is better for selection_rate

require equal_chance: max(one_vs_all(tpr)) <= 5%
    because "People who would repay must have the same chance of a loan."
require accurate: min(accuracy) >= 75%
    because "The model must serve every group well."
"""
_HIRING = """\
policy "Hiring"
version {version}
owner "Personnel"
groups sex
positive decision "are invited to interview"
higher is better for selection_rate

require similar_rates: max(one_vs_all(selection_rate)) <= {limit}
    because "No group should be invited to interview much less often than another."
"""
_WATCHING = """\
policy "Approvals over time"
version 1.0.0
groups sex
positive decision "get a loan"
higher is better for selection_rate
confidence 95%
monitor decided by week from {start} until {end}

require steady: max(one_vs_all(selection_rate)) <= 10%
    because "A gap that opens while a model is in use must be noticed."
"""
_WEEKS, _WEEK_OF_THE_DROP = 26, 18
_MODEL = """[[models]]
name = "{name}"
owner = "{owner}"
policies = ["{policy}"]
review_every = 365
"""
_WATCHED = "Personal loans"
_OWNERS = {
    "Car loans": "Retail lending",
    "Mortgages": "Home finance",
    "Credit cards": "Card services",
    "Overdrafts": "Retail lending",
}


def serve_demo(port: int | None, say: Callable[[str], None]) -> None:
    with (
        listen(LOOPBACK, port) as listener,
        tempfile.TemporaryDirectory(prefix="fairpolicy-demo-") as folder,
    ):
        origin = Origin("http", "localhost", listener.getsockname()[1])
        example = _Example(Path(folder), origin)
        example.fill()
        say(f"The demo is at {origin}. Its files are in {folder} until Ctrl+C stops it.")
        run(Site(example.board, example.register, origin, say, example.seat), listener)


class _Example:
    """Plays the authors, two members with SSH keys, and the keeper of the board file."""

    def __init__(self, folder: Path, origin: Origin) -> None:
        self.folder = folder
        self.board = folder / "board.toml"
        self.register = folder / "models.toml"
        self.day = days.today()
        self._seating = threading.Lock()
        (folder / "keys").mkdir()
        lines = ['name = "Example ethics board"', "quorum = 2", f'origin = "{origin}"']
        for seat in _SEATS:
            key = keys.make_unprotected_key(folder / "keys" / seat)
            lines += ["", "[[members]]", f'name = "{seat}"', f'key = "{key}"']
        self.board.write_text("\n".join([*lines, ""]), encoding="utf-8")

    def seat(self, invitation: Invitation) -> None:
        with self._seating:
            if read_board(self.board).member_named(invitation.member) is None:
                added = f"\n{invitation.seat}\n".encode()
                write_atomically(self.board, self.board.read_bytes() + added)

    def fill(self) -> None:
        self._propose("lending", _LENDING, chair="", counsel="")
        first = _HIRING.format(version="1.0.0", limit="5%")
        self._propose("hiring", first, chair="", counsel="As agreed at our meeting.")
        second = _HIRING.format(version="2.0.0", limit="10%")
        self._propose("hiring", second, chair="Small teams miss the old limit by chance alone.")

        start = self.day - datetime.timedelta(self.day.weekday(), weeks=_WEEKS)
        end = start + datetime.timedelta(weeks=104, days=-1)
        self._propose("watching", _WATCHING.format(start=start, end=end), chair="", counsel="")

        entries = [
            _MODEL.format(name=name, owner=owner, policy="lending.fair")
            for name, owner in _OWNERS.items()
        ]
        entries.append(_MODEL.format(name=_WATCHED, owner="Retail lending", policy="watching.fair"))
        self.register.write_text("\n".join(entries), encoding="utf-8")
        self._submit("Car loans", 705, [], chair="", counsel="")
        until = self.day + datetime.timedelta(90)
        asked = Asked("equal_chance", until, "A retrained model is due in three months.")
        self._submit("Mortgages", 664, [asked], chair="The gap is narrow, and the plan is sound.")
        self._submit("Credit cards", 600, [])
        self._watch(start)

    def _watch(self, start: datetime.date) -> None:
        """Accepts a model, and then files the weeks in which women's approvals fall."""
        rng = np.random.default_rng(0)
        rows = []
        for week in range(_WEEKS):
            for sex in ("female", "male"):
                rate = 0.42 if sex == "female" and week >= _WEEK_OF_THE_DROP else 0.6
                day = start + datetime.timedelta(weeks=week)
                rows.append(f"{day},{sex},1000,{rng.binomial(1000, rate)}\n")
        register = read_register(self.register)
        settings: dict[str, Any] = {"count": "people", "selected": "approved"}
        with chdir(self.folder):
            for name, kept in (("trial.csv", rows[:8]), ("decisions.csv", rows)):
                Path(name).write_text("".join(["decided,sex,people,approved\n", *kept]), "utf-8")
            submit(register, _WATCHED, "trial.csv", **settings)
            ballot = partial(prepare_model_ballot, register, _WATCHED)
            self._approve(ballot, {"chair": "", "counsel": ""})
            submit_monitoring(register, _WATCHED, "decisions.csv", **settings)

    def _submit(self, name: str, women_served: int, asked: list[Asked], **comments: str) -> None:
        """Of 800 women and 800 men who would repay, that many women and 720 men get a loan."""
        rows = ["sex,y_true,y_pred,people"]
        for sex, served in (("female", women_served), ("male", 720)):
            rows += [f"{sex},1,1,{served}", f"{sex},1,0,{800 - served}"]
            rows += [f"{sex},0,1,40", f"{sex},0,0,160"]
        register = read_register(self.register)
        data = self.folder / f"{name}.csv"
        data.write_text("\n".join([*rows, ""]), encoding="utf-8")
        with chdir(self.folder):  # so that the report names no temporary folder
            submit(register, name, data.name, None, asked, count="people")
        self._approve(partial(prepare_model_ballot, register, name), comments)

    def _propose(self, name: str, text: str, **comments: str) -> None:
        path = self.folder / f"{name}.fair"
        path.write_text(text, encoding="utf-8")
        policy = load_typed(path)
        propose(policy, path)
        self._approve(partial(prepare_ballot, policy, path), comments)

    def _approve(self, ballot: Callable[..., BaseBallot], comments: dict[str, str]) -> None:
        """Each seat that has a comment, even an empty one, approves."""
        board = read_board(self.board)
        for seat, comment in comments.items():
            key = self.folder / "keys" / seat
            member = member_with(key, board, self.day)
            ballot(board, member, APPROVE, comment, self.day).sign(key)
