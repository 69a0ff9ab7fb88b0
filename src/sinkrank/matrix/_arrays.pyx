"""Making arrays and reaching into them, for kernels whose work can cost less than one memoryview.

This is the only module that uses NumPy's C interface.
"""

cimport numpy as cnp

cnp.import_array()

cdef int[6] TYPE_NUMBERS = [cnp.NPY_FLOAT64, cnp.NPY_INT32, cnp.NPY_INT64, cnp.NPY_INTP, cnp.NPY_UINT8, cnp.NPY_UINT64]


cdef object new_array(Py_ssize_t n, Kind kind):
    """An array that is not filled in."""
    return cnp.PyArray_SimpleNew(1, <cnp.npy_intp*>&n, TYPE_NUMBERS[<int>kind])


cdef object new_table(Py_ssize_t n_rows, Py_ssize_t n_cols, Kind kind):
    cdef cnp.npy_intp[2] shape = [n_rows, n_cols]
    return cnp.PyArray_SimpleNew(2, shape, TYPE_NUMBERS[<int>kind])


cdef void* elements(array, Py_ssize_t item_size) except NULL:
    """Where a C-ordered array begins, even if it is empty. The caller keeps the array alive."""
    cdef cnp.ndarray checked = <cnp.ndarray?>array
    if not cnp.PyArray_IS_C_CONTIGUOUS(checked) or cnp.PyArray_ITEMSIZE(checked) != item_size:
        raise TypeError(f"expected contiguous items of {item_size} bytes, not {checked.dtype} at {array.strides}")
    return cnp.PyArray_DATA(checked)


cdef Grid grid_of(array) noexcept:
    """Describe a plain array of aligned native floats. Anything else gets no axes."""
    cdef Grid grid = Grid(NULL, NULL, NULL, 0, 0, False)
    cdef cnp.ndarray plain = <cnp.ndarray>array
    if (cnp.PyArray_CheckExact(array) and cnp.PyArray_ISBEHAVED_RO(plain)
            and cnp.PyArray_TYPE(plain) in (cnp.NPY_FLOAT64, cnp.NPY_FLOAT32)):
        grid.entries, grid.n_axes = cnp.PyArray_BYTES(plain), cnp.PyArray_NDIM(plain)
        grid.shape, grid.strides = <Py_ssize_t*>cnp.PyArray_DIMS(plain), <Py_ssize_t*>cnp.PyArray_STRIDES(plain)
        grid.item_size, grid.is_c_ordered = cnp.PyArray_ITEMSIZE(plain), cnp.PyArray_IS_C_CONTIGUOUS(plain)
    return grid


cdef object widened(array, Py_ssize_t most):
    """A float64 copy of a plain array of at most so many integers, truth values or float32. Otherwise None."""
    cdef cnp.ndarray plain = <cnp.ndarray>array
    if not cnp.PyArray_CheckExact(array) or cnp.PyArray_SIZE(plain) > most:
        return None
    if cnp.PyArray_ISINTEGER(plain) or cnp.PyArray_TYPE(plain) in (cnp.NPY_BOOL, cnp.NPY_FLOAT32):
        return cnp.PyArray_Cast(plain, cnp.NPY_FLOAT64)
    return None
