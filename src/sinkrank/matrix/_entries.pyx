"""Loops over the stored entries of a matrix: checking, compressing, selecting and comparing them."""

import numpy as np

from libc.math cimport INFINITY, NAN
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from sinkrank.matrix.products._arranging cimport first_row_from
from sinkrank.matrix._arrays cimport FLOAT64, INT32, INT64, chunks_for, doubles, elements, int32s, new_array
from sinkrank.matrix._native cimport chunk_start, parallel, rows, singles

cdef enum:
    CHUNKS = 16
    TILE = 32
    SAMPLES = 256

ctypedef fused real:
    float
    double


cdef struct Extremes:
    const void* values
    bint is_float32
    Py_ssize_t n, n_chunks
    double found[CHUNKS][2]


cdef void _extremes_of_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Extremes* job = <Extremes*>context
    cdef Py_ssize_t begin = chunk_start(job.n, chunk, job.n_chunks)
    cdef Py_ssize_t count = chunk_start(job.n, chunk + 1, job.n_chunks) - begin
    if job.is_float32:
        singles().extremes(<const float*>job.values + begin, count, job.found[chunk])
    else:
        rows().extremes(<const double*>job.values + begin, count, job.found[chunk])


def extremes(values):
    """Return the least and the greatest float; both are NaN if any is, and (inf, -inf) if there is none."""
    cdef Extremes job
    cdef double least = INFINITY, greatest = -INFINITY
    cdef int chunk
    job.is_float32, job.n = values.itemsize == sizeof(float), len(values)
    job.values = elements(values, sizeof(float)) if job.is_float32 else <void*>doubles(values)
    job.n_chunks = chunks_for(job.n, CHUNKS)
    with nogil:
        parallel(_extremes_of_chunk, &job, job.n_chunks, 0.2 * job.n)
    for chunk in range(job.n_chunks):
        if job.found[chunk][0] != job.found[chunk][0]:
            return NAN, NAN
        least, greatest = min(least, job.found[chunk][0]), max(greatest, job.found[chunk][1])
    return least, greatest


cdef inline void _compress_row(const real* row, Py_ssize_t n_cols, double absent, int32_t* indices, double* data,
                               int64_t count) noexcept nogil:
    """Write each entry first and decide afterwards whether to keep it, which needs no branch."""
    cdef Py_ssize_t j = 0, k = 0
    if count == n_cols:
        for j in range(n_cols):
            indices[j], data[j] = j, row[j]
        return
    while k < count and j < n_cols:
        indices[k], data[k] = j, row[j]
        k, j = k + (row[j] != absent), j + 1


cdef tuple _compress(const real* dense, Py_ssize_t n_rows, Py_ssize_t n_cols, double absent):
    cdef Py_ssize_t i, j
    cdef int32_t count
    starts = new_array(n_rows + 1, INT64)
    cdef int64_t* indptr = <int64_t*>elements(starts, sizeof(int64_t))
    with nogil:
        indptr[0] = 0
        for i in range(n_rows):
            count = 0
            for j in range(n_cols):
                count += dense[i * n_cols + j] != absent
            indptr[i + 1] = indptr[i] + count
    columns, values = new_array(indptr[n_rows], INT32), new_array(indptr[n_rows], FLOAT64)
    cdef int32_t* indices = int32s(columns)
    cdef double* data = doubles(values)
    with nogil:
        for i in range(n_rows):
            _compress_row(dense + i * n_cols, n_cols, absent, indices + indptr[i], data + indptr[i],
                          indptr[i + 1] - indptr[i])
    return starts, columns, values


def compress(dense, double absent):
    """Return the CSR arrays of the entries that differ from ``absent``, in a matrix of float32 or float64."""
    cdef Py_ssize_t n_rows, n_cols
    n_rows, n_cols = dense.shape
    if dense.itemsize == sizeof(float):
        return _compress(<const float*>elements(dense, sizeof(float)), n_rows, n_cols, absent)
    return _compress(<const double*>doubles(dense), n_rows, n_cols, absent)


def take(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] data,
         const int64_t[::1] chosen_rows, const int32_t[::1] new_column):
    """Return the CSR arrays of the chosen rows, with columns renumbered and those numbered -1 left out."""
    cdef Py_ssize_t i, k, count = 0
    for i in range(chosen_rows.shape[0]):
        count += indptr[chosen_rows[i] + 1] - indptr[chosen_rows[i]]
    starts, columns, values = np.zeros(len(chosen_rows) + 1, np.int64), np.empty(count, np.int32), np.empty(count)
    cdef int64_t[::1] out_indptr = starts
    cdef int32_t[::1] out_indices = columns
    cdef double[::1] out_data = values
    count = 0
    with nogil:
        for i in range(chosen_rows.shape[0]):
            for k in range(indptr[chosen_rows[i]], indptr[chosen_rows[i] + 1]):
                out_indices[count], out_data[count] = new_column[indices[k]], data[k]
                count += new_column[indices[k]] >= 0
            out_indptr[i + 1] = count
    return starts, columns[:count], values[:count]


def keep(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] data, const uint8_t[::1] is_kept,
         Py_ssize_t n_kept):
    """Return the CSR arrays of the marked entries."""
    starts, columns, values = np.zeros(indptr.shape[0], np.int64), np.empty(n_kept + 1, np.int32), np.empty(n_kept + 1)
    cdef int64_t[::1] out_indptr = starts
    cdef int32_t[::1] out_indices = columns
    cdef double[::1] out_data = values
    cdef Py_ssize_t i, k, count = 0
    with nogil:
        for i in range(indptr.shape[0] - 1):
            for k in range(indptr[i], indptr[i + 1]):
                out_indices[count], out_data[count] = indices[k], data[k]
                count += is_kept[k] != 0
            out_indptr[i + 1] = count
    return starts, columns[:count], values[:count]


def find(const int64_t[::1] indptr, const int32_t[::1] indices, const int32_t[::1] tails, const int32_t[::1] heads):
    """Return the position of each given entry, or the number of entries for one that is not stored."""
    array = np.empty(tails.shape[0], np.intp)
    cdef Py_ssize_t[::1] places = array
    cdef Py_ssize_t k, place, end
    with nogil:
        for k in range(tails.shape[0]):
            end = indptr[tails[k] + 1]
            place = _search(&indices[0], indptr[tails[k]], end, heads[k]) if indptr[tails[k]] < end else end
            places[k] = place if place < end and indices[place] == heads[k] else indices.shape[0]
    return array


cdef inline int64_t _search(const int32_t* indices, int64_t begin, int64_t end, int32_t wanted) noexcept nogil:
    """The last place in a sorted row whose index is at most the one wanted, or else ``begin``."""
    cdef int64_t span = end - begin
    while span > 1:
        begin += span // 2 * (indices[begin + span // 2] <= wanted)
        span -= span // 2
    return begin


cdef struct Bordering:
    const int64_t* indptr
    const int32_t* indices
    const double* data
    int64_t* out_indptr
    int32_t* out_indices
    double* out_data
    Py_ssize_t n, n_chunks
    double value


cdef void _border_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Bordering job = (<Bordering*>context)[0]
    cdef Py_ssize_t i, begin, end, last_row = job.indptr[job.n] + job.n
    for i in range(chunk_start(job.n, chunk, job.n_chunks), chunk_start(job.n, chunk + 1, job.n_chunks)):
        begin, end = job.indptr[i], job.indptr[i + 1]
        job.out_indptr[i] = begin + i
        memcpy(job.out_indices + begin + i, job.indices + begin, (end - begin) * sizeof(int32_t))
        memcpy(job.out_data + begin + i, job.data + begin, (end - begin) * sizeof(double))
        job.out_indices[end + i], job.out_data[end + i] = job.n, job.value
        job.out_indices[last_row + i], job.out_data[last_row + i] = i, job.value


def border(indptr, indices, data, double value):
    """Return the CSR arrays of a square matrix with a last row and column of ``value``, but no corner."""
    cdef Py_ssize_t n = len(indptr) - 1, size = len(indices)
    arrays = new_array(n + 2, INT64), new_array(size + 2 * n, INT32), new_array(size + 2 * n, FLOAT64)
    cdef Bordering job = Bordering(<int64_t*>elements(indptr, sizeof(int64_t)), int32s(indices), doubles(data),
                                   <int64_t*>elements(arrays[0], sizeof(int64_t)), int32s(arrays[1]),
                                   doubles(arrays[2]), n, chunks_for(size, CHUNKS), value)
    with nogil:
        parallel(_border_chunk, &job, job.n_chunks, size + 10.0 * n)
    job.out_indptr[n], job.out_indptr[n + 1] = size + n, size + 2 * n
    return arrays


def is_dense_symmetric(const real[:, ::1] dense):
    """Compare a square matrix with its transpose in tiles that fit the cache, stopping at the first difference."""
    cdef Py_ssize_t i, j, top = 0, left, n = dense.shape[0]
    cdef bint differs = False
    with nogil:
        while top < n and not differs:
            left = top
            while left < n and not differs:
                for i in range(top, min(top + TILE, n)):
                    for j in range(left, min(left + TILE, n)):
                        differs |= dense[i, j] != dense[j, i]
                    if differs:
                        break
                left += TILE
            top += TILE
    return not differs


def has_sampled_mirrors(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] data):
    """Whether some entries, from all over a square matrix, each have an equal one across the diagonal."""
    cdef Py_ssize_t i, j, k, sample, mirror, size = indices.shape[0], count = min(size, <Py_ssize_t>SAMPLES)
    for sample in range(count):
        k = chunk_start(size, sample, count)
        i, j = first_row_from(&indptr[0], indptr.shape[0] - 1, k + 1) - 1, indices[k]
        mirror = _search(&indices[0], indptr[j], indptr[j + 1], i)
        if mirror == indptr[j + 1] or indices[mirror] != i or data[mirror] != data[k]:
            return False
    return True
