"""Notes below a table, such as "Total applicants: 4,200", which would be counted as people."""

import re
from functools import reduce
from operator import add

import narwhals as nw

from fairpolicy.errors import DataError, quoted
from fairpolicy.inputs.buckets import Buckets, flag
from fairpolicy.inputs.sources.source import Selection
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.values import as_text
from fairpolicy.language.names import match_key

_MOST_ROWS = 1000
_LEAST_COLUMNS = 3
# A person's identifier is one word, and a note has several, or is a label with a colon.
_NOTE = re.compile(r"[^\W\d_]{2}.*(:|\s+\S)|^totals?$", re.IGNORECASE)


def refuse_footer(query: Query, incomplete: Buckets, complete: Buckets) -> None:
    """Refuses a row that has nothing in it but a few words which name no group.

    `incomplete` are the buckets in which all that is measured is blank.
    """
    source, plan = query.source, query.plan
    if not (source.is_file and len(incomplete) and len(source.columns) >= _LEAST_COLUMNS):
        return
    aliases = {name: f"cell{index}" for index, name in enumerate(source.columns)}
    selection = Selection({alias: name for name, alias in aliases.items()})
    texts = {alias: nw.col(alias).cast(nw.String).fill_null("") for alias in aliases.values()}
    filled = reduce(add, (flag(text != "") for text in texts.values()))
    try:
        cells = source.first_rows(selection, _MOST_ROWS, filled == 1)
    except DataError:  # A column that is not read may hold what cannot be fetched.
        return
    groups = {
        match_key(as_text(value))
        for attribute in plan.columns.attributes
        for value in query.values_of(attribute, complete)
    }
    groups |= {match_key(value) for merge in plan.policy.merges for value in merge.values}
    for alias, values in cells.items():
        for text in values:
            if isinstance(text, str) and _NOTE.search(text) and match_key(text) not in groups:
                first = source.locate(selection, (filled == 1) & (texts[alias] == text), alias)
                raise DataError(
                    f"{source.name}, {first[0] if first else 'one row'}: the row holds nothing but "
                    f"{quoted([text])}, so it seems to be a footer and no person",
                    'delete it; if it is a person, write "unknown" in one of its other cells and '
                    "have the policy `merge` that into unknown",
                )
