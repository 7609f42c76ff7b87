"""Explaining 1,000 rows of an `auto` model with 17 columns, beside plain permutation sampling.

    python -m benchmarks.explaining

The peer tries every typical row with the whole ensemble. Errors are measured against the same
method with 400 fresh rows in place of the typical ones, as a share of the contributions' size.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from benchmarks.harness import print_header, print_row, seconds
from ensemble_core import Model, Options, Spec, read_table, train
from ensemble_core.model.trials import make_trials

COLUMNS, ROWS, CHECKED_ROWS = 17, 1000, 50


def table(rows: int, seed: int) -> pl.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, COLUMNS))
    y = x[:, :6].sum(1) / 2 + x[:, 6] * x[:, 7] + 2 * (abs(x[:, 8]) > 0.7) + np.sin(2 * x[:, 9])
    return pl.DataFrame(x).with_columns(y=y + rng.normal(size=rows) / 2)


def plain_sampling(model: Model, x: np.ndarray, typical: np.ndarray) -> np.ndarray:
    rng, total = np.random.default_rng(0), np.zeros((len(x), COLUMNS))
    for row in typical:
        trials = make_trials(COLUMNS, rng)
        mixed = np.where(trials.own, x[:, None], row).reshape(-1, COLUMNS)
        total += trials.contributions(model.outputs(mixed).reshape(len(x), -1))
    return total / len(typical)


def main() -> None:
    model = train(read_table(table(3000, 0)), Spec(target="y")).model
    encoded, options = model.schema.encode(table(ROWS, 1)), Options(explain=True)
    x = encoded.x
    true = plain_sampling(model, x[:CHECKED_ROWS], x[-400:])
    explanations = model.answer(encoded, options).explanations[:CHECKED_ROWS]
    ours = np.array([list(each.contributions.values()) for each in explanations])
    theirs = plain_sampling(model, x[:CHECKED_ROWS], model.typical)
    errors = [np.linalg.norm(each - true) / np.linalg.norm(true) for each in (ours, theirs)]

    peer = seconds(lambda: plain_sampling(model, x, model.typical), 1)
    first = seconds(lambda: replace(model).answer(encoded, options))
    later = seconds(lambda: model.answer(encoded, options))
    print_header(
        "Explaining 1,000 rows", ["Figure", "Foldstack", "Plain sampling", "Ratio", "Target"]
    )
    print_row("First request (s)", first, peer, peer / first, "at least 10")
    print_row("Later requests (s)", later, peer, peer / later, "at least 10")
    print_row("Error", *errors, errors[0] / errors[1], "at most 1")


if __name__ == "__main__":
    main()
