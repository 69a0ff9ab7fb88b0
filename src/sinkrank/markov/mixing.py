"""The equilibrium of a chain that mixes quickly, by plain steps, or of one with a few slow modes, by mixing them."""

from functools import partial

import numpy as np

from sinkrank.linalg._vectors import white_noise
from sinkrank.linalg.iteration._iteration import FunctionMap, Iteration, Map
from sinkrank.linalg.iteration._maps import PowerMap
from sinkrank.linalg.iteration._relaxation import relax
from sinkrank.linalg.iteration.probing import run_probed
from sinkrank.markov._off_diagonal import dense_products
from sinkrank.markov._sweeps import ChainSweeps
from sinkrank.markov.chain import Chain
from sinkrank.matrix import Dense, Sparse
from sinkrank.matrix._operator import Operator
from sinkrank.results import Floats

DENSE_PATIENCE = 20  # further steps; mixing needs a copy without the diagonal
SPARSE_PATIENCE = 150  # and here a transposed one, besides costing as much as a pass
MIXED_PATIENCE = 200  # passes
PROBED_TOL = 1e-8  # about the loosest at which a probe can see a slow mode
SWEEPS = 4  # between mixings, which makes those cheap beside them


def by_plain_steps(chain: Chain, tol: float) -> tuple[Floats, int, bool]:
    """Return a positive x, the steps taken, and whether x is the equilibrium to ``tol``, up to a factor."""
    with np.errstate(all="ignore"):
        scales = 1 / chain.outflows
        is_dense = isinstance(chain.matrix, Dense)
        stepper = _DenseSteps(chain, scales) if is_dense else ChainSweeps(chain.matrix.to_sparse(), scales)
        steps, has_converged = run_probed(stepper, chain.n, tol, DENSE_PATIENCE if is_dense else SPARSE_PATIENCE)
        x = stepper.flows * scales
        # Within these bounds, no term that underflowed can have mattered to a sum.
        if stepper.flows.min() > 1e-250 and x.min() > 1e-250 and x.max() < 1e250:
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


class _DenseSteps:
    """Jacobi's steps. The probe takes them from the right, which a pass over the rows gives at no extra cost."""

    def __init__(self, chain: Chain, scales: Floats) -> None:
        self._array, self._scales = chain.matrix.to_array(), scales
        self.flows, self._probe = chain.column_sums, white_noise(chain.n)

    def step(self) -> tuple[float, float]:
        before = self.flows
        averaged, self.flows, _ = dense_products(self._array, self._probe, before * self._scales)
        self._probe, changes = averaged * self._scales, self.flows / before
        return float(changes.max() / changes.min() - 1), float(self._probe.max() - self._probe.min())

    def end_probe(self) -> None:
        pass
