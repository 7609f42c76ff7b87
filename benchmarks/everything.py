"""Every format, learner, method and prediction option, beside the obvious way to do the same.

    python -m benchmarks.everything [--size large] [--only formats learners ...]

A ratio is our time divided by the peer's, so less is better. Both sides grow few trees and rounds
to keep the run to minutes. Learners, methods and options get one thread on both sides. Readers,
`auto` and the service get every core. scikit-learn's OpenMP always gets one thread, since on a busy
machine more threads were thirty times slower.
"""

import argparse
import gzip
import io
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree
from sklearn.base import BaseEstimator, clone
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from threadpoolctl import threadpool_limits

from benchmarks import everything_page, everything_served
from benchmarks.everything_cases import (
    DEPTH,
    FOLDS,
    MEMBERS,
    ROUNDS,
    SIZES,
    TREES,
    Case,
    compare,
    orders,
    start_table,
    timed,
)
from ensemble_core import Model, Options, Spec, read_cells, read_table, train, training
from ensemble_core.features.schema import Schema
from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.registry import LEARNERS
from ensemble_core.model.explain import TRIALS_A_ROW

MOST_SHEET_CELLS = 100_000  # writing more takes openpyxl longer than all the timings
MOST_PREDICTED = 10_000
AUTO_SECONDS = 5.0


def saved(write: Callable[[io.BytesIO], object]) -> bytes:
    write(file := io.BytesIO())
    return file.getvalue()


def files(frame: pl.DataFrame) -> Iterator[tuple[str, bytes, str, Callable]]:
    """A format, the table in it, and the obvious reader."""
    csv = saved(frame.write_csv)
    typed = partial(pl.read_csv, try_parse_dates=True)
    yield "CSV", csv, "polars", typed
    yield "CSV, gzip", gzip.compress(csv, 1), "polars", typed
    european = {"separator": ";", "decimal_comma": True}
    commas = saved(partial(frame.write_csv, **european))
    yield "CSV, decimal commas", commas, "polars", partial(typed, **european)
    yield "Parquet", saved(frame.write_parquet), "polars", pl.read_parquet
    yield "JSON Lines", saved(frame.write_ndjson), "polars", pl.read_ndjson
    yield "JSON", saved(frame.write_json), "polars", pl.read_json
    sheet = frame.head(MOST_SHEET_CELLS // frame.width).to_pandas()
    workbook = saved(partial(sheet.to_excel, index=False))
    calamine = partial(pd.read_excel, engine="calamine")
    yield f"xlsx, {len(sheet):,} rows", workbook, "pandas, calamine", calamine


def profile(content: bytes) -> None:
    read_table(content).describe()


def peer_profile(read: Callable, content: bytes) -> None:
    """An upload also counts each column's distinct values, so the peer does too."""
    frame = read(io.BytesIO(content))
    frame.nunique() if isinstance(frame, pd.DataFrame) else frame.select(pl.all().n_unique())


def formats(cases: list[Case]) -> None:
    start_table("Formats: read, type and count distinct values")
    rows = max(case.rows for case in cases)
    texts = orders(rows)
    frames = {f"{c.rows:,} by {c.columns:,}": c.frame for c in cases if c.classes <= 2}
    for table, frame in (frames | {f"{rows:,} orders, mostly text": texts}).items():
        for name, content, peer, read in files(frame):
            compare(
                table, name, partial(profile, content), peer, partial(peer_profile, read, content)
            )
    notes = read_table(texts.head(100_000))
    compare(
        f"{notes.rows:,} notes",
        "words as features",
        lambda: Schema.fit(notes, ["note"]).encode_table(notes),
        "CountVectorizer",
        lambda: CountVectorizer(max_features=500).fit_transform(texts["note"][: notes.rows]),
    )


def equivalents(case: Case) -> Iterator[tuple[str, dict, BaseEstimator | None]]:
    """A learner, its parameters, and the nearest estimator if that ends in reasonable time."""
    either, members, is_small = case.either, case.members(), case.x.size <= 500_000
    linear = either(linear_model.LogisticRegression, linear_model.LinearRegression)
    yield "linear", {}, linear
    yield "ridge", {"alpha": 1}, members["ridge"]
    if case.columns < 100:
        yield "polynomial", {}, make_pipeline(PolynomialFeatures(), clone(linear))
    if case.classes:
        yield "pocket", {}, linear_model.Perceptron()
    yield "tree", {"max_depth": DEPTH}, members["tree"]
    trees, depth = TREES if is_small else 1, {"max_depth": DEPTH}
    forests = {
        "forest": (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
        "extra_trees": (ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
    }
    for name, kinds in forests.items():
        peer = either(*kinds, n_estimators=trees, max_features=0.5, **depth)
        yield name, {"n_trees": trees, **depth}, peer
    yield "bagging", {"n_members": trees, "base": MEMBERS[1]}, bag(case, trees)
    yield "boosting", {"rounds": ROUNDS, "max_features": 1.0}, members["boosting"]
    networks = (neural_network.MLPClassifier, neural_network.MLPRegressor)
    epochs = 5 if case.rows < 100_000 else 1
    peer = either(*networks, hidden_layer_sizes=(128, 128), max_iter=epochs)
    yield "mlp", {"epochs": epochs}, peer
    nearest = (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor)
    yield "knn", {}, either(*nearest, n_neighbors=15, weights="distance")
    ridge = either(linear_model.RidgeClassifier, linear_model.Ridge)
    exact = either(svm.SVC, svm.SVR)
    sketched = make_pipeline(Nystroem(n_components=800), ridge)
    yield "kernel", {}, exact if case.rows <= 2_000 else sketched if case.rows <= 50_000 else None


def bag(case: Case, members: int, **parameters: object) -> BaseEstimator:
    base = case.either(tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, max_depth=DEPTH)
    kinds = (ensemble.BaggingClassifier, ensemble.BaggingRegressor)
    return case.either(*kinds, estimator=base, n_estimators=members, **parameters)


def compare_learner(case: Case, name: str, parameters: dict, peer: BaseEstimator | None) -> None:
    learner, ones, fits = LEARNERS[name](**parameters), np.ones(case.rows), []
    features = tuple(Feature(column, column) for column in case.frame.columns[:-1])

    def fit() -> None:
        y, units = case.y.astype(np.float64), np.arange(case.rows)
        data = TrainingSet(case.x, y, ones, units, features, case.classes)
        fits[:] = [learner.fit(data, Sample(ones, seed=0))]

    steps = [step for _, step in getattr(peer, "steps", [("", peer)])]
    beside = "a kernel machine" if peer is None else " + ".join(type(s).__name__ for s in steps)
    has_peer, x = peer is not None, case.x[:MOST_PREDICTED]
    theirs = partial(peer.fit, case.x, case.y) if has_peer else None
    compare(case, f"{name}: fit", fit, beside, theirs)
    theirs = partial(getattr(peer, "predict_proba", peer.predict), x) if has_peer else None
    compare(case, f"{name}: predict", partial(fits[0].predictor.predict, x), beside, theirs)


def learners(cases: list[Case]) -> None:
    start_table(f"Learners: fit, and predict up to {MOST_PREDICTED:,} rows, on one thread")
    for case in cases:
        for name, parameters, peer in equivalents(case):
            compare_learner(case, name, parameters, peer)


def trained(case: Case, threads: int | None = 1, **fields: object) -> Model:
    task = "classification" if case.classes else "regression"
    spec = Spec(target="y", task=task, **fields)
    return train(read_table(case.frame), spec, threads=threads).model


def cross_validate_and_fit(case: Case) -> None:
    method = "predict_proba" if case.classes else "predict"
    for member in case.members().values():
        cross_val_predict(member, case.x, case.y, cv=FOLDS, method=method)
        member.fit(case.x, case.y)


def methods(cases: list[Case]) -> None:
    start_table("Methods: from a frame to a scored model and its report")
    given = {"members": MEMBERS, "validation": {"folds": FOLDS}}
    for case in cases:
        ours = partial(trained, case, method="bagging", learner=MEMBERS[1], n_members=TREES)
        peer = partial(bag(case, TREES, oob_score=True).fit, case.x, case.y)
        compare(case, "bagging", ours, "Bagging, oob_score", peer)
        peer = timed(partial(cross_validate_and_fit, case))
        for name, fields in {
            "select": {"method": "select"},
            "blend": {"method": "blend"},
            "blend, greedy": {"method": "blend", "weights": "greedy"},
            "stack": {"method": "stack"},
            "stack, gate": {"method": "stack", "meta": "gate"},
        }.items():
            ours = partial(trained, case, **fields, **given)
            compare(case, name, ours, "cross_val_predict + fit", peer)
        ours = partial(trained, case, threads=None, time_limit=AUTO_SECONDS)
        compare(case, "auto", ours, "its time limit", AUTO_SECONDS)


def compare_options(case: Case) -> None:
    """The models learn from a part of a tall table, and predict all of it."""
    part = Case(min(case.rows, MOST_PREDICTED), case.columns, case.classes)
    model = trained(part, method="blend", weights="uniform", members=MEMBERS)
    peer, row = case.vote().fit(part.x, part.y), case.frame.head(1).to_dicts()

    def ours(**options: object) -> None:
        model.answer(model.schema.encode_cells(read_cells(case.frame)), Options(**options), 1)

    def theirs() -> np.ndarray:
        return case.outputs(peer, case.frame.drop("y").to_numpy())

    beside, plain = type(peer).__name__, timed(theirs)
    one = partial(case.outputs, peer, case.x[:1])
    compare(case, "one row", partial(model.predict, row), beside, one)
    compare(case, "all rows", ours, beside, plain)
    if case.classes == 2:
        compare(case, "threshold", partial(ours, threshold=0.3), beside, plain)
    compare(case, "coverage", partial(ours, coverage=0.9), f"{beside}, without it", plain)
    each = lambda: [theirs(), *(member.predict(case.x) for member in peer.estimators_)]  # noqa: E731
    compare(case, "members", partial(ours, members=True), f"{beside} and each member", each)
    trials = np.repeat(case.x[:1], max(TRIALS_A_ROW, 4 * case.columns), axis=0)
    why = partial(model.answer, model.schema.encode_rows(row), Options(explain=True), 1)
    compare(case, "explain one row", why, "as many trials", partial(case.outputs, peer, trials))


def options(cases: list[Case]) -> None:
    start_table("Prediction options in the library")
    for case in cases:
        compare_options(case)


SECTIONS = {
    "formats": formats,
    "learners": learners,
    "methods": methods,
    "options": options,
    "service": everything_served.measure,
    "page": everything_page.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", choices=SIZES, default="default")
    parser.add_argument("--only", choices=SECTIONS, nargs="+", default=list(SECTIONS))
    chosen = parser.parse_args()
    warnings.simplefilter("ignore")  # with so few rounds, peers warn that they have not converged
    training.warm()
    with threadpool_limits(1):
        for name in chosen.only:
            SECTIONS[name](SIZES[chosen.size])


if __name__ == "__main__":
    main()
