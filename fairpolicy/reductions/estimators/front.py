"""What the minimax estimators share: each round's record, the Pareto front, and their plots."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fairpolicy._arrays import Floats
from fairpolicy.reductions.parameters import check_count
from fairpolicy.reductions.program.solver import Solver
from fairpolicy.reductions.search.candidates import Pool

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES = ("-", "--", ":", "-.")
_MOST_IN_LEGEND = 20


class Record:
    """A pool's terms without its models or rows, so that a fitted estimator stays small.

    `worst`, `overall` and the values of `watched`, by group, are variables of the program.
    """

    def __init__(
        self,
        pool: Pool,
        solver: Solver,
        names: Sequence[str],
        watched: Mapping[int, int],
        worst: int,
        overall: int,
        plain: Floats,
        scale: float = 1.0,
    ) -> None:
        self._columns, self._blocks, self._solver = pool.columns, pool.blocks, solver
        self._watched, self._worst, self._overall = watched, worst, overall
        self._names, self._scale, self._plain = list(names), scale, plain
        self._sizes = [*pool.sizes[:-1], len(pool.members)]
        self._rounds = pd.RangeIndex(1, len(pool.sizes) + 1, name="round")
        self.weights = pd.DataFrame(pool.cell_weights, self._rounds, self._names)
        self._losses: pd.DataFrame | None = None

    def losses(self) -> pd.DataFrame:
        """Solved only when first asked for: it takes a linear program a round."""
        if self._losses is None:
            blocks = self._blocks  # only a pool of one round has any
            solved = [self._solver.solve(self._columns[:, :n], blocks) for n in self._sizes[1:]]
            terms = [self._plain, *(solution.terms for solution in solved)]
            self._losses = self.table(terms).iloc[:, 2:].set_axis(self._rounds)
        return self._losses

    def front(self, points: int) -> pd.DataFrame:
        def trade(capped: int, cap: float, goal: int) -> Floats:
            return self._solver.trade(self._columns, self._blocks, capped, cap, goal)

        def value(variable: int, terms: Floats) -> float:
            return float(self._solver.program.evaluate(terms[:, None])[variable, 0])

        worst, overall = self._worst, self._overall
        least = value(overall, trade(worst, np.inf, overall))
        highest, lowest = (value(worst, trade(overall, cap, worst)) for cap in (least, np.inf))
        bounds = np.linspace(highest, lowest, points)
        front = self.table([self._plain, *(trade(worst, bound, overall) for bound in bounds)])
        return front.set_axis(pd.Index(["plain fit", *range(1, points + 1)], name="point"))

    def table(self, terms: Sequence[Floats]) -> pd.DataFrame:
        values = self._solver.program.evaluate(np.array(terms).T) * self._scale
        groups = np.full((len(self._names), len(terms)), np.nan)
        groups[list(self._watched)] = values[list(self._watched.values())]
        table = np.vstack([values[[self._worst, self._overall]], groups]).T
        return pd.DataFrame(table, columns=["worst", "overall", *self._names])


class MinimaxRecordMixin:
    _record: Record

    @property
    def group_losses_(self) -> pd.DataFrame:
        """Each group's training loss: in round 1 the plain fit's, then the best mixture's."""
        check_is_fitted(self)
        return self._record.losses()

    def pareto_front(self, points: int = 11) -> pd.DataFrame:
        """Trade the worst group's training loss against the overall loss, with no further fits.

        Parameters
        ----------
        points : int, default=11
            How many mixtures to give, from the least overall loss to the least worst loss.

        Returns
        -------
        pandas.DataFrame
            A row for the plain fit, then one a mixture. The columns are `worst`, `overall` and
            each group. Pass a row's `worst` as `bound` to train for that point.
        """
        check_is_fitted(self)
        check_count("points", points, 2, 11)
        return self._record.front(points)

    def plot_pareto_front(self, ax: Axes | None = None) -> Axes:
        """Draw `pareto_front` and the plain fit on `ax`, or on new axes, and return the axes."""
        front = self.pareto_front().to_numpy()
        ax = _axes(ax)
        ax.plot(front[1:, 1], front[1:, 0], "o-", markersize=4, label="mixtures")
        ax.plot(front[0, 1], front[0, 0], "s", color="black", label="plain fit")
        ax.set(xlabel="Overall loss", ylabel="Worst group's loss")
        ax.locator_params(nbins=6)
        ax.legend()
        return ax

    def plot_group_losses(self, ax: Axes | None = None) -> Axes:
        """Draw `group_losses_` on `ax`, or on new axes, and return the axes."""
        return _plot_rounds(self.group_losses_, "Group's loss", ax)

    def plot_group_weights(self, ax: Axes | None = None) -> Axes:
        """Draw `group_weights_` on `ax`, or on new axes, and return the axes."""
        check_is_fitted(self)
        return _plot_rounds(self._record.weights, "Group's share of the weight", ax)


def _plot_rounds(table: pd.DataFrame, label: str, ax: Axes | None) -> Axes:
    ax = _axes(ax)
    lines = [
        ax.plot(table.index, column, _STYLES[(at + at // 20) % 4], marker=".", markersize=3)[0]
        for at, column in enumerate(table.to_numpy().T)
    ]
    ax.set(xlabel="Round", ylabel=label)
    ax.locator_params("x", integer=True)
    if len(lines) <= _MOST_IN_LEGEND:
        names = list(table.columns)
        legend = ax.legend(lines, names, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2)
        for text in legend.get_texts():
            text.set_parse_math(False)  # a group may be named "$1 to $5"
    return ax


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]
