"""The state that every method is given, and the result that it returns."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import joblib

from ensemble_core import awake
from ensemble_core.arrays import Floats, Indices
from ensemble_core.combiners.ensemble import Ensemble
from ensemble_core.errors import Notice
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.report import Latency, MemberScore, Progress, Spread
from ensemble_core.scoring.metrics import Outcomes
from ensemble_core.scoring.scorer import Scorer
from ensemble_core.spec import Spec
from ensemble_core.training.planning.goal import Goal
from ensemble_core.training.series_members import SeriesMembers
from ensemble_core.validation.splits import Split, Splitter

Result = TypeVar("Result")

# With fewer cells than this, the threads within one fit mostly wait for each other.
CELLS_FOR_THREADS = 1_000_000


@dataclass
class Run:
    spec: Spec
    data: TrainingSet
    goal: Goal
    splitter: Splitter
    threads: int
    deadline: float  # The method must end by then, to leave time for the report.
    on_progress: Callable[[Progress], None] | None
    series: SeriesMembers | None = None
    cut_short: bool = False
    notices: list[Notice] = field(default_factory=list)
    done: float = 0.0

    @cached_property
    def scorer(self) -> Scorer:
        """It compares predictions of `data.y`. A score to report comes from `score` instead."""
        return self.goal.members_scorer

    def report_progress(
        self, fraction: float, message: str, member: MemberScore | None = None
    ) -> None:
        self.done = max(self.done, min(fraction, 1.0))
        if self.on_progress:
            metric = self.goal.scorer.metric
            self.on_progress(
                Progress(fraction=self.done, message=message, member=member, metric=metric)
            )

    def is_past(self, deadline: float) -> bool:
        """Check the clock. Call this only where the answer changes the model."""
        late = awake.now() > deadline
        self.cut_short |= late
        return late

    def outcomes(self, rows: Indices, predictions: Floats) -> Outcomes:
        """Each row's label comes from a threshold that was tuned without it."""
        scorer, y = self.scorer, self.data.y[rows]
        if not scorer.n_classes:
            return self.goal.outcomes(rows, predictions, None)
        labels = scorer.untuned.labels(predictions)
        for split in self.splitter.cross_fitting(rows) if scorer.tunes and len(rows) else ():
            rest = split.counts() > 0
            decision = scorer.decide(y[rest], predictions[rest], self.data.weight[rows[rest]])
            labels[split.test] = decision.labels(predictions[split.test])
        return self.goal.outcomes(rows, predictions, labels)

    def score(self, rows: Indices, predictions: Floats) -> float:
        goal, weight = self.goal, self.goal.weight[rows]
        if goal.scorer.tunes and len(rows):
            return goal.scorer.definition.prepare(self.outcomes(rows, predictions))(weight)
        return goal.scorer.score(goal.y[rows], goal.in_units(rows, predictions), weight)

    def in_parallel(
        self, work: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """Yield `work(data, *task)` in order, from threads or from joblib's cluster."""
        parallel = joblib.Parallel(self.threads, prefer="threads", return_as="generator")
        results: Iterator[Result] = parallel(
            joblib.delayed(work)(self.data, *task) for task in tasks
        )
        return results

    @property
    def workers(self) -> int:
        """Count the fits that can run at once, on threads or on joblib's cluster."""
        return int(joblib.effective_n_jobs(self.threads))

    def threads_each(self, tasks: int) -> int:
        return max(1, self.threads // tasks) if self.data.x.size > CELLS_FOR_THREADS else 1


@dataclass(frozen=True)
class HeldOut:
    """Predictions for some training rows by models that never saw them."""

    name: str
    rows: Indices
    predictions: Floats


@dataclass(frozen=True)
class MethodResult:
    ensemble: Ensemble
    held_out: HeldOut
    members: list[MemberScore]
    members_held_out: list[HeldOut]
    validation: str
    combiner: str
    spread: Spread | None
    # It gives the held-out prediction for altered rows, given the training row that each came from.
    replay: Callable[[Floats, Indices], Floats]
    # It trains again on a sample of `spare`, and gives each member's held-out predictions.
    repeat: Callable[[Sample], dict[str, Floats]]
    spare: Split
    latency: Latency | None = None
    # Few members finished, or those that did not finish carry most of the weight.
    is_unfinished: bool = False
