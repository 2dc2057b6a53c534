from pathlib import Path
from typing import TYPE_CHECKING

import click

import fairpolicy
from fairpolicy.cli._options import ABOUT, NEW_YORK, WORKBOOK, Exit, file_option, format_option
from fairpolicy.cli._output import emit, output_option
from fairpolicy.errors import FairPolicyError, listing, printable

if TYPE_CHECKING:
    from fairpolicy import Monitoring, Result
    from fairpolicy.results.outcome import Outcome

FORMATS = ("text", "json", "markdown", "html", "junit", NEW_YORK)


@click.command("show")
@click.argument("result", type=click.Path(readable=False, path_type=Path))
@file_option("--board", help="Verify a pack's approvals against this board.")
@format_option(*FORMATS)
@output_option
def command(result: Path, board: str | None, form: str, output: Path | None) -> Exit:
    """Judge an evidence pack again, or print a stored result. The exit code is that of `check`.

    RESULT is a file that `check --pack`, or `check` or `monitor` with `--format json`, wrote.
    """
    if _is_zip(result):
        return show(_judged_again(result, board), form, output)
    stored = _stored(result, form)
    if board is not None:
        raise FairPolicyError(
            "--board verifies the signatures in a pack, and a bare result holds none",
            "make a pack with `fairpolicy check --pack`",
        )
    tell(f"{result} is a bare result: it was not judged again, and no approval in it is verified.")
    return show(stored, form, output)


def show(result: "Result | Monitoring", form: str, output: Path | None) -> Exit:
    if form == NEW_YORK and isinstance(result, fairpolicy.Result):
        emit(_new_york_summary(result._outcome, output), output)
    else:
        emit(rendered(result, form), output)
    return Exit[result.verdict.upper()]


def rendered(result: "Result | Monitoring", form: str) -> str:
    """Click removes the colours unless they go to a terminal."""
    return result._render(form, **({"colour": True} if form == "text" else {}))


def check_monitoring_has(form: str) -> None:
    from fairpolicy.tools.monitor.result import FORMATS as ITS_FORMATS

    if form not in ITS_FORMATS:
        raise click.UsageError(f"monitoring has no {form}; use {listing(ITS_FORMATS, last='or')}")


def tell(*notes: str | None) -> None:
    for note in filter(None, notes):
        click.echo(f"note: {printable(note)}", err=True)


def _new_york_summary(outcome: "Outcome", output: Path | None) -> str | bytes:
    """What the auditor should know, and the public is not shown, goes to standard error."""
    from fairpolicy.report.ll144 import facts, page, summary
    from fairpolicy.results.wording import place_text

    about = click.get_current_context().meta[ABOUT]
    made = summary.summarise(outcome, facts.read_facts(Path(about) if about else None))
    unmet = (own for own in outcome.rules if own.verdict != "pass")
    tell(*outcome.notes, *(f"{own.name} by {place_text(own)}: {own.reason}" for own in unmet))
    if output and output.suffix.lower() == WORKBOOK:
        from fairpolicy.report.ll144 import workbook

        return workbook.render(made)
    return page.render(made)


def _is_zip(path: Path) -> bool:
    if not path.is_file():  # to look at the start of a pipe would use it up
        return False
    with path.open("rb") as stream:
        return stream.read(2) == b"PK" or path.suffix.lower() == ".zip"


def _stored(path: Path, form: str) -> "Result | Monitoring":
    from fairpolicy.report import json
    from fairpolicy.result import Result, _Stored

    content, name = json.CHECKS.content(path), str(path)
    if json.kind_of(content) != "monitoring":
        return Result(_Stored(*json.CHECKS.parse(content, name), name))
    from fairpolicy.tools.monitor.result import Monitoring, restored

    check_monitoring_has(form)
    return Monitoring(restored(content, name), name)


def _judged_again(path: Path, board: str | None) -> "Result":
    from fairpolicy.governance.board import read_board
    from fairpolicy.packs.approvals import with_approvals
    from fairpolicy.packs.archive import read_archive
    from fairpolicy.packs.pack import Pack
    from fairpolicy.result import result_of

    pack = Pack(read_archive(path))
    outcome = pack.confirmed(for_board=board is not None)
    found = "is whole, but its verdict is withheld" if pack.withheld_in(outcome) else "agrees"
    outcome = with_approvals(outcome, pack, None if board is None else read_board(board))
    tell(
        f"{path} ({pack.archive.digest}) was judged again as of {pack.day}, and {found}. That does "
        "not prove that its sums came from the real model.",
        None
        if pack.is_of_this_build
        else "Another build of fairpolicy made it, so its own page and sentences were checked only "
        "against their checksums. Rely on this report, which is made afresh.",
        pack.disclosure(),
    )
    return result_of(outcome)
