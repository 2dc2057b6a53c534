"""The exit codes, and how an error becomes one."""

from collections.abc import Callable, Iterable
from enum import IntEnum

import click

from fairpolicy.errors import FairPolicyError, NotApprovedError, PolicyError


class Exit(IntEnum):
    """A command returns its exit code; None is PASS."""

    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    NOT_APPROVED = 4


def for_each(policies: Iterable[str], action: Callable[[str], Exit]) -> Exit:
    """Goes on past a bad policy, and returns the worst exit code."""
    codes = [Exit.PASS]
    for policy in policies:
        try:
            codes.append(action(policy))
        except FairPolicyError as error:
            codes.append(complain(error))
    return max(codes)


def complain(error: FairPolicyError) -> Exit:
    """Prints the error, and returns its exit code."""
    click.echo(error if isinstance(error, PolicyError) else f"error: {error}", err=True)
    return Exit.NOT_APPROVED if isinstance(error, NotApprovedError) else Exit.BAD_INPUT
