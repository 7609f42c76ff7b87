"""`auto` beside a tuned LightGBM with the same objective, on MAE, pinball loss and deviance.

python -m benchmarks.objectives SUITE [SUITE ...] [--time-limit 15] [--only TEXT]

Each side gets the same seconds and cores. LightGBM spends them on a random search of its
parameters with early stopping, and then refits on all rows, for which it is not charged.
scikit-learn scores both on the test rows. A table that no suite holds is skipped.
The eight problems take about five minutes.
"""

import argparse
import time
import warnings
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import KFold

from benchmarks.harness import geometric_mean, print_header, print_row, suite_tables
from ensemble_core import Spec, read_table, train, training
from ensemble_core.errors import InputWarning
from ensemble_core.threads import available

FIRST_TRIAL = {"learning_rate": 0.05, "num_leaves": 31, "min_data_in_leaf": 20}
MOST_ROWS_FOR_FOLDS = 5000  # A larger table tunes on one fold of five, which allows more trials.


@dataclass(frozen=True)
class Problem:
    table: str
    metric: str
    quantile: float | None = None
    exposure: str | None = None

    def __str__(self) -> str:
        return " ".join(str(each) for each in (self.table, self.metric, self.quantile) if each)

    def score(self, y, predicted) -> float:
        return {
            "mae": metrics.mean_absolute_error,
            "pinball": partial(metrics.mean_pinball_loss, alpha=self.quantile),
            "poisson_deviance": metrics.mean_poisson_deviance,
            "tweedie_deviance": partial(metrics.mean_tweedie_deviance, power=1.5),
        }[self.metric](y, predicted)

    @property
    def objective(self) -> dict:
        return {
            "mae": {"objective": "l1"},
            "pinball": {"objective": "quantile", "alpha": self.quantile},
            "poisson_deviance": {"objective": "poisson"},
            "tweedie_deviance": {"objective": "tweedie", "tweedie_variance_power": 1.5},
        }[self.metric]


# Most policies have no claim, so their median is 0 and MAE would compare nothing.
PROBLEMS = [
    Problem("belgian_motor_claims", "tweedie_deviance", exposure="expo"),
    Problem("belgian_motor_claims", "pinball", 0.95),
    Problem("healthcare_insurance_expenses", "mae"),
    Problem("healthcare_insurance_expenses", "pinball", 0.9),
    Problem("healthcare_insurance_expenses", "tweedie_deviance"),
    Problem("diamonds", "mae"),
    Problem("diamonds", "pinball", 0.9),
    Problem("diamonds", "poisson_deviance"),
]


def by_auto(problem: Problem, target: str, rows: pd.DataFrame, test: pd.DataFrame, limit: float):
    asked = {name: getattr(problem, name) for name in ("metric", "quantile", "exposure")}
    model = train(read_table(rows), Spec(target=target, time_limit=limit, **asked)).model
    return model.predict(test.drop(columns=target))


def random_trial(rng: np.random.Generator, rows: int) -> dict:
    def log_uniform(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    return {
        "learning_rate": log_uniform(0.02, 0.1),
        "num_leaves": round(log_uniform(4, 128)),
        "min_data_in_leaf": round(log_uniform(5, max(50, rows / 100))),
        "feature_fraction": rng.uniform(0.5, 1),
        "bagging_fraction": rng.uniform(0.6, 1),
        "bagging_freq": 1,
        "lambda_l2": log_uniform(0.01, 100),
        "cat_smooth": log_uniform(10, 1000),
    }


def by_lightgbm(
    problem: Problem, target: str, rows: pd.DataFrame, test: pd.DataFrame, limit: float
):
    """Return the test predictions and the number of trials. An exposure is an offset."""
    both, y = pd.concat([rows, test]).drop(columns=target), rows[target].to_numpy()
    offset = np.zeros(len(both))
    if problem.exposure:
        exposure = both.pop(problem.exposure).to_numpy()
        offset = np.log(exposure * y.sum() / exposure[: len(y)].sum())
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    start = offset[: len(y)] if problem.exposure else None
    data = partial(lightgbm.Dataset, both[: len(y)], y, init_score=start)
    fixed = problem.objective | {"verbosity": -1, "num_threads": available(), "seed": 0}
    folds = list(KFold(5, shuffle=True, random_state=0).split(y))
    folds = folds if len(y) <= MOST_ROWS_FOR_FOLDS else folds[:1]
    rng, deadline, trials = np.random.default_rng(0), time.time() + limit, []
    while not trials or time.time() < deadline:
        parameters = fixed | (random_trial(rng, len(y)) if trials else FIRST_TRIAL)
        stop = lightgbm.early_stopping(50, verbose=False)
        curve, _ = lightgbm.cv(parameters, data(), 3000, folds, callbacks=[stop]).values()
        trials.append((curve[-1], len(curve), parameters))
    _, rounds, parameters = min(trials, key=lambda trial: trial[0])
    booster = lightgbm.train(parameters, data(), round(1.1 * rounds))
    return booster.predict(both[len(y) :]) * np.exp(offset[len(y) :]), len(trials)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--time-limit", type=float, default=15)
    parser.add_argument("--only", default="", help="Runs the problems whose name holds this text.")
    options = parser.parse_args()
    tables = {table.name: table for suite in options.suites for table in suite_tables(suite)}
    warnings.simplefilter("ignore", InputWarning)  # Test rows have unseen categories.
    training.warm()
    print_header(
        f"auto beside a tuned LightGBM, with {options.time_limit:g} s each",
        ["Problem", "auto", "LightGBM", "auto / LightGBM", "LightGBM's trials"],
    )
    ratios = []
    for problem in PROBLEMS:
        if problem.table not in tables or options.only not in str(problem):
            continue
        table = tables[problem.table]
        rows, test = pd.read_parquet(table.train), pd.read_parquet(table.test)
        given = problem, table.target, rows, test, options.time_limit
        ours = problem.score(test[table.target], by_auto(*given))
        predicted, trials = by_lightgbm(*given)
        theirs = problem.score(test[table.target], predicted)
        ratios.append(ours / theirs)
        print_row(problem, ours, theirs, ratios[-1], trials)
    if ratios:
        print_row("All", "", "", geometric_mean(ratios), "")


if __name__ == "__main__":
    main()
