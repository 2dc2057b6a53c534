import pytest

from tests.reference import recorded

BATCHES = list(recorded.recorded_batches())


@pytest.mark.parametrize("number", range(0, len(BATCHES), 10))
def test_no_verdict_moves_toward_a_pass_and_figures_change_only_for_a_reason(number):
    for text, expected in BATCHES[number]["cases"][::3]:
        found = recorded.answer(BATCHES[number], text)
        assert recorded.compared(BATCHES[number], expected, found)[1] == [], text


def test_a_caution_asks_nothing_of_a_frame_whose_strata_are_all_ignored():
    text, expected = BATCHES[0]["cases"][2]
    assert list(recorded.differences(expected, recorded.answer(BATCHES[0], text))) == []


@pytest.mark.parametrize("weights", [[1], [0]])
@pytest.mark.parametrize("before", ["fail", "inconclusive"])
def test_a_move_to_a_pass_is_a_breach_whatever_the_reason(before, weights):
    batch = {"way": "table", "settings": {"sample_weight": "w"}, "table": {"w": weights}}
    rule = {"name": "r", "level": "warn", "grouping": ["a"], "stratum": {}, "reason": ""}
    rule |= {"parts": []}
    rest = {"groups": [], "evidence": {"data": {}, "settings": {}}}
    old, new = ({"verdict": v, "rules": [rule | {"verdict": v}], **rest} for v in (before, "pass"))
    assert recorded.compared(batch, old, new)[1][:2] == [
        f"r ['a'] {{}}: {before} became pass",
        f"the policy: {before} became pass",
    ]
