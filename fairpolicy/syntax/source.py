"""A policy's text, places in it, and the limits on what it may hold."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from fairpolicy.errors import Diagnostic, FairPolicyError, PolicyError, is_forbidden

MAX_BYTES = 256 * 1024
MAX_DEPTH = 100


class Span(NamedTuple):
    """Offsets into `Source.text`; the end is exclusive."""

    start: int
    end: int


@dataclass(frozen=True)
class Source:
    """Text with no BOM and with LF line ends, and the name that errors give it."""

    text: str
    file: str

    @cached_property
    def _lines(self) -> tuple[list[int], list[str]]:
        """The offset at which each line starts, and each line's text."""
        return [0, *(match.end() for match in re.finditer("\n", self.text))], self.text.split("\n")

    def line_of(self, offset: int) -> int:
        return bisect_right(self._lines[0], offset)

    def diagnostic(
        self, span: Span, message: str, hint: str | None = None, severity: str = "error"
    ) -> Diagnostic:
        line = self.line_of(span.start)
        starts, lines = self._lines
        text = lines[line - 1]
        offset = span.start - starts[line - 1]
        length = min(span.end - span.start, len(text) - offset)
        return Diagnostic(message, hint, self.file, line, offset + 1, length, text, severity)

    def error(self, span: Span, message: str, hint: str | None = None) -> PolicyError:
        return PolicyError([self.diagnostic(span, message, hint)])


def make_source(text: str, file: str) -> Source:
    if len(text.encode("utf-8", "surrogatepass")) > MAX_BYTES:
        raise _too_large(file)
    source = Source(text.removeprefix("\ufeff").replace("\r\n", "\n"), file)
    forbidden = [char for char in set(source.text) - {"\n", "\t"} if is_forbidden(char)]
    if forbidden:
        offset = min(map(source.text.index, forbidden))
        what, fix = f"the character U+{ord(source.text[offset]):04X}", "delete it, and save"
        if source.text[offset] == "\r":
            what, fix = "a line end of CR alone (U+000D)", "save"
        raise source.error(
            Span(offset, offset + 1),
            f"{what} is not allowed in a policy",
            f"{fix} the file as UTF-8 with LF or CRLF line ends: control and "
            "text-direction characters can hide a rule from its readers",
        )
    return source


def read_text(path: Path) -> str:
    """The file's text as saved, with its BOM and line ends."""
    try:
        with path.open("rb") as stream:
            raw = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise FairPolicyError(
            f"cannot read the policy {path}: {error.strerror}", "check the path"
        ) from None
    if len(raw) > MAX_BYTES:
        raise _too_large(str(path))
    try:
        return raw.decode("utf-8")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise FairPolicyError(
            f"{path}:{line}: the policy is not UTF-8 text", "save the file again as UTF-8"
        ) from None


def _too_large(file: str) -> FairPolicyError:
    return FairPolicyError(
        f"{file}: a policy holds at most {MAX_BYTES // 1024} KiB",
        "check that this is the policy and not the data, or divide it into several policies",
    )
