from libc.stdint cimport int32_t, int64_t, uint32_t

from sinkrank.matrix._native cimport prefetch, two_sum


cdef extern from "pair.h" nogil:
    ctypedef struct Lanes "sr_pair":
        pass

    Lanes lanes_of "sr_pair_of"(double first, double second)
    double lane "sr_pair_at"(Lanes lanes, int which)
    Lanes add_multiple "sr_pair_add_multiple"(Lanes sums, double factor, const double* two)


cdef enum:
    WINDOW = 256  # rows change places only within an aligned window of this many
    AHEAD = 384   # entries, that are asked for before they are read
    LOOKAHEAD = 96  # the same for the numbers that they multiply
    RUN = 32      # terms that a sum adds plainly; the sums of such runs are added with compensation


cdef struct SparseRows:
    Py_ssize_t n_rows
    const int32_t* order    # the row at each place, or NULL if each row is at its own
    const int64_t* starts   # of the entries at each place
    const int32_t* indices  # or, if the entries are packed, words of ``column << 8 | 2 * entry``
    const double* data      # or NULL, if they are packed
    const double* halves    # the entry for the last byte of a word, which is quicker to look up than to convert
    int64_t lookahead_end   # of the entries that look ahead; 0 if a vector fits the cache


cdef class Arranged:
    cdef SparseRows rows
    cdef object arrays


cdef SparseRows rows_as_stored(matrix) except *
cdef Arranged by_rows(matrix)
cdef Arranged by_columns(matrix, bint without_diagonal, Py_ssize_t index_limit)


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


cdef struct Pair:
    double first, second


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


cdef inline Pair _gather_run(const SparseRows* matrix, int64_t begin, int64_t end, const double* x, int stride,
                             bint is_paired, bint is_packed) noexcept nogil:
    cdef Lanes sums = lanes_of(0, 0)
    cdef double even = 0, odd = 0
    cdef int64_t k = begin
    prefetch_entries(matrix, begin + AHEAD, is_packed)
    if end - begin > 16:
        prefetch_entries(matrix, begin + AHEAD + 16, is_packed)
    cdef bint looks_ahead = end < matrix.lookahead_end
    if is_paired:
        for k in range(begin, end):
            if looks_ahead:
                prefetch(x + stride * column_at(matrix, k + LOOKAHEAD, is_packed))
            sums = add_multiple(sums, entry_at(matrix, k, is_packed), x + stride * column_at(matrix, k, is_packed))
        return Pair(lane(sums, 0), lane(sums, 1))
    while k + 1 < end:
        if looks_ahead:
            prefetch(x + stride * column_at(matrix, k + LOOKAHEAD, is_packed))
            prefetch(x + stride * column_at(matrix, k + LOOKAHEAD + 1, is_packed))
        even += entry_at(matrix, k, is_packed) * x[stride * column_at(matrix, k, is_packed)]
        odd += entry_at(matrix, k + 1, is_packed) * x[stride * column_at(matrix, k + 1, is_packed)]
        k += 2
    if k < end:
        if looks_ahead:
            prefetch(x + stride * column_at(matrix, k + LOOKAHEAD, is_packed))
        even += entry_at(matrix, k, is_packed) * x[stride * column_at(matrix, k, is_packed)]
    return Pair(even + odd, 0)


cdef inline Pair gather(const SparseRows* matrix, Py_ssize_t place, const double* x, int stride, bint is_paired,
                        bint is_packed, int64_t run) noexcept nogil:
    """The product of a row with ``x[::stride]`` and, if it is paired, with ``x[1::stride]``.

    The first is off by about ``run`` roundings at most, however long the row is. Callers give constants for the stride
    and the flags, so that the compiler makes a loop for each case.
    """
    cdef int64_t begin = matrix.starts[place], end = matrix.starts[place + 1]
    if end - begin <= run:
        return _gather_run(matrix, begin, end, x, stride, is_paired, is_packed)
    cdef Pair part, sums = Pair(0, 0)
    cdef double lost = 0
    while end - begin > run:
        part = _gather_run(matrix, begin, begin + run, x, stride, is_paired, is_packed)
        sums = Pair(two_sum(sums.first, part.first, &lost), sums.second + part.second)
        begin += run
    part = _gather_run(matrix, begin, end, x, stride, is_paired, is_packed)
    sums = Pair(two_sum(sums.first, part.first, &lost), sums.second + part.second)
    return Pair(sums.first + lost if lost == lost else sums.first, sums.second)  # an infinite sum stays so
