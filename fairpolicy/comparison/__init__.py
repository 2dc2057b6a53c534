"""Several models under one policy, and how their order depends on the aggregation design."""

from fairpolicy.comparison.models import compare
from fairpolicy.comparison.result import Comparison

__all__ = ["Comparison", "compare"]
