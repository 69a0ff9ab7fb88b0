# y += a x for rows, and C += A B for blocks of m x k and k x n, in each arithmetic.

from sinkrank.matrix._native cimport rows
from sinkrank.linalg.elimination._numbers cimport Flow, is_zero, number, plus, times


cdef inline void add_multiple(number* y, number a, const number* x, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t j
    if is_zero(a):
        return
    if number is double:
        if n >= 16:
            rows().add_multiple(y, a, x, n)
            return
    for j in range(n):
        y[j] = plus[number](y[j], times[number](a, x[j]))


cdef inline void add_product(number* c, Py_ssize_t c_stride, const number* a, Py_ssize_t a_stride, const number* b,
                             Py_ssize_t b_stride, Py_ssize_t m, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    cdef Flow doubled[64][2][16]
    cdef Py_ssize_t i, j, p, left, top, width, depth
    if number is double:
        rows().add_product(c, c_stride, a, a_stride, b, b_stride, m, n, k)
    elif number is Flow:
        # (w, f) times a row is w times the row plus f times its weights moved to the flows: a real product.
        for top in range(0, k, 64):
            for left in range(0, n, 16):
                depth, width = min(k - top, 64), min(n - left, 16)
                for p in range(depth):
                    for j in range(width):
                        doubled[p][0][j] = b[(top + p) * b_stride + left + j]
                        doubled[p][1][j] = Flow(0, doubled[p][0][j].weight)
                rows().add_product(<double*>(c + left), 2 * c_stride, <const double*>(a + top), 2 * a_stride,
                                   <double*>doubled, 2 * 16, m, 2 * width, 2 * depth)
    else:
        for i in range(m):
            for p in range(k):
                add_multiple[number](c + i * c_stride, a[i * a_stride + p], b + p * b_stride, n)
