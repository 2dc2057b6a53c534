"""One rule on one grouping at one cut-off: its verdict in each period and stratum, as arrays."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from fairpolicy._arrays import Ints, Mask, combinations
from fairpolicy.cells.doubts import Obstacle
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.windows import WindowPanel
from fairpolicy.inputs.timeline import Series
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.coverage import Coverage
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.logic import FAILS, HOLDS, UNSETTLED, Logic
from fairpolicy.judge.scope import PanelScope, Scope
from fairpolicy.language.expressions import Condition
from fairpolicy.language.model import Grouping, TypedPolicy
from fairpolicy.results.outcome import Stratum

NONE = -1  # for a window's number, and for a stratum that is not judged


class WindowScope(PanelScope[WindowPanel]):
    """Each window of each stratum is a stratum. Who is ignored goes by all of a window's people.

    Its tables have a row a window or a period, and a column a stratum or a group of one.
    """

    def __init__(
        self,
        policy: TypedPolicy,
        series: Series,
        cutoff: int,
        grouping: Grouping,
        within: tuple[str, ...],
        usable: Mask,
        on_every_rule: Sequence[list[Obstacle]],
    ) -> None:
        self.cells = series.dataset.by_cutoff[cutoff]
        panel = WindowPanel(self.cells, grouping, (series.column, *within), usable)
        strata_as_groups = None
        if within and policy.ignore_strata:
            strata_as_groups = Panel(panel.cells, within, (series.column,), is_listed=False)
        super().__init__(policy, panel, strata_as_groups)
        self.policy = policy
        self.within = within
        self.windows = panel.windows
        self._series = series
        self._cutoff = cutoff
        self._on_every_rule = on_every_rule

        self.strata = panel.table("overall")
        groups = panel.table("groups")
        self.stratum_of = np.zeros(groups.width, dtype=np.intp)
        self.stratum_of[groups.window_column] = self.strata.window_column[panel.stratum_of]
        self.is_present = np.zeros((len(self.windows.end), groups.width), dtype=bool)
        self.is_judged = np.zeros_like(self.is_present)
        self.is_present[groups.window, groups.window_column] = True
        self.is_judged[groups.window, groups.window_column] = [not why for why in self.reasons()]
        self._coverage: dict[int, Coverage] = {}

    @cached_property
    def is_missing(self) -> Mask:
        """By period and group, whether it has been judged before and now has no rows."""
        seen = np.zeros((self.windows.count, len(self.stratum_of)), dtype=bool)
        np.logical_or.at(seen, self.windows.end, self.is_judged)
        return np.asarray(np.logical_or.accumulate(seen) & ~self.is_present[: len(seen)])

    @cached_property
    def group_names(self) -> list[tuple[str, ...]]:
        codes = combinations(self.panel.codes("groups")[:, 1:])[0]
        return self.cells.labels(self.panel.grouping, codes[:, len(self.within) :])

    @cached_property
    def stratum_names(self) -> list[Stratum]:
        codes = combinations(self.panel.codes("overall")[:, 1:])[0]
        labels = self.cells.labels(self.within, codes)
        return [dict(zip(self.within, values, strict=True)) for values in labels]

    def in_any_group(self, table: Mask) -> Mask:
        """Turns a column a group into a column a stratum, true where any of its groups is."""
        by_stratum = np.zeros((len(table), self.strata.width), dtype=bool)
        rows, columns = np.nonzero(table)
        by_stratum[rows, self.stratum_of[columns]] = True
        return by_stratum

    def doubts(self, condition: Condition, period: int) -> list[Obstacle]:
        """What stands against the rule in that period, as it would in a check of its rows."""
        cells = self._series.in_period(period, self._cutoff, self.policy)
        if period not in self._coverage:
            scope = Scope(self.policy, cells, self.panel.grouping, self.within)
            self._coverage[period] = Coverage(self.policy, scope)
        return [*self._coverage[period].obstacles(condition, cells), *self._on_every_rule[period]]


class Watch:
    """`fail_risk` is that of one window of one stratum. A period's windows share that of a pass."""

    def __init__(
        self, scope: WindowScope, condition: Condition, risk: float, fail_risk: float
    ) -> None:
        self.scope = scope
        self.condition = condition
        self._risk = risk
        self._fail_risk = fail_risk
        self._blocks = scope.blocks(condition)
        windows = scope.windows
        # For each window: how many end in the same period, and whether all its periods are usable.
        self._siblings = np.bincount(windows.end)[windows.end]
        self._is_whole = windows.folded(scope.panel.usable, np.logical_and)
        self._shape = len(windows.end), scope.strata.width
        self._window_numbers = np.arange(len(windows.end))[:, None]

    @cached_property
    def alarms(self) -> Ints:
        """By period and stratum, the shortest window that shows the rule to be broken."""
        fails = np.zeros(self._shape, dtype=bool)
        for block in self._blocks:
            fails[self.places(block)] = self._logic(block, 1).shown(self.condition, False)
        return self._shortest(fails & self._is_whole[:, None])

    @cached_property
    def at_face_value(self) -> Ints:
        """By period and stratum, the verdict on its values as they stand."""
        verdicts = np.full((self.scope.windows.count, self._shape[1]), NONE)
        for block in self.blocks_of(self._window_numbers < len(verdicts)):
            verdicts[self.places(block)] = Logic(block).verdicts(self.condition)
        return verdicts

    @cached_property
    def doubts(self) -> list[list[Obstacle]]:
        """By period, all that stands against the rule."""
        return [
            self.scope.doubts(self.condition, period) if is_usable else []
            for period, is_usable in enumerate(self.scope.panel.usable.tolist())
        ]

    @cached_property
    def obstacles(self) -> list[list[Obstacle]]:
        """By period, the doubts that the policy does not allow."""
        allowed = self.scope.policy.allowed
        return [[doubt for doubt in doubts if doubt.kind not in allowed] for doubts in self.doubts]

    @cached_property
    def proofs(self) -> Ints:
        """By period and stratum, the shortest window that shows the rule to hold.

        It must judge everyone who is judged in the period. A period that could not pass is no
        evidence for a later one.
        """
        return self._proofs(weights=True)

    def passes_by_weights(self, period: int) -> list[Stratum]:
        """The strata that pass, and would not without the rule's weights."""
        if not self.condition.weighted:
            return []
        holds = self._proofs(weights=False)[period] != NONE
        for block in self.blocks_of(self._window_numbers == period):
            holds[self.places(block)[1]] &= Logic(block.unweighted).shown(self.condition, True)
        strata = np.flatnonzero((self.verdicts[period] == HOLDS) & ~holds)
        return [self.scope.stratum_names[stratum] for stratum in strata]

    def _proofs(self, weights: bool) -> Ints:
        scope = self.scope
        is_clear = scope.panel.usable & np.array([not obstacles for obstacles in self.obstacles])
        is_all_clear = scope.windows.folded(is_clear, np.logical_and)[:, None]
        misses_a_group = scope.in_any_group(scope.is_judged[scope.windows.end] & ~scope.is_judged)
        holds = np.zeros(self._shape, dtype=bool)
        for logic in self.logics_of(is_all_clear & ~misses_a_group, weights):
            holds[self.places(logic.evaluator)] = logic.shown(self.condition, True)
        return self._shortest(holds)

    @cached_property
    def verdicts(self) -> Ints:
        """By period and stratum. A pass needs both the period's values and a window's proof."""
        is_missing = self.scope.in_any_group(self.scope.is_missing)
        passes = (self.at_face_value == HOLDS) & ~is_missing & (self.proofs != NONE)
        is_open = (self.at_face_value != NONE) | is_missing
        return np.select([self.alarms != NONE, passes, is_open], [FAILS, HOLDS, UNSETTLED], NONE)

    def places(self, block: Evaluator) -> tuple[Ints, Ints]:
        """The window and the stratum of each row."""
        table = self.scope.strata
        return table.window[block.strata], table.window_column[block.strata]

    def blocks_of(self, chosen: Mask) -> Iterator[Evaluator]:
        """The blocks, cut down to what is chosen in a table by window and stratum."""
        chosen = np.broadcast_to(chosen, self._shape)
        for block in self._blocks:
            rows = np.flatnonzero(chosen[self.places(block)])
            if len(rows):
                yield block.take(rows)

    def logics_of(self, chosen: Mask, weights: bool = True) -> Iterator[Logic]:
        for count in np.unique(self._siblings).tolist():
            for block in self.blocks_of(chosen & (self._siblings == count)[:, None]):
                yield self._logic(block if weights else block.unweighted, count)

    def _logic(self, block: Evaluator, siblings: int) -> Logic:
        logic = Logic(block, Bounds(block), self._risk / siblings)
        logic.fail_risk = self._fail_risk
        return logic

    def _shortest(self, chosen: Mask) -> Ints:
        """By period and stratum, the first of the chosen windows that end in that period."""
        beyond = len(chosen)
        shortest = np.full((self.scope.windows.count, self._shape[1]), beyond)
        np.minimum.at(
            shortest, self.scope.windows.end, np.where(chosen, self._window_numbers, beyond)
        )
        return np.where(shortest == beyond, NONE, shortest)
