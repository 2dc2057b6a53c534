"""What cannot stand together, in one table.

Some ways of judging have statistics of their own, which serve only a part of the language. Each
is called a method here, and `REFUSED_BY` says which methods refuse each statement and each word.
To forbid a combination, add a row, or a method to a row. The method words the error itself.

One column that is put to two uses, such as the weight and the outcome, is another kind of clash.
The later of the two statements reports it as it compiles.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from fairpolicy.errors import DataError, quoted
from fairpolicy.language import expressions as typed
from fairpolicy.language.faults import Faults
from fairpolicy.language.metrics import FROM_SIZE, Formula
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Rank
from fairpolicy.syntax.source import Span

# These methods are chosen in the policy, so they refuse as it compiles.
WEIGH = "`weigh rows by`"
CLUSTER = "`cluster by`"
PAIR = "`pair by`"
ESTIMATE = "`estimate`"
MONITOR = "`monitor`"
ANY_OF = "`any … of`"
CONTROLS = "`controlling for`"  # It reads only the rows of comparisons and of their modes.
# These are chosen by whoever uses the policy, so they refuse as they run.
SCAN = "a scan"
METRIC_FRAME = "a MetricFrame"
POLICY_FRAME = "`policy.frame`"
TRAINING = "training"
WHY = "`why`"

REFUSED_BY: dict[str, set[str]] = {
    # A statement goes by the keywords with which it opens.
    "exclude":                {METRIC_FRAME},
    "weigh rows by":          {PAIR, METRIC_FRAME},
    "positive outcome when":  {METRIC_FRAME},
    "positive decision when": {METRIC_FRAME},
    "cluster by":             {PAIR, ESTIMATE, MONITOR, ANY_OF, SCAN, METRIC_FRAME},
    "pair by":                {ANY_OF, SCAN, METRIC_FRAME, POLICY_FRAME, TRAINING, WHY},
    "estimate":               {PAIR, MONITOR, ANY_OF, SCAN, METRIC_FRAME, POLICY_FRAME, TRAINING},
    "monitor":                {PAIR, ANY_OF},
    "ignore groups":          {PAIR},
    "in top":                 {CLUSTER, PAIR, ESTIMATE, MONITOR},
    "in bottom":              {CLUSTER, PAIR, ESTIMATE, MONITOR},
    "in top … per":           {ESTIMATE, MONITOR, ANY_OF, SCAN, TRAINING},
    "outcome … in each of":   {TRAINING},

    # A metric with no row combines with everything.
    "baseline":               {CLUSTER, PAIR, ESTIMATE, MONITOR, ANY_OF, METRIC_FRAME},
    "auc":                    {CLUSTER, ESTIMATE},
    "calibration_error":      {CLUSTER},
    "scoring_rate":           {ESTIMATE, MONITOR},
    "sum(…) / sum(…)":        {ESTIMATE},
    "mean(…) where":          {ESTIMATE},
    "macro":                  {CLUSTER, PAIR, ESTIMATE, MONITOR},
    "a metric of some rows":  {PAIR},

    # A new comparison, mode or aggregation falls under "any other" until it has a row.
    "one_vs_rest":            set(),
    "one_vs_mean":            {CONTROLS},
    "one_vs_all":             {ANY_OF},
    "one_vs_group":           {ANY_OF},
    "one_vs_highest":         {ANY_OF, CONTROLS},
    "any other comparison":   {ANY_OF, CONTROLS},
    "controlling for":        {WEIGH, CLUSTER, PAIR, ESTIMATE, MONITOR, ANY_OF},
    "all_in_one":             {CLUSTER, PAIR, ESTIMATE, MONITOR, ANY_OF},

    # `monitor` sets aside the parts of a rule that hold a count or a test, and asks only about
    # the rest. So it never meets `p_value`, `z` or `shortfall`.
    "gap":                    set(),
    "signed":                 set(),
    "ratio":                  set(),
    "p_value":                {WEIGH, CLUSTER, PAIR, ESTIMATE, MONITOR, ANY_OF},
    "z":                      {WEIGH, CLUSTER, PAIR, ESTIMATE, MONITOR, ANY_OF},
    "smd":                    {WEIGH, CLUSTER, PAIR, ESTIMATE, MONITOR, CONTROLS},
    "shortfall":              {WEIGH, PAIR, MONITOR, CONTROLS},
    "flips":                  {WEIGH, CLUSTER, ESTIMATE, MONITOR, ANY_OF, CONTROLS},
    "any other mode":         {WEIGH, CLUSTER, PAIR, ESTIMATE, MONITOR, ANY_OF, CONTROLS},

    "max":                    set(),
    "min":                    set(),
    "any other aggregation":  {ANY_OF},
    "weighted by":            {ANY_OF},
}  # fmt: skip

# The methods that need `confidence`, each with the rest of the sentence that says why.
_NEEDS_CONFIDENCE = {
    CLUSTER: ", or its rows would pass for more than they show",
    ESTIMATE: ", or its rows would pass for more than they show",
    MONITOR: ", which sets the chance of a false alarm",
    ANY_OF: ": among so many groups, some differ by chance",
}


class RefusedWord(NamedTuple):
    """A word that a method refuses, and the place where the policy has it."""

    word: str
    span: Span


def refuses(method: str, row: str, fallback: str = "") -> bool:
    """`fallback` is the "any other" row that decides for a word with no row of its own."""
    return method in REFUSED_BY.get(row, REFUSED_BY.get(fallback, ()))


def refusals(method: str, policy: TypedPolicy, read: Iterable[typed.Node]) -> list[RefusedWord]:
    """All that the method refuses among the statements, and in the expressions that it reads."""
    words = [RefusedWord(word, node.span) for node, word in refused_words(method, read)]
    return refused_statements(method, policy) + words


def refused_statements(method: str, policy: TypedPolicy) -> list[RefusedWord]:
    """The policy's statements that the method refuses, in the order of the table."""
    refused = []
    for row in REFUSED_BY:
        if refuses(method, row):
            refused += [RefusedWord(row, span) for span in _places_of_statement(row, policy)]
    return refused


def refused_words(method: str, read: Iterable[typed.Node]) -> Iterator[tuple[typed.Node, str]]:
    """Each part of these expressions that the method refuses, with the first word to blame."""
    for node in typed.walk(*read):
        word = _refused_word(method, node)
        if word is not None:  # The word of an aggregation in parentheses is empty.
            yield node, word


def need_confidence(method: str, policy: TypedPolicy, span: Span, faults: Faults) -> None:
    if not policy.document.written("confidence"):
        problem = f"{method} needs `confidence`{_NEEDS_CONFIDENCE[method]}"
        faults.add(span, problem, "add the line: confidence 95%")


def check_can_follow(method: str, policy: TypedPolicy) -> None:
    """Raises DataError if a method that is chosen as it runs refuses one of the statements."""
    refused = refused_statements(method, policy)
    if not refused:
        return
    if policy.estimate and method == POLICY_FRAME:
        raise DataError(
            "a MetricFrame has one value a group, and estimated groups have two",
            "check the table itself, with policy.check(table), or use policy.check_model",
        )
    if policy.estimate and method == TRAINING:
        raise DataError(
            "training needs each row's own group, and the policy estimates "
            + quoted([policy.estimate.attribute]),
            "choose among ordinary models with policy.scorer() and policy.refit(), which follow "
            "`estimate`",
        )
    if method != SCAN:
        raise DataError(
            f"{method} does not follow `{refused[0].word}`, which the policy states",
            "check a table with policy.check, or a model with policy.check_model",
        )
    raise DataError(
        f"{method} has no limits that allow for `{refused[0].word}`, which the policy states",
        "name the groupings in the policy, and check it",
    )


def _places_of_statement(row: str, policy: TypedPolicy) -> list[Span]:
    decision = policy.decision
    if decision and isinstance(decision.when, Rank):
        rank = "in bottom" if decision.when.low_is_good else "in top"
        if row == ("in top … per" if decision.when.per else rank):
            return [decision.span]
    if row == "outcome … in each of" and policy.outcome and policy.classes:
        return [policy.outcome.span]
    keywords = tuple(row.split())
    statements = policy.document.statements
    return [clause.span for clause in statements if clause.words[: len(keywords)] == keywords]


def _of_all(metric: typed.Metric) -> bool:
    return typed.is_over_all_rows(metric) or metric.name in FROM_SIZE


def _refused_word(method: str, node: typed.Node) -> str | None:
    match node:
        case typed.Metric() if node.kind.classes:
            return "macro" if refuses(method, "macro") else None
        case typed.Metric() if refuses(method, "a metric of some rows") and not _of_all(node):
            return node.name
        case typed.Metric() if node.kind.of_model and refuses(method, "baseline"):
            return "baseline"
        case typed.Metric() if node.kind.formula is Formula.RATIO:
            return "sum(…) / sum(…)" if refuses(method, "sum(…) / sum(…)") else None
        case typed.Metric() if typed.is_mean(node) and node.kind.among:
            return "mean(…) where" if refuses(method, "mean(…) where") else None
        # A policy's own metric may have the name of a row, such as `z`.
        case typed.Metric() if not node.is_own and refuses(method, node.name):
            return node.name
        case typed.Dependence() if refuses(method, "all_in_one"):
            return "all_in_one"
        case typed.Comparison() if refuses(method, node.kind, "any other comparison"):
            return node.kind
        case typed.Comparison() if node.controls and refuses(method, "controlling for"):
            return "controlling for"
        case typed.Comparison() if refuses(method, node.mode, "any other mode"):
            return node.mode
        case typed.Aggregation() if refuses(method, node.kind, "any other aggregation"):
            return node.text.partition("(")[0]  # This is `l1` where the kind is `lq`.
        case typed.Aggregation() if node.weight and refuses(method, "weighted by"):
            return "weighted by"
    return None
