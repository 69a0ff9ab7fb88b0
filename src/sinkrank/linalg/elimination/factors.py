"""The one subtraction-free elimination, for Laplacians, Markov chains and the shifted matrices of Noda's iteration."""

from functools import cached_property

import numpy as np

from sinkrank.linalg.elimination import _elimination, _inversion, _ordering
from sinkrank.linalg.elimination._elimination import DUAL, FLOW, PLAIN, WIDE
from sinkrank.linalg.elimination._fronts import Fronts
from sinkrank.linalg.memory import has_memory
from sinkrank.linalg.wide import WideVector
from sinkrank.matrix import Dense, Matrix, Sparse
from sinkrank.results import Floats, Ints

MAX_FLOPS = 3e12  # a dense matrix of 20,000 rows
MAX_STORED = 500_000_000
ALWAYS_DENSE = 64


class SymbolicFactor:
    """The order and the storage for eliminating any weights on one pattern. Loops and repeated arcs are allowed."""

    def __init__(self, graph: Matrix, fronts: Fronts) -> None:
        self.graph, self.fronts = graph, fronts

    @classmethod
    def within(cls, graph: Matrix, max_flops: float = MAX_FLOPS) -> "SymbolicFactor | None":
        """Analyse a square pattern, unless an elimination would take more multiplications or memory than allowed."""
        n = graph.shape[0]
        if isinstance(graph, Dense) or n <= ALWAYS_DENSE or 8 * graph.size >= n * n:
            fronts = Fronts(n)
        else:
            arcs = graph.without_diagonal()
            ends = arcs.entry_rows(), arcs.indices
            edges = Sparse.from_triples(np.concatenate(ends), np.concatenate(ends[::-1]), np.ones(1), graph.shape)
            if (tree := _ordering.minimum_degree(edges.indptr, edges.indices, max_flops)) is None:
                return None
            new_number, parents, n_descendants = _ordering.merge_fronts(*tree[1:])
            fronts = Fronts.from_tree(new_number[tree[0]], parents, n_descendants, edges.indptr, edges.indices)
        is_affordable = fronts.flops <= max_flops and fronts.size <= MAX_STORED and has_memory(8 * fronts.size)
        return cls(graph, fronts) if is_affordable else None

    def directed(self, weights: Floats, ground: Floats | None = None, *, wide: bool = False) -> "Factor":
        """Eliminate arcs with the given weights: a square array if the graph is dense. ``wide`` lifts the range."""
        if isinstance(self.graph, Dense):
            storage = np.empty((self.fronts.size, 1))
            table = storage.reshape(len(weights), -1)
            table[:, :-1], table[:, -1] = weights, 0 if ground is None else ground
        else:
            storage = np.zeros((self.fronts.size, 1))
            self._add(storage, 0, weights, 0, ground)
        return (
            Factor(self.fronts, WIDE, _elimination.widen(storage[:, 0]))
            if wide
            else Factor(self.fronts, PLAIN, storage)
        )

    def undirected(self, weights: Floats, ground: Floats | None) -> "Factor":
        """Eliminate the Laplacian in which each arc is an edge."""
        storage = np.zeros((self.fronts.size, 1))
        self._add(storage, 0, weights, 1, ground)
        return Factor(self.fronts, PLAIN, storage)

    def with_flows(self, weights: Floats, flows: Floats) -> "Factor":
        """Eliminate a Laplacian together with a right side that is the net outflow of the given flows.

        The flows are never summed at a node, where large ones would swamp the small ones on weak edges.
        """
        storage = np.zeros((self.fronts.size, 2))
        self._add(storage, 0, weights, 1, None)
        self._add(storage, 1, flows, -1, None)
        return Factor(self.fronts, FLOW, storage)

    def with_slopes(self, weights: Floats, ground: Floats, slopes: Floats, ground_slopes: Floats) -> "Factor":
        """Eliminate what ``undirected`` would, together with its derivative as the weights and the ground change."""
        storage = np.zeros((self.fronts.size, 2))
        self._add(storage, 0, weights, 1, ground)
        self._add(storage, 1, slopes, 1, ground_slopes)
        return Factor(self.fronts, DUAL, storage)

    def _add(self, storage: Floats, part: int, values: Floats, reverse_sign: int, ground: Floats | None) -> None:
        _elimination.scatter(storage, self._places, values, part, 1)
        if reverse_sign:
            _elimination.scatter(storage, self._reverse_places, values, part, reverse_sign)
        if ground is not None:
            _elimination.scatter(storage, self._ground_places, ground, part, 1)

    @cached_property
    def _places(self) -> Ints:
        arcs = self.graph.to_sparse()
        return self.fronts.places(arcs.indptr, arcs.indices, False)

    @cached_property
    def _reverse_places(self) -> Ints:
        arcs = self.graph.to_sparse()
        return self.fronts.places(arcs.indptr, arcs.indices, True)

    @cached_property
    def _ground_places(self) -> Ints:
        return self.fronts.ground_places()


class Factor:
    """The eliminated form of D - W, where D holds the row sums of the weights W and of the arcs to the ground.

    With a nonnegative right side, every entry of a solution has a small relative error. In a component that has no
    ground, the last node is pinned: to 0 in a right solution, and to 1 in a left one.
    """

    def __init__(self, fronts: Fronts, kind: int, storage: Floats) -> None:
        self._fronts, self._kind, self._storage = fronts, kind, storage
        self._pivots = _elimination.eliminate(fronts, kind, storage)

    @property
    def pivots(self) -> Floats:
        """Each node's total weight when it was eliminated."""
        return self._in_node_order(self._pivots)[:, 0]

    def solve(self, b: Floats, *, left: bool = False) -> Floats:
        return self._solve(b[:, None], left)[:, 0]

    def solve_wide(self, b: Floats, *, left: bool = False) -> WideVector:
        """Solve with a factor that was made with ``wide=True``."""
        mantissa, scale = self._solve(_elimination.widen(b), left).T
        return WideVector.of(mantissa, 256 * scale.astype(np.int64))

    def potentials(self) -> Floats:
        """The solution for a factor that was made with flows."""
        return self._solve(np.zeros_like(self._pivots), False)[:, 1].copy()

    def inverse_diagonal(self) -> Floats:
        """The diagonal of the inverse of a regular symmetric matrix, at about the cost of its elimination.

        For a factor that was made with slopes, it is the derivative of that diagonal.
        """
        return self._in_node_order(_inversion.diagonal(self._fronts, self._storage, self._pivots))[:, -1].copy()

    def _solve(self, b: Floats, left: bool) -> Floats:
        x = b.copy() if self._fronts.order is None else b.take(self._fronts.order, axis=0)
        _elimination.solve(self._fronts, self._kind, self._storage, self._pivots, x, left)
        return self._in_node_order(x)

    def _in_node_order(self, numbers: Floats) -> Floats:
        return numbers if self._fronts.order is None else numbers.take(self._fronts.rank, axis=0)
