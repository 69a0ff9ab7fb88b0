import pickle

import exact
import numpy as np
import pytest
from datasets import load_matrix, matrix_files
from families import grid, heavy_tailed, random_arcs
from scipy import sparse

import sinkrank as sr
from sinkrank.matrix import validation
from sinkrank.reference import balance as reference


def assert_balanced(found, row_sums=1.0, col_sums=None, tol=1e-10):
    S = found.matrix()
    np.testing.assert_allclose(S.sum(axis=1), row_sums, rtol=tol)
    np.testing.assert_allclose(S.sum(axis=0), S.shape[0] / S.shape[1] if col_sums is None else col_sums, rtol=tol)
    assert found.residual <= tol


@pytest.mark.parametrize("method", ["auto", "sinkhorn", "smith"])
def test_against_the_reference(rng, simd, method):
    for n in (1, 2, 3, 5, 9, 17):
        A = heavy_tailed(rng, n, 1)
        log_row, log_col = reference.balance(A.tolist())
        found = sr.balance(A, method=method, converge="factors")
        np.testing.assert_allclose(found.log_row[:, None] + found.log_col, np.add.outer(log_row, log_col), atol=1e-9)
        np.testing.assert_allclose(found.row[:, None] * A * found.col, found.matrix(), rtol=1e-13)


@pytest.mark.parametrize("method", ["auto", "smith"])
@pytest.mark.parametrize("convert", [np.array, np.asfortranarray, np.float32, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("shape", [(1, 5), (7, 1), (13, 13), (30, 70), (1100, 1100)])
def test_every_layout(rng, simd, method, convert, shape):
    if shape[0] < 1000 or (method == "auto" and convert is not sparse.csc_array):
        assert_balanced(sr.balance(convert(rng.random(shape)), method=method))


@pytest.mark.parametrize("spread", [1, 5, 30, 100])
@pytest.mark.parametrize("method", ["auto", "smith"])
def test_given_sums_on_heavy_tails(rng, spread, method):
    for _ in range(15):
        m, n = rng.integers(2, 40, 2)
        plan = rng.random((m, n)) * (rng.random((m, n)) < 0.6) * np.exp(3 * rng.normal(size=(m, 1)))
        A = np.exp(spread * rng.normal(size=(m, n))) * (plan > 0)
        sums = plan.sum(axis=1), plan.sum(axis=0)
        assert_balanced(sr.balance(A, *sums, method=method), *sums)


@pytest.mark.parametrize("spread", [5, 9, 30, 60])
@pytest.mark.parametrize("method", ["auto", "smith"])
def test_factors_against_mpmath(rng, spread, method):
    for shape in [(2, 2), (3, 3), (6, 6), (10, 10), (4, 6)] * 2:
        A = np.exp(spread * rng.normal(size=shape))
        found = sr.balance(A, converge="factors", method=method)
        assert np.ptp(found.log_col - exact.log_col_factors(A, found.log_col)) < 1e-9
        assert_balanced(found)
        assert_balanced(sr.balance(A, method=method))


def test_factors_of_symmetric_and_decomposable_matrices(rng):
    for spread in (1, 20):
        A, B = heavy_tailed(rng, 5, spread), heavy_tailed(rng, 4, spread)
        found = sr.balance(sparse.block_diag([A + A.T, B + B.T]), converge="factors")
        assert np.array_equal(found.row, found.col)
        assert np.ptp(found.log_col[:5] - exact.log_col_factors(A + A.T, found.log_col[:5])) < 1e-9
        assert_balanced(found)


@pytest.mark.parametrize("options", [{}, {"method": "smith"}, {"converge": "factors"}, {"log": True}])
def test_symmetric_input_gives_one_vector(rng, options):
    for A in (heavy_tailed(rng, 20, 1), heavy_tailed(rng, 20, 30), grid(rng, 12), grid(rng, 12, 8)):
        found = sr.balance((A + A.T) if "log" not in options else (A + A.T) / (A.max() / 100), **options)
        assert np.array_equal(found.row, found.col)
        assert_balanced(found)


def test_hard_families_converge(rng):
    K = 1e12
    points = rng.random((2, 300, 2))
    distances = ((points[0, :, None] - points[1]) ** 2).sum(axis=2)
    for A in (
        [[K, K, 0], [1, 1, 2 * K - 2], [1, 1, 2 * K - 2]],
        np.triu(np.ones((1000, 1000)), -1),
        grid(rng, 40, 3) + sparse.eye(1600),
        random_arcs(rng, 3000, 5, 10) + random_arcs(rng, 3000, 5, 10).T,
        np.exp(-distances / 0.002),
        heavy_tailed(rng, 200, 30),
    ):
        assert_balanced(sr.balance(A, limit=True))
    assert_balanced(sr.balance(-distances / 1e-5, log=True))


def test_logs_far_below_the_range_of_floats():
    found = sr.balance(-np.array([[800, 801], [801, 800]]), [0.5, 0.5], [0.5, 0.5], log=True)
    np.testing.assert_allclose(found.matrix().diagonal(), 0.365529289315, rtol=1e-10)


def test_factors_beyond_the_range_of_floats():
    found = sr.balance([[3000.0, 3001], [0, 0]], log=True)
    assert found.log_row[0] - found.log_row[1] == pytest.approx(-3000.5)
    assert_balanced(found)


@pytest.mark.parametrize("factor", [1e-310, 1e-200, 1e200, 1e307])
@pytest.mark.parametrize("method", ["auto", "sinkhorn", "smith"])
def test_scale_does_not_matter(rng, factor, method):
    A = 1 + rng.random((6, 6))
    found = sr.balance(A * factor, 1e-10, method=method)
    np.testing.assert_allclose(found.matrix(), 1e-10 * sr.balance(A).matrix(), rtol=1e-9)


def test_impossible_sums_come_with_their_proof():
    with pytest.raises(sr.NoSolutionError, match="rows 1 and 2 reach only column 0") as caught:
        sr.balance([[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    assert (caught.value.rows.tolist(), caught.value.cols.tolist()) == ([1, 2], [0])
    with pytest.raises(sr.NoSolutionError, match="row 1 reaches only column 1"):
        sr.balance(np.eye(2), [1, 3], [3, 1])
    with pytest.raises(sr.InputError, match=r"total 10 and the column sums 11"):
        sr.balance(np.ones((2, 2)), [4, 6], [5, 6])
    with pytest.raises(sr.NoSolutionError, match=r"row 1 reaches no column.*skip_empty"):
        sr.balance(np.asfortranarray([[1.0, 1], [0, 0]]))


@pytest.mark.parametrize("convert", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("corner", [0.5, 1e-30])
def test_entries_that_must_vanish(convert, corner):
    A = convert(np.array([[1, 0], [corner, 0.5]]))
    with pytest.raises(sr.NoSolutionError, match=r"entry \(1, 0\) is on no perfect matching") as caught:
        sr.balance(A)
    found = sr.balance(A, limit=True)
    assert found.dropped.tolist() == caught.value.entries.tolist() == [[1, 0]]
    np.testing.assert_allclose(sparse.csr_array(found.matrix()).toarray(), np.eye(2))


def test_empty_rows_and_zero_sums():
    found = sr.balance([[1, 0, 2], [0, 0, 0], [3, 0, 4]], skip_empty=True)
    assert found.row[1] == found.col[1] == 0
    assert_balanced(found, [1, 0, 1], [1, 0, 1])
    assert_balanced(sr.balance(np.ones((3, 2)), [2, 0, 1], [0, 3]), [2, 0, 1], [0, 3])
    assert sr.balance(np.zeros((2, 2)), skip_empty=True).matrix().tolist() == [[0, 0], [0, 0]]
    assert sr.balance(np.empty((0, 0))).row.size == 0


def test_a_warm_start_saves_the_steps(rng):
    A = heavy_tailed(rng, 30, 3)
    first = pickle.loads(pickle.dumps(sr.balance(A, tol=1e-12)))
    assert sr.balance(A, start=first).iterations == sr.balance(A, start=first.col).iterations == 1
    assert sr.balance(np.log(A), start=first, log=True).iterations == 1


def test_the_plain_iteration_keeps_its_history_and_its_limit(rng):
    A = heavy_tailed(rng, 5, 2)
    found = sr.balance(A, method="sinkhorn")
    assert len(found.history) == found.iterations
    assert found.history[-1] == found.residual
    for method in ("auto", "sinkhorn", "smith"):
        with pytest.raises(sr.ConvergenceError) as caught:
            sr.balance(A, method=method, max_iter=3)
        assert 1e-10 < caught.value.result.residual < 10
        assert caught.value.result.iterations <= 3


def test_a_stack_gives_what_its_matrices_give(rng):
    stack = np.exp(rng.normal(size=(40, 4, 4)) * np.arange(40)[:, None, None] / 2)
    stack[3] = np.triu(stack[3])
    found = sr.balance(stack, limit=True)
    np.testing.assert_allclose(found.matrix(), [sr.balance(A, limit=True).matrix() for A in stack], atol=1e-9)
    assert set(found.dropped[:, 0]) == {3}
    with pytest.raises(sr.NoSolutionError, match="matrix 3 of the stack"):
        sr.balance(stack)
    sums = rng.dirichlet(np.ones(4), 3)
    np.testing.assert_allclose(sr.balance(stack[:3], sums).matrix().sum(axis=2), sums)


@pytest.mark.parametrize("bad", [-1e-3, np.nan, np.inf])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("solve", [sr.balance, sr.perron, sr.spectral_radius, lambda A: sr.perron(A, side="left")])
def test_the_check_within_the_first_pass_misses_nothing(rng, simd, bad, order, solve):
    for row, col in [(0, 1), (9, 3), (10, 8), (2, 10)]:
        A = np.array(rng.random((11, 11)), order=order)
        A[row, col] = bad
        with pytest.raises(sr.InputError, match=rf"A\[{row}, {col}\]"):
            solve(A)


def test_real_matrices_balance_or_prove_that_they_cannot(data):
    for path in matrix_files(data):
        A = sparse.csr_array(abs(load_matrix(path)))
        A.eliminate_zeros()
        rows, cols = A.sum(axis=1) > 0, A.sum(axis=0) > 0
        try:
            found = sr.balance(A, limit=True, skip_empty=True)
        except sr.NoSolutionError as error:
            proof = error
        else:
            assert_balanced(found, rows, cols * rows.sum() / cols.sum())
            continue
        assert set(A[proof.rows].indices) <= set(proof.cols)
        assert rows[proof.rows].sum() * cols.sum() > cols[proof.cols].sum() * rows.sum()


def test_entries_that_underflow_still_count(rng):
    logs = np.array([[-300, -740], [0, -440.0]])
    np.testing.assert_allclose(sr.balance(logs[None], log=True).matrix(), 0.5, rtol=1e-10)
    for _ in range(300):
        logs = -rng.uniform(0, 900, (3, 3)) * (rng.random((3, 3)) < 0.7)
        plan = np.exp(-rng.uniform(0, 500, (3, 3)) * (rng.random((3, 3)) < 0.6))
        assert_balanced(sr.balance(logs, plan.sum(1), plan.sum(0), log=True), plan.sum(1), plan.sum(0))


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array, sparse.csc_array])
def test_default_sums_when_skipping_leaves_a_rectangle(form):
    found = sr.balance(form([[1.0, 2, 3], [4, 5, 6], [0, 0, 0]]), skip_empty=True)
    assert_balanced(found, [1, 1, 0], 2 / 3)


def test_one_given_sum_keeps_a_problem_symmetric(rng):
    A = rng.random((6, 6))
    for sums in ({"row_sums": 0.1}, {"col_sums": 0.1}):
        found = sr.balance(A + A.T, **sums)
        assert np.array_equal(found.row, found.col)


def test_a_stack_takes_its_options_as_one_matrix_does():
    found = sr.balance(np.array([[[1, 1, 0], [1, 1, 0.0]]]), [1, 1], [1, 1, 5], skip_empty=True)
    np.testing.assert_allclose(found.matrix(), [[[0.5, 0.5, 0]] * 2])
    logs = np.array([[[0, -4000], [1, -4000.0]]])
    earlier = sr.balance(logs, log=True)
    assert np.isinf(earlier.col).any()
    assert sr.balance(logs, log=True, start=earlier).iterations.tolist() == [1]
    for options in ({"start": [-1, 2]}, {"row_sums": [[1, 2], [1]]}):
        with pytest.raises(sr.InputError, match=next(iter(options))):
            sr.balance(np.ones((2, 2, 3)), **options)


def test_skip_empty_is_not_advised_to_those_who_gave_it():
    A = [[1, 1, 1, 0], [1, 0, 0, 0], [1, 0, 0, 0], [0, 0, 0, 0]]
    with pytest.raises(sr.NoSolutionError, match="skip_empty"):
        sr.balance(A)
    with pytest.raises(sr.NoSolutionError) as caught:
        sr.balance(A, skip_empty=True)
    assert "skip_empty" not in str(caught.value)


@pytest.mark.parametrize("form", [np.array, np.asfortranarray, sparse.csr_array, lambda A: np.array([A, A])])
def test_thin_rows_and_columns_can_be_left_out(form):
    """Line 2 has one entry and would take all of line 0. Line 3 has two, but only in lines that go."""
    A = np.zeros((6, 6))
    A[:2, :2] = [[1, 2], [2, 1]]
    A[[0, 2, 3, 4, 3, 5], [2, 0, 4, 3, 5, 3]] = 1
    expected = np.zeros((6, 6))
    expected[:2, :2] = A[:2, :2] / 3
    found = sr.balance(form(A), min_entries=2)
    scaled = found.matrix()
    np.testing.assert_allclose(scaled.toarray() if sparse.issparse(scaled) else scaled.reshape(-1, 6, 6)[0], expected)
    assert not len(found.dropped)
    assert not sr.balance(form(np.ones((2, 2)) + np.tri(2)), min_entries=3).row.any()
    with pytest.raises(sr.InputError, match="min_entries"):
        sr.balance(A, min_entries=1.5)


@pytest.mark.parametrize("stack", [False, True])
def test_float32_sums_that_agree_to_their_own_precision(stack):
    A, thirds, sevenths = np.ones((2, 3, 7) if stack else (3, 7)), np.full(3, 1 / 3, "f"), np.full(7, 1 / 7, "f")
    np.testing.assert_allclose(sr.balance(A, thirds, sevenths).matrix(), 1 / 21, rtol=1e-7)
    np.testing.assert_allclose(sr.balance(A, thirds, np.full(7, 1 / 7)).matrix(), 1 / 21, rtol=1e-14)
    for wrong in (thirds.astype(float), sevenths.astype(float)), (thirds, sevenths * np.float32(1.0001)):
        with pytest.raises(sr.InputError, match="totals must be equal"):
            sr.balance(A, *wrong)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("options", [{"min_entries": 10}, {"skip_empty": True, "limit": True}])
def test_a_triangle_is_not_trimmed_until_it_balances(rng, form, options):
    contacts = np.triu(rng.random((60, 60)), 1)
    for half in contacts, contacts.T:
        with pytest.raises(sr.InputError, match="triangle is half of a symmetric matrix"):
            sr.balance(form(half), **options)
    assert sr.balance(form(contacts + contacts.T), **options).row.min() > 0


@pytest.mark.parametrize("regularisation", [0.1, 1e-2, 1e-5])
@pytest.mark.parametrize("form", ["square", "symmetric", "wide", "stack"])
def test_the_residual_describes_the_plan_at_small_regularisation(rng, regularisation, form):
    sources = 255 * rng.random((90, 3))
    sinks = sources if form == "symmetric" else 255 * rng.random((120 if form == "wide" else 90, 3))
    logs = -(((sources[:, None] - sinks) ** 2).sum(axis=2) + 1e4) / regularisation
    found = sr.balance(logs[None] if form == "stack" else logs, log=True)
    plan = found.matrix()
    error = max(abs(plan.sum(axis=-1) - 1).max(), abs(plan.sum(axis=-2) * len(sinks) / 90 - 1).max())
    assert error <= np.max(found.residual) + 1e-13 <= 1e-10
    assert np.max(found.iterations) < (400 if form == "wide" else 100)


@pytest.mark.parametrize("change", ["last digit", "missing mirror", "swapped values"])
def test_the_least_asymmetry_in_a_large_sparse_matrix_is_seen(rng, change):
    half = np.triu(rng.random((300, 300)) * (rng.random((300, 300)) < 0.1))
    A = half + half.T
    assert validation.nonnegative(sparse.csr_array(A)).is_symmetric()
    row = 101
    first, second = np.flatnonzero(A[row])[-2:]
    if change == "swapped values":
        A[row, [first, second]] = A[row, [second, first]]
    else:
        A[row, first] = np.nextafter(A[row, first], 2) if change == "last digit" else 0
    assert not validation.nonnegative(sparse.csr_array(A)).is_symmetric()


def test_a_stray_entry_does_not_get_a_triangle_trimmed():
    triangle = np.triu(np.ones((40, 40)))
    triangle[30, 2] = 1
    for A in triangle, sparse.csr_array(triangle):
        with pytest.raises(sr.InputError, match="mirror it first"):
            sr.balance(A, min_entries=10)


def nearly_symmetric(rng, form):
    half = rng.random((700, 700)) * (rng.random((700, 700)) < (1 if form == "dense" else 0.1))
    return half + half.T + np.eye(700), np.array if form != "sparse" else sparse.csr_array


@pytest.mark.parametrize("form", ["dense", "with zeros", "sparse"])
@pytest.mark.parametrize("place", [(3, 690), (690, 3)])
@pytest.mark.parametrize("tol", [1e-3, 1e-12])
def test_one_entry_that_spoils_the_symmetry_is_not_missed(rng, form, place, tol):
    A, stored = nearly_symmetric(rng, form)
    found = sr.balance(stored(A), tol=tol)
    np.testing.assert_array_equal(found.row, found.col)
    A[place] += 50
    found = sr.balance(stored(A), tol=tol)
    scaled = found.row[:, None] * A * found.col
    assert max(abs(scaled.sum(axis=axis) - 1).max() for axis in (0, 1)) <= min(tol, found.residual + 1e-14)
    needed = sr.balance(stored(A), tol=tol, max_iter=1000).iterations
    assert sr.balance(stored(A), tol=tol, max_iter=needed).iterations == needed
    assert found.iterations <= 2 * needed + 10


@pytest.mark.parametrize("options", [{}, {"max_iter": 2}, {"converge": "factors"}, {"method": "sinkhorn"}])
@pytest.mark.parametrize("entry", [-1e-9, np.nan, np.inf])
@pytest.mark.parametrize("places", [[(3, 690)], [(690, 3)], [(3, 690), (690, 3)]])
def test_a_bad_entry_is_found_in_either_triangle(rng, options, entry, places):
    A, _ = nearly_symmetric(rng, "dense")
    A[tuple(np.transpose(places))] = entry
    with pytest.raises(sr.InputError, match=rf"A\[{places[0][0]}, {places[0][1]}\]"):
        sr.balance(A, **options)


def test_entries_that_hold_most_of_their_row_and_column_do_not_slow_the_steps(rng):
    from sinkrank.linalg.iteration._iteration import Iteration
    from sinkrank.linalg.iteration._maps import SinkhornMap
    from sinkrank.matrix.products._operator import Operator

    A = sparse.csr_array(random_arcs(rng, 20_000, 9) + sparse.eye(20_000))
    found, unweighted = sr.balance(A), Iteration(SinkhornMap(Operator(validation.nonnegative(A)), None))
    assert_balanced(found)
    assert unweighted.run(1e-10)
    assert found.iterations < 0.85 * unweighted.steps


@pytest.mark.parametrize("shape", [(70, 1500), (203, 2051)])
def test_long_rows_in_single_precision(rng, simd, shape):
    A = rng.lognormal(0, 3, shape).astype(np.float32)
    assert_balanced(sr.balance(A, tol=1e-6), tol=1e-6)


@pytest.mark.parametrize("width", [0, 300], ids=["full", "hollow"])
def test_a_band_of_a_large_dense_matrix_does_not_decide_against_it(rng, width):
    n = 1100
    A = rng.random((n, n)) * (rng.random((n, n)) < 0.5)
    A[abs((np.subtract.outer(range(n), range(n)) + n // 2) % n - n // 2) < width] = 0
    assert_balanced(sr.balance(A))
    assert sr.perron(A).vector.min() > 0
    A[1:, 0], A[0, 0] = 0, 1
    with pytest.raises(sr.NoSolutionError, match="no total support"):
        sr.balance(A)
    assert sr.perron(A, side="left").vector[0] == 0
