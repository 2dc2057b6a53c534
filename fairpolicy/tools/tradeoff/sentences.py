"""A trade-off in words."""

from collections.abc import Iterator

from fairpolicy.errors import counted, listing
from fairpolicy.inputs.bands import edge_text
from fairpolicy.results.figures import Style, gap_style
from fairpolicy.results.wording import head_count
from fairpolicy.tools.tradeoff.records import Plan, Setting, TradeoffRecord

NO_GATE = "A trade-off passes and fails nothing. A pass does not make a model fair or lawful."
VERDICTS = {
    "p": "It passes on these data.",
    "f": "It fails.",
    "i": "It is inconclusive, which is no pass.",
    "l": "It passes on these data, but is not offered: it gives everybody one decision, or among "
    "so many cut-offs it may pass by luck.",
}
_TIMES = {0.8: "eight", 0.9: "nine"}


def summary(record: TradeoffRecord) -> str:
    if record.retrained:
        passed = sum(limit.verdict == "pass" for limit in record.limits)
        return (
            f"Retrained to each limit, the model passes {passed} of {len(record.limits)} on rows "
            "that it was not trained on."
        )
    if not record.cutoffs:
        planned = ", so only the size of an audit is planned" if _has_plans(record) else ""
        return f"There is no score to try cut-offs on{planned}."
    if (best := record.choices[0].best) is None:
        return (
            f"Of {len(record.cutoffs):,} cut-offs, none that selects some and not others is shown "
            "to pass the policy as it stands."
        )
    setting = record.cutoffs[best]
    return f"The best cut-off that passes is {cutoff_text(setting)}. {effect(record, setting)}"


def cutoff_text(setting: Setting) -> str:
    return "" if setting.cutoff is None else edge_text(setting.cutoff)


def limit_text(record: TradeoffRecord, limit: float | None) -> str:
    if limit is None or record.rule is None:
        return "as in the policy"
    return Style(record.rule.unit).exactly(limit)


def effect(record: TradeoffRecord, setting: Setting) -> str:
    """Says who is selected, and what that costs."""
    text = f"It selects {setting.selected:,} of {head_count(record.people, record.rows)}"
    text += f", and changes {counted(setting.changed, 'decision')}." if setting.changed else "."
    if objective := record.objective:
        text += f" The {objective.title} is {Style(objective.unit)(setting.objective)}"
        if cost := setting.cost:
            way = "worse" if cost > 0 else "better"
            text += f", which is {gap_style(objective.unit)(abs(cost))} {way}"
        text += "."
    return text


def basis(record: TradeoffRecord) -> str:
    text = f"Costs and changes are counted from {record.reference}."
    if record.cutoffs and not record.objective:
        text += " With no outcomes to measure errors by, the best is the one that changes least."
    return text


def next_step(record: TradeoffRecord) -> str:
    if record.retrained:
        return "Have a limit approved. Then train on all rows, and check the model on new ones."
    if not record.cutoffs:
        if record.rows_needed and record.rows_needed.outlook == "pass" and _has_plans(record):
            return "Collect the rows that the plan asks for, or supply the model's scores."
        return "Supply the model's scores, to see whether another cut-off would pass."
    if record.best_cutoff is None:
        return (
            "Weigh another limit, or train to this one: fairpolicy.reductions.tradeoff says what "
            "that would cost."
        )
    return (
        "Have the model decide at the cut-off that you choose, and the policy approved with the "
        "lines below in place of its own. A cut-off that is chosen on these rows must be checked "
        "on new ones, and a new limit against the policy's examples."
    )


def _has_plans(record: TradeoffRecord) -> bool:
    return bool(record.rows_needed and record.rows_needed.plans)


def planning(record: TradeoffRecord) -> Iterator[str]:
    if not (needed := record.rows_needed):
        return
    at = (
        "As the model decides now"
        if needed.cutoff is None
        else f"At the cut-off {edge_text(needed.cutoff)}"
    )
    if needed.chance is not None:
        audit = f"an audit of {head_count(needed.rows, record.rows)}"
        yield f"{at}, {audit} like these would pass about {needed.chance:.0%} of the time."
    if needed.outlook == "pass":
        yield from (_plan_text(plan, record.rows) for plan in needed.plans)
    elif needed.outlook == "fail":
        yield "These figures are beyond a limit, so more rows like them would show a fail."
        if hope := needed.plans[0].low:
            yield f"If that is the sample's bad luck, a pass would still take {hope:,} or more."
    elif needed.plans:
        yield "A figure is on its limit or undefined, so no number of rows makes a pass likely."
    if needed.not_planned:
        yield f"The plan leaves out each rule with {listing(needed.not_planned)}."
    if needed.plans and record.cautions:
        yield "The plan does not allow for the cautions above."


def _plan_text(plan: Plan, noun: str) -> str:
    assert plan.rows and plan.low
    span = (
        f"from {plan.low:,} to {plan.high:,}"
        if plan.high
        else f"as few as {plan.low:,}, or no number may do"
    )
    return (
        f"To pass {_TIMES[plan.chance]} times in ten takes about {head_count(plan.rows, noun)}. "
        f"Allowing for this sample's own noise, it could take {span}."
    )
