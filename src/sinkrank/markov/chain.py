"""A chain's matrix with the sums that every solver needs, and the check that it is a chain."""

from functools import cached_property
from typing import Any

import numpy as np

from sinkrank.errors import InputError
from sinkrank.linalg.iteration._triangles import DenseSteps
from sinkrank.markov._off_diagonal import sparse_sums
from sinkrank.matrix import Dense, Matrix, Sparse, validation
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats

SUM_TOLERANCE = 1e-6  # allows for a file with seven digits


class Chain:
    """A square matrix, of which only the entries off the diagonal count. Making one takes one pass and no copy.

    Those entries decide the answer, and only they are known to full relative accuracy. ``least`` is the least that is
    stored, and ``outflows`` are their row sums. A dense matrix takes the first of its ``dense_steps`` in that pass.
    A sparse one may have factors, ``per_unit``, that turn its rows into small counts.
    """

    def __init__(self, matrix: Matrix) -> None:
        self.matrix, self.n = matrix, matrix.shape[0]
        if isinstance(matrix, Dense):
            self.dense_steps, self.diagonal = DenseSteps(matrix.array, True, is_chain=True), matrix.diagonal()
            self.dense_steps.step()
            self.outflows, self.least = self.dense_steps.row_sums, self.dense_steps.least
        else:
            self.outflows, self.diagonal, self.least, self.per_unit = sparse_sums(matrix)

    @cached_property
    def rates(self) -> Matrix:
        """The matrix without its diagonal, in float64."""
        return self.matrix.without_diagonal()

    @cached_property
    def inflows(self) -> Sparse:
        """Row j holds the rates into j."""
        return self.rates.to_sparse().transposed()


def checked_chain(P: Any) -> Chain:
    """Admit transition probabilities, whose rows sum to 1, or rates, whose rows sum to 0."""
    matrix = validation.unchecked(P, "P", square=True, keep_float32=True)
    if matrix.shape[0] == 0:
        raise InputError("P has no states")
    chain = Chain(matrix)
    diagonal, has_stored_zero = chain.diagonal, chain.least == 0 and not isinstance(matrix, Dense)
    if has_stored_zero or not (chain.least >= 0 and chain.outflows.max() < np.inf):
        chain = Chain(validation.nonnegative(chain.rates, "P"))
    slack = max(SUM_TOLERANCE, validation.rounding_of_sum(P, chain.n))
    if not _is_stochastic(chain.outflows, diagonal, slack):
        if _is_stochastic(Operator(chain.rates).sums()[1], diagonal, slack):
            raise InputError("the columns of P sum to 1 (or to 0) and its rows do not; transpose it, as in P.T")
        has_rates = bool((diagonal < -slack).any())
        row = int(_is_summing(chain.outflows, diagonal, has_rates, slack).argmin())
        raise InputError(
            f"row {row} of P sums to {float(chain.outflows[row]) + float(diagonal[row]):.10g}, but all rows must sum"
            " to 1, with no negative entry, or all to 0 for a matrix of rates"
        )
    return chain


def _is_stochastic(off_diagonal: Floats, diagonal: Floats, slack: float) -> bool:
    return any(_is_summing(off_diagonal, diagonal, has_rates, slack).all() for has_rates in (False, True))


def _is_summing(off_diagonal: Floats, diagonal: Floats, has_rates: bool, slack: float) -> Any:
    with np.errstate(all="ignore"):
        if has_rates:
            return (abs(off_diagonal + diagonal) <= slack * off_diagonal) & (off_diagonal < np.inf)
        return (abs(off_diagonal + diagonal - 1) <= slack) & (diagonal >= -slack)
