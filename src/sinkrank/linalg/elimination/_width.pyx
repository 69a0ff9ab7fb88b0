"""A quick sign that a graph would be dear to eliminate, for finding an order to make sure is itself dear."""

import numpy as np

from libc.stdint cimport int32_t, int64_t


cdef struct Lists:
    const int64_t* indptr
    const int32_t* indices


cdef struct Visit:
    int32_t level   # or -1 before the visit
    int32_t parent  # or -1 once a second has been seen


cdef Py_ssize_t _search(const Lists* ways, int32_t* root, Visit* visits, int32_t* queue, Py_ssize_t n) noexcept nogil:
    """Search breadth first along both kinds of list. Returns the width, and moves ``root`` to the farthest node."""
    cdef Py_ssize_t i, head = 0, tail = 1, level_size, n_shared, widest = 0
    cdef int32_t node, level = 0
    cdef int64_t k
    cdef int way
    cdef Visit* other
    for i in range(n):
        visits[i].level = -1
    queue[0], visits[root[0]].level = root[0], 0
    while head < tail:
        level, level_size, n_shared = level + 1, tail - head, 0
        for i in range(head, head + level_size):
            node = queue[i]
            for way in range(2):
                for k in range(ways[way].indptr[node], ways[way].indptr[node + 1]):
                    other = visits + ways[way].indices[k]
                    if other.level < 0:
                        other.level, other.parent = level, node
                        queue[tail], tail = ways[way].indices[k], tail + 1
                    elif other.level == level and other.parent != node and other.parent >= 0:
                        other.parent, n_shared = -1, n_shared + 1
        head, widest = head + level_size, max(widest, min(n_shared, level_size))
    root[0] = queue[tail - 1]
    return widest


def separator_width(graph, transposed):
    """Estimate the size of the dense block that eliminating a connected graph with some arcs would end in.

    It is the widest level of a search from a remote node, ignoring direction. Only nodes with several parents count,
    and no more than there are parents, because trees and hubs make wide levels and little fill.
    """
    cdef const int64_t[::1] indptr = graph.indptr, reverse_indptr = transposed.indptr
    cdef const int32_t[::1] indices = graph.indices, reverse_indices = transposed.indices
    cdef Py_ssize_t width, n = indptr.shape[0] - 1
    cdef int32_t[::1] visits = np.empty(2 * n, np.int32), queue = np.empty(n, np.int32)
    cdef int32_t root = 0
    cdef Lists ways[2]
    ways[0], ways[1] = Lists(&indptr[0], &indices[0]), Lists(&reverse_indptr[0], &reverse_indices[0])
    with nogil:
        width = _search(ways, &root, <Visit*>&visits[0], &queue[0], n)
        width = min(width, _search(ways, &root, <Visit*>&visits[0], &queue[0], n))
    return width
