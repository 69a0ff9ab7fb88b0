"""The pairs within ballots. Ballot k is ``choices[starts[k]:starts[k + 1]]``, best first; equal ``levels`` tie."""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix._native cimport check_signals, chunk_start, parallel

cdef enum:
    PAIRS_BETWEEN_SIGNALS = 50000000


def flatten(ballots, as_list):
    """Return ``starts``, the names listed, and ``levels``. A set is a tie.

    ``as_list(ballot, index)`` reads any ballot that is neither a list nor a tuple.
    """
    cdef list ends = [0], listed = [], tied = []  # tied holds the places of names that share the level before them
    cdef Py_ssize_t index = 0
    for ballot in ballots:
        for entry in ballot if type(ballot) is list or type(ballot) is tuple else as_list(ballot, index):
            if type(entry) is not str and isinstance(entry, (set, frozenset)):
                tied.extend(range(len(listed) + 1, len(listed) + len(entry)))
                listed.extend(entry)
            else:
                listed.append(entry)
        ends.append(len(listed))
        index += 1
        if index & 0xFFF == 0:
            check_signals()
    starts, steps = np.array(ends, np.int64), np.ones(len(listed), np.int32)
    steps[tied] = 0
    cdef const int64_t[::1] bounds = starts
    cdef int32_t[::1] levels = steps
    cdef Py_ssize_t at
    for index in range(bounds.shape[0] - 1):
        for at in range(bounds[index], bounds[index + 1]):
            levels[at] = 0 if at == bounds[index] else levels[at - 1] + levels[at]
    return starts, listed, steps


cdef struct Tally:
    const int64_t* starts
    const int32_t* choices
    const int32_t* levels
    const double* counts
    double* tables
    Py_ssize_t first, n_ballots, n_candidates, n_tables


cdef void _tally_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Tally job = (<Tally*>context)[0]
    cdef Py_ssize_t k, above, below, end, n = job.n_candidates
    cdef double* table = job.tables + chunk * n * n
    cdef double* row
    cdef double count
    for k in range(job.first + chunk_start(job.n_ballots, chunk, job.n_tables),
                   job.first + chunk_start(job.n_ballots, chunk + 1, job.n_tables)):
        count, end = job.counts[k], job.starts[k + 1]
        for above in range(job.starts[k], end):
            row, below = table + job.choices[above] * n, above + 1
            row[job.choices[above]] += count
            while below < end and job.levels[below] == job.levels[above]:
                row[job.choices[below]] += count / 2
                table[job.choices[below] * n + job.choices[above]] += count / 2
                below += 1
            while below < end:
                row[job.choices[below]] += count
                below += 1


def tally(const int64_t[::1] starts, const int32_t[::1] choices, const int32_t[::1] levels,
          const double[::1] counts, Py_ssize_t n_candidates):
    """Return the dense results matrix, with the voters who rank each candidate on its diagonal."""
    cdef Tally job
    cdef Py_ssize_t pairs
    job.n_tables = max(1, min(8, choices.shape[0] // (n_candidates * n_candidates + 4096)))
    array = np.zeros((job.n_tables, n_candidates, n_candidates))
    cdef double[:, :, ::1] tables = array
    if choices.shape[0]:
        job.starts, job.choices, job.levels, job.counts = &starts[0], &choices[0], &levels[0], &counts[0]
        job.tables, job.n_candidates, job.first = &tables[0, 0, 0], n_candidates, 0
        with nogil:
            while job.first < counts.shape[0]:
                job.n_ballots = pairs = 0
                while job.first + job.n_ballots < counts.shape[0] and pairs < PAIRS_BETWEEN_SIGNALS:
                    pairs += _pairs_in(job.starts, job.first + job.n_ballots)
                    job.n_ballots += 1
                parallel(_tally_chunk, &job, job.n_tables, pairs)
                job.first += job.n_ballots
                check_signals()
    return array.sum(axis=0)


cdef inline Py_ssize_t _pairs_in(const int64_t* starts, Py_ssize_t k) noexcept nogil:
    return (starts[k + 1] - starts[k]) * (starts[k + 1] - starts[k] - 1) // 2


def expand(const int64_t[::1] starts, const int32_t[::1] choices, const int32_t[::1] levels):
    """Return, for every pair on every ballot: the earlier choice, the later, the earlier's share, and the ballot."""
    cdef Py_ssize_t k, above, below, count = 0
    for k in range(starts.shape[0] - 1):
        count += _pairs_in(&starts[0], k)
    arrays = np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count), np.empty(count, np.int32)
    cdef int32_t[::1] a = arrays[0], b = arrays[1], ballot = arrays[3]
    cdef double[::1] share = arrays[2]
    count = 0
    with nogil:
        for k in range(starts.shape[0] - 1):
            for above in range(starts[k], starts[k + 1]):
                for below in range(above + 1, starts[k + 1]):
                    a[count], b[count], ballot[count] = choices[above], choices[below], k
                    share[count] = 0.5 if levels[above] == levels[below] else 1.0
                    count += 1
    return arrays


def first_repeat(const int64_t[::1] starts, const int32_t[::1] choices, Py_ssize_t n_candidates):
    """The position in ``choices`` of the first candidate to appear twice on one ballot, or -1."""
    cdef int64_t[::1] last_ballot = np.full(n_candidates, -1, np.int64)
    cdef Py_ssize_t k, at
    for k in range(starts.shape[0] - 1):
        for at in range(starts[k], starts[k + 1]):
            if last_ballot[choices[at]] == k:
                return at
            last_ballot[choices[at]] = k
    return -1
