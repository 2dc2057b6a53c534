"""What has no verdict cannot be asserted."""

from pathlib import Path

import pandas as pd
import pytest

import fairpolicy
from fairpolicy.errors import FairPolicyError
from fairpolicy.reductions import Alternatives

ROWS = pd.DataFrame({"sex": ["f", "m"] * 40, "y_pred": [0, 0, 1, 1] * 20})
MAKERS = {
    "difference": lambda: fairpolicy.diff("four-fifths", "four-fifths"),
    "scan": lambda: fairpolicy.parse("groups sex require selection_rate > 0").scan(ROWS),
    "search": lambda: Alternatives.load(Path(__file__).parents[1] / "samples/alternatives-1.json"),
}


@pytest.mark.parametrize("kind", MAKERS)
def test_it_is_neither_true_nor_false(kind):
    made = MAKERS[kind]()
    with pytest.raises(FairPolicyError, match=f"a {kind} is neither true nor false"):
        bool(made)
