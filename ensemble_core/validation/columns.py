"""Reading the columns that weight, group and divide the rows."""

from collections.abc import Sequence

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


def read_groups(table: Table, columns: Sequence[str]) -> Indices:
    """Number the groups that these columns name. A row with no group is a group of its own."""
    if not columns:
        return np.arange(table.rows)
    codes = [table.codes(column) for column in columns]
    groups, is_missing = joined(codes, table.rows), np.min(codes, axis=0) < 0
    return np.where(is_missing, groups.max() + np.cumsum(is_missing), groups)


def joined(codes: Sequence[Indices], rows: int) -> Indices:
    """Number the combinations of several columns' codes from 0."""
    key = np.zeros(rows, np.int64)
    for each in codes:
        key = np.unique(key * (each.max() + 2) + each + 1, return_inverse=True)[1]
    return key
