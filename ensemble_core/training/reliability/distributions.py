"""The training distributions that a model's later traffic is compared with."""

from collections.abc import Sequence

from ensemble_core.arrays import Floats
from ensemble_core.drift.distributions import Distributions
from ensemble_core.drift.fitting import Predicted, TrainingRows, fit_distributions
from ensemble_core.training.cases.fitted import FittedCase
from ensemble_core.training.planning.plan import Plan
from ensemble_core.validation.columns import read_groups


def training_distributions(
    plan: Plan, x: Floats, cases: Sequence[FittedCase | None]
) -> Distributions:
    held_out, keys = [each.result.held_out for each in cases if each], plan.structure.keys
    rows = TrainingRows(
        x,
        [
            Predicted(each.rows, plan.goal.in_units(each.rows, each.predictions))
            for each in held_out
        ],
        plan.scorer.positive,
        y=plan.y,
        time=plan.structure.time,
        keys=keys,
        times=plan.timeline.steps if plan.timeline else None,
        groups=read_groups(plan.table, keys) if keys else None,
    )
    return fit_distributions(plan.schema, rows)
