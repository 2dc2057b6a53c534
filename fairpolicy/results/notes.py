"""What a reader of a result should know beyond its verdicts."""

from collections.abc import Iterator

import numpy as np

from fairpolicy.cells.needs import Needs
from fairpolicy.errors import counted, listing, printable
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.scope import Scope
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.statements.rules import empty_limits
from fairpolicy.measures.sums import Statistic
from fairpolicy.results.wording import scope_text


def notes_on(judgement: Judgement) -> Iterator[str]:
    policy, cells, panels = judgement.policy, judgement.cells, [s.panel for s in judgement.scopes]
    yield from judgement.dataset.notes
    if not judgement.required:
        yield "The policy has no `require`, so it reports scores and decides nothing."
    if policy.review_by and policy.review_by < judgement.day:
        yield f"The policy was due for review by {policy.review_by}."
    for scope in judgement.scopes:
        yield from _ignored(scope, cells.people)
    for rule in policy.rules:
        for _, problem, _ in empty_limits(rule):
            yield f"In {printable(rule.name)}, {printable(problem)}."
    if alone := [
        scope_text(panel.grouping, panel.strata[at])
        for panel in panels
        for at in np.flatnonzero(np.bincount(panel.stratum_of) == 1)
    ]:
        yield f"There is only one group by {listing(alone, 5)}."
    if cells.is_binned and Needs(policy.metrics, spread=False).ranks:
        error = max(panel.total(Statistic("binning_error")).max(initial=0) for panel in panels)
        yield (
            f"Scores were counted in bins, so a group's AUC may be off by up to {error:.2g}. "
            "The verdicts allow for that."
        )
    merges = tuple(merge for merge in policy.merges if merge.into)
    for verb, parts in (("splits", policy.splits + policy.periods), ("merges", merges)):
        for name in dict.fromkeys(part.attribute for part in parts):
            if match_key(name) not in grouping_key(judgement.layout.attributes):
                yield f"The policy {verb} {printable(name)}, but nothing was grouped by it."


def _ignored(scope: Scope, people: int | None) -> Iterator[str]:
    """Many small groups can add up to many people."""
    ignored = [at for at, because in enumerate(scope.reasons()) if because]
    if ignored and people and (not scope.panel.overlaps or scope.ignored_people()):
        size, where = scope.ignored_people(), scope_text(scope.panel.grouping, {})
        who = f"{counted(size, 'person', 'people')} ({size / people:.1%})"
        yield f"By {where}, the policy ignores {who} in {counted(len(ignored), 'group')}."
