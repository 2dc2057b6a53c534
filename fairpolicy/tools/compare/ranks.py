"""The models' order under each design, and how far the designs agree.

Values within 1e-12 tie, and an undefined value has no rank. Kendall's tau is tau-b, over the models
that both designs rank. The winner depends on the design when no model is first, alone or tied,
under all of them.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.errors import DataError
from fairpolicy.judge.causes import causes
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import TOLERANCE
from fairpolicy.results.check import Check
from fairpolicy.results.wording import capitalised
from fairpolicy.tools.compare.designs import Contest, Design


@dataclass(frozen=True)
class Reversal:
    """Two models, and the indices of the designs under which each is ahead of the other."""

    models: tuple[str, str]
    ahead_under: tuple[list[int], list[int]]


@dataclass(frozen=True)
class Ranking:
    """`values` has a row a design and a column a model. NaN is undefined, and has no rank.

    `undefined` holds each cause of that, with the models and the designs that it touches.
    """

    contest: Contest
    models: list[str]
    values: Floats
    undefined: dict[str, tuple[set[int], set[int]]]

    @cached_property
    def _ahead(self) -> Floats:
        """[design, a, b] is 1 where a is ahead of b, -1 where behind, 0 in a tie, or NaN."""
        signs = np.array([1 if d.lower_is_better else -1 for d in self.contest.designs])
        lead = (self.values[:, None, :] - self.values[:, :, None]) * signs[:, None, None]
        return np.where(np.abs(lead) <= TOLERANCE, 0.0, np.sign(lead))

    @cached_property
    def ranks(self) -> Floats:
        """1 is best. Tied models share the better rank."""
        return np.where(np.isnan(self.values), np.nan, 1.0 + (self._ahead < 0).sum(axis=2))

    @cached_property
    def tau(self) -> Floats:
        """Kendall's tau-b, over the models that both designs rank. NaN if one ties them all."""
        ahead = self._ahead.reshape(len(self.values), -1)
        known, signs = (~np.isnan(ahead)).astype(float), np.nan_to_num(ahead)
        untied = np.abs(signs) @ known.T
        with np.errstate(all="ignore"):
            return np.asarray(signs @ signs.T / np.sqrt(untied * untied.T))

    @cached_property
    def reversals(self) -> list[Reversal]:
        """The most evenly disputed pairs come first."""
        found = []
        for a, b in combinations(range(len(self.models)), 2):
            ours, theirs = (np.flatnonzero(self._ahead[:, a, b] == s).tolist() for s in (1, -1))
            if ours and theirs:
                found.append(Reversal((self.models[a], self.models[b]), (ours, theirs)))
        return sorted(found, key=lambda reversal: -min(map(len, reversal.ahead_under)))

    @cached_property
    def winners(self) -> dict[int, list[str]]:
        """The models in first place, for each design that ranks at least two."""
        return {
            at: [self.models[model] for model in np.flatnonzero(ranks == 1)]
            for at, ranks in enumerate(self.ranks)
            if (~np.isnan(ranks)).sum() > 1
        }

    @cached_property
    def undisputed(self) -> list[str]:
        """The models that are first, alone or tied, under every design that ranks."""
        firsts = self.winners.values()
        return [model for model in self.models if firsts and all(model in own for own in firsts)]

    @property
    def winner_depends_on_design(self) -> bool | None:
        return not self.undisputed if self.winners else None


def rank(contest: Contest, checks: Mapping[str, Check]) -> Ranking:
    values = np.full((len(contest.designs), len(checks)), np.nan)
    undefined: dict[str, tuple[set[int], set[int]]] = {}
    for model, check in enumerate(checks.values()):
        for at, design in enumerate(contest.designs):
            scopes = check.judgement.at_cutoffs(contest.grouping, design.expression)
            values[at, model], cause = _worst_over_strata(design, scopes)
            if cause:
                models, designs = undefined.setdefault(cause, (set(), set()))
                models.add(model)
                designs.add(at)
    return Ranking(contest, list(checks), values, undefined)


def _worst_over_strata(design: Design, scopes: list[Scope]) -> tuple[float, str | None]:
    node, values = design.expression, []
    # Strict, so that a frame's 0 for "could not be measured" wins nothing.
    for block in (block for scope in scopes for block in scope.blocks(node, strict=True)):
        try:
            values += block.of(node).value[:, 0].tolist()
        except DataError as error:
            return np.nan, capitalised(f"{error.message}.")
        if len(rows := np.flatnonzero(np.isnan(block.of(node).value))[:1]):
            return np.nan, " ".join(
                causes(block, node, rows).get(rows[0], [])
            ) or "It is undefined."
    if not values:
        return np.nan, "No stratum is left to judge."
    return max(values) if design.lower_is_better else min(values), None
