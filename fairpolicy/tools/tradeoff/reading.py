"""Reads a table for a trade-off: its scores at every cut-off, and its decisions as they stand."""

from dataclasses import replace
from typing import NamedTuple

from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, UnreachableError
from fairpolicy.inputs.reading import has_column
from fairpolicy.inputs.roles import Roles, roles_of
from fairpolicy.inputs.score_grid import MOST_CUTOFFS, ScoreSweep, read_bins
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.source import Source
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.inputs.tabulate.pipeline import classified_table
from fairpolicy.judge.scope import reads
from fairpolicy.judge.variants import can_cumulate
from fairpolicy.language.model import Objective, TypedPolicy
from fairpolicy.language.names import AnyOf
from fairpolicy.language.rows import Cutoffs, EachClass, Rank
from fairpolicy.tools.tradeoff.settings import FEWEST_ERRORS, needs_for, with_objective

# Some sums cannot be cumulated, so each cut-off is judged alone, and clusters take a query each.
_MOST_ALONE, _MOST_QUERIES = 100, 20
_MOST_CELLS_IN_ALL = 1_000_000


class Scores(NamedTuple):
    sweep: ScoreSweep
    objective: Objective | None


def read_scores(
    source: Source, policy: TypedPolicy, layout: Layout, settings: Settings
) -> Scores | None:
    """None if there is no score, or no rule that a cut-off could move."""
    when = _cutoffs_of(source, policy, settings)
    if when is None or not any(reads(rule.condition, "y_pred") for rule in policy.rules):
        return None

    def read(objective: Objective | None) -> Scores:
        needs = needs_for(policy, objective)
        roles = _by_score(policy, needs, settings)
        bins = read_bins(source, policy, with_objective(layout, objective), needs, roles, when)
        return Scores(ScoreSweep(bins, when, _most_cutoffs(policy, bins)), objective)

    if policy.objective or any(reads(metric, "y_true") for metric in policy.metrics):
        return read(policy.objective or FEWEST_ERRORS)
    # Outcomes that the policy does not read may cost no row and stop no run.
    outcome = policy.whens.get("y_true")
    if outcome or settings.y_true or has_column(source, "y_true"):
        try:
            scores = read(FEWEST_ERRORS)
            if scores.sweep.classified.validated.is_measured.all():
                return scores
        except UnreachableError:
            raise
        except DataError:
            return read(None)
    return read(None)


def read_decisions(
    source: Source, policy: TypedPolicy, layout: Layout, settings: Settings
) -> Classified:
    needs = Needs(policy.metrics, policy.reads_spread)
    return classified_table(source, policy, layout, needs, roles_of(policy, needs, settings))


def has_decisions(source: Source, policy: TypedPolicy, settings: Settings) -> bool:
    is_named = "y_pred" in policy.whens or settings.y_pred or settings.selected
    return bool(is_named) or has_column(source, "y_pred")


def _cutoffs_of(source: Source, policy: TypedPolicy, settings: Settings) -> Cutoffs | None:
    """The form that a cut-off takes, with today's if there is just one."""
    when = policy.whens.get("y_pred")
    if isinstance(when, Cutoffs):
        return when if len(when.values) == 1 else replace(when, values=())
    if policy.lists:
        return None
    if isinstance(when, Rank):
        return Cutoffs(when.column, "<=" if when.low_is_good else ">=", ())
    if settings.threshold is not None:
        return Cutoffs(settings.y_score or "y_score", ">=", (settings.threshold,))
    if isinstance(when, EachClass) or settings.selected:
        return None
    if settings.y_score or has_column(source, "y_score"):
        return Cutoffs(settings.y_score or "y_score", ">=", ())
    return None


def _by_score(policy: TypedPolicy, needs: Needs, settings: Settings) -> Roles:
    if isinstance(policy.whens.get("y_pred"), Cutoffs | Rank):
        return roles_of(policy, needs, settings)
    undecided = replace(policy, decision=None)
    threshold = 0.0 if settings.threshold is None else settings.threshold
    return roles_of(undecided, needs, replace(settings, y_pred=None, threshold=threshold))


def _most_cutoffs(policy: TypedPolicy, bins: Classified) -> int:
    if policy.cluster or policy.pair:
        return _MOST_QUERIES
    has_subgroups = any(isinstance(each, AnyOf) for each in bins.plan.layout.groupings)
    cumulates = all(map(can_cumulate, bins.plan.needs.metrics))
    is_alone = policy.estimate or policy.controls or has_subgroups or not cumulates
    by_size = max(_MOST_QUERIES, _MOST_CELLS_IN_ALL // len(bins.coding.codes))
    return min(_MOST_ALONE if is_alone else MOST_CUTOFFS + 3, by_size)
