"""``assignment(max_cost=)``: its duals, its twin, and lapx's ``cost_limit``."""

import numpy as np
import pandas as pd
import pytest
from cost_families import DENSE, SPARSE, check_gated, overlaps, stored
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

import sinkrank as sr
from sinkrank.reference import assignment as reference

INF = np.inf


def small_problems(count):
    rng = np.random.default_rng(0)
    for _ in range(count):
        C = rng.integers(-3, 12, rng.integers(1, 9, 2)).astype(float)
        yield np.where(rng.random(C.shape) < rng.random(), INF, C), float(rng.integers(-4, 26)) / 2


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, stored, np.ndarray.tolist])
def test_small_problems_agree_with_the_twin_and_have_exact_duals(form):
    for C, limit in small_problems(150):
        rows, _, total = reference.gated_assignment(C.tolist(), limit)
        for sign in (1, -1):
            best = sr.assignment(form(sign * C), sign * limit, maximize=sign < 0)
            check_gated(sign * C, best, maximize=sign < 0, tolerance=0)
            assert sign * best.total - limit * len(best.rows) == total - limit * len(rows)


@pytest.mark.parametrize("family", [*DENSE, *SPARSE])
def test_every_family_at_tight_and_loose_gates(family):
    C = (DENSE | SPARSE)[family](np.random.default_rng(1), 300 if family in DENSE else 2000)
    entries = C[np.isfinite(C)] if family in DENSE else C.data
    for share in (0.01, 0.5, 1):
        check_gated(C, sr.assignment(C, np.quantile(entries, share)))


@pytest.mark.parametrize("shape", [(70, 40), (40, 70), (50, 50), (400, 300)])
@pytest.mark.parametrize("order", "CF")
def test_many_entries_pass_in_any_shape_and_layout(shape, order):
    rng = np.random.default_rng(6)
    C = np.asarray(
        rng.integers(30, size=shape) + rng.integers(40, size=(shape[0], 1)) + rng.integers(40, size=shape[1]),
        float,
        order,
    )
    for sign in (1, -1):
        best = sr.assignment(sign * C, sign * 45, maximize=sign < 0)
        check_gated(sign * C, best, maximize=sign < 0, tolerance=0)
        assert 0 < len(best.rows) < min(shape)


def test_frames_of_a_tracker_agree_with_lapx():
    lap = pytest.importorskip("lap")
    rng = np.random.default_rng(2)
    for C, limit in [(overlaps(rng, 60, 50), 0.7), (overlaps(rng, 40, 55), 0.95), (rng.random((30, 30)), 0.2)]:
        partners = lap.lapjv(C, extend_cost=True, cost_limit=limit)[1]
        best = sr.assignment(C, max_cost=limit)
        assert_array_equal(best.cols, partners[partners >= 0])
        assert_array_equal(best.unassigned_rows, np.flatnonzero(partners < 0))


def test_an_infinite_limit_gives_the_cheapest_of_the_largest_matchings():
    for C, _ in small_problems(100):
        rows, _, total = reference.gated_assignment(C.tolist(), 1000)
        for best in sr.assignment(C, INF), sr.assignment(stored(-C), -INF, maximize=True):
            assert (len(best.rows), abs(best.total)) == (len(rows), abs(total))
        check_gated(C, sr.assignment(C, INF))


@pytest.mark.parametrize("limit", [1e9, 1e30, 1e300])
@pytest.mark.parametrize("form", [np.array, stored])
def test_a_huge_limit_does_not_swamp_the_costs(limit, form):
    C = np.random.default_rng(3).random((30, 30))
    C[:3, 1:] = INF
    best, expected = sr.assignment(form(C), limit), sr.assignment(C, 100)
    assert (best.rows.tolist(), best.cols.tolist()) == (expected.rows.tolist(), expected.cols.tolist())


def test_a_stack_is_its_members():
    rng = np.random.default_rng(4)
    stack = np.stack([overlaps(rng, 40, 30) for _ in range(200)] + [np.full((40, 30), INF), rng.random((40, 30))])
    best = sr.assignment(stack, 0.7)
    for k, C in enumerate(stack):
        alone = sr.assignment(C, 0.7)
        for name in ("rows", "cols", "total", "row_duals", "col_duals"):
            assert_array_equal(getattr(best, name)[k], getattr(alone, name))
    assert len(best.unassigned_rows[-2]) == 40
    assert best.to_frame().groupby("matrix").size()[0] == len(best.rows[0])
    stack[7, 2, 3] = np.nan
    with pytest.raises(sr.InputError, match=r"C\[7\]\[2, 3\] is nan"):
        sr.assignment(stack, 0.7)


@pytest.mark.parametrize("limit", [None, 0.7, INF])
@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0)])
def test_empty_frames(shape, limit):
    for C in np.empty(shape), np.empty(shape, np.float32), csr_array(shape), pd.DataFrame(np.empty(shape)):
        best = sr.assignment(C, limit)
        assert (len(best.rows), best.total, len(best.unassigned_rows), len(best.unassigned_cols)) == (0, 0, *shape)
    assert sr.assignment([], limit).total == 0
    assert sr.assignment(np.empty((2, *shape)), limit).total.tolist() == [0, 0]
    assert len(sr.assignment(np.empty((0, 2, 2)), limit).to_frame()) == 0


@pytest.mark.parametrize("bad", [np.nan, -INF])
@pytest.mark.parametrize("filler", [0.0, 9.0])
def test_a_bad_entry_is_found_whether_few_or_many_pass(bad, filler):
    C = np.full((40, 70), filler)
    C[38, 69] = bad
    with pytest.raises(sr.InputError, match=r"C\[38, 69\] is"):
        sr.assignment(C, 1)


@pytest.mark.parametrize("limit", [np.nan, -INF, "1", True, [1, 2]])
def test_bad_limits(limit):
    with pytest.raises(sr.InputError, match="max_cost must be a number"):
        sr.assignment(np.eye(2), limit)


def test_the_error_for_an_infeasible_problem_points_to_the_limit():
    for form in np.array, np.asfortranarray, stored:
        with pytest.raises(sr.NoSolutionError, match="give max_cost"):
            sr.assignment(form(np.array([[1, INF], [2, INF]])))


def test_workers_and_jobs_by_name():
    edges = sr.EdgeList(["Ann", "Ann", "Bo"], ["mop", "cook", "mop"], [1, 5, 2])
    assert sr.assignment(edges, INF).to_frame().to_numpy().tolist() == [["Ann", "cook"], ["Bo", "mop"]]


@pytest.mark.parametrize("form", [np.array, csr_array])
def test_hungarian_scaling_by_magnitude(form):
    A = np.random.default_rng(5).normal(size=(6, 6))
    expected = sr.hungarian_scaling(form(abs(A)))
    for given in A, A * np.exp(1j):
        assert_allclose(sr.hungarian_scaling(form(given), absolute=True).log_row, expected.log_row, atol=1e-14)
    with pytest.raises(sr.InputError, match="absolute=True"):
        sr.hungarian_scaling(form(A))
    with pytest.raises(sr.InputError, match="not both"):
        sr.hungarian_scaling(form(A), log=True, absolute=True)


@pytest.mark.parametrize("shape", [(1500, 1500), (1300, 1600), (1600, 1300)])
@pytest.mark.parametrize("sign", [1, -1])
def test_loose_limits_on_a_sparse_matrix_with_no_full_matching(shape, sign):
    rng = np.random.default_rng(3)
    C = np.where(rng.random(shape) < 3.6 / 1400, rng.integers(-5, 20, shape), INF)
    matrix, most = stored(sign * C), sr.max_matching(np.isfinite(C)).size
    for limit in 100, 1e6, INF:
        best = sr.assignment(matrix, sign * limit, maximize=sign < 0)
        check_gated(matrix, best, maximize=sign < 0, tolerance=0)
        assert limit == 100 or len(best.rows) == most < min(shape)


def test_a_limit_far_above_every_cost_can_still_refuse_a_long_path():
    C = stored(np.where(np.eye(2600, k=1), 0, np.where(np.eye(2600), 1, INF)))
    assert [len(sr.assignment(C, limit).rows) for limit in (2599, 2601)] == [2599, 2600]
