"""The zip file of a pack: its parts, and a list of them with their checksums."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from fairpolicy.errors import DataError, printable, quoted

FORMAT = 1
MOST_BYTES = 256 << 20  # This limits the file, and also its parts together.
MOST_PARTS = 10_000
MANIFEST, POLICY, SUMS = "pack.json", "policy.fair", "sums.json"
RESULT, PAGE, HISTORY = "result.json", "report.html", "history"
_LIMIT = f"{MOST_BYTES >> 20} MiB or {MOST_PARTS:,} parts, the limits for a pack"
_WRITE = "a pack is what `fairpolicy check --pack` writes"
_CHUNK_BYTES = 1 << 20
_UNZIPPING = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)


class _Versioned(msgspec.Struct):
    format: int


class Manifest(_Versioned):
    """`build` identifies the code that worded the result and drew the page."""

    build: str
    parts: dict[str, str]


class Archive:
    """Every part has been checked against the manifest. `digest` is that of the whole file.

    Parts stay compressed until they are read, since a result may be twenty times the file's size.
    """

    def __init__(self, content: bytes, name: str) -> None:
        self.name = printable(name)
        self.digest = checksum(content)
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(content))
            self._zip.filename = self.name
            self.checksums = self._checksums()
        except DataError:
            raise
        except _UNZIPPING as error:
            raise self.damaged(f"it is not a whole zip file ({error})") from None
        manifest = self._manifest()
        del self.checksums[MANIFEST]
        self.build = manifest.build
        listed = manifest.parts
        if lacking := sorted({*listed, POLICY, SUMS, RESULT, PAGE} - self.checksums.keys()):
            raise self.damaged(f"it lacks {quoted(lacking)}")
        if added := sorted(self.checksums.keys() - listed.keys()):
            raise self.damaged(f"{MANIFEST} does not list {quoted(added)}")
        if changed := [part for part in listed if self.checksums[part] != listed[part]]:
            raise self.damaged(f"the checksum in {MANIFEST} does not fit {quoted(changed)}")

    @property
    def parts(self) -> dict[str, bytes]:
        """All but the manifest."""
        return {part: self.read(part) for part in self.checksums}

    def read(self, part: str) -> bytes:
        return joined(self._chunks(self._zip.getinfo(part)))

    def folder(self, name: str) -> zipfile.Path:
        return zipfile.Path(self._zip, f"{name}/")

    def damaged(self, cause: str) -> DataError:
        hint = "get the pack again from whoever made it, or run the check again"
        return DataError(printable(f"{self.name} is damaged or was changed: {cause}"), hint)

    def _checksums(self) -> dict[str, str]:
        entries = self._zip.infolist()
        if len(entries) > MOST_PARTS or sum(entry.file_size for entry in entries) > MOST_BYTES:
            raise DataError(f"{self.name} holds more than {_LIMIT}", _WRITE)
        checksums = {}
        for entry in entries:
            if entry.filename.endswith("/"):
                continue
            if entry.filename in checksums:  # A reader could be shown the other one.
                raise self.damaged(f"it holds {quoted([entry.filename])} twice")
            checksums[entry.filename] = checksum_of_chunks(self._chunks(entry))
        return checksums

    def _chunks(self, entry: zipfile.ZipInfo) -> Iterator[bytes]:
        # zipfile bounds what it inflates only for these, and only if it is given a size.
        if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.damaged(f"{quoted([entry.filename])} is not compressed with deflate")
        size = 0
        with self._zip.open(entry) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                size += len(chunk)
                yield chunk
        if size != entry.file_size:
            raise self.damaged(f"{quoted([entry.filename])} is not of its stated size")

    def _manifest(self) -> Manifest:
        if MANIFEST not in self.checksums:
            if any(name.endswith(f"/{MANIFEST}") for name in self.checksums):
                raise self.damaged("it was unpacked, and zipped again inside a folder")
            raise DataError(f"{self.name} is no evidence pack: it has no {MANIFEST}", _WRITE)
        text = self.read(MANIFEST)
        try:
            if (stated := msgspec.json.decode(text, type=_Versioned).format) != FORMAT:
                problem = f"{self.name} has format {stated}, and this release reads {FORMAT}"
                raise DataError(problem, "upgrade fairpolicy")
            return msgspec.json.decode(text, type=Manifest)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise self.damaged(f"{MANIFEST}: {error}") from None


def read_archive(path: Path) -> Archive:
    name = printable(str(path))
    try:
        with path.open("rb") as stream:
            content = stream.read(min(path.stat().st_size, MOST_BYTES) + 1)
    except OSError as error:
        raise DataError(f"cannot read {name}: {error.strerror}", _WRITE) from None
    if len(content) > MOST_BYTES:
        raise DataError(f"{name} holds more than {_LIMIT}", _WRITE)
    return Archive(content, name)


def zipped(parts: Mapping[str, bytes], build: str) -> bytes:
    """The file holds no time, so the same check gives the same bytes."""
    manifest = Manifest(FORMAT, build, {name: checksum(part) for name, part in parts.items()})
    whole = {MANIFEST: msgspec.json.format(msgspec.json.encode(manifest)), **parts}
    if len(whole) > MOST_PARTS or sum(map(len, whole.values())) > MOST_BYTES:
        raise DataError(f"the pack would hold more than {_LIMIT}", "judge fewer groups or strata")
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in whole.items():
            entry = zipfile.ZipInfo(name)
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def checksum(content: bytes) -> str:
    return checksum_of_chunks([content])


def checksum_of_chunks(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
    return f"sha256:{digest.hexdigest()}"


def joined(chunks: Iterable[bytes]) -> bytes:
    """Unlike `bytes.join`, this never holds the content twice."""
    stream = io.BytesIO()
    stream.writelines(chunks)
    return stream.getvalue()
