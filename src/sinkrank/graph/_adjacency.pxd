"""What the kernels on patterns share: adjacency lists, sets of nodes as bits, and working memory."""

from cpython.bytes cimport PyBytes_AsString, PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from sinkrank.matrix._arrays cimport UINT8, elements, int32s, new_array

cdef enum:
    NONE = -1
    POLL_MASK = 4095  # a loop looks for Ctrl-C when these bits of its counter are all set


cdef struct Lists:
    Py_ssize_t n
    const int64_t* indptr
    const int32_t* indices


cdef inline Lists lists_of(indptr, indices) except *:
    """Borrow the arrays, which the caller keeps alive."""
    return Lists(len(indptr) - 1, <const int64_t*>elements(indptr, sizeof(int64_t)), int32s(indices))


cdef inline void* borrow(list memory, Py_ssize_t count, Py_ssize_t item_size) except NULL:
    """Uninitialised memory, with one spare item, that lives as long as ``memory``."""
    cdef Py_ssize_t n_bytes = (count + 1) * item_size
    if n_bytes < 1 << 22:
        block = PyBytes_FromStringAndSize(NULL, n_bytes)
        memory.append(block)
        return PyBytes_AsString(block)
    block = new_array(n_bytes, UINT8)  # NumPy asks the system for huge pages
    memory.append(block)
    return elements(block, 1)


cdef inline void* borrow_zeros(list memory, Py_ssize_t count, Py_ssize_t item_size) except NULL:
    return memset(borrow(memory, count, item_size), 0, (count + 1) * item_size)


cdef inline Py_ssize_t words_for(Py_ssize_t n) noexcept nogil:
    return (n + 63) >> 6


cdef inline uint64_t has(const uint64_t* members, size_t node) noexcept nogil:
    return (members[node >> 6] >> (node & 63)) & 1


cdef inline void insert(uint64_t* members, size_t node) noexcept nogil:
    members[node >> 6] |= <uint64_t>1 << (node & 63)


cdef inline void remove(uint64_t* members, size_t node) noexcept nogil:
    members[node >> 6] &= ~(<uint64_t>1 << (node & 63))


cdef inline int32_t leader(int32_t* parent, int32_t node) noexcept nogil:
    """The root of a node in a union-find forest, halving the path to it."""
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


cdef inline int64_t gcd(int64_t a, int64_t b) noexcept nogil:
    while b:
        a, b = b, a % b
    return a
