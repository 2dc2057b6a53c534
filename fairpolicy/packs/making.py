"""Makes the evidence pack of a check."""

import dataclasses
from pathlib import Path

import msgspec

from fairpolicy.cells.dataset import Dataset, Ranks
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, FairPolicyError
from fairpolicy.judge.judgement import Judgement
from fairpolicy.packs.approvals import history_parts, with_approvals
from fairpolicy.packs.archive import PAGE, POLICY, RESULT, SUMS, Archive, joined, zipped
from fairpolicy.packs.pack import Pack
from fairpolicy.packs.parts import page_of, result_json, this_build
from fairpolicy.packs.sums import StoredSums, stored
from fairpolicy.result import Result
from fairpolicy.results.check import Check

_ABOUT = b"""\
This is an evidence pack of fairpolicy.

report.html  the result as a page
result.json  the result for programs
policy.fair  the policy
sums.json    the sums that were judged, by group; there is no row of data
history/     the board's signed decisions on the policy, if there are any
pack.json    the format's version, and a checksum of each part

`fairpolicy show PACK` judges the sums again, and `--board FILE` verifies the decisions.
A pack does not prove that the sums came from the real model, or that they count everyone.
"""


def make_pack(result: Result, policy_path: Path | None, name: str) -> tuple[bytes, Pack]:
    """Returns its bytes and the pack read back from them, so none is made that would not verify."""
    check = result._source
    assert isinstance(check, Check)
    content = zipped(_parts(check, policy_path), this_build())
    try:
        pack = Pack(Archive(content, name))
        with_approvals(pack.confirmed(), pack, None)
    except DataError as error:
        problem = f"no pack was written, since it would be refused: {error.message}"
        raise FairPolicyError(problem, "this is a fault in fairpolicy; please report it") from None
    return content, pack


def _parts(check: Check, policy_path: Path | None) -> dict[str, bytes]:
    policy = check.judgement.policy
    layout = check.judgement.layout
    cells = stored(_with_rank_sums(check))
    # A check keeps its outcome. That of a copy is freed before the pack is judged again.
    outcome = dataclasses.replace(check).charted
    sums = StoredSums(
        check.evidence,
        Path(policy.document.source.file).name,
        layout.default[0] if layout.default and not policy.groupings else (),
        layout.strata,
        cells,
        outcome.charts.curves,
    )
    sums_json = msgspec.json.encode(sums)
    page = page_of(outcome)
    return {
        "README.txt": _ABOUT,
        POLICY: policy.document.source.text.encode(),
        RESULT: joined(result_json(outcome)),
        PAGE: page,
        SUMS: sums_json,
        **(history_parts(policy, policy_path) if policy_path else {}),
    }


def _with_rank_sums(check: Check) -> Dataset:
    """Judges once more, to learn which rank sums are read."""
    judgement = check.judgement
    cells = judgement.cells
    if not Needs(judgement.policy.metrics, spread=False).ranks or cells.scores is None:
        return judgement.dataset
    ranks = Ranks(cells.is_binned)
    dataset = judgement.dataset.map_cells(lambda cells: dataclasses.replace(cells, ranks=ranks))
    again = Judgement(judgement.policy, dataset, judgement.layout, judgement.day)
    _ = Check(again, check.evidence).charted
    return dataset
