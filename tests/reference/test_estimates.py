import random
import re
from dataclasses import replace

import pytest

import fairpolicy
from tests.reference import generate, naive, naive_estimates
from tests.reference.agreement import same

COUNTED = [*naive.PROPORTIONS, "balanced_accuracy", "f1", "cost(fp = 5, fn = 1)", "size"]


def drawn(seed):
    source = random.Random(seed)
    setting = replace(generate.setting(source), within=False, expected=())
    rows = [replace(row, w=row.w or 3) for row in generate.rows(source, setting)]
    return source, setting, rows, "weigh rows by w " * setting.weighted


@pytest.mark.parametrize("seed", range(25))
def test_any_number_against_its_baseline(seed):
    source, setting, rows, lead = drawn(seed)
    old = [source.choice([row.d, row.d, 1 - row.d]) for row in rows]
    maker = generate.Maker(source, setting, COUNTED)
    numbers = (maker.number(1) for _ in range(30))
    scores = [
        ("op", source.choice("-/"), own, ("baseline", own))
        for own in numbers
        if not any(word in generate.text(own) for word in ("owa", "scoring_rate"))
    ]
    lines = [f"x{at} = {generate.text(own)}" for at, own in enumerate(scores)]
    policy = fairpolicy.parse(f"{lead} {setting.text} {' '.join(lines)}")
    found = policy.check(generate.table(rows).assign(y_baseline=old), count=1).to_dict()["scores"]
    stratum = naive_estimates.WithBaseline(rows, old, setting.grouping)
    for score, own in zip(scores, found, strict=True):
        assert same(own["value"], stratum.value(score)), generate.text(score)


@pytest.mark.parametrize("seed", range(25))
def test_both_estimates_of_each_metric(seed):
    source, _, rows, lead = drawn(seed)
    kinds = [(1, 0, 0), (0.5, 0.25, 0.25), (0.125, 0.75, 0.125), (0, 0.25, 0.75), (0.5, 0.5, 2**-7)]
    chances = [source.choice(kinds) for _ in rows]
    names = [*naive.PROPORTIONS, "mean_score", "brier"]
    policy = fairpolicy.parse(
        f'{lead} confidence 95% estimate e from "0" = p0, "1" = p1, "2" = p2 because "x" '
        f"groups e * a within c x = {' + '.join(names)}"
    )
    columns = {f"p{at}": own for at, own in enumerate(zip(*chances, strict=True))}
    groups = policy.check(generate.table(rows).assign(**columns), count=1).to_dict()["groups"]
    assert groups
    for group in groups:
        known = group["group"][1], group["stratum"]["c"]
        inside = [
            at for at, r in enumerate(rows) if (r.attributes["a"], r.attributes["c"]) == known
        ]
        own = [rows[at] for at in inside], [chances[at] for at in inside]
        for estimate, values in group["estimates"].items():
            for name in names:
                expected = naive_estimates.estimated(*own, name, estimate)[int(group["group"][0])]
                assert same(values[name], expected), (name, estimate, group)


STATEMENTS = {
    "baseline": "",
    "clusters": "cluster by person",
    "estimates": 'estimate a from "p" = p, "q" = q because "x"',
}


@pytest.mark.parametrize("kind", STATEMENTS)
@pytest.mark.parametrize("seed", range(4))
def test_any_rule_is_told_and_its_limits_hold_its_value(kind, seed):
    source, setting, rows, lead = drawn(seed)
    table = generate.table(rows * 3)
    table["y_baseline"] = [source.choice([d, d, 1 - d]) for d in table.y_pred]
    table["person"] = [source.randrange(15) for _ in table.index]
    table["p"] = [source.choice([0, 0.2, 0.9]) for _ in table.index]
    maker = generate.Maker(source, setting, COUNTED + ["mean_score"] * (kind != "baseline"))
    rules = []
    while len(rules) < 12:
        own = generate.text(
            maker.number(1) if maker.chance(0.6) else maker.vector(maker.chance(0.5))
        )
        forms = [
            "{0} - baseline({0}) <= 0.1",
            "{0} / baseline({0}) >= 0.5",
            "{0} >= 0.9 * baseline({0})",
        ]
        if not re.search(r"owa|scoring_rate|p_value|all_in_one", own):
            rules.append((source.choice(forms) if kind == "baseline" else "{0} <= 0.3").format(own))
    text = (
        f"{lead} confidence 80% {STATEMENTS[kind]} {setting.text} require {' require '.join(rules)}"
    )
    result = fairpolicy.parse(text).check(table.assign(q=1 - table.p), count=1)
    assert "<html" in result.to_html()
    for rule in result.rules.itertuples():
        assert not rule.low > rule.value + 1e-9 or "baseline" in rule.name, rule
        assert not rule.high < rule.value - 1e-9 or "baseline" in rule.name, rule
        assert not rule.low > rule.high, rule
