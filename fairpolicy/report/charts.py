"""The groups' values against the policy's limits, as a matplotlib figure."""

import math
import textwrap
from collections.abc import Iterator
from functools import cache
from itertools import islice

import matplotlib.pyplot as plt
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text

from fairpolicy.errors import printable
from fairpolicy.report.axis import Axis, axes_by_title
from fairpolicy.report.opening import is_formality, verdict_badge
from fairpolicy.report.words import cautions, interval_caveat
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import Gauge, Outcome
from fairpolicy.results.wording import WORST_FIRST, place_text

_MOST_PLOTS = 12
_LONGEST_NAME = 40
_MARKERS = {
    "apart": ("D", "#1b232c", "#1b232c"),
    "outside": ("D", "#b42318", "#b42318"),
    "ignored": ("o", "white", "#66717d"),
}


def plot(outcome: Outcome) -> Figure:
    plots = list(islice(_plots(outcome), _MOST_PLOTS + 1))
    shown = plots[:_MOST_PLOTS]
    heights = [1.15 + 0.24 * len(gauge.marks) for _, gauge in shown]
    longest = max(
        (len(_clipped(mark.name)) for _, gauge in shown for mark in gauge.marks), default=0
    )
    drawing = plt.figure(figsize=(7 + 0.11 * longest, 1.2 + sum(heights)), layout="constrained")
    title = f"{verdict_badge(outcome).label}: {outcome.title}"
    drawing.suptitle(textwrap.fill(title, 70), fontweight="bold")
    footer = interval_caveat(outcome) if plots else "There are no groups' values to draw."
    footer = " ".join([*cautions(outcome), footer])
    if len(plots) > len(shown):
        footer += f" Only the first {len(shown)} charts are drawn, worst verdicts first."
    drawing.supxlabel(textwrap.fill(footer, 115), fontsize=8)
    if shown:
        grid = drawing.subplots(len(shown), squeeze=False, height_ratios=heights)
        scales = axes_by_title(gauge for _, gauge in shown)
        for axes, (heading, gauge) in zip(grid[:, 0], shown, strict=True):
            _draw(axes, heading, gauge, scales[gauge.title])
    _keep_as_text(drawing)
    return drawing


def _plots(outcome: Outcome) -> Iterator[tuple[str, Gauge]]:
    """Gives each gauge with its heading. If some may not fit, the worst come first."""
    results = outcome.rules
    may_overflow = len(results) > _MOST_PLOTS // 4

    def order(gauge: Gauge) -> int:
        index = gauge.result or 0
        return WORST_FIRST.index(results[index].verdict) if may_overflow else index

    for gauge in sorted(outcome.charts.gauges, key=order):
        result = None if gauge.result is None else results[gauge.result]
        place = place_text(result or gauge)
        if result and not is_formality(outcome, result):
            yield f"{result.verdict.upper()}: {result.name}, by {place}", gauge
        else:
            yield f"By {place}", gauge


def _draw(axes: Axes, heading: str, gauge: Gauge, scale: Axis) -> None:
    style = Style(gauge.unit, gauge.extra_digits)
    for row, mark in enumerate(gauge.marks):
        if mark.ends:
            left, right = map(scale.clipped, mark.ends)
            axes.barh(row, right - left, 1, left, color="#dceaf6", linewidth=0)
            edges = list(filter(math.isfinite, mark.ends))
            axes.vlines(edges, row - 0.5, row + 0.5, "#0b5a94", "dashed", linewidth=1)
        if mark.interval:
            axes.hlines(row, mark.interval[0], mark.interval[1], color="#66717d")
        if mark.value is not None:
            shape, fill, edge = _MARKERS.get(mark.state, ("o", "#1b232c", "#1b232c"))
            axes.plot(mark.value, row, shape, markerfacecolor=fill, markeredgecolor=edge)
        label = "undefined" if mark.value is None else f"{style(mark.value)} {mark.state}".strip()
        axes.text(1.01, row, label, transform=axes.get_yaxis_transform(), va="center", fontsize=8)
    names = [_clipped(mark.name) for mark in gauge.marks]
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set_xticks(scale.ticks, map(style.tick, scale.ticks), fontsize=9)
    axes.set(xlim=(scale.low, scale.high), ylim=(len(gauge.marks) - 0.5, -0.5))
    axes.set_title(_clipped(printable(heading), 64), loc="left", fontsize=10)
    caption = [f"{gauge.title}.", gauge.limit and f"Allowed: {gauge.limit}.", gauge.selection]
    axes.set_xlabel(textwrap.fill(" ".join(filter(None, caption)), 85), fontsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def _clipped(name: str, longest: int = _LONGEST_NAME) -> str:
    """Keeps both ends, since the groups of an intersection often differ only in the last."""
    return name if len(name) <= longest else f"{name[: longest // 2]}…{name[-longest // 2 + 1 :]}"


def _keep_as_text(drawing: Figure) -> None:
    """No dollar sign starts a formula, and each script gets an installed font that has it."""
    for text in drawing.findobj(Text):
        text.set(parse_math=False, usetex=False)
        fallbacks = dict.fromkeys(filter(None, map(_family_with, text.get_text())))
        text.set_fontfamily([*text.get_fontfamily(), *fallbacks])


@cache
def _family_with(char: str) -> str | None:
    """Names an installed font for a character that the default font lacks."""
    default = font_manager.findfont(font_manager.FontProperties())
    if char.isascii() or ord(char) in _characters(default):
        return None
    fonts = sorted(
        font_manager.fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)
    )
    regular = (font for font in fonts if font.weight == 400 and "Last Resort" not in font.name)
    return next((font.name for font in regular if ord(char) in _characters(font.fname)), None)


@cache
def _characters(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except (OSError, RuntimeError):  # the font list is a cache, and may name a file that is gone
        return frozenset()
