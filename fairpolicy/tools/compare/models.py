"""Finds the models in what the caller gives, and checks each."""

import inspect
import os
from collections.abc import Mapping, Sequence
from typing import Any

from fairpolicy.errors import DataError, FairPolicyError, did_you_mean, quoted, without_password
from fairpolicy.inputs.settings import FLAGS, Settings
from fairpolicy.policy import Policy, load
from fairpolicy.result import Result
from fairpolicy.results.check import Check
from fairpolicy.tools.compare.result import Comparison
from fairpolicy.tools.compare.study import study_of

_Columns = str | Sequence[str] | None
_Model = tuple[Any, dict[str, str]]  # its data, and the column of each role
_MOST_MODELS = 500
_HOW = (
    "name several columns (--y-pred a --y-pred b, or y_pred=[…] in Python), several files, or in "
    "Python a dict from names to tables or frames"
)


def compare(
    policy: Policy | str | os.PathLike[str],
    data: Any,
    *,
    y_pred: _Columns = None,
    y_score: _Columns = None,
    baseline: str | None = None,
    **settings: Any,
) -> Comparison:
    """Check several models, and rank them under the policy's design and a panel of others.

    Parameters
    ----------
    policy : Policy, path or name
    data : table, list of paths, or dict
        One table with a column a model; or a file a model; or a dict from each model's name to
        its table, its MetricFrame, or the `Result` of checking it against this policy.
    y_pred, y_score : str or list of str, optional
        A list names one column a model. Two lists are paired in order.
    baseline : str, optional
        The model from which changes are counted. The first by default.
    **settings
        Passed to `Policy.check` for every model.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import fairpolicy, pandas as pd
    >>> policy = fairpolicy.parse("groups g require max(one_vs_all(selection_rate)) <= 0.1")
    >>> table = pd.DataFrame({"g": list("aabb"), "old": [1, 1, 1, 0], "new": [1, 0, 1, 0]})
    >>> compare(policy, table, y_pred=["old", "new"]).verdicts
    {'old': 'fail', 'new': 'pass'}
    """
    policy = policy if isinstance(policy, Policy) else load(policy)
    known = inspect.signature(policy.check).parameters
    for name in settings.keys() - known.keys():
        raise FairPolicyError(f"compare has no setting {name}", did_you_mean(name, known))
    models = _models(data, {"y_pred": _names(y_pred), "y_score": _names(y_score)})
    if not 2 <= len(models) <= _MOST_MODELS:
        raise DataError(f"compare takes 2 to {_MOST_MODELS} models, and got {len(models):,}", _HOW)
    baseline = next(iter(models)) if baseline is None else str(baseline)
    if baseline not in models:
        raise DataError(
            f"the baseline {quoted([baseline])} is none of the models, {quoted(models)}",
            did_you_mean(baseline, models),
        )
    results = {
        name: _checked(policy, name, source, **settings, **columns)
        for name, (source, columns) in models.items()
    }
    checks = {name: _check_of(name, result) for name, result in results.items()}
    return Comparison(study_of(checks, baseline), results)


def _check_of(name: str, result: Result) -> Check:
    if not isinstance(result._source, Check):
        raise DataError(
            f"the result for {quoted([name])} was stored, and lacks the sums that a ranking needs",
            "give that model's table",
        )
    return result._source


def _names(columns: Any) -> list[Any]:
    if columns is None:
        return []
    many = isinstance(columns, list | tuple) or type(columns).__name__ == "Index"
    names = list(columns) if many else [columns]
    if not all(isinstance(name, str) for name in names):
        raise DataError("compare takes the names of columns, not their values", _HOW)
    return names


def _models(data: Any, roles: dict[str, list[str]]) -> dict[str, _Model]:
    sources = _sources(data)
    lists = {role: names for role, names in roles.items() if len(names) > 1}
    shared = {role: names[0] for role, names in roles.items() if len(names) == 1}
    if not lists:
        return _named([(name, (source, shared)) for name, source in sources])
    if len(sources) != 1:
        raise DataError(
            "both several tables and several columns were given",
            "give one table with a column a model, or a table a model with the same columns",
        )
    if len(set(map(len, lists.values()))) > 1:
        raise DataError(
            f"there are {len(roles['y_pred'])} columns of decisions and "
            f"{len(roles['y_score'])} of scores",
            "give one of each for every model, in the same order",
        )
    source = sources[0][1]
    if isinstance(source, str) and source == "-":
        raise DataError("standard input can be read only once", "save it to a file, and name that")
    if isinstance(source, Result):
        raise DataError("a Result has no columns to choose from", _HOW)
    return _named(
        [
            (columns[0], (source, shared | dict(zip(lists, columns, strict=True))))
            for columns in zip(*lists.values(), strict=True)
        ]
    )


def _sources(data: Any) -> list[tuple[str, Any]]:
    if isinstance(data, Mapping):
        return [(str(name), source) for name, source in data.items()]
    sources = data if isinstance(data, list | tuple) else [data]
    names = (
        os.fspath(source) if isinstance(source, str | os.PathLike) else f"model {at}"
        for at, source in enumerate(sources, 1)
    )
    return list(zip(map(without_password, names), sources, strict=True))


def _named(models: list[tuple[str, _Model]]) -> dict[str, _Model]:
    named = {}
    for name, model in models:
        if name in named:
            raise DataError(f"the model {quoted([name])} is given twice", "name each model once")
        named[name] = model
    return named


def _checked(policy: Policy, name: str, source: Any, /, **settings: Any) -> Result:
    if not isinstance(source, Result):
        try:
            return policy.check(source, **settings)
        except DataError as error:
            raise DataError(f"model {quoted([name])}: {error.message}", error.hint) from None
    if source._outcome.policy.digest != policy.digest:
        raise DataError(
            f"the result for {quoted([name])} comes from another policy",
            "check that model against this policy first",
        )
    others = [key for key, value in settings.items() if key not in FLAGS and value]
    if given := [*Settings.among(settings).given(), *others]:
        raise DataError(
            f"{given[0]}= would have no effect on the result for {quoted([name])}",
            "pass it to the check that gives the result",
        )
    return source
