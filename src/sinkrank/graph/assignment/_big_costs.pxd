from sinkrank.graph.assignment._workspace cimport Workspace


cdef int solve_unswamped(Workspace* ws, bint maximize) except -1 nogil
