"""What the search for structure reads of a table: times, keys, and how the target follows them."""

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.series.clock import Layout, as_days
from ensemble_core.series.date_parts import days_from_parts
from ensemble_core.structure.date_parts import Parts, read_part
from ensemble_core.tables import Table

SECONDS_A_DAY = 86_400


def is_whole(table: Table, name: str) -> bool:
    column = table.profile(name)
    if column.type != "number" or not column.distinct:
        return False
    return column.values.dtype.is_integer() or bool((column.values % 1 == 0).all())


def can_be_key(table: Table, name: str) -> bool:
    """Only text and whole numbers that repeat can name a series or a group."""
    column = table.profile(name)
    if not 2 <= column.distinct <= 0.8 * table.rows:
        return False
    return column.type in ("category", "text", "boolean") or is_whole(table, name)


def read_times(table: Table, name: str, parts: Parts = ()) -> tuple[Floats, Layout]:
    """Return days for dates, however they are written, and other numbers as they are."""
    values = table.numbers(name)
    if parts:
        return days_from_parts(values, {unit: read_part(table, c) for unit, c in parts}), "days"
    if table.profile(name).type == "datetime":
        return values / SECONDS_A_DAY, "days"
    distinct = np.unique(values[~np.isnan(values)])
    layouts: dict[Layout, int] = {"yyyymm": 1, "yyyymmdd": 100}
    for layout, scale in layouts.items():
        year, month = np.divmod(distinct // scale, 100)
        day = distinct % scale if scale > 1 else 1
        is_date = (year >= 1900) & (year <= 2100) & (month >= 1) & (month <= 12) & (day >= 1)
        if (is_date & (day <= 31) & (distinct % 1 == 0)).all():
            return as_days(values, layout), layout
    return values, "number"


def ranks(values: Floats) -> Floats:
    """Return ranks between 0 and 1, with the mean rank for ties."""
    _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    result: Floats = ((sizes.cumsum() - sizes / 2) / len(values))[codes]
    return result


def bands(values: Floats, most: int) -> Indices:
    """Number the distinct values or, if there are more than `most`, their quantile bands."""
    _, codes, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(sizes) <= most:
        return codes
    result: Indices = ((sizes.cumsum() - sizes) * most // len(values))[codes]
    return result


def explained(targets: Floats, codes: Indices) -> float:
    """Return the share of the targets' variance between the codes, less what noise would give."""
    targets = targets - targets.mean(0)
    sizes = np.bincount(codes)
    total, free = (targets**2).sum(), len(codes) - np.count_nonzero(sizes)
    if not total or free < 10:
        return 0.0
    between = sum(
        (np.bincount(codes, each) ** 2 / np.maximum(sizes, 1)).sum() for each in targets.T
    )
    return float(1 - (total - between) / free / (total / (len(codes) - 1)))


def correlation(a: Floats, b: Floats) -> float:
    if len(a) < 3:
        return 0.0
    a, b = a - a.mean(0), b - b.mean(0)
    return float((a * b).sum() / (np.sqrt((a**2).sum() * (b**2).sum()) or 1))
