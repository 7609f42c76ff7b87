"""Choosing bins for the training rows, so that neither new groups nor later times are drift."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ensemble_core.arrays import Floats, Indices, Mask
from ensemble_core.drift import shift
from ensemble_core.drift.distributions import (
    MOST_LEVELS,
    Distributions,
    bin_numbers,
    histogram,
    prediction_histogram,
)
from ensemble_core.features.encoders import Encoder
from ensemble_core.features.schema import Schema

MOST_ROWS, MOST_VALUES = 50_000, 5_000_000
# The count of a rarer level among many is mostly noise, so it gets no bin of its own.
COMMON_ROWS = 15
STRETCHES, STRETCH_ROWS = 30, 100
_DECILES = np.arange(1, 11) / 10


@dataclass(frozen=True)
class Predicted:
    """Predictions for some of the training rows."""

    rows: Indices
    outputs: Floats


@dataclass(frozen=True)
class TrainingRows:
    x: Floats
    predicted: Sequence[Predicted]  # There is one for each case, and the main case is first.
    positive: int
    y: Floats | None = None  # This is None if `x` is only a small sample, without held-out rows.
    time: str | None = None
    keys: Collection[str] = ()  # These columns name a series or a group.
    times: Floats | None = None
    groups: Indices | None = None


def fit_distributions(schema: Schema, rows: TrainingRows) -> Distributions:
    inputs, x = schema.inputs, rows.x
    features = np.cumsum([0, *(len(each.features) for each in inputs)], dtype=np.int64)[:-1]
    sample = _sample(len(x), min(MOST_ROWS, max(2000, MOST_VALUES // max(len(inputs), 1))))
    values = x[sample].T[features]
    edges = [_edges(each, column) for each, column in zip(inputs, values, strict=True)]
    tested = np.array([each.name not in rows.keys for each in inputs] + [rows.y is not None])

    def following_time() -> Mask:
        padded = _padded(edges)
        return _follow_time(lambda at: histogram(x[at].T[features], padded), sample, rows.times)

    follows = following_time()
    order = _time_order(len(x), rows.times)
    for at, each in enumerate(inputs):
        if each.name == rows.time or follows[at]:
            in_order = x[order, features[at]]
            edges[at] = _coarse_edges(each, in_order, each.name == rows.time)
            tested[at] &= not (_levels(each) and _gains_levels(in_order))
    if follows.any():
        tested[:-1] &= ~following_time()

    own_edges, follow = _prediction_edges(rows)
    padded = _padded([*edges, own_edges])
    main = rows.predicted[0]
    width = main.outputs.shape[1]
    tested[-1] &= len(main.rows) > 0 and (width <= 2 or not follow)
    positive = 0 if width == 1 else rows.positive
    training = np.vstack(
        [histogram(values, padded[:-1]), prediction_histogram(main.outputs, positive, padded[-1])]
    )
    for at, each in enumerate(inputs):
        if rows.y is None:
            tested[at] &= _levels(each) <= MOST_LEVELS
        elif _levels(each) > len(edges[at]):
            _expect_new_levels(training[at], len(edges[at]), x[:, features[at]])
    effects = np.ones(len(training))
    if rows.groups is not None:
        effects[:-1] = _design_effects(values, padded[:-1], rows.groups[sample])
        shown = main.outputs[None, :, positive]
        effects[-1:] = _design_effects(
            shown, _padded([_quantiles(shown[0])]), rows.groups[main.rows]
        )
    centre, scale, moments = _moments(rows, positive)
    if follow and width == 2:
        moments = (_moments_over_time(rows) - [centre, 0]) / scale
    return Distributions(
        features, padded, training, tested, effects, positive, centre, scale, moments
    )


def _sample(rows: int, most: int) -> Indices:
    return np.sort(np.random.default_rng(0).choice(rows, min(rows, most), replace=False))


def _levels(encoder: Encoder) -> int:
    return len(getattr(encoder, "levels", ()))


def _padded(edges: Sequence[Floats]) -> Floats:
    padded = np.full((len(edges), max(map(len, edges), default=0)), np.inf)
    for row, own in zip(padded, edges, strict=True):
        row[: len(own)] = own
    return padded


def _edges(encoder: Encoder, values: Floats) -> Floats:
    present = values[~np.isnan(values)]
    if encoder.type == "boolean":
        return np.zeros(1)
    if encoder.type == "datetime":  # Later dates are always to be expected.
        return _below(present)
    if not (levels := _levels(encoder)):
        return _quantiles(present)
    counts = np.bincount(present.astype(np.int64))
    if levels <= MOST_LEVELS:
        return np.arange(float(np.count_nonzero(counts > 1) if counts.sum() > 100 else levels))
    return np.arange(min(float(np.count_nonzero(counts >= COMMON_ROWS)), MOST_LEVELS))


def _below(values: Floats) -> Floats:
    """Return the edge of a bin for what lies below all these values."""
    return np.nextafter(np.sort(values)[:1], -np.inf)


def _quantiles(values: Floats) -> Floats:
    ordered = np.sort(values[np.isfinite(values)])
    if not len(ordered):
        return ordered

    def at(part: Floats, shares: Floats) -> Floats:
        return np.unique(part[np.ceil(shares * len(part) - 1e-9).astype(np.int64) - 1])

    edges = at(ordered, _DECILES if len(ordered) >= 100 else _DECILES[1::2])
    # If one value fills most rows, as zero often does, the others still need bins.
    if len(edges) < 5 and len(rest := ordered[~np.isin(ordered, edges)]):
        edges = np.union1d(edges, at(rest, _DECILES[1::2]))
    return np.concatenate([_below(ordered[:1]), edges])


def _coarse_edges(encoder: Encoder, in_order: Floats, is_time: bool) -> Floats:
    """Return coarse edges for a column that changes with time.

    Only values far from all earlier ones are drift.
    """
    present = in_order[~np.isnan(in_order)]
    if _levels(encoder) or encoder.type == "boolean" or not len(present):
        return np.empty(0)
    steps = np.diff(present[np.linspace(0, len(present) - 1, 20).astype(np.int64)])
    if is_time or encoder.type == "datetime" or (steps >= 0).all():
        return _below(present)
    return _wide_range(present)


def _wide_range(values: Floats) -> Floats:
    low, high = float(values.min()), float(values.max())
    margin = high / 2 - low / 2
    return np.nan_to_num(np.array([np.nextafter(low - margin, -np.inf), high + margin]))


def _gains_levels(in_order: Floats) -> bool:
    half = len(in_order) // 2
    later = in_order[half:]
    return bool((~np.isin(later, in_order[:half]) & ~np.isnan(later)).mean() > 0.1)


def _time_order(rows: int, times: Floats | None) -> Indices:
    """Rows of one time are shuffled, since a file often sorts them by some other column."""
    if times is None:
        return np.arange(rows)
    shuffled = np.random.default_rng(0).permutation(rows)
    return shuffled[np.argsort(times[shuffled], kind="stable")]


def _stretches(times: Floats) -> list[Indices]:
    """Return short runs of rows in the order of time, from the first to the last."""
    order = _time_order(len(times), times)
    length = min(STRETCH_ROWS, max(1, len(order) // 5))
    starts = np.linspace(0, len(order) - length, STRETCHES).astype(np.int64)
    return [order[start : start + length] for start in starts]


def _follow_time(count: Callable[[Indices], Floats], sample: Indices, times: Floats | None) -> Mask:
    """Find the histograms for which stretches of the training rows would be flagged themselves."""
    if times is None:
        return np.zeros(len(count(sample[:1])), np.bool_)
    whole = count(sample)
    flags = [shift.measure(whole, count(at), np.ones(len(whole)))[1] for at in _stretches(times)]
    follows: Mask = np.mean(flags, axis=0) >= 0.1
    return follows


def _prediction_edges(rows: TrainingRows) -> tuple[Floats, bool]:
    """Return the edges, and whether the predictions or the target change with time."""
    main, y = rows.predicted[0], rows.y
    outputs = main.outputs
    positive = min(rows.positive, outputs.shape[1] - 1)
    if outputs.shape[1] > 2:
        edges = np.arange(float(min(outputs.shape[1], MOST_LEVELS)))
    else:
        edges = _quantiles(outputs[:, positive])
    if rows.times is None or y is None or not len(outputs):
        return edges, False
    follow = _follow_time(
        lambda at: prediction_histogram(outputs[at], positive, edges)[None],
        _sample(len(outputs), MOST_ROWS),
        rows.times[main.rows],
    )[0]
    if outputs.shape[1] > 1:
        return edges, bool(follow)
    of_y = _quantiles(y)[None]
    sample = _sample(len(y), MOST_ROWS)
    if follow or _follow_time(lambda at: histogram(y[None, at], of_y), sample, rows.times)[0]:
        return _wide_range(y), True
    return edges, False


def _expect_new_levels(counts: Floats, other: int, codes: Floats) -> None:
    """Fresh rows hold new levels as often as training rows held a level that occurred once."""
    sizes = np.bincount(codes[~np.isnan(codes)].astype(np.int64))
    new = min(counts[other], counts.sum() * np.count_nonzero(sizes == 1) / len(codes))
    counts[other] -= new
    counts[-1] += new


def _design_effects(values: Floats, edges: Floats, groups: Indices) -> Floats:
    """Compare how the bins' shares vary between groups with how independent rows would vary."""
    groups = np.unique(groups, return_inverse=True)[1]
    sizes, width = np.bincount(groups), edges.shape[1] + 2
    effects = np.ones(len(values))
    for at, bins in enumerate(bin_numbers(values, edges)):
        cells = np.bincount(groups * width + bins, minlength=len(sizes) * width).reshape(-1, width)
        cells = cells[:, cells.any(0)]
        totals = cells.sum(0)
        squares = ((cells - np.outer(sizes, totals / len(groups))) ** 2).sum(0)
        effects[at] = max(1.0, (squares / totals).sum() / max(len(totals) - 1, 1))
    return effects


def _moments(rows: TrainingRows, positive: int) -> tuple[float, float, Floats]:
    cases = [each.outputs[:, positive] for each in rows.predicted if len(each.rows)]
    classes = rows.predicted[0].outputs.shape[1]
    if classes > 2 or not cases:
        return 0.0, 1.0, np.empty((0, 2))
    # A weak model's predictions hardly vary, so a move must also be large beside the target.
    target = cases[0] if rows.y is None else rows.y
    unit = float(np.abs(target).max()) or 1.0  # Squares of huge values would overflow.
    centre = unit * float(np.mean(cases[0] / unit))
    scale = unit * max(float(np.std(cases[0] / unit)), float(np.std(target / unit)) / 2) or 1.0
    standard = [(each - centre) / scale for each in cases]
    return centre, scale, np.array([(each.mean(), each.std()) for each in standard])


def _moments_over_time(rows: TrainingRows) -> Floats:
    """Probabilities that change with time may have any deviation, and a wide range of means."""
    assert rows.times is not None and rows.y is not None
    main, is_positive = rows.predicted[0], rows.y == rows.positive
    means = [is_positive[at].mean() for at in _stretches(rows.times)]
    means += [main.outputs[at, rows.positive].mean() for at in _stretches(rows.times[main.rows])]
    return np.column_stack([_wide_range(np.array(means)), [0, 0.5]])
