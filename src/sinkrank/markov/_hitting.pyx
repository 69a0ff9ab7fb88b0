"""Passes over the arcs W of a chain, for the system (D - W) x = b. D holds the row sums of W and the ground."""

import numpy as np

from libc.math cimport fabs, fma
from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix._native cimport two_sum


def distances(const int64_t[::1] indptr, const int32_t[::1] indices, const unsigned char[::1] is_source,
              const unsigned char[::1] is_blocked):
    """The fewest arcs from a source to each node that enter no blocked node, or -1, by breadth-first search."""
    cdef Py_ssize_t n = indptr.shape[0] - 1, head = 0, tail = 0
    array = np.full(n, -1, np.int32)
    cdef int32_t[::1] distance = array, queue = np.empty(n, np.int32)  # a node enters it once at most
    cdef int32_t node, neighbour
    cdef int64_t k
    with nogil:
        for node in range(n):
            if is_source[node]:
                distance[node], queue[tail] = 0, node
                tail += 1
        while head < tail < n:
            node = queue[head]
            head += 1
            for k in range(indptr[node], indptr[node + 1]):
                neighbour = indices[k]
                if distance[neighbour] < 0 and not is_blocked[neighbour]:
                    distance[neighbour], queue[tail] = distance[node] + 1, neighbour
                    tail += 1
    return array


def incomplete_pivots(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] lower,
                      const double[::1] upper_sums, const double[::1] outflows, double share):
    """The diagonal P for which (P - L) P^-1 (P - U) has the row sums of D - L - U, if ``share`` is 1.

    A smaller share compensates for less of the dropped fill. Each pivot exceeds its row of U, so all are positive.
    """
    array = np.empty(outflows.shape[0])
    cdef double[::1] pivots = array, onward = np.empty(outflows.shape[0])
    cdef double fill
    cdef Py_ssize_t i
    cdef int64_t k
    with nogil:
        for i in range(outflows.shape[0]):
            fill = 0
            for k in range(indptr[i], indptr[i + 1]):
                fill += lower[k] * onward[indices[k]]
            pivots[i] = outflows[i] - share * fill
            onward[i] = upper_sums[i] / pivots[i]
    return array


def sweep_up(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] data, const double[::1] b):
    """Solve (I - U) x = b for a strictly upper triangular U."""
    array = np.empty(b.shape[0])
    cdef double[::1] x = array
    cdef double total
    cdef Py_ssize_t i
    cdef int64_t k
    with nogil:
        for i in range(b.shape[0] - 1, -1, -1):
            total = b[i]
            for k in range(indptr[i + 1] - 1, indptr[i] - 1, -1):  # the entry just written is needed last
                total += data[k] * x[indices[k]]
            x[i] = total
    return array


def sweep_down(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] data, const double[::1] b,
               const double[::1] factors, double[::1] y):
    """Add to y the solution of (I - L) x = b - factors * y, for a strictly lower triangular L."""
    cdef double[::1] x = np.empty(b.shape[0])
    cdef double total
    cdef Py_ssize_t i
    cdef int64_t k
    with nogil:
        for i in range(b.shape[0]):
            total = b[i] - factors[i] * y[i]
            for k in range(indptr[i], indptr[i + 1]):
                total += data[k] * x[indices[k]]
            x[i] = total
            y[i] += total


cdef inline double _add_product(double total, double weight, double high, double low, double* error) noexcept nogil:
    """Return total + weight * (high + low) as rounded, and add to ``error`` what that leaves out."""
    cdef double product = weight * high
    error[0] += fma(weight, high, -product) + weight * low
    return two_sum(total, product, error)


def residual(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] rates, const double[::1] ground,
             const double[::1] b, const double[::1] high, const double[::1] low):
    """Return b - (D - W) x for x = high + low, and a bound on the rounding error in each entry.

    The sums are in twice the working precision (Ogita, Rump and Oishi, 2005), and D is never formed.
    """
    arrays = np.empty((2, b.shape[0]))
    cdef double[::1] out = arrays[0], rounding = arrays[1]
    cdef double total, error, size, gap, rest
    cdef Py_ssize_t i, j
    cdef int64_t k
    with nogil:
        for i in range(b.shape[0]):
            error, size = 0, fabs(b[i]) + ground[i] * fabs(high[i])
            total = _add_product(b[i], -ground[i], high[i], low[i], &error)
            for k in range(indptr[i], indptr[i + 1]):
                j = indices[k]
                rest = low[j] - low[i]
                gap = two_sum(high[j], -high[i], &rest)
                total = _add_product(total, rates[k], gap, rest, &error)
                size += rates[k] * (fabs(high[j]) + fabs(high[i]))
            out[i] = total + error
            # Each of m terms takes a few roundings of the errors so far, which total at most about m eps size.
            # The last part allows for underflow.
            gap = indptr[i + 1] - indptr[i] + 4
            rounding[i] = 2.3e-16 * fabs(out[i]) + 1e-31 * gap * gap * size + 1e-307
    return arrays[0], arrays[1]


def accumulate(double[::1] high, double[::1] low, const double[::1] change):
    """Add to numbers that are each held as a rounded value and a remainder."""
    cdef Py_ssize_t i
    cdef double rounded, rest
    with nogil:
        for i in range(high.shape[0]):
            rest, low[i] = low[i], 0
            rounded = two_sum(high[i], change[i], &rest)
            high[i] = two_sum(rounded, rest, &low[i])
