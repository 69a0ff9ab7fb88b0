from sinkrank.graph.assignment._workspace cimport Market


cdef int poll(Market* market) except -1 nogil
cdef void prepare_dense(Market* market) noexcept nogil
cdef void prepare_listed(Market* market) noexcept nogil
cdef int augment(Market* market) except -1 nogil
cdef int settle_spares(Market* market) except -1 nogil
