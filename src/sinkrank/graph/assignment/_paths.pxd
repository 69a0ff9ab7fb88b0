from sinkrank.graph.assignment._workspace cimport Workspace


cdef void use_whole_rows(Workspace* ws) noexcept nogil
cdef void use_lists(Workspace* ws) noexcept nogil
cdef int augment_all(Workspace* ws, double budget) except -1 nogil
cdef int assign_dummies(Workspace* ws) except -1 nogil
