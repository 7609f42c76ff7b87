"""Predictions of 100 fully grown trees, beside scikit-learn, ONNX Runtime and TL2cgen.

    python -m benchmarks.forest_prediction [--threads N]

The peers all run scikit-learn's forest, fitted on the same rows with the same settings. Every
side starts from a ready matrix. TL2cgen skips the largest forest, whose million branches
take it too long to compile.
"""

import argparse
from functools import partial
from typing import Any

import numpy as np

from benchmarks.bagging import TREES, ours, peer
from benchmarks.compiled import Predict, onnx_predictor, tl2cgen_predictor
from benchmarks.harness import friedman, print_header, print_row, seconds
from ensemble_core.threads import available

COLUMNS, BATCH = 20, 10_000
# Training rows, whether there are classes, and whether TL2cgen takes part.
CASES = [(2_000, False, True), (10_000, True, True), (10_000, False, False)]


def peers_of(forest: Any, x: np.ndarray, threads: int, compiled: bool) -> list[Predict]:
    import skl2onnx
    import treelite

    classes = hasattr(forest, "classes_")
    converted = skl2onnx.to_onnx(forest, x[:1], options={"zipmap": False} if classes else None)
    peers = [
        forest.predict_proba if classes else forest.predict,
        onnx_predictor(converted, threads),
    ]
    if compiled:
        peers.append(tl2cgen_predictor(treelite.sklearn.import_model(forest), threads))
    for predict in peers[1:]:
        np.testing.assert_allclose(predict(x).ravel(), peers[0](x).ravel(), atol=0.05)
    return peers


def compare(rows: int, classes: bool, compiled: bool, threads: int) -> None:
    x, y = friedman(rows, COLUMNS)
    y = y > np.median(y) if classes else y
    new, _ = friedman(BATCH, COLUMNS, seed=1)
    model = ours(classes, TREES, threads).fit(x, y).model_
    peers = peers_of(peer(classes, TREES, threads).fit(x, y), new, threads, compiled)

    doubles = new.astype(np.float64)
    mine = 1e3 * seconds(partial(model.outputs, doubles, threads), repeats=9)
    theirs = [1e3 * seconds(partial(predict, new), repeats=9) for predict in peers]
    one_row = 1e6 / BATCH * seconds(lambda: [model.outputs(row) for row in doubles[:, None]])
    name = f"{'Two classes' if classes else 'Regression'}, {rows:,} rows"
    print_row(name, mine, *theirs, *[""] * (not compiled), min(theirs) / mine, "3 or more", one_row)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=available())
    threads = parser.parse_args().threads
    times = [f"{side} (ms)" for side in ("Ours", "scikit-learn", "ONNX Runtime", "TL2cgen")]
    print_header(
        f"Predict {BATCH:,} rows with {TREES} deep trees, threads: {threads}",
        ["Trained on", *times, "Faster by", "Target", "Ours, one row (µs)"],
    )
    for case in CASES:
        compare(*case, threads)


if __name__ == "__main__":
    main()
