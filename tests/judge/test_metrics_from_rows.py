"""`metric NAME = …`, against pandas and hand calculations."""

import json
import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy.stats import beta, gamma
from sklearn.linear_model import LinearRegression
from sklearn.metrics import log_loss

import fairpolicy
from fairpolicy import DataError, PolicyError
from fairpolicy.language.compiler import compile_policy
from fairpolicy.tools.diff.strictness import is_as_strict

rng = np.random.default_rng(0)
T = pd.DataFrame(
    {
        "g": rng.choice(["a", "b"], 400),
        "words": rng.integers(1, 30, 400),
        "rank": rng.integers(1, 9, 400),
        "admitted": rng.choice(["yes", "No"], 400),
        "y_score": rng.random(400).round(3),
        "speaker": rng.integers(0, 60, 400),
        "day": pd.Timestamp("2026-01-05") + pd.to_timedelta(rng.integers(0, 28, 400), "D"),
    }
)
T["errors"] = rng.poisson(0.2 * T.words)
T["minutes"] = rng.normal(30, 9, 400).round(1)
T["minutes"] = T.minutes.where(T.admitted == "yes")
T["y_true"] = (rng.random(400) < T.y_score).astype(int)
T["y_pred"] = (T.y_score >= 0.5).astype(int)
FORMULAS = {
    "sum(errors) / sum(words)": lambda t: t.errors.sum() / t.words.sum(),
    "mean(log(2) / log(1 + rank))": lambda t: (1 / np.log2(1 + t["rank"])).mean(),
    "share(y_score >= 0.7)": lambda t: (t.y_score >= 0.7).mean(),
    'mean(minutes) where admitted in "YES"': lambda t: t.minutes.mean(),
    "sum(y_true) / sum(y_score)": lambda t: t.y_true.sum() / t.y_score.sum(),
    'share(rank <= 2 or admitted not in "yes") where y_true in "1"': (
        lambda t: ((t["rank"] <= 2) | (t.admitted == "No"))[t.y_true == 1].mean()
    ),
    "share(minutes is blank or minutes > 35)": lambda t: (~(t.minutes <= 35)).mean(),
    "mean(sqrt(abs(-words * y_pred + 2)) - exp(y_true))": (
        lambda t: (np.sqrt(abs(2 - t.words * t.y_pred)) - np.exp(t.y_true)).mean()
    ),
    "sum(errors) / sum(words) where y_pred >= 1": (
        lambda t: t.errors[t.y_pred == 1].sum() / t.words[t.y_pred == 1].sum()
    ),
}
RULE = "require gap: max(one_vs_all(m)) <= 100 "


def policy_of(formula, more=""):
    return fairpolicy.parse(f"groups g metric m = {formula} {RULE} {more}")


def values(result, name="m"):
    return [group["metrics"][name] for group in result.to_dict()["groups"]]


def by_hand(formula, table=T):
    return pytest.approx([FORMULAS[formula](part) for _, part in table.groupby("g")])


@pytest.mark.parametrize("formula", FORMULAS)
@pytest.mark.parametrize("engine", ["pandas", "polars", "arrow", "duckdb", "csv", "sqlite"])
def test_every_engine_gives_the_value_of_pandas(formula, engine, tmp_path):
    table, settings = T.drop(columns="day"), {}
    data = {"polars": pl.from_pandas, "arrow": pa.table, "duckdb": duckdb.from_df}.get(
        engine, pd.DataFrame
    )(table)
    if engine == "csv":
        table.to_csv(data := tmp_path / "t.csv", index=False)
    elif engine == "sqlite":
        pytest.importorskip("ibis")
        import sqlite3

        with sqlite3.connect(tmp_path / "t.db") as connection:
            table.to_sql("t", connection)
        data, settings = f"sqlite:///{tmp_path / 't.db'}", {"table": "t"}
    assert values(policy_of(formula, "confidence 95%").check(data, **settings)) == by_hand(formula)


@pytest.mark.parametrize("formula", FORMULAS)
def test_classes_weights_counts_and_clusters_change_nothing_else(formula):
    named = T.assign(y_true=T.y_true.map({1: "repaid", 0: "lost"})).drop(columns="y_pred")
    stated = 'positive outcome when y_true in "repaid" against "lost" '
    stated += "positive decision when y_score >= 0.5"
    clustered = policy_of(formula, f"{stated} confidence 95% cluster by speaker")
    assert values(clustered.check(named)) == by_hand(formula)
    repeated, policy = T.loc[T.index.repeat(T["rank"])], policy_of(formula, "confidence 95%")
    for role in ("count", "sample_weight"):
        assert values(policy.check(T.assign(w=T["rank"]), **{role: "w"})) == by_hand(
            formula, repeated
        )


@pytest.mark.parametrize("formula", FORMULAS)
def test_every_tool_takes_it(formula, cli, write, tmp_path):
    text = f"groups g metric m = {formula} require gap: max(one_vs_all(m)) <= 0.001 confidence 90%"
    policy, table = fairpolicy.parse(text), T.drop(columns="day")
    files = write("p.fair", text), write("t.csv", table.to_csv(index=False))
    checked = cli("check", *files, "--format=json", "--pack", tmp_path / "p.zip")
    shown = cli("show", tmp_path / "p.zip", "--format=json")
    assert (shown.code, json.loads(shown.out)["rules"]) == (
        checked.code,
        json.loads(checked.out)["rules"],
    )
    assert cli("fmt", files[0]).code == 0 and fairpolicy.load(files[0]) == policy
    assert pickle.loads(pickle.dumps(policy.check(table))).verdict == policy.check(table).verdict
    defined = "“m” share: the" if formula.startswith("share") else "M: the"
    assert defined in policy.explain() and defined in policy.check(table).to_html()
    (gap,) = policy.why(table, "rank").gaps
    assert gap["features"][0]["explained"] + gap["features"][0]["remaining"] == pytest.approx(
        gap["gap"]
    )
    assert str(policy.scan(table, ["g", "admitted"]))
    for row in policy.tradeoff(table).cutoffs[10::40]:
        assert row["values"]["gap"] == pytest.approx(
            policy.check(table.drop(columns="y_pred"), threshold=row["cutoff"]).rules.value[0]
        )
    watched = fairpolicy.parse(f"{text} monitor day by week from 2026-01-05 until 2026-02-01")
    assert "2026-W05" in str(watched.monitor(T, as_of="2026-02-02"))
    strict, loose, other = map(
        compile_policy, (text, text.replace("0.001", "0.5"), text.replace(formula, "mean(words)"))
    )
    assert is_as_strict(strict, loose) and not is_as_strict(loose, strict)
    assert not is_as_strict(strict, other) and not is_as_strict(other, strict)


def test_diff_shows_that_a_formula_s_limit_was_eased():
    old, new = (
        fairpolicy.parse(f"groups g metric m = sum(errors) / sum(words) require m <= {limit}")
        for limit in (0.5, 2)
    )
    assert fairpolicy.diff(old, new).change == "looser"


def test_the_known_ratio_and_its_gamma_limits():
    table = pd.DataFrame({"g": "a", "errors": [1, 0, 3], "words": [10, 8, 2]})
    text = "groups g confidence 95% metric m = sum(errors) / sum(words) require m <= 0.5"
    (rule,) = fairpolicy.parse(text).check(table).to_dict()["rules"]
    y, d = table.errors, table.words
    r = (4 + 6) / 20
    v = (((y - r * d) ** 2).sum() + 36) / 400
    high = gamma.ppf(0.95, r**2 / v, scale=v / r)
    r = 4 / 30
    v = (((y - r * d) ** 2).sum() + (10 * r) ** 2) / 900
    assert [rule["value"], *rule["interval"]] == pytest.approx(
        [0.2, gamma.ppf(0.05, r**2 / v, scale=v / r), high]
    )


def test_a_cluster_is_one_row_of_its_totals():
    table = T.assign(g=T.speaker % 2)
    text = "groups g confidence 95% metric m = sum(errors) / sum(words) require m <= 0.5"
    totals = table.groupby(["g", "speaker"])[["errors", "words"]].sum().reset_index()
    clustered = fairpolicy.parse(f"{text} cluster by speaker").check(table).to_dict()["rules"][0]
    assert clustered["interval"] == pytest.approx(
        fairpolicy.parse(text).check(totals).to_dict()["rules"][0]["interval"]
    )


def test_a_share_has_clopper_and_pearsons_limits():
    table = pd.DataFrame({"g": "a", "toxicity": [0.9] * 3 + [0.1] * 47})
    text = "groups g confidence 95% metric m = share(toxicity >= 0.5) require m <= 0.5"
    (rule,) = fairpolicy.parse(text).check(table).to_dict()["rules"]
    assert rule["interval"] == pytest.approx([beta.ppf(0.05, 3, 48), beta.ppf(0.95, 4, 47)])


@pytest.mark.parametrize(
    ("formula", "column", "cell", "message"),
    [
        (
            "mean(log(rank))",
            "rank",
            0,
            r'"rank" leaves `m` = mean\(log\(rank\)\) undefined in 1 row, first at line 9',
        ),
        ("mean(1 / (rank - 20))", "rank", 20, "undefined in 1 row, first at line 9"),
        ("mean(exp(rank))", "rank", 1000, "undefined in 1 row"),
        ("sum(errors) / sum(words)", "errors", -1, "`merge` it into unknown"),
        ("share(rank > 3)", "rank", None, '"rank" is blank in 1 row, first at line 9'),
        ('share(admitted in "yes")', "admitted", None, '"admitted" is blank in 1 row'),
        ('mean(words) where admitted in "yes"', "admitted", None, '"admitted" is blank in 1 row'),
        ("mean(words) where rank > 0", "words", None, '"words" is blank in 1 row, first at line 9'),
        ("share(words > 3) where rank > 0", "words", "many", '"words" is not a finite number'),
    ],
)
def test_a_row_that_gives_no_value_is_refused_with_its_line(formula, column, cell, message, write):
    table = T.astype({column: object})
    table.loc[7, column] = cell
    with pytest.raises(DataError, match=message):
        policy_of(formula).check(write("t.csv", table.to_csv(index=False)))


def test_a_blank_that_is_dropped_counts_as_unknown():
    table = T.assign(admitted=T.admitted.mask(T.index < 9))
    result = policy_of('share(admitted in "yes")').check(table, drop_incomplete=True)
    assert (result.verdict, result.to_dict()["unknown"][0]["rows"]) == ("inconclusive", 9)


@pytest.mark.parametrize("formula", ['share(admitted in "yse")', "share(y_score < 50)"])
def test_a_condition_that_parts_nobody_never_passes(formula):
    assert policy_of(formula).check(T).verdict == "inconclusive"
    assert policy_of(formula, 'allow no_events because "None."').check(T).passed


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("metric m = sum(a)", "no mean, share or ratio"),
        ("metric m = mean(a) / mean(b)", "no mean, share or ratio"),
        ("metric m = share(a)", "takes a condition"),
        ("metric m = mean(a > 1)", "takes a number"),
        ("metric m = mean(max(a))", "cannot be worked out for one row"),
        ("metric m = mean(2)", "reads no column"),
        ("metric m = share(d > 2026-01-01)", "compares no dates"),
        ("metric m = mean(" + "a + " * 50 + "a)", "over 40 parts"),
        ("metric m = share(a > 1) warn baseline(m) > 0", "`baseline` reads only"),
        ("metric m = mean(y_pred) positive decision when s in top 5%", "no cell of a row"),
    ],
)
def test_what_is_no_recipe_is_refused(text, message):
    with pytest.raises(PolicyError, match=message):
        fairpolicy.parse(f"groups g {RULE} {text}")


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("metric rank require log(2) / log(1 + rank) >= 0.4", "mean(log(2) / log(1 + rank))"),
        ("metric errors metric words require errors / words <= 0.2", "sum(errors) / sum(words)"),
    ],
)
def test_lint_advises_the_row_form(text, hint, cli, write):
    assert hint in "".join(cli("lint", write("p.fair", f"groups g {text}"))[1:])


def test_the_new_built_ins():
    policy = fairpolicy.parse("groups g require mean_outcome + mean_error + log_loss < 9")
    result, parts = policy.check(T), [part for _, part in T.groupby("g")]
    assert values(result, "mean_outcome") == pytest.approx([t.y_true.mean() for t in parts])
    assert values(result, "mean_error") == pytest.approx(
        [(t.y_score - t.y_true).mean() for t in parts]
    )
    assert values(result, "log_loss") == pytest.approx(
        [log_loss(t.y_true, t.y_score) for t in parts]
    )


def test_a_regressors_outcomes_and_predictions_are_numbers():
    X, y = T[["words"]], T.errors * 1.5
    model = LinearRegression().fit(X, y)
    errors = (model.predict(X) - y).groupby(T.g)
    policy = policy_of("mean(abs(y_pred - y_true))", "warn mean_error < 9")
    table = T[["g"]].assign(y_true=y, y_pred=model.predict(X))
    for result in (policy.check(table), policy.check_model(model, X, y, sensitive_features=T.g)):
        assert values(result) == pytest.approx(
            errors.apply(lambda each: each.abs().mean()).tolist()
        )
        assert values(result, "mean_error") == pytest.approx(errors.mean().tolist())


def test_a_mean_is_compared_at_an_equal_mix_of_layers():
    """Layer x weighs 10 * 30 / 40 and has a gap of 1; layer y weighs 60 * 20 / 80, with 4."""
    cells = [("a", "x", 2, 10), ("b", "x", 1, 30), ("a", "y", 9, 60), ("b", "y", 5, 20)]
    rows = [(g, band, ill + row % 2 - 0.5) for g, band, ill, n in cells for row in range(10 * n)]
    table = pd.DataFrame(rows, columns=["g", "band", "ill"])
    text = 'groups g metric ill require one_vs_group(ill, "b", signed) controlling for band <= 1'
    result = fairpolicy.parse(f"{text} confidence 95%").check(table)
    (rule,) = result.to_dict()["rules"]
    assert (rule["value"], result.verdict) == (pytest.approx((7.5 * 1 + 15 * 4) / 22.5), "fail")
    assert 1 < rule["interval"][0] < 3 < rule["interval"][1] and "same mix of band" in str(result)


def test_the_deepest_formula_is_worked_out_step_by_step(write):
    formula = "sqrt(abs(" * 18 + "x" + "))" * 18
    policy = fairpolicy.parse(f"groups g metric m = mean(log({formula})) require m > 0")
    table = write("t.csv", f"g,x\na,{2.0**1000}\n")
    assert policy.check(table).rules.value[0] == pytest.approx(np.log(2) * 1000 / 2**18)
    with pytest.raises(fairpolicy.DataError, match="undefined in 1 row, first at line 3"):
        policy.check(write("t.csv", "g,x\na,2\na,0\n"))


def test_one_column_cannot_be_both_sides_of_a_ratio():
    policy = fairpolicy.parse("groups g metric m = sum(errors) / sum(words) require m <= 1")
    with pytest.raises(fairpolicy.DataError, match='stand for both "errors" and "words"'):
        policy.check(T, columns={"errors": "words"})


def labelled(word):
    """10% of a's rows say "yes", and 10% of b's. Another 20% of b's hold `word`."""
    labels = ["yes"] * 10 + ["no"] * 90 + ["yes"] * 10 + [word] * 20 + ["no"] * 70
    return pd.DataFrame({"g": np.repeat(["a", "b"], 100), "label": labels, "x": np.arange(200) % 7})


@pytest.mark.parametrize(
    "formula", ['share(label in "yes")', 'share(label not in "no")', 'mean(x) where label in "no"']
)
def test_no_answer_is_neither_a_yes_nor_a_no(formula):
    with pytest.raises(DataError, match='"n/a", which is a word for "no answer"') as raised:
        policy_of(formula).check(labelled("n/a"))
    merge = raised.value.hint.split("`")[1]
    result = policy_of(formula, merge).check(labelled("n/a"), drop_incomplete=True)
    assert (result.verdict, result.to_dict()["unknown"][0]["rows"]) == ("inconclusive", 20)


def test_no_answer_is_read_where_it_is_named_or_does_not_count():
    named = policy_of('share(label in "yes" and label not in "n/a")').check(labelled("n/a"))
    assert values(named) == [0.1, 0.1]
    expected = policy_of('share(label in "yes")', 'expect label in "yes", "no", "n/a"')
    assert expected.check(labelled("n/a")).passed
    table = labelled("n/a").assign(asked=lambda t: (t.label != "n/a").astype(int))
    assert values(policy_of('share(label in "yes") where asked > 0').check(table)) == [0.1, 0.125]


@pytest.mark.parametrize(
    ("listed", "word", "kinds"),
    [
        ('"yes"', "Y", ["similar_values"]),
        ('"yes", "harrassment"', "harassment", ["similar_values"]),
        ('"yes", "self-harm"', "self harm", ["similar_values"]),
        ('"yes"', "**Yes**", ["similar_values"]),
        ('"yes"', "Yes, it is", ["similar_values"]),
        ('"yes"', "yesterday", []),
        ('"yes", "unsafe"', "safe", []),
        ('"yes", "level 5"', "level 1", []),
        ('"yes", "threat"', "unsure", []),
        ('"yes", "Y"', "Y", []),
    ],
)
def test_a_word_that_looks_like_a_listed_one_never_passes(listed, word, kinds):
    result = policy_of(f"share(label in {listed})").check(labelled(word))
    assert ([each["kind"] for each in result.cautions], result.passed) == (kinds, not kinds)


def test_a_condition_cannot_count_on_a_merge():
    merge = 'merge label in "Y" into "yes"'
    with pytest.raises(PolicyError, match='"Y" would not count as "yes"'):
        policy_of('share(label in "yes")', merge)
    assert values(policy_of('share(label in "yes", "Y")', merge).check(labelled("Y"))) == [0.1, 0.3]


@pytest.mark.parametrize(
    "formula", ["mean(z)", "sum(z) / sum(words)", 'mean(exp(z)) where admitted in "yes"']
)
def test_a_scorer_that_wrote_one_number_for_everybody_never_passes(formula):
    table = T.assign(z=np.where(T.admitted == "yes", 0, "where" in formula and T.words))
    result = policy_of(formula, "require other: max(selection_rate) <= 1").check(table)
    assert [rule["obstacles"] for rule in result.to_dict()["rules"]] == [["one_value"], []]


def test_one_value_goes_by_each_row_s_own_value():
    for formula in ("sum(errors) / sum(words)", "mean(errors - words)"):
        assert policy_of(formula).check(T.assign(errors=T.words)).cautions[0]["kind"] == "one_value"
    assert policy_of("sum(errors) / sum(words)").check(T.assign(errors=1)).passed


@pytest.mark.parametrize("word", ["ERROR", "Error: rate limit", "timeout", "#VALUE!"])
def test_a_failed_run_is_no_answer(word):
    with pytest.raises(DataError, match="no answer"):
        policy_of('share(label in "yes")').check(labelled(word))
    with pytest.raises(DataError, match="no answer"):
        policy = fairpolicy.parse("groups g require selection_rate > 0")
        policy.check(labelled(word), y_pred="label", pos_label="yes")


def test_a_metric_on_the_decision_s_column_follows_the_model():
    table = T.drop(columns="y_score").assign(points=T.y_score, new=T.y_score / (1 + (T.g == "b")))
    policy = policy_of("mean(points)", "positive decision when points >= 0.5")
    expected = pytest.approx(table.groupby("g").new.mean().tolist())
    frame = policy.frame(y_score=table.new, sensitive_features=table.g, values=table[["points"]])
    assert values(policy.check(table, y_score="new")) == values(policy.check(frame)) == expected
    model = LinearRegression().fit(table[["points"]], table.new)
    with pytest.raises(DataError, match="write y_score in its place"):
        policy.check_model(model, table[["points"]], table.y_true, sensitive_features=table.g)


@pytest.mark.parametrize(
    ("scores", "kinds"),
    [(T.y_score, []), (1 - T.y_score, ["scores_reversed"]), (T.y_true, ["decisions_are_outcomes"])],
)
def test_a_formula_on_outcomes_and_scores_meets_their_obstacles(scores, kinds):
    result = policy_of("sum(y_true) / sum(y_score)").check(T.assign(y_score=scores))
    assert [caution["kind"] for caution in result.cautions] == kinds
    if kinds == ["scores_reversed"]:
        assert f"{T.y_true.corr(scores):.2f}" in result.cautions[0]["text"]


def test_a_word_that_is_respelt_in_one_period_is_seen_there():
    months = [
        labelled("referred").assign(d="2026-01-15"),
        labelled("refered").assign(d="2026-02-15"),
    ]
    span = "confidence 95% monitor d by month from 2026-01-01 until 2026-12-31"
    policy = policy_of('share(label in "yes", "referred")', span)
    periods = policy.monitor(pd.concat(months), as_of="2026-03-01").to_dict()["periods"]
    assert [period["verdict"] for period in periods] == ["pass", "inconclusive"]


def test_an_expect_that_vouches_for_a_word_is_not_proved_harmless():
    old, new = (
        policy_of('share(label in "yes")', x) for x in ("", 'expect label in "yes", "Y", "no"')
    )
    assert [policy.check(labelled("Y")).passed for policy in (old, new)] == [False, True]
    assert not fairpolicy.diff(old, new).to_dict()["never_looser"]


@pytest.mark.parametrize("more", ["", "confidence 95%", "confidence 95% cluster by speaker"])
@pytest.mark.parametrize(("beside", "pos_label"), [("accuracy", None), ("tpr", 3)])
def test_errors_in_numbers_keep_their_size_beside_a_metric_of_classes(beside, pos_label, more):
    table = T.assign(y_true=T["rank"] % 5, y_pred=T.words % 5)
    text = f"groups g {more} require mae + mse + mean_prediction + {beside} >= 0"
    result = fairpolicy.parse(text).check(table, pos_label=pos_label)
    errors = table.y_true - table.y_pred
    for name, rows in (("mae", abs(errors)), ("mse", errors**2), ("mean_prediction", table.y_pred)):
        assert values(result, name) == pytest.approx(rows.groupby(table.g).mean().tolist())
