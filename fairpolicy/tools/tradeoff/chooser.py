"""The part of the page on which a committee moves the cut-off and the limit.

Every text that it can show is written here. The script only picks among them.
"""

from pathlib import Path
from typing import Any

from fairpolicy.report.axis import Axis
from fairpolicy.report.document import Figure
from fairpolicy.results.figures import Style
from fairpolicy.tools.tradeoff import sentences
from fairpolicy.tools.tradeoff.records import Setting, TradeoffRecord

_TEMPLATES = Path(__file__).parent / "templates"
SCRIPT = _TEMPLATES / "chooser.js"
_BADGES = {
    "p": ("pass", "✓ PASS"),
    "l": ("qualified", "! NOT OFFERED"),
    "f": ("fail", "✗ FAIL"),
    "i": ("inconclusive", "? INCONCLUSIVE"),
}


def chooser(record: TradeoffRecord, can_move: bool) -> Figure:
    """It starts at the best setting under the first limit, or else at the reference."""
    settings = record.cutoffs or record.retrained
    start = record.choices[0].best
    if start is None:
        start = min(range(len(settings)), key=lambda index: settings[index].changed)
    choices = [
        {
            "label": sentences.limit_text(record, choice.limit),
            "line": choice.line,
            "verdicts": choice.verdicts,
            "best": choice.best,
        }
        for choice in record.choices
    ]
    shown = [_shown(record, setting) for setting in settings]
    verdicts = {letter: [*_BADGES[letter], text] for letter, text in sentences.VERDICTS.items()}
    values = {
        "record": record,
        "can_move": can_move,
        "start": start,
        "data": {"settings": shown, "choices": choices, "verdicts": verdicts},
    }
    return Figure(_TEMPLATES / "chooser.html", values)


def curves(record: TradeoffRecord) -> list[Figure]:
    """The moved rule's value and the objective, each against the cut-off."""
    across = Axis(setting.cutoff for setting in record.cutoffs)

    def curve(title: str, style: Style, values: list[float | None], limit: float | None) -> Figure:
        up = Axis([*values, limit])
        points = [
            f"{across.percent(setting.cutoff)},{100 - up.percent(value):.1f}"
            for setting, value in zip(record.cutoffs, values, strict=True)
            if setting.cutoff is not None and value is not None
        ]
        shown = {"title": title, "style": style, "across": across, "up": up, "limit": limit}
        return Figure(
            _TEMPLATES / "curve.html",
            shown | {"points": " ".join(dict.fromkeys(points)), "best": record.best_cutoff},
        )

    figures = []
    if rule := record.rule:
        values = [setting.values[rule.name] for setting in record.cutoffs]
        figures.append(
            curve(f"The rule {rule.title}", Style(rule.unit), values, record.choices[0].limit)
        )
    if objective := record.objective:
        values = [setting.objective for setting in record.cutoffs]
        figures.append(curve(f"The {objective.title}", Style(objective.unit), values, None))
    return figures


def _shown(record: TradeoffRecord, setting: Setting) -> dict[str, Any]:
    cutoff = sentences.cutoff_text(setting)
    styles = [Style(measure.unit) for measure in record.measures]
    figures = [Style(rule.unit)(setting.values[rule.name]) for rule in record.rules]
    figures += [
        style(rate) for rates in setting.rates for style, rate in zip(styles, rates, strict=True)
    ]
    return {
        "cutoff": cutoff,
        "line": f"{record.decision} {cutoff}" if cutoff else "",
        "effect": sentences.effect(record, setting),
        "figures": figures,
    }
