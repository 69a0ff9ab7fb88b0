import math

import exact
import numpy as np
import pytest
from datasets import known_answers, load_matrix, matrix_files
from eigenpairs import assert_eigenpair
from families import grid, heavy_tailed, random_arcs, web
from scipy import sparse

import sinkrank as sr
from sinkrank.reference import perron as reference
from sinkrank.spectral.perron import VECTOR_SLACK

EXAMPLES = known_answers("paper_examples")
METHODS = ["auto", "power", "squaring", "smith"]


@pytest.mark.parametrize("example", [e for e in EXAMPLES if "perron_root" in e["exact"]], ids=lambda e: e["id"])
def test_paper_examples(example):
    A, (root,) = example["matrix"], example["exact"]["perron_root"]
    assert sr.spectral_radius(A) == pytest.approx(root, rel=1e-12)
    if sr.is_irreducible(A):
        assert sr.perron(A).value == pytest.approx(root, rel=1e-12)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("convert", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_array])
def test_against_the_reference(rng, simd, method, convert):
    for n in (1, 2, 3, 7, 18):
        A = random_arcs(rng, n, 3).toarray()
        for side, B in (("right", A), ("left", A.T)):
            found, (value, vector) = sr.perron(convert(A), side=side, method=method), reference.perron(B.tolist())
            np.testing.assert_allclose(found.vector, vector, rtol=1e-10)
            assert found.bounds[0] * (1 - 1e-13) <= value <= found.bounds[1] * (1 + 1e-13)


@pytest.mark.parametrize("spread", [5, 9, 30])
@pytest.mark.parametrize("method", ["auto", "smith", "squaring"])
def test_every_entry_against_mpmath(rng, spread, method):
    for n in [2, 3, 5, 10] * 2 + [25]:
        A = heavy_tailed(rng, n, spread)
        found = sr.perron(A, method=method)
        np.testing.assert_allclose(found.log_vector, exact.log_perron_vector(A, found.log_vector), rtol=0, atol=1e-10)


@pytest.mark.parametrize("method", ["auto", "smith", "squaring"])
def test_cases_that_mislead_eigensolvers(method):
    cycle = np.roll(np.eye(30), 1, axis=1)
    cycle[29, 0] = 1e-30
    found = sr.perron(cycle, method=method)
    assert found.value == pytest.approx(0.1, rel=1e-12)
    np.testing.assert_allclose(found.vector[:-1] / found.vector[1:], 10, rtol=1e-11)
    tridiagonal = np.eye(200, k=-1) + 0.25 * np.eye(200, k=1)
    assert sr.perron(tridiagonal, method=method).value == pytest.approx(math.cos(math.pi / 201), rel=1e-12)


@pytest.mark.parametrize("method", ["auto", "smith", "squaring", "power"])
def test_periodic_matrices(method):
    star = np.zeros((5, 5))
    star[0, 1:] = star[1:, 0] = 1
    found = sr.perron(star, method=method)
    np.testing.assert_allclose([found.value, *found.vector * 6], [2, 2, 1, 1, 1, 1], rtol=1e-11)
    assert sr.perron(np.roll(np.eye(200), 1, axis=1), method=method).value == pytest.approx(1, rel=1e-12)


def test_a_small_residual_is_not_taken_for_accuracy(rng):
    np.testing.assert_allclose(sr.perron([[1, 1e-15], [1e-21, 1]]).vector, np.array([1000, 1]) / 1001, rtol=1e-10)
    block = rng.random((6, 6))
    A = np.kron(np.eye(2), block)
    A[0, 6], A[6, 0] = 9e-14, 1e-14
    found = sr.perron(A)
    np.testing.assert_allclose(found.log_vector, exact.log_perron_vector(A, found.log_vector), rtol=0, atol=1e-10)
    A[0, 6], A[6, 0] = 9e-60, 1e-60
    with pytest.raises(sr.ConvergenceError, match="nearly reducible"):
        sr.perron(A)
    assert sr.spectral_radius(A) == pytest.approx(sr.perron(block).value, rel=1e-12)


def test_hard_families(rng):
    n = 5000
    for A in (
        grid(rng, 60, 0.05),
        grid(rng, 40, 5),
        sparse.diags([rng.random(n - 1), rng.random(n), rng.random(n - 1)], [-1, 0, 1]),
        sparse.diags([np.ones(n - 1), np.full(n - 1, 0.25)], [-1, 1]),
        random_arcs(rng, n, 1),
        random_arcs(rng, 30_000, 4, 0.3),
        random_arcs(rng, 30_000, 6, 5),
        np.triu(np.ones((300, 300)), -1),
    ):
        assert_eigenpair(A, sr.perron(A))


def test_logs_and_extreme_scales(rng):
    A = heavy_tailed(rng, 8, 3)
    plain = sr.perron(A)
    for factor in (1e-300, 1e300):
        assert sr.perron(A * factor).value == pytest.approx(plain.value * factor, rel=1e-12)
    shifts = 3000 * rng.normal(size=8)
    found = sr.perron(np.log(A) + 5000 + shifts[:, None] - shifts, log=True)
    assert (found.value, found.log_value) == (np.inf, pytest.approx(plain.log_value + 5000, abs=1e-10))
    assert np.ptp(found.log_vector - shifts - plain.log_vector) < 1e-10
    assert sr.perron(np.log(A), log=True, side="left").value == pytest.approx(plain.value, rel=1e-12)


def test_reducible_matrices(rng):
    triangles = np.kron(np.eye(2), 1 - np.eye(3))
    with pytest.raises(sr.NotUniqueError) as caught:
        sr.perron(triangles)
    assert sorted(nodes.tolist() for nodes in caught.value.components) == [[0, 1, 2], [3, 4, 5]]
    assert sr.spectral_radius(triangles) == pytest.approx(2, rel=1e-12)
    assert sr.spectral_radius(np.eye(4, k=1)) == sr.spectral_radius([[0]]) == 0
    for _ in range(50):
        A = rng.random((12, 12)) * (rng.random((12, 12)) < 0.13)
        assert sr.spectral_radius(A) == pytest.approx(abs(np.linalg.eigvals(A)).max(), abs=1e-9)


def test_a_last_stage_that_feeds_none():
    stages = np.array([[0, 0, 2, 0], [0.5, 0, 0, 0], [0, 0.5, 0.5, 0], [0, 0, 0.25, 0.5]])
    for method in "auto", "power", "squaring", "smith":
        found = sr.perron(stages, method=method)
        assert found.value == pytest.approx(1, rel=1e-12)
        np.testing.assert_allclose(found.vector, np.array([4, 2, 2, 1]) / 9, rtol=1e-10)
    np.testing.assert_allclose(sr.perron(stages, side="left").vector, np.array([1, 2, 4, 0]) / 7, rtol=1e-10)
    assert sr.perron([[1, 1], [0, 1]]).vector.tolist() == sr.perron([[0, 1], [0, 0]]).vector.tolist() == [1, 0]


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("is_whole", [False, True])
def test_a_reducible_matrix_is_answered_just_when_one_vector_is_nonnegative(rng, log, is_whole):
    from scipy.optimize import linprog

    n_answered = 0
    for _ in range(120):
        A = (rng.integers(1, 3, (7, 7)) if is_whole else rng.random((7, 7))) * (rng.random((7, 7)) < 0.2)
        root, tilt = sr.spectral_radius(A), rng.random(7)
        system = {"A_eq": np.vstack([A - root * np.eye(7), np.ones(7)]), "b_eq": np.eye(8)[7]}
        one, other = linprog(tilt, **system).x, linprog(-tilt, **system).x
        with np.errstate(divide="ignore"):
            given = np.log(A) if log else A
        if abs(one - other).max() > 1e-6:
            with pytest.raises(sr.NotUniqueError):
                sr.perron(given, log=log)
            continue
        found, n_answered = sr.perron(given, log=log), n_answered + 1
        np.testing.assert_allclose(found.vector, one, atol=1e-6)
        np.testing.assert_allclose(A @ found.vector, root * found.vector, rtol=1e-11)
    assert 60 < n_answered < 120


def test_a_long_path_into_a_cycle():
    n = 5000
    A = sparse.lil_array(sparse.eye(n, k=1) * 0.5)
    A[n - 1, n - 2] = 8
    found = sr.perron(A)
    assert found.value == pytest.approx(2, rel=1e-12)
    np.testing.assert_allclose(np.diff(found.log_vector), np.log(4), atol=1e-10)


def test_the_limit_on_steps_carries_the_best_result(rng):
    with pytest.raises(sr.ConvergenceError) as caught:
        sr.perron(grid(rng, 10), method="power", max_iter=5)
    assert caught.value.result.iterations == 5


def test_the_largest_component_of_each_real_matrix(data):
    for path in matrix_files(data):
        A = sparse.csr_array(abs(load_matrix(path)))
        A.eliminate_zeros()
        nodes = max(sr.strong_components(A).members(), key=len)
        found = sr.perron(A[nodes][:, nodes])
        assert_eigenpair(A[nodes][:, nodes], found)
        assert sr.spectral_radius(A) >= found.bounds[0] * (1 - 1e-12)


def test_a_long_drifting_line_whose_row_sums_look_nearly_equal():
    n = 20_000
    found = sr.perron(sparse.diags([np.ones(n - 1), np.full(n - 1, 2.0)], [-1, 1]))
    assert found.value == pytest.approx(math.sqrt(8) * math.cos(math.pi / (n + 1)), rel=1e-12)
    places = np.arange(1, n + 1)
    assert np.ptp(found.log_vector + places * math.log(2) / 2 - np.log(np.sin(math.pi * places / (n + 1)))) < 1e-10


def test_a_long_band_whose_vector_is_far_from_the_max_plus_one():
    n = 50_000
    A = sparse.diags([np.ones(n - 1), np.full(n - 1, 2.0), np.ones(n - 3)], [-1, 1, 3]).tocoo()
    found = sr.perron(A)
    sums = np.bincount(A.row, A.data * np.exp(found.log_vector[A.col] - found.log_vector[A.row]))
    np.testing.assert_allclose(sums, found.value, rtol=1e-10)


@pytest.mark.parametrize("tol", [1e-3, 1e-12])
@pytest.mark.parametrize("unit", [1, 1e40, 1e-200])
def test_a_large_sparse_matrix_with_a_planted_vector(rng, tol, unit):
    A, x = web(rng, 5000), rng.lognormal(size=5000)
    A = sparse.diags(unit * x / (A @ x)) @ A
    for found in (sr.perron(A, tol=tol), sr.perron(A.T, side="left", tol=tol)):
        low, high = found.bounds
        assert low <= unit * (1 + 1e-15)
        assert unit * (1 - 1e-15) <= high <= low * (1 + tol)
        np.testing.assert_allclose(found.vector, x / x.sum(), rtol=100 * tol)


@pytest.mark.parametrize("tol", [1e-3, 1e-6])
def test_a_weak_link_in_a_large_sparse_matrix_is_not_missed(rng, tol):
    block = random_arcs(rng, 1500, 8, 0.3)
    link = sparse.csr_array(([1e-5], ([0], [0])), shape=block.shape)
    first, second = sr.perron(sparse.bmat([[block, 9 * link], [link, block]]), tol=tol).vector.reshape(2, -1)
    np.testing.assert_allclose(first / second, 3, rtol=200 * tol)


@pytest.mark.parametrize("side", ["right", "left"])
@pytest.mark.parametrize("tol", [1e-4, 1e-12])
@pytest.mark.parametrize(("size", "coupling"), [(150, 1), (150, 1e-9), (1, 1e-9)])
def test_a_large_dense_matrix_that_mixes_quickly_within_its_blocks(rng, size, coupling, tol, side):
    """Its vector is known, and so near to even that the first steps hardly move it."""
    P = rng.random((400, 400)) * (rng.random((400, 400)) < 0.9)
    P[:size, size:] *= coupling
    P[size:, :size] *= coupling
    P[0, 0] = 1
    x = np.where(np.arange(400) < size, 1.2, 1) * rng.uniform(1, 1.1, 400)
    A = P / P.sum(axis=1, keepdims=True) * x[:, None] / x
    found = sr.perron(A if side == "right" else A.T.copy(), side=side, tol=tol)
    # Rounding in the entries moves the vector by as much over the coupling.
    assert abs(found.vector * x.sum() / x - 1).max() <= VECTOR_SLACK * tol + 1e-13 / coupling
    assert found.bounds[0] <= 1 + 1e-15 <= found.bounds[1] + 2e-15


@pytest.mark.parametrize("stored", [np.array, sparse.csr_array])
@pytest.mark.parametrize("light", [2.0**-60, 2.0**-30])
def test_a_tiny_entry_of_the_vector_does_not_hide_a_weak_link(stored, light):
    """Every entry is exact and P's rows sum to exactly 1, so the vector is exactly v."""
    n, half, leak = 257, 129, 2.0**-43
    P, v = np.zeros((n, n)), np.append(light, np.ones(n - 1))
    P[0, 1:], P[1:half, 0], P[half:, 0] = 1 / 256, leak, 4 * leak
    P[1:half, 1:half], P[half:, half:] = (1 - leak) / 128, (1 - 4 * leak) / 128
    np.testing.assert_allclose(sr.perron(stored(P * v[:, None] / v)).vector, v / v.sum(), rtol=1e-10)
