"""The only ways in which users' text enters a query."""

import glob
from pathlib import Path

LONGEST_ROW = 16_000_000  # bytes


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """An absolute, escaped path.

    DuckDB would take `[1]` and `*` for patterns, and a leading `~` or `s3:` for other places.
    """
    return literal(glob.escape(str(path.absolute())))


def read_text(path: Path, width: int, delimiter: str, spans_lines: bool) -> str:
    """A delimited file below its header, as the text columns text0, text1 and so on.

    Nothing is detected or forgiven. No cell is null, or surplus empty ones would be let through.

    If cells span lines, a single thread reads, since a thread that starts inside such a cell may
    take its lines for rows. The single thread overlooks a quote that is never closed, so the
    caller must have ruled that out.
    """
    columns = ", ".join(f"'text{position}': 'VARCHAR'" for position in range(width))
    return (
        f"read_csv({file_literal(path)}, columns = {{{columns}}}, delim = {literal(delimiter)}, "
        "header = true, auto_detect = false, strict_mode = true, quote = '\"', "
        "escape = '\"', comment = '', nullstr = '\n', allow_quoted_nulls = false, "
        f"compression = 'none', hive_partitioning = false, parallel = {not spans_lines}, "
        f"max_line_size = {LONGEST_ROW}, buffer_size = {2 * LONGEST_ROW})"
    )
