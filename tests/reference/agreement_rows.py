"""Compares whole checks of raw extracts with the naive evaluator. On many cases:

python -m tests.reference.agreement_rows 20000
"""

import csv
import io
import random
import tempfile
from fractions import Fraction as F
from pathlib import Path

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import fairpolicy
from tests.reference import generate_rows, naive, naive_rows
from tests.reference.agreement import main, same, verdict_or_difference

FORMS = [*["polars"] * 5, *["pandas", "arrow", "csv"] * 2, "polars-lazy", "duckdb", "parquet"]
# An `owa` with the wrong number of weights, and guards against a column that is not what it seems.
NOT_COMPARED = (" weights for ", " look like rates", " is on another scale", " may be totals")


def as_csv(rows):
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def _column(cells, typed):
    """Whole numbers, floats, dates or times where all cells are of one kind, and else text."""
    column = pa.array(cells, pa.string())
    kinds = [pa.int64(), pa.float64(), pa.date32(), pa.timestamp("us"), pa.timestamp("us", "UTC")]
    for kind in kinds * typed:
        try:
            return column.cast(kind)
        except pa.ArrowInvalid:
            continue
    return column


def stored(rows, form, typed, folder):
    table = pa.table({name: _column([row[name] for row in rows], typed) for name in rows[0]})
    path = folder / f"rows.{form}"
    match form:
        case "pandas":
            return table.to_pandas()
        case "polars":
            return pl.from_arrow(table)
        case "polars-lazy":
            return pl.from_arrow(table).lazy()
        case "arrow":
            return table
        case "duckdb":
            return duckdb.from_arrow(table)
        case "parquet":
            pq.write_table(table, path)
        case "csv":
            path.write_text(as_csv(rows), newline="")
    return path


def by_place(entries, key):
    """A rank that no tie crosses has one entry, which stands for both readings."""
    found = {}
    for entry in entries:
        cutoff, stratum = entry["cutoff"], naive_rows.value_of(entry["stratum"].get("c"))
        if str(cutoff).startswith(("top ", "bottom ")):
            cutoffs = [ties for ties in naive_rows.TIES if ties in cutoff] or naive_rows.TIES
        else:
            cutoffs = [F(str(cutoff)) if isinstance(cutoff, int | float) else cutoff]
        found |= {(stratum, cutoff): entry[key] for cutoff in cutoffs}
    return found


def _shares(excluded):
    return {
        share["group"] and tuple(map(naive_rows.value_of, share["group"])): (
            share["rows"],
            share["of"],
        )
        for share in excluded["groups"]
    }


def _expected(policy, rows):
    try:
        audit = naive_rows.Audit(policy, rows)
        return *audit.answers(), audit.account(), audit.excluded()
    except (naive_rows.Refused, naive.CountMismatch) as refusal:
        return repr(refusal)


def same_scores(found, expected):
    return found.keys() == expected.keys() and all(same(found[at], expected[at]) for at in found)


def worst(verdicts):
    return min(verdicts, key=["fail", "inconclusive", "pass"].index)


def _difference(result, expected):
    verdicts, scores, account, excluded = expected
    found = by_place(result["scores"], "value")
    if not same_scores(found, scores):
        return "scores", found, scores
    rows = tuple(result["accounts"][0].values())[1:]
    totals = [sum(lost for lost, _ in shares.values()) for shares in excluded]
    pairs = {
        "verdicts": (by_place(result["rules"], "verdict"), verdicts),
        "verdict": (result["verdict"], worst(verdicts.values())),
        "account": (rows, account),
        "excluded": ([entry["rows"] for entry in result["excluded"]], totals),
        "excluded by group": (list(map(_shares, result["excluded"])), excluded),
    }
    return next(((name, *pair) for name, pair in pairs.items() if pair[0] != pair[1]), None)


def run_case(seed, folder):
    """Returns what both said: a verdict, or "refused"."""
    source = random.Random(seed)
    setting = generate_rows.setting(source)
    policy, rows = generate_rows.policy(source, setting), generate_rows.rows(source, setting)
    form, typed = source.choice(FORMS), source.random() < 0.7
    expected = _expected(policy, rows)
    case = f"seed {seed}, {form}, typed {typed}", policy.text, as_csv(rows)
    try:
        count = "n" if any(row["n"] != "1" for row in rows) else 1
        result = fairpolicy.parse(policy.text).check(
            stored(rows, form, typed, folder), count=count, drop_incomplete=setting.drop_incomplete
        )
        result = result.to_dict()
    except fairpolicy.DataError as error:
        if any(words in error.message for words in NOT_COMPARED):
            return "not compared"
        assert isinstance(expected, str), ("refused", error.message, *case)
        return "refused"
    assert not isinstance(expected, str), ("not refused", expected, *case)
    difference = _difference(result, expected)
    assert difference is None, (*difference, *case)
    return result["verdict"]


def run_batch(seed, cases=200):
    with tempfile.TemporaryDirectory() as folder:
        for own in range(seed * cases, (seed + 1) * cases):
            yield verdict_or_difference(own, run_case, own, Path(folder))


if __name__ == "__main__":
    raise SystemExit(main(run_batch, __doc__))
