"""The pass over games behind each Newton step of Bradley-Terry with effects."""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix._native cimport chunk_start, parallel, rows

cdef enum:
    BLOCK = 512  # games at a time, so that their columns stay within the first cache
    MAX_CHUNKS = 16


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
    const int32_t* a
    const int32_t* b
    const int64_t* places
    const double* results
    const double* weights
    const double* design
    const double* x
    double* sums


cdef void _differentiate(const Pass* job, Py_ssize_t first, Py_ssize_t n, double* flows,
                         double* curvatures) noexcept nogil:
    cdef Py_ssize_t k, e
    cdef double wins, loses
    for k in range(n):
        flows[k] = job.x[job.a[first + k]] - job.x[job.b[first + k]]
    for e in range(job.n_effects):
        rows().add_multiple(flows, job.x[job.n_nodes + e], job.design + e * job.n_games + first, n)
    for k in range(n):
        flows[k] = max(min(flows[k], 700.0), -700.0)
    rows().exp(flows, n, flows)
    for k in range(n):
        loses = 1 / (1 + flows[k])
        wins = flows[k] * loses  # neither chance is one minus the other, so both tails are accurate
        flows[k] = job.weights[first + k] * (job.results[first + k] * loses - (1 - job.results[first + k]) * wins)
        curvatures[k] = job.weights[first + k] * (wins * loses)


cdef void _sum_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pass job = (<Pass*>context)[0]
    cdef double flows[BLOCK]
    cdef double curvatures[BLOCK]
    cdef double weighted[BLOCK]
    cdef Py_ssize_t k, e, f, n, p = job.n_effects
    cdef double* downhill = job.sums + chunk * job.size
    cdef double* corner = downhill + job.n_nodes + p
    cdef double* border = corner + p * p
    cdef double* pairs = border + p * job.n_nodes
    cdef const double* column
    cdef const int32_t* a
    cdef const int32_t* b
    cdef Py_ssize_t first = chunk_start(job.n_games, chunk, job.n_chunks)
    cdef Py_ssize_t end = chunk_start(job.n_games, chunk + 1, job.n_chunks)
    while first < end:
        n, a, b = min(end - first, <Py_ssize_t>BLOCK), job.a + first, job.b + first
        if job.x != NULL:
            _differentiate(&job, first, n, flows, curvatures)
        else:
            for k in range(n):
                flows[k], curvatures[k] = 0, job.weights[first + k]
        for k in range(n):
            pairs[job.places[first + k]] += curvatures[k]
            downhill[a[k]] += flows[k]
            downhill[b[k]] -= flows[k]
        for e in range(p):
            column = job.design + e * job.n_games + first
            for k in range(n):
                weighted[k] = curvatures[k] * column[k]
                border[e * job.n_nodes + a[k]] += weighted[k]
                border[e * job.n_nodes + b[k]] -= weighted[k]
            downhill[job.n_nodes + e] += rows().dot(flows, column, n)
            for f in range(e + 1):
                corner[e * p + f] += rows().dot(weighted, job.design + f * job.n_games + first, n)
        first += n


def derivatives(const int32_t[::1] a, const int32_t[::1] b, const int64_t[::1] places, const double[::1] results,
                const double[::1] weights, const double[:, ::1] design, const double[::1] x, Py_ssize_t n_nodes,
                Py_ssize_t n_pairs):
    """Differentiate the log-likelihood of one game or more at x, which holds the nodes' levels and then the effects.

    Returns the gradient, and minus the Hessian as its weight on each pair, its rows for the effects against the nodes,
    and its corner for the effects. If x is None, ``weights`` are taken as the games' curvatures.
    """
    cdef Py_ssize_t p = design.shape[0], size = (n_nodes + p) * (p + 1) + n_pairs
    cdef Py_ssize_t n_chunks = max(1, min(a.shape[0] * (p + 2) // (8 * size + 20000), <Py_ssize_t>MAX_CHUNKS))
    array = np.zeros((n_chunks, size))
    cdef double[:, ::1] sums = array
    cdef Pass job = Pass(
        a.shape[0], n_nodes, p, n_chunks, size, &a[0], &b[0], &places[0], &results[0], &weights[0], NULL, NULL,
        &sums[0, 0]
    )
    if p:
        job.design = &design[0, 0]
    if x is not None:
        job.x = &x[0]
    with nogil:
        parallel(_sum_chunk, &job, n_chunks, (6.0 + 2 * p) * job.n_games)
    total, end = array.sum(axis=0), size - n_pairs
    corner = total[n_nodes + p:end - p * n_nodes].reshape(p, p)
    border = total[end - p * n_nodes:end].reshape(p, n_nodes)
    return total[:n_nodes + p], total[end:], border, corner + corner.T - np.diag(corner.diagonal())
