"""The words in a column that a policy's own metric tests with `in` or `not in`.

Such a test lists one side only, so any word that it does not foresee falls on the other.
"""

import re
from collections.abc import Iterator
from difflib import get_close_matches

from fairpolicy.cells.doubts import SimilarValues
from fairpolicy.inputs.buckets import Buckets
from fairpolicy.inputs.labels import class_key, classes_in, twins_of
from fairpolicy.inputs.tabulate.aggregate import Aggregated
from fairpolicy.inputs.tabulate.own_metrics import Facts, TestedText
from fairpolicy.inputs.tabulate.positives import refuse_no_answers
from fairpolicy.language.metrics import where_fact
from fairpolicy.language.names import similar_names

_LIKENESS = 0.8


def refuse_unanswered(table: Aggregated, measured: Buckets, facts: Facts) -> None:
    """A "no answer" word is refused, unless the policy lists it as a real answer."""
    for tested in table.plan.own_metrics.tested_texts():
        values = _unforeseen(table, tested, measured, facts)
        how = "list all of the column's answers in `expect`"
        refuse_no_answers(table, tested.alias, values, how)


def similar_values(table: Aggregated, measured: Buckets, facts: Facts) -> Iterator[SimilarValues]:
    """Finds unlisted words that look like a listed one, or like one that no row has."""
    for tested in table.plan.own_metrics.tested_texts():
        others = classes_in(_unforeseen(table, tested, measured, facts))
        seen = set(measured.classes(tested.alias))
        spellings = similar_names([*tested.listed, *others])
        for key, listed in tested.listed.items():
            alike = twins_of(key).union(*(names for names in spellings if key in names))
            alike.update(name for name in others if _is_dressed_up(key, name))
            if key not in seen:
                close = get_close_matches(key, others, cutoff=_LIKENESS)
                alike.update(name for name in close if _may_be_a_slip(key, name))
            if unlisted := sorted(others[name] for name in alike & others.keys()):
                yield SimilarValues(tested.metric, listed, tuple(unlisted))


def _unforeseen(
    table: Aggregated, tested: TestedText, measured: Buckets, facts: Facts
) -> list[object]:
    """The words that are read, and that neither the metric nor an `expect` lists."""
    expect = table.plan.policy.expect_of(tested.column)
    foreseen = {*tested.listed, *map(class_key, expect.values if expect else ())}
    is_read = measured.classes(tested.alias) != ""
    if not tested.in_every_row:
        is_read &= facts[where_fact(tested.metric)]
    values = dict.fromkeys(measured.take(is_read).columns[tested.alias])
    return [value for value in values if class_key(value) not in foreseen]


def _is_dressed_up(listed: str, other: str) -> bool:
    """As a language model gives a word: "**Yes**", "Yes!" or "Yes, it is"."""
    dressed = rf"""[*_`"'“]*{re.escape(listed)}[*_`"'”]*([.,:;!\n].*)?"""
    return listed[-1:].isalpha() and bool(re.fullmatch(dressed, other, re.DOTALL))


def _may_be_a_slip(listed: str, other: str) -> bool:
    """A prefix or a digit is meant: "safe" is no slip for "unsafe"."""
    has_same_digits = re.findall(r"\d", listed) == re.findall(r"\d", other)
    return has_same_digits and not (listed.endswith(other) or other.endswith(listed))
