"""Batches of bootstrap resamples. Each depends on its own number alone, so no division of the work shows."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from sinkrank.matrix._native cimport parallel, rows, scramble

cdef double TOLERANCE = 2e-9
cdef double SLOWEST_RATE = 0.8  # so the steps not taken add up to at most four times the last


cdef struct Draw:
    Py_ssize_t table_size, n_units, first
    uint64_t key
    const int32_t* draw_table
    double* counts


cdef void _draw_one(void* context, ptrdiff_t row) noexcept nogil:
    cdef Draw job = (<Draw*>context)[0]
    cdef double* counts = <double*>memset(job.counts + row * job.n_units, 0, job.n_units * sizeof(double))
    cdef uint64_t bits, n = job.table_size, stream = scramble(job.key + job.first + row)
    cdef Py_ssize_t k
    for k in range(job.table_size // 2):
        bits = scramble(stream + k)
        counts[job.draw_table[(bits >> 32) * n >> 32]] += 1
        counts[job.draw_table[(bits & 0xFFFFFFFFULL) * n >> 32]] += 1
    if n & 1:
        counts[job.draw_table[(scramble(stream + n // 2) >> 32) * n >> 32]] += 1


def draw(const int32_t[::1] draw_table, Py_ssize_t n_units, uint64_t key, Py_ssize_t first, Py_ssize_t last):
    """For each resample from ``first`` to ``last``, count the units at as many random places in the table as it has."""
    array = np.empty((last - first, n_units))
    cdef double[:, ::1] counts = array
    cdef Draw job = Draw(draw_table.shape[0], n_units, first, key, &draw_table[0], &counts[0, 0])
    with nogil:
        parallel(_draw_one, &job, last - first, 1.0 * job.table_size * (last - first))
    return array


cdef struct Refit:
    Py_ssize_t n_games, n_units, n_pairs, n_players, n_nodes
    const int64_t* indptr
    const int32_t* indices
    const int32_t* a
    const int32_t* b
    const int64_t* places
    const int64_t* units
    const double* results
    const double* weights
    const double* counts
    const double* inverse
    double* levels
    double* work
    int32_t* parents


cdef inline int32_t _root(int32_t* parents, int32_t node) noexcept nogil:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


cdef bint _is_connected(const Refit* job, const double* played, int32_t* parents) noexcept nogil:
    cdef Py_ssize_t pieces = job.n_players
    cdef int32_t i, one, other
    cdef int64_t k
    for i in range(job.n_players):
        parents[i] = i
    for i in range(job.n_players):
        for k in range(job.indptr[i], job.indptr[i + 1]):
            if played[k] > 0 and job.indices[k] < job.n_players:
                one, other = _root(parents, i), _root(parents, job.indices[k])
                parents[one], pieces = other, pieces - (one != other)
        if pieces == 1:
            return True
    return False


cdef void _refit_one(void* context, ptrdiff_t row) noexcept nogil:
    cdef Refit job = (<Refit*>context)[0]
    cdef Py_ssize_t i, k, n = job.n_nodes
    cdef double* x = job.levels + row * n
    cdef double* played = job.work + row * (job.n_pairs + 3 * n)
    cdef double* points = played + job.n_pairs
    cdef double* strengths = points + n
    cdef double* surplus = strengths + n
    cdef double games, own, expected, share, step, size, previous = INFINITY
    memset(played, 0, (job.n_pairs + n) * sizeof(double))  # and the points
    for k in range(job.n_games):
        games = job.weights[k] * (job.counts[row * job.n_units + job.units[k]] if job.units[k] >= 0 else 1)
        played[job.places[k]] += games
        points[job.a[k]] += games * job.results[k]
        points[job.b[k]] += games * (1 - job.results[k])
    while previous < INFINITY or _is_connected(&job, played, job.parents + row * job.n_players):
        rows().exp(x, n, strengths)
        for i in range(n):
            surplus[i] = 0
        for i in range(n):  # for now, the games over the sums of strengths
            own, expected = strengths[i], 0
            for k in range(job.indptr[i], job.indptr[i + 1]):
                share = played[k] / (own + strengths[job.indices[k]])
                expected += share
                surplus[job.indices[k]] += share
            surplus[i] += expected
        for i in range(n):
            surplus[i] = points[i] - strengths[i] * surplus[i]
        size = 0
        for i in range(n):
            step = rows().dot(job.inverse + i * n, surplus, n)
            x[i] += step
            size = max(size, fabs(step)) if step == step else INFINITY
        if size <= TOLERANCE:
            return
        if not size < SLOWEST_RATE * previous:
            break
        previous = size
    x[0] = INFINITY


def refit(const int64_t[::1] indptr, const int32_t[::1] indices, const int32_t[::1] a, const int32_t[::1] b,
          const int64_t[::1] places, const int64_t[::1] units, const double[::1] results, const double[::1] weights,
          const double[:, ::1] inverse, const double[::1] start, const double[:, ::1] counts, Py_ssize_t n_players):
    """Bradley-Terry levels for each row of ``counts``, by Newton steps that all use the full fit's ``inverse`` Hessian.

    A game's weight is multiplied by the count of its unit, unless that is -1. Nodes after the players are virtual.
    A row starts with infinity if its players are not connected or its steps do not shrink quickly.
    """
    cdef Py_ssize_t n_rows = counts.shape[0], n = start.shape[0]
    array = np.tile(start, (n_rows, 1))
    cdef double[:, ::1] levels = array
    cdef double[::1] work = np.empty(n_rows * (indices.shape[0] + 3 * n))
    cdef int32_t[::1] parents = np.empty(n_rows * n_players, np.int32)
    cdef Refit job = Refit(
        a.shape[0], counts.shape[1], indices.shape[0], n_players, n, &indptr[0], &indices[0], &a[0], &b[0], &places[0],
        &units[0], &results[0], &weights[0], &counts[0, 0], &inverse[0, 0], &levels[0, 0], &work[0], &parents[0]
    )
    with nogil:
        parallel(_refit_one, &job, n_rows, n_rows * (3.0 * job.n_games + 10.0 * job.n_pairs + n * n))
    return array
