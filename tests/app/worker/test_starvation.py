import os
import subprocess
import sys
from contextlib import ExitStack, suppress

import psutil
import pytest

from ensemble_core.errors import TrainingError
from foldstack.worker.monitors import CpuMonitor, Starved, StuckMonitor
from tests.app.harness import ENDLESS, Service, eventually, line, ok


def starved_at(shares):
    """The second at which a job that gets these shares of a core is found starved, if any."""
    monitor, used = CpuMonitor(), 0.0
    for second, share in enumerate(shares):
        try:
            monitor.check(second, None if share is None else used)
        except Starved:
            return second
        used += share or 0
    return None


def test_starving_is_found_within_a_share_of_the_time_so_far():
    assert starved_at([0.02] * 60) == 3
    for limit in range(1, 200):
        assert starved_at([2] * limit + [0.02] * 200) <= 1.5 * limit + 5


def test_a_fair_share_a_brief_rush_and_a_suspended_child_are_not_starving():
    assert starved_at([0.2] * 600) is None
    assert starved_at([2] * 3000 + [0] * 60 + [2] * 600) is None
    assert starved_at([None] * 60 + [1] * 60) is None


def stopped_at(limit, share, speaks_every=None):
    """The second at which a job that uses this share of a core is stopped, within an hour."""
    monitor = StuckMonitor(0, limit)
    for second in range(3600):
        if speaks_every and not second % speaks_every:
            monitor.heard_at = second
        try:
            monitor.check(second, share * second)
        except TrainingError as error:
            assert f"time_limit of {limit} s" in str(error)
            return second
    return None


def test_a_late_job_is_stopped_only_once_it_makes_no_progress():
    assert stopped_at(5, share=0.1, speaks_every=300) is None
    assert stopped_at(None, share=0) is None
    assert stopped_at(5, share=0) == 31
    assert stopped_at(100, share=0) == 100
    assert stopped_at(5, share=2) == 606


@pytest.mark.skipif(sys.platform != "linux" or os.nice(0) > 0, reason="needs Linux's priorities")
def test_a_job_on_a_busy_core_starts_again_at_normal_priority(tmp_path):
    core = psutil.Process().cpu_affinity()[:1]
    with Service(tmp_path / "data") as service, ExitStack() as stack:
        job = service.running(ok(service.submit(service.upload(line()), **ENDLESS)))
        rival = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
        stack.callback(rival.kill)
        os.sched_setaffinity(rival.pid, core)
        # The job's child, and the spare that may wait beside it.
        for thread in [each for child in service.processes("child") for each in child.threads()]:
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, core)
        eventually(lambda: "normal priority" in service.log())
        rival.kill()
        path = f"/jobs/{job['id']}"
        eventually(lambda: 0 in [each.nice() for each in service.processes("child")])
        assert service.get(path)["status"] == "running"
        ok(service.http.post(f"{path}/cancel"))
        eventually(lambda: {each.nice() for each in service.processes("child")} == {19})
