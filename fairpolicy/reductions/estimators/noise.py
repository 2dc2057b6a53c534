"""Whether a model's gain over the plain fit is more than the luck of the rows."""

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.reductions.program.solver import Solver
from fairpolicy.reductions.program.terms import Measure

_RESAMPLES = 200
_RISK = 0.025


def keeps_plain(solver: Solver, measure: Measure, plain: Floats, other: Floats, seed: int) -> bool:
    """Both are predictions for the measure's rows. A plain fit that breaks a rule is never kept.

    The rows are resampled in pairs, so what the two models agree on adds no noise.
    """
    if not solver.meets(measure.terms(plain)[:, None], solver.margin)[0]:
        return False
    rng, program = np.random.default_rng(seed), solver.program
    terms = np.array(
        [
            [measure.reweighted(predictions, times) for predictions in (plain, other)]
            for times in (rng.exponential(size=measure.count) for _ in range(_RESAMPLES))
        ]
    )
    before, after = (program.evaluate(own.T)[program.goals[0]] for own in terms.swapaxes(0, 1))
    return bool(np.quantile(before - after, _RISK) <= 0)
