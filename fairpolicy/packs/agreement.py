"""Where a stored result differs from the one that its sums give.

The policy is checked against the result's digest and text, the sums against their fingerprint
unless the policy reads `auc`, and the history against the decisions that the result names. Only the
build that made a pack checks its page and sentences to the letter, since another may word them
differently.
"""

import math
from collections.abc import Iterator
from typing import Any

_Keys = dict[str, Any]


def _keys(names: str, **within: _Keys) -> _Keys:
    """All under one of `names` counts. Under a key of `within`, only the keys given count."""
    return dict.fromkeys(names.split()) | within


_PLACE = "grouping stratum cutoff"
_FINDING = _keys("verdict value limit interval unweighted decided_by")
_FINDING["parts"] = _FINDING
# What every release must find alike: each verdict, figure and name, and none of our sentences.
# Every pack has these keys, so none can be added without a new format.
FACTS = _keys(
    "verdict policy unknown absent accounts overall evidence",
    confidence=_keys("level"),
    rules=_FINDING | _keys(f"number name level because waiver {_PLACE}"),
    scores=_keys(f"name value unweighted {_PLACE}"),
    groups=_keys(f"group size ignored because metrics counts intervals {_PLACE}"),
    excluded=_keys("because cap rows groups"),
    about=_keys("text dropped weighted unknown_allowed"),
)
_ABSENT = object()


def differences(stored: Any, fresh: Any, keys: _Keys | None, place: str = "") -> Iterator[str]:
    """Yields the place of each difference.

    With no `keys`, all that is stored counts, and `fresh` may have more.
    """
    if isinstance(stored, dict) and isinstance(fresh, dict):
        for key, within in (keys or dict.fromkeys(stored)).items():
            pair = stored.get(key, _ABSENT), fresh.get(key, _ABSENT)
            yield from differences(*pair, within, f"{place}.{key}")
    elif isinstance(stored, list) and isinstance(fresh, list) and len(stored) == len(fresh):
        for index, pair in enumerate(zip(stored, fresh, strict=True)):
            yield from differences(*pair, keys, f"{place}[{index}]")
    elif stored != fresh and not _is_close(stored, fresh):
        yield place.removeprefix(".")


def _is_close(stored: object, fresh: object) -> bool:
    """Another release of scipy may find a confidence limit to other last digits."""
    return (
        isinstance(stored, float)
        and isinstance(fresh, float)
        and math.isclose(stored, fresh, rel_tol=1e-7, abs_tol=1e-10)
    )
