"""Gauss-Seidel sweeps and the other loops of a multilevel step. Row j of each matrix holds the rates *into* j."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix._native cimport two_sum

cdef enum:
    LONG = 64  # terms, beyond which a sum is compensated


cdef inline double _inflow(const int32_t* tails, const double* rates, int64_t first, int64_t end,
                           const double* x) noexcept nogil:
    cdef double total = 0, lost = 0
    cdef int64_t k
    if end - first <= LONG:
        for k in range(first, end):
            total += rates[k] * x[tails[k]]
        return total
    for k in range(first, end):
        total = two_sum(total, rates[k] * x[tails[k]], &lost)
    return total + lost


def relax(const int64_t[::1] indptr, const int32_t[::1] tails, const double[::1] rates, const double[::1] scales,
          double[::1] x, bint is_backwards):
    """One Gauss-Seidel sweep, in place: each state in turn gets its inflow times its scale, or 1 / its outflow."""
    cdef Py_ssize_t turn, j, n = x.shape[0]
    with nogil:
        for turn in range(n):
            j = n - 1 - turn if is_backwards else turn
            x[j] = scales[j] * _inflow(&tails[0], &rates[0], indptr[j], indptr[j + 1], &x[0])


def flows_between(const int32_t[::1] crossing_tails, const double[::1] rates, const int32_t[::1] crossing,
                  const int32_t[::1] coarse_arcs, const double[::1] x, double[::1] out):
    """Total the flows ``x[tail] * rate`` of the ``crossing`` arcs on the coarse arc to which each belongs."""
    cdef Py_ssize_t k
    with nogil:
        out[:] = 0
        for k in range(crossing.shape[0]):
            out[coarse_arcs[k]] += x[crossing_tails[k]] * rates[crossing[k]]


def inverse_outflows(const int32_t[::1] tails, const double[::1] rates, Py_ssize_t n):
    array = np.zeros(n)
    cdef double[::1] outflows = array
    cdef Py_ssize_t k
    with nogil:
        for k in range(tails.shape[0]):
            outflows[tails[k]] += rates[k]
        for k in range(n):
            outflows[k] = 1 / outflows[k]
    return array


def scale_groups(double[::1] x, const int32_t[::1] labels, const double[::1] factors):
    cdef Py_ssize_t i
    with nogil:
        for i in range(x.shape[0]):
            x[i] *= factors[labels[i]]
