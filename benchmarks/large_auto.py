"""`auto` on generated tables that are long, wide or of many classes: time, memory and score.

python -m benchmarks.large_auto [CASE ...]
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import polars as pl

from benchmarks.harness import friedman, print_header, print_row
from ensemble_core import Spec, read_table, train, training

# Rows, columns, classes and the time limit.
CASES = {
    "long": (1_000_000, 50, 0, 60),
    "wide": (2000, 2000, 0, 10),
    "classes": (20_000, 5, 100, 10),
    "many_classes": (200_000, 10, 1000, 60),
}


def write(path: Path, rows: int, columns: int, classes: int) -> None:
    """For classes, the target is cut into bands of equal size."""
    x, y = friedman(rows, columns)
    if classes:
        y = y.argsort().argsort() * classes // rows
    pl.DataFrame(x.astype(float)).with_columns(y=y).write_parquet(path)


def measure(path: Path, classes: int, limit: int) -> tuple[object, ...]:
    training.warm()
    spec = Spec(target="y", task="classification" if classes else "regression", time_limit=limit)
    started = time.time()
    model = train(read_table(path), spec, started=started).model
    model.save(path.with_suffix(".joblib"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    report = model.report
    used = ", ".join(model.ensemble.names)
    return time.time() - started, megabytes, report.score, report.baseline, used


def main() -> None:
    columns = ["Table", "Limit, s", "Job, s", "Peak, MB", "Score", "Baseline", "Members"]
    print_header("auto on large tables", columns)
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as fresh,
    ):
        for name in sys.argv[1:] or CASES:
            rows, width, classes, limit = CASES[name]
            path = Path(folder) / f"{name}.parquet"
            fresh.submit(write, path, rows, width, classes).result()
            shape = f"{rows:,} x {width:,}" + f", {classes} classes" * bool(classes)
            print_row(shape, limit, *fresh.submit(measure, path, classes, limit).result())


if __name__ == "__main__":
    main()
