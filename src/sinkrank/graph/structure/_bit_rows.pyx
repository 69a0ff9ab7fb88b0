# distutils: sources = csrc/vector/presence.c
"""Making and rearranging patterns that have one bit for each entry. Bits beyond the last column are 0."""

import numpy as np

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint64_t

from sinkrank.graph._adjacency cimport borrow_zeros, insert, words_for
from sinkrank.matrix._arrays cimport UINT64, Grid, chunks_for, elements, grid_of, new_table
from sinkrank.matrix._native cimport check_signals, chunk_start, lowest_bit, parallel, scramble, target


cdef extern from "vector/presence.h" nogil:
    ctypedef struct Presence "sr_presence":
        int (*pack)(const void* rows, int is_float32, ptrdiff_t n_rows, ptrdiff_t n, double absent,
                    uint64_t* out) noexcept nogil

    const Presence* sr_presence_for(int target)


cdef enum:
    CHUNKS = 16
    ROW_POLL_MASK = 255


cdef struct Packing:
    const char* entries
    Py_ssize_t n_rows, n_cols, item_size, n_chunks
    double absent
    uint64_t* out
    bint has_nan[CHUNKS]


cdef void _pack_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Packing* job = <Packing*>context
    cdef Py_ssize_t first = chunk_start(job.n_rows, chunk, job.n_chunks)
    job.has_nan[chunk] = sr_presence_for(target()).pack(
        job.entries + first * job.n_cols * job.item_size, job.item_size == sizeof(float),
        chunk_start(job.n_rows, chunk + 1, job.n_chunks) - first, job.n_cols, job.absent,
        job.out + first * words_for(job.n_cols))


def pack(dense, double absent):
    """Return the bits of the entries that differ from ``absent``, and whether any is NaN.

    Returns None unless ``dense`` is a plain C-ordered matrix of floats. No side is empty.
    """
    cdef Grid grid = grid_of(dense)
    if grid.n_axes != 2 or not grid.is_c_ordered:
        return None
    cdef Packing job
    cdef bint has_nan = False
    cdef int chunk
    job.entries = grid.entries
    job.n_rows = grid.shape[0]
    job.n_cols = grid.shape[1]
    job.item_size = grid.item_size
    job.absent = absent
    job.n_chunks = chunks_for(job.n_rows * job.n_cols, CHUNKS)
    bits = new_table(job.n_rows, words_for(job.n_cols), UINT64)
    job.out = <uint64_t*>elements(bits, sizeof(uint64_t))
    with nogil:
        parallel(_pack_chunk, &job, job.n_chunks, 0.2 * job.n_rows * job.n_cols)
    for chunk in range(job.n_chunks):
        has_nan |= job.has_nan[chunk]
    return bits, has_nan


def pack_band(dense, double absent, Py_ssize_t n_words):
    """The bits of a checked square matrix in a cyclic band about its diagonal, which takes so many words of a row."""
    cdef Py_ssize_t i, word, step, n = len(dense), item_size = dense.itemsize, words_in_row = words_for(n)
    cdef const char* entries = <const char*>elements(dense, item_size)
    bits = np.zeros((n, words_in_row), np.uint64)
    cdef uint64_t[:, ::1] out = bits
    with nogil:
        for i in range(n):
            for step in range(n_words):
                word = (i // 64 + step + words_in_row - 1) % words_in_row
                sr_presence_for(target()).pack(entries + (i * n + 64 * word) * item_size, item_size == sizeof(float), 1,
                                               min(n - 64 * word, 64), absent, &out[i, word])
    return bits


cdef void _transpose_tile(uint64_t* tile) noexcept nogil:
    """Swap the off-diagonal quarters of a 64 x 64 tile, then those of each quarter, and so on."""
    cdef int width = 32, top, i
    cdef uint64_t left_halves = 0xFFFFFFFFULL, difference
    while width:
        top = 0
        while top < 64:
            for i in range(top, top + width):
                difference = ((tile[i] >> width) ^ tile[i + width]) & left_halves
                tile[i] ^= difference << width
                tile[i + width] ^= difference
            top += 2 * width
        width >>= 1
        left_halves ^= left_halves << width


def transpose(const uint64_t[:, ::1] bits, Py_ssize_t n_cols):
    """Return the bits of the columns."""
    cdef Py_ssize_t n_rows = bits.shape[0], band, word, i
    cdef uint64_t tile[64]
    flipped = np.empty((n_cols, words_for(n_rows)), np.uint64)
    cdef uint64_t[:, ::1] out = flipped
    with nogil:
        for band in range(out.shape[1]):
            check_signals()
            for word in range(bits.shape[1]):
                for i in range(64):
                    tile[i] = bits[64 * band + i, word] if 64 * band + i < n_rows else 0
                _transpose_tile(tile)
                for i in range(min(64, n_cols - 64 * word)):
                    out[64 * word + i, band] = tile[i]
    return flipped


cdef inline int _count_bits(uint64_t word) noexcept nogil:
    word -= (word >> 1) & 0x5555555555555555ULL
    word = (word & 0x3333333333333333ULL) + ((word >> 2) & 0x3333333333333333ULL)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56


def thinned(const uint64_t[:, ::1] bits, Py_ssize_t wanted):
    """Return a fixed random choice of one to two times ``wanted`` entries, or ``None`` if that would save little."""
    cdef Py_ssize_t i, word, count = 0, n_halvings = 0
    cdef uint64_t kept, counter = 0
    with nogil:
        for i in range(bits.shape[0]):
            for word in range(bits.shape[1]):
                count += _count_bits(bits[i, word])
    while count >> n_halvings > 2 * wanted:
        n_halvings += 1
    if n_halvings < 3:
        return None
    chosen = np.empty((bits.shape[0], bits.shape[1]), np.uint64)
    cdef uint64_t[:, ::1] out = chosen
    with nogil:
        for i in range(bits.shape[0]):
            for word in range(bits.shape[1]):
                kept = bits[i, word]
                for _ in range(n_halvings):
                    counter += 1
                    kept &= scramble(counter)
                out[i, word] = kept
    return chosen


def to_lists(const uint64_t[:, ::1] bits):
    """Return the same pattern as adjacency lists."""
    cdef Py_ssize_t i, word, count = 0
    cdef uint64_t pending
    starts = np.zeros(bits.shape[0] + 1, np.int64)
    cdef int64_t[::1] indptr = starts
    with nogil:
        for i in range(bits.shape[0]):
            for word in range(bits.shape[1]):
                count += _count_bits(bits[i, word])
            indptr[i + 1] = count
    columns = np.empty(count, np.int32)
    cdef int32_t[::1] indices = columns
    count = 0
    with nogil:
        for i in range(bits.shape[0]):
            if i & ROW_POLL_MASK == ROW_POLL_MASK:
                check_signals()
            for word in range(bits.shape[1]):
                pending = bits[i, word]
                while pending:
                    indices[count] = 64 * word + lowest_bit(pending)
                    count += 1
                    pending &= pending - 1
    return starts, columns


def first_crossing(const uint64_t[:, ::1] bits, const int32_t[::1] row_labels, const int32_t[::1] col_labels):
    """Return an entry of a square pattern whose labels differ, or ``None``. No label exceeds the number of rows."""
    cdef Py_ssize_t i, word, n = bits.shape[0], n_words = bits.shape[1]
    cdef int32_t highest = 0
    cdef uint64_t outside
    for i in range(n):
        highest = max(highest, row_labels[i], col_labels[i])
    cdef list memory = []
    cdef uint64_t* with_label = <uint64_t*>borrow_zeros(memory, (highest + 1) * n_words, sizeof(uint64_t))
    with nogil:
        for i in range(n):
            insert(with_label + col_labels[i] * n_words, i)
        for i in range(n):
            for word in range(n_words):
                outside = bits[i, word] & ~with_label[row_labels[i] * n_words + word]
                if outside:
                    with gil:
                        return i, 64 * word + lowest_bit(outside)
    return None


def zero_blocks_are_light(const uint64_t[:, ::1] bits, const double[::1] row_weights, const double[::1] col_weights,
                          double limit):
    """Whether it is plain that the rows and columns of any block of zeros weigh less than ``limit`` together.

    Its columns are among those that one row misses, and its rows among those that one column misses.
    """
    cdef Py_ssize_t i, j, word, n_cols = col_weights.shape[0]
    cdef double by_row, most_by_row = 0, most_by_col = 0
    cdef uint64_t missing
    cdef list memory = []
    cdef double* by_col = <double*>borrow_zeros(memory, n_cols, sizeof(double))
    with nogil:
        for i in range(bits.shape[0]):
            if i & ROW_POLL_MASK == ROW_POLL_MASK:
                check_signals()
            by_row = 0
            for word in range(bits.shape[1]):
                missing = ~bits[i, word] & (<uint64_t>-1 >> max(64 * word + 64 - n_cols, 0))
                while missing:
                    j = 64 * word + lowest_bit(missing)
                    missing &= missing - 1
                    by_row += col_weights[j]
                    by_col[j] += row_weights[i]
            most_by_row = max(most_by_row, by_row)
        for j in range(n_cols):
            most_by_col = max(most_by_col, by_col[j])
    return most_by_row + most_by_col < limit
