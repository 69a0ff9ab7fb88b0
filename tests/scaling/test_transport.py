import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import sinkrank as sr
from sinkrank.reference.transport import transport as by_reference
from sinkrank.scaling import entropic
from sinkrank.scaling.transport import coarse

METRICS = ["sqeuclidean", "euclidean", "cosine"]


def shares(rng, n, spread=1.0):
    weights = rng.lognormal(0, spread, n)
    return weights / weights.sum()


def check(found, M, a, b, eps, relax=None, tol=1e-6):
    """A plan of the Gibbs form is optimal if its sums are those that the potentials ask for."""
    exponents = (found.f[:, None] + found.g - np.asarray(M, float)) / eps
    with np.errstate(under="ignore"):
        plan = np.exp(exponents.clip(max=700)) * a[:, None] * b
    rounding = 1e-15 * (10 + (abs(found.f).max() + abs(found.g).max()) / eps)  # of this check's own arithmetic
    for sums, weights, potentials in (plan.sum(axis=1), a, found.f), (plan.sum(axis=0), b, found.g):
        wanted = weights * np.exp(-potentials / (relax or np.inf))
        assert (abs(sums - wanted) <= (found.residual + rounding) * wanted + 1e-28 * weights).all()
    assert found.residual <= tol
    assert found.cost == pytest.approx((plan * np.where(plan > 0, M, 0)).sum(), rel=max(tol / 10, 1e-9), abs=1e-25)
    assert_allclose(found.plan(), plan, rtol=1e-6, atol=1e-25)


@pytest.mark.parametrize("relax", [None, 0.3])
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (6, 1), (7, 9)])
def test_plan_and_value_are_those_of_the_reference(rng, shape, relax):
    M, a, b = rng.normal(size=shape), shares(rng, shape[0]), shares(rng, shape[1]) * (3 if relax else 1)
    plan, value = by_reference(M.tolist(), a.tolist(), b.tolist(), 0.2, relax or np.inf)
    found = sr.transport(M, a, b, eps=0.2, relax=relax, tol=1e-12)
    assert_allclose(found.plan(), plan, rtol=1e-9)
    assert found.value == pytest.approx(value, rel=1e-9)


def test_two_by_two_in_closed_form():
    stays = 0.5 / (1 + np.exp(-2))
    found = sr.transport([[800, 801], [801, 800]], eps=0.5)
    assert_allclose(found.plan(), [[stays, 0.5 - stays], [0.5 - stays, stays]])
    assert found.cost == pytest.approx(801 - 2 * stays)


@pytest.mark.no_sanitizer
def test_agrees_with_pot(rng):
    ot = pytest.importorskip("ot")
    M, a, b = rng.random((30, 40)), shares(rng, 30), shares(rng, 40)
    balanced = ot.sinkhorn(a, b, M, 0.05, stopThr=1e-14)
    assert_allclose(sr.transport(M, a, b, eps=0.05, tol=1e-11).plan(), balanced, rtol=1e-8)
    relaxed = ot.sinkhorn_unbalanced(a, 2 * b, M, 0.05, 0.7, reg_type="kl", stopThr=1e-14)
    assert_allclose(sr.transport(M, a, 2 * b, eps=0.05, relax=0.7, tol=1e-11).plan(), relaxed, rtol=1e-8)


@pytest.mark.parametrize("relax", [None, 0.3])
@pytest.mark.parametrize("eps", [1e3, 0.1, 1e-2, 1e-3, 1e-5, 1e-7])
@pytest.mark.parametrize(("m", "n", "spread"), [(120, 120, 0), (150, 90, 2), (400, 2, 3)])
def test_any_eps(rng, m, n, spread, eps, relax):
    x, y, a, b = rng.random((m, 2)), rng.random((n, 2)) + 0.2, shares(rng, m, spread), shares(rng, n, spread)
    M = cdist(x, y, "sqeuclidean")
    for costs in M, sr.PointClouds(x, y):
        check(sr.transport(costs, a, b, eps=eps, relax=relax), M, a, b, eps, relax)


def test_a_tiny_eps_gives_the_best_assignment(rng):
    M = rng.random((60, 60))
    best, found = sr.assignment(M), sr.transport(M, eps=1e-7)
    assert_array_equal(found.plan().argmax(axis=1), best.cols)
    assert found.cost == pytest.approx(M[best.rows, best.cols].mean(), rel=1e-4)


@pytest.mark.usefixtures("simd")
@pytest.mark.parametrize("tol", [1e-3, 1e-9])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("metric", "dimensions"), [("sqeuclidean", 2), ("euclidean", 3), ("cosine", 20)])
def test_clouds_and_tables_in_both_precisions(rng, metric, dimensions, dtype, tol):
    x, y = (rng.random((n, dimensions)).astype(dtype) for n in (203, 531))
    a, b, M = shares(rng, 203), shares(rng, 531), cdist(x, y, metric)
    found = sr.transport(sr.PointClouds(x, y, metric), a, b, eps=0.03, tol=tol)
    check(found, M, a, b, 0.03, tol=tol)
    assert found.plan().dtype == found.gradient().dtype == dtype
    check(sr.transport(M.astype(dtype), a, b, eps=0.03, tol=tol), M.astype(dtype), a, b, 0.03, tol=tol)


@pytest.mark.parametrize(("relax", "shift"), [(None, 0), (None, 30), (0.5, 0), (0.05, 2)])
def test_a_start_from_cells_saves_passes_and_changes_nothing(rng, monkeypatch, relax, shift):
    x, y, a, b = rng.random((700, 2)), rng.random((600, 2)) ** 2 + shift, shares(rng, 700), shares(rng, 600)
    monkeypatch.setattr(coarse, "FEWEST_PAIRS", np.inf)
    cold = sr.transport(sr.PointClouds(x, y), a, b, eps=0.03, relax=relax)
    monkeypatch.setattr(coarse, "FEWEST_PAIRS", 0)
    warm = sr.transport(sr.PointClouds(x, y), a, b, eps=0.03, relax=relax)
    check(warm, cdist(x, y, "sqeuclidean"), a, b, 0.03, relax)
    assert warm.iterations < cold.iterations or relax == 0.05
    assert abs(sr.sinkhorn_divergence(x, x[::-1], eps=0.03).value) < 1e-9


def test_clouds_far_from_the_origin_and_from_each_other(rng):
    x, y = rng.random((150, 2)) + 1e4, rng.random((150, 2)) + 1e4 + 5
    found = sr.transport(sr.PointClouds(x, y), eps=0.05, tol=1e-3)
    check(found, cdist(x, y, "sqeuclidean"), *[np.full(150, 1 / 150)] * 2, 0.05, tol=1e-3)


@pytest.mark.parametrize("seed", range(8))
def test_relaxed_transport_with_far_outliers(seed):
    rng = np.random.default_rng(seed)
    x, y, a, b = rng.standard_t(2, (300, 3)), rng.standard_t(2, (250, 3)), shares(rng, 300, 3), shares(rng, 250, 3)
    eps, relax = 10 ** rng.uniform(-4, -2), 10 ** rng.uniform(-2, 0)
    check(sr.transport(sr.PointClouds(x, y), a, b, eps=eps, relax=relax), cdist(x, y, "sqeuclidean"), a, b, eps, relax)


def test_the_cost_is_accurate_where_single_precision_is_not(rng):
    x, y, even = rng.random((300, 2)) / 10, rng.random((300, 2)) / 10 + 10, np.full(300, 1 / 300)
    found = sr.transport(sr.PointClouds(x, y), eps=1e-3, tol=1e-3)
    check(found, cdist(x, y, "sqeuclidean"), even, even, 1e-3, tol=1e-3)


def test_zero_weights_send_nothing_and_still_get_potentials(rng):
    M, a, b = rng.random((6, 5)), np.array([0, 0.2, 0.3, 0, 0.1, 0.4]), np.array([0.5, 0, 0.25, 0.25, 0])
    found = sr.transport(M, a, b, eps=0.1, tol=1e-12)
    check(found, M, a, b, 0.1)
    assert_allclose(np.exp((found.f[:, None] + found.g - M) / 0.1) @ b, 1)
    assert found.value == pytest.approx(sr.transport(M[a > 0][:, b > 0], a[a > 0], b[b > 0], eps=0.1).value)


def test_forbidden_pairs(rng):
    M, even = np.where(rng.random((30, 30)) < 0.5, np.inf, rng.random((30, 30))), np.full(30, 1 / 30)
    check(sr.transport(M, eps=0.05), M, even, even, 0.05)
    M[:2, 1:] = np.inf
    with pytest.raises(sr.NoSolutionError):
        sr.transport(M, eps=0.05)


@pytest.mark.parametrize("relax", [None, 1])
@pytest.mark.parametrize("eps", [0.1, 1e-3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_stack_gives_what_its_members_give(rng, dtype, eps, relax):
    M, a, v = rng.random((11, 6, 8)).astype(dtype), shares(rng, 6), rng.random((8, 2))
    for b in shares(rng, 8), np.array([shares(rng, 8) for _ in M]):
        found = sr.transport(M, a, b, eps=eps, relax=relax, tol=1e-9)
        for k, weights in enumerate(np.broadcast_to(b, (11, 8))):
            alone = sr.transport(M[k], a, weights, eps=eps, relax=relax, tol=1e-9)
            assert_allclose(found.plan()[k], alone.plan(), atol=1e-7)
            assert_allclose(found.apply(v)[k], alone.plan() @ v, atol=1e-7)
            assert_allclose([found.cost[k], found.value[k]], [alone.cost, alone.value], rtol=1e-7)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("kind", ["balanced", "relaxed", "divergence"])
def test_gradients_by_finite_differences(rng, metric, kind):
    x, y, a, direction = rng.normal(size=(9, 3)), rng.normal(size=(7, 3)), shares(rng, 9), rng.normal(size=(9, 3))

    def solve(points):
        if kind == "divergence":
            return sr.sinkhorn_divergence(points, y, a, eps=0.3, tol=1e-12, metric=metric)
        relax = 0.8 if kind == "relaxed" else None
        return sr.transport(sr.PointClouds(points, y, metric), a, eps=0.3, relax=relax, tol=1e-12)

    slope = (solve(x + 1e-5 * direction).value - solve(x - 1e-5 * direction).value) / 2e-5
    assert (solve(x).gradient() * direction).sum() == pytest.approx(slope, rel=1e-6)


@pytest.mark.parametrize("eps", [1e4, 1, 1e-2, 1e-4])
def test_the_divergence_of_a_shift_is_its_square(rng, eps):
    x = rng.random((130, 2))
    assert sr.sinkhorn_divergence(x, x + np.array([0.3, 0.4]), eps=eps).value == pytest.approx(0.25, rel=1e-5)
    assert abs(sr.sinkhorn_divergence(x, x[::-1], eps=eps).value) < 1e-9


def test_the_value_at_a_huge_eps_is_the_mean_cost(rng):
    M = rng.random((300, 300), np.float32)
    assert sr.transport(M, eps=1e8, tol=1e-3).value == pytest.approx(M.mean(), rel=1e-3)
    assert_allclose(sr.transport(M.reshape(9, 100, 100), eps=1e8, tol=1e-3).value.mean(), M.mean(), rtol=1e-3)


def test_the_same_answer_on_any_number_of_threads(rng):
    clouds, answers = sr.PointClouds(rng.random((900, 2)), rng.random((700, 2))), []
    for threads in 1, 2, 5:
        sr.set_threads(threads)
        answers.append(sr.transport(clouds, eps=0.01))
    assert all(np.array_equal(found.f, answers[0].f) and found.cost == answers[0].cost for found in answers)


@pytest.mark.no_sanitizer
def test_large_clouds_never_hold_the_matrix(rng):
    clouds = sr.PointClouds(*rng.random((2, 6000, 2), np.float32))
    tracemalloc.start()
    found = sr.transport(clouds, eps=0.05, tol=1e-3)
    assert_allclose(found.apply(np.ones(6000)), 1 / 6000, rtol=1e-3)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6000**2


def test_weights_are_matched_by_label():
    M = pd.DataFrame([[0.0, 1], [1, 0]], index=["mill", "farm"], columns=["town", "port"])
    found = sr.transport(M, {"farm": 3, "mill": 7}, pd.Series({"port": 6, "town": 4}), eps=0.01)
    assert_allclose(found.plan(), [[4, 3], [0, 3]], atol=1e-5)
    assert list(found.labels.rows) == ["mill", "farm"]
    assert_array_equal(pickle.loads(pickle.dumps(found)).plan(), found.plan())


def test_clouds_are_matched_by_label():
    x = pd.DataFrame({"lat": [0.0, 1], "lon": [10.0, 11]}, index=["mill", "farm"])
    y = x[["lon", "lat"]].set_axis(["town", "port"])
    assert sr.sinkhorn_divergence(x, y, {"farm": 1, "mill": 9}, [9, 1], eps=0.01).value == pytest.approx(0, abs=1e-9)
    found = sr.transport(sr.PointClouds(x, y), pd.Series({"farm": 0.9, "mill": 0.1}), [0.1, 0.9], eps=0.01)
    assert_allclose(found.apply({"port": 100, "town": 0}), [0, 90], atol=1e-3)
    assert_allclose(found.apply(y[::-1]), found.plan() @ y.to_numpy())
    assert found.to_frame("pandas").name.tolist() == ["mill", "farm", "town", "port"]
    with pytest.raises(sr.InputError, match="same labels"):
        sr.PointClouds(x, y.rename(columns={"lat": "height"}))


def test_a_huge_relax_is_balanced_transport():
    M = [[1, 3, 4], [5, 2, 1]]
    assert_allclose(sr.transport(M, eps=0.5, relax=1e18).plan(), sr.transport(M, eps=0.5).plan(), atol=1e-5)


def test_not_converging_is_an_error(rng, monkeypatch):
    monkeypatch.setattr(entropic, "MOST_KEPT", 0)
    monkeypatch.setattr(entropic, "MOST_STEPS", 1)
    monkeypatch.setattr(entropic, "PATIENCE", 1)
    with pytest.raises(sr.ConvergenceError, match="Raise tol or eps"):
        sr.transport(rng.random((50, 50)), shares(rng, 50), eps=1e-4)


@pytest.mark.parametrize(
    ("M", "options", "message"),
    [
        ([[0, np.nan]], {}, r"M\[0, 1\]"),
        ([[0, -np.inf]], {}, r"M\[0, 1\]"),
        ([[[0, 1]], [[np.nan, 1]]], {}, "in matrix 1 of the stack"),
        ([0, 1], {}, "its shape is"),
        (sparse.eye(2), {}, "M is sparse"),
        ([[0, 1]], {"eps": 0}, "eps must be a positive number"),
        ([[0, 1]], {"eps": 1e-200}, "use assignment"),
        ([[[0, 1]]] * 9, {"eps": 1e16}, "rounding would bury"),
        ([[0, 1]], {"relax": -1}, "relax must be a positive number"),
        ([[0, 1]], {"a": [1], "b": [1, 1]}, "a totals 1 and b totals 2"),
        ([[0, 1]], {"b": [2, -1]}, r"b\[1\] is -1"),
        ([[0, 1]], {"b": [0, 0]}, "all zeros"),
        ([[0, 1]], {"b": [1]}, "2 weights"),
    ],
)
def test_bad_input_is_named(M, options, message):
    with pytest.raises(sr.InputError, match=message):
        sr.transport(M, **{"eps": 1} | options)


@pytest.mark.parametrize(
    ("x", "y", "metric", "message"),
    [
        ([[0, 1]], [[0, 1, 2]], "euclidean", "2 coordinates"),
        ([[0, 1], [np.nan, 0]], [[0, 1]], "euclidean", r"x\[1\]"),
        ([[0, 1]], [[0, 0]], "cosine", "no angle"),
        ([], [1], "euclidean", "its shape"),
        ([1], [1], "manhattan", "metric"),
    ],
)
def test_bad_clouds_are_named(x, y, metric, message):
    with pytest.raises(sr.InputError, match=message):
        sr.PointClouds(x, y, metric)
