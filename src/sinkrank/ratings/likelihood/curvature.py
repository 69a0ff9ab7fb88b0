"""Hessians of likelihoods: a sum of terms over the nodes, with a narrow border for the effects; and their solvers."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.linalg._vectors import dot, largest_ratio
from sinkrank.linalg.laplacian.solver import Laplacian
from sinkrank.matrix import Sparse
from sinkrank.matrix.products._operator import Operator
from sinkrank.ratings.likelihood import _likelihood
from sinkrank.results import Bools, Floats, Ints, sum_by


class Term(Protocol):
    """A positive semidefinite matrix over the nodes."""

    @property
    def diagonal(self) -> Floats: ...

    def times(self, vector: Floats) -> Floats: ...

    def to_array(self) -> Floats: ...


class Pairs:
    """The Laplacian of a graph that holds each edge once, with the lower node as its row."""

    def __init__(self, graph: Sparse) -> None:
        self.graph = graph

    @cached_property
    def diagonal(self) -> Floats:
        degrees: Floats = np.add(*Operator(self.graph).sums())
        return degrees

    def times(self, vector: Floats) -> Floats:
        product: Floats = self.diagonal * vector - np.add(*Operator(self.graph).products(vector, vector))
        return product

    def to_array(self) -> Floats:
        array, rows, cols = np.diag(self.diagonal), self.graph.entry_rows(), self.graph.indices
        array[rows, cols] = array[cols, rows] = -self.graph.data
        return array

    def root(self) -> Sparse:
        """A row for each edge, such that this matrix is root' root."""
        graph, sizes = self.graph, np.sqrt(self.graph.data)
        ends = np.column_stack([graph.entry_rows(), graph.indices]).astype(np.int32).ravel()
        starts = 2 * np.arange(graph.size + 1, dtype=np.int64)
        return Sparse(starts, ends, np.column_stack([sizes, -sizes]).ravel(), graph.shape[0])


class Gram:
    """R'R, for a sparse R."""

    def __init__(self, root: Sparse) -> None:
        self.root, self._operator = root, Operator(root)

    @cached_property
    def diagonal(self) -> Floats:
        return sum_by(self.root.indices, self.root.data**2, self.root.shape[1])

    def times(self, vector: Floats) -> Floats:
        return self._operator.products(None, self._operator.products(vector, None)[0])[1]

    def to_array(self) -> Floats:
        root = self.root
        if root.shape[0] * root.shape[1] <= 8 * root.size:
            table = root.to_array()
            return table.T @ table
        upper = _likelihood.upper_gram(root.indptr, root.indices, root.data, root.shape[1])
        return upper + np.triu(upper, 1).T


class Curvature(NamedTuple):
    """The ``terms`` add up to the nodes' block. ``border`` has a row for each effect, and ``corner`` is among those."""

    terms: Sequence[Term]
    border: Floats
    corner: Floats

    @property
    def diagonal(self) -> Floats:
        """Of the nodes' block."""
        return sum((term.diagonal for term in self.terms[1:]), self.terms[0].diagonal)

    def times(self, vector: Floats) -> Floats:
        """The nodes' block times a vector."""
        return sum((term.times(vector) for term in self.terms[1:]), self.terms[0].times(vector))

    def to_array(self) -> Floats:
        block = sum((term.to_array() for term in self.terms[1:]), self.terms[0].to_array())
        return np.block([[block, self.border.T], [self.border, self.corner]]) if len(self.border) else block


class Freedom(NamedTuple):
    """Which nodes are held still, and which groups of them can all move together without changing the likelihood."""

    labels: Ints
    is_held: Bools
    is_floating: Bools

    def pinned(self, weights: Floats) -> Ints:
        """The heaviest node of each floating group. Holding it too makes the Hessian regular."""
        order = np.lexsort((-weights, self.labels))
        heaviest: Ints = order[np.diff(self.labels[order], prepend=-1) != 0]
        return heaviest[self.is_floating]

    def consistent(self, b: Floats, weights: Floats) -> Floats:
        """A right side with nothing at the held nodes, and with each floating group's total taken out."""
        totals = sum_by(self.labels, b) / sum_by(self.labels, weights) * self.is_floating
        return np.where(self.is_held, 0, b - weights * totals[self.labels])


class LaplacianSolver:
    """For games between two players, whose block is a Laplacian with a fixed pattern."""

    def __init__(self, pattern: Sparse, freedom: Freedom) -> None:
        self._freedom, labels = freedom, freedom.labels
        self.laplacian = Laplacian(pattern, Pairs(pattern).diagonal.clip(min=1e-300), labels if labels.any() else None)

    def set(self, hessian: Curvature) -> None:
        (pairs,), freedom = hessian.terms, self._freedom
        assert isinstance(pairs, Pairs)
        self.weights = pairs.graph.data
        if not freedom.is_held.any():
            self.laplacian.set_weights(pairs.graph.data, pairs.diagonal)
            return
        # An edge to a held node becomes a ground at its other end.
        graph, held = pairs.graph, freedom.is_held.astype(np.float64)
        is_free = ~(freedom.is_held[graph.entry_rows()] | freedom.is_held[graph.indices])
        free = Pairs(graph.with_data(graph.data * is_free))
        ground = np.where(freedom.is_held, 1, np.add(*Operator(graph).products(held, held)))
        pinned = freedom.pinned(pairs.diagonal)
        ground[pinned] = pairs.diagonal[pinned]
        self.laplacian.set_weights(free.graph.data, free.diagonal, ground)

    def solve(self, b: Floats, reduction: float) -> Floats:
        is_held = self._freedom.is_held
        return self.laplacian.solve(np.where(is_held, 0, b) if is_held.any() else b, reduction)


class ConjugateGradients:
    """For any block, preconditioned by its diagonal. Teams and rankings mix the players well."""

    def __init__(self, freedom: Freedom) -> None:
        self._freedom = freedom

    def set(self, hessian: Curvature) -> None:
        self._hessian, self._diagonal = hessian, hessian.diagonal.clip(min=1e-300)

    def solve(self, b: Floats, reduction: float) -> Floats:
        """Return an x whose largest residual, over the diagonal, is at most ``reduction`` times that of 0."""
        diagonal = self._diagonal
        residual = self._freedom.consistent(b, diagonal)
        goal = reduction * largest_ratio(residual, diagonal)
        x, direction, previous = np.zeros(len(b)), np.zeros(len(b)), 1.0
        for _ in range(10 * len(b) + 100):
            if largest_ratio(residual, diagonal) <= goal:
                return x
            preconditioned = residual / diagonal
            energy = dot(preconditioned, residual)
            direction, previous = preconditioned + energy / previous * direction, energy
            product = self._hessian.times(direction)
            if not (stiffness := dot(direction, product)) > 0:
                break
            x += energy / stiffness * direction
            residual = self._freedom.consistent(residual - energy / stiffness * product, diagonal)
        raise ConvergenceError("the games link some players too weakly to place them; give a larger prior")
