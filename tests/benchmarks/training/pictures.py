"""Draws docs/images/minimax.png: python tests/benchmarks/training/pictures.py"""

from matplotlib.figure import Figure
from problems import LEARNERS, ROOT, german

from fairpolicy.reductions import MinimaxClassifier

if __name__ == "__main__":
    rows = german()
    model = MinimaxClassifier(LEARNERS["logistic"], hide_sensitive=False, cv=None, random_state=0)
    model.fit(rows.X, rows.y, sensitive_features=rows.groups)
    figure = Figure((12, 3.6), layout="constrained")
    losses, weights, front = figure.subplots(1, 3)
    model.plot_group_losses(losses)
    model.plot_group_weights(weights)
    model.plot_pareto_front(front)
    figure.savefig(ROOT / "docs/images/minimax.png", dpi=90)
