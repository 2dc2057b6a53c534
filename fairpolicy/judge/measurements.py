"""The values of a policy's definitions, on one grouping at one cut-off."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.cells.layout import Layout
from fairpolicy.errors import DataError
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.numbers import listed
from fairpolicy.judge.scope import Scope
from fairpolicy.judge.undefined import Cause, DefinitionMisfit, find_causes
from fairpolicy.language.expressions import Expression, Shape, walk
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key
from fairpolicy.language.subgroups import unfit


class StratumScore(NamedTuple):
    """A definition that is one number. `causes` say why its `value` is None, if it is."""

    stratum: int
    value: float | None = None
    unweighted: float | None = None
    causes: Sequence[Cause] = ()
    estimates: dict[str, float | None] | None = None


class Measurements:
    """Evaluates the definitions at once, since one that cannot be evaluated is an error.

    `by_group` has those with a value a group. A score that no cut-off changes is measured only at
    the first.
    """

    def __init__(
        self, policy: TypedPolicy, layout: Layout, scope: Scope, is_first_cutoff: bool
    ) -> None:
        self.scope = scope
        self.is_first_cutoff = is_first_cutoff
        self._policy = policy
        self._layout = layout
        definitions = policy.definitions
        if scope.panel.overlaps:
            definitions = {name: node for name, node in definitions.items() if not any(unfit(node))}

        self._score_blocks: dict[str, list[tuple[Evaluator, DefinitionMisfit | None]]] = {}
        for name, node in definitions.items():
            if node.shape is Shape.NUMBER and (is_first_cutoff or policy.varies_by_cutoff(node)):
                blocks = scope.blocks(node)
                self._score_blocks[name] = [
                    (block, self._evaluate(block, node)) for block in blocks
                ]
        self.by_group: dict[str, Floats] = {
            name: scope.by_group(node, self._tolerated_errors(node))
            for name, node in definitions.items()
            if node.shape is Shape.GROUP
        }

    def scores(self, name: str) -> list[StratumScore]:
        """The definition's value in each stratum, in order. It is empty unless that is a number."""
        scores: list[StratumScore] = []
        for block, misfit in self._score_blocks.get(name, []):
            if misfit:
                scores += (StratumScore(index, causes=[misfit]) for index in block.strata.tolist())
            else:
                scores += _scores_in(block, self._policy.definitions[name])
        return sorted(scores, key=lambda score: score.stratum)

    def _evaluate(self, block: Evaluator, definition: Expression) -> DefinitionMisfit | None:
        try:
            block.of(definition)
        except self._tolerated_errors(definition) as error:
            return DefinitionMisfit(error.message)
        return None

    def _tolerated_errors(self, definition: Expression) -> tuple[type[DataError], ...]:
        """A definition need not fit a grouping on which no rule that reads it is judged."""
        readers = [rule for rule in self._policy.rules if definition in set(walk(rule.condition))]
        judged = {
            grouping_key(grouping)
            for rule in readers
            for grouping in self._layout.groupings_of(rule)
        }
        if readers and grouping_key(self.scope.panel.grouping) not in judged:
            return (DataError,)
        return ()


def _scores_in(block: Evaluator, definition: Expression) -> Iterator[StratumScore]:
    values = block.of(definition).value[:, 0]
    unweighted = np.full(block.depth, np.nan)
    if definition.weighted:
        unweighted = block.unweighted.of(definition).value[:, 0]
    causes = find_causes(block, definition, np.flatnonzero(np.isnan(values)))
    by_estimate = {
        name: listed(evaluator.of(definition).value[:, 0])
        for name, evaluator in block.estimates.items()
    }
    figures = zip(block.strata.tolist(), listed(values), listed(unweighted), strict=True)
    for row, (stratum, value, without_weights) in enumerate(figures):
        estimates = {name: estimated[row] for name, estimated in by_estimate.items()}
        yield StratumScore(stratum, value, without_weights, causes.get(row, ()), estimates or None)
