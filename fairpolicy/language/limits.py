"""What `cluster by`, `estimate`, `monitor` and `any … of` share: each has confidence limits of its
own, and those serve only a part of the language."""

from collections.abc import Collection, Iterable, Iterator

from fairpolicy.language import expressions as typed
from fairpolicy.language.faults import Faults
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Rank
from fairpolicy.syntax.source import Span

CONTRASTS = frozenset({"gap", "signed", "ratio"})


def need_confidence(policy: TypedPolicy, span: Span, problem: str, faults: Faults) -> None:
    if not policy.document.written("confidence"):
        faults.add(span, problem, "add the line: confidence 95%")


def unserved_word(
    node: typed.Node, modes: Collection[str], refused_metrics: Collection[str] = ()
) -> str | None:
    """The word for which one node is refused. Only `modes` are served, so a new mode is not."""
    match node:
        case typed.Metric() if node.kind.of_model:
            return "`baseline`"
        case typed.Metric() if node.name in refused_metrics:
            return f"`{node.name}`"
        case typed.Dependence():
            return "`all_in_one`"
        case typed.Comparison() if node.controls:
            return "`controlling for`"
        case typed.Comparison() if node.mode not in modes:
            return f"`{node.mode}`"
    return None


def unserved_parts(
    policy: TypedPolicy, read: Iterable[typed.Node], modes: Collection[str], *refused_metrics: str
) -> Iterator[tuple[Span, str]]:
    """A rank, and each such word in what is `read`, with its place."""
    if policy.decision and isinstance(when := policy.decision.when, Rank):
        yield policy.decision.span, f"`in {'bottom' if when.low_is_good else 'top'}`"
    for node in typed.walk(*read):
        if word := unserved_word(node, modes, refused_metrics):
            yield node.span, word
