from libc.stdint cimport int32_t, int64_t


cdef struct Front:
    int32_t first, n_pivots  # the pivots are consecutive in the order of elimination
    int32_t n_others         # the later nodes that they touch
    int32_t parent, n_descendants
    int32_t last_added       # scratch for listing the others
    int64_t others           # where those are listed, in increasing order, and beside that their rows in the parent
    int64_t storage          # where its pivot rows start, followed by the pivot columns of the other rows
    double flops             # of its whole subtree


cdef class Fronts:
    cdef Front* fronts
    cdef readonly Py_ssize_t n_nodes, n_fronts, size, widest
    cdef readonly double flops
    cdef readonly object order
    cdef readonly const int32_t[::1] rank
    cdef const int32_t[::1] front_at
    cdef int32_t[::1] others, rows_in_parent

    cdef int walk_up(self, const int64_t[::1] indptr, const int32_t[::1] indices, bint is_counting) except -1
    cdef void lay_out(self) noexcept
    cdef int64_t place(self, int32_t i, int32_t j) noexcept nogil
    cdef int64_t ground_place(self, int32_t i) noexcept nogil
