"""Finds the column for each thing that a policy and the settings name."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, option, quoted
from fairpolicy.inputs.headings import find_heading, heading_key
from fairpolicy.inputs.roles import Roles
from fairpolicy.inputs.settings import ONE_EACH, ROLES, Settings
from fairpolicy.language.metrics import METRICS

_MEANINGS = {
    "y_true": "the true labels",
    "y_pred": "the predictions",
    "y_score": "the scores",
    "y_baseline": "the baseline model's decisions",
}
_FOR_A_FUNCTION = (
    "; a function goes in metrics= of policy.frame, check_model or a scorer, and cannot be trained"
)


@dataclass(frozen=True)
class Columns:
    """The data's own column names: by role, attribute, own metric and a statement's name."""

    roles: dict[str, str]
    attributes: dict[str, str]
    own_columns: dict[str, str]
    named: dict[str, str]

    @property
    def read(self) -> dict[str, str]:
        return self.named | self.roles | self.attributes | self.own_columns

    @property
    def measured(self) -> list[str]:
        """The columns of outcomes, decisions, scores and the policy's own metrics."""
        return [*(self.roles[r] for r in _MEANINGS if r in self.roles), *self.own_columns.values()]


def wanted_columns(attributes: Sequence[str], needs: Needs, roles: Roles) -> list[str]:
    """The names to look for, before the data's own are known."""
    wanted = [
        *map(roles.column_for, attributes),
        *map(roles.measured_column_for, needs.own_columns),
        *map(roles.column_for, roles.named),
        *(getattr(roles.settings, role) or role for role in _needed_roles(needs, roles)),
    ]
    return [name for name in wanted if name != ONE_EACH]


def purpose_of(attribute: str, controls: Sequence[str]) -> str:
    return "the policy's " + ("`controlling for`" if attribute in controls else "groups")


def find_columns(
    available: Sequence[str], name: str, attributes: Sequence[str], needs: Needs, stated: Roles
) -> Columns:
    """`available` are the headings of the table that is called `name`."""

    def find_named(ours: str, purpose: str, theirs: str = "") -> str:
        fix = f'name the column with --column {ours}=NAME (columns={{"{ours}": …}} in Python)'
        if any(each.name == ours and not each.kind.is_computed for each in needs.metrics):
            fix += _FOR_A_FUNCTION
        return find_heading(available, theirs or stated.column_for(ours), name, purpose, fix)

    roles = _find_roles(available, name, needs, stated)
    _refuse_shared_roles(roles)
    grouped = {
        attribute: find_named(attribute, purpose_of(attribute, stated.controls))
        for attribute in attributes
    }
    _refuse_shared_attributes(grouped, roles.get("y_pred"), stated.controls)
    own_columns = {
        metric: find_named(metric, "the policy's own metric", stated.measured_column_for(metric))
        for metric in needs.own_columns
    }
    named = {
        column: find_named(column, f"the policy's {statement}")
        for column, statement in stated.named.items()
    }
    _refuse_renames_that_join(own_columns)
    columns = Columns(roles, grouped, own_columns, named)
    for ours in stated.joining:
        if named[ours] in columns.measured:
            raise DataError(
                f"the column {quoted([named[ours]])} is measured, so it cannot also say which rows "
                f"belong together for {stated.named[ours]}",
                f"name the column of identifiers with --column {ours}=NAME",
            )
    return columns


def _refuse_renames_that_join(own_columns: dict[str, str]) -> None:
    """With `errors` read from the column of `words`, every group's ratio would be 1."""
    meaning_of: dict[str, str] = {}
    for ours, column in own_columns.items():
        first = meaning_of.setdefault(column, ours)
        if heading_key(first) != heading_key(ours):
            raise DataError(
                f"the column {quoted([column])} would stand for both {quoted([first, ours])}",
                "give each of them its own column",
            )


def _find_roles(
    available: Sequence[str], table: str, needs: Needs, stated: Roles
) -> dict[str, str]:
    """A column that the caller names must exist, even if the policy does not need it."""
    settings = stated.settings
    needed = _needed_roles(needs, stated)
    roles = {}
    for role in ROLES:
        given = getattr(settings, role)
        if role == "count" and given == ONE_EACH and ONE_EACH not in available:
            continue
        if role not in needed and not given:
            continue
        if role == "y_score" and not given and _goes_by_prediction(available, needs, stated):
            given = settings.y_pred or "y_pred"
        reader = needs.reader_of(role)
        purpose = f"{_MEANINGS[role]}, which `{reader.name}` needs" if reader else role
        fix = f"name the column with {option(role)}"
        if role == "y_pred" and not given:
            fix += ", or give scores and a threshold, or --count and --selected"
        column = find_heading(available, given or role, table, purpose, fix)
        if role in needed:
            roles[role] = column
    return roles


def _goes_by_prediction(available: Sequence[str], needs: Needs, roles: Roles) -> bool:
    """`mean_error` reads the predictions of a model that has no scores."""
    readers = {metric.kind for metric in needs.metrics if "y_score" in metric.kind.inputs}
    if readers != {METRICS["mean_error"]} or roles.by_score:
        return False
    return heading_key("y_score") not in map(heading_key, available)


def _refuse_shared_roles(roles: dict[str, str]) -> None:
    baseline = roles.get("y_baseline")
    if baseline and baseline in map(roles.get, ("y_true", "y_pred", "y_score", "selected")):
        raise DataError(
            f"the column {quoted([baseline])} would stand for the baseline, and also for the model "
            "or the outcome",
            f"name the baseline model's own decisions with {option('y_baseline')}",
        )
    if "y_true" in roles and roles["y_true"] == roles.get("y_score"):
        raise DataError(
            f"the column {quoted([roles['y_true']])} would stand for both outcomes and scores",
            f"name the model's own scores with {option('y_score')}",
        )


def _refuse_shared_attributes(
    grouped: dict[str, str], decisions: str | None, controls: Sequence[str]
) -> None:
    for control in controls:
        if decisions is not None and grouped.get(control) == decisions:
            raise DataError(
                f"the policy controls for {quoted([control])}, which is the column of decisions, "
                "so no layer could show a gap",
                "control for what was known before the decision",
            )
    for column in grouped.values():
        sharing = [attribute for attribute in grouped if grouped[attribute] == column]
        if len(sharing) > 1:
            raise DataError(
                f"the column {quoted([column])} would stand for both {quoted(sharing)}",
                "give each attribute its own column",
            )


def _needed_roles(needs: Needs, roles: Roles) -> list[str]:
    settings = roles.settings
    needs = roles.settled(needs)
    read = needs.numbers | needs.classes
    if roles.by_score and "y_pred" in needs.classes:
        if settings.y_pred and "y_pred" not in needs.numbers:
            raise DataError(
                "both decisions (y_pred) and a threshold were given",
                f"a threshold makes decisions from {option('y_score')}; give one or the other",
            )
        read = needs.numbers | (needs.classes - {"y_pred"}) | {"y_score"}
    if settings.selected:
        _check_selected(needs, settings)
        read -= {"y_pred"}
    optional = {role for role in ("sample_weight", "count", "selected") if getattr(settings, role)}
    return [role for role in ROLES if role in read | optional]


def _check_selected(needs: Needs, settings: Settings) -> None:
    lead = f"{option('selected')} counts the positive decisions"
    if settings.count in (None, ONE_EACH):
        raise DataError(f"{lead} among a row's people", f"name those with {option('count')}")
    if settings.y_pred or settings.threshold is not None:
        raise DataError(f"{lead}, and other decisions were given too", "give one or the other")
    if "y_pred" in needs.numbers:
        problem = f"{lead}, and the policy reads predictions as numbers"
        raise DataError(problem, f"name their column with {option('y_pred')}")
