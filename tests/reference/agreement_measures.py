"""Compares `z`, `smd`, `shortfall`, Welch's test and `controlling for` with the naive evaluator.

python -m tests.reference.agreement_measures 100000
"""

import random
from dataclasses import replace
from functools import partial

import fairpolicy
from tests.reference import agreement, generate

MEANS = ["mean_score", "brier", "mae", "mse", "mean_prediction"]


class Policy(generate.Policy):
    @property
    def text(self):
        return f"syntax 2\n{super().text}"


class Maker(generate.Maker):
    def vector(self, pairs, gaps_only=False):
        if self.chance(0.1):
            return super().vector(pairs, gaps_only)
        choose, controls = self.random.choice, []
        kind = "one_vs_all" if pairs else choose(["one_vs_rest", "one_vs_group"])
        free = [
            name for name in "abc"[: 3 - self.setting.within] if name not in self.setting.grouping
        ]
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


class Setting(generate.Setting):
    """`b` always has its bands, since it may be a control."""

    @property
    def text(self):
        return super().text + f"\n{generate.SPLIT}" * ("b" not in self.grouping)


def _varied_rows(source, setting):
    """Such that no tightening applies; those have their own comparison."""
    while True:
        rows = generate.rows(source, setting)
        bands = {row.attributes["b"] for row in rows} - {None}
        if len(bands) == 3 and len({r.d for r in rows}) > 1 and len({r.s for r in rows}) > 1:
            return rows


def run_batch(seed, tables=20, policies=100):
    source = random.Random(seed)
    drawn = replace(generate.setting(source), weighted=False, expected=())
    setting = Setting(**vars(drawn))
    everything = " + ".join(generate.METRICS)
    reads_all = f"{setting.text} all = {everything} confidence 95% warn size > 0 across a, b"
    typed = fairpolicy.parse(f"syntax 2 {reads_all}{', c' * (not setting.within)}")._typed
    made = [agreement._Table(_varied_rows(source, setting), setting, typed) for _ in range(tables)]
    for table in made:
        table.layout = replace(table.layout, groupings=table.layout.default)
    for _ in range(policies):
        maker = Maker(source, setting, generate.METRICS)
        policy = Policy(**vars(generate.policy(source, setting, maker)))
        typed = fairpolicy.parse(policy.text)._typed
        for table in made:
            compared = policy, table.naive, partial(table.answers, typed)
            yield agreement.verdict_or_difference(seed, agreement.assert_agrees, *compared)


if __name__ == "__main__":
    raise SystemExit(agreement.main(run_batch, __doc__))
