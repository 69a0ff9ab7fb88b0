"""The row sums of a square sparse matrix without its diagonal, which need be neither copied nor subtracted."""

import numpy as np

from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix._native cimport parallel, two_sum
from sinkrank.matrix.products._operator cimport MAX_CHUNKS, Split, split_rows


cdef struct RowSums:
    const int64_t* indptr
    const int32_t* indices
    const double* data
    double* sums
    double* diagonal
    Split split
    double least[MAX_CHUNKS]


cdef void _sum_rows(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef RowSums* job = <RowSums*>context
    cdef Py_ssize_t i
    cdef int64_t k
    cdef double total, lost, diagonal, least = INFINITY
    for i in range(job.split.bounds[chunk], job.split.bounds[chunk + 1]):
        total = lost = diagonal = 0
        for k in range(job.indptr[i], job.indptr[i + 1]):
            if job.indices[k] == i:
                diagonal = job.data[k]
            else:
                total, least = two_sum(total, job.data[k], &lost), min(least, job.data[k])
        job.sums[i], job.diagonal[i] = total + lost if total < INFINITY else total, diagonal
    job.least[chunk] = least


def sparse_sums(matrix):
    """Return each row's sum off the diagonal, correctly rounded or nearly; the diagonal; and the least other entry."""
    cdef const int64_t[::1] indptr = matrix.indptr
    cdef const int32_t[::1] indices = matrix.indices
    cdef const double[::1] data = matrix.data
    cdef Py_ssize_t chunk, n = indptr.shape[0] - 1, size = indices.shape[0]
    if size == 0:
        return np.zeros(n), np.zeros(n), INFINITY
    arrays = np.empty(n), np.empty(n)
    cdef double[::1] sums = arrays[0], diagonal = arrays[1]
    cdef RowSums job
    job.indptr, job.indices, job.data = &indptr[0], &indices[0], &data[0]
    job.sums, job.diagonal = &sums[0], &diagonal[0]
    with nogil:
        split_rows(&job.split, job.indptr, n, size, 0, size + 3.0 * n)
        parallel(_sum_rows, &job, job.split.n_chunks, job.split.nanoseconds)
    return arrays[0], arrays[1], min([job.least[chunk] for chunk in range(job.split.n_chunks)])
