"""The obstacles that the judged rows show, from the table in docs/language.md.

Each function yields their kinds. Those that lost rows raise are in `naive_rows`.
"""

from dataclasses import replace
from fractions import Fraction as F
from itertools import combinations

from tests.reference import naive

NO_ANSWERS = {"n/a", "declined to say"}  # The generator writes only these.
ENOUGH_PEOPLE = 50


def of_attribute(name, rows, setting):
    values = [row.attributes[name] for row in rows if row.attributes[name] is not None]
    seen, expected = set(values), set(setting.expected if name == "a" else ())
    if expected - seen:
        yield "expected_absent"
    if name == "b" and set(setting.bands) - {None} - seen:
        yield "empty_band"
    if seen & NO_ANSWERS - expected:
        yield "no_answer_group"
    for pair in combinations(seen, 2):
        if len({"".join(filter(str.isalnum, value)) for value in pair}) == 1:
            yield from ["similar_groups"] * (not expected.issuperset(pair))
    if len(values) >= ENOUGH_PEOPLE and 5 * len(seen) > 4 * len(values):
        yield "identifier_group"


def of_decisions(rows, has_outcomes):
    if len({row.d for row in rows}) == 1:
        yield "one_decision"
    if has_outcomes and len(rows) >= ENOUGH_PEOPLE and len({r.d == r.y for r in rows}) == 1:
        yield "decisions_are_outcomes"


def of_scores(rows, has_outcomes):
    if len({row.s for row in rows}) == 1:
        yield "one_score"
    if has_outcomes and len(rows) >= ENOUGH_PEOPLE and all(row.s == row.y for row in rows):
        yield "decisions_are_outcomes"


def of_direction(rows):
    """The correlation is among people, unweighted, with a standard error of 1 / sqrt(people)."""
    rows = [replace(row, w=1) for row in rows]
    score, label = naive.mean(rows, lambda r: r.s), naive.mean(rows, lambda r: r.y)
    covariance = naive.mean(rows, lambda r: (r.s - score) * (r.y - label))
    if covariance < 0:
        variances = naive.mean(rows, lambda r: (r.s - score) ** 2) * label * (1 - label)
        square = covariance**2 / variances
        if square > F(1, 2) ** 2 or square * len(rows) > F(5, 2) ** 2:
            yield "scores_reversed"


def of_strata(data, policy):
    has_test = any(found[3] in {"p_value", "z"} for found in naive.comparisons_in(policy.rule))
    if has_test and data.setting.within and False not in data.truths(policy).values():
        pooled = naive.Data(data.rows, replace(data.setting, within=False))
        if False in pooled.truths(policy).values():
            yield "small_strata"


def of_controls(data, policy):
    """Each comparison has its layers, since one that lacks either side has no weight."""
    for _, kind, operand, _, reference, *controls in naive.comparisons_in(policy.rule):
        for _, stratum in data.keep(policy, policy.rule) if controls else ():
            for sides in stratum.sides(kind, operand, reference).values():
                tables = [] if None in sides else naive.layers_of(*sides, operand[1], *controls)
                layers = [(a + b, n + m) for a, n, b, m in tables]
                within = sum(_squares(*layer) for layer in layers)
                if layers and 10 * within < _squares(*map(sum, zip(*layers, strict=True))):
                    yield "control_decides"


def _squares(events, people):
    """The sum of the squared distances from the mean."""
    return F(events * (people - events), people)
