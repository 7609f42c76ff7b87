"""scikit-learn estimators whose parameters are the spec's fields."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ensemble_core.arrays import Floats, Task
from ensemble_core.spec import Spec
from ensemble_core.tables import read_cells, read_table
from ensemble_core.tables.values.text import to_text
from ensemble_core.threads import available
from ensemble_core.training import train


class _Ensemble(BaseEstimator):
    _task: ClassVar[Task]

    def __init__(
        self,
        method: str = "auto",
        *,
        positive: Any = None,
        metric: str | None = None,
        quantile: float | None = None,
        exposure: str | None = None,
        monotone: Mapping[str, str] | None = None,
        costs: Mapping[str, float] | None = None,
        ignore: Sequence[str] = (),
        categorical: Sequence[str] = (),
        weight: str | None = None,
        validation: Any = None,
        horizon: int | str | None = None,
        time_limit: float | None = None,
        seed: int = 0,
        bias_variance: bool = False,
        truth: str | None = None,
        max_latency_ms: float | None = None,
        learner: Any = None,
        n_members: int = 100,
        sample_size: float | None = None,
        samples: Sequence[Sequence[int]] | None = None,
        vote: str = "soft",
        members: Sequence[Any] | None = None,
        weights: str = "convex",
        meta: Any = None,
        refit: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, and wants each kept as given.
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @property
    def _threads(self) -> int:
        """Use all cores by default. As in scikit-learn, -1 means all and -2 all but one."""
        jobs = vars(self)["n_jobs"] or -1
        return jobs if jobs > 0 else max(1, available() + 1 + jobs)

    def _validated(self, X: Any, reset: bool) -> Any:
        if not hasattr(X, "columns"):
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        return X

    def _fit(self, X: Any, y: np.ndarray, name: object, sample_weight: Any) -> None:
        cells = read_cells(self._validated(X, reset=True))
        check_consistent_length(cells.frame, y, sample_weight)
        self._columns = cells.frame.columns
        given = {
            k: v for k, v in self.get_params(deep=False).items() if v is not None and k != "n_jobs"
        }
        target = self._spare_name(name if isinstance(name, str) and name else "target")
        added = [read_cells(y[:, None]).frame.to_series().alias(target)]
        if sample_weight is not None:
            if "weight" in given:
                raise ValueError("Give `weight` or `sample_weight`, not both.")
            given["weight"] = self._spare_name("sample_weight")
            added.append(pl.Series(given["weight"], column_or_1d(sample_weight, dtype=np.float64)))
        spec = Spec(target=target, task=self._task, **given)
        types = dict(cells.types)
        if added[0].dtype == pl.String:
            types[target] = "category"
        table = read_table(replace(cells, frame=cells.frame.hstack(added), types=types))
        self.model_ = train(table, spec, threads=self._threads).model
        self.report_ = self.model_.report

    def _spare_name(self, name: str) -> str:
        return self._spare_name(f"{name}_") if name in self._columns else name

    def _outputs(self, X: Any) -> Floats:
        check_is_fitted(self, "model_")
        X = self._validated(X, reset=False)
        if list(getattr(X, "columns", ())) != self._columns:
            frame = read_cells(X).frame
            X = frame.rename(dict(zip(frame.columns, self._columns, strict=True)))
        x = self.model_.features_of(X)
        return self.model_.outputs(x, self._threads)


def _targets(y: Any, dtype: str | None) -> np.ndarray:
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    values = check_array(y, ensure_2d=False, dtype=dtype, input_name="y")
    targets: np.ndarray = column_or_1d(values, warn=True)
    return targets


def _distinct_names(classes: np.ndarray) -> np.ndarray:
    """Quote the labels if a table would take one for missing, or "a" and "a " for the same."""
    texts = set(map(to_text, classes.tolist())) - {""}
    return classes if len(texts) == len(classes) else np.array(list(map(ascii, classes.tolist())))


class EnsembleClassifier(ClassifierMixin, _Ensemble):
    """An ensemble for classes. After `fit`, `report_` describes it and `model_` can be saved."""

    _task = "classification"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        labels = _targets(y, None)
        check_classification_targets(labels)
        classes, codes = np.unique(labels, return_inverse=True)
        names = _distinct_names(classes)
        self._fit(X, names[codes], getattr(y, "name", None), sample_weight)
        self.classes_ = classes
        self._order = np.array([self.model_.target.position(name) for name in names.tolist()])
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self._outputs(X)[:, self._order]

    def predict(self, X: Any) -> np.ndarray:
        outputs = self._outputs(X)
        labels: np.ndarray = self.classes_[self._order.argsort()]
        return labels[self.model_.decision.labels(outputs)]


class EnsembleRegressor(RegressorMixin, _Ensemble):
    """An ensemble for amounts. After `fit`, `report_` describes it and `model_` can be saved."""

    _task = "regression"

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._fit(X, _targets(y, "numeric"), getattr(y, "name", None), sample_weight)
        return self

    def predict(self, X: Any) -> Floats:
        return self._outputs(X)[:, 0]
