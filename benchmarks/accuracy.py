"""Test error, reported error, time and size on a suite, beside its peers' recorded errors.

python -m benchmarks.accuracy SUITE [--method auto] [--time-limit 60] [--peer NAME] [--only TABLE]

The suite's `peers.json` maps each peer to its errors by table. Without `--peer`, each table is
compared with the peer that did best on it.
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
    "Test / reported": geometric_mean,
    "90% coverage": np.mean,
    "Job, s": max,
    "One row, ms": np.median,
    "Rows/s": np.median,
    "File, MB": np.median,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suite", type=Path)
    parser.add_argument("--method", default="auto")
    parser.add_argument("--time-limit", type=float)
    parser.add_argument("--peer")
    parser.add_argument("--only", nargs="+", metavar="TABLE")
    options = parser.parse_args()
    recorded = json.loads((options.suite / "peers.json").read_text())
    peers = [recorded[options.peer]] if options.peer else recorded.values()
    warnings.simplefilter("ignore", InputWarning)  # test rows have unseen categories
    training.warm()
    title = f"{options.method} beside {options.peer or 'the best peer on each table'}"
    print_header(title, ["Table", "Error", *COLUMNS, "Warnings"])
    rows = []
    for table in suite_tables(options.suite):
        if options.only and table.name not in options.only:
            continue
        ours = measure(table, options.method, options.time_limit)
        best = min(peer[table.name]["error"] for peer in peers if table.name in peer)
        rows.append(
            [
                ours["error"] / best,
                ours["error"] / ours["reported"],
                ours["coverage"],
                ours["fit_s"],
                ours["one_row_ms"],
                ours["rows_per_s"],
                ours["model_mb"],
            ]
        )
        print_row(table.name, ours["error"], *rows[-1], ours["warnings"])
    summaries = zip(COLUMNS.values(), zip(*rows, strict=True), strict=True)
    print_row("All", "", *(float(summary(column)) for summary, column in summaries), "")


if __name__ == "__main__":
    main()
