"""What changed between two policies, and in which direction."""

from dataclasses import asdict
from typing import Any

from fairpolicy.errors import FairPolicyError
from fairpolicy.governance.digest import digest_of
from fairpolicy.language.model import TypedPolicy
from fairpolicy.tools.diff.changes import changes_between
from fairpolicy.tools.diff.records import Counterexample, Identity, OnData, Record
from fairpolicy.tools.diff.reports import difference_markdown, difference_text
from fairpolicy.tools.diff.strictness import is_as_strict


class Difference:
    """How a new policy differs from an old one, from `fairpolicy.tools.diff`. Prints as a report.

    Attributes
    ----------
    change : str
        `"stricter"` when whatever passes the new policy passes the old, and not the reverse;
        `"looser"` for the opposite; `"equivalent"` when the same data passes both; `"mixed"` when
        each passes something that the other does not. Each of these is proved, and all else is
        `"unknown"`.
    sentences : tuple of str
        Each change, in plain English.

    Examples
    --------
    >>> import fairpolicy
    >>> fairpolicy.diff("equal-opportunity", "equalized-odds").change
    'stricter'
    """

    def __init__(self, record: Record) -> None:
        self._record = record

    @property
    def change(self) -> str:
        return self._record.change

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(change.sentence for change in self._record.changes)

    def to_dict(self) -> dict[str, Any]:
        """The difference as plain values, as `fairpolicy diff --format json` prints it."""
        return asdict(self._record) | {"changes": [one._asdict() for one in self._record.changes]}

    def to_markdown(self) -> str:
        """The report, for a pull request."""
        return difference_markdown(self._record)

    def __bool__(self) -> bool:
        """Refused, so that `assert diff(…)` cannot pass by accident."""
        raise FairPolicyError("a difference is neither true nor false", "read its `change`")

    def __str__(self) -> str:
        return difference_text(self._record)

    def __repr__(self) -> str:
        return f"<Difference: {self.change}>"


def difference_between(
    old: TypedPolicy, new: TypedPolicy, data: OnData | None = None
) -> Difference:
    """`data` is from `changed_verdicts`. That nothing more passes is proved by reasoning, and
    that something more passes by an example."""
    never_looser, never_stricter = is_as_strict(new, old), is_as_strict(old, new)
    examples: dict[str, Counterexample] = {}
    # A policy that requires nothing passes nothing, and it would mislead to call that stricter.
    if old.requirements and new.requirements and not (never_looser and never_stricter):
        from fairpolicy.tools.diff.counterexamples import counterexample

        sides = (("new", new, old, never_looser), ("old", old, new, never_stricter))
        for side, passing, other, impossible in sides:
            if not impossible and (example := counterexample(side, passing, other)):
                examples[side] = example
    findings = {
        "equivalent": never_looser and never_stricter,
        "stricter": never_looser and "old" in examples,
        "looser": never_stricter and "new" in examples,
        "mixed": len(examples) == 2,
    }
    change = next((word for word, holds in findings.items() if holds), "unknown")
    was, now = (Identity(p.name, p.version, digest_of(p.document)) for p in (old, new))
    changes, shown = changes_between(old, new), list(examples.values())
    return Difference(
        Record(1, change, never_looser, never_stricter, was, now, changes, shown, data)
    )
