"""What the two classifiers share: fitting a mixture, judging it, and drawing decisions from it."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fairpolicy._arrays import Floats, Ints
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError
from fairpolicy.inputs.adapters.models import rows_of
from fairpolicy.inputs.adapters.row_by_row import sides_of
from fairpolicy.inputs.values import as_text
from fairpolicy.language.model import TypedPolicy
from fairpolicy.reductions import parameters
from fairpolicy.reductions.estimators import assessment
from fairpolicy.reductions.estimators.cell_finder import CellFinder
from fairpolicy.reductions.estimators.proxies import proxies
from fairpolicy.reductions.labels import labelled
from fairpolicy.reductions.learner.calibration import Calibration
from fairpolicy.reductions.learner.draws import draws_from, identifier_draws, row_draws, row_keys
from fairpolicy.reductions.learner.folds import LEAST_ROWS
from fairpolicy.reductions.learner.learner import (
    AnyLearner,
    CrossedLearner,
    Learner,
    inherit_input_tags,
)
from fairpolicy.reductions.learner.mixture import MixtureMember, ModelMixture
from fairpolicy.reductions.learner.readings import Readings, decisions_of, has_scores
from fairpolicy.reductions.learner.sensitive_columns import Blanking, blanking_for
from fairpolicy.reductions.parameters import warn
from fairpolicy.reductions.program.task import Aim, Task
from fairpolicy.reductions.sample import TrainingSample, finished
from fairpolicy.reductions.search.audit import AIM, Audit
from fairpolicy.reductions.search.blending import BlendCandidates
from fairpolicy.reductions.search.candidates import ClassifierCandidates, GroupThresholdCandidates
from fairpolicy.reductions.search.training import Trained, Training
from fairpolicy.result import Result

_GROUPS = {"sensitive_features": True, "control_features": True}
# A chance of passing may fall this far below its aim without a warning, if normal draws estimate
# it, and this far if resampled checks do.
_DRAWN_SLACK = 0.03
_RESAMPLED_SLACK = 0.1
_MOST_SEEDS = 500


class _Portion(NamedTuple):
    """The training rows or the validation rows. `X` has those that the task measures."""

    X: Any
    task: Task


class MixtureClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass says what to train for in `_plan`, and how in `_train`."""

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
        self.__dict__.pop("status_", None)  # A refit that fails must not leave the old verdict.
        parameters.refuse_regressor(self.estimator)
        parameters.check_count("max_fits", self.max_fits, 1, 50)
        parameters.check_margin(self.margin, self.audit_size)
        parameters.check_number("validation_fraction", self.validation_fraction, 0.25, below=1)
        policy, aim = self._plan()
        X = parameters.checked_rows(self, X, reset=True)
        inputs = sensitive_features, control_features, sample_weight, values
        arrays, self.classes_, positive, self._when = labelled(
            policy, X, y, inputs, self.pos_label, _needs_positive_class(policy, aim)
        )
        self._seed = parameters.seed_from(self.random_state)
        self._protected = arrays.features_among(getattr(X, "columns", ()))
        sample = TrainingSample(policy, arrays)
        blanking = blanking_for(sample.measured(X), sample, self.hide_sensitive)
        self.hidden_columns_ = blanking.names if blanking else []
        if blanking:
            self._protected = sorted({*self._protected, *blanking.positions})
        portions = self._split(X, sample, aim)
        rows, task = portions["training"]
        self._inspect(task)

        learner = self._fit_plain(rows, task.sample, positive, blanking)
        trained = self._train(task, aim, learner)
        self._finder = CellFinder(task.sample) if self.group_thresholds else None
        self._mixture = trained.choice.model
        self._calibration = _calibrated(trained) if self.deterministic else None
        self._draw_seed = self._seed
        if not self.deterministic:
            self._draw_seed = self._faithful_seed(rows, task, trained.choice.chance)
        self.margin_ = trained.choice.kept
        self.n_oracle_calls_ = learner.calls

        results = self._assess(portions, self._compared_models(task, trained), learner.readings)
        self._forecast(trained, results["training"].passed)
        self.proxies_ = proxies(rows, trained, self.hidden_columns_, self.deterministic)
        # A group that is ignored as small in each portion may count in the two together.
        if len(portions) > 1 and all(results.values()):
            rows = sample.measured(X)
            answers = self._answers(rows, self._mixture.read(rows), self._cells_of(sample))
            results["training and validation"] = sample.check(*answers)
        self.shortfalls_ = assessment.shortfalls(results)
        self.status_ = "met" if all(results.values()) else "not_met"
        if self.status_ != "met":
            warn(assessment.not_met(results))
        return self

    def predict_proba(
        self, X: Any, *, sensitive_features: Any = None, control_features: Any = None
    ) -> Floats:
        """The probability of each label in `classes_`, fitted to the score out of fold.

        It rises with the score, and passes one half where the decision changes. With
        `deterministic=False` it is the chance of each decision, and no estimate of risk.
        The features are read only under `group_thresholds`.
        """
        chance = self._probability(*self._read(X, sensitive_features, control_features))
        return np.column_stack([1 - chance, chance] if self._positive else [chance, 1 - chance])

    def predict(
        self,
        X: Any,
        *,
        sensitive_features: Any = None,
        control_features: Any = None,
        row_ids: Any = None,
    ) -> Any:
        """A row's decision, which is the same in every call, batch and order.

        With `deterministic=False` it is drawn by `predict_proba`. The draw comes from the seed and
        the row's values other than its sensitive features, so equal rows share it. With `row_ids`,
        such as customer numbers, it comes from the seed and the row's identifier instead.
        """
        readings, cell = self._read(X, sensitive_features, control_features)
        chance = self._mixture.chance(readings, cell)
        if row_ids is None:
            draws = self._draws(X, len(chance))
        else:
            identifiers = [as_text(value) for value in row_ids]
            if len(identifiers) != len(chance) or "" in identifiers:
                raise DataError("row_ids must have a value for each row", "pass one for each")
            draws = identifier_draws(identifiers, self._draw_seed)
        return self.classes_[((draws < chance) == self._positive).astype(int)]

    @available_if(lambda self: self.deterministic)  # type: ignore[untyped-decorator]
    def decision_function(
        self, X: Any, *, sensitive_features: Any = None, control_features: Any = None
    ) -> Floats:
        """One repeatable score. `predict` gives `classes_[1]` exactly where it is at least 0.

        A random mixture has none. The features are read only under `group_thresholds`.
        """
        readings, cell = self._read(X, sensitive_features, control_features)
        if self._calibration is None:
            raise DataError("this model was fitted with deterministic=False", "fit it again")
        lead = self._mixture.lead(readings, cell)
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
            known = np.flatnonzero(~np.isnan(sides))
            y = sides[known] == 1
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
    def _scores_are_chances(self) -> bool:
        """`check_model` reads this, and notes it."""
        return self._calibration is None

    @property
    def _positive(self) -> int:
        """The positive label's index in `classes_`. The learner's may be in the other order."""
        return self._mixture.positive ^ self._is_swapped

    def _plan(self) -> tuple[TypedPolicy, Aim]:
        """Gives the policy that judges the model, and what to train for."""
        raise NotImplementedError

    def _inspect(self, task: Task) -> None:
        """May refuse the task, or warn of it, before the first fit."""

    def _train(self, task: Task, aim: Aim, learner: Learner) -> Trained:
        """Finds the model. `task` is not crossed."""
        raise NotImplementedError

    def _split(self, X: Any, sample: TrainingSample, aim: Aim) -> dict[str, _Portion]:
        if not self.validation_fraction:
            return {"training": _Portion(sample.measured(X), Task(sample, aim))}
        held_out = sample.held_out(self.validation_fraction, self._seed)
        rows = {"training": np.flatnonzero(~held_out), "validation": np.flatnonzero(held_out)}
        samples = {name: sample.take(rows[name]) for name in rows}
        return {
            name: _Portion(taken.measured(rows_of(X, rows[name])), Task(taken, aim))
            for name, taken in samples.items()
        }

    def _fit_plain(
        self, X: Any, sample: TrainingSample, positive: int, blanking: Blanking | None
    ) -> Learner:
        """Makes the learner and its first fit, with the user's labels, which a `class_weight` may
        name. A learner that refuses them, as XGBoost does, gets 1 for the positive one and else 0.
        """
        seed = None if self.random_state is None else self._seed
        weights = sample.weight if sample.weighted else None
        reweights = sample.weighted or not self.group_thresholds

        def fit(classes: Any, index: int) -> Learner:
            self._is_swapped = index != positive
            self._learner_classes = classes, index
            labels = classes[[1 - index, index]][sample.y.astype(int)]
            learner = Learner(self.estimator, X, labels, weights, seed, blanking, reweights)
            learner.readings.of(decisions_of, learner.plain, classes, index)
            return learner

        if self.classes_.tolist() == [0, 1]:
            return fit(self.classes_, positive)
        with contextlib.suppress(ValueError):  # Any fault but the labels' comes again below.
            return fit(self.classes_, positive)
        return fit(np.array([0, 1]), 1)

    def _training(self, task: Task, learner: AnyLearner, fits_for_groups: int = 0) -> Training:
        """A task that is crossed has a crossed learner."""
        arguments = task.rates, *self._learner_classes
        candidates: ClassifierCandidates
        if self.group_thresholds:
            candidates = GroupThresholdCandidates(learner, *arguments)
        elif isinstance(learner, CrossedLearner) and self._may_blend(task, learner.uncrossed):
            candidates = BlendCandidates(learner, *arguments, fits_for_groups)
        else:
            candidates = ClassifierCandidates(learner, *arguments)
        audit = None
        if self.margin == "auto" and isinstance(learner, CrossedLearner):
            audit = Audit(task, self.audit_size, self._seed)
        margin = 0.0 if self.margin in {None, "auto"} else self.margin
        return Training(task, candidates, margin, self.deterministic, audit)

    def _may_blend(self, task: Task, learner: Learner) -> bool:
        return bool(
            self.deterministic
            and not self.group_thresholds
            and has_scores(learner.plain)
            and learner.is_refitted
            and min(task.sample.y.sum(), (1 - task.sample.y).sum()) >= 2 * LEAST_ROWS
        )

    def _compared_models(self, task: Task, trained: Trained) -> dict[str, ModelMixture]:
        candidates = trained.candidates
        models = {"result": trained.choice.model}
        if self.deterministic:
            models["mixture"] = trained.best_mixture()
        constant = MixtureMember(None, -np.inf if task.best_constant else np.inf)
        models["plain fit"] = candidates.alone(MixtureMember(candidates.learner.plain))
        models["best constant"] = candidates.alone(constant)
        return models

    def _forecast(self, trained: Trained, has_passed: bool) -> None:
        """Estimates the chance of passing the audit, and warns if it or the margin falls short."""
        choice, audit = trained.choice, trained.audit
        self.pass_chance_ = self.rows_needed_ = None
        if audit:
            candidates = trained.candidates
            scores = self._probability(candidates.readings, candidates.rates.cell)
            self.pass_chance_ = audit.chance_of_policy(choice.chance, scores, has_passed)
            is_reached = audit.chance_of_trained_rules(choice.chance) >= AIM - _DRAWN_SLACK
            if self.pass_chance_ < AIM - (_RESAMPLED_SLACK if is_reached else _DRAWN_SLACK):
                if not is_reached:
                    self.rows_needed_ = audit.rows_needed(trained.safest.chance)
                warn(audit.shortfall(self.pass_chance_, self.rows_needed_, is_reached))
        elif choice.kept < choice.asked - 1e-6:
            warn(
                f"the margin of {choice.asked:.3g} standard errors was not reached, "
                f"only {choice.kept:.3g}; small groups have wide errors, and need more rows"
            )

    def _assess(
        self, portions: Mapping[str, _Portion], models: Mapping[str, ModelMixture], seen: Readings
    ) -> dict[str, Result]:
        """Has the checker judge the `models` on each portion. `seen` reads the training rows."""
        summaries: dict[tuple[str, str], assessment.ModelSummary] = {}
        results: dict[str, Result] = {}
        for portion, (X, task) in portions.items():
            sample = task.sample
            readings = seen if portion == "training" else self._mixture.read(X)
            cell = self._cells_of(sample)
            chances = {name: model.chance(readings, cell) for name, model in models.items()}
            scores = {"plain fit": models["plain fit"].risk(readings)}
            decisions, scores["result"] = self._answers(X, readings, cell)
            results[portion] = finished(sample.check(decisions, scores["result"]))
            verdicts = {"result" if self.deterministic else "as drawn": results[portion].verdict}
            if not self.deterministic:
                chances = {"result": chances["result"], "as drawn": decisions} | chances
                if results[portion].passed:  # A lucky draw does not make up for the mixture.
                    results[f"{portion} (as expected)"] = finished(sample.check(chances["result"]))
            for name, chance in chances.items():
                verdict = verdicts.get(name) or sample.verdict(chance, scores.get(name))
                summaries[portion, name] = assessment.summary(task, chance, verdict)
            if portion == "training":
                for doubt in assessment.doubts(
                    task, chances["result"], self._draws(X, readings.count)
                ):
                    warn(doubt)
        index = pd.MultiIndex.from_tuples(summaries, names=["rows", "model"])
        self.comparison_ = pd.DataFrame(list(summaries.values()), index)
        self.deterministic_cost_ = None
        if self.deterministic:
            mixed, single = (summaries["training", name].accuracy for name in ("mixture", "result"))
            self.deterministic_cost_ = float(mixed - single)
        self.result_ = results["training"]
        self.validation_result_ = results.get("validation")
        return results

    def _cells_of(self, sample: TrainingSample) -> Ints | None:
        """Only group thresholds need each row's cell."""
        return self._finder.find_in(sample.arrays.table) if self._finder else None

    def _probability(self, readings: Readings, cell: Ints | None) -> Floats:
        if self._calibration is None:
            return self._mixture.chance(readings, cell)
        return self._calibration.probability(self._mixture.lead(readings, cell))

    def _answers(self, X: Any, readings: Readings, cell: Ints | None) -> tuple[Floats, Floats]:
        """The decisions and the scores that `check_model` would read."""
        decisions = self._draws(X, readings.count) < self._mixture.chance(readings, cell)
        return decisions.astype(float), self._probability(readings, cell)

    def _draws(self, X: Any, count: int) -> Floats:
        if self._calibration is not None:  # Every chance is 0 or 1.
            return np.zeros(count)
        return row_draws(X, self._draw_seed, self._protected)

    def _faithful_seed(self, X: Any, task: Task, chance: Floats) -> int:
        """The first seed whose draws keep the trained rules, if the mixture itself keeps them.

        A mixture at its best lies on its limits, so its draws fall on both sides of them.
        """
        chance, keys = chance[: task.rates.count], row_keys(X, self._protected)
        if task.keeps_rules(chance):
            for seed in range(self._seed, self._seed + _MOST_SEEDS):
                if task.keeps_rules((draws_from(keys, seed) < chance).astype(float)):
                    return seed
        return self._seed

    def _read(
        self, X: Any, sensitive_features: Any, control_features: Any
    ) -> tuple[Readings, Ints | None]:
        check_is_fitted(self)
        X = parameters.checked_rows(self, X, reset=False)
        cell = self._finder.find(X, sensitive_features, control_features) if self._finder else None
        return self._mixture.read(X), cell


def _calibrated(trained: Trained) -> Calibration:
    """It is fitted to the last view of the rows, which is out of fold if there are folds."""
    rates = trained.candidates.rates
    lead = trained.choice.model.lead(trained.candidates.readings, rates.cell)
    return Calibration.fitted(*(values[-rates.count :] for values in (lead, rates.y, rates.weight)))


def _needs_positive_class(policy: TypedPolicy, aim: Aim) -> bool:
    metrics = (*policy.metrics, *(aim.objective.expression.metrics if aim.objective else ()))
    reads_scores = any("y_score" in metric.kind.inputs for metric in metrics)
    return Needs(metrics, spread=False).positive_class or reads_scores
