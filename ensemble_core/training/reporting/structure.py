"""What the report says of a table's structure: what was found, and the backtests."""

import numpy as np

from ensemble_core.report import Backtest, CaseScore, DistanceScore, TableStructure
from ensemble_core.scoring.evaluation import JACKKNIFE_GROUPS, defined, evaluate
from ensemble_core.scoring.results import Evaluation
from ensemble_core.structure.columns import bands
from ensemble_core.training.cases.fitted import FittedCase
from ensemble_core.training.planning.plan import Plan

DISTANCE_BANDS = 12
POINTS_A_BACKTEST = 60


def score_case(plan: Plan, fitted: FittedCase) -> Evaluation:
    """On series, the baseline is the best of the last value and the last cycle."""
    run, held = fitted.run, fitted.result.held_out
    rows, clusters = held.rows, run.splitter.clusters(held.rows, JACKKNIFE_GROUPS)
    seen, y, weight = run.outcomes(rows, held.predictions), run.data.y[rows], run.data.weight[rows]
    scored = evaluate(plan.scorer, seen, plan.goal.weight[rows], clusters, plan.target.classes)
    baselines = fitted.case.viewed.baselines
    if not baselines or not len(rows):
        return scored
    last = np.nan_to_num(baselines["last_value"][rows], nan=y.mean())
    filled = {n: np.where(np.isnan(v[rows]), last, v[rows])[:, None] for n, v in baselines.items()}
    if plan.scorer.quantile is not None:  # A forecast of a quantile lies above or below the rest.
        shift = run.data.loss.best_constant
        filled = {name: each + shift(y - each[:, 0], weight) for name, each in filled.items()}
    best = min(filled, key=lambda name: run.scorer.error(y, filled[name], weight))
    baseline = defined(run.score(rows, filled[best]))
    if run.data.loss.is_multiplicative and (baseline or 0) > (scored.baseline or 0):
        return scored  # A deviance penalises repeating a 0 so much that a constant can do better.
    return scored.model_copy(update={"baseline": baseline, "baseline_kind": best})


def case_score(fitted: FittedCase, scored: Evaluation) -> CaseScore:
    return CaseScore.model_validate({"case": fitted.case.name, **dict(scored)})


def describe_structure(plan: Plan) -> TableStructure:
    structure, timeline = plan.structure, plan.timeline
    keys = {"series" if structure.is_series else "group": list(structure.keys)}
    if timeline is None:
        return TableStructure.model_validate(keys)
    clock = timeline.clock
    when = {"step": clock.in_words(1), "horizon": timeline.horizon, "last_time": clock.shown(0)}
    time, *parts = structure.time_columns
    return TableStructure.model_validate({"time": time, "time_parts": parts, **keys, **when})


def describe_validation(plan: Plan, main: FittedCase) -> str:
    """Say what was found and how rows were held out. Independent rows need only the latter."""
    structure, timeline, held_out = plan.structure, plan.timeline, main.result.validation
    if timeline is None and not structure.keys:
        return held_out
    keys = " and ".join(f"'{key}'" for key in structure.keys)
    found, noun = [], "series" if structure.is_series else "groups"
    if timeline is not None:
        times = " with ".join(f"'{column}'" for column in structure.time_columns)
        found.append(f"{times} orders the rows in time")
        if main.run.splitter.origins:
            ahead = timeline.clock.in_words(timeline.horizon)
            held_out += f", predicting {ahead} ahead from earlier rows"
    if keys:
        verb = "names" if len(structure.keys) == 1 else "name"
        found.append(f"{keys} {verb} {len(np.unique(plan.splitter.units)):,} {noun}")
        is_new = np.bincount(main.run.splitter.units).max() > 1 and main.case.name != "known"
        held_out += f", for new {noun}" if is_new else f", for known {noun}"
    return f"{', and '.join(found)}, so the score comes from {held_out}."


def scores_by_distance(main: FittedCase) -> list[DistanceScore] | None:
    distances, held = main.case.viewed.distances, main.result.held_out
    if distances is None or not len(held.rows):
        return None
    distances = distances[held.rows]
    band = bands(distances.astype(np.float64), DISTANCE_BANDS)
    return [
        DistanceScore(
            first=distances[rows].min(),
            last=distances[rows].max(),
            score=defined(main.run.score(held.rows[rows], held.predictions[rows])),
            rows_scored=np.count_nonzero(rows),
        )
        for rows in (band == each for each in np.unique(band))
    ]


def backtests(plan: Plan, main: FittedCase) -> list[Backtest] | None:
    distances, held = main.case.viewed.distances, main.result.held_out
    if plan.timeline is None or distances is None or plan.scorer.n_classes > 2:
        return None
    clock, steps, positive = (
        plan.timeline.clock,
        plan.timeline.steps[held.rows],
        plan.scorer.positive,
    )
    y, predicted = plan.y[held.rows], plan.goal.in_units(held.rows, held.predictions)[:, positive]
    actual = y == positive if plan.scorer.n_classes else y
    origins, drawn = steps - distances[held.rows], []
    for origin in np.unique(origins):
        rows = np.flatnonzero(origins == origin)
        point = np.unique(bands(steps[rows], POINTS_A_BACKTEST), return_inverse=True)[1]
        times, means, predictions = (
            (np.bincount(point, each[rows]) / np.bincount(point)).tolist()
            for each in (steps, actual, predicted)
        )
        shown = [clock.shown(round(step)) for step in times]
        drawn.append(
            Backtest(origin=clock.shown(origin), times=shown, actual=means, predicted=predictions)
        )
    return drawn
