"""Fuzzes what users store with atheris, from the root of a checkout:

    python tests/fuzz/fuzz_stored.py result -max_total_time=600

The other targets are `pack`, `register` and `passkey`. Put each find in test_stored_finds.py.
"""

import base64
import contextlib
import functools
import json
import random
import sys
import tempfile
import textwrap
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fairpolicy"]):
    import stored_targets as targets

    from fairpolicy.governance import decisions

from fuzz_governance import mutate as mutate_text

VALUES = [0, 1, -1, 2, 0.5, 99, 1e308, -1e308, 10**30, True, None, "", "x", "\ud800", "pass"]
VALUES += [[], {}, [[]], [None], [1], [""], "0001-01-01", "9999-12-31"]


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def mutate_json(plain, rng):
    node, key = rng.choice(list(places(plain)))
    value = node[key]
    match rng.randrange(4):
        case 0:
            del node[key]
        case 1 if isinstance(value, list):
            node[key] = rng.choice([[], value[1:], value * 2, value[::-1]])
        case 2:
            node[key] = rng.choice(
                [other for other in VALUES if type(other) is type(value)] or VALUES
            )
        case _:
            node[key] = rng.choice(VALUES)


def mutate_signature(plain):
    """Inside its base64, which few changes of the text get past."""
    first, *lines, last = plain["signature"]
    blob = atheris.Mutate(base64.b64decode("".join(lines)), 2048)
    plain["signature"] = [first, *textwrap.wrap(base64.b64encode(blob).decode(), 70), last]


def mutate(data, max_size, seed):
    """Mostly one value of the JSON. The first byte stays, as it says which file this is."""
    rng = random.Random(seed)
    with contextlib.suppress(ValueError, TypeError, LookupError, RecursionError):
        plain = json.loads(data[1:])
        if rng.random() < 0.9:
            if "signature" in plain and rng.random() < 0.7:
                mutate_signature(plain)
            else:
                mutate_json(plain, rng)
            return (data[:1] + json.dumps(plain).encode())[:max_size]
    return data[:1] + mutate_text(data[1:], max_size - 1, seed)


def main():
    # The same signatures come up again and again, and each check starts a process.
    decisions.is_signed_by = functools.lru_cache(64)(decisions.is_signed_by)
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as folder:
        targets.copy_samples(Path(folder))
        for number, seed in enumerate(targets.seeds(sys.argv[1])):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup(
            [sys.argv[0], "-max_len=262144", "-timeout=60", *sys.argv[2:], corpus],
            functools.partial(getattr(targets, sys.argv[1]), Path(folder)),
            custom_mutator=mutate,
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
