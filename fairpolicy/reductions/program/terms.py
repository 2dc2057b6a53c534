"""What is measured of a model's predictions: the terms of a program."""

from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up
from fairpolicy.measures.forms import Form, Payoffs
from fairpolicy.reductions.program.program import Program


class Terms(Protocol):
    """Turns predictions into terms. `cell` is each row's combination of attribute values.

    Crossed terms have two `views` of the `count` rows: as a model sees them, and then out of fold.
    `y`, `cell`, `weight` and all predictions then hold each row once for each view.
    """

    views: int
    count: int
    y: Floats
    cell: Ints
    weight: Floats

    def terms(self, predictions: Floats) -> Floats: ...

    def row_weights(self, prices: Floats) -> Floats:
        """The weights under which a learner minimises `prices @ terms`."""

    def reweighted(self, predictions: Floats, times: Floats) -> Floats:
        """The terms if each row counted so many `times`."""


# A group's estimate is shrunk as if it had this many more rows, with everybody's mean.
PRIOR_ROWS = 30


def trust_in(weight: Floats) -> float:
    """The share of a shrunk estimate that comes from the group's rows, which have these weights."""
    rows = weight.sum() ** 2 / (weight**2).sum()
    return float(rows / (rows + PRIOR_ROWS))


class RateTerms:
    """Means that are linear in P(decision | cell, label). A slot is a view, cell and label."""

    def __init__(self, program: Program, y: Floats, cell: Ints, weight: Floats, views: int) -> None:
        self.views = views
        self.count = len(y)
        self.cells = int(cell.max()) + 1
        self.y = np.tile(y, views)
        self.weight = np.tile(weight, views)
        self.cell = np.tile(cell, views)
        view = np.repeat(np.arange(views), self.count)
        self.slot = 2 * (view * self.cells + self.cell) + self.y.astype(np.intp)
        self.slots = 2 * views * self.cells
        self.mass = add_up(self.slot, self.weight, self.slots)
        self._program = program
        self._known: dict[tuple[bytes, Payoffs], Form] = {}
        self._shares: list[Floats] = []
        self._payoffs: list[Floats] = []

    def mean(self, cells: Mask, payoffs: Payoffs) -> Form | None:
        """The term for a mean over some of all views' cells; None if none of their rows count."""
        key = (cells.tobytes(), payoffs)
        if key not in self._known:
            counted = np.outer(cells, [payoff is not None for payoff in payoffs]).ravel()
            if not self.mass[counted].sum():
                return None
            self._shares.append(counted / self.mass[counted].sum())
            self._payoffs.append(np.array([payoff or (0, 0) for payoff in payoffs], dtype=float))
            self._known[key] = self._program.term()
        return self._known[key]

    @cached_property
    def _tables(self) -> tuple[Floats, Floats]:
        """Shares by term and slot, and payoffs by term, slot and decision."""
        return np.array(self._shares), np.tile(self._payoffs, (1, self.slots // 2, 1))

    @cached_property
    def offset(self) -> Floats:
        """The terms when nobody is selected."""
        shares, payoffs = self._tables
        return np.asarray((shares * payoffs[..., 0]) @ self.mass)

    @cached_property
    def slope(self) -> Floats:
        """What each unit of selected weight in a slot adds to each term."""
        shares, payoffs = self._tables
        return shares * (payoffs[..., 1] - payoffs[..., 0])

    def selected(self, chance: Floats) -> Floats:
        return add_up(self.slot, self.weight * chance, self.slots)

    def terms(self, predictions: Floats) -> Floats:
        return self.offset + self.slope @ self.selected(predictions)

    def row_weights(self, prices: Floats) -> Floats:
        """A row's weight is above zero if it should be selected."""
        return np.asarray(-(prices @ self.slope)[self.slot] * self.weight)

    def reweighted(self, predictions: Floats, times: Floats) -> Floats:
        shares, payoffs = self._tables
        times = np.tile(times, self.views)
        mass = add_up(self.slot, self.weight * times, self.slots)
        sums = (shares * payoffs[..., 0]) @ mass + self.slope @ self.selected(predictions * times)
        return np.asarray(sums / (shares @ mass))

    def scatter(self, chance: Floats) -> Floats:
        """A root of the terms' covariance over samples of this size, by the delta method."""
        shares, payoffs = self._tables
        # Each slot gets one more row of each decision, so that a rate of 0 or 1 has a spread.
        extra = self.weight.mean()
        rate = (self.selected(chance) + extra) / (self.mass + 2 * extra)
        squares = add_up(self.slot, self.weight**2, self.slots)[:, None]
        influence = shares[..., None] * (payoffs - self.terms(chance)[:, None, None])
        scaled = influence * np.sqrt(squares * np.column_stack([1 - rate, rate]))
        return np.asarray(scaled.reshape(len(shares), -1))


class View(NamedTuple):
    """One view of the rates, whose means may be `shrunk` toward that of all rows."""

    rates: RateTerms
    number: int = 0
    shrunk: bool = False

    def mean(self, cells: Mask, payoffs: Payoffs) -> Form | None:
        rates = self.rates
        in_view = np.arange(rates.views) == self.number
        group = rates.mean(np.outer(in_view, cells).ravel(), payoffs)
        if group is None or not self.shrunk or cells.all():
            return group
        everybody = rates.mean(np.repeat(in_view, rates.cells), payoffs)
        counted = np.outer(cells, [payoff is not None for payoff in payoffs]).ravel()
        trust = trust_in(rates.weight[: rates.count][counted[rates.slot[: rates.count]]])
        return group * trust + (everybody or group) * (1 - trust)


class SquaredErrors:
    """Each cell's mean squared error in each view, in units of `scale`."""

    def __init__(
        self, y: Floats, cell: Ints, weight: Floats, views: int = 1, scale: float = 1.0
    ) -> None:
        self.views = views
        self.count = len(y)
        self.scale = scale
        cells = int(cell.max()) + 1
        self.y = np.tile(y, views)
        self.weight = np.tile(weight, views)
        self.cell = np.tile(cell, views)
        self._slot = np.repeat(np.arange(views), self.count) * cells + self.cell
        self.mass = add_up(self._slot, self.weight, views * cells)

    def terms(self, predictions: Floats) -> Floats:
        errors = self.weight * (predictions - self.y) ** 2
        return add_up(self._slot, errors, len(self.mass)) / self.mass / self.scale

    def row_weights(self, prices: Floats) -> Floats:
        per_unit: Floats = prices / self.mass / self.scale
        return np.asarray(per_unit[self._slot] * self.weight)

    def reweighted(self, predictions: Floats, times: Floats) -> Floats:
        weight = self.weight * np.tile(times, self.views)
        errors = np.bincount(self._slot, weight * (predictions - self.y) ** 2)
        return np.asarray(errors / np.bincount(self._slot, weight) / self.scale)
