"""An attribute's raw values to its groups: spellings merged, bands applied, values expected."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, add_up
from fairpolicy.cells.dataset import UNKNOWN, Attribute
from fairpolicy.errors import listing, printable, quoted
from fairpolicy.inputs.tabulate.dates import period_of
from fairpolicy.inputs.tabulate.garbled import refuse_garbled_names
from fairpolicy.inputs.values import BadValues, as_text, factorize
from fairpolicy.language.model import Expect, Split, TypedPolicy
from fairpolicy.language.names import grouping_key, match_key


class Band(str):
    """The label of a band that a number is already known to be in, even if it reads as a number."""


class Treatment(NamedTuple):
    """What is done to an attribute's values, in order. With `lenient`, a bad one is unknown."""

    merged: Mapping[str, str | None] = {}
    split: Split | None = None
    period: str | None = None
    date_format: str | None = None
    expect: Expect | None = None
    lenient: bool = False

    @staticmethod
    def of(policy: TypedPolicy, name: str, date_format: str | None = None) -> "Treatment":
        period, split = policy.period_of(name), policy.split_of(name)
        unit = period.unit if period else None
        if policy.estimate and policy.is_estimated(name):
            return Treatment(expect=Expect(name, policy.estimate.groups, policy.estimate.span))
        return Treatment(policy.merged(name), split, unit, date_format, policy.expect_of(name))

    def text(self, value: Any) -> str:
        """The value's group. Empty if it is unknown."""
        text = as_text(value)
        if self.merged and (key := match_key(text)) in self.merged:
            value = text = Band(self.merged[key] or "")
        try:
            if self.period:
                text = period_of(value, self.period, self.date_format)
            elif self.split and text and not isinstance(value, Band):
                text = _band(self.split, text, value)
        except BadValues:
            if self.lenient:
                return ""
            raise
        if self.lenient and self.expect and match_key(text) not in grouping_key(self.expect.values):
            return ""
        return text

    def as_groups(self, names: Sequence[str]) -> list[str]:
        """For the names of groups, and not of cells: a band's label then means that band."""
        bands = {match_key(label): Band(label) for label in self.split.groups} if self.split else {}
        return [bands.get(match_key(name), name) for name in names]


class GroupCoder:
    """Learns an attribute's groups from values that stand for `people` each."""

    def __init__(
        self, name: str, values: Sequence[Any], people: Floats, treatment: Treatment
    ) -> None:
        self.treatment, split, expect = treatment, treatment.split, treatment.expect
        raw, index = factorize(values)
        spellings: dict[str, dict[str, float]] = defaultdict(dict)
        keys = []
        for value, count in zip(raw, add_up(index, people, len(raw)).tolist(), strict=True):
            text = treatment.text(value)
            keys.append(key := match_key(text))
            if key and count:
                is_own = isinstance(value, str) and value.strip() == text and not split
                spelled = value if is_own else text
                spellings[key][spelled] = spellings[key].get(spelled, 0) + count

        refuse_garbled_names(raw, keys)
        listed = {match_key(label): label for label in expect.values} if expect else {}
        if expect and (others := spellings.keys() - listed.keys()):
            raise BadValues(
                [value for value, key in zip(raw, keys, strict=True) if key in others],
                "not what the policy expects",
                f"the policy expects {quoted(expect.values, last='or')}; correct the data, or "
                "add the value to `expect`",
            )
        names = {key: _commonest(counts).strip() for key, counts in spellings.items()}
        names |= {
            match_key(target): target
            for target in treatment.merged.values()
            if target and match_key(target) in names
        }
        bands = {match_key(label): label for label in split.groups} if split else {}
        names |= {key: label for key, label in bands.items() if key in names} | listed
        order = sorted(names, key=list(bands).index if split else _natural)
        self._codes = {key: code for code, key in enumerate(order)}
        self.attribute = Attribute(name, tuple(names[key] for key in order))
        self.codes: Ints = self._look_up(keys)[index]
        self.notes: list[str] = []
        if merged := [quoted(sorted(counts)) for counts in spellings.values() if len(counts) > 1]:
            made = listing(merged, 5, "and one of")
            self.notes.append(f"In {printable(name)}, one group was made of {made}.")

    def encode(self, values: Sequence[Any]) -> Ints:
        raw, index = factorize(values)
        return self._look_up([match_key(self.treatment.text(value)) for value in raw])[index]

    def _look_up(self, keys: Sequence[str]) -> Ints:
        return np.array([self._codes.get(key, UNKNOWN) for key in keys], dtype=np.intp)


def _band(split: Split, text: str, value: Any) -> str:
    """A number goes by the edges, even where a label reads the same."""
    try:
        number = float(text)
    except ValueError:
        for label in split.groups:
            if match_key(label) == match_key(text):
                return label
        raise BadValues(
            [value],
            "neither a number nor one of the policy's bands",
            f"write a number or {quoted(split.groups, last='or')}; leave an unknown value empty, "
            "or `merge` it into unknown",
        ) from None
    if math.isnan(number):
        return ""
    edges = zip(split.boundaries, split.in_upper, strict=True)
    return split.labels[sum(number >= edge if upper else number > edge for edge, upper in edges)]


def _commonest(counts: dict[str, float]) -> str:
    return min(counts, key=lambda text: (-counts[text], text))


def _natural(key: str) -> tuple[int, str]:
    """Whole numbers in their order, then text."""
    return (len(key) if key.isdigit() else 1 << 30), key
