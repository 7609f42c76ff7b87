"""Generated tables with dates, series and repeated customers."""

import numpy as np
import polars as pl


def dates(first, count, step=1, unit="D"):
    moments = np.datetime64(first, unit) + step * np.arange(count)
    return moments.astype("datetime64[us]" if unit == "h" else "datetime64[D]")


def stores(times, count=12, cycle=52, seed=0):
    """Each store has a size, a seasonal pattern and a level that drifts."""
    rng, steps = np.random.default_rng(seed), len(times)
    season = rng.normal(0, 0.2, (cycle, count))[np.arange(steps) % cycle]
    drift = rng.normal(0.001, 0.008, (steps, count)).cumsum(0)
    noise = rng.normal(0, 0.02, drift.shape)
    y = rng.uniform(100, 900, count) * np.exp(season + drift + noise)
    store = np.tile(rng.permutation(count) + 11, steps)
    return pl.DataFrame({"when": np.repeat(times, count), "store": store, "y": y.ravel()})


def customers(people=150, each=8, first=0, seed=0):
    """Each has a level of their own, and a score that identifies them and says nothing."""
    rng = np.random.default_rng([seed, first])
    who, x = np.repeat(np.arange(people), each), rng.normal(size=people * each)
    y = rng.normal(0, 3, people)[who] + 2 * x + rng.normal(0, 0.5, len(x))
    trait = rng.normal(size=people)[who]
    return pl.DataFrame({"who": [f"c{first + i}" for i in who], "trait": trait, "x": x, "y": y})


def shuffled(frame):
    return frame.sample(fraction=1, shuffle=True, seed=0)
