"""Noticing that a busy machine leaves a child at low priority next to no time."""

LEAST_SHARE = 0.1  # of one core
SHORTEST_SPELL = 3.0  # seconds


class Starved(Exception):
    """The job would crawl, or overrun its time limit, unless it ran at normal priority."""


class Meter:
    """Judges spells that grow with the job, so that a brief rush never costs hours of work."""

    def __init__(self) -> None:
        self._began: float | None = None
        self._spell: tuple[float, float] | None = None

    def note(self, now: float, cpu_seconds: float | None) -> None:
        if self._began is None:
            self._began = now
        if cpu_seconds is None:
            self._spell = None
            return
        since, used = self._spell = self._spell or (now, cpu_seconds)
        if now - since >= max(SHORTEST_SPELL, (since - self._began) / 5):
            if cpu_seconds - used < LEAST_SHARE * (now - since):
                raise Starved
            self._spell = now, cpu_seconds
