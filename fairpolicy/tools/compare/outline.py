"""A comparison as text, as Markdown and as a page."""

from collections import Counter
from pathlib import Path
from string import ascii_uppercase
from typing import NamedTuple

import numpy as np

from fairpolicy.errors import listing, printable
from fairpolicy.report import markdown, words
from fairpolicy.report.opening import MEASURED, has_mark, standing
from fairpolicy.report.table import Table, lines
from fairpolicy.tools.compare import sections
from fairpolicy.tools.compare.ranks import Ranking
from fairpolicy.tools.compare.study import Study

_MOST_CHARTED = 12


class _Track(NamedTuple):
    """A model's line. Each of its `stops` is a design and a row."""

    letter: str
    name: str
    stops: list[tuple[int, int]]


class _Chart(NamedTuple):
    """`own` marks the policy's designs. A tie is a design, its first row and how many rows."""

    own: list[bool]
    ties: list[tuple[int, int, int]]
    hidden: int
    models: list[_Track]


def headline(study: Study) -> str:
    counts = Counter(
        MEASURED if own.verdict == "pass" and not has_mark(own) else own.verdict
        for own in study.outcomes.values()
    )
    tally = listing([f"{count} {verdict}" for verdict, count in sorted(counts.items())])
    firsts = (ranking.undisputed for ranking in study.rankings if ranking.winners)
    everywhere = set(study.outcomes).intersection(*firsts)
    winner = {
        True: "The winner depends on the design.",
        False: "The winner does not depend on the design"
        + ("." if everywhere else ", but differs between measures or groupings."),
        None: "They could not be ranked.",
    }[study.winner_depends_on_design]
    return f"{len(study.outcomes)} models: {tally}. {winner}"


def as_text(study: Study) -> str:
    blocks = [[study.first.title, headline(study)]]
    blocks += [list(lines(table)) for table in (sections.verdicts(study), sections.changes(study))]
    for ranking in study.rankings:
        title = sections.title(ranking)
        blocks.append([title, "=" * min(len(title), 100), sections.winner(ranking)])
        blocks += [list(lines(table)) for table in _tables(study, ranking)]
    blocks.append([f"Note: {note}" for note in (*study.notes, sections.CAVEAT)])
    blocks.append([words.stamp(study.first)])
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks)


def as_markdown(study: Study) -> str:
    blocks = [
        f"# Models compared: {markdown.escaped(study.first.title)}",
        markdown.paragraph(headline(study)),
        *(markdown.table(own, 2) for own in (sections.verdicts(study), sections.changes(study))),
    ]
    for ranking in study.rankings:
        blocks.append(f"## {markdown.escaped(sections.title(ranking))}")
        blocks.append(markdown.paragraph(sections.winner(ranking)))
        blocks += map(markdown.table, _tables(study, ranking))
    notes = markdown.bullets([*study.notes, sections.CAVEAT, words.stamp(study.first)])
    return markdown.document([*blocks, "## Notes", notes])


def as_html(study: Study, whole: bool) -> str:
    from fairpolicy.report.pages import fill

    return fill(
        "comparison.html",
        Path(__file__).parent / "templates",
        whole=whole,
        title=study.first.title,
        headline=headline(study),
        verdicts=sections.verdicts(study),
        changes=sections.changes(study, english=True),
        tones=[standing(own)[0] for own in study.outcomes.values()],
        sections=sections,
        rankings=[
            (own, _rank_chart(own), _tables(study, own, english=True)) for own in study.rankings
        ],
        notes=[*study.notes, sections.CAVEAT, words.stamp(study.first)],
    )


def _tables(study: Study, ranking: Ranking, english: bool = False) -> list[Table]:
    return [
        sections.ranks(study, ranking, english),
        sections.agreement(ranking),
        sections.reversals(ranking),
    ]


def _rank_chart(ranking: Ranking) -> _Chart | None:
    """A line a model, from design to design. Tied models stand one below the other, bracketed."""
    if not ranking.winners:
        return None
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
        ties += [(design, at, count) for at, count in zip(starts, counts, strict=True) if count > 1]
    tracks = [
        _Track(
            letter,
            ranking.models[model],
            [(at, int(row)) for at, row in enumerate(own) if not np.isnan(row)],
        )
        for letter, model, own in zip(ascii_uppercase, charted, rows.T, strict=False)
    ]
    in_policy = [bool(design.names) for design in ranking.contest.designs]
    return _Chart(in_policy, ties, len(ranking.models) - len(charted), tracks)
