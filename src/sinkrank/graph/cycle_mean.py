"""The greatest mean weight of a cycle, with the cycle and the potentials that prove it."""

from itertools import starmap
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import check_choice
from sinkrank.graph import _howard, _potentials, _pricing, _sweep
from sinkrank.graph.components import components_of, is_strongly_connected
from sinkrank.graph.karp import karp
from sinkrank.graph.maxplus import admit, mean_of, potentials_from, solve_on_few_arcs
from sinkrank.matrix import Dense, Matrix, Sparse
from sinkrank.results import Floats, Ints, result

_UNLIMITED = 2**62

# The algorithms that each method tries in turn, with the passes over the graph that each may spend. Howard's
# iteration is quick on long thin graphs and the sweep on wide ones. Only the sweep has a polynomial bound.
_Plan = tuple[tuple[str, int], ...]
_PLANS: dict[str, _Plan] = {
    "auto": (("howard", 64), ("sweep", 16), ("howard", 1000), ("sweep", _UNLIMITED)),
    "howard": (("howard", 2000), ("sweep", _UNLIMITED)),
    "karp": (("karp", _UNLIMITED),),
}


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
    the time is typically that of a few dozen passes over the arcs, and at worst polynomial.

    >>> W = [[1, 4, -np.inf], [-np.inf, 0, 5], [0, -1, 2]]
    >>> max_cycle_mean(W)
    CycleMean(mean=3, cycle=[0, 1, 2], potentials=[0, 1, 3])
    """
    check_choice("method", method, _PLANS)
    matrix, greatest, power = admit(W)
    mean, cycle, heights = _no_cycle(matrix) if greatest == -np.inf else _solve(matrix, method)
    if not len(cycle):
        return CycleMean(*_no_cycle(matrix))
    # Arcs such as -1e30 can sink some nodes so far that rounding hides the cycles among them. The sweep's own
    # heights are never negative, so it is not misled.
    if mean < greatest and heights[cycle[0]] - heights.min() > 1024 * len(heights) * max(-mean, greatest):
        mean, cycle, heights = solve_sparse(matrix.to_sparse(), (("sweep", _UNLIMITED),))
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
        lambda array, _, solution: _pricing.arcs_above(array, solution.heights, solution.mean, False),
        by_column=False,
    )


def solve_sparse(graph: Sparse, plan: _Plan = _PLANS["auto"]) -> Solution:
    """Solve each strong component, and then join their heights. The graph has an arc."""
    parts = components_of(graph)
    transposes: list[Sparse] = []

    def reverse() -> Sparse:
        if not transposes:
            transposes.append(graph.transposed())
        return transposes[0]

    def on_cycles(arcs: Sparse) -> Sparse:
        return arcs if parts.count == 1 else Sparse(*_potentials.arcs_within(arcs, parts.labels), arcs.shape[1])

    def attempt(algorithm: str, passes: int) -> tuple[float, Ints, Floats] | None:
        if algorithm == "howard":
            return _howard.howard(graph, reverse, parts.labels, parts.count, passes)
        inner = on_cycles(graph)
        if not inner.size:
            return _no_cycle(graph)
        if algorithm == "karp":
            found: tuple[Ints, Floats] | None = karp(inner)
        else:
            found = _sweep.first_cycle(inner, on_cycles(reverse()), min(passes * graph.size, _UNLIMITED))
        if found is None:
            return None
        cycle, heights = found
        mean = mean_of(_potentials.weights_along(graph, cycle))
        return mean, cycle, _potentials.eigenvector(reverse(), cycle, mean, heights) if parts.count == 1 else heights

    mean, cycle, heights = next(filter(None, starmap(attempt, plan)))
    if parts.count > 1 and len(cycle):
        _potentials.lift_components(graph, parts.labels, parts.count, mean, heights)
    return Solution(mean, cycle, heights)


def _no_cycle(matrix: Matrix) -> Solution:
    return Solution(-np.inf, np.empty(0, np.intp), np.zeros(matrix.shape[0]))
