"""Each error has a place, one sentence and a hint."""
# ruff: noqa: E501

import pickle

import lark
import pytest

import fairpolicy
from fairpolicy._resources import resource_folder

GAP = "max(one_vs_all(tpr))"
RULE = f"require r: {GAP} <= 0.1"


def diagnostics(text):
    with pytest.raises(fairpolicy.PolicyError) as caught:
        fairpolicy.parse(text)
    return caught.value.diagnostics


@pytest.mark.parametrize(
    ("text", "underlined", "message", "hint"),
    [
        ("x = max(one_vs_all(trp))", "trp", "unknown name", "did you mean `tpr`"),
        ("x = maximum(tpr)", "maximum", "unknown function", "did you mean `max`"),
        ("x = max(tpr, 0.1) weighted by size", "max(tpr, 0.1) weighted by size", "one vector", "max(max(tpr) weighted by size, 0.1)"),
        ("x = min(tpr) weighted by size", "min(tpr) weighted by size", "cannot be weighted", "max(1 - tpr)"),
        ("r = one_vs_all(tpr, ratio) x = l1(1 - r) weighted by size", "l1(1 - r) weighted by size", "ratios", "share_below"),
        ("x = max(tpr) weighted by size * 2", "*", "cannot follow a weight", "parentheses"),
        ("x = max(tpr) weighted by share", "share", "not a weight", "size"),
        ("x = max(tpr) weightedby size", "weightedby", "not a keyword", "`weighted by`"),
        ("x = one_vs_all(tpr) weighted by size", "size", "no aggregation", "after the aggregation"),
        ("x = one_vs_all(tpr, signed)", "signed", "can only be", "pairs have no order"),
        ("x = one_vs_highest(tpr, p_value)", "p_value", "can only be", "tiny top group"),
        ("x = one_vs_mean(tpr, p_value)", "p_value", "can only be", "one_vs_rest"),
        ("x = one_vs_all(auc, p_value)", "auc", "needs a proportion", "selection_rate"),
        ("x = all_in_one(f1)", "f1", "needs a proportion", "selection_rate"),
        ("x = one_vs_all(max(tpr))", "max(tpr)", "takes a metric", "one_vs_all(tpr)"),
        ("x = one_vs_group(tpr)", "one_vs_group(tpr)", "name of a group", '"White"'),
        ("x = tpr + one_vs_all(tpr)", "tpr + one_vs_all(tpr)", "mixes", "aggregate"),
        ("require tpr > 0 or one_vs_all(tpr) < 1", "tpr > 0 or one_vs_all(tpr) < 1", "mixes", "aggregate"),
        ("x = lq(tpr, 0)", "lq(tpr, 0)", "power above 0", "lq("),
        ("x = owa(tpr, [1, -1])", "owa(tpr, [1, -1])", "none negative", "owa("),
        ("x = top_mean(tpr, 25)", "top_mean(tpr, 25)", "at most 100%", "25%"),
        ("x = share_above(tpr, fpr)", "fpr", "fixed number", "25%"),
        ("x = cost(5, 1)", "cost(5, 1)", "by name", "fp = 5"),
        ("a = b b = a", "a", "defined by itself", "a -> b -> a"),
        ("a = 1 a = 2", "a", "defined twice", "rename"),
        ("recall = 1", "recall", "built-in name", "my_recall"),
        ("metric auc", "auc", "built-in name", "my_auc"),
        (f"{RULE} {RULE}", "r", "two rules", "rename"),
        ('ignore groups where tpr < 0.5 because "x"', "tpr < 0.5", "size, share", "treats them"),
        ('ignore unknown up to 5 because "x"', "5", "at most 100%", "5%"),
        ("ignore unknown", "unknown", "`because`", "ignore"),
        ('groups a, b require one_vs_group(tpr, "x") < 1', 'one_vs_group(tpr, "x") < 1', "several groupings", "across a"),
        ('groups a * b require one_vs_group(tpr, "x") < 1', 'one_vs_group(tpr, "x") < 1', "does not fit", "each attribute"),
        ("groups a * b, B * a", "B * a", "listed twice", "delete"),
        ("groups a within A", "a", "also under `within`", "one of the two"),
        ('split a into "x" < 5 <= "y" < 3 <= "z"', "< 3 <=", "must rise", "low to high"),
        (f'{RULE} waive s until 2028-01-01 because "x"', "s", "no rule is named", "require s"),
        (f'groups a {RULE} waive r across b until 2028-01-01 because "x"', "across b", "not judged", "judged on a"),
        ("minimize tpr", "tpr", "one number", "max(tpr)"),
        (f"minimize {GAP} maximize min(tpr)", "maximize min(tpr)", "at most one", "line 1"),
        ("confidence 95", "confidence 95", "below 100%", "95%"),
        ("review by 2028-02-30", "2028-02-30", "no day", "year-month-day"),
        ("version 1.2", "1.2", "three numbers", "1.2.0"),
        ("syntax 3 @", "3", "reads syntax 1", "later fairpolicy"),
        ("waive r across Ethnic group until", "group", "found `group`", "`Ethnic group`"),
        ("x = 1e999", "1e999", "too large", "between"),
        ("require tpr = 1", "=", "a comparison", "<="),
        ("require tpr < 0,5", ",", "new statement", "decimal point"),
        ("policy “x”", "“", "no meaning", "straight double quotes"),
        ("groups version", "version", "a name", "backticks"),
        ("groups a\rrequire tpr > 1\r", "\r", "a line end of CR alone", "LF or CRLF"),
        ('split a into "x" < 5 <= "X"', '"X"', "listed twice", "keep one"),
        ("# a\rrequire tpr > 1", "\r", "U+000D", "hide a rule"),
        ("# a\u2028require tpr > 1", "\u2028", "U+2028", "hide a rule"),
        ('policy "a\u202eb"', "\u202e", "U+202E", "hide a rule"),
        (f'{RULE} example "e" given fpr = [0.1] passes r', "r", "needs `tpr`", "tpr = "),
        (f'{RULE} example "e" given tpr = [0.1], size = [1, 2] passes r', "[1, 2]", "2 values", "one value a group"),
        (f'{RULE} example "e" given tpr = [80] passes r', "80", "cannot be 80", "0 to 1"),
    ],
)  # fmt: skip
def test_an_error(text, underlined, message, hint):
    found = diagnostics(text)[0]
    assert found.source_line[found.column - 1 :][: found.length] == underlined
    assert message in found.message
    assert hint in found.hint


def test_how_an_error_reads():
    with pytest.raises(fairpolicy.PolicyError) as caught:
        fairpolicy.parse('# first\npolicy "信用" x = max(trp)')
    assert str(pickle.loads(pickle.dumps(caught.value))) == (
        "<policy>:2:21: error: unknown name `trp`\n"
        '  2 | policy "信用" x = max(trp)\n'
        "    |                       ^^^\n"
        "  hint: did you mean `tpr`?"
    )


def test_all_name_and_type_errors_come_at_once_and_none_twice():
    text = "a = trp + fpt\nb = a * 2\nrequire maxx(b) < 1\nrequire min(tpr) weighted by size > 0"
    assert [(d.line, d.column) for d in diagnostics(text)] == [(1, 5), (1, 11), (3, 9), (4, 9)]


def chain(length):
    return "a0 = tpr " + " ".join(f"a{at + 1} = a{at}" for at in range(length))


@pytest.mark.parametrize(
    "nest",
    [
        lambda depth: f"x = {'(' * depth}1{')' * depth}",
        lambda depth: f"x = {'abs(' * depth}tpr{')' * depth}",
        lambda depth: f"x = {'-' * depth}tpr",
        chain,
    ],
)
def test_nesting_stops_at_100(nest):
    assert fairpolicy.parse(nest(100)).digest
    assert "at most 100 deep" in diagnostics(nest(101))[0].message


def test_the_grammar_has_no_conflicts():
    grammar = (resource_folder("grammar") / "policy.lark").read_text(encoding="utf-8")
    assert lark.Lark(grammar, parser="lalr", lexer="basic", strict=True).parse("x = 1").children


def test_a_fault_inside_baseline_has_its_place_in_this_policy_and_not_in_an_earlier_one():
    text = "syntax 2 confidence 95%\n{}require baseline(max(tpr)) > 0.5 cluster by c"
    lines = [diagnostics(text.format("\n" * blank))[0] for blank in (0, 30)]
    assert [(own.line, own.column) for own in lines] == [(2, 22), (32, 22)]
