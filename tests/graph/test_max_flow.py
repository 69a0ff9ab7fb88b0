from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from sinkrank.errors import NoSolutionError
from sinkrank.graph.structure.max_flow import scaling_blocks
from sinkrank.matrix import Dense, validation
from sinkrank.reference import structure as plain
from sinkrank.reference.components import arcs_of


def usable(array, row_sums=None, col_sums=None):
    """Which entries can be positive; dense and sparse input must agree."""
    dense = Dense(np.ascontiguousarray(array, float))
    sums = [None if given is None else np.array(given, float) for given in (row_sums, col_sums)]
    first, second = (scaling_blocks(matrix, *sums) for matrix in (dense, dense.to_sparse()))
    assert first.count == second.count == len(set(first.row_labels)) == len(set(first.col_labels))
    same = first.row_labels[:, None] == first.col_labels
    assert np.array_equal(same, second.row_labels[:, None] == second.col_labels)
    return same & (dense.array != 0)


def usable_exactly(array, row_sums, col_sums):
    labels = plain.scaling_blocks(arcs_of(array), row_sums, col_sums)
    return None if labels is None else (np.array(labels[0])[:, None] == labels[1]) & (array != 0)


def random_plan(rng, largest):
    m, n = rng.integers(1, largest, 2)
    plan = rng.integers(1, 4, (m, n)) * (rng.random((m, n)) < 1.3 / min(m, n))
    plan[0, 0] += 1
    return plan[plan.any(1)][:, plan.any(0)]


@pytest.mark.parametrize("unit", [1, 0.1, 1e-200 / 3, 1e300 / 7])
def test_random_sums_against_exact_arithmetic(rng, unit):
    outcomes = set()
    for _ in range(250):
        plan = random_plan(rng, 14)
        array = (plan > 0) & (rng.random(plan.shape) < 0.95) | (rng.random(plan.shape) < rng.choice([0.05, 0.2, 0.9]))
        expected = usable_exactly(array, plan.sum(1).tolist(), plan.sum(0).tolist())
        outcomes.add(expected is None)
        sums = (plan * unit).sum(1), (plan * unit).sum(0)
        if expected is not None:
            assert np.array_equal(usable(array, *sums), expected)
            continue
        with pytest.raises(NoSolutionError) as caught:
            usable(array, *sums)
        rows, cols = caught.value.rows, caught.value.cols
        assert set(array[rows].nonzero()[1]) <= set(cols)
        assert plan.sum(1)[rows].sum() > plan.sum(0)[cols].sum()
    assert outcomes == {True, False}


def test_blocks_of_very_different_size_are_each_judged_on_their_own_scale(rng):
    for _ in range(200):
        plans = [random_plan(rng, 6) for _ in range(3)]
        units = [Fraction(1, 10**power) for power in rng.choice([1, 7, 20, 40], 3).tolist()]
        row_sums, col_sums = (
            [total * unit for plan, unit in zip(plans, units, strict=True) for total in plan.sum(axis).tolist()]
            for axis in (1, 0)
        )
        row_blocks, col_blocks = (np.arange(3).repeat([plan.shape[axis] for plan in plans]) for axis in (0, 1))
        array = sparse.block_diag(plans).toarray() > 0
        array |= (row_blocks[:, None] <= col_blocks) & (rng.random(array.shape) < 0.3)
        assert np.array_equal(usable(array, row_sums, col_sums), usable_exactly(array, row_sums, col_sums))


def test_sums_of_any_matrix_are_never_refused(rng):
    for _ in range(300):
        plan = random_plan(rng, 25)
        plan = plan * np.exp(rng.choice([1, 10, 60]) * rng.normal(size=plan.shape))
        found = usable((plan > 0) | (rng.random(plan.shape) < 0.05), plan.sum(1), plan.sum(0))
        assert found.any(0).all()
        assert found.any(1).all()


def test_unit_sums():
    assert usable([[1, 1], [0, 1]]).tolist() == [[True, False], [False, True]]
    assert usable(np.empty((0, 0))).size == 0
    with pytest.raises(NoSolutionError, match="rows 1 and 2 reach only column 0") as caught:
        usable([[0, 1, 1], [1, 0, 0], [1, 0, 0]])
    assert (caught.value.rows.tolist(), caught.value.cols.tolist()) == ([1, 2], [0])


def test_refusals_name_their_cause():
    with pytest.raises(NoSolutionError, match="row 1 reaches only column 1"):
        usable(np.eye(2), [1, 3], [3, 1])
    with pytest.raises(NoSolutionError, match="row 1 reaches no column"):
        usable([[1], [0]], [1, 1e-30], [1])
    with pytest.raises(NoSolutionError, match="column 1 reaches only row 1"):
        usable([[1, 0], [1, 1]], [1, 1e-30], [1, 2e-30])
    with pytest.raises(NoSolutionError, match="column 4 reaches no row") as caught:
        usable(np.ones((9, 1)) * (np.arange(9) != 4))
    assert (len(caught.value.rows), len(caught.value.cols)) == (9, 8)


def test_large_integers_are_exact():
    large, triangle = 2**51, [[1, 1], [0, 1]]
    assert usable(triangle, [large + 1, large], [large, large + 1])[0, 1]
    assert not usable(triangle, [large + 1, large], [large + 1, large])[0, 1]
    with pytest.raises(NoSolutionError):
        usable(triangle, [large, large + 1], [large + 1, large])


def test_rounding_and_tiny_sums():
    triangle = [[1, 1], [0, 1]]
    assert not usable(triangle, [0.1 + 0.2, 0.3], [0.3, 0.1 + 0.2])[0, 1]
    assert not usable(triangle, [0.3, 0.1 + 0.2], [0.1 + 0.2, 0.3])[0, 1]
    assert not usable(triangle, [0.1 + 0.2, 1e-30], [0.3, 1e-30])[0, 1]
    assert not usable(triangle, [1, 2], [1 + 1e-12, 2 + 2e-12])[0, 1]
    assert usable(triangle, [1, 1e-30], [1, 2e-30])[0, 1]
    assert usable(triangle, [1 + 1e-10, 1], [1, 1 + 1e-10])[0, 1]


def test_many_small_sums_add_up_without_drift():
    n = 200_000
    array = np.ones((n + 1, 2))
    array[:n, 1] = 0
    blocks = scaling_blocks(Dense(array), np.append(np.full(n, 0.1), 5), np.array([n * 0.1, 5]))
    assert blocks.count == 2


@pytest.mark.parametrize("is_banded", [False, True])
def test_a_large_plan_uses_its_own_entries_and_no_one_way_link(rng, is_banded):
    m, n = 6000, 2000
    rows = np.arange(m).repeat(3)
    cols = (rows // 3 + rng.integers(5 if is_banded else n, size=3 * m) * (np.arange(3 * m) % 3 > 0)) % n
    half = sparse.coo_array((rng.random(3 * m), (rows, cols)), shape=(m, n))
    plan = sparse.block_diag([half, half * np.pi], format="csr")
    links = sparse.coo_array((np.ones(m), (np.arange(m), n + rng.integers(n, size=m))), shape=plan.shape)
    blocks = scaling_blocks(validation.pattern(plan + links), np.ravel(plan.sum(1)), np.ravel(plan.sum(0)))
    for matrix, is_usable in ((plan, True), (links, False)):
        rows, cols = matrix.nonzero()
        assert ((blocks.row_labels[rows] == blocks.col_labels[cols]) == is_usable).all()


@pytest.mark.parametrize("share", [0.35, 0.95])
def test_large_dense_patterns_with_and_without_a_tight_corner(rng, share):
    plan = rng.random((500, 600)) * (rng.random((500, 600)) < share)
    array = plan > 0
    assert np.array_equal(usable(array, plan.sum(1), plan.sum(0)), array)
    array[200:, :300] = plan[200:, :300] = plan[:200, 300:] = 0
    assert np.array_equal(usable(array, plan.sum(1), plan.sum(0)), plan > 0)


@pytest.mark.parametrize("width", [2, 3, 8])
def test_long_shuffled_bands_keep_their_blocks_and_their_obstacle(rng, width):
    n = 700
    band = sparse.diags([rng.random(n - k) + 0.1 for k in range(width)], range(width))
    new_rows, new_cols = rng.permutation(2 * n), rng.permutation(2 * n)
    plan = sparse.block_diag([band, band.T], format="lil")
    row_sums, col_sums = np.ravel(plan.sum(1))[new_rows], np.ravel(plan.sum(0))[new_cols]
    plan[n // 2, n + 5] = 1
    shuffled = plan.tocsr()[new_rows][:, new_cols]
    blocks = scaling_blocks(validation.pattern(shuffled), row_sums, col_sums)
    assert blocks.row_labels.tolist() == (new_rows >= n).tolist()
    assert blocks.col_labels.tolist() == (new_cols >= n).tolist()

    row_sums[new_rows.argmax()] += 50
    col_sums[new_cols.argmin()] += 50
    with pytest.raises(NoSolutionError) as caught:
        scaling_blocks(validation.pattern(shuffled), row_sums, col_sums)
    rows, cols = caught.value.rows, caught.value.cols
    assert np.isin(shuffled[rows].indices, cols).all()
    assert row_sums[rows].sum() > col_sums[cols].sum()
