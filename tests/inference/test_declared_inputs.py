"""A measure reads exactly the sums that it lists.

One that it lists in vain would make a frame's counts look absent, and one that it leaves out would
be a KeyError.
"""

import numpy as np
import pytest

from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import METRICS, OF_BASELINE
from fairpolicy.measures.metrics import Sampling, measure_of
from fairpolicy.measures.sums import MAX_WEIGHT, WEIGHT

KINDS = [*METRICS.values(), *OF_BASELINE.values()]
METRICS_READ = [
    Metric(kind, costs)
    for kind in KINDS
    for costs in ([(1.0, 3.0), (0.0, 0.0)] if "cost" in (kind.name, kind.of_model) else [()])
]


class Recorder:
    def __init__(self):
        self.read = set()

    def __getitem__(self, statistic):
        self.read.add(statistic)
        return np.array([10.0])


@pytest.mark.parametrize("metric", METRICS_READ, ids=lambda metric: metric.name)
def test_a_measure_lists_the_sums_that_it_reads(metric):
    measure = measure_of(metric)
    sums = Recorder()
    measure.value(sums)
    assert sums.read == set(measure.value_inputs())
    for units in ("rows", "clusters", "signed"):
        sums = Recorder()
        with np.errstate(all="ignore"):
            measure.limits(Sampling(sums, 0.05, units=units))
        # An AUC asks for the squared weights only to know that those of the scores were summed.
        asked = {WEIGHT.twice_weighted} if measure.reads_ranks else set()
        assert (sums.read | asked) - {MAX_WEIGHT} == set(measure.limit_inputs(units))
