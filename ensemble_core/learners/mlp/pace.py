"""Fits a training schedule into the time that is left."""

import math
import time

import numpy as np

from ensemble_core.arrays import Floats


class Pace:
    """How far through its schedule each step is. When the steps left cannot fit in the time
    left, each covers more of the schedule, so that training still ends at a low rate."""

    def __init__(self, steps: int, deadline: float) -> None:
        self.steps, self.deadline = steps, deadline
        self.done, self.progress = 0, 0.0
        self._quickest = math.inf  # seconds a step; the least, so that a stall changes nothing
        self._last = (0.0, 0)

    def advance(self, count: int) -> Floats:
        """The progress, from 0 to 1, of each of up to `count` more steps."""
        now, left = time.time(), self.steps - self.done
        then, taken = self._last
        if self.progress >= 1 or (self.done and now >= self.deadline):
            return np.empty(0)
        if taken:
            self._quickest = min(self._quickest, max(now - then, 1e-9) / taken)
        if self.done > taken:  # the first chunk also pays for loading the kernels
            left = int(min(left, (self.deadline - now) / self._quickest + 1))
        count, stride = min(count, left), (1 - self.progress) / left
        progress = self.progress + stride * (np.arange(count) + 0.5)
        self.progress = 1.0 if count == left else self.progress + stride * count
        self.done, self._last = self.done + count, (now, count)
        return progress
