"""The command, on files and databases, and what it stores."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from fairpolicy.inputs.tabulate.query import Query
from tests.tools.monitor.feeds import FAIR, GAP, HEAD, UNFAIR, feed, monday, verdicts, watch
from tests.tools.monitor.test_verdicts import TPR, waiting

SAMPLE = Path(__file__).parents[2] / "samples" / "monitoring-1.json"


@pytest.fixture
def monitor(cli, tmp_path):
    (tmp_path / "p.fair").write_text(HEAD + GAP)
    feed([FAIR, UNFAIR]).to_csv(tmp_path / "d.csv", index=False)

    def run(weeks, *flags, data=tmp_path / "d.csv"):
        return cli(
            "monitor", tmp_path / "p.fair", data, "--count=n", f"--as-of={monday(weeks)}", *flags
        )

    return run


def test_the_exit_codes_are_those_of_check(monitor):
    assert [monitor(weeks).code for weeks in (1, 2, 3)] == [0, 1, 3]
    assert monitor(1, "--y-pred=absent").code == 2
    found = json.loads(monitor(2, "--format=json").out)
    assert (found["schema"], found["verdict"], found["first_alarm"]) == (1, "fail", "2026-W03")
    assert [(own["period"], own["verdict"]) for own in found["periods"]] == [
        ("2026-W02", "pass"),
        ("2026-W03", "fail"),
    ]


def test_a_file_with_only_its_heading_is_a_feed_that_has_not_started(monitor, tmp_path):
    (tmp_path / "d.csv").write_text("day,sex,y_pred,n\n")
    ran = monitor(2)
    assert (ran.code, "the feed has not started" in ran.out) == (3, True), ran.err


def test_too_many_periods_are_refused_before_the_data_is_opened(monitor, tmp_path):
    (tmp_path / "p.fair").write_text(HEAD.replace("week from 2026", "day from 2006") + GAP)
    ran = monitor(1, data=tmp_path / "absent.csv")
    assert (ran.code, "7,669 days, and the limit is 4,000" in ran.err) == (2, True)


@pytest.mark.parametrize("kind", ["csv", "parquet", "sqlite"])
def test_files_and_databases_are_read_in_one_pass(kind, tmp_path, monkeypatch):
    data, path, settings = waiting([FAIR, UNFAIR, FAIR]), tmp_path / f"d.{kind}", {}
    if kind == "sqlite":
        pytest.importorskip("ibis", reason="Ibis is not installed: add the sql extra")
        with closing(sqlite3.connect(path)) as connection:
            data.to_sql("loans", connection, index=False)
        path, settings = f"sqlite:///{path}", {"table": "loans"}
    else:
        getattr(data, f"to_{kind}")(path, index=False)
    expected, queries, run = watch(data, 3, GAP + TPR), [], Query.run
    monkeypatch.setattr(Query, "run", lambda *a, **k: queries.append(a) or run(*a, **k))
    result = watch(path, 3, GAP + TPR, **settings)
    assert result.to_dict()["periods"] == expected.to_dict()["periods"]
    assert (verdicts(result), len(queries)) == ("pff", 1)


def test_the_opening_says_when_who_and_how_much():
    text = 'positive decision "are approved" positive outcome "would repay" ' + TPR
    text += " higher is better for selection_rate"
    for page in (str(result := watch(feed([FAIR, UNFAIR, UNFAIR]), 3, text)), result.to_html()):
        assert "Beyond the limit since 2026-W03 (from 12 January 2026), by sex." in page
        assert "Worse off: the group “female”." in page
        assert "20.0% of the group “female” (400 of 2,000) are approved, against 50.0%" in page
        assert "The gap is 30.0 points, and the policy allows 10." in page


def test_a_pass_does_not_hide_an_earlier_alarm():
    said = str(watch(feed([UNFAIR, *[FAIR] * 5]), 6))
    assert said.startswith("PASS WITH EARLIER ALARMS")
    assert "from the first week, 2026-W02 (from 5 January 2026) to 2026-W02" in said


def test_names_stay_text():
    page = watch(feed([{'<b onclick="x">': (1, 9), "male": (5, 9)}]), 1).to_html()
    assert "<b onclick" not in page
    assert "&lt;b onclick" in page


def test_a_stored_result_is_shown_again(cli, monitor, tmp_path):
    monitor(2, "--output", tmp_path / "r.json")
    for form in ("text", "json", "html"):
        shown = cli("show", tmp_path / "r.json", f"--format={form}")
        assert (shown.code, shown.out) == (1, monitor(2, f"--format={form}").out)
    assert cli("show", tmp_path / "r.json", "--format=junit").code == 2


def test_the_frozen_result_opens_and_its_keys_are_still_written(cli):
    def keys(value):
        if isinstance(value, list):
            return {key for own in value for key in keys(own)}
        if not isinstance(value, dict):
            return {()}
        return {(name, *key) for name, own in value.items() for key in keys(own)}

    assert "The first alarm was in 2026-W03" in cli("show", SAMPLE, "--format=html").out
    assert keys(json.loads(SAMPLE.read_text())) <= keys(frozen_case().to_dict())


def frozen_case():
    text = f'{GAP}{TPR} require min(size) > 5 waive tpr_gap until 2026-01-20 because "New."'
    return watch(waiting([FAIR, UNFAIR, {}, UNFAIR]), 4, text)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ('"verdict": "fail"', '"verdict": "pass"', "a verdict that its rules do not give"),
        ('"schema": 1', '"schema": 2', "upgrade fairpolicy"),
        ('"periods": [', '"periods": ', "is damaged"),
        ('"level": 0.95', '"level": NaN', "it holds NaN"),
    ],
)
def test_a_damaged_result_is_refused(cli, tmp_path, old, new, said):
    (tmp_path / "r.json").write_text(SAMPLE.read_text().replace(old, new, 1))
    ran = cli("show", tmp_path / "r.json")
    assert (ran.code, said in ran.err) == (2, True)
