"""Several models under one policy, and how their order depends on the aggregation design."""

from fairpolicy.tools.compare.models import compare
from fairpolicy.tools.compare.result import Comparison

__all__ = ["Comparison", "compare"]
