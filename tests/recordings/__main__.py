"""Compares what the product prints with a recording of it, for a change that should alter nothing.

    python -m tests.recordings save before.json.xz
    python -m tests.recordings compare before.json.xz [check/ monitor/ ...]

A recording holds our own output, so it shows only that something changed, and never what is right.
"""

import argparse
import difflib
import json
import lzma
import sys
from itertools import islice
from pathlib import Path

from tests.recordings.cases import outputs


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("action", choices=["save", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("prefixes", nargs="*", default=[""], help="of the names of the cases")
    arguments = parser.parse_args()
    file, found = arguments.file.absolute(), outputs(tuple(arguments.prefixes))
    recorded = json.loads(lzma.decompress(file.read_bytes())) if file.exists() else {}
    if arguments.action == "save":
        file.write_bytes(lzma.compress(json.dumps(recorded | found).encode(), preset=1))
        print(f"{len(found):,} outputs were saved")
        return 0
    changed = [name for name in found if found[name] != recorded.get(name)]
    for name in changed:
        before, after = recorded.get(name, "").splitlines(), found[name].splitlines()
        lines = difflib.unified_diff(before, after, name, name, n=0, lineterm="")
        print(*(line[:240] for line in islice(lines, 12)), sep="\n")
    print(f"{len(changed):,} of {len(found):,} outputs changed")
    return 1 if changed else 0


if __name__ == "__main__":
    sys.exit(main())
