"""What every statement of the language can do."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Sequence
from enum import Enum
from typing import Generic, TypeVar

from fairpolicy.language.context import Context
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import TypedPolicy
from fairpolicy.syntax.source import Span
from fairpolicy.syntax.tree import Clause

_Part = TypeVar("_Part")
Day = datetime.date
Sentences = Iterator[str]
Advice = Iterator[tuple[Span, str, str]]  # Each piece has a place, a problem and a hint.


class Section(Enum):
    """Where `explain` puts a statement, in order."""

    ABOUT = ""
    WHO = "Who is compared"
    MEASURED = "What is measured"
    SCORES = "Scores"
    RULES = "Rules"
    LEFT_OUT = "Who is left out"
    WAIVED = "What is waived"
    VERDICT = "How the verdict is reached"
    TRAINING = "Training"
    DESIGN = "What the design stresses and can miss"
    EXAMPLES = "Cases that the policy says it decides"


class Statement(ABC, Generic[_Part]):
    """One kind of statement. Each that is written compiles to one part of the typed policy."""

    # The name of its rule in the grammar.
    rule: str
    # The field of TypedPolicy that it fills.
    field: str
    # The kind that its changes have in the JSON of `diff`.
    kind: str
    # Where `explain` puts it.
    section: Section
    # If a policy may have only one of it, its name in the error that says so.
    once = ""
    # The sentence that says what a policy without it means.
    unstated = ""
    # Whether the names in it are columns, even where a built-in has the same name.
    on_columns = False
    # Whether each report repeats it among the policy's terms.
    is_term = False
    # One that changes only words, or who may approve, makes a policy neither stricter nor looser.
    decides_verdicts = True

    @abstractmethod
    def compile(self, written: Clause, context: Context) -> _Part:
        """Turns one written statement into its part, and adds its faults to the context."""

    @abstractmethod
    def say(self, part: _Part, today: Day) -> str:
        """The part in plain English."""

    def gather(self, parts: Sequence[_Part]) -> object:
        """Makes the value of the field from all the parts. `parts` does the reverse."""
        return parts[0] if self.once else tuple(parts)

    def parts(self, policy: TypedPolicy) -> Sequence[_Part]:
        value = getattr(policy, self.field)
        if self.once:
            return [value] if value else []
        return list(value)

    def sentences(self, policy: TypedPolicy, today: Day) -> list[str]:
        sentences = [self.say(part, today) for part in self.parts(policy)] or [self.unstated]
        return [sentence for sentence in sentences if sentence]

    def explain(self, policy: TypedPolicy, today: Day) -> Iterable[str]:
        """What `explain` prints in the statement's section."""
        return self.sentences(policy, today)

    def hover(self, policy: TypedPolicy, index: int, today: Day) -> str:
        """What an editor shows for the statement of this kind that has this index."""
        return self.say(self.parts(policy)[index], today)

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        """What `lint` says about the statements of this kind."""
        yield from ()

    def key(self, part: _Part) -> Hashable:
        """Equal for parts that `changes` should not tell apart."""
        return part

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        """What `diff` says. By default it names each part that went or came."""
        for ones, others, lead in ((old, new, "no longer"), (new, old, "now")):
            kept = set(map(self.key, self.parts(others)))
            for part in self.parts(ones):
                if self.key(part) not in kept:
                    yield f"The policy {lead} says: {self.say(part, Day.min)}"


def reworded(subject: str, old: str | None, new: str | None) -> Sentences:
    """The sentence for a text that changed, such as a reason, or none if it is the same."""
    if old != new:
        was, now = (f'"{value}"' if value else "not stated" for value in (old, new))
        yield f"{subject} is now {now}; before, {was}."
