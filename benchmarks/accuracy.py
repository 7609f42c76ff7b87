"""Test error, honesty, time and size on a suite, beside a peer's recorded figures.

python -m benchmarks.accuracy SUITE [--method auto] [--time-limit 30] [--peer NAME] [--speeds FILE]

The suite's `peers.json` maps each peer to its figures by table. Times from another machine say
little, so `--speeds` names a file of the same shape that was measured on this one.
"""

import argparse
import json
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import (
    SuiteTable,
    geometric_mean,
    print_header,
    print_row,
    seconds,
    suite_error,
    suite_tables,
)
from ensemble_core import Options, Spec, load, read_cells, read_table, train, training
from ensemble_core.errors import InputWarning


def measure(table: SuiteTable, method: str, time_limit: float | None) -> dict[str, float]:
    task = "regression" if table.task == "regression" else "classification"
    spec = Spec(target=table.target, task=task, method=method, time_limit=time_limit)
    with tempfile.TemporaryDirectory() as folder:
        path, started = Path(folder) / "model.joblib", time.time()
        train(read_table(table.train), spec, started=started).model.save(path)
        fit_s = time.time() - started
        model, megabytes = load(path), path.stat().st_size / 1e6
    test = pd.read_parquet(table.test)
    rows, report = test.drop(columns=table.target), model.report
    predict = model.predict if task == "regression" else model.predict_proba
    truth = model.target.encode_cells(read_cells(test))
    singles = [rows[i : i + 1] for i in range(50)]
    return {
        "error": suite_error(table.task, truth, predict(rows)),
        "reported": 1 - report.score if report.higher_is_better else report.score,
        "coverage": coverage(model, rows, truth),
        "fit_s": fit_s,
        "one_row_ms": 1e3 * np.median([seconds(lambda r=r: predict(r), 1) for r in singles]),
        "rows_per_s": len(rows) / seconds(lambda: predict(rows)),
        "model_mb": megabytes,
        "warnings": " ".join(notice.code for notice in report.warnings),
    }


def coverage(model, rows: pd.DataFrame, truth: np.ndarray) -> float:
    answer = model.answer(model.schema.encode(rows), Options(coverage=0.9))
    if answer.sets is None:
        return np.mean((answer.intervals[:, 0] <= truth) & (truth <= answer.intervals[:, 1]))
    labels = [answer.classes[int(code)] for code in truth]
    return np.mean([label in each for label, each in zip(labels, answer.sets, strict=True)])


COLUMNS = {
    "Error / peer's": geometric_mean,
    "Reported / test": geometric_mean,
    "90% coverage": np.mean,
    "Job, s": max,
    "One row, ms": np.median,
    "One row, times faster": np.median,
    "Rows/s": np.median,
    "Batch, times faster": np.median,
    "File, MB": np.median,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--peer", default="autogluon:best_quality:120")
    parser.add_argument("--speeds", type=Path)
    options = parser.parse_args()
    recorded = options.suite / "peers.json"
    errors, speeds = (
        json.loads(path.read_text())[options.peer]
        for path in (recorded, options.speeds or recorded)
    )
    warnings.simplefilter("ignore", InputWarning)  # test rows have unseen categories
    training.warm()
    print_header(
        f"{options.method} beside {options.peer}", ["Table", "Error", *COLUMNS, "Warnings"]
    )
    rows = []
    for table in suite_tables(options.suite):
        ours, peer = measure(table, options.method, options.time_limit), speeds[table.name]
        rows.append(
            [
                ours["error"] / errors[table.name]["error"],
                ours["reported"] / ours["error"],
                ours["coverage"],
                ours["fit_s"],
                ours["one_row_ms"],
                peer["one_row_ms"] / ours["one_row_ms"],
                ours["rows_per_s"],
                ours["rows_per_s"] / peer["rows_per_s"],
                ours["model_mb"],
            ]
        )
        print_row(table.name, ours["error"], *rows[-1], ours["warnings"])
    summaries = zip(COLUMNS.values(), zip(*rows, strict=True), strict=True)
    print_row("All", "", *(float(summary(column)) for summary, column in summaries), "")


if __name__ == "__main__":
    main()
