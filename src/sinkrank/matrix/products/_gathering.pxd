"""The product of one sparse row with a vector, or with two or four vectors that are interleaved.

Callers give constants for the stride and the packing, so that the compiler makes a loop for each case.
"""

from libc.stdint cimport int64_t

from sinkrank.matrix.products._arranging cimport AHEAD, LOOKAHEAD, SparseRows, column_at, entry_at, prefetch_entries
from sinkrank.matrix._native cimport prefetch, two_sum


cdef extern from "inlined.h":
    pass


cdef extern from "pair.h" nogil:
    ctypedef struct Pair "sr_pair":
        pass

    Pair pair_of "sr_pair_of"(double first, double second)
    double pair_at "sr_pair_at"(Pair pair, int lane)
    Pair pair_add_multiple "sr_pair_add_multiple"(Pair sums, double factor, const double* two)


cdef extern from "quad.h" nogil:
    ctypedef struct Quad "sr_quad":
        pass

    Quad quad_of "sr_quad_of"(float x)
    Quad quad_add "sr_quad_add"(Quad a, Quad b)
    Quad quad_multiply "sr_quad_multiply"(Quad a, Quad b)
    Quad quad_load "sr_quad_load"(const float* four)
    void quad_store "sr_quad_store"(float* four, Quad a)


cdef enum:
    RUN = 32  # terms that a sum adds plainly; the sums of such runs are added with compensation


cdef inline void _prefetch_run(const SparseRows* matrix, int64_t begin, int64_t end, bint is_packed) noexcept nogil:
    prefetch_entries(matrix, begin + AHEAD, is_packed)
    if end - begin > 16:
        prefetch_entries(matrix, begin + AHEAD + 16, is_packed)


cdef inline double _term(const SparseRows* matrix, int64_t k, const double* x, int stride, bint is_packed,
                         bint looks_ahead) noexcept nogil:
    if looks_ahead:
        prefetch(x + stride * column_at(matrix, k + LOOKAHEAD, is_packed))
    return entry_at(matrix, k, is_packed) * x[stride * column_at(matrix, k, is_packed)]


cdef inline double _few_terms(const SparseRows* matrix, int64_t k, int64_t end, const double* x, int stride,
                              bint is_packed) noexcept nogil:
    cdef double even = 0, odd = 0
    cdef bint looks_ahead = end < matrix.lookahead_end
    while k + 1 < end:
        even += _term(matrix, k, x, stride, is_packed, looks_ahead)
        odd += _term(matrix, k + 1, x, stride, is_packed, looks_ahead)
        k += 2
    if k < end:
        even += _term(matrix, k, x, stride, is_packed, looks_ahead)
    return even + odd


cdef inline double _eights(const SparseRows* matrix, int64_t k, int64_t end, const double* x, int stride,
                           bint is_packed, bint looks_ahead) noexcept nogil:
    """For a multiple of eight terms, in four sums that do not wait for each other."""
    cdef double sums[4]
    cdef int lane
    sums[:] = [0, 0, 0, 0]
    while k < end:
        prefetch_entries(matrix, k + AHEAD, is_packed)
        for lane in range(8):
            sums[lane & 3] += _term(matrix, k + lane, x, stride, is_packed, looks_ahead)
        k += 8
    return (sums[0] + sums[1]) + (sums[2] + sums[3])


cdef inline double _many_terms(const SparseRows* matrix, int64_t begin, int64_t end, const double* x, int stride,
                               bint is_packed) noexcept nogil:
    cdef int64_t stop
    cdef double part, total = 0, lost = 0
    while end - begin >= 8:
        stop = begin + min((end - begin) & -8, <int64_t>(4 * RUN - 16))
        if stop < matrix.lookahead_end:
            part = _eights(matrix, begin, stop, x, stride, is_packed, True)
        else:
            part = _eights(matrix, begin, stop, x, stride, is_packed, False)
        total, begin = two_sum(total, part, &lost), stop
    total = two_sum(total, _few_terms(matrix, begin, end, x, stride, is_packed), &lost)
    return total + lost if lost == lost else total  # an infinite sum stays so


cdef inline double gather(const SparseRows* matrix, Py_ssize_t place, const double* x, int stride,
                          bint is_packed) noexcept nogil:
    """With ``x[::stride]``. It is off by at most ``RUN`` roundings, however long the row is."""
    cdef int64_t begin = matrix.starts[place], end = matrix.starts[place + 1]
    if end - begin > RUN:
        return _many_terms(matrix, begin, end, x, stride, is_packed)
    _prefetch_run(matrix, begin, end, is_packed)
    return _few_terms(matrix, begin, end, x, stride, is_packed)


cdef inline double gather_exactly(const SparseRows* matrix, Py_ssize_t place, const double* x,
                                  bint is_packed) noexcept nogil:
    """Every addition is compensated, so it is off by two roundings: of each product, and of the result."""
    cdef double total = 0, lost = 0
    cdef int64_t k
    for k in range(matrix.starts[place], matrix.starts[place + 1]):
        total = two_sum(total, _term(matrix, k, x, 1, is_packed, k < matrix.lookahead_end), &lost)
    return total + lost


cdef inline Pair _pair_run(const SparseRows* matrix, int64_t begin, int64_t end, const double* x,
                           bint is_packed) noexcept nogil:
    cdef Pair sums = pair_of(0, 0)
    cdef bint looks_ahead = end < matrix.lookahead_end
    cdef int64_t k
    _prefetch_run(matrix, begin, end, is_packed)
    for k in range(begin, end):
        if looks_ahead:
            prefetch(x + 2 * column_at(matrix, k + LOOKAHEAD, is_packed))
        sums = pair_add_multiple(sums, entry_at(matrix, k, is_packed), x + 2 * column_at(matrix, k, is_packed))
    return sums


cdef inline Pair gather_pairs(const SparseRows* matrix, Py_ssize_t place, const double* x,
                              bint is_packed) noexcept nogil:
    """With two vectors. The first product is as accurate as that of ``gather``."""
    cdef int64_t begin = matrix.starts[place], end = matrix.starts[place + 1]
    if end - begin <= RUN:
        return _pair_run(matrix, begin, end, x, is_packed)
    cdef Pair part
    cdef double first = 0, second = 0, lost = 0
    while begin < end:
        part = _pair_run(matrix, begin, min(begin + RUN, end), x, is_packed)
        first, second = two_sum(first, pair_at(part, 0), &lost), second + pair_at(part, 1)
        begin += RUN
    return pair_of(first + lost if lost == lost else first, second)


cdef inline Quad _quad_run(const SparseRows* matrix, int64_t begin, int64_t end, const float* x,
                           bint is_packed) noexcept nogil:
    cdef Quad entry, sums = quad_of(0)
    cdef bint looks_ahead = end < matrix.lookahead_end
    cdef int64_t k
    _prefetch_run(matrix, begin, end, is_packed)
    for k in range(begin, end):
        if looks_ahead:
            prefetch(x + 4 * column_at(matrix, k + LOOKAHEAD, is_packed))
        entry = quad_load(matrix.half_quads + 4 * (matrix.indices[k] & 255)) if is_packed else quad_of(matrix.data[k])
        sums = quad_add(sums, quad_multiply(entry, quad_load(x + 4 * column_at(matrix, k, is_packed))))
    return sums


cdef inline Quad gather_quads(const SparseRows* matrix, Py_ssize_t place, const float* x,
                              bint is_packed) noexcept nogil:
    """With four vectors, to about ``RUN`` roundings in single precision."""
    cdef int64_t begin = matrix.starts[place], end = matrix.starts[place + 1]
    if end - begin <= RUN:
        return _quad_run(matrix, begin, end, x, is_packed)
    cdef float four[4]
    cdef double totals[4]
    cdef int lane
    totals[:] = [0, 0, 0, 0]
    while begin < end:
        quad_store(four, _quad_run(matrix, begin, min(begin + RUN, end), x, is_packed))
        for lane in range(4):
            totals[lane] += four[lane]
        begin += RUN
    for lane in range(4):
        four[lane] = <float>totals[lane]
    return quad_load(four)
