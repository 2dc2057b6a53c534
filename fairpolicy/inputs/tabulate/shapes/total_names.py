"""What a label says about being a total. Whether it is one is settled by adding up."""

import re
from collections.abc import Container, Iterator

_TOTAL = (
    "(?:sub-? ?)?totals?|totale|totaal|totalt|(?:ins)?gesamt|(?:zwischen)?summe|итого|всего"
    "|[合总總小][计計]"
)
_ALL = "all|overall|both|sum|combined|everyone|any"
_MARKS = re.compile(r"[\W_]+")
_HAS_TOTAL = re.compile(rf"(?<![a-z])(?:{_TOTAL})(?![a-z])")
_SUGGESTS = re.compile(rf"(?<![a-z])(?:{_TOTAL}|{_ALL})(?![a-z])")
_IS_TOTAL = re.compile(rf"(?:(?:grand|overall) )?(?:{_TOTAL})(?: for| of)?")
_IS_ALL = re.compile("all|overall")
_LONGEST = 80


def mentions_total(text: str) -> bool:
    lower = text.lower()
    # This is asked of every cell of wide tables, and a plain search is far quicker than a pattern.
    is_possible = not lower.isascii() or any(stem in lower for stem in ("tota", "gesamt", "summe"))
    return is_possible and bool(_HAS_TOTAL.search(lower))


def suggests_total(text: str) -> bool:
    """As "Both", "All other" and "Total loss" do, which may well be real groups."""
    return bool(_SUGGESTS.search(text.lower()))


def says_total(text: str) -> bool:
    return bool(_IS_TOTAL.fullmatch(_words(text)))


def says_all(text: str) -> bool:
    return bool(_IS_ALL.fullmatch(_words(text)))


def subjects_of(text: str, labels: Container[str]) -> Iterator[tuple[str, str]]:
    """Each other label at one of its ends, longest first, and the rest of the text."""
    for length in range(len(text) - 1 if len(text) <= _LONGEST else 0, 0, -1):
        cut = len(text) - length
        if text[:length] in labels and _is_edge(text, length):
            yield text[:length], text[length:]
        if text[cut:] in labels and _is_edge(text, cut):
            yield text[cut:], text[:cut]


def _is_edge(text: str, at: int) -> bool:
    """Whether a word may end there. Some scripts put no space between words."""
    around = text[at - 1 : at + 1]
    return not (around.isascii() and around.isalnum())


def _words(text: str) -> str:
    return _MARKS.sub(" ", text.lower()).strip()
