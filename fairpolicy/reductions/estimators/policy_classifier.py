"""Training straight to a policy."""

from typing import Any, Literal, NamedTuple

import numpy as np
from sklearn.frozen import FrozenEstimator

from fairpolicy.errors import DataError, printable
from fairpolicy.inputs.adapters.parts import parts_of
from fairpolicy.language.model import TypedPolicy
from fairpolicy.reductions.estimators.assessment import has_collapsed, warn_untrained
from fairpolicy.reductions.estimators.classifier import MixtureClassifier
from fairpolicy.reductions.learner.folds import usual_folds
from fairpolicy.reductions.learner.learner import CrossedLearner, Learner
from fairpolicy.reductions.learner.mixture import Blend
from fairpolicy.reductions.learner.readings import has_scores
from fairpolicy.reductions.parameters import typed_policy, warn
from fairpolicy.reductions.program.task import Aim, Task
from fairpolicy.reductions.search.blending import LEAST_ROWS, BlendCandidates, NoEstimate
from fairpolicy.reductions.search.training import Choice, Trained


class PolicyClassifier(MixtureClassifier):
    """Train a mixture of classifiers to meet a policy's `require` rules, at its objective's best.

    Rules that cannot be trained are named in a warning before the first fit. They still count
    in `status_`.

    Parameters
    ----------
    estimator : classifier
        It must take `sample_weight`; of a Pipeline or a wrapper, each step that decides must.
    policy : fairpolicy.Policy, str or path
        A policy, or what `fairpolicy.load` takes.
    pos_label : optional
        The positive label. Needed unless labels are 0/1, -1/1 or true/false, or the policy reads
        only accuracy and error.
    margin : float or "auto", optional
        Tightens each limit by this many standard errors. By default 0; for a policy with
        `confidence`, the least at which the checker passes the trained rules. "auto" aims to pass
        nine audits of new rows in ten, by out-of-fold rates.
    audit_size : int, optional
        The rows of such an audit. By default, a third as many as are trained on.
    validation_fraction : float, optional
        The share of each group and label to keep out of training. Those rows must pass too.
    deterministic : bool, default=False
        Give one repeatable score, `decision_function`, in place of a random mixture.
    estimate_groups : bool, default=True
        Whether that score may add multiples of each group's chance, as estimated from X. That can
        raise legal questions of its own. False only reweights the learner, which takes more fits.
    group_thresholds : bool, default=False
        Fit once, and set thresholds for each group. Prediction then needs the sensitive features.
    hide_sensitive : bool, optional
        For columns of X that spell out a sensitive feature, by name or as its dummies or codes.
        True gives the learner a constant in their place, and False lets it read them. By default
        it reads them, and a warning names them.
    max_fits : int, default=50
        The most fits of `estimator`.
    random_state : int or RandomState, optional
        Seeds the draws of `predict`, the validation split, and each `random_state` of
        `estimator` that is None.
    verbose : bool, optional
        Whether to print each fit to standard error. By default, once training has taken 10 s.

    Attributes
    ----------
    status_ : str
        "met" if the checker passes the expected decisions; else "not_met", with a warning.
    result_, validation_result_ : fairpolicy.Result
        That check on the training rows, and on the validation rows (or None).
    shortfalls_ : pandas.DataFrame
        Each `require` that did not pass, with its value, its limit and their distance.
    comparison_ : pandas.DataFrame
        Accuracy, selection rate, objective and verdict of the result, of its decisions as drawn,
        of the plain fit and of the best constant.
    untrained_rules_ : dict
        Each rule that was checked but not trained, with the reason.
    margin_ : float
        The margin that was reached.
    pass_chance_ : float or None
        Under `margin="auto"`, the estimated chance of passing the audit.
    rows_needed_ : int or None
        Where small groups keep that chance low, about how many training rows would raise it to
        90%, if the audit grew in proportion.
    estimates_groups_ : bool
        Whether the fitted score estimates the group.
    deterministic_cost_ : float or None
        The training accuracy that `deterministic` gave up.
    hidden_columns_ : list
        The names, or else the positions, of the columns that `hide_sensitive` hid.
    n_oracle_calls_ : int
        Fits of `estimator`, all of them.
    classes_ : numpy.ndarray

    Examples
    --------
    >>> import fairpolicy
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> policy = fairpolicy.parse("require max(one_vs_all(selection_rate)) <= 0.1")
    >>> X, y = [[row] for row in range(8)], [1, 1, 1, 0, 1, 0, 0, 0]
    >>> model = PolicyClassifier(DecisionTreeClassifier(), policy, random_state=0)
    >>> model.fit(X, y, sensitive_features=list("aaaabbbb")).status_
    'met'
    """

    def __init__(
        self,
        estimator: Any,
        policy: Any,
        *,
        pos_label: Any = None,
        margin: float | Literal["auto"] | None = None,
        audit_size: int | None = None,
        validation_fraction: float | None = None,
        deterministic: bool = False,
        estimate_groups: bool = True,
        group_thresholds: bool = False,
        hide_sensitive: bool | None = None,
        max_fits: int = 50,
        random_state: Any = None,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.policy = policy
        self.pos_label = pos_label
        self.margin = margin
        self.audit_size = audit_size
        self.validation_fraction = validation_fraction
        self.deterministic = deterministic
        self.estimate_groups = estimate_groups
        self.group_thresholds = group_thresholds
        self.hide_sensitive = hide_sensitive
        self.max_fits = max_fits
        self.random_state = random_state
        self.verbose = verbose

    def _plan(self) -> tuple[TypedPolicy, Aim]:
        if not isinstance(self.estimate_groups, bool | np.bool_):
            problem = f"estimate_groups must be True or False, not {self.estimate_groups!r}"
            raise DataError(problem, "False forbids a score that estimates the group")
        policy = typed_policy(self.policy)
        return policy, Aim.of(policy)

    def _inspect(self, task: Task) -> None:
        self.untrained_rules_ = task.untrained
        warn_untrained(task.untrained, "these rules are checked but not trained:")

    def _train(self, task: Task, aim: Aim, learner: Learner) -> Trained:
        """Tries a blended score where it may, and reweights the learner unless that will do."""
        crossed = self._crossed(task.sample, aim, learner) if self.margin == "auto" else None
        attempts = []
        if self._may_blend(task, learner):
            try:
                attempts.append(self._blend(*(crossed or self._crossed(task.sample, aim, learner))))
            except (NoEstimate, ValueError) as error:
                cause = printable(str(error).strip().partition("\n")[0])
                warn(f"no score could be blended, so the learner is reweighted instead: {cause}")
        if not attempts or not _merit(task, attempts[0].choice).will_do:
            attempts.append(self._search(*crossed) if crossed else self._search(task, learner))
        trained = min(attempts, key=lambda attempt: _merit(task, attempt.choice))
        models = [member.model for member in trained.choice.model.members]
        self.estimates_groups_ = any(isinstance(model, Blend) and model.groups for model in models)
        return trained

    def _may_blend(self, task: Task, learner: Learner) -> bool:
        return bool(
            self.deterministic
            and self.estimate_groups
            and not self.group_thresholds
            and has_scores(learner.plain)
            and _is_refitted(self.estimator)
            and min(task.sample.y.sum(), (1 - task.sample.y).sum()) >= 2 * LEAST_ROWS
            and self.max_fits
            >= BlendCandidates.fits_needed(task.rates, usual_folds(task.rates.count))
        )

    def _blend(self, task: Task, learner: CrossedLearner) -> Trained:
        candidates = BlendCandidates(learner, task.rates, *self._learner_classes, self.max_fits)
        return self._training(task, candidates).choose()


def _is_refitted(estimator: Any) -> bool:
    """A frozen model cannot learn the groups."""
    parts = parts_of(estimator)
    return not any(part.decides and isinstance(part.model, FrozenEstimator) for part in parts)


class _Merit(NamedTuple):
    """How a choice does on the training rows. Lower is better, in the order of the fields."""

    shortfall: float
    has_collapsed: bool
    goals: list[float]

    @property
    def will_do(self) -> bool:
        return not self.shortfall and not self.has_collapsed


def _merit(task: Task, choice: Choice) -> _Merit:
    program = task.program
    chance = choice.chance[: task.rates.count]
    values = program.evaluate(task.rates.terms(chance)[:, None], -program.spare)[:, 0].round(12)
    shortfall = values[program.shortfall]
    if task.sample.policy.confidence is not None and not task.passes_trained(chance):
        shortfall += 1
    return _Merit(shortfall, has_collapsed(task.sample, chance), values[program.goals].tolist())
