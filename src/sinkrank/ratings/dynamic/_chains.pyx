"""Tridiagonal systems along each player's chain of dates, and sums over hat functions of time.

Node k is joined to node k + 1 by ``springs[k]``, which is 0 at the end of a chain, and to the ground by ``ground[k]``.
The elimination keeps each node's total ground, and so never subtracts.
"""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t

from sinkrank.matrix._native cimport chunk_start, parallel

cdef enum:
    PARTS = 16


def pivots(const double[::1] springs, const double[::1] ground):
    """Return the reciprocal pivots of the elimination from first to last, and the diagonal of the inverse."""
    cdef Py_ssize_t k, n = ground.shape[0]
    array = np.empty((2, n))
    cdef double[::1] reciprocals = array[0], variances = array[1]
    cdef double passed = 0, own
    with nogil:
        for k in range(n):  # a spring in series with a ground is a weaker ground for the next node
            variances[k] = own = ground[k] + passed
            reciprocals[k] = 1 / (own + springs[k])
            passed = own * springs[k] * reciprocals[k]
        passed = 0
        for k in range(n - 1, -1, -1):
            passed = passed * springs[k] / (passed + springs[k]) if springs[k] > 0 else 0
            variances[k] = 1 / (variances[k] + passed)
            passed += ground[k]
    return array[0], array[1]


cdef struct Chains:
    const double* springs
    const double* reciprocals
    const double* b
    double* x
    Py_ssize_t n


cdef Py_ssize_t _first_of_part(const Chains* job, Py_ssize_t part) noexcept nogil:
    """The parts are made of whole chains."""
    cdef Py_ssize_t k = chunk_start(job.n, part, PARTS)
    while 0 < k < job.n and job.springs[k - 1] != 0:
        k += 1
    return k


cdef void _solve_part(void* context, ptrdiff_t part) noexcept nogil:
    cdef Chains job = (<Chains*>context)[0]
    cdef Py_ssize_t k, first = _first_of_part(&job, part), end = _first_of_part(&job, part + 1)
    cdef double carried = 0
    for k in range(first, end):
        job.x[k] = (job.b[k] + carried) * job.reciprocals[k]
        carried = (job.b[k] + carried) * (job.springs[k] * job.reciprocals[k])
    carried = 0
    for k in range(end - 1, first - 1, -1):
        job.x[k] = carried = job.x[k] + (job.springs[k] * job.reciprocals[k]) * carried


def solve(const double[::1] springs, const double[::1] reciprocals, const double[::1] b):
    array = np.empty(b.shape[0])
    cdef double[::1] x = array
    cdef Chains job = Chains(&springs[0], &reciprocals[0], &b[0], &x[0], b.shape[0])
    with nogil:
        parallel(_solve_part, &job, PARTS, 3.0 * job.n)
    return array


def onto_hats(const int32_t[::1] knots, const double[::1] fractions, const double[::1] b, Py_ssize_t n_knots):
    """Total b under each hat. A node lies this fraction of the way from its knot to the next."""
    array = np.zeros(n_knots)
    cdef double[::1] totals = array
    cdef double on_this = 0, on_next = 0
    cdef Py_ssize_t k, n = b.shape[0]
    with nogil:
        for k in range(n):
            on_this += b[k]
            on_next += fractions[k] * b[k]
            if k + 1 == n or knots[k + 1] != knots[k]:
                totals[knots[k]] += on_this - on_next
                totals[knots[k] + 1] += on_next
                on_this = on_next = 0
    return array


def add_hats(const int32_t[::1] knots, const double[::1] fractions, const double[::1] heights, double[::1] x):
    cdef Py_ssize_t k
    with nogil:
        for k in range(x.shape[0]):
            x[k] += heights[knots[k]] + fractions[k] * (heights[knots[k] + 1] - heights[knots[k]])


def among_hats(const int32_t[::1] knots, const double[::1] fractions, const double[::1] springs,
               const double[::1] ground, Py_ssize_t n_knots):
    """The matrix of the springs and the ground, between each two hat functions."""
    array = np.zeros((n_knots, n_knots))
    cdef double[:, ::1] hessian = array
    cdef Py_ssize_t k, p, q, following, n = ground.shape[0]
    cdef Py_ssize_t[4] hats
    cdef double[4] heights  # of the two hats over a node, and minus those of the two over the next
    with nogil:
        for k in range(n):
            following = min(k + 1, n - 1)
            hats = [knots[k], knots[k] + 1, knots[following], knots[following] + 1]
            heights = [1 - fractions[k], fractions[k], fractions[following] - 1, -fractions[following]]
            for p in range(4):
                for q in range(4):
                    hessian[hats[p], hats[q]] += (springs[k] + ground[k] * (max(p, q) < 2)) * heights[p] * heights[q]
    return array
