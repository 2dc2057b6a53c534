"""A made-up table that passes one policy and not another, as the checker itself judges it."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import pandas as pd

from fairpolicy.data.needs import Needs
from fairpolicy.errors import DataError
from fairpolicy.governance.strictness import requirements
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.expressions import Metric
from fairpolicy.language.model import Rule, TypedPolicy
from fairpolicy.language.names import grouping_text, match_key
from fairpolicy.policy import Policy
from fairpolicy.review.scenarios import Scenario
from fairpolicy.review.search import Case, Search

MOST_CHECKS = 200
_COUNT = "number of people"
_FROM_SIZE = {"size", "inverse_size", "share"}


def counterexample(passing: TypedPolicy, other: TypedPolicy) -> dict[str, Any] | None:
    needs = Needs(passing.metrics + other.metrics, spread=False)

    def check(policy: TypedPolicy, case: Case) -> dict[str, Any]:
        table = pd.DataFrame(case.scenario.rows(needs, _COUNT))
        return Policy(policy).check(table, **_options(case), as_of=case.day).to_dict()

    def judged(policy: TypedPolicy, case: Case) -> tuple[str, str] | None:
        """The verdict and its first reason. None where the table does not suit the policy."""
        try:
            result = check(policy, case)
        except DataError as error:
            return ("refused", error.message) if _is_unexpected(case.scenario, policy) else None
        return result["verdict"], _reason(result)

    def passes(policy: TypedPolicy, case: Case) -> bool | None:
        verdict = judged(policy, case)
        return verdict and verdict[0] == "pass"

    case = Search(passing, other, passes, MOST_CHECKS).find()
    if case is None or (found := judged(other, case)) is None:
        return None
    return {
        "verdict": found[0],
        "reason": found[1],
        "day": case.day and case.day.isoformat(),
        "attributes": list(case.scenario.attributes),
        "groups": _groups(case.scenario, needs, requirements(passing) + requirements(other)),
        "rows": case.scenario.rows(needs, _COUNT),
        "options": _options(case),
    }


def _options(case: Case) -> dict[str, Any]:
    return {"count": _COUNT} | ({"sensitive_features": [*case.features]} if case.features else {})


def _is_unexpected(scenario: Scenario, policy: TypedPolicy) -> bool:
    for at, name in enumerate(scenario.attributes):
        if (expect := policy.expect_of(name)) and not policy.split_of(name):
            allowed = {"", *map(match_key, expect.values)}
            if any(match_key(cell.values[at]) not in allowed for cell in scenario.cells):
                return True
    return False


def _reason(result: dict[str, Any]) -> str:
    for rule in result["rules"]:
        if rule["level"] == "require" and rule["verdict"] == result["verdict"]:
            return f"`{rule['name']}` across {grouping_text(rule['grouping'])}: {rule['reason']}"
    return ""


def _groups(scenario: Scenario, needs: Needs, rules: list[Rule]) -> list[dict[str, Any]]:
    """Each cell's values of the metrics that the rules read, from the checker."""
    metrics: dict[Metric, None] = dict.fromkeys(m for rule in rules for m in rule.condition.metrics)
    shown = {metric.name: metric for metric in metrics if metric.name not in _FROM_SIZE}
    listing = replace(compile_policy("groups `the cell`"), definitions=dict(shown))
    numbered = tuple(cell._replace(values=(str(at),)) for at, cell in enumerate(scenario.cells))
    table = pd.DataFrame(Scenario(("the cell",), numbered).rows(needs, _COUNT))
    groups = Policy(listing).check(table, count=_COUNT).to_dict()["groups"]
    return [
        {
            "group": list(scenario.cells[int(group["group"][0])].values),
            "size": group["size"],
            "metrics": {name: group["metrics"][name] for name in shown},
        }
        for group in groups
    ]
