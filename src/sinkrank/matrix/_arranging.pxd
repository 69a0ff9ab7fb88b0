from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint32_t


cdef struct Arrangement:
    const int64_t* indptr
    const int32_t* indices
    const double* data
    const Py_ssize_t* bounds  # of the chunks of rows
    int32_t* order            # the rows, in the order in which to take them
    uint32_t* words           # their entries in that order, as ``column << 8 | 2 * entry``; or NULL, if not wanted
    bint has_misfit           # an entry that its word does not give back


cdef bint has_uneven_rows(const int64_t* indptr, Py_ssize_t n_rows) noexcept nogil
cdef bint are_small_counts(const double* data, Py_ssize_t n) noexcept nogil
cdef void arrange_chunk(void* arrangement, ptrdiff_t chunk) noexcept nogil
