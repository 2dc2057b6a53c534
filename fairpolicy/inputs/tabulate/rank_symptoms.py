"""Signs that `in top` does not pick those whom the model put first."""

from collections.abc import Iterator

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.cells.dataset import UNKNOWN
from fairpolicy.cells.doubts import GroupsNeverCompete, RowSymptom, ScoresArePlaces
from fairpolicy.inputs.buckets import flag, number
from fairpolicy.inputs.sources.source import Frame
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.inputs.tabulate.lookups import looked_up
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.tabulate.single_rows import where_measured
from fairpolicy.language.names import match_key

# Two scores that differ by 1 are as likely to be a loss and a win.
_LEAST_PLACES = 3
_NEARLY_ALL = 0.9
_WITH_GAPS = 1.25  # places a row, where some rows are absent
_FIRST_ROWS = 10_000


def rank_symptoms(classified: Classified) -> Iterator[RowSymptom]:
    plan, query = classified.plan, classified.table.query
    decision = plan.roles.criteria["y_pred"]
    rank = decision.rank_in_lists or decision.rank
    if not (rank and plan.thresholded):
        return
    if not rank.low_is_good and _may_be_places(classified):
        are_places = _lists_hold_places(query) if rank.per else _strata_hold_places(classified)
        if are_places:
            yield ScoresArePlaces(plan.columns.roles["y_score"])
    if rank.per:
        grouped = {match_key(name) for grouping in plan.layout.groupings for name in grouping}
        for attribute in plan.attributes:
            if match_key(attribute) in grouped and _lists_keep_apart(classified, attribute):
                yield GroupsNeverCompete(rank.per, attribute)


def _may_be_places(classified: Classified) -> bool:
    scored = classified.validated.read
    least, most = np.nanmin(scored.floats("min_y_score")), np.nanmax(scored.floats("max_y_score"))
    return bool(least.is_integer() and most.is_integer() and least <= 1 <= most - 1)


def _strata_hold_places(classified: Classified) -> bool:
    """Whether the scores differ by about a step from row to row, in the table or in each stratum.

    The rows that are left out may have had places too.
    """
    scores = classified.scores
    assert scores
    stratum = classified.coding.stratum_of_cell(classified.plan.layout.strata)[scores.cell]
    for part in (np.zeros_like(stratum), stratum):
        least, most = np.full((2, part.max() + 1), [[np.inf], [-np.inf]])
        np.minimum.at(least, part, scores.low)
        np.maximum.at(most, part, scores.high)
        steps = (most - least + 1).sum()
        distinct = steps if scores.is_binned else len(np.unique(part + 1j * scores.low))
        is_dense = steps <= _WITH_GAPS * classified.validated.read.rows.sum()
        if is_dense and _NEARLY_ALL * scores.rows.sum() <= distinct <= steps:
            return True
    return False


def _lists_hold_places(query: Query) -> bool:
    """Whether nearly all rows are in lists that start at 0 or 1, and span about a step a row."""
    rows, least, most = map(nw.col, ("rows", "least", "most"))
    with query.source.reading():
        scored = query.frame.select("list_id", score=number("y_score"))
        lists = scored.group_by("list_id").agg(
            rows=nw.len(), least=nw.col("score").min(), most=nw.col("score").max()
        )
        steps = most - least + 1
        are_places = ((least == 0) | (least == 1)) & (steps >= rows) & (steps <= _WITH_GAPS * rows)
        long_lists = lists.filter(rows >= _LEAST_PLACES).with_columns(
            placed=flag(are_places) * rows
        )
        sums = query.source.fetch(long_lists.select(nw.col("rows", "placed").sum()))
    return float(sums["placed"][0] or 0) > _NEARLY_ALL * float(sums["rows"][0] or 0)


def _lists_keep_apart(classified: Classified, attribute: str) -> bool:
    """Whether some group meets the others far less in the lists than it could.

    The first rows nearly always show that all groups do meet, which spares a query of all.
    """
    table, coder = classified.table, classified.coding.coders[attribute]
    query, groups = table.query, len(coder.attribute.labels)
    codes = coder.codes[classified.validated.is_measured] - UNKNOWN  # 0 is unknown
    group = looked_up(query.keys_of_one_row, classified.measured, codes)
    if groups < 2 or isinstance(group, int):
        return False
    with query.source.reading():
        rows = where_measured(table).select("list_id", group=group).filter(nw.col("group") > 0)
        for part in (rows.head(_FIRST_ROWS), rows):
            sizes, facing = _contacts(query, part)
            could_face = np.minimum(sizes, sizes.sum() - sizes)
            if len(sizes) == groups and (facing > (1 - _NEARLY_ALL) * could_face).all():
                return False
    return True


def _contacts(query: Query, rows: Frame) -> tuple[Floats, Floats]:
    """Each group's rows, and how many of them could each face another group's in their list."""
    size = nw.col("size")
    parts = rows.group_by("list_id", "group").agg(size=nw.len())
    parts = parts.with_columns(others=size.sum().over("list_id") - size)
    parts = parts.with_columns(facing=nw.min_horizontal(size, nw.col("others")))
    sums = query.source.fetch(parts.group_by("group").agg(size.sum(), nw.col("facing").sum()))
    return np.array(sums["size"], dtype=float), np.array(sums["facing"], dtype=float)
