"""Anderson mixing in the logs of a positive vector, which keeps it positive and treats all its entries alike."""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.string cimport memcpy

from sinkrank.matrix._native cimport rows

cdef enum:
    F, LAST_F, MOVE, FALLBACK  # rows of ``vectors``

cdef enum:
    PROJECTIONS, MIXTURE  # rows of ``small``

cdef double LONGEST_LEAP = 4  # in logs, beyond the plain step
cdef double RIDGE = 1e-11


cdef class Anderson:
    """With f = log(image / x), go to the image of the mixture of recent points whose f is least in the mean square."""

    def __init__(self, Py_ssize_t n, Py_ssize_t depth):
        self.n, self.depth = n, depth
        self.vectors, self.small = np.empty((4, n)), np.empty((2, depth))
        self.change_of_f, self.change_of_image = np.empty((2, depth, n))
        self.gram, self.cholesky = np.empty((2, depth, depth))
        self.forget()

    cdef void forget(self) noexcept nogil:
        self.n_pairs, self.n_seen, self.norm = 0, 0, INFINITY

    cdef void propose(self, double* x, const double* image, bint is_valid) noexcept nogil:
        """Replace x by the next point. A leap that made matters worse is exchanged for the plain step."""
        cdef Py_ssize_t i, k, n = self.n, m
        cdef double* f = &self.vectors[F, 0]
        cdef double* move = &self.vectors[MOVE, 0]
        cdef double norm = INFINITY, shrink
        cdef double leap[2]
        if is_valid:
            rows().divide(image, x, n, f)
            rows().log(f, n, f)
            norm = rows().dot(f, f, n)
        if self.n_pairs and not norm < 9 * self.norm:
            memcpy(x, &self.vectors[FALLBACK, 0], n * sizeof(double))
            self.forget()
            return
        self.norm = min(norm, 2 * self.norm)
        self.remember(f)
        m = min(self.n_pairs, self.depth)
        self.fit(m)
        for i in range(n):
            move[i] = 0
        for k in range(m):
            rows().add_multiple(move, -self.small[MIXTURE, k], &self.change_of_image[k, 0], n)
        rows().extremes(move, n, leap)
        shrink = min(1.0, LONGEST_LEAP / (leap[1] - leap[0] + 1e-300))
        if leap[0] != leap[0]:
            for i in range(n):
                move[i] = 0
        for i in range(n):
            move[i] = f[i] + shrink * move[i]
        rows().exp(move, n, f)
        for i in range(n):
            x[i] *= f[i]
        memcpy(&self.vectors[FALLBACK, 0], image, n * sizeof(double))

    cdef void remember(self, const double* f) noexcept nogil:
        """Replace the oldest pair of differences. The change in each projection of f is a new entry of the Gram."""
        cdef Py_ssize_t i, k, n = self.n, slot = self.n_pairs % self.depth
        cdef double* last_f = &self.vectors[LAST_F, 0]
        cdef double* move = &self.vectors[MOVE, 0]
        cdef double* change_of_f = &self.change_of_f[slot, 0]
        cdef double* change_of_image = &self.change_of_image[slot, 0]
        cdef double projection
        if self.n_seen:
            for i in range(n):
                change_of_f[i] = f[i] - last_f[i]
                change_of_image[i] = move[i] + change_of_f[i]
            self.n_pairs += 1
            for k in range(min(self.n_pairs, self.depth)):
                projection = rows().dot(&self.change_of_f[k, 0], f, n)
                if k != slot:
                    self.gram[k, slot] = self.gram[slot, k] = projection - self.small[PROJECTIONS, k]
                self.small[PROJECTIONS, k] = projection
            self.gram[slot, slot] = rows().dot(change_of_f, change_of_f, n)
        self.n_seen += 1
        memcpy(last_f, f, n * sizeof(double))

    cdef void fit(self, Py_ssize_t m) noexcept nogil:
        """Solve the normal equations by Cholesky's method. A column that the others span gets no weight."""
        cdef double* mixture = &self.small[MIXTURE, 0]
        cdef double* row
        cdef double rest
        cdef Py_ssize_t i, j
        for i in range(m):
            row = &self.cholesky[i, 0]  # its diagonal holds the reciprocal
            for j in range(i):
                row[j] = (self.gram[i, j] - rows().dot(row, &self.cholesky[j, 0], j)) * self.cholesky[j, j]
            rest = self.gram[i, i] * (1 + RIDGE) - rows().dot(row, row, i)
            row[i] = 1 / sqrt(rest) if rest > RIDGE / 2 * self.gram[i, i] else 0
            mixture[i] = (self.small[PROJECTIONS, i] - rows().dot(row, mixture, i)) * row[i]
        for i in range(m - 1, -1, -1):
            mixture[i] *= self.cholesky[i, i]
            rows().add_multiple(mixture, -mixture[i], &self.cholesky[i, 0], i)
