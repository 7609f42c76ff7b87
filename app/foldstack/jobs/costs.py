"""The warnings of a job that looks set to take very long, or more memory than there is."""

from contextlib import suppress
from pathlib import Path

import psutil

from ensemble_core.errors import Notice
from ensemble_core.spec import Spec
from ensemble_core.training.planning.estimate import Estimate
from foldstack.settings import MB, Settings

LONG_SECONDS = 600

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def cost_warnings(cost: Estimate, spec: Spec, settings: Settings) -> list[Notice]:
    """These refuse nothing, since the estimate is rough and a worker's machine may be larger."""
    notices = []
    if cost.seconds > LONG_SECONDS and spec.seconds_allowed is None:
        hours = cost.seconds / 3600
        time = f"{hours:,.0f} hours" if hours >= 2 else f"{60 * hours:.0f} minutes, perhaps hours,"
        fewer = (
            "kind 'kfold' for leave-one-out" if spec.validation.kind == "loo" else "fewer members"
        )
        message = (
            f"This job needs {cost.fits:,} fits and roughly {time} of processor time; "
            f"to end sooner, cancel it and set a time_limit, or use {fewer}."
        )
        notices.append(Notice("long_job", message))
    limit_mb, owner = settings.job_memory_mb, "FOLDSTACK_JOB_MEMORY_MB allows"
    if limit_mb is None:
        limit_mb, owner = _machine_bytes() / MB, "this machine has"
    if cost.bytes > limit_mb * MB:
        message = (
            f"This job needs roughly {cost.bytes / MB:,.0f} MB of memory, and {owner} "
            f"{limit_mb:,.0f} MB; use fewer rows, columns or members."
        )
        notices.append(Notice("large_job", message))
    return notices


def _machine_bytes() -> int:
    total: int = psutil.virtual_memory().total
    with suppress(OSError, ValueError):  # Without a limit, the file is missing or says "max".
        return min(total, int(_CONTAINER_LIMIT.read_text()))
    return total
