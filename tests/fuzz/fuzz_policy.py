"""Fuzzes policy text with atheris, from the root of a checkout:

    python tests/fuzz/fuzz_policy.py parser -max_total_time=600
    python tests/fuzz/fuzz_policy.py formatter -max_total_time=600
    python tests/fuzz/fuzz_policy.py explanation -max_total_time=600

Put each find in test_policy_finds.py.
"""

import random
import re
import sys
import tempfile
import tomllib
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fairpolicy"]):
    import policy_targets

    from fairpolicy.language.catalog import built_ins
    from fairpolicy.language.vocabulary import BUILT_IN, CALLABLE, usage
    from fairpolicy.syntax.parser import keywords

CALLS = [usage(name) for name in sorted(CALLABLE)]
SEEDS = [
    *(re.sub(r"(?m)^#.*\n", "", path.read_text()) for path in built_ins().values()),
    *(f"x = {call}\nrequire r: x <= 1 or (-x * 2 > 1 and x > 0) # note" for call in CALLS),
    'syntax 1 owner "o" review by 2028-06-30 metric wer within job groups a, a * `b c`',
    'expect a in "x", "y" ignore unknown up to 5% because "b" maximize min(tpr) across a',
    'ignore strata where share < 1% because "b" split a into "x" <= -1 < "y"',
    'require r: mean(tpr) weighted by size > 0 waive r across a until 2028-01-01 because "b"',
    'require r: cost(fp = 1, fn = 2) < 1 example "e" given cost(fp = 1, fn = 2) = [1] fails r',
]
ACCEPTED = Path(__file__).parents[1] / "conformance" / "accepted.toml"
SEEDS += [case["text"] for case in tomllib.loads(ACCEPTED.read_text("utf-8"))["case"]]
SEEDS += [
    "confidence 95% x = min(one_vs_all(tpr, ratio)) require x - baseline(x) >= -0.02",
    "groups a require one_vs_rest(tpr, z) controlling for (b, c) <= sqrt(log(size))",
    'require one_vs_group(mae, "x", smd) < 1 or one_vs_rest(tpr, shortfall) < 1',
    'confidence 95% groups any 2 of (a, b) ignore groups where size < 9 because "b"',
    "require r: one_vs_all(tpr) < 0.1 else inconclusive if one_vs_all(tpr, p_value) >= 0.05",
    'warn tpr > 0.5 and size > 9 else inconclusive if size < 30 across a because "b"',
    'allow one_decision because "b" allow small_strata because "b" require tpr > 0',
    'split a into unknown < 0 <= "x" <= 120 < unknown merge y_pred in "?" into unknown',
    "allow = 1 else = 2 if = 3 inconclusive = 4 require allow < else else inconclusive if if > 1",
    'require r: tpr > 0 example "e" given tpr = [1, 0] inconclusive r',
]
NUMBERS = "0 -0 1 -1 0.5 100% 1e308 1e-320 -1e308 1e999 .5 00 1e+0% 99999999999999999999".split()
MARKS = [
    *"()[],:=+-*/<>",
    "<=",
    ">=",
    "\n",
    "\n\n",
    "\r\n",
    " # c\n",
    "\ufeff",
    "\xa0",
    '""',
    "` `",
]
NAMES = [*sorted(BUILT_IN), "x", "r", "a", "`x`", "`{0}`", "é", "²"]
CONTEXTUAL = ["allow", "else", "inconclusive", "if", "else inconclusive if", "one_decision"]
WORDS = [*sorted(keywords()), *CONTEXTUAL, *NAMES, *CALLS, *NUMBERS, *MARKS * 4]
TOKEN = re.compile(r'"[^"\n]*"|[\w.%]+|\s+|.')


def mutate(data, max_size, seed):
    """Mostly by whole tokens, since few changes of bytes get past the parser."""
    rng = random.Random(seed)
    tokens = TOKEN.findall(data.decode(errors="ignore"))
    if not tokens or rng.random() < 0.2:
        return atheris.Mutate(data, max_size)
    at = rng.choice([i for i, token in enumerate(tokens) if token.strip()] or [0])
    token, end = tokens[at], at + rng.randint(1, 12)
    alike = NUMBERS if token[0].isdigit() else NAMES + CALLS
    match rng.randrange(8):
        case 0:
            tokens[at] = f" {rng.choice(WORDS)} {token}"
        case 1:
            tokens[at] = rng.choice(MARKS) + token
        case 2:
            del tokens[at:end]
        case 3:
            tokens[at:end] *= rng.choice([2, 3, 50, 150])
        case 4:
            tokens[at] = re.sub(r"\btpr\b", lambda _: token, rng.choice(CALLS))
        case 5:
            tokens[at] = f"({token} {rng.choice('+-*/')} {rng.choice(alike + NUMBERS)})"
        case 6:
            tokens.append("\n" + rng.choice(SEEDS))
        case _:
            tokens[at] = rng.choice(alike)
    return "".join(tokens).encode()[:max_size]


def main():
    target = getattr(policy_targets, sys.argv[1])
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS):
            Path(corpus, str(number)).write_text(seed, encoding="utf-8")
        atheris.Setup(
            [sys.argv[0], "-max_len=512", "-timeout=20", *sys.argv[2:], corpus],
            lambda data: target(data.decode(errors="surrogateescape")),
            custom_mutator=mutate,
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
