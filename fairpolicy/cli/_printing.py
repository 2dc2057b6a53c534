"""How `check`, `monitor`, `show` and `submit` print a result."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

import fairpolicy
from fairpolicy.cli._exits import Exit
from fairpolicy.cli._options import ABOUT, NEW_YORK, VERBOSE, WORKBOOK
from fairpolicy.cli._output import emit
from fairpolicy.errors import listing, printable

if TYPE_CHECKING:
    from fairpolicy import Monitoring, Result
    from fairpolicy.results.outcome import Outcome

FORMATS = ("text", "json", "markdown", "html", "junit", NEW_YORK)


def print_result(result: "Result | Monitoring", form: str, output: Path | None) -> Exit:
    """Prints or saves a result, and returns the exit code of its verdict."""
    if form == NEW_YORK and isinstance(result, fairpolicy.Result):
        emit(_new_york_summary(result._outcome, output), output)
    else:
        emit(rendered(result, form), output)
    return Exit[result.verdict.upper()]


def rendered(result: "Result | Monitoring", form: str) -> str:
    if form == "text":
        verbose = click.get_current_context().meta.get(VERBOSE, False)
        return result._render(form, True, verbose)  # Click removes colour, unless for a terminal.
    return result._render(form)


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
    unmet = (rule for rule in outcome.rules if rule.verdict != "pass")
    tell(*outcome.notes, *(f"{rule.name} by {place_text(rule)}: {rule.reason}" for rule in unmet))
    if output and output.suffix.lower() == WORKBOOK:
        from fairpolicy.report.ll144 import workbook

        return workbook.render(made)
    return page.render(made)
