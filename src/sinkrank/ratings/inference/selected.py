"""Exact variances for many players, by selected inversion of the nodes' block of the Hessian.

Its inverse K is dense, but the diagonal of K costs about as much as one sparse elimination. The sandwich K M K is minus
the derivative of (H + t M)^-1 at t = 0, so its diagonal comes from the same steps in dual numbers.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sinkrank.linalg.elimination.factors import SymbolicFactor
from sinkrank.matrix import Sparse, validation
from sinkrank.matrix.products._operator import Operator
from sinkrank.ratings.likelihood.curvature import Curvature, Gram, Pairs, Term
from sinkrank.ratings.likelihood.rankings import RankingsAt
from sinkrank.results import Bools, Floats, Ints

MAX_FLOPS = 3e10  # of the elimination: 4,500 players who all meet, or a million on a ladder
MAX_PAIRS = 5e7  # within the rows of a matrix whose Gram matrix is formed
LONG_ROW = 100  # a unit with more players is cheaper as a solve than as a clique
SOLVE_BUDGET = 3e9  # entries of the factor, summed over the solves


class Network(NamedTuple):
    """A symmetric matrix as minus its entries above the diagonal, and its row sums. Teams make some edges negative."""

    edges: Sparse
    ground: Floats

    @classmethod
    def of(cls, terms: Sequence[Term], is_pinned: Bools) -> "Network":
        """The sum of the terms, with 0 in the rows and columns of the pinned nodes."""
        n = len(is_pinned)
        parts = [_network(term) for term in terms] or [cls(Sparse.from_diagonal(np.zeros(n)), np.zeros(n))]
        edges, pinned = sum((part.edges for part in parts[1:]), parts[0].edges), is_pinned.astype(np.float64)
        ground = sum(part.ground for part in parts) + np.add(*Operator(edges).products(pinned, pinned))
        return cls(edges.where(~(is_pinned[edges.entry_rows()] | is_pinned[edges.indices])), ground * ~is_pinned)


def _network(term: Term) -> Network:
    if isinstance(term, Gram):
        root = term.root.to_scipy()
        gram = validation.unchecked(root.T @ root).to_sparse()
        upper = gram.where(gram.entry_rows() < gram.indices)
        return Network(upper.with_data(-upper.data), term.times(np.ones(gram.shape[0])))
    assert isinstance(term, Pairs | RankingsAt)
    graph = (term if isinstance(term, Pairs) else term.pairs).graph
    return Network(graph, np.zeros(graph.shape[0]))


class NodeInverse:
    """K, which is 0 in the rows and columns of the pinned nodes."""

    def __init__(self, network: Network, symbolic: SymbolicFactor, is_pinned: Bools) -> None:
        self._symbolic, self._is_pinned = symbolic, is_pinned
        self._network = network._replace(ground=network.ground + is_pinned)
        self._factor = symbolic.undirected(network.edges.data, self._network.ground)
        self.diagonal = np.where(is_pinned, 0, self._factor.inverse_diagonal())

    @classmethod
    def if_affordable(cls, hessian: Curvature, pinned: Ints) -> "NodeInverse | None":
        """None also if some link is so weak that the variances of the gaps beyond it would be lost to rounding."""
        degrees = hessian.diagonal
        is_pinned = np.isin(np.arange(len(degrees)), pinned)
        if sum(_count_pairs(term.root) for term in hessian.terms if isinstance(term, Gram)) > MAX_PAIRS:
            return None
        network = Network.of(hessian.terms, is_pinned)
        if (symbolic := SymbolicFactor.within(network.edges, MAX_FLOPS)) is None:
            return None
        inverse = cls(network, symbolic, is_pinned)
        with np.errstate(all="ignore"):
            inflation = (inverse.diagonal * degrees)[~is_pinned]
        return inverse if ((inflation > 0.5) & (inflation < 1e12)).all() else None

    def times(self, vector: Floats) -> Floats:
        return self._factor.solve(np.where(self._is_pinned, 0, vector))

    def sandwich_diagonal(self, terms: Sequence[Term], scores: Sparse) -> Floats | None:
        """The diagonal of K M K, where M adds the terms and S'S for the scores S; or None if that costs too much.

        A row of S either joins its nodes in a clique of M, or adds the squares of one solve.
        """
        lengths, most_solves = np.diff(scores.indptr), SOLVE_BUDGET / self._symbolic.fronts.size
        for longest in (LONG_ROW, 2, 0):
            solved, kept = np.flatnonzero(lengths > longest), np.flatnonzero(lengths <= longest)
            if len(solved) > most_solves:
                break
            short = scores.take(kept, np.arange(scores.shape[1]))
            if _count_pairs(short) > MAX_PAIRS:
                continue
            middle = Network.of([*terms, *([Gram(short)] if short.size else [])], self._is_pinned)
            if (diagonal := self._by_differentiation(middle)) is not None:
                for row in solved:
                    entries, vector = slice(*scores.indptr[row : row + 2]), np.zeros(len(diagonal))
                    vector[scores.indices[entries]] = scores.data[entries]
                    diagonal += self.times(vector) ** 2
                return diagonal
        return None

    def _by_differentiation(self, middle: Network) -> Floats | None:
        if not (middle.edges.size or middle.ground.any()):
            return np.zeros(len(middle.ground))
        edges, ground = self._network
        weights = edges + middle.edges.with_data(np.zeros(middle.edges.size))
        slopes = middle.edges + edges.with_data(np.zeros(edges.size))
        symbolic = self._symbolic if weights.size == edges.size else SymbolicFactor.within(weights, MAX_FLOPS)
        if symbolic is None:
            return None
        return -symbolic.with_slopes(weights.data, ground, slopes.data, middle.ground).inverse_diagonal()


def _count_pairs(root: Sparse) -> float:
    return float((np.diff(root.indptr).astype(np.float64) ** 2).sum())
