"""The passes over ballots behind Plackett-Luce. Each takes time linear in their length.

Position j of a ballot, if it is before the ballot's end, is a choice among those from j on. Within a tie of m, the
r-th choice is among those below the tie and a share 1 - r / m of each tied candidate (Efron). So the choices' total
strengths are F w for a triangular matrix of shares F, which ``_totals`` applies and ``_spread`` transposes.

Unranked candidates who are tied last are in every choice. They are handled as everybody less those listed.
"""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix._native cimport Task, chunk_start, parallel

cdef enum:
    MAX_CHUNKS = 8


cdef struct Pass:
    Py_ssize_t n_ballots, n_candidates, n_chunks, longest
    bint has_ties, unranked_last
    const int64_t* starts
    const int64_t* ends
    const int32_t* choices
    const int32_t* levels
    const double* counts
    const double* values  # one for each candidate
    double total          # of those
    double* stiffness     # count / S^2 at each choice
    double* scratch       # for each chunk, room for two ballots
    double* out           # for each chunk, two sums for each candidate, and then two for everybody


cdef inline Py_ssize_t _end_of_tie(const int32_t* levels, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    cdef Py_ssize_t at = first + 1
    while at < end and levels[at] == levels[first]:
        at += 1
    return at


cdef inline bint _has_unranked(const Pass* job, Py_ssize_t length) noexcept nogil:
    return job.unranked_last and length < job.n_candidates


cdef inline bint _is_plain(const Pass* job, Py_ssize_t length) noexcept nogil:
    """Whether F' is just a running sum, which one loop can take and add to the candidates."""
    return not (job.has_ties or _has_unranked(job, length))


cdef inline void _totals(const Pass* job, Py_ssize_t k, double* totals) noexcept nogil:
    """F times the values, for ballot k."""
    cdef const int32_t* choices = job.choices + job.starts[k]
    cdef Py_ssize_t j, first = 0, end, length = job.starts[k + 1] - job.starts[k]
    cdef double below = 0, tied
    if _has_unranked(job, length):
        below = job.total
        for j in range(length):
            below -= job.values[choices[j]]
    totals[length] = below
    for j in range(length - 1, -1, -1):
        below += job.values[choices[j]]
        totals[j] = below
    while job.has_ties and first < length:
        end = _end_of_tie(job.levels + job.starts[k], first, length)
        tied = totals[first] - totals[end]
        for j in range(first + 1, end):
            totals[j] = totals[end] + tied * (end - j) / (end - first)
        first = end


cdef inline double _spread(const Pass* job, Py_ssize_t k, double* values, bint is_squared) noexcept nogil:
    """Replace a value for each position by F' times those, or with each share in F squared. Returns their sum."""
    cdef Py_ssize_t j, first = 0, end, length = job.starts[k + 1] - job.starts[k]
    cdef double above = 0, own, share
    while first < length:
        end, own = _end_of_tie(job.levels + job.starts[k], first, length), above
        for j in range(first, end):
            share = <double>(end - j) / (end - first)
            own += values[j] * (share * share if is_squared else share)
            above += values[j]
        for j in range(first, end):
            values[j] = own
        first = end
    return above


cdef inline void _add_spread(const Pass* job, Py_ssize_t k, double* values, bint is_squared,
                             double* out) noexcept nogil:
    """Add F' times the values to every other entry of ``out``."""
    cdef const int32_t* choices = job.choices + job.starts[k]
    cdef Py_ssize_t j, length = job.starts[k + 1] - job.starts[k]
    cdef double of_unranked = _spread(job, k, values, is_squared) * _has_unranked(job, length)
    out[2 * job.n_candidates] += of_unranked
    for j in range(length):
        out[2 * choices[j]] += values[j] - of_unranked


cdef void _evaluate_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pass job = (<Pass*>context)[0]
    cdef double* inverses = job.scratch + chunk * 2 * job.longest
    cdef double* squares = inverses + job.longest
    cdef double* out = job.out + chunk * 2 * (job.n_candidates + 1)
    cdef double* stiffness
    cdef const int32_t* choices
    cdef double count, inverse, inverses_above, squares_above
    cdef Py_ssize_t j, k, n_choices, length
    for k in range(chunk_start(job.n_ballots, chunk, job.n_chunks),
                   chunk_start(job.n_ballots, chunk + 1, job.n_chunks)):
        count, n_choices, stiffness = job.counts[k], job.ends[k] - job.starts[k], job.stiffness + job.starts[k]
        choices, length = job.choices + job.starts[k], job.starts[k + 1] - job.starts[k]
        _totals(&job, k, inverses)
        if _is_plain(&job, length):
            inverses_above = squares_above = 0
            for j in range(length):
                inverse = 1 / inverses[j] if j < n_choices else 0
                stiffness[j] = count * inverse * inverse
                inverses_above += count * inverse
                squares_above += stiffness[j]
                out[2 * choices[j]] += inverses_above
                out[2 * choices[j] + 1] += squares_above
            continue
        for j in range(length):
            inverse = 1 / inverses[j] if j < n_choices else 0
            inverses[j] = count * inverse
            stiffness[j] = squares[j] = count * inverse * inverse
        _add_spread(&job, k, inverses, False, out)
        _add_spread(&job, k, squares, True, out + 1)


cdef void _product_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pass job = (<Pass*>context)[0]
    cdef double* values = job.scratch + chunk * 2 * job.longest
    cdef double* out = job.out + chunk * 2 * (job.n_candidates + 1)
    cdef double above
    cdef Py_ssize_t j, k, first, length
    for k in range(chunk_start(job.n_ballots, chunk, job.n_chunks),
                   chunk_start(job.n_ballots, chunk + 1, job.n_chunks)):
        first, length = job.starts[k], job.starts[k + 1] - job.starts[k]
        _totals(&job, k, values)
        if _is_plain(&job, length):
            above = 0
            for j in range(length):
                above += values[j] * job.stiffness[first + j]
                out[2 * job.choices[first + j]] += above
            continue
        for j in range(length):
            values[j] *= job.stiffness[first + j]
        _add_spread(&job, k, values, False, out)


cdef class Rankings:
    """Ballots that list some candidate. Ballot k's choices are from ``starts[k]`` to before ``ends[k]``."""

    cdef Pass job
    cdef object owners, chosen
    cdef Py_ssize_t n_entries

    def __init__(self, const int64_t[::1] starts, const int64_t[::1] ends, const int32_t[::1] choices,
                 const int32_t[::1] levels, const double[::1] counts, Py_ssize_t n_candidates, bint unranked_last):
        cdef Pass* job = &self.job
        self.owners, self.chosen = (starts, ends, choices, levels, counts), np.zeros(n_candidates)
        self.n_entries = choices.shape[0]
        job.starts, job.ends, job.choices, job.levels = &starts[0], &ends[0], &choices[0], &levels[0]
        job.counts, job.n_ballots, job.n_candidates = &counts[0], counts.shape[0], n_candidates
        job.unranked_last = unranked_last
        job.n_chunks = max(1, min(self.n_entries // (8 * n_candidates + 20000), <Py_ssize_t>MAX_CHUNKS))
        cdef double[::1] chosen = self.chosen
        cdef Py_ssize_t k, at, longest = 0
        cdef bint has_ties = False
        for k in range(job.n_ballots):
            longest = max(longest, starts[k + 1] - starts[k])
            for at in range(starts[k], ends[k]):
                chosen[choices[at]] += counts[k]
                has_ties |= at > starts[k] and levels[at] == levels[at - 1]
        job.longest, job.has_ties = longest + 16, has_ties  # the chunks' rooms share no line of the cache

    cdef object _run(self, Task task, const double[::1] values, double[::1] stiffness):
        cdef Pass job = self.job
        sums = np.zeros((job.n_chunks, job.n_candidates + 1, 2))
        cdef double[:, :, ::1] out = sums
        cdef double[::1] scratch = np.empty(job.n_chunks * 2 * job.longest)
        job.values, job.stiffness, job.scratch, job.out = &values[0], &stiffness[0], &scratch[0], &out[0, 0, 0]
        job.total = np.sum(values)
        with nogil:
            parallel(task, &job, job.n_chunks, 2.0 * self.n_entries)
        total = sums.sum(axis=0)
        return (total[:job.n_candidates] + total[job.n_candidates]).T

    def evaluate(self, strengths):
        """Return how often each candidate was chosen, F' (count / S), (F * F)' (count / S^2), and count / S^2."""
        stiffness = np.empty(self.n_entries)
        return (self.chosen, *self._run(_evaluate_chunk, strengths, stiffness), stiffness)

    def product(self, stiffness, values):
        """Return F' diag(stiffness) F values."""
        return self._run(_product_chunk, values, stiffness)[0]

    def shared_stiffness(self, stiffness):
        """For each position, the entry of F' diag(stiffness) F against one below it, and against one tied with it."""
        arrays = stiffness.copy(), stiffness.copy()
        cdef double[::1] above = arrays[0], among = arrays[1]
        cdef Py_ssize_t k
        for k in range(self.job.n_ballots):
            _spread(&self.job, k, &above[0] + self.job.starts[k], False)
            _spread(&self.job, k, &among[0] + self.job.starts[k], True)
        return arrays


def last_places(const int64_t[::1] starts, const int32_t[::1] levels, const double[::1] counts, Py_ssize_t n_unranked):
    """Return where each ballot's choices end, and the counts, with those of ballots that are one tie reduced.

    A ballot shorter than ``n_unranked`` has candidates below it.
    """
    arrays = np.empty(counts.shape[0], np.int64), np.array(counts)
    cdef int64_t[::1] ends = arrays[0]
    cdef double[::1] reduced = arrays[1]
    cdef Py_ssize_t k, at, length
    for k in range(counts.shape[0]):
        ends[k], length = starts[k + 1], starts[k + 1] - starts[k]
        if length > 0 and length >= n_unranked:
            at = starts[k + 1] - 1
            while at > starts[k] and levels[at - 1] == levels[at]:
                at -= 1
            if at > starts[k]:
                ends[k] = at
            else:
                reduced[k] *= (length - 1.0) / length
    return arrays


def chain(const int64_t[::1] starts, const int64_t[::1] ends, const int32_t[::1] choices, const int32_t[::1] levels,
          const double[::1] counts):
    """Return arcs and their counts: to each candidate from the latest choice before it, and back if that was a tie."""
    cdef Py_ssize_t k, at, size = 0
    arrays = [np.empty(2 * choices.shape[0], kind) for kind in (np.int32, np.int32, np.float64)]
    cdef int32_t[::1] tails = arrays[0], heads = arrays[1]
    cdef double[::1] weights = arrays[2]
    for k in range(counts.shape[0]):
        if counts[k] > 0:
            for at in range(starts[k] + 1, starts[k + 1]):
                tails[size], heads[size], weights[size] = choices[min(at, ends[k]) - 1], choices[at], counts[k]
                size += 1
                if at < ends[k] and levels[at] == levels[at - 1]:
                    tails[size], heads[size], weights[size] = choices[at], choices[at - 1], counts[k]
                    size += 1
    return [array[:size] for array in arrays]
