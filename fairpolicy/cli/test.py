import click

from fairpolicy.cli._exits import Exit, for_each
from fairpolicy.cli._options import policies_argument
from fairpolicy.language.catalog import load_typed


@click.command("test")
@policies_argument
def command(policies: tuple[str, ...]) -> Exit:
    """Run each policy's `example` statements. Exits 1 if one turns out otherwise."""
    return for_each(policies, _test)


def _test(name: str) -> Exit:
    from fairpolicy.report.examples import render_examples
    from fairpolicy.results.examples import run_examples

    policy = load_typed(name)
    results = run_examples(policy)
    click.echo(render_examples(policy, results))
    return Exit.PASS if all(result.as_expected for result in results) else Exit.FAIL
