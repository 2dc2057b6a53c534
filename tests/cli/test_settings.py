"""The settings object, the keywords of `Policy.check` and the flags are one list."""

import dataclasses
import inspect

import pandas as pd
import pytest

import fairpolicy
from fairpolicy.cli import cli
from fairpolicy.inputs.settings import ROLES, TYPES, Settings

NAMES = [field.name for field in dataclasses.fields(Settings)]
KEYWORDS = inspect.signature(fairpolicy.Policy.check).parameters
POLICY = fairpolicy.parse("groups g require min(selection_rate) >= 0.1")
TABLE = pd.DataFrame({"g": list("aabb"), "y_pred": [1, 0, 1, 0]})


def test_every_keyword_of_check_is_a_setting_or_says_nothing_about_a_table():
    others = {"self", "data", "sizes", "curves", "as_of", "board"}
    assert [name for name in KEYWORDS if name not in others] == NAMES
    assert Settings.among({name: KEYWORDS[name].default for name in NAMES}) == Settings()
    assert all(name in fairpolicy.Policy.check.__doc__ for name in NAMES)


@pytest.mark.parametrize("name", ["check", "compare", "diff", "explain"])
def test_every_setting_is_a_flag_with_the_same_default(name):
    command = cli.get_command(None, name)
    flags = command.make_context(name, ["a", "b"][: 1 if name == "explain" else 2]).params
    assert set(NAMES) <= set(flags)
    assert all(option.help for option in command.params if option.name in NAMES)
    if name != "compare":  # which takes a column of decisions or scores for each model
        assert Settings.among(flags) == Settings()


def test_flags_become_the_settings_that_the_keywords_do():
    words = "p d --threshold 0 --sensitive-features a,b --control-features c --column sex=Gender"
    flags = cli.get_command(None, "check").make_context("check", words.split()).params
    keywords = {"sensitive_features": ["a", "b"], "control_features": "c", "threshold": 0}
    settings = Settings.among(keywords | {"columns": {"sex": "Gender"}})
    assert Settings.among(flags) == settings
    assert settings.given() == ["threshold", "sensitive_features", "control_features", "columns"]
    assert ROLES[:3] == ("y_true", "y_pred", "y_score")


@pytest.mark.parametrize("setting", ["pos_label", "threshold"])
def test_a_setting_of_zero_is_not_taken_for_none(setting):
    result = POLICY.check(TABLE)
    with pytest.raises(fairpolicy.DataError, match=f"{setting}= would have no effect"):
        fairpolicy.compare(POLICY, {"a": result, "b": result}, **{setting: 0})


def test_a_scorer_refuses_a_bad_setting_before_any_search():
    with pytest.raises(fairpolicy.DataError, match="not a finite number"):
        POLICY.scorer(threshold=float("nan"))


SINGLE = [name for name in NAMES if TYPES[name] in (object, str | None, float | None)]


@pytest.mark.parametrize("command", ["check p d", "compare p d", "diff p q", "explain p"])
@pytest.mark.parametrize("name", [*SINGLE, "as_of"])
def test_one_setting_with_two_values_is_refused(cli, command, name):
    flag, values = f"--{name.replace('_', '-')}", ".," if name == "decimal" else "12"
    ran = cli(*command.split(), flag, values[0], f"{flag}={values[1]}")
    is_a_model = command.startswith("compare") and name in {"y_pred", "y_score"}
    assert ran.code == 2
    assert (f"{flag} takes one value" in ran.err) != is_a_model


@pytest.mark.parametrize(
    "line",
    [
        "check p d --board a --board b",
        "verify p --board a --board b",
        "diff p q --data a --data b",
        "explain p --data a --data b",
        "compare p d --baseline a --baseline b",
        "check p d --column sex=a --column sex=b",
    ],
)
def test_two_inputs_in_the_place_of_one_are_refused(cli, line):
    ran = cli(*line.split())
    assert ran.code == 2
    assert 'was given "a" and "b"' in ran.err


def test_a_value_may_be_repeated():
    words = "p d --threshold .5 --threshold 0.50 --column a=b --column a=b"
    flags = cli.get_command(None, "check").make_context("check", words.split()).params
    assert Settings.among(flags) == Settings(threshold=0.5, columns={"a": "b"})
