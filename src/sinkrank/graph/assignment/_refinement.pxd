from sinkrank.graph.assignment._workspace cimport Workspace


cdef int refine_prices(Workspace* ws, double epsilon, double budget) except -1 nogil
