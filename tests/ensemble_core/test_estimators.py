import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ensemble_core import EnsembleClassifier, EnsembleRegressor, Spec
from tests.ensemble_core.samples import QUICK, sample

EXPECTED_FAILURES = {
    "check_sample_weight_equivalence_on_dense_data": (
        "Folds and bootstrap samples draw rows, so a weight of 2 is not a row given twice."
    ),
}


@parametrize_with_checks(
    [
        estimator(**spec, n_jobs=1)
        for estimator in (EnsembleClassifier, EnsembleRegressor)
        for spec in ({"method": "bagging", "n_members": 10}, {"method": "blend", "members": QUICK})
    ],
    expected_failed_checks=lambda estimator: EXPECTED_FAILURES,
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_parameters_are_the_specs_fields_with_its_defaults():
    given = EnsembleRegressor().get_params()
    assert set(given) == set(Spec.model_fields) - {"target", "task", "unused_before"} | {"n_jobs"}
    assert Spec(target="y", **{k: v for k, v in given.items() if v is not None}) == Spec(target="y")


def test_pandas_and_polars_give_the_same_model():
    frame = sample("multiclass")
    x, y = frame.drop("y"), frame["y"]
    ours = [
        EnsembleClassifier("bagging").fit(*pair).predict_proba(pair[0])
        for pair in ((x, y), (x.to_pandas(), y.to_pandas()))
    ]
    assert (ours[0] == ours[1]).all()


@pytest.mark.parametrize("labels", [["10", "9", "b"], [7, -1, 3], ["NA", "no", "yes"]])
def test_a_pipeline_in_a_grid_search(labels):
    x, y = load_iris(return_X_y=True)
    y = np.array(labels)[y]
    pipeline = make_pipeline(StandardScaler(), EnsembleClassifier("bagging", n_members=10))
    grid = {"ensembleclassifier__learner": [{"learner": "tree", "min_leaf": 99}, "tree"]}
    search = GridSearchCV(pipeline, grid, cv=3).fit(x, y)
    assert search.best_index_ == 1 and search.best_score_ > 0.9
    assert (search.classes_[search.predict_proba(x).argmax(1)] == y).mean() > 0.95


@pytest.mark.parametrize(
    "labels",
    [
        ["3.1", "3.10", "3.9"],
        ["None", "NA", "1"],
        ["true", "false", "True"],
        ["1e3", "1000", "5"],
        ["a", "a ", ""],
    ],
)
def test_string_labels_are_never_retyped(labels):
    rows = [[0], [1], [2]]
    fitted = EnsembleClassifier("select", members=["tree"]).fit(rows * 30, labels * 30)
    assert fitted.predict(rows).tolist() == labels
    assert fitted.predict_proba(rows).sum(axis=1) == pytest.approx(1)
