"""Write what "fair" means for a model as a text file, and hold every model to it.

The names in `__all__` here and in `fairpolicy.reductions` are public. All else is private.
To follow a table to its verdict, start at `checking.run_check`.

The code uses these terms:

- source: a table, in whichever library or file
- settings: what the caller says about the data, in the keywords of `check` or its flags
- bucket: a row that the grouped query returns
- statistic: a named sum, least or greatest value, which knows how to merge
- cells: the statistics of each combination of attribute values, at one cut-off
- dataset: the cells of every cut-off, with notes on how they were read
- grouping: the attributes that make the groups
- stratum: one combination of the attributes in `within`
- layer: one combination of the attributes after `controlling for`
- panel: cells merged into one grouping's groups, in all strata
- scope: a panel under a policy, which says who is ignored
- pool: the rows on which a metric is read, which are a group, the rest or the whole stratum
- block: strata with equally many groups, evaluated as one array with a row a stratum
- measure: what a metric computes from statistics
- limits: the two ends of a confidence interval; a rule's number is its limit, in the singular
- obstacle: a typed fact about the data that keeps a rule from passing
- ruling: the verdicts of one rule on one grouping at one cut-off, with no words
- judgement: all the rulings, and the verdict that they add up to
- outcome: the worded result, whose fields are the keys of the JSON; every format renders from it
- outline: what a report holds and in which order, as blocks that any format can write

`syntax`, `language` and `governance` import no numpy, and fairlearn and scikit-learn are imported
only where a frame is built or a model is used. `grammar/` and `policies/` lie beside the package,
and the wheel carries them inside it.
"""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from fairpolicy.errors import (
    DataError,
    FairPolicyError,
    NotApprovedError,
    PolicyError,
    VerdictError,
)

if TYPE_CHECKING:
    from fairpolicy.comparing import compare, diff
    from fairpolicy.governance.approval import Approval
    from fairpolicy.policy import Policy, load, parse
    from fairpolicy.result import Result, load_result
    from fairpolicy.tools.compare.result import Comparison
    from fairpolicy.tools.diff.difference import Difference
    from fairpolicy.tools.monitor.result import Monitoring
    from fairpolicy.tools.scan.result import Scan
    from fairpolicy.tools.tradeoff.result import Tradeoff
    from fairpolicy.tools.why.result import Why

__all__ = [
    "Approval",
    "Comparison",
    "DataError",
    "Difference",
    "FairPolicyError",
    "Monitoring",
    "NotApprovedError",
    "Policy",
    "PolicyError",
    "Result",
    "Scan",
    "Tradeoff",
    "VerdictError",
    "Why",
    "compare",
    "diff",
    "load",
    "load_result",
    "parse",
]

# Imported on first use, so that `lint`, `fmt` and `digest` start without numpy.
_HOMES = {
    "Policy": "policy",
    "load": "policy",
    "parse": "policy",
    "Result": "result",
    "load_result": "result",
    "Scan": "tools.scan.result",
    "Tradeoff": "tools.tradeoff.result",
    "Why": "tools.why.result",
    "Monitoring": "tools.monitor.result",
    "Approval": "governance.approval",
    "Comparison": "tools.compare.result",
    "compare": "comparing",
    "diff": "comparing",
    "Difference": "tools.diff.difference",
}


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
