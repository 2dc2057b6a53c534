"""`in top … per`: the table's engine ranks each list, and the buckets are divided by the result."""

from dataclasses import replace
from typing import Any

import narwhals as nw

from fairpolicy.errors import DataError, option
from fairpolicy.inputs.buckets import flag
from fairpolicy.inputs.criteria import IN_TOP, TIED_AT_EDGE
from fairpolicy.inputs.sources.source import Frame
from fairpolicy.inputs.tabulate.aggregate import Aggregated, regrouped
from fairpolicy.inputs.tabulate.query import LIST, PLACE
from fairpolicy.inputs.tabulate.single_rows import identifiers, is_measured_row
from fairpolicy.inputs.tabulate.terms import score_of_row
from fairpolicy.language.names import NO_ANSWER
from fairpolicy.language.rows import Rank

_NO_LIST = -1


def with_places(table: Aggregated, rank: Rank) -> Aggregated:
    """Only the rows that are measured compete for the places."""
    plan, query = table.plan, table.query
    if plan.reads("count"):
        problem = f"a list ranks single rows, and {option('count')} makes each row many"
        raise DataError(problem, "give the table one row for each entry of a list")
    list_id, is_blank = identifiers(LIST, query.schema[LIST], NO_ANSWER)
    score, is_measured = score_of_row(plan), is_measured_row(table)
    points = score if is_measured is None else nw.when(is_measured).then(score)
    query.source.spare_memory()  # To rank, the engine sorts the whole table.
    with query.source.reading():
        frame = _on_any_engine(query.frame.with_columns(list_id=list_id, points=points), rank)
    keys = {**query.keys, PLACE: nw.col(PLACE)}
    ranked = regrouped(table, replace(query, frame=frame, keys=keys))
    if ranked.buckets.marked(PLACE, _NO_LIST).any():
        raise table.column_error(LIST, is_blank, "is blank or no answer", "give each row its list")
    return ranked


def _on_any_engine(frame: Frame, rank: Rank) -> Frame:
    """Arrow and Dask cannot rank within groups, so pandas does that for them."""

    def of_partition(rows: Any) -> Any:
        return _placed(nw.from_native(rows.reset_index(drop=True)), rank).to_native()

    placed: Frame
    if frame.implementation.is_dask():
        placed = nw.from_native(frame.to_native().shuffle("list_id").map_partitions(of_partition))
    elif isinstance(frame, nw.DataFrame) and frame.implementation.is_pyarrow():
        places = of_partition(frame.select("list_id", "points").to_pandas())[PLACE].to_numpy()
        placed = frame.with_columns(nw.new_series(PLACE, places, backend="pyarrow"))
    else:
        placed = _placed(frame, rank)
    return placed


def _placed(frame: Frame, rank: Rank) -> Frame:
    points, frame = nw.col("points"), _with_ranks(frame)
    wanted: nw.Expr | float = rank.amount
    if rank.is_share:
        frame = frame.with_columns(entries=points.count().over("list_id"))
        # 10% of 30 is 3, though the floats' product is a little more.
        wanted = nw.col("entries").cast(nw.Float64) * (rank.amount * (1 - 1e-14))
    # A place is wanted if the one before it falls short of the wanted number.
    first, last = (flag(nw.col(name) - 1 < wanted) for name in ("first", "last"))
    place = first * TIED_AT_EDGE + last * (IN_TOP - TIED_AT_EDGE)
    lacks_list = flag(nw.col("list_id").is_null() & ~points.is_null())
    return frame.with_columns(**{PLACE: place * (1 - lacks_list) + lacks_list * _NO_LIST})


def _with_ranks(frame: Frame) -> Frame:
    """Adds the `first` and the `last` place that a row shares with those of equal points."""
    if frame.implementation.is_duckdb():  # narwhals would have it sort the table once for each.
        window = "OVER (PARTITION BY list_id ORDER BY points DESC NULLS LAST)"
        ranks = (
            f"CASE WHEN points IS NOT NULL THEN {function} {window} END AS {name}"
            for name, function in (("first", "rank()"), ("last", "count(*)"))
        )
        native: Any = frame.to_native()
        ranked: Frame = nw.from_native(native.project(", ".join(["*", *ranks])))
        return ranked
    return frame.with_columns(
        first=nw.col("points").rank("min", descending=True).over("list_id"),
        last=nw.col("points").rank("max", descending=True).over("list_id"),
    )
