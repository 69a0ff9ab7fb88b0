"""Matrices of logs, in which an absent entry is -inf or is not stored."""

import numpy as np

from sinkrank.matrix.storage import Dense, Matrix, Sparse
from sinkrank.results import Floats


def logarithm(matrix: Matrix) -> Matrix:
    if isinstance(matrix, Sparse):
        return matrix.with_data(np.log(matrix.data))
    with np.errstate(divide="ignore"):
        return Dense(np.log(matrix.array, dtype=np.float64), -np.inf)


def shifted(logs: Matrix, log_row: Floats, log_col: Floats) -> Matrix:
    """Add row and column terms to a matrix of logs, summing those first so that symmetry survives rounding."""
    if isinstance(logs, Sparse):
        return logs.with_data(logs.data + (log_row.repeat(np.diff(logs.indptr)) + log_col[logs.indices]))
    sums = log_row[:, None] + log_col
    sums += logs.array
    return Dense(sums, -np.inf)


def exponential(logs: Matrix) -> Matrix:
    """Exponentiate in place a matrix that ``shifted`` has made."""
    values = logs.data if isinstance(logs, Sparse) else logs.array
    with np.errstate(over="ignore", under="ignore"):
        np.exp(values, out=values)
    return logs if isinstance(logs, Sparse) else Dense(values)
