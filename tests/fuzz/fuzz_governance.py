"""Fuzzes board files and histories with atheris, from the root of a checkout:

    python tests/fuzz/fuzz_governance.py board -max_total_time=600
    python tests/fuzz/fuzz_governance.py history -max_total_time=600

Put each find in test_governance_finds.py.
"""

import functools
import random
import re
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fairpolicy", "tomllib"]):
    import governance_targets as targets

    from fairpolicy.governance import approval, decisions

VALUES = [
    *b'0 1 -1 1.0 1e999 nan NaN true false null "" [] {} [[]] [1] [""] [{}] "1.0.0"'.split(),
    *b"2030-01-01 2030-01-01T00:00:00Z 12:00:00 {a=1} [{name=1}] [{}]".split(),
    *rb'"\ud800" "\u0000" "\u001b[2J" "\u202e"'.split(),
    *b'"../x" "ssh-rsa" "0001-01-01T00:00:00.000000Z"'.split(),
    b"9" * 5000,
    b"[" * 1500,
]
VALUE = re.compile(rb'"[^"\n]*"|\[[^\]\n]*\]|[\w-]+')


def mutate(data, max_size, seed):
    """Half of the time by whole values and lines, which get past the TOML and JSON parsers."""
    rng = random.Random(seed)
    found = list(VALUE.finditer(data))
    if not found or rng.random() < 0.5:
        return atheris.Mutate(data, max_size)
    if rng.random() < 0.7:
        place = rng.choice(found)
        value = rng.choice([rng.choice(VALUES), rng.choice(found)[0]])
        return (data[: place.start()] + value + data[place.end() :])[:max_size]
    lines = data.splitlines(keepends=True)
    at = rng.randrange(len(lines))
    lines[at : at + rng.randrange(2)] = rng.choices(lines, k=rng.randrange(2))
    return b"".join(lines)[:max_size]


def main():
    # The same signatures come up again and again, and each check starts a process.
    decisions.is_signed_by = functools.lru_cache(64)(decisions.is_signed_by)
    if sys.argv[1] == "board":
        approval.read_signed_history = functools.cache(approval.read_signed_history)
        seeds = [(targets.FROZEN / "board.toml").read_bytes()]
    else:
        approval.read_board = functools.cache(approval.read_board)
        files = enumerate(targets.HISTORY_FILES)
        seeds = [bytes([at]) + (targets.FROZEN / name).read_bytes() for at, name in files]
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as folder:
        targets.copy_samples(folder)
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup(
            [sys.argv[0], "-max_len=8192", "-timeout=20", *sys.argv[2:], corpus],
            lambda data: getattr(targets, sys.argv[1])(Path(folder), data),
            custom_mutator=mutate,
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
