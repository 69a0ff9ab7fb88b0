"""The steppers behind stationary vectors, Perron vectors and PageRank, against the steps written out in NumPy."""

import numpy as np
import pytest
from families import band, web
from scipy import sparse

import sinkrank as sr
from sinkrank.linalg._vectors import white_noise
from sinkrank.linalg.iteration._iteration import FunctionMap, Iteration
from sinkrank.linalg.iteration._sweeps import ChainSweeps, PowerSteps
from sinkrank.linalg.iteration._triangles import DenseSteps
from sinkrank.matrix import validation
from sinkrank.matrix.products._operator import Operator


def assert_steps_follow(stepper, product, x, rtol=1e-12):
    """The vector is right up to a factor and so is each report, before the probe ends and after."""
    noise = white_noise(len(x))
    probe, drift, centre = x * noise, 1, 0
    for step in range(9):
        if step == 6:
            stepper.end_probe()
        change, size = stepper.step()
        ratios, x, probe = product(x) / x, product(x), product(probe)
        probe, drift = (probe, drift * ratios.max() / ratios.min()) if stepper.probe_age else (x * noise, 1)
        np.testing.assert_allclose(stepper.vector / stepper.vector.sum(), x / x.sum(), rtol=rtol)
        assert change == pytest.approx(ratios.max() / ratios.min() - 1, rel=1e-6, abs=1e-13)
        if step < 6 and stepper.probe_age:
            least = drift * np.std(probe / x) * len(x) ** 0.5
            allowance = drift * 0.011 * np.linalg.norm(probe / x - centre)  # for what cancels in the sum of squares
            assert least * (1 - 1e-6) - 1e-14 <= size <= least * (1 + 1e-6) + allowance + 1e-14
        centre = np.mean(probe / x) if stepper.probe_age else 0
    return ratios


@pytest.mark.parametrize("n", [2, 7, 150, 563, 1203])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("is_left", [False, True])
def test_half_passes_take_whole_power_steps(rng, simd, n, dtype, is_left):
    A = rng.lognormal(0, 2, (n, n)).astype(dtype)
    wide = (A.T if is_left else A).astype(float)
    stepper = DenseSteps(A, is_left)
    ratios = assert_steps_follow(stepper, lambda x: wide @ x, np.ones(n))
    assert (stepper.low, stepper.high) == pytest.approx((ratios.min(), ratios.max()), rel=1e-12)
    assert stepper.least == A.min()
    np.testing.assert_allclose(stepper.row_sums, A.sum(axis=1, dtype=float), rtol=1e-13)


@pytest.mark.parametrize("n", [3, 6, 563, 2501])
def test_a_dense_chain_never_reads_its_diagonal(rng, simd, n):
    rates = rng.lognormal(0, 2, (n, n))
    np.fill_diagonal(rates, 0)
    outflows, given = rates.sum(axis=1), rates.copy()
    np.fill_diagonal(given, np.nan)
    stepper = DenseSteps(given, True, is_chain=True)
    assert_steps_follow(stepper, lambda x: x @ rates / outflows, np.ones(n))
    assert stepper.least == np.nanmin(given)
    np.testing.assert_allclose(stepper.row_sums, outflows, rtol=1e-13)


@pytest.mark.parametrize("is_left", [False, True])
def test_the_first_step_sees_a_negative_entry_anywhere(rng, is_left):
    A = rng.random((811, 811))
    for i, j in [(0, 0), (0, 810), (810, 0), (810, 810), *rng.integers(811, size=(20, 2))]:
        A[i, j] = -1e-9
        stepper = DenseSteps(A, is_left)
        assert stepper.step() == (np.inf, np.inf)
        assert stepper.least == -1e-9
        A[i, j] = 1


@pytest.mark.parametrize("n", [300, 40_000])
@pytest.mark.parametrize("unit", [1, 0.3], ids=["counts", "reals"])
def test_sparse_power_steps(rng, n, unit):
    A = web(rng, n) * unit
    assert_steps_follow(PowerSteps(Operator(validation.nonnegative(A)), 1e-6), lambda x: A @ x, np.ones(n))


@pytest.mark.parametrize("n", [300, 40_000])
@pytest.mark.parametrize("unit", [1, 0.3], ids=["counts", "reals"])
def test_rough_steps_bound_their_rounding_and_carry_three_probes(rng, n, unit):
    A = web(rng, n) * unit
    rough, exact = (PowerSteps(Operator(validation.nonnegative(A)), tol) for tol in (1e-3, 1e-6))
    root = sr.perron(A).value
    for _ in range(40):
        (_, size), (_, size_of_one) = rough.step(), exact.step()
        assert rough.low <= root <= rough.high
        np.testing.assert_allclose(rough.vector / rough.vector.sum(), exact.vector / exact.vector.sum(), rtol=1e-5)
        if size_of_one > 10 and rough.probe_age:
            assert size == pytest.approx(3**0.5 * size_of_one, rel=0.7)
    assert rough.n_probes == 3
    assert size < 1e-4


def test_one_lane_is_gauss_seidel(rng):
    from scipy.sparse.linalg import spsolve_triangular

    A = sparse.csr_array(band(rng, 200, 5) + sparse.eye(200))
    inflows = (A - sparse.diags(A.diagonal())).T.tocsr()
    outflows = inflows.sum(axis=0)
    order = np.argsort(np.diff(A.T.tocsr().indptr), kind="stable")  # short rows go first
    inflows = inflows[order][:, order]
    earlier = sparse.csr_array(sparse.diags(outflows[order]) - sparse.tril(inflows))

    def sweep(x):
        return spsolve_triangular(earlier, sparse.triu(inflows) @ x[order])[order.argsort()]

    assert_steps_follow(ChainSweeps(validation.nonnegative(A), outflows, None, 1e-6), sweep, 1 / outflows)


@pytest.mark.parametrize("shape", [(1, 1), (3, 70_000), (70_000, 3), (9000, 9000), (300, 200_000)])
@pytest.mark.parametrize("count", [0, 50, 300_000])
def test_transposing_sorts_each_row_and_keeps_every_entry(rng, shape, count):
    places = (np.array(shape) * rng.random((count, 2)) ** 3).astype(int).T  # with hubs, and runs of empty rows
    A = sparse.csr_array((rng.integers(1, 9, count) / 2, places), shape=shape)
    found, expected = validation.nonnegative(A).transposed(), A.T.tocsr()
    assert found.shape == shape[::-1]
    for name in "indptr", "indices", "data":
        np.testing.assert_array_equal(getattr(found, name), getattr(expected, name))


@pytest.mark.parametrize("unit", [1, 0.3], ids=["counts", "reals"])
def test_blocks_that_are_swept_side_by_side_reach_the_equilibrium(rng, unit):
    """Half the arcs are short, so that they cross between the blocks of a phase and must hear the shadow."""
    n = 70_000
    rates = sparse.csr_array(web(rng, n) + band(rng, n, 3000)) * unit
    outflows = rates.sum(axis=1) - rates.diagonal()
    stepper = ChainSweeps(validation.nonnegative(rates), outflows, None, 1e-6)
    for step in range(90):
        stepper.step()
        if step == 40:
            stepper.end_probe()
    np.testing.assert_allclose(stepper.vector @ rates, stepper.vector * rates.sum(axis=1), rtol=1e-12)


@pytest.mark.parametrize("place", [0, 5000, -1])
def test_one_entry_that_cannot_be_packed_is_kept_whole(rng, place):
    A = web(rng, 40_000)
    A.data[place] += 1e-3
    assert_steps_follow(PowerSteps(Operator(validation.nonnegative(A)), 1e-6), lambda x: A @ x, np.ones(40_000))


def test_products_with_rows_of_every_length(rng):
    A = sparse.csr_array(np.tril(rng.random((300, 300))))
    x = rng.random(300)
    np.testing.assert_allclose(Operator(validation.nonnegative(A)).products(x, x), [A @ x, x @ A], rtol=1e-14)


def test_a_large_map_settles_although_rounding_leaves_it_a_residual(rng):
    """The residual stays near 6e-14, and the error is no more than twice the residual."""
    n = 300_000
    step = FunctionMap(lambda x: np.sqrt(x) * (1 + 2e-14 * rng.uniform(-1, 1, n)), n, n)
    iteration = Iteration(step, rng.uniform(1, 2, n))
    assert iteration.settle(1e-12, 1e-12, patience=100)
    assert np.ptp(iteration.point) < 1e-12 * iteration.point.mean()
