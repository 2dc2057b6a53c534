"""The pages in Chromium, at the widths of a phone, a sheet of paper and a desk."""

import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

import fairpolicy

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
FLAGS = """--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking
    --disable-component-update --disable-sync --dump-dom""".split()
MEASURE = """<script>onload = () => {
  const frames = [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument;
    const dots = [...page.querySelectorAll(".fp-dot, .fp-ranks circle")];
    const inRow = dot => {
      const own = dot.getBoundingClientRect();
      const box = dot.closest("td, .fp-ranks").getBoundingClientRect();
      return own.width > 0 && own.left >= box.left - 2 && own.right <= box.right + 2
        && own.top >= box.top && own.bottom <= box.bottom;
    };
    return {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      dots: dots.length,
      stray: dots.filter(dot => !inRow(dot)).length,
      loaded: page.scripts.length
        + frame.contentWindow.performance.getEntriesByType("resource").length,
    };
  });
  const outside = getComputedStyle(document.querySelector("#outside th"));
  document.body.textContent = "FOUND" + JSON.stringify({frames, padding: outside.padding}) + "END";
}</script>"""


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH")
def test_pages_fit_their_window_and_draw_their_charts(credit, tmp_path):
    regions = [
        "W" * 90,
        "中文名称",
        "مجموعة",
        "<script>0</script>",
        *(f"r{at}" for at in range(21)),
    ]
    table = pd.MultiIndex.from_product([regions, range(20), range(4)]).to_frame(False)
    table.columns = ["region", "job", "copy"]
    table["y_pred"], table["n" * 60] = np.random.default_rng(0).integers(0, 2, (2, len(table)))
    policy = fairpolicy.parse("groups region * job require one_vs_mean(selection_rate) <= 0.3")
    comparison = fairpolicy.compare(policy, table, y_pred=["y_pred", "n" * 60])
    frames = [
        f'<iframe width="{width}" srcdoc="{html.escape(page)}"></iframe>'
        for page in (credit.to_html(), policy.check(table).to_html(), comparison.to_html())
        for width in (360, 690, 1200)
    ]
    outside = '<table id="outside"><tr><th>x</th></tr></table>'
    harness = tmp_path / "harness.html"
    parts = [
        '<!DOCTYPE html><meta charset="utf-8">',
        outside,
        credit._repr_html_(),
        *frames,
        MEASURE,
    ]
    harness.write_text("".join(parts), encoding="utf-8")

    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    own = [f"--user-data-dir={tmp_path / 'profile'}", *["--no-sandbox"] * as_root]
    ran = subprocess.run(
        [CHROMIUM, *FLAGS, *own, harness.as_uri()], capture_output=True, check=True, timeout=180
    )
    found = json.loads(re.search(rb"FOUND(\{.*\})END", ran.stdout)[1])

    assert found["padding"] == "1px"  # the browser's own: the fragment's styles did not leak
    assert [(f["overflow"], f["stray"], f["loaded"]) for f in found["frames"]] == [(0, 0, 0)] * 9
    # Of the eleven designs, the ratio is undefined: some groups have nobody selected.
    assert [frame["dots"] for frame in found["frames"][::3]] == [2 + 2 + 4, 20, 2 * 10]
