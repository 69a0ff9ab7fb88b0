"""Checking the offsets and indices of a compressed matrix, and giving them the kernels' types, in one pass."""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

from sinkrank.matrix._arrays cimport INT32, INT64, chunks_for, elements, int32s, new_array
from sinkrank.matrix._native cimport chunk_start, parallel

cdef enum:
    CHUNKS = 16
    BLOCK = 2048  # rows, or entries, that stay in the first cache between two loops

ctypedef fused integer:
    int32_t
    int64_t


cdef enum:
    BAD_OFFSETS = 1
    BAD_INDEX = 2
    UNSORTED = 4


cdef struct Layout:
    const void* given_indptr
    const void* given_indices
    bint has_long_offsets, has_long_indices
    int64_t* indptr
    int32_t* indices  # the given ones, unless they are long
    Py_ssize_t n_rows, n_chunks
    int64_t size
    uint32_t n_cols
    int faults[CHUNKS]


cdef inline int64_t _offset(const Layout* job, Py_ssize_t i) noexcept nogil:
    return (<const int64_t*>job.given_indptr)[i] if job.has_long_offsets else (<const int32_t*>job.given_indptr)[i]


cdef inline bint _copy_offsets(const integer* given, Py_ssize_t n, int64_t* out) noexcept nogil:
    """Copy offsets 1 to n. Return whether none is negative or below the one before."""
    cdef Py_ssize_t i
    cdef uint64_t signs = 0  # sign bits vectorise on any processor, as 64-bit comparisons do not
    for i in range(1, n + 1):
        out[i] = given[i]
        signs |= <uint64_t>given[i] | (<uint64_t>given[i] - <uint64_t>given[i - 1])
    return signs >> 63 == 0


cdef inline bint _shorten(const int64_t* given, Py_ssize_t n, int32_t* out) noexcept nogil:
    """Copy indices to 32 bits. Return whether they fit."""
    cdef Py_ssize_t k
    cdef uint64_t bits = 0
    for k in range(n):
        out[k] = <int32_t>(given[k] & 0x7FFFFFFF)
        bits |= <uint64_t>given[k]
    return bits >> 31 == 0


cdef int _inspect_rows(const Layout* job, Py_ssize_t first, Py_ssize_t last) noexcept nogil:
    """Copy and check some rows, and return their faults."""
    cdef int64_t begin = _offset(job, first), end = _offset(job, last), start, stop, k, n_descents = 0
    cdef const int32_t* indices = job.indices
    cdef const int64_t* indptr = job.indptr
    cdef uint32_t n_cols = job.n_cols
    cdef int32_t is_outside = False, count
    cdef Py_ssize_t i
    cdef bint do_rise = (_copy_offsets(<const int64_t*>job.given_indptr + first, last - first, job.indptr + first)
                         if job.has_long_offsets else
                         _copy_offsets(<const int32_t*>job.given_indptr + first, last - first, job.indptr + first))
    if not (do_rise and 0 <= begin <= end <= job.size):
        return BAD_OFFSETS
    # One flat loop vectorises where a loop for each short row would not. Descents between rows are taken back.
    start = begin
    while start < end:
        stop, count = min(start + BLOCK, end), 0
        if job.has_long_indices:
            is_outside |= not _shorten(<const int64_t*>job.given_indices + start, stop - start, job.indices + start)
        is_outside |= <uint32_t>indices[start] >= n_cols
        for k in range(max(start, begin + 1), stop):
            is_outside |= <uint32_t>indices[k] >= n_cols
            count += indices[k] <= indices[k - 1]
        start, n_descents = stop, n_descents + count
    while first < last and indptr[last] == end:
        last -= 1
    for i in range(first + 1, last + 1):
        k = indptr[i]
        if k != begin:
            n_descents -= indices[k] <= indices[k - 1]
        begin = k
    return (BAD_INDEX if is_outside else 0) | (UNSORTED if n_descents else 0)


cdef void _inspect_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Layout* job = <Layout*>context
    cdef Py_ssize_t first = chunk_start(job.n_rows, chunk, job.n_chunks)
    cdef Py_ssize_t last = chunk_start(job.n_rows, chunk + 1, job.n_chunks)
    cdef int faults = 0
    while first < last:
        faults |= _inspect_rows(job, first, min(first + BLOCK, last))
        first += BLOCK
    job.faults[chunk] = faults


def inspect(given_indptr, given_indices, uint32_t n_cols):
    """Return int64 offsets, int32 indices, and whether the offsets are sound, the indices in range and the rows sorted.

    The given arrays are contiguous and aligned, of int32 or int64. The last offset is the number of indices.
    """
    cdef Layout job
    cdef int faults
    cdef Py_ssize_t chunk, offset_size = given_indptr.itemsize, index_size = given_indices.itemsize
    job.n_rows, job.n_cols, job.size = len(given_indptr) - 1, n_cols, len(given_indices)
    job.given_indptr, job.has_long_offsets = elements(given_indptr, offset_size), offset_size == sizeof(int64_t)
    job.given_indices, job.has_long_indices = elements(given_indices, index_size), index_size == sizeof(int64_t)
    indptr = new_array(job.n_rows + 1, INT64)
    indices = new_array(job.size, INT32) if job.has_long_indices else given_indices
    job.indptr = <int64_t*>elements(indptr, sizeof(int64_t))
    job.indices = int32s(indices) if job.has_long_indices else <int32_t*>job.given_indices
    job.indptr[0], job.n_chunks = 0, chunks_for(job.size + job.n_rows, CHUNKS)
    faults = BAD_OFFSETS if _offset(&job, 0) else 0
    with nogil:
        parallel(_inspect_chunk, &job, job.n_chunks, 0.3 * job.size + job.n_rows)
    for chunk in range(job.n_chunks):
        faults |= job.faults[chunk]
    return indptr, indices, not faults & BAD_OFFSETS, not faults & BAD_INDEX, not faults & UNSORTED
