"""Tries to refute what `diff` proves, with the checker on random policies and random data.

Set FAIRPOLICY_CLAIMS to the number of pairs of policies for a longer run.
"""

import copy
import datetime
import itertools
import os
import random

import pandas as pd

from fairpolicy.cells.needs import Needs
from fairpolicy.errors import PolicyError
from fairpolicy.inputs.reading import read
from fairpolicy.inputs.settings import Settings
from fairpolicy.language.compiler import compile_policy
from fairpolicy.tools.diff import trials
from fairpolicy.tools.diff.scenarios import COUNT, Case, Cell, Scenario, calibrated
from fairpolicy.tools.diff.search import CounterexampleSearch
from fairpolicy.tools.diff.strictness import is_as_strict

PAIRS = int(os.environ.get("FAIRPOLICY_CLAIMS", "20"))
DAYS = [datetime.date(year, 1, 1) for year in (2030, 2031, 2032)]
CHOICES = {
    "vector": [
        *("one_vs_all(tpr)", "one_vs_all(fpr)", "one_vs_mean(tpr)", "fpr", "share"),
        *('one_vs_group(tpr, "a")', 'one_vs_group(fpr, "b")', "max(fpr), one_vs_all(tpr)"),
    ],
    "fold": [
        *("{}", "max({})", "min({})", "mean({})", "top_mean({}, 50%)", "top_mean({}, 90%)"),
        *("max({}) weighted by size", "mean({}) weighted by inverse_size", "l2({})"),
        *("share_above({}, 0.1)", "share_above({}, 0.2)", "share_below({}, 0.1)"),
        "share_below({}, 0.2)",
    ],
    "test": ["{0} <= {1}", "{1} >= {0}", "{0} <= {1}", "{0} < {1}", "{0} >= {1}", "{1} < {0}"],
    "limit": ["0", "0.1", "0.2", "0.3", "0.5", "0.6", "overall(fpr)"],
    "join": ["{0}", "{0}", "{0} and {1}", "{0} or {1}", "{1} or {0}"],
    "level": ["require", "require", "warn"],
    "across": ["", "", "across sex", "across age"],
    "waiver": ["", "", "until 2030-01-01", "until 2031-01-01", "across sex until 2031-01-01"],
    "groups": ["groups sex", "groups sex, age", "groups age", ""],
    "within": ["", "", "within job"],
    "split": [f'split age into "a" {edge} "b"' for edge in ("< 2 <=", "<= 2 <", "< 2 <=")],
    "expect": ["", "", 'expect sex in "a", "b", "c"', 'expect sex in "a", "b"'],
    "confidence": ["", "", "", "confidence 80%", "confidence 99%"],
    "ignore": [
        "",
        "",
        "groups where size < 50",
        "groups where size < 300",
        "strata where size < 300",
    ],
    "unknown": ["", "unknown up to 5%", "unknown"],
}
SETTINGS = ["groups", "within", "split", "expect", "confidence", "ignore", "unknown"]


def random_parts(rng):
    """A policy as a dict from (owner, kind of choice) to the choice."""
    places = [("", kind) for kind in SETTINGS]
    for rule in "pq":
        places += [(rule, kind) for kind in ("join", "level", "across", "waiver")]
        places += itertools.product([f"{rule}0", f"{rule}1"], ["vector", "fold", "test", "limit"])
    return {place: rng.choice(CHOICES[place[1]]) for place in places}


def text_of(parts):
    lines = [parts["", kind] for kind in SETTINGS[:5]]
    lines += [f'ignore {parts["", k]} because "b"' for k in SETTINGS[5:] if parts["", k]]
    for rule in "pq":
        tests = [
            parts[at, "test"].format(
                parts[at, "fold"].format(parts[at, "vector"]), parts[at, "limit"]
            )
            for at in (f"{rule}0", f"{rule}1")
        ]
        condition = parts[rule, "join"].format(*tests)
        lines.append(f"{parts[rule, 'level']} {rule}: {condition} {parts[rule, 'across']}")
        if parts[rule, "waiver"]:
            lines.append(f'waive {rule} {parts[rule, "waiver"]} because "b"')
    return "\n".join(lines)


def random_case(rng):
    sexes = rng.choice(
        [["a", "b"], ["a", "b", "c"], ["a", "b", "c"], ["a", "b", ""], ["a"], ["b", "c"]]
    )
    spread, sizes = (
        rng.choice([0, 0, 1, 2, 4]),
        rng.choice([[20, 200], [2000], [20, 20, 2000], [1, 20]]),
    )
    fpr = rng.choice([0, 1, 2, 5])
    cells = [
        Cell(
            values,
            rng.choice(sizes),
            calibrated(
                0.5, (9 - rng.randint(0, spread)) / 10, (fpr + rng.randint(0, spread)) / 10, 1
            ),
        )
        for values in itertools.product(sexes, "123", "xy")
        if rng.random() < 0.8 or values[1:] == ("1", "x")
    ]
    features = rng.choice([("sex",), ("age",)])
    return Case(Scenario(("sex", "age", "job"), tuple(cells)), features, rng.choice(DAYS))


def proved_pairs(rng):
    """Policies a few edits apart, of which the first is claimed to be at least as strict."""
    while True:
        parts = random_parts(rng)
        edited = copy.copy(parts)
        for place in rng.sample(sorted(parts), rng.choice([1, 1, 2, 3])):
            edited[place] = rng.choice(CHOICES[place[1]])
        try:
            pair = [compile_policy(text_of(side)) for side in (parts, edited)]
        except PolicyError:
            continue
        if trials.deciding_part(pair[0]) != trials.deciding_part(pair[1]):
            yield from (p for p in itertools.permutations(pair) if is_as_strict(*p))


def test_nothing_passes_the_stricter_policy_alone():
    rng, passed = random.Random(0), 0
    for pair in itertools.islice(proved_pairs(rng), PAIRS):
        strict, loose = map(trials.deciding_part, pair)
        texts = "\n---\n".join(policy.document.source.text for policy in pair)
        for case in (random_case(rng) for _ in range(10)):
            if trials.passes(strict, case):
                passed += 1
                assert trials.passes(loose, case) is not False, f"{texts}\n{case}"
        assert CounterexampleSearch(strict, loose, 12).find() is None, texts
    assert passed > PAIRS / 2, "too few of the random cases pass for this to show anything"


def test_a_named_group_depends_on_the_order_of_its_attributes():
    text = 'groups {} require one_vs_group(tpr, ["a", "b"], signed) >= 0'
    assert not is_as_strict(*(compile_policy(text.format(g)) for g in ("x * y", "y * x")))


def test_a_rule_on_counts_alone_sees_the_groups_that_others_ignore():
    head = 'ignore groups where size < 30 because "b" require size >= 30'
    joined, apart = (compile_policy(f"{head} {word} tpr > 0") for word in ("and", "require"))
    assert not is_as_strict(joined, apart)


def test_limits_within_the_tolerance_of_each_other():
    at_most, below = (compile_policy(f"require fpr {t}") for t in ("<= 0.1", "< 0.100000000001"))
    assert not is_as_strict(at_most, below)
    assert is_as_strict(at_most, compile_policy("require fpr < 0.1000001"))


def test_the_shortcut_gives_the_sums_that_the_reader_does():
    metrics = "tpr + fpr + accuracy + selection_rate + base_rate + positives"
    policy = compile_policy(f"groups sex, age {CHOICES['split'][0]} require {metrics} > 0")
    rng = random.Random(1)
    for case in (random_case(rng) for _ in range(3)):
        table = pd.DataFrame(case.scenario.rows(Needs(policy.metrics, spread=False)))
        expected, found = (
            read(table, policy, Settings(count=COUNT))[0].cells,
            trials.dataset_of(policy, case)[0].cells,
        )
        assert (found.attributes, found.codes.tolist()) == (
            expected.attributes,
            expected.codes.tolist(),
        )
        assert {n: s.tolist() for n, s in found.sums.items()} == {
            n: s.tolist() for n, s in expected.sums.items()
        }
