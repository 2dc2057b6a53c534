"""What the language promises beyond its data files, and each pair of statements together."""

import hashlib
from itertools import combinations

import pytest

import fairpolicy
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.lint import advise
from fairpolicy.syntax.formatter import format_text
from fairpolicy.tools.diff.changes import changes_between
from fairpolicy.tools.diff.strictness import is_as_strict
from tests.conformance.test_data_files import RULE, TODAY, sentences, typed


def test_a_rule_on_labels_does_not_stand_in_for_one_that_needs_decisions_to_differ():
    either = "groups g require base_rate > 0.1 or selection_rate > 0.1"
    one = "groups g require base_rate > 0.1"
    assert not is_as_strict(typed(one), typed(either))


def test_a_word_before_an_equals_sign_is_a_name_even_where_it_could_be_a_keyword():
    policy = typed(
        'positive outcome "repay" when = 1 x = one_vs_all(tpr) controlling = 2 '
        'require r: tpr > 0 else = 3 example "e" given tpr = [1] passes r inconclusive = 4'
    )
    assert [*policy.definitions] == ["when", "x", "controlling", "else", "inconclusive"]


def test_a_column_may_be_named_like_its_statement():
    policy = typed(
        'groups merge, any merge merge in "a" into "b" positive decision when when < 1 '
        "weigh rows by weigh"
    )
    assert (policy.groupings, policy.weight) == ((("merge",), ("any",)), "weigh")
    assert (policy.merges[0].attribute, policy.whens["y_pred"].column) == ("merge", "when")


def test_the_digest_is_that_of_the_documented_form():
    form = 'syntax 2e0 exclude rows where d < 2026-01-31 up to 3e-1 because "x" weigh rows by w'
    lines = "".join(f"{line}\n" for line in ["fairpolicy canonical form 1", *form.split()])
    text = 'syntax 2 exclude rows where d<2026-01-31 up to 30% because "x" weigh rows by w'
    assert fairpolicy.parse(text).digest == f"sha256:{hashlib.sha256(lines.encode()).hexdigest()}"


@pytest.mark.parametrize("lead", ["", "syntax 2"])
@pytest.mark.parametrize(
    "word",
    """allow else inconclusive if for from exclude merge positive weigh cluster estimate monitor
    when controlling sqrt log z smd shortfall baseline
    rows not is blank year outcome decision against each of top
    any""".split(),
)
def test_a_word_that_is_not_reserved_is_a_name(word, lead):
    policy = compile_policy(f"{lead} groups {word} {word} = max(tpr) require {word}: {word} > 0.5")
    assert (policy.groupings, list(policy.definitions)) == (((word,),), [word])
    assert policy.rules[0].condition == compile_policy("require max(tpr) > 0.5").rules[0].condition


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('exclude rows where status is blank up to 5% because "x"', []),
        ('exclude rows where G in "x" up to 5% because "x"', ["a grouped attribute"]),
        ('exclude rows where y_score < 0 up to 100% because "x"', ["any number", "the score"]),
        (
            'exclude rows where pd > 1 up to 5% because "x" positive decision when pd < 0.1',
            ["`pd`, which is the decision"],
        ),
        ("confidence 95% monitor d by day from 2026-01-01 until 2026-12-31", ["has ended"]),
        ("z = 1 metric log require log < z", ["`z` is also a built-in", "`log` is also"]),
        ("require tpr > 0.5 or one_vs_rest(tpr, z) < 2", ["any gap passes"]),
        ("warn tpr > 0.5 or one_vs_rest(tpr, z) < 2", []),
        ("require tpr > 0.5 else inconclusive if one_vs_rest(tpr, z) < 2", []),
        ('merge y_pred in "NA" into unknown', []),
        ('merge h in "x" into "y" split d by day', ["`h` is in no grouping", "`d` is in no"]),
    ],
)
def test_advice(text, advice):
    found = advise(typed(f"{RULE} {text}"), TODAY)
    assert all(part in one.message for part, one in zip(advice, found, strict=True))


def test_advice_on_a_positive_class_that_nothing_reads():
    text = "groups g positive decision when s > 1 positive outcome when y > 1 require {} > 0.5"
    (found,) = advise(typed(text.format("mean_score")), TODAY)
    assert found.message == "no metric reads the outcome"
    assert advise(typed(text.format("auc")), TODAY) == []


# Each names the column `c`, so that any two can clash.
ON_ONE_COLUMN = {
    "groups": "groups c",
    "within": "within c",
    "bands": 'split c into "low" < 5 <= "high"',
    "periods": "split c by month",
    "expect": 'expect c in "low", "high"',
    "merge": 'merge c in "99+" into "high"',
    "blanking": 'merge c in "none" into unknown',
    "exclude": 'exclude rows where c in "x" up to 5% because "x"',
    "exclude_number": 'exclude rows where c < 0 up to 5% because "x"',
    "exclude_date": 'exclude rows where c < 2020-01-01 up to 5% because "x"',
    "outcome_classes": 'positive outcome when c in "1" against "0"',
    "outcome_cutoff": "positive outcome when c > 1",
    "classes": 'positive decision when c in "1" against "0"',
    "each": 'positive decision when c in each of "A", "B"',
    "cutoffs": "positive decision when c <= 1, 2",
    "top": "positive decision when c in top 10%",
    "weigh": "weigh rows by c",
}
OTHERS = {
    "ignore": 'ignore groups where size < 30 because "x" ignore unknown because "x"',
    "confidence": "confidence 95%",
    "test": "require one_vs_all(tpr, p_value) >= 0.05",
    "regression": "metric c require sqrt(mse) <= max(c)",
    "objective": "minimize max(fnr)",
    "waiver": 'require r: auc > 0.7 waive r until 2030-01-01 because "x"',
    "example": 'warn e: size > 1 example "e" given size = [2] passes e',
}
CLASSES, CUTS = "outcome_classes classes each", "outcome_cutoff cutoffs top"
# No statement on the left may stand beside one on the right.
CLASHES = [
    ("groups", "within"),
    ("bands periods", f"periods {CLASSES}"),
    ("periods", "expect merge"),
    ("periods exclude_date", f"bands exclude_number weigh {CUTS}"),
    ("merge weigh regression", f"{CLASSES} {CUTS}"),
    (f"{CLASSES} {CUTS}", f"{CLASSES} {CUTS}"),
    ("weigh", "merge test"),
]


@pytest.mark.parametrize(("first", "second"), list(combinations(ON_ONE_COLUMN | OTHERS, 2)))
def test_each_pair_works_or_is_refused(first, second):
    one, two = ((ON_ONE_COLUMN | OTHERS)[name] for name in (first, second))
    pair = [(first, second), (second, first)]
    if any(a in left.split() and b in right.split() for left, right in CLASHES for a, b in pair):
        for text in (f"{one} {two}", f"{two} {one}"):
            with pytest.raises(fairpolicy.PolicyError):
                typed(text)
        return
    policy, turned = typed(f"{one} {two}"), typed(f"{two} {one}")
    assert typed(format_text(f"{one} {two}")) == policy
    assert sorted(sentences(policy)) == sorted(sentences(turned))
    assert len(advise(policy, TODAY)) == len(advise(turned, TODAY))
    assert is_as_strict(policy, turned)
    assert changes_between(policy, turned) == []
    assert changes_between(typed(one), policy)
