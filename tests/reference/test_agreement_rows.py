"""Generated statements on rows, on frames and files, against the naive evaluator."""

from tests.reference import agreement_batches, agreement_rows


def test_whole_checks_agree(tmp_path):
    answers = {agreement_rows.run_case(seed, tmp_path) for seed in range(70)}
    assert answers >= {"pass", "fail", "inconclusive", "refused"}


def test_policies_of_many_rules_agree():
    batches = (agreement_batches.run_batch(seed, tables=3, policies=2) for seed in range(8))
    verdicts = {verdict for batch in batches for verdict in batch}
    assert verdicts - {"refused"} == {"pass", "fail", "inconclusive"}
