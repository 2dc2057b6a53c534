"""Values and the commands' sentences, as a page shows them."""

import datetime
import re
from collections.abc import Callable

from markupsafe import Markup, escape

from fairpolicy.errors import counted, printable
from fairpolicy.language.metrics import METRICS, Formula


def shown(value: object) -> object:
    """Escapes what could reorder a line. Jinja escapes the markup."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def sentence(clause: str) -> str:
    clause = printable(" ".join(clause.split()))
    ending = "" if not clause or clause.endswith((".", "?", '."')) else "."
    return clause[:1].upper() + clause[1:] + ending


def _day(value: datetime.date | str) -> str:
    """Words a day, or the day of a decision's time, as in 3 May 2028."""
    day = datetime.date.fromisoformat(str(value)[:10])
    return f"{day.day} {day:%B} {day.year}"


def _names(text: str) -> Markup:
    """Marks as code each name that a sentence for a terminal puts in backticks."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(printable(text)))))


def _metric_title(name: str) -> str:
    return METRICS[name].title if name in METRICS else name


def _metric_value(value: float | None, name: str) -> str:
    if value is None:
        return "undefined"
    is_share = name in METRICS and METRICS[name].formula is Formula.PROPORTION
    return f"{100 * value:.6g}%" if is_share else f"{value:.6g}"


FILTERS: dict[str, Callable[..., str]] = {
    "counted": counted,
    "day": _day,
    "metric_title": _metric_title,
    "metric_value": _metric_value,
    "names": _names,
    "sentence": sentence,
    "titled": lambda text, standing: standing.with_titles(text),
}
