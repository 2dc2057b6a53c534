"""A rule on estimated groups, which is judged under both estimates."""

import numpy as np

from fairpolicy._arrays import Ints
from fairpolicy.judge.logic import UNSETTLED
from fairpolicy.language.expressions import Condition, Inequality
from fairpolicy.language.units import unit_of
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import FAIL, PASS, Finding

DISAGREE = (
    "The two lie on opposite sides of the limit, so more rows are unlikely to settle it. Recorded "
    "groups, or sharper chances, would."
)
_VERBS: dict[str, str] = {PASS: "passes", FAIL: "fails"}


def agreed(verdicts: Ints, *others: Ints) -> Ints:
    return np.where(np.all([own == verdicts for own in others], axis=0), verdicts, UNSETTLED)


def both_estimates(condition: Condition, linear: Finding, weighted: Finding) -> str:
    ours, theirs = (_VERBS.get(own.verdict, "is not settled") for own in (linear, weighted))
    value = ""
    if isinstance(condition, Inequality):
        style = Style(unit_of(condition.left)).telling_apart([(weighted.value, weighted.limit)])
        value = f", with {style(weighted.value)},"
    return (
        f"The groups are estimated. Under the linear estimate, which is shown, it {ours}; under "
        f"the weighted one{value} it {theirs}."
    )
