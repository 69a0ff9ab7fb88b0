"""A start for Bradley-Terry that leaves Newton's method little to do but check it.

The iteration is that of Newman, "Efficient computation of rankings from pairwise comparisons" (2023), with all the
players moved at once.
"""

import numpy as np

from libc.math cimport log
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from sinkrank.matrix.products._arranging cimport (
    AHEAD, LOOKAHEAD, Arranged, SparseRows, by_rows, column_at, entry_at, prefetch_entries, row_at)
from sinkrank.matrix._native cimport check_signals, hold_threads, parallel, prefetch, release_threads, rows
from sinkrank.matrix.products._operator cimport Split, add_records, open_records, split_rows

cdef double NEAR = 3e-6  # a change after which one Newton step is enough
cdef double SLOWEST_RATE = 0.6


cdef struct Sweep:
    SparseRows wins
    const double* strengths
    Py_ssize_t n
    const Py_ssize_t* bounds
    double* gains   # each player's wins times the chances of losing them
    double* copies  # for each chunk and player, the strength, and the losses times the chances of winning, over it


cdef inline void _sweep_rows(const Sweep* job, Py_ssize_t chunk, bint is_packed) noexcept nogil:
    cdef SparseRows wins = job.wins
    cdef double* records = open_records(job.copies, chunk, job.strengths, job.n, 2)
    cdef double* loser
    cdef double own, share, gain
    cdef Py_ssize_t i, place
    cdef int64_t k, end
    for place in range(job.bounds[chunk], job.bounds[chunk + 1]):
        i, end = row_at(&wins, place), wins.starts[place + 1]
        own, gain = job.strengths[i], 0
        prefetch_entries(&wins, end + AHEAD, is_packed)
        for k in range(wins.starts[place], end):
            if end < wins.lookahead_end:
                prefetch(records + 2 * column_at(&wins, k + LOOKAHEAD, is_packed))
            loser = records + 2 * column_at(&wins, k, is_packed)
            share = entry_at(&wins, k, is_packed) / (own + loser[0])
            gain += share * loser[0]
            loser[1] += share
        job.gains[i] = gain


cdef void _sweep_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef const Sweep* job = <const Sweep*>context
    if job.wins.data == NULL:
        _sweep_rows(job, chunk, True)
    else:
        _sweep_rows(job, chunk, False)


def refined(wins, const double[::1] start):
    """Improve log strengths by a fixed-point iteration, for as long as it converges quickly.

    At the optimum, a player's wins times the chances of losing them equal the losses times the chances of winning
    them. Each sweep multiplies the strength by the ratio of the two, which is quick wherever players are well mixed.
    """
    cdef Py_ssize_t n = start.shape[0]
    cdef Split split
    cdef Arranged arranged = by_rows(wins)
    split_rows(&split, arranged.rows.starts, n, wins.size, n, 1.5 * wins.size)
    cdef double[:, ::1] work = np.empty((4 + 2 * split.n_chunks, n))
    cdef double[::1] levels = start.copy()
    cdef double* best = NULL
    cdef double* trial = &work[0, 0]
    cdef double* following = &work[1, 0]
    cdef double* spare = &work[2, 0]
    cdef double* costs = &work[3, 0]
    cdef double ratios[2]
    cdef double change, previous = 1e300
    cdef Sweep job = Sweep(arranged.rows, NULL, n, &split.bounds[0], NULL, &work[4, 0])
    hold_threads()
    try:
        with nogil:
            rows().exp(&levels[0], n, trial)
            while previous > NEAR:
                job.strengths, job.gains = trial, following
                parallel(_sweep_chunk, &job, split.n_chunks, split.nanoseconds)
                add_records(&split, job.copies + 1, n, 2, costs)
                rows().divide(following, costs, n, following)
                rows().ratio_extremes(following, trial, n, ratios)
                change = log(ratios[1] / ratios[0])
                if not (ratios[0] > 0 and change < SLOWEST_RATE * previous):
                    break
                best, trial, following, spare = trial, following, spare, trial
                previous = change
                check_signals()
            if best != NULL:
                rows().log(best if previous > NEAR else trial, n, &levels[0])
    finally:
        release_threads()
    return np.asarray(levels)
