from libc.stdint cimport int32_t

from sinkrank.graph.assignment._workspace cimport Market


cdef void shortlist(Market* market, Py_ssize_t i, int32_t* found) noexcept nogil
cdef void shortlist_all(Market* market) noexcept nogil
