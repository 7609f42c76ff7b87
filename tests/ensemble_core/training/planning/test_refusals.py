import numpy as np
import polars as pl
import pytest

from ensemble_core import Spec, read_table
from ensemble_core.training import check
from tests.ensemble_core.samples import sample

TABLE = read_table(
    sample("regression", 40).with_columns(
        label=pl.col("y") > 0, same=1.5, hole=np.r_[np.nan, np.ones(39)], none=pl.lit(None, float)
    )
)
BLEND, BAG = {"method": "blend"}, {"method": "bagging"}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"target": "price"}, "price"),
        ({"target": "same"}, "same"),
        ({"target": "none"}, "none"),
        ({"target": "kind", "task": "regression"}, "kind"),
        ({"ignore": ["nope"]}, "nope"),
        ({"ignore": ["y"]}, "is the target"),
        ({"ignore": ["a", "b", "kind", "label", "hole"]}, "No column is left"),
        ({"weight": "a"}, "below zero"),
        ({"weight": "hole"}, "no value in 1 rows"),
        ({"task": "regression", "metric": "f1"}, "does not apply"),
        ({"target": "label", "positive": "maybe"}, "maybe"),
        ({"target": "label", "validation": {"kind": "loo"}}, "roc_auc"),
        ({"validation": {"folds": 41}}, "40 rows"),
        ({"validation": {"folds": 4, "group": "kind"}}, "3 groups"),
        ({"validation": {"time": "same"}}, "does not divide"),
        ({"validation": {"kind": "time"}}, "needs 'time'"),
        ({"validation": {"kind": "kfold", "time": "a"}}, "future"),
        ({"n_members": 5}, "needs method 'bagging'"),
        ({**BAG, "learner": "pocket"}, "pocket"),
        ({**BAG, "vote": "hard"}, "needs classes"),
        ({**BAG, "samples": [[0, 40]]}, "row 40"),
        ({**BAG, "sample_size": 10**9}, "sample_size"),
        ({**BLEND, "members": [{"learner": "tree", "features": ["y"]}]}, "is the target"),
        ({**BLEND, "members": [{"learner": "tree", "name": "t"}] * 2}, "'t' is taken"),
        ({**BLEND, "members": [{"learner": "bagging", "base": "pocket"}]}, "pocket"),
        ({"method": "stack", "meta": "pocket"}, "pocket"),
    ],
)
def test_what_cannot_work_is_refused_before_training(spec, words):
    with pytest.raises(ValueError, match=words):
        check(TABLE, Spec(**{"target": "y", **spec}))
