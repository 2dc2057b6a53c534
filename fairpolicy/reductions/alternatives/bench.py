"""The rows of a search, and how a model is fitted, scored and checked on some of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from fairpolicy._arrays import Ints
from fairpolicy.cells.needs import Needs
from fairpolicy.inputs.adapters.models import rows_of
from fairpolicy.language.metrics import METRIC_NAMES
from fairpolicy.language.rows import Classes
from fairpolicy.policy import Policy
from fairpolicy.reductions.alternatives.record import Change, Performance, SideChange
from fairpolicy.reductions.estimators.policy_classifier import PolicyClassifier
from fairpolicy.reductions.labels import labelled
from fairpolicy.reductions.sample import TrainingSample, gather_rows
from fairpolicy.report.opening import leading_stories, opening
from fairpolicy.result import Result
from fairpolicy.results.outcome import Finding, Outcome, Reading, RuleResult
from fairpolicy.results.wording import defined


class Bench:
    """`rows` are always positions in X as it was given, so a check sees what is excluded.

    `inputs` are the sensitive and control features, the sample weights and the values.
    """

    def __init__(
        self, policy: Policy, X: Any, y: Any, inputs: Sequence[Any], pos_label: Any, cuts: bool
    ) -> None:
        self.policy = policy
        self.X = X
        self.pos_label = pos_label
        typed = policy._typed
        self.decides_by_score = not isinstance(typed.whens.get("y_pred"), Classes | None)
        if self.decides_by_score:  # The checker follows that statement, and the labels need not.
            typed = replace(typed, decision=None)
        needs = Needs(typed.metrics, spread=False)
        self._reads_scores = self.decides_by_score or bool(needs.reader_of("y_score"))
        needed = cuts or needs.positive_class or self._reads_scores
        label_of_y = None if self.decides_by_score and typed.outcome else pos_label
        arrays, self.classes, positive, _ = labelled(typed, X, y, inputs, label_of_y, needed)
        self.sample = sample = TrainingSample(typed, arrays)
        self.positive = self.classes[positive]
        count = sample.given_count
        self.measured = np.isin(np.arange(count), sample.measured(np.arange(count)))
        self.units = sample.units
        self._excluded = sample.excluded
        self._weights = np.zeros(count)
        self._weights[self.measured] = sample.weight
        self.labels = np.full(count, self.classes[0], self.classes.dtype)
        self.labels[self.measured] = self.classes[[1 - positive, positive]][sample.y.astype(int)]
        self._weighted = sample.weighted
        self._given = gather_rows(typed, X, y, y, *inputs)

    def __getstate__(self) -> dict[str, Any]:
        """A parallel worker needs all but the sample."""
        return {name: value for name, value in vars(self).items() if name != "sample"}

    def fitted(self, model: Any, rows: Ints) -> Any:
        model = clone(model)
        if isinstance(model, PolicyClassifier):
            y, inputs = self._inputs(rows)
            return model.fit(rows_of(self.X, rows), y, **inputs)
        rows = rows[self.measured[rows]]
        return model.fit(rows_of(self.X, rows), self.labels[rows], **self._weighting(rows))

    def score(self, scorer: Callable[..., float], model: Any, rows: Ints, decided: bool) -> float:
        """With `decided`, the scorer sees decisions alone, even as probabilities."""
        rows = rows[self.measured[rows]]
        X = rows_of(self.X, rows)
        model = _Decided(self.classes, model.predict(X)) if decided else model
        return float(scorer(model, X, self.labels[rows], **self._weighting(rows)))

    def check(self, model: Any, rows: Ints) -> Result:
        y, inputs = self._inputs(rows)
        X = rows[:, None] if isinstance(model, Replay) else rows_of(self.X, rows)
        return self.policy.check_model(model, X, y, pos_label=self.pos_label, **inputs)

    def replay(self, pairs: Sequence[tuple[Any, Ints]]) -> Replay:
        """Records what each model answers for its rows, to be checked as if by one model."""
        methods = ["predict"]
        if self._reads_scores:
            offered = ("predict_proba", "decision_function")
            methods += [name for name in offered if hasattr(pairs[0][0], name)][:1]
        asked = [(model, rows[~self._excluded[rows]]) for model, rows in pairs]
        place = np.zeros(len(self.labels), dtype=np.intp)
        order = np.concatenate([rows for _, rows in asked])
        place[order] = np.arange(len(order))
        answers = {
            name: np.concatenate(
                [getattr(model, name)(rows_of(self.X, rows)) for model, rows in asked]
            )
            for name in methods
        }
        return Replay(self.classes, {name: answer[place] for name, answer in answers.items()})

    def _weighting(self, rows: Ints) -> dict[str, Any]:
        return {"sample_weight": self._weights[rows]} if self._weighted else {}

    def _inputs(self, rows: Ints) -> tuple[Any, dict[str, Any]]:
        settings = self._given.settings
        columns = {str(name): column.to_numpy()[rows] for name, column in self._given.table.items()}
        y = columns.pop("y_true")
        weights = columns.pop("sample_weight", None)
        sensitive, control = (
            {name: columns.pop(name) for name in names}
            for names in (settings.sensitive_features, settings.control_features)
        )
        return y, {
            "sensitive_features": sensitive,
            "control_features": control or None,
            "sample_weight": weights,
            "values": columns or None,
        }


class Replay:
    """Stands for models that have already answered. Its X is a column of row numbers."""

    def __init__(self, classes: Any, answers: dict[str, Any]) -> None:
        self.classes_ = classes
        for method, answer in answers.items():
            setattr(self, method, lambda X, answer=answer: answer[X[:, 0]])


class _Decided(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Shows a scorer nothing but decisions, which are also its probabilities."""

    def __init__(self, classes: Any, decisions: Any) -> None:
        self.classes = self.classes_ = classes
        self.decisions = decisions

    def predict(self, X: Any) -> Any:
        return self.decisions

    def predict_proba(self, X: Any) -> Any:
        return 1.0 * (np.asarray(self.decisions)[:, None] == self.classes_)


class Scores(NamedTuple):
    """A model's score, and that of its decisions alone where the two can differ."""

    score: float
    of_decisions: float = math.nan


def standing(result: Result, scores: Scores | None = None) -> Performance:
    outcome = result._outcome
    figures = Performance(verdict=outcome.verdict)
    if scores:
        figures.score, figures.decision_score = map(defined, scores)
        if findings := opening(outcome).findings:
            figures.finding = " ".join(findings[0])
    excesses = []
    for rule in outcome.rules:
        if rule.level != "require" or rule.verdict == "waived":
            continue
        if excess := _excess(rule, rule):
            excesses.append(excess)
        elif rule.verdict != "pass":
            return figures  # What is undefined may be the worst, so the disparity is undefined.
    if excesses:
        figures.disparity, figures.value, figures.limit, figures.rule = max(excesses)
    return figures


def change_between(before: Outcome, after: Outcome) -> Change | None:
    """Follows the groups of the main finding `before` into the result `after`, on the same rows."""
    story = next((story for story in leading_stories(before) if story.disparities), None)
    if story is None:
        return None
    disparity, result = story.disparities[0], before.rules[story.result]
    metric = METRIC_NAMES[disparity.measure].name if disparity.measure in METRIC_NAMES else None
    name = metric or disparity.measure

    def value_in(outcome: Outcome, side: Reading) -> float | None:
        for table in outcome.tables:
            is_same = (table.grouping, table.stratum) == (result.grouping, result.stratum)
            if is_same and result.cutoff in (None, table.cutoff):
                for entry in table.groups:
                    if side.group and entry.group == list(side.group.values()):
                        return entry.metrics.get(name)
        return None

    sides = []
    for side in disparity.sides:
        was, now = value_in(before, side), value_in(after, side)
        if was is not None and now is not None:
            sides.append(SideChange(side.who, was, now))
    return Change(disparity.title, disparity.unit, sides) if sides else None


def _excess(finding: Finding, rule: RuleResult) -> tuple[float, float, float, str] | None:
    """How far a condition is past its limit, with that value and limit, and the value's name."""
    if not (claim := finding.claim):
        return None
    if claim.operator == "else":
        return _excess(finding.parts[0], rule)
    if finding.parts:
        parts = [excess for part in finding.parts if (excess := _excess(part, rule))]
        if claim.operator == "or":
            return min(parts, default=None)
        return max(parts) if len(parts) == len(finding.parts) else None
    if finding.value is None or finding.limit is None:
        return None
    distance = (finding.value - finding.limit) * (1 if claim.operator.startswith("<") else -1)
    is_named = finding is rule and rule.name != rule.condition
    return distance, finding.value, finding.limit, rule.name if is_named else claim.subject
