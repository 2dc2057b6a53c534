"""Several models under one policy, and how their order depends on the aggregation design."""

from typing import Any

from fairpolicy.checking import load_policy
from fairpolicy.tools.compare.models import compare_models
from fairpolicy.tools.compare.result import Comparison

__all__ = ["Comparison", "compare"]


def compare(policy: str, data: Any, **settings: Any) -> Comparison:
    """For the command line, which names its policy."""
    return compare_models(load_policy(policy), data, **settings)
