"""Finding a column that repeats a person or another unit, as opposed to a category."""

import re
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from ensemble_core.arrays import Floats, Indices
from ensemble_core.structure.columns import (
    bands,
    can_be_key,
    correlation,
    explained,
)
from ensemble_core.tables import Column, Table

FEWEST_GROUPS = 10
# With this many groups of similar size, a column is hardly a list of categories.
MANY_GROUPS = 50
# These are shares of the target's variance that lie between groups.
LEAST_EFFECT, STRONG_EFFECT = 0.05, 0.3
MOST_COLUMNS_COMPARED = 40
NAMES_A_GROUP = re.compile(
    r"(?i:(^|[\W_])(id|key|customer|client|user|patient|subject|person|account|device|household)"
    r"[\W_]*(id|no|number)?$)|[a-z]I[dD]$|^(?i:id)([\W_]|code)"
)


def find_group(table: Table, names: Sequence[str], targets: Floats) -> str | None:
    """Return the likeliest such column. Of two that are equally likely, the coarser one wins."""
    search = _GroupSearch(table, names, targets)
    likely = [name for name in names if table.profile(name).distinct >= FEWEST_GROUPS]
    signs = {name: search.count_signs(name) for name in likely if can_be_key(table, name)}
    best = max(signs, key=lambda name: (signs[name], -table.profile(name).distinct), default=None)
    return best if best is not None and signs[best] >= 2 else None


class _GroupSearch:
    def __init__(self, table: Table, names: Sequence[str], targets: Floats) -> None:
        self.table, self.targets = table, targets
        self.columns = [table.profile(name) for name in names[:MOST_COLUMNS_COMPARED]]
        self.codes = cache(table.codes)

    def count_signs(self, name: str) -> int:
        """No single sign is enough, since a category can show each. The quick ones come first."""
        rows = np.flatnonzero(self.codes(name) >= 0)
        codes, targets = self.codes(name)[rows], self.targets[rows]
        sizes = np.bincount(codes)
        if sizes[sizes > 1].sum() < 0.4 * self.table.rows or sizes.max() > 0.2 * len(rows):
            return 0
        others = [column for column in self.columns if column.name != name]
        is_named = NAMES_A_GROUP.search(name) is not None
        is_contiguous = np.count_nonzero(np.diff(codes)) < 1.1 * len(sizes)
        # Categories are a few common ones and many rare ones, so they count as few groups here.
        effective = len(rows) ** 2 / (sizes @ sizes)
        is_many = effective >= max(MANY_GROUPS, 2 * np.sqrt(len(rows)), 0.3 * len(sizes))
        is_panel = any(self._numbers_the_visits(each, rows, codes, sizes) for each in others)
        if not (is_named or is_contiguous or is_many or is_panel):
            return 0
        effect = explained(targets, codes)
        is_number = self.table.profile(name).type == "number"
        if is_number and not is_named and not is_panel and _is_amount(codes, targets, effect):
            return 0
        effect = max(effect, explained(self._unexplained[rows], codes))
        if effect < max(LEAST_EFFECT, 3 * np.sqrt(2 * len(sizes)) / len(rows)):
            return 0
        traits = [
            each
            for each in others
            if each.distinct <= 1.2 * len(sizes)
            and _is_constant_within(self.codes(each.name)[rows], codes)
        ]
        if others and len(traits) == len(others) and effect > 0.999:
            return 0  # These rows are duplicates, which are kept together anyway.
        # A category has a parent or a second spelling, whereas a unit has measurements of its own.
        has_traits = any(each.type in ("number", "datetime") for each in traits)
        is_strong = effect > STRONG_EFFECT and (is_many or is_named)
        return sum(map(bool, (has_traits, is_contiguous, is_panel, is_many or is_named, is_strong)))

    def _numbers_the_visits(
        self, column: Column, rows: Indices, codes: Indices, sizes: Indices
    ) -> bool:
        """Check for a column, such as the year, whose few values each occur once in a group."""
        count, most = column.distinct, sizes.max()
        if column.type != "number" or not 3 <= most <= count <= min(2 * most, len(sizes) - 1):
            return False
        visits = np.sort(codes * (count + 1) + self.codes(column.name)[rows] + 1)
        return bool(np.diff(visits).all())

    @cached_property
    def _unexplained(self) -> Floats:
        """Take out the numbers' linear effects, since a strong one would hide that of a group."""
        numbers = [self.table.numbers(c.name) for c in self.columns if c.type == "number"]
        x = np.nan_to_num(np.column_stack([np.ones(self.table.rows), *numbers]))
        x /= np.maximum(np.abs(x).max(0), 1e-300)
        return self.targets - x @ np.linalg.lstsq(x.T @ x, x.T @ self.targets)[0]


def _is_amount(codes: Indices, targets: Floats, effect: float) -> bool:
    """Neighbouring amounts have similar targets, and neighbouring identifiers do not."""
    sizes = np.bincount(codes)
    means = np.column_stack([np.bincount(codes, each) / sizes for each in targets.T])
    by_range = explained(targets, bands(codes.astype(np.float64), 10)) / max(effect, 1e-3)
    return correlation(means[1:], means[:-1]) > 0.35 or by_range > 0.25 + 25 / len(sizes)


def _is_constant_within(values: Indices, codes: Indices) -> bool:
    some = np.empty(codes.max() + 1, np.int64)
    some[codes] = values
    changes = np.count_nonzero(values != some[codes])
    by_chance = (len(codes) - len(some)) * (1 - np.bincount(values + 1).max() / len(values))
    return bool(changes < 0.02 * by_chance)
