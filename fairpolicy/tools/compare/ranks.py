"""The models' order under each design, and how far the designs agree.

Values within 1e-12 tie, and an undefined value has no rank. Kendall's tau is tau-b, over the models
that both designs rank. The winner depends on the design when no model is first, alone or tied,
under all of them.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairpolicy._arrays import Floats, Mask
from fairpolicy.errors import DataError
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import TOLERANCE
from fairpolicy.results.check import Check
from fairpolicy.results.reasons import causes
from fairpolicy.results.wording import capitalised
from fairpolicy.tools.compare.designs import Contest, RankingDesign


@dataclass(frozen=True)
class Reversal:
    """Two models, and the indices of the designs under which each is ahead of the other."""

    models: tuple[str, str]
    ahead_under: tuple[list[int], list[int]]


class Reversals:
    """The pairs of models whose order depends on the design, the most evenly disputed first.

    500 models make 124,750 pairs, of which a report shows a few, so each is built when it is read.
    """

    def __init__(self, models: list[str], is_ahead: Mask) -> None:
        """`is_ahead[design, a, b]` says whether model a is ahead of model b."""
        self._models = models
        self._is_ahead = is_ahead
        wins = is_ahead.sum(axis=0)
        disputed = np.triu(np.minimum(wins, wins.T))
        pairs = np.argwhere(disputed)
        self._pairs = pairs[np.argsort(-disputed[disputed > 0], kind="stable")]

    def __len__(self) -> int:
        return len(self._pairs)

    def __iter__(self) -> Iterator[Reversal]:
        return iter(self[:])

    def __getitem__(self, chosen: slice) -> list[Reversal]:
        return [
            Reversal((self._models[a], self._models[b]), (self._wins(a, b), self._wins(b, a)))
            for a, b in self._pairs[chosen].tolist()
        ]

    def _wins(self, model: int, other: int) -> list[int]:
        return np.flatnonzero(self._is_ahead[:, model, other]).tolist()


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
        signs = np.array([1 if design.lower_is_better else -1 for design in self.contest.designs])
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
        known = (~np.isnan(ahead)).astype(float)
        signs = np.nan_to_num(ahead)
        untied = np.abs(signs) @ known.T
        with np.errstate(all="ignore"):
            return np.asarray(signs @ signs.T / np.sqrt(untied * untied.T))

    @cached_property
    def reversals(self) -> Reversals:
        return Reversals(self.models, self._ahead > 0)

    @cached_property
    def winners(self) -> dict[int, list[str]]:
        """The models in first place, for each design that ranks at least two."""
        return {
            design: [self.models[model] for model in np.flatnonzero(ranks == 1)]
            for design, ranks in enumerate(self.ranks)
            if (~np.isnan(ranks)).sum() > 1
        }

    @cached_property
    def undisputed(self) -> list[str]:
        """The models that are first, alone or tied, under every design that ranks."""
        if not self.winners:
            return []
        always_first = set(self.models).intersection(*self.winners.values())
        return [model for model in self.models if model in always_first]

    @property
    def winner_depends_on_design(self) -> bool | None:
        return not self.undisputed if self.winners else None


def rank(contest: Contest, checks: Mapping[str, Check]) -> Ranking:
    values = np.full((len(contest.designs), len(checks)), np.nan)
    undefined: dict[str, tuple[set[int], set[int]]] = {}
    for model, check in enumerate(checks.values()):
        for row, design in enumerate(contest.designs):
            scopes = check.judgement.at_cutoffs(contest.grouping, design.expression)
            values[row, model], cause = _worst_over_strata(design, scopes)
            if cause:
                models, designs = undefined.setdefault(cause, (set(), set()))
                models.add(model)
                designs.add(row)
    return Ranking(contest, list(checks), values, undefined)


def _worst_over_strata(design: RankingDesign, scopes: list[Scope]) -> tuple[float, str | None]:
    """A model's value, or NaN and the cause."""
    expression = design.expression
    values: list[float] = []
    for scope in scopes:
        # It is strict so that a frame's 0 for "could not be measured" wins nothing.
        for block in scope.blocks(expression, strict=True):
            try:
                by_stratum = block.of(expression).value[:, 0]
            except DataError as error:
                return np.nan, capitalised(f"{error.message}.")
            undefined = np.flatnonzero(np.isnan(by_stratum))
            if len(undefined):
                reasons = causes(block, expression, undefined[:1]).get(undefined[0], [])
                return np.nan, " ".join(reasons) or "It is undefined."
            values += by_stratum.tolist()
    if not values:
        return np.nan, "No stratum is left to judge."
    return max(values) if design.lower_is_better else min(values), None
