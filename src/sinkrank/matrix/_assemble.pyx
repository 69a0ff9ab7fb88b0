"""From (row, column, value) triples in any order to sorted CSR arrays, with repeats added up in a fixed order."""

import numpy as np

from libc.math cimport signbit
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport UINT32_MAX, int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memmove, memset

from sinkrank.matrix._native cimport Task, check_signals, chunk_start, parallel, prefetch

cdef enum:
    CHUNKS = 32
    BUCKET_ENTRIES = 8192  # a bucket is sorted within the second cache
    MAX_BUCKETS = 1024     # and the places being written, one for each bucket, stay there too
    DIGIT_BITS = 13


cdef struct Record:
    uint64_t key
    double value


cdef struct Assembly:
    Py_ssize_t n_triples, n_rows, n_buckets, first
    const int32_t* rows
    const int32_t* cols
    const double* values
    const double* shares
    Py_ssize_t value_step, share_step  # 0 where one number stands for all
    int row_bits, col_bits             # a bucket holds 2**row_bits rows
    bint is_counting, is_out_of_memory
    int64_t* cursors                   # for each chunk and bucket: first a count, then the next place to write
    int64_t* bucket_starts
    int64_t* bucket_sizes
    uint16_t* local_rows
    int64_t* indptr
    int32_t* indices
    double* data


cdef inline void _place(Assembly* job, int64_t* cursors, int32_t i, int32_t j, double value,
                        bint is_counting) noexcept nogil:
    cdef int64_t place = cursors[i >> job.row_bits]
    cursors[i >> job.row_bits] = place + 1
    if not is_counting:
        job.local_rows[place], job.indices[place], job.data[place] = i & ((1 << job.row_bits) - 1), j, value
        # The hardware cannot follow so many streams.
        prefetch(<void*>(<size_t>(job.local_rows + place) + 64))
        prefetch(<void*>(<size_t>(job.indices + place) + 64))
        prefetch(<void*>(<size_t>(job.data + place) + 64))


cdef void _distribute_chunk(void* context, ptrdiff_t turn) noexcept nogil:
    cdef Assembly job = (<Assembly*>context)[0]
    cdef Py_ssize_t chunk = job.first + turn
    cdef int64_t* cursors = job.cursors + chunk * job.n_buckets
    cdef Py_ssize_t k
    cdef int32_t i, j, swap
    cdef double value, share
    cdef bint is_reversed
    for k in range(chunk_start(job.n_triples, chunk, CHUNKS), chunk_start(job.n_triples, chunk + 1, CHUNKS)):
        i, j, value = job.rows[k], job.cols[k], job.values[k * job.value_step]
        if job.shares != NULL:
            share = job.shares[k * job.share_step]
            if share * (1 - share) > 0:
                _place(&job, cursors, j, i, value * (1 - share), job.is_counting)
                value *= share
            is_reversed = share == 0  # as good as random, so it must not become a branch
            swap = (i ^ j) & -is_reversed
            i, j = i ^ swap, j ^ swap
        _place(&job, cursors, i, j, value, job.is_counting)


cdef Record* _radix_sort(Record* records, Record* spare, Py_ssize_t n, int low_bit, int high_bit) noexcept nogil:
    """Sort stably by the given bits of the keys, and return whichever buffer holds the result."""
    cdef uint32_t starts[1 << DIGIT_BITS]
    cdef Py_ssize_t k, digit, total
    cdef int most_bits = min(<int>DIGIT_BITS, max(4, _bit_length(n)))
    cdef int n_passes = (high_bit - low_bit + most_bits - 1) // most_bits, bits
    cdef uint64_t digit_mask
    while n_passes:
        bits = (high_bit - low_bit + n_passes - 1) // n_passes
        digit_mask = (1 << bits) - 1
        memset(starts, 0, sizeof(uint32_t) << bits)
        for k in range(n):
            starts[records[k].key >> low_bit & digit_mask] += 1
        total = 0
        for digit in range(1 << bits):
            starts[digit], total = total, total + starts[digit]
        for k in range(n):
            digit = records[k].key >> low_bit & digit_mask
            spare[starts[digit]] = records[k]
            starts[digit] += 1
        records, spare = spare, records
        low_bit += bits
        n_passes -= 1
    return records


cdef void _merge_bucket(void* context, ptrdiff_t turn) noexcept nogil:
    """Sort a bucket in place, add up its repeats, and leave in ``indptr`` the end of each row within it, or 0."""
    cdef Assembly job = (<Assembly*>context)[0]
    cdef Py_ssize_t bucket = job.first + turn
    cdef Py_ssize_t k, count = 0, begin = job.bucket_starts[bucket], n = job.bucket_starts[bucket + 1] - begin
    cdef int32_t* indices = job.indices + begin
    cdef double* data = job.data + begin
    cdef int64_t* ends = job.indptr + (bucket << job.row_bits) + 1
    cdef bint columns_descend = False
    job.bucket_sizes[bucket] = 0
    if n == 0:
        return
    cdef Record* buffer = <Record*>malloc(2 * n * sizeof(Record)) if n <= UINT32_MAX else NULL
    if buffer == NULL:
        (<Assembly*>context).is_out_of_memory = True
        return
    for k in range(n):
        buffer[k].key = <uint64_t>job.local_rows[begin + k] << job.col_bits | <uint32_t>indices[k]
        buffer[k].value = data[k]
    for k in range(1, n):
        columns_descend |= indices[k] < indices[k - 1]
    cdef Record* records = _radix_sort(
        buffer, buffer + n, n, 0 if columns_descend else job.col_bits, job.col_bits + job.row_bits)
    for k in range(n):
        if k and records[k].key == records[k - 1].key:
            data[count - 1] += records[k].value
        else:
            indices[count], data[count] = records[k].key & ((<uint64_t>1 << job.col_bits) - 1), records[k].value
            count += 1
            ends[records[k].key >> job.col_bits] = count
    job.bucket_sizes[bucket] = count
    free(buffer)


cdef inline int _bit_length(Py_ssize_t n) noexcept nogil:
    cdef int bits = 0
    while n >> bits > 0:
        bits += 1
    return bits


cdef int _in_batches(Task task, Assembly* job, Py_ssize_t count, double nanoseconds) except -1 nogil:
    """Run the chunks a few hundredths of a second at a time, so that Ctrl-C can land."""
    cdef Py_ssize_t batch = max(4, <Py_ssize_t>(count * min(1.0, 4e7 / (nanoseconds + 1))))
    job.first = 0
    while job.first < count:
        parallel(task, job, min(batch, count - job.first), nanoseconds)
        job.first += batch
        check_signals()
    return 0


cdef tuple _by_buckets(Assembly* job, Py_ssize_t n_cols):
    cdef Py_ssize_t bucket, chunk, i, total = 0, wanted = min(job.n_triples // BUCKET_ENTRIES + 1, MAX_BUCKETS)
    job.row_bits, job.col_bits = min(16, _bit_length((job.n_rows - 1) // wanted)), _bit_length(n_cols - 1)
    job.n_buckets = ((job.n_rows - 1) >> job.row_bits) + 1
    cdef int64_t[:, ::1] cursors = np.zeros((CHUNKS + 2, job.n_buckets + 1), np.int64)
    job.cursors, job.bucket_starts, job.bucket_sizes = &cursors[0, 0], &cursors[CHUNKS, 0], &cursors[CHUNKS + 1, 0]
    job.is_counting, job.is_out_of_memory = True, False
    with nogil:
        _in_batches(_distribute_chunk, job, CHUNKS, job.n_triples)
        for bucket in range(job.n_buckets):
            for chunk in range(CHUNKS):
                i = chunk * job.n_buckets + bucket
                job.cursors[i], total = total, total + job.cursors[i]
            job.bucket_starts[bucket + 1] = total

    starts, columns, values = np.zeros(job.n_rows + 1, np.int64), np.empty(total, np.int32), np.empty(total)
    cdef int64_t[::1] indptr = starts
    cdef int32_t[::1] indices = columns
    cdef double[::1] data = values
    cdef uint16_t[::1] local_rows = np.empty(total, np.uint16)
    job.indptr, job.indices, job.data, job.local_rows = &indptr[0], &indices[0], &data[0], &local_rows[0]
    job.is_counting = False
    with nogil:
        _in_batches(_distribute_chunk, job, CHUNKS, 3.0 * total)
        _in_batches(_merge_bucket, job, job.n_buckets, 8.0 * total)
        if job.is_out_of_memory:
            raise MemoryError()
        total = 0
        for bucket in range(job.n_buckets):
            if total < job.bucket_starts[bucket]:
                i = job.bucket_starts[bucket]
                memmove(job.indices + total, job.indices + i, job.bucket_sizes[bucket] * sizeof(int32_t))
                memmove(job.data + total, job.data + i, job.bucket_sizes[bucket] * sizeof(double))
            for i in range(bucket << job.row_bits, min((bucket + 1) << job.row_bits, job.n_rows)):
                indptr[i + 1] = max(indptr[i], total + indptr[i + 1])
            total += job.bucket_sizes[bucket]
    if 2 * total < len(values):
        return starts, columns[:total].copy(), values[:total].copy()
    return starts, columns[:total], values[:total]


cdef struct Tables:
    const Assembly* triples
    Py_ssize_t n_cols, count, size
    double* cells  # a table for each chunk of the triples


cdef inline void _score(double* cell, double value, double share) noexcept nogil:
    cell[0], cell[1] = cell[0] + value * share, cell[1] + value * (1 - share)


cdef void _tabulate_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Tables tables = (<Tables*>context)[0]
    cdef Assembly job = tables.triples[0]
    cdef Py_ssize_t k, n_cols = tables.n_cols
    cdef double* table = tables.cells + chunk * tables.size
    cdef Py_ssize_t first = chunk_start(job.n_triples, chunk, tables.count)
    cdef Py_ssize_t end = chunk_start(job.n_triples, chunk + 1, tables.count)
    cdef double value, share
    # Cells start at -0.0, which no sum that includes +0.0 can give: the sign marks those never written.
    for k in range(tables.size):
        table[k] = -0.0
    if job.shares == NULL:
        for k in range(first, end):
            table[job.rows[k] * n_cols + job.cols[k]] += job.values[k * job.value_step] + 0.0
        return
    # What the row and the column scored lie side by side for now, so that a game touches one cache line.
    if job.value_step == 0 and job.share_step == 1:  # the usual case
        value = job.values[0]
        for k in range(first, end):
            _score(table + 2 * (job.rows[k] * n_cols + job.cols[k]), value, job.shares[k])
        return
    for k in range(first, end):
        value, share = job.values[k * job.value_step], job.shares[k * job.share_step]
        _score(table + 2 * (job.rows[k] * n_cols + job.cols[k]), value, share)


cdef tuple _by_table(Assembly* job, Py_ssize_t n_cols):
    cdef Py_ssize_t i, j, count = 0, n_cells = job.n_rows * n_cols, most = min(n_cells, 2 * job.n_triples)
    cdef Py_ssize_t size = n_cells * (1 + (job.shares != NULL))
    cdef Py_ssize_t n_tables = max(1, min(job.n_triples // (8 * size + 20_000) & ~1, 8))
    cdef double[::1] table = np.empty(n_tables * size)
    cdef Tables tables = Tables(job, n_cols, n_tables, size, &table[0])
    cdef double value
    starts, columns, values = np.zeros(job.n_rows + 1, np.int64), np.empty(most + 1, np.int32), np.empty(most + 1)
    cdef int64_t[::1] indptr = starts
    cdef int32_t[::1] indices = columns
    cdef double[::1] data = values
    with nogil:
        parallel(_tabulate_chunk, &tables, n_tables, 1.5 * job.n_triples)
        for i in range(1, n_tables):
            for j in range(size):
                table[j] += table[i * size + j]
        for i in range(job.n_rows):
            for j in range(n_cols):
                if job.shares == NULL:
                    value = table[i * n_cols + j]
                else:
                    value = table[2 * (i * n_cols + j)] + table[2 * (j * n_cols + i) + 1]
                indices[count], data[count] = j, value  # which cells are filled is too irregular for a branch
                count += (value != 0) | ((job.shares == NULL) & (not signbit(value)))
            indptr[i + 1] = count
    return starts, columns[:count], values[:count]


def assemble(const int32_t[::1] rows, const int32_t[::1] cols, const double[::1] values,
             Py_ssize_t n_rows, Py_ssize_t n_cols, const double[::1] shares=None):
    """Return ``indptr, indices, data`` in linear time. The caller has checked that the indices are in range.

    With ``shares``, entry (i, j) gets that share of each value and entry (j, i) the rest. ``values`` and
    ``shares`` may each hold a single number for all the triples.
    """
    cdef Assembly job
    job.n_triples, job.n_rows = rows.shape[0], n_rows
    if job.n_triples == 0:
        return np.zeros(n_rows + 1, np.int64), np.empty(0, np.int32), np.empty(0)
    job.rows, job.cols, job.values, job.value_step = &rows[0], &cols[0], &values[0], values.shape[0] > 1
    job.shares = NULL
    if shares is not None:
        job.shares, job.share_step = &shares[0], shares.shape[0] > 1
    if n_rows * n_cols <= min(2 * job.n_triples + 1024, 1 << 21):
        return _by_table(&job, n_cols)
    return _by_buckets(&job, n_cols)
