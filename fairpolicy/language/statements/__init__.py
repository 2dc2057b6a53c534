"""The statements of the language, one object each.

To add a statement, list its rule among the statements of `grammar/policy.lark`, give `TypedPolicy`
a field for it, and list its `Statement` in the table here. `compile` turns the written clause into
the field's value, and `say` puts that into English. `fmt`, the digest, `explain`, hover, the
reports' terms and the sentences of `diff` follow from those. A statement that acts on rows also
goes into `tests/reference/naive_rows.py`, and one that cannot stand with another gets a row in
`language/combinations.py`.
"""

from typing import Any

from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.statements import settings
from fairpolicy.language.statements.allowing import Allowance
from fairpolicy.language.statements.base import Day, Section, Statement
from fairpolicy.language.statements.definitions import Definition, Objective, OwnMetric
from fairpolicy.language.statements.examples import Example
from fairpolicy.language.statements.excluding import Exclude
from fairpolicy.language.statements.groups import Groups, Within
from fairpolicy.language.statements.ignoring import IgnoreGroups, IgnoreStrata, IgnoreUnknown
from fairpolicy.language.statements.inputs import Baseline, Decision, Outcome, Weigh
from fairpolicy.language.statements.monitoring import Monitor
from fairpolicy.language.statements.rules import Rule
from fairpolicy.language.statements.sampling import Cluster, Estimate
from fairpolicy.language.statements.values import Expect, Merge, Period, Split
from fairpolicy.language.statements.waivers import Waiver

# They compile in this order, so each can read those before it, and are explained in it.
_TABLE: list[Statement[Any]] = [
    settings.Syntax(),
    Groups(),
    Within(),
    Merge(),
    Split(),
    Period(),
    Rule(),
    Expect(),
    Exclude(),
    IgnoreGroups(),
    IgnoreStrata(),
    IgnoreUnknown(),
    settings.Confidence(),
    Definition(),
    OwnMetric(),
    Objective(),
    Outcome(),
    Decision(),
    Baseline(),
    Weigh(),
    Cluster(),
    Estimate(),
    Waiver(),
    Allowance(),
    settings.Title(),
    settings.Version(),
    settings.Owner(),
    settings.Review(),
    Example(),
    Monitor(),
]
STATEMENTS = {statement.rule: statement for statement in _TABLE}


def in_section(section: Section) -> list[Statement[Any]]:
    return [statement for statement in _TABLE if statement.section is section]


def terms(policy: TypedPolicy, today: Day) -> list[str]:
    """The statements that shape every verdict, in the sentences that each report repeats."""
    shown = [
        statement for section in Section for statement in in_section(section) if statement.is_term
    ]
    return [sentence for statement in shown for sentence in statement.sentences(policy, today)]
