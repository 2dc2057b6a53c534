from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairpolicy.cli._data_options import data_options
from fairpolicy.cli._exits import Exit
from fairpolicy.cli._options import file_option, format_option, policy_argument, single_option
from fairpolicy.cli._output import emit, output_option

if TYPE_CHECKING:
    from fairpolicy.tools.compare import Comparison

_FORMATS: dict[str, Callable[[Comparison], str]] = {
    "text": str,
    "json": lambda comparison: json.dumps(comparison.to_dict(), indent=2, allow_nan=False),
    "markdown": lambda comparison: comparison.to_markdown(),
    "html": lambda comparison: comparison.to_html(),
}


@click.command("compare")
@policy_argument
@click.argument("data", nargs=-1, required=True, type=click.Path(allow_dash=True, readable=False))
@click.option("--y-pred", metavar="COLUMN", multiple=True, help="Decisions; once for each model.")
@click.option("--y-score", metavar="COLUMN", multiple=True, help="Scores; once for each model.")
@single_option("--baseline", metavar="MODEL", help="Count changes from this one, not the first.")
@data_options(without={"y_pred", "y_score"})
@file_option("--board", help="Demand this board's approval of the policy.")
@format_option(*_FORMATS)
@output_option
def command(
    policy: str, data: tuple[str, ...], form: str, output: Path | None, **settings: Any
) -> Exit:
    """Rank models under a policy and under other aggregation designs.

    DATA is one file with a column for each model, or one file for each model. The exit code is
    that of the best verdict: 0 if some model passes, 1 if all fail, and otherwise 3.
    """
    from fairpolicy.tools.compare import compare

    comparison = compare(policy, data, **settings)
    emit(_FORMATS[form](comparison), output)
    exits = {Exit[verdict.upper()] for verdict in comparison.verdicts.values()}
    return next(code for code in (Exit.PASS, Exit.INCONCLUSIVE, Exit.FAIL) if code in exits)
