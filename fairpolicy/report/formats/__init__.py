"""The formats in which an outline can be written.

To add one, write a module here whose `render` takes a `Report`, and give it a line in `FORMATS`.
"""

from collections.abc import Callable
from pkgutil import resolve_name

from fairpolicy.report.document import Medium, Report

# A renderer is named and not imported, so that only a page waits for Jinja to load.
FORMATS = {
    "text": (Medium.TERMINAL, "text:render"),
    "coloured text": (Medium.TERMINAL, "text:render_in_colour"),
    "markdown": (Medium.SUMMARY, "markdown:render"),
    "html": (Medium.PAGE, "html:render"),
    "notebook": (Medium.NOTEBOOK, "html:render_fragment"),
}


def render(outline: Callable[[Medium], Report], form: str, verbose: bool = False) -> str:
    """Asks the outline for the report that suits the format's medium, and writes it out."""
    medium, name = FORMATS[form]
    if verbose and medium is Medium.TERMINAL:
        medium = Medium.TERMINAL_IN_FULL
    renderer: Callable[[Report], str] = resolve_name(f"{__name__}.{name}")
    return renderer(outline(medium))
