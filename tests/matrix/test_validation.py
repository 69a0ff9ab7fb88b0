import numpy as np
import pytest
from scipy import sparse

from sinkrank.errors import InputError
from sinkrank.linalg.iteration._maps import SinkhornMap
from sinkrank.matrix import Sparse, validation
from sinkrank.matrix.products._operator import Operator


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia", "dok", "lil"])
@pytest.mark.parametrize("dtype", [bool, np.int8, np.float32, np.float64])
def test_every_sparse_format_gives_the_same_matrix(rng, layout, dtype):
    dense = (rng.integers(0, 5, (7, 11)) * (rng.random((7, 11)) < 0.4)).astype(dtype)
    matrix = validation.nonnegative(sparse.coo_array(dense).asformat(layout))
    assert np.array_equal(matrix.to_array(), dense)
    assert matrix.size == np.count_nonzero(dense)


@pytest.mark.parametrize(
    ("shape", "size"), [((3, 4), 40), ((50, 70), 300), ((3000, 5), 900), ((2, 90000), 70000), ((200000, 9999), 150000)]
)
def test_triples_are_sorted_and_added_like_scipy(rng, shape, size):
    rows, cols = (rng.integers(0, side, size) for side in shape)
    values = rng.integers(-2, 3, size).astype(float)
    expected = sparse.csr_array((values, (rows, cols)), shape=shape)
    matrix = Sparse.from_triples(rows, cols, values, shape)
    for name in ("indptr", "indices", "data"):
        assert np.array_equal(getattr(matrix, name), getattr(expected, name))
    assert (matrix.transposed().to_scipy() != expected.T).nnz == 0


def test_unsorted_repeats_add_up_and_the_input_is_untouched():
    A = sparse.csr_array(([1.0, 2, -1, 5], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    assert validation.nonnegative(A).indices.tolist() == [0, 1]
    assert validation.weights(A, "W", np.inf).data.tolist() == [2, 0, 5]
    assert A.indices.tolist() == [2, 0, 2, 1]


@pytest.mark.parametrize("bad", [-1.0, np.nan, np.inf])
@pytest.mark.parametrize("convert", [np.array, np.asfortranarray, np.float32, sparse.csr_array, sparse.csc_array])
def test_a_bad_entry_is_located(simd, bad, convert):
    A = np.ones((5, 13))
    A[3, 12] = bad
    with pytest.raises(InputError, match=r"A\[3, 12\]"):
        validation.nonnegative(convert(A), keep_float32=True)


@pytest.mark.parametrize(
    ("A", "cause"),
    [
        ([[1, 2], [3]], "rectangular"),
        ([1, 2], "two dimensions"),
        ([[1j]], "complex"),
        ([["1"]], "text"),
        ([[object()]], "real numbers"),
        ([[10**400]], "range"),
        (np.ma.masked_equal([[1, 2]], 2), "masked"),
        (list(np.ma.masked_equal([[1, 3], [1, 2]], 2)), "masked"),
        (sparse.coo_array((10**9, 2)), "limit"),
    ],
)
def test_unusable_input_names_the_cause(A, cause):
    with pytest.raises(InputError, match=cause):
        validation.nonnegative(A)


@pytest.mark.parametrize(
    ("field", "values"),
    [("indices", [0, 3, 1]), ("indices", [0, -1, 1]), ("indptr", [0, 2, 1, 3]), ("indptr", [0, 1, 2, 9])],
)
@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_malformed_structure_is_refused(field, values, dtype):
    A = sparse.csr_array(np.eye(3))
    setattr(A, field, np.array(values, dtype))
    with pytest.raises(InputError, match="malformed"):
        validation.pattern(A)


@pytest.mark.parametrize("dtype", [np.int32, np.int64, np.uint32, ">i8"])
def test_one_fault_is_found_anywhere_in_a_large_layout(rng, dtype):
    n = 9000
    lengths = rng.integers(4, size=n) * (rng.random(n) < 0.6)
    lengths[rng.integers(n)] = 5000
    indptr = np.r_[0, lengths.cumsum()]
    indices = np.arange(indptr[-1]) - indptr[:-1].repeat(lengths)
    A = sparse.csr_array((np.ones(len(indices)), indices, indptr), shape=(n, n))

    def admitted(indptr, indices):
        A.indptr, A.indices = indptr.astype(dtype), indices.astype(dtype)
        return validation.pattern(A)

    def changed(array, place, value):
        return np.where(np.arange(len(array)) == place, value, array)

    matrix = admitted(indptr, indices)
    assert (matrix.indptr.dtype, matrix.indices.dtype) == (np.int64, np.int32)
    assert np.array_equal(matrix.indptr, indptr)
    assert np.array_equal(matrix.indices, indices)
    assert np.shares_memory(matrix.data, A.data)
    for place in rng.choice(np.flatnonzero(indices), 60):
        assert admitted(indptr, changed(indices, place, indices[place - 1])).size == len(indices) - 1
    for place in (0, len(indices) - 1, *rng.integers(len(indices), size=30)):
        for outside in (n, -1, 2**32 if np.dtype(dtype).itemsize == 8 else 2**31):
            with pytest.raises(InputError, match="outside"):
                admitted(indptr, changed(indices, place, outside))
    for place in (0, *rng.integers(1, n, size=30)):
        for offset in (-1, indptr[place + 1] + 1):
            with pytest.raises(InputError, match="never decrease"):
                admitted(changed(indptr, place, offset), indices)


def test_symmetry_and_selection_agree_with_numpy(rng):
    for _ in range(200):
        n = rng.integers(1, 40)
        A = rng.integers(1, 3, (n, n)) * (rng.random((n, n)) < 0.2)
        A = A + A.T
        A[rng.integers(n), rng.integers(n)] += rng.integers(2)
        rows, cols = rng.permutation(n)[: n // 2], np.flatnonzero(rng.random(n) < 0.5)
        for matrix in (validation.nonnegative(A), validation.nonnegative(A).to_sparse()):
            assert matrix.is_symmetric() == np.array_equal(A, A.T)
            assert np.array_equal(matrix.take(rows, cols).to_array(), A[np.ix_(rows, cols)])


@pytest.mark.parametrize("shape", [(1, 1), (3, 9), (21, 8), (700, 450), (5000, 5000)])
def test_both_products_with_a_constant_that_is_not_stored(rng, simd, shape):
    A = sparse.csr_array((rng.random(9 * shape[0]), rng.integers(shape, size=(9 * shape[0], 2)).T), shape=shape)
    x, u, diagonal = rng.random(shape[1]), rng.random(shape[0]), 0.5 * (shape[0] == shape[1])
    expected = A @ x + 0.25 * x.sum(), u @ A + 0.25 * u.sum()
    if diagonal:
        expected = expected[0] + diagonal * x, expected[1] + diagonal * u
    for form in [A] + [A.toarray()] * (shape[0] < 1000):
        operator = Operator(validation.nonnegative(form), 0.25, diagonal)
        for _ in range(2):  # the second pass runs backwards
            np.testing.assert_allclose(operator.products(x, None)[0], expected[0], rtol=1e-13)
            np.testing.assert_allclose(operator.products(None, u)[1], expected[1], rtol=1e-13)
            np.testing.assert_allclose(np.concatenate(operator.products(x, u)), np.concatenate(expected), rtol=1e-13)


@pytest.mark.parametrize("last", [0.5, 127.5, 128, 0.25, 2.0**53, 1e-300])
def test_arranging_for_many_passes_changes_no_product(rng, last):
    """Counts are packed if all of them fit, and the last entry is the one that decides."""
    shape = 20_000, 9000
    places = rng.integers(shape, size=(250_000, 2)).T
    A = sparse.csr_array((rng.integers(1, 20, 250_000) / 2, places), shape=shape)
    A.data[-1] = last
    plain, arranged = (Operator(validation.nonnegative(A), 0.25) for _ in range(2))
    SinkhornMap(arranged, None)
    x, u = rng.random(shape[1]), rng.random(shape[0])
    np.testing.assert_array_equal(arranged.products(x, None)[0], plain.products(x, None)[0])
    np.testing.assert_allclose(arranged.products(None, u)[1], u @ A + 0.25 * u.sum(), rtol=1e-13)
    np.testing.assert_allclose(*(np.concatenate(each.products(x, u)) for each in (arranged, plain)), rtol=1e-13)


def test_products_with_a_dense_matrix_beyond_the_cache(rng, simd):
    A = rng.random((2851, 2833), np.float32)
    x, u = rng.random(2833), rng.random(2851)
    operator = Operator(validation.nonnegative(A, keep_float32=True))
    np.testing.assert_allclose(operator.products(x, None)[0], A @ x, rtol=1e-13)
    np.testing.assert_allclose(operator.products(None, u)[1], u @ A, rtol=1e-13)
    assert operator.smallest == A.min()


def test_sparse_indices_of_an_ndarray_subclass_become_plain():
    A = sparse.csr_array(np.ones((2, 3)))
    A.indices = np.ma.array(A.indices)
    assert type(validation.nonnegative(A).indices) is np.ndarray
