"""A policy's history as text."""

from fairpolicy.errors import printable
from fairpolicy.tools.diff.log import Log, LogEntry


def log_text(log: Log) -> str:
    lines = [_headline(log), *(f"problem: {damage}" for damage in log.damage)]
    for entry in log.versions:
        lines += ["", *_version(entry)]
    lines += [f"note: {note}" for note in log.notes]
    return "\n".join(map(printable, lines))


def _headline(log: Log) -> str:
    if not log.versions and not log.damage:
        return f"{log.history} holds no version yet; `fairpolicy propose` adds the first."
    if log.board is None:
        return "Give --board to see whose keys signed, and which version is in force."
    subject = f"Version {log.in_force}" if log.in_force else "No version"
    return f"{subject} is in force for {log.board} on {log.day}."


def _version(entry: LogEntry) -> list[str]:
    status = f": {entry.status}" if entry.status else ""
    lines = [f'"{entry.policy}" {entry.version}{status}', f"  {entry.digest}"]
    if entry.changes:
        lines.append(f"  changes since {entry.previous}:")
        lines += [f"    - {change['sentence']}" for change in entry.changes]
    elif entry.previous:
        lines.append(f"  no change of meaning since {entry.previous}")
    for decision in entry.decisions:
        verb = "approved" if decision.decision == "approve" else "rejected"
        lines.append(f"  {verb} by {decision}")
        if decision.set_aside:
            lines.append(f"    does not count: {decision.set_aside}")
        elif decision.counts is None:
            lines.append(f"    for {decision.board}, with the key {decision.key}")
    if not entry.decisions:
        lines.append("  no decisions")
    if entry.status == "not in force":
        lines += [f"  problem: {problem}" for problem in entry.problems]
    return lines
