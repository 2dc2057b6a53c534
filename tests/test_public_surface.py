"""The public names. One that is listed here has been released, and stays."""

import re
from pathlib import Path

import pytest

import fairpolicy
from fairpolicy import reductions

ROOT = Path(__file__).parents[1]
REPORT = "to_dict to_html"
MINIMAX = """fit group_losses_ pareto_front plot_group_losses plot_group_weights
    plot_pareto_front predict"""
CLASSIFIER = "audit_size decision_function fit hide_sensitive predict predict_proba score"
PUBLIC = {
    fairpolicy: {
        **dict.fromkeys("compare diff load load_result parse".split(), ""),
        **dict.fromkeys("DataError FairPolicyError NotApprovedError".split(), ""),
        **dict.fromkeys("PolicyError VerdictError".split(), ""),
        "Approval": "approved problems raise_unless_approved to_dict",
        "Comparison": f"""kendall_tau ranks results reversals scores verdicts {REPORT} to_markdown
            winner_depends_on_design""",
        "Difference": "change sentences to_dict to_markdown",
        "Monitoring": f"first_alarm passed raise_for_verdict to_text verdict {REPORT}",
        "Policy": """check check_model digest explain frame metrics monitor name refit scan scorer
            tradeoff verify version why why_model""",
        "Result": f"""cautions groups notes passed plot raise_for_verdict rules scores verdict
            {REPORT} to_markdown to_text""",
        "Scan": f"findings {REPORT}",
        "Tradeoff": f"best_cutoff cutoffs limits rows_needed {REPORT}",
        "Why": f"gaps {REPORT}",
    },
    reductions: {
        "Alternatives": f"candidates_ load write {REPORT}",
        "MinimaxClassifier": f"{MINIMAX} {CLASSIFIER}",
        "MinimaxRegressor": MINIMAX,
        "PolicyClassifier": CLASSIFIER,
        "PolicyMoment": "",
        "TrainingWarning": "",
        "search_alternatives": "",
        "tradeoff": "",
    },
}
# What scikit-learn adds to an estimator, and what fairlearn asks of a moment.
THEIRS = re.compile(r"set_\w+_request")
OF_A_MOMENT = "bound default_objective define gamma index load_data pos_basis project_lambda"


def members(public):
    classes = [own for own in getattr(public, "__mro__", ()) if "fairpolicy" in own.__module__]
    names = {name for own in classes for name in [*vars(own), *own.__annotations__]}
    if public is reductions.PolicyMoment:
        names -= {*OF_A_MOMENT.split(), "signed_weights"}
    return {name for name in names if name[0] != "_" and not THEIRS.fullmatch(name)}


@pytest.mark.parametrize("home", PUBLIC, ids=lambda home: home.__name__)
def test_the_public_names_are_those_listed(home):
    found = {name: members(getattr(home, name)) for name in home.__all__}
    assert found == {name: set(listed.split()) for name, listed in PUBLIC[home].items()}


def test_the_manual_names_each_as_code():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    manual = "".join(page.read_text(encoding="utf-8") for page in pages)
    code = re.findall(r"```.*?```|`[^`\n]+`", manual, re.DOTALL)
    listed = " ".join(f"{name} {own}" for names in PUBLIC.values() for name, own in names.items())
    assert set(listed.split()) - set(re.findall(r"\w+", " ".join(code))) == set()
