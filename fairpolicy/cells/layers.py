"""A panel's groups divided into the layers of `controlling for`, and matched layer by layer."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from fairpolicy._arrays import Ints
from fairpolicy.cells.base_panel import BasePanel
from fairpolicy.cells.panel import Panel
from fairpolicy.errors import DataError, quoted
from fairpolicy.inference.layers import Combined, Summed, combined_layers

MAX_TABLES = 5_000_000


class Layers:
    """`divided` has a stratum for each layer. A part is one group's people in one layer."""

    def __init__(self, panel: BasePanel, controls: Sequence[str]) -> None:
        assert isinstance(panel, Panel), "only a partition is divided into layers"
        self._controls = controls
        self._group_count = panel.length
        within = (*panel.within, *controls)
        self.divided = divided = Panel(panel.cells, panel.grouping, within, is_listed=False)
        is_placed = divided.pool_of_cell < divided.length
        group_of_part = np.zeros(divided.length, dtype=np.intp)
        group_of_part[divided.pool_of_cell[is_placed]] = panel.pool_of_cell[is_placed]
        self._parts_by_group = np.argsort(group_of_part, kind="stable")
        self._part_counts = np.bincount(group_of_part, minlength=panel.length)
        # The keys rise, as both panels put a stratum's groups in the same order.
        self._keys = divided.stratum_of * panel.length + group_of_part

    def combined(
        self, ours: Summed, others: Summed, groups: Ints, opponents: Ints | None
    ) -> Combined:
        """Sets each of the `groups` against one of the `opponents`, or else against its rest.

        `ours` and `others` count the two sides, with an entry a part.
        """
        lengths = self._part_counts[groups.ravel()]
        if (count := lengths.sum()) > MAX_TABLES:
            raise DataError(
                f"controlling for {quoted(self._controls)} would compare two groups in "
                f"{count:,} layers in all, and the limit is {MAX_TABLES:,}",
                "use one_vs_group or one_vs_rest, or make fewer layers with `split` or `merge`",
            )
        # From here on there is an entry for each comparison and each layer that its group is in.
        comparison = np.repeat(np.arange(groups.size), lengths)
        first_part = (np.cumsum(self._part_counts) - self._part_counts)[groups.ravel()]
        first_entry = np.cumsum(lengths) - lengths
        part = self._parts_by_group[(first_part - first_entry)[comparison] + np.arange(count)]
        partner = part
        if opponents is not None:
            layer = self.divided.stratum_of[part]
            wanted = layer * self._group_count + opponents.ravel()[comparison]
            partner = self._keys.searchsorted(wanted).clip(max=len(self._keys) - 1)
            has_both = self._keys[partner] == wanted
            comparison, part, partner = comparison[has_both], part[has_both], partner[has_both]
        return combined_layers(ours.take(part), others.take(partner), comparison, groups.shape)


_MADE: WeakKeyDictionary[BasePanel, dict[tuple[str, ...], Layers]] = WeakKeyDictionary()


def layers_of(panel: BasePanel, controls: tuple[str, ...]) -> Layers:
    """They are made once for all of a panel's blocks."""
    made = _MADE.setdefault(panel, {})
    if controls not in made:
        made[controls] = Layers(panel, controls)
    return made[controls]
