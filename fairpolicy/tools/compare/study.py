"""All that a comparison found, as plain data for its reports."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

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
        own, base = self.values.get(model), self.values.get(baseline)
        return None if own is None or base is None else own - base


@dataclass(frozen=True)
class Study:
    checks: Mapping[str, Check]
    baseline: str
    lines: list[Line]
    rankings: list[Ranking]
    notes: list[str]

    @property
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
    base = outcomes[baseline]
    for name, outcome in outcomes.items():
        if _groupings(outcome) != _groupings(base):
            ours, theirs = (
                listing([grouping_text(own.grouping) for own in one.unknown])
                for one in (outcome, base)
            )
            raise DataError(
                f"{quoted([name])} is grouped by {ours}, but {quoted([baseline])} by {theirs}",
                "build every frame with the same sensitive features, under the same names",
            )
    found, undirected = contests(checks[baseline])
    notes = list(_notes(outcomes, baseline))
    if checks[baseline].judgement.policy.estimate:
        notes.append(
            "For estimated groups, values and ranks are those of the linear estimate. Verdicts "
            "rest on both estimates, and both can be wrong."
        )
    if undirected:
        notes.append(
            f"Models are not ranked by {listing(undirected)}: no rule says which way is better."
        )
    notes += [
        f"Models are not ranked on {own}: chance decides the widest gap among so many subgroups. "
        "Their verdicts allow for that."
        for (own,) in base.about.overlapping
    ]
    rankings = [rank(contest, checks) for contest in found]
    return Study(
        checks, baseline, _lines(checks[baseline].judgement.policy, outcomes), rankings, notes
    )


def _groupings(outcome: Outcome) -> set[frozenset[str]]:
    return {grouping_key(unknown.grouping) for unknown in outcome.unknown}


def _lines(policy: TypedPolicy, outcomes: Mapping[str, Outcome]) -> list[Line]:
    lines: dict[object, Line] = {}

    def line(kind: str, of: RuleResult | Score, rule: int | None = None) -> Line:
        where = frozenset((match_key(k), match_key(value)) for k, value in of.stratum.items())
        key = kind, of.name, rule, grouping_key(of.grouping), where, of.cutoff
        if key not in lines:
            lines[key] = Line(kind, of.name, of.grouping, of.stratum, of.cutoff, {}, {})
            if isinstance(of, Score):
                lines[key].unit = unit_of(policy.definitions[of.name])
            elif isinstance(
                condition := required_part(policy.rules[of.number].condition), Inequality
            ):
                lines[key].unit, lines[key].limit = unit_of(condition.left), of.limit
        return lines[key]

    for model, outcome in outcomes.items():
        for result in outcome.rules:
            own = line(result.level, result, result.number)
            own.verdicts[model] = result.verdict
            own.has_pass_mark = result.number not in outcome.about.no_pass_mark
            if not result.parts or result.value is not None:
                own.values[model] = result.value
        for score in outcome.scores:
            line("score", score).values[model] = score.value
    return list(lines.values())


def _notes(outcomes: Mapping[str, Outcome], baseline: str) -> Iterator[str]:
    base = _people(outcomes[baseline])
    if others := [name for name, outcome in outcomes.items() if _people(outcome) != base]:
        yield (
            f"The groups or their sizes differ between {quoted([baseline])} and {quoted(others)}, "
            "so a change may come from the people and not from the model."
        )
    said_by: dict[str, list[str]] = {}
    for name, outcome in outcomes.items():
        for note in (*outcome.notes, *_left_out(outcome)):
            said_by.setdefault(note, []).append(name)
    for note, names in said_by.items():
        yield note if len(names) == len(outcomes) else f"For {quoted(names)}: {note}"


def _people(outcome: Outcome) -> set[object]:
    return {
        (frozenset(map(match_key, (*g.stratum.values(), *g.group))), g.size) for g in outcome.groups
    }


def _left_out(outcome: Outcome) -> Iterator[str]:
    yield from words.excluded_sentences(outcome)
    yield from words.unknown_sentences(outcome)
    for table in outcome.tables:
        for because, groups in table.ignored_by_reason().items():
            names = listing([group_text(own.group) for own in groups])
            yield f"Ignored in {place_text(table)}: {names}. Reason: {because}"
