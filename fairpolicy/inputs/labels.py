"""Which labels and decisions are positive. Anything that could be misread is refused."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from fairpolicy.errors import DataError, option, quoted
from fairpolicy.inputs.values import as_text, factorize
from fairpolicy.language.names import match_key, similar_names

_TRUTH = {"true": "1", "false": "0"}
_CONVENTIONS = ({"0", "1"}, {"-1", "1"})
_ANSWERS = ({"yes", "y", "1"}, {"no", "n", "0"})
_FRACTION = re.compile(r"[+-]?\d*[.,]\d+(e[+-]?\d+)?|[+-]?\de-\d+")
_NOUNS = {"y_true": "labels", "y_pred": "decisions"}

ClassesSeen = dict[str, dict[str, str]]  # For each role, each class's spelling by its key.


def class_key(value: Any) -> str:
    key = match_key(as_text(value))
    return _TRUTH.get(key, key)


def class_keys(values: Sequence[Any]) -> np.ndarray[Any, Any]:
    raw, index = factorize(values)
    return np.array([class_key(value) for value in raw], dtype=object)[index]


def classes_in(values: Sequence[Any]) -> dict[str, str]:
    return {class_key(value): as_text(value) for value in dict.fromkeys(values)}


def positive_key(
    by_role: ClassesSeen, columns: Mapping[str, str], pos_label: object, needed: bool
) -> tuple[str | None, list[str]]:
    """The positive class's key, if one is `needed` or named, and notes on what else was seen."""

    def seen(*roles: str) -> str:
        return "; ".join(
            f"the {_NOUNS[role]} in {quoted([columns[role]])} are "
            f"{quoted(sorted(by_role[role].values()))}"
            for role in roles or by_role
        )

    for role, classes in by_role.items():
        if any(_FRACTION.fullmatch(key) for key in classes):
            raise DataError(
                f"{seen(role)}, which look like scores, not classes",
                f"name the column with {option('y_score')} and give {option('threshold')}"
                if role == "y_pred"
                else "name the column that holds each person's actual outcome",
            )
    every = {key for classes in by_role.values() for key in classes}
    conventional = any(every <= convention for convention in _CONVENTIONS)
    key = None if pos_label is None else class_key(pos_label)
    if key is None and needed:
        if not conventional:
            raise DataError(
                f"it is not clear which value is positive: {seen()}",
                f"say which with {option('pos_label')}",
            )
        key = "1"
    if key is not None and key not in every and not (conventional and key == "1"):
        raise DataError(
            f"the positive label {quoted([as_text(pos_label)])} does not occur: {seen()}",
            f"give {option('pos_label')} one of those values",
        )
    if twins := _spellings(by_role, twins_of(key)):
        raise DataError(
            f"{quoted(twins)} would not count as {quoted([as_text(pos_label)])}: {seen()}",
            "write each answer in one way",
        )
    if len(by_role) == 2 and not conventional:
        labels, decisions = (set(by_role[role]) for role in _NOUNS)
        nested = labels <= decisions or decisions <= labels
        lacks_positive = key is not None and key not in labels & decisions
        two_codings = len(labels) == len(decisions) == 2 or not labels & decisions
        alike = similar_names(labels | decisions)
        is_respelt = any(not {*names} <= labels and {*names} & labels for names in alike)
        if is_respelt or (not nested and (lacks_positive or two_codings)):
            raise DataError(
                f"labels and decisions are not written alike: {seen()}",
                "use the same values in both columns",
            )
    if key is not None and len(every) > 2:
        others = _spellings(by_role, every - {key})
        return key, [f"These values all count as not positive: {quoted(others)}."]
    if (
        len(by_role) == 2
        and not conventional
        and by_role["y_pred"].keys() - by_role["y_true"].keys()
    ):
        return key, [f"Some decisions can never be right: {seen()}."]
    return key, []


def twins_of(key: str | None) -> set[str]:
    """The keys of the other spellings of an answer, such as Y beside Yes."""
    return {twin for answers in _ANSWERS if key in answers for twin in answers if twin != key}


def _spellings(by_role: ClassesSeen, keys: set[str]) -> list[str]:
    return sorted({classes[key] for classes in by_role.values() for key in keys & classes.keys()})
