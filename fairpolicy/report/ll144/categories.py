"""The categories of the EEO-1 report, which 6 RCNY 5-300 prescribes, and their usual spellings.

Any other value that was published as a category could become the one that all are set against.
"""

import re
from collections import defaultdict
from collections.abc import Iterable

_HISPANIC = r"hispanic|latin(o|a|x|e|o a|o or latina)"
_INDIGENOUS = r"american indian|native american|alaskan? native"
_SPELLINGS = {
    "sex": {"Male": r"m|male|males|man|men", "Female": r"f|female|females|woman|women"},
    "race": {
        "Hispanic or Latino": rf"({_HISPANIC})( (or )?({_HISPANIC}))?",
        "White": r"white|caucasian|white (or )?caucasian",
        "Black or African American": r"black|african american|black (or )?african american",
        "Native Hawaiian or Pacific Islander": (
            r"nhpi|nhopi|native hawaiian|((native )?hawaiian (or )?(other )?)?pacific islander"
        ),
        "Asian": r"asian|asian american",
        "American Indian or Alaska Native": rf"aian|({_INDIGENOUS})( (or )?({_INDIGENOUS}))?",
        "Two or more races": r"(two|2)( or more)?( races)|two or more|multi ?racial",
    },
}
_NOT_HISPANIC = re.compile(r" (not|non) hispanic( (or )?latino)?$")


def category_of(kind: str, value: str) -> str | None:
    """`kind` is "sex" or "race"."""
    words = _NOT_HISPANIC.sub("", " ".join(re.findall(r"[^\W_]+", value.casefold())))
    patterns = _SPELLINGS[kind].items()
    return next((name for name, pattern in patterns if re.fullmatch(pattern, words)), None)


def sort_out(kind: str, values: Iterable[str]) -> tuple[list[str], list[list[str]]]:
    """The values that are no category, and each set of values that spell one and the same."""
    by_category = defaultdict(list)
    for value in sorted(values):
        by_category[category_of(kind, value)].append(value)
    strangers = by_category.pop(None, [])
    return strangers, [spellings for spellings in by_category.values() if len(spellings) > 1]
