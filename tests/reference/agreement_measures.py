"""Compares `z`, `smd`, `shortfall`, Welch's test and `controlling for` with the naive evaluator.

python -m tests.reference.agreement_measures 100000
"""

import random
from dataclasses import replace
from functools import partial

import fairpolicy
from tests.reference import agreement, generate

MEANS = ["mean_score", "brier", "mae", "mse", "mean_prediction"]


class Maker(generate.Maker):
    def vector(self, pairs, gaps_only=False):
        if self.chance(0.1):
            return super().vector(pairs, gaps_only)
        choose, controls = self.random.choice, []
        kind = "one_vs_all" if pairs else choose(["one_vs_rest", "one_vs_group"])
        free = self.setting.controls
        operand = choose(generate.PROPORTIONS)
        if free and (gaps_only or self.chance(0.6)):
            controls = [self.random.sample(free, self.random.randint(1, len(free)))]
            mode = choose(
                ["gap", *["signed"] * (not pairs), *["ratio", "z", "p_value"] * (not gaps_only)]
            )
        elif gaps_only:
            mode = "gap"
        elif self.chance(0.5):
            operand, mode = choose(MEANS), choose(["z", "smd", "p_value"])
        elif pairs or self.chance(0.3):
            mode = "z"
        else:
            kind, mode = choose([kind, "one_vs_mean", "one_vs_highest"]), "shortfall"
        names = [{"a": "p", "b": "mid"}[attribute] for attribute in self.setting.grouping]
        compared = ("compare", kind, ("metric", operand), mode, ("reference", *names), *controls)
        return compared if self.chance(0.9) else ("op", "+", compared, self.vector(pairs, True))


def run_batch(seed, tables=10, policies=20):
    source = random.Random(seed)
    drawn = generate.setting(source)
    free = tuple(name for name in "abc"[: 3 - drawn.within] if name not in drawn.grouping)
    setting = replace(drawn, weighted=False, expected=(), controls=free)
    everything = " + ".join(generate.METRICS)
    reads_all = f"{setting.text} all = {everything} confidence 95% warn size > 0 across a, b"
    typed = fairpolicy.parse(f"{reads_all}{', c' * (not setting.within)}")._typed
    made = [agreement._Table(generate.rows(source, setting), setting, typed) for _ in range(tables)]
    for table in made:
        table.layout = replace(table.layout, groupings=table.layout.default)
    for _ in range(policies):
        maker = Maker(source, setting, generate.METRICS)
        policy = generate.policy(source, setting, maker)
        typed = fairpolicy.parse(policy.text)._typed
        for table in made:
            compared = policy, table.naive, partial(table.answers, typed)
            yield agreement.verdict_or_difference(seed, agreement.assert_agrees, *compared)


if __name__ == "__main__":
    raise SystemExit(agreement.main(run_batch, __doc__))
