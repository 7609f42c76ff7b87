"""The tables that `benchmarks.everything` times, and its way of timing a pair."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from sklearn import ensemble, linear_model, tree
from sklearn.base import BaseEstimator

from benchmarks.harness import print_header, print_row

Work = Callable[[], object]

TREES, ROUNDS, DEPTH, FOLDS = 5, 10, 8, 3
MEMBERS = [
    {"learner": "ridge"},
    {"learner": "tree", "max_depth": DEPTH},
    {"learner": "boosting", "rounds": ROUNDS, "max_features": 1.0},
]
# Work that takes less than this in all is timed again, and its best time counts.
PATIENCE_SECONDS = 0.5


@dataclass(frozen=True)
class Case:
    rows: int
    columns: int
    classes: int  # 0 for regression

    def __str__(self) -> str:
        target = f"{self.classes} classes" if self.classes else "regression"
        return f"{self.rows:,} by {self.columns:,}, {target}"

    @cached_property
    def x(self) -> np.ndarray:
        return np.random.default_rng(7).standard_t(8, (self.rows, self.columns)).round(4)

    @cached_property
    def y(self) -> np.ndarray:
        a, b, c, d, e = self.x[:, :5].T
        noise = np.random.default_rng(8).normal(0, 0.3, self.rows)
        value = a + np.sin(2 * b) + c * (d > 0) + 0.2 * e + noise
        return value.argsort().argsort() * self.classes // self.rows if self.classes else value

    @cached_property
    def frame(self) -> pl.DataFrame:
        return pl.DataFrame(self.x, [f"x{j}" for j in range(self.columns)]).with_columns(y=self.y)

    def either(self, classifier: type, regressor: type, **parameters: object) -> BaseEstimator:
        return (classifier if self.classes else regressor)(**parameters)

    def members(self) -> dict[str, BaseEstimator]:
        """scikit-learn's equivalents of MEMBERS."""
        boosters = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
        trees = (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
        return {
            "ridge": self.either(linear_model.LogisticRegression, linear_model.Ridge),
            "tree": self.either(*trees, max_depth=DEPTH),
            "boosting": self.either(*boosters, max_iter=ROUNDS, early_stopping=False),
        }

    def vote(self) -> BaseEstimator:
        members = list(self.members().items())
        if self.classes:
            return ensemble.VotingClassifier(members, voting="soft")
        return ensemble.VotingRegressor(members)

    def outputs(self, fitted: BaseEstimator, x: np.ndarray) -> np.ndarray:
        return fitted.predict_proba(x) if self.classes else fitted.predict(x)


SIZES = {
    "default": [
        Case(200, 5, 2),
        Case(50_000, 5, 0),
        Case(200, 2_000, 2),
        Case(2_000, 5, 100),
    ],
    "large": [
        Case(1_000_000, 5, 2),
        Case(2_000, 2_000, 0),
        Case(20_000, 5, 100),
    ],
}


def orders(rows: int) -> pl.DataFrame:
    """Hardly a number: unique ids, free text, timestamps and a category."""
    rng = np.random.default_rng(9)
    letters = rng.choice(list("abcdefghiklmnoprstuwé"), (3_000, 6))
    words = pl.Series([*map("".join, letters), *["yes,"] * 100])
    note = pl.concat_str(
        [pl.lit(words.gather(rng.integers(0, len(words), rows))) for _ in range(8)], separator=" "
    )
    moments = pl.Series(1_700_000_000_000 + 1000 * rng.integers(0, 10**8, rows))
    return pl.select(
        id="ord-" + pl.Series(rng.integers(10**11, 10**12, rows)).cast(pl.String),
        placed=moments.cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%d %H:%M:%S"),
        note=note,
        shop=words.gather(rng.integers(0, 40, rows)),
        total=pl.Series(rng.gamma(2, 30, rows).round(2)),
    )


def timed(work: Work, before: Work = lambda: None) -> float:
    times: list[float] = []
    while len(times) < 5 and sum(times) < PATIENCE_SECONDS:
        before()
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def start_table(title: str) -> None:
    print_header(title, ["Table", "Work", "Ours, ms", "Beside", "Its ms", "Ratio"])


def compare(
    table: object, work: str, ours: Work | float, beside: str, theirs: Work | float | None
) -> None:
    """Each side is work, or its seconds if known. `theirs` is None if it would take too long."""
    mine = ours if isinstance(ours, float) else timed(ours)
    if theirs is None:
        print_row(table, work, 1e3 * mine, beside, "skipped: too slow", "")
        return
    peer = theirs if isinstance(theirs, float) else timed(theirs)
    print_row(table, work, 1e3 * mine, beside, 1e3 * peer, f"{mine / peer:.2f}")
