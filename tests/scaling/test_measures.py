import itertools
import math

import numpy as np
import pytest
from families import heavy_tailed
from scipy import sparse

import sinkrank as sr


def test_the_contraction_ratio_comes_from_the_least_cross_ratio(rng, simd):
    for shape in [(1, 4), (2, 2), (9, 3), (70, 75)]:
        A = np.exp(0.3 * rng.normal(size=shape))
        ratios = A[:, None] / A
        mu = math.sqrt((ratios.min(axis=2) / ratios.max(axis=2)).min())
        assert sr.contraction_ratio(A) == pytest.approx((1 - mu) / (1 + mu))
        x, y = rng.random((2, shape[1]))
        assert sr.hilbert_distance(A @ x, A @ y) <= sr.contraction_ratio(A) * sr.hilbert_distance(x, y) + 1e-15
    assert sr.contraction_ratio([[1, 0], [1, 1]]) == 1
    assert sr.contraction_ratio(sparse.csr_array([[1, 0, 4], [0, 0, 0], [1, 0, 1]])) == pytest.approx(1 / 3)


def test_zeros_in_the_distances():
    assert sr.hilbert_distance([1, 0, 2], [3, 0, 6]) == pytest.approx(0, abs=1e-15)
    assert sr.hilbert_distance([1, 0], [1, 1]) == sr.kl_divergence([1, 1], [1, 0]) == math.inf
    with pytest.raises(sr.InputError, match="shape"):
        sr.kl_divergence([1, 1], [1, 1, 1])


def test_the_balanced_matrix_is_the_nearest_doubly_stochastic_one(rng):
    A = heavy_tailed(rng, 5, 1)
    S = sr.balance(A).matrix()
    assert sr.kl_divergence(sparse.csr_array(S), A) == pytest.approx((S / 5 * np.log(S / 5 / A * A.sum())).sum())
    for _ in range(20):
        assert sr.kl_divergence(0.99 * S + 0.01 * np.eye(5)[rng.permutation(5)], A) > sr.kl_divergence(S, A)


def test_the_bounds_hold_the_permanent(rng):
    for _ in range(100):
        n = rng.integers(1, 6)
        A = heavy_tailed(rng, n, 3) * (rng.random((n, n)) < 0.7)
        permanent = sum(A[np.arange(n), order].prod() for order in itertools.permutations(range(n)))
        low, high = sr.permanent_bounds(A)
        assert math.exp(low) <= permanent <= math.exp(high) <= math.exp(low + n)


def test_graphs_are_measured_as_their_matrices():
    nx = pytest.importorskip("networkx")
    first = nx.DiGraph([("a", "b", {"weight": 1}), ("b", "a", {"weight": 2})])
    second = nx.DiGraph([("b", "a", {"weight": 1}), ("a", "b", {"weight": 2})])
    assert sr.hilbert_distance(first, second) == pytest.approx(np.log(4))
    assert sr.kl_divergence(first, second) == pytest.approx(np.log(2) / 3)
