"""Each obstacle and remark in words: what was found, and how to mend it or vouch for it."""

from collections.abc import Iterable

from fairpolicy.cells import doubts
from fairpolicy.cells.doubts import Doubt, Loss, Obstacle
from fairpolicy.cells.pools import BUILD_FRAME
from fairpolicy.errors import counted, listing, option, printable, quoted
from fairpolicy.language.english import percent
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.statements.allowing import ALLOWABLE
from fairpolicy.results.outcome import Caution
from fairpolicy.results.wording import cutoff_text, group_text, scope_text
from fairpolicy.syntax.literals import string_literal
from fairpolicy.syntax.parser import name_literal

_NO_GAP = "so a gap of 0 says nothing about the model."


def cautions_of(policy: TypedPolicy, all_doubts: Iterable[Doubt]) -> list[Caution]:
    """Words the doubts that a result lists as cautions, each once."""
    listed = (doubt for doubt in dict.fromkeys(all_doubts) if doubt.is_caution)
    kinds = {_caution_text(policy, doubt): doubt.kind for doubt in listed}
    return [Caution(kind, text) for text, kind in kinds.items()]


def obstacle_text(policy: TypedPolicy, obstacle: Obstacle) -> str:
    """Words an obstacle as it stands beside a rule."""
    text = _caution_text(policy, obstacle)
    return f"It cannot pass. {text}" if obstacle.is_caution else text


def _caution_text(policy: TypedPolicy, doubt: Doubt) -> str:
    text = _of_people(doubt) or _of_groups(doubt) or _of_evidence(doubt) or _of_columns(doubt)
    assert text, doubt
    if allowance := policy.allowance_of(doubt.kind):
        return f"{text} The policy allows this. Reason: {printable(allowance.because)}"
    if doubt.kind in ALLOWABLE:
        vouch = f'allow {doubt.kind} because "…"'
        return f"{text} If the data really are so, the policy can say `{vouch}`."
    return text


def _of_people(doubt: Doubt) -> str | None:
    match doubt:
        case doubts.UnknownRows(rows, of, cap, controls):
            blank = f", or blank in {printable(listing(controls, last='or'))}" if controls else ""
            limit = "has no `ignore unknown`" if cap is None else f"allows {cap * 100:g}%"
            unknown = f"{rows:,} of {of:,} rows unknown{blank}"
            return f"It cannot pass with {unknown}: the policy {limit}."
        case doubts.ExpectedAbsent(attribute, values):
            expected = f"{printable(attribute)} {quoted(values, last='or')}"
            return f"It cannot pass while nobody has the expected {expected}."
        case doubts.ExcludedPastCap(condition, cap, losses):
            shares = listing([*map(_share_lost, losses)])
            return (
                f"It cannot pass while `{printable(condition)}` excludes {shares}: "
                f"the policy allows {percent(cap)}."
            )
        case doubts.GroupDropped(grouping, losses, cap):
            return (
                f"By {scope_text(grouping, {})}, {_dropped(losses, cap)}. Fill in what those rows "
                "lack, or have the policy leave them out with `exclude`."
            )
        case doubts.ZeroWeights(rows):
            return (
                f"The weight is 0 in {counted(rows, 'row')}, which count in no rate. Give each "
                "person a weight above 0, or have `ignore unknown` allow for them."
            )
        case doubts.UnmonitoredRule(rules):
            return (
                f"A check of the span's rows does not pass {printable(listing(rules))}, which the "
                "policy requires and which cannot be monitored. Run `fairpolicy check` to see why."
            )
        case doubts.ThinPeriod(period, unit, rows, usual):
            return (
                f"{period} has {counted(rows, 'row')}, and the {unit}s before it had about "
                f"{usual:,.0f}. Check that the feed is complete."
            )
    return None


def _group(loss: Loss) -> str:
    return scope_text([group_text(loss.names)], dict(loss.stratum))


def _share_lost(loss: Loss) -> str:
    whose = {
        "all": "all rows",
        "group": f"the rows of {_group(loss)}",
        "unknown": "the rows of unknown group",
        "ignored": f"the rows of the ignored groups of {scope_text(loss.names, {})}",
    }
    return f"{loss.rows / loss.of:.1%} of {whose[loss.whose]} ({loss.rows:,.0f} of {loss.of:,.0f})"


def _dropped(losses: tuple[Loss, ...], cap: float | None) -> str:
    if cap is not None:
        lost = [f"{_group(loss)} lost {loss.rows:,.0f} of {loss.of:,.0f}" for loss in losses]
        return f"more than {cap * 100:g}% of a group's rows were dropped: {listing(lost)}"
    who = listing([*map(_group, losses)])
    if losses[0].stratum:
        return f"all the rows of {who} were dropped, so no rule speaks for them"
    return f"the group {who} is gone: all its rows were dropped, so no rule speaks for it"


def _of_groups(doubt: Doubt) -> str | None:
    match doubt:
        case doubts.EmptyBand(attribute, bands):
            return (
                f"Nobody is in the band {quoted(bands, last='or')} of {printable(attribute)}, so "
                "no rule speaks for it. Check data that hold such people, or change the `split`."
            )
        case doubts.NoAnswerGroup(attribute, values):
            return (
                f"In {printable(attribute)}, {quoted(values)} counted as a group, and may mean "
                '"no answer". To count such people as unknown, leave their cells empty, or write '
                f"{_merge(attribute, values[0], 'unknown')}; either way, allow for them with "
                '`ignore unknown up to 10% because "…"`. List a real group in `expect`.'
            )
        case doubts.SimilarGroups(attribute, spellings):
            first, second, *_ = spellings[0]
            alike = [*map(quoted, spellings)]
            return (
                f"In {printable(attribute)}, names that differ only in punctuation or spaces are "
                f"separate groups: {listing(alike, 5, 'and also')}. To join them, spell them "
                f"alike, or write {_merge(attribute, second, string_literal(first))}. If they are "
                "distinct, list the groups in `expect`."
            )
        case doubts.IdentifierGroup(attribute, values, people):
            return (
                f"{printable(attribute)} has {values:,} values among {people:,} people, so it "
                "looks like an identifier. Name a column of categories, or divide a number into "
                "bands with `split`."
            )
        case doubts.AttributeNotJudged(attributes):
            return (
                f"No subgroup by {printable(listing(attributes, last='or'))} is judged: each is "
                "empty or ignored. Check data that record it, or make larger groups with `merge` "
                "or `split`."
            )
    return None


def _merge(attribute: str, value: str, into: str) -> str:
    return printable(f"`merge {name_literal(attribute)} in {string_literal(value)} into {into}`")


def _of_evidence(doubt: Doubt) -> str | None:
    match doubt:
        case doubts.UnevenWeights(grouping, sizes):
            effective = [
                f"{group_text(group)} {worth:,.0f} of {size:,.0f}" for group, worth, size in sizes
            ]
            return (
                "Few rows carry the weight, so a verdict may be wrong more often than `confidence` "
                f"says. The effective sizes by {scope_text(grouping, {})} are "
                f"{listing(effective, 12)}. Trim the largest weights, or add rows like theirs."
            )
        case doubts.CallersWeights():
            return (
                "The rows were weighted by the caller, which no signature covers. Check without "
                "weights, or have `weigh rows by` approved."
            )
        case doubts.ClustersOfOne(column):
            return (
                f"No two people of a group share a value of {printable(column)}, so `cluster by` "
                "allows for nothing. Check that the column names the cluster, and not the row."
            )
        case doubts.RunsShareLuck(column):
            return (
                "The groups' answers agree more often than independent runs would, as when they "
                "share their seeds, and that hides flips. Give every run a seed of its own, or "
                f"give each seed of a case its own value of {printable(column)}."
            )
        case doubts.ControlDecides(controls, metric):
            return (
                f"Among people alike in {printable(listing(controls))}, {printable(metric)} is "
                "nearly always 0 or 1, so controlling leaves little room for a gap. Check that no "
                "control is made from the decisions."
            )
        case doubts.SmallStrata(rule, grouping, strata):
            return (
                f"The {counted(strata, 'stratum', 'strata')} are too small to show anything for "
                f"{printable(rule)} across {scope_text(grouping, {})}, and the pooled rows fail "
                "it. Use fewer and larger strata, or combine them in one test with `controlling "
                "for`."
            )
        case doubts.ValuesOnTrust(metrics):
            return (
                f"The frame holds no counts behind {printable(listing(metrics))}, so its values "
                f"were taken on trust. A board needs metrics that are built in or have a formula "
                f"in the policy, and a frame from {BUILD_FRAME}."
            )
        case doubts.PassesByWeights(places):
            rules = [f"{rule} across {scope_text(by, dict(where))}" for rule, by, where in places]
            return (
                f"Only the weights let these pass: {listing(rules)}. Add a rule on the widest "
                "gap, unweighted."
            )
        case doubts.AllWaived():
            return (
                "Every required check is waived, so this pass rests on no measurement. Require "
                "something that is not waived."
            )
    return None


def _of_columns(doubt: Doubt) -> str | None:
    match doubt:
        case doubts.OneDecision("y_baseline"):
            return (
                "The baseline model gives everybody the same decision, so it sets no standard. "
                "Check its column and its cut-off."
            )
        case doubts.OneDecision(_, who, is_stated, cutoff):
            text = f"{who} is selected" if who else "everybody has the same decision"
            text = f"As far as the frame shows, {text}" if is_stated else text.capitalize()
            return (
                f"{text}{cutoff_text(cutoff)}, {_NO_GAP} All decisions are alike: check their "
                "column, the positive class and the cut-off."
            )
        case doubts.NoEvents(metric, everywhere):
            return (
                f"The condition of `{metric}` holds of {'every' if everywhere else 'no'} row, "
                f"{_NO_GAP} Check how its values are spelt, and the scale of its numbers."
            )
        case doubts.OneValue(metric):
            return (
                f"`{metric}` has the same value in every row, {_NO_GAP} Check that its columns "
                "were filled in, and that none is a copy of another."
            )
        case doubts.SimilarValues(metric, listed, others):
            return (
                f"The condition of `{metric}` names {quoted([listed])}, and the data also have "
                f"{quoted(others)}, which it does not name. Spell them alike, or name them all."
            )
        case doubts.ScoresArePlaces(column):
            return (
                f"{quoted([column])} seems to count places, and `in top` takes its highest "
                "numbers, which would be the last places. If the lowest is the best, write "
                "`in bottom`."
            )
        case doubts.GroupsNeverCompete(column, attribute):
            return (
                f"In the lists of {printable(column)}, some group of {printable(attribute)} hardly "
                "ever meets another, so it does not compete for the places. Check that the column "
                "names the list, in the same spelling for every group."
            )
        case doubts.OneScore():
            return f"Everybody has the same score, {_NO_GAP} Check the column of scores."
        case doubts.DecisionsAreOutcomes(role, how, people):
            answer = "score" if role == "y_score" else "decision"
            verb = "scored" if role == "y_score" else "decided"
            everyone = f"for all {counted(people, 'person', 'people')}"
            sentences = {
                "one column": "The labels and the predictions are one and the same column.",
                "equal": f"The {answer} equals the outcome {everyone}.",
                "opposite": f"The {answer} differs from the outcome {everyone}.",
            }
            return f"{sentences[how]} Check that {option(role)} names what the model {verb}."
        case doubts.BaselineIsModel(column, people):
            return (
                "The baseline decides as the model does for all "
                f"{counted(people, 'person', 'people')}, so no rule can find the model worse. "
                f"Check that {quoted([column])} comes from another model."
            )
        case doubts.ScoresReversed(column, correlation):
            return (
                f"The scores in {quoted([column])} run against the outcome: their correlation is "
                f"{correlation:.2f}. If they give the chance of the other class, turn them round, "
                "or say which end is positive: `positive decision when pd <= 0.05`."
            )
        case doubts.Recorded(_, text):
            return text
    return None
