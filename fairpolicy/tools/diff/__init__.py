"""All that compares two policies."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fairpolicy.tools.diff.difference import Difference


def diff(old: str, new: str, data: Any = None, **settings: Any) -> Difference:
    """For the command line, which names its policies."""
    from fairpolicy.checking import load_policy
    from fairpolicy.tools.diff.policies import diff_policies

    return diff_policies(load_policy(old), load_policy(new), data, **settings)
