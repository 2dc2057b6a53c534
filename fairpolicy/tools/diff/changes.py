"""Each difference between two policies, in one sentence."""

from typing import NamedTuple

from fairpolicy.errors import printable
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.statements import STATEMENTS
from fairpolicy.tools.diff.coverage import unproved

_FIRST = {"rule": -3, "waive": -2, "confidence": -1}


class Change(NamedTuple):
    """`kind` is the keyword of the statement that changed, `rule`, `definition` or `other`."""

    kind: str
    sentence: str


def changes_between(old: TypedPolicy, new: TypedPolicy) -> list[Change]:
    """What can move a verdict comes first. Spelling, order and the version number are no change."""
    prover, before, after = Prover(), unproved(old), unproved(new)
    changes = [
        Change("other", f"A part for which there is no proof has changed: {name}.")
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]
    for statement in sorted(STATEMENTS.values(), key=lambda one: _FIRST.get(one.kind, 0)):
        changes += (Change(statement.kind, _tidy(s)) for s in statement.changes(old, new, prover))
    return changes


def _tidy(sentence: str) -> str:
    """A quoted reason brings its own full stop."""
    return printable(sentence[:-1] if sentence.endswith('.".') else sentence)
