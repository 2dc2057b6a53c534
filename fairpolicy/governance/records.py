"""The JSON files of a history. Only their values are signed, not their layout or line ends."""

import hashlib
import json
from pathlib import Path
from typing import TypeVar

import msgspec

from fairpolicy._files import write_atomically
from fairpolicy.errors import FairPolicyError

FORMAT = 1
MAX_BYTES = 1024 * 1024


class Record(
    msgspec.Struct, frozen=True, forbid_unknown_fields=True, tag_field="format", tag=FORMAT
):
    @property
    def message(self) -> bytes:
        """Signatures rest on these bytes: they must never change."""
        values = msgspec.to_builtins(self)
        return json.dumps(values, sort_keys=True, separators=(",", ":")).encode("ascii")

    @property
    def identity(self) -> str:
        return hashlib.sha256(self.message).hexdigest()

    def save(self, path: Path) -> None:
        text = json.dumps(msgspec.to_builtins(self), indent=2, ensure_ascii=False)
        write_atomically(path, f"{text}\n".encode())


_R = TypeVar("_R", bound=Record)


def read_record(path: Path, kind: type[_R]) -> _R:
    if not path.is_file():
        raise FairPolicyError("it is missing, or not a file")
    with path.open("rb") as stream:
        content = stream.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise FairPolicyError("it is too large")
    try:
        record = json.loads(content.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
        msgspec.json.encode(record)  # refuses a lone surrogate
    except (ValueError, RecursionError):
        raise FairPolicyError("it is not valid JSON") from None
    if not isinstance(record, dict) or type(record.get("format")) is not int:
        raise FairPolicyError("it has no format number")
    if record["format"] != FORMAT:
        raise FairPolicyError("its format is not one that this release reads")
    try:
        return msgspec.convert(record, kind)
    except msgspec.ValidationError as error:
        raise FairPolicyError(f"its fields are wrong ({error})") from None


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """A repeated field would show a reader one value and the verifier another."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise FairPolicyError("it repeats a field")
    return fields
