"""The greatest and the least ratio of a cycle's weight to its time, with the potentials that prove it.

A ratio r is the greatest exactly when the best cycle weighs 0 under the weights ``weight - r * time``. Howard's
iteration finds it directly. Should that be slow to settle, or lose its digits, Dinkelbach's method takes over: it is
Newton's method on r, and each step is a cycle mean.

Sources: Dasdan, Experimental analysis of the fastest optimum cycle ratio and mean algorithms, ACM TODAES 9, 2004;
Dinkelbach, On nonlinear fractional programming, Management Science 13, 1967.
"""

import math
from dataclasses import field
from typing import Any, NamedTuple

import numpy as np

from sinkrank.errors import InputError, listing
from sinkrank.graph.cycles import _potentials
from sinkrank.graph.cycles._howard import howard
from sinkrank.graph.cycles.cycle_mean import OfCycle, best_cycle
from sinkrank.graph.cycles.maxplus import is_swamped
from sinkrank.graph.structure import _components
from sinkrank.graph.structure.components import grouped
from sinkrank.matrix import Sparse, _entries
from sinkrank.matrix.edges import EdgeList, among, arc_name, best_arcs, is_graph
from sinkrank.matrix.labels import Names
from sinkrank.results import Floats, Ints, labels_at, result

_MAX_ROUNDS = 1000
_SAFE = 1e280  # below this, and above its inverse, sums along any path neither overflow nor become subnormal


@result
class CycleRatio(OfCycle):
    """A cycle whose weight for each unit of time is the greatest (or the least), and the proof.

    ``to_frame`` gives a line for each node of the cycle, in order, with the arc that leaves it.

    Attributes
    ----------
    ratio : float
        The cycle's total weight over its total time. With no cycle it is ``-inf``, or ``inf`` for the least.
    cycle : ndarray of int
        The positions of the cycle's nodes, in order from the lowest.
    arcs : ndarray of int
        The position in the edge list of the arc that leaves each of those nodes.
    potentials : ndarray of float
        Numbers ``p`` for which each arc from i to j has ``weight + p[i] - p[j] <= ratio * time``, up to rounding.
        For the least ratio, read ``>=``. Adding these up around any cycle shows that it is no better.
    labels : tuple
        The label of the node at each position.

    Examples
    --------
    >>> best = max_cycle_ratio(EdgeList(["x", "y"], ["y", "x"], weights=[5, 1], times=[1, 2]))
    >>> best.ratio, [best.labels[k] for k in best.cycle]
    (2.0, ['x', 'y'])
    """

    ratio: float
    cycle: Ints
    arcs: Ints
    potentials: Floats
    labels: Names | None = field(default=None, repr=False)

    def _columns(self) -> dict[str, Any]:
        return super()._columns() | {"arc": self.arcs}


def max_cycle_ratio(edges: Any) -> CycleRatio:
    """Find the cycle with the greatest total weight for each unit of its total time.

    Parameters
    ----------
    edges : EdgeList, networkx.Graph or igraph.Graph
        Arcs with weights, and with times of 0 or more. An ``EdgeList`` without times has times of 1. A graph gives
        them in the attributes ``weight`` and ``time``. An arc that weighs ``-inf`` is absent.

    Returns
    -------
    CycleRatio
        The ``ratio``, the ``cycle`` and its ``arcs``, and the ``potentials`` that prove that no cycle is better.

    Raises
    ------
    InputError
        If a time is negative or infinite, a weight is ``inf``, or some cycle takes no time. The message names it.

    Notes
    -----
    Typically takes a few dozen passes over the arcs, as ``max_cycle_mean`` does, and at worst polynomial time.

    References
    ----------
    Dasdan, Experimental analysis of the fastest optimum cycle ratio and mean algorithms, ACM TODAES 9, 2004.

    Examples
    --------
    >>> edges = EdgeList([0, 1, 1], [1, 0, 0], weights=[5, 1, 7], times=[1, 1, 5])
    >>> max_cycle_ratio(edges)
    CycleRatio(ratio=3, cycle=[0, 1], arcs=[0, 1], potentials=[0, 2])
    """
    return _extreme_ratio(edges, 1)


def min_cycle_ratio(edges: Any) -> CycleRatio:
    """Find the cycle with the least total weight for each unit of its total time.

    Parameters
    ----------
    edges : EdgeList, networkx.Graph or igraph.Graph
        As for ``max_cycle_ratio``, except that an absent arc weighs ``inf``.

    Returns
    -------
    CycleRatio
        The ``ratio``, the ``cycle`` and its ``arcs``, and the ``potentials`` that prove that no cycle is better.

    Raises
    ------
    InputError
        If a time is negative or infinite, a weight is ``-inf``, or some cycle takes no time. The message names it.

    Notes
    -----
    Costs one ``max_cycle_ratio``.

    Examples
    --------
    >>> edges = EdgeList([0, 1, 1], [1, 0, 0], weights=[5, 1, 7], times=[1, 1, 5])
    >>> min_cycle_ratio(edges)
    CycleRatio(ratio=2, cycle=[0, 1], arcs=[0, 2], potentials=[0, 3])
    """
    return _extreme_ratio(edges, -1)


class _TimedGraph(NamedTuple):
    """Arcs in the order of their tails. Unlike other ``Sparse``, ``weights`` may repeat a column, and in any order."""

    weights: Sparse
    times: Floats
    places: Ints  # of each arc in the edge list

    def ratio_of(self, arcs: Ints) -> float:
        return math.fsum(self.weights.data[arcs].tolist()) / math.fsum(self.times[arcs].tolist())

    def charged(self, ratio: float) -> Sparse:
        return self.weights.with_data(self.weights.data - ratio * self.times)


def _extreme_ratio(given: Any, sign: float) -> CycleRatio:
    if not is_graph(given):
        raise InputError("a matrix holds no times; give an EdgeList with times, such as read_matrix(path).edges")
    edges = given if isinstance(given, EdgeList) else EdgeList.from_graph(given, time="time")
    graph, heaviest = _checked(edges, sign)
    if (found := _solve(graph, heaviest)) is None:
        nothing = np.empty(0, np.intp)
        return CycleRatio(-sign * np.inf, nothing, nothing, np.zeros(edges.shape[0]), edges.labels)
    arcs, potentials = found
    places = graph.places[arcs]
    ratio, cycle = sign * graph.ratio_of(arcs) + 0.0, edges.tails[places].astype(np.intp)
    return CycleRatio(ratio, cycle, places, potentials if sign > 0 else 0.0 - potentials, edges.labels)


def _checked(edges: EdgeList, sign: float) -> tuple[_TimedGraph, float]:
    """The arcs that are present, with weights to maximise, and the greatest of those weights."""
    indptr, places = grouped(edges.tails, edges.shape[0])
    weights = edges.weights.take(places) if sign > 0 else -edges.weights.take(places)
    times = np.ones(len(edges)) if edges.times is None else edges.times.take(places)
    graph = _TimedGraph(Sparse(indptr, edges.heads.take(places), weights, edges.shape[1]), times, places)
    lightest, heaviest = _entries.extremes(weights)
    if not heaviest < np.inf:
        k = places[weights.argmax()]
        raise InputError(
            f"{arc_name(edges, k)} weighs {edges.weights[k]}, but only {-sign * np.inf} marks an absent arc"
        )
    if lightest == -np.inf:
        is_present = weights > -np.inf
        graph = _TimedGraph(graph.weights.where(is_present), times[is_present], places[is_present])
        lightest = graph.weights.data.min(initial=np.inf)
    shortest, longest = _entries.extremes(graph.times)
    if not (shortest >= 0 and longest < np.inf):
        k = graph.times.argmax() if shortest >= 0 else graph.times.argmin()
        raise InputError(
            f"{arc_name(edges, graph.places[k])} takes {graph.times[k]}, but times must be finite and nonnegative"
        )
    if shortest == 0:
        _refuse_instant_cycle(graph, edges)
        shortest = float(graph.times.min(where=graph.times > 0, initial=np.inf))
    if longest > 0 and (size := float(max(-lightest, heaviest))) > 0:
        largest, smallest = max(size / shortest * max(longest, 1), longest), min(size / longest, size)
        if not 1 / _SAFE < smallest <= largest < _SAFE:
            raise InputError(
                f"weights as large as {size:.3g}, with times from {shortest:.3g} to {longest:.3g}, give ratios or "
                "potentials beyond the range of float64; change their units"
            )
    return graph, heaviest


def _refuse_instant_cycle(graph: _TimedGraph, edges: EdgeList) -> None:
    instant = graph.weights.where(graph.times == 0)
    _, labels = _components.strong_labels(instant.indptr, instant.indices)
    if (labels.take(instant.entry_rows()) == labels.take(instant.indices)).any():
        arcs = Sparse.from_triples(instant.entry_rows(), instant.indices, np.zeros(instant.size), instant.shape)
        nodes = labels_at(edges.labels, best_cycle(arcs, 0)[1])
        raise InputError(f"the cycle through {listing(nodes, 12)} takes no time, so it has no ratio")


def _solve(graph: _TimedGraph, heaviest: float) -> tuple[Ints, Floats] | None:
    """The arcs of a best cycle from its lowest node, and the potentials; or None if there is no cycle."""
    weights = graph.weights
    if not weights.size:
        return None
    count, labels = _components.strong_labels(weights.indptr, weights.indices)
    followed = np.empty(len(labels), np.int64)
    if (solution := howard(weights, labels, count, _MAX_ROUNDS, graph.times, followed)) is None:
        return _by_cycle_means(graph)
    ratio, cycle, biases = solution
    if not len(cycle):
        return None
    if count > 1:
        _potentials.lift_components(graph.charged(ratio), labels, count, 0, biases)
    cycle, potentials, deepest = _potentials.from_lowest_node(cycle, biases)
    arcs = followed[cycle]
    if is_swamped(deepest, len(labels), max(heaviest, abs(weights.data[arcs]).mean())):
        return _by_cycle_means(graph)
    return arcs, potentials


def _by_cycle_means(graph: _TimedGraph) -> tuple[Ints, Floats] | None:
    """Dinkelbach's method. While the ratio can rise, the cycle of greatest mean under it raises it."""
    tails, heads, n = graph.weights.entry_rows(), graph.weights.indices, graph.weights.shape[0]
    best, ratio = None, 0.0
    while True:
        charged = graph.charged(ratio).data
        _, cycle, potentials = best_cycle(best_arcs(among(range(n), tails, heads, charged), 1), charged.max())
        if not len(cycle):
            return None
        successor, followed = np.full(n, -1), np.empty(n, np.intp)
        successor[cycle] = np.roll(cycle, -1)
        along = np.flatnonzero(successor[tails] == heads)
        along = along[np.lexsort((-charged[along], tails[along]))]
        nodes, firsts = np.unique(tails[along], return_index=True)
        followed[nodes] = along[firsts]  # the heaviest of any parallel arcs
        found = graph.ratio_of(followed[cycle])
        if best is not None and not found > ratio:
            return best, potentials - potentials[tails[best[0]]]
        best, ratio = followed[cycle], found
