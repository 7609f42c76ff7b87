"""Held-out predictions as a table for people: a row for each training row."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from ensemble_core.training.planning.plan import Plan
from ensemble_core.training.run import HeldOut


def held_out_table(plan: Plan, sources: Sequence[HeldOut]) -> pl.DataFrame:
    """Give each model's value, its positive class's probability, or a column for each class."""
    classes = plan.target.classes
    actual = (
        plan.y
        if classes is None
        else pl.Series(classes, strict=False).gather(plan.y.astype(np.int64))
    )
    columns = {"row": plan.row_numbers, "actual": actual}
    for source in sources:
        values = np.full((source.predictions.shape[1], len(plan.y)), np.nan)
        values[:, source.rows] = plan.goal.in_units(source.rows, source.predictions).T
        if classes is None or len(classes) == 2:
            columns[source.name] = values[plan.scorer.positive]
        else:
            columns |= {f"{source.name}:{label}": values[c] for c, label in enumerate(classes)}
    return pl.DataFrame(columns, nan_to_null=True)
