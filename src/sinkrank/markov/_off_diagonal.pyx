"""Passes over a square matrix that step over its diagonal, so that it need be neither copied nor subtracted."""

import numpy as np

from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from sinkrank.matrix._native cimport GROUP, RowGroups, parallel, rows, two_sum
from sinkrank.matrix._operator cimport MAX_CHUNKS, Split, add_records, split_rows

cdef enum:
    AT_ONCE = GROUP // 2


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


cdef struct Products:
    const double* entries
    const double* x
    const double* u
    double* row_out
    double* copies  # of the column sums, one for each chunk
    Py_ssize_t n
    Split split
    double least[MAX_CHUNKS]


cdef double _multiply_group(const Products* job, const Py_ssize_t* numbers, int count, double* columns) noexcept nogil:
    """Take a few rows, whose numbers increase, through the stretches of columns between their diagonal entries."""
    cdef RowGroups group
    cdef Py_ssize_t first = 0, end
    cdef int r, stretch
    cdef double entry
    group.is_float32, group.count, group.checks, group.smallest = False, AT_ONCE, True, INFINITY
    for r in range(AT_ONCE):
        group.weights[r] = job.u[numbers[r]] if r < count else 0
    for r in range(count):
        job.row_out[numbers[r]] = 0
    for stretch in range(count + 1):
        end = numbers[stretch] if stretch < count else job.n
        group.n, group.x, group.y = end - first, job.x + first, columns + first
        for r in range(AT_ONCE):
            group.dotted[r] = group.added[r] = job.entries + numbers[min(r, count - 1)] * job.n + first
        rows().dot_and_add(&group)
        for r in range(count):
            job.row_out[numbers[r]] += group.dots[r]
            if stretch < count and r != stretch:
                entry = job.entries[numbers[r] * job.n + end]
                job.row_out[numbers[r]] += entry * job.x[end]
                columns[end] += entry * group.weights[r]
                group.smallest = min(group.smallest, entry)
        first = end + 1
    return group.smallest


cdef void _multiply_rows(void* context, ptrdiff_t chunk) noexcept nogil:
    """A group takes one row from each of several runs, so that each run is one unbroken stream from memory."""
    cdef Products* job = <Products*>context
    cdef Py_ssize_t numbers[AT_ONCE]
    cdef Py_ssize_t trip, first = job.split.bounds[chunk], end = job.split.bounds[chunk + 1]
    cdef Py_ssize_t run = (end - first + AT_ONCE - 1) // AT_ONCE
    cdef double* columns = <double*>memset(job.copies + chunk * job.n, 0, job.n * sizeof(double))
    cdef double least = INFINITY
    cdef int count
    for trip in range(run):
        count = 0
        while count < AT_ONCE and first + count * run + trip < end:
            numbers[count] = first + count * run + trip
            count += 1
        least = min(least, _multiply_group(job, numbers, count, columns))
    job.least[chunk] = least


def dense_products(const double[:, ::1] array, const double[::1] x, const double[::1] u):
    """Return ``A x``, ``A' u`` and the least entry, all with the diagonal left out, from one pass."""
    cdef Py_ssize_t chunk, n = array.shape[0]
    cdef Products job
    split_rows(&job.split, NULL, n, n * n, n, 0.2 * n * n)
    arrays = np.empty(n), np.empty(n)
    cdef double[::1] row_out = arrays[0], col_out = arrays[1], copies = np.empty(job.split.n_chunks * n)
    job.entries, job.x, job.u, job.row_out, job.copies, job.n = &array[0, 0], &x[0], &u[0], &row_out[0], &copies[0], n
    with nogil:
        parallel(_multiply_rows, &job, job.split.n_chunks, job.split.nanoseconds)
        add_records(&job.split, job.copies, n, 1, &col_out[0])
    return arrays[0], arrays[1], min([job.least[chunk] for chunk in range(job.split.n_chunks)])
