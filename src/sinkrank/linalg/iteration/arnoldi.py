"""Arnoldi's method with thick restarts (Morgan, 1996), for the eigenvalue of greatest real part.

Its vector is accurate only beside the largest entry, so nothing that it returns is taken on trust.
"""

import math

import numpy as np

from sinkrank.linalg._vectors import dot
from sinkrank.linalg.iteration._krylov import Basis, PolynomialFilter
from sinkrank.matrix.machine import reserve_blas_memory
from sinkrank.results import Floats

SIZE = 20
KEPT = 8


class Arnoldi:
    """A basis V and the small matrix H with ``polynomial(V[:count]) = H' V[:count + 1]``.

    ``run`` may be called again.
    """

    def __init__(self, polynomial: PolynomialFilter, start: Floats) -> None:
        reserve_blas_memory()
        self._polynomial, self._basis = polynomial, Basis(SIZE + 1, polynomial.n)
        self._basis.vectors[0] = start / math.sqrt(dot(start, start))
        self._projected, self._count = np.zeros((SIZE + 1, SIZE)), 0
        self._residual = 1.0

    def run(self, tol: float, max_passes: float, patience: float) -> Floats | None:
        """Return a vector with the greatest entry 1, the length of whose residual is ``tol`` times its own.

        Gives up after ``max_passes`` in all, or when the recent rate would need more than ``patience`` further.
        """
        polynomial = self._polynomial
        best = best_before = self._residual
        checkpoint = polynomial.passes_taken + patience / 4
        while polynomial.passes_taken < max_passes and self._residual < np.inf:
            if self._count == SIZE:
                self._restart()
            self._extend()
            if self._residual <= tol:
                self._basis.recombine(self._ritz_vectors[:, :1].real.T.copy())
                x: Floats = self._basis.vectors[0]
                return x / float(x[abs(x).argmax()])
            best = min(best, self._residual)
            if polynomial.passes_taken >= checkpoint:
                if math.log(best / tol) > 4 * math.log(best_before / best):
                    break
                best_before, checkpoint = best, checkpoint + patience / 4
        return None

    def _extend(self) -> None:
        self._count = count = self._count + 1
        self._projected[: count + 1, count - 1] = coordinates = self._basis.extend(self._polynomial, count)
        if not 0 < abs(coordinates).max() < 1e100:
            self._residual = np.inf
            return
        values, vectors = np.linalg.eig(self._projected[:count, :count])
        order = np.argsort(-values.real)[:KEPT]
        self._ritz_values, self._ritz_vectors = values[order], vectors[:, order]
        self._residual = abs(coordinates[-1] * self._ritz_vectors[-1, 0]) / max(abs(self._ritz_values[0]), 1e-200)

    def _restart(self) -> None:
        """Keep the real span of the best Ritz vectors, and the last vector of the basis."""
        vectors, heights = self._ritz_vectors, self._ritz_values.imag
        # The real and imaginary parts of one of a conjugate pair span both.
        span = np.linalg.qr(np.hstack([vectors[:, heights >= 0].real, vectors[:, heights > 0].imag]))[0]
        self._count = count = span.shape[1]
        mixtures = np.zeros((count + 1, SIZE + 1))
        mixtures[:count, :SIZE], mixtures[count, SIZE] = span.T, 1
        self._basis.recombine(mixtures)
        smaller = mixtures @ self._projected @ span
        self._projected[:] = 0
        self._projected[: count + 1, :count] = smaller
