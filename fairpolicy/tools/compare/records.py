"""A comparison as JSON and as frames. Keys may be added; none is ever removed or changed."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

from fairpolicy.language.names import grouping_text
from fairpolicy.report import json
from fairpolicy.results.wording import defined, stratum_text
from fairpolicy.tools.compare.ranks import Ranking
from fairpolicy.tools.compare.study import Study

if TYPE_CHECKING:
    import pandas as pd

SCHEMA = 1
_RANKED = "measure grouping "
_COLUMNS = {
    "scores": "model kind name grouping stratum verdict value change",
    "ranks": _RANKED + "design in_policy model value rank",
    "kendall_tau": _RANKED + "design other tau",
    "reversals": _RANKED + "model other ahead_under behind_under",
}
_NUMBERS = {"value", "change", "rank", "tau"}


def as_dict(study: Study) -> json.Plain:
    results = {name: json.as_dict(check.charted) for name, check in study.checks.items()}
    return {
        "schema": SCHEMA,
        "policy": dict(results[study.baseline]["policy"]),
        "baseline": study.baseline,
        "models": [
            {"name": name, "verdict": result["verdict"], "result": result}
            for name, result in results.items()
        ],
        "scores": _scores(study),
        "winner_depends_on_design": study.winner_depends_on_design,
        "rankings": [_ranking(ranking) for ranking in study.rankings],
        "notes": list(study.notes),
    }


def frame(study: Study, name: str) -> pd.DataFrame:
    import pandas as pd

    if name == "scores":
        rows = [row | {"stratum": stratum_text(row["stratum"])} for row in _scores(study)]
    else:
        rows = [ranking | row for ranking in map(_ranking, study.rankings) for row in ranking[name]]
    rows = [row | {"grouping": grouping_text(row["grouping"])} for row in rows]
    columns = _COLUMNS[name].split()
    if any(row.get("cutoff") is not None for row in rows):
        columns.append("cutoff")
    types = {column: float for column in columns if column in _NUMBERS}
    return pd.DataFrame(rows, columns=columns).astype(types)


def _scores(study: Study) -> list[json.Plain]:
    return [
        {
            "model": model,
            "kind": line.kind,
            "name": line.name,
            "grouping": list(line.grouping),
            "stratum": dict(line.stratum),
            "cutoff": line.cutoff,
            "verdict": line.verdicts.get(model),
            "value": line.values.get(model),
            "change": line.change(model, study.baseline),
        }
        for line in study.lines
        for model in study.checks
    ]


def _ranking(ranking: Ranking) -> json.Plain:
    contest = ranking.contest
    models = ranking.models
    texts = [design.expression.text for design in contest.designs]
    return {
        "measure": contest.subject.text,
        "grouping": list(contest.grouping),
        "designs": [
            {
                "design": texts[number],
                "better": "lower" if design.lower_is_better else "higher",
                "used_by": list(design.names),
                "winners": list(ranking.winners.get(number, [])),
            }
            for number, design in enumerate(contest.designs)
        ],
        "ranks": [
            {"design": text, "in_policy": bool(design.names), "model": model}
            | {"value": defined(value), "rank": None if defined(place) is None else int(place)}
            for text, design, values, places in zip(
                texts, contest.designs, ranking.values, ranking.ranks, strict=True
            )
            for model, value, place in zip(models, values, places, strict=True)
        ],
        "kendall_tau": [
            {"design": texts[a], "other": texts[b], "tau": defined(ranking.tau[a, b])}
            for a, b in combinations(range(len(texts)), 2)
        ],
        "reversals": [
            {
                "model": reversal.models[0],
                "other": reversal.models[1],
                "ahead_under": [texts[design] for design in reversal.ahead_under[0]],
                "behind_under": [texts[design] for design in reversal.ahead_under[1]],
            }
            for reversal in ranking.reversals
        ],
        "undefined": [
            {
                "cause": cause,
                "models": [models[model] for model in sorted(unranked)],
                "designs": [texts[design] for design in sorted(designs)],
            }
            for cause, (unranked, designs) in ranking.undefined.items()
        ],
        "winner_depends_on_design": ranking.winner_depends_on_design,
    }
