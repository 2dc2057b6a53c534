"""What must hold for any board file and any history, starting from the frozen samples."""

import datetime
import shutil
from pathlib import Path

from fairpolicy.errors import FairPolicyError
from fairpolicy.governance.approval import verify_policy
from fairpolicy.governance.history import read_history
from fairpolicy.language.catalog import load_typed

FROZEN = Path(__file__).parents[1] / "governance" / "frozen"
HISTORY_FILES = sorted(path.relative_to(FROZEN) for path in FROZEN.glob("credit.history/*/*"))
POLICY = load_typed(FROZEN / "credit.fair")
DAY = datetime.date(2030, 1, 1)


def copy_samples(folder):
    shutil.copytree(FROZEN, folder, dirs_exist_ok=True)


def board(folder, data):
    """An approval or a FairPolicyError, each of which can be printed."""
    (folder / "board.toml").write_bytes(data)
    try:
        approval = verify_policy(POLICY, FROZEN / "credit.fair", folder / "board.toml", DAY)
    except FairPolicyError as error:
        assert str(error).replace("\n", "").encode()
        return
    assert str(approval).encode()
    assert approval.to_dict()["approvers"] or not approval


def history(folder, data):
    """The first byte picks a file, and the rest replaces it. Nothing is raised, and the policy
    stays approved only if what was signed is unchanged."""
    name = HISTORY_FILES[data[0] % len(HISTORY_FILES)] if data else HISTORY_FILES[0]
    (folder / name).write_bytes(data[1:])
    try:
        approval = verify_policy(POLICY, folder / "credit.fair", FROZEN / "board.toml", DAY)
        assert str(approval).encode()
        assert not approval or _signed(folder) <= _signed(FROZEN)
    finally:
        shutil.copyfile(FROZEN / name, folder / name)


def _signed(folder):
    proposals = read_history(folder / "credit.fair").proposals
    return {(p.digest, decision.statement) for p in proposals for decision in p.decisions}
