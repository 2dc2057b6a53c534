"""The canonical form that digests are taken of. Signatures rest on it: it must never change."""

from fairpolicy.syntax.literals import exact_number
from fairpolicy.syntax.tree import Document


def canonical_form(document: Document) -> bytes:
    """A heading, then each token on its own line as written, but numbers in one spelling."""
    lines = ["fairpolicy canonical form 1"]
    lines += [
        exact_number(token.text) if token.kind == "NUMBER" else token.text
        for token in document.tokens
    ]
    return "".join(f"{line}\n" for line in lines).encode("utf-8")
