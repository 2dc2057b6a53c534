"""Well-typed policies and small, awkward tables, from any `random.Random`."""

from dataclasses import dataclass, replace
from fractions import Fraction as F

import pandas as pd

from tests.reference import naive

PROPORTIONS = [*naive.PROPORTIONS, "scoring_rate"]
METRICS = [
    *PROPORTIONS,
    *sorted(naive.COUNTS),
    *naive.MEANS,
    *["balanced_accuracy", "f1", "auc", "calibration_error"],
]
NUMBERS = [F(n, 20) for n in (0, 1, 2, 4, 5, 10, 15, 16, 20, 40, 60)]
ALLOWABLE = [
    *["empty_band", "identifier_group", "one_decision", "one_score", "decisions_are_outcomes"],
    *["scores_reversed", "small_strata", "control_decides"],
]


@dataclass(frozen=True)
class Row:
    attributes: dict
    number: int | None  # the attribute b before it is split
    y: int
    d: int
    s: F
    w: int
    turned: bool = False


@dataclass(frozen=True)
class Setting:
    """The part of a policy that decides how rows are read.

    `generate_rows` draws the statements on rows, and `agreement_measures` the possible controls.
    """

    grouping: tuple
    within: bool
    expected: tuple
    weighted: bool
    exclusions: tuple = ()
    merges: tuple = ()
    period: str | None = None
    outcome: tuple | None = None
    decision: tuple | None = None
    drop_incomplete: bool = False
    bands: tuple = ("low", "mid", "high")
    controls: tuple = ()

    @property
    def text(self):
        lines = [f"groups {' * '.join(self.grouping)}", *["within c"] * self.within]
        if "b" in self.grouping + self.controls:
            low, mid, high = (f'"{band}"' if band else "unknown" for band in self.bands)
            lines.append(f"split b into {low} < 2 <= {mid} <= 3 < {high}")
        if self.expected:
            lines.append("expect a in " + ", ".join(f'"{value}"' for value in self.expected))
        return "\n".join(lines)


@dataclass(frozen=True)
class Policy:
    setting: Setting
    score: tuple
    rule: tuple
    least_size: int
    least_stratum_share: F
    unknown_share: F
    allowed: tuple

    @property
    def text(self):
        lines = [self.setting.text, f"score = {text(self.score)}"]
        lines.append(f"require rule: {text(self.rule).replace(text(self.score), 'score')}")
        if self.least_size:
            lines.append(f'ignore groups where size < {self.least_size} because "few"')
        if self.least_stratum_share:
            lines.append(
                f'ignore strata where share < {float(self.least_stratum_share)} because "x"'
            )
        if self.unknown_share:
            lines.append(f'ignore unknown up to {float(self.unknown_share)} because "optional"')
        lines += [f'allow {kind} because "so it is"' for kind in self.allowed]
        return "\n".join(lines)


def setting(random):
    grouping = random.choice([("a",), ("a",), ("b",), ("a", "b")])
    expected = ("p", "q", "r") if "a" in grouping and random.random() < 0.2 else ()
    return Setting(grouping, random.random() < 0.2, expected, random.random() < 0.25)


def rows(random, setting):
    blank = random.choice([0, 0, 0, 0.1])
    label_rate, decision_rate = (random.choice([0.5, 0.5, 0.5, 0.1, 1]) for _ in range(2))

    def value(options):
        return None if random.random() < blank else random.choice(options)

    made = []
    weights = random.choice([[0, 1, 1, 2, 5], [1, 1, 2, 5]]) if setting.weighted else [1]
    for _ in range(random.choice([2, 5, 12, 24, 40])):
        number = value([1, 2, 3, 4])
        band = {None: None, 1: "low", 2: "mid", 3: "mid", 4: "high"}[number]
        made.append(
            Row(
                {"a": value("ppqqr"), "b": band, "c": value("uuv")},
                number,
                int(random.random() < label_rate),
                int(random.random() < decision_rate),
                F(random.randint(0, 20), 20),
                random.choice(weights),
            )
        )
    return _with_an_obstacle(random, made) if random.random() < 0.2 else made


def _with_an_obstacle(random, made):
    """Copies a column into another, in just enough rows for an obstacle or in one too few."""
    change = random.choice(
        [
            lambda row: {"d": row.y},
            lambda row: {"d": 1 - row.y},
            lambda row: {"s": F(row.y)},
            lambda row: {"s": F(1, 2)},
            lambda row: {"s": max(row.s - F(row.y, 4), F(0))},
            lambda row: {"d": int(row.attributes["c"] == "u")},
            lambda row: {"d": int(row.attributes["a"] == "p" and row.s > F(1, 4))},
        ]
    )
    return [replace(row, **change(row)) for row in random.choices(made, k=random.choice([49, 50]))]


def cells(rows):
    """The rows as a text file holds them, for the naive evaluator."""
    named = (
        row.attributes
        | {"b": row.number, "y_true": row.y, "y_pred": row.d, "y_score": row.s, "w": row.w, "n": 1}
        for row in rows
    )
    return [{name: None if v is None else str(v) for name, v in row.items()} for row in named]


def table(rows):
    return pd.DataFrame(
        {
            "a": [row.attributes["a"] for row in rows],
            "b": pd.Series([row.number for row in rows], dtype=float),
            "c": [row.attributes["c"] for row in rows],
            "y_true": [row.y for row in rows],
            "y_pred": [row.d for row in rows],
            "y_score": [float(row.s) for row in rows],
            "w": [row.w for row in rows],
        }
    )


def policy(random, setting, maker=None):
    maker = maker or Maker(random, setting, METRICS)
    score = maker.number(2)
    return Policy(
        setting,
        score,
        maker.condition(score),
        random.choice([0, 0, 0, 2, 5]),
        random.choice([F(0), F(2, 5)]) if setting.within else F(0),
        random.choice([F(0), F(1, 8), F(1)]),
        tuple(random.sample(ALLOWABLE, random.choice([0, 0, 4, 7, len(ALLOWABLE)]))),
    )


class Maker:
    def __init__(self, random, setting, metrics):
        self.random, self.setting, self.metrics = random, setting, metrics

    def chance(self, probability):
        return self.random.random() < probability

    def constant(self):
        return ("number", self.random.choice(NUMBERS))

    def metric(self):
        plain = ("metric", self.random.choice(self.metrics))
        if self.chance(0.85):
            return plain
        other = self.random.choice([self.constant, self.metric, self.overall])()
        return ("op", self.random.choice("+-*/"), *self.random.sample([plain, other], 2))

    def overall(self):
        return ("overall", self.metric())

    def vector(self, pairs, gaps_only=False):
        if not pairs and self.chance(0.2):
            return self.metric()
        others = ["one_vs_mean", "one_vs_rest", "one_vs_highest", "one_vs_group"]
        kind = "one_vs_all" if pairs else self.random.choice(others)
        modes = ["gap", "gap", *["signed"] * (not pairs)]
        if not gaps_only:
            testable = kind not in {"one_vs_mean", "one_vs_highest"} and not self.setting.weighted
            modes += ["ratio", "ratio", *["p_value"] * testable]
        mode = self.random.choice(modes)
        operand = (
            ("metric", self.random.choice(PROPORTIONS)) if mode == "p_value" else self.metric()
        )
        if mode == "ratio" and self.chance(0.2):
            operand = ("op", "-", operand, self.random.choice([self.constant, self.metric])())
        names = [{"a": "p", "b": "mid"}[attribute] for attribute in self.setting.grouping]
        compared = ("compare", kind, operand, mode, ("reference", *names))
        if self.chance(0.85):
            return compared
        other = self.constant() if self.chance(0.5) else self.vector(pairs, gaps_only)
        combined = ("op", self.random.choice("+-*/"), compared, other)
        return ("abs", combined) if self.chance(0.3) else combined

    def number(self, depth):
        random = self.random
        if self.chance(0.07):
            return self.overall()
        if self.chance(0.07):
            return ("dependence", ("metric", random.choice(PROPORTIONS)), self.chance(0.5))
        if depth and self.chance(0.08):
            return ("op", random.choice("+-*/"), self.number(depth - 1), self.number(depth - 1))
        kinds = "max max max min min mean lq top_mean share_above share_below owa"
        kind = random.choice(kinds.split())
        parameter = {
            "lq": random.choice([F(1), F(2), F(3), F(1, 2)]),
            "top_mean": random.choice([F(1, 4), F(1, 2), F(9, 10), F(1)]),
            "owa": [F(random.randint(0, 3)), F(1), F(random.randint(0, 3))],
        }.get(kind, random.choice(NUMBERS))
        weight = random.choice([None, None, "size", "inverse_size"]) if kind != "min" else None
        gaps_only = bool(weight) and kind in {"max", "lq", "top_mean", "owa"}
        operands = [self.vector(self.chance(0.5), gaps_only)]
        if not weight and kind in {"max", "min", "mean"} and self.chance(0.25):
            more = depth and self.chance(0.4)
            operands.append(self.number(depth - 1) if more else self.vector(self.chance(0.5)))
        return ("fold", kind, parameter, weight, *operands)

    def test(self, left):
        sides = [left, self.overall() if self.chance(0.1) else self.constant()]
        sides = sides[::-1] if self.chance(0.15) else sides
        return ("test", self.random.choice(["<", "<=", "<=", ">", ">="]), *sides)

    def condition(self, score):
        pairs = self.chance(0.5)
        if self.chance(0.35):
            required, excuse = self.side(score, pairs), self.side(self.number(0), pairs)
            return required if naive.reads(required) <= naive.COUNTS else ("else", required, excuse)
        first = self.test(score if self.chance(0.6) else self.vector(pairs))
        if self.chance(0.7):
            return first
        joiner = self.random.choice(["and", "or"])
        pairs = pairs if joiner == "or" else self.chance(0.5)
        return (
            joiner,
            first,
            self.test(self.number(0) if self.chance(0.4) else self.vector(pairs)),
        )

    def side(self, number, pairs):
        """One side of an `else`, on numbers and on vectors of one kind."""
        tests = [self.test(number if self.chance(0.25) else self.vector(pairs)) for _ in range(2)]
        return self.random.choice([tests[0]] * 3 + [("and", *tests)] * 2 + [("or", *tests)])


def text(node):
    kind, *parts = node
    if kind in {"number", "metric"}:
        return parts[0] if kind == "metric" else repr(float(parts[0]))
    if kind in {"op", "test"}:
        return f"({text(parts[1])} {parts[0]} {text(parts[2])})"
    if kind in {"and", "or"}:
        return f" {kind} ".join(map(text, parts))
    if kind == "else":
        return " else inconclusive if ".join(map(text, parts))
    if kind in {"abs", "sqrt", "log", "overall", "baseline"}:
        return f"{kind}({text(parts[0])})"
    if kind == "dependence":
        return f"all_in_one({text(parts[0])}{', hsic' * parts[1]})"
    if kind == "compare":
        name, operand, mode, (_, *reference), *controls = parts
        arguments = [text(operand)]
        if name == "one_vs_group":
            arguments.append("[" + ", ".join(f'"{value}"' for value in reference) + "]")
        call = f"{name}({', '.join(arguments + [mode] * (mode != 'gap'))})"
        return f"({call} controlling for ({', '.join(*controls)}))" if controls else call
    name, parameter, weight, *operands = parts
    arguments = [text(operand) for operand in operands]
    if name == "owa":
        arguments.append(str([int(w) for w in parameter]))
    elif name not in {"max", "min", "mean"}:
        arguments.append(repr(float(parameter)))
    return f"({name}({', '.join(arguments)}){f' weighted by {weight}' if weight else ''})"
