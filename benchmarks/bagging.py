"""Fitting bagged trees, beside scikit-learn's random forest with the same settings.

    python -m benchmarks.bagging SUITE [--threads N] [--million]

Our time is the whole `fit`: reading the frame, out-of-bag scores, importances and the report.
The peer's is its `fit` alone, on a ready float32 matrix with categories as whole numbers.
"""

import argparse
import multiprocessing
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import ensemble_core
from benchmarks.harness import (
    SuiteTable,
    geometric_mean,
    print_header,
    print_row,
    seconds,
    suite_error,
    suite_tables,
)
from ensemble_core.threads import available

TREES = 100
FEWEST_ROWS = 4000
PEER_TREES_A_THREAD = 2  # on a million rows


def ours(classes: bool, trees: int, threads: int) -> Any:
    kind = ensemble_core.EnsembleClassifier if classes else ensemble_core.EnsembleRegressor
    return kind(method="bagging", n_members=trees, n_jobs=threads)


def peer(classes: bool, trees: int, threads: int) -> Any:
    kind = RandomForestClassifier if classes else RandomForestRegressor
    return kind(trees, max_features=1.0, n_jobs=threads, random_state=0)


def synthetic(rows: int, columns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Friedman's first problem: five columns matter, and the rest are noise."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, columns), np.float32)
    a, b, c, d, e = x[:, :5].T
    return x, 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e + rng.normal(
        size=rows
    )


def compare(table: SuiteTable, threads: int) -> tuple[float, float]:
    """Print a table's row, and return its ratios of speed and of error."""
    train, test = pl.read_parquet(table.train), pl.read_parquet(table.test)
    y, truth = train.drop_in_place(table.target), test.drop_in_place(table.target).to_numpy()
    both = pl.concat([train, test])
    ranked = both.with_columns((~pl.selectors.numeric()).cast(pl.String).rank("dense"))
    matrices = np.split(ranked.cast(pl.Float32).to_numpy(), [len(train)])
    classes = table.task != "regression"
    if classes:
        truth = np.searchsorted(np.unique(y), truth)

    times, errors = [], []
    for make, (x, new), repeats in [(ours, (train, test), 3), (peer, matrices, 1)]:
        model = make(classes, TREES, threads)
        times.append(seconds(partial(model.fit, x, y.to_numpy()), repeats))
        predicted = model.predict_proba(new) if classes else model.predict(new)
        errors.append(suite_error(table.task, truth, predicted))
    speed, error = times[1] / times[0], errors[0] / errors[1]
    print_row(table.name, f"{len(train):,}", *times, speed, *errors, error)
    return speed, error


def suite(folder: Path, threads: int) -> None:
    for classes in (False, True):
        x, y = synthetic(200, 5)
        ours(classes, 10, threads).fit(x, y > 14 if classes else y)  # loads the compiled loops
    print_header(
        f"Fit {TREES} bagged trees, threads: {threads}",
        ["Table", "Rows", "Ours (s)", "scikit-learn (s)", "Faster by", "Error", "Peer's", "Ratio"],
    )
    ratios = [
        compare(table, threads)
        for table in suite_tables(folder)
        if pl.scan_parquet(table.train).select(pl.len()).collect().item() >= FEWEST_ROWS
    ]
    speed, error = map(geometric_mean, zip(*ratios, strict=True))
    print_row("Geometric mean", "", "", "", speed, "", "", error)
    print_row("Target", "", "", "", "8 or more", "", "", "1.01 or less")


def large_fit(make: Any, trees: int, threads: int) -> tuple[float, float]:
    """Seconds, and the process's peak memory in MB."""
    make(False, 10, threads).fit(*synthetic(200, 5))
    fit = partial(make(False, trees, threads).fit, *synthetic(1_000_000, 50))
    elapsed = seconds(fit, repeats=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return elapsed, peak / (1e6 if sys.platform == "darwin" else 1e3)


def million(threads: int) -> None:
    few = PEER_TREES_A_THREAD * threads
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh:
        runs = [(ours, TREES), (peer, few // 2), (peer, few)]
        mine, half, whole = (fresh.submit(large_fit, *run, threads).result() for run in runs)
    # The peer's cost is a fixed part and a part for each tree, which its two runs tell apart.
    theirs = [b + (b - a) * (TREES - few) / (few // 2) for a, b in zip(half, whole, strict=True)]
    print_header(
        f"Fit {TREES} bagged trees on 1,000,000 rows by 50 columns, threads: {threads}",
        ["Figure", "Ours", f"scikit-learn, {few} trees", f"Scaled to {TREES}", "Ratio", "Target"],
    )
    print_row("Seconds", mine[0], whole[0], theirs[0], theirs[0] / mine[0], "10 or more")
    print_row("Peak memory (MB)", mine[1], whole[1], theirs[1], theirs[1] / mine[1], "1 or more")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--threads", type=int, default=available())
    parser.add_argument("--million", action="store_true", help="also fit a million rows")
    arguments = parser.parse_args()
    if arguments.million:
        million(arguments.threads)  # first, since a child inherits its parent's peak memory
    suite(arguments.suite, arguments.threads)


if __name__ == "__main__":
    main()
