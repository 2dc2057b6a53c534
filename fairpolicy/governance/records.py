"""The JSON files of a history. Their values count, so layout and line ends do not."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fairpolicy.errors import FairPolicyError

FORMAT = 1
_MAX_BYTES = 1024 * 1024


def record_bytes(fields: Mapping[str, object]) -> bytes:
    return (json.dumps({"format": FORMAT, **fields}, indent=2, ensure_ascii=False) + "\n").encode()


def read_record(path: Path, kinds: Mapping[str, type]) -> dict[str, Any]:
    """The fields of `kinds` and no others. Each is text or a list of texts."""
    if not path.is_file():
        raise FairPolicyError("it is missing, or not a file")
    with path.open("rb") as stream:
        content = stream.read(_MAX_BYTES + 1)
    if len(content) > _MAX_BYTES:
        raise FairPolicyError("it is too large")
    try:
        record = json.loads(content.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
        record_bytes({"record": record})  # refuses a lone surrogate
    except (ValueError, RecursionError):
        raise FairPolicyError("it is not valid JSON") from None
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        raise FairPolicyError("it has no format number")
    if record.pop("format") != FORMAT:
        raise FairPolicyError("its format is not one that this release reads")
    if record.keys() != kinds.keys():
        raise FairPolicyError("it lacks a field, or has one too many")
    for name, value in record.items():
        texts = value if isinstance(value, list) else [value]
        if not isinstance(value, kinds[name]) or not all(isinstance(t, str) for t in texts):
            raise FairPolicyError(f"its `{name}` has the wrong type")
    return record


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A repeated field would show a reader one value and the verifier another."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise FairPolicyError("it repeats a field")
    return fields
