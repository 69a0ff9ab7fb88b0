"""The ratios (A x) / x to twice the working precision, for entries and a vector of any range."""

import numpy as np

from libc.math cimport fma
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport INT64_MIN, int32_t, int64_t
from libc.string cimport memcpy

from sinkrank.matrix._native cimport parallel, two_sum
from sinkrank.matrix.products._operator cimport Split, split_rows


cdef struct Ratios:
    const int64_t* indptr
    const int32_t* indices
    const Py_ssize_t* bounds
    const double* mantissa
    const int64_t* exponent
    const double* x_mantissa
    const int64_t* x_exponent
    int64_t unit
    double largest_diagonal
    double* scaled
    double* high
    double* low


cdef inline double _power_of_two(int64_t exponent) noexcept nogil:
    cdef int64_t bits = max(exponent + 1023, 0) << 52
    cdef double power
    memcpy(&power, &bits, 8)
    return power


cdef void _ratios_of_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Ratios job = (<Ratios*>context)[0]
    cdef Py_ssize_t i, j
    cdef int64_t k
    cdef double entry, term, high, low, diagonal, quotient, own
    for i in range(job.bounds[chunk], job.bounds[chunk + 1]):
        high = low = diagonal = 0
        own = job.x_mantissa[i]
        for k in range(job.indptr[i], job.indptr[i + 1]):
            j = job.indices[k]
            entry = job.mantissa[k] * _power_of_two(job.exponent[k] + job.x_exponent[j] - job.x_exponent[i] - job.unit)
            term = entry * job.x_mantissa[j]
            job.scaled[k] = term / own
            if j == i:
                diagonal = entry
            else:
                high = two_sum(high, term, &low)
                low += fma(entry, job.x_mantissa[j], -term)
        quotient = high / own
        low = (fma(-quotient, own, high) + low) / own
        high = two_sum(two_sum(diagonal, -job.largest_diagonal, &low), quotient, &low)
        job.low[i] = 0
        job.high[i] = two_sum(high, low, &job.low[i])


def scaled_ratios(const int64_t[::1] indptr, const int32_t[::1] indices, const double[::1] mantissa,
                  const int64_t[::1] exponent, const double[::1] x_mantissa, const int64_t[::1] x_exponent):
    """Return ``unit``, the entries ``A[i, j] x[j] / x[i]``, the largest diagonal entry, and the row sums less that.

    All are in units of ``2**unit``, which is near the largest entry. Each row sum is an unrounded pair high + low.
    """
    cdef Py_ssize_t i, n = indptr.shape[0] - 1
    cdef int64_t k, unit = INT64_MIN
    cdef double largest_diagonal = 0
    cdef Split split
    arrays = np.empty(indices.shape[0]), np.empty(n), np.empty(n)
    cdef double[::1] scaled = arrays[0], high = arrays[1], low = arrays[2]
    cdef Ratios job
    with nogil:
        for i in range(n):
            for k in range(indptr[i], indptr[i + 1]):
                unit = max(unit, exponent[k] + x_exponent[indices[k]] - x_exponent[i])
        for i in range(n):
            for k in range(indptr[i], indptr[i + 1]):
                if indices[k] == i:
                    largest_diagonal = max(largest_diagonal, mantissa[k] * _power_of_two(exponent[k] - unit))
        split_rows(&split, &indptr[0], n, indices.shape[0], 0, 5.0 * indices.shape[0])
        job = Ratios(&indptr[0], &indices[0], &split.bounds[0], &mantissa[0], &exponent[0], &x_mantissa[0],
                     &x_exponent[0], unit, largest_diagonal, &scaled[0], &high[0], &low[0])
        parallel(_ratios_of_chunk, &job, split.n_chunks, split.nanoseconds)
    return unit, arrays[0], largest_diagonal, arrays[1], arrays[2]
