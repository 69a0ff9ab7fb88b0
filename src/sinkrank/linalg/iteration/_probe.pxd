"""The bookkeeping of a probe that shares the steps of a vector (see ``probing``).

Its size is the 2-norm of its ratios to the vector, less their mean. Noise has a part of about 1 along any slow mode
only if it is in proportion to the settled vector. Where a start gives one node far too much, that node's noise floods
all the others alike and hides what divides them. The loss is at most the *drift*: the greatest ratio of the vector to
what it was at the seeding, over the least. So the size is multiplied by that, and after much drift the probe is seeded
again.
"""

from libc.math cimport sqrt

cdef enum:
    MAX_DRIFT = 30


cdef struct Probe:
    double drift
    Py_ssize_t age  # the steps since it was seeded


cdef inline void note_step(Probe* probe, double change) noexcept nogil:
    """Given the relative spread of the changes in the vector."""
    probe.drift *= 1 + change
    probe.age += 1


cdef inline double size_of(const Probe* probe, double squares) noexcept nogil:
    return sqrt(squares) * probe.drift
