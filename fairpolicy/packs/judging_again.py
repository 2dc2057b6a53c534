"""From the file of a pack to a fresh result, which is what `show` prints."""

from pathlib import Path

from fairpolicy.governance.board import read_board
from fairpolicy.packs.approvals import with_approvals
from fairpolicy.packs.archive import read_archive
from fairpolicy.packs.pack import Pack
from fairpolicy.result import Result, result_of


def judge_again(path: Path, board: str | None) -> tuple[Result, list[str]]:
    """The result, and the notes that say what it proves. A `board` verifies the approvals."""
    pack = Pack(read_archive(path))
    outcome = pack.confirmed(for_board=board is not None)
    state = "is whole, but its verdict is withheld" if pack.withheld_in(outcome) else "agrees"
    outcome = with_approvals(outcome, pack, None if board is None else read_board(board))
    notes = [
        f"{path} ({pack.archive.digest}) was judged again as of {pack.day}, and {state}. That does "
        "not prove that its sums came from the real model."
    ]
    if not pack.is_of_this_build:
        notes.append(
            "Another build of fairpolicy made it, so its own page and sentences were checked only "
            "against their checksums. Rely on this report, which is made afresh."
        )
    if disclosure := pack.disclosure():
        notes.append(disclosure)
    return result_of(outcome), notes
