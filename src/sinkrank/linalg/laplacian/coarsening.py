"""Coarser and coarser copies of a weighted graph, down to one that is cheap to eliminate."""

from typing import NamedTuple

from sinkrank.linalg.elimination.factors import SymbolicFactor
from sinkrank.linalg.laplacian import _clusters
from sinkrank.matrix import Sparse
from sinkrank.results import Ints


class Level(NamedTuple):
    labels: Ints  # the node of this level to which each node of the finer one belongs
    graph: Sparse


def coarsen(graph: Sparse) -> tuple[list[Level], SymbolicFactor]:
    """Return at least one coarser level, and an order that eliminates the last in the time of a few passes."""
    budget = 300.0 * graph.size + 1e6
    levels = []
    while True:
        count, labels = _clusters.aggregate(graph.indptr, graph.indices, graph.data)
        tails = labels.repeat(graph.indptr[1:] - graph.indptr[:-1])
        graph = Sparse.from_triples(tails, labels.take(graph.indices), graph.data, (count, count)).without_diagonal()
        levels.append(Level(labels, graph))
        # Finding an order takes as long as 3,000 flops an arc, so a graph with more is not worth trying.
        is_worth_trying = count**3 <= 3 * budget or 3000 * graph.size <= 5 * budget
        if is_worth_trying and (symbolic := SymbolicFactor.within(graph, budget)):
            return levels, symbolic
