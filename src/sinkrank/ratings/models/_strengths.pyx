"""A start for Bradley-Terry that leaves Newton's method little to do but check it."""

import numpy as np

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix._native cimport check_signals

cdef double NEAR = 1e-6  # from where one Newton step is enough
cdef double SLOWEST_RATE = 0.6


def refined(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] wins, start):
    """Improve log strengths by a fixed-point iteration, for as long as it converges quickly.

    At the optimum, a player's wins times the chances of losing them equal the losses times the chances of winning
    them. Each sweep multiplies the strength by the ratio of the two, which is quick wherever players are well mixed.
    """
    cdef Py_ssize_t i, n = indptr.shape[0] - 1
    cdef double[:, ::1] work = np.empty((4, n))
    cdef double[::1] levels = start.copy()
    cdef double* strengths = &work[0, 0]
    cdef double* trial = &work[1, 0]
    cdef double* gains = &work[2, 0]
    cdef double* costs = &work[3, 0]
    cdef double own, other, share, gain, ratio, least, greatest, change, previous = INFINITY
    cdef int64_t k
    with nogil:
        for i in range(n):
            strengths[i] = trial[i] = exp(levels[i])
        while previous > NEAR:
            for i in range(n):
                costs[i] = 0
            for i in range(n):
                own, gain = trial[i], 0
                for k in range(indptr[i], indptr[i + 1]):
                    other = trial[indices[k]]
                    share = wins[k] / (own + other)
                    gain += share * other
                    costs[indices[k]] += share
                gains[i] = gain
            least, greatest = INFINITY, 0
            for i in range(n):
                gains[i] /= costs[i]
                ratio = gains[i] / trial[i]
                least, greatest = min(least, ratio), max(greatest, ratio) if ratio > 0 else INFINITY
            change = log(greatest / least)
            if not change < SLOWEST_RATE * previous:
                break
            strengths, trial, gains, previous = trial, gains, strengths, change
            check_signals()
        for i in range(n):
            levels[i] = log(strengths[i])
    return np.asarray(levels)
