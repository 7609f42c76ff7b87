"""Scoring a bag on the rows that each of its samples left out."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.combiners.ensemble import Bag
from ensemble_core.combiners.fitted import as_votes
from ensemble_core.learners.base import Fit
from ensemble_core.report import MemberScore, Spread
from ensemble_core.scoring.evaluation import defined
from ensemble_core.scoring.metrics import as_outputs, squared_distance
from ensemble_core.threads import blocks, parallel_map
from ensemble_core.training.run import HeldOut, Result, Run
from ensemble_core.training.spread import spread_between
from ensemble_core.validation.sampling_jit import add_rows

# Past this, only the ensemble's held-out predictions are kept, and not each member's.
MOST_MEMBER_CELLS = 20_000_000
# This bounds the members' predictions that wait to be added up.
CELLS_AT_ONCE = 4_000_000


class OutOfBag:
    """It keeps running totals by row, so that memory does not grow with the number of members."""

    def __init__(self, run: Run, names: Sequence[str]) -> None:
        data = run.data
        self.run, self.names = run, names
        self.actual = as_outputs(data.y, data.n_classes)
        self.total = np.zeros_like(self.actual)
        self.sums = np.zeros((data.rows, 2))
        self.errors, self.times = self.sums.T
        self.keeps_members = len(names) * self.actual.size <= MOST_MEMBER_CELLS
        self.batches: list[Bag] = []
        self.left_out: list[Bytes] = []
        self.scores: list[MemberScore] = []
        self.members_held_out: list[HeldOut] = []

    def add(self, batch: Sequence[tuple[Fit, Bytes]]) -> None:
        run, first = self.run, len(self.scores)
        names = self.names[first : first + len(batch)]
        bag = Bag.of(names, [fit.predictor for fit, _ in batch], run.spec.vote == "hard")
        self.batches.append(bag)
        self.left_out += [bits for _, bits in batch]
        predict, ranges = bag.predictor.prepared(run.data.x), bag.ranges

        def score_member(member: int) -> tuple[HeldOut, float, Floats, Floats]:
            bits = np.unpackbits(batch[member][1], count=run.data.rows, bitorder="little")
            rows = np.flatnonzero(bits.view(np.bool_))
            predictions = predict(ranges[member], rows)
            counted = as_votes(predictions) if bag.hard else predictions
            sums = np.ones((len(rows), 2))
            sums[:, 0] = squared_distance(counted, self.actual.take(rows, axis=0))
            return (
                HeldOut(names[member], rows, predictions),
                run.score(rows, predictions),
                counted,
                sums,
            )

        for held, score, counted, sums in self._each(score_member, len(batch), self.actual.size):
            add_rows(self.total, held.rows, counted)
            add_rows(self.sums, held.rows, sums)
            if self.keeps_members:
                self.members_held_out.append(held)
            learner = run.spec.learner.learner
            self.scores.append(MemberScore(name=held.name, learner=learner, score=defined(score)))
            run.report_progress(
                0.05 + 0.8 * len(self.scores) / len(self.names),
                f"Scored {held.name}",
                self.scores[-1],
            )

    def _each(self, work: Callable[[int], Result], members: int, cells: int) -> Iterator[Result]:
        for block in blocks(members, max(self.run.threads, CELLS_AT_ONCE // cells)):
            yield from parallel_map(work, range(members)[block], self.run.threads)

    def close(self) -> Bag:
        batches, self.batches = self.batches, []
        return Bag.merged(batches)

    def held_out(self) -> HeldOut:
        rows = np.flatnonzero(self.times)
        return HeldOut("ensemble", rows, self.total[rows] / self.times[rows, None])

    def spread(self) -> Spread | None:
        held = self.held_out()
        if not len(held.rows):
            return None
        member_errors = self.errors[held.rows] / self.times[held.rows]
        return spread_between(self.run.data, held.rows, member_errors, held.predictions)

    def replay(self, bag: Bag, x: Floats, origins: Indices) -> Floats:
        predict, ranges = bag.predictor.prepared(x), bag.ranges
        byte, bit = origins >> 3, (1 << (origins & 7)).astype(np.uint8)

        def unseen(member: int) -> tuple[Indices, Floats]:
            rows = np.flatnonzero(self.left_out[member][byte] & bit)
            predictions = predict(ranges[member], rows)
            return rows, as_votes(predictions) if bag.hard else predictions

        total = np.zeros((len(x), self.run.data.outputs))
        for rows, predictions in self._each(unseen, len(ranges), total.size):
            add_rows(total, rows, predictions)
        return total / self.times[origins, None]
