"""One design, computed on a few made-up patterns of rates by the evaluator that checks use."""

from collections.abc import Iterator, Sequence

import numpy as np

from fairpolicy.errors import DataError
from fairpolicy.inference.means import HIGH
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language import expressions as typed
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.expressions import Expression, Shape, metric_named
from fairpolicy.language.units import Unit, unit_of
from fairpolicy.measures.aggregations import AGGREGATORS
from fairpolicy.measures.modes import SignificanceTest, mode_of
from fairpolicy.results.examples import DEFAULT_SIZE, scenario
from fairpolicy.results.wording import figure
from fairpolicy.tools.explain.page import paragraph, table

RATE = metric_named("selection_rate")
MEAN = metric_named("mean_score")
REFERENCE = typed.Reference(("group 1",))

_SIZE = metric_named("size")
_SMALL = 20
_DEVIATION = 50
_GROUP_COUNTS = (4, 2, 3, *range(5, 13))  # OWA takes only as many values as it has weights


def illustrate(design: Expression) -> Iterator[str]:
    """Nothing for a design that reads more than the one rate or mean."""
    if design.metrics not in {(RATE,), (MEAN,)} or design.controlled:
        return
    for groups in _GROUP_COUNTS:
        try:
            rows = list(_rows(design, groups))
        except DataError:
            continue
        introduction = f"On made-up groups of {DEFAULT_SIZE:,} people"
        if design.metrics == (MEAN,):
            introduction += f", each with a standard deviation of {_DEVIATION}"
        if design.reference_lengths:
            introduction += "; the first is the named one"
        yield from paragraph(f"{introduction}:", 2)
        yield from table(rows, 3)
        return


def _patterns(groups: int) -> dict[str, list[int]]:
    others = [80] * (groups - 1)
    half = groups // 2
    return {
        "one group stands apart": [*others, 60],
        "it stands twice as far apart": [*others, 40],
        "two blocks": [80] * half + [60] * (groups - half),
        "many narrow gaps": [80 - 4 * step for step in range(groups)],
        f"a group of only {_SMALL} stands apart": [*others, 60],
    }


def _rows(design: Expression, groups: int) -> Iterator[list[str]]:
    header = [
        "",
        "averages" if design.metrics == (MEAN,) else "rates in %",
        "result" if design.shape is Shape.NUMBER else "values",
    ]
    if design.weighted:
        header.append("unweighted")
    yield header
    # Where large values are stressed and nothing is compared, the rate is one of errors.
    is_error = (
        isinstance(design, typed.Aggregation)
        and design.operands == (RATE,)
        and AGGREGATORS[design.kind].worst == HIGH
    )
    blank = compile_policy("")
    unit = unit_of(design)
    patterns = _patterns(groups)
    for number, (name, percents) in enumerate(patterns.items(), 1):
        rates = [100 - percent if is_error else percent for percent in percents]
        sizes = [DEFAULT_SIZE] * (groups - 1) + [
            _SMALL if number == len(patterns) else DEFAULT_SIZE
        ]
        values: dict[typed.Metric, Sequence[float]] = {
            RATE: [rate / 100 for rate in rates],
            MEAN: [*map(float, rates)],
            _SIZE: sizes,
        }
        scope = scenario(blank, values, deviations={MEAN: [_DEVIATION] * groups})
        evaluator = scope.evaluator(design)
        row = [name, " ".join(map(str, rates)), _result(evaluator, design, unit)]
        if design.weighted:
            row.append(_result(evaluator.unweighted, design, unit))
        yield row


def _result(evaluator: Evaluator, design: Expression, unit: Unit) -> str:
    found = evaluator.of(design)
    values = found.pick(found.value) * (1 if unit is Unit.PLAIN else 100)
    # Rounding error is shown as 0, but a tiny p-value is real.
    is_test = isinstance(design, typed.Comparison) and isinstance(mode_of(design), SignificanceTest)
    ends = (float(end if is_test else round(end, 10)) for end in (np.min(values), np.max(values)))
    suffix = {Unit.PLAIN: "", Unit.PERCENT: "%", Unit.POINTS: " points"}[unit]
    return " to ".join(dict.fromkeys(figure(float(f"{end:.3g}")) for end in ends)) + suffix
