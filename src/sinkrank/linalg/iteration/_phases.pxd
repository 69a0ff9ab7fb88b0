from sinkrank.matrix.products._arranging cimport SparseRows
from sinkrank.matrix._native cimport Task

cdef enum:
    MAX_BLOCKS = 64


cdef struct Blocks:
    SparseRows arcs  # into each node
    Py_ssize_t count, n_lanes, n_phases  # a lane is one block of a phase
    Py_ssize_t n_records  # for the nodes, and then the shadows
    Py_ssize_t bounds[MAX_BLOCKS + 1]


cdef void divide(Blocks* blocks, const SparseRows* arcs, bint is_in_place) noexcept nogil
cdef void sweep(const Blocks* blocks, Task step_block, void* context, double* records, Py_ssize_t width) noexcept nogil
