"""Reading the columns that weight, group and divide the rows."""

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.errors import InputError
from ensemble_core.tables import Table


def read_weights(table: Table, column: str | None) -> Floats:
    if column is None:
        return np.ones(table.rows)
    weights = complete(table.numbers(column), column, "weight")
    if (weights < 0).any():
        raise InputError(f"The weight column '{column}' holds {weights.min():g}, below zero.")
    if table.rows and not weights.any():
        raise InputError(f"The weight column '{column}' is zero in all rows.")
    return weights


def complete(values: Floats, column: str, role: str) -> Floats:
    if missing := np.count_nonzero(np.isnan(values)):
        raise InputError(f"The {role} column '{column}' has no value in {missing:,} rows.")
    return values


def read_folds(table: Table, column: str) -> Indices:
    folds = table.codes(column)
    complete(np.where(folds < 0, np.nan, 0), column, "fold")
    return folds


def read_groups(table: Table, column: str | None) -> Indices:
    """A row with no group is a group of its own."""
    if column is None:
        return np.arange(table.rows)
    codes = table.codes(column)
    return np.where(codes < 0, codes.max() + np.cumsum(codes < 0), codes)
