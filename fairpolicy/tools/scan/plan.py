"""The policy that a scan runs: the user's statements on rows, with subgroups for its groups."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.layout import distinct
from fairpolicy.cells.needs import Needs
from fairpolicy.cells.subgroups import refuse_too_many
from fairpolicy.errors import DataError, option, quoted
from fairpolicy.inputs.columns import find_columns
from fairpolicy.inputs.reading import read
from fairpolicy.inputs.roles import roles_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.source import Source
from fairpolicy.inputs.sources.survey import first_values
from fairpolicy.inputs.tabulate.groups import Treatment
from fairpolicy.language.expressions import Comparison, Inequality, Metric, Number, metric_named
from fairpolicy.language.model import Ignore, Rule, Split, TypedPolicy
from fairpolicy.language.names import AnyOf, grouping_key, match_key
from fairpolicy.language.subgroups import MAX_ATTRIBUTES, stated_values, unserved
from fairpolicy.syntax.source import Span
from fairpolicy.tools.scan.bands import is_numeric, quartiles, texts_among_numbers, with_texts

CONFIDENCE, LEAST_SIZE = 0.95, 30
_TOO_SMALL = Ignore(
    Inequality(metric_named("size"), "<", Number(LEAST_SIZE)),
    f"They have fewer than {LEAST_SIZE} people.",
)


def against_the_rest(metric: Metric) -> Comparison:
    return Comparison(metric, "one_vs_rest", "signed")


class Plan:
    """`stated` is the user's policy. Once the data are read, `policy` has the `bands` too, and
    `texts` has the values of each banded feature that are no numbers."""

    def __init__(
        self, stated: TypedPolicy, features: str | Sequence[str] | None, depth: int
    ) -> None:
        self.stated, self.grouping = stated, _grouping(stated, features, depth)
        self.metrics = [m for m in stated.metrics if not (m.reads_only_counts or m.kind.of_model)]
        self.bands: list[Split] = []
        self.texts: dict[str, list[str]] = {}
        if not self.metrics:
            problem = "a scan looks at the metrics that the policy reads, and it reads none"
            raise DataError(problem, "add a rule, such as: require max(one_vs_all(tpr)) <= 0.05")
        for word in (own for own in unserved(stated) if own != "monitor"):
            problem = f"a scan has no limits that allow for `{word}`, which the policy states"
            raise DataError(problem, "name the groupings in the policy, and check it")
        read = grouping_key([*self.grouping, *stated.within])
        conditions = (Inequality(against_the_rest(own), "<=", Number(0)) for own in self.metrics)
        self.policy = replace(
            stated,
            confidence=stated.confidence or CONFIDENCE,
            groupings=(self.grouping,),
            expects=tuple(own for own in stated.expects if match_key(own.attribute) in read),
            ignore_groups=stated.ignore_groups or (_TOO_SMALL,),
            definitions={},
            rules=tuple(Rule("", "warn", own, (), None, False, Span(0, 0)) for own in conditions),
            objective=None,
        )
        refuse_too_many(self.grouping, [stated_values(stated, name) for name in self.grouping])

    def read(self, data: Any, settings: Settings) -> Dataset:
        return read(data, self.policy, settings, prepare=lambda own: self._banded(own, settings))[0]

    def _banded(self, source: Source, settings: Settings) -> TypedPolicy:
        policy, needs = self.policy, Needs(self.policy.metrics, spread=True)
        roles = roles_of(policy, needs, settings)
        columns = find_columns(source.columns, source.name, self.grouping, needs, roles)
        seen = first_values(source, list(columns.attributes.values()))
        least, numeric = [], []
        for name, column in columns.attributes.items():
            values, known = seen.get(column, []), stated_values(policy, name)
            is_open = not (known or policy.period_of(name))
            if is_open and is_numeric(values) and not any(policy.merged(name).values()):
                numeric.append(name)
            elif is_open and not policy.exclusions:  # an excluded row may hold anything
                known = len(grouping_key(map(Treatment.of(policy, name).text, values)) - {""})
            least.append(known)
        refuse_too_many(self.grouping, least)  # from the first rows alone
        count = columns.roles.get("count")
        found = (quartiles(source, name, columns.attributes[name], count) for name in numeric)
        self.bands = [own for own in found if own]
        for name in (split.attribute for split in self.bands):
            texts, merged = (
                texts_among_numbers(source, columns.attributes[name]),
                policy.merged(name),
            )
            self.texts[name] = [text for text in texts if match_key(text) not in merged]
        splits = (with_texts(split, self.texts[split.attribute]) for split in self.bands)
        self.policy = replace(policy, splits=(*policy.splits, *splits))
        return self.policy


def _grouping(policy: TypedPolicy, features: str | Sequence[str] | None, depth: int) -> AnyOf:
    names = [features] if isinstance(features, str) else features
    names = list(policy.grouped if names is None else names)
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise DataError(
            "a scan needs the names of the columns to search",
            f"list them with {option('features')}, as in sex,race,age",
        )
    if len(names := list(distinct(name.strip() for name in names))) > MAX_ATTRIBUTES:
        problem = f"there are {len(names):,} features, and the limit is {MAX_ATTRIBUTES}"
        raise DataError(problem, "name fewer")
    if strata := [name for name in names if match_key(name) in grouping_key(policy.within)]:
        raise DataError(
            f"{quoted(strata)} is under the policy's `within`, so it is the same for all people "
            "who are compared",
            "leave it out of the features; each stratum is searched on its own",
        )
    if isinstance(depth, bool) or not isinstance(depth, int) or depth < 1:
        raise DataError(f"the depth {depth!r} is not a whole number from 1", "try 2 or 3")
    return AnyOf(names, min(depth, len(names)))
