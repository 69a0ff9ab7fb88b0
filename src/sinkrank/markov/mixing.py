"""The equilibrium of a chain that mixes quickly, by plain steps, or of one with a few slow modes, by mixing them."""

from functools import partial

import numpy as np

from sinkrank.linalg.iteration._iteration import FunctionMap, Iteration, Map
from sinkrank.linalg.iteration._maps import PowerMap
from sinkrank.linalg.iteration._relaxation import relax
from sinkrank.linalg.iteration._sweeps import ChainSweeps
from sinkrank.linalg.iteration.probing import run_probed
from sinkrank.markov.chain import Chain
from sinkrank.matrix import Dense, Sparse
from sinkrank.matrix._entries import extremes
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats

DENSE_PATIENCE = 50  # further steps; mixing needs a copy without the diagonal
SPARSE_PATIENCE = 150  # and here a transposed one, besides costing as much as a pass
MIXED_PATIENCE = 200  # passes
PROBED_TOL = 1e-8  # about the loosest at which a probe can see a slow mode
SWEEPS = 4  # between mixings, which makes those cheap beside them


def by_plain_steps(chain: Chain, tol: float) -> tuple[Floats, int, bool]:
    """Return a positive x, the steps taken, and whether x is the equilibrium to ``tol``, up to a factor."""
    with np.errstate(all="ignore"):
        is_dense = isinstance(chain.matrix, Dense)
        stepper = chain.dense_steps if is_dense else ChainSweeps(chain.matrix, chain.outflows, chain.per_unit, tol)
        has_converged = run_probed(stepper, tol, DENSE_PATIENCE if is_dense else SPARSE_PATIENCE)
        x, steps = stepper.vector.copy(), stepper.steps
        # Within these bounds, no term that underflowed can have mattered to a sum.
        least, greatest = extremes(x)
        if least * min(chain.outflows.min(), 1) > 1e-250 and greatest < 1e250:
            return x, steps, has_converged
    return np.ones(chain.n), steps, False


def by_mixed_steps(chain: Chain, x: Floats, tol: float) -> tuple[Floats, int, bool]:
    """As ``by_plain_steps``, from a start and with Anderson mixing, which removes a few slow modes."""
    if isinstance(chain.matrix, Dense):
        step: Map = PowerMap(Operator(chain.rates), True, False, chain.outflows)
        patience = MIXED_PATIENCE
    else:
        with np.errstate(all="ignore"):
            step = FunctionMap(partial(_sweep, chain.inflows, 1 / chain.outflows), chain.n, SWEEPS * chain.rates.size)
        patience = MIXED_PATIENCE // SWEEPS
    iteration = Iteration(step, x / x.mean())
    tol = min(tol, PROBED_TOL)  # so that patience is judged by all the steps that will be needed
    has_converged = iteration.settle(tol, tol, np.inf, min(chain.n / 10, patience))
    return iteration.point if iteration.residual < np.inf else x, iteration.steps, has_converged


def _sweep(inflows: Sparse, scales: Floats, x: Floats) -> Floats:
    for _ in range(SWEEPS):
        relax(inflows.indptr, inflows.indices, inflows.data, scales, x, False)
    return x
