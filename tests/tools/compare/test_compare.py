import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import kendalltau

import fairpolicy
from fairpolicy import DataError, compare

POLICY = "groups g gap = max(one_vs_all(selection_rate)) require close: gap <= 0.35"
# Selected of ten in each of four groups.
MODELS = {"lone": [2, 6, 6, 6], "blocks": [3, 3, 6, 6], "spread": [2, 4, 5, 7]}
WIDEST, TOTAL = "max(one_vs_all(selection_rate))", "l1(one_vs_mean(selection_rate))"


def table_of(models):
    columns = {
        name: [int(at < selected) for selected in counts for at in range(10)]
        for name, counts in models.items()
    }
    groups = len(next(iter(models.values())))
    return pd.DataFrame({"g": np.repeat(list("abcdef"[:groups]), 10), **columns})


def compared(models=MODELS, policy=POLICY, **settings):
    return compare(fairpolicy.parse(policy), table_of(models), y_pred=list(models), **settings)


def under(comparison, design, column):
    return comparison.ranks.set_index("design").loc[design, column].tolist()


def test_verdicts_and_changes_from_the_baseline():
    comparison = compared(baseline="blocks")
    assert comparison.verdicts == {"lone": "fail", "blocks": "pass", "spread": "fail"}
    scores = comparison.scores.query("name == 'gap'")
    assert scores["value"].tolist() == pytest.approx([0.4, 0.3, 0.5])
    assert scores["change"].tolist() == pytest.approx([0.1, 0, 0.2])


def test_the_panel_by_hand():
    comparison = compared()
    assert under(comparison, WIDEST, "rank") == [2, 1, 3]
    assert under(comparison, WIDEST, "in_policy") == [True] * 3
    assert under(comparison, TOTAL, "value") == pytest.approx([0.6, 0.6, 0.6])
    assert under(comparison, TOTAL, "rank") == [1, 1, 1]  # rounding breaks no tie
    ratio = "min(one_vs_all(selection_rate, ratio))"
    assert under(comparison, ratio, "value") == pytest.approx([1 / 3, 1 / 2, 2 / 7])
    assert under(comparison, ratio, "rank") == [2, 1, 3]
    assert under(comparison, "max(one_vs_mean(selection_rate))", "rank") == [3, 1, 2]


def test_a_winner_that_depends_on_the_design():
    comparison = compared({"lone": [2, 6, 6, 6], "blocks": [3, 3, 6, 6]})
    (reversal,) = comparison.reversals.to_dict("records")
    # Three gaps of 0.4 against four of 0.3: the first are fewer, and the second are narrower.
    assert reversal["ahead_under"] == ["share_above(one_vs_all(selection_rate), 0.05)"]
    assert WIDEST in reversal["behind_under"]
    assert comparison.winner_depends_on_design is True
    assert "The winner depends on the design" in str(comparison)


def test_a_winner_that_does_not():
    comparison = compared({"level": [5, 5, 5, 5], "lone": [2, 6, 6, 6]})
    assert comparison.winner_depends_on_design is False
    assert comparison.reversals.empty
    assert '"level" is first under every design' in str(comparison)


def test_tau_and_reversals_agree_with_an_independent_count():
    counts = np.random.default_rng(0).integers(1, 10, (8, 5))
    comparison = compared({f"m{at}": list(row) for at, row in enumerate(counts)})
    values = comparison.ranks.pivot(index="model", columns="design", values="value").round(10)
    values["min(one_vs_all(selection_rate, ratio))"] *= -1
    assert len(comparison.kendall_tau) == 55
    for row in comparison.kendall_tau.itertuples():
        assert row.tau == pytest.approx(kendalltau(values[row.design], values[row.other]).statistic)
    leads = {(a, b): values.loc[a] - values.loc[b] for a, b in combinations(values.index, 2)}
    reversed_ = {pair for pair, lead in leads.items() if lead.min() < 0 < lead.max()}
    assert reversed_
    assert {(row.model, row.other) for row in comparison.reversals.itertuples()} == reversed_


def test_an_undefined_value_wins_nothing():
    table = table_of({"none": [0, 5], "a": [5, 5], "b": [4, 8]}).assign(y_true=[1, 0] * 10)
    policy = fairpolicy.parse("groups g require max(one_vs_all(precision)) <= 0.5")
    comparison = compare(policy, table, y_pred=["none", "a", "b"])
    assert comparison.ranks.query("model == 'none'")["rank"].isna().all()
    assert under(comparison, "max(one_vs_all(precision))", "rank")[1:] == [1, 1]
    assert "precision is undefined for a" in str(comparison)
    json.dumps(comparison.to_dict(), allow_nan=False)


def test_a_rule_on_each_group_ranks_by_its_worst_group():
    comparison = compared(policy="groups g require 0.25 <= selection_rate")
    assert under(comparison, "min(selection_rate)", "rank") == [2, 1, 2]


def test_a_score_of_unknown_direction_is_not_ranked_in_silence():
    comparison = compared(policy="groups g level = mean(selection_rate)")
    assert "not ranked by level" in str(comparison)
    assert not comparison.ranks["in_policy"].any()


def test_strata_count_at_their_worst_and_ignored_groups_not_at_all():
    sites = {"x": {"a": [5, 5], "b": [5, 6]}, "y": {"a": [1, 9], "b": [4, 6]}}
    table = pd.concat([table_of(models).assign(site=site) for site, models in sites.items()])
    table = pd.concat([table, pd.DataFrame([{"g": "tiny", "site": "x", "a": 1, "b": 1}])])
    policy = fairpolicy.parse(f'{POLICY} within site ignore groups where size < 2 because "Few."')
    comparison = compare(policy, table, y_pred=["a", "b"])
    assert under(comparison, WIDEST, "value") == pytest.approx([0.8, 0.2])
    assert "Ignored in g where site = x: tiny" in str(comparison)


def test_columns_files_frames_and_results_agree(tmp_path):
    policy, table = fairpolicy.parse(POLICY), table_of(MODELS)
    tables = {name: table[["g"]].assign(y_pred=table[name]) for name in MODELS}
    for name, own in tables.items():
        own.to_csv(tmp_path / f"{name}.csv", index=False)
    frames = {n: policy.frame(y_pred=table[n], sensitive_features=table[["g"]]) for n in MODELS}
    results = {name: policy.check(own) for name, own in tables.items()}
    files = [tmp_path / f"{name}.csv" for name in MODELS]
    for data in (tables, frames, results, files):
        ranks = compare(policy, data).ranks.drop(columns="model")
        pd.testing.assert_frame_equal(ranks, compared().ranks.drop(columns="model"))
    by_scores = compare(policy, table, y_score=list(MODELS), threshold=0.5)
    pd.testing.assert_frame_equal(by_scores.ranks, compared().ranks)


def test_models_measured_on_other_people_get_a_note():
    table = table_of({"y_pred": [2, 6]})
    assert "sizes differ" in str(compare(fairpolicy.parse(POLICY), [table, table.iloc[1:]]))
    assert "sizes differ" not in str(compared())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y_pred": "lone"}, "2 to 500 models, and got 1"),
        ({"y_pred": ["lone", "lone"]}, "given twice"),
        ({"y_pred": ["lone", "blocs"]}, 'model "blocs": .* no column'),
        ({"y_pred": ["lone", "blocks"], "baseline": "lon"}, "did you mean `lone`"),
        ({"y_pred": ["lone", "blocks"], "y_score": list(MODELS)}, "2 columns of decisions and 3"),
        ({"y_pred": ["lone", "blocks"], "treshold": 1}, "did you mean `threshold`"),
        ({"y_pred": np.zeros(40)}, "names of columns"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(fairpolicy.FairPolicyError, match=message):
        compare(fairpolicy.parse(POLICY), table_of(MODELS), **arguments)


def test_a_result_from_another_policy_is_refused():
    with pytest.raises(DataError, match="another policy"):
        compare(fairpolicy.parse(POLICY.replace("0.35", "0.9")), compared().results)


def test_a_comparison_cannot_be_asserted():
    with pytest.raises(fairpolicy.FairPolicyError, match="neither true nor false"):
        bool(compared())


def test_names_stay_text():
    comparison = compared({"<i>a|b</i>": [2, 6], "\x1b[31m": [5, 5]})
    for text in (comparison.to_html(), comparison._repr_html_(), comparison.to_markdown()):
        assert "<i>" not in text
        assert "\x1b" not in text + str(comparison)
    assert r"a\|b" in comparison.to_markdown()


@pytest.mark.parametrize(
    ("policy", "code"),
    [(POLICY, 0), (POLICY.replace("0.35", "0.1"), 1), (f"confidence 95% {POLICY}", 3)],
)
@pytest.mark.parametrize("form", ["text", "json", "markdown", "html"])
def test_the_exit_code_is_that_of_the_best_verdict(cli, write, policy, code, form):
    data = write("models.csv", table_of(MODELS).to_csv(index=False))
    models = ["--y-pred", "lone", "--y-pred", "blocks"]
    ran = cli("compare", write("p.fair", policy), data, *models, "--format", form)
    assert ran.code == code
    assert "blocks" in ran.out


def test_the_command_takes_files_and_keeps_its_inputs(cli, write):
    files = [
        write(f"{n}.csv", table_of({"y_pred": c}).to_csv(index=False)) for n, c in MODELS.items()
    ]
    policy = write("p.fair", POLICY)
    found = json.loads(cli("compare", policy, *files, "--format", "json").out)
    assert [model["verdict"] for model in found["models"]] == ["fail", "pass", "fail"]
    assert cli("compare", policy, *files, "--output", files[1]).code == 2
    assert cli("compare", policy, "-", "--y-pred", "a", "--y-pred", "b").code == 2


def test_json_keeps_all_that_its_first_schema_had(request):
    def keeps(now, then):
        if isinstance(then, dict):
            return all(key in now and keeps(now[key], value) for key, value in then.items())
        if isinstance(then, list):
            return len(now) >= len(then) and all(map(keeps, now, then))
        return now == pytest.approx(then) if isinstance(then, float) else now == then

    frozen = json.loads((request.config.rootpath / "tests/samples/comparison-1.json").read_text())
    assert keeps(compared({name: MODELS[name] for name in ("lone", "blocks")}).to_dict(), frozen)


def test_a_rule_that_any_value_meets_is_measured_and_not_passed():
    policy = fairpolicy.parse("groups g require selection_rate >= 0 and selection_rate <= 1")
    table = pd.DataFrame({"g": list("aabb"), "old": [1, 1, 0, 0], "new": [1, 0, 1, 0]})
    said = str(fairpolicy.compare(policy, table, y_pred=["old", "new"]))
    assert "Of 2 models, 2 are only measured." in said and "PASS" not in said
