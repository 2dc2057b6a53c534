"""What every report of a comparison says, as sentences and tables of plain text."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from fairpolicy.errors import listing, quoted
from fairpolicy.language.english import describe
from fairpolicy.language.expressions import TOLERANCE
from fairpolicy.language.units import Unit, unit_of
from fairpolicy.report import words
from fairpolicy.report.opening import standing
from fairpolicy.report.table import Table, cut_short
from fairpolicy.results.figures import Style
from fairpolicy.results.wording import (
    capitalised,
    cutoff_text,
    plain_place,
    scope_text,
    title_of,
)
from fairpolicy.tools.compare.ranks import Ranking
from fairpolicy.tools.compare.study import Line, Study

CAVEAT = (
    "Ranks are of the values as measured, with no margin for chance. A model can treat all groups "
    "alike by serving all of them badly."
)
_MOST_LINES = 100
_MOST_REVERSALS = 20


def verdicts(study: Study) -> Table:
    rows = [
        [name + " (baseline)" * (name == study.baseline), standing(own)[1], words.summary(own)]
        for name, own in study.outcomes.items()
    ]
    cautions = [
        f"Caution, for {quoted([name])}: {own.text}"
        for name, outcome in study.outcomes.items()
        for own in outcome.cautions
    ]
    return Table("Verdicts", ["Model", "Verdict", "Checks"], rows, (), cautions)


def changes(study: Study, english: bool = False) -> Table:
    rows = [
        [
            line.name if line.kind == "score" else f"{line.kind} {line.name}",
            plain_place(line.grouping, line.stratum, line.cutoff)
            if english
            else scope_text(line.grouping, line.stratum) + cutoff_text(line.cutoff),
            *(_change(line, model, study.baseline, english) for model in study.outcomes),
        ]
        for line in study.lines[:_MOST_LINES]
    ]
    notes = [f"In brackets: the change from {quoted([study.baseline])}."]
    notes += cut_short(len(study.lines), _MOST_LINES, "rows")
    header = ["Rule or score", "Groups", *study.outcomes]
    return Table("Rules and scores", header, rows, (), notes, range(2, len(header)), lead=2)


def _change(line: Line, model: str, baseline: str, english: bool) -> str:
    style = Style(line.unit if english else Unit.PLAIN)
    style = style.telling_apart((value, line.limit) for value in line.values.values())
    parts = [line.verdicts[model].upper()] if model in line.verdicts else []
    parts = ["COMPUTED"] if parts == ["PASS"] and not line.has_pass_mark else parts
    if model in line.values:
        parts.append(style(line.values[model]))
    change = line.change(model, baseline)
    if change is not None and model != baseline:
        moved = f"{change:+.3g}"
        if style.unit is not Unit.PLAIN:
            moved = ("+" if change > 0 else "") + style.digits(change)
        parts.append(f"({moved})" if abs(change) > TOLERANCE else "(same)")
    return " ".join(parts) or "no rows"


def title(ranking: Ranking, english: bool = False) -> str:
    by = (plain_place if english else scope_text)(ranking.contest.grouping, {})
    return f"{title_of(ranking.contest.subject)} by {by}"


def winner(ranking: Ranking) -> str:
    if not ranking.winners:
        return "No design can rank two of the models."
    lacking = np.isnan(ranking.values).any()
    if undisputed := ranking.undisputed:
        verb = "is first" if len(undisputed) == 1 else "tie for first"
        scope = ", among the values that are defined" * bool(lacking)
        return f"{quoted(undisputed)} {verb} under every design{scope}."
    firsts = {
        model: [at for at, winners in ranking.winners.items() if model in winners]
        for model in ranking.models
    }
    parts = [f"{quoted([model])} under {_numbers(at)}" for model, at in firsts.items() if at]
    return f"The winner depends on the design. First place goes to {'; '.join(parts)}."


def ranks(study: Study, ranking: Ranking, english: bool = False) -> Table:
    rows = []
    for at, design in enumerate(ranking.contest.designs):
        label = f"{at + 1}. {design.expression.text}"
        if english:
            label = f"{at + 1}. {capitalised(describe(design.expression))}"
        defined = sorted(ranking.values[at][~np.isnan(ranking.values[at])])
        style = Style(unit_of(design.expression)).telling_apart(pairwise(defined))
        style = style if english else Style()
        cells = [
            "undefined" if np.isnan(value) else f"{_ordinal(int(place))} ({style(value)})"
            for value, place in zip(ranking.values[at], ranking.ranks[at], strict=True)
        ]
        rows.append([label + " [policy]" * bool(design.names), *cells])
    designs = list(enumerate(ranking.contest.designs))
    notes = [
        f"Design {at + 1} is the policy's {listing(design.names)}."
        for at, design in designs
        if design.names
    ]
    if higher := [at for at, design in designs if not design.lower_is_better]:
        notes.append(f"Lower is better, but higher under {_numbers(higher)}.")
    if any(table.stratum for table in study.first.tables):
        notes.append("Each value is that of the model's worst stratum.")
    if len({table.cutoff for table in study.first.tables}) > 1:
        notes.append("Each value is that of the model's worst cut-off.")
    for cause, (models, under) in ranking.undefined.items():
        names = quoted([ranking.models[at] for at in sorted(models)])
        notes.append(f"No rank for {names} under {_numbers(sorted(under))}: {cause}")
    header = ["Design", *ranking.models]
    named = range(1, len(header))
    return Table("Rank and value under each design", header, rows, named, notes, named)


def agreement(ranking: Ranking) -> Table:
    """Left out, but for a sentence, when all designs agree."""
    tau, name = ranking.tau, "Kendall's tau between designs"
    between = tau[np.triu_indices(len(tau), 1)]
    between = between[~np.isnan(between)]
    if not len(between):
        return Table(name, [], [], notes=["It is undefined: no two designs tell the models apart."])
    if (between > 1 - 1e-9).all():
        return Table(name, [], [], notes=["It is 1 for all designs that tell the models apart."])
    numbers = [str(at + 1) for at in range(len(tau))]
    rows = [
        [number, *("-" if np.isnan(value) else f"{value + 0.0:.2f}" for value in row)]
        for number, row in zip(numbers, tau, strict=True)
    ]
    note = "1 is the same order and -1 its reverse."
    note += " A dash: a design does not tell the models apart." * bool(np.isnan(tau).any())
    return Table(name, ["Design", *numbers], rows, range(1, len(tau) + 1), [note])


def reversals(ranking: Ranking) -> Table:
    rows = [
        [*reversal.models, *map(_numbers, reversal.ahead_under)]
        for reversal in ranking.reversals[:_MOST_REVERSALS]
    ]
    notes = cut_short(len(ranking.reversals), _MOST_REVERSALS, "pairs") if rows else ["None."]
    header = ["Model", "Other model", "Ahead under", "Behind under"]
    return Table("Pairs of models whose order reverses", header, rows, (), notes)


def _numbers(designs: Iterable[int]) -> str:
    numbers = [str(at + 1) for at in designs]
    return f"design{'s' * (len(numbers) > 1)} {listing(numbers, len(numbers))}"


def _ordinal(place: int) -> str:
    ending = {1: "st", 2: "nd", 3: "rd"}.get(place % 10, "th")
    return f"{place}{'th' if 11 <= place % 100 <= 13 else ending}"
