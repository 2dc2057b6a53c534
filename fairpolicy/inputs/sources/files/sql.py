"""The only ways in which users' text enters a query."""

import glob
from pathlib import Path

LONGEST_ROW = 16_000_000


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def file_literal(path: Path) -> str:
    """DuckDB takes `[1]` and `*` for patterns, and a leading `~` or `s3:` for other places."""
    return literal(glob.escape(str(path.absolute())))


def read_text(path: Path, width: int, delimiter: str, spans_lines: bool) -> str:
    """A delimited file below its header, as the text columns text0, text1 and so on.

    Nothing is detected or forgiven. No cell is null, or surplus empty ones would be let through.
    A thread that starts inside a cell that spans lines may take them for rows, so then one reads.
    That one overlooks a quote that is never closed, which the caller must have ruled out.
    """
    columns = ", ".join(f"'text{at}': 'VARCHAR'" for at in range(width))
    return (
        f"read_csv({file_literal(path)}, columns = {{{columns}}}, delim = {literal(delimiter)}, "
        "header = true, auto_detect = false, strict_mode = true, quote = '\"', "
        "escape = '\"', comment = '', nullstr = '\n', allow_quoted_nulls = false, "
        f"compression = 'none', hive_partitioning = false, parallel = {not spans_lines}, "
        f"max_line_size = {LONGEST_ROW}, buffer_size = {2 * LONGEST_ROW})"
    )
