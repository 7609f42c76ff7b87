import numpy as np
import pytest

from ensemble_core import Spec
from ensemble_core.errors import InputError


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"method": "guess"}, "'method' cannot be 'guess'"),
        ({"n_members": 5}, "'n_members' needs method 'bagging'"),
        ({"validation": {"folds": 1}}, "'validation.folds' cannot be 1"),
        ({"sede": 1}, "'sede' is not a known field"),
    ],
)
def test_a_bad_spec_raises_input_error(fields, cause):
    with pytest.raises(InputError, match=cause):
        Spec(target="y", **fields)


@pytest.mark.parametrize(("size", "meant"), [(np.int64(10), "10"), (np.float32(10), "10.0")])
def test_numpy_numbers_keep_their_kind(size, meant):
    assert repr(Spec(target="y", method="bagging", sample_size=size).sample_size) == meant
