"""Compiles the statements about attributes: groupings, strata, bands and expected values."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

from fairpolicy.errors import quoted
from fairpolicy.language import model
from fairpolicy.language.faults import Faults
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.syntax import tree


class Attributes:
    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._spellings: dict[str, str] = {}
        self._strata: set[str] = set()

    def name(self, name: tree.Name) -> str:
        if not name.text.strip():
            self._faults.add(name.span, "this name is blank", "write the attribute's name")
        return self._spellings.setdefault(match_key(name.text), name.text.strip())

    def within(self, statement: tree.Within | None) -> tuple[str, ...]:
        names = statement.attributes if statement else ()
        self.refuse_repeats(names)
        self._strata = {match_key(name.text) for name in names}
        return tuple(map(self.name, names))

    def groupings(self, statement: tree.Groups | None) -> tuple[model.Grouping, ...]:
        found: dict[frozenset[str], model.Grouping] = {}
        for written in statement.groupings if statement else ():
            self.refuse_repeats(written.attributes)
            for name in written.attributes:
                if match_key(name.text) in self._strata:
                    self._faults.add(
                        name.span,
                        f"`{name.text}` is also under `within`, so it is the same for all "
                        "people who are compared",
                        "use it in one of the two places",
                    )
            grouping = tuple(map(self.name, written.attributes))
            if grouping_key(grouping) in found:
                self._faults.add(written.span, "this grouping is listed twice", "delete one")
            found[grouping_key(grouping)] = grouping
        return tuple(found.values())

    def splits(self, statements: Sequence[tree.Split]) -> tuple[model.Split, ...]:
        self.refuse_repeats([s.attribute for s in statements], "is split twice")
        for statement in statements:
            self._check_values(statement.labels)
            for lower, upper in pairwise(statement.boundaries):
                # `< 0 <= "zero" <= 0 <` is a band of one value.
                if (lower.value, not lower.in_upper) >= (upper.value, not upper.in_upper):
                    self._faults.add(
                        upper.span, "the boundaries must rise", "list the bands from low to high"
                    )
        return tuple(
            model.Split(
                self.name(s.attribute),
                tuple(label.text.strip() for label in s.labels),
                tuple(boundary.value for boundary in s.boundaries),
                tuple(boundary.in_upper for boundary in s.boundaries),
                s.span,
            )
            for s in statements
        )

    def expects(
        self, statements: Sequence[tree.Expect], splits: Sequence[model.Split]
    ) -> tuple[model.Expect, ...]:
        self.refuse_repeats([s.attribute for s in statements], "has two `expect` statements")
        bands = {split.attribute: split.labels for split in splits}
        for statement in statements:
            self._check_values(statement.values)
            labels = bands.get(self.name(statement.attribute))
            keys = set(map(match_key, labels or ()))
            for value in statement.values:
                if labels and match_key(value.text) not in keys:
                    hint = f"the bands are {quoted(labels)}"
                    self._faults.add(value.span, "this is not one of the attribute's bands", hint)
        return tuple(
            model.Expect(self.name(s.attribute), tuple(v.text.strip() for v in s.values), s.span)
            for s in statements
        )

    def _check_values(self, values: Sequence[tree.Text]) -> None:
        self.refuse_repeats(values)
        for value in values:
            if not value.text.strip():
                hint = "an empty value is unknown, not a group: see `ignore unknown`"
                self._faults.add(value.span, "a group's name cannot be blank", hint)

    def refuse_repeats(
        self, items: Sequence[tree.Name | tree.Text], problem: str = "is listed twice"
    ) -> None:
        seen: set[str] = set()
        for item in items:
            if match_key(item.text) in seen:
                hint = "keep one; letter case and outer spaces make no difference"
                self._faults.add(item.span, f"`{item.text}` {problem}", hint)
            seen.add(match_key(item.text))
