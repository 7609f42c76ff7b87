"""The training pipeline, from a table through features and a method to a model and its report."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import polars as pl

from ensemble_core import awake
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.model.effects import sample_rows
from ensemble_core.model.explain import typical_rows
from ensemble_core.model.model import Model
from ensemble_core.report import Progress
from ensemble_core.spec import Spec
from ensemble_core.tables import Table
from ensemble_core.threads import available, one_blas_thread
from ensemble_core.training.auto.method import train_auto
from ensemble_core.training.bagging import train_bag
from ensemble_core.training.blending import train_blend
from ensemble_core.training.cases.division import Case, make_cases
from ensemble_core.training.cases.fitted import FittedCase, served
from ensemble_core.training.default_members import orient_columns
from ensemble_core.training.planning.estimate import Estimate, estimate
from ensemble_core.training.planning.plan import Plan, make_plan
from ensemble_core.training.reliability.conformal import fit_intervals, fit_sets
from ensemble_core.training.reliability.distributions import training_distributions
from ensemble_core.training.reliability.ranges import fit_ranges
from ensemble_core.training.reporting.held_out_table import held_out_table
from ensemble_core.training.reporting.report import write_report
from ensemble_core.training.run import MethodResult, Run
from ensemble_core.training.series_members import SeriesMembers
from ensemble_core.validation.duplicates import fingerprints, labelled


@dataclass(frozen=True)
class Trained:
    model: Model
    _plan: Plan
    _result: MethodResult

    def held_out(self) -> pl.DataFrame:
        """Return each training row's held-out predictions, for the ensemble and by member."""
        return held_out_table(self._plan, [self._result.held_out, *self._result.members_held_out])


def check(table: Table, spec: Spec) -> Estimate:
    """Raise `InputError` for whatever can be known to be wrong, or else estimate the cost."""
    return estimate(make_plan(table, spec, searches=spec.horizon is not None))


@awake.skipping_sleep()
def train(
    table: Table,
    spec: Spec,
    *,
    threads: int | None = None,
    started: float | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Trained:
    """Train a model. `started` is the `time.time()` from which the time limit counts."""
    started = started or awake.now()
    plan = make_plan(table, spec)
    x = plan.schema.encode_table(plan.table)
    data = plan.goal.training_set(x, plan.splitter.units)
    prints, ranges = fingerprints(x), fit_ranges(plan, x)
    cases = make_cases(plan, data, prints)
    end = _end_of_work(plan.spec, started, data)
    run = Run(
        spec=orient_columns(plan.spec, data),
        data=data,
        goal=plan.goal,
        splitter=plan.splitter,
        threads=threads or available(),
        deadline=share_of_time(end, 0.35) if spec.bias_variance else end,
        on_progress=on_progress,
        notices=[*plan.notices, *cases.notices],
    )
    run.report_progress(0.05, f"Read {data.rows:,} rows with {len(data.features):,} features")
    with one_blas_thread():
        second = None
        if cases.second is not None:
            # It goes first, so that the main case gets whatever time it leaves.
            run.report_progress(0.05, f"Training for {cases.second.name} rows")
            deadline = share_of_time(run.deadline, cases.second.time_share)
            quiet = replace(run, deadline=deadline, on_progress=None, notices=[])
            second = _fit_case(quiet, plan, cases.second)
            run.cut_short = second.run.cut_short
        main = _fit_case(run, plan, cases.main)
        run, held = main.run, main.result.held_out
        run.report_progress(0.85, "Writing the report")
        ensemble, conformal = served(main, second, cases.keys)
        decision = run.scorer.decide(data.y[held.rows], held.predictions, data.weight[held.rows])
        typical = typical_rows(x, ensemble.outputs)
        distributions = training_distributions(plan, x, [main, second])
        report = write_report(plan, main, second, decision, started, end)
    began = time.thread_time()  # The wall clock would count a busy machine against the model.
    ensemble.outputs(typical)
    model = Model(
        row_seconds=(time.thread_time() - began) / len(typical),
        schema=plan.schema,
        target=plan.target,
        ensemble=ensemble,
        scorer=plan.scorer,
        decision=decision,
        conformal=conformal,
        typical=typical,
        sample=sample_rows(x, data.y),
        ranges=ranges,
        trained_on=labelled(prints, plan.y),
        # Only a spec's own fields are kept, since a service's request may add to them.
        spec_json=plan.spec.model_dump_json(include=set(Spec.model_fields)),
        report_json=report.model_dump_json(),
        distributions=distributions,
    )
    return Trained(model, plan, main.result)


def _fit_case(run: Run, plan: Plan, case: Case) -> FittedCase:
    spec, viewed, series = run.spec, case.viewed, None
    if spec.seconds_allowed and case.time_share < 1:
        spec = spec.model_copy(update={"time_limit": spec.seconds_allowed * case.time_share})
    if viewed.forecasts and viewed.clock and viewed.clock.feature is not None:
        series = SeriesMembers(viewed.data, viewed.forecasts, viewed.clock)
        spec = series.in_spec(spec)
    run = replace(run, spec=spec, data=viewed.data, splitter=case.splitter, series=series)
    result = _run_method(run, plan)
    if run.data.n_classes:
        return FittedCase(case, run, result, fit_sets(run.data, result.held_out))
    intervals = fit_intervals(run, viewed, len(plan.schema.features), result.held_out)
    return FittedCase(case, run, result, intervals)


def _run_method(run: Run, plan: Plan) -> MethodResult:
    if run.spec.method == "auto":
        return train_auto(run)
    if run.spec.method == "bagging":
        return train_bag(run, plan.row_numbers)
    return train_blend(run)


def _end_of_work(spec: Spec, started: float, data: TrainingSet) -> float:
    """Return when fitting must stop, to leave time for the report and for saving."""
    limit = spec.seconds_allowed
    if limit is None:
        return math.inf
    reserve = 0.35 + 0.02 * limit + 1e-6 * data.rows * data.outputs + 1e-3 * len(data.features)
    return started + limit - min(reserve, limit / 3)
