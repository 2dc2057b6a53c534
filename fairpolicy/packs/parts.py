"""The result and the page of a pack as bytes, and the build of the code that wrote them."""

import hashlib
import json
import platform
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from pathlib import Path

import msgspec

from fairpolicy.results.outcome import Outcome

_LIBRARIES = ("numpy", "scipy", "jinja2", "markupsafe")
_ENCODER = json.JSONEncoder(allow_nan=False)


@cache
def this_build() -> str:
    """Identifies the running code more finely than its version does.

    Two runs of one build word a result and draw its page alike, to the letter.
    """
    package = Path(__file__).parents[1]
    versions = [platform.python_version(), platform.machine(), *map(metadata.version, _LIBRARIES)]
    digest = hashlib.sha256(" ".join(versions).encode())
    for path in sorted(package.rglob("*")):
        if path.suffix in (".py", ".html", ".css"):
            digest.update(path.read_bytes())
    return f"sha256:{digest.hexdigest()}"


def result_json(outcome: Outcome) -> Iterator[bytes]:
    """What `--format json` prints, a record at a time.

    With many strata, the whole as dicts and as text would take more memory than the check.
    """
    before_key = "{"
    for key, value in msgspec.structs.asdict(outcome).items():
        yield f'{before_key}\n  "{key}": '.encode()
        before_key = ","
        if isinstance(value, list) and value:
            before_record = b"["
            for record in value:
                yield before_record + b"\n    " + _indented(record, depth=2)
                before_record = b","
            yield b"\n  ]"
        else:
            yield _indented(value, depth=1)
    yield b"\n}\n"


def page_of(outcome: Outcome) -> bytes:
    from fairpolicy.report.check.outline import page

    return page(outcome).encode(errors="backslashreplace")


def _indented(value: object, depth: int) -> bytes:
    """Numbers and escapes are spelled by `json`, and laid out by msgspec, which is faster at it."""
    compact = _ENCODER.encode(msgspec.to_builtins(value)).encode()
    return msgspec.json.format(compact, indent=2).replace(b"\n", b"\n" + b"  " * depth)
