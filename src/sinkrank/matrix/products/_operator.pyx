"""Products with a dense or sparse matrix and with its transpose, both in one pass over the entries."""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stddef cimport ptrdiff_t
from libc.string cimport memset

from sinkrank.matrix.products._arranging cimport (
    AHEAD, by_rows, column_at, entry_at, first_row_from, prefetch_entries, row_at, rows_as_stored)
from sinkrank.matrix._arrays cimport elements
from sinkrank.matrix.products._dense cimport dense_chunk, finish_row, triangle_chunk
from sinkrank.matrix.products._gathering cimport gather
from sinkrank.matrix._native cimport chunk_start, parallel, rows, threads_for

cdef enum:
    PLAIN_TERMS = 1024  # long sums are taken in runs, which keeps their rounding error near that of short ones
    UNCACHED = 8_000_000  # dense entries that overflow the last cache


cdef void split_rows(Split* split, const int64_t* indptr, Py_ssize_t n_rows, Py_ssize_t n_entries,
                     Py_ssize_t output_size, double nanoseconds) noexcept nogil:
    """Make 2**k chunks with equal numbers of entries, so few that their copies of the output stay cheap."""
    cdef Py_ssize_t chunk
    split.nanoseconds, split.n_chunks = nanoseconds, 1 if nanoseconds < 40e3 else 2
    while split.n_chunks < MAX_CHUNKS and 100e3 * split.n_chunks <= nanoseconds:
        if (32 if split.n_chunks < 16 else 512) * split.n_chunks * output_size > n_entries:
            break
        split.n_chunks *= 2
    for chunk in range(split.n_chunks):
        if indptr == NULL:
            split.bounds[chunk] = chunk_start(n_rows, chunk, split.n_chunks)
        else:
            split.bounds[chunk] = first_row_from(indptr, n_rows, chunk_start(n_entries, chunk, split.n_chunks))
    split.bounds[split.n_chunks] = n_rows


cdef double* open_records(double* copies, Py_ssize_t chunk, const double* x, Py_ssize_t n, int width) noexcept nogil:
    """Return a chunk's own records of ``width`` numbers for each column: x, unless that is NULL, and then zeros.

    A sparse pass reads x and adds to sums at the same scattered columns. Side by side, they cost one cache miss.
    """
    cdef double* records = <double*>memset(copies + chunk * n * width, 0, n * width * sizeof(double))
    cdef Py_ssize_t j
    if x != NULL:
        for j in range(n):
            records[j * width] = x[j]
    return records


cdef struct Addition:
    const double* fields
    double* out
    Py_ssize_t n, n_copies, width
    double offset, multiple  # besides the fields, add offset + multiple * extra
    const double* extra


cdef void _add_part(void* context, ptrdiff_t part) noexcept nogil:
    cdef Addition job = (<Addition*>context)[0]
    cdef Py_ssize_t j, copy, first = chunk_start(job.n, part, job.n_copies)
    cdef Py_ssize_t end = chunk_start(job.n, part + 1, job.n_copies)
    for j in range(first, end):
        job.out[j] = job.fields[j * job.width] + job.offset
    for copy in range(1, job.n_copies):
        for j in range(first, end):
            job.out[j] += job.fields[(copy * job.n + j) * job.width]
    if job.multiple != 0:
        rows().add_multiple(job.out + first, job.multiple, job.extra + first, end - first)


cdef void add_records(const Split* split, const double* fields, Py_ssize_t n, int width, double* out) noexcept nogil:
    """Total one field of the records over the chunks. ``fields`` points to that field in the very first record."""
    cdef Addition job = Addition(fields, out, n, split.n_chunks, width, 0, 0, NULL)
    parallel(_add_part, &job, split.n_chunks, 0.7 * n * split.n_chunks)


cdef double total(const double* x, Py_ssize_t n) noexcept nogil:
    cdef double parts[4]
    cdef double result = 0
    cdef Py_ssize_t k, lane, run
    while n >= 4:
        run = min(n, <Py_ssize_t>PLAIN_TERMS) & ~3
        memset(parts, 0, sizeof(parts))
        for k in range(0, run, 4):
            for lane in range(4):
                parts[lane] += x[k + lane]
        result += (parts[0] + parts[1]) + (parts[2] + parts[3])
        x, n = x + run, n - run
    for k in range(n):
        result += x[k]
    return result


cdef inline void _sparse_rows(const Sweep* job, Py_ssize_t chunk, bint is_packed) noexcept nogil:
    """Plain rows are read once for both products. Packed ones are cheap to read twice, with one vector in the cache."""
    cdef const SparseRows* matrix = &job.sparse
    cdef Py_ssize_t i, place
    cdef int width = 1 if is_packed else 2
    cdef double weight
    cdef int64_t k
    if job.x != NULL and (is_packed or job.col_out == NULL):
        for place in range(job.bounds[chunk], job.bounds[chunk + 1]):
            finish_row(job, row_at(matrix, place), gather(matrix, place, job.x, 1, is_packed))
    if job.col_out == NULL:
        return
    cdef double* records = open_records(job.copies, chunk, NULL if is_packed else job.x, job.n_cols, width)
    for place in range(job.bounds[chunk], job.bounds[chunk + 1]):
        i = row_at(matrix, place)
        if job.x != NULL and not is_packed:
            finish_row(job, i, gather(matrix, place, records, 2, False))
        weight = job.u[i]
        for k in range(matrix.starts[place], matrix.starts[place + 1]):
            records[width * column_at(matrix, k, is_packed) + width - 1] += weight * entry_at(matrix, k, is_packed)


cdef void _sparse_chunk(void* context, ptrdiff_t turn) noexcept nogil:
    cdef Sweep job = (<Sweep*>context)[0]
    if job.sparse.data == NULL:
        _sparse_rows(&job, turn ^ job.order_mask, True)
    else:
        _sparse_rows(&job, turn ^ job.order_mask, False)


cdef void _squares_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Sweep job = (<Sweep*>context)[0]
    cdef const SparseRows* matrix = &job.sparse
    cdef double* sums = open_records(job.copies, chunk, NULL, job.n_cols, 1)
    cdef bint is_packed = matrix.data == NULL
    cdef Py_ssize_t place
    cdef int64_t k
    cdef double weight, entry
    for place in range(job.bounds[chunk], job.bounds[chunk + 1]):
        weight = job.u[row_at(matrix, place)]
        prefetch_entries(matrix, matrix.starts[place] + AHEAD, is_packed)
        for k in range(matrix.starts[place], matrix.starts[place + 1]):
            entry = entry_at(matrix, k, is_packed)
            sums[column_at(matrix, k, is_packed)] += weight * entry * entry


cdef class Operator:
    """A ``Dense`` or ``Sparse`` matrix with rows and columns, plus ``constant`` everywhere and ``diagonal`` times I.

    It holds scratch space, so each call of the library makes its own. The first product with a dense matrix leaves
    that matrix's least entry in ``smallest``, so an iteration's first pass doubles as the check of the input.
    """

    def __init__(self, matrix, double constant=0, double diagonal=0):
        cdef double[::1] copies
        cdef double nanoseconds
        self.n_rows, self.n_cols = matrix.shape
        self.constant, self.diagonal, self.smallest, self.arrays = constant, diagonal, INFINITY, [matrix]
        self.power, self.is_dense = 1, not hasattr(matrix, "indptr")
        if self.is_dense:
            self.n_entries, array = self.n_rows * self.n_cols, getattr(matrix, "array", None)
            if array is not None:
                self.rows.stored = <const char*>elements(array, array.itemsize)
                self.rows.stride, self.rows.is_float32 = self.n_cols * array.itemsize, array.itemsize == sizeof(float)
            nanoseconds = (0.15 if array is not None else 0.3) * self.n_entries
        else:
            self.sparse, self.n_entries = rows_as_stored(matrix), matrix.size
            nanoseconds = 0.7 * self.n_entries + 3.0 * self.n_rows
        split_rows(&self.by_rows, self.sparse.starts, self.n_rows, self.n_entries, 0, nanoseconds)
        split_rows(&self.by_copies, self.sparse.starts, self.n_rows, self.n_entries, self.n_cols, nanoseconds)
        self.width = 1 if self.is_dense else 2
        cdef Py_ssize_t size = self.by_copies.n_chunks * self.n_cols * self.width
        self.copies = self.few_copies
        if size > FEW:
            copies = np.empty(size)
            self.copies = &copies[0]
            self.arrays.append(copies)

    cdef int prepare_for_many_passes(self) except -1:
        """Arrange a sparse matrix as ``_arranging`` describes."""
        if not self.is_dense and self.arranged is None:
            self.arranged = by_rows(self.arrays[0])
            self.sparse = self.arranged.rows
            self.width = 1 if self.sparse.data == NULL else 2
        return 0

    cdef void sweep(self, const double* x, double* row_out, const double* targets, double* u,
                    double* col_out) noexcept nogil:
        """Set ``row_out = A x``, then ``u = targets / row_out``, then ``col_out = A' u``.

        Each of the three is skipped if its ``x``, ``targets`` or ``col_out`` is NULL.
        """
        cdef Sweep job = self.job_for(x, row_out, targets, u, col_out)
        self.run(&job, &self.rows)

    cdef void symmetric_product(self, const double* x, double* out) noexcept nogil:
        """Set ``out = A x``, for a matrix that is taken to be symmetric. It may not be read whole, or checked."""
        cdef Split split = self.by_copies
        cdef Py_ssize_t chunk
        if self.rows.stored == NULL or self.rows.fill != NULL or split.n_chunks == 1 or self.constant or self.diagonal:
            self.sweep(x, out, NULL, NULL, NULL)
            return
        for chunk in range(split.n_chunks):  # with equal parts of the triangle
            split.bounds[chunk] = <Py_ssize_t>(self.n_rows * sqrt(<double>chunk / split.n_chunks))
        cdef Sweep job = self.job_for(x, NULL, NULL, NULL, NULL)
        job.rows, job.bounds, self.error = self.rows, &split.bounds[0], 0
        parallel(triangle_chunk, &job, split.n_chunks, split.nanoseconds)
        add_records(&split, self.copies, self.n_cols, 1, out)

    cdef void squares_by_column(self, const double* u, double* out) noexcept nogil:
        """Set ``out = (A * A)' u``, for the stored entries of a sparse matrix."""
        cdef Sweep job = self.job_for(NULL, NULL, NULL, <double*>u, NULL)
        job.bounds = &self.by_copies.bounds[0]
        parallel(_squares_chunk, &job, self.by_copies.n_chunks, self.by_copies.nanoseconds)
        add_records(&self.by_copies, self.copies, self.n_cols, 1, out)

    cdef int aim(self, double allowed, double passes_left) except -1 nogil:
        """Let the next sweep have this relative error, which it then reports as ``error``. This class has none."""
        if self.has_failed:
            with gil:
                raise MemoryError()
        return 0

    cdef Sweep job_for(self, const double* x, double* row_out, const double* targets, double* u,
                       double* col_out) noexcept nogil:
        cdef Sweep job
        memset(&job, 0, sizeof(job))
        job.x, job.row_out, job.targets, job.u, job.col_out = x, row_out, targets, u, col_out
        job.offset = self.constant * total(x, self.n_cols) if self.constant != 0 and x != NULL else 0
        job.diagonal, job.power, job.n_cols, job.copies = self.diagonal, self.power, self.n_cols, self.copies
        job.is_uncached, job.checks = self.n_entries > UNCACHED, self.smallest == INFINITY
        job.sparse = self.sparse
        return job

    cdef void run(self, Sweep* job, DenseRows* dense) noexcept nogil:
        cdef double smallest[MAX_CHUNKS]
        cdef Split* split = &self.by_rows if job.col_out == NULL else &self.by_copies
        cdef Py_ssize_t chunk
        cdef Addition addition
        job.rows, job.bounds, job.smallest = dense[0], &split.bounds[0], &smallest[0]
        # Every other pass runs backwards through each thread's share, to begin with what the last left in the cache.
        cdef int n_threads = threads_for(split.nanoseconds)
        job.order_mask = (split.n_chunks - 1) * self.is_backwards
        while n_threads > 1:
            job.order_mask, n_threads = job.order_mask // 2, (n_threads + 1) // 2
        self.is_backwards = not self.is_backwards
        if self.is_dense:
            parallel(dense_chunk, job, split.n_chunks, split.nanoseconds)
            for chunk in range(split.n_chunks):
                self.has_failed |= not job.checks and smallest[chunk] != smallest[chunk]
                self.smallest = min(self.smallest, smallest[chunk]) if job.checks else self.smallest
            if dense.stored != NULL:
                dense.fill = NULL
        else:
            parallel(_sparse_chunk, job, split.n_chunks, split.nanoseconds)
        if job.col_out != NULL:
            addition = Addition(self.copies + self.width - 1, job.col_out, self.n_cols, split.n_chunks, self.width,
                                self.constant * total(job.u, self.n_rows) if self.constant != 0 else 0, self.diagonal,
                                job.u)
            parallel(_add_part, &addition, split.n_chunks, 0.7 * self.n_cols * split.n_chunks)

    def products(self, const double[::1] x, const double[::1] u):
        """Return ``A x`` and ``A' u``. If either argument is None, its result is meaningless."""
        results = np.empty(self.n_rows), np.empty(self.n_cols)
        cdef double[::1] row_out = results[0], col_out = results[1]
        cdef double* right = NULL if x is None else <double*>&x[0]
        cdef double* left = NULL if u is None else <double*>&u[0]
        with nogil:
            self.sweep(right, &row_out[0], NULL, left, NULL if left == NULL else &col_out[0])
        self.aim(0, 0)
        return results

    def sums(self):
        """Return the row sums and the column sums."""
        ones = np.ones(max(self.n_rows, self.n_cols))
        return self.products(ones, ones)
