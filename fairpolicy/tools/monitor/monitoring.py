"""Monitoring from end to end, for `Policy.monitor` and for the register."""

import os
from typing import Any

from fairpolicy.checking import AnyDay, AnyPath, LoadedPolicy, require_approval, settings_from
from fairpolicy.inputs.roles import refuse_unsigned_weights
from fairpolicy.language import days
from fairpolicy.tools.monitor.plan import MonitoringPlan
from fairpolicy.tools.monitor.result import Monitoring
from fairpolicy.tools.monitor.run import monitored


def monitor_data(
    policy: LoadedPolicy,
    data: Any,
    /,
    *,
    as_of: AnyDay = None,
    board: AnyPath | None = None,
    **keywords: Any,
) -> Monitoring:
    plan = MonitoringPlan(
        policy.typed, settings_from("Policy.monitor", keywords), days.as_day(as_of)
    )
    approval = require_approval(policy, board, plan.day)
    if approval:
        refuse_unsigned_weights(policy.typed, bool(plan.settings.sample_weight))
    timeline = plan.read(data)
    return Monitoring(monitored(plan, timeline, approval, os.fspath(board) if board else None))
