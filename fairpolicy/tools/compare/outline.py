"""What the report of a comparison holds, and in which order.

A page puts the rules and designs into English, and the other media give them as formulas.
"""

from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from fairpolicy.report import parts, words
from fairpolicy.report.document import (
    Block,
    Box,
    Figure,
    Heading,
    Medium,
    Paragraph,
    Report,
    Together,
    UserText,
)
from fairpolicy.report.opening import verdict_badge
from fairpolicy.tools.compare import sections
from fairpolicy.tools.compare.ranks import Ranking
from fairpolicy.tools.compare.study import Study

_TEMPLATES = Path(__file__).parent / "templates"
_MOST_CHARTED = 12
_ON_DESIGNS = "A design is a way to compare the groups and to combine their gaps into one number."
_CAVEAT = (
    "Ranks are of the values as measured, with no margin for chance. A model can treat all groups "
    "alike by serving all of them badly."
)


class _Track(NamedTuple):
    """A model's line. Each of its `stops` is a design and a row."""

    letter: str
    name: str
    stops: list[tuple[int, int]]


class _RankChart(NamedTuple):
    """`in_policy` flags each design. A tie is a design, its first row and how many rows."""

    in_policy: list[bool]
    ties: list[tuple[int, int, int]]
    hidden: int
    models: list[_Track]


def outline(study: Study, medium: Medium) -> Report:
    title = f"Models compared: {study.first.title}"
    return Report(title, list(_blocks(study, medium)), words.DISCLAIMER)


def _blocks(study: Study, medium: Medium) -> Iterator[Block]:
    policy = UserText(study.first.title)
    title = Heading(1, policy if medium.is_terminal else ("Models compared: ", policy))
    headline = Paragraph(sections.headline(study), "key")
    head: list[Block] = [Together([title, headline, *parts.small_print(sections.basis(study))])]
    if leader := sections.leader(study):
        head.append(Paragraph(leader.text, "main_finding", leader.lead))
    yield Box("head", head)
    yield from _overview(study, medium)
    for ranking in study.rankings:
        yield from _ranking(study, ranking, medium)
    if medium.is_terminal:
        yield parts.notes_chapter([*study.notes, _CAVEAT])
        yield Paragraph(words.stamp(study.first))
    else:
        yield parts.notes_chapter([*study.notes, _CAVEAT, words.stamp(study.first)])


def _overview(study: Study, medium: Medium) -> Iterator[Block]:
    verdicts = sections.verdicts(study)
    changes = sections.changes(study, english=medium.is_page)
    if medium.is_page:
        badges = [verdict_badge(outcome) for outcome in study.outcomes.values()]
        yield Figure(_TEMPLATES / "verdicts.html", {"verdicts": verdicts, "badges": badges})
        yield from (Paragraph(caution, "caution") for caution in verdicts.notes)
    else:
        yield verdicts if medium.is_terminal else parts.table_chapter(verdicts)
    yield changes if medium.is_terminal else parts.table_chapter(changes)


def _ranking(study: Study, ranking: Ranking, medium: Medium) -> Iterator[Block]:
    title = sections.title(ranking, english=medium.is_page)
    head: list[Block] = [Heading(2, title)]
    if medium.is_page and ranking is study.rankings[0]:
        head.append(Paragraph(_ON_DESIGNS, "note"))
    yield Together([*head, Paragraph(sections.winner(ranking), "key")])
    if medium.is_page and ranking.winners:
        chart = _rank_chart(ranking)
        yield Figure(_TEMPLATES / "rank_chart.html", {"chart": chart, "title": title})
    yield sections.ranks(study, ranking, english=medium.is_page)
    yield sections.agreement(ranking)
    yield sections.reversals(ranking)


def _rank_chart(ranking: Ranking) -> _RankChart:
    """Each model is a line from design to design. Tied models stand one below the other."""
    mean_rank = np.nan_to_num(ranking.ranks, nan=len(ranking.models)).mean(axis=0)
    charted = np.sort(np.argsort(mean_rank, kind="stable")[:_MOST_CHARTED])
    rows = np.full((len(ranking.ranks), len(charted)), np.nan)
    ties = []
    for design, ranks in enumerate(ranking.ranks[:, charted]):
        # Ties keep the order of the design before, so that their lines do not cross.
        before = rows[design - 1] if design else mean_rank[charted]
        order = np.lexsort([before, ranks])[: (~np.isnan(ranks)).sum()]
        rows[design, order] = np.arange(len(order))
        _, starts, counts = np.unique(ranks[order], return_index=True, return_counts=True)
        for start, count in zip(starts, counts, strict=True):
            if count > 1:
                ties.append((design, start, count))
    tracks = []
    for letter, model, model_rows in zip(ascii_uppercase, charted, rows.T, strict=False):
        stops = [(design, int(row)) for design, row in enumerate(model_rows) if not np.isnan(row)]
        tracks.append(_Track(letter, ranking.models[model], stops))
    in_policy = [bool(design.names) for design in ranking.contest.designs]
    return _RankChart(in_policy, ties, len(ranking.models) - len(charted), tracks)
