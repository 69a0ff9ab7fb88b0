"""Validation: any array-like, SciPy sparse matrix or graph becomes a checked ``Dense`` or ``Sparse``.

The input is never modified, and is copied only where its type or layout requires.
"""

import sys
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from sinkrank.errors import InputError
from sinkrank.matrix import _entries, _layout
from sinkrank.matrix.coercion import EXACT_BELOW as EXACT_BELOW
from sinkrank.matrix.coercion import MAX_SIDE as MAX_SIDE
from sinkrank.matrix.coercion import as_array
from sinkrank.matrix.coercion import real_array as real_array
from sinkrank.matrix.edges import edges_of, is_graph, summed_arcs
from sinkrank.matrix.storage import Dense, Matrix, Sparse
from sinkrank.results import Bools, Floats, Ints

MAX_LOG = 1e12  # beyond this, rounding leaves an entry fewer than four digits

_INDEX_TYPES = np.dtype(np.int32), np.dtype(np.int64)


def is_sparse(A: object) -> bool:
    """Whether ``A`` lists just the entries that it has, as a graph or one of SciPy's sparse formats does."""
    return type(A) is not np.ndarray and (is_scipy(A) or is_graph(A))


def is_scipy(A: object) -> bool:
    """Whether ``A`` is one of SciPy's sparse formats. If SciPy has not been imported, it cannot be."""
    module = sys.modules.get("scipy.sparse")
    return module is not None and bool(module.issparse(A))


def is_column_major(A: Any) -> bool:
    """Whether ``A.T`` would pass validation without a copy, where ``A`` would not."""
    if isinstance(A, np.ndarray):
        return A.ndim == 2 and not A.flags.c_contiguous and A.flags.f_contiguous
    return is_scipy(A) and A.format == "csc"


def unchecked(
    A: Any, name: str = "A", *, square: bool = False, keep_float32: bool = False, absent: float = 0.0
) -> Matrix:
    """Check the shape and the sparse structure, but not yet the values."""
    if isinstance(A, np.ndarray):
        check_shape(A.shape, name, square)  # before a broadcast view of any size is copied
        return Dense(real_array(A, name, keep_float32=keep_float32), absent)
    if isinstance(A, Matrix):
        check_shape(A.shape, name, square)
        return A
    if is_scipy(A):
        matrix = _from_scipy(A, name, square)
        if absent and A.format in ("dia", "bsr") and np.count_nonzero(matrix.data) < A.nnz:
            raise InputError(
                f"{name} has zeros in the {A.format} format, which cannot tell a weight of 0 from padding; "
                "give a coo, csr or csc matrix that stores just the allowed entries"
            )
        return matrix
    if is_graph(A):
        edges = edges_of(A)
        matrix = summed_arcs(edges)
        if absent and matrix.size < len(edges):
            raise InputError(f"{name} has parallel arcs, whose logs do not add up; keep one arc for each pair of nodes")
        return matrix
    return unchecked(real_array(A, name, keep_float32=keep_float32), name, square=square, absent=absent)


def nonnegative(
    A: Any, name: str = "A", *, square: bool = False, keep_float32: bool = False, original: Any = None
) -> Matrix:
    """Admit finite nonnegative entries. Zero is absent, stored or not.

    If ``A`` may be the transpose of what the user gave, errors speak of that ``original``.
    """
    matrix = unchecked(A, name, square=square, keep_float32=keep_float32)
    least, greatest = extremes(matrix)
    if not (least >= 0 and greatest < np.inf):
        matrix = matrix if original is None else unchecked(original, name)
        reject(matrix, name, lambda values: ~((values >= 0) & (values < np.inf)), "finite and nonnegative")
    return matrix.where(matrix.data != 0) if least == 0 and isinstance(matrix, Sparse) else matrix


def deferred(A: Any, *, square: bool = False, original: Any = None) -> Matrix:
    """Like ``nonnegative``, but a dense matrix is not read: the caller's first product shows whether all is well."""
    matrix = unchecked(A, square=square, keep_float32=True)
    return matrix if isinstance(matrix, Dense) else nonnegative(matrix, original=original)


def logs(A: Any, *, square: bool = False) -> Matrix:
    """Admit the logs of nonnegative entries, as weights."""
    return logs_with_extremes(unchecked(A, square=square, absent=-np.inf))[0]


def logs_with_extremes(matrix: Matrix) -> tuple[Matrix, float, float]:
    """As ``logs``, for a matrix of either precision, with the least and the greatest that it stores."""
    least, greatest = extremes(matrix)
    if not -MAX_LOG <= least <= greatest <= MAX_LOG:
        matrix = weights(matrix, "A", -np.inf)
        values = _stored(matrix)
        if greatest > MAX_LOG or values.min(where=values > -np.inf, initial=0) < -MAX_LOG:
            rule = f"within {MAX_LOG:g} of 0, or -inf for an absent entry"
            reject(matrix, "A", lambda values: (abs(values) > MAX_LOG) & (values > -np.inf), rule)
    return matrix, least, greatest


def pattern(A: Any, name: str = "A", *, square: bool = False) -> Matrix:
    """Admit any numbers, for their positions alone. Zero is absent, stored or not, but every arc of a graph counts."""
    if is_graph(A):
        edges = edges_of(A)
        return Sparse.from_triples(edges.tails, edges.heads, np.ones(len(edges)), edges.shape)
    matrix = real_or_moduli(A, name, square=square)
    least, greatest = extremes(matrix)
    if least != least:
        reject(matrix, name, np.isnan, "numbers, with 0 for an absent entry")
    if least <= 0 <= greatest and isinstance(matrix, Sparse) and not matrix.data.all():
        return matrix.where(matrix.data != 0)
    return matrix


def real_or_moduli(A: Any, name: str = "A", *, square: bool = False) -> Matrix:
    """As ``unchecked``, but a complex matrix gives the moduli of its entries."""
    try:
        return unchecked(A, name, square=square)
    except InputError:
        if not _is_complex(A):
            raise
    A = np.asanyarray(A) if not is_scipy(A) else A if A.format in ("csr", "csc") else A.tocoo()
    real, imaginary = unchecked(A.real, name, square=square), unchecked(A.imag, name)
    with np.errstate(over="ignore"):
        moduli = np.hypot(_stored(real), _stored(imaginary))
    return Dense(moduli.reshape(real.shape)) if isinstance(real, Dense) else real.with_data(moduli)


def weights(A: Any, name: str, absent: float, *, square: bool = False) -> Matrix:
    """Admit finite weights, zero among them. An absent entry is not stored, or is the infinity ``absent``."""
    matrix = unchecked(A, name, square=square, absent=absent)
    least, greatest = extremes(matrix)
    if least != least or (least == -np.inf if absent > 0 else greatest == np.inf):
        rule = f"finite, or {absent} for an absent entry"
        reject(matrix, name, lambda values: np.isnan(values) | (values == -absent), rule)
    if isinstance(matrix, Sparse) and (greatest if absent > 0 else least) == absent:
        return matrix.where(matrix.data != absent)
    return matrix


def rounding_of_sum(values: Any, count: int) -> float:
    """The relative error to allow in a sum of so many of these numbers, if they are in less than double precision."""
    if is_graph(values):
        return 0.0
    kinds = values.dtypes.tolist() if hasattr(values, "columns") and hasattr(values, "iloc") else None
    if kinds is None:
        kinds = [values.dtype if is_scipy(values) else as_array(values).dtype]
    units = [float(np.finfo(kind).eps) for kind in (np.float16, np.float32) if any(own == kind for own in kinds)]
    return min(units[0] * min(4 + count**0.5, 100), 0.01) if units else 0.0


def refuse_repeats(A: Any, matrix: Matrix, name: str) -> None:
    """Raise if ``matrix``, which came from ``A``, has added up entries that ``A`` stores more than once."""
    if not (is_scipy(A) and matrix.size < A.nnz):
        return
    entries = A.tocoo()
    times = Sparse.from_triples(entries.row, entries.col, np.ones(1), matrix.shape)
    if times.data.max(initial=0) > 1:
        first = int((times.data > 1).argmax())
        raise InputError(
            f"{name}[{times.entry_rows()[first]}, {times.indices[first]}] is stored {times.data[first]:.0f} times, and "
            f"the weights of parallel arcs do not add up; give them as an EdgeList, or call "
            f"{name}.sum_duplicates() to add them"
        )


def extremes(matrix: Matrix) -> tuple[float, float]:
    """The least and greatest stored entries: NaN if any entry is, and (inf, -inf) if there is none."""
    return _entries.extremes(_stored(matrix))


def reject(matrix: Matrix, name: str, is_bad: Callable[[NDArray[Any]], Bools], rule: str) -> NoReturn:
    """Raise ``InputError`` about the first stored entry that ``is_bad``."""
    values = _stored(matrix)
    first = int(is_bad(values).argmax())
    if isinstance(matrix, Dense):
        row, col = divmod(first, matrix.shape[1])
    else:
        row, col = int(matrix.indptr.searchsorted(first, "right")) - 1, int(matrix.indices[first])
    raise InputError(f"{name}[{row}, {col}] is {values[first]}, but entries must be {rule}")


def _is_complex(A: Any) -> bool:
    try:
        return bool(np.iscomplexobj(A))
    except ValueError:  # it is ragged
        return False


def _stored(matrix: Matrix) -> NDArray[Any]:
    return matrix.array.ravel() if isinstance(matrix, Dense) else matrix.data


def check_shape(shape: tuple[int, ...], name: str, square: bool) -> None:
    if len(shape) != 2:
        raise InputError(f"{name} must be a matrix with two dimensions, but its shape is {shape}")
    if square and shape[0] != shape[1]:
        raise InputError(f"{name} must be square, but its shape is {shape}")
    if shape[0] > MAX_SIDE or shape[1] > MAX_SIDE:
        raise InputError(f"{name} has shape {shape}, but the limit is {MAX_SIDE:,} rows and as many columns")


def _from_scipy(A: Any, name: str, square: bool) -> Sparse:
    shape = A.shape
    check_shape(shape, name, square)
    n_rows, n_cols = int(shape[0]), int(shape[1])
    if A.format == "csr":
        return _from_compressed(A, name, n_rows, n_cols)
    if A.format == "csc":
        return _from_compressed(A, name, n_cols, n_rows).transposed()
    if A.format != "coo":
        try:
            if A.format == "bsr":
                A = A.copy()
                A.check_format(full_check=True)
            A = A.tocoo()
        except ValueError as error:
            raise _malformed(name, str(error)) from None
    data = real_array(A.data, name)
    if not (data.ndim == 1 and data.shape == A.row.shape == A.col.shape):
        raise _malformed(name, "its coordinates and its values differ in length")
    return _summed(_in_range(A.row, n_rows, name), _in_range(A.col, n_cols, name), data, A.data, (n_rows, n_cols))


def _from_compressed(A: Any, name: str, n_rows: int, n_cols: int) -> Sparse:
    offsets, columns, data = _index_array(A.indptr, name), _index_array(A.indices, name), real_array(A.data, name)
    if len(offsets) != n_rows + 1:
        raise _malformed(name, f"indptr must have {n_rows + 1} elements, not {len(offsets)}")
    size = offsets.item(n_rows)
    if data.ndim != 1 or size > len(data) or size > len(columns):
        raise _malformed(name, f"indptr promises {size} entries, but indices or data is shorter")
    if not size == len(data) == len(columns):
        columns, data = columns[:size], data[:size]
    indptr, indices, are_offsets, is_in_range, is_sorted = _layout.inspect(offsets, columns, n_cols)
    if not are_offsets:
        raise _malformed(name, "indptr must start at 0 and never decrease")
    if not is_in_range:
        _in_range(columns, n_cols, name)
    matrix = Sparse(indptr, indices, data, n_cols)
    return matrix if is_sorted else _summed(matrix.entry_rows(), indices, data, A.data[:size], matrix.shape)


def _summed(rows: Ints, cols: Ints, data: Floats, given: NDArray[Any], shape: tuple[int, int]) -> Sparse:
    """Add up the repeats in ``data``, which is ``given`` as float64. Integers are rounded only after adding."""
    matrix = Sparse.from_triples(rows, cols, data, shape)
    has_integer_repeats = matrix.size < len(data) and given.dtype.kind in "iu" and given.itemsize == 8
    if has_integer_repeats and max(map(abs, _entries.extremes(data))) * (len(data) - matrix.size + 1) >= EXACT_BELOW:
        high, low = summed_halves(rows, cols, given, shape)
        return high.with_data(high.data + low.data)
    return matrix


def summed_halves(rows: Ints, cols: Ints, integers: Ints, shape: tuple[int, int]) -> tuple[Sparse, Sparse]:
    """Two matrices of one pattern that add up to the 64-bit entries exactly, for up to 2**21 repeats of each."""
    high, low = (integers >> 32) * 2.0**32, (integers & 0xFFFFFFFF) * 1.0
    return Sparse.from_triples(rows, cols, high, shape), Sparse.from_triples(rows, cols, low, shape)


def _index_array(array: Ints, name: str) -> Ints:
    """The same numbers as contiguous, aligned int32 or int64."""
    array = np.asarray(array)
    flags = array.flags
    if array.dtype in _INDEX_TYPES and array.ndim == 1 and flags.c_contiguous and flags.aligned:
        return array
    if array.dtype.kind not in "iu" or array.ndim != 1:
        raise _malformed(name, f"its indices have type {array.dtype} and shape {array.shape}")
    return array.astype(np.int64, order="C")


def _in_range(indices: Ints, limit: int, name: str) -> Ints:
    indices = _index_array(indices, name)
    for extreme in (indices.min(), indices.max()) if indices.size else ():
        if not 0 <= extreme < limit:
            raise _malformed(name, f"index {extreme} is outside 0 to {limit - 1}")
    return indices.astype(np.int32, copy=False)


def _malformed(name: str, reason: str) -> InputError:
    return InputError(f"{name} is a malformed sparse matrix: {reason}")
