"""A heap of nodes with four children to a parent and the least key on top. ``place`` says where each node is."""

from libc.stdint cimport int32_t


cdef struct HeapItem:
    double key
    int32_t node


cdef inline void sift_up(HeapItem* heap, int32_t* place, Py_ssize_t at, double key, int32_t node) noexcept nogil:
    """Put a node at or above position ``at``, whose item is overwritten."""
    cdef Py_ssize_t parent
    while at:
        parent = (at - 1) >> 2
        if heap[parent].key <= key:
            break
        heap[at] = heap[parent]
        place[heap[at].node] = at
        at = parent
    heap[at].key = key
    heap[at].node = node
    place[node] = at


cdef inline void sift_down(HeapItem* heap, int32_t* place, Py_ssize_t size, Py_ssize_t at, double key,
                           int32_t node) noexcept nogil:
    """Put a node at or below position ``at``, whose item is overwritten, in a heap of ``size`` items."""
    cdef Py_ssize_t child, other, first = 4 * at + 1
    while first < size:
        child = first
        if first + 3 < size:  # a tournament without branches, which could not be predicted
            other = first + 2 + (heap[first + 3].key < heap[first + 2].key)
            child += heap[first + 1].key < heap[first].key
            child += (other - child) * (heap[other].key < heap[child].key)
        else:
            for other in range(first + 1, size):
                if heap[other].key < heap[child].key:
                    child = other
        if not heap[child].key < key:
            break
        heap[at] = heap[child]
        place[heap[at].node] = at
        at, first = child, 4 * child + 1
    heap[at].key = key
    heap[at].node = node
    place[node] = at
