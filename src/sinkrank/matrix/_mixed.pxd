from sinkrank.matrix._dense cimport DenseRows
from sinkrank.matrix._operator cimport Operator


cdef class Mixed(Operator):
    cdef DenseRows given, rough_rows
    cdef double allowed, rounding, room
    cdef bint has_row_base, has_col_base
    cdef double[::1] bases
    cdef float[::1] rough_x
    cdef list copies_of_rows

    cdef int keep(self, DenseRows* which) except -1 nogil
    cdef double rough_pass(self, const double* x, double* row_out, const double* targets, double* u, double* col_out,
                           bint has_base) noexcept nogil
