"""The bytes behind a name: copied where they can be read only once, unpacked, and hashed."""

import gzip
import hashlib
import shutil
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fairpolicy.errors import DataError

BLOCK = 1 << 17  # what a scan reads at a time; more would leave the cache


def stored(path: str, name: str, scratch: Path) -> Path:
    """A file or a folder that DuckDB can read more than once."""
    if path == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise DataError(
                "nothing was piped to standard input", "pipe a table in, or name a file"
            )
        return _copy(sys.stdin.buffer, scratch / "input")
    if "://" in path and not Path(path).exists():
        raise DataError(
            f"{name} is an address, and only local files and sqlite://, duckdb:// and "
            "postgresql:// are read",
            "download it, or open it with Polars, DuckDB, Dask or Spark and pass that frame",
        )
    if not path or not Path(path).exists():
        raise DataError(f"there is no file {name}", "check the name and the folder")
    # DuckDB takes only names that are UTF-8, and reads a backslash in a pattern as a separator.
    absolute = Path(path).absolute().as_posix()
    nameable = "\\" not in absolute and absolute.encode(errors="replace").decode() == absolute
    if Path(path).is_dir() or (Path(path).is_file() and nameable):
        return Path(path)
    with Path(path).open("rb") as stream:
        return _copy(stream, scratch / "input")


def unpacked(path: Path, name: str, scratch: Path) -> Path:
    """The file, or a copy without its gzip compression.

    Python's gzip checks the length and the checksum, so no rows are lost unseen.
    """
    if not first_bytes(path).startswith(b"\x1f\x8b"):
        return path
    try:
        with gzip.open(path) as stream:
            return _copy(stream, scratch / "unpacked")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DataError(
            f"{name} is a damaged gzip file: {error}", "copy or compress it again"
        ) from None


def first_bytes(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(32)


@contextmanager
def hashing(files: Sequence[Path], name: str) -> Iterator[Callable[[], str]]:
    """Starts on the SHA-256 of the files' bytes, end to end, and gives a call that waits for it."""
    abandoned = threading.Event()
    before = _versions(files)

    def digest() -> str:
        state = hashlib.sha256()
        for file in files:
            with file.open("rb") as stream:
                while not abandoned.is_set() and (block := stream.read(64 * BLOCK)):
                    state.update(block)
        return state.hexdigest()

    def confirmed() -> str:
        sha256 = hashed.result()
        if _versions(files) != before:  # the digest would not be that of the rows judged
            raise DataError(
                f"{name} changed while it was read", "check a copy, or wait until it is written"
            )
        return sha256

    with ThreadPoolExecutor(1) as pool:
        try:
            hashed = pool.submit(digest)
            yield confirmed
        finally:
            abandoned.set()


def _versions(files: Sequence[Path]) -> list[tuple[int, int]]:
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]


def _copy(stream: IO[bytes] | gzip.GzipFile, target: Path) -> Path:
    with target.open("wb") as copy:
        shutil.copyfileobj(stream, copy, BLOCK)
    return target
