"""The statements that give one value for the whole policy."""

from fairpolicy.language.context import Context
from fairpolicy.language.english import percent
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.statements.base import Advice, Day, Section, Sentences, Statement, reworded
from fairpolicy.syntax import tree


class SyntaxStatement(Statement[int]):
    rule = "syntax"
    field = "syntax"
    kind = "syntax"
    section = Section.VERDICT
    once = "syntax"

    def compile(self, written: tree.Clause, context: Context) -> int:
        return int(written.first(tree.Number).value)

    def say(self, part: int, today: Day) -> str:
        return ""

    def hover(self, policy: TypedPolicy, index: int, today: Day) -> str:
        return "This line has no effect: every policy is in the one language."

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        if old.syntax != new.syntax:
            yield "The `syntax` line differs, which has no effect."


class _Label(Statement[str]):
    section = Section.ABOUT
    decides_verdicts = False
    subject: str

    def compile(self, written: tree.Clause, context: Context) -> str:
        text = written.first(tree.Text).text
        if not text.strip():
            context.faults.add(written.span, f"the {self.once}'s name is blank", "write a name")
        return text

    def say(self, part: str, today: Day) -> str:
        return ""

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        return reworded(self.subject, getattr(old, self.field), getattr(new, self.field))


class TitleStatement(_Label):
    rule = "title"
    field = "name"
    kind = "policy"
    once = "policy"
    subject = "The policy's name"


class OwnerStatement(_Label):
    rule = "owner"
    field = "owner"
    kind = "owner"
    once = "owner"
    is_term = True
    subject = "The owner"

    def say(self, part: str, today: Day) -> str:
        return f"The policy's owner is {part}."

    def explain(self, policy: TypedPolicy, today: Day) -> Sentences:
        return (f"Owner: {owner}" for owner in self.parts(policy))


class VersionStatement(_Label):
    rule = "version"
    field = "version"
    kind = "version"
    once = "version"

    def compile(self, written: tree.Clause, context: Context) -> str:
        return written.words[1]

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        yield from ()  # Every new version has a new number, so that is no news.


class ReviewStatement(Statement[Day]):
    rule = "review"
    field = "review_by"
    kind = "review"
    section = Section.ABOUT
    once = "review by"
    decides_verdicts = False
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> Day:
        return Day.fromisoformat(written.words[-1])

    def say(self, review_by: Day, today: Day) -> str:
        if review_by < today:
            return f"It was due for review by {review_by}, so no approval of it holds any longer."
        return f"It is due for review by {review_by}; after that day an approval no longer holds."

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        if policy.review_by and policy.review_by < today:
            (written,) = policy.document.written(self.rule)
            yield written.span, "the review is overdue", "review it and set a new date"

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        if old.review_by != new.review_by:
            was, now = (
                f"through {day}" if day else "with no end" for day in (old.review_by, new.review_by)
            )
            yield f"An approval now holds {now}; before, {was}."


class ConfidenceStatement(Statement[float]):
    rule = "confidence"
    field = "confidence"
    kind = "confidence"
    section = Section.VERDICT
    once = "confidence"
    unstated = "Values are judged as measured, with no margin for chance."
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> float:
        value = written.first(tree.Number).value
        if not 0.5 <= value < 1:
            problem = "the confidence must be at least 50% and below 100%"
            context.faults.add(written.span, problem, "for example: confidence 95%")
        return value

    def say(self, confidence: float, today: Day) -> str:
        return (
            f"Verdicts need {percent(confidence)} confidence: a rule passes only when the data "
            "show that it holds, and fails only when they show that it does not. With too few "
            "people it is inconclusive. Rules on counts and tests are judged as they stand."
        )

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        was, now = old.confidence, new.confidence
        if was and now and was != now:
            move = f"{'rises' if now > was else 'falls'} from {percent(was)} to {percent(now)}"
            yield f"The confidence that a verdict needs {move}."
        elif was and not now:
            yield f"A pass no longer needs {percent(was)} confidence, so a lucky sample can pass."
        elif now and not was:
            yield f"A pass or a fail now needs {percent(now)} confidence."
