"""The greatest mean weight of a cycle, with the cycle and the potentials that prove it."""

from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import check_choice
from sinkrank.graph import _howard, _potentials, _pricing, _sweep
from sinkrank.graph.components import components_of, is_strongly_connected
from sinkrank.graph.karp import karp
from sinkrank.graph.maxplus import UNLIMITED, admit, mean_of, potentials_from, solve_on_few_arcs
from sinkrank.matrix import Dense, Matrix, Sparse
from sinkrank.results import Floats, Ints, result

# The algorithms that each method tries in turn, with the passes over the graph that each may spend. Howard's
# iteration is quick on long thin graphs and the sweep on wide ones. Only the sweep has a polynomial bound.
_PLANS = {
    "auto": (("howard", 6), ("sweep", 16), ("howard", 200), ("sweep", None)),
    "howard": (("howard", 2000), ("sweep", None)),
    "karp": (("karp", None),),
}
_Plan = tuple[tuple[str, int | None], ...]
_NO_CYCLE = np.empty(0, np.int32)


@result
class CycleMean:
    """The greatest cycle ``mean``, a ``cycle`` that attains it, and ``potentials`` that show that none is better.

    >>> max_cycle_mean([[0, 1], [5, 2]])
    CycleMean(mean=3, cycle=[0, 1], potentials=[0, -2])
    """

    mean: float
    cycle: Ints
    potentials: Floats


class Solution(NamedTuple):
    """A best cycle and feasible heights, which are an eigenvector if the graph is strongly connected."""

    mean: float
    cycle: Ints
    heights: Floats


def max_cycle_mean(W: Any, *, method: str = "auto") -> CycleMean:
    """Find the cycle whose arcs have the greatest mean weight. ``W[i, j]`` is the weight of the arc from i to j.

    An absent arc is ``-inf``, or an entry that a sparse matrix does not store; zero is a weight. ``cycle`` lists
    the nodes in order, from the lowest. With ``p = potentials``, every arc has ``W[i, j] + p[i] - p[j] <= mean`` up
    to rounding, and ``p[cycle[0]]`` is 0. If the graph is strongly connected, each node has an outgoing arc that
    attains the bound, so that ``-p`` is a max-plus eigenvector. A graph with no cycle gives a mean of ``-inf``, an
    empty cycle and zero potentials.

    ``method`` is ``"howard"`` (policy iteration), ``"karp"`` (dynamic programming, with a table of up to n x n
    numbers) or ``"auto"``, which combines Howard's iteration with parametric longest paths. For n nodes and m arcs
    the time is typically that of a few dozen passes over the arcs, and at worst O(n m log n).

    >>> W = [[1, 4, -np.inf], [-np.inf, 0, 5], [0, -1, 2]]
    >>> max_cycle_mean(W)
    CycleMean(mean=3, cycle=[0, 1, 2], potentials=[0, 1, 3])
    """
    check_choice("method", method, _PLANS)
    matrix, greatest, power = admit(W)
    n = matrix.shape[0]
    mean, cycle, heights = (-np.inf, _NO_CYCLE, np.zeros(n)) if greatest == -np.inf else _solve(matrix, method)
    if not len(cycle):
        return CycleMean(-np.inf, np.empty(0, np.intp), np.zeros(n))
    # Arcs such as -1e30 can sink some nodes so far that rounding hides the cycles among them. The sweep's own
    # heights are never negative, so it is not misled.
    if mean < greatest and heights[cycle[0]] - heights.min() > 1024 * n * max(-mean, greatest):
        mean, cycle, heights = solve_sparse(matrix.to_sparse(), (("sweep", None),))
    first = cycle.argmin()
    cycle = np.concatenate([cycle[first:], cycle[:first]], dtype=np.intp)
    return CycleMean(mean * 2.0**power, cycle, potentials_from(heights, heights[cycle[0]], power))


def _solve(matrix: Matrix, method: str) -> Solution:
    if method == "karp" and isinstance(matrix, Dense) and is_strongly_connected(matrix):
        cycle, heights = karp(matrix)
        mean = mean_of(matrix.array[cycle, np.roll(cycle, -1)])
        return Solution(mean, cycle, _pricing.eigenvector(matrix.array, cycle, mean, heights))
    return solve_on_few_arcs(
        matrix,
        lambda graph: solve_sparse(graph, _PLANS[method]),
        lambda array, _, solution: _pricing.arcs_above(array, solution.heights, solution.mean),
    )


def solve_sparse(graph: Sparse, plan: _Plan = _PLANS["auto"]) -> Solution:
    """Solve each strong component, and then join their heights. The graph has an arc."""
    parts, reverse = components_of(graph), graph.transposed()
    inner = None  # the arcs that lie on cycles, and their transpose
    for algorithm, passes in plan:
        if algorithm == "howard":
            assert passes is not None
            found = _howard.howard(graph, reverse, parts.labels, parts.count, passes)
        else:
            inner = inner or [_within_components(arcs, parts.labels, parts.count) for arcs in (graph, reverse)]
            if not inner[0].size:
                found = _NO_CYCLE, np.zeros(graph.shape[0])
            elif algorithm == "karp":
                found = karp(inner[0])
            else:
                found = _sweep.first_cycle(inner[0], inner[1], passes * graph.size if passes else UNLIMITED)
        if found is not None:
            break
    assert found is not None
    cycle, heights = found
    if not len(cycle):
        return Solution(-np.inf, cycle, heights)
    mean = mean_of(_potentials.weights_along(graph, cycle))
    if parts.count > 1:
        _potentials.lift_components(graph, parts.labels, parts.count, mean, heights)
    elif algorithm != "howard":
        heights = _potentials.eigenvector(reverse, cycle, mean, heights)
    return Solution(mean, cycle, heights)


def _within_components(graph: Sparse, labels: Ints, count: int) -> Sparse:
    return graph if count == 1 else Sparse(*_potentials.arcs_within(graph, labels), len(labels))
