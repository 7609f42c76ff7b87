"""Training members on splits, for their held-out predictions, and again on all rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Floats, Indices
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.any_loss import fit_for_loss
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.fitting import fit_alone, share_of_time
from ensemble_core.learners.predictor import Predictor
from ensemble_core.threads import parallel_map
from ensemble_core.training.run import HeldOut, Run
from ensemble_core.validation.sampling import child_seeds
from ensemble_core.validation.splits import Split

# A refit has more rows, which support more rounds.
REFIT_ROUNDS = 1.15


@dataclass(frozen=True)
class Member:
    learner: Learner  # Its parameters are those for a refit on all rows.
    held_out: HeldOut
    folds: list[tuple[Split, Predictor]]  # A refitted leave-one-out keeps none.
    cut_short: bool = False

    def averaged(self) -> Predictor:
        return self.folds[0][1].join([predictor for _, predictor in self.folds])

    def replay(self, x: Floats, origins: Indices) -> Floats:
        total = np.zeros((len(x), self.held_out.predictions.shape[1]))
        times = np.zeros((len(x), 1))
        for split, predictor in self.folds:
            unseen = np.flatnonzero(np.isin(origins, split.test, kind="table"))
            if len(unseen):
                total[unseen] += predictor.predict(x[unseen])
                times[unseen] += 1
        return total / times


@dataclass(frozen=True)
class _Task:
    learner: Learner
    split: Split
    seed: int
    deadline: float
    share: float  # It may use this share of the time left when it starts.
    threads: int
    optional: bool  # It may be skipped once time is up.
    watches: bool = False
    keeps: bool = True


def _attempt(data: TrainingSet, task: _Task) -> tuple[Fit | None, Floats | None]:
    if task.optional and awake.now() > task.deadline:
        return None, None
    deadline = share_of_time(task.deadline, task.share)
    sample = Sample(task.split.counts(), task.seed, deadline=deadline, threads=task.threads)
    if task.watches:
        return fit_for_loss(task.learner, data, replace(sample, watch=task.split.test)), None
    fit = fit_alone(task.learner, data, sample)
    predictions = fit.predictor.predict(data.x[task.split.test])
    return fit if task.keeps else None, predictions


def seeds_of(run: Run, learners: Sequence[Learner], start: int = 0) -> list[int]:
    drawn = child_seeds(run.spec.seed, start + len(learners))[start:]
    return [
        seed if each.seed is None else each.seed for each, seed in zip(learners, drawn, strict=True)
    ]


def cross_validate(
    run: Run,
    learners: Sequence[Learner],
    splits: Sequence[Split],
    deadline: float,
    start: int = 0,
) -> Iterator[Member | None]:
    """Yield each learner's member, or None if time ran out. The first is always trained.

    `start` is the number of members tried before these, so that each has seeds of its own.
    """
    is_loo = run.splitter.kind == "loo" and len(splits) > 5
    keeps = not (is_loo and run.spec.refit and run.spec.max_latency_ms is None)
    one_row_each = not keeps and len(splits) == run.data.rows
    solved = [learner.leave_one_out(run.data) if one_row_each else None for learner in learners]
    can_watch = len(splits) >= 3 and run.splitter.kind == "kfold"
    workers = run.workers

    def tasks() -> Iterator[tuple[_Task]]:
        for position, seed in enumerate(seeds_of(run, learners, start)):
            learner = learners[position]
            if solved[position] is not None:
                continue
            # A member may take most of the time left, but not all while others wait.
            queued = len(splits) * len(learners) > workers and position + 1 < len(learners)
            waiting = len(splits) / 2 if queued else 0
            for fold, fold_seed in enumerate(child_seeds(seed, len(splits))):
                waves = np.ceil((len(splits) - fold) / workers) + waiting / workers
                yield (
                    _Task(
                        learner=learner,
                        split=splits[fold],
                        seed=fold_seed,
                        deadline=deadline,
                        share=1 / waves,
                        threads=run.threads_each(len(splits) * len(learners)),
                        optional=start + position > 0,
                        watches=can_watch and learner.stops_early,
                        keeps=keeps,
                    ),
                )

    results = run.in_parallel(_attempt, tasks())
    for learner, closed_form in zip(learners, solved, strict=True):
        if closed_form is not None:
            yield Member(
                learner, HeldOut(str(learner.name), np.arange(run.data.rows), closed_form), []
            )
            continue
        member = _gather(run, learner, splits, list(islice(results, len(splits))))
        run.cut_short |= member is None or member.cut_short
        yield member
    next(results, None)  # This lets joblib finish.


def _gather(
    run: Run,
    learner: Learner,
    splits: Sequence[Split],
    results: list[tuple[Fit | None, Floats | None]],
) -> Member | None:
    if any(fit is None and predicted is None for fit, predicted in results):
        return None
    fits = [fit for fit, _ in results if fit is not None]
    predictors = [fit.predictor for fit in fits]
    predictions = [predicted for _, predicted in results if predicted is not None]
    curves = [fit.curve for fit in fits if fit.curve is not None and len(fit.curve)]
    if not predictions:
        predictors = list(map(learner.shorten, predictors, _lengths_by_other_folds(curves)))
        predictions = parallel_map(
            lambda fold: predictors[fold].predict(run.data.x[splits[fold].test]),
            range(len(splits)),
            run.threads,
        )
    if learner.stops_early and curves:
        learner = learner.with_rounds(round(REFIT_ROUNDS * (_padded(curves).sum(0).argmin() + 1)))
    held_out = pooled(
        str(learner.name), run.data, zip((s.test for s in splits), predictions, strict=True)
    )
    folds = list(zip(splits, predictors, strict=False))
    return Member(learner, held_out, folds, any(fit.cut_short for fit in fits))


def _padded(curves: list[Floats]) -> Floats:
    longest = max(map(len, curves))
    return np.array([np.pad(curve, (0, longest - len(curve)), "edge") for curve in curves])


def _lengths_by_other_folds(curves: list[Floats]) -> list[int]:
    """A fold that chose its own length on its held-out rows would get an optimistic score."""
    losses = _padded(curves)
    lengths: list[int] = ((losses.sum(0) - losses).argmin(1) + 1).tolist()
    return lengths


def pooled(name: str, data: TrainingSet, parts: Iterable[tuple[Indices, Floats]]) -> HeldOut:
    """Average the predictions that each row got."""
    parts = list(parts)
    times = np.bincount(np.concatenate([rows for rows, _ in parts]), minlength=data.rows)
    held, place = np.flatnonzero(times), np.cumsum(times > 0) - 1
    total = np.zeros((len(held), data.outputs))
    for rows, predictions in parts:
        total[place[rows]] += predictions
    total /= times[held, None]
    return HeldOut(name, held, total)


def fit_each(run: Run, learners: Sequence[Learner], samples: Sequence[Sample]) -> list[Fit]:
    """Fit the learners side by side or, if they are few and large, in turn with every thread."""
    if len(learners) > 2 * run.threads or run.threads_each(1) == 1:
        return list(run.in_parallel(_fit_one, zip(learners, samples, strict=True)))
    return [
        fit_alone(learner, run.data, replace(sample, threads=run.threads))
        for learner, sample in zip(learners, samples, strict=True)
    ]


def _fit_one(data: TrainingSet, learner: Learner, sample: Sample) -> Fit:
    return fit_alone(learner, data, sample)
