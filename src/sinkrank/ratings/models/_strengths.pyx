"""A start for Bradley-Terry that leaves Newton's method little to do but check it.

The iteration is that of Newman, "Efficient computation of rankings from pairwise comparisons" (2023), with all the
players moved at once.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from sinkrank.linalg.iteration._iteration cimport Iteration, Map
from sinkrank.matrix.products._arranging cimport (
    AHEAD, LOOKAHEAD, Arranged, SparseRows, by_rows, column_at, entry_at, prefetch_entries, row_at)
from sinkrank.matrix._native cimport parallel, prefetch, rows
from sinkrank.matrix.products._operator cimport Split, add_records, open_records, split_rows

cdef double NEAR = 1e-5  # a change after which one Newton step is enough
cdef double PATIENCE = 24  # further sweeps, beyond which Newton's method is quicker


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


cdef class StrengthMap(Map):
    """At the optimum, a player's wins times the chances of losing them equal the losses times the chances of winning
    them. Each sweep multiplies the strength by the ratio of the two, which is quick wherever players are well mixed.
    """

    cdef Arranged wins
    cdef Split split
    cdef double[:, ::1] copies

    def __init__(self, wins):
        self.wins, self.n, self.report_size, self.entries = by_rows(wins), wins.shape[0], wins.shape[0], wins.size
        split_rows(&self.split, self.wins.rows.starts, self.n, wins.size, self.n, 1.5 * wins.size)
        self.copies = np.empty((self.split.n_chunks, 2 * self.n))

    cdef void sweep(self, const double* x, double* gains, double* costs) noexcept nogil:
        cdef Sweep job = Sweep(self.wins.rows, x, self.n, &self.split.bounds[0], gains, &self.copies[0, 0])
        parallel(_sweep_chunk, &job, self.split.n_chunks, self.split.nanoseconds)
        add_records(&self.split, job.copies + 1, self.n, 2, costs)

    cdef double step(self, const double* x, double* image, double* costs) except -1 nogil:
        cdef double ratios[2]
        self.sweep(x, image, costs)
        rows().divide(image, costs, self.n, image)
        rows().ratio_extremes(image, x, self.n, ratios)
        return ratios[1] / ratios[0] - 1 if 1e-100 < ratios[0] and ratios[1] < 1e100 else INFINITY


def first_estimate(wins):
    """Return log strengths that are improved for as long as that goes quickly, and each player's number of games."""
    cdef StrengthMap map = StrengthMap(wins)
    cdef double[:, ::1] sums = np.full((3, map.n), 0.5)
    with nogil:
        map.sweep(&sums[0, 0], &sums[1, 0], &sums[2, 0])
    won, lost = 2 * np.asarray(sums[1]), np.asarray(sums[2])  # since every strength and every chance was a half
    share = won / (won + lost)
    start = np.sqrt((share + 1 / 9.0) / (10 / 9.0 - share))  # the odds, with a tenth of each result counted both ways
    cdef Iteration iteration = Iteration(map, start)
    if iteration.run(NEAR, INFINITY, PATIENCE):
        return np.log(iteration.next_point), won + lost
    return np.log(iteration.point if iteration.residual < 1 else start), won + lost
