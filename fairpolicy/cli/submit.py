import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairpolicy.cli._data_options import data_options
from fairpolicy.cli._exits import Exit
from fairpolicy.cli._options import (
    data_argument,
    file_option,
    format_option,
    register_option,
    verbose_option,
)
from fairpolicy.cli._output import emit, output_option
from fairpolicy.cli._printing import check_monitoring_has, rendered, tell

if TYPE_CHECKING:
    from fairpolicy import Monitoring, Result


@click.command("submit")
@click.argument("model")
@data_argument
@register_option
@file_option("--artifact", help="The file that will be deployed. Its hash is signed too.")
@click.option(
    "--except", "rules", multiple=True, metavar="[POLICY:]RULE", help="Ask for an exception."
)
@click.option("--until", multiple=True, metavar="DATE", help="The exception's last day.")
@click.option("--because", multiple=True, metavar="TEXT", help="The exception's reason.")
@click.option("--monitor", is_flag=True, help="File the result of `monitor`, and no submission.")
@data_options(without={"as_of"})
@file_option("--board", help="Use the version of each policy that this board has in force.")
@click.option("--curves", is_flag=True, help="Keep ROC curves of a large file too.")
@format_option("text", "json", "markdown", "html", "junit")
@verbose_option
@output_option
def command(
    model: str,
    data: str,
    register: str | None,
    artifact: str | None,
    rules: tuple[str, ...],
    until: tuple[str, ...],
    because: tuple[str, ...],
    monitor: bool,
    form: str,
    output: Path | None,
    **settings: Any,
) -> Exit:
    """Check a model of the register under each of its policies, and file the evidence.

    DATA and the exit code are those of `check`, for the worst policy. A failing result is filed
    too. Repeat --except for more rules, with one --until and --because for all, or one for each.
    With --monitor, an alarm makes the model failing until the board accepts a later submission.
    """
    from fairpolicy.register.models import read_register
    from fairpolicy.register.reports import exception_text
    from fairpolicy.register.submitting import Asked, submit, submit_monitoring

    last_days = _for_each(rules, until, "--until")
    reasons = _for_each(rules, because, "--because")
    listed = read_register(register)
    entry = listed.model(model)
    if form in ("html", "junit") and len(entry.policies) > 1:
        raise click.UsageError(f"{form} holds one policy's result; `show` prints each filed one")
    if monitor:
        if settings.pop("curves") or artifact or rules:
            raise click.UsageError("--monitor takes no --artifact, --except or --curves")
        check_monitoring_has(form)
        folder, watched = submit_monitoring(listed, model, data, **settings)
        tell(f"filed: commit {folder}. It holds each group's size and rates in each period.")
        return _report(entry.name, folder, watched, form, output)
    settings["curves"] |= form == "html"
    file = None if artifact is None else Path(artifact)
    asked = list(map(Asked, rules, last_days, reasons))
    filed, results = submit(listed, model, data, file, asked, **settings)
    tell(*dict.fromkeys(pack.disclosure() for pack in filed.packs.values()))
    for exception in filed.record.exceptions:
        tell(f"it asks for an exception for {exception_text(exception)}")
    tell(f"filed: commit {filed.folder}, then ask the members to run `fairpolicy approve --model`")
    return _report(entry.name, filed.folder, results, form, output)


def _report(
    name: str,
    folder: Path,
    results: Sequence["Result | Monitoring"],
    form: str,
    output: Path | None,
) -> Exit:
    from fairpolicy.results.outcome import overall_verdict

    verdict = overall_verdict({result._outcome.verdict for result in results})
    if form == "json":
        head = {"schema": 1, "model": name, "folder": str(folder)}
        whole = head | {"verdict": verdict, "results": [result.to_dict() for result in results]}
        emit(json.dumps(whole, indent=2), output)
    else:
        emit("\n\n".join(rendered(result, form).rstrip("\n") for result in results), output)
    return Exit[verdict.upper()]


def _for_each(rules: tuple[str, ...], values: tuple[str, ...], flag: str) -> tuple[str, ...]:
    """One value of the flag for each rule of --except."""
    if values and not rules:
        raise click.UsageError(f"{flag} goes with --except RULE")
    if len(values) not in (1, len(rules)):
        raise click.UsageError(f"--except needs {flag}: one for all rules, or one for each")
    return values * len(rules) if len(values) == 1 else values
