"""From a policy and a table to the record of a trade-off."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from fairpolicy.errors import DataError, option
from fairpolicy.inputs.bands import edge_text
from fairpolicy.inputs.reading import layout_for, open_table
from fairpolicy.inputs.score_grid import ScoreSweep
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.tabulate.cells import sum_cells
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.variants import Variants
from fairpolicy.judge.verdicts import FAIL, INCONCLUSIVE, PASS
from fairpolicy.language import days
from fairpolicy.language.model import TypedPolicy
from fairpolicy.results.about import identity_of
from fairpolicy.results.cautions import cautions_of
from fairpolicy.results.evidence import evidence_of
from fairpolicy.results.outcome import PEOPLE
from fairpolicy.results.wording import policy_title
from fairpolicy.syntax.literals import string_literal
from fairpolicy.syntax.parser import name_literal
from fairpolicy.tools.tradeoff.cutoffs import CutoffJudge, Search, is_mixed, ranked
from fairpolicy.tools.tradeoff.limits import Limits, MovedLimit, moved_limit
from fairpolicy.tools.tradeoff.planning import rows_needed
from fairpolicy.tools.tradeoff.reading import Scores, has_decisions, read_decisions, read_scores
from fairpolicy.tools.tradeoff.records import Choice, Limit, TradeoffRecord
from fairpolicy.tools.tradeoff.settings import SettingTable

_FEW = 0.01
_NO_SCORES = (
    "No cut-off or limit was tried, as there is no score that a rule's decisions could be made "
    f"from. Name its column with {option('y_score')}."
)


def tradeoff(
    policy: TypedPolicy, data: Any, settings: Settings, limits: Limits, rule: str | None
) -> TradeoffRecord:
    if moved := moved_limit(policy, rule):
        moved.limits(limits if rule or len(policy.requirements) == 1 else None)  # before reading
    elif limits is not None:
        raise DataError("no `require` has a number as its limit", f"leave out {option('limits')}")
    layout = layout_for(policy, settings)

    def judged(classified: Classified) -> Judgement:
        first = replace(classified, cuts=classified.cuts[:1])
        return Judgement(policy, sum_cells(first), layout, days.today())

    with open_table(data, policy, settings, "a trade-off") as source:
        scores = read_scores(source, policy, layout, settings)
        today = cutoff = None
        if scores and scores.sweep.today is not None:
            today, cutoff = scores.sweep.at(scores.sweep.today), scores.sweep.when.values[0]
        elif not scores or has_decisions(source, policy, settings):
            today = read_decisions(source, policy, layout, settings)
        if not scores:
            assert today
            record = record_of(judged(today), settings)
            record.notes.append(_NO_SCORES)
        else:
            sweep = scores.sweep
            base = judged(sweep.at(sweep.nearest(sweep.people / 2)))
            record = record_of(base, settings)
            unmet = _unmet_rules(judged(today)) if today else []
            moved = moved_limit(policy, rule, unmet)
            shown = _add_cutoffs(
                record,
                base,
                scores,
                moved,
                limits,
                judged(today) if today else None,
                _selected(today),
            )
            if not today:
                today, cutoff = sweep.at(shown), sweep.cutoffs[shown]
        record.rows_needed = rows_needed(today, judged(today), cutoff)
    return record


def record_of(base: Judgement, settings: Settings) -> TradeoffRecord:
    """A record that holds no setting yet."""
    policy = base.policy
    dataset = base.dataset
    return TradeoffRecord(
        policy=identity_of(policy),
        title=policy_title(policy),
        rows=policy.row_noun or PEOPLE,
        people=base.cells.people or 0,
        rule=None,
        rules=[],
        objective=None,
        limits=[],
        choices=[],
        groups=[],
        measures=[],
        cautions=[caution.text for caution in cautions_of(policy, base.doubts())],
        notes=[note for note in dataset.notes if "from the threshold" not in note],
        evidence=evidence_of(policy, dataset, settings, base.day, None),
    )


def add_headings(record: TradeoffRecord, table: SettingTable, moved: MovedLimit | None) -> None:
    record.rules, record.objective = table.rules, table.objective
    record.groups, record.measures = table.groups, table.measures
    if moved:
        record.rule = table.rules[moved.position]
        record.rule.unit = moved.unit
    if table.group_count > len(table.groups):
        record.notes.append(
            f"The rates of only {len(table.groups)} of {table.group_count:,} groups are shown. "
            "The verdicts are of all."
        )


def _add_cutoffs(
    record: TradeoffRecord,
    base: Judgement,
    scores: Scores,
    moved: MovedLimit | None,
    limits: Limits,
    today: Judgement | None,
    selected_today: float | None,
) -> int:
    """Gives the position of the best cut-off, or else of the reference."""
    sweep, policy = scores.sweep, base.policy
    variants = Variants(base, sweep.sums(), lambda index: sweep.dataset(index).cells)
    table = SettingTable(variants, scores.objective)
    add_headings(record, table, moved)
    wanted = sweep.people / 2 if selected_today is None else selected_today
    ranking = ranked(sweep, table.losses, wanted)
    reference = sweep.today
    if reference is not None:
        record.reference = f"today's cut-off, {edge_text(sweep.cutoffs[reference])}"
    elif (
        today
        and selected_today is not None
        and _gives_figures_of(sweep, nearest := sweep.nearest(wanted), today)
    ):
        reference = nearest
        record.reference = f"{edge_text(sweep.cutoffs[nearest])}, which gives today's figures"
    else:
        reference = int(ranking[is_mixed(sweep)[ranking].argmax()])
        record.reference = _reference_text(sweep.cutoffs[reference], table, selected_today)
    record.decision = _decision_line(policy, sweep)

    judge = CutoffJudge(sweep, variants, ranking)
    own = judge.search(policy)
    changed = np.abs(sweep.selected - sweep.selected[reference])
    record.cutoffs = [
        table.setting(
            index, cutoff, own.verdicts[index], (sweep.selected[index], changed[index]), reference
        )
        for index, cutoff in enumerate(sweep.cutoffs)
    ]
    record.best_cutoff = None if own.best is None else sweep.cutoffs[own.best]
    is_extreme = np.minimum(sweep.selected, sweep.people - sweep.selected) <= _FEW * sweep.people
    if own.best is not None and (table.losses[own.best] >= table.losses[is_extreme]).any():
        record.cautions.append(
            "The best cut-off that passes does no better than giving almost everybody one decision."
        )
    record.choices = [_choice(None, "", own)]
    if moved:
        asked, choices = moved.limits(limits), {}
        for limit in dict.fromkeys([moved.number.value, *asked]):
            changed_policy = moved.policy_at(limit)
            search = own if changed_policy is policy else judge.search(changed_policy)
            choices[limit] = _choice(limit, moved.line_of(changed_policy), search)
        record.choices = list(choices.values())
        record.limits = [_limit(record, limit, choices[limit]) for limit in asked]
    return reference if own.best is None else own.best


def _choice(limit: float | None, line: str, search: Search) -> Choice:
    letters = (
        "l" if verdict == PASS and not is_offered else verdict[0]
        for verdict, is_offered in zip(search.verdicts, search.is_offered, strict=True)
    )
    return Choice(limit, line, "".join(letters), search.best)


def _limit(record: TradeoffRecord, limit: float, choice: Choice) -> Limit:
    if choice.best is None:
        fails = {
            verdict
            for verdict, at in zip(choice.verdicts, record.cutoffs, strict=True)
            if 0 < at.selected < record.people
        } <= {"f"}
        return Limit(limit=limit, verdict=FAIL if fails else INCONCLUSIVE, lines=[choice.line])
    best = record.cutoffs[choice.best]
    assert best.cutoff is not None
    return Limit.of(limit, best, PASS, [f"{record.decision} {edge_text(best.cutoff)}", choice.line])


def _selected(today: Classified | None) -> float | None:
    if today is None or today.by_rank:
        return None
    return float(today.measured.people[today.cuts[0].chosen].sum())


def _unmet_rules(judgement: Judgement) -> Iterator[int]:
    return (ruling.number for ruling in judgement.rulings if ruling.verdicts != {PASS})


def _gives_figures_of(sweep: ScoreSweep, index: int, today: Judgement) -> bool:
    ours, theirs = sweep.dataset(index).cells.sums, today.cells.sums
    shared = (statistic for statistic in theirs if statistic in ours)
    return all(
        len(ours[each]) == len(theirs[each]) and np.allclose(ours[each], theirs[each], rtol=1e-9)
        for each in shared
    )


def _reference_text(cutoff: float, table: SettingTable, selected_today: float | None) -> str:
    if table.objective:
        return f"{edge_text(cutoff)}, the best cut-off if no rule had to be met"
    how_many = "half" if selected_today is None else "as many as today"
    return f"{edge_text(cutoff)}, which selects about {how_many}"


def _decision_line(policy: TypedPolicy, sweep: ScoreSweep) -> str:
    words = policy.decision.words if policy.decision else None
    said = f" {string_literal(words)}" if words else ""
    return f"positive decision{said} when {name_literal(sweep.when.column)} {sweep.when.operator}"
