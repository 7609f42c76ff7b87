"""Bagging by hand: least squares on three given samples, and the mean of their predictions."""

import polars as pl

from ensemble_core import Options, Spec, read_table, train

rows = pl.DataFrame(
    {
        "x1": [3, 15, 21, 22, 24, 52, 53, 72, 75, 83, 87, 93],
        "x2": [89, 30, 64, 49, 22, 2, 91, 38, 76, 60, 21, 88],
        "y": [60.2, 20.96, 49.97, 39.44, 24.48, 11.94, 76.59, 41.14, 76.25, 67.24, 33.68, 91.07],
    }
)
samples = [[9, 4, 0, 10, 6, 1], [3, 5, 7, 11, 10, 7], [11, 3, 2, 2, 8, 7]]
spec = Spec(target="y", method="bagging", learner="linear", samples=samples)
model = train(read_table(rows), spec).model

answer = model.answer(model.schema.encode_rows([{"x1": 50, "x2": 60}]), Options(members=True))
for name, [prediction] in {**answer.members, "ensemble": answer.predictions}.items():
    print(f"{name:10}{prediction:.4f}")
