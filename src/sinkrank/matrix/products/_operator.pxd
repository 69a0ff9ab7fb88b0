from libc.stdint cimport int64_t

from sinkrank.matrix.products._arranging cimport Arranged, SparseRows
from sinkrank.matrix.products._dense cimport DenseRows, Sweep

cdef enum:
    MAX_CHUNKS = 32
    FEW = 128  # numbers of scratch space that are not worth an allocation


cdef struct Split:
    # Rows divided into chunks. Each chunk adds into its own copy of an output, so no thread count shows in a sum.
    Py_ssize_t n_chunks
    Py_ssize_t bounds[MAX_CHUNKS + 1]
    double nanoseconds


cdef void split_rows(Split* split, const int64_t* indptr, Py_ssize_t n_rows, Py_ssize_t n_entries,
                     Py_ssize_t output_size, double nanoseconds) noexcept nogil
cdef double* open_records(double* copies, Py_ssize_t chunk, const double* x, Py_ssize_t n, int width) noexcept nogil
cdef void add_records(const Split* split, const double* fields, Py_ssize_t n, int width, double* out) noexcept nogil
cdef double total(const double* x, Py_ssize_t n) noexcept nogil


cdef class Operator:
    cdef readonly Py_ssize_t n_rows, n_cols, n_entries
    cdef readonly double smallest, error
    cdef double constant, diagonal, power
    cdef DenseRows rows
    cdef bint is_dense, is_backwards, has_failed
    cdef SparseRows sparse
    cdef Arranged arranged  # None until ``prepare_for_many_passes``
    cdef Split by_rows, by_copies
    cdef int width
    cdef double* copies
    cdef double few_copies[FEW]
    cdef list arrays  # the matrix, and then any scratch space

    cdef int prepare_for_many_passes(self) except -1
    cdef void sweep(self, const double* x, double* row_out, const double* targets, double* u,
                    double* col_out) noexcept nogil
    cdef void symmetric_product(self, const double* x, double* out) noexcept nogil
    cdef void squares_by_column(self, const double* u, double* out) noexcept nogil
    cdef int aim(self, double allowed, double passes_left) except -1 nogil
    cdef Sweep job_for(self, const double* x, double* row_out, const double* targets, double* u,
                       double* col_out) noexcept nogil
    cdef void run(self, Sweep* job, DenseRows* dense) noexcept nogil
