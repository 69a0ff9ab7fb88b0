"""The positions of a matrix's entries, in the two forms that the searches take.

Both offer the same few searches, and the algorithms in this package are written over those.
"""

import math
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sinkrank.graph.structure import _bit_rows, _bit_search, _components, _lists, _matching
from sinkrank.matrix import Matrix, Sparse, validation
from sinkrank.results import Bools, Ints

Words = NDArray[np.uint64]
FEWEST_SAMPLED = 1000  # rows
BAND_WORDS = 3
CACHED_ROWS = 30_000
LONG_ROW = 32  # entries


class Lists:
    """The columns of each row, in increasing order."""

    __slots__ = ("indices", "indptr", "shape")

    def __init__(self, indptr: Ints, indices: Ints, n_cols: int) -> None:
        self.indptr, self.indices = indptr, indices
        self.shape = (len(indptr) - 1, n_cols)

    def transposed(self) -> "Lists":
        return Lists(*_lists.transpose(self.indptr, self.indices, self.shape[1]), self.shape[0])

    def take_rows(self, chosen: Ints) -> "Lists":
        """The chosen rows, which are distinct; -1 chooses an empty one."""
        return Lists(*_lists.gather(self.indptr, self.indices, chosen), self.shape[1])

    def to_lists(self) -> "Lists":
        return self

    def strong_labels(self, row_of: Ints | None = None) -> tuple[int, Ints]:
        """Label the graph on the columns in which ``j`` has the arcs of row ``row_of[j]``, or none if that is -1."""
        if row_of is not None and self._is_worth_gathering(row_of):
            return _components.strong_labels(*_lists.gather(self.indptr, self.indices, row_of))
        return _components.strong_labels(self.indptr, self.indices, row_of)

    def match(self) -> tuple[Ints, bool]:
        """The column of each row in a maximum matching, or -1, and whether every row has one."""
        return _matching.match(self.indptr, self.indices, self.shape[1])

    def alternating_reach(self, row_mates: Ints, col_mates: Ints) -> Bools:
        """Mark the columns on alternating paths from unmatched rows."""
        return _matching.alternating_reach(self.indptr, self.indices, row_mates, col_mates).view(bool)

    def period(self) -> tuple[int, Ints]:
        """The period of a strongly connected graph, and numbers that each arc raises by 1 modulo the period."""
        return _lists.period(self.indptr, self.indices)

    def has_crossing(self, row_labels: Ints, col_labels: Ints) -> bool:
        """Whether any entry's row and column differ in label."""
        return bool(self._crosses(row_labels, col_labels).any())

    def crossings(self, row_labels: Ints, col_labels: Ints) -> Ints:
        """The entries whose row and column differ in label, as pairs."""
        chosen = np.flatnonzero(self._crosses(row_labels, col_labels))
        return np.column_stack([self.indptr.searchsorted(chosen, "right") - 1, self.indices[chosen]])

    def within(self, row_labels: Ints, col_labels: Ints) -> "Lists":
        """The entries whose row and column have the same label."""
        chosen = np.flatnonzero(~self._crosses(row_labels, col_labels))
        return Lists(chosen.searchsorted(self.indptr).astype(np.int64), self.indices[chosen], self.shape[1])

    def _is_worth_gathering(self, chosen: Ints) -> bool:
        """Whether passes over these rows would mostly wait on memory: they are many, short, and out of order."""
        if len(chosen) < CACHED_ROWS or len(self.indices) > LONG_ROW * len(chosen):
            return False
        stride = len(chosen) // 64
        return bool((abs(chosen[1::stride][:64] - chosen[::stride][:64]) > 1024).sum() > 16)

    def _crosses(self, row_labels: Ints, col_labels: Ints) -> Bools:
        return np.not_equal(row_labels.repeat(np.diff(self.indptr)), col_labels.take(self.indices))


class BitRows:
    """One bit for each entry of a dense matrix with no empty side. The methods are those of ``Lists``."""

    __slots__ = ("bits", "shape")

    def __init__(self, bits: Words, n_cols: int) -> None:
        self.bits, self.shape = bits, (len(bits), n_cols)

    def transposed(self) -> "BitRows":
        return BitRows(_bit_rows.transpose(self.bits, self.shape[1]), self.shape[0])

    def to_lists(self) -> Lists:
        return Lists(*_bit_rows.to_lists(self.bits), self.shape[1])

    def strong_labels(self, row_of: Ints | None = None) -> tuple[int, Ints]:
        return _bit_search.strong_labels(self.bits, self.shape[1], row_of)

    def match(self) -> tuple[Ints, bool]:
        return _bit_search.match(self.bits, self.shape[1])

    def alternating_reach(self, row_mates: Ints, col_mates: Ints) -> Bools:
        return _bit_search.column_levels(self.bits, row_mates, col_mates) >= 0

    def period(self) -> tuple[int, Ints]:
        # With each node but 0 matched to itself, alternating paths are paths from node 0.
        mates = np.arange(self.shape[0], dtype=np.int32)
        mates[0] = -1
        distances = _bit_search.column_levels(self.bits, mates, mates) + 1
        period = int(distances[0])  # the length of a cycle; each arc that disagrees with it at least halves it
        while period > 1 and (arc := _bit_rows.first_crossing(self.bits, (distances + 1) % period, distances % period)):
            period = math.gcd(period, int(distances[arc[0]] + 1 - distances[arc[1]]))
        return period, distances

    def has_crossing(self, row_labels: Ints, col_labels: Ints) -> bool:
        return _bit_rows.first_crossing(self.bits, row_labels, col_labels) is not None


Pattern: TypeAlias = Lists | BitRows


def pattern_of(matrix: Matrix) -> Pattern:
    """The pattern of a checked matrix."""
    if isinstance(matrix, Sparse):
        return Lists(matrix.indptr, matrix.indices, matrix.shape[1])
    if not matrix.size:
        return Lists(np.zeros(matrix.shape[0] + 1, np.int64), np.empty(0, np.int32), matrix.shape[1])
    return BitRows(_bit_rows.pack(matrix.array, matrix.absent)[0], matrix.shape[1])


def band_of(matrix: Matrix) -> BitRows | None:
    """A small part of the pattern of a large dense square matrix. If that holds together, then so does the whole."""
    m, n = matrix.shape
    if isinstance(matrix, Sparse) or m != n or n < FEWEST_SAMPLED:
        return None
    return BitRows(_bit_rows.pack_band(matrix.array, matrix.absent, BAND_WORDS), n)


def checked_pattern(A: Any, *, square: bool = False) -> Pattern:
    """The pattern of a user's matrix. A dense one is read once, and checked on the way."""
    if type(A) is np.ndarray and A.size:
        shape = A.shape
        validation.check_shape(shape, "A", square)
        if (bits := _packed(A)) is not None:
            return BitRows(bits, shape[1])
        if (bits := _packed(A.T)) is not None:
            return BitRows(bits, shape[0]).transposed()
    return pattern_of(validation.pattern(A, square=square))


def pattern_or_transpose(A: Any) -> tuple[Pattern, bool]:
    """The pattern of a user's square matrix or, if that spares a copy, of its transpose; and whether the latter."""
    if validation.is_column_major(A):
        with suppress(ValueError):  # so that an error gives positions in A itself
            return checked_pattern(A.T, square=True), True
    return checked_pattern(A, square=True), False


def _packed(array: NDArray[Any]) -> Words | None:
    """The bits of an array, or ``None`` if validation must convert or refuse it."""
    if packed := _bit_rows.pack(array, 0.0):
        bits, has_nan = packed
        return None if has_nan else bits
    if array.dtype.kind not in "biu" or not array.flags.c_contiguous:
        return None
    n_rows, n_cols = array.shape
    words = np.zeros((n_rows, (n_cols + 63) // 64), "<u8")
    words.view(np.uint8)[:, : (n_cols + 7) // 8] = np.packbits(array.astype(bool, copy=False), 1, "little")
    return words.astype(np.uint64, copy=False)
