"""Compares fairpolicy with the naive evaluator. As a command, on many cases:

python -m tests.reference.agreement 1000000
"""

import argparse
import datetime
import math
import random
from collections import Counter
from functools import partial

import fairpolicy
from fairpolicy.inputs.reading import read
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.judgement import Judgement
from fairpolicy.results.check import Check
from tests.reference import generate, naive, naive_rows

TABLES_A_BATCH, POLICIES_A_BATCH = 40, 50


def answers_in(outcome):
    """The verdict and the score in each stratum."""
    return (
        {rule.stratum.get("c"): rule.verdict for rule in outcome.rules},
        {score.stratum.get("c"): score.value for score in outcome.scores},
    )


class Expected:
    """The naive evaluator's answers on one table, which is read for `metrics` or for one policy."""

    def __init__(self, rows, metrics=None):
        self.rows, self.metrics, self.audit = rows, metrics, None

    def answers(self, policy):
        """The verdict and the score in each stratum, or None for a refusal."""
        try:
            self.audit = self.audit or naive_rows.Audit(
                policy, generate.cells(self.rows), self.metrics
            )
            self.audit.policy = policy
            found = self.audit.answers()
        except (naive.CountMismatch, naive_rows.Refused):
            return None
        return tuple({stratum: value for (stratum, _), value in part.items()} for part in found)


def is_fair_refusal(error, rows):
    """We also refuse a wrong count of weights for `owa` where a value is undefined."""
    return " weights for " in error.message or not any(row.w for row in rows)


def assert_agrees(policy, data, answer):
    """Returns the verdict that both gave in the first stratum."""
    expected = data.answers(policy)
    try:
        verdicts, scores = answer()
    except fairpolicy.DataError as error:
        assert is_fair_refusal(error, data.rows), (error, policy.text)
        return "refused"
    agrees = (
        expected is not None
        and verdicts == expected[0]
        and scores.keys() == expected[1].keys()
        and all(same(scores[stratum], expected[1][stratum]) for stratum in scores)
    )
    assert agrees, (verdicts, scores, expected, policy.text, generate.table(data.rows).to_csv())
    return next(iter(verdicts.values()))


def same(value, expected):
    if None in (value, expected):
        return value is expected
    return math.isclose(value, expected, abs_tol=1e-9)


class _Table:
    """Summed once, for all metrics, and then judged under each policy."""

    def __init__(self, rows, setting, every_metric):
        settings = Settings(count="1", sample_weight="w" if setting.weighted else None)
        self.naive = Expected(rows, set(generate.METRICS))
        self.dataset, self.layout = read(generate.table(rows), every_metric, settings)

    def answers(self, typed):
        judgement = Judgement(typed, self.dataset, self.layout, datetime.date.min)
        return answers_in(Check(judgement, None).outcome)


def run_batch(seed):
    source = random.Random(seed)
    setting = generate.setting(source)
    every_metric = fairpolicy.parse(f"{setting.text} all = {' + '.join(generate.METRICS)}")._typed
    drawn = (generate.rows(source, setting) for _ in range(TABLES_A_BATCH))
    tables = [_Table(rows, setting, every_metric) for rows in drawn if any(r.w for r in rows)]
    for _ in range(POLICIES_A_BATCH):
        policy = generate.policy(source, setting)
        typed = fairpolicy.parse(policy.text)._typed
        for table in tables:
            answers = partial(table.answers, typed)
            yield verdict_or_difference(seed, assert_agrees, policy, table.naive, answers)


def verdict_or_difference(seed, compare, *arguments):
    try:
        return compare(*arguments)
    except AssertionError as difference:
        print(f"seed {seed}:", *difference.args[0], sep="\n", flush=True)
        return "DIFFERENT"


def main(run_batch, description):
    """Runs a batch for each seed, until enough cases have had a verdict."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    tally = Counter()
    seed = arguments.first_seed
    while tally.total() - tally["refused"] - tally["not compared"] < arguments.cases:
        tally.update(run_batch(seed))
        seed += 1
        print(f"{tally.total():,} cases: {dict(tally)}", flush=True)
    return 1 if tally["DIFFERENT"] else 0


if __name__ == "__main__":
    raise SystemExit(main(run_batch, __doc__))
