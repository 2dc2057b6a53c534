"""`fairpolicy.diff`, and the verdicts that change on real data."""

from __future__ import annotations

import os
from typing import Any

from fairpolicy.errors import FairPolicyError, listing
from fairpolicy.governance.implication import Prover
from fairpolicy.governance.rule_changes import paired
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.policy import Policy, load
from fairpolicy.review.difference import Difference, difference_between

_Source = Policy | str | os.PathLike[str]


def diff(old: _Source, new: _Source, data: Any = None, **settings: Any) -> Difference:
    """Compare what two policies mean.

    Parameters
    ----------
    old, new : Policy, path or the name of a built-in policy
    data : optional
        Anything that `Policy.check` takes. The result then lists the verdicts that change on it.
    **settings
        The keywords of `Policy.check` that describe `data`.

    Examples
    --------
    >>> from fairpolicy import parse
    >>> old, new = parse("require min(tpr) >= 0.7"), parse("require 60% <= recall")
    >>> diff(old, new).change
    'looser'
    """
    before, after = (side if isinstance(side, Policy) else load(side) for side in (old, new))
    given = [name for name, value in settings.items() if value or isinstance(value, float)]
    if data is None and given:
        raise FairPolicyError(
            f"{listing(given)} would have no effect without data",
            "name the predictions with --data (data= in Python)",
        )
    on_data = None if data is None else _changed_verdicts(before, after, data, settings)
    return difference_between(before._typed, after._typed, on_data)


def _changed_verdicts(
    old: Policy, new: Policy, data: Any, settings: dict[str, Any]
) -> dict[str, Any]:
    results = {
        "old": old.check(data, **settings).to_dict(),
        "new": new.check(data, **settings).to_dict(),
    }
    new_names = {a.name: b.name for a, b in paired(old._typed, new._typed, Prover()) if a and b}
    rows: dict[object, dict[str, Any]] = {}
    for side, result in results.items():
        for rule in result["rules"]:
            name = new_names.get(rule["name"], rule["name"]) if side == "old" else rule["name"]
            stratum = frozenset((match_key(k), match_key(v)) for k, v in rule["stratum"].items())
            key: tuple[object, ...] = (name, grouping_key(rule["grouping"]), stratum)
            # Unnamed rules can share their text.
            while rows.get(key, {}).get(side):
                key = (*key, "again")
            place = {"name": name, "grouping": rule["grouping"], "stratum": rule["stratum"]}
            row = rows.setdefault(key, {**place, "old": None, "new": None})
            row[side] = {field: rule[field] for field in ("level", "verdict", "value", "limit")}
    return {
        **{side: result["verdict"] for side, result in results.items()},
        "rules": [row for row in rows.values() if _standing(row["old"]) != _standing(row["new"])],
    }


def _standing(outcome: dict[str, Any] | None) -> object:
    return outcome and (outcome["level"], outcome["verdict"])
