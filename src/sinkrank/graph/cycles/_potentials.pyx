"""Single passes over a sparse graph with biases x, under which an arc from i to j weighs weight + x[j] - x[i].

They complete a solution (an eigenvector, biases across components) or prepare the next problem (a quotient graph).
Biases are *feasible* at a level if no arc then weighs more than the level. Every graph here has an arc.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t

from sinkrank.graph._adjacency cimport POLL_MASK, borrow
from sinkrank.graph.cycles._digraph cimport Digraph, Heap, digraph_of, empty_heap, set_key, sort_by_label
from sinkrank.matrix._arrays cimport FLOAT64, INTP, doubles, elements, int32s, new_array
from sinkrank.matrix._native cimport check_signals, prefetch


def weights_along(graph, const int32_t[::1] cycle):
    """Return the weight of the arc from each node of a cycle to the next."""
    cdef Digraph arcs = digraph_of(graph)
    cdef double[::1] weights = np.empty(cycle.shape[0])
    cdef Py_ssize_t step
    cdef int64_t k
    cdef int32_t head
    with nogil:
        for step in range(cycle.shape[0]):
            k = arcs.start[cycle[step]]
            head = cycle[step + 1 if step + 1 < cycle.shape[0] else 0]
            while arcs.other[k] != head:
                k += 1
            weights[step] = arcs.weight[k]
    return weights.base


def eigenvector(reverse, const int32_t[::1] cycle, double mean, const double[::1] feasible):
    """Lower feasible biases, off a cycle of greatest mean, until every node has a tight path to it.

    This is Dijkstra's search along the slacks of the arcs. ``reverse`` is the transpose of a strongly connected graph.
    """
    cdef list memory = []
    cdef Digraph arcs = digraph_of(reverse)
    cdef Heap heap = empty_heap(memory, arcs.n)
    cdef double[::1] x = np.full(arcs.n, -INFINITY)
    cdef double[::1] to_beat = np.full(arcs.n, -INFINITY)  # x so far, or +inf once it is final
    cdef Py_ssize_t step
    cdef int32_t i, j
    cdef int64_t k
    cdef double offer
    with nogil:
        for step in range(cycle.shape[0]):
            x[cycle[step]] = feasible[cycle[step]]
            to_beat[cycle[step]] = INFINITY
        for step in range(arcs.n):
            if step < cycle.shape[0]:
                j = cycle[step]
            else:
                j = heap.items[0].node
                set_key(&heap, j, -INFINITY)
                x[j], to_beat[j] = to_beat[j], INFINITY
                prefetch(&arcs.start[heap.items[0].node])
            for k in range(arcs.start[j], arcs.start[j + 1]):
                i = arcs.other[k]
                offer = (arcs.weight[k] - mean) + x[j]
                if offer > to_beat[i]:
                    to_beat[i] = offer
                    set_key(&heap, i, offer - feasible[i])
            if step & POLL_MASK == POLL_MASK:
                check_signals()
    return x.base


def from_lowest_node(cycle, biases):
    """Return the cycle from its lowest node, how far each node lies below that one, and the farthest either way."""
    cdef Py_ssize_t k, first = 0, length = len(cycle), n = len(biases)
    turned = new_array(length, INTP)
    depths = new_array(n, FLOAT64)
    cdef const int32_t* nodes = int32s(cycle)
    cdef Py_ssize_t* out_nodes = <Py_ssize_t*>elements(turned, sizeof(Py_ssize_t))
    cdef const double* x = doubles(biases)
    cdef double* out_depths = doubles(depths)
    cdef double farthest = 0
    for k in range(length):
        first = k if nodes[k] < nodes[first] else first
    for k in range(length):
        out_nodes[k] = nodes[first + k if first + k < length else first + k - length]
    for k in range(n):
        out_depths[k] = x[nodes[first]] - x[k]
        farthest = max(farthest, fabs(out_depths[k]))  # lifting a component to clear its deep nodes raises the rest
    return turned, depths, farthest


def lift_components(graph, components, Py_ssize_t n_components, double level, biases):
    """Raise each component as little as will make biases that are feasible within components feasible between them."""
    cdef const int32_t* labels = int32s(components)
    cdef double* x = doubles(biases)
    cdef list memory = []
    cdef Digraph arcs = digraph_of(graph)
    cdef int32_t* members = <int32_t*>borrow(memory, arcs.n + n_components + 1, sizeof(int32_t))
    cdef int32_t* bounds = members + arcs.n
    cdef Py_ssize_t label, position
    cdef int32_t i
    cdef int64_t k
    cdef double lift
    with nogil:
        sort_by_label(labels, arcs.n, n_components, members, bounds)
        for label in range(n_components - 2, -1, -1):
            lift = 0
            for position in range(bounds[label], bounds[label + 1]):
                i = members[position]
                for k in range(arcs.start[i], arcs.start[i + 1]):
                    if labels[arcs.other[k]] != label:
                        lift = max(lift, (arcs.weight[k] - level) + (x[arcs.other[k]] - x[i]))
            for position in range(bounds[label], bounds[label + 1]):
                x[members[position]] += lift


def quotient(graph, const int32_t[::1] labels, Py_ssize_t n_groups, const double[::1] x):
    """Return the tails, heads and weights under x of the heaviest arcs from each group to each other group."""
    cdef list memory = []
    cdef Digraph arcs = digraph_of(graph)
    cdef int32_t* members = <int32_t*>borrow(memory, arcs.n + n_groups + 1, sizeof(int32_t))
    cdef int32_t* bounds = members + arcs.n
    cdef int64_t[::1] latest = np.full(n_groups, -1, np.int64)  # the last arc written to each group
    cdef int32_t[::1] tails = np.empty(graph.size, np.int32), heads = np.empty(graph.size, np.int32)
    cdef double[::1] weights = np.empty(graph.size)
    cdef Py_ssize_t position
    cdef int32_t i, tail, head
    cdef int64_t k, first, count = 0
    cdef double weight
    with nogil:
        sort_by_label(&labels[0], arcs.n, n_groups, members, bounds)
        for tail in range(n_groups):
            first = count
            for position in range(bounds[tail], bounds[tail + 1]):
                i = members[position]
                for k in range(arcs.start[i], arcs.start[i + 1]):
                    head = labels[arcs.other[k]]
                    weight = arcs.weight[k] + (x[arcs.other[k]] - x[i])
                    if latest[head] >= first:
                        weights[latest[head]] = max(weights[latest[head]], weight)
                    elif head != tail:
                        tails[count] = tail
                        heads[count] = head
                        weights[count] = weight
                        latest[head] = count
                        count += 1
    return tails.base[:count], heads.base[:count], weights.base[:count]


def product(graph, const double[::1] x, double[::1] out):
    """Set out[i] to the greatest weight + x[j] over the arcs from i."""
    cdef Digraph arcs = digraph_of(graph)
    cdef Py_ssize_t i
    cdef int64_t k
    cdef double best
    with nogil:
        for i in range(arcs.n):
            best = -INFINITY
            for k in range(arcs.start[i], arcs.start[i + 1]):
                best = max(best, arcs.weight[k] + x[arcs.other[k]])
            out[i] = best


def arcs_within(graph, const int32_t[::1] labels):
    """Return the CSR arrays of the arcs whose ends have the same label."""
    cdef Digraph arcs = digraph_of(graph)
    cdef int64_t[::1] indptr = np.zeros(arcs.n + 1, np.int64)
    cdef int32_t[::1] indices = np.empty(graph.size, np.int32)
    cdef double[::1] data = np.empty(graph.size)
    cdef Py_ssize_t i
    cdef int64_t k, count = 0
    with nogil:
        for i in range(arcs.n):
            for k in range(arcs.start[i], arcs.start[i + 1]):
                indices[count] = arcs.other[k]
                data[count] = arcs.weight[k]
                count += labels[arcs.other[k]] == labels[i]
            indptr[i + 1] = count
    return indptr.base, indices.base[:count], data.base[:count]
