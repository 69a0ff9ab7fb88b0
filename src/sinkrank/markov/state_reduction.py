"""The equilibrium of a chain by elimination without subtraction.

Source: Grassmann, Taksar and Heyman, Regenerative analysis and steady state distributions for Markov chains,
Operations Research 33, 1985.
"""

import numpy as np

from sinkrank.linalg.elimination.factors import SymbolicFactor
from sinkrank.linalg.memory import require_memory
from sinkrank.linalg.wide import WideVector
from sinkrank.matrix import Dense, validation
from sinkrank.results import Floats


def by_elimination(symbolic: SymbolicFactor, rates: Floats) -> WideVector:
    """Plain arithmetic will do unless some flow between a state and the later ones is near the point of underflow."""
    nothing, size = np.zeros(symbolic.graph.shape[0]), symbolic.fronts.size
    require_memory(8 * size, "the elimination")
    factor = symbolic.directed(rates)
    x, pivots = factor.solve(nothing, left=True), factor.pivots
    largest_flow = float(x.max()) * max(validation.extremes(Dense(rates.reshape(1, -1)))[1], 1.0)
    with np.errstate(all="ignore"):
        n_doubtful = np.count_nonzero(~(x * np.minimum(pivots, 1) > 1e-280 * largest_flow))
    if n_doubtful == 1 and largest_flow < 1e280:  # the last state has no pivot
        return WideVector.of(x)
    del factor
    require_memory(24 * size, "the elimination")  # the plain numbers, and a mantissa and an exponent for each
    return symbolic.directed(rates, wide=True).solve_wide(nothing, left=True)
