"""Graphs as lists of arcs, and the reading of NetworkX's and igraph's graphs, neither of which is imported."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sinkrank.errors import InputError, counted
from sinkrank.matrix.coercion import EXACT_BELOW, MAX_SIDE, real_array
from sinkrank.matrix.storage import Sparse
from sinkrank.results import Floats, Ints, max_by, restore_aligned

MAX_ISOLATED = 10_000_000  # nodes with no arc, beyond which whole numbers must be identifiers and not positions


class EdgeList:
    """A directed graph in which arc ``k`` runs from ``tails[k]`` to ``heads[k]``. Parallel arcs stay apart.

    Every matrix function takes it for the square matrix whose entry ``(i, j)`` is the weight of the arc from node i to
    node j. Parallel arcs add up, except that the functions for assignments and cycles choose among them.

    Parameters
    ----------
    tails, heads : array_like
        The two ends of each arc. Whole numbers from 0 are positions, so a number that is skipped is a node with no
        arcs. Anything else is a label, and the nodes are then the labels that occur, sorted.
    weights : array_like, optional
        The weight of each arc, by default 1.
    times : array_like, optional
        The time that each arc takes, for ``max_cycle_ratio`` and ``min_cycle_ratio``.
    nodes : int or sequence, optional
        The number of nodes, or their labels in the order wanted. Give the labels if the ends are identifiers with
        gaps, as in ``nodes=np.union1d(tails, heads)``.

    Attributes
    ----------
    tails, heads : ndarray of int
        The positions of the ends of each arc.
    weights : ndarray of float
    times : ndarray of float or None
    labels : tuple
        The label of the node at each position.
    shape : tuple of int
        The shape of the matrix.

    Raises
    ------
    InputError
        If the lengths differ, an end is missing or is not among ``nodes``, or a weight or a time is not a number.

    Examples
    --------
    >>> edges = EdgeList(["x", "y", "y"], ["y", "x", "x"], weights=[2, 1, 5])
    >>> edges
    EdgeList(2 nodes, 3 arcs)
    >>> edges.labels, edges.tails.tolist()
    (('x', 'y'), [0, 1, 1])
    """

    __setstate__ = restore_aligned
    ndim = 2

    def __init__(self, tails: Any, heads: Any, weights: Any = None, times: Any = None, *, nodes: Any = None) -> None:
        tails, heads = _ends(tails, "tails"), _ends(heads, "heads")
        if len(tails) != len(heads):
            raise InputError(f"there are {counted(len(tails), 'tail')} but {counted(len(heads), 'head')}")
        self._nodes, (self.tails, self.heads) = _numbered(tails, heads, nodes)
        self.weights = np.ones(len(tails)) if weights is None else _of_each_arc(weights, "weights", len(tails))
        self.times = None if times is None else _of_each_arc(times, "times", len(tails))
        self.shape = (len(self._nodes), len(self._nodes))

    @classmethod
    def from_graph(cls, graph: Any, weight: str | None = "weight", time: str | None = None) -> "EdgeList":
        """Read a NetworkX or igraph graph, in linear time.

        An undirected edge becomes an arc each way, and a loop one arc. The nodes keep their order. Their labels are
        NetworkX's nodes, or igraph's attribute ``name``.

        Parameters
        ----------
        graph : networkx.Graph or igraph.Graph
            Directed or not, with or without parallel edges.
        weight : str or None
            The attribute that holds the weights. An edge without it weighs 1, as all do if this is ``None``.
        time : str, optional
            The attribute that holds the times, which every edge must have.

        Returns
        -------
        EdgeList

        Raises
        ------
        InputError
            If an edge has no time, or none has a ``weight`` attribute that was asked for by another name.
        """
        if not _is_foreign(graph):
            raise InputError(f"graph must be a NetworkX or igraph graph, not a {type(graph).__name__}")
        read = _from_networkx if _is_of("networkx", graph) else _from_igraph
        tails, heads, (weights, times) = read(graph, (weight, time))
        if weights is not None and (n_missing := weights.count(None)):
            if n_missing == len(weights) and weight != "weight":
                raise InputError(f"no edge of the graph has the attribute {weight!r}")
            weights = None if n_missing == len(weights) else [1 if value is None else value for value in weights]
        nodes = nodes_of(graph)
        if times is not None and None in times:
            k = times.index(None)
            raise InputError(
                f"the edge from {nodes[tails[k]]!r} to {nodes[heads[k]]!r} has no attribute {time!r}; "
                "name the one that holds the times with EdgeList.from_graph(graph, time=...)"
            )
        edges = cls(tails, heads, weights, times, nodes=len(nodes))
        edges._nodes = nodes
        return edges

    @cached_property
    def labels(self) -> tuple[Any, ...]:
        """The label of the node at each position."""
        return tuple(self._nodes)

    def __len__(self) -> int:
        return len(self.tails)

    def __repr__(self) -> str:
        return f"EdgeList({counted(self.shape[0], 'node')}, {counted(len(self), 'arc')})"


def among(nodes: Sequence[Any], tails: Ints, heads: Ints, weights: Floats, times: Floats | None = None) -> EdgeList:
    """The arcs between the given positions among some labelled nodes. They are neither checked nor copied."""
    edges = EdgeList.__new__(EdgeList)
    edges.tails, edges.heads = np.ascontiguousarray(tails, np.int32), np.ascontiguousarray(heads, np.int32)
    edges.weights, edges.times = np.ascontiguousarray(weights), None if times is None else np.ascontiguousarray(times)
    edges._nodes, edges.shape = nodes, (len(nodes), len(nodes))
    return edges


def is_graph(A: object) -> bool:
    """Whether ``A`` is an ``EdgeList``, or a graph of NetworkX or igraph."""
    return isinstance(A, EdgeList) or _is_foreign(A)


def edges_of(graph: Any) -> EdgeList:
    return graph if isinstance(graph, EdgeList) else EdgeList.from_graph(graph)


def shaped(A: Any) -> Any:
    """Any input as it is, except that another library's graph becomes an ``EdgeList``, which has a ``shape``."""
    return EdgeList.from_graph(A) if type(A) is not np.ndarray and _is_foreign(A) else A


def nodes_of(graph: Any) -> tuple[Any, ...]:
    """The labels of any graph's nodes, without a pass over its arcs."""
    if isinstance(graph, EdgeList):
        return graph.labels
    if _is_of("networkx", graph):
        return tuple(graph)
    return tuple(graph.vs["name"] if "name" in graph.vs.attributes() else range(graph.vcount()))


def summed_arcs(edges: EdgeList) -> Sparse:
    """The matrix in which parallel arcs add up."""
    return Sparse.from_triples(edges.tails, edges.heads, edges.weights, edges.shape)


def best_arcs(edges: EdgeList, sign: float) -> Sparse:
    """The matrix of the heaviest arc from each node to each other or, with a sign of -1, of the lightest."""
    matrix = summed_arcs(edges)
    if matrix.size == len(edges):
        return matrix
    return matrix.with_data(sign * max_by(matrix.find(edges.tails, edges.heads), sign * edges.weights, matrix.size))


def arc_name(edges: EdgeList, k: int) -> str:
    return f"the arc from {edges.labels[edges.tails[k]]!r} to {edges.labels[edges.heads[k]]!r}"


def _is_of(library: str, A: object) -> bool:
    """A library that has not been imported has made no graph."""
    return isinstance(A, getattr(sys.modules.get(library), "Graph", ()))


def _is_foreign(A: object) -> bool:
    return _is_of("networkx", A) or _is_of("igraph", A)


# The tails, the heads, and for each attribute that is named its value on each arc, or None where it has none.
_Arcs = tuple[Ints, Ints, list[list[Any] | None]]


def _from_networkx(graph: Any, attributes: Iterable[str | None]) -> _Arcs:
    """Its adjacency lists hold an undirected edge at both ends already."""
    place = {node: k for k, node in enumerate(graph)}
    adjacency = dict(graph.adjacency())
    neighbours = [adjacency[node] for node in place]
    tails = np.arange(len(place)).repeat(np.fromiter(map(len, neighbours), np.intp))
    heads = np.fromiter(map(place.__getitem__, chain.from_iterable(neighbours)), np.intp, len(tails))
    records = [record for row in neighbours for record in row.values()]
    if graph.is_multigraph():
        counts = np.fromiter(map(len, records), np.intp)
        tails, heads = tails.repeat(counts), heads.repeat(counts)
        records = [record for parallel in records for record in parallel.values()]
    return tails, heads, [None if name is None else [record.get(name) for record in records] for name in attributes]


def _from_igraph(graph: Any, attributes: Iterable[str | None]) -> _Arcs:
    count = graph.ecount()
    tails, heads = np.fromiter(chain.from_iterable(graph.get_edgelist()), np.intp, 2 * count).reshape(-1, 2).T
    mirrored = [] if graph.is_directed() else np.flatnonzero(tails != heads).tolist()

    def of_arcs(name: str) -> list[Any]:
        values = graph.es[name] if name in graph.es.attributes() else [None] * count
        return values + [values[k] for k in mirrored]

    columns = [None if name is None else of_arcs(name) for name in attributes]
    return np.append(tails, heads[mirrored]), np.append(heads, tails[mirrored]), columns


def _ends(values: Any, name: str) -> NDArray[Any]:
    """One end of each arc. NumPy would turn a mixed list into text, and a list of tuples into a table."""
    if isinstance(values, list | tuple) and not all(
        issubclass(kind, np.number | int | float) for kind in {*map(type, values)}
    ):
        return np.fromiter(values, object, len(values))
    ends = np.asarray(values)
    if ends.ndim != 1:
        raise InputError(f"{name} must have one node for each arc, but its shape is {ends.shape}")
    if ends.dtype.kind == "f" and (abs(ends) < EXACT_BELOW).all() and (ends == ends.round()).all():
        return ends.astype(np.int64)  # as np.loadtxt gives them
    return ends


def _numbered(tails: NDArray[Any], heads: NDArray[Any], nodes: Any) -> tuple[Sequence[Any], list[Ints]]:
    """The nodes, and the positions among them of the tails and of the heads."""
    is_counted = isinstance(nodes, int | np.integer)
    are_whole = not len(tails) or all(ends.dtype.kind in "iu" and ends.min() >= 0 for ends in (tails, heads))
    if is_counted and not are_whole:
        raise InputError("nodes is a count, so tails and heads must be whole numbers from 0; or give the nodes' labels")
    if not (are_whole and (is_counted or nodes is None)):
        return _encoded(tails.tolist(), heads.tolist(), nodes)
    n = int(max(tails.max(), heads.max())) + 1 if len(tails) else 0
    if is_counted and not n <= nodes <= MAX_SIDE:
        raise InputError(f"nodes is {nodes}, but these arcs need from {n:,} to {MAX_SIDE:,}")
    if not is_counted and n > min(2 * len(tails) + MAX_ISOLATED, MAX_SIDE):
        raise InputError(
            f"whole numbers are positions, so {n - 1} would make {n:,} nodes for {counted(len(tails), 'arc')}; "
            "if they are identifiers, give nodes=np.union1d(tails, heads)"
        )
    return range(nodes if is_counted else n), [tails.astype(np.int32), heads.astype(np.int32)]


def _encoded(tails: list[Any], heads: list[Any], nodes: Any) -> tuple[Sequence[Any], list[Ints]]:
    try:
        if nodes is None:
            labels = list(dict.fromkeys(chain(tails, heads)))
            with suppress(TypeError):  # labels of mixed types stay in order of appearance
                labels = sorted(labels)
        else:
            labels = nodes.tolist() if hasattr(nodes, "tolist") else list(nodes)
        place = {label: k for k, label in enumerate(labels)}
        if missing := [label for label in labels if label is None or (label == label) is False or str(label) == "<NA>"]:
            raise InputError(f"a node is {missing[0]!r}; drop the arcs that lack an end")
        if len(place) < len(labels):
            raise InputError(f"nodes has {next(x for k, x in enumerate(labels) if place[x] != k)!r} more than once")
        return labels, [np.fromiter(map(place.__getitem__, ends), np.int32, len(ends)) for ends in (tails, heads)]
    except KeyError as error:
        raise InputError(f"an arc has the end {error.args[0]!r}, which is not among the nodes") from None
    except TypeError as error:
        raise InputError(f"the nodes must be labels, such as numbers or text: {error}") from None


def _of_each_arc(values: Any, name: str, count: int) -> Floats:
    numbers = real_array(values, name)
    if numbers.shape not in ((), (count,)):
        raise InputError(f"{name} must have a number for each of {counted(count, 'arc')}, not shape {numbers.shape}")
    numbers = np.array(np.broadcast_to(numbers, count))  # a copy, so that it stays as it was checked
    if not abs(numbers).max(initial=0) < EXACT_BELOW:
        if np.isnan(numbers).any():
            raise InputError(f"{name}[{np.isnan(numbers).argmax()}] is nan, but each arc needs a number")
        given = np.broadcast_to(np.asarray(values, object), count)
        for k in np.flatnonzero(np.isfinite(numbers) & (abs(numbers) >= EXACT_BELOW)).tolist():
            if int(given[k]) != int(numbers[k]):
                raise InputError(
                    f"{name}[{k}] is {given[k]}, which float64 cannot hold exactly; "
                    f"convert {name} to float to accept the rounding"
                )
    return numbers
