"""Products with a symmetric matrix of which one triangle is stored, and the step of iterative correction."""

import numpy as np

from libc.math cimport INFINITY, fabs, sqrt
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from sinkrank.linalg.iteration._iteration cimport Map
from sinkrank.matrix._arrays cimport elements
from sinkrank.matrix._native cimport parallel, rows

ctypedef fused count_t:
    int32_t
    float
    double

cdef enum:
    MAX_CHUNKS = 8

cdef enum CountType:
    INTEGERS, SINGLES, DOUBLES


cdef struct Product:
    # Row i has the entries from begins[i] to ends[i], whose columns less ``first`` increase from i or beyond.
    const int64_t* begins
    const int64_t* ends
    const int32_t* cols
    const void* counts
    CountType count_type
    Py_ssize_t n, first, n_chunks
    Py_ssize_t bounds[MAX_CHUNKS + 1]
    bint is_pattern
    const double* x
    double* copies  # of the output, one for each chunk of rows, so that no thread count shows in a sum


def first_disordered_row(const int64_t[::1] indptr, const int32_t[::1] cols):
    """The first row whose columns do not increase strictly within the square matrix, or -1."""
    cdef Py_ssize_t i, p, n = indptr.shape[0] - 1, found = -1
    cdef int is_bad
    with nogil:
        for i in range(n):
            if indptr[i] == indptr[i + 1]:
                continue
            is_bad = cols[indptr[i]] < 0 or cols[indptr[i + 1] - 1] >= n
            for p in range(indptr[i] + 1, indptr[i + 1]):
                is_bad |= cols[p] <= cols[p - 1]
            if is_bad:
                found = i
                break
    return found


def search_rows(const int64_t[::1] indptr, const int32_t[::1] cols, const int64_t[::1] wanted):
    """For each row, the position of its first column that is at least the wanted one."""
    array = np.empty(wanted.shape[0], np.int64)
    cdef int64_t[::1] positions = array
    cdef int64_t low, high, middle
    cdef Py_ssize_t i
    with nogil:
        for i in range(wanted.shape[0]):
            low, high = indptr[i], indptr[i + 1]
            while low < high:
                middle = (low + high) // 2
                if cols[middle] < wanted[i]:
                    low = middle + 1
                else:
                    high = middle
            positions[i] = low
    return array


cdef inline double _value(count_t count, bint is_pattern) noexcept nogil:
    return <double>(count != 0) if is_pattern else <double>count


cdef inline void _add_rows(const Product* job, const count_t* counts, bint is_pattern, ptrdiff_t chunk) noexcept nogil:
    """Each entry adds to the product of its row and, as its own mirror image, to that of its column."""
    cdef const int32_t* cols = job.cols
    cdef const double* x = job.x
    cdef double* out = job.copies + chunk * job.n
    cdef Py_ssize_t i, j, k, p, end, first = job.first
    cdef double own, even, odd, a, b
    memset(out, 0, job.n * sizeof(double))
    for i in range(job.bounds[chunk], job.bounds[chunk + 1]):
        p, end, own, even, odd = job.begins[i], job.ends[i], x[i], 0, 0
        if p < end and cols[p] - first == i:  # the diagonal has no mirror image
            even = _value(counts[p], is_pattern) * own
            p += 1
        while p + 1 < end:  # two sums, so that an addition need not wait for the last
            j, k = cols[p] - first, cols[p + 1] - first
            a, b = _value(counts[p], is_pattern), _value(counts[p + 1], is_pattern)
            even += a * x[j]
            odd += b * x[k]
            out[j] += a * own
            out[k] += b * own
            p += 2
        if p < end:
            j, a = cols[p] - first, _value(counts[p], is_pattern)
            even += a * x[j]
            out[j] += a * own
        out[i] += even + odd


cdef void _add_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef const Product* job = <const Product*>context
    if job.count_type == INTEGERS:
        _add_rows(job, <const int32_t*>job.counts, job.is_pattern, chunk)
    elif job.count_type == SINGLES:
        _add_rows(job, <const float*>job.counts, job.is_pattern, chunk)
    else:
        _add_rows(job, <const double*>job.counts, job.is_pattern, chunk)


cdef inline double _count(const Product* job, Py_ssize_t p) noexcept nogil:
    if job.count_type == INTEGERS:
        return (<const int32_t*>job.counts)[p]
    return (<const float*>job.counts)[p] if job.count_type == SINGLES else (<const double*>job.counts)[p]


cdef class Triangle:
    """The symmetric block on the bins from ``first`` on, as a view of one run of entries in each stored row.

    Diagonals and other chromosomes are left out by the choice of the runs, so no entry is ever copied.
    The counts are int32, float32 or float64.
    """

    cdef readonly Py_ssize_t n, n_entries
    cdef Product job
    cdef object arrays

    def __init__(self, begins, ends, cols, counts, Py_ssize_t first=0):
        totals = np.append(0, np.cumsum(ends - begins))
        self.n, self.n_entries = len(begins), totals[len(begins)]
        cdef Py_ssize_t chunk, n_chunks = min(1 + self.n_entries // (16 * self.n + 32768), <Py_ssize_t>MAX_CHUNKS)
        copies = np.empty(n_chunks * self.n)
        self.arrays = begins, ends, cols, counts, copies
        self.job.begins, self.job.ends = <int64_t*>elements(begins, 8), <int64_t*>elements(ends, 8)
        self.job.cols, self.job.counts = <int32_t*>elements(cols, 4), elements(counts, counts.itemsize)
        self.job.count_type = INTEGERS if counts.dtype.kind == "i" else SINGLES if counts.itemsize == 4 else DOUBLES
        self.job.n, self.job.first, self.job.n_chunks = self.n, first, n_chunks
        self.job.copies = <double*>elements(copies, 8)
        for chunk in range(n_chunks):
            self.job.bounds[chunk] = totals.searchsorted(self.n_entries * chunk // n_chunks)
        self.job.bounds[n_chunks] = self.n

    cdef const double* multiply(self, const double* x, bint is_pattern) noexcept nogil:
        """The product, which lasts until the next."""
        cdef Py_ssize_t chunk
        self.job.x, self.job.is_pattern = x, is_pattern
        parallel(_add_chunk, &self.job, self.job.n_chunks, self.n_entries)
        for chunk in range(1, self.job.n_chunks):
            rows().add_multiple(self.job.copies, 1, self.job.copies + chunk * self.n, self.n)
        return self.job.copies

    def product(self, const double[::1] x, bint is_pattern=False):
        """The product with x of the matrix, or of its pattern, which has a 1 for each count that is not zero."""
        with nogil:
            self.multiply(&x[0], is_pattern)
        return self.arrays[4][:self.n].copy()

    def links(self, const uint8_t[::1] is_row, const uint8_t[::1] is_col, Py_ssize_t size):
        """The rows, columns and counts of the ``size`` nonzero entries in the marked rows and columns."""
        arrays = np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size)
        cdef int32_t[::1] tails = arrays[0], heads = arrays[1]
        cdef double[::1] counts = arrays[2]
        cdef Py_ssize_t i, j, p, at = 0
        cdef double count
        with nogil:
            for i in range(self.n):
                for p in range(self.job.begins[i], self.job.ends[i]):
                    j, count = self.job.cols[p] - self.job.first, _count(&self.job, p)
                    if count and is_row[i] and is_col[j]:
                        tails[at], heads[at], counts[at] = i, j, count
                        at += 1
                    if count and is_row[j] and is_col[i] and i != j:
                        tails[at], heads[at], counts[at] = j, i, count
                        at += 1
        return arrays


cdef class CorrectionMap(Map):
    """From the weights x of some ``bins`` to x / sqrt(x * A x), with the other bins left out.

    The square root turns each eigenvalue k of the balanced matrix into a rate of (1 - k) / 2 (Ruiz, 2001).
    """

    cdef Triangle triangle
    cdef const int64_t[::1] bins
    cdef double[::1] spread

    def __init__(self, Triangle triangle, const int64_t[::1] bins):
        self.triangle, self.bins, self.spread = triangle, bins, np.zeros(triangle.n)
        self.n, self.entries = bins.shape[0], 2 * triangle.n_entries

    cdef double step(self, const double* x, double* image, double* report) except -1 nogil:
        cdef Py_ssize_t i
        cdef double total, residual = 0
        for i in range(self.n):
            self.spread[self.bins[i]] = x[i]
        cdef const double* products = self.triangle.multiply(&self.spread[0], False)
        for i in range(self.n):
            total = x[i] * products[self.bins[i]]
            if not (1e-280 < total < 1e280 and 1e-280 < x[i] < 1e280):
                return INFINITY
            image[i], residual = x[i] / sqrt(total), max(residual, fabs(total - 1))
        return residual
