"""What gives the outcome, the decision and the weight: the policy, or else the caller."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, option, printable
from fairpolicy.inputs.criteria import (
    KEY_NAMES,
    ByCutoffs,
    BySelected,
    Criterion,
    criterion_of,
)
from fairpolicy.inputs.settings import Settings
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.language.recipes import ROLES
from fairpolicy.language.rows import Cutoffs, tests_in
from fairpolicy.syntax.formatter import format_span


@dataclass(frozen=True)
class Roles:
    """`settings` name each role's column, and `criteria` say which of its values are positive.

    `named` has the other columns that the policy's statements read, each with its statement.
    Those that are `joining` make clusters, sets or lists.
    """

    settings: Settings
    criteria: dict[str, Criterion]  # for y_true, y_pred and y_baseline
    named: dict[str, str]
    controls: tuple[str, ...]
    as_classes: frozenset[str]
    joining: tuple[str, ...]
    of_model: Mapping[str, str]  # see `model_columns`

    def settled(self, needs: Needs) -> Needs:
        return replace(needs, as_classes=self.as_classes)

    def column_for(self, name: str) -> str:
        """The data's name for a column that the policy names. A role's may come from the caller."""
        given = getattr(self.settings, name) if name in ROLES else None
        return given or self.settings.renamed(name)

    def measured_column_for(self, name: str) -> str:
        """A metric on the column of the decision's `when` follows the model that is judged."""
        role = self.of_model.get(match_key(name))
        return (role and getattr(self.settings, role)) or self.column_for(name)

    @property
    def by_score(self) -> bool:
        """Whether a decision, if one is needed, is made from the score."""
        return self.criteria["y_pred"].reads_numbers

    @property
    def low_is_good(self) -> bool:
        return self.criteria["y_pred"].low_is_good


def roles_of(policy: TypedPolicy, needs: Needs, settings: Settings) -> Roles:
    needs = replace(needs, as_classes=as_classes(policy, settings))
    criteria = stated_criteria(policy)
    outcome, decision = criteria["y_true"], criteria["y_pred"]
    if decision.is_stated:
        refuse_overriding(policy, "decision", settings, "threshold", "selected")
    if decision.reads_numbers and settings.y_pred:
        raise _overrides(policy, "decision", "y_pred", f"other scores go by {option('y_score')}")
    if not takes_pos_label(policy, needs, settings):
        rule = "outcome" if outcome.is_stated else "decision"
        refuse_overriding(policy, rule, settings, "pos_label")

    # The policy names the column of each role that is needed, unless the caller has.
    needed = {"sample_weight", *(needs.classes & {"y_true", "y_baseline"})}
    if needs.reader_of("y_pred") or needs.reader_of(decision.alias):
        needed.add(decision.alias)
    columns: dict[str, Any] = {
        role: settings.renamed(column)
        for role, column in stated_columns(policy).items()
        if role in needed and column and not getattr(settings, role)
    }
    if columns:
        settings = replace(settings, **columns)

    if settings.threshold is not None:
        threshold = Cutoffs("y_score", ">=", (settings.threshold,))
        criteria["y_pred"] = ByCutoffs("y_pred", threshold, is_callers=True)
    elif settings.selected:
        criteria["y_pred"] = BySelected("y_pred")
    joining = tuple(filter(None, (policy.cluster, policy.pair, policy.lists)))
    named = named_columns(policy)
    return Roles(
        settings, criteria, named, policy.controls, needs.as_classes, joining, model_columns(policy)
    )


def as_classes(policy: TypedPolicy, settings: Settings) -> frozenset[str]:
    """The roles of which the policy or the caller says what is positive."""
    roles = set(policy.whens)
    if settings.threshold is not None or settings.selected:
        roles.add("y_pred")
    if settings.pos_label is not None:
        roles |= {"y_true", "y_pred"}
    return frozenset(roles)


def stated_criteria(policy: TypedPolicy) -> dict[str, Criterion]:
    """What the policy alone says is positive, by role."""
    whens = policy.whens
    return {role: criterion_of(role, whens.get(role)) for role in KEY_NAMES}


def takes_pos_label(policy: TypedPolicy, needs: Needs, settings: Settings) -> bool:
    """False where the policy's `when` statements leave no class for the caller to name."""
    undecided = needs.classes - policy.whens.keys() - {"y_baseline"}
    if settings.threshold is not None or settings.selected:
        undecided -= {"y_pred"}
    return bool(undecided) or not policy.whens


def tested_columns(policy: TypedPolicy) -> tuple[str, ...]:
    """The columns that an `exclude` reads."""
    tests = (test for exclusion in policy.exclusions for test in tests_in(exclusion.condition))
    return tuple(dict.fromkeys(test.column for test in tests))


def named_columns(policy: TypedPolicy) -> dict[str, str]:
    """The columns that stand for no role, each with the statement that reads it."""
    named = {}
    if policy.estimate:
        named = dict.fromkeys(policy.estimate.columns, "`estimate`")
    if policy.cluster:
        named[policy.cluster] = "`cluster by`"
    if policy.pair:
        named[policy.pair] = "`pair by`"
    if policy.lists:
        named[policy.lists] = "`per`"
    return named | dict.fromkeys(tested_columns(policy), "`exclude`")


def stated_columns(policy: TypedPolicy) -> dict[str, str]:
    """The column of each role for which the policy names one."""
    columns = {role: when.column for role, when in policy.whens.items()}
    if stated_criteria(policy)["y_pred"].reads_numbers:
        columns["y_score"] = columns.pop("y_pred")
    if policy.weight:
        columns["sample_weight"] = policy.weight
    return columns


def model_columns(policy: TypedPolicy) -> dict[str, str]:
    """The role of the column that the policy names for the model's answers, by its match key."""
    stated = stated_columns(policy).items()
    return {match_key(name): role for role, name in stated if role in ("y_pred", "y_score")}


def refuse_overriding(policy: TypedPolicy, rule: str, settings: Settings, *names: str) -> None:
    """`rule` is the grammar's name of a statement, and `names` are settings that it settles."""
    if not policy.document.written(rule):
        return
    for name in settings.given():
        if name in names:
            raise _overrides(policy, rule, name, "leave it out, or have the policy changed")


def refuse_unsigned_weights(policy: TypedPolicy, is_weighted: bool) -> None:
    """A board takes no weights from the caller: they can turn a verdict, and nobody signed them."""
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
