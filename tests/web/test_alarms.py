"""An alarm of monitoring, through the application."""

import datetime
import hashlib
import html
import json
import re

from fairpolicy.language import days
from tests.register.conftest import refile
from tests.tools.monitor.feeds import FAIR, GAP, UNFAIR, feed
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
    assert f"An alarm stands. Beyond the limit since the first day, {day}, by sex." in page.words
    assert "it ends no alarm" in page.words
    for words in (home, page.words):
        assert "Monitoring under “Credit 2.0.0”: Set by the caller" in words
    link = html.unescape(re.findall(r'href="(/monitoring[^"]*)"', page.text)[0])
    assert f"Beyond the limit since the first day, {day}" in members[0].get(link).words
    assert members[0].get(link.replace("credit.fair", "other.fair")).status == 404

    office.submit("one", women=50)
    assert "Waiting for you Model one 0 of 2 approvals" in members[0].get("/").words
    assert f"this ends the alarm in {day} under credit.fair" in members[0].get(ONE).words
    for member in members:
        assert member.decide(ONE).status == 200
    assert office.verify("one").code == 0

    (result,) = tmp_path.glob("*.submissions/*/monitoring/*/result-1.json")
    stored = json.loads(result.read_text())
    result.write_text(result.read_text().replace("female", "other"))
    assert "is not the result that was filed" in members[0].get(link).words

    stored["evidence"]["data"] = {}
    result.write_text(json.dumps(stored))
    checksum = f"sha256:{hashlib.sha256(result.read_bytes()).hexdigest()}"
    folder = refile(result.with_name("monitoring.json"), result=checksum)
    page = members[0].get(link.replace(result.parent.name, folder.name))
    assert page.status == 422 and "is damaged" in page.words
    assert members[0].get("/").status == members[0].get(ONE).status == 200
