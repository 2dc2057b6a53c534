"""The cases of `agreement_rows` in bulk.

    python -m tests.reference.agreement_batches 1000000

A case is one score and one rule, on one raw extract under its statements on rows. To save time, an
extract is read once, a policy holds ten cases, and no verdict is put into words.
"""

import datetime
import random
from collections import defaultdict
from dataclasses import replace
from itertools import islice

import polars as pl
from msgspec import to_builtins

import fairpolicy
from fairpolicy.inputs.reading import read
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.judgement import Judgement
from fairpolicy.results.tables import scores as scores_of
from tests.reference import agreement, agreement_rows, generate, generate_rows, naive, naive_rows


def _metrics(source, setting):
    """All that need only some of the inputs, since those that are read decide who is dropped."""
    needs = naive_rows.reads_decisions, naive_rows.reads_outcomes, naive_rows.SCORED.intersection
    unread = source.sample(needs, source.choice([0, 0, 1]))
    usable = generate_rows.metrics_under(setting)
    return [name for name in usable if not any(need({name}) for need in unread)]


def _policies(source, setting, metrics):
    while True:
        policy = generate_rows.policy(source, setting, metrics)
        if naive_rows.metrics_of(policy) <= set(metrics):
            yield policy


def _read(policy, metrics, rows):
    """The naive audit and our cells, or None if either refuses the extract."""
    setting = policy.setting
    reads_all = fairpolicy.parse(f"{setting.text} all = {' + '.join(metrics)}")._typed
    settings = Settings(count="n", drop_incomplete=setting.drop_incomplete)
    try:
        audit = naive_rows.Audit(policy, rows, set(metrics))
        audit.answers()
        return audit, *read(pl.DataFrame(rows, dict.fromkeys(rows[0], str)), reads_all, settings)
    except (naive_rows.Refused, naive.CountMismatch, fairpolicy.DataError):
        return None  # `agreement_rows` compares the refusals


def _joined(cases):
    """One policy, with the score and the rule of each case."""
    others = (
        f"score{at} = {generate.text(case.score)} require rule{at}: {generate.text(case.rule)}"
        for at, case in enumerate(cases[1:], 1)
    )
    return fairpolicy.parse("\n".join([cases[0].text, *others]))._typed


def _compare(judgement, all_scores, number, case, audit):
    audit.policy = case
    verdicts, scores = audit.answers()
    listed = [score for score in all_scores if score.name == f"score{number or ''}"]
    found = agreement_rows.by_place(to_builtins(listed), "value")
    assert agreement_rows.same_scores(found, scores), (found, scores, case.text)
    rulings = [
        {
            "stratum": {},
            "cutoff": ruling.scope.cutoff(ruling.rule.condition),
            "of_strata": ruling.verdicts,
        }
        for ruling in judgement.rulings
        if ruling.number == number
    ]
    expected = defaultdict(set)
    for (_, cutoff), verdict in verdicts.items():
        expected[None, cutoff].add(verdict)
    assert agreement_rows.by_place(rulings, "of_strata") == expected, (rulings, expected, case.text)
    return agreement_rows.worst(verdicts.values())


def run_batch(seed, tables=25, policies=30):
    source = random.Random(seed)
    setting = generate_rows.setting(source)
    metrics = _metrics(source, setting)
    drawn = _policies(source, setting, metrics)
    made = [_read(next(drawn), metrics, generate_rows.rows(source, setting)) for _ in range(tables)]
    for first in islice(drawn, policies):
        cases = [replace(first, score=own.score, rule=own.rule) for own in islice(drawn, 10)]
        typed = _joined(cases)
        for audit, dataset, layout in filter(None, made):
            try:
                judgement = Judgement(typed, dataset, layout, datetime.date.min)
            except fairpolicy.DataError as error:
                assert " weights for " in error.message, (error, seed)
                yield "refused"
                continue
            all_scores = list(scores_of(judgement))
            for number, case in enumerate(cases):
                yield agreement.verdict_or_difference(
                    seed, _compare, judgement, all_scores, number, case, audit
                )


if __name__ == "__main__":
    raise SystemExit(agreement.main(run_batch, __doc__))
