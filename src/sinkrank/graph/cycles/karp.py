"""Karp's dynamic programme for the greatest cycle mean, stopped as soon as its answer is proved.

Let D[k, i] be the greatest weight of a walk of exactly k arcs from i. For any horizon K, the level

    L = max over i of min over k < K of (D[K, i] - D[k, i]) / (K - k)

makes the biases x = max over k < K of (D[k] - k L) feasible, so no cycle has a greater mean. Karp's theorem says
that L is attained at K = n, by any cycle on the best walk from the best i. It is often attained far sooner.

Source: Karp, A characterization of the minimum cycle mean in a digraph, Discrete Mathematics 23, 1978.
"""

import numpy as np

from sinkrank.errors import InputError
from sinkrank.graph.cycles import _potentials, _pricing
from sinkrank.graph.cycles.maxplus import mean_of
from sinkrank.matrix import Dense, Matrix
from sinkrank.results import Floats, Ints

MAX_TABLE_ENTRIES = 2**27

_FIRST_HORIZON = 8
_ROUNDING = 4 * np.finfo(np.float64).eps


def karp(matrix: Matrix) -> tuple[Ints, Floats]:
    """Return a cycle of greatest mean, and biases that are feasible at that mean. The graph has a cycle."""
    n = matrix.shape[0]
    table = [np.zeros(n)]
    horizon = min(_FIRST_HORIZON, n)
    while True:
        if horizon * n > max(MAX_TABLE_ENTRIES, matrix.size):
            raise InputError(
                f"method='karp' needs a table of at least {horizon:,} x {n:,} numbers for W, but its limit is "
                f"{MAX_TABLE_ENTRIES:,}; use method='auto' or 'howard', which need none"
            )
        while len(table) <= horizon:
            table.append(_one_arc_longer(matrix, table[-1]))
        start, level = _upper_bound(table)
        cycle, mean = _cycle_on_walk(matrix, table, start)
        if horizon == n or mean >= level - _ROUNDING * max(abs(row[start]) for row in table):
            biases = np.zeros(n)
            for length in range(1, horizon):
                np.maximum(biases, table[length] - length * level, out=biases)
            return cycle, biases
        horizon = min(2 * horizon, n)


def _one_arc_longer(matrix: Matrix, walks: Floats) -> Floats:
    longer = np.empty(len(walks))
    if isinstance(matrix, Dense):
        _pricing.product(matrix.array, walks, longer)
    else:
        _potentials.product(matrix, walks, longer)
    return longer


def _upper_bound(table: list[Floats]) -> tuple[int, float]:
    """The level L, and the node i that attains it."""
    horizon = len(table) - 1
    bounds = table[horizon] / horizon
    with np.errstate(invalid="ignore"):  # fmin passes over the NaN of a node with no such walks
        for length in range(1, horizon):
            np.fmin(bounds, (table[horizon] - table[length]) / (horizon - length), out=bounds)
    start = int(bounds.argmax())
    return start, float(bounds[start])


def _cycle_on_walk(matrix: Matrix, table: list[Floats], node: int) -> tuple[Ints, float]:
    """The first cycle on the best of the longest walks from a node, and its mean, which is -inf if there is none."""
    step_at: dict[int, int] = {}
    weights: list[float] = []
    for rest in reversed(table[:-1]):
        step_at[node] = len(weights)
        if isinstance(matrix, Dense):
            row = matrix.array[node]
            node = best = int((row + rest).argmax())
        else:
            arcs = slice(matrix.indptr[node], matrix.indptr[node + 1])
            row, heads = matrix.data[arcs], matrix.indices[arcs]
            best = int((row + rest[heads]).argmax())
            node = int(heads[best])
        weights.append(row[best])
        if node in step_at:
            first = step_at[node]
            return np.array(list(step_at)[first:], np.int32), mean_of(np.array(weights[first:]))
    return np.empty(0, np.int32), -np.inf
