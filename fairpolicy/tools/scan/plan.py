"""The policy that a scan runs: the user's statements on rows, with subgroups as its groups."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.layout import distinct
from fairpolicy.cells.needs import Needs
from fairpolicy.cells.subgroups import refuse_too_many
from fairpolicy.errors import DataError, option, quoted
from fairpolicy.inputs.bands import is_numeric, quartiles, texts_among_numbers, with_texts
from fairpolicy.inputs.columns import find_columns
from fairpolicy.inputs.reading import read
from fairpolicy.inputs.roles import roles_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.source import Source
from fairpolicy.inputs.sources.survey import first_values
from fairpolicy.inputs.tabulate.groups import Treatment
from fairpolicy.language.combinations import SCAN, check_can_follow
from fairpolicy.language.expressions import Comparison, Inequality, Metric, Number, metric_named
from fairpolicy.language.model import Ignore, Rule, Split, TypedPolicy
from fairpolicy.language.names import AnyOf, grouping_key, match_key
from fairpolicy.language.subgroups import MAX_ATTRIBUTES, stated_values
from fairpolicy.syntax.source import Span

CONFIDENCE = 0.95
LEAST_SIZE = 30
_TOO_SMALL = Ignore(
    Inequality(metric_named("size"), "<", Number(LEAST_SIZE)),
    f"They have fewer than {LEAST_SIZE} people.",
)


def against_the_rest(metric: Metric) -> Comparison:
    return Comparison(metric, "one_vs_rest", "signed")


class ScanPlan:
    """What a scan searches: `grouping` makes the subgroups, and `metrics` are compared on them.

    `stated` is the user's policy, and `policy` is the one that the scan runs. Reading the data
    adds `bands` to it, which split the numeric features. `texts` then has the values of each such
    feature that are no numbers.
    """

    def __init__(
        self, stated: TypedPolicy, features: str | Sequence[str] | None, depth: int
    ) -> None:
        self.stated = stated
        self.grouping = _grouping(stated, features, depth)
        self.metrics = _searched_metrics(stated)
        self.bands: list[Split] = []
        self.texts: dict[str, list[str]] = {}
        check_can_follow(SCAN, stated)
        self.policy = _on_subgroups(stated, self.grouping, self.metrics)
        refuse_too_many(self.grouping, [stated_values(stated, name) for name in self.grouping])

    def read(self, data: Any, settings: Settings) -> Dataset:
        def prepare(source: Source) -> TypedPolicy:
            self._add_bands(source, settings)
            return self.policy

        return read(data, self.policy, settings, prepare=prepare)[0]

    def _add_bands(self, source: Source, settings: Settings) -> None:
        policy = self.policy
        needs = Needs(policy.metrics, spread=True)
        roles = roles_of(policy, needs, settings)
        columns = find_columns(source.columns, source.name, self.grouping, needs, roles)
        for name in self._numeric_features(source, columns.attributes):
            if split := quartiles(
                source, name, columns.attributes[name], columns.roles.get("count")
            ):
                self.bands.append(split)
        for split in self.bands:
            merged = policy.merged(split.attribute)
            texts = texts_among_numbers(source, columns.attributes[split.attribute])
            self.texts[split.attribute] = [text for text in texts if match_key(text) not in merged]
        splits = (with_texts(split, self.texts[split.attribute]) for split in self.bands)
        self.policy = replace(policy, splits=(*policy.splits, *splits))

    def _numeric_features(self, source: Source, columns: Mapping[str, str]) -> list[str]:
        """The features that need bands, as the first rows show them.

        It stops the scan early if those rows alone already make too many subgroups.
        """
        policy = self.policy
        first = first_values(source, list(columns.values()))
        numeric = []
        value_counts = []
        for name, column in columns.items():
            values = first.get(column, [])
            value_count = stated_values(policy, name)
            is_left_to_data = not (value_count or policy.period_of(name))
            if is_left_to_data and is_numeric(values) and not any(policy.merged(name).values()):
                numeric.append(name)
            elif is_left_to_data and not policy.exclusions:  # An excluded row may hold anything.
                value_count = len(grouping_key(map(Treatment.of(policy, name).text, values)) - {""})
            value_counts.append(value_count)
        refuse_too_many(self.grouping, value_counts)
        return numeric


def _searched_metrics(policy: TypedPolicy) -> list[Metric]:
    """The policy's metrics, without the counts and those of the baseline model."""
    metrics = [
        metric
        for metric in policy.metrics
        if not (metric.reads_only_counts or metric.kind.of_model)
    ]
    if not metrics:
        problem = "a scan looks at the metrics that the policy reads, and it reads none"
        raise DataError(problem, "add a rule, such as: require max(one_vs_all(tpr)) <= 0.05")
    return metrics


def _on_subgroups(stated: TypedPolicy, grouping: AnyOf, metrics: list[Metric]) -> TypedPolicy:
    """The user's policy, with one warning for each metric in place of its rules."""
    attributes = grouping_key([*grouping, *stated.within])
    conditions = (Inequality(against_the_rest(metric), "<=", Number(0)) for metric in metrics)
    rules = (Rule("", "warn", condition, (), None, False, Span(0, 0)) for condition in conditions)
    expects = (expect for expect in stated.expects if match_key(expect.attribute) in attributes)
    return replace(
        stated,
        confidence=stated.confidence or CONFIDENCE,
        groupings=(grouping,),
        expects=tuple(expects),
        ignore_groups=stated.ignore_groups or (_TOO_SMALL,),
        definitions={},
        rules=tuple(rules),
        objective=None,
    )


def _grouping(policy: TypedPolicy, features: str | Sequence[str] | None, depth: int) -> AnyOf:
    if features is None:
        features = policy.grouped
    names = [features] if isinstance(features, str) else list(features)
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise DataError(
            "a scan needs the names of the columns to search",
            f"list them with {option('features')}, as in sex,race,age",
        )
    names = list(distinct(name.strip() for name in names))
    if len(names) > MAX_ATTRIBUTES:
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
