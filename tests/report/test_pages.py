"""What the HTML page and the Markdown say."""

import json
import re

import pandas as pd
import pytest

import fairpolicy

GAP = "require gap: max(one_vs_all(selection_rate)) <= 0.1"
# The example in 6 RCNY 5-301: selected, applicants and impact ratio, for men and then women.
NEW_YORK = {
    "Hispanic or Latino": [(90, 205, 0.841), (82, 190, 0.827)],
    "White": [(215, 412, 1.000), (197, 385, 0.981)],
    "Black or African American": [(95, 226, 0.806), (75, 164, 0.876)],
    "Native Hawaiian or Pacific Islander": [(37, 87, 0.815), (15, 32, None)],
    "Asian": [(167, 321, 0.997), (135, 295, 0.877)],
    "Native American or Alaska Native": [(11, 24, None), (7, 17, None)],
    "Two or more races": [(52, 115, 0.866), (44, 98, 0.860)],
}


def test_the_verdict_and_each_rule_in_english_with_its_reason(credit, rendered):
    text = rendered(credit).text
    assert "FAIL" in text[:80]
    assert "largest gap in true positive rate between any two groups must be at most" in text
    assert "People who would repay must have the same chance of a loan." in text
    assert "do not decide any verdict" in text
    assert "No board's approval was checked." in text
    assert credit.to_dict()["evidence"]["data"]["fingerprint"] in text


def test_the_new_york_summary(rendered):
    rows = [("", "", 1, 250)]
    for race, both in NEW_YORK.items():
        for sex, (selected, size, _) in zip(("Male", "Female"), both, strict=True):
            rows += [(sex, race, 1, selected), (sex, race, 0, size - selected)]
    table = pd.DataFrame(rows, columns=["sex", "race", "y_pred", "n"])
    text = f'{fairpolicy.load("nyc-ll144")} ignore groups where share < 2% because "Too few."'
    shown = rendered(fairpolicy.parse(text).check(table, count="n"))

    header = ["Group", "People", "Selected", "Selection rate", "Impact ratio"]
    header += ["Share of people", "Selection rate: 95% interval"]
    assert shown.rows.count(header) == 3
    full = {row[0]: row for row in shown.rows if len(row) == len(header)}
    assert full["Female"][4] == "97.9%"
    assert full["Asian"][1:3] == ["616", "302"]
    for race, both in NEW_YORK.items():
        for sex, (selected, size, ratio) in zip(("Male", "Female"), both, strict=True):
            row = full[f"{sex} & {race}{'' if ratio else ' (ignored)'}"]
            assert row[1:4] == [str(size), str(selected), f"{selected / size:.1%}"]
            if ratio:
                assert row[4] == f"{ratio:.1%}"
            else:
                assert row[4] == "left out"
                assert [f"{sex} & {race}", *row[1:4], row[5]] in shown.rows
    assert "Reason: Too few." in shown.text
    assert ["Sex and race together", "250", "8.9%", "Allowed"] in shown.rows


def test_the_new_york_summary_for_scores(rendered):
    table = pd.DataFrame({"sex": list("mmmfff"), "race": list("ababab")})
    result = fairpolicy.load("nyc-ll144-scoring").check(table.assign(y_score=[6, 5, 1, 4, 3, 2]))
    rows = rendered(result).rows
    assert ["Group", "People", "Above the median", "Scoring rate"] in [row[:4] for row in rows]
    assert ["f", "3", "1", "33.3%", "50.0%"] in [row[:5] for row in rows]


def test_users_text_stays_text(awkward, rendered):
    result, names = awkward
    shown = rendered(result)
    assert {row[0] for row in shown.rows} >= set(names)
    for text in ("<b>$x^$ & co</b>", "<i>few</i> | *really*", "1. <u>why</u>", r"bell\x07\u202e"):
        assert text in shown.text
    tags = [tag for tag, _ in shown.tags]
    assert not set(tags) & {"script", "img", "i", "u", "em", "s", "ol"}
    assert tags.count("code") <= shown.text.count("(table")  # the calls under "What next"


def test_markdown_mentions_and_links_nobody(check):
    text = check(
        GAP, {"@seat #12": (1, 2), "https://localhost www.localhost": (1, 2)}
    ).to_markdown()
    assert not re.search(r"@seat|#12|://|www\.", text)


def test_an_undefined_value_is_named_and_never_a_number(rendered):
    table = pd.DataFrame({"g": list("aabb"), "y_true": [1, 0, 0, 0], "y_pred": [1, 0, 0, 0]})
    shown = rendered(fairpolicy.parse("groups g require max(one_vs_all(tpr)) < 0.1").check(table))
    assert "INCONCLUSIVE" in shown.text[:80]
    assert "PASS" not in shown.text
    assert ["b", "2", "0 of 0", "undefined", ""] in shown.rows
    assert "tpr is undefined for b" in shown.text


def test_a_waiver_shows_what_the_verdict_would_have_been(check, rendered):
    waived = f'{GAP} waive gap until 2031-01-01 because "Retraining."'
    text = rendered(check(waived, {"a": (9, 10), "b": (1, 10)}, as_of="2030-01-01")).text
    assert "WAIVED" in text
    assert "It would fail, but is waived until 2031-01-01: Retraining." in text
    assert "It covers 1 result here." in text


def test_approvals_are_listed(credit, rendered, tmp_path):
    seat = {"name": "legal-seat", "role": "legal", "key": "SHA256:k", "time": "T", "comment": "<p>"}
    record = {"board": "Ethics board", "approvers": [seat], "rejecters": [], "notes": []}
    record |= {
        "approved": True,
        "problems": [],
        "policy": "P",
        "version": "1",
        "digest": "d",
        "day": "D",
    }
    (tmp_path / "r.json").write_text(json.dumps(credit.to_dict() | {"approval": record}))
    shown = rendered(fairpolicy.load_result(tmp_path / "r.json"))
    assert ["legal-seat", "legal", "approved", "T", "<p>", "SHA256:k"] in shown.rows
    assert "Consumer credit 1.0.0 was approved by Ethics board: legal-seat." in shown.text[:400]


@pytest.mark.parametrize(
    ("confidence", "interval"),
    # With all selected, the exact lower limit is the tail's chance to the power 1/5.
    [("", "47.8% to 100.0%"), ("confidence 90%", "54.9% to 100.0%")],
)
def test_intervals_are_exact_at_the_stated_level(check, rendered, confidence, interval):
    shown = rendered(check(f"{confidence} {GAP}", {"a": (5, 5), "b": (1, 5)}))
    assert ["a", "5", "5", "100.0%", interval] in shown.rows
    assert ("do not decide" in shown.text) == (not confidence)


def test_a_frame_without_counts_claims_neither_intervals_nor_unknowns(rendered):
    from fairlearn.metrics import MetricFrame, selection_rate

    decisions = [1, 0, 1, 1]
    frame = MetricFrame(
        metrics=selection_rate, y_true=decisions, y_pred=decisions, sensitive_features=list("aabb")
    )
    shown = rendered(fairpolicy.parse(GAP).check(frame))
    assert ["a", "50.0%"] in shown.rows
    assert "not recorded" in shown.text


def test_ignored_groups_are_never_cut_short(check, rendered):
    groups = {f"g{at:03}": (1, 2) for at in range(150)} | {"y": (5, 10), "z": (5, 10)}
    rows = rendered(check(f'ignore groups where size < 5 because "Few." {GAP}', groups)).rows
    assert all([f"g{at:03}", "2", "1", "50.0%"] in rows for at in range(150))


def test_many_strata_put_the_failure_first(rendered):
    rows = [(at, g, int(at < 29 or g == "a")) for at in range(30) for g in "ab"]
    table = pd.DataFrame(rows, columns=["site", "g", "y_pred"])
    text = rendered(fairpolicy.parse(f"groups g within site {GAP}").check(table)).text
    assert text.index("site is 29") < text.index("site is 0")
    assert "1 fail, 29 pass" in text


@pytest.mark.parametrize(
    "rules",
    [
        "score = max(one_vs_all(selection_rate))",
        f'ignore groups where size < 99 because "All." {GAP}',
        "require size >= 5 and (selection_rate > 0.1 or 0.9 > selection_rate)",
        'x = one_vs_group(selection_rate, "nobody", ratio) require x >= 0.8',
        "require selection_rate >= overall(selection_rate) - 0.1 warn 1 < 2",
        "require all_in_one(selection_rate) <= 0.1",
    ],
)
def test_unusual_policies_render_in_every_form(check, rendered, rules):
    result = check(rules, {"a": (0, 10), "b": (4, 10)})
    assert result.verdict.upper() in rendered(result).text[:80]


def test_the_page_is_self_contained(credit, page):
    tags = page(credit.to_html()).tags
    assert not {tag for tag, _ in tags} & {"script", "link", "img", "iframe", "object"}
    assert all(own["href"].startswith("#") for _, own in tags if "href" in own)
    assert not re.search(r"url\(|@import", credit.to_html())


def test_the_heat_map_has_each_cell_as_a_number(credit, page):
    rows = page(credit.to_html()).rows
    at = rows.index(["", "female", "male"])
    assert rows[at + 1] == ["under 25", f"{35 / 48:.1%}", f"{29 / 40:.1%}"]


def test_the_heat_map_marks_absent_and_ignored_cells(page):
    table = pd.DataFrame({"a": list("xxxxy"), "b": list("ppqqp"), "y_pred": [1, 0, 1, 1, 1]})
    policy = fairpolicy.parse(f'groups a * b ignore groups where size < 2 because "Few." {GAP}')
    rows = page(policy.check(table).to_html()).rows
    assert ["p", "50.0%", "(100.0%)"] in rows
    assert ["q", "100.0%", "–"] in rows


def test_roc_curves_agree_with_scikit_learn(credit, page, request):
    from sklearn.metrics import roc_auc_score

    table = pd.read_csv(request.config.rootpath / "docs/examples/credit_predictions.csv")
    women = table[table.sex == "female"]
    auc, shown = roc_auc_score(women.y_true, women.y_score), page(credit.to_html())
    assert ["female", f"{auc:.4g}"] in [row[:2] for row in shown.rows]
    line = next(own["points"] for tag, own in shown.tags if tag == "polyline")
    x, y = pd.DataFrame([point.split(",") for point in line.split()], dtype=float).T.to_numpy()
    drawn = ((x[1:] - x[:-1]) * (480 - y[1:] - y[:-1]) / 2).sum() / 240**2
    assert drawn == pytest.approx(auc, abs=0.002)


def test_a_notebook_fragment_styles_nothing_but_itself(credit, page):
    fragment = credit._repr_html_()
    tags = page(fragment).tags
    assert not {tag for tag, _ in tags} & {"html", "body", "title", "meta"}
    assert not any("id" in own for _, own in tags)
    styles = re.sub(
        r"/\*.*?\*/|@media[^{]*\{", "", re.search("<style>(.*)</style>", fragment, re.S)[1]
    )
    selectors = ",".join(re.findall(r"([^{}]+)\{", styles)).split(",")
    assert len(selectors) > 50
    assert all(selector.strip().startswith(".fairpolicy") for selector in selectors)


@pytest.mark.parametrize(
    ("form", "start"), [("html", "<!DOCTYPE"), ("markdown", "# "), ("junit", "<?xml")]
)
def test_the_format_leaves_the_exit_code_alone(cli, write, form, start):
    data = write("data.csv", "g,y_pred\na,1\nb,0\n")
    ran = cli("check", write("p.fair", f"groups g {GAP}"), data, "--format", form)
    assert (ran.code, ran.out[: len(start)]) == (1, start)


def test_a_page_on_calibration_has_each_group_s_curve():
    table = pd.DataFrame({"g": [*"aaaabbbb"], "y_score": [0.15, 0.15, 0.8, 0.8] * 2})
    table["y_true"] = [0, 1, 1, 1, 0, 0, 0, 1]
    result = fairpolicy.parse("groups g require brier < 1").check(table)
    (chart,) = result.to_dict()["charts"]["curves"]
    bands = [band for curve in chart["curves"] for band in curve["bands"]]
    assert [band["predicted"] for band in bands] == pytest.approx([0.15, 0.8] * 2)
    assert [band["observed"] for band in bands] == [0.5, 1, 0, 0.5]
    assert 'points="36.0,120.0 192.0,0.0 "' in result.to_html()
