"""Fuzzes the table reader with atheris, from the root of a checkout:

    python -m tests.fuzz.fuzz_tables -runs=200000

The first byte chooses the format and the settings, and the rest is the file, or a workbook's sheet.
Only a result or a FairPolicyError may come out, and each row that DuckDB reads must have a place.
In a delimited file that DuckDB accepts, Python must find as many rows and no fault.
Each input goes through the reader, and one in 200 through a whole check, which is slow.
Make each find a test in tests/inputs/files/.
"""

import contextlib
import gzip
import io
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

import atheris
import pandas as pd

import fairpolicy
from fairpolicy.inputs.headings import find_column, heading_key
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.source import Selection
from tests.inputs.files.open_document import ods_parts

with atheris.instrument_imports(include=["fairpolicy.inputs.sources.files"]):
    from fairpolicy.inputs.sources import files
    from fairpolicy.inputs.sources.files import workbook  # noqa: F401

POLICY = fairpolicy.parse("""
    groups sex * age
    split age into "young" < 25 <= "old"
    require max(one_vs_all(tpr), one_vs_all(mean_score)) <= 0.1
""")
TABLE = pd.DataFrame(
    {
        "sex": ["f", "m", "é", None],
        "age": [20, 30, 40, 50],
        "y_true": [1, 0, 1, 1],
        "y_pred": [1, 1, 0, 0],
        "y_score": [0.5, 1.125, 0.25, 1],
        "n": [1, 2, 3, 1000],
    }
)
SETTINGS = [{}, {"count": "n"}, {"drop_incomplete": True, "sample_weight": "n"}, {"decimal": ","}]
AS_XLSX, AS_ODS = 4, 8
SHEET = "xl/worksheets/sheet1.xml"


def workbook_parts():
    TABLE.to_excel(book := io.BytesIO(), index=False)
    with zipfile.ZipFile(book) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


PARTS = workbook_parts()
ODS_PARTS = ods_parts(Data=[list(TABLE), [("f", 2), 20, 1, 1, 0.5, 1], [None, 30, 0, 1, 1, 2]])


def seeds():
    plain = TABLE.to_csv(index=False)
    texts = [
        plain.encode(),
        f'Title\n\n{plain},,,,,\n"a\n""b""",1,1,1,"1,234.5",1\n'.encode("cp1252"),
        TABLE.to_csv(sep=";", decimal=",", lineterminator="\r\n").encode("utf-8-sig"),
        TABLE.to_csv(sep="\t").encode("utf-16"),
        TABLE.to_json(orient="records", lines=True).encode(),
        TABLE.to_json(orient="records").encode(),
        TABLE[[*TABLE, "sex", "y_score"]].to_csv().replace("y_true", "Y True").encode(),
        TABLE.to_json(orient="records", lines=True).replace('"n":', '"Y_pred":').encode(),
        TABLE.to_csv(sep=" ").encode(),
    ]
    yield from (b"\1" + text for text in texts)
    yield b"\0" + gzip.compress(texts[0])
    yield b"\0" + TABLE.to_parquet(compression=None, store_schema=False)
    odd = TABLE.astype({"y_score": "float16"}).assign(sex=b"\xff", SEX=b"\xff", n=[[1]] * 4)
    yield b"\0" + odd.to_parquet(compression=None, store_schema=False, write_statistics=False)
    yield bytes([AS_XLSX]) + PARTS[SHEET]
    yield bytes([AS_ODS]) + ODS_PARTS["content.xml"].encode()


def check(path, data):
    first, content = (data[0] if data else 0), data[1:]
    path.write_bytes(content)
    if first & (AS_XLSX | AS_ODS):
        parts, sheet = (PARTS, SHEET) if first & AS_XLSX else (ODS_PARTS, "content.xml")
        with zipfile.ZipFile(path, "w") as archive:
            for name, part in (parts | {sheet: content}).items():
                archive.writestr(name, part)
    with contextlib.suppress(fairpolicy.FairPolicyError):
        read(path, Settings(**SETTINGS[first % 4]))
        if zlib.crc32(data) % 200 == 0:
            str(POLICY.check(path, **SETTINGS[first % 4])).encode()


def read(path, settings):
    wanted = ["sex", "y_score", "age", "y_true", "y_pred"]
    with files.open_file(str(path), wanted, settings) as source:
        names = [find_column(source.columns, name, "", "", "", heading_key) for name in wanted]
        source._run(lambda: source._refuse_differences(Selection(dict(enumerate(names)), {}, {})))
        table = source._table
        source.as_stored(names[1], 0.5)
        rows, fields = table.scan([table.names.index(name) for name in names[:2]])
        query = f"SELECT {fields[0].value}, {fields[1].value} FROM {rows}"
        if found := source._run(lambda: table.request.connection.execute(query).fetchall()):
            table.place(len(found) - 1)
        if isinstance(table, files.Delimited):
            try:
                assert table.fault() is None
                assert len(found) == len(list(table._rows()))
            except fairpolicy.DataError as error:
                raise AssertionError from error
        " ".join(source.notes()).encode()


def main():
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as folder:
        # To connect takes longer than to read.
        connection = files._connect(Path(folder))
        connection.execute("SET threads = 1")
        files._connect = lambda scratch: contextlib.nullcontext(connection)
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        arguments = [sys.argv[0], "-max_len=3072", "-timeout=60", *sys.argv[1:], corpus]
        atheris.Setup(arguments, lambda data: check(Path(folder, "table"), data))
        atheris.Fuzz()


if __name__ == "__main__":
    main()
