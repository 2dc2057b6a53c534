"""A second evaluator, as plain as can be: rows in lists, exact fractions, None for undefined.

It shares no code with fairpolicy, and reads the generator's tuples rather than policy text.
"""

import math
from fractions import Fraction as F
from itertools import combinations

from scipy import stats

EPSILON, CANCELS = F(1, 10**12), F(1, 10**11)
COUNTS = {"size", "inverse_size", "share", "positives", "negatives"}
# name: (condition, event), on a row's label y and decision d
PROPORTIONS = {
    "selection_rate": (lambda r: True, lambda r: r.d),
    "base_rate": (lambda r: True, lambda r: r.y),
    "tpr": (lambda r: r.y, lambda r: r.d),
    "fpr": (lambda r: not r.y, lambda r: r.d),
    "fnr": (lambda r: r.y, lambda r: not r.d),
    "tnr": (lambda r: not r.y, lambda r: not r.d),
    "precision": (lambda r: r.d, lambda r: r.y),
    "npv": (lambda r: not r.d, lambda r: not r.y),
    "fdr": (lambda r: r.d, lambda r: not r.y),
    "false_omission_rate": (lambda r: not r.d, lambda r: r.y),
    "accuracy": (lambda r: True, lambda r: r.y == r.d),
    "error_rate": (lambda r: True, lambda r: r.y != r.d),
}
MEANS = {
    "mean_score": lambda r: 1 - r.s if r.turned else r.s,
    "brier": lambda r: (r.s - r.y) ** 2,
    "mae": lambda r: abs(r.d - r.y),
    "mse": lambda r: (r.d - r.y) ** 2,
    "mean_prediction": lambda r: r.d,
    "cost(fp = 5, fn = 1)": lambda r: 5 * (r.d > r.y) + (r.d < r.y),
}


def quotient(a, b):
    return None if a is None or not b else F(a) / b


def mean(rows, value):
    return quotient(sum(r.w * value(r) for r in rows), sum(r.w for r in rows))


def median(rows):
    """Of the scores, each repeated as often as its whole-number weight."""
    scores = sorted(r.s for r in rows for _ in range(r.w))
    return (scores[(len(scores) - 1) // 2] + scores[len(scores) // 2]) / 2 if scores else 0


class Pool:
    """Some rows, and their metrics."""

    def __init__(self, rows, known, middle):
        self.rows, self.known, self.middle, self.seen = rows, known, middle, {}

    def metric(self, name):
        if name not in self.seen:
            self.seen[name] = self.compute(name)
        return self.seen[name]

    def proportion(self, name):
        if name == "scoring_rate":
            return lambda r: True, lambda r: r.s > self.middle
        return PROPORTIONS[name]

    def counts(self, name):
        condition, event = self.proportion(name)
        among = [r for r in self.rows if condition(r)]
        return sum(r.w for r in among if event(r)), sum(r.w for r in among)

    def compute(self, name):
        rows = self.rows
        if name in PROPORTIONS or name == "scoring_rate":
            return quotient(*self.counts(name))
        if name in MEANS:
            return mean(rows, MEANS[name])
        if name in COUNTS:
            return {
                "size": F(len(rows)),
                "inverse_size": quotient(1, len(rows)),
                "share": quotient(sum(id(r) in self.known for r in rows), len(self.known)),
                "positives": F(sum(r.y for r in rows)),
                "negatives": F(sum(1 - r.y for r in rows)),
            }[name]
        if name == "balanced_accuracy":
            halves = self.metric("tpr"), self.metric("tnr")
            return None if None in halves else sum(halves) / 2
        if name == "f1":
            hits = sum(r.w for r in rows if r.y and r.d)
            return quotient(2 * hits, sum(r.w * (r.y + r.d) for r in rows))
        if name == "auc":
            pairs = [(p, n) for p in rows if p.y for n in rows if not n.y]
            wins = sum(p.w * n.w * (2 * (p.s > n.s) + (p.s == n.s)) for p, n in pairs)
            return quotient(wins, 2 * sum(p.w * n.w for p, n in pairs))
        assert name == "calibration_error"
        bins = [[r for r in rows if max(math.ceil(r.s * 10), 1) == k] for k in range(1, 11)]
        misses = sum(abs(sum(r.w * (r.s - r.y) for r in inside)) for inside in bins)
        return quotient(misses, sum(r.w for r in rows))


def fisher(first, second):
    (a, n), (b, m) = first, second
    if not (n and m):
        return None
    ways = [math.comb(n, k) * math.comb(m, a + b - k) for k in range(min(n, a + b) + 1)]
    return F(sum(w for w in ways if w <= ways[a]), sum(ways))


def root(square):
    return None if square is None else F(math.sqrt(square))


def pooled_z(first, second):
    (a, n), (b, m) = first, second
    if not (n and m):
        return None
    p = F(a + b, n + m)
    return root(quotient((F(a, n) - F(b, m)) ** 2, p * (1 - p) * (F(1, n) + F(1, m))))


def of_means(mode, xs, ys):
    """`smd`, or Welch's `z` or `p_value`."""
    n, m = len(xs), len(ys)
    if min(n, m) < (1 if mode == "smd" else 2):
        return None
    a, b = F(sum(xs), n), F(sum(ys), m)
    around_a, around_b = sum((x - a) ** 2 for x in xs), sum((y - b) ** 2 for y in ys)
    if mode == "smd":
        return root(quotient((a - b) ** 2 * (n + m - 2), around_a + around_b))
    u, v = around_a / (n * (n - 1)), around_b / (m * (m - 1))
    t = root(quotient((a - b) ** 2, u + v))
    if mode == "z" or t is None:
        return t
    return F(2 * stats.t.sf(float(t), float((u + v) ** 2 / (u**2 / (n - 1) + v**2 / (m - 1)))))


def layers_of(first, second, name, controls):
    """The events and the people of both sides, in each layer that holds both."""
    keys = {tuple(r.attributes[c] for c in controls) for r in first.rows}

    def counts(pool, key):
        rows = [r for r in pool.rows if tuple(r.attributes[c] for c in controls) == key]
        return Pool(rows, pool.known, pool.middle).counts(name)

    tables = [(*counts(first, key), *counts(second, key)) for key in keys if None not in key]
    return [(a, n, b, m) for a, n, b, m in tables if n and m]


def mantel_haenszel(mode, tables, unordered):
    if mode == "ratio":
        sides = [sum(F(a * m, n + m) for a, n, _, m in tables)]
        sides.append(sum(F(b * n, n + m) for _, n, b, m in tables))
        return quotient(*(sorted(sides) if unordered else sides))
    if mode in {"gap", "signed"}:
        weighted = sum(F(n * m, n + m) * (F(a, n) - F(b, m)) for a, n, b, m in tables)
        difference = quotient(weighted, sum(F(n * m, n + m) for _, n, _, m in tables))
        return difference if mode == "signed" else apply("abs", difference)
    excess = sum(a - F(n * (a + b), n + m) for a, n, b, m in tables)
    variance = sum(
        F(n * m * (a + b) * (n + m - a - b), (n + m) ** 2 * (n + m - 1)) for a, n, b, m in tables
    )
    z = root(quotient(excess**2, variance))
    return z if mode == "z" or z is None else F(math.erfc(z / math.sqrt(2)))


def comparisons_in(node):
    if node[0] == "compare":
        return [node]
    parts = (part for part in node[1:] if isinstance(part, tuple) and part)
    return [found for part in parts for found in comparisons_in(part)]


def controls_in(node):
    return {name for found in comparisons_in(node) for name in set(*found[5:])}


def operate(symbol, a, b):
    if a is None or b is None:
        return None
    if symbol in "+-":
        total = a + b if symbol == "+" else a - b
        return F(0) if abs(total) < CANCELS * (abs(a) + abs(b)) else total
    return a * b if symbol == "*" else quotient(a, b)


FUNCTIONS = {
    "abs": abs,
    "sqrt": lambda a: F(math.sqrt(a)) if a >= 0 else None,
    "log": lambda a: F(math.log(a)) if a > 0 else None,
}


def apply(function, a):
    return None if a is None else FUNCTIONS[function](a)


def spread(function, *arguments):
    """Applies a function of numbers value by value, where all vectors have the key."""
    vectors = [a for a in arguments if isinstance(a, dict)]
    if not vectors:
        return function(*arguments)
    keys = [key for key in vectors[0] if all(key in vector for vector in vectors)]
    return {k: function(*(a[k] if isinstance(a, dict) else a for a in arguments)) for k in keys}


def reads(node):
    if node[0] == "metric":
        return {node[1]}
    parts = (p for p in node[1:] if isinstance(p, tuple) and p and isinstance(p[0], str))
    return {name for part in parts if part[0] != "reference" for name in reads(part)}


class Stratum:
    """One stratum under one grouping. A vector is a dict by group, or by ("pair", a, b)."""

    def __init__(self, rows, grouping, middle):
        key = {id(r): tuple(r.attributes[a] for a in grouping) for r in rows}
        known = {id(r) for r in rows if None not in key[id(r)]}
        names = sorted({key[at] for at in known})

        def pool(belongs):
            return Pool([r for r in rows if belongs(key[id(r)])], known, middle)

        self.overall = pool(lambda _: True)
        self.all_groups = {name: pool(name.__eq__) for name in names}
        self.rest = {name: pool(name.__ne__) for name in names}
        self.groups = self.all_groups

    def in_pool(self, node, pool):
        if node[0] == "metric":
            return pool.metric(node[1])
        if node[0] == "op":
            return operate(node[1], self.in_pool(node[2], pool), self.in_pool(node[3], pool))
        if node[0] in FUNCTIONS:
            return apply(node[0], self.in_pool(node[1], pool))
        return self.value(node)

    def value(self, node):
        kind = node[0]
        if kind == "number":
            return node[1]
        if kind == "metric":
            return {name: pool.metric(node[1]) for name, pool in self.groups.items()}
        if kind == "op":
            return spread(lambda a, b: operate(node[1], a, b), *map(self.value, node[2:]))
        if kind in FUNCTIONS:
            return spread(lambda a: apply(kind, a), self.value(node[1]))
        if kind == "overall":
            return self.in_pool(node[1], self.overall)
        return getattr(self, kind)(*node[1:])

    def sides(self, kind, operand, reference):
        groups = self.groups
        if kind == "one_vs_all":
            sides = {("pair", a, b): (groups[a], groups[b]) for a, b in combinations(groups, 2)}
        elif kind == "one_vs_group":
            named = groups.get(reference[1:])
            sides = {g: (pool, named) for g, pool in groups.items() if pool is not named}
        elif kind == "one_vs_highest":
            values = {g: self.in_pool(operand, pool) for g, pool in groups.items()}
            top = None if None in values.values() or not values else max(values, key=values.get)
            sides = {g: (pool, groups.get(top)) for g, pool in groups.items()}
        else:
            others = self.rest if kind == "one_vs_rest" else dict.fromkeys(groups, self.overall)
            sides = {g: (pool, others[g]) for g, pool in groups.items()}
        return sides

    def too_few(self, node):
        """Whether a value reads a comparison that matched under 80% of a side."""
        if not controls_in(node):
            return False
        if node[0] == "compare":
            _, kind, operand, _, reference, controls = node

            def one(*pools):
                if None in pools:
                    return True
                tables = layers_of(*pools, operand[1], controls)
                return any(
                    sum(table[at] for table in tables) < F(4, 5) * pool.counts(operand[1])[1]
                    for at, pool in zip((1, 3), pools, strict=True)
                )

            return {key: one(*own) for key, own in self.sides(kind, operand, reference).items()}
        operands = [part for part in node[1:] if isinstance(part, tuple)]
        if node[0] != "fold":
            return spread(lambda *flags: any(flags), *map(self.too_few, operands))
        parts = (spread(lambda _, flag: flag, self.value(o), self.too_few(o)) for o in operands)
        return any(any(part.values()) if isinstance(part, dict) else part for part in parts)

    def compare(self, kind, operand, mode, reference, controls=()):
        def one(first, second):
            if second is None or len(self.groups) < 2:
                return None
            if controls:
                tables = layers_of(first, second, operand[1], controls)
                return mantel_haenszel(mode, tables, kind == "one_vs_all")
            if mode in {"p_value", "z", "smd"} and operand[1] in MEANS:
                numbers = ([MEANS[operand[1]](r) for r in own.rows] for own in (first, second))
                return of_means(mode, *numbers)
            if mode in {"p_value", "z"}:
                test = fisher if mode == "p_value" else pooled_z
                return test(first.counts(operand[1]), second.counts(operand[1]))
            a, b = self.in_pool(operand, first), self.in_pool(operand, second)
            if a is None or b is None:
                return None
            if mode == "ratio":
                if min(a, b) < 0:
                    return None
                return quotient(*sorted([a, b])) if kind == "one_vs_all" else quotient(a, b)
            if mode == "shortfall":
                return first.counts(operand[1])[1] * (b - a)
            return a - b if mode == "signed" else abs(a - b)

        return {key: one(*own) for key, own in self.sides(kind, operand, reference).items()}

    def dependence(self, operand, hsic):
        counts = [pool.counts(operand[1]) for pool in self.groups.values()]
        if len(counts) < 2 or not all(among for _, among in counts):
            return None
        total = sum(among for _, among in counts)
        joint = [(F(events, total), F(among - events, total)) for events, among in counts]
        margins = [sum(row[e] for row in joint) for e in (0, 1)]
        cells = [(row[e], sum(row) * margins[e]) for row in joint for e in (0, 1)]
        if hsic:
            return sum((p - q) ** 2 for p, q in cells)
        return F(sum(p * math.log(p / q) for p, q in cells if p))

    def fold(self, kind, parameter, weight, *operands):
        parts = [self.value(operand) for operand in operands]
        values = [v for p in parts for v in (p.values() if isinstance(p, dict) else [p])]
        if {} in parts or None in values:
            return None
        weights = [F(1)] * len(values)
        if weight:
            keys = [key[1:] if key[0] == "pair" else [key] for key in parts[0]]
            sizes = [min(len(self.groups[g].rows) for g in key) for key in keys]
            raw = [F(size) if weight == "size" else F(1, size) for size in sizes]
            weights = [w * len(raw) / sum(raw) for w in raw]
        if kind.startswith("share"):
            sign = 1 if kind == "share_above" else -1
            values = [sign * (v - parameter) > EPSILON for v in values]
        x, n = sorted(v * w for v, w in zip(values, weights, strict=True)), len(values)
        if kind in {"max", "min"}:
            return x[-1] if kind == "max" else x[0]
        if kind == "lq":
            powers = sum(abs(v) ** parameter for v in x)
            return powers if parameter == 1 else F(float(powers) ** float(1 / parameter))
        if kind == "owa":
            if len(parameter) != n:
                raise CountMismatch
            return sum(w * v for w, v in zip(parameter, x, strict=True)) / sum(parameter)
        if kind == "top_mean":
            share = parameter * n
            return sum(v * max(min(share - at, 1), 0) for at, v in enumerate(x[::-1])) / share
        return sum(x) / n

    def proven(self, node, end):
        """The value, or else the floor (`end` is max) or ceiling that defined groups prove."""
        value = self.value(node)
        if value is None and node[0] == "fold" and node[1] == end.__name__ and not node[3]:
            parts = [self.proven(operand, end) for operand in node[4:]]
            values = [v for p in parts for v in (p.values() if isinstance(p, dict) else [p])]
            return end((v for v in values if v is not None), default=None)
        is_from_top = node[:2] == ("compare", "one_vs_highest")
        if is_from_top and (node[3] in {"gap", "shortfall"}) == (end is max):
            own, everyone = self.value(node[2]), self.groups
            defined = [v for v in own.values() if v is not None]
            if len(everyone) > 1 and 0 < len(defined) < len(own):
                top = max(defined)
                so_far = {
                    "gap": lambda v, _: top - v,
                    "signed": lambda v, _: v - top,
                    "ratio": lambda v, _: quotient(v, top) if v >= 0 else None,
                    "shortfall": lambda v, g: (top - v) * everyone[g].counts(node[2][1])[1],
                }[node[3]]
                return {g: None if v is None else so_far(v, g) for g, v in own.items()}
        return value

    def truth(self, node):
        """True, False or None; or a dict of them."""
        if node[0] == "test":
            symbol = node[1]
            small, large = node[2:] if "<" in symbol else node[:1:-1]

            def holds(a, b):
                return a - b <= EPSILON if "=" in symbol else a - b < -EPSILON

            def one(a, b, floor, ceiling, too_few):
                if a is not None and b is not None:
                    return None if too_few and holds(a, b) else holds(a, b)
                return False if None not in (floor, ceiling) and not holds(floor, ceiling) else None

            proofs = self.proven(small, max), self.proven(large, min)
            return spread(one, self.value(small), self.value(large), *proofs, self.too_few(node))
        parts = [self.truth(part) for part in node[1:]]
        if node[0] == "or":
            return spread(lambda *t: True if True in t else None if None in t else False, *parts)
        return both(parts, self.groups) if node[0] == "and" else unless_excused(*parts)


def both(parts, groups):
    """Value by value. A reference group is held to the parts that do not compare with it."""
    vectors = [part for part in parts if isinstance(part, dict)]
    numbers = [part for part in parts if not isinstance(part, dict)]
    keys = {key for vector in vectors for key in vector}
    if numbers and keys & groups.keys():
        keys = groups.keys()
    numbers += [None] * ({} in vectors)
    found = {key: every([*numbers, *(v[key] for v in vectors if key in v)]) for key in keys}
    return found or every(numbers)


def unless_excused(first, second):
    """`first else inconclusive if second`. A group that `second` lacks has no excuse."""

    def one(holds, excused):
        return holds if holds is not False or excused is False else None

    if not isinstance(first, dict):
        return one(first, whole(second))
    if not isinstance(second, dict):
        return spread(one, first, second)
    return {key: one(holds, second.get(key, False)) for key, holds in first.items()}


def every(truths):
    return False if False in truths else None if None in truths or not truths else True


def whole(truth):
    return every(list(truth.values())) if isinstance(truth, dict) else truth


class CountMismatch(Exception):
    """An `owa` with the wrong number of weights."""


class Data:
    """Rows, divided once for all the policies that are judged on them."""

    def __init__(self, rows, setting, dropped=0):
        self.rows, self.setting, self.dropped = rows, setting, dropped
        middle = median(rows)
        values = sorted({r.attributes["c"] for r in rows} - {None}) if setting.within else [None]
        self.strata = {
            value: Stratum(
                [r for r in rows if not setting.within or r.attributes["c"] == value],
                setting.grouping,
                middle,
            )
            for value in values
        }

    def keep(self, policy, node):
        """The strata that `node` is evaluated in, each with the groups that it sees."""
        only_counts = reads(node) <= COUNTS
        for value, stratum in self.strata.items():
            share = F(len(stratum.overall.rows), len(self.rows) + self.dropped)
            if only_counts or not self.setting.within or share >= policy.least_stratum_share:
                stratum.groups = {
                    name: pool
                    for name, pool in stratum.all_groups.items()
                    if only_counts or len(pool.rows) >= policy.least_size
                }
                yield value, stratum

    def scores(self, policy):
        return {value: s.value(policy.score) for value, s in self.keep(policy, policy.score)}

    def truths(self, policy):
        if policy.rule[0] == "else" and reads(policy.rule[1]) <= COUNTS:
            # It passes exactly where its first condition does, and that ignores no group.
            first, second = (
                {value: s.truth(side) for value, s in self.keep(policy, side)}
                for side in policy.rule[1:]
            )
            return {v: whole(unless_excused(first[v], second.get(v, False))) for v in first}
        return {value: whole(s.truth(policy.rule)) for value, s in self.keep(policy, policy.rule)}
