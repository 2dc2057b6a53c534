"""The sentences and tables of a comparison.

With `english`, formulas are put into words and figures into people's units.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np

from fairpolicy.errors import listing, quoted
from fairpolicy.language.english import describe
from fairpolicy.language.expressions import TOLERANCE
from fairpolicy.language.units import Unit, unit_of
from fairpolicy.report import words
from fairpolicy.report.document import Table
from fairpolicy.report.opening import (
    MEASURED,
    Highlight,
    has_pass_mark,
    opening,
    verdict_badge,
    waiver_sentences,
)
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import FAIL, INCONCLUSIVE, PASS, WAIVED, Outcome
from fairpolicy.results.wording import capitalised, cutoff_text, plain_place, scope_text, title_of
from fairpolicy.tools.compare.ranks import Ranking
from fairpolicy.tools.compare.study import Line, Study

_MOST_LINES = 100
_MOST_REVERSALS = 20
_STANDINGS = {
    PASS: ("passes", "pass"),
    WAIVED: ("passes only by a waiver", "pass only by a waiver"),
    MEASURED: ("is only measured", "are only measured"),
    INCONCLUSIVE: ("is inconclusive", "are inconclusive"),
    FAIL: ("fails", "fail"),
}


def headline(study: Study) -> str:
    counts = Counter(map(_standing, study.outcomes.values()))
    states = [
        f"{counts[standing]:,} {singular if counts[standing] == 1 else plural}"
        for standing, (singular, plural) in _STANDINGS.items()
        if counts[standing]
    ]
    return f"Of {len(study.outcomes):,} models, {listing(states)}. {_overall_winner(study)}"


def basis(study: Study) -> Iterator[str]:
    """Says what the verdicts rest on, as the report of a check does."""
    first = study.first
    sources = dict.fromkeys(words.data_text(outcome, False) for outcome in study.outcomes.values())
    yield f"Checked on {listing([*sources], 3)}, as of {first.evidence.as_of}."
    approval = words.approval_sentences(first.approval, first.title, first.about.review_by)
    yield from approval or [words.NO_BOARD]
    yield from waiver_sentences(
        (words.rule_title(outcome, result), result.grouping, result.waiver)
        for outcome in study.outcomes.values()
        for result in outcome.rules
        if result.waiver
    )


def leader(study: Study) -> Highlight | None:
    """The main finding of the model that leads under the policy's own designs, if one does."""
    if len(leaders := _leaders(study)) != 1:
        return None
    findings = opening(study.outcomes[leaders[0]]).findings
    if not findings:
        return None
    return Highlight(f"For {quoted(leaders)}: {findings[0].lead}", findings[0].text)


def _standing(outcome: Outcome) -> str:
    if outcome.verdict != PASS:
        return outcome.verdict
    if any(result.waiver and result.level == "require" for result in outcome.rules):
        return WAIVED
    return PASS if has_pass_mark(outcome) else MEASURED


def _leaders(study: Study) -> list[str]:
    """The models that are first under every design that the policy itself uses."""
    firsts = [
        winners
        for ranking in study.rankings
        for design, winners in ranking.winners.items()
        if ranking.contest.designs[design].names
    ]
    return [name for name in study.outcomes if firsts and all(name in first for first in firsts)]


def _overall_winner(study: Study) -> str:
    if study.winner_depends_on_design is None:
        return "They could not be ranked."
    firsts = [ranking.undisputed for ranking in study.rankings if ranking.winners]
    if undisputed := [name for name in study.outcomes if all(name in first for first in firsts)]:
        return f"{_come_first(undisputed)}. The winner does not depend on the design."
    if study.winner_depends_on_design:
        text = "The winner depends on the design."
    else:
        text = (
            "The winner does not depend on the design, but differs between measures or groupings."
        )
    if leaders := _leaders(study):
        return f"{_come_first(leaders)} by the policy's own measures. {text}"
    return text


def _come_first(names: list[str]) -> str:
    return f"{quoted(names)} {'comes' if len(names) == 1 else 'come'} first"


def verdicts(study: Study) -> Table:
    rows = []
    cautions = []
    for name, outcome in study.outcomes.items():
        model = f"{name} (baseline)" if name == study.baseline else name
        rows.append([model, verdict_badge(outcome).label, words.summary(outcome)])
        for caution in outcome.cautions:
            cautions.append(f"Caution, for {quoted([name])}: {caution.text}")
    return Table("Verdicts", ["Model", "Verdict", "Checks"], rows, notes=cautions)


def changes(study: Study, english: bool) -> Table:
    rows = []
    for line in study.lines[:_MOST_LINES]:
        name = line.name if line.kind == "score" else f"{line.kind} {line.name}"
        if english:
            place = plain_place(line.grouping, line.stratum, line.cutoff)
        else:
            place = scope_text(line.grouping, line.stratum) + cutoff_text(line.cutoff)
        style = Style(line.unit if english else Unit.PLAIN)
        style = style.telling_apart((value, line.limit) for value in line.values.values())
        cells = [_change(line, model, study.baseline, style) for model in study.outcomes]
        rows.append([name, place, *cells])
    notes = [f"In brackets: the change from {quoted([study.baseline])}."]
    notes += words.cut_short(len(study.lines), _MOST_LINES, "rows")
    header = ["Rule or score", "Groups", *study.outcomes]
    return Table("Rules and scores", header, rows, notes=notes, names=range(2, len(header)), lead=2)


def _change(line: Line, model: str, baseline: str, style: Style) -> str:
    """Gives the model's verdict, its value and its change from the baseline, where it has them."""
    parts = []
    if verdict := line.verdicts.get(model):
        is_formality = verdict == PASS and not line.has_pass_mark
        parts.append("COMPUTED" if is_formality else verdict.upper())
    if model in line.values:
        parts.append(style(line.values[model]))
    change = line.change(model, baseline)
    if change is not None and model != baseline:
        rounded = float(f"{change:.3g}") if style.unit is Unit.PLAIN else change
        moved = ("+" if change > 0 else "") + style.digits(rounded)
        parts.append(f"({moved})" if abs(change) > TOLERANCE else "(same)")
    return " ".join(parts) or "no rows"


def title(ranking: Ranking, english: bool) -> str:
    grouping = ranking.contest.grouping
    by = plain_place(grouping, {}) if english else scope_text(grouping, {})
    return f"{title_of(ranking.contest.subject)} by {by}"


def winner(ranking: Ranking) -> str:
    if not ranking.winners:
        return "No design can rank two of the models."
    if undisputed := ranking.undisputed:
        verb = "is first" if len(undisputed) == 1 else "tie for first"
        scope = ", among the values that are defined" if np.isnan(ranking.values).any() else ""
        return f"{quoted(undisputed)} {verb} under every design{scope}."
    firsts = []
    for model in ranking.models:
        if won := [design for design, winners in ranking.winners.items() if model in winners]:
            firsts.append(f"{quoted([model])} under {_designs_text(won)}")
    return f"The winner depends on the design. First place goes to {'; '.join(firsts)}."


def ranks(study: Study, ranking: Ranking, english: bool) -> Table:
    rows = []
    for index, design in enumerate(ranking.contest.designs):
        values = ranking.values[index]
        if english:
            label = capitalised(describe(design.expression))
            neighbours = pairwise(sorted(values[~np.isnan(values)]))
            style = Style(unit_of(design.expression)).telling_apart(neighbours)
        else:
            label = design.expression.text
            style = Style()
        if design.names:
            label += " [policy]"
        cells = [
            "undefined" if np.isnan(value) else f"{_ordinal(int(rank))} ({style(value)})"
            for value, rank in zip(values, ranking.ranks[index], strict=True)
        ]
        rows.append([f"{index + 1}. {label}", *cells])
    header = ["Design", *ranking.models]
    models = range(1, len(header))
    notes = list(_notes_on_ranks(study, ranking))
    caption = "Rank and value under each design"
    return Table(caption, header, rows, figures=models, notes=notes, names=models)


def _notes_on_ranks(study: Study, ranking: Ranking) -> Iterator[str]:
    designs = ranking.contest.designs
    for number, design in enumerate(designs, 1):
        if design.names:
            yield f"Design {number} is the policy's {listing(design.names)}."
    if higher := [index for index, design in enumerate(designs) if not design.lower_is_better]:
        yield f"Lower is better, but higher under {_designs_text(higher)}."
    if any(table.stratum for table in study.first.tables):
        yield "Each value is that of the model's worst stratum."
    if len({table.cutoff for table in study.first.tables}) > 1:
        yield "Each value is that of the model's worst cut-off."
    for cause, (models, under) in ranking.undefined.items():
        names = quoted([ranking.models[index] for index in sorted(models)])
        yield f"No rank for {names} under {_designs_text(sorted(under))}: {cause}"


def agreement(ranking: Ranking) -> Table:
    """When all designs agree, a sentence takes the place of the rows."""
    name = "Kendall's tau between designs"
    tau = ranking.tau
    between = tau[np.triu_indices(len(tau), 1)]
    between = between[~np.isnan(between)]
    if not len(between):
        return Table(name, [], [], notes=["It is undefined: no two designs tell the models apart."])
    if (between > 1 - 1e-9).all():
        return Table(name, [], [], notes=["It is 1 for all designs that tell the models apart."])
    numbers = [str(index + 1) for index in range(len(tau))]
    rows = [
        [number, *("-" if np.isnan(value) else f"{value + 0.0:.2f}" for value in row)]
        for number, row in zip(numbers, tau, strict=True)
    ]
    note = "1 is the same order and -1 its reverse."
    if np.isnan(tau).any():
        note += " A dash: a design does not tell the models apart."
    return Table(name, ["Design", *numbers], rows, figures=range(1, len(tau) + 1), notes=[note])


def reversals(ranking: Ranking) -> Table:
    rows = [
        [*reversal.models, *map(_designs_text, reversal.ahead_under)]
        for reversal in ranking.reversals[:_MOST_REVERSALS]
    ]
    notes = words.cut_short(len(ranking.reversals), _MOST_REVERSALS, "pairs") if rows else ["None."]
    header = ["Model", "Other model", "Ahead under", "Behind under"]
    return Table("Pairs of models whose order reverses", header, rows, notes=notes)


def _designs_text(indexes: Iterable[int]) -> str:
    numbers = [str(index + 1) for index in indexes]
    noun = "designs" if len(numbers) > 1 else "design"
    return f"{noun} {listing(numbers, len(numbers))}"


def _ordinal(rank: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(rank % 10, "th")
    return f"{rank}{'th' if 11 <= rank % 100 <= 13 else ending}"
