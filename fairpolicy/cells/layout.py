"""Which groupings and strata a check runs on."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairpolicy.errors import DataError, listing, option
from fairpolicy.language.model import Grouping, Rule, TypedPolicy
from fairpolicy.language.names import AnyOf, grouping_key, match_key


@dataclass(frozen=True)
class Layout:
    """`default` is for rules without `across`; `groupings` adds those that `across` names."""

    default: tuple[Grouping, ...]
    groupings: tuple[Grouping, ...]
    strata: tuple[str, ...]
    attributes: tuple[str, ...]

    @property
    def has_subgroups(self) -> bool:
        return any(isinstance(grouping, AnyOf) for grouping in self.groupings)

    def groupings_of(self, rule: Rule) -> tuple[Grouping, ...]:
        return rule.across or self.default


def layout_of(
    policy: TypedPolicy, sensitive: Sequence[str] = (), control: Sequence[str] = ()
) -> Layout:
    """The caller's features count only for a policy that has no `groups`.

    Those that the policy controls for make layers, and neither groups nor strata.
    """
    across = [grouping for rule in policy.rules for grouping in rule.across]
    default = policy.groupings
    strata = policy.within
    if not default:
        layers = grouping_key(policy.controls)
        sensitive = [name for name in sensitive if match_key(name) not in layers]
        control = [name for name in control if match_key(name) not in layers]
        strata = distinct([*strata, *control])
        given = _beyond(strata, sensitive)
        default = (given,) if given else ()
    if not default and not (across and all(rule.across for rule in policy.rules)):
        raise DataError(
            "the policy has no `groups`, and no sensitive feature was named",
            f"name the columns with {option('sensitive_features')}, or add a line such as "
            "`groups sex` to the policy",
        )
    groupings: dict[frozenset[str], Grouping] = {}
    for grouping in (*default, *across):
        groupings.setdefault(grouping_key(grouping), grouping)
    named = [attribute for grouping in groupings.values() for attribute in grouping]
    expected = (expect.attribute for expect in policy.expects)
    attributes = distinct([*named, *strata, *expected, *policy.controls])
    if policy.estimate:
        attributes = distinct([*attributes, policy.estimate.attribute])
    if any(map(policy.is_estimated, strata)):
        problem = "an estimated attribute cannot make strata, as no row has a value for it"
        raise DataError(problem, f"name it with {option('sensitive_features')}")
    return Layout(default, tuple(groupings.values()), strata, attributes)


def recorded(policy: TypedPolicy, layout: Layout) -> list[str]:
    """The attributes that have a column."""
    return [name for name in layout.attributes if not policy.is_estimated(name)]


def unused_features(layout: Layout, features: Sequence[str]) -> list[str]:
    """Notes on features that the caller gave and the policy does not group by."""
    unused = _beyond(layout.attributes, features)
    if not unused:
        return []
    return [
        f"The policy sets its own groups, so nothing was judged by {listing(unused)}. A sensitive "
        "feature belongs in its `groups`, and a control feature in `within`."
    ]


def distinct(names: Iterable[str]) -> tuple[str, ...]:
    """The first spelling of each name."""
    spellings: dict[str, str] = {}
    for name in names:
        spellings.setdefault(match_key(name), name)
    return tuple(spellings.values())


def _beyond(taken: Sequence[str], names: Iterable[str]) -> tuple[str, ...]:
    """The distinct names that are not among the distinct `taken` ones."""
    return distinct([*taken, *names])[len(taken) :]
