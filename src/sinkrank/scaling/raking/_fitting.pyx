"""The step of iterative proportional fitting, on a list of cells."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from sinkrank.linalg.iteration._iteration cimport Map
from sinkrank.matrix._native cimport chunk_start, parallel, rows

cdef enum:
    MAX_CHUNKS = 16
    BLOCK = 512  # cells taken through every margin while they are in the first cache


cdef struct Pass:
    # Multiplies each cell's product by its factors in the margins from ``applied[0]`` to ``applied[1]``, and then adds
    # its weight to its levels in the margins from ``summed[0]`` to ``summed[1]``.
    Py_ssize_t n_cells, n_levels, n_chunks
    Py_ssize_t applied[2]
    Py_ssize_t summed[2]
    bint is_fresh  # the products start from 1
    double low, high
    const double* base
    const int32_t* levels
    const int64_t* offsets
    const double* factors
    double* products
    double* sums  # a copy for each chunk, so that no thread count shows in a sum


cdef void _pass_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef const Pass* job = <const Pass*>context
    cdef double weights[BLOCK]
    cdef double* sums = job.sums + chunk * job.n_levels
    cdef double* products
    cdef const int32_t* levels
    cdef const double* factors = job.factors
    cdef double low = job.low, high = job.high
    cdef Py_ssize_t c, k, width, at = chunk_start(job.n_cells, chunk, job.n_chunks)
    cdef Py_ssize_t end = chunk_start(job.n_cells, chunk + 1, job.n_chunks), first = job.offsets[job.summed[0]]
    memset(sums + first, 0, (job.offsets[job.summed[1]] - first) * sizeof(double))
    while at < end:
        width, products = min(end - at, <Py_ssize_t>BLOCK), job.products + at
        if job.is_fresh:
            for c in range(width):
                products[c] = 1
        for k in range(job.applied[0], job.applied[1]):
            levels = job.levels + k * job.n_cells + at
            for c in range(width):
                products[c] *= factors[levels[c]]
        for c in range(width):
            weights[c] = job.base[at + c] * min(max(products[c], low), high)
        for k in range(job.summed[0], job.summed[1]):
            levels = job.levels + k * job.n_cells + at
            for c in range(width):
                sums[levels[c]] += weights[c]
        at += width


cdef class FittingMap(Map):
    """One cycle through the margins, from a factor for each level to the next. It reports the levels' sums at x.

    A cell's weight is its ``base`` times the product of its levels' factors, clipped to ``low`` and ``high``. Each
    level's factor is multiplied by its target over its sum. That is exact where no cell is clipped, and otherwise
    falls short, so every update improves the dual objective.

    ``levels[k, c]`` is the level of cell c in margin k, from ``offsets[k]`` to ``offsets[k + 1]``.
    """

    cdef Pass job
    cdef Py_ssize_t n_margins
    cdef const double[::1] targets
    cdef double[::1] changes
    cdef object arrays

    def __init__(self, const double[::1] base, const int32_t[:, ::1] levels, const int64_t[::1] offsets,
                 const double[::1] targets, double low, double high):
        cdef Py_ssize_t n_cells = base.shape[0], n = targets.shape[0]
        cdef Py_ssize_t n_chunks = min(1 + n_cells // (4 * n + 8192), <Py_ssize_t>MAX_CHUNKS)
        cdef double[::1] products = np.empty(n_cells), sums = np.empty(n_chunks * n)
        self.n, self.report_size, self.n_margins = n, n, levels.shape[0]
        self.entries, self.targets, self.changes = 4.0 * n_cells * self.n_margins, targets, np.empty(n)
        self.arrays = base, levels, offsets, products, sums
        self.job.n_cells, self.job.n_levels, self.job.n_chunks = n_cells, n, n_chunks
        self.job.low, self.job.high, self.job.base, self.job.levels = low, high, &base[0], &levels[0, 0]
        self.job.offsets, self.job.products, self.job.sums = &offsets[0], &products[0], &sums[0]

    cdef void run(self, const double* factors, Py_ssize_t margin) noexcept nogil:
        """For margin 0, apply all the factors and sum every margin. Otherwise apply the last's, and sum this one."""
        cdef Pass* job = &self.job
        cdef Py_ssize_t chunk, first, count
        job.factors, job.is_fresh = factors, margin == 0
        job.applied[0], job.applied[1] = max(margin - 1, 0), margin if margin else self.n_margins
        job.summed[0], job.summed[1] = margin, margin + 1 if margin else self.n_margins
        parallel(_pass_chunk, job, job.n_chunks, 2.0 * job.n_cells * (job.summed[1] - job.summed[0]))
        first, count = job.offsets[margin], job.offsets[job.summed[1]] - job.offsets[margin]
        for chunk in range(1, job.n_chunks):
            rows().add_multiple(job.sums + first, 1, job.sums + chunk * self.n + first, count)

    cdef double step(self, const double* x, double* image, double* report) except -1 nogil:
        cdef Py_ssize_t j, k
        cdef double residual = 0
        self.run(x, 0)
        for j in range(self.n):
            report[j] = self.job.sums[j]
            residual = max(residual, fabs(report[j] / self.targets[j] - 1))
        for k in range(self.n_margins):
            if k:
                self.run(&self.changes[0], k)
            for j in range(self.job.offsets[k], self.job.offsets[k + 1]):
                self.changes[j] = self.targets[j] / self.job.sums[j]
                image[j] = x[j] * self.changes[j]
                if not (1e-280 < image[j] < 1e280 and report[j] < INFINITY):
                    return INFINITY
        return residual

    def ratios(self, const double[::1] x):
        """Each cell's weight over its base."""
        with nogil:
            self.run(&x[0], 0)
        return np.clip(self.arrays[3], self.job.low, self.job.high)
