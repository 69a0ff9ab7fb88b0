from sinkrank.graph.assignment._workspace cimport Market


cdef int refine(Market* market) except -1 nogil
