"""Small generated tables, and a short way to train on them."""

import numpy as np
import polars as pl

from ensemble_core import Spec, read_table, train

QUICK = ["ridge", {"learner": "forest", "n_trees": 10}, {"learner": "boosting", "rounds": 20}]

# For a table with groups `g` and times `t`.
SCHEMES = [
    {"kind": "holdout"},
    {"kind": "bootstrap"},
    {"kind": "loo", "group": "g"},
    {"folds": 3, "group": "g"},
    {"time": "t"},
    {"time": "t", "kind": "holdout"},
    {"fold": "g"},
]


def sample(task, rows=300, seed=0):
    """`a` matters most, `kind` a little and `b` not at all."""
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, rows))
    kind = rng.choice(["p", "q", "r"], rows)
    signal = 2 * a + (kind == "q") + 0.7 * noise
    labels = {"binary": ["no", "yes"], "multiclass": ["low", "mid", "top"]}
    cuts = {"binary": [1.0], "multiclass": [-1.0, 1.5]}
    y = signal if task == "regression" else np.array(labels[task])[np.digitize(signal, cuts[task])]
    return pl.DataFrame({"a": a, "b": b, "kind": kind, "y": y})


def trained(frame, threads=1, **spec):
    frame = pl.DataFrame(frame)
    return train(read_table(frame), Spec(target="y", **spec), threads=threads)


def fit(frame, **spec):
    return trained(frame, **spec).model


def codes(model):
    return {notice.code for notice in model.report.warnings}


def weights(model):
    return {member.name: member.weight for member in model.report.members}
