cdef enum:
    MAX_DEPTH = 48
    MAX_CHUNKS = 16


cdef struct Mixing:
    Py_ssize_t n, n_chunks, n_columns, slot
    double* x
    const double* image
    const double* diagonal  # or NULL
    double* f
    double* move
    double* fallback
    double* change_of_f
    double* change_of_image
    double shrink
    double mixture[MAX_DEPTH]
    double sums[MAX_CHUNKS][MAX_DEPTH + 2]  # of f times each change of f; of f squared; of the newest change squared
    double leaps[MAX_CHUNKS][2]


cdef class Anderson:
    cdef Mixing job
    cdef Py_ssize_t depth, n_pairs
    cdef bint has_point
    cdef double norm
    cdef double projections[MAX_DEPTH]
    cdef double[:, ::1] vectors, gram, cholesky

    cdef void begin(self, const double* diagonal) noexcept nogil
    cdef bint has_leapt(self) noexcept nogil
    cdef void propose(self, double* x, const double* image, bint is_valid) noexcept nogil
    cdef void fit(self) noexcept nogil
