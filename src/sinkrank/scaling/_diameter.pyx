"""The largest Hilbert distance between two rows of a positive matrix."""

import numpy as np

from libc.stddef cimport ptrdiff_t

from sinkrank.matrix._native cimport check_signals, parallel, rows

cdef enum:
    BATCH = 64


cdef struct Pairs:
    const double* logs
    const double* radii
    Py_ssize_t n_cols, first
    double widest
    double* found


cdef void _pair_with_earlier(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pairs* job = <Pairs*>context
    cdef Py_ssize_t other, row = job.first + chunk
    cdef double widest = job.widest
    cdef double range_[2]
    for other in range(row):
        if job.radii[row] + job.radii[other] <= widest:
            break
        rows().difference_extremes(job.logs + row * job.n_cols, job.logs + other * job.n_cols, job.n_cols, range_)
        widest = max(widest, range_[1] - range_[0])
    job.found[chunk] = widest


def diameter(const double[:, ::1] logs, const double[::1] radii):
    """The rows are in decreasing order of ``radii``, their distances from any one point, which rules most pairs out."""
    cdef double[::1] found = np.zeros(BATCH)
    cdef Pairs job = Pairs(&logs[0, 0], &radii[0], logs.shape[1], 0, 0, &found[0])
    cdef Py_ssize_t k, count
    with nogil:
        while job.first < logs.shape[0]:
            count = min(<Py_ssize_t>BATCH, logs.shape[0] - job.first)
            parallel(_pair_with_earlier, &job, count, 0.1 * count * job.first * job.n_cols)
            for k in range(count):
                job.widest = max(job.widest, found[k])
            job.first += count
            check_signals()
    return job.widest
