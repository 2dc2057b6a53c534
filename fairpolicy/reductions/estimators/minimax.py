"""Minimax for classifiers: a policy of one loss, written for the user."""

from dataclasses import replace
from typing import Any, Literal

from fairpolicy.errors import DataError, PolicyError, quoted
from fairpolicy.language import expressions as ex
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.model import Objective, TypedPolicy
from fairpolicy.reductions.estimators.classifier import MixtureClassifier
from fairpolicy.reductions.estimators.front import (
    LossVariables,
    MinimaxRecord,
    MinimaxRecordMixin,
    bound_rule,
    first_unbeaten,
)
from fairpolicy.reductions.learner.crossing import crossed, crossed_if_allowed
from fairpolicy.reductions.learner.learner import AnyLearner, CrossedLearner, Learner
from fairpolicy.reductions.learner.mixture import MixtureMember
from fairpolicy.reductions.parameters import check_number
from fairpolicy.reductions.program.task import OVERALL_ERROR, Aim, Task
from fairpolicy.reductions.search.training import Choice, Trained

_HIGHER_IS_BETTER = {"accuracy", "balanced_accuracy", "tpr", "tnr"}
_LOSSES = (
    'use a loss of the decisions, such as "error_rate", "1 - balanced_accuracy", "fnr" or '
    '"cost(fp = 5, fn = 1)"; for squared error, use MinimaxRegressor'
)


class MinimaxClassifier(MinimaxRecordMixin, MixtureClassifier):
    """Minimise the worst group's loss, with ties broken by the overall loss.

    A constant decision has no false positives, or no false negatives. So for a loss that counts
    only one kind of error, give a `bound`; the overall loss is then the error rate.

    With folds, each group's loss is shrunk as if it had 30 more average rows. The plain fit, or
    else the fit that weights each group alike, is kept unless the model beats it in 97.5% of
    resamples. Each round then takes a fit more for each fold.

    Parameters
    ----------
    estimator : classifier
        It must take `sample_weight`; of a Pipeline or a wrapper, each step that decides must.
    loss : str, default="error_rate"
        An expression of the policy language with a value a group, such as "fpr" or
        "cost(fp = 5, fn = 1)".
    bound : float, optional
        Find instead the least overall loss with each group's at most `bound`.
    cv : "auto", int, splitter or None, default="auto"
        The folds on which models are chosen. "auto" takes two or three, from 100 rows and if
        `max_fits` allows two rounds. None chooses on the training rows themselves.
    pos_label, validation_fraction, deterministic, group_thresholds, max_fits, random_state, verbose
        As for `PolicyClassifier`.
    hide_sensitive, audit_size
        As for `PolicyClassifier`.
    margin : float or "auto", optional
        Tightens `bound`, as it does the limits of `PolicyClassifier`.

    Attributes
    ----------
    status_ : str
        "met" if the checker finds each group's loss defined, and at most `bound` if there is one.
    group_losses_, group_weights_ : pandas.DataFrame
        A row a round and a column a group: the losses of the best mixture so far, and the shares
        of that round's sample weights. Round 1 is the plain fit, and round 2 weights each group
        alike. With folds, these losses and those of `pareto_front` are the out-of-fold estimates.
    cv_ : int or None
        The number of folds.
    kept_plain_, kept_reweighted_ : bool
        Whether the folds showed no gain over the fit of round 1, or of round 2, so that it is kept.
    comparison_ : pandas.DataFrame
        As for `PolicyClassifier`; `objective` is the worst group's loss.
    result_, validation_result_, shortfalls_, margin_, deterministic_cost_, n_oracle_calls_
        As for `PolicyClassifier`.
    hidden_columns_, proxies_, pass_chance_, rows_needed_
        As for `PolicyClassifier`.
    classes_ : numpy.ndarray

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X, y = [[0], [0], [0], [1], [2]], [1, 1, 0, 1, 0]
    >>> model = MinimaxClassifier(DecisionTreeClassifier(), random_state=0)
    >>> model.fit(X, y, sensitive_features=list("aabab")).group_losses_.iloc[-1].round(3).tolist()
    [0.286, 0.286]
    """

    def __init__(
        self,
        estimator: Any,
        loss: str = "error_rate",
        bound: float | None = None,
        *,
        pos_label: Any = None,
        cv: Any = "auto",
        margin: float | Literal["auto"] | None = None,
        audit_size: int | None = None,
        validation_fraction: float | None = None,
        deterministic: bool = True,
        group_thresholds: bool = False,
        hide_sensitive: bool | None = True,
        max_fits: int = 50,
        random_state: Any = None,
        verbose: bool | None = None,
    ) -> None:
        self.estimator = estimator
        self.loss = loss
        self.bound = bound
        self.pos_label = pos_label
        self.cv = cv
        self.margin = margin
        self.audit_size = audit_size
        self.validation_fraction = validation_fraction
        self.deterministic = deterministic
        self.group_thresholds = group_thresholds
        self.hide_sensitive = hide_sensitive
        self.max_fits = max_fits
        self.random_state = random_state
        self.verbose = verbose

    def _plan(self) -> tuple[TypedPolicy, Aim]:
        check_number("bound", self.bound, 0.3)
        if self.margin and self.bound is None:
            raise DataError("a margin tightens the bound, and there is none", "set bound=")
        loss = _compile_loss(self.loss)
        policy = compile_policy(bound_rule(self.loss, self.bound), "<loss>")
        worst = ex.Aggregation("max", (loss,), text=f"max({loss.text})")
        aim = Aim(
            (),
            Objective("minimize", worst, ()),
            _overall(loss),
            watched=loss,
            shrunk=self.cv is not None,
            advice=_LOSSES,
        )
        if self.bound is not None:
            aim = replace(aim, rules=policy.rules, overall_first=True)
        return policy, aim

    def _inspect(self, task: Task) -> None:
        if task.sample.layout.strata:
            raise DataError(
                "MinimaxClassifier has no strata", "pass those features as sensitive_features"
            )
        task.sample.group_names()  # This refuses rows whose group is unknown.

    def _train(self, task: Task, aim: Aim, learner: Learner) -> Trained:
        even_weights = task.rates.row_weights(task.watched_prices)
        used: AnyLearner = learner
        if self.cv is None and self.margin == "auto":
            used = crossed(learner, task.sample, "auto", self.max_fits, self._seed)
        elif self.cv is not None:
            used = crossed_if_allowed(learner, task.sample, self.cv, self.max_fits, self._seed)
        if used is not learner:
            task = Task(task.sample, aim, crossed=True)
        self.cv_ = used.fold_count if isinstance(used, CrossedLearner) else None
        training = self._training(task, used)
        candidates = training.candidates
        if self.group_thresholds:
            trained = training.choose()
            simple = [learner.plain]
        else:
            reweighter = training.reweighter(self.max_fits, self.verbose)
            if reweighter.can_fit:
                reweighter.respond(task.in_each_view(even_weights))
            simple = list(candidates.fits)
            trained = training.reweight_and_choose(reweighter)
        solver, margin = trained.solver, trained.margin
        models = [candidates.alone(MixtureMember(fit)) for fit in simple]
        chances = [model.chance(candidates.readings) for model in models]
        kept = None
        if self.cv is not None and self.cv_:
            kept = first_unbeaten(
                solver, margin, task.rates, chances, trained.choice.chance, self._seed
            )
        self.kept_plain_, self.kept_reweighted_ = kept == 0, kept == 1
        if kept is not None:
            choice = Choice(models[kept], chances[kept], margin.size, margin.size)
            trained = trained._replace(choice=choice)
        names = task.sample.group_names()
        variables = LossVariables(task.objective, task.overall, task.watched)
        self._record = MinimaxRecord(
            candidates, solver, margin, names, variables, task.rates.terms(chances[0])
        )
        self.group_weights_ = self._record.weights
        return trained


def _compile_loss(text: Any) -> ex.Expression:
    if not isinstance(text, str):
        raise DataError(f"the loss must be text, not {type(text).__name__}", _LOSSES)
    try:
        policy = compile_policy(f"q = {text}", "<loss>")  # No misspelt loss is like this name.
    except PolicyError as error:
        is_misspelt = (error.hint or "").startswith("did you mean")
        hint = f"{error.hint} Or {_LOSSES}" if is_misspelt else _LOSSES
        raise DataError(f"the loss {quoted([text])} is not valid: {error.message}", hint) from None
    loss = policy.definitions["q"]
    if len(policy.document.statements) > 1 or loss.shape is not ex.Shape.GROUP:
        raise DataError(f"the loss {quoted([text])} is not one value a group", _LOSSES)
    if isinstance(loss, ex.Metric) and loss.name in _HIGHER_IS_BETTER:
        raise DataError(f"`{loss.name}` is no loss: higher is better", f'use "1 - {loss.name}"')
    return loss


def _overall(loss: ex.Expression) -> ex.Expression:
    """The loss over all rows; but the error rate where that has no meaning, or ignores an error."""
    has_overall = all(
        isinstance(node, ex.Metric | ex.Number | ex.Arithmetic) for node in ex.walk(loss)
    )
    errors: set[str] = set()
    for metric in loss.metrics:
        if metric.costs:
            errors |= {kind for kind, cost in zip(("fp", "fn"), metric.costs, strict=True) if cost}
        else:
            tallies = metric.kind.tallies
            errors |= {"fp", "fn"} if "wrong" in tallies else set(tallies)
    if has_overall and {"fp", "fn"} <= errors:
        return ex.Overall(loss, text=f"overall({loss.text})")
    return OVERALL_ERROR
