from libc.math cimport exp, log
from libc.stddef cimport ptrdiff_t

from sinkrank.matrix.products._arranging cimport SparseRows

cdef enum:
    FILLED = 4  # rows that are made at once

# Writes the rows with the given numbers, as floats if they are rough and otherwise as doubles.
ctypedef void (*Fill)(const void* source, const Py_ssize_t* numbers, void** out, bint is_rough) noexcept nogil


cdef struct DenseRows:
    # Rows are read from ``stored``. With a ``fill`` they are made first: in that place, or if it is NULL in passing.
    const char* stored
    Py_ssize_t stride  # in bytes
    bint is_float32
    Fill fill
    const void* source


cdef struct Sweep:
    # One pass: row_out = A x, then u = targets / row_out, then col_out = A' u.
    const double* x
    const double* targets
    double* row_out
    double* u
    double* col_out
    double offset, diagonal  # row_out gains offset + diagonal * x
    double power  # unless this is 1, the targets are logs and u is raised to it
    Py_ssize_t n_cols
    const Py_ssize_t* bounds
    Py_ssize_t order_mask
    double* copies
    # For a dense matrix:
    DenseRows rows
    bint is_uncached, checks
    double* smallest
    # In single precision, the products are those of the changes since an earlier pass, if there are bases.
    bint is_rough
    const float* rough_x
    const double* row_base
    const double* u_base
    # For a sparse one:
    SparseRows sparse


cdef inline void finish_row(const Sweep* job, Py_ssize_t i, double dot) noexcept nogil:
    dot += job.offset
    if job.diagonal != 0:
        dot += job.diagonal * job.x[i]
    job.row_out[i] = dot
    if job.targets != NULL:
        job.u[i] = job.targets[i] / dot if job.power == 1 else softened(job.targets[i], dot, job.power)


cdef inline double softened(double log_target, double product, double power) noexcept nogil:
    """(target / product)**power. What would underflow is too little mass to matter, and is held just above that."""
    return exp(max(power * (log_target - log(max(product, 1e-200))), -460.0))


cdef void dense_chunk(void* context, ptrdiff_t turn) noexcept nogil
cdef void triangle_chunk(void* context, ptrdiff_t chunk) noexcept nogil
