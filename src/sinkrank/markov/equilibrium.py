"""The equilibrium of an irreducible network of rates: the x with ``x[j] * outflow[j] = sum of x[i] * rate[i, j]``.

The methods are tried from the cheapest: plain steps, mixed steps, a cheap elimination, aggregation, any elimination.
"""

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.linalg.elimination._width import separator_width
from sinkrank.linalg.elimination.factors import MAX_FLOPS, SymbolicFactor
from sinkrank.linalg.memory import has_memory
from sinkrank.linalg.wide import WideVector
from sinkrank.markov.aggregation import by_aggregation
from sinkrank.markov.chain import Chain
from sinkrank.markov.mixing import by_mixed_steps, by_plain_steps
from sinkrank.markov.state_reduction import by_elimination
from sinkrank.matrix import Dense, Matrix

SMALL = 150  # states, whose elimination costs less than any iteration
FREE_FLOPS = 3e9  # an elimination too small to be worth avoiding
FLOPS_PER_ARC = 1e4  # at which elimination and aggregation take about as long
FLOPS_PER_CUBE = 15  # of the widest separator; a minimum-degree order of a lattice takes more than this


def equilibrium(rates: Matrix | Chain, tol: float) -> tuple[WideVector, int]:
    """Return x, summing to 1 with each entry accurate to ``tol``, and the steps taken. The diagonal is ignored."""
    if (n := rates.n if isinstance(rates, Chain) else rates.shape[0]) == 1:
        return WideVector.of(np.ones(1)), 0
    chain = rates if isinstance(rates, Chain) else Chain(rates)
    x, steps, has_converged = np.ones(n), 0, False
    if n > SMALL:
        x, steps, has_converged = by_plain_steps(chain, tol)
        if not has_converged:
            x, more_steps, has_converged = by_mixed_steps(chain, x, tol)
            steps += more_steps
    if has_converged:
        return WideVector.of(x).normalised() if x.min() < 1e-30 * x.max() else WideVector.of(x / x.sum()), steps

    if (symbolic := _cheap_elimination(chain)) is None:
        x, more_steps, has_converged = by_aggregation(chain, x, tol)
        steps += more_steps
        if has_converged:
            return WideVector.of(x).normalised(), steps
        if (symbolic := _within(chain, MAX_FLOPS)) is None:
            raise ConvergenceError(
                f"the chain is too large to eliminate in the time and memory at hand, and {steps:,} steps with"
                f" aggregation did not make every probability accurate to {tol:g}",
                result=x / x.sum(),
            )
    entries = chain.rates.array if isinstance(chain.rates, Dense) else chain.rates.data
    return by_elimination(symbolic, entries).normalised(), steps


def _cheap_elimination(chain: Chain) -> SymbolicFactor | None:
    """Finding that there is none is slow, so a graph with wide separators or many arcs at each node is not searched."""
    if isinstance(rates := chain.rates, Dense) or chain.n <= SMALL:
        return _within(chain, MAX_FLOPS)
    budget = FREE_FLOPS + FLOPS_PER_ARC * rates.size * (rates.size <= 16 * chain.n)
    is_wide = chain.n**3 > 3 * budget and FLOPS_PER_CUBE * separator_width(rates, chain.inflows) ** 3 > budget
    return None if is_wide else _within(chain, budget)


def _within(chain: Chain, max_flops: float) -> SymbolicFactor | None:
    symbolic = SymbolicFactor.within(chain.rates, max_flops)
    return symbolic if symbolic is not None and has_memory(8 * symbolic.fronts.size) else None
