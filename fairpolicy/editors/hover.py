"""The meaning of the word under the cursor, and of the statement around it."""

from __future__ import annotations

from fairpolicy.editors.glossary import meaning_of, tokens_of
from fairpolicy.errors import FairPolicyError
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.days import today
from fairpolicy.language.english import sentence
from fairpolicy.language.statements import STATEMENTS
from fairpolicy.language.vocabulary import WEIGHTS


def meaning_at(text: str, offset: int) -> str | None:
    """`text` has LF line ends and no BOM. Until it compiles, only built-in names have a meaning."""
    start = text.rfind("\n", 0, offset) + 1
    tokens = tokens_of(text[start:].partition("\n")[0])
    reached = [token for token in tokens if token.span.start <= offset - start]
    if not reached or reached[-1].span.end <= offset - start:
        return None
    word = reached[-1].text.strip("`")
    is_weight = word in WEIGHTS and [token.text for token in reached[-2:-1]] == ["by"]
    meaning = sentence(WEIGHTS[word].meaning) if is_weight else meaning_of(word)
    try:
        policy = compile_policy(text)
    except FairPolicyError:
        return meaning
    written = next(clause for clause in policy.document.statements if offset < clause.span.end)
    statement = STATEMENTS[written.kind]
    if statement.on_columns or [token.text for token in reached[-3:-1]] == ["controlling", "for"]:
        meaning = None  # An attribute may share a built-in's name.
    elif word in policy.definitions:
        meaning = STATEMENTS["definition"].say((word, policy.definitions[word]), today())
    elif any(metric.name == word for metric in policy.own_metrics):
        meaning = None  # The policy's own metric hides any built-in of that name.
    index = policy.document.written(written.kind).index(written)
    paragraphs = dict.fromkeys([meaning, statement.hover(policy, index, today())])
    return "\n\n".join(filter(None, paragraphs)) or None
