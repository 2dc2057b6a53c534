"""Tells a result that a command wrote from any other file, by what it holds."""

import json
import re
import zipfile
import zlib
from pathlib import Path

# Text and Markdown have no structure to know them by, so they go by their last line.
_CLOSING_LINES = {"text": "Written by fairpolicy.", "markdown": "<!-- Written by fairpolicy. -->"}
_LAST_LINE = re.compile(
    r"(<!-- )?Written by fairpolicy\.( -->)?|Policy sha256:[0-9a-f]{64}, as of [0-9-]{10}\."
    r"|A (pass says|scan passes) .* make a model fair or lawful\."
)
_HEAD_BYTES, _TAIL_BYTES = 1 << 16, 200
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


def closed(text: str, form: str) -> str:
    """With a last line by which `is_result` knows it."""
    if form not in _CLOSING_LINES or _LAST_LINE.fullmatch(text.rstrip().rpartition("\n")[2]):
        return text
    return f"{text}\n{_CLOSING_LINES[form]}\n"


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
    return bool(_PAGE.match(head) or _JUNIT.match(head) or _LAST_LINE.fullmatch(last_line))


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
