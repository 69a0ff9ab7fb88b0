"""Operations on vectors with at least one element, for loops in which NumPy's overhead or its threads would tell."""

import numpy as np

from libc.stdint cimport int32_t

from sinkrank.matrix._native cimport rows, signed_noise
from sinkrank.matrix.products._operator cimport total


def dot(const double[::1] x, const double[::1] y):
    """Unlike BLAS, this leaves no threads spinning, and rounds alike on any number of them."""
    return rows().dot(&x[0], &y[0], x.shape[0])


def largest_ratio(const double[::1] x, const double[::1] y):
    """The largest ``|x / y|``, or NaN."""
    cdef double found[2]
    rows().ratio_extremes(&x[0], &y[0], x.shape[0], found)
    return max(-found[0], found[1])


def white_noise(Py_ssize_t n):
    """The same numbers every time, spread evenly from -1 to 1."""
    array = np.empty(n)
    cdef double[::1] noise = array
    cdef Py_ssize_t i
    for i in range(n):
        noise[i] = signed_noise(i)
    return array


def without_total(const double[::1] x, const double[::1] shares, const int32_t[::1] labels, Py_ssize_t n_labels):
    """Return x less the multiple of ``shares`` (None for ones) that brings the total for each label to zero."""
    cdef Py_ssize_t i, n = x.shape[0]
    array = np.empty(n)
    cdef double[::1] out = array
    cdef double[:, ::1] totals
    cdef double multiple
    if labels is None:
        multiple = total(&x[0], n) / (n if shares is None else total(&shares[0], n))
        for i in range(n):
            out[i] = x[i] - multiple * (1 if shares is None else shares[i])
        return array
    totals = np.zeros((n_labels, 2))
    for i in range(n):
        totals[labels[i], 0] += x[i]
        totals[labels[i], 1] += 1 if shares is None else shares[i]
    for i in range(n):
        out[i] = x[i] - totals[labels[i], 0] / totals[labels[i], 1] * (1 if shares is None else shares[i])
    return array
