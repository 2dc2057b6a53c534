"""The page for the meeting: by keyboard, on paper and without its script."""

import pandas as pd
import pytest

import fairpolicy
from tests.browser.test_reports import CUT_OFF

NAME = "</script><b>b"


@pytest.fixture(scope="module")
def html():
    table = pd.DataFrame({"g": ["a"] * 4 + [NAME] * 4, "y_true": [1, 1, 0, 0] * 2})
    table["y_score"] = [0.9, 0.6, 0.4, 0.2, 0.8, 0.45, 0.3, 0.1]
    text = "groups g require gap: max(one_vs_all(selection_rate)) <= 10%"
    return fairpolicy.parse(text).tradeoff(table, ["25%"]).to_html()


@pytest.mark.parametrize("width", [375, 1280])
def test_the_keyboard_moves_the_cutoff_and_the_limit(opened, serious_faults, html, width):
    page = opened(html, width)

    def shown():
        return " ".join(page.locator(".fp-chooser").inner_text().split())

    assert "PASS Cut-off 0.45, limit 10 points" in shown()
    for key in ("Tab", "Tab", "ArrowRight"):
        page.keyboard.press(key)
    assert "FAIL Cut-off 0.6" in shown() and "12.5 points worse" in shown()
    assert all(text in shown() for text in ("gap 25.0 points", NAME))
    assert sorted(page.locator(".fp-figure").all_inner_texts()[1:]) == ["25.0%", "50.0%"]
    for key in ("Shift+Tab", "ArrowDown"):
        page.keyboard.press(key)
    assert "PASS Cut-off 0.6, limit 25 points" in shown()
    assert "y_score >= 0.6 require gap: max(one_vs_all(selection_rate)) <= 25%" in shown()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert "Cut-off 0.45" in shown()
    assert (page.evaluate(CUT_OFF), serious_faults(page)) == ([], [])


def test_it_reads_and_prints_without_the_script(browser, printed, html):
    page = browser.new_page(java_script_enabled=False)
    page.set_content(html)
    assert not page.locator("#fp-controls").is_visible()
    text = " ".join(" ".join(printed(page, "A4")).split())
    assert "y_score >= 0.45" in text and "What each limit on gap costs" in text
    page.close()
