"""Making NumPy arrays and reaching their elements, for kernels whose work can cost less than a few memoryviews."""

import numpy as np

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer

cdef object empty = np.empty
cdef tuple dtypes = tuple(map(np.dtype, (np.float64, np.int32, np.int64, np.intp, np.uint8, np.uint64)))


cdef object new_array(shape, Kind kind):
    """An array that is not filled in."""
    return empty(shape) if kind == FLOAT64 else empty(shape, dtypes[kind])


cdef void* elements(array, Py_ssize_t item_size) except NULL:
    """Where a C-ordered array begins, even if it is empty. The caller keeps the array alive."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* address = view.buf
    cdef Py_ssize_t actual_size = view.itemsize
    PyBuffer_Release(&view)
    if actual_size != item_size:
        raise TypeError(f"expected items of {item_size} bytes, not {actual_size}")
    return address
