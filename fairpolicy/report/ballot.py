"""What a member reads before signing."""

from collections.abc import Sequence
from dataclasses import replace

from fairpolicy.errors import Diagnostic, printable
from fairpolicy.governance.signing import Ballot
from fairpolicy.syntax.formatter import format_document


def ballot_text(ballot: Ballot, difference: str | None, advice: Sequence[Diagnostic]) -> str:
    proposal, member = ballot.proposal, ballot.member
    # Comments are not signed, so they must not sway the signer.
    text = format_document(replace(proposal.policy.document, comments=()))
    facts = {
        "decision": ballot.decision,
        "policy": f'"{proposal.name}" {proposal.version}',
        "digest": proposal.digest,
        "board": ballot.board.name,
        "member": f"{member.name} ({member.role})" if member.role else member.name,
        "key": member.key.fingerprint,
        "comment": ballot.comment or "(none)",
        "effect": ballot.effect(),
    }
    lines = ["The policy, without its comments, which a signature does not cover:", ""]
    lines += [f"    {line}".rstrip() for line in text.strip().splitlines()]
    lines += ["", difference or "This is the first version.", ""]
    if advice:
        lines.append("Before you sign, ask the author about these:")
        for remark in advice:
            about = remark.source_line[remark.column - 1 :][: remark.length]
            lines.append(printable(f"  - `{about}`: {remark.message}"))
        lines.append("")
    lines.append("You are signing:")
    lines += [f"  {label:<9}{value}" for label, value in facts.items()]
    if member.key.kind.startswith("sk-"):
        lines.append("Touch your security key when it blinks.")
    return "\n".join(lines)
