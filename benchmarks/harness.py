"""What the benchmarks share: timing, suites of tables, and the table of results."""

import json
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class SuiteTable:
    name: str
    target: str
    task: str  # binary, multiclass or regression
    train: Path
    test: Path


def suite_tables(folder: Path) -> list[SuiteTable]:
    """A suite is a `manifest.json` beside `NAME.train.parquet` and `NAME.test.parquet` files."""
    return [
        SuiteTable(
            entry["name"],
            entry["target"],
            entry["task"],
            *(folder / f"{entry['name']}.{part}.parquet" for part in ("train", "test")),
        )
        for entry in json.loads((folder / "manifest.json").read_text())
    ]


def friedman(
    rows: int, columns: int, seed: int = 0, noise: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Friedman's first problem: five columns matter, and the rest are noise."""
    rng = np.random.default_rng(seed)
    x = rng.random((rows, columns), np.float32)
    a, b, c, d, e = x[:, :5].T
    signal = 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e
    return x, signal + noise * rng.normal(size=rows)


def suite_error(task: str, truth: np.ndarray, predicted: np.ndarray) -> float:
    """1 - ROC AUC, log loss or RMSE. Classes are numbered as the columns of `predicted` are."""
    from sklearn import metrics

    if task == "regression":
        return float(metrics.root_mean_squared_error(truth, predicted))
    if task == "binary":
        return float(1 - metrics.roc_auc_score(truth, predicted[:, 1]))
    # Log loss would clip a probability of 0 less harshly in float32.
    shares = predicted / predicted.sum(1, np.float64, keepdims=True)
    return float(metrics.log_loss(truth, shares, labels=range(predicted.shape[1])))


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The median wall time of `work`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def geometric_mean(ratios: Iterable[float]) -> float:
    return float(np.exp(np.mean(np.log(list(ratios)))))


def print_row(*cells: object) -> None:
    shown = (f"{c:,.0f}" if isinstance(c, float) and c >= 1000 else _short(c) for c in cells)
    print("| " + " | ".join(shown) + " |", flush=True)


def print_header(title: str, columns: Sequence[str]) -> None:
    print(f"\n## {title}\n")
    print_row(*columns)
    print_row(*["---"] * len(columns))


def _short(cell: object) -> str:
    return f"{cell:.4g}" if isinstance(cell, float) else str(cell)
