"""Advice on policies that compile but may not do what their authors meant."""

import datetime

from fairpolicy.errors import Diagnostic
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.statements import STATEMENTS


def advise(policy: TypedPolicy, today: datetime.date) -> list[Diagnostic]:
    pieces = [piece for kind in STATEMENTS.values() for piece in kind.advise(policy, today)]
    return [policy.document.source.diagnostic(*piece, "advice") for piece in sorted(pieces)]
