import numpy as np
import pytest
from scipy.stats import kendalltau


@pytest.fixture(scope="module")
def five(script):
    return script.five_distributions()


@pytest.fixture(scope="module")
def draws(script):
    return script.random_distributions()


def test_the_level_distribution_is_first_under_every_design(five):
    assert five["rank", "A"].tolist() == [1] * 4
    assert (five["rank"].drop(columns="A") > 1).all(axis=None)


def test_d_and_e_change_places_as_in_figure_1(five):
    l2, to_mean = five["value"][["D", "E"]].to_numpy()[:2]
    assert l2 == pytest.approx([40 * 3**0.5, 80])  # three gaps of 40, against four
    assert to_mean == pytest.approx([30, 20])


def test_the_page_has_these_ranks(five, page_rows):
    for design, ranks in five["rank"].iterrows():
        assert [design, *(f"{rank:.0f}" for rank in ranks)] in page_rows


def test_tau_is_that_of_figure_2(draws):
    benefits, scores = draws
    assert scores["total"].to_numpy() == pytest.approx(np.abs(benefits - 50).sum(axis=1))
    assert scores["widest"].to_numpy() == pytest.approx(np.ptp(benefits, axis=1))
    assert kendalltau(scores["total"], scores["widest"]).statistic == pytest.approx(0.75, abs=0.03)


def test_the_most_discordant_are_lone_groups_and_blocks(script, draws):
    benefits, scores = draws
    ordered = np.sort(benefits[script.most_discordant(scores)])
    middle_gap = (ordered[:, 2] - ordered[:, 1]) / (ordered[:, 3] - ordered[:, 0])
    assert (middle_gap[:2] < 0.1).all()
    assert (middle_gap[2:] > 0.9).all()


def test_the_script_prints_and_draws(script, five, draws, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(script, "five_distributions", lambda: five)
    monkeypatch.setattr(script, "random_distributions", lambda: draws)
    script.main(tmp_path)
    assert "Kendall's tau over 1,000 draws: 0.7" in capsys.readouterr().out
    assert len(list(tmp_path.glob("monnier-george-*.png"))) == 2
