from sinkrank.graph.assignment._workspace cimport Workspace


cdef int solve_by_scaling(Workspace* ws, bint declines_mixed_scales) except -1 nogil
