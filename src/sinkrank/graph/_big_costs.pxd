from sinkrank.graph._market cimport Market


cdef int refine(Market* market) except -1 nogil
