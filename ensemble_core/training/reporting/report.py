"""Putting together a trained model's report."""

import math

from ensemble_core import awake
from ensemble_core.errors import Notice
from ensemble_core.report import InputColumn, Report
from ensemble_core.scoring.scorer import Decision
from ensemble_core.training.cases.fitted import FittedCase
from ensemble_core.training.planning.plan import Plan
from ensemble_core.training.reporting import structure
from ensemble_core.training.reporting.bias_variance import decompose
from ensemble_core.training.reporting.importance import importances
from ensemble_core.training.reporting.sketch import sketch
from ensemble_core.training.reporting.warnings import model_warnings
from ensemble_core.training.run import MethodResult, Run

SELECTION_RISK = 0.05


def write_report(
    plan: Plan,
    main: FittedCase,
    second: FittedCase | None,
    decision: Decision,
    started: float,
    deadline: float,
) -> Report:
    run, result = main.run, main.result
    data, held, classes = run.data, result.held_out, plan.target.classes
    scored, cases = structure.score_case(plan, main), None
    if second is not None:
        also = structure.score_case(plan, second)
        cases = [structure.case_score(main, scored), structure.case_score(second, also)]
    importance = importances(run, result)
    truth = (
        None if plan.truth is None else plan.goal.scale.from_target(plan.truth, plan.goal.exposure)
    )
    parts = decompose(run, result, truth, deadline) if run.spec.bias_variance else None
    warnings = [*run.notices, *model_warnings(plan, data, held, scored, importance)]
    # `auto` is meant to fill its time, so it warns only if the limit left much unfinished.
    if run.cut_short and (run.spec.method != "auto" or result.is_unfinished):
        message = "The time limit cut the training short; a longer one may give a better model."
        warnings.append(Notice("cut_short", message))
    is_binary = data.n_classes == 2
    return Report(
        **{**dict(scored), "warnings": warnings},
        method=run.spec.method,
        task="classification" if classes else "regression",
        target=plan.target.name,
        classes=None if classes is None else list(classes),
        positive=classes[decision.positive] if classes and is_binary else None,
        threshold=(0.5 if decision.threshold is None else decision.threshold)
        if is_binary
        else None,
        quantile=plan.scorer.quantile,
        exposure=plan.spec.exposure,
        monotone=dict(plan.spec.monotone) if plan.spec.monotone else None,
        rows=data.rows,
        features=[
            InputColumn.model_validate(each, from_attributes=True) for each in plan.schema.inputs
        ],
        dropped=plan.dropped,
        validation=structure.describe_validation(plan, main),
        structure=structure.describe_structure(plan),
        cases=cases,
        by_distance=structure.scores_by_distance(main),
        backtests=structure.backtests(plan, main),
        combiner=result.combiner,
        members=result.members,
        spread=result.spread,
        selection_bound=_selection_bound(run, result),
        bias_variance=parts,
        importance=importance,
        sketch=None if main.case.viewed.view else sketch(data, plan.goal, result.ensemble),
        latency=result.latency,
        cut_short=run.cut_short,
        seconds=round(awake.now() - started, 3),
    )


def _selection_bound(run: Run, result: MethodResult) -> float | None:
    if run.splitter.kind != "holdout" or not run.data.n_classes:
        return None
    rows = len(result.members_held_out[0].rows)
    return math.sqrt(math.log(2 * len(result.members) / SELECTION_RISK) / (2 * rows))
