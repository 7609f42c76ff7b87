"""Predictions of 1,000 boosted trees of 31 leaves, beside LightGBM, ONNX Runtime and TL2cgen.

    python -m benchmarks.boosted_prediction [--threads N]

Every side runs the same trees. Our time includes binning the numbers, while the peers are given the
bin codes.
"""

import argparse
from functools import partial

import numpy as np

from benchmarks.compiled import Predict, onnx_predictor, tl2cgen_predictor
from benchmarks.harness import friedman, print_header, print_row, seconds
from ensemble_core.features.training_set import Feature, TrainingSet
from ensemble_core.learners.base import Sample
from ensemble_core.learners.boosting.booster import BoosterInputs, FittedBooster, boost
from ensemble_core.learners.boosting.conversion import convert
from ensemble_core.learners.boosting.objectives import choose_objective
from ensemble_core.threads import available, blocks, parallel_map

ROWS, BATCH, COLUMNS, TREES = 20_000, 10_000, 20, 1000
SINGLE_ROWS = 500


def trained() -> FittedBooster:
    """Train on the first `ROWS` rows of a table that has `BATCH` more."""
    x, y = (each.astype(np.float64) for each in friedman(ROWS + BATCH, COLUMNS))
    features = tuple(Feature(f"x{i}", f"x{i}") for i in range(COLUMNS))
    data = TrainingSet(x, y, np.ones(len(y)), np.arange(len(y)), features, n_classes=0)
    inputs = BoosterInputs(data, np.arange(ROWS), np.arange(COLUMNS))
    objective = choose_objective(y[:ROWS], np.ones(ROWS), n_classes=0, log_scale=False)
    sample = Sample((np.arange(len(y)) < ROWS) * 1.0, seed=0)
    return boost(inputs, objective, sample, {"num_leaves": 31, "learning_rate": 0.05}, TREES)


def peers_of(boosted: FittedBooster, threads: int) -> list[Predict]:
    import onnxmltools
    import treelite
    from onnxmltools.convert.common.data_types import FloatTensorType

    booster, types = boosted.booster, [("x", FloatTensorType([None, COLUMNS]))]
    return [
        partial(booster.predict, num_threads=threads),
        onnx_predictor(onnxmltools.convert_lightgbm(booster, initial_types=types), threads),
        tl2cgen_predictor(treelite.frontend.from_lightgbm(booster), threads),
    ]


def row_microseconds(predict: Predict, x: np.ndarray) -> float:
    return 1e6 / SINGLE_ROWS * seconds(lambda: [predict(row) for row in x[:SINGLE_ROWS, None]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=available())
    threads = parser.parse_args().threads
    boosted = trained()
    trees, peers = convert(boosted), peers_of(boosted, threads)
    x, codes = boosted.inputs.data.x[ROWS:], boosted.inputs.matrix(ROWS + np.arange(BATCH))

    def batch() -> np.ndarray:
        parts = [x[part] for part in blocks(BATCH, 1024)]
        return np.vstack(parallel_map(trees.predict, parts, threads))

    for predict in peers:
        np.testing.assert_allclose(
            boosted.objective.predictions(predict(codes)), batch(), atol=1e-3
        )

    print_header(
        f"Predict with {TREES:,} boosted trees, threads: {threads}",
        ["Work", "Ours", "LightGBM", "ONNX Runtime", "TL2cgen", "Faster by", "Target"],
    )
    mine = 1e3 * seconds(batch, repeats=9)
    theirs = [1e3 * seconds(partial(predict, codes)) for predict in peers]
    print_row(f"{BATCH:,} rows (ms)", mine, *theirs, min(theirs) / mine, "4 or more")
    mine = row_microseconds(trees.predict, x)
    theirs = [row_microseconds(predict, codes) for predict in peers]
    print_row("One row (µs)", mine, *theirs, min(theirs) / mine, "")


if __name__ == "__main__":
    main()
