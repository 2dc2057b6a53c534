"""`fairpolicy lsp` in a process of its own, driven by pygls's client over its standard streams."""

import asyncio
import sys
from itertools import count

import pytest
from lsprotocol import types
from pygls.lsp.client import LanguageClient

PATIENCE = 60


class Editor:
    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("test", "1")
        self.published = asyncio.Queue()
        self.versions = count(1)

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def receive(params):
            self.published.put_nowait(params.diagnostics)

    def wait(self, make, *arguments):
        async def run():
            return await asyncio.wait_for(make(*arguments), PATIENCE)

        return self.loop.run_until_complete(run())

    def notify(self, send, params):
        async def exchange():
            send(params)
            return list(await self.published.get())

        return self.wait(exchange)

    def open(self, text):
        self.document = types.TextDocumentIdentifier(f"untitled:{next(self.versions)}.fair")
        item = types.TextDocumentItem(self.document.uri, "fair", 0, text)
        return self.notify(
            self.client.text_document_did_open, types.DidOpenTextDocumentParams(item)
        )

    def change(self, text):
        params = types.DidChangeTextDocumentParams(
            types.VersionedTextDocumentIdentifier(next(self.versions), self.document.uri),
            [types.TextDocumentContentChangeWholeDocument(text)],
        )
        return self.notify(self.client.text_document_did_change, params)

    def cursor(self, text):
        """Opens `text` with the cursor at its `|`."""
        self.open(text.replace("|", ""))
        before = text.partition("|")[0].split("\n")
        return self.document, types.Position(
            len(before) - 1, len(before[-1].encode("utf-16-le")) // 2
        )

    def complete(self, text):
        params = types.CompletionParams(*self.cursor(text))
        items = self.wait(self.client.text_document_completion_async, params)
        return {item.label: item.documentation for item in items}

    def hover(self, text):
        found = self.wait(
            self.client.text_document_hover_async, types.HoverParams(*self.cursor(text))
        )
        assert found is None or found.contents.kind == types.MarkupKind.PlainText
        return found and found.contents.value

    def format(self, text):
        self.open(text)
        params = types.DocumentFormattingParams(self.document, types.FormattingOptions(4, True))
        return list(self.wait(self.client.text_document_formatting_async, params))


@pytest.fixture(scope="module")
def editor():
    editor = Editor()
    client = editor.client
    editor.wait(client.start_io, sys.executable, "-m", "fairpolicy", "lsp", "--stdio")
    editor.wait(client.initialize_async, types.InitializeParams(types.ClientCapabilities()))
    yield editor

    async def close():
        await client.shutdown_async(None)
        client.exit(None)
        await client.stop()

    editor.wait(close)
    editor.loop.close()


def span(found):
    start, end = found.range.start, found.range.end
    return start.line, start.character, end.line, end.character


def test_an_error_is_marked_as_it_is_typed_and_cleared_when_mended(editor):
    assert editor.open("require min(tpr) >= 0.8") == []
    (error,) = editor.change("\nrequire min(trp) >= 0.8")
    assert span(error) == (1, 12, 1, 15)
    assert error.message == "unknown name `trp`\nhint: did you mean `tpr`?"
    assert error.severity == types.DiagnosticSeverity.Error
    assert editor.change("require min(tpr) >= 0.8") == []


def test_advice_is_a_warning_and_goes_when_the_file_closes(editor):
    (advice,) = editor.open("score = max(tpr)")
    assert advice.severity == types.DiagnosticSeverity.Warning
    params = types.DidCloseTextDocumentParams(editor.document)
    assert editor.notify(editor.client.text_document_did_close, params) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('policy "😀" x = trp', (0, 16, 0, 19)),
        ("\ufeffx = trp", (0, 5, 0, 8)),
        ("y = 1\r\nx = trp\r\n", (1, 4, 1, 7)),
        ("# a\u2028b", (0, 3, 0, 4)),
        ("#" * 300_000, (0, 0, 0, 0)),
    ],
    ids=["astral", "bom", "crlf", "line separator", "too large"],
)
def test_places_are_counted_as_the_editor_counts(editor, text, expected):
    assert [span(error) for error in editor.open(text)] == [expected]


@pytest.mark.parametrize(
    ("text", "offered", "withheld"),
    [
        ("req|", {"require", "groups"}, {"tpr", "because"}),
        ("gap = 1\nmetric wer\nrequire max(one_|", {"one_vs_all", "gap", "wer"}, {"require"}),
        ("x = one_vs_all(tpr, |)", {"ratio", "p_value"}, {"groups"}),
        ("x = max(tpr) weighted by |", {"size", "inverse_size"}, {"tpr"}),
        ("require a: tpr > 0 waive |", {"a"}, {"tpr"}),
        ("groups sex * `a b`\nx = 1 require tpr > 0 across |", {"sex", "`a b`"}, {"x", "tpr"}),
        ("require tpr > 0 |", {"because", "across", "or"}, {"until"}),
        ("review by 2028-13-45 ) ?\nx = t|", {"tpr"}, set()),
    ],
)
def test_completion_follows_the_grammar(editor, text, offered, withheld):
    labels = editor.complete(text).keys()
    assert offered <= labels
    assert not withheld & labels


@pytest.mark.parametrize("text", ["# req|", 'policy "req|"', 'policy "a \\" req|'])
def test_prose_is_not_completed(editor, text):
    assert editor.complete(text) == {}


def test_a_suggestion_carries_its_meaning(editor):
    assert editor.complete("x = |")["recall"].startswith("True positive rate: of the people")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("g = max(one_vs_all(tpr)) re|quire g <= 5%", "must be at most 5 percentage points."),
        ("g = min(tpr)\r\nrequire |g > 0", "g: the smallest true positive rate among the groups."),
        ('\ufeffpolicy "😀😀" x = |fpr', "False positive rate: of the people"),
        ("x = ma|x(", "It can miss how many other values are nearly as large."),
        ("x = max(tpr) weighted by si|ze", "A gap that rests on a small group counts for less."),
        ('sp|lit age into "a" < 25 <= "b"', '"a" is below 25; "b" is at least 25.'),
        ('ig|nore groups where size < 30 because "Few."', "left out where the size is below 30"),
    ],
)
def test_hover_gives_plain_english(editor, text, expected):
    assert expected in editor.hover(text)


@pytest.mark.parametrize("text", ["x = 1 # t|pr", "|", "x = 1\n|\n"])
def test_hover_over_nothing(editor, text):
    assert editor.hover(text) is None


def test_formatting_replaces_the_whole_text(editor):
    (edit,) = editor.format("x=1\ny=max( tpr )")
    assert (span(edit), edit.new_text) == ((0, 0, 1, 12), "x = 1\ny = max(tpr)\n")


@pytest.mark.parametrize("text", ["x = 1\n", "x = ("])
def test_formatted_or_broken_text_is_left_alone(editor, text):
    assert editor.format(text) == []


def test_completion_offers_each_word_in_its_place(editor):
    starts = editor.complete("|").keys()
    assert starts >= {"monitor", "exclude", "merge", "positive", "weigh"}
    assert not starts & {"better", "year"}
    assert "scores_reversed" in editor.complete("allow |")
    assert "else" in editor.complete("require tpr > 0.5 |")
    assert "square root" in editor.complete("syntax 2 x = |")["sqrt"]
    assert "top" in editor.complete("syntax 2 positive decision when a in |")
    assert not editor.complete("syntax 2 positive outcome when a in |")
    assert editor.complete("syntax 2 positive |").keys() == {"outcome", "decision", "baseline"}
    periods = {"year", "quarter", "month", "week", "day"}
    assert editor.complete("syntax 2 split d by |").keys() == periods
    assert editor.complete("syntax 2 groups sex exclude rows where |").keys() == {"sex"}


def test_hover_follows_the_syntax(editor):
    assert "natural logarithm, which" in editor.hover("syntax 2 x = lo|g(tpr)")
    assert "logarithm" not in editor.hover("metric log x = max(lo|g)")
    assert editor.hover("syntax 2 weigh rows by si|ze").startswith("Each row is weighted")
    both = 'syntax 2 split a into "x" < 1 <= "y" split d by we|ek'
    assert "ISO week" in editor.hover(both)
