"""What a table's columns hold, for someone who has no policy yet."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals as nw

from fairpolicy.errors import DataError
from fairpolicy.inputs.sources.source import Frame, Selection, Source
from fairpolicy.inputs.values import as_text

MOST_VALUES = 1000
_SAMPLE = 5000


@dataclass(frozen=True)
class Numbers:
    """A column of numbers: their range, and how many `rows` hold one.

    `others` counts the rows of each value that is no number, the blank among them.
    """

    least: float
    most: float
    rows: int
    others: Counter[str]


def first_values(source: Source, columns: Sequence[str]) -> dict[str, list[str]]:
    """The values in the first rows, commonest first. A column that cannot be read has none."""
    selection = Selection({f"value{index}": name for index, name in enumerate(columns)})
    try:
        frame = source.select(selection)
    except DataError:  # halve the columns until the one at fault stands alone
        if not (half := len(columns) // 2):
            return {}
        return first_values(source, columns[:half]) | first_values(source, columns[half:])
    fetched = source.fetch(frame.head(_SAMPLE)).values()
    return {
        name: [text for text, _ in _as_texts(Counter(values)).most_common()]
        for name, values in zip(columns, fetched, strict=True)
    }


def _as_texts(counts: Counter[Any]) -> Counter[str]:
    texts = Counter[str]()
    for value, count in counts.items():
        texts[as_text(value)] += count
    del texts[""]
    return texts


def values_of(source: Source, column: str, key: Callable[[str], str]) -> Counter[str] | None:
    """The rows of each value, with spellings of one `key` together. None if there are too many."""
    frame = source.select(Selection({"value": column}))
    # To group a column of scores would fill the memory, so the first rows are tried first.
    if len(set(map(as_text, source.fetch(frame.head(_SAMPLE))["value"]))) > MOST_VALUES:
        return None
    buckets = _grouped(source, frame)
    if not buckets["rows"]:
        raise DataError(f"{source.name} has no rows", "check that it is the table you meant")
    pairs = zip(buckets["value"], buckets["rows"], strict=True)
    return _joined(pairs, key) if len(buckets["rows"]) <= MOST_VALUES else None


def numbers_of(source: Source, column: str, key: Callable[[str], str]) -> Numbers | None:
    """None unless most of the cells that are not blank are numbers."""
    number = nw.col("parsed_number")
    frame = source.select(Selection(values={"cell": column}, numbers={"parsed": column}))
    is_number = (number.abs() < float("inf")).fill_null(False)
    frame = frame.select(
        is_number=is_number,
        value=nw.when(~is_number).then(nw.col("cell").cast(nw.String)),
        parsed_number=nw.when(is_number).then(number),
    )
    buckets = _grouped(source, frame, "is_number", least=number.min(), most=number.max())
    if not any(buckets["is_number"]) or len(buckets["rows"]) > MOST_VALUES:
        return None
    # All the numbers fall in one bucket, and each other value has a bucket to itself.
    numeric = [*map(bool, buckets["is_number"])].index(True)
    rows, least, most = (buckets[name][numeric] for name in ("rows", "least", "most"))
    pairs = list(zip(buckets["value"], buckets["rows"], strict=True))
    others = _joined(pairs[:numeric] + pairs[numeric + 1 :], key)
    return Numbers(least, most, rows, others) if rows > others.total() - others[""] else None


def _grouped(source: Source, frame: Frame, *keys: str, **more: nw.Expr) -> dict[str, list[Any]]:
    with source.reading():
        grouped = frame.group_by("value", *keys).agg(rows=nw.len(), **more)
        return source.fetch(grouped.head(MOST_VALUES + 1))


def _joined(pairs: Iterable[tuple[Any, int]], key: Callable[[str], str]) -> Counter[str]:
    """Adds up the rows of the values that share a `key`, under their commonest spelling."""
    texts = [(as_text(value), rows) for value, rows in pairs]
    spellings: dict[str, str] = {}
    counts = Counter[str]()
    for text, rows in sorted(texts, key=lambda pair: (-pair[1], pair[0])):
        counts[spellings.setdefault(key(text), text)] += rows
    return counts
