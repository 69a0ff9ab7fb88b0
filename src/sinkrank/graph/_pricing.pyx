# distutils: sources = csrc/vector/maxplus.c
"""Passes over a dense matrix of weights, in which -inf is no arc. Every matrix here is square and has a row."""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix._native cimport check_signals, chunk_start, parallel, target


cdef extern from "vector/maxplus.h" nogil:
    enum:
        CLASSES "SR_CLASSES"

    ctypedef struct MaxPlus "sr_maxplus":
        double (*best_sum)(const double* row, const double* x, ptrdiff_t n) noexcept nogil
        void (*best_sums_by_class)(const double* row, const double* x, ptrdiff_t n, double* sums,
                                   int32_t* columns) noexcept nogil

    const MaxPlus* sr_maxplus_for(int target)


cdef enum:
    CHUNKS = 16
    NONE = -1


cdef struct Pass:
    const double* weights
    Py_ssize_t n
    const double* x
    double* products
    int32_t* offers
    double level
    # Or a level for each pair: the least of gaps[a + 1], ..., gaps[b] for the nodes order[a] and order[b].
    const int32_t* order
    const double* gaps
    double* workspace  # a row for each chunk


cdef void _multiply_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pass* job = <Pass*>context
    cdef const MaxPlus* maxplus = sr_maxplus_for(target())
    cdef Py_ssize_t i
    for i in range(chunk_start(job.n, chunk, CHUNKS), chunk_start(job.n, chunk + 1, CHUNKS)):
        job.products[i] = maxplus.best_sum(job.weights + i * job.n, job.x, job.n)


def product(const double[:, ::1] weights, const double[::1] x, double[::1] out):
    """Set out[i] to the greatest weights[i, j] + x[j]."""
    cdef Pass job
    job.weights, job.n, job.x, job.products = &weights[0, 0], x.shape[0], &x[0], &out[0]
    with nogil:
        parallel(_multiply_chunk, &job, CHUNKS, 0.15 * job.n * job.n)


cdef void offer_row(const Pass* job, Py_ssize_t i, const double* bonus, double threshold) noexcept nogil:
    """Offer the best arc from i in each class of columns, if weight + bonus passes the threshold beyond rounding."""
    cdef const double* row = job.weights + i * job.n
    cdef int32_t* columns = job.offers + i * CLASSES
    cdef double sums[CLASSES]
    cdef int c
    sr_maxplus_for(target()).best_sums_by_class(row, bonus, job.n, sums, columns)
    for c in range(CLASSES):
        if columns[c] != NONE:
            if sums[c] - threshold <= 4 * DBL_EPSILON * (fabs(row[columns[c]]) + fabs(job.x[i]) + fabs(sums[c])):
                columns[c] = NONE


cdef void _price_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pass* job = <Pass*>context
    cdef Py_ssize_t i
    for i in range(chunk_start(job.n, chunk, CHUNKS), chunk_start(job.n, chunk + 1, CHUNKS)):
        offer_row(job, i, job.x, job.x[i] + job.level)


def arcs_above(const double[:, ::1] weights, const double[::1] x, double level):
    """Return a few columns j for each row i, the best among them, where weights[i, j] + x[j] - x[i] > level.

    The unused places hold -1.
    """
    cdef int32_t[:, ::1] offers = np.empty((x.shape[0], CLASSES), np.int32)
    cdef Pass job
    job.weights, job.n, job.x, job.level, job.offers = &weights[0, 0], x.shape[0], &x[0], level, &offers[0, 0]
    with nogil:
        parallel(_price_chunk, &job, CHUNKS, 0.3 * job.n * job.n)
    return offers.base


cdef void _price_pairs_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pass* job = <Pass*>context
    cdef double* bonus = job.workspace + chunk * job.n
    cdef const int32_t* order = job.order
    cdef Py_ssize_t a, b
    cdef double level
    for a in range(chunk_start(job.n, chunk, CHUNKS), chunk_start(job.n, chunk + 1, CHUNKS)):
        bonus[order[a]] = -INFINITY
        level = INFINITY
        for b in range(a + 1, job.n):
            level = min(level, job.gaps[b])
            bonus[order[b]] = job.x[order[b]] - level
        level = INFINITY
        for b in range(a - 1, -1, -1):
            level = min(level, job.gaps[b + 1])
            bonus[order[b]] = job.x[order[b]] - level
        offer_row(job, order[a], bonus, job.x[order[a]])


def arcs_above_bottlenecks(const double[:, ::1] weights, const double[::1] x, const int32_t[::1] order,
                           const double[::1] gaps):
    """Like ``arcs_above``, with the level of each pair of distinct nodes as ``bottlenecks`` describes it."""
    cdef int32_t[:, ::1] offers = np.empty((x.shape[0], CLASSES), np.int32)
    cdef double[:, ::1] workspace = np.empty((CHUNKS, x.shape[0]))
    cdef Pass job
    job.weights, job.n, job.x, job.offers = &weights[0, 0], x.shape[0], &x[0], &offers[0, 0]
    job.order, job.gaps, job.workspace = &order[0], &gaps[0], &workspace[0, 0]
    with nogil:
        parallel(_price_pairs_chunk, &job, CHUNKS, 1.0 * job.n * job.n)
    return offers.base


def bottlenecks(Py_ssize_t n, const int32_t[::1] tails, const int32_t[::1] heads, const double[::1] weights):
    """Join the nodes of a connected graph along arcs of decreasing weight, as Kruskal does. Return order and gaps.

    The nodes order[a] and order[b] come together at the least of gaps[a + 1], ..., gaps[b].
    """
    cdef const int64_t[::1] by_weight = np.argsort(weights).astype(np.int64, copy=False)
    # Each set is a linked list, named after its first node. The shorter list goes behind the longer.
    cdef int32_t[::1] first = np.arange(n, dtype=np.int32), last = np.arange(n, dtype=np.int32)
    cdef int32_t[::1] size = np.ones(n, np.int32), after = np.full(n, NONE, np.int32), order = np.empty(n, np.int32)
    cdef double[::1] gap_before = np.zeros(n), gaps = np.empty(n)
    cdef Py_ssize_t position, k
    cdef int32_t front, back, node
    with nogil:
        for position in range(by_weight.shape[0] - 1, -1, -1):
            k = by_weight[position]
            front, back = first[tails[k]], first[heads[k]]
            if front == back:
                continue
            if size[front] < size[back]:
                front, back = back, front
            after[last[front]], gap_before[back] = back, weights[k]
            last[front] = last[back]
            size[front] += size[back]
            while back != NONE:
                first[back] = front
                back = after[back]
        node = first[0]
        for position in range(n):
            order[position], gaps[position] = node, gap_before[node]
            node = after[node]
    return order.base, gaps.base


def search_tree(const double[:, ::1] weights, bint is_inward):
    """Return each node's parent in a tree of arcs from node 0, or to it. Nodes outside the tree, and 0, have -1."""
    cdef Py_ssize_t n = weights.shape[0], done = 0, found = 1, position
    cdef int32_t[::1] parents = np.full(n, NONE, np.int32)
    cdef int32_t[::1] nodes = np.arange(n, dtype=np.int32)  # those found come first
    cdef int32_t parent, node
    with nogil:
        while done < found < n:
            parent = nodes[done]
            for position in range(found, n):
                node = nodes[position]
                if (weights[node, parent] if is_inward else weights[parent, node]) > -INFINITY:
                    nodes[position] = nodes[found]
                    nodes[found], parents[node] = node, parent
                    found += 1
            done += 1
            check_signals()
    return parents.base


def eigenvector(const double[:, ::1] weights, const int32_t[::1] cycle, double mean, const double[::1] feasible):
    """The dense form of ``_potentials.eigenvector``, which looks at every open node in place of a heap."""
    cdef Py_ssize_t n = weights.shape[0], done, position, nearest
    cdef double[::1] x = np.full(n, -INFINITY)
    cdef int32_t[::1] nodes = np.concatenate([cycle, np.delete(np.arange(n, dtype=np.int32), cycle)])
    cdef int32_t i, j
    cdef double best
    with nogil:
        for done in range(cycle.shape[0]):
            x[cycle[done]] = feasible[cycle[done]]
        for done in range(n - 1):
            j, nearest, best = nodes[done], done + 1, -INFINITY
            for position in range(max(done + 1, cycle.shape[0]), n):
                i = nodes[position]
                x[i] = max(x[i], (weights[i, j] - mean) + x[j])
                if x[i] - feasible[i] > best:
                    nearest, best = position, x[i] - feasible[i]
            if done + 1 >= cycle.shape[0]:
                nodes[done + 1], nodes[nearest] = nodes[nearest], nodes[done + 1]
            check_signals()
    return x.base
