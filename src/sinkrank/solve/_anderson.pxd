cdef class Anderson:
    cdef Py_ssize_t n, depth, n_pairs, n_seen
    cdef double norm
    cdef double[:, ::1] vectors, change_of_f, change_of_image, gram, cholesky, small

    cdef void forget(self) noexcept nogil
    cdef void propose(self, double* x, const double* image, bint is_valid) noexcept nogil
    cdef void remember(self, const double* f) noexcept nogil
    cdef void fit(self, Py_ssize_t m) noexcept nogil
