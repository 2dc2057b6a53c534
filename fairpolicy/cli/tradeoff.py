from pathlib import Path
from typing import Any

import click

import fairpolicy
from fairpolicy.cli._data_options import data_options, names_option
from fairpolicy.cli._options import data_argument, format_option, policy_argument, single_option
from fairpolicy.cli._output import emit, output_option


@click.command("tradeoff")
@policy_argument
@data_argument
@names_option("--limits", metavar="2%,5%", help="Other limits to try; else some near the rule's.")
@single_option("--rule", metavar="NAME", help="The rule whose limit moves; else the first unmet.")
@data_options(without={"as_of"})
@format_option("text", "json", "html")
@output_option
def command(
    policy: str,
    data: str,
    limits: list[str],
    rule: str | None,
    form: str,
    output: Path | None,
    **settings: Any,
) -> None:
    """Show what each cut-off and limit would cost. It exits 0, whatever it finds.

    It reads DATA as `check` does, but needs no threshold. It also says how many rows an audit
    needs. On the page that --output page.html writes, the cut-off and the limit can be moved.
    """
    tradeoff = fairpolicy.load(policy).tradeoff(data, limits or None, rule=rule, **settings)
    emit(tradeoff._render(form), output)
