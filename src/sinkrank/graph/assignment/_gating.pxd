from sinkrank.graph.assignment._workspace cimport Workspace


cdef int solve_gated(Workspace* ws, bint maximize, double limit) except -1 nogil
