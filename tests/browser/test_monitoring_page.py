"""The page of `monitor`, on a phone, on a desk and on paper."""

import numpy as np
import pandas as pd
import pytest

from tests.browser.test_reports import CUT_OFF
from tests.tools.monitor.feeds import GAP, feed, watch

SHAPES = """() => {
  const chart = document.querySelector(".fp-time > svg"), box = chart.getBoundingClientRect();
  const weeks = name => [...chart.querySelectorAll(name)].map(own => own.getBoundingClientRect())
    .map(own => [own.left, own.right].map(x => Math.round(20 * (x - box.left) / box.width)));
  const height = own => own.getBoundingClientRect().y + own.getBoundingClientRect().height / 2;
  const tick = [...chart.querySelectorAll(".fp-tick")].find(own => own.textContent == "10");
  const off = Math.abs(height(chart.querySelector(".fp-limit")) - height(tick));
  return {alarms: weeks(".fp-alarm"), gaps: weeks(".fp-gap"), isOnItsTick: off < 3};
}"""


@pytest.fixture(scope="module")
def html():
    """Weeks 4 and 5 are empty, and from week 15 one of eight groups is far behind."""
    rng, names = (
        np.random.default_rng(0),
        [f"A group with a long name, number {n}" for n in range(8)],
    )
    weeks = [{name: (int(rng.binomial(2000, 0.5)), 2000) for name in names} for _ in range(20)]
    weeks[4:6] = {}, {}
    for week in weeks[15:]:
        week[names[3]] = 500, 2000
    data = pd.concat([feed(weeks, region="north"), feed(weeks[:12], region="south")])
    text = f"{GAP} within region warn one_vs_highest(tpr, ratio) >= 80% or overall(fpr) < 0.1"
    return watch(data, 20, text).to_html()


@pytest.mark.parametrize("width", [375, 1280])
def test_it_fits_and_marks_the_limit_the_alarms_and_the_gaps(opened, serious_faults, html, width):
    page = opened(html, width)
    assert page.evaluate(CUT_OFF) == []
    assert page.evaluate(SHAPES) == {"alarms": [[15, 20]], "gaps": [[4, 6]], "isOnItsTick": True}
    assert serious_faults(page) == []


def test_its_first_sheet_says_when_and_who(opened, printed, html):
    first, *others = (" ".join(own.split()) for own in printed(opened(html), "A4"))
    assert "Beyond the limit since 2026-W17" in first
    assert "number 3" in first
    assert "6 of 8 groups, with all of an alarm" in " ".join(others)
