"""The search for a less discriminatory alternative."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.stats.contingency import association, crosstab
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import Alternatives, TrainingWarning, search_alternatives
from fairpolicy.reductions.alternatives.features import cramers_v
from tests.inputs import extract
from tests.reductions.people import IMPACT, applicants, people

pytestmark = pytest.mark.filterwarnings("error::fairpolicy.reductions.TrainingWarning")
POLICY = fairpolicy.parse(f"groups race {IMPACT}")
SAMPLE = Path(__file__).parents[1] / "samples" / "alternatives-1.json"


def searched(rows=None, learner=None, policy=POLICY, **settings):
    X, y, race = rows or applicants()
    settings = {"random_state": 0, "tolerance": 0.04, "max_fits": 26} | settings
    learner = learner or LogisticRegression()
    return search_alternatives(learner, policy, X, y, sensitive_features={"race": race}, **settings)


def unfair():
    rows = people(1600)
    return rows.X, rows.y, rows.group


@pytest.fixture(scope="module")
def found():
    return searched()


def test_a_planted_proxy_is_found(found):
    record, candidates = found.to_dict(), found.candidates_
    assert (found.status_, found.result_.verdict) == ("found", "pass")
    assert record["proxies"][0]["feature"] == "postcode"
    assert candidates.dropped[1] == ["postcode"]
    assert "postcode" in candidates.dropped[record["chosen"]]
    eligible = candidates[(candidates.verdict == "pass") & candidates.within_tolerance]
    assert candidates.score[record["chosen"]] == eligible.score.max()
    assert candidates.disparity.tolist() == pytest.approx((0.8 - candidates.value).tolist())
    for candidate in candidates.itertuples():
        better = (candidates.score > candidate.score) & (candidates.disparity < candidate.disparity)
        assert not (candidate.on_front and better.any())
    assert candidates.on_front[[candidates.score.idxmax(), candidates.disparity.idxmin()]].all()


def test_the_best_estimator_takes_the_same_x_and_never_reads_what_was_dropped(found):
    X, y, race = applicants(seed=1)
    model = pickle.loads(pickle.dumps(found.best_estimator_))
    assert (model.predict_proba(X) == model.predict_proba(X.assign(postcode=9.0))).all()
    assert POLICY.check_model(model, X, y, sensitive_features={"race": race}).passed
    assert POLICY.check_model(clone(model).fit(X, y), X, y, sensitive_features={"race": race})


@pytest.mark.parametrize("seed", range(3))
def test_with_no_proxy_no_gain_is_claimed(seed):
    assert searched(applicants(planted=False, seed=seed)).status_ == "no_gain"


def test_the_confirming_rows_take_no_part_and_the_budget_holds():
    fits, scored = [], []

    class Watched(LogisticRegression):
        def fit(self, X, y):
            fits.append(set(X.index))
            return super().fit(X, y)

    def accuracy(model, X, y):
        scored.append(set(X.index))
        return np.mean(model.predict(X) == y)

    search = searched(learner=Watched(), scoring=accuracy, max_fits=11)
    design, unseen = search.to_dict()["design"], set(range(2400)) - set().union(*fits)
    # Planned: the original, each of four features, and the strongest two and three together.
    assert (design["fits"], design["untried"]) == (len(fits), 7 - 3)
    assert len(fits) <= 11
    assert len(unseen) == design["confirmation_rows"] == pytest.approx(600, abs=2)
    assert scored[-2:] == [unseen, unseen]
    assert not unseen & set().union(*scored[:-2])
    assert search.result_.to_dict()["evidence"]["data"]["rows"] == len(unseen)


def test_if_there_is_none_it_says_so_and_gives_the_nearest():
    with pytest.warns(TrainingWarning, match=r"None of \d+ candidates.*The nearest is") as caught:
        search = searched(unfair(), tolerance=0.005)
    assert caught[0].filename == __file__
    assert (search.status_, search.best_estimator_, search.result_) == ("not_found", None, None)
    within = search.candidates_.query("within_tolerance")
    assert search.to_dict()["nearest"] == within.disparity.idxmin()
    assert search.nearest_estimator_.score(*unfair()[:2]) > 0.7


def test_a_choice_that_fails_on_the_confirming_rows_is_not_confirmed():
    policy = fairpolicy.parse(f"groups race {IMPACT} require min(size) >= 500")
    with pytest.warns(TrainingWarning, match="was not confirmed"):
        search = searched(policy=policy, drop=["postcode"])
    assert (search.status_, search.result_.verdict) == ("not_confirmed", "fail")


def test_a_cut_off_keeps_the_auc_and_is_judged_on_its_decisions():
    settings = {"drop": False, "cutoffs": [0.5, 0.02], "tolerance": 0.01}
    with pytest.warns(TrainingWarning, match=r"best that passes is candidate 2 \(cut-off 0.02\)"):
        by_auc, balanced = (
            searched(unfair(), scoring=name, **settings)
            for name in ("roc_auc", "balanced_accuracy")
        )
    candidates = by_auc.to_dict()["candidates"]
    scores = [candidate["decision_score"] for candidate in candidates]
    assert scores == pytest.approx(balanced.candidates_.score.tolist())
    assert scores[0] == scores[1] > scores[2] + 0.15
    assert len({candidate["score"] for candidate in candidates}) == 1
    assert candidates[0]["score"] > scores[0] + 0.05
    assert [candidate["within_tolerance"] for candidate in candidates] == [True, True, False]
    assert by_auc.to_dict()["design"]["fits"] == 4


def test_training_to_the_policy_is_opt_in():
    search = searched(unfair(), drop=False, train={"margin": 3}, tolerance=0.1, max_fits=400)
    assert (search.status_, search.candidates_.trained.tolist()) == ("found", [False, True])
    assert search.best_estimator_.status_ == "met"


def test_pipelines_labels_grids_and_workers():
    X, y, race = applicants()
    X = X.assign(postcode=np.where(X.postcode > 0.5, "north", "south"), race=race)
    encoder = make_column_transformer((OneHotEncoder(), ["postcode"]), remainder="passthrough")
    settings = {
        "learner": make_pipeline(encoder, LogisticRegression()),
        "param_grid": {"logisticregression__max_iter": [200, -1]},
        "drop": [["postcode", "race"], "debt"],
        "pos_label": "approve",
    }
    rows = X, np.where(y, "approve", "refuse"), race
    search = searched(rows, **settings)
    assert search.status_ == "found"
    assert "postcode + race" in search.candidates_.query("chosen").change.item()
    assert "'max_iter' parameter" in search.candidates_.error.dropna().iloc[0]
    assert search.to_dict() == searched(rows, n_jobs=2, **settings).to_dict()


def test_a_model_that_still_reads_the_group_is_named(capsys):
    X, y, race = applicants(planted=False)
    search = searched((X.assign(race=race), y, race), drop=False, verbose=True)
    assert 'still reads the sensitive features, in "race"' in str(search)
    assert "fit 3 of at most 26" in capsys.readouterr().err


@pytest.mark.parametrize("decision", ["", "positive decision when score >= 0.4"])
def test_every_statement_is_followed(decision):
    raw, rule = extract.raw(2000), "require max(one_vs_all(selection_rate)) <= 0.5"
    ready, X = extract.prepared(raw), ["income", "debt"]
    policy = extract.policy(f"{extract.ROWS} {extract.REPAID} {decision} {extract.GROUPS} {rule}")
    inputs = {
        "sensitive_features": raw[["race", "applied"]],
        "values": raw[["status", "amount", "w"]],
    }
    fitted = []

    class Watched(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            fitted.append((X.index, sample_weight))
            return super().fit(X, y, sample_weight)

    search = search_alternatives(Watched(), policy, raw[X], raw.defaulted, random_state=0, **inputs)
    assert all((ready.w[index] == weights).all() for index, weights in fitted)
    unseen = ready.drop(index=np.concatenate([index for index, _ in fitted]))
    selected = search.best_estimator_.predict_proba(unseen[X])[:, 0] >= (0.4 if decision else 0.5)
    by = [unseen.applied, unseen.race]
    rates = ((unseen.w * selected).groupby(by).sum() / unseen.w.groupby(by).sum()).unstack()
    assert extract.values_of(search.result_) == pytest.approx(list(abs(rates["5"] - rates.Asian)))
    excluded = search.result_.to_dict()["excluded"][0]["rows"]
    assert excluded == pytest.approx((len(raw) - len(ready)) / 4, abs=4)


def test_a_cluster_is_never_on_both_sides():
    (X, y, race), scored, rule = applicants(), [], IMPACT.replace("80%", "70%")
    policy = extract.policy(f"groups race cluster by person confidence 90% {rule}")
    values = {"person": np.arange(2400) // 4}

    class Watched(LogisticRegression):
        def fit(self, X, y):
            self.people_ = set(X.index // 4)
            return super().fit(X, y)

    def accuracy(model, X, y):
        scored.append(model.model_.people_ & set(X.index // 4))
        return np.mean(model.predict(X) == y)

    settings = {"scoring": accuracy, "drop": ["postcode"], "values": values, "tolerance": 0.06}
    assert searched((X, y, race), Watched(), policy, **settings).status_ == "found"
    assert (len(scored), any(scored)) == (8, False)


def test_a_baseline_is_read():
    X, y, race = applicants()
    better = "require overall(accuracy) >= baseline(overall(accuracy))"
    policy, values = extract.policy(f"groups race {IMPACT} {better}"), {"y_baseline": X.income > 1}
    search = searched((X, y, race), policy=policy, drop=["postcode"], values=values)
    assert search.candidates_.verdict.tolist() == ["fail", "pass"]
    assert search.result_.rules.limit[1] == pytest.approx(np.mean((X.income > 1) == y), abs=0.05)


def test_cramers_v_is_scipys_less_its_bias():
    rng = np.random.default_rng(0)
    first = rng.integers(0, 4, 20_000)
    second = np.where(rng.random(20_000) < 0.5, first % 3, rng.integers(0, 3, 20_000))
    expected = association(crosstab(first, second).count)
    assert cramers_v(first, second) == pytest.approx(expected, abs=1e-3)
    assert cramers_v(np.arange(20_000), second) == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"tolerance": -1}, "tolerance must be a number"),
        ({"scoring": "auc"}, "not one that scikit-learn knows"),
        ({"param_grid": {"D": [1]}}, "param_grid cannot be used: Invalid parameter 'D'"),
        ({"cutoffs": ["high"]}, "cutoffs must be numbers"),
        ({"drop": ["postcod"]}, "no column of X\n.*postcode"),
        ({"drop": "postcode"}, "drop cannot be"),
        ({"train": {"group_thresholds": True}}, "train cannot be"),
        ({"max_fits": 4}, "takes at least 5"),
        ({"cv": 1000}, "too few rows for 1000 folds"),
        ({"confirmation_fraction": 0}, "needs rows"),
        ({"policy": fairpolicy.parse("groups race warn tpr >= 0.5")}, "no `require` rule"),
        ({"rows": (sparse.csr_array(unfair()[0]), *unfair()[1:])}, "sparse matrix"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(DataError, match=message):
        searched(**settings)


def test_the_record_and_the_page_are_written_and_read_back(found, tmp_path):
    for name in ("s.json", "s.html"):
        found.write(tmp_path / name)
    loaded = Alternatives.load(tmp_path / "s.json")
    assert loaded.to_html() == (tmp_path / "s.html").read_text(encoding="utf-8")
    assert str(loaded.result_) == str(found.result_)
    pd.testing.assert_frame_equal(loaded.candidates_, found.candidates_)
    with pytest.raises(DataError, match=r"\.json for the record"):
        found.write(tmp_path / "s.pdf")


def test_the_frozen_record_opens_whole():
    stored, loaded = json.loads(SAMPLE.read_text(encoding="utf-8")), Alternatives.load(SAMPLE)

    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items())
        if isinstance(old, list):
            return len(new) == len(old) and all(map(holds, new, old))
        return new == old

    assert holds(loaded.to_dict(), stored)
    assert (loaded.status_, loaded.result_.passed, loaded.best_estimator_) == ("found", True, None)
    assert "ALTERNATIVE FOUND" in loaded.to_html()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda record: record.update(schema=2), "upgrade fairpolicy"),
        (lambda record: record.pop("format"), "not the record of a search"),
        (lambda record: record["candidates"].pop(1), "a candidate is missing"),
        (lambda record: record.update(chosen=999), "names no candidate"),
        (lambda record: record["confirmation"].update(error=9), "its figures do not give"),
        (
            lambda record: record["confirmation"]["result"]["rules"][0].update(verdict="fail"),
            "its rules do not give",
        ),
        (lambda record: record["design"].update(tolerance=float("nan")), "is damaged"),
    ],
)
def test_a_damaged_record_is_refused(damage, message, write):
    record = json.loads(SAMPLE.read_text(encoding="utf-8"))
    damage(record)
    with pytest.raises(DataError, match=message):
        Alternatives.load(write("s.json", json.dumps(record)))


def test_a_pass_by_a_waiver_says_so():
    # The decisions follow the group, so the gap is 1 and no error is made.
    policy = fairpolicy.parse("""groups race require error_rate <= 0.5
        require gap: max(one_vs_all(selection_rate)) <= 0.1
        allow decisions_are_outcomes because "Made up."
        waive gap until 9999-01-01 because "Retraining." """)
    search = searched(([[0], [1]] * 40, [0, 1] * 40, ["a", "b"] * 40), policy=policy)
    assert search.result_.rules.value.tolist() == [0, 1]
    for report in (str(search), search.to_html()):
        assert "PASS WITH WAIVERS. The model passes only because 1 of its 2 checks" in report
        assert (
            "Gap is waived for the groups by race, until 9999-01-01. Reason: Retraining." in report
        )


def test_the_record_follows_the_harmed_group_and_says_the_cost():
    search = searched()
    confirmation = search.to_dict()["confirmation"]
    first, second = confirmation["change"]["sides"]
    assert first["before"] / second["before"] == pytest.approx(confirmation["original"]["value"])
    assert first["after"] / second["after"] == pytest.approx(confirmation["chosen"]["value"])
    assert f"goes from {first['before']:.1%} to {first['after']:.1%} for the group" in str(search)
    assert "in accuracy, from" in str(search)


def test_every_column_is_measured_as_a_proxy_whatever_may_be_dropped():
    everything, some = (searched(drop=drop).to_dict() for drop in (True, ["postcode"]))
    assert some["proxies"] == everything["proxies"]
