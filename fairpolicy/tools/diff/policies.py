"""Compares two policies by their meaning and, if data is given, by their verdicts on it."""

from collections.abc import Mapping, Sized
from typing import Any

from fairpolicy.checking import LoadedPolicy, check_data
from fairpolicy.errors import FairPolicyError, listing
from fairpolicy.language.implication import Prover
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.statements.rule_changes import paired
from fairpolicy.tools.diff.difference import Difference, difference_between
from fairpolicy.tools.diff.records import OnData, RuleOnData, RuleOnTable


def diff_policies(
    old: LoadedPolicy, new: LoadedPolicy, data: Any = None, **settings: Any
) -> Difference:
    """The arguments are those of `fairpolicy.diff`."""
    if data is not None:
        return difference_between(old.typed, new.typed, _changed_verdicts(old, new, data, settings))
    if given := [name for name, value in settings.items() if _is_set(value)]:
        raise FairPolicyError(
            f"{listing(given)} would have no effect without data",
            "name the predictions with --data (data= in Python)",
        )
    return difference_between(old.typed, new.typed)


def _is_set(value: object) -> bool:
    if isinstance(value, Sized):
        return len(value) > 0
    return value is not None and value is not False


def _changed_verdicts(
    old: LoadedPolicy, new: LoadedPolicy, data: Any, settings: Mapping[str, Any]
) -> OnData:
    before = check_data(old, data, **settings)
    after = check_data(new, data, **settings)
    pairs = paired(old.typed, new.typed, Prover())
    new_names = {was.name: now.name for was, now in pairs if was and now}
    rows: dict[object, RuleOnData] = {}
    for side, result, renamed in (("old", before, new_names), ("new", after, {})):
        for rule in result._outcome.rules:
            name = renamed.get(rule.name, rule.name)
            stratum = frozenset((match_key(k), match_key(v)) for k, v in rule.stratum.items())
            key: tuple[object, ...] = (name, grouping_key(rule.grouping), stratum, rule.cutoff)
            # Unnamed rules can share their text, and each of them needs a row.
            while key in rows and getattr(rows[key], side):
                key = (*key, "again")
            if key not in rows:
                rows[key] = RuleOnData(name, rule.grouping, rule.stratum, cutoff=rule.cutoff)
            setattr(rows[key], side, RuleOnTable(rule.level, rule.verdict, rule.value, rule.limit))
    changed = [row for row in rows.values() if _verdict(row.old) != _verdict(row.new)]
    only_before = [caution for caution in before.cautions if caution not in after.cautions]
    return OnData(before.verdict, after.verdict, changed, [*after.cautions, *only_before])


def _verdict(standing: RuleOnTable | None) -> object:
    return standing and (standing.level, standing.verdict)
