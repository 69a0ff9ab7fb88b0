"""The one Laplacian solver. It starts with the cheapest method, and keeps to a better one once that has been needed.

1. Small graphs are eliminated.
2. Conjugate gradients with the diagonal suit well-mixed graphs.
3. Chains, trees and meshes are eliminated if that fills in little.
4. Other graphs add a correction from coarser copies of themselves.
5. Elimination at any allowed cost is the last resort.
"""

import math

import numpy as np

from sinkrank.errors import ConvergenceError
from sinkrank.linalg._vectors import dot, largest_ratio, white_noise, without_total
from sinkrank.linalg.elimination.factors import Factor, SymbolicFactor
from sinkrank.linalg.laplacian._arcs import Incidence
from sinkrank.linalg.laplacian._clusters import total_by_aggregate
from sinkrank.linalg.laplacian.coarsening import coarsen
from sinkrank.matrix import Sparse
from sinkrank.matrix._entries import extremes
from sinkrank.matrix.products._operator import Operator
from sinkrank.results import Floats, Ints

TRIAL_STEPS = 12
MAX_DIAGONAL_STEPS = 60
MAX_MULTILEVEL_STEPS = 1000
OVERSHOOT = 2  # a function that is constant on aggregates is stiffer than the smooth one that it stands for


class Laplacian:
    """Solves ``(L + diag(ground)) x = b``, where each arc of ``graph`` is an edge of L, for weights that may change.

    Residuals are measured against the positive ``scale``. The graph is connected, or ``labels`` gives its pieces.
    Without a ground, each piece's total is taken out of b, and x has mean zero on each piece.
    """

    def __init__(self, graph: Sparse, scale: Floats, labels: Ints | None = None) -> None:
        self.graph, self.scale = graph, scale
        self.labels = None if labels is None else labels.astype(np.int32, copy=False)
        self.arcs = Incidence(graph.indptr, graph.indices)
        n = graph.shape[0]
        self._symbolic = SymbolicFactor.within(graph) if n**3 <= 400 * graph.size + 3e5 else None
        self._n_pieces = 1 if labels is None else int(labels.max()) + 1
        # Methods that reach the slowest modes need a ground. At each piece's heaviest node, rounding does least harm.
        heaviest = scale.argmax() if labels is None else np.lexsort((scale, labels))[np.bincount(labels).cumsum() - 1]
        self._anchors = np.zeros(n)
        self._anchors[heaviest] = scale[heaviest]
        self._is_well_mixed = True
        self._coarse: _CoarseCorrection | None = None

    @property
    def is_direct(self) -> bool:
        return self._symbolic is not None

    def set_weights(self, weights: Floats, degrees: Floats, ground: Floats | None = None) -> None:
        """``degrees`` holds the total weight of the edges at each node."""
        self._weights, self._ground = weights, ground
        self._degrees = degrees if ground is None else degrees + ground
        self._regular_ground = self._anchors if ground is None else ground
        self._factor: Factor | None = None
        self._is_coarse_stale = True

    def solve(self, b: Floats, reduction: float) -> Floats:
        """Return an x whose largest scaled residual is at most ``reduction`` times that of 0."""
        if self._ground is None:
            b = without_total(b, self.scale, self.labels, self._n_pieces)
        if self._symbolic is None:
            x, residual = np.zeros(len(b)), b.copy()
            if self._iterate(x, residual, reduction * largest_ratio(b, self.scale)):
                return self._centred(x)
        if self._factor is None:
            self._factor = self._exact_symbolic().undirected(self._weights, self._regular_ground)
        return self._centred(self._factor.solve(b))

    def solve_flows(self, weights: Floats, flows: Floats) -> Floats:
        """Solve for the net outflow of ``flows``, accurately however widely the weights range."""
        factor = self._exact_symbolic().with_flows(weights, flows)
        if np.count_nonzero(factor.pivots < 1e-305) != self._n_pieces:
            raise ConvergenceError("parts of the problem are linked by weights below the range of float64")
        return without_total(factor.potentials(), None, self.labels, self._n_pieces)

    def conditioning(self) -> tuple[float, float]:
        """Estimate the least nonzero eigenvalue relative to ``scale``, and the factor by which noise in b grows.

        A random right side has a part of about 1 / sqrt(n) along any slow mode, so it is solved well beyond that.
        """
        n = len(self.scale)
        noise = white_noise(n)
        response = self.solve(self.scale * noise, 1e-3 / math.sqrt(n))
        least, greatest = extremes(response)
        if not 0 < (growth := max(-least, greatest)) < 1e100:
            return 0.0, np.inf
        weighted = without_total(response * self.scale, self.scale, self.labels, self._n_pieces)
        return min(abs(dot(weighted, noise)) / dot(weighted, weighted / self.scale), 1 / growth), growth

    def _centred(self, x: Floats) -> Floats:
        return without_total(x, None, self.labels, self._n_pieces) if self._ground is None else x

    def _iterate(self, x: Floats, residual: Floats, goal: float) -> bool:
        def run(max_steps: int) -> float:
            ground = self._ground if self._coarse is None else self._regular_ground
            state = self._weights, ground, self._degrees, self.scale, x, residual
            return self.arcs.conjugate_gradients(*state, goal, max_steps, self._coarse)[1]

        if self._is_well_mixed:
            before, after = largest_ratio(residual, self.scale), run(TRIAL_STEPS)
            if after <= goal or (after < 0.03 * before and run(MAX_DIAGONAL_STEPS) <= goal):
                return True
            self._is_well_mixed = False
            n, size = self.graph.shape[0], self.graph.size
            if size <= 8 * n or n**3 <= 3000 * size:
                self._symbolic = SymbolicFactor.within(self.graph, 1e4 * size + 1e8)
            if self._symbolic is not None:
                return False
            if self._ground is None:
                residual -= self._anchors * x
        if self._is_coarse_stale:
            if self._coarse is not None and run(MAX_DIAGONAL_STEPS) <= goal:
                return True
            self._coarse = _CoarseCorrection(self.graph.with_data(self._weights), self._regular_ground)
            self._is_coarse_stale = False
        return run(MAX_MULTILEVEL_STEPS) <= goal

    def _exact_symbolic(self) -> SymbolicFactor:
        self._symbolic = self._symbolic or SymbolicFactor.within(self.graph)
        if self._symbolic is None:
            raise ConvergenceError("the problem is too nearly decomposable to iterate on, and too large to eliminate")
        return self._symbolic


class _CoarseCorrection:
    """The sum, over coarser levels, of a diagonal step on each and an exact solution on the last."""

    def __init__(self, graph: Sparse, ground: Floats) -> None:
        self._levels, symbolic = coarsen(graph)
        self._degrees = []
        for labels, coarse in self._levels:
            ground = total_by_aggregate(labels, ground, coarse.shape[0])
            degrees = np.add(*Operator(coarse).sums()) + ground
            self._degrees.append(np.where(degrees > 0, degrees, np.inf))
        self._factor = symbolic.undirected(self._levels[-1].graph.data, ground)

    def __call__(self, residual: Floats, depth: int = 0) -> Floats:
        labels = self._levels[depth].labels
        coarse = total_by_aggregate(labels, residual, len(self._degrees[depth]))
        if depth + 1 == len(self._levels):
            return self._factor.solve(coarse).take(labels)
        return (coarse / self._degrees[depth] + OVERSHOOT * self(coarse, depth + 1)).take(labels)
