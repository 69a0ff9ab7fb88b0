from sinkrank.graph.assignment._workspace cimport Market


cdef double survey(Market* market, double ceiling, bint reduces_columns) noexcept nogil
cdef void reduce(Market* market) noexcept nogil
cdef void assign_greedily(Market* market) noexcept nogil
cdef void order_free_rows(Market* market) noexcept nogil
cdef void raise_free_duals(Market* market) noexcept nogil
