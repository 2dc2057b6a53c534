"""The pages in Chromium: on a phone, on a desk and on paper."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairpolicy

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
NAMES = ["W" * 90, "中文名称", "مجموعة", "<script>0</script>", "a long name with many words " * 4]
MODELS = [
    "logistic regression",
    "gradient-boosting-2026",
    "random_forest",
    "champion",
    "rule set B",
]
PRINTED_WIDTH = 688  # A4 less its margins, which is narrower than Letter

# What lies beyond the window or its own cell, outside any box that scrolls.
CUT_OFF = """() => [...document.querySelectorAll("main *")].filter(element => {
  if (element.closest("svg") && element.tagName != "text") return false;
  const scroller = element.closest(".fp-scroll"), box = element.getBoundingClientRect();
  const scrolls = scroller && getComputedStyle(scroller).overflowX == "auto";
  const spills = element.matches("td, th") && element.scrollWidth > element.clientWidth + 1;
  return spills || (!scrolls && (box.left < -1 || box.right > innerWidth + 1));
}).map(element => element.outerHTML.slice(0, 120))"""
MARKS = """() => [...document.querySelectorAll(".fp-result")].map(result => ({
  badge: result.querySelector(".fp-badge")?.textContent,
  marks: [...result.querySelectorAll(".fp-gauge tbody tr")].filter(
    row => row.querySelector(".fp-range") && row.querySelector(".fp-dot")).map(row => {
    const dot = row.querySelector(".fp-dot"), own = dot.getBoundingClientRect();
    const range = row.querySelector(".fp-range").getBoundingClientRect(), x = own.x + own.width / 2;
    return {beyond: Math.max(range.left - x, x - range.right), isDiamond: dot.tagName == "path"};
  }),
}))"""


def credit():
    policy = fairpolicy.load(EXAMPLES / "credit.fair")
    return policy.check(EXAMPLES / "credit_predictions.csv", curves=True)


def two_groups():
    table = pd.DataFrame({"sex": ["f", "m"], "hired": [45, 50], "n": [100, 100]})
    policy = fairpolicy.parse("groups sex require one_vs_highest(selection_rate, ratio) >= 80%")
    return policy.check(table, count="n", selected="hired")


def many_groups():
    levels = [[*NAMES, *(f"r{at}" for at in range(20))], range(20), range(12)]
    table = pd.MultiIndex.from_product(levels, names=["region", "job", "copy"]).to_frame(False)
    table["y_true"] = table["copy"] % 2
    table["y_pred"] = np.random.default_rng(0).integers(0, 2, len(table))
    return fairpolicy.parse(
        """groups region, region * job require one_vs_all(tpr) <= 0.3
        require max(one_vs_all(fpr), one_vs_all(selection_rate)) <= 0.9 warn accuracy >= 0.45"""
    ).check(table)


def five_models():
    table = pd.read_csv(EXAMPLES / "credit_predictions.csv")
    for at, name in enumerate(MODELS):
        table[name] = table["y_score"] >= 0.4 + 0.08 * at
    return fairpolicy.compare(EXAMPLES / "credit.fair", table, y_pred=MODELS)


@pytest.fixture(scope="module", params=[credit, two_groups, many_groups, five_models])
def html(request):
    return request.param().to_html()


def test_nothing_is_cut_off(opened, html):
    for width in (375, 1280):
        assert opened(html, width).evaluate(CUT_OFF) == []
    page = opened(html, PRINTED_WIDTH)
    page.emulate_media(media="print")
    assert page.evaluate(CUT_OFF) == []


def test_axe_finds_no_serious_fault(opened, serious_faults, html):
    page = opened(html, 375)
    # Rows of a table are alike, and axe takes minutes over thousands of cells.
    page.evaluate("document.querySelectorAll('tr:nth-child(n+13)').forEach(row => row.remove())")
    assert serious_faults(page) == []


@pytest.mark.parametrize("make", [credit, two_groups, many_groups])
def test_the_marks_agree_with_the_result(opened, make):
    html = make().to_html()
    for width in (375, 1280):
        results = [own for own in opened(html, width).evaluate(MARKS) if own["marks"]]
        assert results
        for own in results:
            is_unmet = own["badge"].endswith(("FAIL", "! WARNING"))
            assert any(mark["isDiamond"] for mark in own["marks"]) == is_unmet
            for mark in own["marks"]:
                assert mark["beyond"] > -0.6 if mark["isDiamond"] else mark["beyond"] < 0.6


def test_a_phones_first_screen_says_who_how_much_and_what_next(opened):
    page = opened(credit().to_html(), 375, 667)
    for said in ("FAIL", "Worse off: the group “under 25”", "The gap is 16.7 points", "What next:"):
        box = page.locator("header > *", has_text=said).first.bounding_box()
        assert box["y"] + box["height"] < 667


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_every_model_and_figure_is_whole_in_print(opened, printed, paper):
    comparison = five_models()
    page = opened(comparison.to_html())
    lines = " ".join(printed(page, paper)).replace("ﬁ", "fi").splitlines()
    for name in MODELS:
        in_tables = page.locator("th").get_by_text(name, exact=True).count()
        assert sum(line.count(name) for line in lines) >= in_tables >= 4
    words = " ".join(lines).split()
    figures = " ".join(page.locator("td").all_inner_texts()).split()
    assert [own for own in set(figures) if words.count(own) < figures.count(own)] == []


def test_a_notebooks_own_page_is_left_alone(opened):
    page = opened(f'<table id="outside"><tr><th>x</th></tr></table>{credit()._repr_html_()}')
    assert page.evaluate("getComputedStyle(document.querySelector('#outside th')).padding") == "1px"
