"""What the reports have in common, as sentences and tables of plain text."""

import json
from collections.abc import Iterator, Mapping

from msgspec.structs import asdict, astuple

from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.report import words
from fairpolicy.report.check import group_tables
from fairpolicy.report.table import Table, cut_short
from fairpolicy.results.outcome import Evidenced, Outcome
from fairpolicy.results.wording import capitalised, figure, group_text, place_text, plain_place

_EFFECTS = {True: "Allowed", False: "Not allowed: no rule on these groups can pass", None: ""}


def data_line(outcome: Outcome) -> str:
    checked = f"Checked on {words.data_text(outcome, path=False)}, as of {outcome.evidence.as_of}."
    return f"{checked} {words.approval_text(outcome.approval)}"


def scores(outcome: Outcome, most: int) -> Table:
    width = 4 if any(score.unweighted is not None for score in outcome.scores) else 3
    rows = []
    for score in outcome.scores[:most]:
        value = f"undefined. {score.reason}" if score.reason else figure(score.value)
        if score.estimates and not score.reason:
            value += f" linear, {figure(score.estimates['weighted'])} weighted"
        plain = "" if score.unweighted is None else figure(score.unweighted)
        rows.append([score.name, place_text(score), value, plain][:width])
    meanings = {score.name: outcome.column(score.name).meaning for score in outcome.scores}
    notes = [f"{name} is {meaning}." for name, meaning in meanings.items() if meaning]
    notes += cut_short(len(outcome.scores), most, "scores")
    return Table(
        "Scores", ["Score", "Groups", "Value", "Without weights"][:width], rows, (2, 3), notes
    )


def left_out(outcome: Outcome, most: int) -> list[Table]:
    return [*excluded(outcome, most), *group_tables.ignored(outcome), *_unknown(outcome)]


def _unknown(outcome: Outcome) -> Iterator[Table]:
    rows = []
    for own, allowed in words.unknowns(outcome):
        figures = [f"{own.rows:,}", words.unknown_share(outcome, own), _EFFECTS[allowed]]
        if outcome.people is None and not own.rows:
            figures = ["not recorded", "", "A frame without sizes cannot tell"]
        if own.rows or outcome.people is None:
            rows.append([capitalised(plain_place(own.grouping, {})), *figures])
    if rows:
        header, notes = ["By", "Unknown", "Share", "Effect"], [outcome.about.on_unknown]
        yield Table("People whose group is unknown", header, rows, (1, 2), [*filter(None, notes)])
    if absent := [words.plainly(outcome, own) for own in words.absent_sentences(outcome)]:
        yield Table("Groups with nobody in them", [], [], notes=absent)


def excluded(outcome: Outcome, most: int) -> Iterator[Table]:
    """Each `exclude` by group, the greatest shares first; then where every row went."""
    for own, said in zip(outcome.excluded, words.excluded_sentences(outcome), strict=True):
        shares = sorted(own.groups, key=lambda share: -share.rows / (share.of or 1))
        rows = [
            [
                group_text(s.group or ["(unknown)"]),
                plain_place(s.grouping, {}),
                f"{s.rows:,} of {s.of:,}",
                words.share(s.rows, s.of),
            ]
            for s in shares[:most]
        ]
        notes = [said, *cut_short(len(shares), most, "groups")]
        yield Table(
            f"Excluded where {own.condition}", ["Group", "By", "Rows", "Share"], rows, (2, 3), notes
        )
    if any(own.judged < own.read for own in outcome.accounts):
        counts = ((own.grouping, astuple(own)[1:]) for own in outcome.accounts)
        rows = [
            [capitalised(plain_place(grouping, {})), *(f"{n:,}" for n in own)]
            for grouping, own in counts
        ]
        yield Table(
            "All rows",
            ["By", "Read", "Excluded", "Unknown", "Ignored", "Judged"],
            rows,
            range(1, 6),
        )


def terms(outcome: Outcome) -> list[str]:
    """The policy's statements that shape every verdict."""
    stated = outcome.about.terms or ["This result was stored without the policy's text."]
    return [*stated, *filter(None, [words.confidence_text(outcome)])]


def waivers(outcome: Outcome) -> list[str]:
    used = ((own.name, own.waiver) for own in outcome.rules if own.waiver)
    said = (f"{name} is waived until {own.until}: {own.because}" for name, own in used)
    return outcome.about.waivers or list(dict.fromkeys(said))


def approval(record: ApprovalRecord) -> Table:
    rows = [
        [seat.name, seat.role or "", verb, seat.time, seat.comment, seat.key]
        for verb, members in (("approved", record.approvers), ("rejected", record.rejecters))
        for seat in members
    ]
    header = ["Member", "Role", "Decision", "Time", "Comment", "Key"]
    return Table("Approval", header, rows, notes=[f"Approved by {record.board}.", *record.notes])


def evidence(outcome: Evidenced) -> Table:
    rows = [["policy", outcome.policy.digest], *_flattened(asdict(outcome.evidence))]
    return Table("Evidence record", ["Item", "Value"], rows)


def _flattened(record: Mapping[str, object], prefix: str = "") -> Iterator[list[str]]:
    """Settings that were left at their default are not listed."""
    for name, value in record.items():
        if value is None or value is False or value in ([], {}):
            continue
        if isinstance(value, dict) and (prefix or name == "software"):
            yield [prefix + name, ", ".join(f"{key}: {item}" for key, item in value.items())]
        elif isinstance(value, dict):
            yield from _flattened(value, f"{name} ")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield [prefix + name, text]
