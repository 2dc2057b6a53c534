"""Fills the HTML templates. Every value is escaped, so users' text stays text."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from fairpolicy.errors import printable
from fairpolicy.report import words
from fairpolicy.results.figures import Style
from fairpolicy.results.wording import figure

# Okabe and Ito's colours, each with a dash of its own so that none is told by colour alone.
LINES = (
    ("#0072b2", "none"),
    ("#d55e00", "7 3"),
    ("#009e73", "2 2.5"),
    ("#222222", "9 3 2 3"),
    ("#cc79a7", "4 4"),
    ("#e69f00", "13 3"),
)


def fill(template: str, folder: Path | None = None, **values: Any) -> str:
    """`folder` holds a caller's own templates, which may use those of this package."""
    return _environment(folder).get_template(template).render(**values)


@cache
def _environment(folder: Path | None) -> jinja2.Environment:
    folders = filter(None, [folder, Path(__file__).parent / "templates"])
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(list(folders)),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = figure
    environment.globals.update(
        SIGNS=words.SIGNS, Style=Style, LINES=LINES, DISCLAIMER=words.DISCLAIMER
    )
    return environment


def _shown(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value
