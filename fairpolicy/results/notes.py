"""What a reader of a result should know beyond its verdicts."""

import datetime
from collections.abc import Iterator

import numpy as np

from fairpolicy.cells.needs import Needs
from fairpolicy.errors import counted, listing, printable
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.scope import Scope
from fairpolicy.language.catalog import is_built_in
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.statements.rules import empty_limits
from fairpolicy.measures.sums import Statistic
from fairpolicy.results.wording import scope_text


def notes_on(judgement: Judgement) -> Iterator[str]:
    policy = judgement.policy
    yield from judgement.dataset.notes
    if not judgement.required:
        yield "The policy has no `require`, so it reports scores and decides nothing."
    yield from overdue_review(policy, judgement.day)
    for scope in judgement.scopes:
        yield from _ignored_people(scope, judgement.cells.people)
    for rule in policy.rules:
        for _, problem, _ in empty_limits(rule):
            yield f"In {printable(rule.name)}, {printable(problem)}."
    yield from _lone_groups(judgement)
    yield from _binned_scores(judgement)
    yield from _unused_attributes(judgement)
    if any(ruling.obstacles for ruling in judgement.rulings) and is_built_in(policy):
        yield "To add a line to a built-in policy, copy it first: fairpolicy list NAME > mine.fair"


def overdue_review(policy: TypedPolicy, day: datetime.date) -> Iterator[str]:
    if policy.review_by and policy.review_by < day:
        yield f"The policy was due for review by {policy.review_by}."


def _ignored_people(scope: Scope, people: int | None) -> Iterator[str]:
    """Many small groups can add up to many people."""
    groups = sum(map(bool, scope.reasons()))
    if not (groups and people):
        return
    ignored = scope.ignored_people()
    # The people of an ignored subgroup may all be judged in other subgroups.
    if ignored or not scope.panel.overlaps:
        who = f"{counted(ignored, 'person', 'people')} ({ignored / people:.1%})"
        where = scope_text(scope.panel.grouping, {})
        yield f"By {where}, the policy ignores {who} in {counted(groups, 'group')}."


def _lone_groups(judgement: Judgement) -> Iterator[str]:
    places = [
        scope_text(scope.panel.grouping, scope.panel.strata[stratum])
        for scope in judgement.scopes
        for stratum in np.flatnonzero(np.bincount(scope.panel.stratum_of) == 1)
    ]
    if places:
        yield f"There is only one group by {listing(places, 5)}."


def _binned_scores(judgement: Judgement) -> Iterator[str]:
    if judgement.cells.is_binned and Needs(judgement.policy.metrics, spread=False).ranks:
        errors = (scope.panel.total(Statistic("binning_error")) for scope in judgement.scopes)
        worst = max(by_group.max(initial=0) for by_group in errors)
        yield (
            f"Scores were counted in bins, so a group's AUC may be off by up to {worst:.2g}. "
            "The verdicts allow for that."
        )


def _unused_attributes(judgement: Judgement) -> Iterator[str]:
    policy = judgement.policy
    grouped = grouping_key(judgement.layout.attributes)
    attributes_by_verb = {
        "splits": [split.attribute for split in policy.splits]
        + [period.attribute for period in policy.periods],
        "merges": [merge.attribute for merge in policy.merges if merge.into],
    }
    for verb, attributes in attributes_by_verb.items():
        for name in dict.fromkeys(attributes):
            if match_key(name) not in grouped:
                yield f"The policy {verb} {printable(name)}, but nothing was grouped by it."
