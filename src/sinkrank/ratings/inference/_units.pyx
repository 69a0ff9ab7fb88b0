"""Sums over units of evidence: clusters, ballots and independent games."""

import numpy as np

from libc.stdint cimport int32_t, int64_t


cdef inline void _add(double* sums, double count, double share, double size, double won) noexcept nogil:
    """Add ``count`` units in which a player had ``size`` games and scored ``won``. ``share`` is the scaled count."""
    sums[0] += count
    sums[1] += share * size
    sums[2] += share * won
    sums[3] += share * size * size
    sums[4] += share * size * won
    sums[5] += share * won * won


def moments_of_games(const int32_t[::1] a, const int32_t[::1] b, const double[:] results, const double[:] weights,
                     double scale, double[:, ::1] sums):
    """Add independent games to ``sums``, which has a row for each player and a last one for everyone.

    A row holds the number of units and then, over ``scale``, the sums of s, w, s s, s w and w w for the games s and
    the score w in each.
    """
    cdef Py_ssize_t k
    cdef double total = 0, share, reciprocal = 1 / scale
    with nogil:
        for k in range(a.shape[0]):
            share, total = weights[k] * reciprocal, total + weights[k]
            _add(&sums[a[k], 0], weights[k], share, 1, results[k])
            _add(&sums[b[k], 0], weights[k], share, 1, 1 - results[k])
        _add(&sums[sums.shape[0] - 1, 0], total, total * reciprocal, 1, 0)


def moments_of_clusters(const int32_t[::1] a, const int32_t[::1] b, const double[:] results, const double[:] weights,
                        const Py_ssize_t[::1] order, const int64_t[::1] bounds, const double[::1] counts, double scale,
                        double[:, ::1] sums):
    """The same for ``counts[c]`` copies of each cluster ``order[bounds[c]:bounds[c + 1]]``. No weight is 0."""
    cdef Py_ssize_t cluster, at, k, n_present, n = sums.shape[0] - 1
    cdef double[::1] sizes = np.zeros(n), scores = np.zeros(n)
    cdef int32_t[::1] present = np.empty(n + 1, np.int32)  # a place is written before it is known to be needed
    cdef double total, share
    with nogil:
        for cluster in range(counts.shape[0]):
            n_present, total, share = 0, 0, counts[cluster] / scale
            for at in range(bounds[cluster], bounds[cluster + 1]):
                k = order[at]
                present[n_present] = a[k]
                n_present += sizes[a[k]] == 0
                present[n_present] = b[k]
                n_present += sizes[b[k]] == 0
                sizes[a[k]] += weights[k]
                sizes[b[k]] += weights[k]
                scores[a[k]] += weights[k] * results[k]
                scores[b[k]] += weights[k] * (1 - results[k])
                total += weights[k]
            for at in range(n_present):
                k = present[at]
                _add(&sums[k, 0], counts[cluster], share, sizes[k], scores[k])
                sizes[k] = scores[k] = 0
            if n_present:
                _add(&sums[n, 0], counts[cluster], share, total, 0)
