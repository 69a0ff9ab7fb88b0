from sinkrank.graph.assignment._workspace cimport Market


cdef void bid_exactly(Market* market) noexcept nogil
cdef int run_auction(Market* market, double step, Py_ssize_t n_stragglers) except -1 nogil
