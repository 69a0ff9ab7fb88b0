"""The greatest mean weight of a cycle, with the cycle and the potentials that prove it."""

from collections.abc import Callable
from dataclasses import field
from typing import Any

import numpy as np

from sinkrank.errors import check_choice
from sinkrank.graph.cycles import _parametric, _potentials, _pricing
from sinkrank.graph.cycles._howard import howard
from sinkrank.graph.cycles.karp import karp
from sinkrank.graph.cycles.maxplus import check_weights, in_given_units, mean_of, solve_on_few_arcs
from sinkrank.graph.structure import _components
from sinkrank.graph.structure.components import is_strongly_connected
from sinkrank.matrix import Dense, Matrix, Sparse
from sinkrank.matrix.labels import Names, by_nodes
from sinkrank.results import Floats, Ints, result

_UNLIMITED = 2**62

# The mean, a best cycle, and feasible biases, which are an eigenvector if the graph is strongly connected.
Solution = tuple[float, Ints, Floats]
# Takes a graph, the labels and the number of its strong components, and the passes that it may spend before giving up.
_Algorithm = Callable[[Sparse, Ints, int, int], Solution | None]
_Schedule = tuple[tuple[_Algorithm, int], ...]


@result
class CycleMean:
    """The greatest cycle ``mean``, a ``cycle`` that attains it, and ``potentials`` that show that none is better.

    ``labels`` are those of the input, if it was a frame.

    >>> max_cycle_mean([[0, 1], [5, 2]])
    CycleMean(mean=3, cycle=[0, 1], potentials=[0, -2])
    """

    mean: float
    cycle: Ints
    potentials: Floats
    labels: Names | None = field(default=None, repr=False)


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
    check_choice("method", method, _SCHEDULES)
    W, labels = by_nodes(W, "W")
    matrix, greatest, power = check_weights(W)
    mean, cycle, biases = _no_cycle(matrix) if greatest == -np.inf else _solve(matrix, method)
    if not len(cycle):
        return CycleMean(*_no_cycle(matrix), labels)
    cycle, potentials, deepest = _potentials.from_lowest_node(cycle, biases)
    # Arcs such as -1e30 can sink some nodes so far that rounding hides the cycles among them. The biases from
    # parametric paths are never negative, so that method is not misled.
    if mean < greatest and deepest > 1024 * len(biases) * max(-mean, greatest):
        mean, cycle, biases = solve_sparse(matrix.to_sparse(), ((_by_parametric_paths, _UNLIMITED),))
        cycle, potentials, _ = _potentials.from_lowest_node(cycle, biases)
    return CycleMean(mean * 2.0**power, cycle, in_given_units(potentials, power), labels)


def _solve(matrix: Matrix, method: str) -> Solution:
    if method == "karp" and isinstance(matrix, Dense) and is_strongly_connected(matrix):
        cycle, biases = karp(matrix)
        mean = mean_of(matrix.array[cycle, np.roll(cycle, -1)])
        return mean, cycle, _pricing.eigenvector(matrix.array, cycle, mean, biases)
    return solve_on_few_arcs(matrix, lambda graph: solve_sparse(graph, _SCHEDULES[method]), _price, by_column=False)


def _price(array: Floats, _graph: Sparse, solution: Solution) -> tuple[Ints, Ints]:
    mean, _, biases = solution
    return _pricing.arcs_above(array, biases, mean, False)


def _no_cycle(matrix: Matrix) -> Solution:
    return -np.inf, np.empty(0, np.intp), np.zeros(matrix.shape[0])


def _by_parametric_paths(graph: Sparse, labels: Ints, count: int, passes: int) -> Solution | None:
    inner = _on_cycles(graph, labels, count)
    if not inner.size:
        return _no_cycle(graph)
    reverse = inner.transposed()
    found = _parametric.first_cycle(inner, reverse, min(passes * graph.size, _UNLIMITED))
    return None if found is None else _completed(inner, reverse if count == 1 else None, *found)


def _by_karp(graph: Sparse, labels: Ints, count: int, _passes: int) -> Solution:
    inner = _on_cycles(graph, labels, count)
    if not inner.size:
        return _no_cycle(graph)
    return _completed(inner, inner.transposed() if count == 1 else None, *karp(inner))


def _on_cycles(graph: Sparse, labels: Ints, count: int) -> Sparse:
    return graph if count == 1 else Sparse(*_potentials.arcs_within(graph, labels), graph.shape[1])


def _completed(graph: Sparse, reverse: Sparse | None, cycle: Ints, biases: Floats) -> Solution:
    """Add the cycle's mean. Given the reverse of a strongly connected graph, make the biases an eigenvector."""
    mean = mean_of(_potentials.weights_along(graph, cycle))
    return mean, cycle, biases if reverse is None else _potentials.eigenvector(reverse, cycle, mean, biases)


# The algorithms that each method tries in turn, with the passes over the graph that each may spend. Howard's
# iteration is quick on long thin graphs and parametric paths on wide ones. Only the latter have a polynomial bound.
_SCHEDULES: dict[str, _Schedule] = {
    "auto": ((howard, 64), (_by_parametric_paths, 16), (howard, 1000), (_by_parametric_paths, _UNLIMITED)),
    "howard": ((howard, 2000), (_by_parametric_paths, _UNLIMITED)),
    "karp": ((_by_karp, _UNLIMITED),),
}


def solve_sparse(graph: Sparse, schedule: _Schedule = _SCHEDULES["auto"]) -> Solution:
    """Solve each strong component, and then join their biases. The graph has an arc."""
    count, labels = _components.strong_labels(graph.indptr, graph.indices)
    for algorithm, passes in schedule:
        if solution := algorithm(graph, labels, count, passes):
            mean, cycle, biases = solution
            break
    if count > 1 and len(cycle):
        _potentials.lift_components(graph, labels, count, mean, biases)
    return mean, cycle, biases


min_cycle_mean = NotImplemented
