"""Results as JSON, written and read back."""

import json
import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import msgspec

from fairpolicy.errors import DataError, FairPolicyError, printable
from fairpolicy.results.outcome import SCHEMA, Outcome, overall_verdict

Plain = dict[str, Any]
_Record = TypeVar("_Record", bound=msgspec.Struct)
_MOST_BYTES = 1 << 30


def as_dict(outcome: msgspec.Struct) -> Plain:
    return dict(msgspec.to_builtins(outcome))


def render(plain: Plain) -> str:
    return json.dumps(plain, indent=2, allow_nan=False)


@dataclass(frozen=True)
class Reader(Generic[_Record]):
    """Of one stored format. A file without its `keys` is something else, and is not damaged.

    `check_whole` raises ValueError. Nothing is signed here, so it finds damage, and not forgery.
    Each method also gives the file's own contents, with any keys that a later release has added.
    """

    record: type[_Record]
    schema: int
    keys: set[str]
    check_whole: Callable[[_Record], None]
    what: str
    writer: str

    def read(self, path: str | os.PathLike[str]) -> tuple[_Record, Plain]:
        return self.parse(self.content(path), os.fspath(path))

    def content(self, path: str | os.PathLike[str]) -> bytes:
        name = printable(os.fspath(path))
        try:
            with Path(path).open("rb") as file:
                stored = file.read(_MOST_BYTES + 1)
        except OSError as error:
            raise DataError(f"cannot read {name}: {error.strerror}", self._hint) from None
        if len(stored) > _MOST_BYTES:
            raise DataError(f"{name} is larger than 1 GB, the limit for {self.what}", self._hint)
        return stored

    def parse(self, stored: bytes, name: str) -> tuple[_Record, Plain]:
        name = printable(name)
        try:
            plain = json.loads(stored, parse_float=_finite, parse_constant=_finite)
            if not isinstance(plain, dict) or not {"schema", *self.keys} <= plain.keys():
                raise DataError(f"{name} is not {self.what}", self._hint)
            if isinstance(schema := plain["schema"], int) and schema > self.schema:
                problem = f"{name} has schema {schema}, and this release reads {self.schema}"
                raise DataError(problem, "upgrade fairpolicy")
            record = msgspec.convert(plain, self.record)
            if schema != self.schema:
                raise ValueError(f"there is no schema {schema}")
            self.check_whole(record)
        except DataError:  # it is a ValueError too
            raise
        except (ValueError, RecursionError) as error:
            problem = f"{name} is damaged, or is not {self.what}: {printable(str(error))}"
            raise DataError(problem, f"restore it, or make it again with {self.writer}") from None
        return record, plain

    @property
    def _hint(self) -> str:
        return f"name a file that {self.writer} wrote"


class _Kind(msgspec.Struct):
    kind: str | None = None


def kind_of(stored: bytes) -> str | None:
    """None for the result of a check, which has no `kind`, and for what is not a JSON object."""
    try:
        return msgspec.json.decode(stored.decode(json.detect_encoding(stored)), type=_Kind).kind
    except (ValueError, RecursionError, msgspec.DecodeError):
        return None


@contextmanager
def showing(file: str | None) -> Iterator[None]:
    """Parts of a stored result that do not fit one another come to light as it is shown."""
    try:
        yield
    except Exception as error:  # Jinja and Matplotlib have errors of their own
        if file is None or isinstance(error, FairPolicyError | OSError):
            raise
        problem = f"{file} is damaged: its parts do not fit together ({error})"
        raise DataError(printable(problem), "restore it, or run the check again") from error


def _finite(written: str) -> float:
    if not math.isfinite(number := float(written)):
        raise ValueError(f"it holds {written}")
    return number


def check_whole(outcome: Outcome) -> None:
    required = {result.verdict for result in outcome.rules if result.level == "require"}
    if outcome.verdict != overall_verdict(required):
        raise ValueError(f'its verdict is "{outcome.verdict}", which its rules do not give')
    numbers = {result.number for result in outcome.rules}
    charted = {gauge.result for gauge in outcome.charts.gauges} - {None}
    if outcome.about.text and numbers != set(range(len(outcome.about.rules))):
        raise ValueError("it does not have results for each of its policy's rules")
    if not charted <= set(range(len(outcome.rules))):
        raise ValueError("a chart belongs to no rule")
    if any(not 0 <= story.result < len(outcome.rules) for story in outcome.stories):
        raise ValueError("a story belongs to no rule")
    if any(len(entry.group) != len(entry.grouping) for entry in outcome.groups):
        raise ValueError("a group does not fit its grouping")


CHECKS = Reader(
    Outcome,
    SCHEMA,
    {"verdict", "rules"},
    check_whole,
    "the result of a check",
    "`fairpolicy check --format json`",
)
read = CHECKS.read
