"""Finds the parts of a policy that no proof was written for, so that `diff` fails closed."""

from dataclasses import fields, is_dataclass

from fairpolicy.language import expressions as typed
from fairpolicy.language import model, rows
from fairpolicy.language.statements import without_labels

# The fields that `is_as_strict` and the prover allow for, or that decide no verdict.
COVERED: dict[type, str] = {
    model.TypedPolicy: """document confidence groupings within splits
        expects ignore_groups ignore_strata ignore_unknown own_metrics definitions rules objective
        waivers examples syntax exclusions merges periods outcome decision weight baseline cluster
        pair estimate allowances""",
    model.Allowance: "kind because span",
    model.EstimatedAttribute: "attribute groups columns because span",
    model.Split: "attribute labels boundaries in_upper span",
    model.Expect: "attribute values span",
    model.Ignore: "condition because",
    model.IgnoreUnknown: "share because span",
    model.Rule: "name level condition across because is_named span",
    model.Objective: "direction expression across",
    model.Waiver: "rule across until because span",
    model.Example: "title attributes values expected span deviations",
    model.Exclusion: "condition share because text span",
    model.Merge: "attribute values into span",
    model.Period: "attribute unit span",
    model.Positive: "words when text span",
    rows.Among: "column values negated",
    rows.Blank: "column negated",
    rows.Compared: "column operator limit",
    rows.Joined: "operator parts",
    rows.Classes: "column positive negative",
    rows.EachClass: "column classes against",
    rows.Cutoffs: "column operator values",
    rows.Rank: "column low_is_good amount per",
    typed.Node: "text span key",
    typed.Number: "value",
    typed.Metric: "kind costs",
    typed.Arithmetic: "operands operators",
    typed.Absolute: "operand",
    typed.Transform: "operand kind",
    typed.Overall: "operand",
    typed.Reference: "values",
    typed.Comparison: "operand kind mode reference controls",
    typed.Dependence: "operand hsic",
    typed.Aggregation: "kind operands parameters weight",
    typed.Inequality: "left operator right",
    typed.Junction: "operator parts",
}
# Where a part was written, and the words of the vocabulary, which no policy can change.
_NOT_PARTS = {"document", "span", "kind"}


def unproved(policy: model.TypedPolicy) -> dict[str, list[object]]:
    """By name, each field that is not covered and is not at its default, with what holds it."""
    policy = without_labels(policy)
    found: dict[str, list[object]] = {}
    pending: list[object] = [policy]
    seen: set[typed.Node] = set()
    while pending:
        part = pending.pop()
        if isinstance(part, tuple | dict):
            pending += part.values() if isinstance(part, dict) else part
        elif is_dataclass(part) and not (isinstance(part, typed.Node) and part in seen):
            if isinstance(part, typed.Node):
                seen.add(part)
            covered = " ".join(COVERED.get(kind, "") for kind in type(part).__mro__).split()
            for field in fields(part):
                value = getattr(part, field.name)
                if field.name in covered:
                    pending += () if field.name in _NOT_PARTS else [value]
                elif value != field.default and part is policy:
                    found[f"`{field.name}`"] = [value]
                elif value != field.default:
                    name = f"`{field.name}` of {type(part).__name__}"
                    found.setdefault(name, []).append((part, value))
    return found
