import pickle

import numpy as np
import polars as pl
import pytest

from ensemble_core.stored import to_stored
from ensemble_core.training import leaf_size
from tests.ensemble_core.samples import fit

ROWS = 100_000


def bag_bytes(noise, learner="tree"):
    rng = np.random.default_rng(0)
    x = rng.random((ROWS, 4))
    frame = pl.DataFrame(x).with_columns(y=np.sin(6 * x).sum(1) + noise * rng.normal(size=ROWS))
    return fit(
        frame, method="bagging", n_members=4, learner=learner
    ).ensemble.predictor.words.nbytes


def test_a_bag_within_the_limit_has_full_trees():
    assert bag_bytes(noise=1) == pytest.approx(4 * 12 * 0.632 * ROWS, rel=0.02)


def test_leaves_grow_only_where_that_costs_no_accuracy_and_was_not_ruled_out(monkeypatch):
    monkeypatch.setattr(leaf_size, "BAG_BYTES", 400_000)
    assert 200_000 < bag_bytes(noise=1) <= 400_000
    assert bag_bytes(noise=0) > 1_000_000
    assert bag_bytes(noise=1, learner={"learner": "tree", "min_leaf": 1}) > 2_500_000


def test_the_leaves_of_a_bag_on_series_grow_too(monkeypatch):
    rng = np.random.default_rng(0)
    shop, day = np.divmod(np.arange(3000), 100)
    frame = pl.DataFrame(
        {
            "day": np.datetime64("2024-01-01") + day,
            "shop": [f"s{each}" for each in shop],
            "y": (10 + shop) * rng.uniform(0.5, 1.5, len(day)),
        }
    )

    def size():
        validation = {"time": "day", "group": "shop"}
        model = fit(frame, method="bagging", n_members=4, validation=validation)
        assert model.report.members[0].name.startswith("tree_by_level")
        return len(pickle.dumps(to_stored(model.ensemble)))

    full = size()
    for name, value in {"FEWEST_ROWS": 0, "FEWEST_LEFT_OUT": 100, "BAG_BYTES": 10_000}.items():
        monkeypatch.setattr(leaf_size, name, value)
    assert size() < 0.7 * full
