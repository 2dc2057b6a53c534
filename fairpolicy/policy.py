"""The policy that users hold."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.checking import (
    AnyDay,
    AnyPath,
    LoadedPolicy,
    check_data,
    load_policy,
    run_check,
    settings_from,
)
from fairpolicy.definitions import CompiledDefinition
from fairpolicy.errors import FairPolicyError, UnknownNameError, did_you_mean, listing
from fairpolicy.governance.digest import digest_of
from fairpolicy.inputs.roles import roles_of
from fairpolicy.inputs.settings import FLAGS, Settings
from fairpolicy.language import days
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.language.model import TypedPolicy
from fairpolicy.result import Result
from fairpolicy.results.wording import policy_title

if TYPE_CHECKING:
    from fairpolicy.governance.approval import Approval
    from fairpolicy.selection import Refit
    from fairpolicy.tools.monitor.result import Monitoring
    from fairpolicy.tools.scan.result import Scan
    from fairpolicy.tools.tradeoff.result import Tradeoff
    from fairpolicy.tools.why.result import Why

# The settings of a call that takes arrays. Its other keywords hold values, and name no columns.
_ARRAY_SETTINGS = ("threshold", "pos_label", "columns", "drop_incomplete", "date_format")


def load(path: AnyPath) -> Policy:
    """Read a policy from a file, or a built-in one by its name, such as "nyc-ll144".

    Examples
    --------
    >>> load("credit.fair").name
    'Consumer credit'
    """
    return Policy(*load_policy(path))


def parse(text: str) -> Policy:
    """Read a policy from text.

    Examples
    --------
    >>> parse('policy "Credit" require max(one_vs_all(tpr)) <= 0.05').name
    'Credit'
    """
    if not isinstance(text, str):
        problem = f"parse takes a policy's text, not a {type(text).__name__}"
        raise FairPolicyError(problem, "to read a file, use fairpolicy.load")
    return Policy(compile_policy(text))


class Policy:
    """A compiled policy. Get one from `load` or `parse`.

    `policy["score"]` is the definition of that name, as a function of a MetricFrame.

    It aggregates the frame as it is grouped, after the policy's `split` and `ignore`, and gives a
    Series for control features, for several cut-offs, or for a value a group or pair. Two policies
    are equal when their digests are.

    Examples
    --------
    >>> import fairpolicy
    >>> policy = fairpolicy.load("credit.fair")
    >>> policy.check("credit_predictions.csv").verdict
    'fail'
    """

    def __init__(self, typed: TypedPolicy, path: Path | None = None) -> None:
        self._typed = typed
        self._path = path
        self._digest = digest_of(typed.document)

    @property
    def name(self) -> str | None:
        return self._typed.name

    @property
    def version(self) -> str | None:
        return self._typed.version

    @property
    def digest(self) -> str:
        """Identifies the content: comments, layout and the spelling of numbers leave it alone."""
        return self._digest

    @property
    def metrics(self) -> dict[str, Callable[..., float]]:
        """The `metrics` for a MetricFrame: what the policy reads, and the counts behind it.

        Labels must be 0/1, -1/1 or true/false, and sample weights must go to every function. Add
        your own metrics beside them: `{**policy.metrics, "wer": function}`.
        """
        from fairpolicy.inputs.adapters.frame_building import metric_functions

        return dict(metric_functions(self._typed))

    def frame(
        self,
        *,
        sensitive_features: Any,
        y_true: Any = None,
        y_pred: Any = None,
        y_score: Any = None,
        y_baseline: Any = None,
        control_features: Any = None,
        sample_weight: Any = None,
        values: Any = None,
        metrics: Mapping[str, Callable[..., float]] | None = None,
        threshold: float | None = None,
        pos_label: object = None,
        columns: Mapping[str, str] | None = None,
        drop_incomplete: bool = False,
        date_format: str | None = None,
    ) -> Any:
        """Build a MetricFrame that can answer all of the policy.

        Series must share one index. Unknown people show as the group "(unknown)" in `by_group`.
        Where the policy decides by a cut-off or a rank, `y_score` is that column.

        Parameters
        ----------
        sensitive_features, control_features : array, Series, DataFrame or dict
            Named as the policy names them. Rows with a missing value count as unknown.
        y_true, y_pred, y_score, y_baseline, sample_weight : array-like, optional
            One value a row. Only those that the policy reads are needed.
        values : dict or DataFrame, optional
            The other columns that the policy names: its own metrics, and what its statements read.
        metrics : dict, optional
            A function of `y_true` and `y_pred` for each `metric NAME` that is no column, as a
            MetricFrame takes it. It is called for each group of each grouping.
        threshold, pos_label, columns, drop_incomplete, date_format
            As in `check`.
        """
        from fairpolicy.inputs.adapters.arrays import gather
        from fairpolicy.inputs.adapters.frame_building import build_frame

        settings = _array_settings(locals(), y_pred=None if y_pred is None else "y_pred")
        arrays = gather(
            sensitive_features,
            control_features,
            settings,
            values,
            sample_weight=sample_weight,
            y_true=y_true,
            y_pred=y_pred,
            y_score=y_score,
            y_baseline=y_baseline,
        )
        return build_frame(self._typed, arrays, metrics or {})

    def check(
        self,
        data: Any,
        *,
        y_true: str | None = None,
        y_pred: str | None = None,
        y_score: str | None = None,
        y_baseline: str | None = None,
        threshold: float | None = None,
        pos_label: object = None,
        sample_weight: str | None = None,
        count: str | int | None = None,
        selected: str | None = None,
        sensitive_features: str | Sequence[str] | None = None,
        control_features: str | Sequence[str] | None = None,
        columns: Mapping[str, str] | None = None,
        drop_incomplete: bool = False,
        sizes: Any = None,
        table: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        decimal: str | None = None,
        date_format: str | None = None,
        curves: bool = False,
        as_of: AnyDay = None,
        board: AnyPath | None = None,
    ) -> Result:
        """Judge a MetricFrame, a file, a database, or a frame of pandas, Polars, Spark or the like.

        Parameters
        ----------
        y_true, y_pred, y_score : str, optional
            The columns of labels, decisions and scores, unless they have these very names.
        y_baseline : str, optional
            Likewise the column of the decisions, 0 or 1, that `baseline()` reads.
        threshold : float, optional
            A score at or above it is a positive decision.
        pos_label : optional
            The positive class. Needed unless the classes are 0/1, -1/1 or true/false.
        sample_weight, count : str, optional
            A column of weights, and a column that says how many people each row stands for.
            `count=1` says that each row is one person, in a table that looks like counts.
        selected : str, optional
            With `count`, a column that says how many of those got a positive decision.
        sensitive_features, control_features : str or list of str, optional
            The columns of the grouping and the strata, for a policy with no `groups`.
        columns : dict, optional
            The data's name for each of the policy's, as in `{"sex": "Gender"}`.
        drop_incomplete : bool
            Count a row with a blank label, decision or score as unknown, instead of refusing it.
        sizes : dict, Series or list, optional
            Each group's size, for a MetricFrame with no `count` column.
        table : str, optional
            The table or view, if `data` is a sqlite://, duckdb:// or postgresql:// address.
        sheet, encoding, decimal : str, optional
            A workbook's sheet; a text file's encoding and its decimal mark.
        date_format : str, optional
            How dates are written, if not as ISO text, in the codes of `strptime`: "%d/%m/%Y".
        curves : bool
            Read a table's scores for the ROC curves of `to_html`, even if no rule needs them.
            For a file of up to 200,000 people that is always done.
        as_of : date, optional
            The day on which waivers and reviews are judged. Today by default.
        board : path, optional
            A board file. Raises `NotApprovedError` unless that board has approved the policy.
        """
        arguments = locals()
        settings = {name: arguments[name] for name in FLAGS}
        return check_data(
            self._loaded, data, sizes=sizes, curves=curves, as_of=as_of, board=board, **settings
        )

    def monitor(
        self, data: Any, *, as_of: AnyDay = None, board: AnyPath | None = None, **settings: Any
    ) -> Monitoring:
        """Judge each period of the policy's `monitor` statement that ended before `as_of`.

        `data` is a table, a file or a database. The other keywords are those of `check`, but for
        `sizes` and `curves`. A blank outcome is one that has not yet arrived.
        """
        from fairpolicy.tools.monitor.monitoring import monitor_data

        return monitor_data(self._loaded, data, as_of=as_of, board=board, **settings)

    def check_model(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        sensitive_features: Any,
        control_features: Any = None,
        y_baseline: Any = None,
        sample_weight: Any = None,
        values: Any = None,
        metrics: Mapping[str, Callable[..., float]] | None = None,
        threshold: float | None = None,
        pos_label: object = None,
        columns: Mapping[str, str] | None = None,
        drop_incomplete: bool = False,
        date_format: str | None = None,
        random_state: int = 0,
        as_of: AnyDay = None,
        board: AnyPath | None = None,
    ) -> Result:
        """Judge a fitted model's predictions on `X`.

        Scores come from `predict_proba`, or else `decision_function`. `random_state` seeds
        fairlearn's randomised models. The other arguments are those of `frame` and `check`. What
        the policy's statements read may also be columns of `X`.

        A step whose `predict` takes `sensitive_features`, `control_features` or `random_state` is
        given them at any depth, with metadata routing on or off. Your own wrapper must keep the
        step in an attribute, a list or a dict, and hand it the rows in their order. The model is
        left unchanged.

        A regressor's score is its prediction. Under a cut-off with `<`, `<=` or `bottom`,
        `pos_label` must name the good class unless `positive outcome` lists the classes.
        """
        from fairpolicy.inputs.adapters.models import predicted_rows

        settings = _array_settings(locals())
        features = (sensitive_features, control_features)
        vectors = {"sample_weight": sample_weight, "y_baseline": y_baseline}

        def read_predictions() -> tuple[Dataset, Layout]:
            return predicted_rows(
                self._typed,
                estimator,
                X,
                y,
                features,
                values,
                vectors,
                settings,
                random_state,
                metrics,
            ).read()

        return run_check(self._loaded, read_predictions, settings, as_of, board)

    def scan(
        self,
        data: Any,
        features: str | Sequence[str] | None = None,
        *,
        depth: int = 3,
        **settings: Any,
    ) -> Scan:
        """Look for subgroups that differ from the rest in a metric that the policy reads.

        Parameters
        ----------
        data
            As in `check`.
        features : list of str, optional
            The columns to search; by default, those that the policy groups by. One of numbers is
            cut into quartiles, unless the policy splits it.
        depth : int
            The most features that describe one subgroup.
        **settings
            The keywords of `check` that say how to read a table, such as `y_score` or `count`.
        """
        from fairpolicy.tools.scan.plan import ScanPlan
        from fairpolicy.tools.scan.result import Scan
        from fairpolicy.tools.scan.run import scan

        given = settings_from("scan", settings, without=("sensitive_features", "control_features"))
        plan = ScanPlan(self._typed, features, depth)
        return Scan(scan(plan, plan.read(data, given), given))

    def why(self, data: Any, features: str | Sequence[str] | None = None, **settings: Any) -> Why:
        """Split the gap behind each rule that does not pass, by each of some other columns.

        Parameters
        ----------
        data
            A table, a file or a database, as in `check`.
        features : list of str, optional
            By default, the columns that the policy does not read. Numbers are cut into quartiles.
        **settings
            The keywords of `check` that say how to read a table.
        """
        from fairpolicy.tools.why.result import Why
        from fairpolicy.tools.why.table import why_table

        return Why(why_table(self._typed, data, features, settings_from("why", settings)))

    def why_model(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        sensitive_features: Any,
        control_features: Any = None,
        y_baseline: Any = None,
        sample_weight: Any = None,
        values: Any = None,
        threshold: float | None = None,
        pos_label: object = None,
        columns: Mapping[str, str] | None = None,
        drop_incomplete: bool = False,
        date_format: str | None = None,
        random_state: int = 0,
    ) -> Why:
        """Attribute each gap in a fitted model's decisions to the columns of `X`.

        The parts add up to the gap, and a column that the model does not use gets none. The
        arguments are those of `check_model`.
        """
        from fairpolicy.inputs.adapters.models import predicted_rows
        from fairpolicy.tools.why.model import why_model
        from fairpolicy.tools.why.result import Why

        settings = _array_settings(locals())
        features = (sensitive_features, control_features)
        vectors = {"sample_weight": sample_weight, "y_baseline": y_baseline}
        predicted = predicted_rows(
            self._typed, estimator, X, y, features, values, vectors, settings, random_state
        )
        return Why(why_model(predicted))

    def tradeoff(
        self,
        data: Any,
        limits: str | Sequence[str | float] | None = None,
        *,
        rule: str | None = None,
        **settings: Any,
    ) -> Tradeoff:
        """Judge every cut-off on a table's scores, and find the best under each of some limits.

        Parameters
        ----------
        data
            A table, a file or a database, as in `check`. With decisions and no scores, only the
            rows that an audit needs are found.
        limits : list, optional
            Other limits for the rule, such as `[0.02, "5%"]`. By default, some near its own.
        rule : str, optional
            The name of the rule whose limit moves. By default, the first that is not met.
        **settings
            The keywords of `check` that say how to read a table. A `threshold` is today's
            cut-off, from which costs are counted.
        """
        from fairpolicy.tools.tradeoff.result import Tradeoff
        from fairpolicy.tools.tradeoff.run import tradeoff

        given = settings_from("tradeoff", settings)
        return Tradeoff(tradeoff(self._typed, data, given, limits, rule))

    def scorer(
        self,
        name: str | None = None,
        *,
        greater_is_better: bool = False,
        weighted: bool = False,
        metrics: Mapping[str, Callable[..., float]] | None = None,
        threshold: float | None = None,
        pos_label: object = None,
        columns: Mapping[str, str] | None = None,
    ) -> Callable[..., float]:
        """A scikit-learn scorer that asks for `sensitive_features` through metadata routing.

        With a `name`, it gives that definition at its worst over the groupings and strata, negated
        unless `greater_is_better`, or NaN if it is undefined in one. Without, it gives the
        verdict: 1 for a pass, 0 for inconclusive, -1 for a fail. `weighted` asks for
        `sample_weight` too, as a policy with `weigh rows by` does. `metrics` is as in `frame`.

        Under `estimate`, a named scorer gives the linear estimate. In a
        `TunedThresholdClassifierCV` the policy must read decisions and no scores, and a threshold
        at which the definition is undefined scores `-inf`.
        """
        from fairpolicy.inputs.adapters.functions import check_functions
        from fairpolicy.selection import Scorer

        if name is not None and (shape := self._definition(name).shape) is not Shape.NUMBER:
            problem = f"a scorer needs one number, and `{name}` is {shape.value}"
            raise FairPolicyError(problem, f"define an aggregation of it, such as max({name})")
        settings = {"threshold": threshold, "pos_label": pos_label, "columns": columns}
        # Bad settings are refused now, since a search would turn the error into a NaN score.
        given = Settings.among(settings | {"sample_weight": "sample_weight" if weighted else None})
        roles_of(self._typed, Needs(self._typed.metrics, False), replace(given, pos_label=None))
        check_functions(self._typed, metrics or {}, threshold)
        weighted = weighted or bool(self._typed.weight)
        stated_roles = frozenset(self._typed.whens)
        return Scorer(
            self.check_model,
            name,
            greater_is_better,
            {**settings, "metrics": metrics},
            weighted,
            stated_roles,
        )

    def refit(self, best: str = "accuracy", *, verdict: str = "policy") -> Refit:
        """A search's `refit`: the candidate with the highest `best` that passes in every fold.

        `best` and `verdict` are keys of the search's `scoring`; the second holds `scorer()`. If
        no candidate passes, the search raises a `VerdictError` whose `alternatives` lists them.
        After a search, `search.refit.alternatives(search)` gives the same record.

        It holds each candidate's parameters, mean scores, folds passed and verdict, and the
        policy's digest.
        """
        from fairpolicy.selection import Refit

        return Refit(self._digest, best, verdict)

    def explain(self) -> str:
        """The policy in plain English."""
        from fairpolicy.tools.explain.text import explain

        return explain(self._typed)

    def verify(self, board: AnyPath) -> Approval:
        """Whether the board in that file has approved this version, and if not, what is missing."""
        from fairpolicy.governance.approval import verify_policy

        return verify_policy(self._typed, self._path, board, days.today())

    @property
    def _loaded(self) -> LoadedPolicy:
        return LoadedPolicy(self._typed, self._path)

    def _definition(self, name: str) -> Expression:
        known = list(self._typed.definitions)
        if name not in known:
            hint = did_you_mean(str(name), known) or f"it defines {listing(known) or 'nothing'}"
            raise UnknownNameError(f"the policy does not define {name!r}", hint)
        return self._typed.definitions[name]

    def __getitem__(self, name: str) -> Callable[..., Any]:
        self._definition(name)
        return CompiledDefinition(self._typed, name)

    def __contains__(self, name: object) -> bool:
        return name in self._typed.definitions

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Policy) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __str__(self) -> str:
        return self._typed.document.source.text

    def __repr__(self) -> str:
        return f"<Policy {policy_title(self._typed)} {self._digest[:19]}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the text, which every later release can read."""
        source = self._typed.document.source
        return _restore, (source.text, source.file, self._path and str(self._path))

    def __deepcopy__(self, memo: object) -> Policy:
        return self


def _array_settings(keywords: Mapping[str, object], **more: object) -> Settings:
    return Settings.among({name: keywords[name] for name in _ARRAY_SETTINGS} | more)


def _restore(text: str, file: str, path: str | None) -> Policy:
    return Policy(compile_policy(text, file), Path(path) if path else None)
