"""The public functions that compare models, and policies. The work is done in `tools`."""

from __future__ import annotations

import inspect
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from fairpolicy.checking import LoadedPolicy, load_policy
from fairpolicy.errors import FairPolicyError, did_you_mean
from fairpolicy.policy import Policy

if TYPE_CHECKING:
    from fairpolicy.tools.compare.result import Comparison
    from fairpolicy.tools.diff.difference import Difference

_AnyPolicy = Policy | str | os.PathLike[str]
_Columns = str | Sequence[str] | None


def compare(
    policy: _AnyPolicy,
    data: Any,
    *,
    y_pred: _Columns = None,
    y_score: _Columns = None,
    baseline: str | None = None,
    **settings: Any,
) -> Comparison:
    """Check several models, and rank them under the policy's design and a panel of others.

    Parameters
    ----------
    policy : Policy, path or name
    data : table, list of paths, or dict
        One table with a column a model; or a file a model; or a dict from each model's name to
        its table, its MetricFrame, or the `Result` of checking it against this policy.
    y_pred, y_score : str or list of str, optional
        A list names one column a model. Two lists are paired in order.
    baseline : str, optional
        The model from which changes are counted. The first by default.
    **settings
        Passed to `Policy.check` for every model.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import fairpolicy, pandas as pd
    >>> policy = fairpolicy.parse("groups g require max(one_vs_all(selection_rate)) <= 0.1")
    >>> table = pd.DataFrame({"g": list("aabb"), "old": [1, 1, 1, 0], "new": [1, 0, 1, 0]})
    >>> compare(policy, table, y_pred=["old", "new"]).verdicts
    {'old': 'fail', 'new': 'pass'}
    """
    from fairpolicy.tools.compare.models import compare_models

    loaded = _loaded(policy)
    known = inspect.signature(Policy.check).parameters.keys() - {"self"}
    if unknown := [name for name in settings if name not in known]:
        hint = did_you_mean(unknown[0], sorted(known))
        raise FairPolicyError(f"compare has no setting {unknown[0]}", hint)
    return compare_models(
        loaded, data, y_pred=y_pred, y_score=y_score, baseline=baseline, **settings
    )


def diff(old: _AnyPolicy, new: _AnyPolicy, data: Any = None, **settings: Any) -> Difference:
    """Compare what two policies mean.

    Parameters
    ----------
    old, new : Policy, path or the name of a built-in policy
    data : optional
        Anything that `Policy.check` takes. The result then lists the verdicts that change on it.
    **settings
        The keywords of `Policy.check` that describe `data`.

    Examples
    --------
    >>> from fairpolicy import parse
    >>> old, new = parse("require min(tpr) >= 0.7"), parse("require 60% <= recall")
    >>> diff(old, new).change
    'looser'
    """
    from fairpolicy.tools.diff.policies import diff_policies

    return diff_policies(_loaded(old), _loaded(new), data, **settings)


def _loaded(policy: _AnyPolicy) -> LoadedPolicy:
    return policy._loaded if isinstance(policy, Policy) else load_policy(policy)
