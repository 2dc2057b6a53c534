from functools import cache

import pytest
from sklearn.metrics import recall_score, roc_auc_score


@pytest.fixture(scope="module")
def predictions(script):
    return {name: script.out_of_fold(classifier) for name, classifier in script.CLASSIFIERS.items()}


@pytest.fixture(scope="module", autouse=True)
def _fit_once(script):
    script.minimax, script.mistakes = cache(script.minimax), cache(script.mistakes)


def test_table_4(script):
    published = [-0.1285, -0.0748, 0.8212, 0.8965]
    assert script.table_4().to_numpy().ravel() == pytest.approx(published, abs=1e-4)


def test_tpr_and_auc_agree_with_scikit_learn(script, predictions):
    measured = script.by_group(predictions)
    for name, table in predictions.items():
        for group, rows in (*table.groupby("sex"), *table.groupby("age")):
            expected = (
                recall_score(rows.y_true, rows.y_pred),
                roc_auc_score(rows.y_true, rows.y_score),
            )
            assert measured.loc[name].xs(group, level=1).tolist() == pytest.approx(expected)


def test_the_papers_extreme_aucs_come_out_only_by_mistake(script, predictions):
    leaked, unscaled = script.by_group(script.mistakes())["auc"].to_numpy()
    assert leaked == pytest.approx([1] * 4)
    assert unscaled == pytest.approx([0.5] * 4, abs=0.06)
    honest = script.by_group(predictions)["auc"]
    assert honest.loc["Naive Bayes", "male"] == pytest.approx(0.73, abs=0.03)
    assert (honest > 0.6).all(axis=None)


def test_the_page_has_these_figures(script, predictions, page_rows):
    for name, measured in script.by_group(predictions).iterrows():
        cells = [cell for row in page_rows if row[0] == name for cell in row[1:]]
        assert [float(cell.split()[0]) for cell in cells] == pytest.approx(
            measured.tolist(), abs=0.02
        )


@pytest.mark.parametrize("attribute", ["sex", "age"])
def test_minimax_lowers_the_worst_error_and_closes_the_gap(script, attribute):
    errors = script.minimax(attribute).group_losses_
    first, last = errors.iloc[0], errors.iloc[-1]
    assert last.max() < first.max() - 0.01
    assert last.max() - last.min() < (first.max() - first.min()) / 4


def test_the_script_prints_and_draws(script, predictions, monkeypatch, tmp_path, capsys):
    script.mistakes()
    fitted = dict(zip(script.CLASSIFIERS.values(), predictions.values(), strict=True))
    monkeypatch.setattr(script, "out_of_fold", fitted.get)
    script.main(tmp_path)
    assert "-0.1285 -0.0748" in capsys.readouterr().out
    assert len(list(tmp_path.glob("irfan-*.png"))) == 2
