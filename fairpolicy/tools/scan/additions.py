"""The lines that would add findings to a policy."""

import math
from collections.abc import Iterator, Sequence

from fairpolicy.cells.subgroups import name_of
from fairpolicy.errors import printable
from fairpolicy.language.expressions import Metric
from fairpolicy.language.model import Split
from fairpolicy.syntax.literals import string_literal
from fairpolicy.syntax.parser import name_literal
from fairpolicy.tools.scan.bands import edge_text
from fairpolicy.tools.scan.plan import Plan
from fairpolicy.tools.scan.records import Finding


def lines_for(plan: Plan, findings: Sequence[Finding]) -> list[str]:
    """One rule for each metric and grouping, which the worst of its findings would fail."""
    used = {name for own in findings for name in own.group}
    lines: list[str] = []
    for split in (split for split in plan.bands if split.attribute in used):
        lines += _split(split, plan.texts[split.attribute])
    same: dict[tuple[str, tuple[str, ...]], list[Finding]] = {}
    for own in findings:
        same.setdefault((own.metric, tuple(own.group)), []).append(own)
    metrics = {metric.name: metric for metric in plan.metrics}
    for (metric, grouping), each in same.items():
        lines += _rule(metrics[metric], grouping, each)
    return lines


def _rule(metric: Metric, grouping: Sequence[str], findings: Sequence[Finding]) -> Iterator[str]:
    least = max(min(abs(end) for end in own.interval if end is not None) for own in findings)
    yield from dict.fromkeys(f"# {printable(name_of(own.group))}" for own in findings)
    read = name_literal(metric.name) if metric.is_own else metric.name
    across = " * ".join(map(name_literal, grouping))
    yield f"require one_vs_rest({read}) <= {_round_below(least):g} across {across}"


def _round_below(gap: float) -> float:
    power = 10.0 ** math.floor(math.log10(gap))
    return next(step * power for step in (5, 2, 1, 0.5) if step * power < gap)


def _split(split: Split, texts: Sequence[str]) -> Iterator[str]:
    first, *others = map(string_literal, split.labels)
    bands = zip(split.boundaries, others, strict=True)
    rest = "".join(f" < {edge_text(edge)} <= {label}" for edge, label in bands)
    if texts:
        yield "# Each text is a band of its own, far beyond any real number."
        for at, label in enumerate([*texts, split.labels[-1]], 1):
            rest += f" < {at}e30 <= {string_literal(label)}"
    yield f"split {name_literal(split.attribute)} into {first}{rest}"
