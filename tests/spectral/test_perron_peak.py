"""Large graphs whose Perron vector gathers round one place."""

import numpy as np
import pytest
from eigenpairs import assert_eigenpair
from families import band, grid, random_arcs
from scipy import sparse

import sinkrank as sr
from sinkrank.linalg.elimination.factors import SymbolicFactor
from sinkrank.linalg.iteration._krylov import PolynomialFilter
from sinkrank.linalg.iteration.arnoldi import Arnoldi
from sinkrank.matrix import validation
from sinkrank.matrix.products._operator import Operator

FAMILIES = {
    "band": lambda rng: band(rng, 3000, 40),
    "periodic cube": lambda rng: grid(rng, 12, 1, dimensions=3),
    "even cube": lambda rng: grid(rng, 12, 0.05, dimensions=3),
    "tails beyond float64": lambda rng: grid(rng, 40, 12),
    "uneven random arcs": lambda rng: random_arcs(rng, 1500, 3, 4),
    "wild random arcs": lambda rng: random_arcs(rng, 1500, 3, 60),
    "period three": lambda rng: sparse.csr_array(sparse.kron(np.roll(np.eye(3), 1, axis=1), band(rng, 700, 10))),
}


@pytest.mark.parametrize("may_eliminate", [True, False])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_entry_against_elimination(rng, monkeypatch, family, may_eliminate):
    A = FAMILIES[family](rng)
    expected = sr.perron(A, method="smith")
    if not may_eliminate:
        monkeypatch.setattr(SymbolicFactor, "within", lambda *_: None)
    found = sr.perron(A)
    assert_eigenpair(A, found)
    np.testing.assert_allclose(found.log_vector, expected.log_vector, rtol=0, atol=1e-10)
    assert sr.spectral_radius(A) == pytest.approx(expected.value, rel=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_scale_and_the_side_change_nothing(rng, scale):
    A = grid(rng, 12, 1, dimensions=3)
    expected, found = sr.perron(A), sr.perron(scale * A.T, side="left")
    np.testing.assert_allclose(found.log_vector, expected.log_vector, rtol=0, atol=2e-10)
    assert found.value == pytest.approx(scale * expected.value, rel=2e-12)


def test_a_known_peak_with_geometric_tails():
    """A loop of weight w at the middle of a long path gives the root sqrt(4 + w**2), and tails that fall evenly."""
    n, weight = 4001, 1.5
    A = sparse.diags([np.ones(n - 1), weight * (np.arange(n) == n // 2), np.ones(n - 1)], [-1, 0, 1])
    found = sr.perron(A)
    assert (found.value, sr.spectral_radius(A)) == pytest.approx((2.5, 2.5), rel=1e-12)
    np.testing.assert_allclose(np.diff(found.log_vector[50 : n // 2]), np.log(2), atol=1e-10)


@pytest.mark.parametrize("link", [1e-3, 1e-7, 1e-12])
def test_equal_peaks_that_are_barely_linked_share_the_weight_rightly(rng, link):
    """Incidence of 9 e and e between twin nodes put three times the weight on one twin, as e goes to 0."""
    block = band(rng, 1000, 20)
    peak = sr.perron(block).vector.argmax()
    links = sparse.coo_array(([9 * link, link], ([peak, 1000 + peak], [1000 + peak, peak])), shape=(2000, 2000))
    vector = sr.perron(sparse.block_diag([block, block]) + links).vector
    np.testing.assert_allclose(vector[:1000] / vector[1000:], 3, rtol=2e-10)


def test_keener_with_a_slight_prior_on_a_ladder(rng):
    wins, prior = band(rng, 3100, 15), 1e-4
    ratings = sr.rate(wins, "keener", prior=prior).values
    constant = prior / (len(ratings) - 1)
    ratios = (wins @ ratings + constant * ratings.sum()) / ratings
    assert np.ptp(ratios) < 1e-10 * ratios.max()


@pytest.mark.parametrize("is_left", [False, True])
def test_arnoldi_against_lapack(rng, simd, is_left):
    A = random_arcs(rng, 150, 2).toarray()
    values, vectors = np.linalg.eig(A.T if is_left else A)
    expected = abs(vectors[:, values.real.argmax()])
    polynomial = PolynomialFilter(Operator(validation.nonnegative(A)), is_left, 1, 1.0)
    found = Arnoldi(polynomial, np.ones(150)).run(1e-14, 5000, 5000)
    assert polynomial.passes_taken > 20  # so it restarted
    np.testing.assert_allclose(found, expected / expected.max(), atol=1e-11)


def test_the_limit_on_steps_holds_in_the_search(rng, monkeypatch):
    monkeypatch.setattr(SymbolicFactor, "within", lambda *_: None)
    with pytest.raises(sr.ConvergenceError) as caught:
        sr.perron(band(rng, 3000, 40), max_iter=100)
    assert caught.value.result.iterations <= 100


def layers(rng, count, width):
    """Each layer feeds the next, which puts ``count`` eigenvalues on the root's circle."""
    n = count * width
    tails, places = np.arange(n).repeat(4), rng.integers(width, size=(n, 4))
    places[:, 0] = (np.arange(n) + (np.arange(n) < width)) % width
    heads = (tails // width + 1) * width % n + places.ravel()
    return sparse.csr_array((np.exp(0.3 * rng.normal(size=4 * n)), (tails, heads)))


@pytest.mark.parametrize("max_iter", [120, 150, 180])
def test_the_search_leaves_some_of_the_steps_for_eliminations(rng, max_iter):
    A = layers(rng, 1000, 5)
    found = sr.perron(A, max_iter=max_iter)
    assert_eigenpair(A, found)
    assert found.iterations <= max_iter


def test_the_search_ends_once_elimination_would_have_been_quicker(rng):
    A = layers(rng, 365, 100)
    found = sr.perron(A)
    assert_eigenpair(A, found)
    assert found.iterations < 3500
