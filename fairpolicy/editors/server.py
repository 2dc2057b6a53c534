"""The language server: the protocol's messages and positions, and nothing else."""

from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from fairpolicy.editors.completion import suggest
from fairpolicy.editors.hover import meaning_at
from fairpolicy.errors import Diagnostic, FairPolicyError, PolicyError
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.days import today
from fairpolicy.language.lint import advise
from fairpolicy.syntax.formatter import format_text

_BOM = "\ufeff"
_MOST_DIAGNOSTICS = 200
_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "advice": types.DiagnosticSeverity.Warning,
}

# Whole texts: pygls applies partial changes by Python's line breaks, of which there are more
# than the protocol's.
server = LanguageServer(
    "fairpolicy", version("fairpolicy"), text_document_sync_kind=types.TextDocumentSyncKind.Full
)


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def diagnose(params: types.DidOpenTextDocumentParams | types.DidChangeTextDocumentParams) -> None:
    document = params.text_document
    text = _text(document.uri)
    try:
        diagnostics = advise(compile_policy(text), today())
    except PolicyError as error:
        diagnostics = list(error.diagnostics)
    except FairPolicyError as error:
        message = error.message.removeprefix("<policy>: ")
        diagnostics = [Diagnostic(message, error.hint, "", 1, 1, 0, "")]
    marks = [_mark(diagnostic, text) for diagnostic in diagnostics[:_MOST_DIAGNOSTICS]]
    server.text_document_publish_diagnostics(
        types.PublishDiagnosticsParams(document.uri, marks, document.version)
    )


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def forget(params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.TEXT_DOCUMENT_COMPLETION)
def complete(params: types.CompletionParams) -> list[types.CompletionItem]:
    return [
        types.CompletionItem(text, kind=types.CompletionItemKind[kind], documentation=meaning)
        for text, kind, meaning in suggest(*_place(params.text_document.uri, params.position))
    ]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    meaning = meaning_at(*_place(params.text_document.uri, params.position))
    # Not Markdown, in which a policy's own words could become links and images.
    return (
        types.Hover(types.MarkupContent(types.MarkupKind.PlainText, meaning)) if meaning else None
    )


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def lay_out(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    text = _text(params.text_document.uri)
    try:
        formatted = format_text(text)
    except FairPolicyError:
        return []  # The error is already marked.
    end = types.Position(text.count("\n"), _units(text.rpartition("\n")[2]))
    whole = types.Range(types.Position(0, 0), end)
    return [] if formatted == text else [types.TextEdit(whole, formatted)]


def _text(uri: str) -> str:
    return server.workspace.get_text_document(uri).source


def _units(text: str) -> int:
    """The length as the editor counts it, which is usually in UTF-16."""
    return int(server.workspace.position_codec.client_num_units(text))


def _place(uri: str, position: types.Position) -> tuple[str, int]:
    """The text as the compiler reads it, and the position as an offset into that."""
    lines = _text(uri).replace("\r\n", "\n").split("\n")
    offset = sum(len(line) + 1 for line in lines[: position.line])
    units = 0
    for char in "".join(lines[position.line : position.line + 1]):
        units += _units(char)
        if units > position.character:
            break
        offset += 1
    text = "\n".join(lines)
    return text.removeprefix(_BOM), max(0, offset - text.startswith(_BOM))


def _mark(diagnostic: Diagnostic, text: str) -> types.Diagnostic:
    line, column = diagnostic.line - 1, diagnostic.column - 1
    bom = _BOM if line == 0 and text.startswith(_BOM) else ""
    start, end = (
        types.Position(line, _units(bom + diagnostic.source_line[:offset]))
        for offset in (column, column + diagnostic.length)
    )
    return types.Diagnostic(
        types.Range(start, end),
        "\nhint: ".join(filter(None, [diagnostic.message, diagnostic.hint])),
        _SEVERITIES[diagnostic.severity],
        source="fairpolicy",
    )
