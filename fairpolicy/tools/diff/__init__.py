"""All that compares two policies."""

from __future__ import annotations

import os
from collections.abc import Sized
from typing import TYPE_CHECKING, Any

from fairpolicy.errors import FairPolicyError, listing

if TYPE_CHECKING:
    from fairpolicy.policy import Policy
    from fairpolicy.tools.diff.difference import Difference

    _Source = Policy | str | os.PathLike[str]


def diff(old: _Source, new: _Source, data: Any = None, **settings: Any) -> Difference:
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
    from fairpolicy.policy import Policy, load
    from fairpolicy.tools.diff.difference import difference_between
    from fairpolicy.tools.diff.on_data import changed_verdicts

    before, after = (side if isinstance(side, Policy) else load(side) for side in (old, new))
    if data is None and (given := [name for name, value in settings.items() if _is_set(value)]):
        raise FairPolicyError(
            f"{listing(given)} would have no effect without data",
            "name the predictions with --data (data= in Python)",
        )
    on_data = None if data is None else changed_verdicts(before, after, data, **settings)
    return difference_between(before._typed, after._typed, on_data)


def _is_set(value: object) -> bool:
    return len(value) > 0 if isinstance(value, Sized) else value is not None and value is not False
