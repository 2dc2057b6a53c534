"""Writing a user's file so that a crash cannot leave half of it."""

import os
import re
import stat
import uuid
from pathlib import Path

from fairpolicy.errors import FairPolicyError, printable


def draft_beside(path: Path) -> Path:
    return path.with_name(f".{uuid.uuid4().hex}.tmp")


def is_draft(path: Path) -> bool:
    return re.fullmatch(r"\.[0-9a-f]{32}\.tmp", path.name) is not None


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """Writes a draft and renames it. A new file takes `mode`, and an old one keeps its own."""
    target = Path(os.path.realpath(path))
    draft = draft_beside(target)
    try:
        if os.path.lexists(target):
            mode = target.stat().st_mode
            if not stat.S_ISREG(mode):  # a rename would take the place of a device or a pipe
                raise OSError(None, "it is not an ordinary file")
        with draft.open("xb") as stream:
            if mode is not None:
                draft.chmod(stat.S_IMODE(mode))
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise FairPolicyError(
            printable(f"cannot write {path}: {error.strerror}"),
            "name a file in a folder that you may write to, on a disk with room",
        ) from None
    finally:
        if os.path.lexists(draft):
            draft.unlink()
