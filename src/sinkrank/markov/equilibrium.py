"""The equilibrium of an irreducible network of rates: the x with ``x[j] * outflow[j] = sum of x[i] * rate[i, j]``."""

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.linalg.elimination.factors import MAX_FLOPS, SymbolicFactor
from sinkrank.linalg.iteration._iteration import Iteration
from sinkrank.linalg.iteration._maps import PowerMap
from sinkrank.linalg.memory import has_memory
from sinkrank.linalg.wide import WideVector
from sinkrank.markov.aggregation import by_aggregation
from sinkrank.markov.chain import Chain
from sinkrank.markov.mixing import by_plain_steps
from sinkrank.markov.state_reduction import by_elimination
from sinkrank.matrix import Dense, Matrix
from sinkrank.matrix._operator import Operator

SMALL = 150  # states, whose elimination costs less than any iteration


def equilibrium(rates: Matrix | Chain, tol: float) -> tuple[WideVector, int]:
    """Return x, summing to 1 with each entry accurate to ``tol``, and the steps taken. The diagonal is ignored."""
    if (n := rates.n if isinstance(rates, Chain) else rates.shape[0]) == 1:
        return WideVector.of(np.ones(1)), 0
    chain = rates if isinstance(rates, Chain) else Chain(rates)
    x, steps, is_dense = np.ones(n), 0, isinstance(chain.matrix, Dense)
    if n > SMALL:
        x, steps, has_converged = by_plain_steps(chain, tol, 10 if is_dense else 60)
        if is_dense and not has_converged:  # Anderson mixing removes a few slow modes, for far less than an elimination
            iteration = Iteration(PowerMap(Operator(chain.rates), True, False, chain.outflows), x / x.mean())
            if has_converged := iteration.settle(tol, tol, np.inf, min(n / 10, 200)):
                x = iteration.point
            steps += iteration.steps
        if has_converged:
            return WideVector.of(x / x.sum()), steps
    rates = chain.rates
    # A graph with many arcs at each node seldom has a cheap elimination, and finding that out is slow.
    budget = MAX_FLOPS if is_dense else 3e9 + 1e4 * rates.size * (rates.size <= 16 * n)
    symbolic = SymbolicFactor.within(rates, budget)
    if symbolic is None or not has_memory(8 * symbolic.fronts.size):
        x, more_steps, has_converged = by_aggregation(rates.to_sparse().transposed(), chain.outflows, x, tol)
        steps += more_steps
        if has_converged:
            return WideVector.of(x).normalised(), steps
        symbolic = symbolic or SymbolicFactor.within(rates)
        if symbolic is None or not has_memory(8 * symbolic.fronts.size):
            raise ConvergenceError(
                f"the chain is too large to eliminate in the time and memory at hand, and {steps:,} steps with"
                f" aggregation did not make every probability accurate to {tol:g}",
                result=x / x.sum(),
            )
    return by_elimination(symbolic, rates.array if isinstance(rates, Dense) else rates.data).normalised(), steps
