from libc.stdint cimport int32_t


cdef enum Kind:
    FLOAT64, INT32, INT64, INTP, UINT8, UINT64


cdef object new_array(shape, Kind kind)
cdef void* elements(array, Py_ssize_t item_size) except NULL


cdef inline double* doubles(array) except NULL:
    return <double*>elements(array, sizeof(double))


cdef inline int32_t* int32s(array) except NULL:
    return <int32_t*>elements(array, sizeof(int32_t))


cdef inline Py_ssize_t chunks_for(Py_ssize_t n_elements, Py_ssize_t most) noexcept:
    """How many chunks to split one pass into, so that a short pass does not pay for many."""
    return min(1 + n_elements // 8192, most)
