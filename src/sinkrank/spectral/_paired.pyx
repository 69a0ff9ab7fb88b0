"""Power steps on a sparse matrix, for a vector and its probe at once. Side by side, they cost one cache miss an arc."""

import numpy as np

from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t

from sinkrank.matrix._native cimport parallel, prefetch, signed_noise
from sinkrank.matrix._operator cimport MAX_CHUNKS, Split, split_rows

cdef enum:
    AHEAD = 96  # arcs; asking early for their heads hides the wait for memory behind mispredicted ends of rows
    RUN = 256   # long sums are taken in runs, which keeps their rounding error near that of short ones


cdef struct Range:
    double least, greatest


cdef struct Step:
    const int64_t* indptr
    const int32_t* indices
    const double* data
    const double* pairs
    double* images
    double scale
    int64_t size
    Split split
    Range products[MAX_CHUNKS]
    Range ratios[MAX_CHUNKS]  # of the products to the vector
    Range probes[MAX_CHUNKS]  # over the products


cdef inline Range _widened(Range old, double least, double greatest) noexcept nogil:
    return Range(min(old.least, least), max(old.greatest, greatest))


cdef inline void _add_run(const Step* job, int64_t first, int64_t end, double* sums) noexcept nogil:
    cdef int64_t k, ahead = AHEAD if end + AHEAD <= job.size else 0
    cdef double run[2]
    cdef const double* pair
    run[0] = run[1] = 0
    prefetch(<void*>(<size_t>(job.data + first) + 2048))
    prefetch(<void*>(<size_t>(job.indices + first) + 2048))
    for k in range(first, end):
        prefetch(job.pairs + 2 * <Py_ssize_t>job.indices[k + ahead])
        pair = job.pairs + 2 * <Py_ssize_t>job.indices[k]
        run[0], run[1] = run[0] + job.data[k] * pair[0], run[1] + job.data[k] * pair[1]
    sums[0], sums[1] = sums[0] + run[0], sums[1] + run[1]


cdef void _step_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Step* job = <Step*>context
    cdef Range products = Range(INFINITY, -INFINITY), ratios = products, probes = products
    cdef Py_ssize_t i
    cdef int64_t k
    cdef double sums[2]
    cdef double ratio, probe
    for i in range(job.split.bounds[chunk], job.split.bounds[chunk + 1]):
        k, sums[0], sums[1] = job.indptr[i], 0, 0
        while job.indptr[i + 1] - k > RUN:
            _add_run(job, k, k + RUN, sums)
            k += RUN
        _add_run(job, k, job.indptr[i + 1], sums)
        job.images[2 * i], job.images[2 * i + 1] = sums[0] * job.scale, sums[1] * job.scale
        ratio, probe = sums[0] / job.pairs[2 * i], sums[1] / sums[0]
        products, ratios = _widened(products, sums[0], sums[0]), _widened(ratios, ratio, ratio)
        probes = _widened(probes, probe, probe)
    job.products[chunk], job.ratios[chunk], job.probes[chunk] = products, ratios, probes


cdef Range _overall(const Range* ranges, Py_ssize_t count) noexcept:
    cdef Range found = ranges[0]
    cdef Py_ssize_t chunk
    for chunk in range(1, count):
        found = _widened(found, ranges[chunk].least, ranges[chunk].greatest)
    return found


cdef class PairedSteps:
    """For a checked matrix with entries. ``low`` and ``high`` are the Collatz-Wielandt bounds from the last step."""

    cdef Step job
    cdef object matrix, pairs, images
    cdef double largest  # of the vector's entries
    cdef readonly double low, high

    def __init__(self, matrix):
        cdef const int64_t[::1] indptr = matrix.indptr
        cdef const int32_t[::1] indices = matrix.indices
        cdef const double[::1] data = matrix.data
        cdef Py_ssize_t i, n = indptr.shape[0] - 1
        self.matrix, self.pairs, self.images, self.largest = matrix, np.empty(2 * n), np.empty(2 * n), 1
        cdef double[::1] pairs = self.pairs
        for i in range(n):
            pairs[2 * i], pairs[2 * i + 1] = 1, signed_noise(i)
        self.job.indptr, self.job.indices, self.job.data, self.job.size = &indptr[0], &indices[0], &data[0], len(data)
        split_rows(&self.job.split, &indptr[0], n, self.job.size, 0, self.job.size + 4.0 * n)
        self.job.scale = 1

    @property
    def vector(self):
        return self.pairs[::2] / self.largest

    def step(self):
        """Return the relative spreads of the changes in the vector and of the probe; infinite if out of range."""
        cdef double[::1] pairs = self.pairs, images = self.images
        cdef Step* job = &self.job
        job.pairs, job.images = &pairs[0], &images[0]
        with nogil:
            parallel(_step_chunk, job, job.split.n_chunks, job.split.nanoseconds)
        cdef Range products = _overall(job.products, job.split.n_chunks)
        cdef Range ratios = _overall(job.ratios, job.split.n_chunks), probes = _overall(job.probes, job.split.n_chunks)
        # Within these bounds, no term that underflowed can have mattered to a sum.
        if not (products.least > 1e-120 and products.greatest < 1e120):
            return INFINITY, INFINITY
        if not 1e-120 < products.least * job.scale <= products.greatest * job.scale < 1e120:
            return INFINITY, INFINITY
        self.pairs, self.images, self.low, self.high = self.images, self.pairs, ratios.least, ratios.greatest
        # The next products will be about the root times this vector, and the root is about the growth of its peak.
        growth = products.greatest / self.largest
        self.largest = products.greatest * job.scale
        job.scale = 1 / (growth * self.largest)
        return ratios.greatest / ratios.least - 1, probes.greatest - probes.least
