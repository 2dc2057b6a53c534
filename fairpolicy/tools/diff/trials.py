"""The checker's judge on a made-up population, for the many tries of a search."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairpolicy._arrays import combinations
from fairpolicy.cells.dataset import Cells, Dataset
from fairpolicy.cells.layout import Layout, layout_of
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError
from fairpolicy.inputs.reading import read
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.source import FrameSource
from fairpolicy.inputs.tabulate.groups import GroupCoder, Treatment
from fairpolicy.inputs.values import BadValues
from fairpolicy.judge.judgement import Judgement
from fairpolicy.language import days
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.measures.sums import NEGATIVES, POSITIVES, SIZE, Rows
from fairpolicy.results.outcome import PASS
from fairpolicy.tools.diff.scenarios import COUNT, Case, Scenario

# In the order of `Behaviour.outcomes`.
_LABEL, _DECISION = np.array([[True, True, False, False], [True, False, True, False]])
_FACTS = {"label": _LABEL, "decision": _DECISION, "correct": _LABEL == _DECISION}


def deciding_part(policy: TypedPolicy) -> TypedPolicy:
    """For a table that is already prepared: no row to exclude, no weights, and 1 as positive."""
    prepared = replace(policy, exclusions=(), outcome=None, decision=None, weight=None)
    return replace(prepared, rules=tuple(policy.requirements), definitions={})


def passes(policy: TypedPolicy, case: Case) -> bool | None:
    """None where the policy cannot read the table."""
    if is_unexpected(case.scenario, policy):
        return False
    try:
        dataset, layout = dataset_of(policy, case)
        return Judgement(policy, dataset, layout, case.day or days.today()).verdict == PASS
    except (DataError, BadValues):
        return None


def dataset_of(policy: TypedPolicy, case: Case) -> tuple[Dataset, Layout]:
    """Reading a table takes ten times as long as judging it, so plain counts skip the reader."""
    scenario = case.scenario
    needs = Needs(policy.metrics, spread=False)
    if needs.numbers or needs.own_columns:
        settings = Settings(count=COUNT, sensitive_features=case.features)
        source = FrameSource(pd.DataFrame(scenario.rows(needs)))
        source.needs_screening = False  # A group of a scenario may equal the sum of others.
        return read(source, policy, settings)
    layout = layout_of(policy, case.features)
    outcomes = (cell.behaviour.outcomes(cell.people) for cell in scenario.cells)
    counts = np.array([[number for *_, number in outcome] for outcome in outcomes])
    people = counts.sum(axis=1, dtype=float)
    coders = [
        GroupCoder(name, scenario.column(name), people, Treatment.of(policy, name))
        for name in layout.attributes
    ]
    codes, cell = combinations(np.column_stack([coder.codes for coder in coders]))
    rows = Rows(_FACTS, lambda _: counts)
    sums = {
        statistic: statistic.merged(statistic.of(rows).sum(axis=1), cell, len(codes))
        for statistic in [SIZE, POSITIVES, NEGATIVES, *needs.statistics(False)]
    }
    cells = Cells(tuple(coder.attribute for coder in coders), codes, sums)
    return Dataset((cells,)), layout


def is_unexpected(scenario: Scenario, policy: TypedPolicy) -> bool:
    """Whether the policy's `expect` refuses a value, which is its own way of not passing."""
    for expect in policy.expects:
        if policy.split_of(expect.attribute):
            continue
        treatment = Treatment.of(policy, expect.attribute)._replace(expect=None, lenient=True)
        groups = {match_key(treatment.text(value)) for value in scenario.column(expect.attribute)}
        if groups - {"", *map(match_key, expect.values)}:
            return True
    return False
