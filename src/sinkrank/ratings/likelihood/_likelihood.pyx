"""The passes over games behind Bradley-Terry with effects, and behind its variances."""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from sinkrank.matrix._native cimport Task, check_signals, chunk_start, parallel, prefetch, rows, scramble

cdef enum:
    BLOCK = 240  # games at a time, so that their columns stay within the first cache
    MAX_CHUNKS = 16
    FEWEST_SHARED = 50_000  # games
    AHEAD = 16  # games
    WORK_BETWEEN_SIGNALS = 20000000


cdef struct Search:
    Py_ssize_t n_games, n_nodes
    const int64_t* indptr
    const int32_t* indices
    const int32_t* a
    const int32_t* b
    int64_t* places


cdef void _locate_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Search job = (<Search*>context)[0]
    cdef Py_ssize_t k
    cdef int64_t place, length, half
    for k in range(chunk_start(job.n_games, chunk, MAX_CHUNKS), chunk_start(job.n_games, chunk + 1, MAX_CHUNKS)):
        if k + 2 * AHEAD < job.n_games:
            prefetch(job.indptr + job.a[k + 2 * AHEAD])
            prefetch(job.indices + job.indptr[job.a[k + AHEAD]])
            prefetch(job.indices + job.indptr[job.a[k + AHEAD] + 1])
        # Only so many columns fit on either side of b, which leaves nothing to search when all pairs have met.
        place = max(job.indptr[job.a[k]], job.indptr[job.a[k] + 1] - (job.n_nodes - job.b[k]))
        length = min(job.indptr[job.a[k] + 1], job.indptr[job.a[k]] + (job.b[k] - job.a[k])) - place
        while length > 1:
            half = length >> 1
            place, length = place + half * (job.indices[place + half] <= job.b[k]), length - half
        job.places[k] = place


def locate(const int64_t[::1] indptr, const int32_t[::1] indices, const int32_t[::1] a, const int32_t[::1] b):
    """The place of each entry (a, b) in a CSR pattern above the diagonal that has them all, and at least one."""
    array = np.empty(a.shape[0], np.int64)
    cdef int64_t[::1] places = array
    cdef Search job = Search(a.shape[0], indptr.shape[0] - 1, &indptr[0], &indices[0], &a[0], &b[0], &places[0])
    with nogil:
        parallel(_locate_chunk, &job, MAX_CHUNKS, 10.0 * job.n_games)
    return array


cdef struct Pass:
    Py_ssize_t n_games, n_nodes, n_effects, n_chunks, size
    Py_ssize_t result_step, weight_step  # 0 where one number stands for all
    const int32_t* a
    const int32_t* b
    const int64_t* places
    const double* results
    const double* weights
    const double* design
    const double* scales
    const double* x
    double* columns  # for each chunk, one block of the scaled design
    double* out


cdef void _load(const Pass* job, Py_ssize_t first, Py_ssize_t n, double* columns) noexcept nogil:
    cdef Py_ssize_t k, e
    cdef const double* column
    cdef double scale
    for e in range(job.n_effects):
        column, scale = job.design + e * job.n_games + first, job.scales[e]
        for k in range(n):
            columns[e * BLOCK + k] = scale * column[k]


cdef void _predict(const Pass* job, Py_ssize_t first, Py_ssize_t n, const double* columns, double* residuals,
                   double* variances) noexcept nogil:
    """Each result less its expected value at x, and the variance that a game without draws would have."""
    cdef Py_ssize_t k, e
    cdef double wins, loses, result
    cdef double odds[BLOCK]
    for k in range(n):
        odds[k] = job.x[job.a[first + k]] - job.x[job.b[first + k]]
        residuals[k] = job.results[(first + k) * job.result_step]
    for e in range(job.n_effects):
        rows().add_multiple(odds, job.x[job.n_nodes + e], columns + e * BLOCK, n)
    for k in range(n):
        odds[k] = max(min(odds[k], 700.0), -700.0)
    rows().exp(odds, n, odds)
    for k in range(n):
        result, loses = residuals[k], 1 / (1 + odds[k])
        wins = odds[k] * loses  # neither chance is one minus the other, so both tails are accurate
        residuals[k], variances[k] = result * loses - (1 - result) * wins, wins * loses


cdef void _sum_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pass job = (<Pass*>context)[0]
    cdef double flows[BLOCK]
    cdef double curvatures[BLOCK]
    cdef double weighted[BLOCK]
    cdef Py_ssize_t k, e, f, n, p = job.n_effects
    cdef double* columns = job.columns + chunk * p * BLOCK
    cdef double* negative_gradient = <double*>memset(job.out + chunk * job.size, 0, job.size * sizeof(double))
    cdef double* corner = negative_gradient + job.n_nodes + p
    cdef double* border = corner + p * p
    cdef double* pairs = border + p * job.n_nodes
    cdef double* row
    cdef double weight, value
    cdef const int32_t* a
    cdef const int32_t* b
    cdef Py_ssize_t first = chunk_start(job.n_games, chunk, job.n_chunks)
    cdef Py_ssize_t end = chunk_start(job.n_games, chunk + 1, job.n_chunks)
    while first < end:
        n, a, b = min(end - first, <Py_ssize_t>BLOCK), job.a + first, job.b + first
        _load(&job, first, n, columns)
        if job.x != NULL:
            _predict(&job, first, n, columns, flows, curvatures)
        else:
            for k in range(n):
                flows[k], curvatures[k] = 0, 1
        for k in range(n):
            weight = job.weights[(first + k) * job.weight_step]
            flows[k] = value = weight * flows[k]
            curvatures[k] = weight = weight * curvatures[k]
            prefetch(pairs + job.places[min(first + k + BLOCK, end - 1)])
            pairs[job.places[first + k]] += weight
            negative_gradient[a[k]] += value
            negative_gradient[b[k]] -= value
        for e in range(p):
            row = border + e * job.n_nodes
            for k in range(n):
                weighted[k] = value = curvatures[k] * columns[e * BLOCK + k]
                row[a[k]] += value
                row[b[k]] -= value
            negative_gradient[job.n_nodes + e] += rows().dot(flows, columns + e * BLOCK, n)
            for f in range(e + 1):
                corner[e * p + f] += rows().dot(weighted, columns + f * BLOCK, n)
        first += n


cdef class Regression:
    """One game or more, each with a vector z: 1 at node a, -1 at node b, and then its ``design`` times ``scales``.

    A point x holds the nodes' levels and then the effects. The results, or the weights, may be one number for all.
    """

    cdef Pass games
    cdef object owners

    def __init__(self, const int32_t[::1] a, const int32_t[::1] b, const double[::1] results,
                 const double[:, ::1] design, const double[::1] scales, Py_ssize_t n_nodes):
        self.owners = a, b, results, design, scales
        self.games.n_games, self.games.n_nodes, self.games.n_effects = a.shape[0], n_nodes, design.shape[0]
        self.games.a, self.games.b, self.games.results = &a[0], &b[0], &results[0]
        self.games.result_step = results.shape[0] > 1
        if design.shape[0]:
            self.games.design, self.games.scales = &design[0, 0], &scales[0]

    cdef int _run(self, Task task, Pass* job, const double[::1] weights, const double[::1] x,
                  double[::1] out) except -1:
        cdef double[::1] columns = np.empty(job.n_chunks * job.n_effects * BLOCK + 1)
        job.weights, job.weight_step, job.columns, job.out = &weights[0], weights.shape[0] > 1, &columns[0], &out[0]
        if x is not None:
            job.x = &x[0]
        with nogil:
            parallel(task, job, job.n_chunks, (6.0 + 2 * job.n_effects) * job.n_games)
        return 0

    def derivatives(self, weights, x, const int64_t[::1] places, Py_ssize_t n_pairs):
        """Differentiate the log-likelihood at x or, if x is None, take ``weights`` as the games' curvatures.

        Returns the gradient, and minus the Hessian as its weight on each pair, its rows for the effects against the
        nodes, and its corner for the effects. ``places`` holds each game's pair.
        """
        cdef Pass job = self.games
        cdef Py_ssize_t p = job.n_effects, n_nodes = job.n_nodes
        job.places, job.size = &places[0], (n_nodes + p) * (p + 1) + n_pairs
        # Each chunk has its own sums. A second is worth them even where few games share a pair.
        job.n_chunks = min(job.n_games * (p + 2) // (8 * job.size + 20000), <Py_ssize_t>MAX_CHUNKS)
        job.n_chunks = max(job.n_chunks, 2 if job.n_games > FEWEST_SHARED else 1)
        sums = np.empty((job.n_chunks, job.size))
        self._run(_sum_chunk, &job, weights, x, sums.ravel())
        total, end = sums[0], job.size - n_pairs
        for part in sums[1:]:
            total += part
        corner = total[n_nodes + p:end - p * n_nodes].reshape(p, p)
        border = total[end - p * n_nodes:end].reshape(p, n_nodes)
        return total[:n_nodes + p], total[end:], border, corner + corner.T - np.diag(corner.diagonal())

    def random_total(self, const double[::1] sizes, uint64_t key):
        """The sum over games of z times its size, with signs that the key decides."""
        cdef Pass job = self.games
        array = np.zeros(job.n_nodes + job.n_effects)
        cdef double[::1] total = array
        cdef Py_ssize_t k, e
        cdef uint64_t signs = 0
        cdef double value
        with nogil:
            for k in range(job.n_games):
                signs = signs >> 1 if k & 63 else scramble(key + k)
                value = sizes[k] * (2 * <int>(signs & 1) - 1)
                total[job.a[k]] += value
                total[job.b[k]] -= value
                for e in range(job.n_effects):
                    total[job.n_nodes + e] += value * (job.scales[e] * job.design[e * job.n_games + k])
        return array


def upper_gram(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] data, Py_ssize_t n_cols):
    """The upper triangle of S'S, for a CSR matrix S whose columns increase along each row."""
    array = np.zeros((n_cols, n_cols))
    cdef double[:, ::1] gram = array
    cdef Py_ssize_t row, one, other, end, work = 0
    cdef double* out
    cdef double value
    with nogil:
        for row in range(indptr.shape[0] - 1):
            end = indptr[row + 1]
            for one in range(indptr[row], end):
                out, value = &gram[indices[one], 0], data[one]
                for other in range(one, end):
                    out[indices[other]] += value * data[other]
                work += end - one
            if work > WORK_BETWEEN_SIGNALS:
                work = 0
                check_signals()
    return array


cdef struct Slopes:
    const double* outcomes
    const double* leads
    double* flows
    double* curvatures
    Py_ssize_t n


cdef void _slopes_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Slopes job = (<Slopes*>context)[0]
    cdef Py_ssize_t k, count, first = chunk_start(job.n, chunk, MAX_CHUNKS)
    cdef Py_ssize_t end = chunk_start(job.n, chunk + 1, MAX_CHUNKS)
    cdef double odds[BLOCK]
    cdef double wins, loses
    while first < end:
        count = min(end - first, <Py_ssize_t>BLOCK)
        for k in range(count):
            odds[k] = min(job.leads[first + k], 700.0)
        rows().exp(odds, count, odds)
        for k in range(count):
            loses = 1 / (1 + odds[k])
            wins = odds[k] * loses
            job.flows[first + k] = job.outcomes[first + k] * loses - (1 - job.outcomes[first + k]) * wins
            job.curvatures[first + k] = wins * loses
        first += count


def logistic_slopes(const double[::1] outcomes, const double[::1] leads):
    """Return each game's residual, and minus its derivative in the lead. Both are accurate in both tails."""
    arrays = np.empty(leads.shape[0]), np.empty(leads.shape[0])
    cdef double[::1] flows = arrays[0], curvatures = arrays[1]
    cdef Slopes job
    if leads.shape[0]:
        job = Slopes(&outcomes[0], &leads[0], &flows[0], &curvatures[0], leads.shape[0])
        with nogil:
            parallel(_slopes_chunk, &job, MAX_CHUNKS, 3.0 * job.n)
    return arrays
