from libc.stdint cimport int32_t

from sinkrank.graph._adjacency cimport Lists


cdef int karp_sipser(Lists row_lists, Lists col_lists, int32_t* row_mates, int32_t* col_mates, int32_t* row_queue,
                     int32_t* col_queue) except -1
