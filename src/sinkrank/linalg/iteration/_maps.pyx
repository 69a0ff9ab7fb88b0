"""The Sinkhorn step and the power step, each one pass over a dense or sparse matrix."""

import numpy as np

from libc.math cimport INFINITY, exp, fabs, sqrt
from libc.stddef cimport ptrdiff_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from sinkrank.matrix._arrays cimport elements
from sinkrank.matrix.products._dense cimport softened
from sinkrank.matrix._native cimport Rows, check_signals, chunk_start, parallel, rows
from sinkrank.matrix.products._operator cimport Operator, total
from sinkrank.linalg.iteration._iteration cimport Iteration, Map


cdef inline bint _is_in_range(const double* x, Py_ssize_t n) noexcept nogil:
    """Within these bounds, no term that underflowed can have mattered to a sum."""
    cdef double found[2]
    rows().extremes(x, n, found)
    return found[0] > 1e-280 and found[1] < 1e280


cdef enum:
    PARTS = 8
    FEW_IN_A_COLUMN = 40  # entries; with more, none is likely to hold much of both its row and its column

cdef double LEAST_DIAGONAL = 0.1

cdef enum:  # the vectors whose least and greatest entries a Sinkhorn step needs
    ROW_PRODUCTS, ROW_FACTORS, COL_PRODUCTS, COL_FACTORS, NEXT_FACTORS, SUM_RATIOS, N_RANGES


cdef struct Columns:
    const double* row_products
    const double* row_factors
    const double* col_factors
    const double* col_sums
    double* image  # the column products, and then the next factors
    Py_ssize_t m, n, n_parts
    double ranges[N_RANGES][PARTS][2]


cdef void _finish_part(void* context, ptrdiff_t part) noexcept nogil:
    cdef Columns* job = <Columns*>context
    cdef const Rows* primitives = rows()
    cdef Py_ssize_t first = chunk_start(job.m, part, job.n_parts)
    cdef Py_ssize_t count = chunk_start(job.m, part + 1, job.n_parts) - first
    primitives.extremes(job.row_products + first, count, job.ranges[<int>ROW_PRODUCTS][part])
    primitives.extremes(job.row_factors + first, count, job.ranges[<int>ROW_FACTORS][part])
    first = chunk_start(job.n, part, job.n_parts)
    count = chunk_start(job.n, part + 1, job.n_parts) - first
    cdef const double* x = job.col_factors + first
    cdef double* image = job.image + first
    primitives.extremes(image, count, job.ranges[<int>COL_PRODUCTS][part])
    primitives.extremes(x, count, job.ranges[<int>COL_FACTORS][part])
    primitives.divide(job.col_sums + first, image, count, image)
    primitives.extremes(image, count, job.ranges[<int>NEXT_FACTORS][part])
    primitives.ratio_extremes(x, image, count, job.ranges[<int>SUM_RATIOS][part])


cdef double _finish_step(Columns* job) noexcept nogil:
    """Turn the column products into the next factors. Returns the residual, if every number can be relied on."""
    cdef double found[N_RANGES][2]
    cdef int which
    job.n_parts = min(1 + min(job.m, job.n) // 4096, <Py_ssize_t>PARTS)
    parallel(_finish_part, job, job.n_parts, job.m + 2.0 * job.n)
    for which in range(N_RANGES):
        if job.n_parts > 1:
            rows().extremes(job.ranges[which][0], 2 * job.n_parts, job.ranges[which][0])
        found[which][0], found[which][1] = job.ranges[which][0][0], job.ranges[which][0][1]
        if which != SUM_RATIOS and not (found[which][0] > 1e-280 and found[which][1] < 1e280):
            return INFINITY
    # A large factor could lift an entry that underflowed, as one given by its log may have.
    if found[<int>ROW_PRODUCTS][0] <= 1e-280 * found[<int>COL_FACTORS][1]:
        return INFINITY
    if found[<int>COL_PRODUCTS][0] <= 1e-280 * found[<int>ROW_FACTORS][1]:
        return INFINITY
    return max(fabs(found[<int>SUM_RATIOS][0] - 1), fabs(found[<int>SUM_RATIOS][1] - 1))


cdef inline double _floor(Operator matrix) noexcept nogil:
    """A number that no entry is below."""
    return matrix.constant + (matrix.smallest if matrix.is_dense else 0)


cdef class SinkhornMap(Map):
    """From column factors to the next, reporting the row factors that make the row sums exact.

    The sums default to 1 and m / n. With ``is_preconditioned``, it offers a ``preconditioner`` for a sparse matrix.
    """

    cdef double* row_sums
    cdef double* col_sums
    cdef double* products
    cdef double[::1] diagonal

    def __init__(self, Operator matrix, tuple sums, bint is_preconditioned=False):
        cdef Py_ssize_t i, m = matrix.n_rows, n = matrix.n_cols
        cdef const double[::1] row_sums = None, col_sums = None
        if sums is not None:
            row_sums, col_sums = sums
        matrix.prepare_for_many_passes()
        self.matrix = matrix
        self.n, self.report_size, self.entries = n, m, matrix.n_entries
        is_preconditioned &= not (matrix.is_dense or matrix.constant or matrix.diagonal)
        self.diagonal = np.empty(n) if is_preconditioned and matrix.n_entries < FEW_IN_A_COLUMN * n else None
        self.row_sums = <double*>malloc((2 * m + n) * sizeof(double))
        if self.row_sums == NULL:
            raise MemoryError()
        self.col_sums, self.products = self.row_sums + m, self.row_sums + m + n
        for i in range(m):
            self.row_sums[i] = 1 if row_sums is None else row_sums[i]
        for i in range(n):
            self.col_sums[i] = <double>m / n if col_sums is None else col_sums[i]

    def __dealloc__(self):
        free(self.row_sums)

    cdef double step(self, const double* x, double* image, double* report) except -1 nogil:
        cdef Columns job
        job.m, job.n = self.report_size, self.n
        job.col_factors, job.col_sums, job.image = x, self.col_sums, image
        job.row_products, job.row_factors = self.products, report
        self.matrix.sweep(x, self.products, self.row_sums, report, image)
        return INFINITY if self.matrix.smallest < 0 else _finish_step(&job) + self.matrix.error

    cdef double proven_gap(self, const double* x, const double* report) noexcept nogil:
        """Doeblin's bound: each half step averages over the scaled matrix, whose rows (or columns) share a floor."""
        cdef Py_ssize_t m = self.report_size, n = self.n
        cdef double by_rows[2]
        cdef double by_cols[2]
        rows().ratio_extremes(report, self.row_sums, m, by_rows)
        rows().ratio_extremes(x, self.col_sums, n, by_cols)
        by_rows[0] *= _floor(self.matrix) * total(x, n)
        by_cols[0] *= _floor(self.matrix) * total(report, m)
        return by_rows[0] + by_cols[0] - by_rows[0] * by_cols[0]

    cdef const double* preconditioner(self, const double* x, const double* image, const double* report) noexcept nogil:
        """Jacobi's preconditioner. Making the rows exact again takes back a share of a change in a column's factor.

        For the scaled matrix P, that share is the sum of ``P[i, j]**2 / row_sums[i]`` over the sum of column j.
        """
        cdef Py_ssize_t j
        cdef double share
        if self.diagonal is None:
            return NULL
        rows().divide(report, self.products, self.report_size, self.products)  # each factor's square over the row sum
        self.matrix.squares_by_column(self.products, &self.diagonal[0])
        for j in range(self.n):
            share = self.diagonal[j] * x[j] * image[j] / self.col_sums[j]
            self.diagonal[j] = max(1 - share, LEAST_DIAGONAL) if share < 2 else 1  # or else a square overflowed
        return &self.diagonal[0]

    cdef const double* col_factors(self, Iteration state) noexcept nogil:
        return state.x

    cdef void write_factors(self, Iteration state, double* row, double* col, double* log_row,
                            double* log_col) noexcept nogil:
        cdef Py_ssize_t i, m = self.report_size, n = self.n
        memcpy(row, state.report, m * sizeof(double))
        memcpy(col, self.col_factors(state), n * sizeof(double))
        rows().log(row, m, log_row)
        rows().log(col, n, log_col)
        cdef double shift = (total(log_col, n) / n - total(log_row, m) / m) / 2, factor = exp(shift)
        for i in range(m):
            row[i], log_row[i] = row[i] * factor, log_row[i] + shift
        for i in range(n):
            col[i], log_col[i] = col[i] / factor, log_col[i] - shift

    def factors(self, Iteration state):
        """Return the row and column factors, with equal geometric means, and their logs."""
        cdef Py_ssize_t m = self.report_size, n = self.n
        array = np.empty(2 * (m + n))
        cdef double[::1] out = array
        self.write_factors(state, &out[0], &out[m], &out[m + n], &out[2 * m + n])
        return array[:m], array[m:m + n], array[m + n:2 * m + n], array[2 * m + n:]

    def run_stack(self, stack, double tol, double max_steps):
        """Iterate on each matrix in turn; this map's own is dense, of the same shape and type.

        Returns the four arrays of ``factors`` stacked, the residuals and the steps. The residual is infinite where
        a matrix is not positive, or did not converge.
        """
        cdef Py_ssize_t k, count = stack.shape[0], m = self.report_size, n = self.n
        arrays = [np.empty((count, width)) for width in (m, n, m, n)] + [np.empty(count), np.empty(count, np.intp)]
        cdef double[:, ::1] row = arrays[0], col = arrays[1], log_row = arrays[2], log_col = arrays[3]
        cdef double[::1] residuals = arrays[4]
        cdef Py_ssize_t[::1] steps = arrays[5]
        cdef Iteration state = Iteration(self)
        cdef const char* entries = <const char*>elements(stack, stack.itemsize)
        with nogil:
            for k in range(count):
                self.matrix.rows.stored = entries + k * m * self.matrix.rows.stride
                self.matrix.smallest = residuals[k] = INFINITY
                state.restart()
                if state.run_until(tol, max_steps, 200) and self.matrix.smallest > 0:
                    self.write_factors(state, &row[k, 0], &col[k, 0], &log_row[k, 0], &log_col[k, 0])
                    residuals[k], steps[k] = state.residual, state.steps
                if k % 64 == 0:
                    check_signals()
        return arrays


cdef struct Damping:
    const double* x
    double* image  # the full step, and then the damped one
    double* centred
    Py_ssize_t n, n_parts
    int n_halvings  # the step keeps 1 / 2**n_halvings of x, in logs, or nothing of it if this is 0
    double root     # by which x is too large
    double factor   # for the result


cdef void _damp_part(void* context, ptrdiff_t part) noexcept nogil:
    cdef Damping job = (<Damping*>context)[0]
    cdef Py_ssize_t j, first = chunk_start(job.n, part, job.n_parts)
    cdef Py_ssize_t count = chunk_start(job.n, part + 1, job.n_parts) - first
    cdef double* kept = job.centred + first
    cdef double shrink = 1 / job.root
    rows().divide(job.x + first, job.image + first, count, kept)
    for _ in range(job.n_halvings):
        rows().sqrt(kept, count, kept)
    for j in range(first, first + count):
        job.image[j] *= job.factor * (job.centred[j] if job.n_halvings else 1)
        job.centred[j] = shrink * job.x[j]


cdef class SymmetricMap(SinkhornMap):
    """For equal sums, with one vector of factors. It reports them, scaled to centre the errors in the sums.

    A full step, to sums / (A x), multiplies each mode of the error by minus its eigenvalue in the scaled matrix. That
    is quickest where all but the first are small, so an ``is_bold`` map begins with those. A share s of a step, in
    logs, turns an eigenvalue k into 1 - s (1 + k). The plain iteration takes a half. One that ``is_quick`` takes three
    quarters, since k is seldom far below 0.

    Steps take the symmetry on trust, and may read half the entries. So a residual that meets the goal comes from a
    pass that checks them all and, unless the matrix ``is_sure`` to be symmetric, measures the column sums too.
    """

    cdef bint is_quick, is_bold, is_sure, is_in_full
    cdef double last_residual, last_rate

    def __init__(self, Operator matrix, tuple sums, *, bint is_sure, bint is_quick=False, bint is_bold=False):
        super().__init__(matrix, sums)
        self.is_quick = is_quick
        self.is_bold, self.is_sure, self.last_residual, self.last_rate = is_bold, is_sure, INFINITY, 1

    cdef double step(self, const double* x, double* image, double* report) except -1 nogil:
        cdef double ratios[2]
        cdef bint is_checked = self.is_sure and not (self.matrix.is_dense and self.matrix.smallest == INFINITY)
        self.is_in_full |= not is_checked and self.last_residual * self.last_rate < self.goal / 2
        cdef double residual = self.measure(x, image, ratios)
        if residual + self.matrix.error <= self.goal and not (is_checked or self.is_in_full):
            self.is_in_full = True
            residual = self.measure(x, image, ratios)
        if not residual < INFINITY:
            return INFINITY
        cdef double root = sqrt(ratios[0] / 2 + ratios[1] / 2)
        self.is_bold &= residual < 0.15 * self.last_residual and residual < 0.9
        cdef bint is_first = self.last_residual == INFINITY
        self.last_rate = 1 if is_first else residual / self.last_residual
        self.last_residual = residual
        cdef Py_ssize_t n_parts = min(1 + self.n // 4096, <Py_ssize_t>PARTS)
        cdef Damping job = Damping(x, image, report, self.n, n_parts, 1, root, 1)
        if self.is_bold:
            job.n_halvings, job.factor = 0, root
        elif self.is_quick:
            # This overshoots a common factor. It is centred only while far off, as mixing needs a smooth map.
            job.n_halvings, job.factor = 2, 1 if 0.5 < root < 2 and not is_first else sqrt(root)
        parallel(_damp_part, &job, n_parts, 1.5 * self.n)
        return residual + self.matrix.error

    cdef double measure(self, const double* x, double* image, double* extremes) noexcept nogil:
        """Take a full step. Find the least and greatest sum over its target, and return the residual once centred."""
        cdef Columns job
        cdef Py_ssize_t n = self.n
        cdef double ratios[4]  # for the rows and then the columns
        cdef bint has_columns = self.is_in_full and not self.is_sure
        job.m, job.n, job.col_sums, job.image = n, n, self.col_sums, image
        job.row_factors = job.col_factors = x
        job.row_products = image
        if self.is_in_full:
            self.matrix.sweep(x, image, NULL, <double*>x, self.products if has_columns else NULL)
        else:
            self.matrix.symmetric_product(x, image)
        if self.matrix.smallest < 0 or _finish_step(&job) == INFINITY:
            return INFINITY
        ratios[0] = ratios[2] = job.ranges[<int>SUM_RATIOS][0][0]
        ratios[1] = ratios[3] = job.ranges[<int>SUM_RATIOS][0][1]
        if has_columns:
            rows().divide(self.col_sums, self.products, n, self.products)
            rows().ratio_extremes(x, self.products, n, ratios + 2)
        rows().extremes(ratios, 4, extremes)
        cdef double residual = extremes[1] / (extremes[0] / 2 + extremes[1] / 2) - 1
        # Columns that are far worse than the rows show that the matrix is not symmetric after all.
        cdef double explained = ratios[1] / ratios[0] - 1 + 1e-9 + 4 * self.matrix.error
        return INFINITY if residual > max(self.goal, explained) else residual

    cdef double proven_gap(self, const double* x, const double* report) noexcept nogil:
        return 0

    cdef const double* col_factors(self, Iteration state) noexcept nogil:
        return state.report


cdef class RelaxedMap(Map):
    """The step of unbalanced transport: each side's factors are (targets / products)**power, for a power below 1.

    The targets are given by their logs. It reports the row factors. A column whose sum is below its ``floor`` is left
    out of the residual.
    """

    cdef const double[::1] row_targets, col_targets, floors
    cdef double[::1] products

    def __init__(self, Operator matrix, const double[::1] row_targets, const double[::1] col_targets, double power,
                 const double[::1] floors):
        self.matrix, self.row_targets, self.col_targets = matrix, row_targets, col_targets
        self.n, self.report_size, self.entries = matrix.n_cols, matrix.n_rows, matrix.n_entries
        self.products, self.floors, matrix.power = np.empty(matrix.n_rows), floors, power

    cdef double step(self, const double* x, double* image, double* report) except -1 nogil:
        cdef Py_ssize_t j
        cdef double product, residual = 0
        self.matrix.sweep(x, &self.products[0], &self.row_targets[0], report, image)
        if not (total(image, self.n) < INFINITY and _is_in_range(report, self.report_size)):
            return INFINITY
        for j in range(self.n):
            product, image[j] = max(image[j], 1e-200), softened(self.col_targets[j], image[j], self.matrix.power)
            if max(x[j], image[j]) * product > self.floors[j]:
                residual = max(residual, fabs(x[j] / image[j] - 1))
        return residual / self.matrix.power + self.matrix.error if _is_in_range(image, self.n) else INFINITY


cdef class PowerMap(Map):
    """From x to ``A x / divisors``, with mean 1, reporting the least and greatest of the ratios to x.

    A lazy step goes halfway, which is the power step of a shifted matrix and so converges on a periodic one.
    """

    cdef bint is_transposed, is_lazy
    cdef const double[::1] divisors

    def __init__(self, Operator matrix, bint is_transposed, bint is_lazy=False, const double[::1] divisors=None):
        matrix.prepare_for_many_passes()
        self.matrix, self.is_transposed, self.is_lazy, self.divisors = matrix, is_transposed, is_lazy, divisors
        self.n, self.entries = matrix.n_rows, matrix.n_entries
        self.report_size = 2 + (self.n if is_transposed else 0)

    cdef double step(self, const double* x, double* image, double* report) except -1 nogil:
        cdef Py_ssize_t i, n = self.n
        cdef double scale, kept = 0
        cdef double found[2]
        if not self.is_transposed:
            self.matrix.sweep(x, image, NULL, NULL, NULL)
        elif self.matrix.is_dense and self.matrix.smallest == INFINITY:  # dot products find the least entry
            self.matrix.sweep(x, report + 2, NULL, <double*>x, image)
        else:
            self.matrix.sweep(NULL, NULL, NULL, <double*>x, image)
        rows().extremes(image, n, found)
        if self.matrix.smallest < 0 or not (found[0] > 1e-280 * max(found[1], 1.0) and found[1] < 1e280):
            return INFINITY
        if self.divisors is not None:
            rows().divide(image, &self.divisors[0], n, image)
            if not _is_in_range(image, n):
                return INFINITY
        rows().ratio_extremes(image, x, n, report)
        report[0], report[1] = report[0] * (1 - self.matrix.error), report[1] * (1 + self.matrix.error)
        scale = n / total(image, n)
        if self.is_lazy:
            scale, kept = scale / 2, n / total(x, n) / 2
            for i in range(n):
                image[i] = scale * image[i] + kept * x[i]
        else:
            for i in range(n):
                image[i] *= scale
        return (report[1] - report[0]) / report[0] if report[1] < INFINITY else INFINITY

    cdef double proven_gap(self, const double* x, const double* report) noexcept nogil:
        """Doeblin's bound: a step averages over rows ``A[i, j] x[j] / (root x[i])``, which share a floor."""
        cdef double found[2]
        if self.is_lazy or self.divisors is not None:
            return 0
        rows().extremes(x, self.n, found)
        return _floor(self.matrix) / report[1] * (total(x, self.n) / found[1])
