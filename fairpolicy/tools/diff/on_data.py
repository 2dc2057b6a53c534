"""The verdicts that change between two policies on real data."""

from typing import Any

from fairpolicy.language.implication import Prover
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.statements.rule_changes import paired
from fairpolicy.policy import Policy
from fairpolicy.tools.diff.records import OnData, RuleOnData, Standing


def changed_verdicts(old: Policy, new: Policy, data: Any, **settings: Any) -> OnData:
    before, after = old.check(data, **settings), new.check(data, **settings)
    new_names = {a.name: b.name for a, b in paired(old._typed, new._typed, Prover()) if a and b}
    rows: dict[object, RuleOnData] = {}
    for side, result, names in (("old", before, new_names), ("new", after, {})):
        for rule in result._outcome.rules:
            name = names.get(rule.name, rule.name)
            stratum = frozenset((match_key(k), match_key(v)) for k, v in rule.stratum.items())
            key: tuple[object, ...] = (name, grouping_key(rule.grouping), stratum, rule.cutoff)
            # Unnamed rules can share their text.
            while key in rows and getattr(rows[key], side):
                key = (*key, "again")
            row = rows.setdefault(
                key, RuleOnData(name, rule.grouping, rule.stratum, cutoff=rule.cutoff)
            )
            standing = Standing(rule.level, rule.verdict, rule.value, rule.limit)
            setattr(row, side, standing)
    changed = [row for row in rows.values() if _verdict(row.old) != _verdict(row.new)]
    cautions = [*after.cautions, *(own for own in before.cautions if own not in after.cautions)]
    return OnData(before.verdict, after.verdict, changed, cautions)


def _verdict(standing: Standing | None) -> object:
    return standing and (standing.level, standing.verdict)
