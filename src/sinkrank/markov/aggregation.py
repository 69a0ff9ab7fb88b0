"""The equilibrium of a large, slow chain by multilevel aggregation.

Sweeps settle the shape within groups of states, and the chain between the groups settles their masses. That chain's
rates are sums of positive flows, so it is accurate however weakly the groups are joined.

Sources: Horton and Leutenegger, A multi-level solution algorithm for steady-state Markov chains, SIGMETRICS 1994;
De Sterck, Miller, Treister and Yavneh, Fast multilevel methods for Markov chains, Numer. Linear Algebra Appl. 18, 2011.
"""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from sinkrank.linalg.elimination.factors import SymbolicFactor
from sinkrank.linalg.iteration._iteration import FunctionMap, Iteration
from sinkrank.linalg.iteration._relaxation import flows_between, inverse_outflows, relax, scale_groups
from sinkrank.linalg.laplacian._clusters import aggregate
from sinkrank.markov.chain import Chain
from sinkrank.markov.state_reduction import by_elimination
from sinkrank.matrix import Sparse
from sinkrank.results import Floats, Ints

COARSEST = 100  # states, which are eliminated as a dense matrix
SWEEPS = 3, 1  # before each correction and again after it: on the chain itself, and on the coarser ones
OVERHEAD = 20_000  # of a visit to a level, in arcs
MAX_REGROUPINGS = 12
MAX_CYCLES = 4  # in one step
PATIENCE = 150  # cycles


def by_aggregation(chain: Chain, x: Floats, tol: float) -> tuple[Floats, int, bool]:
    """Return a better x, the cycles taken, and whether x is the equilibrium to ``tol``, up to a factor."""
    inflows, steps, has_converged = chain.inflows, 0, False
    # Rounding leaves a residual that grows with the chain. Near that floor a step is made of several cycles, for the
    # error that a given residual may hide shrinks with the rate of a step.
    n_cycles = 1 if tol > 1e-15 * math.sqrt(chain.n) else 2
    for _ in range(MAX_REGROUPINGS):
        with np.errstate(all="ignore"):
            step = FunctionMap(partial(_Cycle(inflows, 1 / chain.outflows, x), n_cycles), len(x), _work(inflows))
        iteration = Iteration(step, x)
        has_converged = iteration.settle(tol, tol, np.inf, PATIENCE / n_cycles)
        steps, residual = steps + n_cycles * iteration.steps, iteration.residual
        if residual == np.inf:
            break
        before, x = x, iteration.point
        del step, iteration  # before the next are made
        if has_converged:
            break
        if residual < tol and n_cycles < MAX_CYCLES:
            n_cycles *= 2
        elif np.ptp(np.log(x) - np.log(before)) < 0.5:  # the same groups would come again
            break
    return x, steps, has_converged


def _work(inflows: Sparse) -> float:
    """What a cycle reads, as Anderson mixing is told. It remembers a vector for every 8 numbers a state."""
    return min(100 * inflows.size, max(64 * inflows.shape[0], 3e7))


class _Level(NamedTuple):
    """A chain's pattern, by inflows, and how it maps to the next coarser one."""

    indptr: Ints
    tails: Ints
    labels: Ints  # the group of each state
    crossing: Ints  # the arcs that join two groups
    crossing_tails: Ints
    coarse_arcs: Ints  # to which each of those adds
    coarse: Sparse  # whose data is overwritten at each visit
    n_visits: int  # to the coarser chain, for each to this one


class _Cycle:
    """One multilevel step, on groups that follow the heaviest flows at the given x."""

    def __init__(self, inflows: Sparse, scales: Floats, x: Floats) -> None:
        self._rates, self._scales, self._levels = inflows.data, scales, []
        graph, visits = inflows.with_data(inflows.data * x.take(inflows.indices)), 1
        while graph.shape[0] > COARSEST:
            count, labels = aggregate(graph.indptr, graph.indices, graph.data)
            heads, tails = labels.repeat(np.diff(graph.indptr)), labels.take(graph.indices)
            crossing = np.flatnonzero(heads != tails).astype(np.int32)
            heads, tails = heads.take(crossing), tails.take(crossing)
            coarse = Sparse.from_triples(heads, tails, graph.data.take(crossing), (count, count))
            # A second visit (a W-cycle) keeps the rate from falling with each level, so it is paid where it is cheap.
            n_visits = 2 if count > COARSEST and visits * (coarse.size + OVERHEAD) <= inflows.size else 1
            maps = labels, crossing, graph.indices.take(crossing), coarse.find(heads, tails).astype(np.int32)
            self._levels.append(_Level(graph.indptr, graph.indices, *maps, coarse, n_visits))
            graph, visits = coarse, visits * n_visits
        outflows = graph.with_data(np.arange(float(graph.size))).transposed()
        self._symbolic, self._by_tail = SymbolicFactor.within(outflows), outflows.data.astype(np.intp)

    def __call__(self, count: int, x: Floats) -> Floats:
        for _ in range(count):
            self._improve(self._rates, self._scales, x, 0)
            x /= x.mean()
        return x

    def _improve(self, rates: Floats, scales: Floats, x: Floats, depth: int) -> None:
        level, n_sweeps = self._levels[depth], SWEEPS[depth > 0]
        for _ in range(n_sweeps):
            relax(level.indptr, level.tails, rates, scales, x, False)
        if level.coarse.shape[0] > 1:
            flows_between(level.crossing_tails, rates, level.crossing, level.coarse_arcs, x, level.coarse.data)
            scale_groups(x, level.labels, self._factors(level, depth + 1))
        for _ in range(n_sweeps):
            relax(level.indptr, level.tails, rates, scales, x, True)

    def _factors(self, level: _Level, depth: int) -> Floats:
        """The equilibrium of the flows between the groups, which is constant once their masses are right."""
        coarse, n = level.coarse, level.coarse.shape[0]
        if depth == len(self._levels):
            assert self._symbolic is not None
            factors = by_elimination(self._symbolic, coarse.data.take(self._by_tail)).floats()
            return factors * (n / float(factors.sum()))
        factors, scales = np.ones(n), inverse_outflows(coarse.indices, coarse.data, n)
        for _ in range(level.n_visits):
            self._improve(coarse.data, scales, factors, depth)
        factors /= factors.mean()
        if level.n_visits == 2:
            # A factor that is constant on groups falls short of a smooth error, so it is raised to the power 1.5.
            # After a single visit, that would compound from level to level.
            factors *= np.sqrt(factors.clip(0.25, 4))
        return factors
