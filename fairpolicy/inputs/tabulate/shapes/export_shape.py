"""Whether rows have the shape of an export, in which each combination of keys has one row.

Two people who agree in everything else often have the same decision too. Two rows of an export
never do, or they would be one row. So twins, which differ only in what is measured, are
evidence of an export, unless a pair agrees in that too. Beside the keys, an export has a column of
figures. It is further evidence if those look like a tally, or add up to a whole.

Evidence is the logarithm of odds against people. The constants were set with
`python -m tests.inputs.table_shapes`.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.inputs.tabulate.shapes.row_keys import (
    CodedColumn,
    blocks_of,
    completing,
    needed,
    pairs_alike,
)

_ENOUGH = 6.0
_ENOUGH_A_ROW = 0.12  # A few rows cannot show much, and are seldom all the people of a check.
_BEYOND_DOUBT = 12.0
_OF_A_TALLY = 6.5
_OF_SHARES = 8.0
_OF_ONE_ROUND_SUM = 1.0  # A few tenths often add up to 1 by chance.
_AGAINST_A_SPARE_TEXT = 2.0
_INDEX_OF_PANDAS = ("__index_level_0__", "Unnamed: 0", "(column 1)")
_MANY_ROWS = 50
_MOST_TRIED, _MOST_KEYS_OF_SHARES = 40, 6


def figures_of_export(
    groups: Sequence[CodedColumn],
    measured: Sequence[CodedColumn],
    others: Sequence[CodedColumn],
    rows: int,
) -> list[CodedColumn]:
    """Those of `others` that hold an export's figures, likeliest first. None if it is people."""
    read = [*groups, *measured]
    if pairs_alike([*read, *others], rows):
        return []
    if pairs_alike(measured, rows) == math.comb(rows, 2):  # Only the groups can differ.
        groups, measured = [], groups
    numbers = [column for column in others if column.is_numeric and not _is_running(column)]
    if not numbers:
        return []
    texts = [c for c in others if 1 < len(c.values) < rows and not c.is_numeric]
    searched = sum(1 < len(column.values) < rows for column in numbers)
    for added in _keys(read, texts, numbers, rows):
        if pairs_alike([*read, *added], rows):
            continue
        # A column that settles the decision, such as a band of scores, differs whenever that does.
        settling = [column for column in added if _settles(column, measured, rows)]
        fixed = [column for column in (*groups, *added) if column not in settling]
        twins = pairs_alike(fixed, rows)
        alike = _chance_alike([*measured, *settling], rows)
        evidence = twins * -math.log1p(-alike)
        # Among many columns, some will look like keys by chance.
        evidence -= math.log(math.comb(searched, sum(column.is_numeric for column in added)))
        evidence -= _AGAINST_A_SPARE_TEXT * sum(column not in added for column in texts)
        enough = min(_ENOUGH, _ENOUGH_A_ROW * rows)
        if evidence + _OF_SHARES < enough:
            continue
        spare = [column for column in numbers if column not in added]
        likely = list(islice(filter(holds_figures, spare), _MOST_TRIED))
        margins = _margins([*read, *added], rows, fixed, measured, groups)
        signs = {column: _sign(column, margins, twins * alike / (1 - alike)) for column in likely}
        if evidence < _ENOUGH:
            likely = [column for column in likely if signs[column] or not _holds_scores(column)]
        if likely and evidence + max(map(signs.__getitem__, likely)) >= enough:
            return sorted(likely, key=signs.__getitem__, reverse=True)
        if spare and evidence >= _BEYOND_DOUBT:  # Rounding may have left only zeros and ones.
            return spare
    return []


def holds_figures(column: CodedColumn) -> bool:
    """Whether it may hold counts or shares, and is no running number, year or yes or no."""
    if not column.is_numeric or _is_running(column):
        return False
    if column.has_shares:
        return True
    figures = np.unique(column.figures[~np.isnan(column.figures)])
    if len(figures) > 1:
        return bool(figures[-1] > 1)
    # Equal percentages, or the ones of a pivot table whose other cells are blank.
    return bool(figures[0] and len(column.values) > 1) or figures[0] in (25, 50)


def _holds_scores(column: CodedColumn) -> bool:
    """Whether its figures are fractions that are too many to be shares of one whole."""
    figures = np.nan_to_num(column.figures)[column.codes]
    return bool(figures.max() <= 1 and figures.sum() > 1.05 and column.has_shares)


def varies_by_person(column: CodedColumn) -> bool:
    """Whether nearly each of many rows has a value of its own, which is no running number."""
    rows = len(column.codes)
    is_distinct = rows >= _MANY_ROWS and len(column.values) > 0.9 * rows
    return is_distinct and column.is_numeric and not _is_running(column)


def _is_running(column: CodedColumn) -> bool:
    if len(column.values) < len(column.codes):
        return False
    if column.name in _INDEX_OF_PANDAS:  # It has gaps once rows have been filtered out.
        return True
    return bool((np.diff(np.sort(column.figures)) == 1).all())


def _keys(
    read: Sequence[CodedColumn],
    texts: Sequence[CodedColumn],
    numbers: Sequence[CodedColumn],
    rows: int,
) -> Iterator[list[CodedColumn]]:
    """Guesses at the unread keys: all text with as few numbers as will do, and the most regular."""
    known = [*read, *texts]
    yield [*texts, *completing(known, numbers, rows)]
    added, blocks = list[CodedColumn](), blocks_of((column.codes for column in known), rows)
    for column in sorted(numbers, key=lambda column: (_is_tally(column), len(column.values))):
        if blocks.max() + 1 == rows:
            break
        finer = blocks_of([blocks, column.codes], rows)
        if finer.max() > blocks.max() and len(column.values) < rows:
            added, blocks = [*added, column], finer
    yield [*texts, *needed(known, added[:_MOST_TRIED], rows)]
    if texts:
        yield completing(read, [*texts, *numbers], rows)


def _settles(column: CodedColumn, measured: Sequence[CodedColumn], rows: int) -> bool:
    is_coarse = 2 * len(column.values) <= rows
    return is_coarse and pairs_alike([column, *measured], rows) == pairs_alike([column], rows)


def _chance_alike(columns: Sequence[CodedColumn], rows: int) -> float:
    """That two rows agree in these columns. Half a pair is added for the smallest tables."""
    return min((pairs_alike(columns, rows) + 0.5) / (math.comb(rows, 2) + 1), 0.9)


def _margins(keys: Sequence[CodedColumn], rows: int, *usual: Sequence[CodedColumn]) -> list[Ints]:
    """The blocks of rows within which shares may have been taken."""
    margins = [[], *usual]
    for key in keys[:_MOST_KEYS_OF_SHARES]:
        margins += [[key], [other for other in keys if other is not key]]
    return [blocks_of((column.codes for column in margin), rows) for margin in margins]


def _sign(column: CodedColumn, margins: Sequence[Ints], merged: float) -> float:
    """The evidence of the figures. By its twins, an export has put `merged` pairs in one row."""
    figures = np.nan_to_num(column.figures)[column.codes]
    step = next((10.0**-d for d in range(6) if np.allclose(figures, figures.round(d), 0)), 1e-6)
    evidence = max(_of_shares(figures, step, blocks) for blocks in margins)
    if _is_tally(column) and (figures > figures[figures > 0].min()).sum() <= 8 * (merged + 1):
        evidence = max(evidence, _OF_A_TALLY)
    return evidence


def _is_tally(column: CodedColumn) -> bool:
    """Whether most rows stand for one person, and fewer and fewer for two, three and more."""
    figures = column.figures[column.codes]
    values, rows = np.unique(figures[~np.isnan(figures)], return_counts=True)
    if len(values) < 2 or not values[0] or (values[0] > 1 and not (values % 1).any()):
        return False
    is_commonest = rows[0] > max(rows[1:].max(), 2) and 4 * rows[0] > rows.sum()
    return bool(is_commonest and values[1] / values[0] >= 1.4)


def _of_shares(figures: Floats, step: float, blocks: Ints) -> float:
    """The evidence of figures, rounded to `step`, that add up to 1 or 100 within each block."""
    sums, sizes = np.bincount(blocks, figures), np.bincount(blocks)
    sums, sizes = sums[sums > 0], sizes[sums > 0]
    for whole in (1, 100):
        slack = sizes * step / 2 * (step < whole / 50)  # nobody rounds shares to tenths
        if step < whole and (abs(sums - whole) <= slack + 1e-9).all():
            misses = np.maximum(abs(sums - whole), step) / whole
            evidence = -float(np.log(np.minimum(4 * misses, 1)).sum())
            return min(_OF_SHARES, evidence) if evidence > _OF_ONE_ROUND_SUM else 0.0
    return 0.0
