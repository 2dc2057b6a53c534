"""What a policy says of each single row of some arrays, for a model that must see only some."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairpolicy._arrays import Floats, Mask
from fairpolicy.inputs.adapters.arrays import Arrays
from fairpolicy.inputs.roles import tested_columns
from fairpolicy.inputs.sources.source import FrameSource, Selection
from fairpolicy.inputs.tabulate.buckets import COMPARISONS, Buckets
from fairpolicy.inputs.tabulate.exclusions import Exclusions
from fairpolicy.inputs.tabulate.labels import class_key, class_keys
from fairpolicy.inputs.tabulate.unknowns import Unknowns
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Classes, Cutoffs


def excluded_rows(policy: TypedPolicy, arrays: Arrays) -> Mask:
    """A cell that cannot be compared excludes nothing here. The check refuses it."""
    if not policy.exclusions:
        return np.zeros(len(arrays.table), dtype=bool)
    arrays = arrays.with_tested(policy)
    columns = {name: arrays.column(name, "`exclude`") for name in tested_columns(policy)}
    exclusions = Exclusions(policy.exclusions, columns, arrays.settings.date_format)
    source = FrameSource(arrays.table)
    unknowns, selection = Unknowns(policy, columns), exclusions.selection
    unknowns.read_cells(selection)
    frame = source.select(selection)
    with source.reading():
        frame = unknowns.emptied(frame, source, selection, exclusions.date_aliases)
        keys = source.fetch(frame.select(**exclusions.keys(source, frame.collect_schema())))
    return exclusions.removed(Buckets(keys | {"rows": [1] * len(arrays.table)}))


def numbers_in(values: pd.Series) -> Floats:
    """NaN for a blank, and infinite for other text."""
    source = FrameSource(values.to_frame("own"))
    found = source.fetch(source.select(Selection(numbers={"own": "own"})))
    return Buckets(found).floats("own_number")


def sides_of(when: Classes | Cutoffs, values: pd.Series | Sequence[object]) -> Floats:
    """1 where a value is positive, 0 where it is negative, and else NaN."""
    values = pd.Series(values)
    if isinstance(when, Classes):
        sides = dict.fromkeys(map(class_key, when.negative), 0.0)
        sides |= dict.fromkeys(map(class_key, when.positive), 1.0)
        return np.array([sides.get(key, np.nan) for key in class_keys(values.tolist())])
    numbers = numbers_in(values)
    edge = FrameSource(values.to_frame("own")).as_stored("own", when.values[0])
    return np.where(np.isfinite(numbers), COMPARISONS[when.operator](numbers, edge), np.nan)
