"""The figures and claims of docs/mortgages.md, against pandas, SciPy and statsmodels."""

import json
import re
import runpy
import shutil
from pathlib import Path

import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import proportions_ztest

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "mortgages.md").read_text(encoding="utf-8")
RACES = {1: "American Indian or Alaska Native", 3: "Black", 5: "White"}
RACES |= dict.fromkeys([2, *range(21, 28)], "Asian")
RACES |= dict.fromkeys([4, *range(41, 45)], "Pacific Islander")


@pytest.fixture
def files(tmp_path, write):
    runpy.run_path(shutil.copy(DOCS / "examples" / "make_raw_extract.py", tmp_path))
    policy = re.search(r"file=mortgages.fair\n(.*?)```", PAGE, re.DOTALL)[1]
    return write("mortgages.fair", policy), tmp_path / "raw_extract.csv"


def test_the_figures_are_those_of_pandas(cli, files):
    result, raw = json.loads(cli("check", *files, "--format=json").out), pd.read_csv(files[1])
    raw["applicant_race-1"] = raw["applicant_race-1"].map(RACES)
    raw["derived_sex"] = raw.derived_sex.mask(raw.derived_sex == "Sex Not Available")
    decided = raw[~raw.action_taken.isin([4, 5, 6])]
    for account, rule in zip(result["accounts"], result["rules"], strict=True):
        (by,) = account.pop("grouping")
        groups = decided.action_taken.isin([1, 2, 8]).groupby(decided[by]).agg(["size", "mean"])
        listed = [own for own in result["groups"] if own["grouping"] == [by]]
        rates = {own["group"][0]: own["metrics"]["selection_rate"] for own in listed}
        assert rates == pytest.approx(groups["mean"].to_dict())

        small, kept = groups[groups["size"] < 100], groups[groups["size"] >= 100]
        rows = [len(raw), len(raw) - len(decided), decided[by].isna().sum()]
        rows += [small["size"].sum(), kept["size"].sum()]
        ratio = kept["mean"].min() / kept["mean"].max()
        verdict = "pass" if ratio >= 0.8 else "fail"
        assert [*account.values(), rule["verdict"]] == [*rows, verdict]
        assert rule["value"] == pytest.approx(ratio)
        assert " | ".join([f"`{by}`", *(f"{n:,}" for n in rows), f"{ratio:.4f}", verdict]) in PAGE

        for excluded, codes in zip(result["excluded"], ([4, 5], [6]), strict=True):
            lost = raw.action_taken.isin(codes).groupby(raw[by].fillna("")).sum()
            shares = [own for own in excluded["groups"] if own["grouping"] == [by]]
            assert {"".join(own["group"] or ""): own["rows"] for own in shares} == lost.to_dict()


def test_the_ways_to_a_pass_are_closed(cli, files):
    ran = cli("check", *files, "--pos-label=3")
    assert ran.code == 2 and 'positive decision "are approved"' in ran.err

    raw = pd.read_csv(files[1])
    denied = (raw["applicant_race-1"] == 3) & (raw.action_taken == 3)
    raw.assign(action_taken=raw.action_taken.mask(denied, 4)).to_csv(files[1], index=False)
    ran = cli("check", *files, "--format=json")
    assert ran.code == 3 and "of the rows of Black" in ran.out

    raw.assign(action_taken=raw.action_taken.mask(denied, 9)).to_csv(files[1], index=False)
    ran = cli("check", *files)
    assert ran.code == 2 and "on no side" in ran.err and "at line" in ran.err


def test_the_packs_hold_the_examiners_figures(cli, write, files, tmp_path):
    saved = dict(re.findall(r"file=(\S+)\.fair\n(.*?)```", PAGE, re.DOTALL))

    def shown(text):
        cli("check", write("p.fair", text), files[1], "--pack", tmp_path / "p.zip")
        return json.loads(cli("show", tmp_path / "p.zip", "--format=json").out)

    groups = shown(saved["mortgages"] + saved["questions"])["groups"]
    (black,) = (own["metrics"] for own in groups if own["group"] == ["Black"])
    found = [black[name] for name in ("standard_errors", "approvals_short", "like_for_like")]
    found.append(max(rule["value"] for rule in shown(saved["prices"])["rules"]))

    raw = pd.read_csv(files[1]).rename(columns={"applicant_race-1": "race"})
    raw = raw[raw.race.isin([3, 5]) & ~raw.action_taken.isin([4, 5, 6])]
    raw = raw.assign(denied=raw.action_taken.isin([3, 7]), band=raw.loan_amount // 250_000)
    counts = pd.crosstab(raw.race, raw.denied).to_numpy()
    approved, sizes = counts[:, 0], counts.sum(axis=1)
    layers = [pd.crosstab(own.race, own.denied) for _, own in raw.groupby(["loan_purpose", "band"])]

    def smd(loans):
        a, b = (own.interest_rate for _, own in loans.groupby("race"))
        return stats.ttest_ind(a, b).statistic * (1 / len(a) + 1 / len(b)) ** 0.5

    expected = [
        -proportions_ztest(approved, sizes)[0],
        sizes[0] * approved[1] / sizes[1] - approved[0],
        StratifiedTable([own.to_numpy() for own in layers]).riskratio_pooled,
        max(smd(own) for _, own in raw[~raw.denied].groupby("loan_purpose")),
    ]
    assert found == pytest.approx(expected)
    assert all(f"| {value:.4g} |" in PAGE for value in expected)
    assert f"over {len(layers)} layers" in PAGE
