import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_core.validation.sampling import Bootstrap
from ensemble_core.validation.splits import Splitter


def splitter(kind, units, **fields):
    return Splitter(
        kind, **{"folds": 5, "fraction": 0.2, "seed": 0, "strata": None, **fields}, units=units
    )


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    st.sampled_from(["holdout", "kfold", "loo", "bootstrap", "time", "own"]),
    st.integers(2, 80),
    st.integers(0, 10**6),
)
def test_no_unit_and_no_future_is_on_both_sides(kind, rows, seed):
    rng = np.random.default_rng(seed)
    units, strata = rng.integers(rows, size=rows), rng.integers(3, size=rows).astype(float)
    time = rng.integers(12, size=rows).astype(float) if kind == "time" else None
    own = rng.integers(3, size=rows) if kind == "own" else None
    rules = splitter(
        "kfold" if kind == "own" else kind, units, strata=strata, time=time, own_folds=own
    )
    for split in rules.splits():
        train = split.counts() > 0
        assert train.any() and len(split.test)
        assert not set(units[train]) & set(units[split.test])
        assert time is None or time[train].max() < time[split.test].min()
    for split in rules.cross_fitting(np.arange(rows)):
        assert not set(units[split.counts() > 0]) & set(units[split.test])


def test_folds_and_holdouts_are_stratified():
    strata = (np.arange(1000) < 50).astype(float)
    for kind in ("kfold", "holdout"):
        for split in splitter(kind, np.arange(1000), strata=strata).splits():
            assert (len(split.test), strata[split.test].sum()) == (200, 10)


def test_the_combiner_is_cross_fitted_forward_too():
    time = np.random.default_rng(0).permutation(200).astype(float)
    splits = splitter("time", np.arange(200), time=time).cross_fitting(np.arange(200))
    assert len(splits) > 3
    assert all(time[s.counts() > 0].max() < time[s.test].min() for s in splits)


def test_a_bootstrap_draws_whole_groups_from_the_given_rows():
    units = np.repeat(np.arange(50), 3)
    counts = Bootstrap(units, (units < 40).astype(float), 0.5).draw(1).reshape(50, 3)
    assert (counts == counts[:, :1]).all() and counts[:, 0].sum() == 20 and not counts[40:].any()


def test_known_keys_score_the_same_rows_under_every_seed():
    keys = np.random.default_rng(0).integers(60, size=100)
    for seed in range(3):
        splits = splitter("kfold", np.arange(100), known_keys=keys, seed=seed).splits()
        scored = np.sort(np.concatenate([split.test for split in splits]))
        assert scored.tolist() == np.flatnonzero(np.bincount(keys)[keys] > 1).tolist()
