"""What every method is given, and what it gives back."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

import joblib

from ensemble_core.arrays import Floats, Indices
from ensemble_core.combiners.ensemble import Ensemble
from ensemble_core.errors import Notice
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.report import Latency, MemberScore, Progress, Spread
from ensemble_core.scoring.metrics import METRICS, Outcomes
from ensemble_core.scoring.scorer import Decision, Scorer
from ensemble_core.spec import Spec
from ensemble_core.validation.splits import Split, Splitter

Result = TypeVar("Result")

# Cells. On fewer, the threads within one fit mostly wait for each other, worst on a busy machine.
WORTH_A_TEAM = 1_000_000


@dataclass
class Run:
    spec: Spec
    data: TrainingSet
    scorer: Scorer
    splitter: Splitter
    threads: int
    deadline: float  # for the method, which must leave time for the report
    on_progress: Callable[[Progress], None] | None
    cut_short: bool = False
    notices: list[Notice] = field(default_factory=list)
    done: float = 0.0

    def tell(self, fraction: float, message: str, member: MemberScore | None = None) -> None:
        self.done = max(self.done, min(fraction, 1.0))
        if self.on_progress:
            metric = self.scorer.metric
            self.on_progress(
                Progress(fraction=self.done, message=message, member=member, metric=metric)
            )

    def is_past(self, deadline: float) -> bool:
        """To be asked only where the answer changes the model."""
        late = time.time() > deadline
        self.cut_short |= late
        return late

    def outcomes(self, rows: Indices, predictions: Floats) -> Outcomes:
        """Each row's label comes from a threshold that was tuned without it."""
        scorer, y = self.scorer, self.data.y[rows]
        if not scorer.n_classes:
            return Outcomes(y, predictions, None, scorer.positive)
        labels = Decision(scorer.positive).labels(predictions)
        for split in self.splitter.cross_fitting(rows) if scorer.tunes and len(rows) else ():
            rest = split.counts() > 0
            decision = scorer.decide(y[rest], predictions[rest], self.data.weight[rows[rest]])
            labels[split.test] = decision.labels(predictions[split.test])
        return Outcomes(y, predictions, labels, scorer.positive)

    def score(self, rows: Indices, predictions: Floats) -> float:
        weight = self.data.weight[rows]
        if self.scorer.tunes and len(rows):
            return METRICS[self.scorer.metric].prepare(self.outcomes(rows, predictions))(weight)
        return self.scorer.score(self.data.y[rows], predictions, weight)

    def fan_out(
        self, work: Callable[..., Result], tasks: Iterable[tuple[Any, ...]]
    ) -> Iterator[Result]:
        """`work(data, *task)` in order, on threads or on the cluster that joblib is set to use."""
        parallel = joblib.Parallel(self.threads, prefer="threads", return_as="generator")
        results: Iterator[Result] = parallel(
            joblib.delayed(work)(self.data, *task) for task in tasks
        )
        return results

    def threads_each(self, tasks: int) -> int:
        return max(1, self.threads // tasks) if self.data.x.size > WORTH_A_TEAM else 1


@dataclass(frozen=True)
class HeldOut:
    """Predictions for some training rows by models that never saw them."""

    name: str
    rows: Indices
    predictions: Floats


@dataclass(frozen=True)
class Outcome:
    ensemble: Ensemble
    held_out: HeldOut
    members: list[MemberScore]
    members_held_out: list[HeldOut]
    validation: str
    combiner: str
    spread: Spread | None
    # The held-out prediction for altered rows, given the training row that each came from.
    replay: Callable[[Floats, Indices], Floats]
    # Train again on a sample of `spare`; the predictions for its held-out rows, by name.
    repeat: Callable[[Sample], dict[str, Floats]]
    spare: Split
    latency: Latency | None = None
