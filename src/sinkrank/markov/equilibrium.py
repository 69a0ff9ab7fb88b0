"""The equilibrium of an irreducible network of rates: the x with ``x[j] * outflow[j] = sum of x[i] * rate[i, j]``."""

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.linalg.elimination.factors import MAX_FLOPS, SymbolicFactor
from sinkrank.linalg.iteration._iteration import FunctionMap, Iteration
from sinkrank.linalg.iteration._maps import PowerMap
from sinkrank.linalg.laplacian._clusters import flows_between
from sinkrank.linalg.laplacian.coarsening import coarsen
from sinkrank.linalg.wide import WideVector
from sinkrank.matrix import Dense, Matrix, Sparse, validation
from sinkrank.matrix._operator import Operator
from sinkrank.results import Floats, Ints

SMOOTHING_STEPS = 3
MAX_REGROUPINGS = 12


def equilibrium(rates: Matrix, tol: float) -> tuple[WideVector, int]:
    """Return x, summing to 1 with each entry accurate to ``tol``, and the steps taken. ``rates`` has no diagonal."""
    n, steps = rates.shape[0], 0
    if n == 1:
        return WideVector.of(np.ones(1)), steps
    if n > 150:
        outflow = Operator(rates).products(np.ones(n), None)[0]
        is_dense = isinstance(rates, Dense)
        inflows = Operator(rates if is_dense else rates.transposed())
        iteration = Iteration(PowerMap(inflows, is_dense, False, outflow))
        has_converged = iteration.settle(tol, tol, np.inf, min(n / 10, 200))
        steps = iteration.steps
        if has_converged:
            return WideVector.of(iteration.point).normalised(), steps
    # A graph with many arcs at each node seldom has a cheap elimination, and finding that out is slow.
    budget = MAX_FLOPS if isinstance(rates, Dense) else 3e9 + 1e4 * rates.size * (rates.size <= 16 * n)
    symbolic = SymbolicFactor.within(rates, budget)
    if symbolic is None:
        start = iteration.point if iteration.residual < np.inf else np.ones(n)
        x, more_steps, has_converged = _by_aggregation(rates.to_sparse(), start, tol)
        steps += more_steps
        if has_converged:
            return WideVector.of(x).normalised(), steps
        if (symbolic := SymbolicFactor.within(rates)) is None:
            raise ConvergenceError(
                f"the chain is too large to eliminate, and {steps:,} steps with aggregation did not make every"
                f" probability accurate to {tol:g}",
                result=x / x.sum(),
            )
    return _by_elimination(symbolic, rates.array if isinstance(rates, Dense) else rates.data).normalised(), steps


def _by_elimination(symbolic: SymbolicFactor, rates: Floats) -> WideVector:
    """Plain arithmetic will do unless some flow between a state and the later ones is near the point of underflow."""
    nothing = np.zeros(symbolic.graph.shape[0])
    factor = symbolic.directed(rates)
    x, pivots = factor.solve(nothing, left=True), factor.pivots
    largest_flow = float(x.max()) * max(validation.extremes(Dense(rates.reshape(1, -1)))[1], 1.0)
    with np.errstate(all="ignore"):
        n_doubtful = np.count_nonzero(~(x * np.minimum(pivots, 1) > 1e-280 * largest_flow))
    if n_doubtful == 1 and largest_flow < 1e280:  # the last state has no pivot
        return WideVector.of(x)
    del factor
    return symbolic.directed(rates, wide=True).solve_wide(nothing, left=True)


def _by_aggregation(rates: Sparse, x: Floats, tol: float) -> tuple[Floats, int, bool]:
    """Plain steps settle the shape within groups of states, and the chain between the groups settles their masses.

    That chain's rates are sums of positive flows, so it is accurate however weakly the groups are joined.
    """
    steps, has_converged = 0, False
    for _ in range(MAX_REGROUPINGS):
        cycle = _Cycle(rates, x)
        iteration = Iteration(FunctionMap(cycle, len(x), 100 * rates.size), x)
        has_converged = iteration.settle(tol, tol, np.inf, 150)
        steps += iteration.steps
        if iteration.residual == np.inf:
            break
        before, x = x, iteration.point
        if has_converged or np.ptp(np.log(x / before)) < 0.5:  # the same groups would come again
            break
    return x, steps, has_converged


class _Cycle:
    """One multilevel step, on groups that follow the heaviest flows at the given x."""

    def __init__(self, rates: Sparse, x: Floats) -> None:
        self._rates, self._finest = rates, _Smoother(rates)
        self._levels, self._symbolic = coarsen(rates.with_data(rates.data * x[rates.entry_rows()]))
        finer = [rates, *(level.graph for level in self._levels)]
        self._coarse_arcs = [_coarse_arcs(graph, *level) for graph, level in zip(finer, self._levels, strict=False)]

    def __call__(self, x: Floats) -> Floats:
        return self._improve(self._rates, x, 0)

    def _improve(self, rates: Sparse, x: Floats, depth: int) -> Floats:
        if depth == len(self._levels):
            return _by_elimination(self._symbolic, rates.data).normalised().floats() if len(x) > 1 else x
        x = (_Smoother(rates) if depth else self._finest)(x)
        labels, coarse = self._levels[depth]
        between = coarse.with_data(flows_between(rates.indptr, rates.data, x, self._coarse_arcs[depth], coarse.size))
        return x * self._improve(between, np.ones(coarse.shape[0]), depth + 1).take(labels)


class _Smoother:
    """A few damped steps of Jacobi's iteration."""

    def __init__(self, rates: Sparse) -> None:
        self._rates = Operator(rates)
        self._scale = 0.7 / self._rates.products(np.ones(rates.shape[0]), None)[0]

    def __call__(self, x: Floats) -> Floats:
        for _ in range(SMOOTHING_STEPS):
            x = 0.3 * x + self._scale * self._rates.products(None, x)[1]
        return x


def _coarse_arcs(graph: Sparse, labels: Ints, coarse: Sparse) -> Ints:
    """The coarse arc to which each arc adds, or one past the last for an arc within a group."""
    return coarse.find(labels[graph.entry_rows()], labels[graph.indices])
