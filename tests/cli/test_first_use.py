"""What people bring on their first day: a form's own answers, a frame's own names, a wrong file."""

import zipfile

import pytest
from fairlearn.metrics import MetricFrame, count, selection_rate, true_positive_rate

import fairpolicy

ABOUT = """format = 1
tool = "Screener"
auditor = "The audit firm"
audit_date = 2026-01-30
distribution_date = 2025-03-01
data_kind = "historical"
data_source = "Applications."
data_explanation = "All of them."
"""


@pytest.mark.parametrize(
    "answer",
    ["I do not wish to answer", "I don’t wish to answer", "Choose not to disclose", "Not stated"],
)
def test_no_answer_is_never_published_as_a_category(cli, write, answer):
    rows = f"sex,race,n,k\nF,Asian,50,20\nM,White,60,30\nM,{answer},9,3\n"
    line = "check", "nyc-ll144@2", write("d.csv", rows), "--count", "n", "--selected", "k"
    assert f'In race, "{answer}" counted as a group' in cli(*line).out
    refused = cli(*line, "--format", "ll144", "--about", write("audit.toml", ABOUT))
    assert refused.code == 2
    assert f'merge race in "{answer}" into unknown' in refused.err


def test_a_pass_says_how_many_people_its_ignored_groups_hold(write):
    policy = fairpolicy.parse(
        'groups g ignore groups where size < 30 because "Few." '
        "require min(one_vs_all(selection_rate, ratio)) >= 80%"
    )
    rows = "g,n,k\na,100,50\nb,100,50\n" + "".join(f"c{at},20,1\n" for at in range(10))
    result = policy.check(write("d.csv", rows), count="n", selected="k")
    assert result.passed
    for report in (str(result), result.to_markdown(), result.to_html()):
        assert "the groups that are not judged hold 200 people (50.0%) by g." in report


def test_a_frames_metrics_may_be_named_with_spaces():
    def gaps(metrics):
        frame = MetricFrame(
            metrics=metrics | {"count": count},
            y_true=[1, 1, 1, 0, 1, 1, 0, 0],
            y_pred=[1, 1, 1, 0, 1, 0, 0, 0],
            sensitive_features=list("aaaabbbb"),
        )
        return policy["selected"](frame), policy["found"](frame)

    policy = fairpolicy.parse(
        "selected = max(one_vs_all(selection_rate)) found = max(one_vs_all(tpr))"
    )
    spaced = {"Selection rate": selection_rate, "true positive rate": true_positive_rate}
    assert gaps(spaced) == (3 / 4 - 1 / 4, 1 - 1 / 2)
    exact = {"selection_rate": lambda *_: 0.3}
    assert gaps(spaced | exact) == (0, 1 - 1 / 2)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("{}", "is not the result of a check"),
        ('{"schema": 9, "verdict": "pass", "rules": []}', "has schema 9"),
    ],
)
def test_a_file_that_is_not_damaged_is_not_called_so(cli, write, text, said):
    ran = cli("show", write("r.json", text))
    assert (ran.code, ran.err.count("hint:")) == (2, 1)
    assert said in ran.err
    assert "damaged" not in ran.err


def test_a_pack_that_was_zipped_again_says_so(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("audit/pack.json", "{}")
    assert "zipped again inside a folder" in cli("show", tmp_path / "a.zip").err
