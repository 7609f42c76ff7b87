"""Telling from a child's processor time whether its job is starved or stuck."""

from ensemble_core.errors import TrainingError

MIN_CPU_SHARE = 0.1  # A job that gets less of one core than this is starved.
MIN_WINDOW_SECONDS = 3.0
STUCK_IDLE_SECONDS = 30
STUCK_SILENT_SECONDS = 600


class Starved(Exception):
    """The machine is so busy that the job must run at normal priority to make progress."""


class CpuMonitor:
    """It measures in windows that grow with the job, so a brief load never costs hours of work."""

    def __init__(self) -> None:
        self._began: float | None = None
        self._window: tuple[float, float] | None = None

    def check(self, clock: float, cpu_seconds: float | None) -> None:
        if self._began is None:
            self._began = clock
        if cpu_seconds is None:
            self._window = None
            return
        since, used = self._window = self._window or (clock, cpu_seconds)
        if clock - since >= max(MIN_WINDOW_SECONDS, (since - self._began) / 5):
            if cpu_seconds - used < MIN_CPU_SHARE * (clock - since):
                raise Starved
            self._window = clock, cpu_seconds


class StuckMonitor:
    """It stops a job that is past its time limit only if it seems that it will never end.

    Training keeps to the limit itself. A job that is merely late is finishing a step that cannot be
    cut short, and then publishes the members that it has.
    """

    def __init__(self, clock: float, limit: float | None) -> None:
        self._began = self._worked_at = self.heard_at = clock
        self._limit = limit
        self._cpu_seconds: float | None = None

    def check(self, clock: float, cpu_seconds: float | None) -> None:
        # A child that only waits still uses a little time, for its clock.
        if cpu_seconds is not None and cpu_seconds > (self._cpu_seconds or 0) + 0.1:
            self._worked_at, self._cpu_seconds = clock, cpu_seconds
        if self._limit is None or clock - self._began < self._limit:
            return
        is_idle = clock - max(self._worked_at, self.heard_at) > STUCK_IDLE_SECONDS
        is_silent = clock - max(self.heard_at, self._began + self._limit) > STUCK_SILENT_SECONDS
        if is_idle or is_silent:
            raise TrainingError(
                f"The job made no progress after its time_limit of {self._limit:g} s and was "
                "stopped; raise the limit, or use fewer rows or quicker members."
            )
