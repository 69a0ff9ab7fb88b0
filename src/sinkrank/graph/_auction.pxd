from sinkrank.graph._market cimport Market


cdef int run_auction(Market* market, double step) except -1 nogil
