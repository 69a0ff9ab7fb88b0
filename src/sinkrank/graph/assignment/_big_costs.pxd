from sinkrank.graph.assignment._workspace cimport Workspace


cdef int reassign_if_swamped(Workspace* ws) except -1 nogil
