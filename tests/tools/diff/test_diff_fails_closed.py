"""`diff` proves nothing of a part that it has never seen, or of a loosening in disguise."""

from dataclasses import field, fields, make_dataclass, replace

import pandas as pd
import pytest

import fairpolicy
from fairpolicy import FairPolicyError
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.expressions import Node
from fairpolicy.tools.diff import counterexamples
from fairpolicy.tools.diff.difference import difference_between
from fairpolicy.tools.diff.proposing import propose
from fairpolicy.tools.diff.strictness import is_as_strict

TEXT = """policy "p" version 1.0.0 groups age split age into "a" < 25 <= "b" expect age in "a", "b"
    ignore groups where size < 30 because "x" ignore unknown because "x"
    require r: max(tpr) <= 0.9 waive r until 2001-01-01 because "x" """


@pytest.fixture(autouse=True)
def short_search(monkeypatch):
    monkeypatch.setattr(counterexamples, "MOST_CHECKS", 5)


def extended(part, value):
    """The same part, of a class with one more field."""
    extra = [("novel", int, field(default=0))]
    kind = make_dataclass(
        type(part).__name__, extra, bases=(type(part),), frozen=True, eq=not isinstance(part, Node)
    )
    return kind(**{f.name: getattr(part, f.name) for f in fields(part) if f.init}, novel=value)


def with_novelty(part, path, value):
    if isinstance(part, tuple):
        return (with_novelty(part[0], path, value),)
    if not path:
        return extended(part, value)
    return replace(part, **{path[0]: with_novelty(getattr(part, path[0]), path[1:], value)})


@pytest.mark.parametrize("level", ["require", "warn"])
@pytest.mark.parametrize(
    "path",
    [
        "",
        *"rules splits expects waivers ignore_groups ignore_unknown rules.condition".split(),
        "rules.condition.left",
        "rules.condition.left.operands",
        "rules.condition.right",
    ],
)
def test_a_field_that_diff_has_never_seen(path, level):
    plain = compile_policy(TEXT.replace("require", level))
    one, two = (with_novelty(plain, path.split(".") if path else [], value) for value in (1, 2))
    for old, new in [(plain, one), (one, plain), (one, two)]:
        found = difference_between(old, new).to_dict()
        assert found["change"] == "unknown"
        assert not found["never_looser"] and not found["never_stricter"]
        assert "no proof has changed: `novel`" in found["changes"][0]["sentence"]
    same = difference_between(one, one)
    assert (same.change, same.sentences) == ("equivalent", ())


def test_nothing_is_proved_across_such_a_field():
    loose, tight = compile_policy(TEXT), compile_policy(TEXT.replace("0.9", "0.8"))
    assert is_as_strict(tight, loose)
    path = ["rules", "condition", "left"]
    assert not is_as_strict(with_novelty(tight, path, 1), with_novelty(loose, path, 1))


def test_propose_then_demands_a_major_version(tmp_path):
    path = tmp_path / "p.fair"
    propose(compile_policy(TEXT), path)
    with pytest.raises(FairPolicyError, match=r"write `version 2\.0\.0`"):
        propose(extended(compile_policy(TEXT.replace("1.0.0", "1.1.0")), 1), path)


SMALL = 'syntax 2 groups g ignore groups where size < 30 because "x" require size >= 30 '
EXCLUDING = """syntax 2 groups g exclude rows where status in "out" up to 30% because "x"
    ignore unknown up to 20% because "x" require selection_rate > 0.5 """
SURE = "groups g confidence 95% require selection_rate < 0.1" + " or selection_rate >= 0.568"
PEOPLE = [("a", 1, 600, "in"), ("a", 0, 400, "in")]


@pytest.mark.parametrize(
    ("old", "new", "more"),
    [
        # Alone, the rule on sizes sees the 5 people of b. In an `and` with a rate, it does not.
        (
            SMALL + "require selection_rate > 0.5",
            SMALL + "and selection_rate > 0.5",
            [("b", 1, 5, "in")],
        ),
        # All 5 of b are excluded. Once b is not expected, they are 5 of 25 with no group.
        (EXCLUDING, EXCLUDING + 'expect g in "a"', [("b", 1, 5, "out"), ("", 1, 20, "in")]),
        # The exact lower limit of 600 in 1,000 is 0.569 at a risk of 5%/2, and 0.566 at 5%/3.
        (SURE + " or selection_rate >= 0.568", SURE, []),
        # A check takes the difference for 0. As floats leave it, the limit would be 0.666.
        (
            "groups g require selection_rate >= 0.62",
            "groups g require selection_rate >= (0.1 + 0.2 - 0.3) * 1.2e16",
            [],
        ),
    ],
)
def test_a_loosening_is_not_proved_harmless(old, new, more):
    table = pd.DataFrame(PEOPLE + more, columns=["g", "y_pred", "n", "status"])
    old, new = fairpolicy.parse(old), fairpolicy.parse(new)
    assert [own.check(table, count="n").passed for own in (old, new)] == [False, True]
    assert not fairpolicy.diff(old, new).to_dict()["never_looser"]


def test_a_spelling_that_unpairs_the_baseline_has_other_limits_and_is_not_proved_the_same():
    text = "syntax 2 groups g confidence 95% require max({}) - baseline(max(tpr, fpr)) <= 0.1"
    text += ' allow baseline_is_model because "x"'
    paired, unpaired = (fairpolicy.parse(text.format(own)) for own in ("tpr, fpr", "fpr, tpr"))
    # The models agree on everybody. Each rate alone is 50 of 100, with limits 0.1 from it.
    decisions = [0, 1] * 100
    table = pd.DataFrame({"g": "a", "y_true": [0, 0, 1, 1] * 50, "y_pred": decisions})
    table["y_baseline"] = decisions
    assert [own.check(table).passed for own in (unpaired, paired)] == [False, True]
    assert not fairpolicy.diff(unpaired, paired).to_dict()["never_looser"]


def test_a_column_is_not_the_built_in_metric_of_its_name():
    column = compile_policy("groups g metric `baseline(tpr)` require `baseline(tpr)` > 0.5")
    assert not is_as_strict(compile_policy("syntax 2 groups g require baseline(tpr) > 0.5"), column)


@pytest.mark.parametrize("setting", [{"pos_label": 0}, {"sizes": pd.Series({"a": 1, "b": 2})}])
def test_a_setting_without_data_is_refused(setting):
    with pytest.raises(FairPolicyError, match="no effect without data"):
        fairpolicy.diff("four-fifths", "four-fifths", **setting)
