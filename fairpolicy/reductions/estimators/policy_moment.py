"""A policy's linear rules, for plain fairlearn."""

import contextlib
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from fairpolicy._arrays import Floats
from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.reductions.estimators.assessment import warn_untrained
from fairpolicy.reductions.labels import labelled
from fairpolicy.reductions.learner.sensitive_columns import warn_of_sensitive_columns
from fairpolicy.reductions.parameters import typed_policy
from fairpolicy.reductions.program.task import Aim, Task
from fairpolicy.reductions.sample import TrainingSample
from fairpolicy.reductions.search.moments import RateMoment


class PolicyMoment(RateMoment):
    """A policy's linear `require` rules, as constraints for fairlearn's `ExponentiatedGradient`.

    Floors, ceilings, gaps and ratios are linear, and so is an unweighted or weighted `max` of
    gaps. A warning names every other rule. fairlearn may return a model that breaks its
    constraints, so check the result, or use `PolicyClassifier`. Labels must be 0 and 1.

    Parameters
    ----------
    policy : fairpolicy.Policy, str or path
        Its objective is the default one if it is linear, as `overall(cost(fp = 5, fn = 1))` is.

    Attributes
    ----------
    untrained_rules_ : dict
        Once data is loaded, each rule that was left out, with the reason.

    Examples
    --------
    >>> import pandas as pd
    >>> credit = pd.read_csv("german_credit.csv")
    >>> from fairlearn.reductions import ExponentiatedGradient
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> moment = PolicyMoment("demographic-parity")
    >>> model = ExponentiatedGradient(DecisionTreeClassifier(max_depth=2), moment)
    >>> _ = model.fit(credit[["duration"]], credit.risk, sensitive_features=credit[["sex"]])
    >>> model.predict(credit[["duration"]]).shape
    (1000,)
    """

    def __init__(self, policy: Any) -> None:
        super().__init__()
        self.policy = policy

    def load_data(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        control_features: Any = None,
        sample_weight: Any = None,
        values: Any = None,
    ) -> None:
        """fairlearn calls this, with the arguments of its `fit`."""
        policy = typed_policy(self.policy)
        inputs = sensitive_features, control_features, sample_weight, values
        arrays, classes, positive, _ = labelled(policy, X, y, inputs, None, needed=False)
        if classes.tolist() != [0, 1]:
            raise DataError(
                f"fairlearn needs the labels 0 and 1, and they are {quoted(classes)}",
                "recode them, or use PolicyClassifier with pos_label=",
            )
        if not positive:
            raise DataError(
                "fairlearn takes the label 1 for positive, and the policy makes it negative",
                "use PolicyClassifier",
            )
        sample = TrainingSample(policy, arrays)
        if left_out := len(arrays.table) - len(sample.y):
            raise DataError(
                f"the policy leaves out {counted(left_out, 'row')}, by `exclude` or for a weight "
                "of 0, and fairlearn trains on all that it is given",
                "remove those rows first, or use PolicyClassifier",
            )
        if sensitive_features is None:
            fix = "to keep them from it, move them from X to sensitive_features"
            warn_of_sensitive_columns(X, sample, fix)
        task, goal = _task_and_goal(sample)
        forms = []
        index: list[tuple[str, str, int]] = []
        for constraint in task.constraints:
            if task.is_linear(constraint.forms):
                for form in constraint.forms:
                    if form.factors or form.constant > 0:
                        forms.append(form)
                        index.append((constraint.rule.name, constraint.where, len(index)))
            else:
                reason = "it is convex but not linear; PolicyClassifier trains it"
                task.leave_out(constraint.rule, constraint.part, reason)
        self.untrained_rules_ = task.untrained
        warn_untrained(task.untrained, "these rules are not given to fairlearn:")
        if not forms:
            raise DataError("the policy has no linear `require` rule", "use PolicyClassifier")
        rows = pd.MultiIndex.from_tuples(index, names=["rule", "where", "number"])
        limits = pd.Series(-np.array([form.constant for form in forms]), rows)
        self.define(task.rates, task.factors(forms), limits, goal)
        super().load_data(X, y)

    @property
    def pos_basis(self) -> NoReturn:
        """Refuses fairlearn's GridSearch, which asks for this first."""
        raise DataError(
            "fairlearn's GridSearch cannot train to a policy: it trades error against disparity, "
            "and never reads a rule's limit",
            "give this moment to ExponentiatedGradient, or use PolicyClassifier",
        )


def _task_and_goal(sample: TrainingSample) -> tuple[Task, Floats]:
    """The goal is the objective's factors if it is linear, and otherwise the overall error's."""
    aim = Aim.of(sample.policy)
    with contextlib.suppress(DataError):  # Any fault but the objective's comes again below.
        task = Task(sample, aim)
        goals = np.unique(task.factors(task.objective_forms), axis=0)
        if len(goals) == 1 and task.is_linear(task.objective_forms):
            return task, goals[0]
    task = Task(sample, replace(aim, objective=None))
    if aim.objective:
        reason = "fairlearn minimises the overall error, unless you pass it objective="
        warn_untrained({aim.objective.expression.text: reason}, "the objective is not linear:")
    return task, task.overall_factors
