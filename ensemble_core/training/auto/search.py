"""The search of `auto`, which trains the most promising member next until none would help."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from ensemble_core import awake
from ensemble_core.arrays import Floats
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.training import blending
from ensemble_core.training.auto.portfolio import Candidate
from ensemble_core.training.members import Member, cross_validate
from ensemble_core.training.run import Run

# A step that is expected to lower the error by less than this share is not worth taking.
LEAST_GAIN = 0.0005
# More folds gain this much, by steadier weights, for a member with all the weight.
REPEAT_GAIN = 0.008
MOST_REPEATS = 3
# A refit costs this many fits of one fold, since it has more rows and may leave threads idle.
REFIT_FOLDS = 2.5


@dataclass(eq=False)
class Entry:
    """A candidate, and what has been learned of it."""

    candidate: Candidate
    first: Member | None = None  # It comes from the first set of folds alone.
    member: Member | None = None
    repeats: int = 0
    seconds: float = 0.0  # One set of folds took this long.
    weight: float = 0.0


class Search:
    def __init__(
        self,
        run: Run,
        candidates: list[Candidate],
        weigh: Callable[[HeldOutMatrix], Floats],
        deadline: float,
    ) -> None:
        self.run, self.weigh, self.deadline = run, weigh, deadline
        self.splits = blending.splits_of(run)
        self.open = [Entry(candidate) for candidate in candidates]
        self.tried: list[Entry] = []
        self.steps = 0
        rules = run.splitter
        self.can_repeat = rules.kind == "kfold" and rules.own_folds is None

    @property
    def members(self) -> list[Member]:
        return [entry.member for entry in self.tried if entry.member]

    def complete(self) -> None:
        """The order rests on scores and modelled costs. The clock can only leave steps out."""
        run, began = self.run, awake.now()
        while worthwhile := [e for e in self.open if self._gain(e) >= LEAST_GAIN]:
            entry = max(worthwhile, key=lambda e: self._gain(e) / math.sqrt(e.candidate.cost))
            until = self._end_of_trials()
            needs = self._seconds(entry) * (1 if entry.member else entry.candidate.least_share)
            if self.tried and run.is_past(until - needs):
                self.open.remove(entry)
                continue
            # One slow learner must leave time for another.
            self._step(entry, share_of_time(until, 0.7) if len(self.tried) < 2 else until)
            by_steps = self.steps / (self.steps + len(worthwhile))
            by_time = min(1, (awake.now() - began) / max(self.deadline - began, 1e-3))
            if member := entry.member:
                score = blending.score_of(run, member.learner, member)
                run.report_progress(
                    0.05 + 0.7 * max(by_steps, by_time), f"Scored {score.name}", score
                )

    def _family(self, entry: Entry) -> list[Entry]:
        return [each for each in self.tried if each.candidate.family == entry.candidate.family]

    def _gain(self, entry: Entry) -> float:
        """The prior holds until the family has been tried. Then its weight in the blend counts."""
        if entry.member:
            # Among the first few members, a weight says little.
            return REPEAT_GAIN * entry.weight / entry.repeats**2 * (len(self.tried) > 3)
        family = self._family(entry)
        return entry.candidate.gain * (
            0.2 + 2 * sum(each.weight for each in family) if family else 1
        )

    def _seconds(self, entry: Entry) -> float:
        """Correct the modelled cost by how long its family, or else all members, really took."""
        if entry.member:
            return entry.seconds
        known = self._family(entry) or self.tried
        real, modelled = sum(e.seconds for e in known), sum(e.candidate.cost for e in known)
        usual = len(self.splits) / self.run.threads
        return entry.candidate.cost * (real + 0.1 * usual) / (modelled + 0.1)

    def _end_of_trials(self) -> float:
        refits = sum(e.seconds for e in self.tried if e.candidate.refit and e.weight)
        return self.deadline - refits * REFIT_FOLDS / len(self.splits) * (len(self.splits) > 1)

    def _step(self, entry: Entry, deadline: float) -> None:
        run, began, splits = self.run, awake.now(), self.splits
        if entry.repeats:
            splits = replace(run.splitter, seed=run.spec.seed + entry.repeats).splits()
        [member] = cross_validate(run, [entry.candidate.learner], splits, deadline, self.steps)
        self.steps += 1
        entry.repeats += 1
        may_repeat = self.can_repeat and entry.repeats < MOST_REPEATS
        if member is None or member.cut_short or not may_repeat:
            self.open.remove(entry)
        if member is None or (entry.member and member.cut_short):
            return
        if entry.member is None:
            entry.first = entry.member = member
            self.tried.append(entry)
        else:
            entry.member = _with_repeat(entry.member, member, entry.repeats)
        weights = self.weigh(blending.held_out_matrix(run, self.members))
        for each, weight in zip(self.tried, weights, strict=True):
            each.weight = weight
        entry.seconds = awake.now() - began


def _with_repeat(member: Member, again: Member, sets: int) -> Member:
    """The model averages many folds, so held-out predictions that average a few come nearer to it.

    The new fold models are not kept: they would slow every prediction and gain little.
    """
    so_far = member.held_out.predictions
    mean = so_far + (again.held_out.predictions - so_far) / sets
    return replace(member, held_out=replace(member.held_out, predictions=mean))
