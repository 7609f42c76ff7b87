"""Finding a column that repeats a person or another unit, as opposed to a category."""

import re
from collections.abc import Sequence

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.structure.columns import bands, can_be_key, correlation, explained, is_whole
from ensemble_core.tables import Table

FEWEST_GROUPS = 10
# With this many groups of similar size, a column is hardly a list of categories.
MANY_GROUPS = 50
# The share of the target's variance that lies between groups.
LEAST_EFFECT, STRONG_EFFECT = 0.05, 0.3
MOST_COLUMNS_COMPARED = 40
NAMES_A_GROUP = re.compile(
    r"(?i:(^|[\W_])(id|key|customer|client|user|patient|subject|person|account|device|household)"
    r"[\W_]*(id|no|number)?$)|[a-z]I[dD]$|^(?i:id)([\W_]|code)"
)


def find_group(table: Table, names: Sequence[str], targets: Floats) -> str | None:
    """Return the likeliest such column. Of two that are equally likely, the coarser one wins."""
    likely = [n for n in names if table.profile(n).distinct >= FEWEST_GROUPS]
    evidence = {n: _evidence(table, n, names, targets) for n in likely if can_be_key(table, n)}
    best = max(evidence, key=lambda n: (evidence[n], -table.profile(n).distinct), default=None)
    return best if best is not None and evidence[best] >= 2 else None


def _evidence(table: Table, name: str, names: Sequence[str], targets: Floats) -> int:
    """Count the signs of a group. No single one is enough, since a category can show each."""
    codes = table.codes(name)
    rows = np.flatnonzero(codes >= 0)
    codes, targets = codes[rows], targets[rows]
    sizes = np.bincount(codes)
    if sizes[sizes > 1].sum() < 0.4 * table.rows or sizes.max() > 0.2 * len(rows):
        return 0
    effect = explained(targets, codes)
    if effect < max(LEAST_EFFECT, 3 * np.sqrt(2 * len(sizes)) / len(rows)):
        return 0
    is_named = NAMES_A_GROUP.search(name) is not None
    others = [other for other in names if other != name][:MOST_COLUMNS_COMPARED]
    is_panel = any(_numbers_the_visits(table, other, rows, codes) for other in others)
    is_number = table.profile(name).type == "number"
    if is_number and not is_named and not is_panel and _is_amount(codes, targets, effect):
        return 0
    # A column with more values than this one cannot be constant within it.
    coarser = (other for other in others if table.profile(other).distinct <= 1.2 * len(sizes))
    traits = [other for other in coarser if _is_constant_within(table.codes(other)[rows], codes)]
    if others and len(traits) == len(others) and effect > 0.999:
        return 0  # These rows are duplicates, which are kept together anyway.
    # A category has a parent or a second spelling, whereas a unit has measurements of its own.
    has_traits = any(table.profile(each).type in ("number", "datetime") for each in traits)
    is_contiguous = np.count_nonzero(np.diff(codes)) < 1.1 * len(sizes)
    # Categories are a few common ones and many rare ones, so they count as few groups here.
    effective = len(rows) ** 2 / (sizes @ sizes)
    is_many = effective >= max(MANY_GROUPS, 2 * np.sqrt(len(rows)), 0.3 * len(sizes))
    is_strong = effect > STRONG_EFFECT and (is_many or is_named)
    return sum(map(bool, (has_traits, is_contiguous, is_panel, is_many or is_named, is_strong)))


def _numbers_the_visits(table: Table, name: str, rows: Indices, codes: Indices) -> bool:
    """In a panel, another column such as the year has each of its few values once in a group."""
    count, most = table.profile(name).distinct, np.bincount(codes).max()
    if not 3 <= most <= count <= min(2 * most, codes.max()) or not is_whole(table, name):
        return False
    return len(np.unique(codes * (count + 1) + table.codes(name)[rows] + 1)) == len(codes)


def _is_amount(codes: Indices, targets: Floats, effect: float) -> bool:
    """Neighbouring amounts have similar targets, and neighbouring identifiers do not."""
    sizes = np.bincount(codes)
    means = np.column_stack([np.bincount(codes, each) / sizes for each in targets.T])
    by_range = explained(targets, bands(codes.astype(np.float64), 10)) / effect
    return correlation(means[1:], means[:-1]) > 0.35 or by_range > 0.25 + 25 / len(sizes)


def _is_constant_within(values: Indices, codes: Indices) -> bool:
    some = np.empty(codes.max() + 1, np.int64)
    some[codes] = values
    changes = np.count_nonzero(values != some[codes])
    by_chance = (len(codes) - len(some)) * (1 - np.bincount(values + 1).max() / len(values))
    return bool(changes < 0.02 * by_chance)
