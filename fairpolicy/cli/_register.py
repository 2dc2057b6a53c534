"""What the commands that read the register have in common."""

import click

from fairpolicy.cli._options import complete_policy, file_option, single_option

register_option = file_option("--register", help="The register of models. [default: models.toml]")
optional_policy = click.argument("policy", required=False, shell_complete=complete_policy)
model_option = single_option(
    "--model", metavar="MODEL", help="A model of the register, in place of POLICY."
)


def refuse_mixing(policy: str | None, model: str | None, **only_for_models: object) -> None:
    if (policy is None) == (model is None):
        raise click.UsageError("name either a POLICY, or a model with --model")
    for name, value in only_for_models.items():
        if model is None and value is not None:
            raise click.UsageError(f"--{name} goes with --model, and not with a POLICY")
