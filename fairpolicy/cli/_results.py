"""Tells a result that a command wrote from any other file, by what it holds."""

import json
import re
import zipfile
import zlib
from pathlib import Path

# Text and Markdown have no structure to know them by, so their files end with a line of their own.
CLOSING_LINES = {"text": "Written by fairpolicy.", "markdown": "<!-- Written by fairpolicy. -->"}
_HEAD_BYTES, _TAIL_BYTES = 1 << 16, 100
_JSON = re.compile(rb'\{\s*"schema": ?[0-9]')
_PAGE = re.compile(rb'<!DOCTYPE html>.*?<body>\s*<main class="fairpolicy">', re.DOTALL)
_JUNIT = re.compile(rb'<\?xml [^>]*>\s*<testsuites name="fairpolicy"')
_JSON_KEYS = {
    "check": {"verdict", "policy", "rules"},
    "monitor, scan": {"kind", "policy", "evidence"},
    "compare": {"policy", "models", "rankings"},
    "diff": {"change", "never_looser", "never_stricter"},
    "log": {"history", "in_force", "versions"},
    "status": {"board", "day", "models"},
    "submit": {"model", "folder", "verdict", "results"},
    "verify": {"board", "day", "approvers", "rejecters"},
}


def is_result(path: Path) -> bool:
    """A file that cannot be read is not known to be one."""
    try:
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
            stream.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
            last_line = stream.read().rstrip().rpartition(b"\n")[2].decode(errors="replace")
        if head.startswith(b"PK\3\4"):
            return _is_pack_or_summary(path)
        if _JSON.match(head):
            keys = json.loads(path.read_bytes()).keys()
            return any(wanted <= keys for wanted in _JSON_KEYS.values())
    except (OSError, ValueError, RuntimeError, EOFError, zipfile.BadZipFile, zlib.error):
        return False
    return bool(_PAGE.match(head) or _JUNIT.match(head)) or last_line in CLOSING_LINES.values()


def _is_pack_or_summary(path: Path) -> bool:
    from fairpolicy.packs.archive import MANIFEST, POLICY, SUMS

    with zipfile.ZipFile(path) as archive:
        parts = set(archive.namelist())
        if "docProps/core.xml" not in parts:
            return {MANIFEST, POLICY, SUMS} <= parts
        with archive.open("docProps/core.xml") as stream:
            properties = stream.read(_HEAD_BYTES)
    # A spreadsheet program adds the second when someone saves their own changes.
    return b">fairpolicy</dc:creator>" in properties and b"lastModifiedBy" not in properties
