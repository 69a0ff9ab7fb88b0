from sinkrank.graph.assignment._workspace cimport Workspace


cdef double find_minima(Workspace* ws, double ceiling, bint reduces_columns) noexcept nogil
cdef void reduce(Workspace* ws) noexcept nogil
cdef bint assign_zeros_in_rows(Workspace* ws) noexcept nogil
cdef void assign_zeros_in_lists(Workspace* ws) noexcept nogil
cdef void order_free_rows(Workspace* ws) noexcept nogil
cdef void reduce_augmenting(Workspace* ws) noexcept nogil
