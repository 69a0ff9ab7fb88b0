"""Passes over the arcs of a graph that depend on the difference of a potential across each arc."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from sinkrank.matrix._native cimport check_signals, chunk_start, hold_threads, parallel, release_threads, rows
from sinkrank.matrix.products._operator cimport MAX_CHUNKS, Split, add_records, open_records, split_rows, total

cpdef enum:
    # What an arc with coefficient c costs, where t is the potential of its tail less that of its head.
    SPRING         # c t**2 / 2
    SQUARED_ERROR  # c (1 - t)**2 / 2
    LOGISTIC       # c log(1 + exp(-t))
    EXPONENTIAL    # exp(c + t)


cdef struct Pass:
    const int64_t* indptr
    const int32_t* indices
    const int32_t* tails  # or NULL
    const Py_ssize_t* bounds
    Py_ssize_t n
    int law
    const double* coefficients
    const double* x
    double* weights
    double* flows
    double* out
    double* copies


cdef inline void _linearise_rows(const Pass* job, Py_ssize_t first, Py_ssize_t last, double* nodes) noexcept nogil:
    """Each node has a record of its net outflow and its total weight."""
    cdef const int32_t* indices = job.indices
    cdef double* weights = job.weights
    cdef int law = job.law
    cdef Py_ssize_t i, j
    cdef int64_t k
    cdef double own, flow, weight, chance, outflow, degree
    if law >= LOGISTIC:
        for i in range(first, last):
            own = job.x[i]
            for k in range(job.indptr[i], job.indptr[i + 1]):
                if law == LOGISTIC:
                    weights[k] = min(own - job.x[indices[k]], 700.0)
                else:
                    weights[k] = (own - job.x[indices[k]]) + job.coefficients[k]
        rows().exp(weights + job.indptr[first], job.indptr[last] - job.indptr[first], weights + job.indptr[first])
    for i in range(first, last):
        outflow = degree = 0
        for k in range(job.indptr[i], job.indptr[i + 1]):
            j = indices[k]
            if law < LOGISTIC:
                weight = job.coefficients[k]
                flow = weight * ((law == SQUARED_ERROR) - (job.x[i] - job.x[j]))
            elif law == LOGISTIC:
                chance = 1 / (1 + weights[k])  # of the other result; this form is accurate in both tails
                flow = job.coefficients[k] * chance
                weight = flow * (weights[k] * chance)
            else:
                weight, flow = weights[k], -weights[k]
            weights[k] = weight
            if job.flows != NULL:
                job.flows[k] = flow
            outflow, degree = outflow + flow, degree + weight
            nodes[2 * j], nodes[2 * j + 1] = nodes[2 * j] - flow, nodes[2 * j + 1] + weight
        nodes[2 * i], nodes[2 * i + 1] = nodes[2 * i] + outflow, nodes[2 * i + 1] + degree


cdef void _linearise_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pass job = (<Pass*>context)[0]
    cdef double* nodes = open_records(job.copies, chunk, NULL, job.n, 2)
    cdef Py_ssize_t first, last = job.bounds[chunk], end = job.bounds[chunk + 1]
    while last < end:
        first = last
        while last < end and job.indptr[last] - job.indptr[first] < 512:  # a vector's worth, within the first cache
            last += 1
        _linearise_rows(&job, first, last, nodes)


cdef void _multiply_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pass job = (<Pass*>context)[0]
    cdef double* nodes = open_records(job.copies, chunk, job.x, job.n, 2)
    cdef double* head
    cdef Py_ssize_t i
    cdef int64_t k
    cdef double* tail
    cdef double own, flow, outflow
    if job.tails != NULL:
        for k in range(job.indptr[job.bounds[chunk]], job.indptr[job.bounds[chunk + 1]]):
            tail, head = nodes + 2 * <Py_ssize_t>job.tails[k], nodes + 2 * <Py_ssize_t>job.indices[k]
            flow = job.coefficients[k] * (tail[0] - head[0])
            tail[1] += flow
            head[1] -= flow
        return
    for i in range(job.bounds[chunk], job.bounds[chunk + 1]):
        own, outflow = job.x[i], 0
        for k in range(job.indptr[i], job.indptr[i + 1]):
            head = nodes + 2 * <Py_ssize_t>job.indices[k]
            flow = job.coefficients[k] * (own - head[0])
            outflow += flow
            head[1] -= flow
        nodes[2 * i + 1] += outflow


cdef enum:
    BLOCK = 1024  # entries that go through several operations while they are in the first cache
    PARTS = 8


# Works on one block of the vectors, and returns that block's part of a sum or of a maximum.
ctypedef double (*Stage)(const void* descent, Py_ssize_t first, Py_ssize_t count) noexcept nogil


cdef struct Descent:
    # The vectors of conjugate gradients. Those from ``degrees`` to ``path`` may be NULL.
    Py_ssize_t n, n_parts, n_copies
    const double* scale
    const double* degrees
    const double* correction
    const double* ground
    const double* path
    const double* records  # of the product with the arcs
    double* x
    double* residual
    double* preconditioned
    double* direction
    double* image
    double multiple
    Stage stage
    double sums[PARTS]
    double largest[PARTS]


cdef double _precondition(const void* descent, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef const Descent* job = <const Descent*>descent
    cdef double* z = job.preconditioned + first
    if job.degrees == NULL:
        memset(z, 0, count * sizeof(double))
    else:
        rows().divide(job.residual + first, job.degrees + first, count, z)
    if job.correction != NULL:
        rows().add_multiple(z, 1, job.correction + first, count)
    return rows().dot(job.residual + first, z, count)


cdef double _turn(const void* descent, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef const Descent* job = <const Descent*>descent
    rows().add_multiple(job.preconditioned + first, job.multiple, job.direction + first, count)
    return 0


cdef double _finish_product(const void* descent, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef Descent job = (<const Descent*>descent)[0]
    cdef Py_ssize_t i, copy, end = first + count
    for i in range(first, end):
        job.image[i] = job.records[2 * i + 1]
    for copy in range(1, job.n_copies):
        for i in range(first, end):
            job.image[i] += job.records[2 * (copy * job.n + i) + 1]
    if job.ground != NULL:
        for i in range(first, end):
            job.image[i] += job.ground[i] * job.direction[i]
    if job.path != NULL:
        for i in range(first, min(end, job.n - 1)):
            job.image[i] += job.path[i] * (job.direction[i] - job.direction[i + 1])
        for i in range(max(first, 1), end):
            job.image[i] -= job.path[i - 1] * (job.direction[i - 1] - job.direction[i])
    return rows().dot(job.direction + first, job.image + first, count)


cdef double _advance(const void* descent, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef const Descent* job = <const Descent*>descent
    cdef double found[2]
    if job.multiple != 0:
        rows().add_multiple(job.x + first, job.multiple, job.direction + first, count)
        rows().add_multiple(job.residual + first, -job.multiple, job.image + first, count)
    rows().ratio_extremes(job.residual + first, job.scale + first, count, found)
    return max(-found[0], found[1])


cdef void _stage_part(void* context, ptrdiff_t part) noexcept nogil:
    cdef Descent* job = <Descent*>context
    cdef Py_ssize_t first = chunk_start(job.n, part, job.n_parts), end = chunk_start(job.n, part + 1, job.n_parts)
    cdef double value, summed = 0, largest = 0
    while first < end:
        value = job.stage(job, first, min(end - first, <Py_ssize_t>BLOCK))
        summed, largest = summed + value, max(largest, value)
        first += BLOCK
    job.sums[part], job.largest[part] = summed, largest


cdef double _sum_over(Descent* job, Stage stage) noexcept nogil:
    job.stage = stage
    parallel(_stage_part, job, job.n_parts, 1.0 * job.n)
    return total(job.sums, job.n_parts)


cdef double _largest_over(Descent* job, Stage stage) noexcept nogil:
    cdef double found[2]
    cdef double summed = _sum_over(job, stage)
    rows().extremes(job.largest, job.n_parts, found)
    return found[1] if summed == summed else summed  # a NaN shows only in the sum


cdef void _steepest_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Pass job = (<Pass*>context)[0]
    cdef Py_ssize_t i
    cdef int64_t k
    cdef double steepest = 0
    for i in range(job.bounds[chunk], job.bounds[chunk + 1]):
        for k in range(job.indptr[i], job.indptr[i + 1]):
            steepest = max(fabs(job.x[i] - job.x[job.indices[k]]), steepest)
    job.out[chunk] = steepest


cdef class Incidence:
    """A square CSR pattern with at least one arc and no loops. Arcs may repeat."""

    cdef Pass job
    cdef Split split
    cdef object arrays

    def __init__(self, const int64_t[::1] indptr, const int32_t[::1] indices):
        cdef Py_ssize_t n = indptr.shape[0] - 1
        split_rows(&self.split, &indptr[0], n, indices.shape[0], n, 1.5 * indices.shape[0])
        cdef double[::1] copies = np.empty(2 * n * self.split.n_chunks)
        self.job.indptr, self.job.indices, self.job.bounds, self.job.n = &indptr[0], &indices[0], self.split.bounds, n
        self.job.copies, self.arrays = &copies[0], (indptr, indices, copies)
        cdef const int32_t[::1] tails
        if indices.shape[0] < 2 * n:  # the ends of such short rows are branches that cannot be predicted
            tails = np.arange(n, dtype=np.int32).repeat(np.diff(indptr))
            self.job.tails, self.arrays = &tails[0], (self.arrays, tails)

    def linearise(self, int law, const double[::1] coefficients, const double[::1] x, double[::1] weights,
                  double[::1] flows):
        """Write each arc's curvature to ``weights`` and minus its slope to ``flows``, which may be None.

        Returns each node's net outflow and total weight.
        """
        cdef Pass job = self.job
        array = np.empty((2, job.n))
        cdef double[:, ::1] sums = array
        job.law, job.coefficients, job.x, job.weights = law, &coefficients[0], &x[0], &weights[0]
        job.flows = NULL if flows is None else &flows[0]
        with nogil:
            parallel(_linearise_chunk, &job, self.split.n_chunks, 2 * self.split.nanoseconds)
            add_records(&self.split, job.copies, job.n, 2, &sums[0, 0])
            add_records(&self.split, job.copies + 1, job.n, 2, &sums[1, 0])
        return array[0], array[1]

    def steepest(self, const double[::1] x):
        """The largest difference of x across an arc."""
        cdef double found[MAX_CHUNKS]
        cdef double extremes[2]
        cdef Pass job = self.job
        job.x, job.out = &x[0], found
        with nogil:
            parallel(_steepest_chunk, &job, self.split.n_chunks, self.split.nanoseconds)
            rows().extremes(found, self.split.n_chunks, extremes)
        return extremes[1]

    def conjugate_gradients(self, const double[::1] weights, const double[::1] ground, const double[::1] degrees,
                            const double[::1] scale, double[::1] x, double[::1] residual, double goal,
                            Py_ssize_t max_steps, coarse_correction, const double[::1] path=None):
        """Improve x, and its residual, for the Laplacian plus ``ground``, until ``|residual| <= goal * scale``.

        ``path`` holds the weights of more edges, from each node to the next. The preconditioner is 1 / ``degrees``
        plus ``coarse_correction(residual)``, and either may be None.
        Returns the steps taken and the largest remaining ``|residual| / scale``.
        """
        cdef Pass job = self.job
        cdef Py_ssize_t steps = 0, n = job.n
        cdef double[:, ::1] work = np.empty((3, n))
        cdef const double[::1] correction
        cdef double energy, previous = INFINITY, curvature, worst
        cdef bint has_coarse = coarse_correction is not None
        cdef Descent cg
        memset(&cg, 0, sizeof(cg))
        cg.n, cg.n_parts, cg.n_copies = n, min(1 + n // 8192, <Py_ssize_t>PARTS), self.split.n_chunks
        cg.scale, cg.x, cg.residual, cg.records = &scale[0], &x[0], &residual[0], job.copies
        cg.preconditioned, cg.direction, cg.image = &work[0, 0], &work[1, 0], &work[2, 0]
        if degrees is not None:
            cg.degrees = &degrees[0]
        if ground is not None:
            cg.ground = &ground[0]
        if path is not None:
            cg.path = &path[0]
        job.coefficients = &weights[0]
        hold_threads()
        try:
            with nogil:
                worst = _largest_over(&cg, _advance)
                while worst > goal and steps < max_steps:
                    if has_coarse:
                        with gil:
                            correction = coarse_correction(np.asarray(residual))
                        cg.correction = &correction[0]
                    energy = _sum_over(&cg, _precondition)
                    if steps:
                        cg.multiple = energy / previous
                        _sum_over(&cg, _turn)
                    cg.direction, cg.preconditioned = cg.preconditioned, cg.direction
                    job.x = cg.direction
                    parallel(_multiply_chunk, &job, self.split.n_chunks, self.split.nanoseconds)
                    curvature = _sum_over(&cg, _finish_product)
                    if not (0 < curvature < INFINITY and energy > 0):
                        break
                    cg.multiple = energy / curvature
                    worst = _largest_over(&cg, _advance)
                    previous, steps = energy, steps + 1
                    check_signals()
        finally:
            release_threads()
        return steps, worst
