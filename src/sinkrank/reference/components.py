"""Components of a graph given as lists: ``arcs[i]`` holds the nodes to which ``i`` has an arc."""

from collections.abc import Iterable, Sequence
from math import gcd

Arcs = Sequence[Sequence[int]]


def arcs_of(matrix: Iterable[Iterable[float]]) -> list[list[int]]:
    """The columns of the nonzero entries of each row."""
    return [[j for j, entry in enumerate(row) if entry != 0] for row in matrix]


def reversed_arcs(arcs: Arcs, n_cols: int) -> list[list[int]]:
    """The rows of each column."""
    reverse: list[list[int]] = [[] for _ in range(n_cols)]
    for i, row in enumerate(arcs):
        for j in row:
            reverse[j].append(i)
    return reverse


def strong_components(arcs: Arcs) -> list[int]:
    """Labels that no arc lowers, by Tarjan's search."""
    rank: dict[int, int] = {}
    low: dict[int, int] = {}
    closed: dict[int, int] = {}
    open_nodes: list[int] = []
    count = 0
    for root in range(len(arcs)):
        path = [] if root in rank else [(root, iter(arcs[root]))]
        while path:
            node, untried = path[-1]
            if node not in rank:
                rank[node] = low[node] = len(rank)
                open_nodes.append(node)
            child = next((other for other in untried if other not in rank), None)
            if child is not None:
                path.append((child, iter(arcs[child])))
                continue
            path.pop()
            low[node] = min([rank[node], *(low[other] for other in arcs[node] if other not in closed)])
            if low[node] == rank[node]:
                while node not in closed:
                    closed[open_nodes.pop()] = count
                count += 1
    return [count - 1 - closed[node] for node in range(len(arcs))]


def connected_components(arcs: Arcs) -> list[int]:
    """Labels of the connected pieces, ignoring direction, in the order of each piece's first node."""
    both_ways = [[*out, *back] for out, back in zip(arcs, reversed_arcs(arcs, len(arcs)), strict=True)]
    names: dict[int, int] = {}
    return [names.setdefault(label, len(names)) for label in strong_components(both_ways)]


def without_node(arcs: Arcs, node: int) -> list[list[int]]:
    """The graph on the other nodes, renumbered."""
    return [[j - (j > node) for j in row if j != node] for i, row in enumerate(arcs) if i != node]


def cut_nodes(arcs: Arcs) -> list[int]:
    """The nodes whose removal leaves more connected pieces than there were."""
    count = len(set(connected_components(arcs)))
    return [node for node in range(len(arcs)) if len(set(connected_components(without_node(arcs, node)))) > count]


def period(arcs: Arcs) -> int:
    """The greatest common divisor of the cycle lengths of a strongly connected graph."""
    queue = [0] if arcs else []
    distance = {0: 0}
    for node in queue:
        for other in arcs[node]:
            if other not in distance:
                distance[other] = distance[node] + 1
                queue.append(other)
    return gcd(*(distance[i] + 1 - distance[j] for i, row in enumerate(arcs) for j in row))
