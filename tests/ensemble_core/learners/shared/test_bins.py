import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from ensemble_core.learners.shared.bins import encode, find_edges
from ensemble_core.learners.shared.bins_jit import MAX_EDGES, pad_edges

quick = settings(derandomize=True, deadline=None, max_examples=60)


def codes_of(values, edges):
    return encode(np.array(values, float).reshape(-1, 1), pad_edges([edges]))[0]


@quick
@given(st.lists(st.floats(allow_infinity=False), max_size=100))
def test_few_values_get_a_code_each_even_when_adjacent(values):
    values = np.array(values, float)
    values = np.append(values, np.nextafter(values, 0))
    missing = np.isnan(values)
    codes = codes_of(values, find_edges(values))
    assert not codes[missing].any()
    assert list(codes[~missing]) == list(np.unique(values[~missing], return_inverse=True)[1] + 1)


@quick
@given(st.integers(0, 1000), st.sampled_from([5e-324, 1e-300, 1.0, 1e300]))
def test_a_code_counts_the_edges_below(seed, scale):
    values = np.random.default_rng(seed).standard_cauchy(600).clip(-1e6, 1e6) * 1e2 * scale
    edges = find_edges(values)
    assert 200 < len(edges) <= MAX_EDGES and np.all(edges[:-1] < edges[1:])
    asked = np.r_[values, edges, np.nextafter(edges, np.inf), -np.inf, np.inf]
    assert list(codes_of(asked, edges)) == list(np.searchsorted(edges, asked) + 1)


def test_a_common_value_does_not_use_up_the_bins():
    values = np.r_[np.zeros(50_000), np.random.default_rng(0).uniform(1, 2, 1000)]
    edges = find_edges(values)
    assert len(edges) >= 250 and 0 < edges[0] < 1


def test_a_long_tail_gets_more_than_its_quantiles():
    values = np.random.default_rng(0).lognormal(0, 1.5, 20_000)
    assert np.sum(find_edges(values) > np.quantile(values, 0.99)) > 15


def test_a_rare_flag_in_a_long_column_is_kept():
    values = np.zeros(3_000_000)
    values[12_345] = 1
    assert list(find_edges(values)) == [0.5]
