"""The meaning of the word under the cursor, and of the statement around it."""

from __future__ import annotations

from collections.abc import Iterator

from fairpolicy.editors.glossary import meaning_of, tokens_of
from fairpolicy.errors import FairPolicyError
from fairpolicy.language import provisions
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.days import today
from fairpolicy.language.english import describe, describe_rule, sentence
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.vocabulary import WEIGHTS
from fairpolicy.syntax import tree

_ON_ATTRIBUTES = (tree.Groups, tree.Within, tree.Split, tree.Expect)


def meaning_at(text: str, offset: int) -> str | None:
    """`text` has LF line ends and no BOM. Until it compiles, only built-in names have a meaning."""
    start = text.rfind("\n", 0, offset) + 1
    tokens = tokens_of(text[start:].partition("\n")[0])
    reached = [token for token in tokens if (token.start_pos or 0) <= offset - start]
    if not reached or (reached[-1].end_pos or 0) <= offset - start:
        return None
    word = reached[-1].strip("`")
    is_weight = word in WEIGHTS and reached[-2:-1] == ["by"]
    meaning = sentence(WEIGHTS[word]) if is_weight else meaning_of(word)
    try:
        policy = compile_policy(text)
    except FairPolicyError:
        return meaning
    statement = next(s for s in policy.document.statements if offset < s.span.end)
    if isinstance(statement, _ON_ATTRIBUTES):
        meaning = None  # an attribute may share a built-in's name
    elif word in policy.definitions:
        meaning = _on_definition(policy, word)
    paragraphs = dict.fromkeys([meaning, *_on_statement(policy, statement)])
    return "\n\n".join(filter(None, paragraphs)) or None


def _on_definition(policy: TypedPolicy, name: str) -> str:
    return f"{name}: {describe(policy.definitions[name])}."


def _on_statement(policy: TypedPolicy, statement: tree.Node) -> Iterator[str]:
    span = statement.span
    yield from (describe_rule(policy, rule) for rule in policy.rules if rule.span == span)
    yield from (provisions.on_split(split) for split in policy.splits if split.span == span)
    yield from (provisions.on_expect(expect) for expect in policy.expects if expect.span == span)
    yield from (provisions.on_waiver(w, today()) for w in policy.waivers if w.span == span)
    yield from (provisions.on_example(e) for e in policy.examples if e.span == span)
    match statement:
        case tree.Definition():
            yield _on_definition(policy, statement.name.text)
        case tree.Groups():
            yield provisions.on_groups(policy)
        case tree.Within():
            yield provisions.on_strata(policy)
        case tree.IgnoreUnknown():
            yield provisions.on_unknown(policy.ignore_unknown)
        case tree.IgnoreWhere():
            for ignore in policy.ignore_groups + policy.ignore_strata:
                if span.start <= ignore.condition.span.start < span.end:
                    yield provisions.on_ignored(ignore, statement.target)
        case tree.Objective() if policy.objective:
            yield provisions.on_objective(policy.objective)
        case tree.Setting(keyword="confidence"):
            yield provisions.on_confidence(policy.confidence)
        case tree.Setting(keyword="review by") if policy.review_by:
            yield provisions.on_review(policy.review_by, today())
