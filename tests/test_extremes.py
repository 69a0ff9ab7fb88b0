"""Valid input at the ends of float64's range, under NumPy's strictest handling of underflow."""

import itertools

import mpmath as mp
import numpy as np
import pytest
from scipy import sparse
from scipy.special import logsumexp

import sinkrank as sr

METHODS = ["auto", "sinkhorn", "smith"]


def strictly(function, *arguments, **options):
    with np.errstate(all="raise"):
        return function(*arguments, **options)


def assert_log_sums(logs, found, row_sums, col_sums):
    scaled = logs + found.log_row[:, None] + found.log_col
    for axis, sums in (1, row_sums), (0, col_sums):
        wanted = sums > 0
        got = logsumexp(scaled.compress(wanted, axis=1 - axis), axis=axis)
        np.testing.assert_allclose(got, np.log(sums[wanted]), rtol=0, atol=1e-10)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("epsilon", [1, 1e-3])
@pytest.mark.parametrize("width", [0.05, 0.022, 0.02])
def test_transport_between_bells_whose_tails_underflow(method, epsilon, width):
    x = np.linspace(0, 1, 100)
    bells = [np.exp(-(((x - centre) / width) ** 2) / 2) for centre in (0.2, 0.7)]
    a, b = (bell / bell.sum() for bell in bells)
    logs = -((x[:, None] - x) ** 2) / epsilon
    found = strictly(sr.balance, logs, a, b, log=True, method=method)
    assert_log_sums(logs, found, a, b)
    if method == "sinkhorn":
        assert len(found.history) == found.iterations
        assert np.isfinite(found.history).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("total", [1e-320, 1e-300, 1e290])
def test_sums_of_any_size(method, total):
    A, sums = np.array([[1.0, 2.0], [3.0, 4.0]]), np.full(2, total)
    found = strictly(sr.balance, A, total, method=method)
    assert_log_sums(np.log(A), found, sums, sums)
    np.testing.assert_allclose(np.log(found.row), found.log_row)
    np.testing.assert_allclose(strictly(sr.balance, [A, A], total, method=method).col, [found.col] * 2)


@pytest.mark.parametrize("method", METHODS)
def test_symmetric_factors_of_a_tiny_matrix(method):
    found = strictly(sr.balance, np.full((2, 2), 1e-304), method=method, converge="factors")
    np.testing.assert_allclose(found.row, 2e-304**-0.5, rtol=1e-10)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_underflow_on_the_way_is_not_an_error(rng, form):
    for A in np.exp(rng.uniform(-700, 700, (10, 4, 4))):
        np.testing.assert_allclose(strictly(strictly(sr.balance, form(A)).matrix).sum(axis=0), 1, rtol=1e-9)
        assert strictly(sr.kl_divergence, form(A), form(A.T)) == sr.kl_divergence(A, A.T)
        assert strictly(sr.perron, form(A), method="smith").value == pytest.approx(sr.spectral_radius(A), rel=1e-11)
    assert strictly(sr.perron, form([[1, 1e-300], [1e-300, 2]]), method="squaring").value == pytest.approx(2)
    assert strictly(sr.perron, form([[-800.0]]), log=True).log_value == -800


@mp.workdps(60)
def test_bounds_on_a_root_far_below_the_largest_log_entry(rng):
    for up, down, loop in rng.uniform([-300, 0, -300], [-100, 2, -100], (200, 3)).tolist():
        low, high = sr.perron([[-np.inf, up], [down, loop]], log=True).bounds
        assert low <= mp.exp(loop) / 2 + mp.sqrt(mp.exp(loop) ** 2 / 4 + mp.exp(up) * mp.exp(down)) <= high


def test_a_failure_beyond_the_range_speaks_of_the_log():
    with pytest.raises(sr.ConvergenceError, match="the log of the root is about 210"):
        sr.perron([[2100, 2101], [2102, 2100]], log=True, max_iter=1)


@mp.workdps(60)
def test_bounds_on_a_huge_permanent(rng):
    for entries, order in itertools.product(np.exp(rng.uniform(690, 709, (30, 3))), [[0, 1, 2], [1, 2, 0]]):
        low, high = sr.permanent_bounds(np.diag(entries)[order])
        assert low <= mp.log(mp.fprod(entries.tolist())) <= high
