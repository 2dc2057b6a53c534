"""A panel's groups divided into the layers of `controlling for`, and matched layer by layer."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.cells.panel import Panel
from fairpolicy.errors import DataError, quoted
from fairpolicy.inference.layers import Combined, combined_layers
from fairpolicy.inference.standardized import Counts

MAX_TABLES = 5_000_000


class Layers:
    """`divided` has a stratum for each layer. Its groups are called parts here."""

    def __init__(self, panel: Panel, controls: Sequence[str]) -> None:
        self._controls, self._length = controls, panel.length
        within = (*panel.within, *controls)
        self.divided = divided = Panel(panel.cells, panel.grouping, within, is_listed=False)
        placed = divided.pool_of_cell < divided.length
        owner = np.zeros(divided.length, dtype=np.intp)
        owner[divided.pool_of_cell[placed]] = panel.pool_of_cell[placed]
        self._by_group = np.argsort(owner, kind="stable")
        self._parts = np.bincount(owner, minlength=panel.length)
        # These rise, as both panels put a stratum's groups in the same order.
        self._keys = divided.stratum_of * panel.length + owner

    def combined(self, own: Counts, other: Counts, mine: Ints, theirs: Ints | None) -> Combined:
        """Each of the groups `mine` against one of `theirs`, or else against its own rest.

        `own` and `other` have an entry a part.
        """
        lengths = self._parts[mine.ravel()]
        if (count := lengths.sum()) > MAX_TABLES:
            raise DataError(
                f"controlling for {quoted(self._controls)} would compare two groups in "
                f"{count:,} layers in all, and the limit is {MAX_TABLES:,}",
                "use one_vs_group or one_vs_rest, or make fewer layers with `split` or `merge`",
            )
        index = np.repeat(np.arange(mine.size), lengths)
        starts = (np.cumsum(self._parts) - self._parts)[mine.ravel()] - np.cumsum(lengths) + lengths
        ours = partner = self._by_group[starts[index] + np.arange(count)]
        if theirs is not None:
            wanted = self.divided.stratum_of[ours] * self._length + theirs.ravel()[index]
            partner = self._keys.searchsorted(wanted).clip(max=len(self._keys) - 1)
            is_there = self._keys[partner] == wanted
            index, ours, partner = index[is_there], ours[is_there], partner[is_there]
        return combined_layers(_at(own, ours), _at(other, partner), index, mine.shape)


_MADE: WeakKeyDictionary[Panel, dict[tuple[str, ...], Layers]] = WeakKeyDictionary()


def layers_of(panel: Panel, controls: tuple[str, ...]) -> Layers:
    """Made once for all of a panel's blocks."""
    made = _MADE.setdefault(panel, {})
    if controls not in made:
        made[controls] = Layers(panel, controls)
    return made[controls]


def _at(counts: tuple[Floats, Floats], parts: Ints) -> Counts:
    return Counts(counts[0][parts], counts[1][parts])
