"""Products with a dense or sparse matrix and with its transpose, both in one pass over the entries."""

import numpy as np

from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.string cimport memset

from sinkrank.matrix._native cimport GROUP, RowGroups, Rows, chunk_start, parallel, prefetch, rows, threads_for

cdef enum:
    RUN = 256  # long sums are taken in runs, which keeps their rounding error near that of short ones
    LONG = 48  # a row beside which a mispredicted branch is cheap


cdef void split_rows(Split* split, const int64_t* indptr, Py_ssize_t n_rows, Py_ssize_t n_entries,
                     Py_ssize_t output_size, double nanoseconds) noexcept nogil:
    """Make 2**k chunks with equal numbers of entries, so few that their copies of the output stay cheap."""
    cdef Py_ssize_t chunk, low = 0, high, middle
    split.nanoseconds, split.n_chunks = nanoseconds, 1 if nanoseconds < 40e3 else 2
    while split.n_chunks < MAX_CHUNKS and 100e3 * split.n_chunks <= nanoseconds:
        if 32 * split.n_chunks * output_size > n_entries:
            break
        split.n_chunks *= 2
    for chunk in range(split.n_chunks):
        if indptr == NULL:
            low = chunk_start(n_rows, chunk, split.n_chunks)
        else:
            high = n_rows
            while low < high:
                middle = (low + high) // 2
                if indptr[middle] < chunk_start(n_entries, chunk, split.n_chunks):
                    low = middle + 1
                else:
                    high = middle
        split.bounds[chunk] = low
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
        run = min(n, <Py_ssize_t>RUN * 4) & ~3
        memset(parts, 0, sizeof(parts))
        for k in range(0, run, 4):
            for lane in range(4):
                parts[lane] += x[k + lane]
        result += (parts[0] + parts[1]) + (parts[2] + parts[3])
        x, n = x + run, n - run
    for k in range(n):
        result += x[k]
    return result


cdef struct Sweep:
    const char* dense
    bint is_float32
    const int64_t* indptr
    const int32_t* indices
    const double* data
    Py_ssize_t n_cols
    const Py_ssize_t* bounds
    const double* x
    const double* targets
    double* row_out
    double* u
    double* col_out
    double* copies
    double* smallest
    double offset, diagonal
    const int32_t* order
    Py_ssize_t order_mask


cdef inline void _finish_row(const Sweep* job, Py_ssize_t i, double dot) noexcept nogil:
    dot += job.offset
    if job.diagonal != 0:
        dot += job.diagonal * job.x[i]
    job.row_out[i] = dot
    if job.targets != NULL:
        job.u[i] = job.targets[i] / dot


cdef void _dense_chunk(void* context, ptrdiff_t turn) noexcept nogil:
    """Each trip takes the dot products of one group of rows while it adds the previous group to the columns."""
    cdef Sweep job = (<Sweep*>context)[0]
    cdef Py_ssize_t chunk = turn ^ job.order_mask
    cdef const Rows* primitives = rows()
    cdef Py_ssize_t r, first = job.bounds[chunk], end = job.bounds[chunk + 1]
    cdef Py_ssize_t stride = job.n_cols * (sizeof(float) if job.is_float32 else sizeof(double))
    cdef double* columns = open_records(job.copies, chunk, NULL, job.n_cols, 1) if job.col_out != NULL else NULL
    cdef RowGroups groups
    memset(&groups, 0, sizeof(groups))
    groups.n, groups.is_float32, groups.x, groups.smallest = job.n_cols, job.is_float32, job.x, INFINITY
    groups.count = GROUP // 2 if job.x != NULL and columns != NULL else GROUP
    # A group takes one row from each of several runs, so that each of them is one unbroken stream from memory.
    cdef Py_ssize_t trip, i, run = (end - first + groups.count - 1) // groups.count
    for trip in range(run):
        for r in range(groups.count):
            groups.dotted[r] = job.dense + min(first + r * run + trip, end - 1) * stride
        primitives.dot_and_add(&groups)
        for r in range(groups.count):
            i = first + r * run + trip
            if job.x != NULL and i < end:
                _finish_row(&job, i, groups.dots[r])
            if columns != NULL:
                groups.added[r], groups.weights[r] = groups.dotted[r], job.u[i] if i < end else 0
        groups.y = columns
    groups.x = NULL
    primitives.dot_and_add(&groups)
    job.smallest[chunk] = groups.smallest


cdef inline double _sparse_dot(const int32_t* indices, const double* data, const double* x, Py_ssize_t stride,
                               int64_t k, int64_t end) noexcept nogil:
    cdef double even = 0, odd = 0
    while k + 2 <= end:
        even += data[k] * x[stride * indices[k]]
        odd += data[k + 1] * x[stride * indices[k + 1]]
        k += 2
    if k < end:
        even += data[k] * x[stride * indices[k]]
    return even + odd


cdef inline double _row_dot(const Sweep* job, Py_ssize_t i, const double* x, Py_ssize_t stride) noexcept nogil:
    cdef int64_t k = job.indptr[i], end = job.indptr[i + 1]
    cdef double dot = 0
    while end - k > RUN:
        dot += _sparse_dot(job.indices, job.data, x, stride, k, k + RUN)
        k += RUN
    return dot + _sparse_dot(job.indices, job.data, x, stride, k, end)


cdef inline Py_ssize_t _row_at(const Sweep* job, Py_ssize_t place, Py_ssize_t end) noexcept nogil:
    """Rows that are taken out of order must be asked for ahead of time."""
    cdef int64_t k, line
    if job.order == NULL:
        return place
    k = job.indptr[job.order[min(place + 6, end - 1)]]
    for line in range(3):
        prefetch(<void*>(<size_t>(job.data + k) + 64 * line))
    for line in range(2):
        prefetch(<void*>(<size_t>(job.indices + k) + 64 * line))
    return job.order[place]


cdef void _sparse_chunk(void* context, ptrdiff_t turn) noexcept nogil:
    cdef Sweep job = (<Sweep*>context)[0]
    cdef Py_ssize_t i, place, chunk = turn ^ job.order_mask, end = job.bounds[chunk + 1]
    cdef int64_t k
    cdef double weight
    job.smallest[chunk] = INFINITY
    if job.col_out == NULL:
        for place in range(job.bounds[chunk], end):
            i = _row_at(&job, place, end)
            _finish_row(&job, i, _row_dot(&job, i, job.x, 1))
        return
    cdef double* records = open_records(job.copies, chunk, job.x, job.n_cols, 2)
    for place in range(job.bounds[chunk], end):
        i = _row_at(&job, place, end)
        if job.x != NULL:
            _finish_row(&job, i, _row_dot(&job, i, records, 2))
        weight = job.u[i]
        for k in range(job.indptr[i], job.indptr[i + 1]):
            records[2 * <Py_ssize_t>job.indices[k] + 1] += weight * job.data[k]


cdef class Operator:
    """A ``Dense`` or ``Sparse`` matrix with rows and columns, plus ``constant`` everywhere and ``diagonal`` times I.

    It holds scratch space, so each call of the library makes its own. Any product with a dense matrix leaves that
    matrix's least entry in ``smallest``, which lets the first pass of an iteration double as the check of the input.
    """

    def __init__(self, matrix, double constant=0, double diagonal=0):
        cdef const double[:, ::1] doubles
        cdef const float[:, ::1] floats
        cdef const int64_t[::1] indptr
        cdef const int32_t[::1] indices
        cdef const double[::1] data
        cdef double[::1] copies
        cdef double nanoseconds
        self.n_rows, self.n_cols = matrix.shape
        self.constant, self.diagonal, self.smallest, self.arrays = constant, diagonal, INFINITY, matrix
        array = getattr(matrix, "array", None)
        if array is not None:
            self.n_entries, self.is_float32 = self.n_rows * self.n_cols, array.itemsize == 4
            if self.is_float32:
                floats = array
                self.dense = <const char*>&floats[0, 0]
            else:
                doubles = array
                self.dense = <const char*>&doubles[0, 0]
            nanoseconds = 0.15 * self.n_entries
        else:
            indptr, indices, data = matrix.indptr, matrix.indices, matrix.data
            self.n_entries, self.indptr = indices.shape[0], &indptr[0]
            if self.n_entries:
                self.indices, self.data = &indices[0], &data[0]
            nanoseconds = 0.7 * self.n_entries + 3.0 * self.n_rows
        split_rows(&self.by_rows, self.indptr, self.n_rows, self.n_entries, 0, nanoseconds)
        split_rows(&self.by_copies, self.indptr, self.n_rows, self.n_entries, self.n_cols, nanoseconds)
        self.width = 1 if self.dense != NULL else 2
        cdef Py_ssize_t size = self.by_copies.n_chunks * self.n_cols * self.width
        self.copies = self.few_copies
        if size > FEW:
            copies = np.empty(size)
            self.copies, self.arrays = &copies[0], (matrix, copies)

    cdef int prepare_for_many_passes(self) except -1:
        """Take nearby sparse rows in order of length, if that often changes: each change is a mispredicted branch."""
        cdef Py_ssize_t i, chunk, first, end, length, n_changes = 0
        cdef Py_ssize_t starts[LONG + 2]
        cdef const int64_t* indptr = self.indptr
        if indptr == NULL or self.order != NULL or self.n_rows < 4 * RUN or self.n_entries > LONG * self.n_rows:
            return 0
        for i in range(1, self.n_rows):
            n_changes += indptr[i + 1] - indptr[i] != indptr[i] - indptr[i - 1]
        if 3 * n_changes < self.n_rows:
            return 0
        cdef int32_t[::1] order = np.empty(self.n_rows, np.int32)
        for chunk in range(self.by_rows.n_chunks):
            end = self.by_rows.bounds[chunk]
            while end < self.by_rows.bounds[chunk + 1]:
                first, end = end, min(end + RUN, self.by_rows.bounds[chunk + 1])
                memset(starts, 0, sizeof(starts))
                for i in range(first, end):
                    starts[min(indptr[i + 1] - indptr[i], <int64_t>LONG) + 1] += 1
                for length in range(LONG):
                    starts[length + 1] += starts[length]
                for i in range(first, end):
                    length = min(indptr[i + 1] - indptr[i], <int64_t>LONG)
                    order[first + starts[length]] = i
                    starts[length] += 1
        self.order, self.arrays = &order[0], (self.arrays, order)
        return 0

    cdef void sweep(self, const double* x, double* row_out, const double* targets, double* u,
                    double* col_out) noexcept nogil:
        """Set ``row_out = A x``, then ``u = targets / row_out``, then ``col_out = A' u``.

        Each of the three is skipped if its ``x``, ``targets`` or ``col_out`` is NULL.
        """
        cdef double smallest[MAX_CHUNKS]
        cdef Split* split = &self.by_rows if col_out == NULL else &self.by_copies
        cdef Py_ssize_t chunk
        cdef Addition addition
        cdef double offset = self.constant * total(x, self.n_cols) if self.constant != 0 and x != NULL else 0
        cdef Sweep job = Sweep(
            self.dense, self.is_float32, self.indptr, self.indices, self.data, self.n_cols, &split.bounds[0], x,
            targets, row_out, u, col_out, self.copies, &smallest[0], offset, self.diagonal,
            self.order, split.n_chunks - 1 if self.is_backwards else 0)
        # Every other pass runs backwards through each thread's share, to begin with what the last left in the cache.
        cdef int n_threads = threads_for(split.nanoseconds)
        while n_threads > 1:
            job.order_mask, n_threads = job.order_mask // 2, (n_threads + 1) // 2
        self.is_backwards = not self.is_backwards
        if self.dense != NULL:
            parallel(_dense_chunk, &job, split.n_chunks, split.nanoseconds)
        else:
            parallel(_sparse_chunk, &job, split.n_chunks, split.nanoseconds)
        for chunk in range(split.n_chunks):
            self.smallest = min(self.smallest, smallest[chunk])
        if col_out != NULL:
            addition = Addition(self.copies + self.width - 1, col_out, self.n_cols, split.n_chunks, self.width,
                                self.constant * total(u, self.n_rows) if self.constant != 0 else 0, self.diagonal, u)
            parallel(_add_part, &addition, split.n_chunks, 0.7 * self.n_cols * split.n_chunks)

    def products(self, const double[::1] x, const double[::1] u):
        """Return ``A x`` and ``A' u``. If either argument is None, its result is meaningless."""
        results = np.empty(self.n_rows), np.empty(self.n_cols)
        cdef double[::1] row_out = results[0], col_out = results[1]
        cdef double* right = NULL if x is None else <double*>&x[0]
        cdef double* left = NULL if u is None else <double*>&u[0]
        with nogil:
            self.sweep(right, &row_out[0], NULL, left, NULL if left == NULL else &col_out[0])
        return results

    def sums(self):
        """Return the row sums and the column sums."""
        ones = np.ones(max(self.n_rows, self.n_cols))
        return self.products(ones, ones)
