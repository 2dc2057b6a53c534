"""Minimax for squared error."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from fairpolicy._arrays import Floats
from fairpolicy.errors import DataError
from fairpolicy.language.compiler import compile_policy
from fairpolicy.measures.forms import Form, total
from fairpolicy.reductions.estimators.assessment import not_met
from fairpolicy.reductions.estimators.front import (
    LossVariables,
    MinimaxRecord,
    MinimaxRecordMixin,
    bound_rule,
    first_unbeaten,
)
from fairpolicy.reductions.learner.crossing import crossed_if_allowed
from fairpolicy.reductions.learner.learner import (
    AnyLearner,
    CrossedLearner,
    Learner,
    inherit_input_tags,
    transformed,
)
from fairpolicy.reductions.learner.readings import numbers_of
from fairpolicy.reductions.learner.sensitive_columns import blanking_for
from fairpolicy.reductions.parameters import (
    check_count,
    check_number,
    checked_rows,
    is_kind,
    seed_from,
    target_vector,
    warn,
)
from fairpolicy.reductions.program.program import Program
from fairpolicy.reductions.program.solver import Margin, Solver
from fairpolicy.reductions.program.task import UNSEEN_PRIORITY
from fairpolicy.reductions.program.terms import SquaredErrors, trust_in
from fairpolicy.reductions.sample import TrainingSample, finished, gather_rows
from fairpolicy.reductions.search.candidates import RegressorCandidates
from fairpolicy.reductions.search.reweighting import Reweighter

_HEADROOM = 1e-9


class MinimaxRegressor(MinimaxRecordMixin, RegressorMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Minimise the worst group's mean squared error, with ties broken by the overall one.

    The prediction is a weighted average of several fits. No group's error is higher under that
    average than under a random draw from the same fits, so nothing is randomised.

    Parameters
    ----------
    estimator : regressor
        It must take `sample_weight`; of a Pipeline or a wrapper, each step that decides must.
    bound : float, optional
        Find instead the least overall error with each group's at most `bound`.
    cv : "auto", int, splitter or None, default="auto"
        As for `MinimaxClassifier`.
    hide_sensitive : bool or None, default=True
        As for `PolicyClassifier`.
    max_fits : int, default=50
        The most fits of `estimator`.
    random_state : int or RandomState, optional
        Seeds each `random_state` of `estimator` that is None.
    verbose : bool, optional
        Whether to print each fit to standard error. By default, once training has taken 10 s.

    Attributes
    ----------
    status_ : str
        "not_met" if the checker finds a group's training error above `bound`; else "met".
    result_ : fairpolicy.Result
        That check, with each group's error.
    comparison_ : pandas.DataFrame
        The `worst`, `overall` and each group's training error, for the result, the plain fit and
        the mean of y.
    group_losses_, group_weights_ : pandas.DataFrame
        A row a round and a column a group: the losses of the best random mixture so far, and the
        shares of that round's sample weights.
    cv_, kept_plain_, kept_reweighted_
        As for `MinimaxClassifier`.
    predictors_ : list
        The fits that are averaged. Of a Pipeline, the last steps.
    weights_ : numpy.ndarray
        Their weights.
    hidden_columns_ : list
        As for `PolicyClassifier`.
    n_oracle_calls_ : int
        Fits of `estimator`, all of them.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y, groups = [[0], [1]] * 4, [0, 1] * 3 + [0, 3], ["a"] * 6 + ["b"] * 2
    >>> model = MinimaxRegressor(LinearRegression()).fit(X, y, sensitive_features=groups)
    >>> round(float(model.predict([[1]])[0]), 1)  # midway, where the plain fit gives 1.5
    2.0
    """

    __metadata_request__fit = {"sensitive_features": True}  # noqa: RUF012

    def __init__(
        self,
        estimator: Any,
        *,
        bound: float | None = None,
        cv: Any = "auto",
        hide_sensitive: bool | None = True,
        max_fits: int = 50,
        random_state: Any = None,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.bound = bound
        self.cv = cv
        self.hide_sensitive = hide_sensitive
        self.max_fits = max_fits
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any, *, sensitive_features: Any = None, sample_weight: Any = None
    ) -> MinimaxRegressor:
        """Train. Several `sensitive_features` are intersected; `sample_weight` weights errors."""
        self.__dict__.pop("status_", None)
        if is_kind(self.estimator, "classifier"):
            raise DataError(
                f"{type(self.estimator).__name__} is a classifier, and this trains numbers",
                "pass a regressor, or use MinimaxClassifier",
            )
        check_number("bound", self.bound, 2.5)
        check_count("max_fits", self.max_fits, 1, 50)
        X = checked_rows(self, X, reset=True)
        target = target_vector(y, np.float64)
        policy = compile_policy(bound_rule("mse", self.bound), "<bound>")
        arrays = gather_rows(policy, X, y, target, sensitive_features, sample_weight=sample_weight)
        sample = TrainingSample(policy, arrays, classes=False)
        names = sample.group_names()
        X = sample.measured(X)
        seed = seed_from(self.random_state)
        blanking = blanking_for(X, sample, self.hide_sensitive)
        self.hidden_columns_ = blanking.names if blanking else []
        weights = sample.weight if sample.weighted else None
        given_seed = None if self.random_state is None else seed
        learner = Learner(self.estimator, X, sample.y, weights, given_seed, blanking)
        used: AnyLearner = learner
        if self.cv is not None:
            used = crossed_if_allowed(learner, sample, self.cv, self.max_fits, seed)
        self.cv_ = used.fold_count if isinstance(used, CrossedLearner) else None
        self._train(sample, used, names, seed)

        predictions = self._average(learner.readings.rows)
        plain = learner.readings.of(numbers_of, learner.plain)
        self.comparison_ = _comparison(sample, names, predictions, plain)
        self.result_ = finished(sample.check_numbers(predictions))
        self.status_ = "met" if self.result_.passed else "not_met"
        if not self.result_.passed:
            warn(not_met({"training": self.result_}))
        return self

    def predict(self, X: Any) -> Floats:
        """The weighted average of `predictors_`. It needs no sensitive feature."""
        check_is_fitted(self)
        return self._average(transformed(self._transformers, checked_rows(self, X, reset=False)))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "status_")

    def __sklearn_tags__(self) -> Any:
        return inherit_input_tags(super().__sklearn_tags__(), self.estimator)

    def _average(self, rows: Any) -> Floats:
        predictions = [numbers_of(model, rows) for model in self.predictors_]
        return np.asarray(self.weights_ @ predictions)

    def _train(
        self, sample: TrainingSample, learner: AnyLearner, names: list[str], seed: int
    ) -> None:
        plain = learner.readings.of(numbers_of, learner.plain)
        errors = _scaled_errors(sample, plain, views=2 if self.cv_ else 1)
        candidates = RegressorCandidates(learner, errors)
        shares = errors.mass / sample.weight.sum()
        shares[: -len(names)] = 0  # The goals are those of the last view.
        program, variables = self._program(sample, shares, errors.scale)
        solver = Solver(program)
        margin = Margin.none(program)

        reweighter = Reweighter(candidates, solver, shares, self.max_fits, self.verbose)
        if reweighter.can_fit:
            reweighter.respond(errors.row_weights(np.ones(len(shares))))
        simple = list(candidates.fits)
        reweighter.warm_up(margin)
        reweighter.improve(margin)
        weights = solver.solve(candidates.columns, margin).weights
        models = [candidates.members[index].model for index in np.flatnonzero(weights)]
        weights = weights[weights > 0]

        kept = None
        if self.cv_:
            average = weights @ [learner.readings.of(numbers_of, model) for model in models]
            predictions = [learner.readings.of(numbers_of, model) for model in simple]
            kept = first_unbeaten(solver, margin, errors, predictions, average, seed)
        self.kept_plain_, self.kept_reweighted_ = kept == 0, kept == 1
        self.predictors_ = models if kept is None else [simple[kept]]
        self.weights_ = weights if kept is None else np.ones(1)
        self._transformers = learner.transformers
        self.n_oracle_calls_ = learner.calls
        self._record = MinimaxRecord(
            candidates, solver, margin, names, variables, errors.terms(plain), errors.scale
        )
        self.group_weights_ = self._record.weights

    def _program(
        self, sample: TrainingSample, shares: Floats, scale: float
    ) -> tuple[Program, LossVariables]:
        """Its terms are each group's loss in each view, and `shares` weights the overall loss."""
        program = Program()
        groups = int(sample.cell.max()) + 1
        losses = [program.term() for _ in shares]
        everybody = total(loss * share for loss, share in zip(losses, shares, strict=True))
        estimates = losses[-groups:]
        by_group = dict(enumerate(program.terms))
        if self.cv_:
            for group in range(groups):
                trust = trust_in(sample.weight[sample.cell == group])
                estimates[group] = estimates[group] * trust + everybody * (1 - trust)
            by_group = {group: program.largest([loss]) for group, loss in enumerate(estimates)}
        worst = program.largest(estimates)
        overall = program.largest([everybody])
        if self.bound is None:
            program.finish(worst, overall)
        else:
            limit = Form(_HEADROOM - self.bound / scale, spare=_HEADROOM)
            for view, start in enumerate(range(0, len(losses), groups)):
                in_view = losses[start : start + groups]
                program.require([loss + limit for loss in in_view], UNSEEN_PRIORITY**view)
            program.finish(overall)
        return program, LossVariables(worst, overall, by_group)


def _scaled_errors(sample: TrainingSample, plain: Floats, views: int) -> SquaredErrors:
    """The solver's tolerances are absolute, so losses are counted in the plain fit's worst."""
    worst = SquaredErrors(sample.y, sample.cell, sample.weight, views).terms(plain).max()
    return SquaredErrors(sample.y, sample.cell, sample.weight, views, scale=float(worst) or 1.0)


def _comparison(
    sample: TrainingSample, names: list[str], result: Floats, plain: Floats
) -> pd.DataFrame:
    errors = SquaredErrors(sample.y, sample.cell, sample.weight)
    mean = np.full(len(sample.y), np.average(sample.y, weights=sample.weight))
    losses = np.array([errors.terms(predictions) for predictions in (result, plain, mean)])
    return pd.DataFrame(
        np.column_stack([losses.max(axis=1), losses @ errors.mass / errors.mass.sum(), losses]),
        pd.Index(["result", "plain fit", "best constant"], name="model"),
        ["worst", "overall", *names],
    )
