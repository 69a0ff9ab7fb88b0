import itertools
import math
import pickle
from dataclasses import FrozenInstanceError
from fractions import Fraction

import numpy as np
import pytest
from cost_families import DENSE, SPARSE, check_assignment, stored
from datasets import load_matrix, matrix_files
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import linear_sum_assignment
from scipy.sparse import coo_array, csr_array, issparse
from scipy.sparse.csgraph import structural_rank

from sinkrank.errors import InputError, NoSolutionError
from sinkrank.graph.assignment.linear_sum import assignment, hungarian_scaling
from sinkrank.matrix import machine, validation
from sinkrank.reference import assignment as reference

INF = np.inf
forms = pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, stored])


def exact_total(C, rows, cols):
    return sum(Fraction(C[i, j]) for i, j in zip(rows, cols, strict=True))


def brute_force(C):
    """The exact least total, or None."""
    C = C if C.shape[0] <= C.shape[1] else C.T
    rows = range(len(C))
    choices = (cols for cols in itertools.permutations(range(C.shape[1]), len(C)) if (C[rows, cols] < INF).all())
    return min((exact_total(C, rows, cols) for cols in choices), default=None)


def check_witness(C, error):
    allowed = csr_array((np.ones(C.nnz), C.indices, C.indptr), shape=C.shape) if issparse(C) else np.isfinite(C)
    crowded, reached = error.rows, error.cols
    if C.shape[0] > C.shape[1]:
        allowed, crowded, reached = allowed.T, reached, crowded
    assert len(set(crowded)) == len(crowded) > len(reached)
    assert_array_equal(np.flatnonzero(allowed[crowded].sum(axis=0)), reached)


def assert_same(first, second):
    for name, field in vars(first).items():
        assert_array_equal(field, getattr(second, name))


@forms
def test_large_integers(form):
    assert assignment(form(1e6 * np.array([[8, 6, 5], [3, 3, 1], [1, 1, 2]]))).total == 8e6


@forms
def test_near_ties_start_no_price_war(form):
    e = 1e-12
    best = assignment(form(np.array([[1, 1 + e, 2, 2], [1, 1 + 2 * e, 2, 2], [1, 1 + 3 * e, 2, 2], [3, 3, 1, 1]])))
    assert best.cols[0] == 1
    assert best.total == math.fsum([1 + e, 1, 2, 1])


@forms
def test_infeasible_names_the_rows(form):
    with pytest.raises(NoSolutionError, match="rows 0 and 1 reach only column 0") as caught:
        assignment(form(np.array([[1, INF, INF], [2, INF, INF], [3, 4, 5]])))
    assert (caught.value.rows.tolist(), caught.value.cols.tolist()) == ([0, 1], [0])


@forms
def test_infeasible_tall_matrix_names_the_columns(form):
    with pytest.raises(NoSolutionError, match="every column: column 1 reaches no row"):
        assignment(form(np.array([[1, INF], [2, INF], [3, INF]])))


@forms
@pytest.mark.parametrize("maximize", [False, True])
def test_brute_force(rng, form, maximize):
    for _ in range(200):
        C = rng.integers(-4, 5, rng.integers(1, 6, 2)).astype(float)
        C[rng.random(C.shape) < rng.choice([0, 0.3, 0.6])] = INF
        given, least = form(-C if maximize else C), brute_force(C)
        if least is None:
            with pytest.raises(NoSolutionError) as caught:
                assignment(given, maximize=maximize)
            check_witness(given, caught.value)
            with pytest.raises(ValueError, match="no assignment"):
                reference.assignment(C.tolist())
        else:
            best = assignment(given, maximize=maximize)
            check_assignment(given, best, maximize=maximize, tolerance=0)
            assert best.total == (-least if maximize else least)


@pytest.mark.parametrize("shape", [(1, 1), (7, 7), (33, 33), (20, 70), (70, 20), (65, 65)])
@pytest.mark.parametrize("maximize", [False, True])
def test_agrees_with_reference(rng, simd, shape, maximize):
    C = rng.normal(size=shape)
    best = assignment(C, maximize=maximize)
    twin = type(best)(*map(np.asarray, reference.assignment(C.tolist(), maximize=maximize)))
    check_assignment(C, twin, maximize=maximize)
    assert_array_equal([best.rows, best.cols], [twin.rows, twin.cols])
    assert best.total == pytest.approx(twin.total, rel=1e-15)


@pytest.mark.parametrize("family", DENSE)
@pytest.mark.parametrize("n", [50, 470])
def test_dense_families(rng, family, n):
    C = DENSE[family](rng, n)
    check_assignment(C, assignment(C))
    check_assignment(-C.T, assignment(-C.T, maximize=True), maximize=True)
    check_assignment(C, assignment(stored(C)))


@pytest.mark.parametrize("dtype", ["bool", "int8", ">i4", "uint64", "float16", "float32"])
@pytest.mark.parametrize("shape", [(1, 3), (7, 5), (300, 300)])
def test_every_type_gives_the_answer_of_float64(rng, dtype, shape):
    C = rng.integers(100, size=shape).astype(dtype)
    for part in C, C.T, C[::-2]:
        found = assignment(part)
        assert found.total == assignment(part.astype(float)).total
        check_assignment(part.astype(float), found)


def test_price_wars_over_a_large_plane():
    C = SPARSE["neighbours"](np.random.default_rng(0), 50_000)
    check_assignment(C, assignment(C))


@forms
@pytest.mark.parametrize("family", ["tardiness", "tardiness-by-job", "pixels", "few-products", "power-law"])
@pytest.mark.parametrize("n_rows", [600, 599, 550])
def test_tied_whole_costs_get_exact_duals(rng, form, family, n_rows):
    C = DENSE[family](rng, 600)[:n_rows]
    best = assignment(form(C))
    check_assignment(C, best, tolerance=0)
    assert best.total == C[linear_sum_assignment(C)].sum()


@pytest.mark.parametrize("family", ["web", "web-greatest", "grid-few-costs", "scattered-few-costs"])
def test_tied_sparse_costs_get_exact_duals(rng, family):
    C = SPARSE[family](rng, 20_000)
    for part in C, C[:-3]:
        check_assignment(part, assignment(part), tolerance=0)


def test_unit_differences_break_ties_between_huge_costs(rng):
    coarse, fine = DENSE["pixels"](rng, 500), rng.integers(2, size=(500, 500))
    best, modest = assignment(2.0**42 * coarse + fine), 1000 * coarse + fine
    assert modest[best.rows, best.cols].sum() == modest[linear_sum_assignment(modest)].sum()


@pytest.mark.parametrize("penalty", [0.1, 1e30, np.finfo(float).max])
def test_a_matching_of_zeros_among_penalties(rng, penalty):
    zeros = SPARSE["scattered-constant"](rng, 20_000)
    C = csr_array(zeros + 2 * csr_array(SPARSE["path"](rng, 20_000).astype(bool)))
    C.data = np.where(C.data == 2, penalty, 0)
    best = assignment(C)
    assert best.total == 0
    check_assignment(C, best)


def test_ties_beside_a_chosen_big_m(rng):
    C = DENSE["tardiness"](rng, 600)
    C[:3, 1:] = 1e12
    best = assignment(C)
    check_assignment(C, best, tolerance=0)
    assert best.total == C[linear_sum_assignment(C)].sum()


@pytest.mark.parametrize("family", SPARSE)
def test_sparse_families(rng, family):
    C = SPARSE[family](rng, 6000)
    for part in (C, C[:-20], C[:-300].T):
        check_assignment(part, assignment(part))


@pytest.mark.parametrize("family", ["uniform", "geometric", "manhattan", "geometric-wide", "tardiness"])
def test_answer_is_independent_of_threads_and_instructions(rng, family):
    C = DENSE[family](rng, 603)
    usual = assignment(C)
    machine.set_threads(1)
    try:
        for level in machine.SIMD_LEVELS:
            machine.set_simd(level)
            assert_same(assignment(C), usual)
    finally:
        machine.set_simd(machine.SIMD_LEVELS[-1])


@pytest.mark.parametrize("n", [3, 5, 9, 17, 65])
def test_ties_in_small_squares_fall_alike_with_every_instruction_set(rng, simd, n):
    stack = rng.integers(3, size=(200, n, n))
    found = assignment(stack)
    machine.set_simd(machine.SIMD_LEVELS[0])
    assert_same(found, assignment(stack))


def test_cheapest_columns_at_a_regular_stride(rng):
    C = rng.random((640, 640)) + (np.arange(640) % 32 > 0) * (1 + rng.random((640, 1)))
    check_assignment(C, assignment(C))
    check_assignment(C[:400], assignment(C[:400]))


@forms
@pytest.mark.parametrize("n", [12, 420])
def test_any_scale(rng, form, n):
    C = DENSE["geometric"](rng, n)
    usual = assignment(C)
    for scale in (1e-300, 1e-12, 1e12, 1e300):
        best = assignment(form(C * scale))
        check_assignment(C * scale, best)
        assert_array_equal(best.cols, usual.cols)


@pytest.mark.parametrize("convert", [csr_array.todia, lambda C: C.tobsr((2, 2))], ids=["dia", "bsr"])
def test_zeros_that_may_be_padding_are_refused(convert):
    assert assignment(convert(csr_array([[1, 2], [3, 5]]))).total == 5
    with pytest.raises(InputError, match="padding"):
        assignment(convert(csr_array([[1, 2], [3, 0]])))


def test_ends_of_the_float_range():
    huge, tiny = np.finfo(float).max, 5e-324
    assert assignment([[-huge, huge], [0, huge]]).total == 0
    assert assignment(tiny * np.array([[8, 6, 5], [3, 3, 1], [1, 1, 2]])).total == 8 * tiny
    with pytest.raises(InputError, match="beyond the range"):
        assignment(np.full((2, 2), huge))


@forms
@pytest.mark.parametrize("n", [30, 420])
def test_small_differences_between_large_integers(rng, form, n):
    C = np.floor(50 * DENSE["geometric"](rng, n))
    best = assignment(form(C + 2.0**52))
    assert C[best.rows, best.cols].sum() == C[linear_sum_assignment(C)].sum()


@forms
@pytest.mark.parametrize("big", [1e18, 1e300, np.finfo(float).max])
@pytest.mark.parametrize("n", [30, 420])
def test_unneeded_big_m_acts_as_forbidden(rng, form, big, n):
    C, is_big = DENSE["geometric"](rng, n), rng.random((n, n)) < 0.5
    is_big[:3] = True  # rows whose second choice is huge
    np.fill_diagonal(is_big, False)
    best = assignment(form(np.where(is_big, big, C)))
    check_assignment(np.where(is_big, INF, C), best)


@forms
@pytest.mark.parametrize("shape", [(6, 6), (30, 25), (420, 420), (400, 420)])
@pytest.mark.parametrize("sign", [1, -1])
def test_tiniest_costs_keep_their_digits_beside_the_greatest_penalty(rng, form, shape, sign):
    C = np.floor(1000 * DENSE["geometric"](rng, 420))[: shape[0], : shape[1]]
    is_big, tiny = rng.random(shape) < 0.5, 5e-324
    np.fill_diagonal(is_big, False)
    best = assignment(form(sign * np.where(is_big, np.finfo(float).max, tiny * C)), maximize=sign < 0)
    least = C[linear_sum_assignment(np.where(is_big, INF, C))].sum()
    assert (C[best.rows, best.cols].sum(), best.total) == (least, sign * tiny * least)


@forms
@pytest.mark.parametrize("big", [1e18, -1e18, 1e300])
def test_chosen_big_m_does_not_swamp_the_rest(rng, form, big):
    for _ in range(40):
        C = rng.integers(0, 100, rng.integers(3, 6, 2)).astype(float)
        C[rng.random(C.shape) < (0.65 if big > 0 else 0.2)] = big
        best = assignment(form(C))
        check_assignment(C, best)
        assert exact_total(C, best.rows, best.cols) == brute_force(C)


@pytest.mark.parametrize("family", ["sums", "manhattan"])
def test_mostly_big_m_among_ties(rng, family):
    for _ in range(5):
        C, is_big = DENSE[family](rng, 470), rng.random((470, 470)) < 0.9
        check_assignment(np.where(is_big, INF, C), assignment(np.where(is_big, 1e100, C)))


@forms
def test_refused_rewards_do_not_swamp_the_rest(rng, form):
    for _ in range(40):
        C = rng.integers(0, 100, (6, rng.integers(6, 8))).astype(float)
        C[:, :2] = -1e200, -1e40
        C[:2] = INF
        C[0, 0] = C[1, 1] = 1  # these two rows have no other choice
        best = assignment(form(C))
        assert best.total == brute_force(C)


@forms
def test_chosen_big_m_in_a_large_matrix(rng, form):
    C = np.floor(1000 * DENSE["close-clouds"](rng, 400))
    is_far = C > 3
    best, modest = assignment(form(np.where(is_far, 1e30, C))), np.where(is_far, 1e6, C)
    assert modest[best.rows, best.cols].sum() == modest[linear_sum_assignment(modest)].sum() > 1e6


@forms
@pytest.mark.parametrize("n_cols", [450, 500])
def test_infeasible_among_hard_costs(rng, form, n_cols):
    C = DENSE["geometric"](rng, n_cols)[:450]
    C[:200, 199:] = INF
    given = form(C)
    with pytest.raises(NoSolutionError) as caught:
        assignment(given)
    check_witness(given, caught.value)


@pytest.mark.parametrize("family", ["twenty-nearest", "scattered", "web"])
def test_one_row_too_many_among_hard_sparse_costs(rng, family):
    C = SPARSE[family](rng, 5000).tocoo()
    is_kept = C.col != 7
    given = csr_array((C.data[is_kept], (C.row[is_kept], C.col[is_kept])), shape=C.shape)
    with pytest.raises(NoSolutionError) as caught:
        assignment(given)
    check_witness(given, caught.value)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0)])
def test_empty(shape):
    for C in (np.zeros(shape), csr_array(shape)):
        best = assignment(C)
        assert (best.total, len(best.rows), len(best.cols)) == (0, 0, 0)
        assert (best.row_duals.tolist(), best.col_duals.tolist()) == ([0] * shape[0], [0] * shape[1])
    assert assignment(np.zeros((2, *shape))).total.tolist() == [0, 0]
    assert assignment(np.zeros((0, 2, 3))).col_duals.shape == (0, 3)


def test_stored_zero_is_a_cost_and_repeats_add_up():
    C = coo_array(([0.0, 3, 3, 2, 2, INF], ([0, 0, 1, 1, 1, 1], [0, 1, 0, 1, 1, 2])), shape=(2, 3))
    assert assignment(C).total == 4
    with pytest.raises(NoSolutionError, match="reaches no column"):
        assignment(csr_array((2, 2)))


def test_layouts_and_types(rng):
    whole = rng.integers(0, 1000, (24, 30)).astype(float)
    unaligned = np.zeros(whole.size * 8 + 1, np.uint8)[1:].view(float).reshape(whole.shape)
    unaligned[:] = whole
    views = [whole[::2, ::3], whole[::-1], whole[:, ::-1], whole[:9, :9].T, np.broadcast_to(whole[0], (5, 30))]
    copies = [whole.astype(kind, order=order) for kind in (np.float32, np.int16, ">f8") for order in "CF"]
    before = whole.copy()
    for C in [*views, *copies, unaligned, whole.tolist(), whole > 500]:
        check_assignment(np.array(C, float), assignment(C), tolerance=0)
    assert_array_equal(whole, before)


@pytest.mark.parametrize("shape", [(3000, 4, 4), (300, 9, 5), (40, 20, 31), (2, 300, 300)])
@pytest.mark.parametrize("maximize", [False, True])
def test_stack_equals_its_members(rng, shape, maximize):
    C = rng.random(shape)
    stack = assignment(C, maximize=maximize)
    for k in range(0, len(C), 1 + len(C) // 50):
        alone = assignment(C[k], maximize=maximize)
        for name in "rows", "cols", "total", "row_duals", "col_duals":
            assert_array_equal(getattr(stack, name)[k], getattr(alone, name))
    machine.set_threads(1)
    assert_same(assignment(C, maximize=maximize), stack)
    assert_array_equal(assignment(np.asfortranarray(C)[::-1], maximize=maximize).cols, stack.cols[::-1])


def test_stack_names_the_member_at_fault(rng):
    C = rng.random((5, 3, 3))
    C[3, 1] = INF
    with pytest.raises(NoSolutionError, match=r"C\[3\] has no assignment of every row: row 1 reaches no column"):
        assignment(C)
    C[2, 0, 1] = np.nan
    with pytest.raises(InputError, match=r"C\[2\]\[0, 1\] is nan"):
        assignment(C)


@pytest.mark.parametrize("n", [3, 300])
@pytest.mark.parametrize(("value", "maximize"), [(np.nan, False), (np.nan, True), (-INF, False), (INF, True)])
def test_bad_entry_is_located(simd, n, value, maximize):
    C = np.ones((n, n))
    C[1, -1] = value
    for given in (C, np.asfortranarray(C), C[:2], csr_array(C)):
        with pytest.raises(InputError, match=rf"C\[1, {n - 1}\] is {value}"):
            assignment(given, maximize=maximize)


@pytest.mark.parametrize("C", [1.0, np.ones(3), np.ones((1, 1, 1, 1)), [[1, 2], [3]], [["a"]], [[1j]]])
def test_not_a_matrix(C):
    with pytest.raises(InputError, match="C must"):
        assignment(C)


def test_result_is_frozen_and_picklable():
    best = assignment([[1, 2], [4, 3]])
    assert_same(pickle.loads(pickle.dumps(best)), best)
    assert repr(best).startswith("Assignment(rows=[0, 1], cols=[0, 1], total=4, ")
    with pytest.raises(FrozenInstanceError):
        best.total = 0


def check_scaling(logs, scaling):
    entries = logs.tocoo()
    scaled = entries.data + scaling.log_row[entries.row] + scaling.log_col[entries.col]
    rounding = 1e-14 * max(abs(logs.data).max(), abs(scaling.log_row).max())
    assert sorted(scaling.cols) == list(range(logs.shape[0]))
    assert scaled.max() <= rounding
    assert (scaled[entries.col == scaling.cols[entries.row]] >= -rounding).sum() == logs.shape[0]


@pytest.mark.parametrize("n", [1, 25, 300])
def test_scaling_of_wild_entries(rng, n):
    logs = 30 * rng.normal(size=(n, n))
    logs[(rng.random((n, n)) < 0.3) & ~np.eye(n, dtype=bool)] = -INF
    A = np.exp(logs)
    for given in (A, np.asfortranarray(A), csr_array(A)):
        check_scaling(stored(logs), hungarian_scaling(given))
    for given in (logs, stored(logs), validation.weights(logs, "A", -INF), validation.weights(stored(logs), "A", -INF)):
        check_scaling(stored(logs), hungarian_scaling(given, log=True))


def test_scaling_agrees_with_reference(rng):
    A = np.exp(30 * rng.normal(size=(20, 20)))
    log_row, log_col, cols = reference.hungarian_scaling(A.tolist())
    scaling = hungarian_scaling(A)
    assert scaling.cols.tolist() == cols
    assert_allclose(scaling.log_row + scaling.log_col[cols], np.add(log_row, np.take(log_col, cols)), atol=1e-12)


def test_scaling_refuses_what_has_none():
    with pytest.raises(NoSolutionError, match="rows 1 and 2 reach only column 0"):
        hungarian_scaling([[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    with pytest.raises(InputError, match="square"):
        hungarian_scaling(np.ones((2, 3)))
    with pytest.raises(InputError, match="nonnegative"):
        hungarian_scaling([[-1.0]])


def test_scaling_of_public_matrices(data):
    for path in matrix_files(data):
        A = abs(load_matrix(path))
        A.eliminate_zeros()
        if structural_rank(A) < A.shape[0]:
            with pytest.raises(NoSolutionError) as caught:
                hungarian_scaling(A)
            check_witness(A, caught.value)
        else:
            check_scaling(csr_array((np.log(A.data), A.indices, A.indptr), shape=A.shape), hungarian_scaling(A))
