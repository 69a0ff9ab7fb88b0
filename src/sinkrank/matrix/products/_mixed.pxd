from sinkrank.matrix.products._dense cimport DenseRows
from sinkrank.matrix._native cimport PANEL
from sinkrank.matrix.products._operator cimport Operator


cdef inline Py_ssize_t padded(Py_ssize_t n_cols) noexcept nogil:
    """Whole panels, and a little more, so that rows never lie a multiple of 4 KB apart and compete for the cache."""
    return -(-n_cols & -PANEL) + 16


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
