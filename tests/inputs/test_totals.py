"""A total is never read as people, however a spreadsheet names it and wherever it stands."""

import numpy as np
import pandas as pd
import pytest

import fairpolicy
from fairpolicy import DataError
from tests.inputs import total_rows
from tests.inputs.holders import EVERY_WAY, frame
from tests.inputs.holders import held as held

RATIO = "groups sex require min(one_vs_all(selection_rate, ratio)) >= 80%"
NAMED = {"count": "n", "selected": "k"}
BY_OFFICE = "office,sex,n,k\nA,F,60,30\nA,M,60,31\nB,F,90,44\nB,M,90,47\n"
SURE = fairpolicy.parse("groups sex confidence 95% require max(one_vs_all(selection_rate)) <= 10%")
REST = "require max(one_vs_rest(selection_rate)) <= 0.15"
TWO = "sex,n,k\nF,100,30\nM,100,50\n"
CROSSED = "sex,race,n,k\nF,a,100,30\nF,b,150,60\nM,a,130,70\nM,b,120,50\n"


def counts(result):
    return [group["counts"]["selection_rate"] for group in result.to_dict()["groups"]]


def check(policy, table, **settings):
    return fairpolicy.parse(policy).check(table, **settings or NAMED)


@pytest.mark.parametrize("name", ["All", "Both", "Overall_totals", "Zusammen", "", "99"])
def test_a_total_is_known_by_adding_up(held, name):
    result = check(f"groups sex {REST}", held(f"{TWO}{name},200,80\n"))
    assert (result.verdict, counts(result)) == ("fail", [[30, 100], [50, 100]])
    assert result.to_dict()["rules"][0]["value"] == pytest.approx(0.2)
    assert f'Skipped the row "{name}", which equals the sum of its rows.' in result.notes


@pytest.mark.parametrize(
    "totals",
    [
        "F,Σ,250,90\nM,Σ,250,120\nΣ,a,230,100\nΣ,b,270,110\n",
        "F,Σ,250,90\nM,Σ,250,120\nΣ,a,230,100\nΣ,b,270,110\nΣ,Σ,500,210\n",
        "F,,250,90\nM,,250,120\n,,500,210\n",
        "F Summa,,250,90\nM Summa,,250,120\nSumma,,500,210\n",
        "Somme F,,250,90\nSomme M,,250,120\nΣ,,500,210\n",
    ],
)
@pytest.mark.parametrize("groups", ["sex", "sex, race"])
def test_margins_are_skipped_whether_or_not_their_column_is_read(held, totals, groups):
    result = check(f"groups {groups} {REST}", held(CROSSED + totals))
    assert counts(result)[:2] == [[90, 250], [120, 250]]
    assert result.to_dict()["evidence"]["data"]["rows"] == 500


@pytest.mark.parametrize("held", EVERY_WAY, indirect=True)
def test_every_engine_skips_the_totals_of_a_rollup(held):
    result = check(RATIO, held(CROSSED + "F,,250,90\nM,,250,120\n,,500,210\n"))
    assert counts(result) == [[90, 250], [120, 250]]


def test_new_york_counts_each_person_once():
    table = frame(CROSSED + "F,All,250,90\nM,All,250,120\nAll,a,230,100\nAll,b,270,110\n")
    result = fairpolicy.load("nyc-ll144@2").check(table, **NAMED)
    assert result.to_dict()["evidence"]["data"]["rows"] == 500


@pytest.mark.parametrize(
    "totals",
    [
        "Σ,1,80\nΣ,0,120\n",
        "F,All,100\nM,All,100\nAll,1,80\nAll,0,120\nAll,All,200\n",
        "Total,,200\n",
    ],
)
def test_the_long_form_has_totals_too(held, totals):
    table = held("sex,y_pred,n\nF,1,30\nF,0,70\nM,1,50\nM,0,50\n" + totals)
    assert counts(check(f"groups sex {REST}", table, count="n")) == [[30, 100], [50, 100]]


@pytest.mark.parametrize(
    "totals",
    [
        "All,F,150,74\nAll,M,150,78\n",
        "Total,F,150,74\nTotal,M,150,78\nTotal,Total,300,152\n",
        "A Total,,120,61\nB Total,,180,91\n",
    ],
)
def test_totals_under_an_unread_column_earn_no_pass(held, totals):
    result = SURE.check(held(BY_OFFICE + totals), **NAMED)
    assert (result.verdict, counts(result)) == ("inconclusive", [[74, 150], [78, 150]])


@pytest.mark.parametrize(
    ("table", "said"),
    [
        (
            BY_OFFICE + "Total,F,140,74\n",
            "74 selected of 140, and the rows that it totals 74 of 150",
        ),
        (TWO + "All,210,80\n", "80 selected of 210, and the rows that it totals 80 of 200"),
        (TWO + "Both sexes,210,80\n", "80 selected of 210"),
        ("sex,n,k\nTotal,200,80\n", "80 selected of 200, and the rows that it totals 0 of 0"),
    ],
)
def test_a_total_that_does_not_add_up_is_refused(held, table, said):
    with pytest.raises(DataError, match=said):
        check(RATIO, held(table))


def test_stacked_tables_are_read_for_one_attribute_and_refused_for_two():
    table = frame("sex,race,n,k\nF,Σ,251,93\nM,Σ,250,120\nΣ,a,231,103\nΣ,b,270,110\n")
    with pytest.raises(DataError, match="totals"):
        check(f"groups sex, race {REST}", table)
    assert counts(check(RATIO, table.replace("Σ", "All"))) == [[93, 251], [120, 250]]


def test_a_blank_that_means_both_a_total_and_the_unknown_is_refused():
    table = frame(CROSSED + "F,,20,5\nF,,270,95\nM,,250,120\n,,520,215\n")
    with pytest.raises(DataError, match="write a word for that"):
        check(RATIO, table)


def test_a_total_of_some_groups_is_refused():
    table = frame("sex,n,k\nF,413,130\nM,620,301\nX,57,21\nNot male,470,151\n")
    with pytest.raises(DataError, match=r'"Not male" in the column "sex" \(first at position 3'):
        check(RATIO, table)


@pytest.mark.parametrize("rows", ["a,2,1\nb,1,0\nc,3,1\n", "a,100,30\nb,100,30\nc,200,60\n"])
def test_what_may_add_up_by_chance_is_left_to_the_user(held, rows):
    table = held("sex,n,k\n" + rows)
    with pytest.raises(DataError, match=r'(?s)"c" in the column "sex".*`exclude`.*`expect`'):
        check(RATIO, table)
    assert len(counts(check(f'expect sex in "a", "b", "c" {RATIO}', table))) == 3
    excluding = f'syntax 2 exclude rows where sex in "c" up to 50% because "A total." {RATIO}'
    assert len(counts(check(excluding, table))) == 2


def test_no_group_is_skipped_on_one_sum_where_that_would_raise_the_shares():
    table = frame("sex,n,k\na,300,90\nb,700,280\nc,1000,370\n")
    with pytest.raises(DataError, match="may be totals"):
        check("groups sex require share >= 20%", table)


@pytest.mark.parametrize("names", [("F", "M"), ("Hispanic", "Not Hispanic")])
def test_two_equal_groups_are_two_groups(names):
    table = pd.DataFrame({"sex": names, "n": 1000, "k": 437})
    assert counts(check(RATIO, table)) == [[437, 1000], [437, 1000]]


def test_a_total_is_found_among_any_number_of_columns():
    table = frame(BY_OFFICE + "zz,F,150,74\nzz,M,150,78\n")
    noise = pd.DataFrame(np.random.default_rng(0).integers(0, 9, (6, 500))).add_prefix("x")
    result = check(RATIO, pd.concat([noise, table], axis=1))
    assert counts(result) == [[74, 150], [78, 150]]


def test_a_table_that_stays_in_its_engine_has_its_read_totals_skipped(monkeypatch):
    monkeypatch.setattr("fairpolicy.inputs.tabulate.shapes.totals._MOST_ROWS", 3)
    table = frame(BY_OFFICE + "A,Σ,120,61\nB,Σ,180,91\n")
    assert counts(check(RATIO, table)) == [[74, 150], [78, 150]]


def test_generated_tables_are_never_misread():
    tallies = total_rows.simulate(3)
    assert not any(tally["wrong"] for name, tally in tallies.items() if "some groups" not in name)
    assert tallies["large, cube"]["right"] == tallies["no totals, large"]["right"] == 3


@pytest.mark.parametrize(
    "table",
    [
        BY_OFFICE + "Total,Total,300,152\n",
        BY_OFFICE + "C,F,100,50\nC,M,200,99\n",  # half of all people, but not of each sex
        BY_OFFICE.replace("A,", "Total loss,"),
        "office,sex,n,k\nTotal,F,60,30\nTotal,M,60,31\n",
    ],
)
def test_what_counts_nobody_twice_is_left_alone(held, table):
    assert SURE.check(held(table), **NAMED).cautions == []


@pytest.mark.parametrize("form", ["{} Total", "Total {}", "Subtotal: {}", "Total for {}"])
def test_a_spreadsheets_subtotals_are_skipped_if_they_add_up(held, form):
    table = "sex,race,n,k\nF,a,100,30\nF,b,50,20\n{},,150,50\nM,a,100,60\n{},,100,60\n"
    table = table.format(form.format("F"), form.format("M")) + "Grand Total,,250,110\n"
    policy = fairpolicy.parse("groups sex, race require size >= 1")
    assert policy.check(held(table), **NAMED).groups["size"].tolist() == [150, 100, 200, 50]
    with pytest.raises(DataError, match="51 selected of 150, and the rows that it totals 50 of"):
        policy.check(held(table.replace("150,50", "150,51")), **NAMED)


def test_the_subtotal_of_an_excluded_group_is_no_group(write):
    policy = fairpolicy.parse(
        f'syntax 2 exclude rows where sex in "X" up to 100% because "x" {RATIO}'
    )
    table = write("d.csv", "sex,n,k\nF,10,5\nM,20,9\nX,5,1\nX Total,5,1\n")
    assert policy.check(table, **NAMED).groups["size"].tolist() == [10, 20]


def test_a_subtotal_among_decisions_must_add_up(write):
    table = "sex,y_pred,n\nF,1,40\nF,0,60\nF total,1,41\nM,1,65\nM,0,35\n"
    with pytest.raises(DataError, match=r'"F total".*41 people'):
        fairpolicy.parse(RATIO).check(write("d.csv", table), count="n")


@pytest.mark.parametrize("remarks", ["Source: ATS,,\n", '"Two\nlines",,\nPrinted today,,\n'])
@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_total_above_remarks_is_refused(write, remarks, ending):
    path = write("d.csv", f"id,sex,y_pred\n1,F,1\n2,F,0\n3,M,0\nTotal,,1\n{remarks}")
    if ending == "xlsx":
        pd.read_csv(path).to_excel(path := path.with_suffix(".xlsx"), index=False)
    with pytest.raises(DataError, match=r"(line|row) 5: this row looks like a total"):
        fairpolicy.parse(RATIO).check(path, drop_incomplete=True)


def test_people_of_unknown_group_are_no_total_for_being_a_multiple_of_the_others():
    table = pd.DataFrame({"g": ["a", "b", None], "n": [500, 500, 50_000], "k": [400, 400, 40_000]})
    policy = fairpolicy.parse("groups g require max(one_vs_all(selection_rate)) <= 0.1")
    result = policy.check(table, count="n", selected="k")
    assert (result.verdict, result.to_dict()["unknown"][0]["rows"]) == ("inconclusive", 50_000)
