"""The two loops of Arnoldi's method: a polynomial in the matrix, and the upkeep of an orthonormal basis."""

import numpy as np

from libc.math cimport sqrt
from libc.stddef cimport ptrdiff_t
from libc.string cimport memcpy, memset

from sinkrank.matrix._native cimport check_signals, chunk_start, hold_threads, parallel, release_threads, rows
from sinkrank.matrix.products._operator cimport Operator, total

cdef enum:
    MAX_VECTORS = 32
    MAX_CHUNKS = 16
    BLOCK = 512  # entries of every vector that are taken through two operations while they are in the cache


cdef class PolynomialFilter:
    """Multiplies by ``(B + I) / 2`` and then ``n_passes - 1`` times by B, the matrix over an estimate of its root.

    The first factor damps the other eigenvalues of a periodic matrix. ``lift`` is added to every entry of B.
    """

    cdef public Operator matrix
    cdef bint is_transposed
    cdef double[::1] product
    cdef readonly Py_ssize_t n, n_passes, passes_taken
    cdef public double root, lift

    def __init__(self, Operator matrix, bint is_transposed, Py_ssize_t n_passes, double root):
        self.matrix, self.is_transposed, self.n_passes, self.root = matrix, is_transposed, n_passes, root
        self.n, self.product = matrix.n_rows, np.empty(matrix.n_rows)

    cdef int apply(self, const double* x, double* out) except -1 nogil:
        cdef double* product = &self.product[0]
        cdef double lifted, scale = 1 / self.root
        cdef Py_ssize_t i, count
        for count in range(self.n_passes):
            if self.is_transposed:
                self.matrix.sweep(NULL, NULL, NULL, <double*>x, product)
            else:
                self.matrix.sweep(x, product, NULL, NULL, NULL)
            lifted = self.lift * total(x, self.n) if self.lift else 0
            if count == 0:
                for i in range(self.n):
                    out[i] = (product[i] * scale + lifted + x[i]) / 2
            else:
                for i in range(self.n):
                    out[i] = product[i] * scale + lifted
            x = out
            self.passes_taken += 1
            check_signals()
        return 0

    def __call__(self, const double[::1] x):
        array = np.empty(self.n)
        cdef double[::1] out = array
        hold_threads()
        try:
            with nogil:
                self.apply(&x[0], &out[0])
        finally:
            release_threads()
        return array


cdef struct Projection:
    double* vectors
    const double* weights
    Py_ssize_t n, n_chunks, count, n_mixtures
    double sums[MAX_CHUNKS][MAX_VECTORS]


cdef void _project(void* context, ptrdiff_t chunk) noexcept nogil:
    """Take the weighted first ``count`` vectors from the next, and then find its products with them and itself."""
    cdef Projection* job = <Projection*>context
    cdef double* newest = job.vectors + job.count * job.n
    cdef Py_ssize_t k, width, at = chunk_start(job.n, chunk, job.n_chunks)
    cdef Py_ssize_t end = chunk_start(job.n, chunk + 1, job.n_chunks)
    memset(job.sums[chunk], 0, sizeof(job.sums[chunk]))
    while at < end:
        width = min(end - at, <Py_ssize_t>BLOCK)
        for k in range(job.count if job.weights != NULL else 0):
            rows().add_multiple(newest + at, -job.weights[k], job.vectors + k * job.n + at, width)
        for k in range(job.count + 1):
            job.sums[chunk][k] += rows().dot(job.vectors + k * job.n + at, newest + at, width)
        at += width


cdef void _recombine(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Projection* job = <Projection*>context
    cdef double mixtures[MAX_VECTORS][128]
    cdef Py_ssize_t k, width, at = chunk_start(job.n, chunk, job.n_chunks)
    cdef Py_ssize_t end = chunk_start(job.n, chunk + 1, job.n_chunks)
    while at < end:
        width = min(end - at, 128)
        memset(mixtures, 0, job.n_mixtures * sizeof(mixtures[0]))
        rows().add_product(mixtures[0], 128, job.weights, job.count, job.vectors + at, job.n,
                           job.n_mixtures, width, job.count)
        for k in range(job.n_mixtures):
            memcpy(job.vectors + k * job.n + at, mixtures[k], width * sizeof(double))
        at += width


cdef class Basis:
    """Up to 32 orthonormal rows of ``vectors``. The caller fills in the first."""

    cdef readonly object vectors
    cdef Projection job

    def __init__(self, Py_ssize_t n_vectors, Py_ssize_t n):
        self.vectors = np.empty((min(n_vectors, <Py_ssize_t>MAX_VECTORS), n))
        cdef double[:, ::1] vectors = self.vectors
        self.job.vectors, self.job.n, self.job.n_chunks = &vectors[0, 0], n, min(1 + n // 4096, <Py_ssize_t>MAX_CHUNKS)

    def extend(self, PolynomialFilter polynomial, Py_ssize_t count):
        """Add the image of the last of ``count`` vectors, and return its coordinates in the larger basis."""
        array = np.zeros(count + 1)
        cdef double[::1] coordinates = array
        cdef double found[MAX_VECTORS]
        cdef Projection* job = &self.job
        cdef double* newest = job.vectors + count * job.n
        cdef double scale
        cdef Py_ssize_t i, chunk, turn
        job.count, job.weights = count, NULL
        hold_threads()
        try:
            with nogil:
                polynomial.apply(newest - job.n, newest)
                for turn in range(3):  # Gram-Schmidt twice, and then the length
                    parallel(_project, job, job.n_chunks, 0.3 * job.n * count)
                    memset(found, 0, sizeof(found))
                    for chunk in range(job.n_chunks):
                        rows().add_multiple(found, 1, job.sums[chunk], count + 1)
                    if turn < 2:
                        rows().add_multiple(&coordinates[0], 1, found, count)
                    job.weights = found
                coordinates[count] = sqrt(found[count])
                scale = 1 / coordinates[count] if coordinates[count] > 0 else 0
                for i in range(job.n):
                    newest[i] *= scale
        finally:
            release_threads()
        return array

    def recombine(self, const double[:, ::1] mixtures):
        """Replace the first vectors by mixtures of the first ``mixtures.shape[1]``, one for each row."""
        cdef Projection* job = &self.job
        job.weights, job.n_mixtures, job.count = &mixtures[0, 0], mixtures.shape[0], mixtures.shape[1]
        with nogil:
            parallel(_recombine, job, job.n_chunks, 0.5 * job.n * job.count)
