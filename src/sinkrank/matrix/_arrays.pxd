from libc.stdint cimport int32_t


cdef enum Kind:
    FLOAT64, INT32, INT64, INTP, UINT8, UINT64


cdef struct Grid:
    const char* entries
    const Py_ssize_t* shape
    const Py_ssize_t* strides  # in bytes
    int n_axes, item_size
    bint is_c_ordered


cdef object new_array(Py_ssize_t n, Kind kind)
cdef object new_table(Py_ssize_t n_rows, Py_ssize_t n_cols, Kind kind)
cdef void* elements(array, Py_ssize_t item_size) except NULL
cdef Grid grid_of(array) noexcept
cdef object widened(array, Py_ssize_t most)


cdef inline double* doubles(array) except NULL:
    return <double*>elements(array, sizeof(double))


cdef inline int32_t* int32s(array) except NULL:
    return <int32_t*>elements(array, sizeof(int32_t))


cdef inline Py_ssize_t chunks_for(Py_ssize_t n_elements, Py_ssize_t most) noexcept:
    """How many chunks to split one pass into, so that a short pass does not pay for many."""
    return min(1 + n_elements // 8192, most)
