"""Anderson mixing in the logs of a positive vector, which keeps it positive and treats all its entries alike."""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stddef cimport ptrdiff_t
from libc.string cimport memcpy, memset

from sinkrank.matrix._native cimport chunk_start, parallel, rows

cdef enum:
    BLOCK = 1024  # entries taken through several operations while they are in the first cache

cdef double LONGEST_LEAP = 4  # in logs, beyond the plain step
cdef double RIDGE = 1e-11


cdef void _observe(void* context, ptrdiff_t chunk) noexcept nogil:
    """Find f, store the newest pair of differences in their slot, and take the products of f with all of them."""
    cdef Mixing* job = <Mixing*>context
    cdef double f[BLOCK]
    cdef double* sums = job.sums[chunk]
    cdef double* change
    cdef Py_ssize_t i, k, width, at = chunk_start(job.n, chunk, job.n_chunks)
    cdef Py_ssize_t end = chunk_start(job.n, chunk + 1, job.n_chunks), m = job.n_columns
    memset(sums, 0, (m + 2) * sizeof(double))
    while at < end:
        width = min(end - at, <Py_ssize_t>BLOCK)
        rows().divide(job.image + at, job.x + at, width, f)
        rows().log(f, width, f)
        if job.diagonal != NULL:
            rows().divide(f, job.diagonal + at, width, f)
        sums[m] += rows().dot(f, f, width)
        if m:
            change = job.change_of_f + job.slot * job.n + at
            for i in range(width):
                change[i] = f[i] - job.f[at + i]
                job.change_of_image[job.slot * job.n + at + i] = job.move[at + i] + change[i]
            sums[m + 1] += rows().dot(change, change, width)
        for k in range(m):
            sums[k] += rows().dot(job.change_of_f + k * job.n + at, f, width)
        memcpy(job.f + at, f, width * sizeof(double))
        at += width


cdef void _mix(void* context, ptrdiff_t chunk) noexcept nogil:
    """Leave in ``move`` the leap beyond the plain step."""
    cdef Mixing* job = <Mixing*>context
    cdef Py_ssize_t k, width, first = chunk_start(job.n, chunk, job.n_chunks), at = first
    cdef Py_ssize_t end = chunk_start(job.n, chunk + 1, job.n_chunks)
    while at < end:
        width = min(end - at, <Py_ssize_t>BLOCK)
        if job.diagonal == NULL:
            memset(job.move + at, 0, width * sizeof(double))
        else:
            for k in range(at, at + width):
                job.move[k] = job.f[k] * (1 - job.diagonal[k])
        for k in range(job.n_columns):
            rows().add_multiple(job.move + at, -job.mixture[k], job.change_of_image + k * job.n + at, width)
        at += width
    rows().extremes(job.move + first, end - first, job.leaps[chunk])


cdef void _advance(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Mixing* job = <Mixing*>context
    cdef double factors[BLOCK]
    cdef double shrink = job.shrink
    cdef Py_ssize_t i, width, at = chunk_start(job.n, chunk, job.n_chunks)
    cdef Py_ssize_t end = chunk_start(job.n, chunk + 1, job.n_chunks)
    while at < end:
        width = min(end - at, <Py_ssize_t>BLOCK)
        memcpy(factors, job.f + at, width * sizeof(double))  # the plain step, in logs
        if job.diagonal != NULL:
            for i in range(width):
                factors[i] *= job.diagonal[at + i]
        if shrink:
            rows().add_multiple(factors, shrink, job.move + at, width)
        memcpy(job.move + at, factors, width * sizeof(double))
        rows().exp(factors, width, factors)
        for i in range(width):
            job.x[at + i] *= factors[i]
        memcpy(job.fallback + at, job.image + at, width * sizeof(double))
        at += width


cdef class Anderson:
    """With f = log(image / x), go to the image of the mixture of recent points whose f is least in the mean square.

    A ``diagonal`` may divide f, as a preconditioner. It is dropped as soon as a leap goes wrong.
    """

    def __init__(self, Py_ssize_t n, Py_ssize_t depth):
        self.depth = depth = min(depth, <Py_ssize_t>MAX_DEPTH)
        self.vectors = np.empty((3 + 2 * depth, n))
        self.gram, self.cholesky = np.empty((2, depth, depth))
        self.job.n, self.job.n_chunks = n, min(1 + n // 4096, <Py_ssize_t>MAX_CHUNKS)
        self.job.f, self.job.move, self.job.fallback = &self.vectors[0, 0], &self.vectors[1, 0], &self.vectors[2, 0]
        self.job.change_of_f, self.job.change_of_image = &self.vectors[3, 0], &self.vectors[3 + depth, 0]
        self.begin(NULL)

    cdef void begin(self, const double* diagonal) noexcept nogil:
        self.job.diagonal = diagonal
        self.n_pairs, self.has_point, self.norm = 0, False, INFINITY

    cdef bint has_leapt(self) noexcept nogil:
        """Whether the last point was other than the plain step, to which it can then fall back."""
        return self.n_pairs or (self.has_point and self.job.diagonal != NULL)

    cdef void propose(self, double* x, const double* image, bint is_valid) noexcept nogil:
        """Replace x by the next point. A leap that made matters worse is exchanged for the plain step."""
        cdef Mixing* job = &self.job
        cdef Py_ssize_t k, chunk, m = min(self.n_pairs + self.has_point, self.depth)
        cdef double* sums = job.sums[0]
        cdef double leap[2]
        job.x, job.image, job.n_columns, job.slot = x, image, m, self.n_pairs % self.depth
        if is_valid:
            parallel(_observe, job, job.n_chunks, job.n * (2 + 0.2 * m))
            for chunk in range(1, job.n_chunks):
                rows().add_multiple(sums, 1, job.sums[chunk], m + 2)
        if self.has_leapt() and not (is_valid and sums[m] < 9 * self.norm):
            memcpy(x, job.fallback, job.n * sizeof(double))
            self.begin(NULL)
            return
        self.norm, self.n_pairs, self.has_point = min(sums[m], 2 * self.norm), self.n_pairs + self.has_point, True
        for k in range(m):  # the change in each projection of f is a new entry of the Gram matrix
            self.gram[k, job.slot] = sums[m + 1] if k == job.slot else sums[k] - self.projections[k]
            self.gram[job.slot, k], self.projections[k] = self.gram[k, job.slot], sums[k]
        self.fit()
        parallel(_mix, job, job.n_chunks, job.n * (1 + 0.2 * m))
        rows().extremes(job.leaps[0], 2 * job.n_chunks, leap)
        job.shrink = min(1.0, LONGEST_LEAP / (leap[1] - leap[0] + 1e-300)) if leap[1] - leap[0] < INFINITY else 0
        parallel(_advance, job, job.n_chunks, 2.0 * job.n)

    cdef void fit(self) noexcept nogil:
        """Solve the normal equations by Cholesky's method. A column that the others span gets no weight."""
        cdef double* mixture = self.job.mixture
        cdef double* row
        cdef double rest
        cdef Py_ssize_t i, j, m = self.job.n_columns
        for i in range(m):
            row = &self.cholesky[i, 0]  # its diagonal holds the reciprocal
            for j in range(i):
                row[j] = (self.gram[i, j] - rows().dot(row, &self.cholesky[j, 0], j)) * self.cholesky[j, j]
            rest = self.gram[i, i] * (1 + RIDGE) - rows().dot(row, row, i)
            row[i] = 1 / sqrt(rest) if rest > RIDGE / 2 * self.gram[i, i] else 0
            mixture[i] = (self.projections[i] - rows().dot(row, mixture, i)) * row[i]
        for i in range(m - 1, -1, -1):
            mixture[i] *= self.cholesky[i, i]
            rows().add_multiple(mixture, -mixture[i], &self.cholesky[i, 0], i)
