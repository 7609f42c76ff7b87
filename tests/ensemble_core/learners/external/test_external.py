import joblib
import numpy as np
import polars as pl
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import QuantileTransformer, StandardScaler
from sklearn.svm import SVC, SVR

from ensemble_core import (
    EnsembleClassifier,
    EnsembleRegressor,
    InputError,
    ModelFileError,
    Spec,
    load,
)
from ensemble_core.learners.base import Sample
from ensemble_core.learners.external.learner import as_external
from tests.ensemble_core.learners.sets import awkward
from tests.ensemble_core.samples import fit, sample

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X = np.random.default_rng(0).uniform(-3, 3, (300, 2))
Y = np.sin(X).sum(axis=1)
CLASSES = np.array(["low", "mid", "high"])[np.digitize(Y, [-0.5, 0.5])]


def test_a_lone_member_predicts_as_the_estimator_does():
    given = SVR(C=3)
    fitted = EnsembleRegressor("select", members=[given]).fit(X, Y)
    assert not hasattr(given, "support_") and fitted.report_.members[0].name == "SVR"
    assert fitted.predict(X) == pytest.approx(SVR(C=3).fit(X, Y).predict(X))


@pytest.mark.parametrize(
    "fields",
    [
        {"method": "bagging", "learner": KNeighborsRegressor(), "n_members": 8},
        {"method": "blend", "members": [{"learner": "bagging", "base": SVR(), "n_members": 2}]},
        {"method": "stack", "members": [SVR(), "linear"], "meta": LinearRegression()},
        {"method": "auto", "members": [{"learner": SVR(), "name": "mine"}], "time_limit": 3},
    ],
    ids=lambda fields: fields["method"],
)
def test_an_estimator_fills_any_place_for_a_learner(fields):
    fitted = EnsembleRegressor(**fields).fit(X, Y)
    assert fitted.score(X, Y) > 0.9
    assert fields["method"] != "auto" or fitted.report_.members[0].name == "mine"


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_classifiers_get_categories_and_gaps_as_plain_numbers(task):
    frame = sample(task).with_columns(a=pl.when(pl.int_range(pl.len()) % 9 > 0).then("a"))
    members = [make_pipeline(StandardScaler(), SVC()), LogisticRegression()]
    model = fit(frame, method="stack", members=members, meta=LogisticRegression())
    assert (model.report.score > model.report.baseline) == model.report.higher_is_better
    assert model.predict_proba(frame).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("seen", [[2], [1, 3]])
def test_a_sample_may_lack_classes(seen):
    data = awkward(4)
    counts = np.isin(data.y, seen).astype(float)
    learner = as_external(make_pipeline(QuantileTransformer(n_quantiles=10), SVC()))
    predicted = learner.fit(data, Sample(counts, 0)).predictor.predict(data.x)
    assert predicted[:, seen].sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("estimator", [LinearRegression(), make_pipeline(LinearRegression())])
def test_weights_count_whether_or_not_fit_takes_them(estimator):
    is_true = np.arange(len(X)) % 2 == 0
    y, weight = np.where(is_true, X[:, 0], -X[:, 0]), np.where(is_true, 1, 1e-6)
    fitted = EnsembleRegressor("select", members=[estimator]).fit(X, y, sample_weight=weight)
    assert fitted.predict(X) == pytest.approx(X[:, 0], abs=0.01)


def test_an_estimator_follows_a_quantile():
    y = X[:, 0] + np.random.default_rng(1).normal(size=len(X))
    fitted = EnsembleRegressor("select", members=[LinearRegression()], quantile=0.9).fit(X, y)
    assert np.mean(y <= fitted.predict(X)) == pytest.approx(0.9, abs=0.06)


def test_the_jobs_seed_decides_an_unseeded_estimator():
    first, again, other = (
        EnsembleRegressor("select", members=[ExtraTreesRegressor(3)], seed=seed)
        .fit(X, Y)
        .predict(-X)
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_its_file_is_marked_and_loads_only_when_code_is_allowed(tmp_path, api):
    fitted, path = EnsembleRegressor("select", members=[SVR()]).fit(X, Y), tmp_path / "model"
    fitted.model_.save(path)
    assert np.array_equal(load(path, allow_code=True).predict(X), fitted.predict(X))
    contents = joblib.load(path)
    assert contents["holds_code"]
    joblib.dump(contents | {"holds_code": False}, tmp_path / "unmarked")
    for file in (path, tmp_path / "unmarked"):
        with pytest.raises(ModelFileError, match="allow_code"):
            load(file)
        response = api.http.post("/models?name=own", content=file.read_bytes())
        assert response.status_code == 422 and "own estimators" in response.text


def test_what_cannot_work_is_refused():
    with pytest.raises(InputError, match="SVC is a classifier"):
        EnsembleRegressor("blend", members=[SVC()]).fit(X, Y)
    with pytest.raises(InputError, match="cannot promise"):
        fit(sample("regression"), members=[SVR()], monotone={"a": "increasing"})
    with pytest.raises(InputError, match="not its class"):
        EnsembleRegressor("blend", members=[SVR]).fit(X, Y)
    for named in ("SVR", {"learner": "SVR", "estimator": "sklearn.svm.SVR"}):
        with pytest.raises(InputError):
            Spec(target="y", members=[named])


@pytest.mark.parametrize(
    ("package", "prefix", "options"),
    [
        ("xgboost", "XGB", {}),
        ("catboost", "CatBoost", {"verbose": 0, "allow_writing_files": False}),
    ],
)
def test_other_libraries_estimators(package, prefix, options, tmp_path):
    library, options = pytest.importorskip(package), options | {"n_estimators": 20}
    regressor, classifier = (
        getattr(library, prefix + kind)(**options) for kind in ("Regressor", "Classifier")
    )
    bag = EnsembleRegressor("bagging", learner=regressor, n_members=3).fit(X, Y)
    stack = EnsembleClassifier("stack", members=[classifier, "linear"], meta=classifier)
    assert bag.score(X, Y) > 0.8 and stack.fit(X, CLASSES).score(X, CLASSES) > 0.8
    bag.model_.save(tmp_path / "bag")
    assert load(tmp_path / "bag", allow_code=True).predict(X) == pytest.approx(bag.predict(X))
    with pytest.raises(InputError, match="regressor"):
        EnsembleClassifier("blend", members=[regressor]).fit(X, CLASSES)
