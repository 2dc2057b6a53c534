"""What each limit costs if the model is trained to it, by cross-validation."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from fairpolicy._arrays import Floats, Mask
from fairpolicy.errors import DataError, did_you_mean
from fairpolicy.inputs.adapters.models import rows_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.variants import Variants
from fairpolicy.judge.verdicts import PASS
from fairpolicy.policy import Policy
from fairpolicy.reductions import parameters
from fairpolicy.reductions.estimators.policy_classifier import PolicyClassifier
from fairpolicy.reductions.labels import labelled
from fairpolicy.reductions.learner.folds import dealt
from fairpolicy.reductions.learner.learner import Learner, transformed
from fairpolicy.reductions.learner.readings import decisions_of
from fairpolicy.reductions.parameters import TrainingWarning
from fairpolicy.reductions.sample import TrainingSample
from fairpolicy.reductions.search.reweighting import Progress
from fairpolicy.tools.tradeoff.limits import moved_limit
from fairpolicy.tools.tradeoff.records import Choice, Limit
from fairpolicy.tools.tradeoff.result import Tradeoff
from fairpolicy.tools.tradeoff.run import add_headings, record_of
from fairpolicy.tools.tradeoff.settings import (
    FEWEST_ERRORS,
    SettingTable,
    needs_for,
    with_objective,
)

_INPUTS = ("sensitive_features", "control_features", "sample_weight", "values")


def tradeoff(
    estimator: Any,
    policy: Any,
    X: Any,
    y: Any,
    *,
    sensitive_features: Any = None,
    control_features: Any = None,
    sample_weight: Any = None,
    values: Any = None,
    limits: str | Sequence[str | float] | None = None,
    rule: str | None = None,
    cv: int = 3,
    n_jobs: int | None = None,
    random_state: Any = None,
    verbose: bool | None = None,
    **options: Any,
) -> Tradeoff:
    """Train a `PolicyClassifier` to each limit, and compare them on rows that they did not see.

    Each verdict is that of all folds' decisions together. Costs and changes are counted from the
    plain estimator, which is cross-validated alike.

    Parameters
    ----------
    estimator, policy
        As for `PolicyClassifier`.
    X, y, sensitive_features, control_features, sample_weight, values
        As for its `fit`.
    limits, rule
        As for `Policy.tradeoff`.
    cv : int, default=3
        The number of folds.
    n_jobs : int, optional
        How many models are trained at once, as in scikit-learn.
    random_state : int or RandomState, optional
        Seeds the folds and the training.
    verbose : bool, optional
        Whether to print each model to standard error. By default, once 10 s have passed.
    **options
        Further options of `PolicyClassifier`, such as `pos_label` or `margin`.

    Examples
    --------
    >>> import fairpolicy
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> policy = fairpolicy.parse("require max(one_vs_all(selection_rate)) <= 0.1")
    >>> X, y = make_classification(900, flip_y=0.2, random_state=0)
    >>> costs = tradeoff(LogisticRegression(), policy, X, y, sensitive_features=X[:, 0] > 0,
    ...                  limits=[0.2], random_state=0)
    >>> costs.limits[0]["verdict"]
    'pass'
    """
    known = PolicyClassifier(estimator, policy).get_params(deep=False)
    if unknown := sorted(options.keys() - known.keys()):
        hint = did_you_mean(unknown[0], list(known)) or "see help(PolicyClassifier)"
        raise DataError(f"PolicyClassifier has no option {unknown[0]}", hint)
    parameters.check_count("cv", cv, 2, 3)
    parameters.refuse_regressor(estimator)
    typed = parameters.typed_policy(policy)
    if scored := [each.name for each in typed.metrics if "y_score" in each.kind.inputs]:
        raise DataError(
            f"`{scored[0]}` reads scores, and each fold's model has a scale of its own",
            "compare the limits under a copy of the policy without that rule",
        )
    if not (moved := moved_limit(typed, rule)):
        raise DataError("no `require` has a number as its limit", "add one, and give other limits")
    moved.limits(limits if rule or len(typed.requirements) == 1 else None)  # before any fit
    X, seed = parameters.as_rows(X), parameters.seed_from(random_state)
    inputs = sensitive_features, control_features, sample_weight, values
    arrays, classes, positive, _ = labelled(typed, X, y, inputs, options.get("pos_label"), True)
    sample = TrainingSample(typed, arrays)
    fold = dealt(
        sample.for_all(sample.kinds.astype(float) + 1).astype(np.intp), cv, seed, sample.units
    )
    job = _Job(
        estimator, X, y, dict(zip(_INPUTS, inputs, strict=True)), classes[positive], seed, options
    )

    objective = typed.objective or FEWEST_ERRORS
    needs, layout = needs_for(typed, objective), with_objective(sample.layout, objective)
    # The learner gets the user's labels, which a `class_weight` may name.
    names = classes[[1 - positive, positive]]
    plain = _plain_decisions(
        estimator, sample.measured(X), sample, sample.measured(fold), seed, names
    )
    base = sample.judgement(plain, needs, layout)
    unmet = (ruling.number for ruling in base.rulings if ruling.verdicts != {PASS})
    moved = moved_limit(typed, rule, unmet) or moved
    asked = moved.limits(limits)
    policies = [moved.policy_at(limit) for limit in asked]
    is_measured = sample.for_all(np.ones(len(sample.y))) == 1
    jobs = (
        delayed(job.run)(Policy(each), fold != held, (fold == held) & is_measured)
        for each in policies
        for held in range(cv)
    )
    progress, fits = Progress(len(policies) * cv, verbose, "model"), []
    for fit in Parallel(n_jobs, return_as="generator")(jobs):
        fits.append(fit)
        progress.tell(len(fits))

    by_limit = [fits[start : start + cv] for start in range(0, len(fits), cv)]
    order = np.argsort(np.argsort(sample.measured(fold), kind="stable"))
    decisions = [np.concatenate([fit.selected for fit in own])[order] * 1.0 for own in by_limit]
    datasets = [
        *(sample.judgement(each, needs, layout).dataset for each in decisions),
        base.dataset,
    ]
    sums = {each: np.array([one.cells.sums[each] for one in datasets]) for each in base.cells.sums}
    table = SettingTable(Variants(base, sums, lambda index: datasets[index].cells), objective)
    record = record_of(base, Settings())
    record.evidence.data["source"] = f"{cv} folds of {type(estimator).__name__}"
    record.reference = "the plain model"
    add_headings(record, table, moved)
    for index, (limit, changed_policy) in enumerate(zip(asked, policies, strict=True)):
        verdict = Judgement(changed_policy, datasets[index], base.layout, base.day).verdict
        people = decisions[index].sum(), (decisions[index] != plain).sum()
        setting = table.setting(index, None, verdict, people, reference=len(asked))
        line = moved.line_of(changed_policy)
        chances = [fit.pass_chance for fit in by_limit[index] if fit.pass_chance is not None]
        record.retrained.append(setting)
        record.choices.append(Choice(limit, line, verdict[0] * len(asked), index))
        record.limits.append(Limit.of(limit, setting, verdict, [line]))
        record.limits[-1].pass_chance = float(np.mean(chances)) if chances else None
        if missed := sum(not fit.is_met for fit in by_limit[index]):
            record.notes.append(
                f"At the limit {limit:g}, {missed} of {cv} models fail on their own rows."
            )
    return Tradeoff(record)


class _Fit(NamedTuple):
    selected: Mask
    pass_chance: float | None
    is_met: bool


@dataclass(frozen=True)
class _Job:
    """What a worker needs to train on some rows and decide on others."""

    estimator: Any
    X: Any
    y: Any
    inputs: dict[str, Any]
    positive: Any
    seed: int
    options: dict[str, Any]

    def run(self, policy: Policy, is_trained: Mask, is_tested: Mask) -> _Fit:
        model = PolicyClassifier(self.estimator, policy, random_state=self.seed, verbose=False)
        trained, tested = np.flatnonzero(is_trained), np.flatnonzero(is_tested)
        # The table reports what these would warn of.
        with warnings.catch_warnings(action="ignore", category=TrainingWarning):
            inputs = rows_of(self.inputs, trained)
            model.set_params(**self.options).fit(
                rows_of(self.X, trained), rows_of(self.y, trained), **inputs
            )
        features = rows_of({name: self.inputs[name] for name in _INPUTS[:2]}, tested)
        selected = model.predict(rows_of(self.X, tested), **features) == self.positive
        return _Fit(selected, model.pass_chance_, model.status_ == "met")


def _plain_decisions(
    estimator: Any, X: Any, sample: TrainingSample, fold: Any, seed: int, names: Any
) -> Floats:
    labels, decisions = names[sample.y.astype(int)], np.zeros(len(sample.y))
    for held in np.unique(fold):
        trained, tested = np.flatnonzero(fold != held), np.flatnonzero(fold == held)
        weights = sample.weight[trained] if sample.weighted else None
        learner = Learner(
            estimator, rows_of(X, trained), labels[trained], weights, seed, None, sample.weighted
        )
        rows = transformed(learner.transformers, rows_of(X, tested))
        decisions[tested] = decisions_of(learner.plain, rows, names, 1)
    return decisions
