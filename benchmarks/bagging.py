"""Fitting bagged trees, beside a peer's random forest with the same settings.

    python -m benchmarks.bagging SUITE ... [--peer sklearn] [--threads N] [--million]

The peer is scikit-learn-intelex where it can be installed, and otherwise scikit-learn.
Our time is the whole `fit`: reading the frame, out-of-bag scores, importances and the report.
The peer's is its `fit` alone, on a ready float32 matrix with categories as whole numbers.
"""

import argparse
import multiprocessing
import resource
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, product
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import ensemble_core
from benchmarks.harness import (
    SuiteTable,
    friedman,
    geometric_mean,
    print_header,
    print_row,
    seconds,
    suite_error,
    suite_tables,
)
from ensemble_core.threads import available

TREES = 100
ROWS = range(3000, 30_001)
SETTINGS = [(1, 1.0), (3, 0.5)]  # These are `min_leaf` and the share of columns at each split.
USUAL_PEER = "sklearnex" if find_spec("sklearnex") else "sklearn"
PEER_TREES_A_THREAD = 2  # on a million rows


def ours(classes: bool, trees: int, threads: int, min_leaf: int = 1, share: float = 1.0) -> Any:
    kind = ensemble_core.EnsembleClassifier if classes else ensemble_core.EnsembleRegressor
    tree = {"learner": "tree", "min_leaf": min_leaf, "max_features": share}
    return kind(method="bagging", learner=tree, n_members=trees, n_jobs=threads)


def peer(
    classes: bool,
    trees: int,
    threads: int,
    min_leaf: int = 1,
    share: float = 1.0,
    library: str = "sklearn",
) -> Any:
    forests = import_module(f"{library}.ensemble")
    kind = forests.RandomForestClassifier if classes else forests.RandomForestRegressor
    return kind(
        trees, min_samples_leaf=min_leaf, max_features=share, n_jobs=threads, random_state=0
    )


def compare(table: SuiteTable, makers: Sequence[Callable[[bool], Any]]) -> tuple[float, float]:
    """Print a table's row, and return its ratios of speed and of error."""
    train, test = pl.read_parquet(table.train), pl.read_parquet(table.test)
    y, truth = train.drop_in_place(table.target), test.drop_in_place(table.target).to_numpy()
    both = pl.concat([train, test])
    ranked = both.with_columns((~pl.selectors.numeric()).cast(pl.String).rank("dense"))
    # With missing values, scikit-learn-intelex would hand the fit over to scikit-learn.
    filled = ranked.cast(pl.Float32).fill_nan(None).select(pl.all().fill_null(pl.all().min() - 1))
    matrices = np.split(filled.to_numpy(order="c"), [len(train)])
    classes = table.task != "regression"
    if classes:
        truth = np.searchsorted(np.unique(y), truth)

    times, errors = [], []
    for make, (x, new), repeats in zip(makers, [(train, test), matrices], (3, 1), strict=True):
        model = make(classes)
        times.append(seconds(partial(model.fit, x, y.to_numpy()), repeats))
        predicted = model.predict_proba(new) if classes else model.predict(new)
        errors.append(suite_error(table.task, truth, predicted))
    speed, error = times[1] / times[0], errors[0] / errors[1]
    print_row(table.name, f"{len(train):,}", *times, speed, *errors, error)
    return speed, error


def suite(folders: Sequence[Path], library: str, threads: int, min_leaf: int, share: float) -> None:
    settings = {"trees": TREES, "threads": threads, "min_leaf": min_leaf, "share": share}
    makers = partial(ours, **settings), partial(peer, library=library, **settings)
    x, y = friedman(200, 5)
    for make, classes in product(makers, (False, True)):
        make(classes).fit(x, y > 14 if classes else y)  # This loads the compiled code.
    print_header(
        f"Fit {TREES} bagged trees, min_leaf {min_leaf}, {share:.0%} of the columns,"
        f" threads: {threads}",
        ["Table", "Rows", "Ours (s)", f"{library} (s)", "Faster by", "Error", "Peer's", "Ratio"],
    )
    ratios = [
        compare(table, makers)
        for table in chain.from_iterable(map(suite_tables, folders))
        if pl.scan_parquet(table.train).select(pl.len()).collect().item() in ROWS
    ]
    speed, error = map(geometric_mean, zip(*ratios, strict=True))
    print_row("Geometric mean", "", "", "", speed, "", "", error)


def large_fit(make: Any, trees: int, threads: int) -> tuple[float, float]:
    """Seconds, and the process's peak memory in MB."""
    make(False, 10, threads).fit(*friedman(200, 5))
    fit = partial(make(False, trees, threads).fit, *friedman(1_000_000, 50))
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
    parser.add_argument("suites", type=Path, nargs="+")
    parser.add_argument("--peer", choices=["sklearnex", "sklearn"], default=USUAL_PEER)
    parser.add_argument("--threads", type=int, default=available())
    parser.add_argument("--million", action="store_true", help="also fit a million rows")
    arguments = parser.parse_args()
    if arguments.million:
        million(arguments.threads)  # first, since a child inherits its parent's peak memory
    for min_leaf, share in SETTINGS:
        suite(arguments.suites, arguments.peer, arguments.threads, min_leaf, share)


if __name__ == "__main__":
    main()
