"""The equilibrium of a chain that mixes quickly, by plain steps with a probe that shares their passes.

A small change from step to step proves nothing, for a nearly decomposable chain hardly moves however far off it is. So
a vector of noise takes the same steps. Any given slow mode has a part of about 1 / sqrt(n) in it, and that part stays.
If the noise dies down to ``HIDDEN`` times this in k steps, then no mode keeps more than ``HIDDEN**(1 / k)`` of itself
in a step, unless the noise missed it, which has a chance of about ``HIDDEN``.
"""

import math

import numpy as np

from sinkrank.linalg._vectors import white_noise
from sinkrank.markov._off_diagonal import dense_products
from sinkrank.markov._sweeps import ChainSweeps
from sinkrank.markov.chain import Chain
from sinkrank.matrix import Dense
from sinkrank.results import Floats

HIDDEN = 1e-4
ROUNDING = 4e-16  # no change shows less than this
SAFETY = 2  # times the sum of the changes still to come
WARM_UP = 10  # steps before which the rate of convergence says little
WINDOW = 4  # steps over which that rate is measured


def by_plain_steps(chain: Chain, tol: float, patience: float) -> tuple[Floats, int, bool]:
    """Return a positive x, the steps taken, and whether x is the equilibrium to ``tol``, up to a factor.

    Gives up when the recent rate would need more than ``patience`` further steps.
    """
    with np.errstate(all="ignore"):
        scales = 1 / chain.outflows
        is_dense = isinstance(chain.matrix, Dense)
        stepper = _DenseSteps(chain, scales) if is_dense else ChainSweeps(chain.matrix.to_sparse(), scales)
        steps, has_converged = _run(stepper, HIDDEN / math.sqrt(chain.n), tol, patience)
        x = stepper.flows * scales
        # Within these bounds, no term that underflowed can have mattered to a sum.
        if stepper.flows.min() > 1e-250 and x.min() > 1e-250 and x.max() < 1e250:
            return x, steps, has_converged
    return np.ones(chain.n), steps, False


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


def _run(stepper: _DenseSteps | ChainSweeps, quiet: float, tol: float, patience: float) -> tuple[int, bool]:
    slowest = None  # the share of itself that any mode can keep, once the probe has shown that
    change = math.inf
    excesses: list[float] = []  # how many times too large the probe was after each step, and then the error
    while True:
        previous, (change, spread) = change, stepper.step()
        steps = len(excesses) + 1
        if slowest is None and spread <= quiet:
            slowest, n_probed = HIDDEN ** (1 / steps), steps
            stepper.end_probe()
        if slowest is None:
            excesses.append(spread / quiet)
        else:
            rate = max(slowest, min(change / previous, 0.99)) if change > 10 * ROUNDING else slowest
            excesses.append((SAFETY * max(change, ROUNDING) * rate / (1 - rate) + ROUNDING) / tol)
            if excesses[-1] <= 1:
                return steps, True
        if not excesses[-1] < math.inf:
            return steps, False
        if steps >= (WARM_UP if slowest is None else n_probed + WINDOW):
            gain = math.log(excesses[-1 - WINDOW] / excesses[-1]) / WINDOW
            if not math.log(excesses[-1]) < gain * patience or steps > 3 * patience:
                return steps, False
