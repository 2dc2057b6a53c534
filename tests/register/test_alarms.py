"""`submit --monitor`: an alarm stands until an acceptance names it."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

from fairpolicy.register.alarms import FiledMonitoring
from tests.register.conftest import refile
from tests.tools.monitor.feeds import FAIR, GAP, UNFAIR, feed, monday

POLICY = f"""syntax 2 policy "Credit" version 1.0.0 groups sex confidence 95%
monitor day by week from 2026-01-05 until 2026-12-31 {GAP}"""
FROZEN = Path(__file__).parents[1] / "samples" / "register-monitoring-1"


@pytest.fixture
def desk(bare_desk, set_day):
    """Its model is accepted."""
    set_day("2026-01-05")
    bare_desk.office.policy.write_text(POLICY)
    assert bare_desk.cli("propose", "credit.fair").code == 0
    for seat in ("chair-seat", "legal-seat"):
        bare_desk.office.decide("approve", seat)
    feed([FAIR]).to_csv("fair.csv", index=False)
    bare_desk.accept("fair.csv", "--count=n")

    def monitor(weeks, *flags):
        set_day(str(monday(len(weeks))))
        feed(weeks).to_csv("live.csv", index=False)
        return bare_desk.cli("submit", "credit", "live.csv", "--monitor", "--count=n", *flags)

    bare_desk.monitor = monitor
    return bare_desk


def test_a_result_without_an_alarm_replaces_nothing(desk):
    assert [desk.monitor(weeks).code for weeks in ([FAIR], [FAIR, {}])] == [0, 3]
    desk.assert_is("accepted", "monitoring: inconclusive in 2026-W03 under credit.fair")
    (own,) = desk.status()
    assert (own["submission"]["number"], own["alarms"]) == (1, [])


def test_what_stands_beside_a_filed_verdict_reaches_the_register(desk):
    desk.office.policy.write_text(POLICY.replace("95%", "90%"))
    assert desk.monitor([FAIR], "--y-pred=y_pred").code == 0
    desk.office.policy.write_text(POLICY)
    desk.assert_is("accepted", "Monitoring under credit.fair: It was judged under a text of")
    desk.assert_is("accepted", "Monitoring under credit.fair: Set by the caller")
    assert desk.monitor([FAIR]).code == 0
    assert "judged under a text" not in desk.verify().out
    for result in desk.folder.glob("*.submissions/*/monitoring/*/result-1.json"):
        result.unlink()
    desk.assert_is("unchecked", "is not the result that was filed")


def test_an_alarm_stands_until_a_quorum_signs_a_later_submission(desk):
    assert desk.monitor([FAIR, UNFAIR]).code == 1
    desk.assert_is("failing", "raised an alarm in 2026-W03")
    (own,) = desk.status()
    assert own["alarms"] == [{"policy": "credit.fair", "period": "2026-W03"}]
    assert "The gap is 30.0 points" in own["worst_finding"]
    mended = [FAIR, UNFAIR, *[FAIR] * 5]
    assert desk.monitor(mended).code == 0
    desk.decide(seats=["patient-seat"])  # of the submission before the alarm
    desk.assert_is("failing")
    desk.submit("fair.csv", "--count=n")
    desk.decide(seats=["chair-seat"])
    desk.assert_is("failing")
    desk.decide(seats=["legal-seat"])
    desk.assert_is("accepted")
    assert desk.monitor([*mended, FAIR]).code == 0  # it repeats the alarm that was answered
    desk.assert_is("accepted")
    desk.submit("fair.csv", "--count=n")
    assert desk.monitor([*mended, FAIR, UNFAIR]).code == 1
    desk.decide()  # of a submission that was made before the new alarm
    desk.assert_is("failing", "raised an alarm in 2026-W10")


@pytest.mark.parametrize(
    ("number", "time", "answers"), [(3, "11:00", True), (3, "09:00", False), (2, "11:00", False)]
)
def test_an_answer_is_later_by_its_number_and_by_its_time(number, time, answers):
    """Two branches can give one number twice, and a clock can be fast."""
    filed = SimpleNamespace(after=2, time="10:00")
    assert FiledMonitoring.is_before(filed, SimpleNamespace(number=number, time=time)) is answers


def test_a_quorum_on_a_failing_submission_ends_no_alarm(desk):
    desk.monitor([FAIR, UNFAIR])
    feed([UNFAIR]).to_csv("unfair.csv", index=False)
    failing = desk.submit("unfair.csv", "--count=n")
    assert "this decision does not end it" in desk.attempt("approve", "patient-seat").out
    desk.decide()
    assert not any("ends" in json.loads(path.read_text()) for path in failing.glob("decision-*"))
    desk.submit("fair.csv", "--count=n")
    desk.assert_is("failing", "raised an alarm in 2026-W03")
    ballot = desk.attempt("approve", "chair-seat").out
    assert "this approval ends the alarm in 2026-W03 under credit.fair" in ballot
    assert "Monitoring: fail in 2026-W03" in ballot
    desk.assert_is("failing")
    desk.decide()
    desk.decide()  # to sign again does not bring the alarm back
    desk.assert_is("accepted")
    desk.submit("fair.csv", "--count=n")
    desk.assert_is("awaiting")
    assert "approval ends" not in desk.attempt("approve", "chair-seat").out


def test_approvals_given_while_the_policy_was_not_in_force_must_be_given_again(desk):
    desk.monitor([UNFAIR])
    desk.office.decide("reject", "legal-seat")
    desk.accept("fair.csv", "--count=n")
    desk.office.decide("approve", "legal-seat")
    desk.assert_is("failing", "raised an alarm in 2026-W02")
    desk.decide(seats=["chair-seat"])
    desk.assert_is("failing")
    desk.decide(seats=["legal-seat"])
    desk.assert_is("accepted")


def test_a_withdrawn_approval_brings_the_alarm_back_even_if_its_file_is_spoiled(desk):
    desk.monitor([UNFAIR])
    folder = desk.accept("fair.csv", "--count=n")
    approvals = set(folder.glob("decision-*"))
    desk.decide("reject", ["legal-seat"])
    desk.submit("fair.csv", "--count=n")
    desk.assert_is("failing", "raised an alarm")
    (rejection,) = set(folder.glob("decision-*")) - approvals
    rejection.write_text(rejection.read_text().replace('"comment": ""', '"comment": "x"'))
    desk.assert_is("unchecked", "signature does not fit")


def test_an_alarm_cannot_be_struck_from_its_record_or_renamed_away(desk):
    desk.monitor([UNFAIR])
    (path,) = desk.folder.glob("*.submissions/*/monitoring/*/monitoring.json")
    hidden = path.parent.rename(path.parent.with_name(".old"))
    desk.assert_is("unchecked", ".old")
    hidden.rename(path.parent)
    desk.monitor([FAIR, FAIR])
    refile(path, alarms=[])
    desk.assert_is("unchecked", "is not the result that was filed")


def test_to_file_only_a_good_week_hides_no_alarm(desk):
    assert desk.monitor([UNFAIR, *[FAIR] * 5]).code == 0
    desk.assert_is("failing", "raised an alarm in 2026-W02")


def test_an_edited_result_is_damage(desk):
    desk.monitor([UNFAIR])
    (record,) = desk.folder.glob("*.submissions/*/monitoring/*/monitoring.json")
    edited = json.loads(record.read_text())
    edited["results"][0]["alarms"] = []
    record.write_text(json.dumps(edited))
    desk.assert_is("unchecked", "not the one that was filed")


def test_an_error_files_nothing(desk):
    for flags in (["--y-pred=absent"], ["--artifact=fair.csv"], ["--format=junit"]):
        assert desk.monitor([FAIR], *flags).code == 2
    desk.office.draft()
    assert "has a `monitor` statement" in desk.monitor([FAIR]).err
    assert not list(desk.folder.glob("*.submissions/*/monitoring"))


def test_a_frozen_alarm_still_stands(bare_desk):
    shutil.copytree(FROZEN, bare_desk.folder, dirs_exist_ok=True)
    bare_desk.assert_is("failing", "raised an alarm in 2026-W03")


def test_a_frozen_acceptance_still_ends_its_alarm(cli, set_day):
    set_day("2026-01-19")
    sample = FROZEN.with_name("register-alarm-ended-1")
    files = "--board", sample / "board.toml", "--register", sample / "models.toml"
    ran = cli("verify", "--model=credit", *files)
    assert ran.code == 0 and "monitoring: fail in 2026-W03" in ran.out


def test_a_past_day_has_no_later_alarm(desk):
    desk.monitor([FAIR])
    desk.monitor([FAIR, FAIR, UNFAIR])
    (then,), (now,) = desk.status(f"--as-of={monday(2)}"), desk.status()
    assert (then["alarms"], then["monitoring"][0]["verdict"]) == ([], "pass")
    assert now["state"] == "failing"


def test_each_alarm_keeps_its_own_date_and_group(desk):
    against_men = {"female": FAIR["female"], "male": UNFAIR["female"]}
    desk.monitor([FAIR, UNFAIR, *[FAIR] * 8, against_men])
    first, second = desk.cli("status", "--board=board.toml").out.split("  Alarm: ")[1:]
    assert "from 2026-W03" in first and "20.0% of the group “female”" in first
    assert "since 2026-W12" in second and "20.0% of the group “male”" in second


def test_an_old_result_is_said_to_be_out_of_date(desk, set_day):
    desk.monitor([FAIR])
    assert "says nothing" not in desk.verify().out
    set_day("2026-03-01")
    desk.assert_is("accepted", "It is of 2026-01-12, and says nothing of the weeks since.")
