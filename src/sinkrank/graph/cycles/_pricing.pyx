# distutils: sources = csrc/vector/maxplus.c
"""Passes over a dense matrix of weights, chiefly pricing: finding the arcs that a solution on a subgraph violates.

If pricing offers no arc, none exceeds its level by more than rounding. -inf is no arc. Every matrix here is square and
has a row.
"""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t

from sinkrank.graph._adjacency cimport NONE
from sinkrank.matrix._native cimport check_signals, chunk_start, parallel, target


cdef extern from "vector/maxplus.h" nogil:
    enum:
        CLASSES "SR_CLASSES"

    ctypedef struct MaxPlus "sr_maxplus":
        double (*best_sum)(const double* row, const double* x, ptrdiff_t n) noexcept nogil
        void (*best_sums_by_class)(const double* row, const double* x, ptrdiff_t n, double* sums,
                                   int32_t* columns) noexcept nogil
        void (*keep_best_sums)(const double* row, const double* x, double shift, double tag, ptrdiff_t n,
                               double* best, double* tags) noexcept nogil
        double (*least_finite)(const double* row, ptrdiff_t n) noexcept nogil

    const MaxPlus* sr_maxplus_for(int target)


cdef enum:
    CHUNKS = 16


def least_finite(const double[::1] values):
    """Return the least value that is not -inf."""
    cdef double least
    with nogil:
        least = sr_maxplus_for(target()).least_finite(&values[0], values.shape[0])
    return least


cdef struct Product:
    const double* weights
    Py_ssize_t n
    const double* x
    double* out


cdef void multiply_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Product* job = <Product*>context
    cdef const MaxPlus* maxplus = sr_maxplus_for(target())
    cdef Py_ssize_t i
    for i in range(chunk_start(job.n, chunk, CHUNKS), chunk_start(job.n, chunk + 1, CHUNKS)):
        job.out[i] = maxplus.best_sum(job.weights + i * job.n, job.x, job.n)


def product(const double[:, ::1] weights, const double[::1] x, double[::1] out):
    """Set out[i] to the greatest weights[i, j] + x[j]."""
    cdef Product job = Product(&weights[0, 0], x.shape[0], &x[0], &out[0])
    with nogil:
        parallel(multiply_chunk, &job, CHUNKS, 0.15 * job.n * job.n)


# Each row offers its best arc in each class of columns, and if asked each column its best in each class of rows.
# A class of rows is one chunk of work.
cdef struct Pricing:
    const double* weights
    Py_ssize_t n
    const double* x
    double level
    # Or NULL. The level between order[a] and order[b] is raised by the least of gaps[a + 1], ..., gaps[b].
    const int32_t* order
    const double* gaps
    bint by_column
    double* workspace  # three rows for each chunk
    int32_t* offers  # n x CLASSES heads, and then n x CLASSES tails


cdef inline bint is_above(double excess, double weight, double bias, double level) noexcept nogil:
    return excess > 4 * DBL_EPSILON * (fabs(weight) + fabs(bias) + fabs(level))


cdef void subtract_bottlenecks(const Pricing* job, Py_ssize_t a, double* bonus) noexcept nogil:
    """Set bonus[j] to x[j] less the level between order[a] and j."""
    cdef const int32_t* order = job.order
    cdef Py_ssize_t b
    cdef double level = INFINITY
    bonus[order[a]] = -INFINITY
    for b in range(a + 1, job.n):
        level = min(level, job.gaps[b])
        bonus[order[b]] = job.x[order[b]] - level
    level = INFINITY
    for b in range(a - 1, -1, -1):
        level = min(level, job.gaps[b + 1])
        bonus[order[b]] = job.x[order[b]] - level


cdef void price_class(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pricing* job = <Pricing*>context
    cdef const MaxPlus* maxplus = sr_maxplus_for(target())
    cdef Py_ssize_t i, j, c, n = job.n, a = chunk
    cdef double* best = job.workspace + 3 * n * chunk
    cdef double* tails = best + n
    cdef const double* bonus = job.x
    cdef const double* row
    cdef int32_t* heads
    cdef double sums[CLASSES]
    cdef double level = job.level if job.level > -INFINITY else 0
    for j in range(n):
        best[j], tails[j] = -INFINITY, NONE
    while a < n:
        i = job.order[a] if job.order else a
        row = job.weights + i * n
        heads = job.offers + i * CLASSES
        if job.order:
            subtract_bottlenecks(job, a, tails + n)
            bonus = tails + n
        maxplus.best_sums_by_class(row, bonus, n, sums, heads)
        for c in range(CLASSES):
            if heads[c] != NONE and not is_above(sums[c] - job.x[i] - job.level, row[heads[c]], job.x[i], level):
                heads[c] = NONE
        if job.by_column:
            maxplus.keep_best_sums(row, bonus, -job.x[i], i, n, best, tails)
        a += CLASSES
    for j in range(n if job.by_column else 0):
        i = <Py_ssize_t>tails[j]
        if i != NONE and not is_above(best[j] - job.level, job.weights[i * n + j], job.x[i], level):
            i = NONE
        job.offers[(n + j) * CLASSES + chunk] = i


def arcs_above(const double[:, ::1] weights, const double[::1] x, double level, bint by_column,
               const int32_t[::1] order=None, const double[::1] gaps=None):
    """Return the tails and heads of a few arcs for each node that, under x, pass the level by more than rounding.

    They include the best from each node, and with ``by_column`` the best to it. With the ``order`` and ``gaps`` of
    ``bottlenecks``, the level between two nodes is raised by their bottleneck, and self-loops are left out.
    """
    cdef Py_ssize_t node, c, count = 0, n = x.shape[0]
    cdef int32_t[:, ::1] offers = np.empty(((1 + by_column) * n, CLASSES), np.int32)
    cdef int32_t[::1] tails = np.empty(offers.shape[0] * CLASSES, np.int32), heads = np.empty_like(tails.base)
    cdef double[::1] workspace = np.empty(3 * n * CLASSES)
    cdef Pricing job = Pricing(&weights[0, 0], n, &x[0], level, NULL, NULL, by_column, &workspace[0], &offers[0, 0])
    if order is not None:
        job.order, job.gaps = &order[0], &gaps[0]
    with nogil:
        parallel(price_class, &job, CLASSES, (1.0 if job.order else 0.3) * n * n)
        for node in range(n):
            for c in range(CLASSES):
                tails[count] = node
                heads[count] = offers[node, c]
                count += heads[count] != NONE
                if by_column:
                    tails[count] = offers[n + node, c]
                    heads[count] = node
                    count += tails[count] != NONE
    return tails.base[:count], heads.base[:count]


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
            front = first[tails[k]]
            back = first[heads[k]]
            if front == back:
                continue
            if size[front] < size[back]:
                front, back = back, front
            after[last[front]] = back
            gap_before[back] = weights[k]
            last[front] = last[back]
            size[front] += size[back]
            while back != NONE:
                first[back] = front
                back = after[back]
        node = first[0]
        for position in range(n):
            order[position] = node
            gaps[position] = gap_before[node]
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
            j = nodes[done]
            nearest = done + 1
            best = -INFINITY
            for position in range(max(done + 1, cycle.shape[0]), n):
                i = nodes[position]
                x[i] = max(x[i], (weights[i, j] - mean) + x[j])
                if x[i] - feasible[i] > best:
                    nearest, best = position, x[i] - feasible[i]
            if done + 1 >= cycle.shape[0]:
                nodes[done + 1], nodes[nearest] = nodes[nearest], nodes[done + 1]
            check_signals()
    return x.base
