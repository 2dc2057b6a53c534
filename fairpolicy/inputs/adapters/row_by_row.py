"""What a policy says of each single row of some arrays, for a model that must see only some."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fairpolicy._arrays import Floats, Mask
from fairpolicy.inputs.adapters.arrays import Arrays
from fairpolicy.inputs.buckets import Buckets, numbers_of_column
from fairpolicy.inputs.criteria import criterion_of
from fairpolicy.inputs.roles import tested_columns
from fairpolicy.inputs.sources.source import FrameSource
from fairpolicy.inputs.tabulate.exclusions import Exclusions, date_aliases, select_tested
from fairpolicy.inputs.tabulate.unknowns import Unknowns
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Classes, Cutoffs


def excluded_rows(policy: TypedPolicy, arrays: Arrays) -> Mask:
    """A cell that cannot be compared excludes nothing here. The check refuses it."""
    if not policy.exclusions:
        return np.zeros(len(arrays.table), dtype=bool)
    arrays = arrays.with_tested(policy)
    columns = {name: arrays.column(name, "`exclude`") for name in tested_columns(policy)}
    source = FrameSource(arrays.table)
    unknowns = Unknowns(policy, columns)
    selection = unknowns.with_cells(select_tested(policy.exclusions, columns))
    frame = source.select(selection)
    with source.reading():
        frame = unknowns.emptied(frame, source, selection, date_aliases(policy.exclusions))
        schema, date_format = frame.collect_schema(), arrays.settings.date_format
        exclusions = Exclusions(policy.exclusions, source, selection, schema, date_format)
        keys = source.fetch(frame.select(**exclusions.keys))
    return exclusions.removed(Buckets(keys | {"rows": [1] * len(arrays.table)}))


def numbers_in(values: pd.Series) -> Floats:
    """NaN for a blank, and infinite for other text."""
    return numbers_of_column(FrameSource(values.to_frame("value")), "value")


def sides_of(when: Classes | Cutoffs, values: pd.Series | Sequence[object]) -> Floats:
    """1 where a value is positive, 0 where it is negative, and else NaN."""
    return criterion_of("y_true", when).sides(pd.Series(values))
