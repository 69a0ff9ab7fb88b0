from libc.stdint cimport int64_t

from sinkrank.graph.assignment._workspace cimport Workspace


cdef int64_t bid_on_packed_rows(Workspace* ws, double epsilon, int64_t n_bids, Py_ssize_t n_carried) except -1 nogil
