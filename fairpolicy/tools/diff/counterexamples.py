"""A made-up table that passes one policy and not another, as the checker itself judges it."""

from dataclasses import replace
from typing import Any

import pandas as pd

from fairpolicy.cells.needs import Needs
from fairpolicy.checking import LoadedPolicy, check_data
from fairpolicy.errors import DataError
from fairpolicy.inputs.roles import stated_columns, takes_pos_label
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.scope import Scope
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import FROM_SIZE
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_text
from fairpolicy.results.wording import listed
from fairpolicy.tools.diff.extracts import can_be_written, extract, lowered_cap
from fairpolicy.tools.diff.records import Counterexample, MadeUpGroup, Row
from fairpolicy.tools.diff.scenarios import COUNT, Case, Scenario
from fairpolicy.tools.diff.search import CounterexampleSearch
from fairpolicy.tools.diff.trials import dataset_of, deciding_part, is_unexpected

MOST_CHECKS = 400


def counterexample(side: str, passing: TypedPolicy, other: TypedPolicy) -> Counterexample | None:
    """What the search finds counts only once a real check agrees, on the rows that are shown."""
    if not can_be_written(passing, other):
        return None
    search = CounterexampleSearch(deciding_part(passing), deciding_part(other), MOST_CHECKS)
    filled = lowered_cap(passing, other)
    case = search.even_case() if filled else search.find()
    if case is None:
        return None
    needs = Needs(passing.metrics + other.metrics, spread=False)
    rows = extract(case.scenario.rows(needs), passing, other, filled)
    options = _check_options(case, passing, other)
    verdict, reason = _verdict_and_reason(other, case, rows, options)
    if verdict is None or verdict == "pass":
        return None
    if _verdict_and_reason(passing, case, rows, options)[0] != "pass":
        return None
    return Counterexample(
        passes=side,
        verdict=verdict,
        reason=reason,
        day=case.day.isoformat() if case.day else None,
        attributes=list(case.scenario.attributes),
        groups=_groups(case.scenario, _metrics_to_show(passing, other)),
        rows=rows,
        options=options,
    )


def _check_options(case: Case, passing: TypedPolicy, other: TypedPolicy) -> dict[str, Any]:
    """The keywords with which both policies can read the made-up table."""
    options: dict[str, Any] = {"count": COUNT}
    if case.features:
        options["sensitive_features"] = list(case.features)
    if passing.whens and all(
        takes_pos_label(policy, Needs(policy.metrics, spread=False), Settings())
        for policy in (passing, other)
    ):
        options["pos_label"] = "1"
    return options


def _verdict_and_reason(
    policy: TypedPolicy, case: Case, rows: list[Row], options: dict[str, Any]
) -> tuple[str | None, str]:
    """The verdict is "refused" where `expect` refuses the table, and None for any other error."""
    try:
        result = check_data(LoadedPolicy(policy), pd.DataFrame(rows), as_of=case.day, **options)
    except DataError as error:
        verdict = "refused" if is_unexpected(case.scenario, policy) else None
        return verdict, f"{error.message}."
    reasons = (
        f"`{rule.name}` across {grouping_text(rule.grouping)}: {rule.reason}"
        for rule in result._outcome.rules
        if rule.level == "require" and rule.verdict == result.verdict
    )
    return result.verdict, next(reasons, "")


def _metrics_to_show(passing: TypedPolicy, other: TypedPolicy) -> dict[str, Metric]:
    rules = passing.requirements + other.requirements
    metrics = [metric for rule in rules for metric in rule.condition.metrics]
    if "y_score" in stated_columns(passing):  # Then the extract's scores are not the scenario's.
        metrics = [metric for metric in metrics if "y_score" not in metric.kind.inputs]
    return {metric.name: metric for metric in metrics if metric.name not in FROM_SIZE}


def _groups(scenario: Scenario, metrics: dict[str, Metric]) -> list[MadeUpGroup]:
    """Has the checker compute the metrics of each cell, by making each cell a group."""
    by_cell = replace(compile_policy("groups `the cell`"), definitions=dict(metrics))
    cells = list(enumerate(scenario.cells))
    numbered = tuple(cell._replace(values=(str(number),)) for number, cell in cells)
    dataset, _ = dataset_of(by_cell, Case(Scenario(("the cell",), numbered), (), None))
    scope = Scope(by_cell, dataset.cells, ("the cell",))
    values = {name: listed(scope.by_group(metric)) for name, metric in metrics.items()}
    return [
        MadeUpGroup(list(cell.values), cell.people, {name: values[name][number] for name in values})
        for number, cell in cells
    ]
