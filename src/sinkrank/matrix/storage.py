"""The two forms in which checked matrices reach the kernels."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sinkrank.matrix import _assemble, _entries
from sinkrank.matrix.products import _arranging
from sinkrank.results import Bools, Floats, Ints, restore_aligned


class Dense:
    """An aligned C-ordered array of float64 (or float32, where the solver allows it).

    ``absent`` is the value that stands for no entry: 0, or an infinity in a matrix of weights.
    """

    __slots__ = ("absent", "array", "shape")

    def __init__(self, array: NDArray[Any], absent: float = 0.0) -> None:
        self.array, self.absent = array, absent
        self.shape: tuple[int, int] = array.shape

    @property
    def size(self) -> int:
        """The number of stored entries."""
        return self.array.size

    def to_sparse(self) -> "Sparse":
        return Sparse(*_entries.compress(self.array, self.absent), self.shape[1])

    def to_array(self) -> Floats:
        return self.array.astype(np.float64, copy=False)

    def transposed(self) -> "Dense":
        return Dense(np.ascontiguousarray(self.array.T), self.absent)

    def take(self, rows: Ints, cols: Ints) -> "Dense":
        return Dense(self.array[np.ix_(rows, cols)], self.absent)

    def diagonal(self) -> Floats:
        return self.array.diagonal().astype(np.float64)

    def without_diagonal(self) -> "Dense":
        array = self.array.astype(np.float64)
        np.fill_diagonal(array, self.absent)
        return Dense(array, self.absent)

    def seems_symmetric(self) -> bool:
        """Judged by a few rows."""
        m, n = self.shape
        if m != n or (n and self.array[0, -1] != self.array[-1, 0]):
            return False
        return all(np.array_equal(self.array[i], self.array[:, i]) for i in range(0, n, n // 4 + 1))

    def is_symmetric(self) -> bool:
        return self.shape[0] == self.shape[1] and _entries.is_dense_symmetric(self.array)


class Sparse:
    """CSR with int64 ``indptr``, int32 ``indices`` that increase along each row, and float64 ``data``.

    Every stored entry is present. The arrays may be the user's own, so nothing writes to them.
    """

    __slots__ = ("data", "indices", "indptr", "shape")
    __setstate__ = restore_aligned

    def __init__(self, indptr: Ints, indices: Ints, data: Floats, n_cols: int) -> None:
        self.indptr, self.indices, self.data = indptr, indices, data
        self.shape = (len(indptr) - 1, n_cols)

    @classmethod
    def from_triples(cls, rows: Ints, cols: Ints, values: Floats, shape: tuple[int, int]) -> "Sparse":
        """Build from entries in any order, adding up repeats. The indices are known to be in range."""
        rows, cols = np.ascontiguousarray(rows, np.int32), np.ascontiguousarray(cols, np.int32)
        return cls(*_assemble.assemble(rows, cols, np.ascontiguousarray(values), *shape), shape[1])

    @classmethod
    def from_diagonal(cls, diagonal: Floats) -> "Sparse":
        present = np.flatnonzero(diagonal)
        return cls.from_triples(present, present, diagonal[present], (len(diagonal), len(diagonal)))

    def __add__(self, other: "Sparse") -> "Sparse":
        rows = np.concatenate([self.entry_rows(), other.entry_rows()])
        cols, values = np.concatenate([self.indices, other.indices]), np.concatenate([self.data, other.data])
        return Sparse.from_triples(rows, cols, values, self.shape)

    @property
    def size(self) -> int:
        """The number of stored entries."""
        return len(self.indices)

    def entry_rows(self) -> Ints:
        """The row of each stored entry, as ``indices`` is its column."""
        return np.arange(self.shape[0], dtype=np.int32).repeat(self.indptr[1:] - self.indptr[:-1])

    def find(self, rows: Ints, cols: Ints) -> Ints:
        """Where the given entries are stored, with ``size`` for any that is not."""
        rows, cols = np.ascontiguousarray(rows, np.int32), np.ascontiguousarray(cols, np.int32)
        return _entries.find(self.indptr, self.indices, rows, cols)

    def with_data(self, data: Floats) -> "Sparse":
        return Sparse(self.indptr, self.indices, data, self.shape[1])

    def where(self, keep: Bools) -> "Sparse":
        """Keep the stored entries that are marked."""
        arrays = _entries.keep(self.indptr, self.indices, self.data, keep.view(np.uint8), np.count_nonzero(keep))
        return Sparse(*arrays, self.shape[1])

    def to_sparse(self) -> "Sparse":
        return self

    def to_array(self, absent: float = 0.0) -> Floats:
        array = np.full(self.shape, absent)
        array[self.entry_rows(), self.indices] = self.data
        return array

    def to_scipy(self) -> Any:
        from scipy.sparse import csr_array

        indptr = self.indptr.astype(np.int32 if self.size < 2**31 else np.int64)
        return csr_array((self.data, self.indices, indptr), shape=self.shape, copy=True)

    def transposed(self) -> "Sparse":
        return Sparse(*_arranging.transpose(self), self.shape[0])

    def take(self, rows: Ints, cols: Ints) -> "Sparse":
        """The submatrix on the given rows, in any order, and the given increasing columns."""
        new_column = np.full(self.shape[1], -1, np.int32)
        new_column[cols] = np.arange(len(cols))
        chosen = np.ascontiguousarray(rows, np.int64)
        return Sparse(*_entries.take(self.indptr, self.indices, self.data, chosen, new_column), len(cols))

    def diagonal(self) -> Floats:
        on_diagonal = np.flatnonzero(self.entry_rows() == self.indices)
        diagonal = np.zeros(min(self.shape))
        diagonal[self.indices[on_diagonal]] = self.data[on_diagonal]
        return diagonal

    def bipartite(self) -> "Sparse":
        """The graph whose nodes are the rows and then the columns, with an arc from row to column for each entry."""
        m, n = self.shape
        indptr = np.concatenate([self.indptr, np.full(n, self.size)])
        return Sparse(indptr, self.indices + np.int32(m), self.data, m + n)

    def with_hub(self, weight: float) -> "Sparse":
        """Add a last node with arcs of the given weight to and from every other."""
        return Sparse(*_entries.border(self.indptr, self.indices, self.data, weight), self.shape[1] + 1)

    def without_diagonal(self) -> "Sparse":
        off_diagonal = self.entry_rows() != self.indices
        return self if off_diagonal.all() else self.where(off_diagonal)

    def seems_symmetric(self) -> bool:
        """Judged by a sample of the entries."""
        return self.shape[0] == self.shape[1] and _entries.has_sampled_mirrors(self.indptr, self.indices, self.data)

    def is_symmetric(self) -> bool:
        if not self.seems_symmetric():
            return False
        return all(map(np.array_equal, (self.indptr, self.indices, self.data), _arranging.transpose(self)))

    def diagonal_blocks(self, labels: Ints) -> Iterator[tuple[Ints, "Sparse"]]:
        """Yield the nodes with each label 0, 1, ... and the square block on them. No entry may join two labels."""
        order = np.argsort(labels, kind="stable").astype(np.int64, copy=False)
        bounds = np.concatenate([[0], np.bincount(labels).cumsum()])
        position = np.empty(len(labels), np.int32)
        position[order] = np.arange(len(labels)) - bounds[labels[order]]
        indptr, indices, data = _entries.take(self.indptr, self.indices, self.data, order, position)
        for first, last in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True):
            begin, end = indptr[first], indptr[last]
            block = Sparse(indptr[first : last + 1] - begin, indices[begin:end], data[begin:end], last - first)
            yield order[first:last], block


Matrix: TypeAlias = Dense | Sparse
