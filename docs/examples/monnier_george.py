"""Reproduces Monnier and George, "Intersectional Fairness Score: the overlooked but far-reaching
choice of aggregation design": Figure 1's reversal and Figure 2's Kendall's tau.

Usage: python monnier_george.py [FOLDER], which writes the figures there.
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.stats import kendalltau

import fairpolicy

# The paper draws its five distributions and prints no values. These fit its description: A is
# level, the others span one range, and all but D have a mean of 50.
DISTRIBUTIONS = {
    "A": [50, 50, 50, 50],
    "B": [30, 50, 50, 70],
    "C": [35, 35, 55, 75],
    "D": [30, 70, 70, 70],
    "E": [30, 30, 70, 70],
}
FOUR_DESIGNS = [
    "l2(one_vs_all(benefit))",
    "max(one_vs_mean(benefit))",
    "l1(one_vs_mean(benefit))",
    "max(one_vs_all(benefit))",
]
TWO_DESIGNS = """
    metric benefit
    groups subgroup
    within draw
    total = l1(one_vs_mean(benefit))
    widest = max(one_vs_all(benefit))
"""


def five_distributions():
    """Each distribution's rank and value under four designs."""
    policy = fairpolicy.parse("metric benefit groups subgroup score = l2(one_vs_all(benefit))")
    tables = {
        name: pd.DataFrame({"subgroup": range(4), "benefit": benefits})
        for name, benefits in DISTRIBUTIONS.items()
    }
    ranks = fairpolicy.compare(policy, tables).ranks
    return ranks.pivot(index="design", columns="model", values=["rank", "value"]).loc[FOUR_DESIGNS]


def random_distributions(seed=0):
    """1,000 sets of four benefits with a mean of 50, and their scores under two designs."""
    benefits = np.random.default_rng(seed).uniform(0, 100, (1000, 4))
    benefits += 50 - benefits.mean(axis=1, keepdims=True)
    draw, subgroup = np.indices(benefits.shape).reshape(2, -1)
    table = pd.DataFrame({"draw": draw, "subgroup": subgroup, "benefit": benefits.ravel()})
    scores = fairpolicy.parse(TWO_DESIGNS).check(table).scores
    scores["draw"] = scores["stratum"].str.removeprefix("draw = ").astype(int)
    return benefits, scores.pivot(index="draw", columns="name", values="value")


def most_discordant(scores):
    """The two draws that `total` favours most against `widest`, then the two it favours least."""
    shift = (scores["total"].rank() - scores["widest"].rank()).sort_values()
    return [*shift.index[:2], *shift.index[-2:]]


def draw_benefits(axes, benefits, title):
    axes.bar(range(4), sorted(benefits), color="#0072b2")
    axes.axhline(np.mean(benefits), color="black", linestyle="--", linewidth=1)
    axes.set(xticks=[], ylim=(min(0, *benefits), max(100, *benefits)))
    axes.set_title(title, fontsize=10)


def draw_figure_1(ranks):
    mosaic = [list(DISTRIBUTIONS), ["ranks"] * 5]
    figure, axes = plt.subplot_mosaic(
        mosaic, figsize=(8.5, 5), height_ratios=[1, 2], layout="constrained"
    )
    for at, (name, benefits) in enumerate(DISTRIBUTIONS.items()):
        draw_benefits(axes[name], benefits, name)
        x = np.arange(len(ranks)) + (at - 2) * 0.09  # so that ties stand side by side
        style = {"color": "#b42318", "linewidth": 2} if name in "DE" else {"color": "#8a949e"}
        axes["ranks"].plot(x, ranks[name], **style)
        for spot in zip(x, ranks[name], strict=True):
            ring = {"boxstyle": "circle,pad=0.2", "facecolor": "white", "edgecolor": style["color"]}
            axes["ranks"].text(*spot, name, ha="center", va="center", bbox=ring)
    axes["A"].set_ylabel("Benefit")
    axes["ranks"].set_xticks(range(len(ranks)), ranks.index, fontsize=9)
    axes["ranks"].set(ylim=(5.5, 0.5), yticks=range(1, 6), ylabel="Rank (1 is fairest)")
    return figure


def draw_figure_2(benefits, scores, tau):
    mosaic = [["ranks", "a", "b"], ["ranks", "c", "d"]]
    figure, axes = plt.subplot_mosaic(
        mosaic, figsize=(8.5, 4.2), width_ratios=[2.2, 1, 1], layout="constrained"
    )
    ranks = scores.rank()
    axes["ranks"].plot(ranks["total"], ranks["widest"], ".", color="#8a949e", markersize=3)
    axes["ranks"].set(
        xlabel="Rank under l1(one_vs_mean)",
        ylabel="Rank under max(one_vs_all)",
        title=f"Kendall's tau = {tau:.2f}",
    )
    for name, draw in zip("abcd", most_discordant(scores), strict=True):
        spot = ranks.loc[draw, ["total", "widest"]]
        axes["ranks"].plot(*spot, "D", color="#b42318")
        offset = (-11, 3) if name in "ac" else (6, -9)
        axes["ranks"].annotate(name, tuple(spot), offset, textcoords="offset points")
        draw_benefits(axes[name], benefits[draw], "{}: ranks {:.0f} and {:.0f}".format(name, *spot))
    return figure


def main(folder):
    five = five_distributions()
    print(five["rank"].astype(int).rename_axis(index=None, columns=None).to_string())
    benefits, scores = random_distributions()
    tau = kendalltau(scores["total"], scores["widest"]).statistic
    print(f"\nKendall's tau over 1,000 draws: {tau:.3f}")
    for draw in most_discordant(scores):
        total, widest = scores.rank().loc[draw, ["total", "widest"]]
        values = ", ".join(f"{benefit:.0f}" for benefit in sorted(benefits[draw]))
        print(f"Benefits {values}: rank {total:.0f} under l1, {widest:.0f} under max")
    folder.mkdir(parents=True, exist_ok=True)
    draw_figure_1(five["rank"]).savefig(folder / "monnier-george-ranks.png")
    draw_figure_2(benefits, scores, tau).savefig(folder / "monnier-george-tau.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "."))
