"""Finds the cell of each new row, among those that group thresholds were set for."""

from typing import Any

import numpy as np

from fairpolicy._arrays import Ints, combinations
from fairpolicy.cells.dataset import UNKNOWN
from fairpolicy.errors import DataError, quoted
from fairpolicy.inputs.headings import find_column
from fairpolicy.inputs.tabulate.groups import GroupCoder, Treatment
from fairpolicy.inputs.values import BadValues
from fairpolicy.reductions.sample import TrainingSample, gather_rows


class CellFinder:
    def __init__(self, sample: TrainingSample) -> None:
        self._policy = sample.policy
        cells = sample.cells
        self._coders = {
            sample.columns[attribute.name]: GroupCoder(
                attribute.name,
                attribute.labels,
                np.ones(len(attribute.labels)),
                Treatment.of(self._policy, attribute.name)._replace(expect=None),
            )
            for attribute in cells.attributes
        }
        self._cells = {tuple(codes): cell for cell, codes in enumerate(cells.codes.tolist())}

    def find(self, X: Any, sensitive_features: Any, control_features: Any) -> Ints:
        arrays = gather_rows(self._policy, X, None, None, sensitive_features, control_features)
        return self.find_in(arrays.table)

    def find_in(self, table: Any) -> Ints:
        lacks = "sensitive_features has no"
        fix = "pass the features that fit was given"
        names = [
            find_column(list(table), name, lacks, "the thresholds", fix) for name in self._coders
        ]
        columns = [
            _codes(coder, table[name].tolist())
            for name, coder in zip(names, self._coders.values(), strict=True)
        ]
        distinct, index = combinations(np.column_stack(columns))
        cell = np.array([self._cells.get(tuple(codes), UNKNOWN) for codes in distinct.tolist()])
        if (unseen := np.flatnonzero(cell[index] == UNKNOWN)).size:
            values = quoted(table.loc[unseen[0], names])
            raise _unseen(f"the row at position {unseen[0]} has {values}")
        return np.asarray(cell[index])


def _codes(coder: GroupCoder, values: list[Any]) -> Ints:
    name = quoted([coder.attribute.name])
    try:
        codes = coder.encode(values)
    except BadValues as bad:
        raise DataError(f"{quoted(bad.values)} in {name} is {bad.problem}", bad.hint) from None
    for row in np.flatnonzero(codes == UNKNOWN):
        if coder.treatment.text(values[row]):
            raise _unseen(f"the row at position {row} has {quoted([values[row]])} in {name}")
    return codes


def _unseen(place: str) -> DataError:
    return DataError(
        f"{place}, a group that had no training rows and so has no threshold",
        "train on rows of every group, or without group_thresholds",
    )
