"""Copies of a sparse matrix, or of its transpose, that pay for themselves over many products.

The end of each short row is a mispredicted branch, so nearby rows are put in order of length. And a large matrix waits
for memory, so small whole numbers and halves, which most games, contacts and links are, share a 32-bit word with their
column.
"""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport uint16_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from sinkrank.matrix._arrays cimport FLOAT64, INT32, INT64, chunks_for, doubles, elements, int32s, new_array
from sinkrank.matrix._native cimport check_signals, chunk_start, hold_threads, parallel, prefetch, release_threads

cdef enum:
    CHUNKS = 16
    LONG = 48               # entries in a row beside which a mispredicted branch is cheap
    FEWEST_PACKED = 200_000  # entries; fewer stay in the second cache
    CACHED_COLUMNS = 60_000  # and so does a vector of so many
    BUCKET_ENTRIES = 8192   # a bucket of columns is sorted within that cache
    MAX_BUCKETS = 512       # and the places being written, a few for each bucket, stay there too
    TILE = 1024             # entries whose rows are listed at once
    SURE = 16               # copies of a row's number that are written without asking how long the row is

cdef double HALVES[256]
cdef float HALF_QUADS[1024]
HALVES[:] = [count / 2.0 for count in range(256)]
HALF_QUADS[:] = [count // 4 / 2.0 for count in range(1024)]


cdef class Arranged:
    """Owns the arrays behind some ``SparseRows``."""


cdef inline int64_t _lookahead_end(int64_t size, Py_ssize_t n_cols) noexcept:
    return size - LOOKAHEAD if n_cols > CACHED_COLUMNS else 0


cdef SparseRows rows_as_stored(matrix) except *:
    return SparseRows(matrix.shape[0], NULL, <int64_t*>elements(matrix.indptr, sizeof(int64_t)),
                      int32s(matrix.indices), doubles(matrix.data), &HALVES[0], &HALF_QUADS[0],
                      _lookahead_end(matrix.size, matrix.shape[1]))


cdef bint _has_short_uneven_rows(const SparseRows* matrix) noexcept nogil:
    cdef const int64_t* starts = matrix.starts
    cdef Py_ssize_t i, n_changes = 0
    if matrix.n_rows < 4 * WINDOW or starts[matrix.n_rows] > LONG * matrix.n_rows:
        return False
    for i in range(1, matrix.n_rows):
        n_changes += starts[i + 1] - starts[i] != starts[i] - starts[i - 1]
    return 3 * n_changes >= matrix.n_rows


cdef inline int32_t _word(int32_t index, double entry) noexcept nogil:
    return <int32_t>(<uint32_t>index << 8 | halves_in(entry))


cdef struct Copy:
    SparseRows given
    Py_ssize_t n_rows, n_chunks      # of the copy; of the work on the given rows
    Py_ssize_t bounds[CHUNKS + 1]    # whole windows of given rows
    bint has_misfit, has_failed
    int32_t* order                   # NULL to leave each row at its own place
    int64_t* starts
    int32_t* indices
    double* data                     # NULL to pack
    # For a transpose:
    bint without_diagonal
    const double* per_unit           # factors for the given rows, or NULL
    int bucket_bits                  # a bucket holds 2**bucket_bits rows of the copy
    Py_ssize_t n_buckets
    int64_t* cursors                 # for each chunk and bucket: first a count, then the next place to write
    uint16_t* rows_in_bucket


cdef bint _do_fit(const double* data, int64_t first, int64_t end) noexcept nogil:
    """Whether these entries can be packed."""
    cdef int64_t k
    cdef double misfit = 0
    while first < end and not misfit:
        for k in range(first, min(first + TILE, end)):
            misfit = 1 if <int32_t>halves_in(data[k]) != 2 * data[k] else misfit
        first += TILE
    return not misfit


cdef void _look_for_misfit(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Copy* job = <Copy*>context
    if not _do_fit(job.given.data, job.given.starts[job.bounds[chunk]], job.given.starts[job.bounds[chunk + 1]]):
        job.has_misfit = True


cdef int _begin(Copy* job, matrix, Py_ssize_t index_limit) except -1:
    """Divide the given rows, and rule out packing if they are few or the limit on their indices is too high."""
    memset(job, 0, sizeof(Copy))
    job.given = rows_as_stored(matrix)
    cdef Py_ssize_t chunk, n = job.given.n_rows, size = job.given.starts[n]
    job.n_chunks = chunks_for(size // 2, CHUNKS)
    for chunk in range(job.n_chunks):
        job.bounds[chunk] = first_row_from(job.given.starts, n, chunk_start(size, chunk, job.n_chunks)) & -WINDOW
    job.bounds[job.n_chunks] = n
    job.has_misfit = size < FEWEST_PACKED or index_limit > 1 << 24
    return 0


cdef Arranged _allocate(Copy* job, Py_ssize_t n_rows, Py_ssize_t n_cols, bint is_sorted):
    cdef Py_ssize_t size = job.given.starts[job.given.n_rows]
    cdef Arranged copy = Arranged()
    copy.arrays = (new_array(n_rows + 1, INT64), new_array(size, INT32), new_array(size * job.has_misfit, FLOAT64),
                   new_array(n_rows * is_sorted, INT32))
    job.n_rows = n_rows
    job.starts, job.indices = <int64_t*>elements(copy.arrays[0], sizeof(int64_t)), int32s(copy.arrays[1])
    job.data = doubles(copy.arrays[2]) if job.has_misfit else NULL
    job.order = int32s(copy.arrays[3]) if is_sorted else NULL
    job.starts[n_rows] = size
    copy.rows = SparseRows(n_rows, job.order, job.starts, job.indices, job.data, &HALVES[0], &HALF_QUADS[0],
                           _lookahead_end(size, n_cols))
    return copy


cdef int64_t _lay_out(const Copy* job, Py_ssize_t first, Py_ssize_t count, int64_t start,
                      int64_t* lengths) noexcept nogil:
    """Give places to a window of rows, from this entry on. Each length becomes its row's start. Returns the end."""
    cdef int32_t places[LONG + 2]
    cdef Py_ssize_t i, place
    if job.order != NULL:  # a counting sort
        memset(places, 0, sizeof(places))
        for i in range(count):
            places[min(lengths[i], <int64_t>LONG) + 1] += 1
        for i in range(LONG):
            places[i + 1] += places[i]
        for i in range(count):
            job.order[first + places[min(lengths[i], <int64_t>LONG)]] = first + i
            places[min(lengths[i], <int64_t>LONG)] += 1
    for place in range(first, first + count):
        i = (place if job.order == NULL else job.order[place]) - first
        job.starts[place], lengths[i], start = start, start, start + lengths[i]
    return start


cdef void _copy_rows(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Copy job = (<Copy*>context)[0]
    cdef const int64_t* given = job.given.starts
    cdef int64_t lengths[WINDOW]
    cdef Py_ssize_t i, place, count, first = job.bounds[chunk]
    cdef int64_t k, shift, window_size
    while first < job.bounds[chunk + 1]:
        count = min(job.bounds[chunk + 1] - first, <Py_ssize_t>WINDOW)
        for i in range(count):
            lengths[i] = given[first + i + 1] - given[first + i]
        window_size = _lay_out(&job, first, count, given[first], lengths) - given[first]
        if job.data == NULL and not _do_fit(job.given.data, given[first], given[first + count]):
            (<Copy*>context).has_misfit = True
            return
        for place in range(first, first + count):
            i = job.order[place]
            shift = job.starts[place] - given[i]
            prefetch_entries(&job.given, job.starts[place] + window_size, False)  # the next window, in its own order
            if job.data == NULL:
                for k in range(given[i], given[i + 1]):
                    job.indices[k + shift] = _word(job.given.indices[k], job.given.data[k])
            else:
                for k in range(given[i], given[i + 1]):
                    job.indices[k + shift], job.data[k + shift] = job.given.indices[k], job.given.data[k]
        first += count


cdef Arranged _sorted_copy(Copy* job, Py_ssize_t n_cols):
    cdef Arranged copy = _allocate(job, job.given.n_rows, n_cols, True)
    with nogil:
        parallel(_copy_rows, job, job.n_chunks, 1.5 * job.starts[job.n_rows])
    return copy


cdef Arranged by_rows(matrix):
    """The rows of a ``Sparse`` matrix, which are copied only if that helps."""
    cdef Copy job
    cdef Arranged copy
    _begin(&job, matrix, matrix.shape[1])
    if not job.has_misfit and _do_fit(job.given.data, 0, TILE):  # the rest are checked as they are packed
        copy = _sorted_copy(&job, matrix.shape[1])
        if not job.has_misfit:
            return copy
    job.has_misfit = True
    if _has_short_uneven_rows(&job.given):
        return _sorted_copy(&job, matrix.shape[1])
    copy = Arranged()
    copy.rows, copy.arrays = job.given, matrix
    return copy


cdef void _count_buckets(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Copy job = (<Copy*>context)[0]
    cdef int64_t* counts = job.cursors + chunk * job.n_buckets
    cdef int64_t k
    for k in range(job.given.starts[job.bounds[chunk]], job.given.starts[job.bounds[chunk + 1]]):
        counts[job.given.indices[k] >> job.bucket_bits] += 1


cdef inline Py_ssize_t _list_rows(const int64_t* starts, Py_ssize_t row, int64_t first, int64_t end,
                                  int32_t* out) noexcept nogil:
    """Write the row of each of these entries, given a row no later than the first's. Returns the last's."""
    cdef int64_t k, at = 0
    while True:
        for k in range(SURE):
            out[at + k] = row
        for k in range(at + SURE, min(starts[row + 1], end) - first):
            out[k] = row
        if starts[row + 1] >= end:
            return row
        at, row = starts[row + 1] - first, row + 1


cdef void _fill_buckets(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Copy job = (<Copy*>context)[0]
    cdef int64_t* cursors = job.cursors + chunk * job.n_buckets
    cdef int32_t given_rows[TILE + SURE]
    cdef Py_ssize_t row = job.bounds[chunk]
    cdef int64_t k, at, first, end = job.given.starts[row], last = job.given.starts[job.bounds[chunk + 1]]
    cdef int32_t i, j, mask = (1 << job.bucket_bits) - 1
    cdef double entry
    while end < last:
        first, end = end, min(end + TILE, last)
        row = _list_rows(job.given.starts, row, first, end, given_rows)
        for k in range(first, end):
            i, j = given_rows[k - first], job.given.indices[k]
            entry = job.given.data[k] * (i != j) if job.without_diagonal else job.given.data[k]
            entry = entry if job.per_unit == NULL else entry * job.per_unit[i]
            at = cursors[j >> job.bucket_bits]
            cursors[j >> job.bucket_bits] = at + 1
            job.rows_in_bucket[at] = j & mask
            if k & 15 == 0:
                prefetch_entries(&job.given, k + AHEAD, False)
            prefetch(<void*>(<size_t>(job.indices + at) + 64))
            prefetch(<void*>(<size_t>(job.rows_in_bucket + at) + 64))
            if job.data == NULL:
                job.indices[at] = _word(i, entry)
            else:
                job.indices[at], job.data[at] = i, entry
                prefetch(<void*>(<size_t>(job.data + at) + 64))


cdef void _sort_bucket(void* context, ptrdiff_t bucket) noexcept nogil:
    """A stable counting sort by row, so that the indices increase along each."""
    cdef Copy job = (<Copy*>context)[0]
    cdef const int64_t* ends = job.cursors + (job.n_chunks - 1) * job.n_buckets
    cdef int64_t k, at, begin = ends[bucket - 1] if bucket else 0, size = ends[bucket] - begin
    cdef Py_ssize_t done = 0, first = bucket << job.bucket_bits
    cdef Py_ssize_t count = min(job.n_rows - first, <Py_ssize_t>1 << job.bucket_bits)
    cdef const uint16_t* rows = job.rows_in_bucket + begin
    cdef int64_t* cursors = <int64_t*>malloc(count * sizeof(int64_t) + size * (sizeof(double) + sizeof(int32_t)))
    if cursors == NULL:
        (<Copy*>context).has_failed = True
        return
    cdef double* data = <double*>(cursors + count)
    cdef int32_t* indices = <int32_t*>memcpy(data + size, job.indices + begin, size * sizeof(int32_t))
    memset(cursors, 0, count * sizeof(int64_t))
    for k in range(size):
        cursors[rows[k]] += 1
    at = begin
    while done < count:
        at = _lay_out(&job, first + done, min(count - done, <Py_ssize_t>WINDOW), at, cursors + done)
        done += WINDOW
    if job.data != NULL:
        memcpy(data, job.data + begin, size * sizeof(double))
    for k in range(size):
        at = cursors[rows[k]]
        cursors[rows[k]], job.indices[at] = at + 1, indices[k]
        if job.data != NULL:
            job.data[at] = data[k]
    free(cursors)


cdef Arranged _transposed(Copy* job, Py_ssize_t n_cols, bint is_sorted):
    """Deal the entries out to buckets of columns, and sort each. One pass would miss the cache at every entry."""
    cdef Arranged copy = _allocate(job, n_cols, job.given.n_rows, is_sorted)
    cdef Py_ssize_t bucket, chunk, size = job.starts[n_cols], total = 0
    cdef Py_ssize_t wanted = min(size // BUCKET_ENTRIES + 1, <Py_ssize_t>MAX_BUCKETS)
    while job.bucket_bits < 16 and (1 << job.bucket_bits < WINDOW or n_cols >> job.bucket_bits >= wanted):
        job.bucket_bits += 1
    job.n_buckets = (n_cols + (1 << job.bucket_bits) - 1) >> job.bucket_bits
    scratch = np.zeros(job.n_chunks * job.n_buckets, np.int64), np.empty(size, np.uint16)
    job.cursors, job.rows_in_bucket = <int64_t*>elements(scratch[0], 8), <uint16_t*>elements(scratch[1], 2)
    cdef int64_t* cursor
    hold_threads()
    try:
        with nogil:
            parallel(_count_buckets, job, job.n_chunks, 0.5 * size)
            for bucket in range(job.n_buckets):
                for chunk in range(job.n_chunks):
                    cursor = job.cursors + chunk * job.n_buckets + bucket
                    cursor[0], total = total, total + cursor[0]
            parallel(_fill_buckets, job, job.n_chunks, 2.0 * size)
            check_signals()
            parallel(_sort_bucket, job, job.n_buckets, 2.0 * size)
    finally:
        release_threads()
    if job.has_failed:
        raise MemoryError()
    return copy


cdef Arranged by_columns(matrix, bint without_diagonal, Py_ssize_t index_limit, per_unit):
    """The columns of a ``Sparse`` matrix as rows, always in a copy. Its indices may be raised to below the limit.

    ``per_unit`` is None, or multiplies the given rows, which are then known to be fit to pack but for rounding.
    """
    cdef Copy job
    _begin(&job, matrix, index_limit)
    if per_unit is None and not job.has_misfit:
        with nogil:
            parallel(_look_for_misfit, &job, job.n_chunks, 0.4 * job.given.starts[job.given.n_rows])
    job.without_diagonal, job.per_unit = without_diagonal, NULL if per_unit is None else doubles(per_unit)
    return _transposed(&job, matrix.shape[1], True)


def transpose(matrix):
    """Return the CSR arrays of the transpose of a ``Sparse`` matrix."""
    cdef Copy job
    _begin(&job, matrix, 1 << 30)
    return _transposed(&job, matrix.shape[1], False).arrays[:3]
