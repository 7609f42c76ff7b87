"""The file of a default bag on a million rows, beside the same bag of fully grown trees.

python -m benchmarks.large_bag [--columns N] [--noise DEVIATION]
"""

import argparse
import tempfile
import time
from pathlib import Path

import polars as pl

from benchmarks.harness import friedman, print_header, print_row, suite_error
from ensemble_core import Spec, read_table, train

ROWS, TEST_ROWS = 1_000_000, 50_000


def measure(min_leaf: int | None, columns: int, noise: float) -> tuple[float, float, float]:
    (x, y), (new, truth) = friedman(ROWS, columns, 0, noise), friedman(TEST_ROWS, columns, 1, noise)
    table = read_table(pl.DataFrame(x).with_columns(y=y))
    spec = Spec(target="y", method="bagging", learner={"learner": "tree", "min_leaf": min_leaf})
    began = time.perf_counter()
    model = train(table, spec).model
    elapsed = time.perf_counter() - began
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder) / "model.joblib")
        megabytes = path.stat().st_size / 1e6
    return megabytes, suite_error("regression", truth, model.predict(pl.DataFrame(new))), elapsed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--columns", type=int, default=50)
    parser.add_argument("--noise", type=float, default=1.0)
    given = parser.parse_args()
    default, full = (measure(min_leaf, given.columns, given.noise) for min_leaf in (None, 1))
    print_header(
        f"100 bagged trees on {ROWS:,} rows by {given.columns} columns",
        ["Figure", "Default", "Full trees", "Ratio"],
    )
    for name, ours, theirs in zip(["File (MB)", "RMSE", "Fit (s)"], default, full, strict=True):
        print_row(name, ours, theirs, ours / theirs)


if __name__ == "__main__":
    main()
