"""Scales, knots and the exponential, against numpy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_core.learners.shared.links_jit import exponentiate
from ensemble_core.learners.shared.summaries import sorted_features
from tests.ensemble_core.learners.sets import training_set

quick = settings(derandomize=True, deadline=None, max_examples=40)


def column(seed, rows):
    """Long tails, ties and gaps."""
    rng = np.random.default_rng(seed)
    values = rng.standard_t(1, rows).round(rng.integers(4))
    values[:2] = 0, 1
    values[2:][rng.random(rows - 2) < 0.2] = np.nan
    return values


@quick
@given(st.integers(0, 10**6), st.sampled_from([2, 30, 900]), st.sampled_from([1e-200, 1, 1e200]))
def test_the_scale_is_that_of_the_values_after_clipping(seed, rows, unit):
    values = column(seed, rows)
    [scales] = sorted_features(training_set(values * unit, np.zeros(rows))).scales / unit
    low, high = np.nanquantile(values, [0.01, 0.99], method="nearest")
    bounds = low - 3 * (high - low), high + 3 * (high - low)
    held = values.clip(*bounds)
    assert scales == pytest.approx([np.nanmean(held), np.nanstd(held), *bounds])


@quick
@given(st.integers(0, 10**6), st.sampled_from([2, 30, 900]))
def test_knots_are_values_that_span_the_column(seed, rows):
    values = column(seed, rows)
    distinct = np.unique(values[~np.isnan(values)])
    knots, heights = (
        k[~np.isnan(k)] for k in sorted_features(training_set(values, values)).knots(33)
    )
    assert (knots[0], knots[-1]) == (distinct[0], distinct[-1])
    assert np.isin(knots, distinct).all() and len(knots) >= min(len(distinct), 16)
    assert (np.diff(knots) > 0).all() and (np.diff(heights) > 0).all() and abs(heights).max() < 3


def test_what_the_surveyed_rows_lack_is_found_in_the_others():
    x = np.zeros((400_000, 3))
    x[:, 1:], x[7, 0], x[[8, 9], 1] = np.nan, 1, (2, 5)
    knots, _ = sorted_features(training_set(x, x[:, 0])).knots(33)
    assert [list(each[~np.isnan(each)]) for each in knots] == [[0, 1], [2, 5], [0]]


@pytest.mark.parametrize("classes", [3, 100])
def test_the_exponential_is_exact_to_rounding(classes):
    scores = 5 - np.r_[0, np.geomspace(1e-9, 690, classes - 1)]
    expected = np.exp(scores - 5)
    assert exponentiate(scores, 5.0) == pytest.approx(expected.sum(), rel=1e-14)
    np.testing.assert_allclose(scores, expected, rtol=2e-15)
