"""A plan and its cells to the record of a scan."""

from collections import Counter
from collections.abc import Iterator

from fairpolicy.cells.dataset import Cells, Dataset, excluded_by
from fairpolicy.errors import counted, listing, quoted
from fairpolicy.governance.digest import digest_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.coverage import Coverage
from fairpolicy.judge.obstacles import of_inputs
from fairpolicy.judge.scope import Scope, reads
from fairpolicy.language import days
from fairpolicy.results.cautions import cautions_of
from fairpolicy.results.evidence import METHOD, evidence_of
from fairpolicy.results.outcome import Confidence, Identity
from fairpolicy.results.wording import policy_title, spoken
from fairpolicy.tools.scan.additions import lines_for
from fairpolicy.tools.scan.plan import Plan
from fairpolicy.tools.scan.records import SCHEMA, Record
from fairpolicy.tools.scan.search import Sweep, comparisons, searched
from fairpolicy.tools.scan.sentences import tell


def scan(plan: Plan, dataset: Dataset, settings: Settings) -> Record:
    cells = dataset.cells
    policy, people = plan.policy, cells.people or 0
    assert policy.confidence is not None
    scopes = [Scope(policy, own, plan.grouping, policy.within) for own in dataset.by_cutoff]
    at_cutoffs = {m: scopes if reads(m, "y_pred") else scopes[:1] for m in plan.metrics}
    count = sum(comparisons(own, metric) for metric, each in at_cutoffs.items() for own in each)
    risk = (1 - policy.confidence) / (2 * max(count, 1))  # a group can be too high or too low
    sweeps = {m: [Sweep(own, m, risk) for own in each] for m, each in at_cutoffs.items()}
    ranked = [found for each in sweeps.values() for own in each for found in own.findings()]
    findings = [finding for _, finding in sorted(ranked, key=lambda own: -own[0])]
    for finding in findings:
        tell(finding, plan, has_cutoffs=dataset.has_several_cutoffs)
        finding.lines = lines_for(plan, [finding])
    reasons = Counter(scopes[0].reasons())
    coverage = Coverage(policy, scopes[0])
    symptoms = (symptom for scope in scopes for symptom in of_inputs(scope.panel.cells))
    cautions = cautions_of(plan.stated, [*coverage.on_every_rule, *symptoms])
    notes = [*_notes(plan, cells, reasons, coverage), *dict.fromkeys(dataset.notes)]
    return Record(
        SCHEMA,
        "scan",
        Identity(policy.name, policy.version, digest_of(policy.document)),
        policy_title(policy),
        Confidence(policy.confidence, METHOD),
        list(plan.grouping),
        plan.grouping.depth,
        {own.attribute: list(own.labels) for own in plan.bands},
        people,
        reasons[None],
        reasons.total() - reasons[None],
        findings,
        [searched(metric, each, findings, people) for metric, each in sweeps.items()],
        lines_for(plan, findings),
        [caution.text for caution in cautions],
        notes,
        evidence_of(policy, dataset, settings, days.today(), None),
    )


def _notes(
    plan: Plan, cells: Cells, reasons: Counter[str | None], coverage: Coverage
) -> Iterator[str]:
    for split in plan.bands:
        yield (
            f"The feature {spoken(split.attribute)} holds numbers, so it was cut at its "
            f"quartiles, into {quoted(split.labels)}. A `split` in the policy sets other bands."
        )
    for because, count in reasons.items():
        if because:
            yield f"Not searched: {counted(count, 'subgroup')}. Reason: {because}"
    for at, own in enumerate(plan.policy.exclusions):
        rows = cells.census.sums[excluded_by(at)].sum() if cells.census else 0
        yield f"Excluded where {own.text}: {counted(rows, 'row')}. Reason: {own.because}"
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
