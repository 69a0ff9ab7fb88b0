from libc.stdint cimport int32_t, int64_t, uint64_t


cdef struct Graph:  # node i has arcs to indices[begins[i]:ends[i]]
    Py_ssize_t n, n_arcs
    const int64_t* begins
    const int64_t* ends
    const int32_t* indices


cdef struct Frame:
    int32_t node
    int32_t rank      # the node's place among the open nodes
    int32_t low       # the least rank that its subtree is known to reach
    int32_t n_untried


cdef bint is_everything(const uint64_t* members, Py_ssize_t n, Py_ssize_t* n_full) noexcept nogil
cdef bint arcs_mostly_rise(Graph graph, double quantile) noexcept nogil
cdef int find_core(Graph graph, Frame* path, uint64_t* core, uint64_t* reached, uint64_t* spare) except -1 nogil
