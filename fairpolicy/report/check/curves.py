"""The figures of each group's ROC curve and calibration curve."""

from pathlib import Path

from fairpolicy.report.document import Figure
from fairpolicy.report.words import place
from fairpolicy.results.curves import RATES
from fairpolicy.results.outcome import Curves
from fairpolicy.results.wording import figure

_TEMPLATE = Path(__file__).parent / "templates" / "curves.html"


def roc(chart: Curves) -> Figure:
    values = {
        "title": f"How well the scores rank people, by {place(chart)}",
        "axes": ("False positive rate", "True positive rate"),
        "drawn": [curve.points for curve in chart.curves],
        "headings": ["AUC", *(f"{rate:.0%}" for rate in RATES)],
        "rows": [
            [figure(curve.auc), *(f"{reading:.1%}" for reading in curve.readings)]
            for curve in chart.curves
        ],
    }
    return Figure(_TEMPLATE, values | {"chart": chart, "rates": RATES})


def calibration(chart: Curves) -> Figure:
    by_group = [curve.bands for curve in chart.curves]
    values = {
        "title": f"How well the scores foretell the outcomes, by {place(chart)}",
        "axes": ("Predicted chance", "Observed share"),
        "drawn": [[(band.predicted, band.observed) for band in bands] for bands in by_group],
        "headings": ["Predicted", "Observed", "Fewest in a band"],
        "rows": [
            [
                f"{sum(band.predicted * band.weight for band in bands):.1%}",
                f"{sum(band.observed * band.weight for band in bands):.1%}",
                f"{min(band.people for band in bands):,}",
            ]
            for bands in by_group
        ],
    }
    return Figure(_TEMPLATE, values | {"chart": chart, "rates": ()})
