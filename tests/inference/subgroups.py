"""How often a scan finds what is not there, and what is. Prints the figures of docs/subgroups.md.

    python -m tests.inference.subgroups [fair] [planted]

The people are read once, and each run draws their decisions again.
"""

import sys
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import sparse

from fairpolicy.cells.dataset import Dataset
from fairpolicy.inputs.settings import Settings
from fairpolicy.language.compiler import compile_policy
from fairpolicy.measures.sums import SIZE, tally
from fairpolicy.tools.scan.plan import ScanPlan
from fairpolicy.tools.scan.run import scan

POLICY = "require max(one_vs_all(selection_rate)) <= 0.1"
VALUES = dict(zip("abcdefghij", (2, 2, 5, 3, 3, 4, 4, 5, 5, 6), strict=True))
# Each is 5% of the rows.
PLANTED = [({"c": "u", "f": "u"}, -0.15), ({"a": "u", "b": "u", "c": "u"}, 0.15)]
# Among 7,569 groups a finding takes 4.5 standard errors. A table with none this far is not scanned.
WORTH_A_SCAN = 4.3


def table(rows, seed=0, group=None, gap=0.0):
    rng, names = np.random.default_rng(seed), np.array(list("uvwxyz"))
    data = pd.DataFrame({name: names[rng.integers(n, size=rows)] for name, n in VALUES.items()})
    inside = np.all([data[name] == value for name, value in (group or {}).items()], axis=0)
    return data.assign(y_pred=(rng.random(rows) < 0.5 + gap * inside).astype(int))


class People:
    def __init__(self):
        self.plan, self.rng = (
            ScanPlan(compile_policy(POLICY), list(VALUES), 3),
            np.random.default_rng(1),
        )
        self.cells = self.plan.read(table(50_000), Settings()).cells
        self.sizes = self.cells.sums[SIZE].astype(int)

    def findings(self, selected):
        drawn = {tally("selected"): selected * 1.0, tally("rejected"): self.sizes - selected * 1.0}
        return scan(
            self.plan, Dataset((replace(self.cells, sums=self.cells.sums | drawn),)), Settings()
        ).findings

    def planted(self, runs, group, gap):
        labels = self.cells.labels(
            list(group), self.cells.codes[:, self.cells.positions(list(group))]
        )
        chances = 0.5 + gap * (np.array(labels) == list(group.values())).all(axis=1)
        drawn = (self.rng.binomial(self.sizes, chances) for _ in range(runs))
        return [[finding.group for finding in self.findings(selected)] for selected in drawn]

    def members(self):
        """A row a group, and a column a cell."""
        shape, cells = np.array(list(VALUES.values())), np.arange(len(self.sizes))
        used = [
            list(columns)
            for depth in (1, 2, 3)
            for columns in combinations(range(len(shape)), depth)
        ]
        groups = (
            np.ravel_multi_index(self.cells.codes[:, columns].T, shape[columns]) for columns in used
        )
        ones = np.ones(len(cells), np.float32)
        return sparse.vstack([sparse.csr_array((ones, (codes, cells))) for codes in groups]).tocsc()


def fair(runs=1000, batch=50):
    people, found, least = People(), 0, np.inf
    members, everyone = people.members(), people.sizes.sum()
    sizes = (members @ people.sizes)[:, None]
    for _ in range(runs // batch):
        selected = people.rng.binomial(people.sizes[:, None], 0.5, (len(people.sizes), batch))
        inside = members @ selected.astype(np.float32)
        gaps = inside / sizes - (selected.sum(axis=0) - inside) / (everyone - sizes)
        errors = np.abs(gaps / np.sqrt(0.25 / sizes + 0.25 / (everyone - sizes))).max(axis=0)
        for run in np.flatnonzero(errors >= WORTH_A_SCAN):
            if people.findings(selected[:, run]):
                found, least = found + 1, min(least, errors[run])
    print(f"A fair table, {len(sizes):,} groups: a finding in {found / runs:.1%} of {runs:,} runs")
    print(f"The weakest was at {least:.2f} standard errors")


def planted(runs=200):
    for group, gap in PLANTED:
        found = People().planted(runs, group, gap)
        first, alone = (
            np.mean([listed[:most] == [group] for listed in found]) for most in (1, None)
        )
        print(f"{group}, {gap:+}: first in {first:.1%} of {runs} runs, and alone in {alone:.1%}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["fair", "planted"]:
        {"fair": fair, "planted": planted}[name]()
