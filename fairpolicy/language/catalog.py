"""Finds a policy by its path or by a built-in's name."""

import os
from pathlib import Path

from fairpolicy._resources import resource_folder
from fairpolicy.errors import FairPolicyError, did_you_mean, without_password
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.model import TypedPolicy
from fairpolicy.syntax.source import read_text


def built_ins() -> dict[str, Path]:
    """The file of each built-in policy, in the order of their names."""
    paths = sorted(resource_folder("policies").glob("*.fair"), key=lambda path: path.stem)
    return {path.stem: path for path in paths}


def is_built_in(policy: TypedPolicy) -> bool:
    texts = (read_text(path).replace("\r\n", "\n") for path in built_ins().values())
    return policy.document.source.text in texts


def find_built_in(name: str) -> Path | None:
    """`NAME@2` asks for major version 2, so that a job never takes a later one unseen."""
    plain, separator, major = name.partition("@")
    path = built_ins().get(plain)
    if path and separator:
        version = compile_policy(read_text(path)).version or ""
        if major != (current := version.partition(".")[0]):
            raise FairPolicyError(
                f"the built-in {plain} is at version {version}, so there is no {name[:200]!r}",
                f"read it with `fairpolicy list {plain}`, and then name {plain}@{current}",
            )
    return path


def unknown_name(name: str, kinds: str) -> FairPolicyError:
    return FairPolicyError(
        f"there is no {kinds} named {without_password(name)[:200]!r}",
        did_you_mean(name, built_ins()) or "`fairpolicy list` shows the built-in policies",
    )


def find_policy(name: str | os.PathLike[str]) -> Path:
    """A file of that name comes before a built-in."""
    # The methods of Path raise on a name that is too long.
    if not os.path.isfile(name) and (built_in := find_built_in(str(name))):  # noqa: PTH113
        return built_in
    if not os.path.exists(name):  # noqa: PTH110
        raise unknown_name(str(name), "policy file or built-in policy")
    return Path(name)


def load_typed(name: str | os.PathLike[str]) -> TypedPolicy:
    return compile_policy(read_text(find_policy(name)), str(name))
