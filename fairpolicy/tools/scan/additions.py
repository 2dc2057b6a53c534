"""The lines that would add findings to a policy."""

import math
from collections.abc import Iterator, Sequence

from fairpolicy.cells.subgroups import name_of
from fairpolicy.errors import listing, printable
from fairpolicy.inputs.bands import edge_text
from fairpolicy.language.expressions import Metric
from fairpolicy.language.model import Split
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.syntax.literals import string_literal
from fairpolicy.syntax.parser import name_literal
from fairpolicy.tools.scan.plan import ScanPlan
from fairpolicy.tools.scan.records import ScanFinding


def lines_for(plan: ScanPlan, findings: Sequence[ScanFinding]) -> list[str]:
    """One rule for each metric and grouping, which the worst of its findings would fail."""
    used = {name for finding in findings for name in finding.group}
    lines: list[str] = []
    for split in plan.bands:
        if split.attribute in used:
            lines += _split(split, plan.texts[split.attribute])
    by_rule: dict[tuple[str, tuple[str, ...]], list[ScanFinding]] = {}
    for finding in findings:
        by_rule.setdefault((finding.metric, tuple(finding.group)), []).append(finding)
    metrics = {metric.name: metric for metric in plan.metrics}
    for (metric, grouping), of_rule in by_rule.items():
        lines += _warning(plan, grouping)
        lines += _rule(metrics[metric], grouping, of_rule)
    return lines


def _warning(plan: ScanPlan, grouping: Sequence[str]) -> Iterator[str]:
    """A feature may be a fair reason to treat people differently, and a scan cannot know that."""
    protected = grouping_key(plan.stated.grouped)
    if others := [name for name in grouping if match_key(name) not in protected]:
        names = listing([*map(name_literal, others)])
        yield f"# The policy does not group by {names}. This rule would forbid a gap even"
        yield "# between people who differ only in that: leave it out if that is a fair ground."


def _rule(
    metric: Metric, grouping: Sequence[str], findings: Sequence[ScanFinding]
) -> Iterator[str]:
    widest = max(map(_least_gap, findings))
    yield from dict.fromkeys(f"# {printable(name_of(finding.group))}" for finding in findings)
    read = name_literal(metric.name) if metric.is_own else metric.name
    across = " * ".join(map(name_literal, grouping))
    yield f"require one_vs_rest({read}) <= {_round_below(widest):g} across {across}"


def _least_gap(finding: ScanFinding) -> float:
    return min(abs(end) for end in finding.interval if end is not None)


def _round_below(gap: float) -> float:
    """The greatest number below the gap that is 1, 2 or 5 times a power of ten."""
    power = 10.0 ** math.floor(math.log10(gap))
    return next(step * power for step in (5, 2, 1, 0.5) if step * power < gap)


def _split(split: Split, texts: Sequence[str]) -> Iterator[str]:
    first, *others = map(string_literal, split.labels)
    bands = zip(split.boundaries, others, strict=True)
    rest = "".join(f" < {edge_text(edge)} <= {label}" for edge, label in bands)
    if texts:
        yield "# Each text is a band of its own, far beyond any real number."
        for number, label in enumerate([*texts, split.labels[-1]], 1):
            rest += f" < {number}e30 <= {string_literal(label)}"
    yield f"split {name_literal(split.attribute)} into {first}{rest}"
