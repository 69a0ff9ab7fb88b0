from sinkrank.graph.assignment._workspace cimport Workspace


cdef int run_first_phase(Workspace* ws, double* epsilon) except -1 nogil
cdef int run_phase(Workspace* ws, double epsilon) except -1 nogil
cdef void release_loose(Workspace* ws, double tolerance) noexcept nogil
