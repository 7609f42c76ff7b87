import numpy as np
import pytest

from ensemble_core.errors import InputError
from ensemble_core.learners.column.learner import ColumnLearner
from ensemble_core.learners.column.predictor import ColumnPredictor
from tests.ensemble_core.learners.sets import fit, training_set

FIRST = ColumnLearner(columns=("x0",))


def test_values_pass_through_and_a_gap_gets_the_mean_of_each_copy():
    data = training_set([1.5, np.nan, -3], [1, 2, 6])
    joined = ColumnPredictor.join([fit(FIRST, data, counts) for counts in ([1, 1, 0], [0, 1, 3])])
    assert joined.predict(data.x)[:, 0].tolist() == [1.5, 3.25, -3]
    assert joined.predict(data.x, range(1, 2))[1, 0] == 5


def test_a_lone_column_is_the_probability_of_the_chosen_class():
    data = training_set([0.25, 1, np.nan], [0, 1, 1], 2)
    assert fit(FIRST, data).predict(data.x).tolist() == [[0.75, 0.25], [0, 1], [0.375, 0.625]]
    assert fit(FIRST.for_class(0), data).predict(data.x)[0].tolist() == [0.25, 0.75]


def test_rounded_probabilities_are_made_to_sum_to_one():
    data = training_set([[0.33, 0.33, 0.33], [0, 0, 0], [0.2, 0.3, 0.5]], [0, 1, 2], 3)
    predicted = fit(ColumnLearner(columns=("x2", "x1", "x0")), data).predict(data.x)
    assert predicted == pytest.approx(np.array([[1 / 3] * 3, [1 / 3] * 3, [0.5, 0.3, 0.2]]))


def test_labels_become_the_probability_of_each_class():
    y = np.arange(300) % 3
    data = training_set((y + 1) % 3, y, 3, levels={0: 3})
    FIRST.check(data.outline)
    assert fit(FIRST, data).predict(data.x)[np.arange(300), y].min() > 0.9


def test_a_percentage_is_not_taken_for_a_probability():
    data = training_set([0.5, 85], [0, 1], 2)
    with pytest.raises(InputError, match="'x0' holds 85"):
        fit(FIRST, data).predict(data.x)


@pytest.mark.parametrize(
    ("columns", "classes", "message"),
    [
        (("x0", "x1"), 0, "one column for regression"),
        (("x0",), 3, "each of the 3 classes"),
        (("x2",), 0, "'x2' is a category"),
        (("absent",), 0, "'absent'"),
    ],
)
def test_columns_that_cannot_be_predictions_are_refused(columns, classes, message):
    data = training_set(np.zeros((3, 3)), [0, 1, 2], classes, levels={2: 2})
    with pytest.raises(InputError, match=message):
        ColumnLearner(columns=columns).check(data.outline)
