import html
import re
import zipfile
from pathlib import Path

import pytest
from python_calamine import CalamineWorkbook

FACTS = Path(__file__).parents[1] / "samples" / "audit-facts-1.toml"
SUMMARY = ("--format", "ll144", "--about", FACTS)
COUNTS = ("--count", "n", "--selected", "k")
UNKNOWN = "sex,race,n,k\nM,White,200,95\nF,Asian,100,45\nF,Unknown,60,40\n,Unknown,40,30\n"
SMALL = "sex,race,n,k\nM,White,100000,50000\nF,Asian,50000,24000\nF,Native American,2500,0\n"
LEAVE_OUT = 'ignore groups where share < 2% because "Too few for a steady ratio."'


def text_of(markup):
    return " ".join(html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]+>", " ", markup)).split())


def tables(page):
    """By caption and category, each row's figures."""
    found = {}
    for caption, body in re.findall(r"(?s)<caption>(.*?)</caption>.*?<tbody>(.*?)</tbody>", page):
        rows = (re.findall(r"<t[hd][^>]*>(.*?)</t[hd]>", row) for row in body.split("</tr>")[:-1])
        found[caption] = {text_of(name).replace(" ,", ","): rest for name, *rest in rows}
    return found


@pytest.fixture
def summary(cli, write):
    """Checks a table under a built-in, with more statements if any are given."""

    def run(data, *flags, more="", policy="nyc-ll144@2"):
        if more:
            policy = write("copy.fair", cli("list", policy).out + more)
        return cli("check", policy, write("private_name.csv", data), *SUMMARY, *flags)

    return run


def test_it_holds_what_the_rules_list_in_their_order_and_nothing_private(summary, tmp_path):
    ran = summary(UNKNOWN, *COUNTS)
    assert ran.code == 0
    in_order = [
        "Résumé screener, version 3",
        "Independent auditor The audit firm",
        "Date of the most recent bias audit November 30, 2026",
        "Source Generated applications. Explanation One row for each application. Each was",
        "Why historical data was not used Too few people have applied so far.",
        "generated and obtained Drawn at random by the auditor.",
        "Number of applicants or candidates 400",
        "Sex unknown 40 Race/ethnicity unknown 100 Either or both unknown 100",
        *("Sex categories", "Race/ethnicity categories", "Intersectional categories"),
        "began using the tool on March 1, 2025",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), text_of(ran.out))
    private = r"\bpass|\bfail|inconclusive|complian|sha256|\w_\w| \* |\.csv|\.toml|nyc-"
    assert not re.search(private, text_of(ran.out), re.IGNORECASE)
    assert str(tmp_path) not in ran.out
    found = tables(ran.out)
    assert found["Race/ethnicity categories"] == {
        "Asian": ["100", "45", "45.0%", "0.947"],
        "White": ["200", "95", "47.5%", "1.000"],
    }
    assert found["Sex categories"]["M"] == ["200", "95", "47.5%", "0.894"]  # against 85 of 160
    assert found["Intersectional categories"]["F, White"] == ["0", "0", "none", "none"]


def test_a_small_category_is_marked_and_left_out_only_by_the_auditor(summary):
    kept, left_out = (summary(SMALL, *COUNTS, more=more) for more in ("", LEAVE_OUT))
    row = ["2,500", "0", "0.0%"]
    assert tables(kept.out)["Race/ethnicity categories"]["Native American †"] == [*row, "0.000"]
    assert "four_fifths by race" in kept.err
    assert tables(left_out.out)["Race/ethnicity categories"]["Native American †"] == [
        *row,
        "excluded",
    ]
    assert "justification: Too few for a steady ratio." in text_of(left_out.out)


def test_an_excluded_category_is_not_the_highest(summary):
    page = summary(SMALL.replace("2500,0", "2500,2500"), *COUNTS, more=LEAVE_OUT).out
    assert tables(page)["Race/ethnicity categories"]["Asian"][-1] == "0.960"


def test_the_median_is_of_the_whole_sample(summary):
    # With the unknown the median is 5.5; without them it would be 3.5.
    rows = [
        "F,Asian,1",
        "F,Asian,2",
        "F,Asian,6",
        "M,Asian,3",
        "M,Asian,4",
        "M,Asian,7",
        "M,Asian,5",
        ",,8",
        ",,9",
        ",,10",
    ]
    page = summary("\n".join(["sex,race,y_score", *rows]), policy="nyc-ll144-scoring@2").out
    expected = {"F": ["3", "1", "33.3%", "1.000"], "M": ["4", "1", "25.0%", "0.750"]}
    assert tables(page)["Sex categories"] == expected
    assert "Scoring rate" in page
    assert "Selection rate" not in page


def test_each_class_has_its_tables(summary):
    data = "sex,race,band,n\nF,Asian,x,50\nF,Asian,y,5\nF,Asian,z,45\n"
    data += "M,Asian,x,40\nM,Asian,y,30\nM,Asian,z,30\n"
    more = 'positive decision when band in each of "x", "y", "z"'
    found = tables(summary(data, "--count", "n", more=more).out)
    women = [found[f"Sex categories for the classification “{c}”"]["F"][-1] for c in "xyz"]
    assert (len(found), women) == (9, ["1.000", "0.167", "1.000"])


@pytest.mark.parametrize(
    ("flags", "more", "said", "men"),
    [
        (["--threshold", "3"], "", "score is at least 3.", ["2"]),
        ([], "positive decision when y_score < 2, 4", "at the cut-off 4", ["0", "1"]),
        ([], "positive decision when y_score in top 50%", "is in the top 50%", ["2"]),
    ],
)
def test_a_cut_off_is_stated(summary, flags, more, said, men):
    page = summary(
        "sex,race,y_score\nF,Asian,1\nF,Asian,2\nM,Asian,3\nM,Asian,4\n", *flags, more=more
    ).out
    assert said in text_of(page)
    assert [rows["M"][1] for title, rows in tables(page).items() if "Sex" in title] == men


def test_everyone_is_accounted_for(summary):
    data = "sex,race,y_pred,n,s\nF,Asian,1,9,a\nM,Asian,1,8,a\nM,Asian,0,7,a\n"
    data += "M,Asian,,3,a\n,Asian,0,2,a\nF,Asian,0,4,out\n"
    more = 'exclude rows where s in "out" up to 50% because "They withdrew."'
    said = text_of(summary(data, "--count", "n", "--drop-incomplete", more=more).out)
    assert "4 individuals. They withdrew. Number of applicants or candidates 29" in said
    assert "a result from the tool 3" in said
    assert "Sex unknown 2 Race/ethnicity unknown 0" in said


def test_what_cannot_be_computed_is_said_and_keeps_its_exit_code(summary):
    ran = summary("sex,race,n,k\nF,,10,0\nM,,20,0\n", *COUNTS)
    assert (ran.code, ran.out.count("There are no impact ratios")) == (3, 3)
    assert "Nobody is selected" in ran.err


def test_an_expected_category_with_no_applicants_is_listed(summary):
    page = summary(UNKNOWN, *COUNTS, more='expect race in "White", "Asian", "Black"').out
    assert tables(page)["Race/ethnicity categories"]["Black"] == ["0", "0", "none", "none"]


def test_a_ratio_never_rounds_up_to_four_fifths(summary):
    page = summary("sex,race,n,k\nF,Asian,10000,7996\nM,Asian,5000,5000\n", *COUNTS).out
    assert tables(page)["Sex categories"]["F"][-2:] == ["79.96%", "0.7996"]


def test_a_stored_result_gives_the_same_summary(cli, summary, write, tmp_path):
    stored = cli("check", "nyc-ll144@2", write("d.csv", SMALL), *COUNTS, "--format", "json").out
    assert cli("show", write("r.json", stored), *SUMMARY).out == summary(SMALL, *COUNTS).out
    assert "run the check again" in cli("show", FACTS.with_name("result-1.json"), *SUMMARY).err


@pytest.mark.parametrize(
    ("data", "how", "said"),
    [
        (UNKNOWN.replace("Asian", "N/A"), {}, 'merge race in "N/A" into unknown'),
        (UNKNOWN, {"more": 'ignore groups where size < 150 because "x"'}, "which is 25.0%"),
        (
            UNKNOWN.replace("k\n", "k,t\n").replace("5\n", "5,a\n").replace("0\n", "0,b\n"),
            {"more": "within t"},
            "no strata",
        ),
        (
            UNKNOWN.replace("k\n", "k,t\n").replace("5\n", "5,1\n").replace("0\n", "0,2\n"),
            {"more": "weigh rows by t"},
            "no weights",
        ),
    ],
)
def test_a_result_that_would_mislead_is_refused(summary, data, how, said):
    ran = summary(data, *COUNTS, **how)
    assert (ran.code, ran.out, said in ran.err) == (2, "", True), ran.err


def test_other_groups_are_refused(summary):
    ran = summary(UNKNOWN, *COUNTS, "--sensitive-features", "sex", policy="four-fifths")
    assert "needs the groups sex, race and sex * race" in ran.err


def test_missing_facts_are_named_with_a_file_that_can_be_filled_in(cli, write):
    check = ["check", "nyc-ll144@2", write("d.csv", UNKNOWN), *COUNTS, "--format", "ll144"]
    blank = (ran := cli(*check)).err.partition("\n\n")[2]
    assert (ran.code, ran.out) == (2, "")
    filled = blank.replace('_date = ""', '_date = "2026-01-31"').replace('d = "" ', 'd = "test"', 1)
    assert cli(*check, "--about", write("a.toml", filled.replace('""', '"x"'))).code == 0
    some = re.sub(r"(?m)^(distribution_date|how_generated).*", "", FACTS.read_text("utf-8"))
    named = re.findall(r"(?m)^  (\w+):", cli(*check, "--about", write("a.toml", some)).err)
    assert named == ["distribution_date", "how_generated", "hint"]


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("auditor =", "auditer =", "did you mean `auditor`?"),
        ('"2025-03-01"', '"03/01/2025"', "year-month-day"),
        ('"2025-03-01"', '"2025-02-30"', "is no day"),
        ('"The employer"', "7", "employer is not text"),
        ('"The employer"', "“The employer”", "line 3"),
        ('"test"', '"real"', '"historical" or "test"'),
        ('"test"', '"Historical"', "would not be shown"),
        ("format = 1", "format = 2", "upgrade"),
        ("format = 1", "#" * 30_000, "at most 30,000 bytes"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_facts_leave_no_earlier_summary(cli, write, old, new, said):
    facts = write("a.toml", "\ufeff" + FACTS.read_text("utf-8").replace(old, new))
    output = facts.with_name("old.xlsx")
    cli("check", "nyc-ll144@2", write("d.csv", UNKNOWN), *COUNTS, *SUMMARY, "--output", output)
    assert output.exists()
    flags = [*COUNTS, "--format", "ll144", "--about", facts, "--output", output]
    ran = cli("check", "nyc-ll144@2", write("d.csv", UNKNOWN), *flags)
    assert (ran.code, said in ran.err, output.exists()) == (2, True, False), ran.err


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--about", "a.toml"], "--about is for the New York summary"),
        (["--output", "s.xlsx"], "a workbook is for the New York summary"),
        (["--format", "ll144", "--output", "s.pdf"], "print the page"),
        (["--format", "ll144", "--about", "a.toml", "--output", "a.toml"], "overwrite the input"),
        (["--format", "ll144", "--about", "none.toml"], "cannot read the file of facts none.toml"),
    ],
)
def test_flags_that_do_not_fit(cli, write, monkeypatch, flags, said):
    monkeypatch.chdir(write("a.toml", FACTS.read_bytes()).parent)
    ran = cli("check", "nyc-ll144@2", write("d.csv", UNKNOWN), *COUNTS, *flags)
    assert (ran.code, said in ran.err, Path("a.toml").exists()) == (2, True, True), ran.err


def cells_of(book, sheet):
    return book.get_sheet_by_index(sheet, load_merged_cells=False).to_python()


def test_the_workbook_has_the_same_tables(summary, tmp_path):
    summary(SMALL, *COUNTS, "--output", tmp_path / "s.xlsx", more=LEAVE_OUT)
    book = CalamineWorkbook.from_path(tmp_path / "s.xlsx")
    assert book.sheet_names == ["Summary", "1 Sex", "2 Race or ethnicity", "3 Intersectional"]
    assert ["Independent auditor", "The audit firm"] in cells_of(book, 0)
    _, _, *rows = cells_of(book, 2)
    assert rows[:3] == [
        ["Asian", 50000, 24000, 0.48, 0.96, ""],
        ["Native American", 2500, 0, 0, "excluded", "†"],
        ["White", 100000, 50000, 0.5, 1, ""],
    ]
    assert rows[-1][0].endswith("Too few for a steady ratio.")


def test_text_stays_text(cli, write, tmp_path):
    names = ["=1+1", "+1+1", "@SUM(A1)", "#REF!", "<r><t>a</t></r>", "_x0041_", "<script>", "白人"]
    rows = "".join(f"F,{name},10,{at}\n" for at, name in enumerate([*names, "bell"]))
    facts = write(
        "a.toml", FACTS.read_text("utf-8").replace("The audit firm", "=2+2<script>\\u0007")
    )
    listed = ", ".join(f'"{name}"' for name in names)
    more = f'expect race in {listed} merge race in "bell" into "<script>"'
    policy = write("p.fair", cli("list", "nyc-ll144").out + more)
    check = ["check", policy, write("d.csv", f"sex,race,n,k\n{rows}"), *COUNTS]
    check += ["--format", "ll144", "--about", facts]
    assert "<script>" not in cli(*check).out
    cli(*check, "--output", tmp_path / "s.xlsx")
    with zipfile.ZipFile(tmp_path / "s.xlsx") as archive:
        assert not any(re.search(rb"<f[ >]", archive.read(part)) for part in archive.namelist())
    book = CalamineWorkbook.from_path(tmp_path / "s.xlsx")
    assert set(names) <= {row[0] for row in cells_of(book, 2)}
    assert ["Independent auditor", r"=2+2<script>\x07"] in cells_of(book, 0)


def test_values_outside_the_laws_categories_are_refused_together(summary):
    data = (
        "sex,race,n,k\nMale,White,200,140\nFemale,Black or African American,200,90\nF,White,6,6\n"
        "Male,Opted out,5,5\nMale,Martian,7,7\n"
    )
    ran = summary(data, *COUNTS)
    assert ran.code == 2 and not ran.out
    assert '"F" and "Female" as different categories of sex' in ran.err
    assert '"Martian" and "Opted out" as a category of race' in ran.err
    lines = "\n".join(line for line in ran.err.splitlines() if line.strip().startswith("merge"))
    found = tables(summary(data, *COUNTS, more=lines).out)
    assert found["Sex categories"]["Female"][:2] == ["206", "96"]
    assert set(found["Race/ethnicity categories"]) == {"White", "Black or African American"}


@pytest.mark.parametrize(
    "race",
    [
        "Hispanic/Latino",
        "White (Not Hispanic or Latino)",
        "Black/African-American",
        "Native Hawaiian or Other Pacific Islander",
        "Native American or Alaska Native",
        "Two or More Races",
    ],
)
def test_usual_spellings_are_categories(summary, race):
    assert summary(f"sex,race,n,k\nMen,Asian,90,40\nWomen,{race},80,30\n", *COUNTS).code == 0


@pytest.mark.parametrize("flags", [(), ("--drop-incomplete",)])
def test_a_footer_is_named_and_never_counted(summary, flags):
    rows = ["Male,White,1", "Male,White,0", "Female,Asian,1", "Female,Asian,0"] * 20
    ran = summary("\n".join(["sex,race,y_pred", *rows, "Total applicants: 80,,"]), *flags)
    assert ran.code == 2
    assert 'line 82: the row holds nothing but "Total applicants: 80"' in ran.err


def test_a_person_with_only_a_category_is_no_footer(summary):
    rows = ["Male,Two or more races,1", "Male,White,0", "Female,Asian,1", "Female,Asian,0"] * 20
    data = "\n".join(["sex,race,y_pred", *rows, ",Two or more races,"])
    assert "applicants or candidates 81" in text_of(summary(data, "--drop-incomplete").out)


def test_an_audit_in_the_future_is_refused(cli, write):
    facts = write("a.toml", FACTS.read_text("utf-8").replace("2026-11-30", "2962-11-30"))
    ran = cli("check", "nyc-ll144", write("d.csv", UNKNOWN), *COUNTS, *SUMMARY[:3], facts)
    assert (ran.code, "2962-11-30, which has not yet come" in ran.err) == (2, True)
