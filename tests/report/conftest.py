from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

import fairpolicy

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
AWKWARD_NAMES = [
    "<script>alert(1)</script>",
    '"><img src=x>',
    "$1 to $5",
    r"$\nosuchcommand$",
    "a | b",
    "*bold* _x_ `code` ~~gone~~",
    "[link](page) &amp; {{ 7 * 7 }}",
    "]]> back\\slash",
    "中文名称",
    "مجموعة",
]


class Page(HTMLParser):
    """The tags, the text and the tables' rows of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.rows, self._open = [], "", [], None
        self.feed(html)
        self.rows = [[" ".join(cell.split()) for cell in row] for row in self.rows]

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag == "tr":
            self.rows.append([])
        elif tag in {"td", "th"}:
            self.rows[-1].append("")
        if tag in {"td", "th", "style"}:
            self._open = tag

    def handle_endtag(self, tag):
        if tag == self._open:
            self._open = None

    def handle_data(self, data):
        if self._open != "style":
            self.text += data
        if self._open in {"td", "th"}:
            self.rows[-1][-1] += data


@pytest.fixture
def page():
    return Page


@pytest.fixture(params=["html", "markdown"])
def rendered(request):
    """A result as its reader sees it, in each of the two formats."""
    from markdown_it import MarkdownIt

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    if request.param == "html":
        return lambda result: Page(result.to_html())
    return lambda result: Page(parser.render(result.to_markdown()))


@pytest.fixture
def check():
    """Checks groups given as {name: (selected, people)}."""

    def run(rules, groups, **settings):
        rows = [
            (name, decision, people)
            for name, (selected, size) in groups.items()
            for decision, people in ((1, selected), (0, size - selected))
        ]
        table = pd.DataFrame(rows, columns=["g", "y_pred", "people"])
        return fairpolicy.parse(f"groups g {rules}").check(table, count="people", **settings)

    return run


@pytest.fixture(scope="session")
def credit():
    policy = fairpolicy.load(EXAMPLES / "credit.fair")
    return policy.check(EXAMPLES / "credit_predictions.csv", curves=True)


@pytest.fixture
def awkward(check):
    """A result in which each of the user's texts looks like markup, and those texts."""
    rules = """
        policy "<b>$x^$ & co</b>"
        ignore groups where size < 5 because "<i>few</i> | *really*"
        require max(one_vs_all(selection_rate)) <= 0.01 because "1. <u>why</u>"
    """
    groups = {name: (at + 1, 20) for at, name in enumerate(AWKWARD_NAMES)}
    result = check(rules, groups | {"bell\x07\u202e\uffff": (1, 2)})
    return result, AWKWARD_NAMES
