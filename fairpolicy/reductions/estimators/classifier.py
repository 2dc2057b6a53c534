"""What the two classifiers share: fitting a mixture, judging it, and drawing decisions from it."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fairpolicy._arrays import Floats, Ints
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, printable
from fairpolicy.inputs.adapters.models import rows_of
from fairpolicy.inputs.adapters.row_by_row import sides_of
from fairpolicy.inputs.values import as_text
from fairpolicy.language.model import TypedPolicy
from fairpolicy.reductions import parameters
from fairpolicy.reductions.estimators import assessment
from fairpolicy.reductions.estimators.cell_finder import CellFinder
from fairpolicy.reductions.labels import labelled
from fairpolicy.reductions.learner.draws import identifier_draws, row_draws
from fairpolicy.reductions.learner.folds import can_learn, folds_of, usual_folds
from fairpolicy.reductions.learner.learner import Learner, inherit_input_tags
from fairpolicy.reductions.learner.mixture import Member, Mixture
from fairpolicy.reductions.learner.readings import Reading, decisions_of
from fairpolicy.reductions.learner.sensitive_columns import Blanking, blanking_for
from fairpolicy.reductions.parameters import warn
from fairpolicy.reductions.program.task import Aim, Task
from fairpolicy.reductions.sample import Sample
from fairpolicy.reductions.search.audit import AIM, Audit
from fairpolicy.reductions.search.candidates import ClassifierPool, GroupThresholdPool
from fairpolicy.reductions.search.training import Choice, Training

if TYPE_CHECKING:
    from fairpolicy.result import Result

_GROUPS = {"sensitive_features": True, "control_features": True}
# How far below its aim a chance of passing may be: by normal draws, and by resampled checks.
_NEAR, _DOUBT = 0.03, 0.1


class MixtureClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    _scores_are_chances = True  # for `check_model` to say so
    hide_sensitive: bool | None
    audit_size: int | None
    __metadata_request__fit = _GROUPS | {"values": True}
    __metadata_request__predict = _GROUPS | {"row_ids": True}
    __metadata_request__predict_proba = _GROUPS
    __metadata_request__decision_function = _GROUPS
    __metadata_request__score = _GROUPS

    def fit(
        self,
        X: Any,
        y: Any,
        *,
        sensitive_features: Any = None,
        control_features: Any = None,
        sample_weight: Any = None,
        values: Any = None,
    ) -> Self:
        """Train, and have the checker judge the result.

        Parameters
        ----------
        X : whatever the estimator takes
        y : array-like
            Two labels, or the column that the policy's `positive outcome` divides.
        sensitive_features : array-like, DataFrame or dict, optional
            The attributes that the policy names; by default, those columns of X. Where no
            `groups` are named, all of them are intersected.
        control_features : array-like, DataFrame or dict, optional
            Strata, for a policy with no `groups`.
        sample_weight : array-like, optional
            Weights every rate and loss.
        values : DataFrame or dict, optional
            The columns that `exclude` and `weigh rows by` read, unless they are among the
            features or in X.
        """
        self.__dict__.pop("status_", None)  # a refit that fails must not leave the old verdict
        parameters.check_count("max_fits", self.max_fits, 1, 50)
        parameters.check_margin(self.margin, self.audit_size)
        parameters.check_number("validation_fraction", self.validation_fraction, 0.25, below=1)
        policy, aim = self._plan()
        X = parameters.checked_rows(self, X, reset=True)
        read = (*policy.metrics, *(aim.objective.expression.metrics if aim.objective else ()))
        needed = Needs(read, False).positive_class or any("y_score" in m.kind.inputs for m in read)
        inputs = sensitive_features, control_features, sample_weight, values
        arrays, classes, positive, self._when = labelled(
            policy, X, y, inputs, self.pos_label, needed
        )
        self.classes_, self._seed = classes, parameters.seed_from(self.random_state)
        self._protected = arrays.features_among(getattr(X, "columns", ()))
        sample = Sample(policy, arrays)
        blanking = blanking_for(sample.measured(X), sample, self.hide_sensitive)
        self.hidden_columns_ = blanking.names if blanking else []
        if blanking:
            self._protected = sorted({*self._protected, *blanking.positions})
        parts = self._split(X, sample, aim)
        rows, task = parts["training"]
        self._inspect(task)

        learner = self._learner(rows, task.sample, positive, blanking)
        training, choice = self._train(task, aim, learner)
        self._finder = CellFinder(task.sample) if self.group_thresholds else None
        self._mixture, self.margin_ = choice.model, choice.margin
        self.n_oracle_calls_ = learner.calls
        results = self._assess(parts, self._models(task, training, choice), learner.reading)
        self._forecast(training, choice, results["training"].passed)
        # A group that is ignored as small in each part may count in the two together.
        if len(results) > 1 and all(results.values()):
            cell = self._finder.find_in(sample.arrays.table) if self._finder else None
            chance = self._mixture.chance(self._mixture.read(sample.measured(X)), cell)
            results["training and validation"] = sample.check(chance)
        self.shortfalls_ = assessment.shortfalls(results)
        self.status_ = "met" if all(results.values()) else "not_met"
        if self.status_ != "met":
            warn(assessment.not_met(results))
        return self

    def predict_proba(
        self, X: Any, *, sensitive_features: Any = None, control_features: Any = None
    ) -> Floats:
        """The mixture's chance of each decision in `classes_`. It is no estimate of risk.

        The features are read only under `group_thresholds`.
        """
        chance = self._chance(X, sensitive_features, control_features)
        return np.column_stack([1 - chance, chance][:: 1 if self._positive else -1])

    def predict(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        control_features: Any = None,
        row_ids: Any = None,
    ) -> Any:
        """A decision drawn by `predict_proba`, the same for a row in every call, batch and order.

        The draw comes from the seed and the row's values other than its sensitive features, so
        equal rows share it. With `row_ids`, such as customer numbers, it comes from the seed and
        the row's identifier instead.
        """
        chance = self._chance(X, sensitive_features, control_features)
        if row_ids is None:
            draws = row_draws(X, self._seed, self._protected)
        else:
            identifiers = [as_text(value) for value in row_ids]
            if len(identifiers) != len(chance) or "" in identifiers:
                raise DataError("row_ids must have a value for each row", "pass one for each")
            draws = identifier_draws(identifiers, self._seed)
        return self.classes_[((draws < chance) == self._positive).astype(int)]

    @available_if(lambda self: self.deterministic)  # type: ignore[untyped-decorator]
    def decision_function(
        self, X: Any, *, sensitive_features: Any = None, control_features: Any = None
    ) -> Floats:
        """One repeatable score. `predict` gives `classes_[1]` exactly where it is at least 0.

        Only with `deterministic=True`. The features are read only under `group_thresholds`.
        """
        reading, cell = self._read(X, sensitive_features, control_features)
        if self.deterministic_cost_ is None:
            raise DataError("this model was fitted without deterministic=True", "fit it again")
        lead = self._mixture.lead(reading, cell)
        return lead if self._positive else -lead

    def score(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        sensitive_features: Any = None,
        control_features: Any = None,
    ) -> float:
        """The accuracy of `predict`."""
        decisions = self.predict(
            X, sensitive_features=sensitive_features, control_features=control_features
        )
        if self._when:
            sides = sides_of(self._when, np.ravel(y).tolist())
            known, y = np.flatnonzero(~np.isnan(sides)), sides[~np.isnan(sides)] == 1
            decisions = decisions[known] == self.classes_[self._positive]
            sample_weight = rows_of(sample_weight, known)
        return float(accuracy_score(y, decisions, sample_weight=sample_weight))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "status_")

    def __sklearn_tags__(self) -> Any:
        tags = inherit_input_tags(super().__sklearn_tags__(), self.estimator)
        tags.classifier_tags.multi_class = False
        return tags

    @property
    def _positive(self) -> int:
        """In `classes_`. The learner's own classes may be in the other order."""
        return self._mixture.positive ^ self._is_swapped

    def _plan(self) -> tuple[TypedPolicy, Aim]:
        raise NotImplementedError

    def _inspect(self, task: Task) -> None:
        """Before the first fit."""

    def _train(self, task: Task, aim: Aim, learner: Learner) -> tuple[Training, Choice]:
        """`task` is not crossed."""
        raise NotImplementedError

    def _split(self, X: Any, sample: Sample, aim: Aim) -> dict[str, tuple[Any, Task]]:
        if not self.validation_fraction:
            return {"training": (sample.measured(X), Task(sample, aim))}
        held_out = sample.held_out(self.validation_fraction, self._seed)
        parts = {"training": np.flatnonzero(~held_out), "validation": np.flatnonzero(held_out)}
        samples = {name: sample.take(rows) for name, rows in parts.items()}
        return {
            name: (own.measured(rows_of(X, parts[name])), Task(own, aim))
            for name, own in samples.items()
        }

    def _learner(self, X: Any, sample: Sample, positive: int, blanking: Blanking | None) -> Learner:
        """With the user's labels, which a `class_weight` may name; or, for a learner such as
        XGBoost that refuses them, with 1 for the positive one and 0 for the other.
        """
        seed = None if self.random_state is None else self._seed
        weights = sample.weight if sample.weighted else None
        reweights = sample.weighted or not self.group_thresholds

        def fit(classes: Any, at: int) -> Learner:
            self._is_swapped, self._learned = at != positive, (classes, at)
            labels = classes[[1 - at, at]][sample.y.astype(int)]
            learner = Learner(self.estimator, X, labels, weights, seed, blanking, reweights)
            learner.reading.of(decisions_of, learner.plain, classes, at)
            return learner

        if self.classes_.tolist() == [0, 1]:
            return fit(self.classes_, positive)
        with contextlib.suppress(ValueError):  # a fault that is not the labels' comes again
            return fit(self.classes_, positive)
        return fit(np.array([0, 1]), 1)

    def _crossed(self, task: Task, aim: Aim, learner: Learner, cv: Any = None) -> Task:
        sample = task.sample
        cv = usual_folds(len(sample.y)) if cv is None else sample.among_measured(cv)
        units = sample.measured(sample.units)
        learner.fold = folds_of(cv, learner.reading.rows, sample.kinds, self._seed, units)
        parameters.check_fits(self.max_fits, int(learner.fold.max()) + 1)
        if not can_learn(sample.y, learner.fold):
            raise DataError(
                "all the rows of one label lie in one fold, so no model can be fitted without it",
                "train on more rows of the rarer label",
            )
        return Task(sample, aim, crossed=True)

    def _training(self, task: Task, pool: ClassifierPool) -> Training:
        if self.margin != "auto":
            return Training(task, pool, self.margin, self.deterministic)
        audit = Audit(task, self.audit_size, self._seed)
        return Training(task, pool, None, self.deterministic, audit)

    def _search(self, task: Task, learner: Learner) -> tuple[Training, Choice]:
        kind = GroupThresholdPool if self.group_thresholds else ClassifierPool
        training = self._training(task, kind(learner, task.rates, *self._learned))
        if not self.group_thresholds:
            training.search(self.max_fits, self.verbose)
        return training, training.choose()

    def _models(self, task: Task, training: Training, choice: Choice) -> dict[str, Mixture]:
        pool, models = training.pool, {"result": choice.model}
        if self.deterministic:
            models["mixture"] = training.best_mixture()
        constant = Member(None, -np.inf if assessment.best_constant(task) else np.inf)
        models["plain fit"] = pool.alone(Member(pool.models[0]))
        models["best constant"] = pool.alone(constant)
        return models

    def _forecast(self, training: Training, choice: Choice, has_passed: bool) -> None:
        self.pass_chance_ = self.rows_needed_ = None
        if audit := training.audit:
            assert training.widest
            self.pass_chance_ = audit.of_policy(choice.chance, has_passed)
            is_reached = audit.of_trained_rules(choice.chance) >= AIM - _NEAR
            if not is_reached:
                self.rows_needed_ = audit.rows_needed(training.widest.chance)
            if not is_reached or self.pass_chance_ < AIM - _DOUBT:
                warn(audit.shortfall(self.pass_chance_, self.rows_needed_, is_reached))
        elif choice.margin < choice.asked - 1e-6:
            warn(
                f"the margin of {choice.asked:.3g} standard errors was not reached, "
                f"only {choice.margin:.3g}; small groups have wide errors, and need more rows"
            )

    def _assess(
        self, parts: Mapping[str, tuple[Any, Task]], models: Mapping[str, Mixture], seen: Reading
    ) -> dict[str, Result]:
        rows: dict[tuple[str, str], assessment.Summary] = {}
        results: dict[str, Result] = {}
        for part, (X, task) in parts.items():
            sample, reading = task.sample, seen if part == "training" else self._mixture.read(X)
            cell = self._finder.find_in(sample.arrays.table) if self._finder else None
            chances = {name: model.chance(reading, cell) for name, model in models.items()}
            scores = {"plain fit": models["plain fit"].risk(reading)}
            draws = row_draws(X, self._seed, self._protected)
            if not self.deterministic:
                drawn = (draws < chances["result"]).astype(float)
                chances = {"result": chances["result"], "as drawn": drawn} | chances
                scores["as drawn"] = chances["result"]
            results[part] = sample.check(chances["result"])
            for name, chance in chances.items():
                verdict = results[part].verdict
                verdict = verdict if name == "result" else sample.verdict(chance, scores.get(name))
                rows[part, name] = assessment.summary(task, chance, verdict)
            if part == "training":
                for doubt in assessment.doubts(sample, chances["result"], draws):
                    warn(doubt)
        index = pd.MultiIndex.from_tuples(rows, names=["rows", "model"])
        self.comparison_ = pd.DataFrame(list(rows.values()), index)
        self.deterministic_cost_ = None
        if self.deterministic:
            mixed, single = (rows["training", name].accuracy for name in ("mixture", "result"))
            self.deterministic_cost_ = float(mixed - single)
        self.result_, self.validation_result_ = results["training"], results.get("validation")
        return results

    def _chance(self, X: Any, sensitive_features: Any, control_features: Any) -> Floats:
        reading, cell = self._read(X, sensitive_features, control_features)
        return self._mixture.chance(reading, cell)

    def _read(
        self, X: Any, sensitive_features: Any, control_features: Any
    ) -> tuple[Reading, Ints | None]:
        check_is_fitted(self)
        X = parameters.checked_rows(self, X, reset=False)
        cell = self._finder.find(X, sensitive_features, control_features) if self._finder else None
        return self._mixture.read(X), cell


def warn_untrained(untrained: Mapping[str, str], heading: str) -> None:
    if untrained:
        lines = [printable(f"{name}: {reason}") for name, reason in untrained.items()]
        warn("\n  ".join([heading, *lines]))
