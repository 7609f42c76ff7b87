"""Bagging, which trains one learner on many bootstrap samples and averages the results."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from ensemble_core import awake
from ensemble_core.arrays import Bytes, Floats, Indices
from ensemble_core.combiners.blends import fit_blend
from ensemble_core.combiners.ensemble import Bag
from ensemble_core.errors import Notice
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.bagged import Bagged, sample_fraction
from ensemble_core.learners.base import Fit, Learner, Sample
from ensemble_core.learners.fitting import fit_alone, share_of_time
from ensemble_core.training import blending
from ensemble_core.training.leaf_size import with_sized_leaves
from ensemble_core.training.members import fit_each
from ensemble_core.training.out_of_bag import OutOfBag
from ensemble_core.training.run import MethodResult, Run
from ensemble_core.validation.sampling import Bootstrap, child_seeds
from ensemble_core.validation.splits import Split

# Members are scored in batches, since a predictor prepares the table once for all its copies.
BATCH_SECONDS = 1.0


def train_bag(run: Run, row_numbers: Indices) -> MethodResult:
    spec = run.spec
    name = spec.learner.name or spec.learner.learner
    names = [f"{name}_{i + 1}" for i in range(len(spec.samples or ()) or spec.n_members)]
    if spec.learner.stable:
        message = (
            f"Bagging lowers variance, and '{spec.learner.learner}' has little: one fit would do"
            " about as well. Bag a deep tree, or blend different learners."
        )
        run.notices.append(Notice("stable_learner", message))
    run.spec = spec.model_copy(update={"learner": with_sized_leaves(run, spec.learner)})
    if run.splitter.kind == "bootstrap":
        result = _scored_out_of_bag(run, names, row_numbers)
    else:
        result = _scored_on_splits(run, names)
    return replace(result, repeat=partial(_repeat, run, name, names, result.spare))


def _in_words(run: Run) -> str:
    return "a majority vote" if run.spec.vote == "hard" else "the mean of the members"


def _one_sample_each(run: Run, names: Sequence[str]) -> list[Learner]:
    spec = run.spec
    one = Bagged(n_members=1, sample_size=spec.sample_size).model_copy(
        update={"base": spec.learner}
    )
    seeds = _seeds(run, len(names))
    return [
        one.model_copy(update={"name": n, "seed": s}) for n, s in zip(names, seeds, strict=True)
    ]


def _seeds(run: Run, count: int) -> list[int]:
    own = run.spec.learner.seed
    return child_seeds(run.spec.seed if own is None else own, count)


def _scored_on_splits(run: Run, names: Sequence[str]) -> MethodResult:
    hard = run.spec.vote == "hard"
    members, scores = blending.try_members(run, _one_sample_each(run, names))
    scores = [score.model_copy(update={"learner": run.spec.learner.learner}) for score in scores]
    strategy = partial(fit_blend, scorer=run.scorer, weights="uniform", hard=hard)
    fitted = blending.combine(run, blending.held_out_matrix(run, members), strategy, learns=False)
    parts = blending.refitted(run, members)
    result = blending.make_result(run, members, scores, fitted, parts, _in_words(run))
    return replace(result, ensemble=Bag.of(result.ensemble.names, parts, hard))


def _fit_sample(
    data: TrainingSet, learner: Learner, source: Bootstrap | Indices, sample: Sample, first: bool
) -> tuple[Fit, Bytes] | None:
    """Return a member and a bit for each row that it left out, or None once time is up."""
    if not first and awake.now() > sample.deadline:
        return None
    if isinstance(source, Bootstrap):
        counts = source.draw(sample.seed)
        left_out = counts == 0
    else:
        counts = np.bincount(source, minlength=data.rows).astype(np.float64)
        left_out = ~np.isin(data.units, data.units[source])
    fit = fit_alone(learner, data, replace(sample, counts=counts))
    return None if fit.cut_short and not first else (fit, np.packbits(left_out, bitorder="little"))


def _tasks(run: Run, count: int, row_numbers: Indices) -> Iterator[tuple[object, ...]]:
    spec, data = run.spec, run.data
    everyone = np.ones(data.rows)
    bootstrap = Bootstrap(data.units, everyone, sample_fraction(spec.sample_size, data.rows))
    deadline = share_of_time(run.deadline, 0.9)
    for member, seed in enumerate(_seeds(run, count)):
        if member and run.is_past(deadline):
            return
        source: Bootstrap | Indices = bootstrap
        if spec.samples:
            named = np.array(spec.samples[member])
            source = np.searchsorted(row_numbers, named[np.isin(named, row_numbers)])
        sample = Sample(everyone, seed, deadline=deadline, threads=run.threads_each(count))
        yield spec.learner, source, sample, member == 0


def _scored_out_of_bag(run: Run, names: Sequence[str], row_numbers: Indices) -> MethodResult:
    totals = OutOfBag(run, names)
    batch: list[tuple[Fit, Bytes]] = []
    batch_began = time.monotonic()
    for result in run.in_parallel(_fit_sample, _tasks(run, len(names), row_numbers)):
        run.cut_short |= result is None or result[0].cut_short
        if result is not None:
            batch.append(result)
        if batch and time.monotonic() - batch_began > BATCH_SECONDS * max(1, run.data.x.size / 5e6):
            totals.add(batch)
            batch, batch_began = [], time.monotonic()
    if batch:
        totals.add(batch)
    bag = totals.close()
    return MethodResult(
        ensemble=bag,
        held_out=totals.held_out(),
        members=[s.model_copy(update={"weight": 1 / len(bag.names)}) for s in totals.scores],
        members_held_out=totals.members_held_out,
        validation=run.splitter.describe(len(names)),
        combiner=_in_words(run),
        spread=totals.spread(),
        replay=partial(totals.replay, bag),
        repeat=lambda sample: {},
        spare=run.splitter.spare(),
    )


def _repeat(
    run: Run, name: str, names: Sequence[str], spare: Split, sample: Sample
) -> dict[str, Floats]:
    learners = [run.spec.learner, *_one_sample_each(run, names)]
    samples = [replace(sample, seed=seed) for seed in child_seeds(sample.seed, len(learners))]
    single, *parts = (fit.predictor for fit in fit_each(run, learners, samples))
    x = run.data.x[spare.test]
    bag = Bag.of(names, parts, run.spec.vote == "hard")
    return {"ensemble": bag.outputs(x), name: single.predict(x)}
