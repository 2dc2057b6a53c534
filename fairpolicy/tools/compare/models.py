"""Finds the models in what the caller gives, checks each, and compares them."""

import os
from collections.abc import Mapping
from typing import Any, NamedTuple

from fairpolicy.checking import LoadedPolicy, check_data
from fairpolicy.errors import DataError, did_you_mean, quoted, without_password
from fairpolicy.governance.digest import digest_of
from fairpolicy.inputs.settings import FLAGS, Settings
from fairpolicy.result import Result
from fairpolicy.results.check import Check
from fairpolicy.tools.compare.result import Comparison
from fairpolicy.tools.compare.study import study_of

_MOST_MODELS = 500
_HOW = (
    "name several columns (--y-pred a --y-pred b, or y_pred=[…] in Python), several files, or in "
    "Python a dict from names to tables or frames"
)


class _Contender(NamedTuple):
    """A model's table, frame or Result, and which of its columns are `y_pred` and `y_score`."""

    name: str
    data: Any
    columns: dict[str, str]


def compare_models(
    policy: LoadedPolicy,
    data: Any,
    *,
    y_pred: Any = None,
    y_score: Any = None,
    baseline: str | None = None,
    **settings: Any,
) -> Comparison:
    """The arguments are those of `fairpolicy.compare`."""
    models = _models(data, {"y_pred": _column_names(y_pred), "y_score": _column_names(y_score)})
    names = _distinct_names(models)
    if not 2 <= len(models) <= _MOST_MODELS:
        raise DataError(f"compare takes 2 to {_MOST_MODELS} models, and got {len(models):,}", _HOW)
    baseline = names[0] if baseline is None else str(baseline)
    if baseline not in names:
        raise DataError(
            f"the baseline {quoted([baseline])} is none of the models, {quoted(names)}",
            did_you_mean(baseline, names),
        )
    results = {model.name: _result(policy, model, settings | model.columns) for model in models}
    checks = {name: _check_behind(name, result) for name, result in results.items()}
    return Comparison(study_of(checks, baseline), results)


def _column_names(columns: Any) -> list[str]:
    if columns is None:
        return []
    is_many = isinstance(columns, list | tuple) or type(columns).__name__ == "Index"
    names = list(columns) if is_many else [columns]
    if not all(isinstance(name, str) for name in names):
        raise DataError("compare takes the names of columns, not their values", _HOW)
    return names


def _models(data: Any, columns_by_role: dict[str, list[str]]) -> list[_Contender]:
    """Each table is a model, unless a role names several columns: then each column is one."""
    tables = _named_tables(data)
    varying = {role: names for role, names in columns_by_role.items() if len(names) > 1}
    shared = {role: names[0] for role, names in columns_by_role.items() if len(names) == 1}
    if not varying:
        return [_Contender(name, table, shared) for name, table in tables]
    if len(tables) != 1:
        raise DataError(
            "both several tables and several columns were given",
            "give one table with a column a model, or a table a model with the same columns",
        )
    if len(set(map(len, varying.values()))) > 1:
        raise DataError(
            f"there are {len(columns_by_role['y_pred'])} columns of decisions and "
            f"{len(columns_by_role['y_score'])} of scores",
            "give one of each for every model, in the same order",
        )
    _, table = tables[0]
    if isinstance(table, str) and table == "-":
        raise DataError("standard input can be read only once", "save it to a file, and name that")
    if isinstance(table, Result):
        raise DataError("a Result has no columns to choose from", _HOW)
    return [
        _Contender(columns[0], table, shared | dict(zip(varying, columns, strict=True)))
        for columns in zip(*varying.values(), strict=True)
    ]


def _named_tables(data: Any) -> list[tuple[str, Any]]:
    if isinstance(data, Mapping):
        return [(str(name), table) for name, table in data.items()]
    tables = data if isinstance(data, list | tuple) else [data]
    named = []
    for number, table in enumerate(tables, 1):
        name = os.fspath(table) if isinstance(table, str | os.PathLike) else f"model {number}"
        named.append((without_password(name), table))
    return named


def _distinct_names(models: list[_Contender]) -> list[str]:
    seen = set()
    for model in models:
        if model.name in seen:
            problem = f"the model {quoted([model.name])} is given twice"
            raise DataError(problem, "name each model once")
        seen.add(model.name)
    return [model.name for model in models]


def _result(policy: LoadedPolicy, model: _Contender, settings: Mapping[str, Any]) -> Result:
    """Checks the model, unless the caller has done so."""
    name = model.name
    if not isinstance(model.data, Result):
        try:
            return check_data(policy, model.data, **settings)
        except DataError as error:
            raise DataError(f"model {quoted([name])}: {error.message}", error.hint) from None
    if model.data._outcome.policy.digest != digest_of(policy.typed.document):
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
    return model.data


def _check_behind(name: str, result: Result) -> Check:
    if not isinstance(result._source, Check):
        raise DataError(
            f"the result for {quoted([name])} was stored, and lacks the sums that a ranking needs",
            "give that model's table",
        )
    return result._source
