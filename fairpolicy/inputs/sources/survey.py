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
    """`others` counts the rows of each value that is no number, the blank among them."""

    least: float
    most: float
    rows: int
    others: Counter[str]


def first_values(source: Source, columns: Sequence[str]) -> dict[str, list[str]]:
    """The values in the first rows, commonest first. A column that cannot be read has none."""
    try:
        frame = source.select(Selection({f"value{at}": name for at, name in enumerate(columns)}))
    except DataError:
        if not (half := len(columns) // 2):
            return {}
        return first_values(source, columns[:half]) | first_values(source, columns[half:])
    fetched = source.fetch(frame.head(_SAMPLE)).values()
    counts = (_as_texts(Counter(values)) for values in fetched)
    return {n: [v for v, _ in own.most_common()] for n, own in zip(columns, counts, strict=True)}


def _as_texts(counts: Counter[Any]) -> Counter[str]:
    texts = Counter[str]()
    for value, count in counts.items():
        texts[as_text(value)] += count
    del texts[""]
    return texts


def values_of(source: Source, column: str, key: Callable[[str], str]) -> Counter[str] | None:
    """The rows of each value, with spellings of one `key` together. None if there are too many."""
    frame = source.select(Selection({"value": column}))
    # The first rows give a column of scores away, whose groups would fill the memory.
    if len(set(map(as_text, source.fetch(frame.head(_SAMPLE))["value"]))) > MOST_VALUES:
        return None
    found = _grouped(source, frame)
    if not found["rows"]:
        raise DataError(f"{source.name} has no rows", "check that it is the table you meant")
    pairs = zip(found["value"], found["rows"], strict=True)
    return _joined(pairs, key) if len(found["rows"]) <= MOST_VALUES else None


def numbers_of(source: Source, column: str, key: Callable[[str], str]) -> Numbers | None:
    """None unless most of the cells that are not blank are numbers."""
    number = nw.col("own_number")
    frame = source.select(Selection({"cell": column}, {"own": column}))
    is_number = (number.abs() < float("inf")).fill_null(False)
    frame = frame.select(
        is_number=is_number,
        value=nw.when(~is_number).then(nw.col("cell").cast(nw.String)),
        own_number=nw.when(is_number).then(number),
    )
    found = _grouped(source, frame, "is_number", least=number.min(), most=number.max())
    if not any(found["is_number"]) or len(found["rows"]) > MOST_VALUES:
        return None
    at = [*map(bool, found["is_number"])].index(True)
    rows, least, most = (found[name][at] for name in ("rows", "least", "most"))
    pairs = list(zip(found["value"], found["rows"], strict=True))
    others = _joined(pairs[:at] + pairs[at + 1 :], key)
    return Numbers(least, most, rows, others) if rows > others.total() - others[""] else None


def _grouped(source: Source, frame: Frame, *keys: str, **more: nw.Expr) -> dict[str, list[Any]]:
    with source.reading():
        grouped = frame.group_by("value", *keys).agg(rows=nw.len(), **more)
        return source.fetch(grouped.head(MOST_VALUES + 1))


def _joined(pairs: Iterable[tuple[Any, int]], key: Callable[[str], str]) -> Counter[str]:
    spellings, counts = dict[str, str](), Counter[str]()
    for fewer, text in sorted((-rows, as_text(value)) for value, rows in pairs):
        counts[spellings.setdefault(key(text), text)] -= fewer
    return counts
