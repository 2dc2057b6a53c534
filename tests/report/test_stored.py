"""A result that is stored as JSON and shown again."""

import json
from pathlib import Path

import pandas as pd
import pytest

import fairpolicy
from tests.reference import recorded

ROOT = Path(__file__).parents[2]
SAMPLES, EXAMPLES = ROOT / "tests" / "samples", ROOT / "docs" / "examples"
FORMATS = ["text", "json", "markdown", "html", "junit"]
CHECKS = {
    "credit": [EXAMPLES / "credit.fair", EXAMPLES / "credit_predictions.csv"],
    "every statement": [SAMPLES / "syntax-1.fair", SAMPLES / "counts.csv", "--count=n"],
    "pass": ["four-fifths", EXAMPLES / "credit_predictions.csv", "--sensitive-features=sex"],
}


@pytest.fixture
def stored(credit):
    return credit.to_dict()


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("name", CHECKS)
def test_show_prints_what_check_printed(cli, tmp_path, name, form):
    check = ["check", *CHECKS[name], "--as-of=2026-12-01"]  # midnight may fall between the two
    cli(*check, "--output", tmp_path / "result.json")
    checked = cli(*check, "--format", form)
    assert checked.out
    assert cli("show", tmp_path / "result.json", "--format", form)[:2] == checked[:2]


def test_generated_results_come_back_whole(write):
    batches = list(recorded.recorded_batches())[2::25]
    cases = [(b, text) for b in batches for text, old in b["cases"][:2] if "error" not in old]
    assert len(cases) > 10
    for batch, text in cases:
        result = recorded.result_of(batch, text)
        loaded = fairpolicy.load_result(write("r.json", json.dumps(result.to_dict())))
        assert (loaded.to_dict(), loaded.verdict) == (result.to_dict(), result.verdict)
        assert (str(loaded), loaded.to_html()) == (str(result), result.to_html())
        pd.testing.assert_frame_equal(loaded.groups, result.groups)


@pytest.mark.parametrize("form", FORMATS)
def test_a_result_of_the_first_release_is_shown_with_its_reasons(cli, form):
    path = SAMPLES / "result-1.json"
    old, ran = json.loads(path.read_text()), cli("show", path, "--format", form)
    assert fairpolicy.load_result(path).to_dict() == old
    assert ran.code == {"pass": 0, "fail": 1, "inconclusive": 3}[old["verdict"]]
    assert old["policy"]["digest"] in ran.out
    if form == "text":
        assert all(rule["reason"] in ran.out for rule in old["rules"])


def test_keys_of_a_later_release_are_kept(stored, write):
    stored["later"], stored["rules"][0]["later"] = [1], 2
    assert fairpolicy.load_result(write("r.json", json.dumps(stored))).to_dict() == stored


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_result_that_powershell_redirected_is_read(stored, write, encoding):
    path = write("r.json", json.dumps(stored).encode(encoding))
    assert fairpolicy.load_result(path).to_dict() == stored


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"schema": 2}, "upgrade fairpolicy"),
        ({"schema": 0}, "no schema 0"),
        ({"verdict": "pass"}, "which its rules do not give"),
        ({"verdict": "fine"}, "$.verdict"),
        ({"rules": [], "verdict": "inconclusive"}, "each of its policy's rules"),
        ({"groups": [{}]}, "$.groups[0]"),
        ({"notes": [float("nan")]}, "NaN"),
    ],
)
def test_a_changed_result_is_refused(cli, stored, write, change, said):
    ran = cli("show", write("r.json", json.dumps(stored | change)))
    assert (ran.code, ran.out) == (2, "")
    assert "r.json" in ran.err and said in ran.err


@pytest.mark.parametrize(
    "content", [b"", b"[]", b"{}", b"\xff\x00\x81", b"[" * 100_000, b'{"a": 1']
)
def test_other_files_are_refused(write, content):
    with pytest.raises(fairpolicy.DataError, match=r"r\.json"):
        fairpolicy.load_result(write("r.json", content))


def test_a_stored_result_cannot_be_ranked(credit, stored, write):
    loaded = fairpolicy.load_result(write("r.json", json.dumps(stored)))
    with pytest.raises(fairpolicy.DataError, match="was stored"):
        fairpolicy.compare(EXAMPLES / "credit.fair", {"old": loaded, "new": credit})


@pytest.mark.parametrize("form", FORMATS)
def test_a_stored_result_of_syntax_2_is_shown_with_its_opening(cli, form):
    path = SAMPLES / "result-1-syntax-2.json"
    ran = cli("show", path, "--format", form)
    assert fairpolicy.load_result(path).to_dict() == json.loads(path.read_text())
    assert ran.code == 1 and "72.7% of those under 25 are approved" in ran.out
