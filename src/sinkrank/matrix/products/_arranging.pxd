from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from sinkrank.matrix._native cimport prefetch


cdef enum:
    WINDOW = 256     # rows change places only within an aligned window of this many
    AHEAD = 640      # entries, that are asked for before they are read
    LOOKAHEAD = 224  # the same for the numbers that they multiply, which another processor may have just written


cdef struct SparseRows:
    Py_ssize_t n_rows
    const int32_t* order    # the row at each place, or NULL if each row is at its own
    const int64_t* starts   # of the entries at each place
    const int32_t* indices  # or, if the entries are packed, words of ``column << 8 | 2 * entry``
    const double* data      # or NULL, if they are packed
    const double* halves    # the entry for the last byte of a word, which is quicker to look up than to convert
    const float* half_quads  # the same, four times over
    int64_t lookahead_end   # of the entries that look ahead; 0 if a vector fits the cache


cdef class Arranged:
    cdef SparseRows rows
    cdef object arrays


cdef SparseRows rows_as_stored(matrix) except *
cdef Arranged by_rows(matrix)
cdef Arranged by_columns(matrix, bint without_diagonal, Py_ssize_t index_limit, per_unit)


cdef inline Py_ssize_t first_row_from(const int64_t* starts, Py_ssize_t n_rows, int64_t entry) noexcept nogil:
    """The first row that starts at this entry or later."""
    cdef Py_ssize_t middle, low = 0, high = n_rows
    while low < high:
        middle = (low + high) // 2
        if starts[middle] < entry:
            low = middle + 1
        else:
            high = middle
    return low


cdef inline Py_ssize_t row_at(const SparseRows* matrix, Py_ssize_t place) noexcept nogil:
    return place if matrix.order == NULL else matrix.order[place]


cdef inline uint32_t halves_in(double entry) noexcept nogil:
    """The last byte of the integer nearest to twice the entry. Beside 2**52, that is in a double's last bits."""
    cdef double rounded = 2 * entry + 4503599627370496.0
    cdef uint64_t bits
    memcpy(&bits, &rounded, sizeof(bits))
    return bits & 255


cdef inline double entry_at(const SparseRows* matrix, int64_t k, bint is_packed) noexcept nogil:
    return matrix.halves[matrix.indices[k] & 255] if is_packed else matrix.data[k]


cdef inline Py_ssize_t column_at(const SparseRows* matrix, int64_t k, bint is_packed) noexcept nogil:
    return <uint32_t>matrix.indices[k] >> (8 if is_packed else 0)


cdef inline void prefetch_entries(const SparseRows* matrix, int64_t k, bint is_packed) noexcept nogil:
    """Ask for 16, which may lie past the end. The hardware falls behind while scattered reads take up its buffers."""
    prefetch(<void*>(<size_t>matrix.indices + k * sizeof(int32_t)))
    if not is_packed:
        prefetch(<void*>(<size_t>matrix.data + k * sizeof(double)))
        prefetch(<void*>(<size_t>matrix.data + (k + 8) * sizeof(double)))
