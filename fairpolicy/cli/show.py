from pathlib import Path
from typing import TYPE_CHECKING

import click

from fairpolicy.cli._exits import Exit
from fairpolicy.cli._options import file_option, format_option, verbose_option
from fairpolicy.cli._output import output_option
from fairpolicy.cli._printing import FORMATS, check_monitoring_has, print_result, tell
from fairpolicy.errors import FairPolicyError

if TYPE_CHECKING:
    from fairpolicy import Monitoring, Result


@click.command("show")
@click.argument("result", type=click.Path(readable=False, path_type=Path))
@file_option("--board", help="Verify a pack's approvals against this board.")
@format_option(*FORMATS)
@verbose_option
@output_option
def command(result: Path, board: str | None, form: str, output: Path | None) -> Exit:
    """Judge an evidence pack again, or print a stored result. The exit code is that of `check`.

    RESULT is a file that `check --pack`, or `check` or `monitor` with `--format json`, wrote.
    """
    if _is_zip(result):
        from fairpolicy.packs.judging_again import judge_again

        judged, notes = judge_again(result, board)
        tell(*notes)
        return print_result(judged, form, output)
    stored = _stored(result, form)
    if board is not None:
        raise FairPolicyError(
            "--board verifies the signatures in a pack, and a bare result holds none",
            "make a pack with `fairpolicy check --pack`",
        )
    tell(f"{result} is a bare result: it was not judged again, and no approval in it is verified.")
    return print_result(stored, form, output)


def _is_zip(path: Path) -> bool:
    if not path.is_file():  # To look at the start of a pipe would use it up.
        return False
    with path.open("rb") as stream:
        return stream.read(2) == b"PK" or path.suffix.lower() == ".zip"


def _stored(path: Path, form: str) -> "Result | Monitoring":
    from fairpolicy.report import json
    from fairpolicy.result import Result, _Stored

    name = str(path)
    content = json.CHECKS.content(path)
    if json.kind_of(content) != "monitoring":
        return Result(_Stored(*json.CHECKS.parse(content, name), name))
    from fairpolicy.tools.monitor.result import Monitoring, restored

    check_monitoring_has(form)
    return Monitoring(restored(content, name), name)
