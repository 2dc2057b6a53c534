"""The statements of the language, one object each. docs/architecture.md says how to add one."""

from dataclasses import replace
from typing import Any

from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.statements import settings
from fairpolicy.language.statements.allowing import AllowanceStatement
from fairpolicy.language.statements.base import Day, Section, Statement
from fairpolicy.language.statements.definitions import (
    DefinitionStatement,
    ObjectiveStatement,
    OwnMetricStatement,
)
from fairpolicy.language.statements.examples import ExampleStatement
from fairpolicy.language.statements.excluding import ExcludeStatement
from fairpolicy.language.statements.groups import GroupsStatement, WithinStatement
from fairpolicy.language.statements.ignoring import (
    IgnoreGroupsStatement,
    IgnoreStrataStatement,
    IgnoreUnknownStatement,
)
from fairpolicy.language.statements.inputs import (
    BaselineStatement,
    DecisionStatement,
    OutcomeStatement,
    WeighStatement,
)
from fairpolicy.language.statements.monitoring import MonitorStatement
from fairpolicy.language.statements.rules import RuleStatement
from fairpolicy.language.statements.sampling import (
    ClusterStatement,
    EstimateStatement,
    PairStatement,
)
from fairpolicy.language.statements.values import (
    ExpectStatement,
    MergeStatement,
    PeriodStatement,
    SplitStatement,
)
from fairpolicy.language.statements.waivers import WaiverStatement
from fairpolicy.language.statements.words import DirectionStatement, RowNounStatement

# They compile in this order, so each can read those before it, and are explained in it.
_TABLE: list[Statement[Any]] = [
    settings.SyntaxStatement(),
    GroupsStatement(),
    WithinStatement(),
    MergeStatement(),
    SplitStatement(),
    PeriodStatement(),
    RuleStatement(),
    ExpectStatement(),
    ExcludeStatement(),
    IgnoreGroupsStatement(),
    IgnoreStrataStatement(),
    IgnoreUnknownStatement(),
    settings.ConfidenceStatement(),
    DefinitionStatement(),
    OwnMetricStatement(),
    ObjectiveStatement(),
    OutcomeStatement(),
    DecisionStatement(),
    BaselineStatement(),
    WeighStatement(),
    DirectionStatement(),
    RowNounStatement(),
    ClusterStatement(),
    PairStatement(),
    EstimateStatement(),
    WaiverStatement(),
    AllowanceStatement(),
    settings.TitleStatement(),
    settings.VersionStatement(),
    settings.OwnerStatement(),
    settings.ReviewStatement(),
    ExampleStatement(),
    MonitorStatement(),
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


def without_labels(policy: TypedPolicy) -> TypedPolicy:
    """The policy without the statements that decide no verdict."""
    blank = TypedPolicy(policy.document)
    idle = (statement.field for statement in _TABLE if not statement.decides_verdicts)
    return replace(policy, **{field: getattr(blank, field) for field in idle})
