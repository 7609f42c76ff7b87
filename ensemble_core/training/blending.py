"""Selection, blending and stacking, which differ only in how the combiner is fitted."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.combiners.blends import fit_blend, fit_selection
from ensemble_core.combiners.ensemble import CombinedMembers
from ensemble_core.combiners.fitted import Blend, Combiner, as_votes
from ensemble_core.combiners.held_out_matrix import CrossFit, HeldOutMatrix, Strategy, cross_fit
from ensemble_core.combiners.layers import fit_gated, fit_stack
from ensemble_core.errors import TrainingError
from ensemble_core.learners.base import Learner, Sample
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.learners.predictor import Predictor
from ensemble_core.report import MemberScore, Spread
from ensemble_core.scoring.evaluation import defined
from ensemble_core.threads import parallel_map
from ensemble_core.training.default_members import DEFAULT_META, learners_of, with_names
from ensemble_core.training.members import Member, cross_validate, fit_each, seeds_of
from ensemble_core.training.missing_library import can_train
from ensemble_core.training.run import HeldOut, MethodResult, Run
from ensemble_core.training.spread import blend_spread
from ensemble_core.validation.sampling import child_seeds
from ensemble_core.validation.splits import Split

FEWEST_FINISHED = 3


def train_blend(run: Run) -> MethodResult:
    spec = run.spec
    learners = with_names(learners_of(spec, run.data.rows))
    if spec.members is None or run.series:  # Members that the user named are never left out.
        learners = [learner for learner in learners if can_train(run, learner)]
    members, scores = try_members(run, learners)
    run.report_progress(0.75, "Combining the members")
    fitted = combine(
        run, held_out_matrix(run, members), _strategy(run, len(members)), _learns(run, members)
    )
    chosen = [members[position] for position in fitted.final.members]
    predictors = refitted(run, chosen) if spec.refit else [member.averaged() for member in chosen]
    return make_result(run, members, scores, fitted, predictors, _in_words(run))


def splits_of(run: Run) -> list[Split]:
    splits = run.splitter.splits()
    if not splits:
        raise TrainingError("No rows can be held out, since all are copies or share one group.")
    return splits


def try_members(run: Run, learners: Sequence[Learner]) -> tuple[list[Member], list[MemberScore]]:
    """Return the members that were trained in time, and a score for every learner."""
    deadline = share_of_time(run.deadline, 0.7 if run.spec.refit else 0.85)
    members, scores = [], []
    tried = cross_validate(run, learners, splits_of(run), deadline)
    for member, learner in zip(tried, learners, strict=True):
        scores.append(score_of(run, learner, member))
        if member is not None:
            members.append(member)
            run.report_progress(
                0.05 + 0.7 * len(scores) / len(learners), f"Scored {learner.name}", scores[-1]
            )
    return members, scores


def score_of(run: Run, learner: Learner, member: Member | None) -> MemberScore:
    score = math.nan
    if member is not None:
        score = run.score(member.held_out.rows, member.held_out.predictions)
    return MemberScore(name=str(learner.name), learner=learner.learner, score=defined(score))


def held_out_matrix(run: Run, members: Sequence[Member]) -> HeldOutMatrix:
    predictions = [member.held_out.predictions for member in members]
    return HeldOutMatrix(run.data, members[0].held_out.rows, predictions)


def combine(run: Run, matrix: HeldOutMatrix, strategy: Strategy, learns: bool = True) -> CrossFit:
    splits = run.splitter.cross_fitting(matrix.rows) if learns else []
    if learns and not splits:
        # One held-out unit cannot both fit the combiner and judge it.
        final = strategy(matrix)
        return CrossFit(final, [(final, matrix.rows)], matrix.rows[:0], matrix.predictions[0, :0])
    return cross_fit(strategy, matrix, splits, run.threads)


def _learns(run: Run, members: Sequence[Member]) -> bool:
    spec = run.spec
    if spec.method == "stack" or spec.weights in ("nonnegative", "unconstrained"):
        return True
    return len(members) > 1 and spec.weights != "uniform"


def _strategy(run: Run, count: int) -> Strategy:
    spec = run.spec
    if spec.method == "select":
        return partial(fit_selection, scorer=run.scorer)
    if spec.method == "blend":
        return partial(fit_blend, scorer=run.scorer, weights=spec.weights, hard=spec.vote == "hard")
    meta, everyone = spec.meta or DEFAULT_META, tuple(range(count))

    def second_layer(matrix: HeldOutMatrix) -> Combiner:
        deadline = share_of_time(run.deadline, 0.15)
        if isinstance(meta, Learner):
            layer: Combiner = fit_stack(matrix, meta, everyone, spec.seed, deadline)
        else:
            layer = fit_gated(matrix, spec.seed, deadline)
        run.is_past(deadline)
        return layer

    return second_layer


def _in_words(run: Run) -> str:
    spec = run.spec
    if spec.method == "select":
        return "the best member alone"
    if spec.method == "blend":
        return f"a blend with {spec.weights} weights" + " on hard votes" * (spec.vote == "hard")
    meta = spec.meta or DEFAULT_META
    return f"a stack under {meta.learner}" if isinstance(meta, Learner) else "a gated blend"


def make_result(
    run: Run,
    members: Sequence[Member],
    scores: Sequence[MemberScore],
    fitted: CrossFit,
    predictors: Sequence[Predictor],
    in_words: str,
) -> MethodResult:
    chosen = [members[position] for position in fitted.final.members]
    names = tuple(member.held_out.name for member in chosen)
    if isinstance(fitted.final, Blend):
        weights = dict(zip(names, fitted.final.weights, strict=True))
        scores = [s.model_copy(update={"weight": weights.get(s.name, 0.0)}) for s in scores]
    spare_combiner, spare_rows = fitted.parts[-1]
    spare = _spare_split(run, spare_rows if len(fitted.parts) > 1 else None)
    return MethodResult(
        ensemble=CombinedMembers(names, tuple(predictors), fitted.final),
        held_out=HeldOut("ensemble", fitted.rows, fitted.predictions),
        members=list(scores),
        members_held_out=[member.held_out for member in members],
        validation=run.splitter.describe(len(members[0].folds)),
        combiner=in_words,
        spread=_spread(run, chosen, fitted.final),
        replay=partial(_replay, _with_fold_models(run, members), fitted, run.threads),
        repeat=partial(_repeat, run, [m.learner for m in members], spare_combiner, spare),
        spare=spare,
        is_unfinished=_is_unfinished(members, fitted.final),
    )


def _is_unfinished(members: Sequence[Member], combiner: Combiner) -> bool:
    is_cut = np.array([member.cut_short for member in members])
    weights = np.abs(
        combiner.weights if isinstance(combiner, Blend) else [1] * len(combiner.members)
    )
    is_mostly_cut = weights[is_cut[list(combiner.members)]].sum() >= weights.sum() / 2
    return bool(is_mostly_cut or np.count_nonzero(~is_cut) < FEWEST_FINISHED)


def refitted(run: Run, chosen: Sequence[Member]) -> list[Predictor]:
    run.report_progress(0.8, "Training the chosen members on all rows")
    learners, counts = [member.learner for member in chosen], np.ones(run.data.rows)
    samples = [Sample(counts, seed, deadline=run.deadline) for seed in seeds_of(run, learners)]
    fits = fit_each(run, learners, samples)
    run.cut_short |= any(fit.cut_short for fit in fits)
    return [
        _unrefitted(run, member) if fit.cut_short and member.folds else fit.predictor
        for member, fit in zip(chosen, fits, strict=True)
    ]


def _unrefitted(run: Run, member: Member) -> Predictor:
    """Serve the scored fold models in place of an unfinished refit. In time, use the latest."""
    return member.averaged() if run.splitter.time is None else member.folds[-1][1]


def _spread(run: Run, chosen: Sequence[Member], combiner: Combiner) -> Spread | None:
    if not isinstance(combiner, Blend) or run.spec.method == "select":
        return None
    if min(combiner.weights) < 0 or not math.isclose(sum(combiner.weights), 1):
        return None
    predictions = [member.held_out.predictions for member in chosen]
    if combiner.hard:
        predictions = list(map(as_votes, predictions))
    return blend_spread(run.data, chosen[0].held_out.rows, predictions, combiner.weights)


def _with_fold_models(run: Run, members: Sequence[Member]) -> Sequence[Member]:
    """Leave-one-out keeps no fold models, so five folds stand in for them."""
    if all(member.folds for member in members):
        return members
    splits = run.splitter.random_folds(5).splits()
    # They are trained one at a time, since only the first in a list is never skipped.
    return [
        new
        for old in members
        for new in cross_validate(run, [old.learner], splits, run.deadline)
        if new
    ]


def _replay(
    members: Sequence[Member], fitted: CrossFit, threads: int, x: Floats, origins: Indices
) -> Floats:
    result = np.empty((len(x), fitted.predictions.shape[1]))
    used = sorted({position for combiner, _ in fitted.parts for position in combiner.members})
    replayed = parallel_map(lambda position: members[position].replay(x, origins), used, threads)
    each = dict(zip(used, replayed, strict=True))
    for combiner, rows in fitted.parts:
        part = np.flatnonzero(np.isin(origins, rows))
        if len(part):
            result[part] = combiner.combine([each[p][part] for p in combiner.members], x[part])
    return result


def _spare_split(run: Run, unseen_by_combiner: Indices | None) -> Split:
    if unseen_by_combiner is None:
        return run.splitter.spare()
    return run.splitter.holding_out(unseen_by_combiner)


def _repeat(
    run: Run, learners: Sequence[Learner], combiner: Combiner, spare: Split, sample: Sample
) -> dict[str, Floats]:
    seeds = child_seeds(sample.seed, len(learners))
    samples = [Sample(sample.counts, seed, deadline=sample.deadline) for seed in seeds]
    x = run.data.x[spare.test]
    each = [fit.predictor.predict(x) for fit in fit_each(run, learners, samples)]
    ensemble = combiner.combine([each[position] for position in combiner.members], x)
    return {"ensemble": ensemble} | dict(zip((str(e.name) for e in learners), each, strict=True))
