"""The choice of an operator."""

from sinkrank.matrix.products._mixed import Mixed
from sinkrank.matrix.products._operator import Operator
from sinkrank.matrix.storage import Dense, Matrix

FEWEST_MIXED = 100_000  # entries; fewer stay in the second cache, where single precision saves little


def for_iteration(matrix: Matrix) -> Operator:
    """For repeated products of a nonnegative matrix with positive vectors."""
    return Mixed(matrix) if isinstance(matrix, Dense) and matrix.size >= FEWEST_MIXED else Operator(matrix)
