"""From a plan and a dataset to the record of a scan."""

from collections import Counter
from collections.abc import Iterator

from fairpolicy.cells.dataset import Cells, Dataset, excluded_by
from fairpolicy.errors import counted, listing, quoted
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.coverage import Coverage, doubts_about_data
from fairpolicy.judge.risk import Risk
from fairpolicy.judge.scope import Scope
from fairpolicy.language import days
from fairpolicy.language.directions import better_way
from fairpolicy.language.expressions import Metric
from fairpolicy.results.about import identity_of
from fairpolicy.results.cautions import cautions_of
from fairpolicy.results.evidence import METHOD, evidence_of
from fairpolicy.results.outcome import PEOPLE, ConfidenceLevel
from fairpolicy.results.wording import policy_title, spoken
from fairpolicy.tools.scan.additions import lines_for
from fairpolicy.tools.scan.plan import ScanPlan
from fairpolicy.tools.scan.records import SCHEMA, ScanFinding, ScanRecord
from fairpolicy.tools.scan.search import Sweep, count_comparisons, summarize
from fairpolicy.tools.scan.sentences import sentences_of, who_text


def scan(plan: ScanPlan, dataset: Dataset, settings: Settings) -> ScanRecord:
    policy = plan.policy
    assert policy.confidence is not None
    people = dataset.cells.people or 0
    scopes = [Scope(policy, cells, plan.grouping, policy.within) for cells in dataset.by_cutoff]
    sweeps = _sweeps_by_metric(plan, scopes, policy.confidence)
    findings = _widest_first(sweeps)
    for finding in findings:
        finding.who = who_text(finding, dataset.has_several_cutoffs)
        finding.sentences = sentences_of(finding, plan)
        finding.lines = lines_for(plan, [finding])

    subgroups_by_reason = Counter(scopes[0].reasons())  # Those that are searched have None.
    coverage = Coverage(policy, scopes[0])
    cautions = cautions_of(plan.stated, doubts_about_data(plan.stated, [coverage], dataset))
    notes = _notes(plan, dataset.cells, subgroups_by_reason, coverage)
    return ScanRecord(
        schema=SCHEMA,
        kind="scan",
        policy=identity_of(policy),
        title=policy_title(policy),
        confidence=ConfidenceLevel(policy.confidence, METHOD),
        features=list(plan.grouping),
        depth=plan.grouping.depth,
        bands={split.attribute: list(split.labels) for split in plan.bands},
        people=people,
        rows=policy.row_noun or PEOPLE,
        subgroups=subgroups_by_reason[None],
        ignored=subgroups_by_reason.total() - subgroups_by_reason[None],
        findings=findings,
        metrics=[summarize(metric, sweeps[metric], findings, people) for metric in sweeps],
        lines=lines_for(plan, findings),
        cautions=[caution.text for caution in cautions],
        notes=[*notes, *dict.fromkeys(dataset.notes)],
        evidence=evidence_of(policy, dataset, settings, days.today(), None),
    )


def _sweeps_by_metric(
    plan: ScanPlan, scopes: list[Scope], confidence: float
) -> dict[Metric, list[Sweep]]:
    """Sweeps each metric at each cut-off that bears on it. All comparisons share the risk."""
    at_cutoffs = {
        metric: scopes if plan.policy.varies_by_cutoff(metric) else scopes[:1]
        for metric in plan.metrics
    }
    comparisons = sum(
        count_comparisons(scope, metric) for metric in at_cutoffs for scope in at_cutoffs[metric]
    )
    # A subgroup can stand out by being too high or too low.
    risk = Risk.at(confidence).per_place(2 * max(comparisons, 1)).wrong_fail
    return {
        metric: [
            Sweep(scope, metric, better_way(plan.stated, metric), risk)
            for scope in at_cutoffs[metric]
        ]
        for metric in at_cutoffs
    }


def _widest_first(sweeps: dict[Metric, list[Sweep]]) -> list[ScanFinding]:
    gaps = [gap for at_cutoffs in sweeps.values() for sweep in at_cutoffs for gap in sweep.gaps()]
    return [gap.finding for gap in sorted(gaps, key=lambda gap: -gap.relative_width)]


def _notes(
    plan: ScanPlan, cells: Cells, subgroups_by_reason: Counter[str | None], coverage: Coverage
) -> Iterator[str]:
    for split in plan.bands:
        yield (
            f"The feature {spoken(split.attribute)} holds numbers, so it was cut at its "
            f"quartiles, into {quoted(split.labels)}. A `split` in the policy sets other bands."
        )
    for because, count in subgroups_by_reason.items():
        if because:
            yield f"Not searched: {counted(count, 'subgroup')}. Reason: {because}"
    for statement, exclusion in enumerate(plan.policy.exclusions):
        rows = counted(
            cells.census.sums[excluded_by(statement)].sum() if cells.census else 0, "row"
        )
        yield f"Excluded where {exclusion.text}: {rows}. Reason: {exclusion.because}"
    if coverage.unknown:
        yield (
            f"Blank in a feature or a stratum, or incomplete: {counted(coverage.unknown, 'row')}. "
            "A row that lacks only a feature stays in the subgroups that do not use it."
        )
    if within := plan.policy.within:
        yield f"People are compared separately by {listing([*map(spoken, within)])}."
    if controls := plan.stated.controls:
        yield f"Unlike the policy, the scan does not control for {listing(controls)}."
    if any(metric.kind.of_model for metric in plan.stated.metrics):
        yield "The baseline model was not scanned."
