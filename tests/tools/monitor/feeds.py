"""Weekly tables of counts, and a policy that watches them."""

import datetime

import pandas as pd

import fairpolicy

START = datetime.date(2026, 1, 5)  # the Monday of 2026-W02
HEAD = "syntax 2 groups sex confidence 95% monitor day by week from 2026-01-05 until 2027-01-03 "
GAP = "require gap: max(one_vs_all(selection_rate)) <= 0.1 "
FAIR = {"female": (1000, 2000), "male": (1000, 2000)}
UNFAIR = {"female": (400, 2000), "male": (1000, 2000)}


def monday(week):
    return START + datetime.timedelta(7 * week)


def feed(weeks, **columns):
    """Each week gives (selected, people) by group. Half of each kind have a positive outcome."""
    rows = [
        {"day": str(monday(at)), "sex": sex, "y_pred": y_pred, "y_true": y_true, "n": people}
        for at, week in enumerate(weeks)
        for sex, (selected, of) in week.items()
        for y_pred, count in ((1, selected), (0, of - selected))
        for y_true, people in ((1, count // 2), (0, count - count // 2))
    ]
    return pd.DataFrame(rows).astype({"y_true": "Int64"}).assign(**columns)


def watch(data, weeks, text=GAP, head=HEAD, **settings):
    """After that many weeks."""
    policy = fairpolicy.parse(head + text)
    return policy.monitor(data, as_of=monday(weeks), **{"count": "n"} | settings)


def verdicts(result):
    """A letter a period."""
    return "".join(own["verdict"][0] for own in result.to_dict()["periods"])


def last(result):
    return result.to_dict()["periods"][-1]["rules"]
