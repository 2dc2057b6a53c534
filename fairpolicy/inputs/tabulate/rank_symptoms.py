"""Signs that `in top` does not pick those whom the model put first."""

from collections.abc import Iterator

import narwhals as nw
import numpy as np

from fairpolicy._arrays import add_up, combinations
from fairpolicy.cells.doubts import GroupsNeverCompete, RowSymptom, ScoresArePlaces
from fairpolicy.inputs.buckets import flag, number
from fairpolicy.inputs.sources.source import Frame
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.language.names import grouping_key, match_key

# Two scores that differ by 1 are as likely to be a loss and a win.
_LEAST_PLACES = 3
_NEARLY_ALL = 0.9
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
        for attribute, alias in plan.attributes.items():
            if match_key(attribute) in grouped and _lists_keep_apart(query, alias):
                yield GroupsNeverCompete(rank.per, attribute)


def _may_be_places(classified: Classified) -> bool:
    scored = classified.validated.read
    least, most = np.nanmin(scored.floats("min_y_score")), np.nanmax(scored.floats("max_y_score"))
    return bool(least in (0, 1) and most - least + 1 >= _LEAST_PLACES and most.is_integer())


def _strata_hold_places(classified: Classified) -> bool:
    """Whether the scores span one step a row, in the table or in each stratum.

    The rows that are left out may have had places too.
    """
    measured, coding = classified.measured, classified.coding
    strata = grouping_key(classified.plan.layout.strata)
    is_stratum = [match_key(attribute) in strata for attribute in coding.coders]
    stratum = combinations(coding.codes[:, is_stratum])[1][coding.cell]
    for part in (np.zeros_like(stratum), stratum):
        least, most = np.full((2, part.max() + 1), [[np.inf], [-np.inf]])
        np.minimum.at(least, part, measured.floats("min_y_score"))
        np.maximum.at(most, part, measured.floats("max_y_score"))
        places = most - least + 1
        has_enough = (places >= add_up(part, measured.rows, 0)).all()
        if has_enough and places.sum() <= classified.validated.read.rows.sum():
            return True
    return False


def _lists_hold_places(query: Query) -> bool:
    """Whether nearly all rows are in lists whose scores start at 0 or 1, and span a step a row."""
    rows, least, most = map(nw.col, ("rows", "least", "most"))
    with query.source.reading():
        scored = query.frame.select("list_id", score=number("y_score"))
        lists = scored.group_by("list_id").agg(
            rows=nw.len(), least=nw.col("score").min(), most=nw.col("score").max()
        )
        are_places = flag((least <= 1) & (most - least + 1 == rows))
        long_lists = lists.filter(rows >= _LEAST_PLACES).with_columns(placed=are_places * rows)
        sums = query.source.fetch(long_lists.select(nw.col("rows", "placed").sum()))
    return float(sums["placed"][0] or 0) > _NEARLY_ALL * float(sums["rows"][0] or 0)


def _lists_keep_apart(query: Query, alias: str) -> bool:
    """Whether the lists mix the groups far less than the table does.

    The first rows nearly always show that they do mix, which spares a query of all.
    """
    key = next(name for name in (f"{alias}_band", f"{alias}_key", alias) if name in query.keys)
    with query.source.reading():
        rows = query.frame.with_columns(group=query.keys[key].cast(nw.String).fill_null(""))
        rows = rows.select("list_id", "group").filter(~nw.col("list_id").is_null())
        for part in (rows.head(_FIRST_ROWS), rows):
            in_table = _outnumbered(query, part.with_columns(list_id=nw.lit(0)))
            if _outnumbered(query, part) > (1 - _NEARLY_ALL) * in_table:
                return False
    return in_table > 0


def _outnumbered(query: Query, rows: Frame) -> float:
    """The rows that are not of the largest group in their list."""
    sizes = rows.group_by("list_id", "group").agg(size=nw.len())
    lists = sizes.group_by("list_id").agg(rows=nw.col("size").sum(), most=nw.col("size").max())
    sums = query.source.fetch(lists.select(nw.col("rows", "most").sum()))
    return float(sums["rows"][0] or 0) - float(sums["most"][0] or 0)
