import numpy as np
import pytest

from ensemble_core.learners.boosting.booster import BoosterInputs
from ensemble_core.learners.boosting.derived_features import NumericFeatures, OutOfFoldEncoder
from ensemble_core.learners.boosting.learner import Boosting
from ensemble_core.learners.boosting.objectives import choose_objective
from ensemble_core.learners.boosting.predictor import DerivedFeatures
from tests.ensemble_core.learners.boosting.sets import everything, mixed_set, training_set, watching


def watched_error(data, **parameters):
    sample = watching(data)
    return Boosting(learning_rate=0.2, **parameters).fit(data, sample).curve.min() / len(
        sample.watch
    )


def encoded(data, group):
    inputs = BoosterInputs(data, np.arange(data.rows), np.arange(len(data.features)))
    objective = choose_objective(data.y, data.weight, 0, log_scale=False)
    (derived,) = OutOfFoldEncoder(inputs, objective, everything(data)).encode(group)
    at_prediction = BoosterInputs(data, inputs.rows, inputs.features, [derived]).matrix(
        inputs.rows
    )[:, -1]
    return derived.out_of_fold, at_prediction


def test_combinations_give_the_codes_of_their_values():
    x = np.random.default_rng(0).normal(size=(300, 6)) * [1, 2, 50, 1, 1, 1]
    x[:20, 0], x[10:30, 2] = np.nan, 0
    numbers = NumericFeatures(x, [2, 0, 1, 5])
    with np.errstate(all="ignore"):
        combinations = [
            *numbers.of_pair(1, 0),
            *numbers.of_pair(1, 2),
            *numbers.projections(x.T[3:4]),
        ]
    definitions = DerivedFeatures.join([each.as_input().definition for each in combinations])
    found = definitions.extend(x, np.zeros((6, 300), np.uint8))[6:]
    for each, edges, codes in zip(combinations, definitions.edges, found, strict=True):
        expected = np.where(np.isnan(each.values), 0, 1 + np.searchsorted(edges, each.values))
        np.testing.assert_array_equal(codes, expected)


@pytest.mark.parametrize("group", [(3,), (4,), (5,), (6,), (4, 5)])
def test_an_encoding_rises_with_the_smoothed_mean_of_its_cell(group):
    data = mixed_set()
    _, cells = np.unique(np.nan_to_num(data.x[:, group], nan=-99), axis=0, return_inverse=True)
    means = (np.bincount(cells, data.y - data.y.mean()) / (np.bincount(cells) + 10))[cells]
    codes = encoded(data, group)[1][np.argsort(means)]
    assert (np.diff(codes) >= 0).all()
    assert codes[0] < codes[-1]


def test_a_training_row_is_encoded_without_its_own_unit():
    unit = np.arange(3000) // 10
    y = np.random.default_rng(0).normal(size=300)[unit]
    trained_on, _ = encoded(training_set(unit[:, None], y, [300], units=unit), (0,))
    assert len(set(trained_on)) == 1
    trained_on, _ = encoded(training_set(unit[:, None], y, [300]), (0,))
    assert np.corrcoef(trained_on, y)[0, 1] > 0.9


def test_levels_beyond_the_bins_are_learned_by_default():
    rng = np.random.default_rng(0)
    level = rng.integers(1000, size=12_000)
    assert watched_error(training_set(level[:, None], rng.normal(size=1000)[level], [1000])) < 0.15


def test_a_difference_is_found():
    x = np.random.default_rng(0).normal(size=(1500, 4))
    data = training_set(x, x[:, 1] > x[:, 2])
    assert watched_error(data, made_features=True) < 0.5 * watched_error(data)


def test_a_pair_of_categories_is_found():
    rng = np.random.default_rng(0)
    x = rng.integers(20, size=(4000, 2))
    data = training_set(x, rng.normal(size=(20, 20))[x[:, 0], x[:, 1]], [20, 20])
    assert watched_error(data, made_features=True, leaves=3) < 0.3 * watched_error(data, leaves=3)


@pytest.mark.filterwarnings("error")
def test_projections_survive_awkward_columns():
    x = np.random.default_rng(0).normal(size=(600, 30))
    y = x[:, 3:].sum(axis=1)
    x[:, 0], x[:, 1], x[:, 2] = np.nan, 7, 1e307 * x[:, 2]
    data = training_set(x, y)
    original = watched_error(data, max_features=1)
    assert watched_error(data, max_features=1, made_features=True) < 0.3 * original
