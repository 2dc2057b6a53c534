import gzip

import pytest

from fairpolicy import DataError

CLEAN = "g,y_pred,note\nMüller,1,x\nMüller,0,x\nGarçon,1,x\n"
RATES = {"Müller": 0.5, "Garçon": 1}
# The next line is 153.
LONG = 'g,y_pred,note\na,1,"two\nlines"\n' + "a,1,x\n" * 149

FORMS = {
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "bom": CLEAN.encode("utf-8-sig"),
    "bom-and-quote": '\ufeff"a,b",g,y_pred\nx,Müller,1\nx,Müller,0\nx,Garçon,1\n',
    "bom-and-two-lines": '\ufeff"a\nb",g,y_pred\nx,Müller,1\nx,Müller,0\nx,Garçon,1\n',
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16-be": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed-ends": CLEAN.replace("\n", "\r\n", 2),
    "gzip": gzip.compress(CLEAN.encode()),
    "titles": '"Audit" of g, 2024\n\nsep=,\n' + CLEAN,
    "empty-rows": CLEAN.replace("0,x\n", "0,x\n,,\n\n  \n,\n"),
    "case-and-spaces": CLEAN.replace("g,y_pred", " G , Y_Pred").replace(",1", " , 1 "),
    "spaces-around-quotes": CLEAN.replace(",1,", ',  "1" ,'),
    "delimiter-ends-rows": CLEAN.replace("x\n", "x,\n"),
    "delimiter-ends-header": CLEAN.replace("note", "note,"),
    "decimal-classes": CLEAN.replace(",", ";").replace(";x", ",0;x"),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_clean_result(read, form):
    values, result = read(FORMS[form])
    assert values == RATES
    assert result["unknown"][0]["rows"] == 0


def test_what_was_skipped_is_noted(read):
    _, result = read("Loans 2024\n" + LONG + ",,\n" + "b,0,x\n")
    assert 'Skipped 1 row above the header on line 2: "Loans 2024".' in result["notes"]
    assert "Skipped 1 empty row, first at line 154." in result["notes"]


def test_a_line_end_inside_quotes_is_no_empty_row(read):
    values, result = read('g,y_pred\n"a\n\n,\nb",1\n\nc,0\n\n\n')
    assert values == {"a\n\n,\nb": 1, "c": 0}
    assert "Skipped 1 empty row, first at line 6." in result["notes"]


def test_a_row_is_empty_only_if_all_its_cells_are(read):
    with pytest.raises(DataError, match="blank in 1 row, first at line 153"):
        read(LONG + ",,x\n")


def test_only_an_empty_cell_is_missing(read):
    groups = ["NA", "None", "null", "01", "1", "F", "T", "#2"]
    values, result = read("g,y_pred\n" + "".join(f"{g},1\n" for g in [*groups, "", '""']))
    assert set(values) == set(groups)
    assert result["unknown"][0]["rows"] == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (LONG + "a,1\n", "line 153: the row has 2 cells, but the header has 3"),
        (LONG + "a,1,x,y\n", "line 153: the row has 4 cells"),
        (LONG + "a,1,x,\n", "line 153: the row has 4 cells"),
        (LONG + 'a,1,"x\na,1,x\n', "line 153: a quote opens here and is never closed"),
        (LONG + 'a,1,"x"y\n', "line 153: a quote opens here and does not close at the end"),
        (LONG + '"a" "b",1,x\n', "line 153: a quote opens here and does not close at the end"),
        (LONG + 'Total,1,"x\ny"\n', "line 153: the last row looks like a total"),
        ("g,y_pred\na,1,\na,1,x\n", "line 3: the row has 3 cells, but the header has 2"),
        (LONG + "\n\na,,x\n", "blank in 1 row, first at line 155"),
        ('g,"y_pred\na,1\n', "line 1: a quote opens"),
        ("title\ng,y_pred, G\na,1,b\n", 'line 3: more than one column is named "g"'),
        ("name of group\nthe first\nsecond\n", 'it has "name of group"'),
        ("", "line 1: there is no header"),
        ("\n \n", "line 1: there is no header"),
        ("g,y_pred\n", "has no rows"),
        ("sex;decision\na;1\n", 'it has "sex" and "decision"'),
        (gzip.compress(LONG.encode())[:-6], "damaged gzip"),
        ("g,y_pred\na,1\n".encode("utf-16-le"), "no byte-order mark"),
        (b"\xfd7zXZ\0", "(?s)holds zero bytes, as binary files.*give CSV"),
    ],
    ids=range(19),
)
def test_faults_name_their_line(read, content, message):
    with pytest.raises(DataError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("content", "name"),
    [
        ("g y_pred\na 1\n", "spaces"),
        ("Loans, 2024\n  g   y_pred\n  a   1\n", "spaces"),
        ('"g" "y_pred"\n"1" "a b" 1\n', "spaces"),
        ("sex score\na 1\n", "spaces"),
        ("g y_pred\na 1,0\n", "spaces"),
        ("g:y_pred\na:1\n", "colons"),
    ],
)
def test_a_delimiter_that_is_not_read_is_named(read, content, name):
    with pytest.raises(DataError, match=f"{name} as its delimiter"):
        read(content)


def test_totals_and_second_headers_are_refused(read):
    with pytest.raises(DataError, match="line 4: the last row looks like a total"):
        read("g,n\na,2\nb,3\nTotal,5\n", "size")
    with pytest.raises(DataError, match="line 5: the header stands here again"):
        read(CLEAN + CLEAN)


@pytest.mark.parametrize("again", ["g,y_true,y_pred", "\ufeffg,y_pred,y_true"])
def test_a_second_header_is_refused_in_any_order(read, again):
    with pytest.raises(DataError, match="line 3: the header stands here again"):
        read(f"g,y_pred,y_true\na,1,0\n{again}\nb,1,0\n", pos_label=1)


@pytest.mark.parametrize("encoding", [None, "latin-1", "cp1252", "mac-roman"])
def test_mixed_encodings_are_refused(read, encoding):
    content = b"g,y_pred\n" + "Métis,1\n".encode("cp1252") + "Métis,0\n".encode()
    with pytest.raises(DataError, match='line 3: "é" is written in UTF-8, but line 2 is not'):
        read(content, encoding=encoding)


def test_one_bad_byte_does_not_garble_a_file_of_utf8(read):
    with pytest.raises(DataError, match='line 2: "Да" is written in UTF-8, but line 3 is not'):
        read("g,y_pred\nДа,1\n".encode() + b"\xe9,1\n")
    with pytest.raises(DataError, match="line 3: the text is not valid UTF-8"):
        read("g,y_pred\na,1\n".encode("utf-8-sig") + b"\xe9,1\n")


@pytest.mark.parametrize("name", ["Métis", "Māori"])
def test_utf8_is_not_read_in_another_encoding(read, name):
    content = f"g,y_pred\na,1\n{name},1\n"
    with pytest.raises(DataError, match="line 3: the text is UTF-8, and not latin-1"):
        read(content, encoding="latin-1")
    assert read(content, encoding="UTF8")[0] == {"a": 1, name: 1}
    assert read("g,y_pred\na,1\n", encoding="latin-1")[0] == {"a": 1}


@pytest.mark.parametrize(
    ("names", "encoding"), [(["CAFÉ’S", "«\u00a0été\u00a0»"], "cp1252"), (["女", "男"], "gb18030")]
)
def test_bytes_that_are_utf8_by_chance_are_read(read, names, encoding):
    content = ("g,y_pred\n" + "".join(f"{name},1\n" for name in names)).encode(encoding)
    assert read(content, encoding=encoding)[0] == dict.fromkeys(names, 1)


def test_the_encoding_can_be_named(read):
    content = "g,y_pred\na,1\nДа,1\n".encode("cp1251")
    assert read(content, encoding="cp1251")[0] == {"a": 1, "Да": 1}
    with pytest.raises(DataError, match="line 3: the text is not valid utf-8"):
        read(content, encoding="utf-8")
    with pytest.raises(DataError, match='no encoding "zip"'):
        read(content, encoding="zip")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_a_short_file_of_symbols_keeps_its_encoding(read, encoding):
    assert read("g,y_pred\n€5–€9,1\n½,0\n".encode(encoding))[0] == {"€5–€9": 1, "½": 0}


def test_the_first_accent_may_come_late(read):
    rows = f"a,1,{'x' * 1000}\n" * 1100
    values, result = read(f"g,y_pred,note\n{rows}Müller,0,x\n".encode("cp1252"))
    assert values == {"a": 1, "Müller": 0}
    assert "The file was read as Windows-1252." in result["notes"]


@pytest.mark.parametrize(
    ("cells", "decimal", "mean"),
    [
        (["0,5", "1,250"], None, 0.875),
        (["1,250", "0.5"], None, 625.25),
        (["1.000", "2.000,5"], None, 1500.25),
        (["1 000", "\u22122"], None, 499),
        (["1,234", "1,000,000"], None, 500_617),
        (["1.000", "3"], ",", 501.5),
        (["1.000", "3"], ".", 2),
    ],
)
def test_the_decimal_mark_is_shown_or_given(read, cells, decimal, mean):
    content = "g;y_score\n" + "".join(f"a;{cell}\n" for cell in cells)
    assert read(content, "mean_score", decimal=decimal)[0] == {"a": mean}


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["7", "1,234"], 'line 3: "1,234" in the column "n" could have decimals or thousands'),
        (["7", "1.000"], 'line 3: "1.000" in the column "n" could have'),
        (["2.0", "2,0"], 'not a finite number in 1 row, first at line 3: "2,0"'),
        (["7", "NA"], 'not a finite number in 1 row, first at line 3: "NA"'),
        (["7", "0.6"], 'not a whole number, first at line 3: "0.6"'),
    ],
)
def test_a_number_is_never_guessed(read, cells, message):
    with pytest.raises(DataError, match=message):
        read("g;n\n" + "".join(f"a;{cell}\n" for cell in cells), "size", count="n")


def test_bands_take_numbers_and_labels(read):
    bands = 'split g into "young" < 25 <= "old"'
    content = "g;y_pred\n24,5;1\n25;0\nOld;1\n"
    assert read(content, head=bands)[0] == {"young": 1, "old": 0.5}
    with pytest.raises(DataError, match=r'holds "n/a".* first at line 5'):
        read(content + "n/a;1\n", head=bands)
