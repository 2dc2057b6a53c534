"""The file of `--about`: what the summary must say and no table knows."""

import datetime
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairpolicy._toml import read_toml
from fairpolicy.errors import FairPolicyError, did_you_mean, listing, placed, printable, quoted
from fairpolicy.language import days

MOST_BYTES = 30_000  # so that any text fits a workbook's cell
_REQUIRED = {
    "tool": "the name of the tool",
    "auditor": "the independent auditor",
    "audit_date": "the date of the bias audit",
    "distribution_date": "the distribution date, when the employer began to use the tool",
    "data_kind": 'the kind of data, "historical" or "test"',
    "data_source": "the source of the data",
    "data_explanation": "an explanation of the data",
}
_FOR_TEST_DATA = {
    "why_not_historical": "for test data, why historical data was not used",
    "how_generated": "for test data, how it was generated and obtained",
}
_MEANINGS = _REQUIRED | _FOR_TEST_DATA | {"employer": "optional: the employer or agency"}


@dataclass(frozen=True)
class Facts:
    tool: str
    auditor: str
    audit_date: datetime.date
    distribution_date: datetime.date
    data_kind: str
    data_source: str
    data_explanation: str
    why_not_historical: str = ""
    how_generated: str = ""
    employer: str = ""


def read_facts(path: Path | None) -> Facts:
    if path is None:
        raise _missing(_REQUIRED, "save this as audit.toml, fill it in, and add --about audit.toml")
    hint = "check the path; without --about, the command shows a file to fill in"
    table = read_toml(path, "the file of facts", MOST_BYTES, hint)
    with placed(printable(str(path))):
        given = dict(_values(table))
        if given.get("data_kind", "test") not in ("historical", "test"):
            problem = f"data_kind is {quoted([given['data_kind']])}"
            raise FairPolicyError(problem, 'write "historical" or "test"')
        is_test = given.get("data_kind") == "test"
        needed = [*_REQUIRED, *(_FOR_TEST_DATA if is_test else ())]
        if lacking := [key for key in needed if key not in given]:
            raise _missing(lacking, "fill in each; a whole file looks like this")
        if not is_test and (idle := [key for key in _FOR_TEST_DATA if key in given]):
            problem = f"{listing(idle)} would not be shown, since the data is historical"
            raise FairPolicyError(problem, 'leave that empty, or write data_kind = "test"')
        if given["audit_date"] > days.today():
            problem = f"audit_date is {given['audit_date']}, which has not yet come"
            raise FairPolicyError(problem, "write the day on which the audit was finished")
        return Facts(**given)


def _values(table: Mapping[str, object]) -> Iterator[tuple[str, Any]]:
    """Those that are filled in."""
    for key, value in table.items():
        if key not in _MEANINGS:
            hint = did_you_mean(key, _MEANINGS) or f"the facts are {listing([*_MEANINGS], 20)}"
            raise FairPolicyError(f"{quoted([key])} is no fact of the summary", hint)
        if isinstance(value, str) and not value.strip():
            continue
        if key.endswith("_date"):
            yield key, _day(key, str(value).strip())
        elif isinstance(value, str):
            yield key, value.strip().lower() if key == "data_kind" else value.strip()
        else:
            raise FairPolicyError(f"{key} is not text", "put it in straight quotes")


def _day(key: str, text: str) -> datetime.date:
    with suppress(ValueError):
        if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
            return datetime.date.fromisoformat(text)
    problem = f"{key} is {quoted([text])}, which is no day"
    raise FairPolicyError(problem, "write year-month-day, as in 2026-01-31")


def _missing(keys: Iterable[str], fix: str) -> FairPolicyError:
    named = "".join(f"\n  {key}: {_MEANINGS[key]}" for key in keys)
    lines = (
        f'{key} = ""'.ljust(25) + f"# {meaning}" + (" (YYYY-MM-DD)" if "_date" in key else "")
        for key, meaning in _MEANINGS.items()
    )
    blank = "\n".join(["format = 1", *lines])
    return FairPolicyError(f"the summary lacks these facts:{named}", f"{fix}:\n\n{blank}")
