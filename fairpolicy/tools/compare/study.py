"""All that a comparison found, as plain data for its reports."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from fairpolicy.cells.dataset import Cutoff
from fairpolicy.errors import DataError, listing, quoted
from fairpolicy.language.expressions import Inequality, required_part
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, grouping_text, match_key
from fairpolicy.language.units import Unit, unit_of
from fairpolicy.report import words
from fairpolicy.results.check import Check
from fairpolicy.results.outcome import Outcome, RuleResult, Score, Stratum
from fairpolicy.results.wording import group_text, place_text
from fairpolicy.tools.compare.designs import contests
from fairpolicy.tools.compare.ranks import Ranking, rank


@dataclass
class Line:
    """A rule or a score on one grouping and stratum. A model whose data lack it has no entry."""

    kind: str
    name: str
    grouping: list[str]
    stratum: Stratum
    cutoff: Cutoff
    values: dict[str, float | None]
    verdicts: dict[str, str]
    unit: Unit = Unit.PLAIN
    limit: float | None = None
    has_pass_mark: bool = True

    def change(self, model: str, baseline: str) -> float | None:
        value, base = self.values.get(model), self.values.get(baseline)
        return None if value is None or base is None else value - base


@dataclass(frozen=True)
class Study:
    checks: Mapping[str, Check]
    baseline: str
    lines: list[Line]
    rankings: list[Ranking]
    notes: list[str]

    @cached_property
    def outcomes(self) -> dict[str, Outcome]:
        return {name: check.outcome for name, check in self.checks.items()}

    @property
    def first(self) -> Outcome:
        """For what all models share: the policy and the day."""
        return self.outcomes[self.baseline]

    @property
    def winner_depends_on_design(self) -> bool | None:
        answers = {ranking.winner_depends_on_design for ranking in self.rankings} - {None}
        return any(answers) if answers else None


def study_of(checks: Mapping[str, Check], baseline: str) -> Study:
    outcomes = {name: check.outcome for name, check in checks.items()}
    policy = checks[baseline].judgement.policy
    _refuse_other_groupings(outcomes, baseline)
    ranked, undirected = contests(checks[baseline])
    notes = [
        *_notes_on_models(outcomes, baseline),
        *_notes_on_ranks(policy, outcomes[baseline], undirected),
    ]
    rankings = [rank(contest, checks) for contest in ranked]
    return Study(checks, baseline, _lines(policy, outcomes), rankings, notes)


def _refuse_other_groupings(outcomes: Mapping[str, Outcome], baseline: str) -> None:
    base = outcomes[baseline]
    for name, outcome in outcomes.items():
        if _groupings(outcome) != _groupings(base):
            raise DataError(
                f"{quoted([name])} is grouped by {_groupings_text(outcome)}, "
                f"but {quoted([baseline])} by {_groupings_text(base)}",
                "build every frame with the same sensitive features, under the same names",
            )


def _groupings_text(outcome: Outcome) -> str:
    return listing([grouping_text(unknown.grouping) for unknown in outcome.unknown])


def _groupings(outcome: Outcome) -> set[frozenset[str]]:
    return {grouping_key(unknown.grouping) for unknown in outcome.unknown}


def _lines(policy: TypedPolicy, outcomes: Mapping[str, Outcome]) -> list[Line]:
    lines: dict[object, Line] = {}

    def line_of(kind: str, entry: RuleResult | Score, rule: int | None = None) -> Line:
        stratum = frozenset((match_key(k), match_key(v)) for k, v in entry.stratum.items())
        key = kind, entry.name, rule, grouping_key(entry.grouping), stratum, entry.cutoff
        if key not in lines:
            lines[key] = _empty_line(policy, kind, entry)
        return lines[key]

    for model, outcome in outcomes.items():
        for result in outcome.rules:
            line = line_of(result.level, result, result.number)
            line.verdicts[model] = result.verdict
            line.has_pass_mark = result.number not in outcome.about.no_pass_mark
            if not result.parts or result.value is not None:
                line.values[model] = result.value
        for score in outcome.scores:
            line_of("score", score).values[model] = score.value
    return list(lines.values())


def _empty_line(policy: TypedPolicy, kind: str, entry: RuleResult | Score) -> Line:
    line = Line(kind, entry.name, entry.grouping, entry.stratum, entry.cutoff, {}, {})
    if isinstance(entry, Score):
        line.unit = unit_of(policy.definitions[entry.name])
        return line
    condition = required_part(policy.rules[entry.number].condition)
    if isinstance(condition, Inequality):
        line.unit = unit_of(condition.left)
        line.limit = entry.limit
    return line


def _notes_on_ranks(policy: TypedPolicy, base: Outcome, undirected: list[str]) -> Iterator[str]:
    if policy.estimate:
        yield (
            "For estimated groups, values and ranks are those of the linear estimate. Verdicts "
            "rest on both estimates, and both can be wrong."
        )
    if undirected:
        yield f"Models are not ranked by {listing(undirected)}: no rule says which way is better."
    for (subgroups,) in base.about.overlapping:
        yield (
            f"Models are not ranked on {subgroups}: chance decides the widest gap among so many "
            "subgroups. Their verdicts allow for that."
        )


def _notes_on_models(outcomes: Mapping[str, Outcome], baseline: str) -> Iterator[str]:
    base = _people(outcomes[baseline])
    if others := [name for name, outcome in outcomes.items() if _people(outcome) != base]:
        yield (
            f"The groups or their sizes differ between {quoted([baseline])} and {quoted(others)}, "
            "so a change may come from the people and not from the model."
        )
    models_by_note: dict[str, list[str]] = {}
    for name, outcome in outcomes.items():
        for note in (*outcome.notes, *_left_out(outcome)):
            models_by_note.setdefault(note, []).append(name)
    for note, names in models_by_note.items():
        yield note if len(names) == len(outcomes) else f"For {quoted(names)}: {note}"


def _people(outcome: Outcome) -> set[object]:
    return {
        (frozenset(map(match_key, (*group.stratum.values(), *group.group))), group.size)
        for group in outcome.groups
    }


def _left_out(outcome: Outcome) -> Iterator[str]:
    yield from words.excluded_sentences(outcome)
    yield from words.unknown_sentences(outcome)
    for table in outcome.tables:
        for because, groups in table.ignored_by_reason().items():
            names = listing([group_text(group.group) for group in groups])
            yield f"Ignored in {place_text(table)}: {names}. Reason: {because}"
