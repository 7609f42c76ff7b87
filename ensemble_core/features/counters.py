"""Recognize a column that only counts the rows. It tells how the file was sorted, and no more."""

import re

import numpy as np

from ensemble_core.tables.table import Column

_FEWEST_ROWS = 20
_UNNAMED = re.compile(r"column \d+|unnamed( \d+)*|level \d+|c0|\d?")
_NAMED_LIKE_AN_ID = re.compile(
    r"(.* )?id|id .*|(row|user|customer|patient|record|case|order|passenger|item)id|idx|index|no|nr"
    r"|sno|(row|record|line|serial|case|obs|sl|sr|s|customer|order) ?(no|nr|num|number|index)?"
    r"|row ?names?"
)


def counts_rows(column: Column) -> bool:
    if column.type != "number":
        return False
    words = " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name)))
    is_id = len(words) > 1 and _NAMED_LIKE_AN_ID.fullmatch(words.lower())
    if not (is_id or _UNNAMED.fullmatch(words.lower())) or column.missing:
        return False
    values = column.values.to_numpy().astype(np.float64)
    # Without a name, 1950 to 2020 may be years.
    starts_late = not is_id and not 0 <= values.min() <= len(values) / 10
    if len(values) < _FEWEST_ROWS or starts_late or (values % 1).any():
        return False
    steps = np.diff(values)
    # Tables that were joined end to end each count from the start.
    if np.mean(steps == 1) > 0.95 and np.count_nonzero(steps < 1) < 3 and not is_id:
        return True
    # Rows may have been shuffled, and some left out.
    is_dense = np.ptp(values) < (10 if is_id else 2) * len(values)
    return bool((steps > 0).all() and is_id) or (is_dense and column.distinct == len(values))
