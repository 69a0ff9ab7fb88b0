"""The kernel exp(scale * score[i, j] + row_shift[i] + col_shift[j]), made a few rows at a time and seldom stored.

The scores are a stored table, or the distances between two clouds of points.
"""

import numpy as np

from libc.float cimport DBL_MAX, FLT_MAX
from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from sinkrank.matrix._arrays cimport elements
from sinkrank.matrix.products._dense cimport FILLED, DenseRows
from sinkrank.matrix.products._mixed cimport Mixed, padded
from sinkrank.matrix._native cimport PANEL, chunk_start, parallel, rows, singles

cdef enum:
    TILE = 512  # columns that are taken from scores to entries while they are in the first cache
    CHUNKS = 16

cdef enum Form:
    ENTRIES, LOGS, WEIGHTED  # the last are the entries times their scores


cdef struct Source:
    Py_ssize_t n_rows, n_cols, dimensions
    const char* table
    bint is_float32, takes_root
    const char* points[2]  # in double precision, and in single
    const char* panels[2]
    double scale
    const double* row_shifts
    const double* col_shifts
    const float* rough_col_shifts
    Form form


cdef void _fill(const void* context, const Py_ssize_t* numbers, void** out, bint is_rough) noexcept nogil:
    cdef const Source* source = <const Source*>context
    cdef Py_ssize_t r, width, first = 0, size = sizeof(float) if is_rough else sizeof(double)
    cdef Py_ssize_t point_size = source.dimensions * size, entry_size = 4 if source.is_float32 else 8
    cdef double distances[FILLED][TILE]
    cdef const void* points[FILLED]
    cdef void* scores[FILLED]
    while first < source.n_cols:
        width = min(source.n_cols - first, <Py_ssize_t>TILE)
        if source.table == NULL:
            for r in range(FILLED):
                points[r], scores[r] = source.points[is_rough] + numbers[r] * point_size, distances[r]
            singles().distances(is_rough, points, source.panels[is_rough] + first * point_size,
                                (width + PANEL - 1) // PANEL, source.dimensions, source.takes_root, scores)
        for r in range(FILLED):
            if source.table != NULL:
                scores[r] = <void*>(source.table + (numbers[r] * source.n_cols + first) * entry_size)
            if is_rough:
                _rough_entries(source, scores[r], numbers[r], first, width, <float*>out[r] + first)
            else:
                _entries(source, scores[r], numbers[r], first, width, <double*>out[r] + first)
        first += TILE


cdef inline void _entries(const Source* source, const void* scores, Py_ssize_t i, Py_ssize_t first, Py_ssize_t width,
                          double* out) noexcept nogil:
    cdef Py_ssize_t j
    singles().widen(scores, source.is_float32, source.scale, source.row_shifts[i], source.col_shifts + first, width,
                    out)
    if source.form != LOGS:
        rows().exp(out, width, out)
    # An infinite score is capped, so that its entry stays 0.
    if source.form == WEIGHTED and source.is_float32:
        for j in range(width):
            out[j] *= min((<const float*>scores)[j], FLT_MAX)
    elif source.form == WEIGHTED:
        for j in range(width):
            out[j] *= min((<const double*>scores)[j], DBL_MAX)


cdef inline void _rough_entries(const Source* source, const void* scores, Py_ssize_t i, Py_ssize_t first,
                                Py_ssize_t width, float* out) noexcept nogil:
    cdef Py_ssize_t j
    if source.table == NULL or source.is_float32:
        singles().exp(<const float*>scores, <float>source.scale, <float>source.row_shifts[i],
                      source.rough_col_shifts + first, source.form == WEIGHTED, width, out)
        return
    singles().narrow(<const double*>scores, source.scale, source.row_shifts[i], source.col_shifts + first, width, out)
    singles().exp(out, 1, 0, NULL, False, width, out)
    for j in range(width if source.form == WEIGHTED else 0):
        out[j] *= min(<float>(<const double*>scores)[j], FLT_MAX)


# Does something with one row, which it may change.
ctypedef void (*Visit)(void* context, Py_ssize_t chunk, Py_ssize_t i, double* row, Py_ssize_t n) noexcept nogil


cdef struct Tour:
    Source source
    Py_ssize_t first, count, n_chunks
    Visit visit
    void* context
    bint has_failed


cdef void _tour_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Tour* job = <Tour*>context
    cdef Py_ssize_t r, n = job.source.n_cols, i = job.first + chunk_start(job.count, chunk, job.n_chunks)
    cdef Py_ssize_t end = job.first + chunk_start(job.count, chunk + 1, job.n_chunks)
    cdef Py_ssize_t numbers[FILLED]
    cdef void* out[FILLED]
    cdef double* room = <double*>malloc(FILLED * n * sizeof(double))
    if room == NULL:
        job.has_failed = True
        return
    while i < end:
        for r in range(FILLED):
            numbers[r], out[r] = min(i + r, end - 1), room + r * n
        _fill(&job.source, numbers, out, False)
        for r in range(min(end - i, <Py_ssize_t>FILLED)):
            job.visit(job.context, chunk, i + r, room + r * n, n)
        i += FILLED
    free(room)


cdef struct Findings:
    Py_ssize_t first
    double power
    double* of_rows
    double* of_cols  # for each chunk
    const double* row_terms  # factors, or floors
    const double* col_terms
    int64_t* indptr
    int32_t* indices
    double* data


cdef void _copy(void* context, Py_ssize_t chunk, Py_ssize_t i, double* row, Py_ssize_t n) noexcept nogil:
    cdef Findings* found = <Findings*>context
    cdef double* out = found.data + (i - found.first) * n
    cdef Py_ssize_t j
    if found.row_terms == NULL:
        memcpy(out, row, n * sizeof(double))
    for j in range(n if found.row_terms != NULL else 0):
        out[j] = row[j] * (found.row_terms[i] * found.col_terms[j])


cdef void _find_peaks(void* context, Py_ssize_t chunk, Py_ssize_t i, double* row, Py_ssize_t n) noexcept nogil:
    cdef Findings* found = <Findings*>context
    cdef double* peaks = found.of_cols + chunk * n
    cdef double ends[2]
    cdef Py_ssize_t j
    rows().extremes(row, n, ends)
    cdef double peak = ends[1] if ends[1] > -INFINITY else 0
    found.of_rows[i], peak = peak, found.power * peak
    for j in range(n):
        peaks[j] = row[j] - peak if row[j] - peak > peaks[j] else peaks[j]


cdef void _count(void* context, Py_ssize_t chunk, Py_ssize_t i, double* row, Py_ssize_t n) noexcept nogil:
    cdef Findings* found = <Findings*>context
    cdef double floor = found.row_terms[i]
    cdef Py_ssize_t j, count = 0
    for j in range(n):
        count += row[j] > min(floor, found.col_terms[j])
    found.indptr[i + 1] = count


cdef void _collect(void* context, Py_ssize_t chunk, Py_ssize_t i, double* row, Py_ssize_t n) noexcept nogil:
    cdef Findings* found = <Findings*>context
    cdef double floor = found.row_terms[i]
    cdef Py_ssize_t j, at = found.indptr[i]
    for j in range(n):
        if row[j] > min(floor, found.col_terms[j]) and at < found.indptr[i + 1]:
            found.indices[at], found.data[at], at = j, row[j], at + 1


cdef class Gibbs(Mixed):
    """``scores`` is a ``Scores``, and ``rounding`` bounds the relative error of an entry in single precision."""

    cdef Source source
    cdef object owners

    def __init__(self, scores, double scale, const double[::1] row_shifts, const double[::1] col_shifts,
                 double rounding):
        cdef Source* source = &self.source
        cdef const float[::1] rough_col_shifts = np.asarray(col_shifts, np.float32)
        super().__init__(scores)
        self.owners = scores, row_shifts, col_shifts, rough_col_shifts
        source.n_rows, source.n_cols, source.scale = self.n_rows, self.n_cols, scale
        source.row_shifts, source.col_shifts = &row_shifts[0], &col_shifts[0]
        source.rough_col_shifts = &rough_col_shifts[0]
        if scores.table is not None:
            source.is_float32 = scores.table.itemsize == sizeof(float)
            source.table = <const char*>elements(scores.table, scores.table.itemsize)
        else:
            source.dimensions, source.takes_root = scores.points[0].shape[1], scores.takes_root
            for k, size in enumerate((sizeof(double), sizeof(float))):
                source.points[k] = <const char*>elements(scores.points[k], size)
                source.panels[k] = <const char*>elements(scores.panels[k], size)
        cdef Py_ssize_t width = padded(self.n_cols)
        self.rows = DenseRows(NULL, width * sizeof(double), False, _fill, source)
        self.rough_rows = DenseRows(NULL, width * sizeof(float), True, _fill, source)
        self.rounding, self.room = self.rounding + rounding, scores.room
        self.smallest = 0  # there is nothing for a first pass to check

    cdef int _tour(self, Form form, Visit visit, Findings* found, Py_ssize_t first, Py_ssize_t end) except -1:
        cdef Tour job = Tour(self.source, first, end - first, min((end - first + 7) // 8, <Py_ssize_t>CHUNKS), visit,
                             found, False)
        job.source.form = form
        with nogil:
            parallel(_tour_chunk, &job, job.n_chunks, (0.5 + 0.05 * job.source.dimensions) * job.count * self.n_cols)
        if job.has_failed:
            raise MemoryError()
        return 0

    def block(self, Py_ssize_t first, Py_ssize_t end, bint is_log=False, const double[::1] row=None,
              const double[::1] col=None):
        """Return some rows of the kernel, times any row and column factors; or their logs."""
        array = np.empty((end - first, self.n_cols))
        cdef double[:, ::1] out = array
        cdef Findings found
        found.data, found.first, found.row_terms = &out[0, 0], first, NULL
        if row is not None:
            found.row_terms, found.col_terms = &row[0], &col[0]
        self._tour(LOGS if is_log else ENTRIES, _copy, &found, first, end)
        return array

    def peaks(self, double power=1):
        """Return the greatest log in each row, and then in each column once that share of each row's is taken off.

        An empty row or column has 0.
        """
        arrays = np.empty(self.n_rows), np.full((CHUNKS, self.n_cols), -INFINITY)
        cdef double[::1] of_rows = arrays[0]
        cdef double[:, ::1] of_cols = arrays[1]
        cdef Findings found
        found.of_rows, found.of_cols, found.power = &of_rows[0], &of_cols[0, 0], power
        self._tour(LOGS, _find_peaks, &found, 0, self.n_rows)
        return arrays[0], np.nan_to_num(arrays[1].max(axis=0), neginf=0)

    def logs_above(self, const double[::1] row_floors, const double[::1] col_floors, double limit):
        """Return the CSR arrays of the logs above their row's floor or their column's; None if there are too many."""
        starts = np.zeros(self.n_rows + 1, np.int64)
        cdef int64_t[::1] indptr = starts
        cdef Findings found
        found.row_terms, found.col_terms, found.indptr = &row_floors[0], &col_floors[0], &indptr[0]
        self._tour(LOGS, _count, &found, 0, self.n_rows)
        size = starts.cumsum(out=starts)[self.n_rows]
        if not 0 < size <= limit:
            return None
        arrays = starts, np.zeros(size, np.int32), np.zeros(size)
        cdef int32_t[::1] indices = arrays[1]
        cdef double[::1] data = arrays[2]
        found.indices, found.data = &indices[0], &data[0]
        self._tour(LOGS, _collect, &found, 0, self.n_rows)
        return arrays

    def weighted_products(self, const double[::1] x, double allowed):
        """Return the products of x with the entries times their scores, each entry right to ``allowed``."""
        cdef bint is_rough = self.error > 0 and self.rounding <= allowed  # the last pass has shown the range to suit
        array = np.empty(self.n_rows)
        cdef double[::1] out = array
        cdef Source source = self.source
        cdef DenseRows weighted = self.rough_rows if is_rough else self.rows
        cdef float[::1] rough_x = np.asarray(x, np.float32) if is_rough else np.empty(1, np.float32)
        job = self.job_for(&x[0], &out[0], NULL, NULL, NULL)
        source.form, job.is_rough, job.rough_x = WEIGHTED, is_rough, &rough_x[0]
        weighted.stored, weighted.fill, weighted.source = NULL, _fill, &source
        with nogil:
            self.run(&job, &weighted)
        self.aim(0, 0)
        return array
