"""What changed between two policies, and in which direction."""

from dataclasses import asdict
from typing import Any

from fairpolicy.governance.digest import digest_of
from fairpolicy.language.model import TypedPolicy
from fairpolicy.report.document import Medium, Report
from fairpolicy.report.reportable import Reportable
from fairpolicy.tools.diff.changes import changes_between
from fairpolicy.tools.diff.records import DiffedPolicy, DiffRecord, OnData
from fairpolicy.tools.diff.reports import outline
from fairpolicy.tools.diff.strictness import is_as_strict


class Difference(Reportable):
    """How a new policy differs from an old one, from `fairpolicy.diff`. Prints as a report.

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

    _noun = "a difference"
    _answer = "change"
    _has_page = False

    def __init__(self, record: DiffRecord) -> None:
        self._record = record

    @property
    def change(self) -> str:
        return self._record.change

    @property
    def sentences(self) -> tuple[str, ...]:
        return tuple(change.sentence for change in self._record.changes)

    def to_dict(self) -> dict[str, Any]:
        """The difference as plain values, as `fairpolicy diff --format json` prints it."""
        changes = [change._asdict() for change in self._record.changes]
        return asdict(self._record) | {"changes": changes}

    def to_markdown(self) -> str:
        """The report, for a pull request."""
        return self._render("markdown").rstrip("\n")

    def __repr__(self) -> str:
        return f"<Difference: {self.change}>"

    def _outline(self, medium: Medium) -> Report:
        return outline(self._record, medium)


def difference_between(
    old: TypedPolicy, new: TypedPolicy, data: OnData | None = None
) -> Difference:
    """Compares two policies. `data` is from `changed_verdicts`.

    That nothing more passes is proved by reasoning, and that something more passes by an example.
    """
    never_looser, never_stricter = is_as_strict(new, old), is_as_strict(old, new)
    passes_only_new = passes_only_old = None
    # A policy that requires nothing passes nothing, and it would mislead to call that stricter.
    if old.requirements and new.requirements and not (never_looser and never_stricter):
        from fairpolicy.tools.diff.counterexamples import counterexample

        if not never_looser:
            passes_only_new = counterexample("new", new, old)
        if not never_stricter:
            passes_only_old = counterexample("old", old, new)

    if never_looser and never_stricter:
        change = "equivalent"
    elif never_looser and passes_only_old:
        change = "stricter"
    elif never_stricter and passes_only_new:
        change = "looser"
    elif passes_only_new and passes_only_old:
        change = "mixed"
    else:
        change = "unknown"
    examples = [example for example in (passes_only_new, passes_only_old) if example]
    was, now = _identity(old), _identity(new)
    changes = changes_between(old, new)
    return Difference(
        DiffRecord(1, change, never_looser, never_stricter, was, now, changes, examples, data)
    )


def _identity(policy: TypedPolicy) -> DiffedPolicy:
    return DiffedPolicy(policy.name, policy.version, digest_of(policy.document))
