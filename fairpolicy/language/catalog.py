"""Finds a policy by its path or by a built-in's name."""

import os
from pathlib import Path

from fairpolicy._resources import resource_folder
from fairpolicy.errors import FairPolicyError, did_you_mean, without_password
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.model import TypedPolicy
from fairpolicy.syntax.source import read_text

_NEW_YORK = (
    'counts a value such as "Unknown" as unknown and not as a category, and leaves out no small '
    "category by default"
)
# A released name keeps its text for good. By digest: each with a successor, and what that mends.
_SUPERSEDED = {
    "a5313bbfa2e97b8fbd411fbc9a57888969fd5befa5a89cad1eedd7bdd2fcbf90": (
        "four-fifths",
        "also warns of a smaller gap that is significant",
    ),
    "b0b6dd11bf74500bdd34a609d46a8542e846170df38f11f1481a93e345f77ace": ("nyc-ll144", _NEW_YORK),
    "de09b0485898e9ae51bdd11e314872feabef98c6f7bea2e6a84bdfc35cb6db3a": (
        "nyc-ll144-scoring",
        _NEW_YORK,
    ),
}


def built_ins() -> dict[str, Path]:
    """In the order of their names, and of one name the newest version first."""
    paths = sorted(resource_folder("policies").glob("*.fair"), key=lambda path: _rank(path.stem))
    return {path.stem: path for path in paths}


def is_built_in(policy: TypedPolicy) -> bool:
    texts = (read_text(path).replace("\r\n", "\n") for path in built_ins().values())
    return policy.document.source.text in texts


def _rank(name: str) -> tuple[str, int]:
    family, _, version = name.partition("@")
    return family, -int(version or 1)


def newest(name: str) -> str:
    """The latest version of a built-in."""
    return next(other for other in built_ins() if _rank(other)[0] == _rank(name)[0])


def superseded_note(digest: str) -> str | None:
    """For a run of a built-in that has a later version, under its own name or from a copy."""
    name, mends = _SUPERSEDED.get(digest.removeprefix("sha256:"), ("", ""))
    return f"The built-in `{name}` has a later version. `{newest(name)}` {mends}." if name else None


def find_policy(name: str | os.PathLike[str]) -> Path:
    """A file of that name comes before a built-in."""
    path, known = Path(name), built_ins()
    if str(name) in known and not os.path.isfile(path):  # noqa: PTH113
        return known[str(name)]
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        raise FairPolicyError(
            "there is no policy file or built-in policy named "
            + repr(without_password(str(name))[:200]),
            did_you_mean(str(name), known) or "`fairpolicy list` shows the built-in policies",
        )
    return path


def load_typed(name: str | os.PathLike[str]) -> TypedPolicy:
    return compile_policy(read_text(find_policy(name)), str(name))
