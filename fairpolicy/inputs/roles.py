"""What gives the outcome, the decision and the weight: the policy, or else the caller."""

from dataclasses import dataclass, replace

from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, option, printable
from fairpolicy.inputs.settings import Settings
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Cutoffs, Rank, When, tests_in
from fairpolicy.syntax.formatter import format_span


@dataclass(frozen=True)
class Roles:
    """`settings` name each role's column. A caller's threshold is a `decision` too.

    `named` has the other columns that the policy's statements read, each with its statement.
    """

    settings: Settings
    outcome: When | None
    decision: When | None
    baseline: When | None
    named: dict[str, str]
    controls: tuple[str, ...]

    @property
    def by_score(self) -> bool:
        return isinstance(self.decision, Cutoffs | Rank)

    @property
    def low_is_good(self) -> bool:
        return isinstance(self.decision, Cutoffs | Rank) and self.decision.low_is_good


def roles_of(policy: TypedPolicy, needs: Needs, settings: Settings) -> Roles:
    outcome, decision = policy.whens.get("y_true"), policy.whens.get("y_pred")
    by_score = isinstance(decision, Cutoffs | Rank)
    if decision:
        refuse_overriding(policy, "decision", settings, "threshold", "selected")
    if by_score and settings.y_pred:
        raise _overrides(policy, "decision", "y_pred", f"other scores go by {option('y_score')}")
    if not takes_pos_label(policy, needs, settings):
        refuse_overriding(policy, "outcome" if outcome else "decision", settings, "pos_label")
    stated = {"sample_weight": policy.weight}
    stated["y_true"] = outcome.column if outcome and "y_true" in needs.classes else None
    if decision and (needs.reader_of("y_pred") or (by_score and needs.reader_of("y_score"))):
        stated["y_score" if by_score else "y_pred"] = decision.column
    if (baseline := policy.whens.get("y_baseline")) and "y_baseline" in needs.classes:
        stated["y_baseline"] = baseline.column
    for role, column in stated.items():
        if column and not getattr(settings, role):
            settings = replace(settings, **{role: settings.renamed(column)})  # type: ignore[arg-type]
    if settings.threshold is not None:
        decision = Cutoffs("y_score", ">=", (settings.threshold,))
    return Roles(settings, outcome, decision, baseline, named_columns(policy), policy.controls)


def takes_pos_label(policy: TypedPolicy, needs: Needs, settings: Settings) -> bool:
    """False where the policy's `when` statements leave no class for the caller to name."""
    undecided = needs.classes - policy.whens.keys() - {"y_baseline"}
    if settings.threshold is not None or settings.selected:
        undecided -= {"y_pred"}
    return bool(undecided) or not policy.whens


def tested_columns(policy: TypedPolicy) -> tuple[str, ...]:
    """Those that an `exclude` reads."""
    tested = (test.column for own in policy.exclusions for test in tests_in(own.condition))
    return tuple(dict.fromkeys(tested))


def named_columns(policy: TypedPolicy) -> dict[str, str]:
    """Those that stand for no role, each with the statement that reads it."""
    named = dict.fromkeys(policy.estimate.columns if policy.estimate else (), "`estimate`")
    named |= {policy.cluster: "`cluster by`"} if policy.cluster else {}
    return named | dict.fromkeys(tested_columns(policy), "`exclude`")


def stated_columns(policy: TypedPolicy) -> dict[str, str]:
    """The column of each role for which the policy names one."""
    columns = {role: when.column for role, when in policy.whens.items()}
    if isinstance(policy.whens.get("y_pred"), Cutoffs | Rank):
        columns["y_score"] = columns.pop("y_pred")
    return columns | ({"sample_weight": policy.weight} if policy.weight else {})


def refuse_overriding(policy: TypedPolicy, rule: str, settings: Settings, *names: str) -> None:
    """`rule` is the grammar's name of a statement, and `names` are settings that it settles."""
    if not policy.document.written(rule):
        return
    for name in settings.given():
        if name in names:
            raise _overrides(policy, rule, name, "leave it out, or have the policy changed")


def refuse_unsigned_weights(policy: TypedPolicy, is_weighted: bool) -> None:
    """For a board. Weights can turn a verdict, and no signature covers the caller's."""
    if is_weighted and not policy.weight:
        raise DataError(
            "sample weights were given, and the policy that the board signs has no `weigh rows by`",
            "leave them out, or have that statement approved; if they count people, use "
            f"{option('count')}",
        )


def statement_text(policy: TypedPolicy, rule: str) -> str:
    return printable(format_span(policy.document, policy.document.written(rule)[0].span))


def _overrides(policy: TypedPolicy, rule: str, name: str, hint: str) -> DataError:
    problem = (
        f"{option(name)} would override the policy, which says: {statement_text(policy, rule)}"
    )
    return DataError(problem, hint)
