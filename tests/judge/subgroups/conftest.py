import numpy as np
import pandas as pd
import pytest

import fairpolicy


@pytest.fixture
def people():
    """Those in the north who are young are selected less often, by `gap`."""

    def make(rows=4000, gap=0.3, seed=0, blank=0.0):
        rng = np.random.default_rng(seed)
        values = {"sex": ["f", "m"], "region": ["north", "south", "east"], "age": ["young", "old"]}
        values["shop"] = ["x", "y"]
        data = pd.DataFrame({name: rng.choice(own, rows) for name, own in values.items()})
        chance = 0.6 - gap * ((data.region == "north") & (data.age == "young"))
        data["y_pred"] = (rng.random(rows) < chance).astype(int)
        data["y_true"] = rng.integers(2, size=rows)
        data["y_score"] = rng.random(rows) / 2 + data.y_true / 4
        data["sex"] = data.sex.astype(object).where(rng.random(rows) >= blank, None)
        return data

    return make


@pytest.fixture
def policy():
    def make(rules="require r: one_vs_rest(selection_rate) <= 0.1", depth=2, least=50):
        return fairpolicy.parse(
            f"""syntax 2 groups any {depth} of (sex, region, age) confidence 95%
            ignore groups where size < {least} because "Too few." {rules}"""
        )

    return make
