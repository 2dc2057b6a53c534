"""What the minimax estimators share: their policy, their record of rounds, and the Pareto front."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from fairpolicy._arrays import Floats
from fairpolicy.reductions.parameters import check_count
from fairpolicy.reductions.program.solver import Margin, Solver
from fairpolicy.reductions.program.terms import Terms
from fairpolicy.reductions.search.candidates import CandidateModels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_STYLES = ("-", "--", ":", "-.")
_MOST_IN_LEGEND = 20
_RESAMPLES = 200
_RISK = 0.025


def bound_rule(loss: str, bound: float | None) -> str:
    """The policy that judges a minimax model. With no bound, each loss need only be defined."""
    rule = "measured: loss <= max(loss)"
    if bound is not None:
        rule = f"bound: loss <= {np.format_float_positional(float(bound), trim='0')}"
    weightless = 'ignore unknown because "As in scikit-learn, a row of weight 0 is left out."'
    return f"loss = {loss}\nrequire {rule}\n{weightless}"


def first_unbeaten(
    solver: Solver, margin: Margin, measure: Terms, simple: list[Floats], trained: Floats, seed: int
) -> int | None:
    """The first of the `simple` predictions that meets the rules, and that the `trained` ones and
    the other simple ones beat only by luck.

    The rows are resampled in pairs, so what two models agree on adds no noise.
    """
    program, rng = solver.program, np.random.default_rng(seed)
    models = [*simple, trained]
    terms = []
    for _ in range(_RESAMPLES):
        times = rng.exponential(size=measure.count)
        terms += [measure.reweighted(predictions, times) for predictions in models]
    goals = program.evaluate(np.array(terms).T)[program.goals[0]].reshape(_RESAMPLES, -1).T
    meets = [solver.meets(measure.terms(predictions), margin) for predictions in simple]
    for index in np.flatnonzero(meets):
        rivals = goals[[*meets, True]]
        if (np.quantile(goals[index] - rivals, _RISK, axis=1) <= 0).all():
            return int(index)
    return None


class LossVariables(NamedTuple):
    """A program's variables for the worst loss, the overall one, and each group's by its index."""

    worst: int
    overall: int
    by_group: Mapping[int, int]


class MinimaxRecord:
    """The candidates' terms without their models or rows, so that a fitted estimator stays small.

    `plain` has the plain fit's terms. The program counts losses in units of `scale`.
    """

    def __init__(
        self,
        candidates: CandidateModels,
        solver: Solver,
        margin: Margin,
        names: Sequence[str],
        variables: LossVariables,
        plain: Floats,
        scale: float = 1.0,
    ) -> None:
        self._columns = candidates.columns
        self._blocks = candidates.blocks
        self._solver = solver
        self._margin = margin
        self._names = list(names)
        self._variables = variables
        self._plain = plain
        self._scale = scale
        self._sizes = [*candidates.sizes[:-1], len(candidates.members)]
        self._rounds = pd.RangeIndex(1, len(candidates.sizes) + 1, name="round")
        self.weights = pd.DataFrame(candidates.cell_weights, self._rounds, self._names)
        self._losses: pd.DataFrame | None = None

    def losses(self) -> pd.DataFrame:
        """They take a linear program a round, so they are solved only when first asked for."""
        if self._losses is None:
            terms = [self._plain]
            for size in self._sizes[1:]:  # Only candidates of a single round have blocks.
                terms.append(self._solver.solve(self._columns[:, :size], self._margin).terms)
            self._losses = self._table(terms).iloc[:, 2:].set_axis(self._rounds)
        return self._losses

    def front(self, points: int) -> pd.DataFrame:
        def trade(capped: int, cap: float, goal: int) -> Floats:
            return self._solver.trade(self._columns, self._margin, self._blocks, capped, cap, goal)

        def value(variable: int, terms: Floats) -> float:
            return float(self._solver.program.evaluate(terms[:, None])[variable, 0])

        worst, overall, _ = self._variables
        least = value(overall, trade(worst, np.inf, overall))
        highest, lowest = (value(worst, trade(overall, cap, worst)) for cap in (least, np.inf))
        bounds = np.linspace(highest, lowest, points)
        front = self._table([self._plain, *(trade(worst, bound, overall) for bound in bounds)])
        return front.set_axis(pd.Index(["plain fit", *range(1, points + 1)], name="point"))

    def _table(self, terms: Sequence[Floats]) -> pd.DataFrame:
        worst, overall, by_group = self._variables
        values = self._solver.program.evaluate(np.array(terms).T) * self._scale
        groups = np.full((len(self._names), len(terms)), np.nan)
        groups[list(by_group)] = values[list(by_group.values())]
        table = np.vstack([values[[worst, overall]], groups]).T
        return pd.DataFrame(table, columns=["worst", "overall", *self._names])


class MinimaxRecordMixin:
    _record: MinimaxRecord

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
    lines = []
    for group, column in enumerate(table.to_numpy().T):
        style = _STYLES[(group + group // 20) % len(_STYLES)]
        lines += ax.plot(table.index, column, style, marker=".", markersize=3)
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
