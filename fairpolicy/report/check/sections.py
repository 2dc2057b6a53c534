"""The smaller parts of a check's report: scores, who is left out, terms, waivers and approval."""

from collections.abc import Iterator

from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.report import words
from fairpolicy.report.check import group_tables
from fairpolicy.report.document import Table
from fairpolicy.results.outcome import Excluded, Outcome
from fairpolicy.results.wording import capitalised, figure, group_text, place_text, plain_place

_EFFECTS = {True: "Allowed", False: "Not allowed: no rule on these groups can pass", None: ""}


def data_line(outcome: Outcome) -> str:
    checked = f"Checked on {words.data_text(outcome, path=False)}, as of {outcome.evidence.as_of}."
    return checked if outcome.approval else f"{checked} {words.NO_BOARD}"


def scores_table(outcome: Outcome, most: int) -> Table:
    header = ["Score", "Groups", "Value"]
    is_weighted = any(score.unweighted is not None for score in outcome.scores)
    if is_weighted:
        header.append("Without weights")
    rows = []
    for score in outcome.scores[:most]:
        value = f"undefined. {score.reason}" if score.reason else figure(score.value)
        if score.estimates and not score.reason:
            value += f" linear, {figure(score.estimates['weighted'])} weighted"
        row = [score.name, place_text(score), value]
        if is_weighted:
            row.append("" if score.unweighted is None else figure(score.unweighted))
        rows.append(row)
    meanings = {score.name: outcome.column(score.name).meaning for score in outcome.scores}
    notes = [f"{name} is {meaning}." for name, meaning in meanings.items() if meaning]
    notes += words.cut_short(len(outcome.scores), most, "scores")
    return Table("Scores", header, rows, figures=(2, 3), notes=notes)


def left_out_tables(outcome: Outcome, most: int) -> list[Table]:
    tables = [*excluded_tables(outcome, most), *group_tables.ignored(outcome)]
    if (unknown := _unknown_table(outcome)).rows:
        tables.append(unknown)
    if absent := [words.plainly(outcome, text) for text in words.absent_sentences(outcome)]:
        tables.append(Table("Groups with nobody in them", [], [], notes=absent))
    return tables


def _unknown_table(outcome: Outcome) -> Table:
    rows = []
    for unknown, allowed in words.unknowns(outcome):
        grouping = capitalised(plain_place(unknown.grouping, {}))
        if unknown.rows:
            share = words.share_of_people(outcome, unknown.rows)
            rows.append([grouping, f"{unknown.rows:,}", share, _EFFECTS[allowed]])
        elif outcome.people is None:
            rows.append([grouping, "not recorded", "", "A frame without sizes cannot tell"])
    header = ["By", "Unknown", "Share", "Effect"]
    notes = [outcome.about.on_unknown] if outcome.about.on_unknown else []
    return Table(
        f"{capitalised(outcome.about.rows)} whose group is unknown",
        header,
        rows,
        figures=(1, 2),
        notes=notes,
    )


def excluded_tables(outcome: Outcome, most: int) -> Iterator[Table]:
    """Gives a table for each `exclude`, and then one that accounts for every row."""
    sentences = words.excluded_sentences(outcome)
    for excluded, sentence in zip(outcome.excluded, sentences, strict=True):
        yield _excluded_table(excluded, sentence, most)
    if any(account.judged < account.read for account in outcome.accounts):
        yield _accounts_table(outcome)


def _excluded_table(excluded: Excluded, sentence: str, most: int) -> Table:
    """The groups that lose the greatest share of their rows come first."""
    shares = sorted(excluded.groups, key=lambda share: -share.rows / (share.of or 1))
    rows = [
        [
            group_text(share.group or ["(unknown)"]),
            plain_place(share.grouping, {}),
            f"{share.rows:,} of {share.of:,}",
            words.share(share.rows, share.of),
        ]
        for share in shares[:most]
    ]
    header = ["Group", "By", "Rows", "Share"]
    notes = [sentence, *words.cut_short(len(shares), most, "groups")]
    return Table(f"Excluded where {excluded.condition}", header, rows, figures=(2, 3), notes=notes)


def _accounts_table(outcome: Outcome) -> Table:
    rows = []
    for account in outcome.accounts:
        counts = account.read, account.excluded, account.unknown, account.ignored, account.judged
        grouping = capitalised(plain_place(account.grouping, {}))
        rows.append([grouping, *(f"{count:,}" for count in counts)])
    header = ["By", "Read", "Excluded", "Unknown", "Ignored", "Judged"]
    return Table("All rows", header, rows, figures=range(1, len(header)))


def terms(outcome: Outcome) -> list[str]:
    """Gives the policy's statements that shape every verdict."""
    stated = outcome.about.terms or ["This result was stored without the policy's text."]
    confidence = words.confidence_text(outcome)
    return [*stated, confidence] if confidence else stated


def waivers(outcome: Outcome) -> list[str]:
    """A result that was stored without the policy's text knows only the waivers that it used."""
    used = dict.fromkeys(
        f"{result.name} is waived until {result.waiver.until}: {result.waiver.because}"
        for result in outcome.rules
        if result.waiver
    )
    return outcome.about.waivers or list(used)


def approval_table(record: ApprovalRecord) -> Table:
    rows = [
        [seat.name, seat.role or "", verb, seat.time, seat.comment, seat.key]
        for verb, members in (("approved", record.approvers), ("rejected", record.rejecters))
        for seat in members
    ]
    header = ["Member", "Role", "Decision", "Time", "Comment", "Key"]
    return Table(
        "Approval",
        header,
        rows,
        notes=[f"These members of {record.board} decided on the policy.", *record.notes],
    )
