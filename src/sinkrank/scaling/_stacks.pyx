"""Sinkhorn's iteration on many small matrices at once, with one matrix in each vector lane.

A lane whose matrix has converged takes the next one, so no matrix's result depends on the others.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from sinkrank.matrix._arrays cimport elements
from sinkrank.matrix._native cimport BUNDLE, chunk_start, parallel, rows, singles

ctypedef fused real:
    float
    double

cdef enum:
    MAX_LANES = 16
    MAX_CHUNKS = 16


cdef struct Stack:
    const char* entries
    bint is_float32, is_log, is_rough
    Py_ssize_t count, m, n, n_chunks, max_steps
    double tol, rounding
    const double* row_sums
    const double* col_sums
    double* row
    double* col
    double* shifts  # by which each matrix's logs were lowered
    double* residuals
    Py_ssize_t* steps


cdef bint _load(const Stack* job, Py_ssize_t k, real* lane, double* room) noexcept nogil:
    """Put matrix k in a lane, and say whether it is positive and well within the range of the lanes."""
    cdef Py_ssize_t at, size = job.m * job.n, width = BUNDLE // sizeof(real)
    cdef const void* entries = job.entries + k * size * (sizeof(float) if job.is_float32 else sizeof(double))
    cdef double widest = 1e25 if real is float else 1e200
    cdef double deepest = 57 if real is float else 460
    cdef double ends[2]
    cdef bint is_float32 = job.is_float32
    if is_float32:
        singles().extremes(<const float*>entries, size, ends)
    else:
        rows().extremes(<const double*>entries, size, ends)
    if job.is_log:
        if not (fabs(ends[1]) < 1e4 and ends[1] - ends[0] < deepest):
            return False
        job.shifts[k] = <int>ends[1]
        if is_float32 and real is float:
            singles().exp(<const float*>entries, 1, <float>-job.shifts[k], NULL, False, size, <float*>room)
        else:
            memset(room, 0, size * sizeof(double))
            singles().widen(entries, is_float32, 1, -job.shifts[k], room, size, room)
            rows().exp(room, size, room)
            is_float32 = False
        entries = room
    elif not (ends[0] > 1 / widest and ends[1] < widest):
        return False
    if is_float32:
        for at in range(size):
            lane[at * width] = (<const float*>entries)[at]
    else:
        for at in range(size):
            lane[at * width] = <real>(<const double*>entries)[at]
    return True


cdef void _iterate(const Stack* job, Py_ssize_t k, Py_ssize_t end, real* A, double* room) noexcept nogil:
    cdef Py_ssize_t m = job.m, n = job.n, width = BUNDLE // sizeof(real), i, j, lane, n_busy = 0
    cdef real* x = A + m * n * width
    cdef real* y = x + n * width
    cdef real* u = y + n * width
    cdef real errors[MAX_LANES]
    cdef real smallest = 1e-30 if real is float else 1e-280
    cdef Py_ssize_t members[MAX_LANES]
    cdef Py_ssize_t member
    cdef bint is_sound
    for i in range((m * n + n) * width):
        A[i] = 1
    for lane in range(width):
        members[lane] = -1
    while True:
        for lane in range(width):
            while members[lane] < 0 and k < end:
                if _load(job, k, A + lane, room):
                    members[lane], n_busy = k, n_busy + 1
                    for j in range(n):
                        x[j * width + lane] = 1
                k += 1
        if n_busy == 0:
            return
        singles().bundled_step(real is float, A, m, n, job.row_sums, job.col_sums, x, u, y, errors)
        for lane in range(width):
            member = members[lane]
            if member < 0:
                continue
            job.steps[member] += 1
            if errors[lane] + job.rounding > job.tol and job.steps[member] < job.max_steps:
                continue
            members[lane], n_busy, is_sound = -1, n_busy - 1, errors[lane] + job.rounding <= job.tol
            for i in range(m):
                job.row[member * m + i] = u[i * width + lane]
                is_sound &= smallest < u[i * width + lane] < job.row_sums[i] / smallest
            for j in range(n):
                job.col[member * n + j] = x[j * width + lane]
                is_sound &= smallest < x[j * width + lane] < job.col_sums[j] / smallest
            if is_sound:
                job.residuals[member] = errors[lane] + job.rounding
        x, y = y, x


cdef void _stack_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef const Stack* job = <const Stack*>context
    cdef Py_ssize_t size = job.m * job.n, bundles = size + 2 * job.n + job.m
    cdef Py_ssize_t first = chunk_start(job.count, chunk, job.n_chunks)
    cdef Py_ssize_t end = chunk_start(job.count, chunk + 1, job.n_chunks)
    cdef char* room = <char*>malloc((bundles + 1) * BUNDLE + size * sizeof(double))
    if room == NULL:
        return  # these matrices are then left for the caller
    cdef char* aligned = room + (-<size_t>room & (BUNDLE - 1))
    if job.is_rough:
        _iterate(job, first, end, <float*>aligned, <double*>(aligned + bundles * BUNDLE))
    else:
        _iterate(job, first, end, <double*>aligned, <double*>(aligned + bundles * BUNDLE))
    free(room)


def iterate(stack, bint is_log, const double[::1] row_sums, const double[::1] col_sums, double tol,
            Py_ssize_t max_steps):
    """Return the row factors, the column factors, how far the logs were lowered, the residuals and the steps.

    The residual is infinite where a matrix is not positive, spans too wide a range, or did not converge.
    """
    cdef Stack job
    job.count, job.m, job.n = stack.shape
    job.is_float32, job.is_log, job.tol, job.max_steps = stack.itemsize == sizeof(float), is_log, tol, max_steps
    job.entries, job.row_sums, job.col_sums = <const char*>elements(stack, stack.itemsize), &row_sums[0], &col_sums[0]
    job.rounding = 6e-8 * (job.m + job.n + 60 * is_log + 4)
    job.is_rough = tol >= 8 * job.rounding
    job.rounding *= job.is_rough
    job.n_chunks = max(1, min(job.count // 128, <Py_ssize_t>MAX_CHUNKS))
    arrays = (np.ones((job.count, job.m)), np.ones((job.count, job.n)), np.zeros(job.count),
              np.full(job.count, INFINITY), np.zeros(job.count, np.intp))
    cdef double[:, ::1] row = arrays[0], col = arrays[1]
    cdef double[::1] shifts = arrays[2], residuals = arrays[3]
    cdef Py_ssize_t[::1] steps = arrays[4]
    job.row, job.col, job.shifts = &row[0, 0], &col[0, 0], &shifts[0]
    job.residuals, job.steps = &residuals[0], &steps[0]
    with nogil:
        parallel(_stack_chunk, &job, job.n_chunks, 2.0 * job.count * job.m * job.n)
    return arrays
