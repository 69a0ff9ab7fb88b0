from libc.stdint cimport int32_t, uint32_t

from sinkrank.graph._adjacency cimport Lists


cdef enum:
    UNREACHABLE = 0x7FFFFFFF  # the label of a column from which no alternating path leads to a free one


cdef struct Matching:
    Lists rows
    Py_ssize_t n_cols
    int32_t* row_mates
    int32_t* col_mates  # with a spare item at the end
    uint32_t* labels  # of the columns, likewise


cdef int push_relabel(Matching* matching, indptr, indices, Py_ssize_t n_rounds) except -1


cdef inline void flip_path(Matching* matching, const int32_t* path, Py_ssize_t last, int32_t col) noexcept nogil:
    """Augment: give the free column to the last row of the path, and each row's old column to the row before it."""
    cdef Py_ssize_t step
    cdef int32_t row, old_col
    for step in range(last, -1, -1):
        row = path[step]
        old_col = matching.row_mates[row]
        matching.row_mates[row] = col
        matching.col_mates[col] = row
        col = old_col
