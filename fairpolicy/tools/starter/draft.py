"""The text of a first policy, written from the answers.

The total is a `mean`, whose limit does not grow with the number of groups as that of `l1` would.
Unless the design is the plain widest gap, the draft also has an unweighted backstop at twice the
limit: a `require` beside a weighted score, and otherwise a `warn`.
"""

import textwrap
from decimal import Decimal

from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.vocabulary import WEIGHTS, WORDS
from fairpolicy.syntax.formatter import format_text
from fairpolicy.syntax.literals import string_literal
from fairpolicy.tools.starter import spelling
from fairpolicy.tools.starter.questions import QUESTIONS, Answers

_HARMS = {
    "missed-benefit": ("tpr", "People who merit a benefit should get it as often in every group."),
    "false-accusation": ("fpr", "No group should be wrongly flagged more often than others."),
    "unequal-selection": ("selection_rate", "Every group should be selected about as often."),
}
_COMPARISONS = {"blocks": "one_vs_all", "lone-groups": "one_vs_mean"}
_WEIGHTS = {"same": None, "more": "inverse_size", "less": "size"}

_LATER = """
# More that a board may want. Remove the # to use a line.
# split age into "young" < 25 <= "old"
# ignore groups where size < 30 because "Too few people to measure."
# ignore unknown up to 5% because "Stating one's group is voluntary."
# confidence 95%
"""
_LATER_WITH_ROWS = "".join(
    line for line in _LATER.splitlines(True) if not line.startswith(("# split", "# ignore unknown"))
)


def draft(answers: Answers) -> str:
    """The policy's text: commented, formatted and sure to compile."""
    heading = _comment(
        "A draft. Its limits are the board's choice: no law, paper or tool sets them. Comments are "
        "not signed, so a reason that matters belongs after `because`."
    )
    parts = [
        f"{heading}\npolicy {string_literal(answers.name)}\nversion 0.1.0\n",
        _groups(answers),
        _direction(answers),
        _score(answers),
        _rules(answers),
        _examples(answers),
        _LATER_WITH_ROWS if answers.rows else _LATER,
    ]
    text = format_text("\n".join(parts))
    compile_policy(text)
    return text


def _comment(*paragraphs: str) -> str:
    lines = (line for paragraph in paragraphs for line in textwrap.wrap(paragraph, 98))
    return "".join(f"# {line}\n" for line in lines)


def _percent(value: Decimal) -> str:
    return f"{value.normalize():f}%"


def _chosen(answers: Answers, question: str) -> str:
    choice = getattr(answers, question)
    return f"{QUESTIONS[question].text} Answer: {QUESTIONS[question].choices[choice]}."


def _groups(answers: Answers) -> str:
    names = [spelling.name(name) for name in answers.attributes]
    if not names:
        return _comment("With no `groups` statement, each check names its --sensitive-features.")
    if answers.intersect and len(names) > 1:
        names.append(" * ".join(names))
    comment = "Each rule is judged on each grouping."
    statement = f"groups {', '.join(names)}\n"
    if not answers.rows:
        return _comment(f"{comment} A numeric attribute needs a `split`, as below.") + statement
    on_rows = _comment(
        "Drafted from the data. Each cap and reason is the board's to choose. Without its #, an "
        "`expect` refuses other values, and lets nothing pass while a listed one is absent."
    )
    return f"{_comment(comment)}{statement}\n{on_rows}" + "\n".join(answers.rows) + "\n"


def _direction(answers: Answers) -> str:
    if answers.direction == "unknown":
        advice = "No report calls a group worse off until the policy has a line such as"
        return _comment(f"{advice} `higher is better for selection_rate`.")
    comment = _comment("This tells reports who is worse off. It changes no verdict.")
    return f"{comment}higher is {answers.direction} for selection_rate\n"


def _aggregation(answers: Answers) -> str:
    if answers.gaps == "frequency":
        return "share_above"
    # The mean, unlike the sum, keeps one limit fit for groupings of any size.
    return "max" if answers.focus == "worst-case" else "mean"


def _score(answers: Answers) -> str:
    aggregation = _aggregation(answers)
    comparison = _COMPARISONS[answers.pattern]
    weight = _WEIGHTS[answers.small_groups]
    threshold = f", {_percent(answers.limit)}" if answers.gaps == "frequency" else ""
    score = f"{aggregation}({comparison}({_HARMS[answers.harm][0]}){threshold})"
    notes = [f"`{name}`: {WORDS[name].trade_off}" for name in (comparison, aggregation)]
    if weight:
        score += f" weighted by {weight}"
        notes.append(f"`{weight}`: {WEIGHTS[weight].trade_off}")
    chosen = [_chosen(answers, question) for question in QUESTIONS]
    return f"{_comment(*chosen)}#\n{_comment(*notes)}score = {score}\n"


def _needs_backstop(answers: Answers) -> bool:
    design = _aggregation(answers), answers.pattern, answers.small_groups
    return design != ("max", "blocks", "same")


def _rules(answers: Answers) -> str:
    metric, reason = _HARMS[answers.harm]
    limit = answers.share if answers.gaps == "frequency" else answers.limit
    text = _comment("The board chooses this limit, and should say why in its own words.")
    text += f"require gaps: score <= {_percent(limit)} because {string_literal(reason)}\n"
    if _needs_backstop(answers):
        level = "require" if _WEIGHTS[answers.small_groups] else "warn"
        text += "\n" + _comment(
            "A backstop, at twice the gap above. This too is the board's choice."
        )
        text += f"{level} widest_gap: max(one_vs_all({metric})) <= {_percent(2 * answers.limit)}"
        text += ' because "The score must not hide a wide gap between two groups."\n'
    return text


def _examples(answers: Answers) -> str:
    metric = _HARMS[answers.harm][0]
    rules = "gaps, widest_gap" if _needs_backstop(answers) else "gaps"
    narrow = answers.limit / 2
    wide = min(max(3 * answers.limit, Decimal(10)), Decimal(100))
    text = _comment("`fairpolicy test` runs these. Add the cases that the board argues over.")
    for title, gap, verdict in (
        ("all groups are close", narrow, "passes"),
        ("two blocks of groups lie far apart", wide, "fails"),
    ):
        low = min(Decimal(10 if metric == "fpr" else 60), 100 - gap)
        rates = ", ".join(map(_percent, (low, low, low + gap, low + gap)))
        text += f'example "{title}" given {metric} = [{rates}] {verdict} {rules}\n\n'
    return text
