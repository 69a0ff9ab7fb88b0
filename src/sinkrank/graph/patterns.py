"""The positions of a matrix's entries, in the form that the searches take."""

from typing import Any, TypeAlias

from sinkrank.graph import _components, _lists, _matching
from sinkrank.matrix import Matrix, gate
from sinkrank.results import Bools, Ints


class Lists:
    """The columns of each row, in increasing order."""

    __slots__ = ("indices", "indptr", "shape")

    def __init__(self, indptr: Ints, indices: Ints, n_cols: int) -> None:
        self.indptr, self.indices = indptr, indices
        self.shape = (len(indptr) - 1, n_cols)

    def transposed(self) -> "Lists":
        return Lists(*_lists.transpose(self.indptr, self.indices, self.shape[1]), self.shape[0])

    def to_lists(self) -> "Lists":
        return self

    def strong_labels(self, row_of: Ints | None = None) -> tuple[int, Ints]:
        """Label the graph on the columns in which ``j`` has the arcs of row ``row_of[j]``, or none if that is -1."""
        if row_of is None:
            return _components.strong_labels(self.indptr, self.indices)
        return _components.strong_labels(*_lists.gather(self.indptr, self.indices, row_of))

    def match(self, row_mates: Ints, col_mates: Ints) -> None:
        _matching.match(self.indptr, self.indices, row_mates, col_mates)

    def alternating_reach(self, row_mates: Ints, col_mates: Ints) -> Bools:
        return _matching.alternating_reach(self.indptr, self.indices, row_mates, col_mates).view(bool)

    def period(self) -> tuple[int, Ints]:
        return _lists.period(self.indptr, self.indices)


Pattern: TypeAlias = Lists


def pattern_of(matrix: Matrix) -> Pattern:
    """The pattern of a matrix that has passed the gate."""
    sparse = matrix.to_sparse()
    return Lists(sparse.indptr, sparse.indices, sparse.shape[1])


def checked_pattern(A: Any, *, square: bool = False) -> Pattern:
    """The pattern of a user's matrix."""
    return pattern_of(gate.pattern(A, square=square))
