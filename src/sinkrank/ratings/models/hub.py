"""Hard sparse matrices plus a constant c everywhere, where storing that constant would take too much memory.

Incidence of weight k to and from one more node, the hub, act as a constant k**2 / t. Here t is the root of the bordered
matrix or, in a scaling, the flow through the hub. It grows no faster than k, so just one k has k**2 = c t.
"""

import math
from collections.abc import Callable

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.linalg.laplacian._arcs import EXPONENTIAL
from sinkrank.linalg.laplacian.newton import Network, solve_network
from sinkrank.linalg.options import Goal
from sinkrank.matrix import Sparse
from sinkrank.results import Floats
from sinkrank.spectral.problem import PerronProblem

MAX_TRIALS = 40


def log_perron_by_hub(matrix: Sparse, constant: float, accuracy: float) -> Floats:
    """The logs of the Perron vector of the matrix plus the constant, up to a common term."""

    def solve(log_weight: float) -> tuple[Floats, float]:
        bordered = PerronProblem(matrix.with_hub(math.exp(log_weight)), False, False)
        found = bordered.solve("auto", Goal(accuracy / 300, accuracy / 4))
        return found.log_vector[:-1], found.log_value

    return _at_right_weight(solve, constant, math.log(matrix.data.max() + constant), accuracy)


def log_factors_by_hub(
    matrix: Sparse, constant: float, log_row: Floats, log_col: Floats, accuracy: float
) -> tuple[Floats, Floats]:
    """Improve on the given log factors for making the square matrix plus the constant doubly stochastic."""
    n = matrix.shape[0]
    sides, hub = np.arange(n), np.full(n, 2 * n)
    tails, heads = (
        np.concatenate([matrix.entry_rows(), sides, hub]),
        np.concatenate([matrix.indices + n, hub, sides + n]),
    )
    graph = Sparse.from_triples(tails, heads, np.append(np.log(matrix.data), np.zeros(2 * n)), (2 * n + 1, 2 * n + 1))
    is_spoke = (graph.entry_rows() == 2 * n) | (graph.indices == 2 * n)
    row_total, col_total = np.logaddexp.reduce(log_row), np.logaddexp.reduce(log_col)
    log_flow = min(math.log(constant) + row_total + col_total, math.log(n))
    scale = np.append(np.ones(2 * n), max(math.exp(log_flow), 1))
    network = Network(EXPONENTIAL, graph, scale, np.repeat([1.0, -1.0, 0.0], [n, n, 1]))
    x = np.concatenate([log_row, -log_col, [(row_total - col_total) / 2]])

    def solve(log_weight: float) -> tuple[Floats, float]:
        graph.data[is_spoke] = log_weight
        x[:] = solve_network(network, x, accuracy / 4)
        return x[:-1].copy(), log_weight + np.logaddexp.reduce(x[:n]) - x[-1]

    potentials = _at_right_weight(solve, constant, log_flow, accuracy)
    return potentials[:n], -potentials[n:]


def _at_right_weight(
    solve: Callable[[float], tuple[Floats, float]], constant: float, log_t: float, accuracy: float
) -> Floats:
    """The secant method on log(k**2 / (c t)), whose slope in log k is from 1 to 2. ``solve`` also returns log t."""
    log_weight, slope = (math.log(constant) + log_t) / 2, 2.0
    answer, log_t = solve(log_weight)
    for _ in range(MAX_TRIALS):
        step = (math.log(constant) + log_t - 2 * log_weight) / slope
        log_weight += step
        (earlier, earlier_log_t), (answer, log_t) = (answer, log_t), solve(log_weight)
        if step == 0 or np.ptp(answer - earlier) <= accuracy:
            return answer
        slope = min(max(2 - (log_t - earlier_log_t) / step, 1), 2)
    raise ConvergenceError(f"{MAX_TRIALS} solutions with a hub for the constant did not agree to {accuracy:g}")
