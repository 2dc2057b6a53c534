"""Which buckets have a positive outcome, and at each cut-off a positive decision."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.cells.dataset import Cutoff
from fairpolicy.errors import DataError, option, printable, quoted
from fairpolicy.inputs.tabulate import screening
from fairpolicy.inputs.tabulate.buckets import FINITE, Buckets
from fairpolicy.inputs.tabulate.labels import class_key, classes_in, positive_key
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.values import BadValues, as_text
from fairpolicy.language.names import is_no_class
from fairpolicy.language.rows import Classes, Cutoffs, EachClass, When
from fairpolicy.syntax.literals import string_literal
from fairpolicy.syntax.parser import name_literal


class Cut(NamedTuple):
    """`nearby` are the decisions at either end of the range of an edge that is an estimate."""

    cutoff: Cutoff
    chosen: Mask
    nearby: tuple[Mask, ...] = ()


class Positives:
    """Learns from the buckets that are measured. `is_known` says that some class is positive."""

    def __init__(self, query: Query, measured: Buckets) -> None:
        self._query, roles = query, query.roles
        self._whens = {"y_true": roles.outcome, "y_pred": roles.decision}
        self._whens["y_baseline"] = roles.baseline
        for role in query.classes:
            self._refuse_unlisted(role, measured)
            self._refuse_no_answers(role, measured)
        self._refuse_fixed_outcome(measured)
        found = {
            role: classes_in(measured.columns[role])
            for role in query.classes
            if not self._whens[role] and role != "y_baseline"
        }
        is_stated = len(found) < len(query.needs.classes)
        needed = bool(found) and (query.needs.positive_class or is_stated)
        pos_label = roles.settings.pos_label if found else None
        if pos_label is None:
            self._refuse_doubt(found)
        self._key, self.notes = positive_key(found, query.columns.roles, pos_label, needed)
        self.is_known, self._are_classes = self._key is not None or not found, len(found) == 2
        if "y_baseline" in query.needs.classes:
            self._check_baseline(measured, found)

    def labels(self, buckets: Buckets) -> Mask:
        if "label" in buckets:
            return buckets.marked("label")
        return self._among(buckets, "y_true", self._positive("y_true"))

    def has_label(self, buckets: Buckets) -> Mask:
        """False where the outcome is blank, or is one that the policy does not list."""
        if "label" in buckets:
            return buckets.marked("y_true_state", FINITE)
        listed = _listed(self._whens["y_true"])
        if listed or "y_true" not in buckets:
            return self._among(buckets, "y_true", listed)
        return np.asarray(buckets.classes("y_true") != "")

    def cuts(self, buckets: Buckets) -> Iterator[Cut]:
        when = self._whens["y_pred"]
        if "decision" in buckets and isinstance(when, Cutoffs):
            # A bucket's key counts the cut-offs that it meets, and the most lenient is met first.
            lenient_first = sorted(when.values, reverse=when.low_is_good)
            is_stated = self._query.roles.settings.threshold is None
            for value in when.values:
                chosen = buckets.floats("decision") > lenient_first.index(value)
                yield Cut(value if is_stated else None, chosen)
        elif "decision" in buckets:
            yield Cut(None, buckets.marked("decision"))
        elif "y_pred" in buckets and isinstance(when, EachClass):
            for name in when.classes:
                yield Cut(name, self._among(buckets, "y_pred", [class_key(name)]))
        else:
            yield Cut(None, self._among(buckets, "y_pred", self._positive("y_pred")))

    def facts(self, buckets: Buckets, cut: Cut) -> dict[str, Mask]:
        label = self.labels(buckets)
        correct = label == cut.chosen
        if self._are_classes:
            correct = buckets.classes("y_true") == buckets.classes("y_pred")
        facts = {"label": label, "decision": cut.chosen, "correct": correct}
        if "y_baseline" in self._query.needs.classes:
            old = self.baseline(buckets)
            facts |= {"baseline_decision": old, "baseline_correct": old == label}
        return facts

    def baseline(self, buckets: Buckets) -> Mask:
        if "baseline" in buckets:
            return buckets.marked("baseline")
        keys = self._positive("y_baseline") if self._whens["y_baseline"] else ["1"]
        return self._among(buckets, "y_baseline", keys)

    def _check_baseline(self, measured: Buckets, found: dict[str, dict[str, str]]) -> None:
        fix = "have the policy say which are positive, with `positive baseline when`"
        if self._are_classes and len(found["y_true"] | found["y_pred"]) > 2:
            problem = (
                "the baseline decides yes or no, and the outcomes and decisions have more classes"
            )
            raise DataError(problem, "have the policy divide them, with `positive outcome when`")
        if self._whens["y_baseline"]:
            return
        hint = f"write 1 for a positive decision, or {fix}"
        self._refuse_others("y_baseline", measured, ("0", "1"), "neither 0 nor 1", hint)
        column = quoted([self._query.columns.roles["y_baseline"]])
        if self._key == "0" or _makes_one_negative(self._whens["y_pred"]):
            raise DataError(
                f"it is not clear whether 1 is positive in {column}: for the model it is not", fix
            )
        if _makes_one_negative(self._whens["y_true"]):
            self.notes.append(f"In {column}, 1 is read as a positive decision.")

    def _positive(self, role: str) -> list[str | None]:
        when = self._whens[role]
        return list(map(class_key, when.positive)) if isinstance(when, Classes) else [self._key]

    def _among(self, buckets: Buckets, role: str, keys: Sequence[str | None]) -> Mask:
        found = np.zeros(len(buckets), dtype=bool)
        for key in keys if role in self._query.classes else ():
            found |= buckets.classes(role) == key
        return found

    def _refuse_unlisted(self, role: str, measured: Buckets) -> None:
        when = self._whens[role]
        if isinstance(when, Classes) and (
            both := set(self._positive(role)) & set(map(class_key, when.negative))
        ):
            problem = f"the policy's `when` has {quoted(both)} on both sides"
            raise DataError(problem, "true is 1, and false is 0")
        if listed := _listed(when):
            hint = f"it lists {quoted(listed, 20)}; correct the data, or have the policy list "
            hint += "or exclude it"
            self._refuse_others(role, measured, listed, "on no side of the policy's `when`", hint)

    def _refuse_no_answers(self, role: str, measured: Buckets) -> None:
        """Such a word would count as a negative. A `when` says for itself what its classes are."""
        values = list(dict.fromkeys(measured.columns[role]))
        signs = {"-"} if "+" in map(class_key, values) else set()
        evasive = [v for v in values if is_no_class(as_text(v)) and class_key(v) not in signs]
        if evasive and not self._whens[role]:
            column = name_literal(self._query.columns.roles[role])
            merge = f"`merge {column} in {string_literal(as_text(evasive[0]))} into unknown`"
            hint = (
                f"if it is not known, add {printable(merge)} to the policy or empty those cells, "
                f"and give {option('drop_incomplete')}; if it is a real class, list it after the "
                "policy's `when`"
            )
            raise screening.placed(
                self._query, role, BadValues(evasive, 'a word for "no answer"', hint)
            )

    def _refuse_fixed_outcome(self, measured: Buckets) -> None:
        """Under `each of` the decision turns from class to class, and the outcome would not."""
        when, needs = self._whens["y_pred"], self._query.needs
        if not isinstance(when, EachClass) or "y_true" not in self._query.classes:
            return
        shared = set(measured.classes("y_true")) & set(_listed(when))
        readers = [m for m in needs.metrics if {"y_true", "y_pred"} <= set(m.kind.inputs)]
        if readers and len(shared) > 1:
            first, *others = when.classes
            raise DataError(
                f"`{readers[0].name}` would set each class of decisions against one fixed outcome, "
                f"though the outcomes have the same classes: {quoted(sorted(shared))}",
                "write a policy for each class, with both `positive outcome when` and `positive "
                f"decision when` in the form: … in {quoted([first])} against "
                + ", ".join(map(string_literal, others)),
            )

    def _refuse_others(
        self, role: str, measured: Buckets, keys: Sequence[str], problem: str, hint: str
    ) -> None:
        values = dict.fromkeys(measured.columns[role])
        if others := [value for value in values if class_key(value) not in keys]:
            raise screening.placed(self._query, role, BadValues(others, problem, hint))

    def _refuse_doubt(self, found: dict[str, dict[str, str]]) -> None:
        """A model's 1 is usually the outcome's 1, which the policy may have made the negative."""
        for role, other in (("y_pred", "y_true"), ("y_true", "y_pred")):
            when = self._whens[other]
            if role in found and when and _makes_one_negative(when):
                column = quoted([self._query.columns.roles[role]])
                raise DataError(
                    f"it is not clear whether 1 is positive in {column}: in "
                    f"{quoted([when.column])} the policy makes it negative",
                    f"say which value is with {option('pos_label')}, or with a `when` in the "
                    "policy",
                )


def _makes_one_negative(when: When | None) -> bool:
    return isinstance(when, Classes) and "1" in map(class_key, when.negative)


def _listed(when: When | None) -> list[str]:
    if isinstance(when, Classes):
        return list(map(class_key, when.positive + when.negative))
    return list(map(class_key, when.classes)) if isinstance(when, EachClass) else []
