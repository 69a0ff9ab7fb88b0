"""What the max-plus kernels share: a view of a ``Sparse`` as a weighted directed graph, and a heap of nodes."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from sinkrank.graph._adjacency cimport Lists, borrow, lists_of
from sinkrank.graph._heap cimport HeapItem, sift_down, sift_up
from sinkrank.matrix._arrays cimport doubles


cdef struct Digraph:
    Py_ssize_t n
    const int64_t* start  # the arcs of node i are start[i] to start[i + 1]
    const int32_t* other  # the node at each arc's other end
    const double* weight


cdef inline Digraph digraph_of(matrix) except *:
    """Borrow the arrays of a square ``Sparse``, which the caller keeps alive."""
    cdef Lists lists = lists_of(matrix.indptr, matrix.indices)
    return Digraph(lists.n, lists.indptr, lists.indices, doubles(matrix.data))


cdef inline void sort_by_label(const int32_t* labels, Py_ssize_t n, Py_ssize_t n_labels, int32_t* members,
                               int32_t* bounds) noexcept nogil:
    """List the nodes with label c, in increasing order, as members[bounds[c]:bounds[c + 1]]."""
    cdef Py_ssize_t i
    for i in range(n_labels + 1):
        bounds[i] = 0
    for i in range(n):
        bounds[labels[i]] += 1
    for i in range(n_labels):
        bounds[i + 1] += bounds[i]
    for i in range(n - 1, -1, -1):
        bounds[labels[i]] -= 1
        members[bounds[labels[i]]] = i


cdef struct Heap:  # keys are stored negated, so that the greatest is at items[0]
    Py_ssize_t size
    HeapItem* items
    int32_t* place  # of each node in items, or -1


cdef inline Heap empty_heap(list memory, Py_ssize_t n) except *:
    cdef void* place = memset(borrow(memory, n, sizeof(int32_t)), 0xFF, n * sizeof(int32_t))
    return Heap(0, <HeapItem*>borrow(memory, n, sizeof(HeapItem)), <int32_t*>place)


cdef inline double top_key(const Heap* heap) noexcept nogil:
    return -heap.items[0].key


cdef inline void set_key(Heap* heap, int32_t node, double key) noexcept nogil:
    """Insert or move a node, or remove it if the key is -inf."""
    cdef HeapItem item = HeapItem(-key, node)
    cdef Py_ssize_t at = heap.place[node]
    if key == -INFINITY:
        if at < 0:
            return
        heap.place[node] = -1
        heap.size -= 1
        if at == heap.size:
            return
        item = heap.items[heap.size]
    elif at < 0:
        at = heap.size
        heap.size += 1
    if at and item.key < heap.items[(at - 1) >> 2].key:
        sift_up(heap.items, heap.place, at, item.key, item.node)
    else:
        sift_down(heap.items, heap.place, heap.size, at, item.key, item.node)
