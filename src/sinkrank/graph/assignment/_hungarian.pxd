from sinkrank.graph.assignment._workspace cimport Workspace


cdef size_t lay_out(Workspace* ws, char* memory, bint is_dense) noexcept nogil
cdef int run_stages(Workspace* ws) except -1 nogil
cdef int solve(Workspace* ws, bint maximize) except -1 nogil
