"""Which buckets have a positive outcome, and at each cut-off a positive decision.

The criteria say so where the policy has a `when`. Elsewhere the positive class is learned from the
data, and anything that leaves it in doubt is refused.
"""

from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, option, printable, quoted
from fairpolicy.inputs.buckets import FINITE, Buckets
from fairpolicy.inputs.criteria import Cut
from fairpolicy.inputs.labels import ClassesSeen, class_key, classes_in, positive_key
from fairpolicy.inputs.tabulate.aggregate import Aggregated
from fairpolicy.inputs.tabulate.plan import TablePlan
from fairpolicy.inputs.values import BadValues, as_text
from fairpolicy.language.metrics import MAX_CLASSES
from fairpolicy.language.names import is_no_class
from fairpolicy.measures.sums import CLASS_FACTS
from fairpolicy.syntax.literals import string_literal
from fairpolicy.syntax.parser import name_literal


@dataclass(frozen=True)
class Positives:
    plan: TablePlan
    learned: str | None  # the key of the positive class, for the roles that have no `when`
    is_known: bool  # false where any classes will do, as for accuracy, and none is positive
    compares_classes: bool  # whether a decision is correct by having the outcome's very class
    notes: tuple[str, ...]
    needs: Needs  # the plan's, with `balanced_accuracy` over the classes if there are many
    classes: tuple[str, ...] = ()  # the keys of those that `macro` takes in turn

    def labels(self, buckets: Buckets, cut: Cut | None = None) -> Mask:
        """Where the outcome turns from class to class, none is positive without a `cut`."""
        if cut and self.plan.roles.criteria["y_true"].each_class and "y_true" in buckets:
            return buckets.has_class("y_true", [class_key(cut.cutoff)])
        return self._positive("y_true", buckets, self.learned)

    def baseline(self, buckets: Buckets) -> Mask:
        return self._positive("y_baseline", buckets, "1")

    def cuts(self, buckets: Buckets) -> list[Cut]:
        outcome, decision = (self.plan.roles.criteria[role] for role in ("y_true", "y_pred"))
        if outcome.each_class and "y_true" in buckets and "y_pred" not in buckets:
            return [Cut(name, np.zeros(len(buckets), dtype=bool)) for name in decision.each_class]
        return decision.cuts(buckets, self.learned)

    def has_label(self, buckets: Buckets) -> Mask:
        """False where the outcome is blank, or is one that the policy does not list."""
        outcome = self.plan.roles.criteria["y_true"]
        if outcome.each_class:  # It is positive in one turn, and negative in the others.
            return np.zeros(len(buckets), dtype=bool)
        if outcome.key_name in buckets:
            return buckets.marked("y_true_state", FINITE)
        if "y_true" in buckets and not outcome.listed:
            return np.asarray(buckets.classes("y_true") != "")
        if "y_true" in self.plan.classes:
            return buckets.has_class("y_true", outcome.listed)
        return np.zeros(len(buckets), dtype=bool)

    def facts(self, buckets: Buckets, cut: Cut) -> dict[str, Mask]:
        """What is true of each bucket, under the names by which the tallies ask for it."""
        label = self.labels(buckets, cut)
        if self.compares_classes:
            correct = buckets.classes("y_true") == buckets.classes("y_pred")
        else:
            correct = label == cut.chosen
        facts = {"label": label, "decision": cut.chosen, "correct": correct}
        if "y_baseline" in self.plan.needs.classes:
            baseline = self.baseline(buckets)
            facts |= {"baseline_decision": baseline, "baseline_correct": baseline == label}
        if self.classes:
            facts |= {
                fact: self._class_numbers(buckets, role) for role, fact in CLASS_FACTS.items()
            }
        return facts | self.plan.own_metrics.facts(buckets, facts)

    def _class_numbers(self, buckets: Buckets, role: str) -> Any:
        numbers = {key: number for number, key in enumerate(self.classes)}
        return np.array([numbers.get(key, -1) for key in buckets.classes(role).tolist()])

    def _positive(self, role: str, buckets: Buckets, learned: str | None) -> Mask:
        criterion = self.plan.roles.criteria[role]
        if criterion.reads_numbers or role in self.plan.classes:
            return criterion.positive(buckets, learned)
        return np.zeros(len(buckets), dtype=bool)


def learn_positives(table: Aggregated, measured: Buckets) -> Positives:
    plan = table.plan
    for role in plan.classes:
        if plan.roles.criteria[role].is_stated:
            _refuse_unlisted(table, measured, role)
        else:
            values = list(dict.fromkeys(measured.columns[role]))
            refuse_no_answers(table, role, values, "list it after the policy's `when`")
    _refuse_fixed_outcome(plan, measured)

    unstated = {
        role: classes_in(measured.columns[role])
        for role in plan.classes
        if not plan.roles.criteria[role].is_stated and role != "y_baseline"
    }
    # Beside a role that has its own criterion, the classes must be divided in two as well.
    is_beside_criterion = len(unstated) < len(plan.needs.classes)
    pos_label = plan.settings.pos_label if unstated else None
    needs, classes = plan.needs, _listed_classes(plan)
    if pos_label is None and _has_many_classes(plan, unstated):
        classes = tuple(sorted(unstated["y_true"]))
        needs = needs.over_classes(len(classes))
    is_needed = bool(unstated) and (needs.positive_class or is_beside_criterion)
    if pos_label is None:
        _refuse_doubtful_one(plan, unstated)
    learned, notes = positive_key(unstated, plan.columns.roles, pos_label, is_needed)
    if "y_baseline" in plan.needs.classes:
        notes += _check_baseline(table, measured, unstated, learned)
    return Positives(
        plan,
        learned,
        is_known=learned is not None or not unstated,
        compares_classes=len(unstated) == 2,
        notes=tuple(notes),
        needs=needs,
        classes=classes,
    )


def _listed_classes(plan: TablePlan) -> tuple[str, ...]:
    is_read = any(metric.kind.classes for metric in plan.needs.metrics)
    return tuple(plan.roles.criteria["y_true"].listed) if is_read else ()


def _has_many_classes(plan: TablePlan, unstated: ClassesSeen) -> bool:
    """Whether `balanced_accuracy` is to be `macro(tpr)`, as it is in scikit-learn."""
    policy = plan.policy
    count = len(unstated["y_true"]) if len(unstated) == 2 else 0
    if not 2 < count <= MAX_CLASSES or policy.cluster or policy.estimate or policy.monitor:
        return False
    return plan.needs.positive_class and not plan.needs.over_classes(count).positive_class


def _refuse_unlisted(table: Aggregated, measured: Buckets, role: str) -> None:
    criterion = table.plan.roles.criteria[role]
    if both := set(criterion.positive_classes) & set(criterion.negative_classes):
        problem = f"the policy's `when` has {quoted(both)} on both sides"
        raise DataError(problem, "true is 1, and false is 0")
    if others := _other_classes(measured, role, criterion.listed):
        hint = (
            f"it lists {quoted(criterion.listed, 20)}; correct the data, or have the policy list "
            "or exclude it"
        )
        if criterion.each_class and role == "y_pred":
            hint += ". An answer that is no class, such as a refusal, goes after `against`"
        raise table.values_error(role, BadValues(others, "on no side of the policy's `when`", hint))


def refuse_no_answers(table: Aggregated, alias: str, values: list[Any], how_to_keep: str) -> None:
    """A word such as "unknown" would count as a negative."""
    signs = {"-"} if "+" in map(class_key, values) else set()  # Beside "+", a "-" is an answer.
    evasive = [
        value for value in values if is_no_class(as_text(value)) and class_key(value) not in signs
    ]
    if not evasive:
        return
    column = name_literal(table.query.selection.column(alias))
    merge = f"`merge {column} in {string_literal(as_text(evasive[0]))} into unknown`"
    hint = (
        f"if it is not known, add {printable(merge)} to the policy or empty those cells, "
        f"and give {option('drop_incomplete')}; if it is a real answer, {how_to_keep}"
    )
    raise table.values_error(alias, BadValues(evasive, 'a word for "no answer"', hint))


def _refuse_fixed_outcome(plan: TablePlan, measured: Buckets) -> None:
    """Under `each of` the decision turns from class to class, and the outcome would not."""
    decision = plan.roles.criteria["y_pred"]
    outcome = plan.roles.criteria["y_true"]
    if not decision.each_class or "y_true" not in plan.classes or outcome.each_class:
        return
    shared = set(measured.classes("y_true")) & set(decision.listed)
    readers = [m for m in plan.needs.metrics if {"y_true", "y_pred"} <= set(m.kind.inputs)]
    if readers and len(shared) > 1:
        raise DataError(
            f"`{readers[0].name}` would set each class of decisions against one fixed outcome, "
            f"though the outcomes have the same classes: {quoted(sorted(shared))}",
            "have the outcome turn too: positive outcome when "
            f"{name_literal(outcome.column or plan.columns.roles['y_true'])} in each of "
            + printable(", ".join(map(string_literal, decision.each_class))),
        )


def _refuse_doubtful_one(plan: TablePlan, unstated: ClassesSeen) -> None:
    """A model's 1 is usually the outcome's 1, which the policy may have made the negative."""
    for role, other_role in (("y_pred", "y_true"), ("y_true", "y_pred")):
        other = plan.roles.criteria[other_role]
        if role in unstated and other.makes_one_negative:
            raise DataError(
                f"it is not clear whether 1 is positive in {quoted([plan.columns.roles[role]])}: "
                f"in {quoted([other.column])} the policy makes it negative",
                f"say which value is with {option('pos_label')}, or with a `when` in the policy",
            )


def _check_baseline(
    table: Aggregated, measured: Buckets, unstated: ClassesSeen, learned: str | None
) -> list[str]:
    """Refuses a baseline whose positive decisions are in doubt, or notes how it is read."""
    criteria = table.plan.roles.criteria
    if len(unstated) == 2 and len(unstated["y_true"] | unstated["y_pred"]) > 2:
        raise DataError(
            "the baseline decides yes or no, and the outcomes and decisions have more classes",
            "have the policy divide them, with `positive outcome when`",
        )
    if criteria["y_baseline"].is_stated:
        return []
    fix = "have the policy say which are positive, with `positive baseline when`"
    if others := _other_classes(measured, "y_baseline", ("0", "1")):
        hint = f"write 1 for a positive decision, or {fix}"
        raise table.values_error("y_baseline", BadValues(others, "neither 0 nor 1", hint))
    column = quoted([table.plan.columns.roles["y_baseline"]])
    if learned == "0" or criteria["y_pred"].makes_one_negative:
        problem = f"it is not clear whether 1 is positive in {column}: for the model it is not"
        raise DataError(problem, fix)
    if criteria["y_true"].makes_one_negative:
        return [f"In {column}, 1 is read as a positive decision."]
    return []


def _other_classes(buckets: Buckets, role: str, keys: Container[str]) -> list[object]:
    return [value for value in dict.fromkeys(buckets.columns[role]) if class_key(value) not in keys]
