"""Each engine takes the time off a date, so that instants do not come back one by one."""

import pytest

import fairpolicy
from fairpolicy.inputs.tabulate import aggregate

POLICY = fairpolicy.parse("""syntax 2 groups d split d by month require size >= 1
    exclude rows where d < 2026-01-31 up to 90% because "x"
""")
FEBRUARY = 20_485 * 86_400  # 56 years with 14 leap days, and January
SECONDS = [FEBRUARY - 86_401, *range(FEBRUARY - 20, FEBRUARY + 30)]


def times(*days):
    return [
        f"{day} 9:{at:02}"
        for day, count in zip(days, (1, 20, 30), strict=True)
        for at in range(count)
    ]


@pytest.mark.parametrize(
    ("cells", "form"),
    [
        (SECONDS, "%s"),
        ([second + 0.5 for second in SECONDS], "%s"),
        (list(map(str, SECONDS)), "%s"),
        (times("1/30/2026", "1/31/2026", "2/1/2026"), "%m/%d/%Y"),
        ([f"{time}:00 UTC" for time in times("2026-01-30", "2026-01-31", "2026-02-01")], None),
    ],
    ids=["integers", "floats", "text", "american", "utc"],
)
def test_instants_come_back_as_days(frame, monkeypatch, cells, form):
    monkeypatch.setattr(aggregate, "MAX_BUCKETS", 4)
    result = POLICY.check(frame({"d": [*cells, None]}), date_format=form).to_dict()
    assert {row["group"][0]: row["size"] for row in result["groups"]} == {
        "2026-01": 20,
        "2026-02": 30,
    }
    assert (result["excluded"][0]["rows"], result["unknown"][0]["rows"]) == (1, 1)
