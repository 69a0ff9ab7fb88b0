"""What the matrix readers share: their result and their limits."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any

import numpy as np

from sinkrank.errors import InputError
from sinkrank.matrix import Sparse
from sinkrank.matrix.edges import EdgeList
from sinkrank.matrix.validation import MAX_SIDE
from sinkrank.results import Floats, Ints, result

MAX_EMPTY_ROWS = 10_000_000  # each costs memory that the size of the file does not account for


@result
class MatrixFile:
    """A matrix from a file, with its names and an account of how it was read.

    Attributes
    ----------
    matrix : ndarray or csr_array
        The entries, in float64.
    names : tuple or None
        The names of the nodes, if the file has them and its rows and columns are the same things.
    reading : str
        How the file was understood.
    row_names, col_names : tuple or None
        The labels of a table whose rows and columns are different things.
    edges : EdgeList or None
        For a list of arcs, the arcs as they stand in the file, with their names and any times.

    Examples
    --------
    >>> MatrixFile(np.eye(2), ("x", "y"), "by hand")
    MatrixFile(matrix=<2 x 2 values>, names=('x', 'y'), reading='by hand', row_names=None, col_names=None)
    """

    matrix: Any
    names: tuple[Any, ...] | None
    reading: str
    row_names: tuple[Any, ...] | None = None
    col_names: tuple[Any, ...] | None = None
    edges: EdgeList | None = field(default=None, repr=False)


def check_shape(shape: Sequence[int], n_entries: int) -> None:
    """Refuse a stated shape whose rows alone would take far more memory than its entries."""
    limit = min(MAX_SIDE, 2 * n_entries + MAX_EMPTY_ROWS)
    if max(shape) > limit:
        raise InputError(
            f"the shape is {shape[0]:,} x {shape[1]:,}, but with {n_entries:,} entries the limit is {limit:,} a side"
        )


def assembled(rows: Ints, cols: Ints, values: Floats, shape: tuple[int, int]) -> Any:
    """A ``Sparse`` or, if a position repeats, a ``csr_array`` that stores each repeat.

    Whatever takes that for a matrix adds the repeats up, and whatever takes it for a graph can see the parallel arcs.
    """
    matrix = Sparse.from_triples(rows, cols, values, shape)
    if matrix.size == len(values):
        return matrix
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
