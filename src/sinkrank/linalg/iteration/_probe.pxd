"""The bookkeeping of a probe that shares the steps of a vector (see ``probing``).

Its size is the 2-norm of its ratios to the vector, less their mean. Noise has a part of about 1 along any slow mode
only if it is in proportion to the settled vector. Where a start gives one node far too much, that node's noise floods
all the others alike and hides what divides them. The loss is at most the *drift*: the greatest ratio of the vector to
what it was at the seeding, over the least. So the size is multiplied by that, and after much drift the probe is seeded
again.
"""

from libc.math cimport sqrt

from sinkrank.matrix._native cimport rows
from sinkrank.matrix.products._operator cimport total

cdef enum:
    PIECE = 256
    MAX_DRIFT = 30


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


cdef struct Probe:
    double drift
    Py_ssize_t age   # the steps since it was seeded
    bint is_seeding  # the next step is to leave fresh noise in its place


cdef inline double observe(Probe* probe, double change, Deviations found) noexcept nogil:
    """Take note of a step with this relative spread of changes, and return the probe's size, allowing for drift."""
    probe.drift = 1 if probe.is_seeding else probe.drift * (1 + change)
    probe.age = 0 if probe.is_seeding else probe.age + 1
    probe.is_seeding = max(probe.drift, change) > MAX_DRIFT
    return sqrt(found.squares) * probe.drift
