"""The search of `auto`, which trains the most promising members next until none would help.

A step tries a candidate from the portfolio, a variation of a member that has weight, or another set
of folds for such a member.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import geometric_mean

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Floats
from ensemble_core.combiners.blends import as_blend
from ensemble_core.combiners.held_out_matrix import HeldOutMatrix
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.training import blending
from ensemble_core.training.auto.candidate import Candidate
from ensemble_core.training.auto.portfolio import core_seconds
from ensemble_core.training.auto.variations import variation
from ensemble_core.training.members import Member, cross_validate
from ensemble_core.training.run import Run

# A step that is expected to lower the error by less than this share is not worth taking.
LEAST_GAIN = 0.0005
# Beyond this many seconds of one core, smaller gains are worth waiting for.
PATIENT_FROM = 60
# Any new member seems to gain about this share of the loss of one row, by chance.
CHANCE_ROWS = 3.5
# Variations of a family with all the weight gain this much, until their own record shows otherwise.
VARIATION_GAIN = 0.008
MEMORY = 0.6  # Each variation leaves this share of the record before it.
# More folds gain this much, by steadier weights, for a member with all the weight.
REPEAT_GAIN = 0.008
MOST_REPEATS = 3
# With more units than this the weights are steady, and a repeat mainly favours its own member.
STEADY_UNITS = 5000
# Every member's held-out predictions stay in memory. A long job may keep more than this.
MOST_HELD_OUT_CELLS = 50_000_000
# Among this many members a weight says little, so each family is taken to have the usual one.
FEW_MEMBERS, USUAL_WEIGHT = 3, 0.25
REFIT_SHARE = 0.25  # At most this share of the time is kept for refits.


@dataclass(eq=False)
class Entry:
    """A candidate, and what has been learned of it."""

    candidate: Candidate
    is_variation: bool = False
    first: Member | None = None  # It comes from the first set of folds alone.
    member: Member | None = None
    repeats: int = 0
    seconds: float = 0.0  # One set of folds took this long.
    weight: float = 0.0


@dataclass
class FamilyRecord:
    """What the variations of one family have gained, with the latest counting most."""

    count: int = 0
    gain: float = 0.0

    def add(self, gain: float) -> None:
        self.count, self.gain = self.count + 1, MEMORY * self.gain + (1 - MEMORY) * gain

    def expected(self, weight: float) -> float:
        return self.gain + MEMORY**self.count * VARIATION_GAIN * weight


class Search:
    def __init__(
        self,
        run: Run,
        candidates: list[Candidate],
        weigh: Callable[[HeldOutMatrix], Floats],
        deadline: float,
    ) -> None:
        self.run, self.weigh, self.deadline = run, weigh, deadline
        self.began, self.splits = awake.now(), blending.splits_of(run)
        self.open = [Entry(candidate) for candidate in candidates]
        self.tried: list[Entry] = []
        self.records = {candidate.family: FamilyRecord() for candidate in candidates}
        self.steps = self.variations = 0
        self.loss = math.inf
        # With more workers than folds, as on a cluster, several candidates train side by side.
        self.at_once = max(1, run.workers // len(self.splits))
        rules = run.splitter
        self.can_repeat = rules.kind == "kfold" and rules.own_folds is None
        patience = math.sqrt(max(1, core_seconds(run) / PATIENT_FROM))
        units = len(np.unique(run.data.units[np.concatenate([s.test for s in self.splits])]))
        self.most_cells = MOST_HELD_OUT_CELLS * patience
        self.least_variation_gain = max(LEAST_GAIN / patience, CHANCE_ROWS / units)
        self.repeat_gain = REPEAT_GAIN * min(1, STEADY_UNITS / units) ** 2
        self.least_gain = min(LEAST_GAIN, self.least_variation_gain)

    @property
    def members(self) -> list[Member]:
        return [entry.member for entry in self.tried if entry.member]

    def complete(self) -> None:
        """The order rests on scores and modelled costs. The clock can only leave steps out."""
        run, began = self.run, self.began
        while ranked := self._worthwhile():
            until = self._end_of_trials()
            alike = [each for each in ranked if each.repeats == ranked[0].repeats][: self.at_once]
            self.variations += self.at_once * any(each.is_variation for each in alike)
            batch = [each for each in alike if self._is_in_time(each, until)]
            if not batch:
                continue
            self._step(batch, self._end_of_step(batch[0].candidate, until))
            by_steps = self.steps / (self.steps + 2 * len(ranked))
            by_time = min(1, (awake.now() - began) / max(self.deadline - began, 1e-3))
            for member in (each.member for each in batch if each.member):
                score = blending.score_of(run, member.learner, member)
                run.report_progress(
                    0.05 + 0.7 * max(by_steps, by_time), f"Scored {score.name}", score
                )

    def refit_seconds(self, entry: Entry) -> float:
        """Return the time of one fit on all rows, by one worker."""
        return 1.3 * entry.seconds / math.ceil(len(self.splits) / self.run.workers)

    def _worthwhile(self) -> list[Entry]:
        if sum(member.held_out.predictions.size for member in self.members) >= self.most_cells:
            return []
        entries = [each for each in self.open if self._gain(each) >= self.least_gain]
        entries += self._variations() if len(self.tried) > FEW_MEMBERS else ()
        return sorted(entries, key=lambda e: -self._gain(e) / math.sqrt(e.candidate.cost))

    def _variations(self) -> Iterator[Entry]:
        """Each family varies one of its members, drawn by weight."""
        for family, record in self.records.items():
            relatives = self._family(family)
            weights = np.array([each.weight for each in relatives])
            for ahead in range(self.at_once if weights.any() else 0):
                gain = record.expected(weights.sum()) * MEMORY**ahead
                if gain < self.least_variation_gain:
                    break
                number = self.variations + ahead + 1
                rng = np.random.default_rng([self.run.spec.seed, number])
                parent = relatives[rng.choice(len(relatives), p=weights / weights.sum())].candidate
                name = f"{str(parent.learner.name).rstrip('_0123456789')}_{number}"
                if varied := variation(parent, name, self.run.data.rows, rng):
                    yield Entry(replace(varied, gain=gain), is_variation=True)

    def _family(self, family: str) -> list[Entry]:
        return [each for each in self.tried if each.candidate.family == family]

    def _gain(self, entry: Entry) -> float:
        """The prior holds until the family has been tried. Then its weight in the blend counts."""
        is_telling = len(self.tried) > FEW_MEMBERS
        if entry.member:
            return self.repeat_gain * entry.weight / entry.repeats**2 * is_telling
        family = self._family(entry.candidate.family)
        if entry.is_variation or not family:
            return entry.candidate.gain
        weight = sum(each.weight for each in family) if is_telling else USUAL_WEIGHT
        return entry.candidate.gain * (0.2 + 2 * weight)

    def _is_in_time(self, entry: Entry, until: float) -> bool:
        """Check that the entry can finish in time, and give it up if it cannot."""
        needs = self._seconds(entry) * (1 if entry.member else entry.candidate.least_share)
        if not self.tried or not self.run.is_past(until - needs):
            return True
        if entry.is_variation and not entry.member:
            self.records[entry.candidate.family].add(0)
        else:
            self.open.remove(entry)
        return False

    def _seconds(self, entry: Entry) -> float:
        """Correct the modelled cost by how long its family, or else a typical one, really took.

        Families count equally, or a booster that needed many rounds would rule out all the others.
        """
        if entry.member:
            return entry.seconds
        own = entry.candidate.family
        known = {each.candidate.family for each in self.tried}
        families = [own] if own in known or not known else known
        return entry.candidate.cost * geometric_mean(map(self._slowness, families))

    def _slowness(self, family: str) -> float:
        """Return the real seconds for each modelled second."""
        known = self._family(family)
        real, modelled = sum(e.seconds for e in known), sum(e.candidate.cost for e in known)
        return (real + 0.1 * len(self.splits) / self.run.workers) / (modelled + 0.1)

    def _end_of_trials(self) -> float:
        """Leave time to refit every member that has weight, unless it is too slow for that."""
        if len(self.splits) == 1 or self.run.splitter.time is not None:
            return self.deadline
        most = REFIT_SHARE * (self.deadline - self.began)
        chosen = [each for each in self.tried if each.weight and self.refit_seconds(each) <= most]
        refits = sum(e.candidate.copies(e.weight) * self.refit_seconds(e) for e in chosen)
        return self.deadline - min(refits / self.run.workers, most)

    def _end_of_step(self, candidate: Candidate, until: float) -> float:
        """A slow first learner must leave time for another, and more if it is useful unfinished."""
        if len(self.tried) >= 2:
            return until
        of_the_job = share_of_time(self.run.deadline, 0.35 + candidate.least_share)
        return min(share_of_time(until, 0.7), of_the_job)

    def _step(self, batch: list[Entry], deadline: float) -> None:
        run, began, splits = self.run, awake.now(), self.splits
        if repeats := batch[0].repeats:
            splits = replace(run.splitter, seed=run.spec.seed + repeats).splits()
        learners = [each.candidate.learner for each in batch]
        members = list(cross_validate(run, learners, splits, deadline, self.steps))
        self.steps += len(batch)
        dearest = max(each.candidate.cost for each in batch)
        for entry, member in zip(batch, members, strict=True):
            entry.seconds = (awake.now() - began) * entry.candidate.cost / dearest
            self._take(entry, member)

    def _take(self, entry: Entry, member: Member | None) -> None:
        before, is_new = self.loss, entry.member is None
        entry.repeats += 1
        self.open = [each for each in self.open if each is not entry]
        if member and not member.cut_short and self.can_repeat and entry.repeats < MOST_REPEATS:
            self.open.append(entry)
        if member and entry.member is None:
            entry.first = entry.member = member
            self.tried.append(entry)
            self._weigh()
        elif member and entry.member and not member.cut_short:
            entry.member = _with_repeat(entry.member, member, entry.repeats)
            self._weigh()
        if entry.is_variation and is_new:
            gain = 1 - self.loss / before if 0 <= self.loss < before < math.inf else 0.0
            self.records[entry.candidate.family].add(gain)

    def _weigh(self) -> None:
        matrix = blending.held_out_matrix(self.run, self.members)
        weights = self.weigh(matrix)
        for each, weight in zip(self.tried, weights, strict=True):
            each.weight = weight
        blended = matrix.combined(as_blend(weights))
        self.loss = float(matrix.weight @ matrix.row_losses(blended))


def _with_repeat(member: Member, again: Member, sets: int) -> Member:
    """The model averages many folds, so held-out predictions that average a few come nearer to it.

    The new fold models are not kept: they would slow every prediction and gain little.
    """
    so_far = member.held_out.predictions
    mean = so_far + (again.held_out.predictions - so_far) / sets
    return replace(member, held_out=replace(member.held_out, predictions=mean))
