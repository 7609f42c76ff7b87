"""Whether two sets of counts differ by more than sampling noise, and by enough to matter."""

import numpy as np

from ensemble_core.arrays import Floats, Mask
from ensemble_core.drift.distributions import Distributions

LARGE_SHIFT = 0.1
LARGE_MOVE = 0.2  # This is in units of `Distributions.scale`.
FALSE_ALARMS = 1e-4  # This is the probability of a false alarm, for all columns together.
FEWEST_ROWS = 20
_LEAST_SHARE = 1e-3


def measure(training: Floats, recent: Floats, design_effects: Floats) -> tuple[Floats, Mask]:
    """Return each row's population stability index, less its sampling bias, and its flag."""
    from scipy.special import chdtrc, rel_entr

    training, recent = training / design_effects[:, None], recent / design_effects[:, None]
    n, m = (np.maximum(each.sum(1), 1e-9) for each in (training, recent))
    p, q = training / n[:, None], recent / m[:, None]
    pooled = (training + recent) / (n + m)[:, None]
    freedom = np.maximum(np.count_nonzero(pooled, axis=1) - 1, 1)
    g = 2 * (n * rel_entr(p, pooled).sum(1) + m * rel_entr(q, pooled).sum(1))
    is_real = chdtrc(freedom, np.maximum(g, 0)) < FALSE_ALARMS / len(training)
    index = ((q - p) * np.log((q + _LEAST_SHARE) / (p + _LEAST_SHARE))).sum(1)
    shift = np.maximum(index - freedom * (1 / n + 1 / m), 0)
    return shift, is_real & (shift >= LARGE_SHIFT)


def find_drift(distributions: Distributions, counts: Floats) -> tuple[Floats, Mask]:
    """Return the shift and the flag of each column, and then those of the predictions."""
    recent, rows = distributions.bins_of(counts), distributions.rows_of(counts)
    shift, drifted = measure(distributions.training, recent, distributions.design_effects)
    drifted &= distributions.tested & (rows >= FEWEST_ROWS)
    if drifted[-1] and len(distributions.moments):
        drifted[-1] = _have_moved(distributions, counts, rows)
    return shift, drifted


def _have_moved(distributions: Distributions, counts: Floats, rows: int) -> bool:
    """Check the predictions' mean and deviation too.

    Held-out predictions came from fits to a part of the rows, so they can lie in other bins than
    the final model's while being nearly the same numbers.
    """
    known = distributions.moments
    mean, square = counts[-2:] / rows
    recent = np.array([mean, np.sqrt(max(square - mean * mean, 0))])
    move = np.abs(recent - recent.clip(known.min(0), known.max(0))).max()
    noise = distributions.design_effects[-1] * (1 / rows + 1 / distributions.training[-1].sum())
    return bool(move > max(LARGE_MOVE, 4 * known[:, 1].max() * np.sqrt(noise)))
