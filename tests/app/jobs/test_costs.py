from typing import get_args

import polars as pl
import pytest

from ensemble_core import Spec, read_table, training
from ensemble_core.learners.single import Single
from foldstack.jobs.costs import cost_warnings
from foldstack.settings import Settings

LOO = {"kind": "loo"}
NAMES = [each.model_fields["learner"].default for each in get_args(Single)]


@pytest.fixture(scope="module")
def table():
    x = pl.int_range(5000, eager=True)
    return read_table(pl.DataFrame({"a": x % 71, "b": x % 13, "y": x % 97 / 3}))


def codes(table, memory_mb=None, **fields):
    spec = Spec(target="y", **fields)
    notices = cost_warnings(training.check(table, spec), spec, Settings(job_memory_mb=memory_mb))
    return [notice.code for notice in notices]


@pytest.mark.parametrize("name", sorted(set(NAMES) - {"column", "pocket", "text"}))
def test_an_ordinary_job_has_no_warning(table, name):
    assert codes(table, method="blend", members=[name]) == []
    assert codes(table, method="bagging", learner=name, n_members=10) == []


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, []),
        ({"method": "blend", "validation": LOO}, ["long_job"]),
        ({"method": "blend", "validation": LOO, "members": ["ridge"]}, []),
        ({"method": "bagging", "learner": "mlp", "n_members": 10_000}, ["long_job"]),
        ({"method": "bagging", "learner": "mlp", "n_members": 10_000, "time_limit": 60}, []),
        ({"method": "bagging", "n_members": 10_000, "memory_mb": 300}, ["large_job"]),
    ],
)
def test_a_costly_job_says_which_cost(table, fields, expected):
    assert codes(table, **fields) == expected


def test_memory_is_compared_with_the_machines_by_default(table):
    forest = {"learner": "forest", "n_trees": 10_000}
    assert "large_job" in codes(table, method="bagging", learner=forest, n_members=10_000)
