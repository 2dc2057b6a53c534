"""Files as people save them. The format is told by the content.

`open_file` picks the `FileTable` of that format, which writes the SQL that reads the file.
`FileSource` runs that SQL in DuckDB.
"""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import duckdb

from fairpolicy.errors import DataError, first_line, option, printable, quoted
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.files import parquet, progress, storage
from fairpolicy.inputs.sources.files.delimited import Delimited
from fairpolicy.inputs.sources.files.json_lines import JsonLines
from fairpolicy.inputs.sources.files.source import FileSource
from fairpolicy.inputs.sources.files.table import FileTable, Request
from fairpolicy.inputs.sources.files.text import TextFile
from fairpolicy.inputs.sources.source import Source

_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_VIA_PANDAS = "read it with pandas.{}, and check that frame or save it with to_parquet"
_VIA_ADDRESS = "give its address, {}:///PATH, and " + option("table")
# How each format that is not read starts, its name, and what to do with it.
_OTHER_FORMATS = (
    (rb"\$FL[23]", "an SPSS file", _VIA_PANDAS.format("read_spss")),
    (rb"<stata_dta>|[f-s][\0-\2]\x01\0", "a Stata file", _VIA_PANDAS.format("read_stata")),
    (
        rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
        "a SAS file",
        _VIA_PANDAS.format("read_sas"),
    ),
    (rb"ARROW1\0", "a Feather file", _VIA_PANDAS.format("read_feather")),
    (rb"SQLite format 3\0", "a SQLite database", _VIA_ADDRESS.format("sqlite")),
    (rb"(?s).{8}DUCK.\0", "a DuckDB database", _VIA_ADDRESS.format("duckdb")),
)


@contextmanager
def open_file(path: str, wanted: Sequence[str], settings: Settings) -> Iterator[Source]:
    """Opens a file, a folder of Parquet files, or standard input for `-`.

    `wanted` holds the column names by which the header, the delimiter and the sheet are found.
    """
    name = "standard input" if path == "-" else printable(path)
    if settings.decimal not in (None, ".", ","):
        raise DataError(f"{quoted([settings.decimal])} is no decimal mark", 'give "." or ","')
    with _refusing(name), ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="fairpolicy-")))
        connection = stack.enter_context(_connect(scratch))
        stack.enter_context(progress.progress(name, connection.query_progress))
        stored = storage.stored(path, name, scratch)
        files, notes = parquet.files_in(stored, name) if stored.is_dir() else ([stored], [])
        sha256 = stack.enter_context(storage.hashing(files, name))
        request = Request(name, wanted, settings, connection, scratch)
        if stored.is_dir():
            yield FileSource(parquet.Parquet(request, files, stored, notes), sha256)
        else:
            yield FileSource(_table(request, storage.unpacked(stored, name, scratch)), sha256)


def _table(request: Request, path: Path) -> FileTable:
    """The reader for the format that the file's first bytes or lines show."""
    start = storage.first_bytes(path)
    if start.startswith(parquet.MAGIC):
        return parquet.Parquet(request, [path])
    if start.startswith(_WORKBOOKS):
        from fairpolicy.inputs.sources.files.workbook import Workbook

        return Workbook(request, path)
    for opening, kind, hint in _OTHER_FORMATS:
        if re.match(opening, start):
            raise DataError(f"{request.name} is {kind}, which is not read as a file", hint)
    text = TextFile(request, path)
    head = "".join(text.head)
    named_json = request.name.lower().endswith((".jsonl", ".ndjson", ".json"))
    if _JSON.match(head) or (named_json and "{" in head):
        return JsonLines(request, text)
    return Delimited(request, text)


def _connect(scratch: Path) -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(
        config={
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "python_enable_replacements": False,
            "enable_external_file_cache": False,  # memory would grow with the file
            "temp_directory": str(scratch / "spill"),
        }
    )
    # DuckDB would draw its own bar on standard output, where the result goes.
    connection.execute(f"SET enable_progress_bar = {progress.is_watched()}")
    connection.execute("SET enable_progress_bar_print = false")
    return connection


@contextmanager
def _refusing(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(
            f"cannot read {name}: {error.strerror or error}",
            "check the file's permissions, and that the folder for temporary files has room",
        ) from None
    except (duckdb.Error, UnicodeError) as error:
        reason = first_line(error)
        hint = "the file may be damaged; write it again"
        if "Int96" in reason:  # Spark's own arithmetic overflows on the farthest dates
            hint = "correct the dates that lie over 280,000 years off, or store the column as text"
        raise DataError(f"cannot read {name}: {reason}", hint) from None
