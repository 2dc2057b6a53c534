"""A check from end to end: the board's approval, reading, judging, and the evidence.

`Policy.check`, `Policy.check_model`, compare, diff and the register all come through `run_check`.
"""

from __future__ import annotations

import datetime
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.layout import Layout
from fairpolicy.errors import FairPolicyError
from fairpolicy.inputs.reading import Curves, read
from fairpolicy.inputs.roles import refuse_unsigned_weights
from fairpolicy.inputs.settings import FLAGS, Settings
from fairpolicy.judge.judgement import Judgement
from fairpolicy.language import days
from fairpolicy.language.catalog import find_policy, load_typed
from fairpolicy.language.model import TypedPolicy
from fairpolicy.result import Result
from fairpolicy.results.check import Check
from fairpolicy.results.evidence import evidence_of

if TYPE_CHECKING:
    from fairpolicy.governance.approval import ApprovalRecord

AnyPath = str | os.PathLike[str]
AnyDay = datetime.date | str | None


class LoadedPolicy(NamedTuple):
    """A compiled policy and its file, beside which its signed history lies.

    A policy that was parsed from text has no `path`.
    """

    typed: TypedPolicy
    path: Path | None = None


def load_policy(name: AnyPath) -> LoadedPolicy:
    """Compiles a file, or the built-in policy of that name."""
    if not isinstance(name, str | os.PathLike):
        raise FairPolicyError(f"load takes a path or a name, not a {type(name).__name__}")
    return LoadedPolicy(load_typed(name), find_policy(name).absolute())


def check_data(
    policy: LoadedPolicy,
    data: Any,
    /,
    *,
    sizes: Any = None,
    curves: bool = False,
    default_curves: Curves = "for a small file",
    as_of: AnyDay = None,
    board: AnyPath | None = None,
    **keywords: Any,
) -> Result:
    """Checks a table, a file, a database or a MetricFrame, with the keywords of `Policy.check`.

    A caller that will show no ROC curves saves a query with `default_curves`.
    """
    settings = settings_from("Policy.check", keywords)
    when_curves: Curves = "always" if curves else default_curves
    read_dataset = partial(read, data, policy.typed, settings, sizes, when_curves)
    return run_check(policy, read_dataset, settings, as_of, board)


def run_check(
    policy: LoadedPolicy,
    read_dataset: Callable[[], tuple[Dataset, Layout]],
    settings: Settings,
    as_of: AnyDay,
    board: AnyPath | None,
) -> Result:
    """The data is read only once the board, if one is named, is known to have approved."""
    day = days.as_day(as_of)
    approval = require_approval(policy, board, day)
    dataset, layout = read_dataset()
    if approval:
        refuse_unsigned_weights(policy.typed, dataset.cells.weighted)
    judgement = Judgement(policy.typed, dataset, layout, day, for_board=approval is not None)
    recorded = _with_weights_named(settings, policy.typed, dataset)
    evidence = evidence_of(
        policy.typed, dataset, recorded, day, os.fspath(board) if board else None
    )
    return Result(Check(judgement, evidence, approval))


def require_approval(
    policy: LoadedPolicy, board: AnyPath | None, day: datetime.date
) -> ApprovalRecord | None:
    """Raises NotApprovedError unless that board has approved the policy. None for no board."""
    if board is None:
        return None
    from fairpolicy.governance.approval import verify_policy

    if day < days.today():
        raise FairPolicyError(
            f"a check against a board cannot be dated back to {day}",
            "a past day could revive a waiver or an approval; leave out one of the two",
        )
    approval = verify_policy(policy.typed, policy.path, board, day)
    approval.raise_unless_approved()
    return approval._record


def settings_from(
    method: str, keywords: Mapping[str, object], without: Collection[str] = ()
) -> Settings:
    """Refuses a keyword that is no setting, as Python would if `method` listed them all."""
    unexpected = [name for name in keywords if name not in FLAGS or name in without]
    if unexpected:
        raise TypeError(f"{method}() got an unexpected keyword argument {min(unexpected)!r}")
    return Settings.among(keywords)


def _with_weights_named(settings: Settings, policy: TypedPolicy, dataset: Dataset) -> Settings:
    """Weights that came as an array have no column, but the evidence must still show them."""
    if dataset.cells.weighted and not (policy.weight or settings.sample_weight):
        return replace(settings, sample_weight="sample_weight")
    return settings
