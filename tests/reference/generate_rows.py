"""Policies with statements on rows, and raw extracts for them, from any `random.Random`."""

import datetime
from dataclasses import dataclass, replace
from fractions import Fraction as F

from tests.reference import generate

REGRESSION = {"mae", "mse", "mean_prediction"}
DAYS = ["2026-12-31", "2027-01-01", "2027-01-03", "2027-01-04", "2027-04-01"]
# Each lies in another day, week, month, quarter or year than its text begins with, or just not.
TIMES = ["2026-12-31T23:30:00-02:00", "2027-01-04T00:30:00+01:00", "2027-03-31T23:59:59+00:00"]
MERGES = [
    ("a", ("p2", "7"), "p"),
    ("a", ("R", "s"), "t"),
    ("a", ("N/A", "Declined to say"), None),
    ("b", ("99",), None),
    ("b", ("many",), "high"),
    ("b", ("0",), "mid"),
]
# Each value is a code for "no answer" in a column of numbers, dates or classes.
CODES = [
    ("y_true", ("N/A", "-1"), None),
    ("y_pred", ("pending", "9"), None),
    ("y_score", ("-1", "n/a"), None),
    ("w", ("999",), None),
    ("amount", ("Exempt", "251"), None),
    ("closed", ("never",), None),
    ("c", ("TBD",), None),
]
BANDS = [
    *[("low", "mid", "high")] * 3,
    *[(None, "mid", "high"), ("low", "mid", None), ("high", "mid", "high"), ("4", "mid", "1")],
]


@dataclass(frozen=True)
class Setting(generate.Setting):
    """A `when` is ("classes", positive, negative), ("each", classes), (operator, cut-offs),
    ("top", n) or ("bottom", n)."""

    @property
    def text(self):
        lines = [super().text, *["weigh rows by w"] * self.weighted]
        for condition, cap in self.exclusions:
            lines.append(f'exclude rows where {_said(condition)} up to {float(cap)} because "x"')
        for name, values, target in self.merges:
            lines.append(f"merge {name} in {_list(values)} into {_list([target])}")
        if self.period:
            lines.append(f"split c by {self.period}")
        if self.outcome:
            lines.append(f"positive outcome when y_true {_when(self.outcome)}")
        if self.decision:
            column = "y_pred" if self.decision[0] in {"classes", "each"} else "y_score"
            lines.append(f"positive decision when {column} {_when(self.decision)}")
        return "\n".join(lines)


def _list(values):
    def one(value):
        if isinstance(value, F):
            return repr(float(value))
        return f'"{value}"' if isinstance(value, str) else str(value or "unknown")

    return ", ".join(map(one, values))


def _when(when):
    if when[0] == "classes":
        return f"in {_list(when[1])} against {_list(when[2])}"
    if when[0] in {"top", "bottom"}:
        return f"in {when[0]} {_list(when[1:])}"
    return f"{'in each of' if when[0] == 'each' else when[0]} {_list(when[1])}"


def _said(condition, inside="or"):
    kind, *parts = condition
    if kind in {"and", "or"}:
        joined = f" {kind} ".join(_said(part, kind) for part in parts)
        return f"({joined})" if (kind, inside) == ("or", "and") else joined
    values = [] if "blank" in kind else parts[1] if "in" in kind else parts[1:]
    return f"{parts[0]} {kind} {_list(values)}"


def _condition(random, depth):
    if depth and random.random() < 0.4:
        return (random.choice(["and", "or"]), *(_condition(random, depth - 1) for _ in range(2)))
    low, high = random.choice(["<", "<="]), random.choice([">", ">="])
    return random.choice(
        [
            ("in", "status", ("Withdrawn",)),
            ("in", "status", ("withdrawn", "4")),
            ("not in", "status", ("open", "1")),
            ("in", "amount", ("Exempt", "1")),
            ("in", "a", ("p2", "s")),
            ("is blank", random.choice(["status", "amount", "a", "y_true", "y_score"])),
            ("is not blank", "remark"),
            (low, "amount", F(1, 10)),
            (high, "amount", F(250)),
            (high, "y_score", F(19, 20)),
            (low, "closed", datetime.date(2026, 12, 31)),
            (high, "closed", datetime.date(2027, 3, 31)),
        ]
    )


def setting(random):
    grouping = random.choice([("a",), ("a",), ("a",), ("b",), ("a", "b")])
    within = random.random() < 0.3
    bands = random.choice(BANDS)
    possible = [m for m in MERGES if m[0] in grouping and (m[2] != "high" or "high" in bands)]
    merges = tuple(m for m in possible if random.random() < 0.5)
    merges += tuple(m for m in CODES if random.random() < 0.2)
    expected = ()
    if "a" in grouping and random.random() < 0.15:
        expected = ("p", "q", "t" if MERGES[1] in merges else "r")
        expected += ("n/a",) * (MERGES[2] not in merges and random.random() < 0.5)
    caps = [F(1, 10), F(1, 4), F(1, 2), F(1, 2), F(3, 4), F(1)]
    conditions = dict.fromkeys(_condition(random, 2) for _ in range(random.choice([0, 1, 1, 2, 3])))
    order = random.choice(["<", "<=", ">", ">="])
    classes = ("classes", ("Yes", "2"), ("no",))
    cutoffs = tuple(F(n, 20) for n in random.sample([0, 2, 6, 7, 10, 14, 20], random.randint(1, 3)))
    rank = random.choice([F(1, 10), F(1, 4), F(3, 10), F(1, 2), F(7, 10), F(2), F(3), F(10)])
    decision = random.choice(
        [
            *[None, classes, ("each", random.choice([("yes", "No", "2"), *[("A", "b", "3")] * 2]))],
            *[(random.choice(["<", "<=", ">", ">="]), cutoffs)] * 3,
            *[("top", rank), ("bottom", rank)],
        ]
    )
    # Where 1 is the bad outcome, the policy must say what a decision of 1 is.
    turned = ("classes", ("0",), ("1",)) if decision else None
    return Setting(
        grouping,
        within,
        expected,
        random.random() < 0.25,
        tuple((condition, random.choice(caps)) for condition in conditions),
        merges,
        random.choice([None, "year", "quarter", "month", "week", "day"]) if within else None,
        random.choice([None, classes, turned, (order, (F(30),))]),
        decision,
        random.random() < 0.4,
        bands,
    )


def metrics_under(setting):
    stated = setting.outcome or setting.decision
    return [name for name in generate.METRICS if not (stated and name in REGRESSION)]


def policy(random, setting, metrics=None):
    metrics = metrics or metrics_under(setting)
    made = generate.policy(random, setting, _Maker(random, setting, metrics))
    if random.random() < 0.4:  # holds wherever it is defined, so that an obstacle shows
        lax = ("test", ">=", ("overall", ("metric", random.choice(metrics))), ("number", F(0)))
        made = replace(made, rule=lax)
    return replace(made, unknown_share=random.choice([F(0), F(1, 8), F(1, 4), F(1, 2), F(1)]))


class _Maker(generate.Maker):
    def metric(self):
        return self.perhaps_a_function_of(super().metric())

    def number(self, depth):
        return self.perhaps_a_function_of(super().number(depth))

    def perhaps_a_function_of(self, node):
        return (self.random.choice(["sqrt", "log"]), node) if self.chance(0.08) else node


def _cells(when):
    if when is None or when[1] == ("0",):
        return ["0", "1"]
    if when[1] == ("A", "b", "3"):
        return ["a", " A", "B", "3"]
    return ["yes", " YES", "2", "no", "No"] if when[0] in {"classes", "each"} else ["0", "30", "31"]


def rows(random, setting):
    """Bad cells are common in withdrawn rows, and rare in the others."""
    blank = random.choice([0, 0, 0.1])
    gaps = random.choice([0, 0.05, 0.2]) if setting.drop_incomplete else 0
    odd = random.choice([0, 0, 0.15])
    spoilt = any("status" in str(condition) for condition, _ in setting.exclusions)
    spoilt = spoilt and random.random() < 0.4
    counts = random.choice([*["1"] * 8, "011123", "011123", "023", "0111111111"])
    dates = random.choice([DAYS, TIMES, DAYS + TIMES, [f"{day} 23:59:59" for day in DAYS]])
    scores = [str(n / 20) for n in random.choice([range(21)] * 6 + [(2, 7, 7, 14), (10,)])]
    merged = {name: [v for m in setting.merges if m[0] == name for v in m[1]] for name in "ab"}
    strays = ["n/a"] * ("n/a" in setting.expected) if setting.expected else ["N/A", "7", "s"]
    strays = ["s t", "S-t"] if not setting.expected and random.random() < 0.25 else strays
    made = []
    for _ in range(random.choice([3, 8, 16, 24, 40])):
        withdrawn = random.random() < 0.12
        count = random.choice(counts)
        bad = 0 if count == "0" else 0.2 if spoilt and withdrawn else 0.0005

        def cell(options, blank, wrong=None, bad=bad):
            if wrong and random.random() < bad:
                return random.choice([wrong, None])
            return None if random.random() < blank else random.choice(options)

        unusual = strays and random.random() < odd
        made.append(
            {
                "a": cell(strays if unusual else [*"ppqqqr", "P", " q", *merged["a"]], blank, "x"),
                "b": cell([*"11234", "4.5", "4", *merged["b"]], blank, "old"),
                "c": cell(dates, blank, "soon") if setting.period else cell("uuv", blank),
                "status": random.choice(["withdrawn", "WITHDRAWN "])
                if withdrawn
                else cell(["open"] * 12 + ["1"] * 4 + ["4"], 0.04),
                "amount": cell(["20"] * 24 + ["0.05", "0.1", "1", "250", "251"], 0.04, "Exempt"),
                "closed": cell(["2027-02-01"] * 5 * len(dates) + dates, 0.04, "never"),
                "remark": cell(["late"], 0.92),
                "y_true": cell(
                    _cells(setting.outcome), gaps / 2, "maybe" if setting.outcome else "n/a"
                ),
                "y_pred": cell(
                    _cells(setting.decision), gaps, "maybe" if setting.decision else "n/a"
                ),
                "y_score": cell(["0.9"] if count == "0" else scores, gaps, "none"),
                "w": cell("111122225" + "0" * bool(gaps or odd), gaps / 4, "heavy"),
                "n": count,
            }
        )
        for name, values, _ in (merge for merge in setting.merges if merge in CODES):
            if random.random() < (0.06 if setting.drop_incomplete or name[0] in "ac" else 0.003):
                made[-1][name] = random.choice(values)
    return made
