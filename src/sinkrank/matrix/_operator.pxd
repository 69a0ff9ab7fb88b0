from libc.stdint cimport int32_t, int64_t

cdef enum:
    MAX_CHUNKS = 32


cdef struct Split:
    # Rows divided into chunks. Each chunk adds into its own copy of an output, so no thread count shows in a sum.
    Py_ssize_t n_chunks
    Py_ssize_t bounds[MAX_CHUNKS + 1]
    double nanoseconds


cdef void split_rows(Split* split, const int64_t* indptr, Py_ssize_t n_rows, Py_ssize_t n_entries,
                     Py_ssize_t output_size, double nanoseconds) noexcept nogil
cdef double* chunk_output(Py_ssize_t chunk, double* output, double* copies, Py_ssize_t size) noexcept nogil
cdef void add_copies(const Split* split, double* output, const double* copies, Py_ssize_t size) noexcept nogil
cdef double total(const double* x, Py_ssize_t n) noexcept nogil


cdef class Operator:
    cdef readonly Py_ssize_t n_rows, n_cols, n_entries
    cdef readonly double smallest
    cdef double constant, diagonal
    cdef const char* dense
    cdef bint is_float32, is_backwards
    cdef const int64_t* indptr
    cdef const int32_t* indices
    cdef const double* data
    cdef Split by_rows, by_copies
    cdef double* copies
    cdef object arrays

    cdef void sweep(self, const double* x, double* row_out, const double* targets, double* u,
                    double* col_out) noexcept nogil
