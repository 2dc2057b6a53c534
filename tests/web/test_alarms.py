"""An alarm of monitoring, through the application."""

import datetime
import html
import re

from fairpolicy.language import days
from tests.monitoring.feeds import FAIR, GAP, UNFAIR, feed
from tests.web.office import Office

ONE = "/model?model=one"


def test_an_alarm_is_shown_and_a_quorum_on_a_later_submission_ends_it(tmp_path, cli):
    office, day = Office(tmp_path, cli), days.today() - datetime.timedelta(1)
    head = f'syntax 2 policy "Credit" version 2.0.0 groups sex confidence 50% {GAP}'
    office.policy.write_text(
        f"{head} monitor day by day from {day} until {day.max.replace(day.year + 1)}"
    )
    assert cli("propose", office.policy).code == 0
    members = [office.member(number).sign_in() for number in (1, 2)]
    office.list_models("one")
    office.submit("one", women=50)
    for member in members:
        member.decide("/policy?policy=credit&version=2.0.0")
        member.decide(ONE)
    assert office.verify("one").code == 0

    feed([FAIR | UNFAIR], day=str(day)).to_csv(tmp_path / "live.csv", index=False)
    flags = ["--monitor", "--count=n", "--register", office.register]
    assert cli("submit", "one", tmp_path / "live.csv", *flags).code == 1
    home, page = members[0].get("/").words, members[0].get(ONE)
    assert re.search(rf"one Failing .* raised an alarm in {day}", home)
    assert "Nothing needs your decision" in home
    assert f"An alarm stands from {day}." in page.words
    assert "With a quorum, the alarm above is ended" not in page.words
    for words in (home, page.words):
        assert "Monitoring under credit.fair: Set by the caller" in words
    link = html.unescape(re.findall(r'href="(/monitoring[^"]*)"', page.text)[0])
    assert f"The alarm began in {day}" in members[0].get(link).words
    assert members[0].get(link.replace("credit.fair", "other.fair")).status == 404

    office.submit("one", women=50)
    assert "Waiting for you Model one 0 of 2 approvals" in members[0].get("/").words
    assert "With a quorum, the alarm above is ended" in members[0].get(ONE).words
    for member in members:
        assert member.decide(ONE).status == 200
    assert office.verify("one").code == 0

    (result,) = tmp_path.glob("*.submissions/*/monitoring/*/result-1.json")
    result.write_text(result.read_text().replace("female", "other"))
    assert "is not the result that was filed" in members[0].get(link).words
