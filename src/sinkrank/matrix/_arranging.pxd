from libc.stdint cimport int32_t, int64_t, uint32_t

from sinkrank.matrix._native cimport two_sum

cdef enum:
    WINDOW = 256  # rows change places only within an aligned window of this many
    RUN = 32      # terms that a sum adds plainly; the sums of such runs are added with compensation


cdef struct SparseRows:
    Py_ssize_t n_rows
    const int32_t* order    # the row at each place, or NULL if each row is at its own
    const int64_t* starts   # of the entries at each place
    const int32_t* indices  # or, if the entries are packed, words of ``column << 8 | 2 * entry``
    const double* data      # or NULL, if they are packed
    const double* halves    # the entry for the last byte of a word, which is quicker to look up than to convert


cdef class Arranged:
    cdef SparseRows rows
    cdef object arrays


cdef SparseRows rows_as_stored(matrix) except *
cdef bint has_short_rows(const SparseRows* matrix) noexcept nogil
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


cdef inline Pair _gather_run(const SparseRows* matrix, int64_t begin, int64_t end, const double* x, int stride,
                             bint is_paired, bint is_packed) noexcept nogil:
    cdef Pair sums = Pair(0, 0)
    cdef const double* record
    cdef double entry
    cdef int64_t k
    for k in range(begin, end):
        if is_packed:
            entry = matrix.halves[matrix.indices[k] & 255]
            record = x + stride * <Py_ssize_t>(<uint32_t>matrix.indices[k] >> 8)
        else:
            entry, record = matrix.data[k], x + stride * <Py_ssize_t>matrix.indices[k]
        sums.first += entry * record[0]
        if is_paired:
            sums.second += entry * record[1]
    return sums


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
