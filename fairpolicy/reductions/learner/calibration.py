"""Turns one score into a probability that passes one half where the decision changes."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from fairpolicy._arrays import Floats

_LEAST_SLOPE, _MOST_SLOPE = 1e-3, 1e3
_BELOW_HALF, _ABOVE_HALF = np.nextafter(0.5, [0, 1])
_DOUBT = 1e-3
_POWERS = 0.5, 1.0, 3.0


class Calibration(NamedTuple):
    """The log odds are a rising curve through 0, with its own `slopes` on each side of 0.

    A lead is counted in units of `scale`.
    """

    scale: float
    slopes: Floats

    @staticmethod
    def fitted(lead: Floats, y: Floats, weight: Floats) -> "Calibration":
        """By log loss, on softened labels, so that no score claims certainty."""
        share = weight / weight.sum()
        scale = float(share @ np.abs(lead)) or 1.0
        basis, soft = _basis(lead / scale), y.clip(_DOUBT, 1 - _DOUBT)

        def loss(slopes: Floats) -> tuple[float, Floats]:
            odds = slopes @ basis
            value = -share @ (log_expit(odds) - (1 - soft) * odds)
            return value, basis @ (share * (expit(odds) - soft))

        bounds = [(_LEAST_SLOPE, _MOST_SLOPE)] * len(basis)
        return Calibration(
            scale, minimize(loss, np.full(len(basis), 0.3), jac=True, bounds=bounds).x
        )

    def probability(self, lead: Floats) -> Floats:
        # A matrix product would round differently in batches of different sizes.
        chance = expit(sum(map(np.multiply, self.slopes, _basis(lead / self.scale))))
        above, below = np.maximum(chance, _ABOVE_HALF), np.minimum(chance, _BELOW_HALF)
        return np.asarray(np.where(lead > 0, above, below))


def _basis(lead: Floats) -> Floats:
    """Powers that level off far from the threshold, where few rows tell the curve's shape."""
    size = np.arcsinh(np.abs(lead))
    return np.array(
        [side * (side * lead > 0) * size**power for side in (-1, 1) for power in _POWERS]
    )
