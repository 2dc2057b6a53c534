"""The search as users call it."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.model_selection import ParameterGrid

from fairpolicy.errors import DataError, quoted
from fairpolicy.inputs.adapters.models import rows_of
from fairpolicy.language import days
from fairpolicy.policy import Policy, load
from fairpolicy.reductions import parameters
from fairpolicy.reductions.alternatives import words
from fairpolicy.reductions.alternatives.bench import Bench
from fairpolicy.reductions.alternatives.exploration import Exploration
from fairpolicy.reductions.alternatives.features import droppable, proxies_in
from fairpolicy.reductions.alternatives.record import AlternativesRecord, SearchDesign, status_of
from fairpolicy.reductions.alternatives.result import Alternatives
from fairpolicy.reductions.alternatives.trials import Space, Trials
from fairpolicy.reductions.alternatives.variant import Variant
from fairpolicy.reductions.estimators.policy_classifier import PolicyClassifier
from fairpolicy.reductions.learner.draws import columns_of
from fairpolicy.reductions.learner.folds import can_learn, dealt
from fairpolicy.reductions.learner.sensitive_columns import (
    column_labels,
    column_names,
    sensitive_columns,
)
from fairpolicy.reductions.sample import TrainingSample
from fairpolicy.results.evidence import software
from fairpolicy.results.outcome import Identity
from fairpolicy.results.wording import policy_title

_TRAINING = {"max_fits": 20, "verbose": False}


def search_alternatives(
    estimator: Any,
    policy: Any,
    X: Any,
    y: Any,
    *,
    sensitive_features: Any = None,
    control_features: Any = None,
    sample_weight: Any = None,
    values: Any = None,
    pos_label: Any = None,
    scoring: Any = "accuracy",
    tolerance: float = 0.01,
    drop: Any = True,
    param_grid: Any = None,
    cutoffs: Any = None,
    train: bool | Mapping[str, Any] = False,
    cv: int = 3,
    confirmation_fraction: float = 0.25,
    max_fits: int = 200,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool | None = None,
) -> Alternatives:
    """Search for a less discriminatory model that scores about as well, and record the search.

    The choice is made on validation folds, and confirmed once on rows that took no part.

    Parameters
    ----------
    estimator : classifier
        The original model. It is cloned and refitted.
    policy : fairpolicy.Policy, str or path
    X, y, sensitive_features, control_features, sample_weight, values, pos_label
        As for `PolicyClassifier`.
    scoring : str or callable, default="accuracy"
        A scikit-learn scoring. Higher is better.
    tolerance : float, default=0.01
        How far below the original's score an alternative's may be, in the score's own units.
    drop : bool or list, default=True
        The columns that may be dropped, by name or position; by default all. An inner list is
        dropped as one, as a feature's dummies should be.
    param_grid : dict or list of dict, optional
        Parameters of `estimator` to try, as for `GridSearchCV`.
    cutoffs : list of float, optional
        To try on each model's probability of the positive label, or else its `decision_function`.
        They cost no fits. If `scoring` reads scores, as "roc_auc" does, its value for the decisions
        alone must be within the tolerance too, and decides the choice.
    train : bool or dict, default=False
        Also try `PolicyClassifier(estimator, policy, max_fits=20)`. A dict gives other options.
    cv : int, default=3
        The number of validation folds.
    confirmation_fraction : float, default=0.25
        The share of each group and label that is kept for the confirming check.
    max_fits : int, default=200
        The most fits of `estimator`, all of them.
    n_jobs : int, optional
        How many models to try at once, as in joblib. It does not change the result.
    random_state : int or RandomState, optional
        Seeds the split, the folds, and each `random_state` of `estimator` that is None.
    verbose : bool, optional
        Whether to print progress to standard error. By default, once the search has taken 10 s.

    Returns
    -------
    Alternatives

    Examples
    --------
    >>> import pandas as pd
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairpolicy.reductions import search_alternatives
    >>> credit = pd.read_csv("german_credit.csv")
    >>> X, y, A = credit[["duration", "age"]], credit.risk, credit[["sex"]]
    >>> search = search_alternatives(
    ...     GaussianNB(), "demographic-parity", X, y, sensitive_features=A, random_state=0
    ... )
    >>> search.status_  # the original already passes
    'no_gain'
    """
    _check_settings(tolerance, cv, confirmation_fraction, max_fits)
    policy = load(policy) if isinstance(policy, str | os.PathLike) else policy
    if not parameters.typed_policy(policy).requirements:
        raise DataError("the policy has no `require` rule, so no model can pass it", "add one")
    scorer = _scorer(scoring)
    grid = _grid(estimator, param_grid)
    cuts = _cutoffs(cutoffs)
    seed = parameters.seed_from(random_state)
    X = parameters.as_rows(X)
    inputs = sensitive_features, control_features, sample_weight, values
    bench = Bench(policy, X, y, inputs, pos_label, bool(cuts))
    if bench.decides_by_score and (cuts or train):
        raise DataError(
            "the policy's `positive decision` sets its own cut-off or rank",
            "leave out cutoffs= and train=; dropped features and param_grid follow that statement",
        )

    held_out = bench.sample.held_out(confirmation_fraction, seed, "confirmation_fraction")
    rows, kept_back = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    sample = bench.sample.take(rows)
    seen = sample.measured(rows_of(X, rows))
    fold = _folds(sample, cv, seed)
    features = droppable(seen, drop, sample)
    original = Variant(estimator, pos_label=bench.positive, random_state=seed)
    width = len(columns_of(rows_of(X, rows[:1]))) if features else 0
    trained = _trained(train, original, policy, pos_label)
    space = Space(original, features, width, grid, cuts, trained)
    search = Exploration(Trials(bench, space, scorer, rows, fold), tolerance, max_fits, verbose)
    search.explore(n_jobs)

    chosen = search.chosen()
    given = chosen or search.nearest()
    model = search.fitted(given)
    confirmation = result = None
    if chosen:
        confirmation, result = search.confirm(chosen, model, kept_back, seed)
    scoring_name = scoring if isinstance(scoring, str) else getattr(scorer, "__name__", str(scorer))
    record = AlternativesRecord(
        status=status_of(confirmation, tolerance),
        title=policy_title(policy._typed),
        policy=Identity(policy.name, policy.version, policy.digest),
        as_of=days.today().isoformat(),
        design=SearchDesign(
            estimator=" ".join(repr(estimator).split()),
            scoring=scoring_name,
            on_decisions=bool(cuts),
            tolerance=float(tolerance),
            folds=int(cv),
            search_rows=len(rows),
            confirmation_rows=len(kept_back),
            seed=seed,
            max_fits=int(max_fits),
            fits=search.fits,
            untried=search.untried,
        ),
        chosen=chosen.number if chosen else None,
        nearest=None if chosen else given.number,
        confirmation=confirmation,
        candidates=search.candidates,
        proxies=proxies_in(seen, features, sample),
        notes=_notes(model, seen, sample),
        software=software() | {"scikit-learn": sklearn.__version__},
    )
    if record.status in {"not_found", "not_confirmed"}:
        parameters.warn(" ".join(words.findings(record)))
    return Alternatives(record, model, result)


def _check_settings(tolerance: Any, cv: Any, fraction: Any, max_fits: Any) -> None:
    # `check_number` lets None pass, and neither of these has a meaning for it.
    parameters.check_number("tolerance", "None" if tolerance is None else tolerance, 0.01)
    parameters.check_number("confirmation_fraction", fraction, 0.25, below=1)
    if not fraction:
        raise DataError("the confirming check needs rows", "try confirmation_fraction=0.25")
    parameters.check_count("cv", cv, 2, 3)
    parameters.check_count("max_fits", max_fits, 1, 200)


def _scorer(scoring: Any) -> Any:
    try:
        return get_scorer("accuracy" if scoring is None else scoring)
    except ValueError:
        raise DataError(
            f"the scoring {scoring!r} is not one that scikit-learn knows",
            'name one, such as "accuracy" or "roc_auc", or make one with make_scorer',
        ) from None


def _grid(estimator: Any, param_grid: Any) -> list[dict[str, Any]]:
    try:
        grid = [setting for setting in ParameterGrid(param_grid or {}) if setting]
        for setting in grid:
            clone(estimator).set_params(**clone(setting, safe=False))
    except (TypeError, ValueError) as error:
        hint = 'give lists by name, as in {"max_depth": [2, 4]}; in a Pipeline, "step__max_depth"'
        raise DataError(f"param_grid cannot be used: {error}", hint) from None
    return grid


def _cutoffs(cutoffs: Any) -> list[float]:
    numbers = np.ravel(() if cutoffs is None else cutoffs)
    if numbers.dtype.kind not in "iuf" or not np.isfinite(numbers).all():
        raise DataError(f"cutoffs must be numbers, not {cutoffs!r}", "try cutoffs=[0.4, 0.6]")
    return list(dict.fromkeys(map(float, numbers)))


def _trained(
    train: Any, original: Variant, policy: Policy, pos_label: Any
) -> PolicyClassifier | None:
    if train is False:
        return None
    options = {"pos_label": pos_label, "random_state": original.random_state, **_TRAINING}
    model = PolicyClassifier(original.estimator, policy, **options)
    known = model.get_params(deep=False).keys() - {"estimator", "policy", "group_thresholds"}
    if train is not True and not (isinstance(train, Mapping) and train.keys() <= known):
        raise DataError(
            f"train cannot be {train!r}",
            f"pass True, or a dict with some of {quoted(sorted(known), 20)}",
        )
    if train is not True:
        model.set_params(**train)
    parameters.check_count("the max_fits of train", model.max_fits, 1, 20)
    return model


def _folds(sample: TrainingSample, count: int, seed: int) -> Any:
    """Gives each given row's fold. The rows that are not measured are spread evenly too."""
    kinds = np.full(sample.given_count, -1)
    measured = sample.measured(np.arange(len(kinds)))
    kinds[measured] = sample.kinds
    fold = dealt(kinds, count, seed, sample.units)
    if min(sample.y.sum(), (1 - sample.y).sum()) < count or not can_learn(sample.y, fold[measured]):
        raise DataError(
            f"one label has too few rows for {count} folds", "use fewer folds, or more rows"
        )
    return fold


def _notes(model: Any, X: Any, sample: TrainingSample) -> list[str]:
    names = column_names(X)
    notes = []
    # A column is hidden by its position, or by its name.
    hidden = {*getattr(model, "dropped", ()), *getattr(model, "hidden_columns_", ())}
    read = [position for position in sensitive_columns(X, sample) if position not in hidden]
    if names:
        read = [position for position in read if names[position] not in hidden]
    if read:
        columns = quoted(column_labels(X, read), 20)
        notes.append(f"This model still reads the sensitive features, in {columns}.")
    if getattr(model, "estimates_groups_", False):
        notes.append(
            "This model's score estimates the group from other features, which can raise legal "
            "questions of its own."
        )
    return notes
