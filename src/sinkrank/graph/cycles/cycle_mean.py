"""The greatest and the least mean weight of a cycle, with the cycle and the potentials that prove it."""

from collections.abc import Callable
from dataclasses import field
from typing import Any

import numpy as np

from sinkrank.errors import check_choice
from sinkrank.graph.cycles import _parametric, _potentials, _pricing
from sinkrank.graph.cycles._howard import howard
from sinkrank.graph.cycles.karp import karp
from sinkrank.graph.cycles.maxplus import check_weights, in_given_units, is_swamped, mean_of, solve_on_few_arcs
from sinkrank.graph.structure import _components
from sinkrank.graph.structure.components import is_strongly_connected
from sinkrank.matrix import Dense, Matrix, Sparse
from sinkrank.matrix.labels import Names, by_nodes
from sinkrank.results import Floats, Ints, Labelled, labels_at, result

_UNLIMITED = 2**62

# The mean, a best cycle, and feasible biases, which are an eigenvector if the graph is strongly connected.
Solution = tuple[float, Ints, Floats]
# Takes a graph, the labels and the number of its strong components, and the passes that it may spend before giving up.
_Algorithm = Callable[[Sparse, Ints, int, int], Solution | None]
_Schedule = tuple[tuple[_Algorithm, int], ...]


class OfCycle(Labelled):
    """A result whose frame has a line for each node of its cycle."""

    cycle: Ints
    potentials: Floats
    labels: Names | None

    def _columns(self) -> dict[str, Any]:
        return {"node": labels_at(self.labels, self.cycle), "potential": self.potentials[self.cycle]}


@result
class CycleMean(OfCycle):
    """A cycle whose arcs have the greatest (or the least) mean weight, and the proof.

    ``to_frame`` gives a line for each node of the cycle, in order.

    Attributes
    ----------
    mean : float
        The cycle's mean weight. With no cycle it is ``-inf``, or ``inf`` for the least.
    cycle : ndarray of int
        The positions of the cycle's nodes, in order from the lowest.
    potentials : ndarray of float
        Numbers ``p``, with ``p[cycle[0]] == 0``, for which each arc has ``W[i, j] + p[i] - p[j] <= mean``, up to
        rounding. For the least mean, read ``>=``. In a strongly connected graph each node has an outgoing arc that
        attains the bound, so that ``-p`` is a max-plus (or min-plus) eigenvector.
    labels : tuple or None
        The labels of the nodes, if the input was a frame or a graph.

    Examples
    --------
    >>> max_cycle_mean([[0, 1], [5, 2]])
    CycleMean(mean=3, cycle=[0, 1], potentials=[0, -2])
    """

    mean: float
    cycle: Ints
    potentials: Floats
    labels: Names | None = field(default=None, repr=False)


def max_cycle_mean(W: Any, *, method: str = "auto") -> CycleMean:
    """Find the cycle whose arcs have the greatest mean weight.

    Parameters
    ----------
    W : matrix or graph
        ``W[i, j]`` is the weight of the arc from i to j. An absent arc is ``-inf``, or an entry that a sparse matrix
        does not store; zero is a weight. Of a graph's parallel arcs, the heaviest counts.
    method : {"auto", "howard", "karp"}
        Howard's policy iteration, Karp's dynamic programme (with a table of up to n x n numbers) or, by default,
        Howard's iteration in turns with parametric longest paths.

    Returns
    -------
    CycleMean
        The ``mean``, the ``cycle``, and the ``potentials`` that prove that no cycle is better.

    Raises
    ------
    InputError
        If ``W`` is not square, has a NaN or ``inf``, or is a sparse matrix that stores an entry twice.

    Notes
    -----
    Typically takes a few dozen passes over the arcs, and at worst polynomial time.

    References
    ----------
    Karp, A characterization of the minimum cycle mean in a digraph, Discrete Mathematics 23, 1978.

    Dasdan, Irani and Gupta, Efficient algorithms for optimum cycle mean and optimum cost to time ratio problems,
    DAC 1999.

    Examples
    --------
    >>> W = [[1, 4, -np.inf], [-np.inf, 0, 5], [0, -1, 2]]
    >>> max_cycle_mean(W)
    CycleMean(mean=3, cycle=[0, 1, 2], potentials=[0, 1, 3])
    """
    return _extreme_mean(W, method, 1)


def min_cycle_mean(W: Any, *, method: str = "auto") -> CycleMean:
    """Find the cycle whose arcs have the least mean weight.

    Parameters
    ----------
    W : matrix or graph
        As for ``max_cycle_mean``, except that an absent arc is ``inf``, and the lightest of parallel arcs counts.
    method : {"auto", "howard", "karp"}
        As for ``max_cycle_mean``.

    Returns
    -------
    CycleMean
        The ``mean``, the ``cycle``, and the ``potentials`` that prove that no cycle is better.

    Raises
    ------
    InputError
        If ``W`` is not square, has a NaN or ``-inf``, or is a sparse matrix that stores an entry twice.

    Notes
    -----
    Costs one ``max_cycle_mean``, on a negated copy of the weights.

    Examples
    --------
    >>> min_cycle_mean([[4, 1], [5, np.inf]])
    CycleMean(mean=3, cycle=[0, 1], potentials=[0, -2])
    """
    return _extreme_mean(W, method, -1)


def _extreme_mean(W: Any, method: str, sign: float) -> CycleMean:
    check_choice("method", method, _SCHEDULES)
    W, labels = by_nodes(W, "W")
    matrix, greatest, power = check_weights(W, sign)
    mean, cycle, potentials = best_cycle(matrix, greatest, method)
    potentials = in_given_units(potentials if sign > 0 else 0.0 - potentials, power)
    return CycleMean(sign * mean * 2.0**power + 0.0, cycle, potentials, labels)


def best_cycle(matrix: Matrix, greatest: float, method: str = "auto") -> tuple[float, Ints, Floats]:
    """The greatest mean, its cycle from the lowest node, and the potentials, given checked weights and the greatest."""
    mean, cycle, biases = _no_cycle(matrix) if greatest == -np.inf else _solve(matrix, method)
    if not len(cycle):
        return _no_cycle(matrix)
    cycle, potentials, deepest = _potentials.from_lowest_node(cycle, biases)
    if mean < greatest and is_swamped(deepest, len(biases), max(-mean, greatest)):
        # The biases from parametric paths are never negative, so that method is not misled.
        mean, cycle, biases = solve_sparse(matrix.to_sparse(), ((_by_parametric_paths, _UNLIMITED),))
        cycle, potentials, _ = _potentials.from_lowest_node(cycle, biases)
    return mean, cycle, potentials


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
