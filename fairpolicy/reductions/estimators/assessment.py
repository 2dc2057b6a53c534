"""What to tell the user about a trained model: shortfalls, baselines and doubts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from fairpolicy._arrays import Floats, add_up
from fairpolicy.errors import printable, quoted
from fairpolicy.reductions.parameters import warn
from fairpolicy.reductions.program.task import Task
from fairpolicy.reductions.sample import TrainingSample
from fairpolicy.result import Result

_UNNAMED = re.compile(r"(sensitive|control)_feature_\d+")
_CODE = re.compile(r"-?\d+|true|false")
_MOST_SHOWN = 12
_MOST_GROUPS = 6
# A model has collapsed if it gives one decision this rarely, against that label's own share,
_RARE = 0.05
# or if its TPR is no further than this from its FPR.
_UNINFORMED = 0.02


class ModelSummary(NamedTuple):
    """A row of `comparison_`."""

    accuracy: float
    selection_rate: float
    objective: float
    verdict: str


class _Shortfall(NamedTuple):
    rows: str
    rule: str
    where: str
    verdict: str
    value: float
    limit: float
    shortfall: float
    reason: str


def shortfalls(results: Mapping[str, Result]) -> pd.DataFrame:
    """Lists each `require` that did not pass. The keys name the rows that were judged."""
    return pd.DataFrame([row for row, _ in _shortfalls(results)], columns=_Shortfall._fields)


def _shortfalls(results: Mapping[str, Result]) -> Iterator[tuple[_Shortfall, str]]:
    """Gives each shortfall with its place, as a warning names it."""
    for part, result in results.items():
        for rule in result._outcome.rules:
            if rule.level != "require" or rule.verdict == "pass":
                continue
            strata = [f"{name} = {value}" for name, value in rule.stratum.items()]
            value = np.nan if rule.value is None else rule.value
            limit = np.nan if rule.limit is None else rule.limit
            distance = abs(value - limit) if rule.verdict == "fail" else np.nan
            where = ", ".join([" * ".join(rule.grouping), *strata])
            row = _Shortfall(
                part, rule.name, where, rule.verdict, value, limit, distance, rule.reason
            )
            yield row, _place(rule.grouping, rule.decided_by[:_MOST_GROUPS], rule.stratum)


def _place(grouping: list[str], groups: list[list[str]], stratum: Mapping[str, str]) -> str:
    """Names a place as `sex * age`, or as `sex = 0 & young = true` where groups are codes."""
    places = [" * ".join(grouping)]
    if any(map(_UNNAMED.fullmatch, grouping)):
        places = [" and ".join(f"group {quoted([' & '.join(group)])}" for group in groups)]
    elif any(_CODE.fullmatch(label) for group in groups for label in group):
        named = (map(" = ".join, zip(grouping, group, strict=True)) for group in groups)
        places = ["; ".join(map(" & ".join, named))]
    for name, value in stratum.items():
        places.append(
            f"stratum {quoted([value])}" if _UNNAMED.fullmatch(name) else f"{name} = {value}"
        )
    return f" ({', '.join(filter(None, places))})" if any(places) else ""


def not_met(results: Mapping[str, Result]) -> str:
    unmet = [(row, place) for row, place in _shortfalls(results) if row.verdict != "waived"]
    lines = []
    for row, place in unmet[:_MOST_SHOWN]:
        short = f" by {row.shortfall:.3g}" if np.isfinite(row.shortfall) else ""
        verb = "fails" if row.verdict == "fail" else "is inconclusive"
        lines.append(f"{row.rule}{place} {verb}{short} on the {row.rows} rows. {row.reason}")
    if len(unmet) > _MOST_SHOWN:
        lines.append(f"and {len(unmet) - _MOST_SHOWN:,} more")
    training = results["training"]._outcome.rules
    if any("decisions_are_outcomes" in rule.obstacles for rule in training):
        lines.append(
            "the model reproduces every training label, so those rows show nothing of new people; "
            "restrain the learner, as with min_samples_leaf"
        )
    if any(_UNNAMED.match(row.where) for row, _ in unmet):
        lines.append('to see the features by name, pass sensitive_features={"sex": …, "age": …}')
    lines = lines or ["the policy has no `require` rule, so its verdict is inconclusive"]
    return "\n  ".join(["no compliant model found, though one may exist:", *map(printable, lines)])


def summary(task: Task, chance: Floats, verdict: str) -> ModelSummary:
    sample = task.sample
    return ModelSummary(
        accuracy=1 - np.average(np.abs(sample.y - chance), weights=sample.weight),
        selection_rate=np.average(chance, weights=sample.weight),
        objective=task.sign * task.values(chance)[task.objective],
        verdict=str(verdict),
    )


def _has_collapsed(sample: TrainingSample, chance: Floats) -> bool:
    rate, base = (np.average(values, weights=sample.weight) for values in (chance, sample.y))
    if not 0 < base < 1:
        return False
    tpr, fpr = sample.hit_rates(chance)
    return bool(min(rate / base, (1 - rate) / (1 - base)) < _RARE or abs(tpr - fpr) < _UNINFORMED)


def doubts(task: Task, chance: Floats, draws: Floats) -> Iterator[str]:
    """Gives the warnings about a model that are due even if it meets its policy."""
    sample, y = task.sample, task.sample.y
    if _has_collapsed(sample, chance):
        tpr, fpr = sample.hit_rates(chance)
        yield (
            f"the model has collapsed to almost a constant: it selects {tpr:.1%} of the "
            f"positives and {fpr:.1%} of the negatives. See comparison_; loosen a limit, set "
            "a floor such as `overall(tpr) >= 0.5`, or give MinimaxClassifier a bound"
        )
    elif task.has_useful_goal and task.lead(chance) < 0:
        decision = "everybody" if task.best_constant else "nobody"
        yield (
            f"the model's objective is {-task.lead(chance):.3g} worse than that of selecting "
            f"{decision}. See comparison_; loosen a limit or the margin, or train on more rows"
        )
    # Equal rows share a draw, so their luck does not average out.
    distinct, index = np.unique(draws, return_inverse=True)
    spread = np.sqrt(chance * (1 - chance))
    shared = np.linalg.norm(add_up(index, spread, len(distinct)))
    if shared > max(3 * np.linalg.norm(spread), 0.01 * len(y)):
        yield (
            "many rows have the same features and so share one random draw: the selection rate "
            f"as drawn is off the expected one by about {shared / len(y):.1%}. Pass row_ids= to "
            "predict, or leave deterministic=True"
        )


def warn_untrained(untrained: Mapping[str, str], heading: str) -> None:
    if untrained:
        lines = [printable(f"{name}: {reason}") for name, reason in untrained.items()]
        warn("\n  ".join([heading, *lines]))
