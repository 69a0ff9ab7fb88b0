"""The step of iterative proportional fitting on a dense table, which is only read."""

import numpy as np

from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from sinkrank.linalg.iteration._iteration cimport Map
from sinkrank.matrix._native cimport Task, chunk_start, parallel, rows

cdef enum:
    MAX_CHUNKS = 16


cdef struct Pass:
    Py_ssize_t n_rows, width, n_levels, n_chunks, n_outer, n_margins
    Py_ssize_t margin  # the inner margin that is being summed
    const double* table
    const int32_t* levels
    const int64_t* offsets
    const double* factors
    double* row_factors  # the product of each row's outer factors
    double* row_sums     # with the inner factors, but not the outer
    double* sums         # a copy for each chunk, so that no thread count shows in a sum
    double* scratch      # a row for each chunk
    double* out


cdef inline const double* _factors(const Pass* job, Py_ssize_t margin, Py_ssize_t i) noexcept nogil:
    return job.factors + job.levels[margin * job.n_rows + i]


cdef inline const double* _scaled_row(const Pass* job, Py_ssize_t i, Py_ssize_t skipped,
                                      ptrdiff_t chunk) noexcept nogil:
    """Row i times the factors of all the inner margins but one."""
    cdef const double* row = job.table + i * job.width
    cdef const double* factors
    cdef double* scratch = job.scratch + chunk * job.width
    cdef Py_ssize_t j, k
    for k in range(job.n_outer, job.n_margins):
        if k != skipped:
            factors = _factors(job, k, i)
            for j in range(job.width):
                scratch[j] = row[j] * factors[j]
            row = scratch
    return row


cdef void _sum_rows(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef const Pass* job = <const Pass*>context
    cdef Py_ssize_t i, k = job.n_outer
    for i in range(chunk_start(job.n_rows, chunk, job.n_chunks), chunk_start(job.n_rows, chunk + 1, job.n_chunks)):
        job.row_sums[i] = rows().dot(_scaled_row(job, i, k, chunk), _factors(job, k, i), job.width)


cdef void _add_rows(void* context, ptrdiff_t chunk) noexcept nogil:
    """The sums of an inner margin, without its own factors."""
    cdef const Pass* job = <const Pass*>context
    cdef Py_ssize_t i, k = job.margin
    cdef double* sums = job.sums + chunk * job.n_levels
    cdef const int32_t* levels = job.levels + k * job.n_rows
    memset(sums + job.offsets[k], 0, (job.offsets[k + 1] - job.offsets[k]) * sizeof(double))
    for i in range(chunk_start(job.n_rows, chunk, job.n_chunks), chunk_start(job.n_rows, chunk + 1, job.n_chunks)):
        rows().add_multiple(sums + levels[i], job.row_factors[i], _scaled_row(job, i, k, chunk), job.width)


cdef void _write_rows(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef const Pass* job = <const Pass*>context
    cdef Py_ssize_t i, j
    cdef const double* row
    cdef const double* factors
    cdef double* out
    cdef double row_factor
    for i in range(chunk_start(job.n_rows, chunk, job.n_chunks), chunk_start(job.n_rows, chunk + 1, job.n_chunks)):
        row, factors = _scaled_row(job, i, job.n_outer, chunk), _factors(job, job.n_outer, i)
        out, row_factor = job.out + i * job.width, job.row_factors[i]
        for j in range(job.width):
            out[j] = row[j] * factors[j] * row_factor


cdef class DenseFittingMap(Map):
    """One cycle through the margins of a table, from a factor for each level to the next.

    The table comes as rows along one axis. The first ``n_outer`` margins sum over that axis, so one pass gives the row
    sums on which all of them are fitted. The others, of which there must be one, keep it and take a pass each.
    ``levels[k, i]`` is the level in margin k of the first entry of row i, from ``offsets[k]`` to ``offsets[k + 1]``.

    The targets are the ``shares`` of the table's own ``total``, so that the factors stay near 1. A level whose share is
    zero has the factor zero, whatever x says. ``before`` holds the sums of the table as it came.
    """

    cdef Pass job
    cdef double[::1] targets, factors, changes
    cdef const int64_t[::1] dead  # the levels whose share is zero
    cdef double largest_factor
    cdef readonly double total
    cdef readonly object before
    cdef object arrays

    def __init__(self, const double[:, ::1] table, const int32_t[:, ::1] levels, const int64_t[::1] offsets,
                 shares, Py_ssize_t n_outer):
        cdef Py_ssize_t n_rows = table.shape[0], width = table.shape[1], n = len(shares)
        cdef Py_ssize_t n_chunks = min(1 + n_rows * width // (16 * n + 65536), <Py_ssize_t>MAX_CHUNKS)
        cdef double[:, ::1] by_row = np.empty((2, n_rows))
        cdef double[::1] sums = np.empty(n_chunks * n), scratch = np.empty(n_chunks * width)
        self.n, self.entries = n, 2.0 * n_rows * width * (1 + levels.shape[0] - n_outer)
        self.arrays = table, levels, offsets, by_row, sums, scratch
        self.factors, self.changes = np.ones(n), np.empty(n)
        self.largest_factor = 10.0 ** (150.0 / levels.shape[0])  # so that no product of factors leaves the range
        self.job = Pass(
            n_rows, width, n, n_chunks, n_outer, levels.shape[0], 0, &table[0, 0], &levels[0, 0], &offsets[0],
            &self.factors[0], &by_row[0, 0], &by_row[1, 0], &sums[0], &scratch[0], NULL,
        )
        self.before = self.measure()
        self.total = self.before[:offsets[1]].sum()
        self.targets = np.where(shares > 0, self.total * shares, 1)
        self.dead = np.flatnonzero(shares == 0).astype(np.int64)

    cdef void run(self, Task task) noexcept nogil:
        parallel(task, &self.job, self.job.n_chunks, 0.3 * self.job.n_rows * self.job.width)

    cdef void set_point(self, const double* x) noexcept nogil:
        cdef Py_ssize_t j
        memcpy(&self.factors[0], x, self.n * sizeof(double))
        for j in range(self.dead.shape[0]):
            self.factors[self.dead[j]] = 0

    cdef void scale_rows(self, const double* factors, Py_ssize_t margin) noexcept nogil:
        cdef const int32_t* levels = self.job.levels + margin * self.job.n_rows
        cdef double* row_factors = self.job.row_factors
        cdef Py_ssize_t i
        for i in range(self.job.n_rows):
            row_factors[i] *= factors[levels[i]]

    cdef void sum_margin(self, Py_ssize_t k) noexcept nogil:
        cdef Pass* job = &self.job
        cdef Py_ssize_t i, j, chunk, first = job.offsets[k], count = job.offsets[k + 1] - first
        cdef const int32_t* levels = job.levels + k * job.n_rows
        if k < job.n_outer:
            memset(job.sums + first, 0, count * sizeof(double))
            for i in range(job.n_rows):
                job.sums[levels[i]] += job.row_factors[i] * job.row_sums[i]
            return
        job.margin = k
        self.run(_add_rows)
        for chunk in range(1, job.n_chunks):
            rows().add_multiple(job.sums + first, 1, job.sums + chunk * self.n + first, count)
        for j in range(first, first + count):
            job.sums[j] *= job.factors[j]

    cdef void start_cycle(self) noexcept nogil:
        cdef Py_ssize_t i, k
        for i in range(self.job.n_rows):
            self.job.row_factors[i] = 1
        for k in range(self.job.n_outer):
            self.scale_rows(self.job.factors, k)
        if self.job.n_outer:
            self.run(_sum_rows)

    cdef double step(self, const double* x, double* image, double* report) except -1 nogil:
        """The margins' largest changes add up to a bound on the error at x, so that needs no passes of its own."""
        cdef Py_ssize_t j, k, first, end, n_dead = 0
        cdef double residual = 0
        cdef double extremes[2]
        cdef double* factors = &self.factors[0]
        cdef double* changes = &self.changes[0]
        self.set_point(x)
        self.start_cycle()
        for k in range(self.job.n_margins):
            first, end = self.job.offsets[k], self.job.offsets[k + 1]
            self.sum_margin(k)
            while n_dead < self.dead.shape[0] and self.dead[n_dead] < end:
                self.job.sums[self.dead[n_dead]] = 1  # as its target is, so that its x does not change
                n_dead += 1
            rows().divide(&self.targets[first], self.job.sums + first, end - first, changes + first)
            for j in range(first, end):
                factors[j] *= changes[j]
                image[j] = x[j] * changes[j]
            rows().extremes(image + first, end - first, extremes)
            if not (extremes[0] * self.largest_factor > 1 and extremes[1] < self.largest_factor):
                return INFINITY
            if k < self.job.n_outer:
                self.scale_rows(changes, k)
            rows().extremes(changes + first, end - first, extremes)
            residual += max(1 - extremes[0], extremes[1] - 1)
        return residual

    cdef measure(self):
        """The levels' sums with the present factors."""
        cdef double[::1] sums = np.empty(self.n)
        cdef Py_ssize_t k
        with nogil:
            self.start_cycle()
            for k in range(self.job.n_margins):
                self.sum_margin(k)
            memcpy(&sums[0], self.job.sums, self.n * sizeof(double))
        return np.asarray(sums)

    def fitted(self, const double[::1] x, double total):
        """The table with the factors x, scaled to a new total, and its levels' sums."""
        cdef double[:, ::1] out = np.empty((self.job.n_rows, self.job.width))
        cdef double scale = total / self.total
        cdef Py_ssize_t i
        self.set_point(&x[0])
        sums, self.job.out = self.measure(), &out[0, 0]
        with nogil:
            for i in range(self.job.n_rows):
                self.job.row_factors[i] *= scale
            self.run(_write_rows)
        return np.asarray(out), scale * sums
