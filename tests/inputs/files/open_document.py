"""The least that makes an OpenDocument spreadsheet."""

KIND = "application/vnd.oasis.opendocument.spreadsheet"
SPACES = " ".join(
    f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for name in ("office", "table", "text", "manifest")
)


def ods_parts(**sheets):
    """A cell is a value, a pair of a text and the rows it spans, or None where it is covered.

    Each sheet starts with two empty rows and two empty columns, which the format writes once.
    """
    empty = '<table:table-cell table:number-columns-repeated="2"/>'
    tables = "".join(
        f'<table:table table:name="{name}">'
        f'<table:table-row table:number-rows-repeated="2">{empty}</table:table-row>'
        + "".join(
            f"<table:table-row>{empty}{''.join(map(cell, r))}</table:table-row>" for r in rows
        )
        + "</table:table>"
        for name, rows in sheets.items()
    )
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    return {
        "mimetype": KIND,
        "META-INF/manifest.xml": f"<manifest:manifest {SPACES}/>",
        "content.xml": f"<office:document-content {SPACES}>{body}</office:document-content>",
    }


def cell(value):
    if value is None:
        return "<table:covered-table-cell/>"
    value, height = value if isinstance(value, tuple) else (value, 1)
    kind = '"string"' if isinstance(value, str) else f'"float" office:value="{value}"'
    span = f' table:number-rows-spanned="{height}"' * (height > 1)
    text = f"<text:p>{value}</text:p>"
    return f"<table:table-cell office:value-type={kind}{span}>{text}</table:table-cell>"
