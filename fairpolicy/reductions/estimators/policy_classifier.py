"""Training straight to a policy."""

from typing import Any, Literal

import numpy as np

from fairpolicy.errors import DataError
from fairpolicy.language.model import TypedPolicy
from fairpolicy.reductions.estimators.assessment import warn_untrained
from fairpolicy.reductions.estimators.classifier import MixtureClassifier
from fairpolicy.reductions.learner.crossing import NoFolds, crossed
from fairpolicy.reductions.learner.learner import AnyLearner, Learner
from fairpolicy.reductions.learner.mixture import Blend
from fairpolicy.reductions.parameters import typed_policy, warn
from fairpolicy.reductions.program.task import Aim, Task
from fairpolicy.reductions.search.blending import BlendCandidates
from fairpolicy.reductions.search.training import Trained


class PolicyClassifier(MixtureClassifier):
    """Train a classifier to meet a policy's `require` rules, at its objective's best.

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
    margin : "auto", float or None, default="auto"
        "auto" aims to pass nine audits of new rows in ten, and for that gives up at most half of
        the model's lead over the best constant. A number tightens each limit by so many standard
        errors, and None by none. Either comes on top of what a policy's `confidence` needs.
    audit_size : int, optional
        The rows of such an audit. By default, a third as many as are trained on.
    validation_fraction : float, optional
        The share of each group and label to keep out of training. Those rows must pass too.
    deterministic : bool, default=True
        Give one repeatable score, `decision_function`. False gives a random mixture.
    estimate_groups : bool, default=False
        Whether that score may add multiples of each group's chance, as estimated from X. That can
        raise legal questions of its own. False does not rule out proxies: see `proxies_`.
    group_thresholds : bool, default=False
        Fit once, and set thresholds for each group. Prediction then needs the sensitive features.
    hide_sensitive : bool or None, default=True
        For columns of X that spell out a sensitive feature, by name or as its dummies or codes.
        True gives the learner a constant in their place, and False lets it read them. With None it
        reads them, and a warning names them.
    max_fits : int, default=50
        The most fits of `estimator`.
    random_state : int or RandomState, optional
        Seeds the folds, the validation split, a mixture's draws, and each `random_state` of
        `estimator` that is None.
    verbose : bool, optional
        Whether to print each fit to standard error. By default, once training has taken 10 s.

    Attributes
    ----------
    status_ : str
        "met" if `check_model` passes on the training rows; else "not_met", with a warning.
    result_, validation_result_ : fairpolicy.Result
        That check on the training rows, and on the validation rows (or None).
    shortfalls_ : pandas.DataFrame
        Each `require` that did not pass, with its value, its limit and their distance.
    comparison_ : pandas.DataFrame
        Accuracy, selection rate, objective and verdict of the result, of the plain fit and of the
        best constant; and of the best mixture, or of a mixture's decisions as drawn.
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
    proxies_ : pandas.DataFrame
        A row for each group. `auc` is how well the model's departure from the plain fit tells that
        group from the rest: 0.5 not at all, more if it is favoured. `carried_by` gives the columns
        that carry the most of that, each with its share.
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
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> policy = fairpolicy.parse("require max(one_vs_all(selection_rate)) <= 0.1")
    >>> X, y = make_classification(4000, flip_y=0.2, random_state=0)
    >>> model = PolicyClassifier(LogisticRegression(), policy, random_state=0)
    >>> model.fit(X, y, sensitive_features=X[:, 0] > 0).status_
    'met'
    """

    def __init__(
        self,
        estimator: Any,
        policy: Any,
        *,
        pos_label: Any = None,
        margin: float | Literal["auto"] | None = "auto",
        audit_size: int | None = None,
        validation_fraction: float | None = None,
        deterministic: bool = True,
        estimate_groups: bool = False,
        group_thresholds: bool = False,
        hide_sensitive: bool | None = True,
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
        used: AnyLearner = learner
        if self.margin == "auto" or self._may_blend(task, learner):
            try:
                used = crossed(learner, task.sample, "auto", self.max_fits, self._seed)
                task = Task(task.sample, aim, crossed=True)
            except NoFolds as error:
                if self.margin == "auto":
                    warn(f"the model has no margin for new rows: {error.message}; {error.hint}")
        training = self._training(task, used, self.max_fits if self.estimate_groups else 0)
        reweighter = training.reweighter(self.max_fits, self.verbose)
        if self.group_thresholds:
            trained = training.choose()
        elif isinstance(training.candidates, BlendCandidates):
            trained = training.blend_and_choose(reweighter)
        else:
            trained = training.reweight_and_choose(reweighter)
        models = [member.model for member in trained.choice.model.members]
        self.estimates_groups_ = any(isinstance(model, Blend) and model.groups for model in models)
        return trained
