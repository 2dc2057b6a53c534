"""A first policy, drafted from the answers to a few questions.

The questions on gaps, focus and pattern are those of Monnier and George, section 5.1; the one on
small groups is their section 3.3.

The total is a `mean`, whose limit does not grow with the number of groups as that of `l1` would.
Unless the design is the plain widest gap, the draft also has an unweighted backstop at twice the
limit: a `require` beside a weighted score, and otherwise a `warn`.
"""

import re
import textwrap
from dataclasses import dataclass
from decimal import Decimal

from fairpolicy.errors import FairPolicyError, printable
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.names import match_key
from fairpolicy.language.vocabulary import WEIGHTS, WORDS
from fairpolicy.syntax.formatter import format_text
from fairpolicy.syntax.literals import string_literal
from fairpolicy.tools.starter import spelling


@dataclass(frozen=True)
class Question:
    """`choices` maps each answer to what it means."""

    text: str
    choices: dict[str, str]
    default: str | None = None


QUESTIONS = {
    "harm": Question(
        "Which harm matters most?",
        {
            "missed-benefit": "people who merit a positive decision do not get it",
            "false-accusation": "people who did nothing to merit it are flagged",
            "unequal-selection": "some groups are selected less often, whatever their outcomes",
        },
    ),
    "gaps": Question(
        "Does the size of gaps matter more, or how often they occur?",
        {"size": "how wide the gaps are", "frequency": "how many gaps are too wide"},
        "size",
    ),
    "focus": Question(
        "Does the worst case matter more, or the overall amount of bias?",
        {"worst-case": "the widest gaps decide", "total": "narrower gaps count too"},
        "worst-case",
    ),
    "pattern": Question(
        "Which pattern must not escape?",
        {
            "blocks": "blocks of groups far apart, so each group is set against each other",
            "lone-groups": "one group apart from the crowd, so each is set against everyone",
        },
        "blocks",
    ),
    "small_groups": Question(
        "How much should small groups count?",
        {
            "same": "as much as large ones",
            "more": "more, since they are easily overlooked",
            "less": "less, since their figures are less certain",
        },
        "same",
    ),
}

_HARMS = {
    "missed-benefit": ("tpr", "People who merit a benefit should get it as often in every group."),
    "false-accusation": ("fpr", "No group should be wrongly flagged more often than others."),
    "unequal-selection": ("selection_rate", "Every group should be selected about as often."),
}
_COMPARISONS = {"blocks": "one_vs_all", "lone-groups": "one_vs_mean"}
_WEIGHTS = {"same": None, "more": "inverse_size", "less": "size"}
_HALF = Decimal(50)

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


@dataclass(frozen=True)
class Answers:
    """`limit` is a gap and `share` a share of gaps, both in percent.

    `rows` holds the statements that were drafted from a table.
    """

    name: str
    attributes: tuple[str, ...]
    intersect: bool
    harm: str
    gaps: str
    focus: str
    pattern: str
    small_groups: str
    limit: Decimal
    share: Decimal
    rows: tuple[str, ...] = ()


def suggested_limits(gaps: str, focus: str) -> tuple[str, str]:
    """Starting values for the gap and the share. A high threshold looks at worst cases alone."""
    if gaps == "frequency":
        return ("10%", "10%") if focus == "worst-case" else ("3%", "25%")
    return ("5%" if focus == "worst-case" else "3%"), "0%"


def read_percent(text: str) -> Decimal:
    """`5%` or `0.05`, as 5."""
    found = re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})\s*(%?)\s*", text)
    percent = Decimal(found[1]) * (1 if found[2] else 100) if found else None
    if percent is None or percent >= _HALF:
        raise FairPolicyError(
            f"{text[:40]!r} is not a share from 0% to below 50%", "write, for example, 5% or 0.05"
        )
    return percent


def read_attributes(text: str) -> tuple[str, ...]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    for name in names:
        if set(name) & set("`*") or printable(name) != name:
            raise FairPolicyError(
                f"{name[:40]!r} cannot be an attribute's name here",
                "give column names with commas between them, such as sex,age; their "
                "intersection is added for you",
            )
    if len(set(map(match_key, names))) < len(names):
        raise FairPolicyError("an attribute is named twice", "name each once")
    return tuple(names)


def read_name(text: str) -> str:
    if not text.strip() or printable(text) != text:
        raise FairPolicyError("a policy's name is one line of text", "such as: Consumer credit")
    return text.strip()


def draft(answers: Answers) -> str:
    """The policy's text: commented, formatted and sure to compile."""
    heading = _comment(
        "A draft. Its limits are the board's choice: no law, paper or tool sets them. Comments are "
        "not signed, so a reason that matters belongs after `because`."
    )
    parts = [
        f"{heading}\npolicy {string_literal(answers.name)}\nversion 0.1.0\n",
        _groups(answers),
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
    comment, statement = "Each rule is judged on each grouping.", f"groups {', '.join(names)}\n"
    if not answers.rows:
        return _comment(f"{comment} A numeric attribute needs a `split`, as below.") + statement
    on_rows = _comment(
        "Drafted from the data. Each cap and reason is the board's to choose. Without its #, an "
        "`expect` refuses other values, and lets nothing pass while a listed one is absent."
    )
    return f"{_comment(comment)}{statement}\n{on_rows}" + "\n".join(answers.rows) + "\n"


def _aggregation(answers: Answers) -> str:
    if answers.gaps == "frequency":
        return "share_above"
    # The mean, unlike the sum, keeps one limit fit for groupings of any size.
    return "max" if answers.focus == "worst-case" else "mean"


def _score(answers: Answers) -> str:
    aggregation, comparison = _aggregation(answers), _COMPARISONS[answers.pattern]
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
    narrow, wide = answers.limit / 2, min(max(3 * answers.limit, Decimal(10)), Decimal(100))
    text = _comment("`fairpolicy test` runs these. Add the cases that the board argues over.")
    for title, gap, verdict in (
        ("all groups are close", narrow, "passes"),
        ("two blocks of groups lie far apart", wide, "fails"),
    ):
        low = min(Decimal(10 if metric == "fpr" else 60), 100 - gap)
        rates = ", ".join(map(_percent, (low, low, low + gap, low + gap)))
        text += f'example "{title}" given {metric} = [{rates}] {verdict} {rules}\n\n'
    return text
