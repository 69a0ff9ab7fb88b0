"""Single passes over the columns of games."""

import numpy as np

from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from sinkrank.matrix._native cimport chunk_start, parallel, rows

cdef enum:
    CHUNKS = 8
    BLOCK = 2048  # numbers that are still in the first cache when they are checked


cdef struct Copy:
    const double* values
    double* out
    Py_ssize_t n
    double low, high
    bint is_within[CHUNKS]


cdef void _copy_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Copy* job = <Copy*>context
    cdef Py_ssize_t n, first = chunk_start(job.n, chunk, CHUNKS), end = chunk_start(job.n, chunk + 1, CHUNKS)
    cdef double[2] found = [INFINITY, -INFINITY]
    while first < end and found[0] >= job.low and found[1] <= job.high:
        n = min(end - first, <Py_ssize_t>BLOCK)
        memcpy(job.out + first, job.values + first, n * sizeof(double))
        rows().extremes(job.out + first, n, found)
        first += n
    job.is_within[chunk] = found[0] >= job.low and found[1] <= job.high


def copy_within(const double[::1] values, double low, double high, double[::1] out):
    """Copy the values and return True, unless one is NaN or outside the bounds."""
    cdef Copy job
    if values.shape[0] == 0:
        return True
    job.values, job.out, job.n, job.low, job.high = &values[0], &out[0], values.shape[0], low, high
    with nogil:
        parallel(_copy_chunk, &job, CHUNKS, 0.4 * job.n)
    return all(job.is_within)


cdef struct Sides:
    const int32_t* a
    const int32_t* b
    Py_ssize_t n
    bint has_self_game


cdef void _compare_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Sides job = (<Sides*>context)[0]
    cdef Py_ssize_t k
    cdef int found = 0
    for k in range(chunk_start(job.n, chunk, CHUNKS), chunk_start(job.n, chunk + 1, CHUNKS)):
        found |= job.a[k] == job.b[k]
    if found:
        (<Sides*>context).has_self_game = True


def has_self_games(const int32_t[::1] a, const int32_t[::1] b):
    if a.shape[0] == 0:
        return False
    cdef Sides job = Sides(&a[0], &b[0], a.shape[0], False)
    with nogil:
        parallel(_compare_chunk, &job, CHUNKS, 0.25 * job.n)
    return job.has_self_game


def add_to_groups(const int64_t[::1] group, const double[::1] weight, double[::1] totals):
    """Add each weight to its group's total, which starts at -1 for none. Return the rows that were first there."""
    firsts = np.empty(group.shape[0] + 1, np.int64)
    cdef int64_t[::1] first = firsts
    cdef Py_ssize_t k, n_found = 0
    cdef double total
    with nogil:
        for k in range(group.shape[0]):
            total, first[n_found] = totals[group[k]], k
            n_found += total < 0
            totals[group[k]] = total + (total < 0) + weight[k]
    return firsts[:n_found]


def extremes_of_groups(const int64_t[::1] group, const double[::1] lows, const double[::1] highs, Py_ssize_t n_groups):
    """The least of the ``lows`` and the greatest of the ``highs`` in each group. A NaN makes the least -inf."""
    least_found, greatest_found = np.full(n_groups, np.inf), np.full(n_groups, -np.inf)
    cdef double[::1] least = least_found, greatest = greatest_found
    cdef Py_ssize_t k
    with nogil:
        for k in range(group.shape[0]):
            least[group[k]] = min(least[group[k]], lows[k] if lows[k] == lows[k] else -INFINITY)
            greatest[group[k]] = max(greatest[group[k]], highs[k])
    return least_found, greatest_found
