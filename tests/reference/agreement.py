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
from fairpolicy.data.reading import read
from fairpolicy.data.settings import Settings
from fairpolicy.evaluation.coverage import obstacles
from fairpolicy.evaluation.judge import judge
from fairpolicy.evaluation.logic import Logic
from fairpolicy.evaluation.scope import scopes_of
from fairpolicy.evaluation.wording import defined
from tests.reference import generate, naive

TABLES_A_BATCH, POLICIES_A_BATCH = 40, 500
# Wording a whole result takes several times as long as reaching its verdict.
WHOLE_RESULT_EVERY = 40


def answers_in(outcome):
    """The verdict and the score in each stratum."""
    return (
        {rule.stratum.get("c"): rule.verdict for rule in outcome.rules},
        {score.stratum.get("c"): score.value for score in outcome.scores},
    )


def assert_agrees(policy, data, answer):
    """Returns the verdict that both gave in the first stratum."""
    try:
        expected = data.verdicts(policy), data.scores(policy)
    except naive.CountMismatch:
        expected = None
    try:
        verdicts, scores = answer()
    except fairpolicy.DataError as error:
        # We also refuse a wrong count of weights where a value is undefined.
        assert " weights for " in error.message, (error, policy.text)
        return "refused"
    agrees = (
        expected is not None
        and verdicts == expected[0]
        and scores.keys() == expected[1].keys()
        and all(_same(scores[stratum], expected[1][stratum]) for stratum in scores)
    )
    assert agrees, (verdicts, scores, expected, policy.text, generate.table(data.rows).to_csv())
    return next(iter(verdicts.values()))


def _same(value, expected):
    if None in (value, expected):
        return value is expected
    return math.isclose(value, expected, abs_tol=1e-9)


class _Table:
    """Summed once, for all metrics, and then judged under each policy."""

    def __init__(self, rows, setting, every_metric):
        settings = Settings(sample_weight="w" if setting.weighted else None)
        self.naive = naive.Data(rows, setting)
        self.cells, self.layout = read(generate.table(rows), every_metric, settings)
        self.prepared = {}

    def whole(self, typed):
        return answers_in(judge(typed, self.cells, self.layout, datetime.date.min))

    def bare(self, typed):
        key = typed.ignore_groups, typed.ignore_strata, typed.ignore_unknown
        if key not in self.prepared:
            place = typed, self.cells, self.layout.groupings[0], self.layout.strata
            self.prepared[key] = scopes_of(*place), obstacles(*place)
        scopes, blocked = self.prepared[key]
        rule, score = typed.rules[0].condition, typed.definitions["score"]
        verdicts, scores = {}, {}
        for scope in scopes:
            stratum = scope.panel.stratum.get("c")
            if scope.judges(score):
                scores[stratum] = defined(scope.evaluator(score).of(score).value)
            if scope.judges(rule):
                verdict = Logic(scope.evaluator(rule)).verdict(rule)
                verdicts[stratum] = "inconclusive" if blocked and verdict == "pass" else verdict
        return verdicts or {None: "inconclusive"}, scores


def run_batch(seed):
    source = random.Random(seed)
    setting = generate.setting(source)
    every_metric = fairpolicy.parse(f"{setting.text} all = {' + '.join(generate.METRICS)}")._typed
    tables = [
        _Table(generate.rows(source, setting), setting, every_metric) for _ in range(TABLES_A_BATCH)
    ]
    for number in range(POLICIES_A_BATCH):
        policy = generate.policy(source, setting)
        typed = fairpolicy.parse(policy.text)._typed
        owa_rule = generate.text(policy.rule) if "owa" in policy.text else ""
        for at, table in enumerate(tables):
            # A bare verdict may be reached before an `owa` with the wrong count is met.
            whole = (number + at) % WHOLE_RESULT_EVERY == 0 or ") and (" in owa_rule
            answer = table.whole if whole else table.bare
            try:
                yield assert_agrees(policy, table.naive, partial(answer, typed))
            except AssertionError as difference:
                print(f"seed {seed}:", *difference.args[0], sep="\n", flush=True)
                yield "DIFFERENT"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=int)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    tally = Counter()
    seed = arguments.first_seed
    while tally.total() - tally["refused"] < arguments.cases:
        tally.update(run_batch(seed))
        seed += 1
        print(f"{tally.total():,} cases: {dict(tally)}", flush=True)
    return 1 if tally["DIFFERENT"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
