"""A made-up table that passes one policy and not another, as the checker itself judges it."""

from dataclasses import replace
from typing import Any

import pandas as pd

from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError
from fairpolicy.inputs.roles import stated_columns, takes_pos_label
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.scope import Scope
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import FROM_SIZE
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_text
from fairpolicy.policy import Policy
from fairpolicy.results.wording import listed
from fairpolicy.tools.diff.extracts import can_be_written, extract, lowered_cap
from fairpolicy.tools.diff.records import Counterexample, Group
from fairpolicy.tools.diff.scenarios import COUNT, Case, Scenario
from fairpolicy.tools.diff.search import Search
from fairpolicy.tools.diff.trials import dataset_of, deciding_part, is_unexpected

MOST_CHECKS = 400


def counterexample(side: str, passing: TypedPolicy, other: TypedPolicy) -> Counterexample | None:
    """What the search finds counts only once `Policy.check` agrees, on the rows that are shown."""
    if not can_be_written(passing, other):
        return None
    search = Search(deciding_part(passing), deciding_part(other), MOST_CHECKS)
    filled = lowered_cap(passing, other)
    if (case := search.even_case() if filled else search.find()) is None:
        return None
    needs = Needs(passing.metrics + other.metrics, spread=False)
    rows = extract(case.scenario.rows(needs), passing, other, filled)
    options: dict[str, Any] = {"count": COUNT}
    if case.features:
        options["sensitive_features"] = list(case.features)
    are_open = (takes_pos_label(p, Needs(p.metrics, False), Settings()) for p in (passing, other))
    if passing.whens and all(are_open):
        options["pos_label"] = "1"

    def judged(policy: TypedPolicy) -> tuple[str | None, str]:
        try:
            result = Policy(policy).check(pd.DataFrame(rows), as_of=case.day, **options)
        except DataError as error:
            return "refused" if is_unexpected(case.scenario, policy) else None, f"{error.message}."
        reasons = (
            f"`{rule.name}` across {grouping_text(rule.grouping)}: {rule.reason}"
            for rule in result._outcome.rules
            if rule.level == "require" and rule.verdict == result.verdict
        )
        return result.verdict, next(reasons, "")

    verdict, reason = judged(other)
    if verdict is None or verdict == "pass" or judged(passing)[0] != "pass":
        return None
    day, attributes = case.day.isoformat() if case.day else None, list(case.scenario.attributes)
    metrics = [m for r in passing.requirements + other.requirements for m in r.condition.metrics]
    if "y_score" in stated_columns(passing):  # the extract has scores of its own
        metrics = [metric for metric in metrics if "y_score" not in metric.kind.inputs]
    groups = _groups(case.scenario, metrics)
    return Counterexample(side, verdict, reason, day, attributes, groups, rows, options)


def _groups(scenario: Scenario, metrics: list[Metric]) -> list[Group]:
    """Each cell's values of the metrics, from the checker."""
    shown = {metric.name: metric for metric in metrics if metric.name not in FROM_SIZE}
    listing = replace(compile_policy("groups `the cell`"), definitions=dict(shown))
    numbered = tuple(cell._replace(values=(str(at),)) for at, cell in enumerate(scenario.cells))
    case = Case(Scenario(("the cell",), numbered), (), None)
    scope = Scope(listing, dataset_of(listing, case)[0].cells, ("the cell",))
    values = {name: listed(scope.by_group(metric)) for name, metric in shown.items()}
    return [
        Group(list(cell.values), cell.people, {n: values[n][at] for n in shown})
        for at, cell in enumerate(scenario.cells)
    ]
