"""Which nodes of a directed graph reach which. Entry ``(i, j)`` is the arc from ``i`` to ``j``."""

from dataclasses import field
from itertools import pairwise
from typing import Any

import numpy as np

from sinkrank.errors import NotUniqueError, named
from sinkrank.graph.structure import _lists
from sinkrank.graph.structure.patterns import band_of, pattern_of, pattern_or_transpose
from sinkrank.matrix import Matrix, Sparse
from sinkrank.matrix.labels import Names, by_nodes
from sinkrank.results import Bools, Ints, Labelled, by_node, result


@result
class Components(Labelled):
    """The strong components of a graph, in topological order. ``to_frame`` gives a line for each node.

    Attributes
    ----------
    count : int
        The number of components.
    labels : ndarray of int
        The component of each node. No arc runs from a higher number to a lower one.
    node_labels : tuple or None
        The labels of the nodes, if the input was a frame or a graph.

    Examples
    --------
    >>> strong_components([[0, 0], [1, 0]])
    Components(count=2, labels=[1, 0])
    """

    count: int
    labels: Ints
    node_labels: Names | None = field(default=None, repr=False)

    def members(self) -> list[Ints]:
        """Return the nodes of each component, in linear time.

        Returns
        -------
        list of ndarray of int

        Examples
        --------
        >>> [nodes.tolist() for nodes in strong_components([[0, 1, 0], [1, 0, 0], [1, 0, 0]]).members()]
        [[2], [0, 1]]
        """
        return members(self.labels)

    def _columns(self) -> dict[str, Any]:
        return by_node(self.node_labels, {"component": self.labels})


def strong_components(A: Any) -> Components:
    """Split a directed graph into the largest sets of nodes that all reach one another.

    Parameters
    ----------
    A : matrix or graph
        Square, and real or complex. Each nonzero entry ``A[i, j]`` is an arc from i to j.

    Returns
    -------
    Components
        Their ``count``, and the component of each node, numbered in topological order.

    Notes
    -----
    Takes time linear in the size of ``A``, and does not recurse.

    References
    ----------
    Pearce, A space-efficient algorithm for finding strongly connected components, Information Processing Letters 116,
    2016.

    Examples
    --------
    >>> strong_components([[0, 1, 0], [1, 0, 0], [1, 0, 0]])
    Components(count=2, labels=[1, 1, 0])
    """
    A, names = by_nodes(A, "A")
    pattern, is_transposed = pattern_or_transpose(A)
    count, labels = pattern.strong_labels()
    return Components(count, count - 1 - labels if is_transposed else labels, names)


def components_of(matrix: Matrix) -> Components:
    """The strong components of a checked square matrix."""
    if (band := band_of(matrix)) and (found := Components(*band.strong_labels())).count == 1:
        return found
    return Components(*pattern_of(matrix).strong_labels())


def is_strongly_connected(matrix: Matrix) -> bool:
    """Whether each node of a checked square matrix reaches every other."""
    return components_of(matrix).count <= 1


def connected_labels(matrix: Sparse) -> tuple[int, Ints]:
    """The number of connected pieces, ignoring direction, and labels in the order of each piece's first node."""
    return _lists.connected_labels(matrix.indptr, matrix.indices)


def reachable(matrix: Sparse, sources: Ints) -> Bools:
    """Mark the sources, and the nodes to which a path leads from them."""
    # With every other node matched to itself, the alternating paths from unmatched rows are the paths from the sources.
    mates = np.arange(matrix.shape[0], dtype=np.int32)
    mates[sources] = -1
    is_reached: Bools = pattern_of(matrix).alternating_reach(mates, mates) | (mates < 0)
    return is_reached


def cut_nodes(matrix: Sparse) -> Ints:
    """The nodes whose removal splits a connected piece, ignoring direction, in increasing order."""
    return np.flatnonzero(_lists.cut_nodes(matrix.indptr, matrix.indices))


def members(labels: Ints) -> list[Ints]:
    """The nodes with label 0, those with label 1, and so on, each in increasing order."""
    bounds, order = grouped(labels, int(labels.max(initial=-1)) + 1)
    return [order[begin:end] for begin, end in pairwise(bounds.tolist())]


def grouped(labels: Ints, count: int) -> tuple[Ints, Ints]:
    """Sort by counting: ``order[bounds[k]:bounds[k + 1]]`` are the nodes with label ``k``, in increasing order."""
    one_each = np.arange(len(labels) + 1, dtype=np.int64)
    bounds, order = _lists.transpose(one_each, np.ascontiguousarray(labels, np.int32), count)
    return bounds, order.astype(np.intp)


def require_irreducible(matrix: Matrix, name: str) -> None:
    """Raise ``NotUniqueError`` with the strong components, if there are several."""
    refuse_several(components_of(matrix), name)


def refuse_several(components: Components, name: str) -> None:
    """Raise ``NotUniqueError`` if there is more than one component."""
    if components.count > 1:
        groups = components.members()
        shown = [named("node", nodes) for nodes in groups[:3]] + ["..."] * (len(groups) > 3)
        raise NotUniqueError(
            f"{name} is reducible: it has {len(groups):,} strong components ({'; '.join(shown)}),"
            " and no path leads from a later one to an earlier one",
            components=groups,
        )
