"""Models that estimate each row's group, for a score that may read such estimates."""

from typing import Any

import numpy as np

from fairpolicy._arrays import Ints, Mask
from fairpolicy.errors import DataError
from fairpolicy.reductions.learner.folds import LEAST_ROWS, can_learn
from fairpolicy.reductions.learner.learner import CrossedLearner
from fairpolicy.reductions.learner.mixture import GroupModel
from fairpolicy.reductions.program.terms import RateTerms

_MOST_CLASSES = 40


class NoEstimate(Exception):
    """The learner cannot estimate the groups. Its text says why."""


def group_models(
    learner: CrossedLearner, rates: RateTerms, labels: Any, most_fits: int
) -> tuple[GroupModel, ...]:
    """`labels` are the two that the learner knows, the negative one first."""
    count, groups = rates.count, []
    for label in _labels_apart(rates):
        among = np.full(count, True) if label is None else rates.y[:count] == label
        models = _fitted(learner, _classes(rates.cell[:count], among), among, labels, most_fits)
        groups += [GroupModel(model, label) for model in models]
    return tuple(groups)


def _fitted(
    learner: CrossedLearner, classes: Ints, among: Mask, labels: Any, most_fits: int
) -> list[Any]:
    """Fits one model for all classes, or one for each if the learner knows only two labels."""
    last = int(classes[among].max())
    if not last or not can_learn(classes[among], learner.fold[among]):
        return []
    ways = [[classes]] if last > 1 else []
    ways.append([labels[(classes == group).astype(int)] for group in range(1, last + 1)])
    cause = "that takes more fits than max_fits allows"
    for targets in ways:
        if learner.calls + len(targets) * learner.fits_a_model <= most_fits:
            try:
                models = [learner.fit(target, learner.weights, among) for target in targets]
                for model in models:
                    learner.twins(model)
                return models
            except (ValueError, DataError) as error:
                cause = str(error).strip().partition("\n")[0]
    raise NoEstimate(cause)


def _labels_apart(rates: RateTerms) -> list[int | None]:
    """The labels among whose rows the group must be estimated; None for both together.

    A selection rate counts a group's rows alike whatever their label, and a TPR does not.
    """
    slope = rates.slope.reshape(len(rates.slope), rates.views, -1, 2)
    by_group = slope - slope[:, :, :1]
    if not by_group.any():
        return []
    return [None] if np.allclose(by_group[..., 0], by_group[..., 1], 1e-9, 0) else [0, 1]


def _classes(cell: Ints, among: Mask) -> Ints:
    """Each row's class, numbered from the largest cell. Rare groups share one class."""
    sizes = np.bincount(cell[among], minlength=cell.max() + 1)
    common = min(int((sizes >= LEAST_ROWS).sum()), _MOST_CLASSES)
    classes = np.argsort(np.argsort(-sizes, kind="stable")).clip(max=common)[cell]
    is_too_rare = (classes[among] == common).sum() < LEAST_ROWS
    return np.where(is_too_rare & (classes == common), 0, classes)
