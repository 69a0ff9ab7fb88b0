"""Dense products that are taken in single precision wherever a bound shows that to be enough.

A rough pass reads half as much as an exact one, and does twice the arithmetic in each instruction. It multiplies only
the change in x since the last exact pass, so its error shrinks as an iteration converges. An iteration to any tolerance
therefore needs just one exact pass for every three or four digits.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

from sinkrank.matrix.products._dense cimport FILLED, Sweep
from sinkrank.matrix._native cimport rows, singles
from sinkrank.matrix.products._operator cimport total

cdef double ROUNDING = 5e-6  # of a product: 64 additions in a row, and the entries' own
cdef double FLUSHED = 1e-30  # a smaller entry may have been taken for 0
cdef double WORTH_A_COPY = 8  # passes still to come


cdef void _narrow(const void* source, const Py_ssize_t* numbers, void** out, bint is_rough) noexcept nogil:
    cdef const DenseRows* given = <const DenseRows*>source
    cdef int r
    for r in range(FILLED):
        singles().narrow(<const double*>(given.stored + numbers[r] * given.stride), 1, 0, NULL,
                         given.stride // sizeof(double), <float*>out[r])


cdef double _drift(const double* x, const double* base, Py_ssize_t n) noexcept nogil:
    """The largest change from the base, relative to x."""
    cdef double found[2]
    rows().ratio_extremes(base, x, n, found)
    return max(fabs(found[0] - 1), fabs(found[1] - 1))


cdef double _range_error(const double* x, Py_ssize_t n, const double* products, Py_ssize_t m) noexcept nogil:
    """Bound what the narrow range of single precision has cost some products of x, relatively."""
    cdef double of_x[2]
    cdef double of_products[2]
    rows().extremes(x, n, of_x)
    rows().extremes(products, m, of_products)
    if not (of_x[0] > 1e-25 and of_products[0] > 0 and of_products[1] < INFINITY):
        return INFINITY
    return (FLUSHED * total(x, n) + 1e-37 * n) / of_products[0]


cdef class Mixed(Operator):
    """For a dense matrix with no negative entry, and positive vectors. ``aim`` says what error a pass may have.

    A float64 matrix gets a float32 copy once enough passes seem to remain. A subclass may have rows that are made in
    passing. Those are kept if they fit in ``room`` bytes.
    """

    def __init__(self, matrix):
        super().__init__(matrix)
        self.bases, self.rough_x = np.empty(2 * (self.n_rows + self.n_cols)), np.empty(self.n_cols + 16, np.float32)
        self.rough_x = self.rough_x[(-<size_t>&self.rough_x[0] & 63) // sizeof(float):]  # at the start of a cache line
        self.rounding, self.given, self.copies_of_rows = ROUNDING, self.rows, []
        if self.rows.is_float32:
            self.rough_rows = self.rows

    cdef int aim(self, double allowed, double passes_left) except -1 nogil:
        Operator.aim(self, allowed, passes_left)
        self.allowed = allowed if self.smallest < INFINITY else 0  # the first pass checks the entries
        if self.rough_rows.stride == 0 and passes_left >= WORTH_A_COPY and self.allowed > 1e-4 * self.rounding:
            self.rough_rows = DenseRows(NULL, padded(self.n_cols) * sizeof(float), True, _narrow, &self.given)
            self.keep(&self.rough_rows)
        elif self.room and self.allowed >= 2 * self.rounding * (1e-4 if self.has_row_base else 1):
            self.keep(&self.rough_rows)
        elif self.room and passes_left >= 2:
            self.keep(&self.rows)
        return 0

    cdef int keep(self, DenseRows* which) except -1 nogil:
        """Give rows that are made in passing a place, in which the next pass over them will leave them."""
        cdef char[::1] place
        if which.stored == NULL and (self.room == 0 or which.stride * self.n_rows <= self.room):
            with gil:
                place = array = np.empty(which.stride * self.n_rows + 64, np.int8)
                self.copies_of_rows.append(array)
                which.stored = &place[0] + (-<size_t>&place[0] & 63)
        return 0

    cdef void sweep(self, const double* x, double* row_out, const double* targets, double* u,
                    double* col_out) noexcept nogil:
        cdef Py_ssize_t m = self.n_rows, n = self.n_cols
        cdef double* x_base = &self.bases[0]
        cdef double* col_base = x_base + n
        cdef double* u_base = col_base + n
        cdef double* row_base = u_base + m
        cdef double allowed = self.allowed, drift = 1
        self.allowed = 0
        if allowed and self.rough_rows.stride:
            if (x == NULL or self.has_row_base) and (col_out == NULL or self.has_col_base):
                drift = _drift(x, x_base, n) if x != NULL else _drift(u, u_base, m)
            if self.rounding * min(drift, 1.0) * (1 + (targets != NULL)) <= allowed:
                self.error = self.rough_pass(x, row_out, targets, u, col_out, drift < 1)
                if self.error <= 4 * allowed:
                    return
                self.rounding = INFINITY  # the numbers span more than single precision can
        self.error = 0
        Operator.sweep(self, x, row_out, targets, u, col_out)
        self.has_row_base, self.has_col_base = x != NULL, col_out != NULL
        if x != NULL:
            memcpy(x_base, x, n * sizeof(double))
            memcpy(row_base, row_out, m * sizeof(double))
        if col_out != NULL:
            memcpy(u_base, u, m * sizeof(double))
            memcpy(col_base, col_out, n * sizeof(double))

    cdef double rough_pass(self, const double* x, double* row_out, const double* targets, double* u, double* col_out,
                           bint has_base) noexcept nogil:
        """Returns a bound on the relative errors of the two products, added together."""
        cdef Py_ssize_t j, m = self.n_rows, n = self.n_cols
        cdef const double* x_base = &self.bases[0]
        cdef const double* u_base = x_base + 2 * n
        cdef double error = 0
        cdef Sweep job = self.job_for(x, row_out, targets, u, col_out)
        job.is_rough = True
        if has_base:
            job.u_base, job.row_base = u_base, u_base + m
        if x != NULL:
            job.rough_x = &self.rough_x[0]
            for j in range(n):
                self.rough_x[j] = <float>(x[j] - (x_base[j] if has_base else 0))
        self.run(&job, &self.rough_rows)
        if x != NULL:
            error += self.rounding * (_drift(x, x_base, n) if has_base else 1) + _range_error(x, n, row_out, m)
        if col_out != NULL:
            if has_base:
                rows().add_multiple(col_out, 1, x_base + n, n)
            error += self.rounding * (_drift(u, u_base, m) if has_base else 1) + _range_error(u, m, col_out, n)
        return error
