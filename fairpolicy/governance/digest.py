"""A policy's digest."""

import hashlib

from fairpolicy.syntax.canonical import canonical_form
from fairpolicy.syntax.tree import Document


def digest_of(document: Document) -> str:
    return "sha256:" + hashlib.sha256(canonical_form(document)).hexdigest()
