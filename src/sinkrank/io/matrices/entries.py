"""What the matrix readers share: their result and their limits."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sinkrank.errors import InputError
from sinkrank.matrix import Sparse
from sinkrank.matrix.validation import MAX_SIDE
from sinkrank.results import Floats, Ints, result

MAX_EMPTY_ROWS = 10_000_000  # each costs memory that the size of the file does not account for


@result
class MatrixFile:
    """A float64 ``matrix`` (an ndarray or a ``csr_array``), its nodes' ``names`` or ``None``, and how it was read.

    Where a table's rows and columns are different things, ``names`` is ``None`` and ``row_names`` and ``col_names``
    hold its labels.

    >>> MatrixFile(np.eye(2), ("x", "y"), "by hand")
    MatrixFile(matrix=<2 x 2 values>, names=('x', 'y'), reading='by hand', row_names=None, col_names=None)
    """

    matrix: Any
    names: tuple[Any, ...] | None
    reading: str
    row_names: tuple[Any, ...] | None = None
    col_names: tuple[Any, ...] | None = None


def check_shape(shape: Sequence[int], n_entries: int) -> None:
    """Refuse a stated shape whose rows alone would take far more memory than its entries."""
    limit = min(MAX_SIDE, 2 * n_entries + MAX_EMPTY_ROWS)
    if max(shape) > limit:
        raise InputError(
            f"the shape is {shape[0]:,} x {shape[1]:,}, but with {n_entries:,} entries the limit is {limit:,} a side"
        )


def assembled(rows: Ints, cols: Ints, values: Floats, shape: tuple[int, int], absent: float = 0.0) -> Any:
    """A ``Sparse`` or, if a position repeats, a ``csr_array`` that stores each repeat.

    Whatever takes that for a matrix adds the repeats up, and whatever takes it for a graph can see the parallel arcs.
    """
    matrix = Sparse.from_triples(rows, cols, values, shape)
    if not (n_repeats := len(values) - matrix.size):
        return matrix
    if absent != 0:
        raise InputError(f"{n_repeats:,} of the entries repeat a position, but logs and weights do not add up")
    from scipy.sparse import csr_array

    order = np.lexsort((cols, rows))
    starts = np.append(0, np.bincount(rows, minlength=shape[0]).cumsum())
    return csr_array((values[order], cols[order], starts), shape)


def public_form(matrix: Any) -> Any:
    """The readers give a ``Sparse`` where users get a ``csr_array``."""
    return matrix.to_scipy() if isinstance(matrix, Sparse) else matrix


def size_of(matrix: Any) -> str:
    """Word a matrix's size for ``reading``."""
    shape = f"{matrix.shape[0]:,} x {matrix.shape[1]:,}"
    return shape if isinstance(matrix, np.ndarray) else f"{shape}, {matrix.size:,} stored"
