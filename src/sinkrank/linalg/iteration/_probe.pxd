"""The size of a probe: the 2-norm of its ratios to the vector, less their mean."""

from libc.math cimport sqrt

from sinkrank.matrix._native cimport rows
from sinkrank.matrix.products._operator cimport total

cdef enum:
    PIECE = 256


cdef struct Deviations:
    double count, mean, squares


cdef inline Deviations merged(Deviations a, Deviations b) noexcept nogil:
    """The rule of Chan, Golub and LeVeque, in which nothing cancels. The second has some numbers."""
    cdef double gap = b.mean - a.mean, share = b.count / (a.count + b.count)
    return Deviations(a.count + b.count, a.mean + share * gap, a.squares + b.squares + gap * gap * share * a.count)


cdef inline void add_deviations(Deviations* found, const double* probe, const double* x, Py_ssize_t n) noexcept nogil:
    cdef double ratios[PIECE]
    cdef double mean
    cdef Py_ssize_t k, count
    while n:
        count = min(n, <Py_ssize_t>PIECE)
        rows().divide(probe, x, count, ratios)
        mean = total(ratios, count) / count
        for k in range(count):
            ratios[k] -= mean
        found[0] = merged(found[0], Deviations(count, mean, rows().dot(ratios, ratios, count)))
        probe, x, n = probe + count, x + count, n - count


cdef inline double norm_of(Deviations found) noexcept nogil:
    return sqrt(found.squares)
