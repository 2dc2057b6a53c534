"""Moves the multipliers of a blended score."""

import numpy as np
from scipy.special import expit

from fairpolicy._arrays import Floats, add_up
from fairpolicy.reductions.program.solver import Margin, Solver
from fairpolicy.reductions.program.terms import RateTerms

# Positions are in the units of a logistic regression's, in which a lead of 1 is a close call.
_TIE_BREAK = 3.0
_RIDGE = 5e-6
_MOST_NEWTON_STEPS = 40
_LEAST_CLOSE_ROWS = 30  # Each multiplier needs so many rows near the threshold.
# A step of 1 moves rows far from the threshold by so many standard deviations of the lead.
_REACH = 0.2


class Tuner:
    """Moves a blend's multipliers, as a `position`, toward a program's optimum.

    A row's lead is `position @ basis`, and it is selected if that is above 0.
    The basis has a row of ones, the label's log odds, and then the chances. The rates are crossed.
    """

    def __init__(self, rates: RateTerms, basis: Floats) -> None:
        self._rates = rates
        self.basis = basis
        count = rates.count
        self._free = np.delete(np.arange(len(basis)), 1)  # The log odds only break ties.
        self._unseen = basis[self._free, count:]
        self._share = rates.weight[count:] / rates.weight[count:].sum()
        weighted = self._unseen * self._share
        self._gram = weighted @ self._unseen.T
        sums = [add_up(rates.slot[:count], row, rates.slots // 2) for row in weighted]
        self._regression = np.linalg.lstsq(self._gram, np.array(sums), rcond=1e-10)[0]
        self._gram += 1e-9 * np.eye(len(self._gram))

    def best_response(self, prices: Floats) -> Floats:
        """What selecting a row gains depends on its group and label. Regressing that on the
        out-of-fold chances gives the multipliers, and makes up for chances that are uncalibrated.
        """
        gains = -(prices @ self._rates.slope).reshape(2, -1).sum(axis=0)
        return np.insert(self._regression @ gains, 1, 0.0)

    def unit(self, position: Floats) -> Floats:
        point = position[self._free]
        return np.asarray(position / (np.sqrt(point @ self._gram @ point) or 1))

    def imitate(self, chance: Floats) -> Floats:
        """The position that selects as much of each group and label as a mixture does.

        Rules can ask for a group's rates to be worse than its best threshold gives. A mixture
        then draws lots, and the group's leads are all near 0. The log odds break those ties.
        """
        rows, share = self._unseen, self._share
        chance = chance[self._rates.count :]
        offset = _TIE_BREAK * self.basis[1, self._rates.count :]
        ridge = _RIDGE * self._gram
        wanted = rows @ (share * chance)

        def loss(point: Floats) -> float:
            leads = point @ rows + offset
            soft = leads.clip(0) + np.log1p(np.exp(-np.abs(leads)))
            return float(share @ soft - point @ wanted + point @ ridge @ point / 2)

        point = np.zeros(len(rows))
        least = loss(point)
        for _ in range(_MOST_NEWTON_STEPS):
            fitted = expit(point @ rows + offset)
            gradient = rows @ (share * fitted) - wanted + ridge @ point
            curvature = (rows * (share * fitted * (1 - fitted))) @ rows.T + ridge
            step = np.linalg.solve(curvature, gradient)
            if gradient @ step < 1e-4:
                break
            while (tried := loss(point - step)) > least:
                step /= 2
            point, least = point - step, tried
        return np.insert(point, 1, _TIE_BREAK)

    def step(
        self, solver: Solver, margin: Margin, position: Floats, terms: Floats, size: float
    ) -> Floats:
        """The best move in a box, by a linear program on the slopes of the terms.

        The box is drawn so that each of its axes moves the close calls by about `size`.
        """
        rates = self._rates
        leads = position @ self.basis
        distance = np.abs(leads)
        nearest = min(2 * _LEAST_CLOSE_ROWS * len(position), len(leads) // 3)
        band = max(2.0, np.partition(distance, nearest)[nearest])
        near = np.flatnonzero(distance <= band)
        density = rates.weight[near] * (1.001 - distance[near] / band) / band
        rows = self.basis[:, near][self._free]
        metric = (rows * density) @ rows.T / (density.sum() * band**2 / 4 or 1)
        metric += self._gram / (_REACH * leads.std() + band) ** 2
        axes = size * np.linalg.inv(np.linalg.cholesky(metric))
        sums = np.array([add_up(rates.slot[near], row * density, rates.slots) for row in rows])
        slopes = rates.slope @ (axes @ sums).T
        # Each axis is a block of two columns: a step back, and a step forward.
        columns = np.hstack([-slopes, slopes]) + terms[:, None] / len(axes)
        blocks = np.tile(np.arange(len(axes)), 2)
        back, forward = solver.solve(columns, margin, blocks, goals=1).weights.reshape(2, -1)
        return np.insert((forward - back) @ axes, 1, 0.0)
