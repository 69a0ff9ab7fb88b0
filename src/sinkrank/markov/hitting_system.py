"""The linear system behind hitting times and probabilities, and the choice of a method for it.

It is (D - W) x = b, where W holds the rates among the open states, and D their row sums together with the ``ground``,
the rate of leaving for any other state. Every open state leads to the ground, and every entry of x is positive.
"""

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.linalg.elimination.factors import MAX_FLOPS, SymbolicFactor
from sinkrank.linalg.memory import require_memory
from sinkrank.linalg.wide import WideVector
from sinkrank.markov.hitting_iteration import iterate, regenerate
from sinkrank.matrix import Dense, Matrix, validation
from sinkrank.results import Floats

CHEAP_FLOPS = 3e4  # for each arc: an elimination that takes no longer than the trial of the iteration
STEP_FLOPS = 50  # for each arc: what an elimination does in the time of one step
LAST_RESORT_FLOPS = 3e11  # of a sparse elimination, which then needs a few gigabytes
MESH_LEVELS = 12  # a search of a random graph finds most of it in a few levels
TRIAL_STEPS = 600
MAX_STEPS = 5000
RARE = 1e11  # jumps before the ground, beyond which the system is too ill conditioned for BiCGSTAB


def solve(rates: Matrix, ground: Floats, b: Floats, width: int, tol: float) -> tuple[WideVector, float, int]:
    """Return x, a bound on the relative error that iteration has left in it, and the steps taken.

    ``width`` is the size of the largest level of a breadth-first search. A level separates the graph, so its cube
    hints at the cost of an elimination, and saves looking for an order on a graph that is sure to fill in.
    """
    cheap = MAX_FLOPS if isinstance(rates, Dense) else 3e9 + CHEAP_FLOPS * rates.size
    if (isinstance(rates, Dense) or width**3 <= cheap) and (symbolic := SymbolicFactor.within(rates, cheap)):
        return _by_elimination(symbolic, ground, b), 0.0, 0
    arcs, is_mesh = rates.to_sparse(), len(b) >= MESH_LEVELS * width
    x, error, steps = iterate(arcs, ground, b, tol, TRIAL_STEPS, is_mesh)
    if error <= tol:
        return WideVector.of(x), error, steps

    # Iterate for about as long as an elimination would take. A trial that went astray is not worth prolonging.
    symbolic = SymbolicFactor.within(arcs, LAST_RESORT_FLOPS)
    allowed = min(MAX_STEPS, symbolic.fronts.flops / (STEP_FLOPS * (arcs.size + 1)) if symbolic else np.inf)
    fastest = float(arcs.data.max(initial=0))
    is_promising = steps >= TRIAL_STEPS and x.min() > 0 and float(x.max()) * fastest < RARE * float(b.max())
    methods = [iterate, regenerate] if is_promising else [regenerate]
    for method in methods if allowed > TRIAL_STEPS else []:
        found = method(arcs, ground, b, tol, allowed, is_mesh)
        error, steps = min(error, found.error), steps + found.steps
        if found.error <= tol:
            return WideVector.of(found.x), error, steps
    if symbolic:
        return _by_elimination(symbolic, ground, b), 0.0, steps
    proved = f"a relative error of {error:.2g}, where tol is {tol:g}" if error < 1 else "no bound on the error"
    raise ConvergenceError(
        f"the chain is too large to eliminate, and mixes too slowly to iterate on: {steps:,} steps proved {proved}"
    )


def _by_elimination(symbolic: SymbolicFactor, ground: Floats, b: Floats) -> WideVector:
    """Plain arithmetic will do unless a number overflows, or what underflows could matter.

    An underflow changes a rate by some tiny t, and so an equation by t max(x). That changes x by no more than as many
    times the expected time to reach the ground.
    """
    graph = symbolic.graph
    rates = graph.array if isinstance(graph, Dense) else graph.data
    factor = symbolic.directed(rates, ground)
    x = factor.solve(b)
    times = x if (b == 1).all() else factor.solve(np.ones(len(b)))
    fastest = max(validation.extremes(graph)[1], float(ground.max()), 1.0)
    with np.errstate(all="ignore"):
        is_safe = (x < 1e290) & (x > 1e-290 * fastest * np.maximum(x.max(), 1) * np.maximum(times, 1))
    if is_safe.all() and factor.pivots.min() > 1e-290 and fastest < 1e290:
        return WideVector.of(x)
    del factor
    require_memory(24 * symbolic.fronts.size, "an elimination beyond the range of float64")
    return symbolic.directed(rates, ground, wide=True).solve_wide(b)
