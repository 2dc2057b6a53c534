"""The worked example of 6 RCNY 5-301, from a workbook through the built-in policy."""

import json
from pathlib import Path

import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from fairpolicy.language.catalog import built_ins

# race: (selected, applicants, impact ratio) for men, then for women
TABLE = {
    "Hispanic or Latino": ((90, 205, 0.841), (82, 190, 0.827)),
    "White": ((215, 412, 1.000), (197, 385, 0.981)),
    "Black or African American": ((95, 226, 0.806), (75, 164, 0.876)),
    "Native Hawaiian or Pacific Islander": ((37, 87, 0.815), (15, 32, 0.898)),
    "Asian": ((167, 321, 0.997), (135, 295, 0.877)),
    "Native American or Alaska Native": ((11, 24, 0.878), (7, 17, 0.789)),
    "Two or more races": ((52, 115, 0.866), (44, 98, 0.860)),
}
CELLS = {
    (sex, race): cell
    for race, cells in TABLE.items()
    for sex, cell in zip(("Male", "Female"), cells, strict=True)
}
UNDER_TWO_PERCENT = {
    ("Female", "Native Hawaiian or Pacific Islander"),
    ("Male", "Native American or Alaska Native"),
    ("Female", "Native American or Alaska Native"),
}
BOTH = ["sex", "race"]


@pytest.fixture
def audit(cli, tmp_path):
    rows = [(*group, int(n < k)) for group, (k, of, _) in CELLS.items() for n in range(of)]
    rows += [(None, None, 1)] * 250
    path = tmp_path / "applicants.xlsx"
    pd.DataFrame(rows, columns=["Sex", "Race", "Selected"]).to_excel(path, index=False)

    def check(policy):
        ran = cli("check", policy, path, "--y-pred", "Selected", "--format", "json")
        assert ran.code == 0, ran.err
        return json.loads(ran.out)

    return check


def groups(result, grouping):
    return {tuple(g["group"]): g for g in result["groups"] if g["grouping"] == grouping}


def warning(result, grouping):
    rules = (rule for rule in result["rules"] if rule["name"] == "four_fifths")
    return next(rule for rule in rules if rule["grouping"] == grouping)


def test_the_summary_has_what_the_rules_ask_for(audit, write):
    text = built_ins()["nyc-ll144"].read_text("utf-8")
    result = audit(write("ours.fair", f'{text} ignore groups where share < 2% because "Few."'))
    assert [(u["grouping"], u["rows"]) for u in result["unknown"]] == [
        (["sex"], 250),
        (["race"], 250),
        (BOTH, 250),
    ]
    female = groups(result, ["sex"])["Female",]
    assert female["metrics"]["impact_ratio"] == pytest.approx(0.979, abs=5e-4)
    assert len(groups(result, ["race"])) == 7
    found = groups(result, BOTH)
    assert {name for name, group in found.items() if group["ignored"]} == UNDER_TWO_PERCENT
    for name, (selected, applicants, ratio) in CELLS.items():
        assert found[name]["size"] == applicants
        assert found[name]["metrics"]["selection_rate"] == pytest.approx(selected / applicants)
        if name not in UNDER_TWO_PERCENT:
            assert found[name]["metrics"]["impact_ratio"] == pytest.approx(ratio, abs=5e-4)
    assert warning(result, BOTH)["value"] == pytest.approx(0.806, abs=5e-4)


def test_with_every_category_kept_a_low_ratio_warns_and_does_not_fail(audit):
    result = audit("nyc-ll144")
    ratios = {name: g["metrics"]["impact_ratio"] for name, g in groups(result, BOTH).items()}
    assert ratios == pytest.approx({name: cell[2] for name, cell in CELLS.items()}, abs=5e-4)
    assert (result["verdict"], warning(result, BOTH)["verdict"]) == ("pass", "fail")


def test_no_pass_when_the_ratios_cannot_be_computed(cli, write):
    assert cli("check", "nyc-ll144", write("none.csv", "sex,race,y_pred\nf,a,0\nm,b,0\n")).code == 3


def test_scoring_rates_count_those_above_the_median_of_everyone(cli, write):
    # The median of 1 to 9 is 5, the unknown person's 1 included: 1 of 4 women and 3 of 4 men.
    rows = ",,1 f,a,2 f,b,3 f,a,5 f,b,9 m,a,4 m,b,6 m,a,7 m,b,8".split()
    data = write("scores.csv", "\n".join(["sex,race,y_score", *rows]))
    result = json.loads(cli("check", "nyc-ll144-scoring", data, "--format", "json").out)
    women = groups(result, ["sex"])["f",]["metrics"]
    assert (women["scoring_rate"], women["impact_ratio"]) == pytest.approx((1 / 4, 1 / 3))
    assert result["verdict"] == "pass"


def test_it_keeps_a_small_category_that_nobody_is_selected_from(cli, write):
    rows = "f,a,0,2500 f,b,1,30000 f,b,0,45000 m,b,1,30000 m,b,0,45000".split()
    data = write("counts.csv", "\n".join(["sex,race,y_pred,n", *rows]))
    result = json.loads(cli("check", "nyc-ll144", data, "--count", "n", "--format", "json").out)
    small = groups(result, ["race"])["a",]
    assert (small["ignored"], small["metrics"]["impact_ratio"]) == (False, 0)
    assert warning(result, ["race"])["verdict"] == "fail"


def test_the_published_summary_has_the_ratios_of_the_worked_example(cli, audit, tmp_path):
    facts = Path(__file__).parents[1] / "samples" / "audit-facts-1.toml"
    flags = ["--y-pred", "Selected", "--format", "ll144", "--about", facts]
    cli(
        "check",
        "nyc-ll144",
        tmp_path / "applicants.xlsx",
        *flags,
        "--output",
        tmp_path / "s.xlsx",
    )
    book = CalamineWorkbook.from_path(tmp_path / "s.xlsx")
    rows = book.get_sheet_by_index(3, load_merged_cells=False).to_python()[2:16]
    assert {(row[0], row[1]): (row[3], row[2], round(row[5], 3)) for row in rows} == CELLS
    assert {(row[0], row[1]) for row in rows if row[6]} == UNDER_TWO_PERCENT
