"""The comment that opens each built-in policy: a summary, its source and its limits."""

from itertools import takewhile


def preface(text: str) -> list[str]:
    """The opening comment's paragraphs."""
    lines = takewhile(lambda line: line.startswith("#"), text.splitlines())
    comment = "\n".join(line.removeprefix("#").strip() for line in lines)
    return [paragraph.replace("\n", " ") for paragraph in comment.split("\n\n")]
