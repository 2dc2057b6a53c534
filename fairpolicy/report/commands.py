"""The commands that help after a fail, filled in for one result."""

import shlex
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath

from fairpolicy.errors import printable
from fairpolicy.inputs.settings import FLAGS
from fairpolicy.results.outcome import Outcome


def after_a_fail(outcome: Outcome, with_folders: bool) -> list[str]:
    """In Python's form if the data was no file or database. A page shows no folders."""
    commands = _both(outcome, with_folders)
    return commands[1:] if outcome.about.paired else commands  # Matched rows differ in no feature.


def _both(outcome: Outcome, with_folders: bool) -> list[str]:
    data = outcome.evidence.data
    source = str(data.get("source", ""))
    given = outcome.evidence.settings
    settings = {name: given[name] for name in FLAGS if given.get(name) not in (None, [], {})}
    settings = {name: value for name, value in settings.items() if value is not False}
    if "random_state" in data:  # A fitted model was checked.
        rows = "X, y, sensitive_features=A"
        return [
            f"policy.why_model(model, {rows})",
            f"fairpolicy.reductions.tradeoff(model, policy, {rows})",
        ]
    if "sha256" not in data and "table" not in settings:
        keywords = "".join(f", {name}={value!r}" for name, value in settings.items())
        return [printable(f"policy.{method}(table{keywords})") for method in ("why", "tradeoff")]
    files = [str(data.get("policy", "POLICY")), source]
    if not with_folders:
        files = [name if "://" in name else PureWindowsPath(name).name for name in files]
    arguments = shlex.join([*map(_as_argument, files), *_flags(settings)])
    return [printable(f"fairpolicy {command} {arguments}") for command in ("why", "tradeoff")]


def _as_argument(file: str) -> str:
    if file == "standard input":
        return "-"
    return f"./{file}" if file.startswith("-") else file


def _flags(settings: Mapping[str, object]) -> Iterator[str]:
    for name, value in settings.items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, dict):
            yield from (f"--column={ours}={theirs}" for ours, theirs in value.items())
        elif isinstance(value, list):
            yield f"{flag}={','.join(value)}"
        else:
            yield flag if value is True else f"{flag}={value}"
