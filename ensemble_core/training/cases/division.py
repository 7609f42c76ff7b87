"""The cases that a model serves. Each has its own features, held-out rows and ensemble.

Most tables have one case. Where rows repeat a customer or a series, the known ones may use their
own past, and the new ones get a model that never relied on it.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from ensemble_core.arrays import Indices
from ensemble_core.errors import Notice
from ensemble_core.features.training_set import TrainingSet, columns_of
from ensemble_core.report import CaseName
from ensemble_core.training.cases.views import ViewedData, view_data
from ensemble_core.training.planning.plan import Plan
from ensemble_core.validation.duplicates import Keys, duplicate_sets, fingerprints, keep_together
from ensemble_core.validation.splits import Splitter

# The second case gets this share of the time. A table seldom gains a series.
NEW_SERIES_SHARE, SECOND_SHARE = 0.1, 0.35
# `auto` learns rows that recur as a case of their own once they are this share of the table.
LEAST_RECURRING = 0.2


@dataclass(frozen=True)
class Case:
    name: CaseName | None  # It is None for a table with one case.
    viewed: ViewedData
    splitter: Splitter
    time_share: float = 1.0


@dataclass(frozen=True)
class Cases:
    """The main case is the one that most later rows will meet, and it gives the score."""

    main: Case
    notices: list[Notice]
    second: Case | None = None
    keys: Keys | None = None


def make_cases(plan: Plan, data: TrainingSet, prints: NDArray[np.uint64]) -> Cases:
    duplicates = duplicate_sets(data.x, data.y, data.features, prints)
    groups = plan.splitter.units
    units, notices = keep_together(groups, duplicates)
    new = replace(plan.splitter, units=units)
    if not plan.structure.keys:
        keys = Keys.fit(data.x, ())
        only = Case(None, view_data(plan, data, new, keys), new)
        return _with_recurring_rows(plan, Cases(only, notices), duplicates)
    rows = keep_together(np.arange(data.rows), duplicates)[0]
    known = replace(plan.splitter, units=rows, known_keys=groups)
    mostly_known = _share_known(known) >= 0.5
    columns = columns_of(data.features)
    if not set(plan.structure.keys) <= set(columns):
        # Requests will not name the key, so one model has to serve both cases.
        splitter = replace(known, known_keys=None) if mostly_known or not new.splits() else new
        splitter = new if plan.spec.validation.group and not plan.timeline else splitter
        return Cases(Case(None, view_data(plan, data, splitter), splitter), notices)
    keys = Keys.fit(data.x, [feature for key in plan.structure.keys for feature in columns[key]])
    cases = [
        Case("known", view_data(plan, data, known, keys), known),
        Case("new", view_data(plan, data, new, hidden=_identifying(plan, columns)), new),
    ]
    possible = [case for case in cases if case.splitter.splits()] or cases[:1]
    if len(possible) == 1:
        return Cases(replace(possible[0], name=None), notices)
    main, second = cases if mostly_known else reversed(cases)
    share = NEW_SERIES_SHARE if mostly_known and plan.structure.is_series else SECOND_SHARE
    return _sharing_time(Cases(main, notices, second, keys), share)


def _identifying(plan: Plan, columns: dict[str, Indices]) -> list[int]:
    """Of a key such as state and industry, a new series still has parts that are known."""
    keys = plan.structure.keys
    return columns[keys[0]].tolist() if len(keys) == 1 else []


def _share_known(known: Splitter) -> float:
    """Only time shows how often a later row has a known key. Without it, assume new ones."""
    if known.time is None:
        return 0.0
    counts = [
        sum(len(split.test) for split in splitter.splits())
        for splitter in (known, replace(known, known_keys=None))
    ]
    return counts[0] / max(counts[1], 1)


def _with_recurring_rows(plan: Plan, cases: Cases, duplicates: Indices | None) -> Cases:
    """The score keeps duplicates together. A row that does recur should still be recognised."""
    spec, new = plan.spec, cases.main
    if duplicates is None or plan.timeline or spec.method != "auto" or spec.max_latency_ms:
        return cases
    if spec.monotone:  # A change in one column would move a row from one ensemble to the other.
        return cases
    recurring = float(np.mean(np.bincount(duplicates)[duplicates] > 1))
    splitter = replace(plan.splitter, known_keys=duplicates)
    if recurring < LEAST_RECURRING or not splitter.splits():
        return cases
    data = replace(new.viewed.data, units=splitter.units)
    known = Case("known", replace(new.viewed, data=data), splitter)
    # Members never see the exposure and intervals do, so it must not decide a row's case.
    seen = np.flatnonzero([each.column != spec.exposure for each in data.features])
    keys = Keys(seen, np.unique(fingerprints(data.x.take(seen, axis=1))))
    both = Cases(replace(new, name="new"), cases.notices, known, keys)
    return _sharing_time(both, min(recurring, SECOND_SHARE))


def _sharing_time(cases: Cases, share: float) -> Cases:
    assert cases.second is not None
    main, second = (
        replace(cases.main, time_share=1 - share),
        replace(cases.second, time_share=share),
    )
    return replace(cases, main=main, second=second)
