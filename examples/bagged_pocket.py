"""25 pocket perceptrons draw scattered lines, and their vote beats the average one.

Usage: python examples/bagged_pocket.py PICTURE.png (needs matplotlib)
"""

import sys

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from ensemble_core import Options, Spec, read_table, train

rng = np.random.default_rng(0)
a, b = rng.uniform(-1, 1, (2, 5100))
points = pl.DataFrame({"a": a, "b": b, "up": a + b + rng.normal(0, 0.5, 5100) > 0})
seen, fresh = points[:100], points[100:]

pocket = {"learner": "pocket", "iterations": 1000}
spec = Spec(target="up", method="bagging", learner=pocket, n_members=25, vote="hard")
model = train(read_table(seen), spec).model


def votes(frame):
    """Each member's labels, and the ensemble's."""
    answer = model.answer(model.schema.encode_rows(frame.to_dicts()), Options(members=True))
    return np.array(list(answer.members.values())), np.array(answer.predictions)


members, ensemble = votes(fresh)
print(f"average member {np.mean(members == fresh['up'].to_numpy()):.3f}")
print(f"their vote     {np.mean(ensemble == fresh['up'].to_numpy()):.3f}")

across, upward = np.meshgrid(*[np.linspace(-1, 1, 400)] * 2)
members, ensemble = votes(pl.DataFrame({"a": across.ravel(), "b": upward.ravel()}))
axes = Figure(figsize=(5, 5), layout="tight").subplots()
for labels, colour, width in [*((each, "0.7", 0.7) for each in members), (ensemble, "black", 2.5)]:
    axes.contour(across, upward, labels.reshape(400, 400), [0.5], colors=colour, linewidths=width)
for up, marker in ((True, "o"), (False, "x")):
    axes.scatter(*seen.filter(up=up).select("a", "b"), marker=marker, s=24, zorder=3)
axes.set(title="25 pocket perceptrons (grey) and their vote (black)", xlabel="a", ylabel="b")
axes.figure.savefig(sys.argv[1], dpi=110)
