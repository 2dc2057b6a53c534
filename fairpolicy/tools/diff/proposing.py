"""Freezes a version for review."""

from pathlib import Path
from typing import NamedTuple

from fairpolicy.errors import FairPolicyError, PolicyError
from fairpolicy.governance.digest import digest_of
from fairpolicy.governance.history import Proposal, freeze, history_folder, identify, read_history
from fairpolicy.governance.versions import Version
from fairpolicy.language.model import TypedPolicy
from fairpolicy.tools.diff.strictness import is_as_strict


class Proposed(NamedTuple):
    folder: Path
    digest: str
    is_new: bool


def propose(policy: TypedPolicy, path: Path) -> Proposed:
    """Proposing the latest version again changes nothing."""
    _, version = identify(policy)
    digest = digest_of(policy.document)
    history = read_history(path)
    history.raise_if_damaged()
    last = history.proposals[-1] if history.proposals else None
    if last and (last.version, last.digest) == (version, digest):
        return Proposed(last.folder, digest, is_new=False)
    if last:
        _check_number(policy, version, last)
    _check_examples(policy)
    freeze(policy, history)
    return Proposed(history_folder(path) / str(version), digest, is_new=True)


def _check_number(policy: TypedPolicy, version: Version, last: Proposal) -> None:
    major, minor, _ = last.version
    is_safe = is_as_strict(policy, last.policy)
    hint = (
        f"write `version {Version(major, minor + 1, 0) if is_safe else Version(major + 1, 0, 0)}`"
    )
    if version == last.version:
        raise FairPolicyError(f"version {version} was already proposed, with another text", hint)
    if version < last.version:
        raise FairPolicyError(f"version {version} is below {last.version}, the last proposed", hint)
    if version.major == major and not is_safe:
        from fairpolicy.tools.diff.difference import difference_between

        difference = difference_between(last.policy, policy)
        raise FairPolicyError(
            f"only a change that is proved stricter or equivalent may keep the major version\n\n"
            f"{difference}\n",
            hint,
        )


def _check_examples(policy: TypedPolicy) -> None:
    if not policy.examples:
        return
    from fairpolicy.results.examples import run_examples

    faults = [
        policy.document.source.diagnostic(
            result.example.span,
            f"`{result.rule.name}` should {result.expectation} in this example, and its verdict is "
            f"{result.verdict}: {result.reason}",
            "a version is proposed only when its examples hold; mend the rule or the example",
        )
        for result in run_examples(policy)
        if not result.as_expected
    ]
    if faults:
        raise PolicyError(faults)
