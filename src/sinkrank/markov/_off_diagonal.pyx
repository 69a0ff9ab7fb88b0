"""The row sums of a square sparse matrix without its diagonal, which need be neither copied nor subtracted."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix.products._arranging cimport AHEAD, halves_in
from sinkrank.matrix._native cimport parallel, prefetch, two_sum
from sinkrank.matrix.products._operator cimport MAX_CHUNKS, Split, split_rows

cdef double ROUNDINGS = 3.01 * 2.0**-53  # of an entry, of the unit, and of its multiple


cdef struct RowSums:
    const int64_t* indptr
    const int32_t* indices
    const double* data
    double* sums
    double* diagonal
    double* per_unit  # 1 / the least entry of each row
    Split split
    double least[MAX_CHUNKS]
    bint are_counts[MAX_CHUNKS]


cdef bint _are_multiples(const RowSums* job, Py_ssize_t i, double unit) noexcept nogil:
    """Whether each entry of a row is a small multiple of half the unit, but for rounding."""
    cdef bint do_fit = True
    cdef int64_t k
    cdef double entry
    for k in range(job.indptr[i], job.indptr[i + 1]):
        entry = job.data[k] if job.indices[k] != i else 0
        do_fit &= fabs(<int32_t>halves_in(entry * job.per_unit[i]) * (unit / 2) - entry) <= ROUNDINGS * entry
    return do_fit


cdef void _sum_rows(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef RowSums* job = <RowSums*>context
    cdef Py_ssize_t i
    cdef int64_t k
    cdef double total, lost, diagonal, unit, greatest, least = INFINITY
    cdef bint are_counts = True
    for i in range(job.split.bounds[chunk], job.split.bounds[chunk + 1]):
        total = lost = diagonal = greatest = 0
        unit = INFINITY
        prefetch(job.data + min(job.indptr[i] + AHEAD, job.indptr[job.split.bounds[chunk + 1]]))
        for k in range(job.indptr[i], job.indptr[i + 1]):
            if job.indices[k] == i:
                diagonal = job.data[k]
            else:
                total = two_sum(total, job.data[k], &lost)
                unit, greatest = min(unit, job.data[k]), max(greatest, job.data[k])
        job.sums[i], job.diagonal[i] = total + lost if total < INFINITY else total, diagonal
        least = min(least, unit)
        if are_counts:
            job.per_unit[i] = 1 / unit
            are_counts = 1e-300 < unit < 1e300 and (greatest == unit or _are_multiples(job, i, unit))
    job.least[chunk], job.are_counts[chunk] = least, are_counts


def sparse_sums(matrix):
    """Return each row's sum off the diagonal, correctly rounded or nearly; the diagonal; and the least other entry.

    A walk on a graph has rows of small counts, each over its total. So the fourth result is None, or a factor for each
    row that makes its entries such as ``_arranging`` can pack.
    """
    cdef const int64_t[::1] indptr = matrix.indptr
    cdef const int32_t[::1] indices = matrix.indices
    cdef const double[::1] data = matrix.data
    cdef Py_ssize_t chunk, n = indptr.shape[0] - 1, size = indices.shape[0]
    if size == 0:
        return np.zeros(n), np.zeros(n), INFINITY, None
    arrays = np.empty((3, n))
    cdef double[::1] sums = arrays[0], diagonal = arrays[1], per_unit = arrays[2]
    cdef RowSums job
    job.indptr, job.indices, job.data = &indptr[0], &indices[0], &data[0]
    job.sums, job.diagonal, job.per_unit = &sums[0], &diagonal[0], &per_unit[0]
    with nogil:
        split_rows(&job.split, job.indptr, n, size, 0, size + 3.0 * n)
        parallel(_sum_rows, &job, job.split.n_chunks, job.split.nanoseconds)
    least = min([job.least[chunk] for chunk in range(job.split.n_chunks)])
    are_counts = all([job.are_counts[chunk] for chunk in range(job.split.n_chunks)])
    return arrays[0], arrays[1], least, arrays[2] if are_counts else None
