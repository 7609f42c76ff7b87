"""The training pipeline, from a table through features and a method to a model and its report."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from ensemble_core.arrays import Indices
from ensemble_core.errors import Notice
from ensemble_core.features.training_set import TrainingSet
from ensemble_core.learners.fitting import share_of_time
from ensemble_core.model.conformal import Intervals, Sets
from ensemble_core.model.explain import typical_rows
from ensemble_core.model.model import Model
from ensemble_core.report import Progress
from ensemble_core.spec import Spec
from ensemble_core.tables import Table
from ensemble_core.threads import available, one_blas_thread
from ensemble_core.training.auto.method import train_auto
from ensemble_core.training.bagging import train_bag
from ensemble_core.training.blending import train_blend
from ensemble_core.training.conformal import fit_intervals, fit_sets
from ensemble_core.training.default_members import orient_columns
from ensemble_core.training.plan import Plan, make_plan
from ensemble_core.training.reporting.held_out_table import held_out_table
from ensemble_core.training.reporting.report import write_report
from ensemble_core.training.run import MethodResult, Run
from ensemble_core.validation.duplicates import duplicate_sets, fingerprints, labelled


@dataclass(frozen=True)
class Trained:
    model: Model
    _plan: Plan
    _outcome: MethodResult

    def held_out(self) -> pl.DataFrame:
        """Return each training row's held-out predictions, for the ensemble and by member."""
        return held_out_table(self._plan, [self._outcome.held_out, *self._outcome.members_held_out])


def check(table: Table, spec: Spec) -> None:
    """Raise `InputError` for whatever can be known to be wrong without training."""
    make_plan(table, spec)


def train(
    table: Table,
    spec: Spec,
    *,
    threads: int | None = None,
    started: float | None = None,
    on_progress: Callable[[Progress], None] | None = None,
) -> Trained:
    """Train a model. `started` is the `time.time()` from which the time limit counts."""
    started = started or time.time()
    plan = make_plan(table, spec)
    spec, x = plan.spec, plan.schema.encode_table(plan.table)
    prints = fingerprints(x)
    units, notices = _keep_duplicates_together(
        plan, duplicate_sets(x, plan.y, plan.schema.features, prints)
    )
    data = TrainingSet(x, plan.y, plan.weight, units, plan.schema.features, plan.scorer.n_classes)
    end = _end_of_work(spec, started, data)
    run = Run(
        spec=orient_columns(spec, data),
        data=data,
        scorer=plan.scorer,
        splitter=replace(plan.splitter, units=units),
        threads=threads or available(),
        deadline=share_of_time(end, 0.35) if spec.bias_variance else end,
        on_progress=on_progress,
        notices=[*plan.notices, *notices],
    )
    run.report_progress(0.05, f"Read {data.rows:,} rows with {len(data.features):,} features")
    with one_blas_thread():
        result = _run_method(run, plan)
        run.report_progress(0.85, "Writing the report")
        held = result.held_out
        if data.n_classes:
            conformal: Sets | Intervals = fit_sets(data, held.rows, held.predictions)
        else:
            conformal = fit_intervals(data, held.rows, held.predictions, run.threads)
        decision = run.scorer.decide(data.y[held.rows], held.predictions, data.weight[held.rows])
        typical = typical_rows(x, result.ensemble.outputs)
        report = write_report(run, plan, result, decision, started, end)
    began = time.perf_counter()
    result.ensemble.outputs(typical)
    model = Model(
        row_seconds=(time.perf_counter() - began) / len(typical),
        schema=plan.schema,
        target=plan.target,
        ensemble=result.ensemble,
        scorer=plan.scorer,
        decision=decision,
        conformal=conformal,
        typical=typical,
        trained_on=labelled(prints, data.y),
        # Only a spec's own fields are kept, since a service's request may add to them.
        spec_json=spec.model_dump_json(include=set(Spec.model_fields)),
        report_json=report.model_dump_json(),
    )
    return Trained(model, plan, result)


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


def _keep_duplicates_together(
    plan: Plan, duplicates: Indices | None
) -> tuple[Indices, list[Notice]]:
    groups = plan.splitter.units
    if duplicates is None:
        return groups, []
    units = duplicates
    if plan.spec.validation.group:
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        nodes = groups.max() + duplicates.max() + 2
        links = coo_array(
            (np.ones(len(groups)), (groups, groups.max() + 1 + duplicates)), (nodes, nodes)
        )
        units = connected_components(links, directed=False)[1][groups].astype(np.int64)
    message = f"{len(duplicates) - duplicates.max() - 1:,} rows are copies of others"
    if np.bincount(units).max() > len(units) / 2:
        return groups, [
            Notice(
                "copied_rows",
                f"{message}, and too many to keep apart, which may flatter the score.",
            )
        ]
    return units, [
        Notice("copied_rows", f"{message}, and were kept on the same side of every split.")
    ]
