"""Passes over the arcs of a graph that depend on the difference of a potential across each arc."""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from sinkrank.matrix._native cimport check_signals, hold_threads, parallel, release_threads, rows
from sinkrank.matrix._operator cimport MAX_CHUNKS, Split, add_records, open_records, split_rows

cpdef enum:
    # What an arc with coefficient c costs, where t is the potential of its tail less that of its head.
    SPRING         # c t**2 / 2
    SQUARED_ERROR  # c (1 - t)**2 / 2
    LOGISTIC       # c log(1 + exp(-t))
    EXPONENTIAL    # exp(c + t)


cdef struct Pass:
    const int64_t* indptr
    const int32_t* indices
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
    cdef double own, flow, outflow
    for i in range(job.bounds[chunk], job.bounds[chunk + 1]):
        own, outflow = job.x[i], 0
        for k in range(job.indptr[i], job.indptr[i + 1]):
            head = nodes + 2 * <Py_ssize_t>job.indices[k]
            flow = job.coefficients[k] * (own - head[0])
            outflow += flow
            head[1] -= flow
        nodes[2 * i + 1] += outflow


cdef void _add_path(const double* weights, const double* x, Py_ssize_t n, double* image) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n - 1):
        image[i] += weights[i] * (x[i] - x[i + 1])
    for i in range(n - 1):
        image[i + 1] -= weights[i] * (x[i] - x[i + 1])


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
        cdef Py_ssize_t i, steps = 0, n = job.n
        cdef double[:, ::1] work = np.zeros((3, n))
        cdef const double[::1] correction
        cdef double* z = &work[0, 0]
        cdef double* direction = &work[1, 0]
        cdef double* image = &work[2, 0]
        cdef double* r = &residual[0]
        cdef double energy, previous = INFINITY, curvature, worst
        cdef double found[2]
        cdef bint has_coarse = coarse_correction is not None, has_ground = ground is not None
        job.coefficients, job.x = &weights[0], direction
        hold_threads()
        try:
            with nogil:
                while True:
                    rows().ratio_extremes(r, &scale[0], n, found)
                    worst = max(-found[0], found[1])
                    if not worst > goal or steps == max_steps:
                        break
                    if degrees is None:
                        memset(z, 0, n * sizeof(double))
                    else:
                        rows().divide(r, &degrees[0], n, z)
                    if has_coarse:
                        with gil:
                            correction = coarse_correction(np.asarray(residual))
                        rows().add_multiple(z, 1, &correction[0], n)
                    energy = rows().dot(r, z, n)
                    rows().add_multiple(z, energy / previous, direction, n)
                    memcpy(direction, z, n * sizeof(double))
                    parallel(_multiply_chunk, &job, self.split.n_chunks, self.split.nanoseconds)
                    add_records(&self.split, job.copies + 1, n, 2, image)
                    if has_ground:
                        for i in range(n):
                            image[i] += ground[i] * direction[i]
                    if path is not None:
                        _add_path(&path[0], direction, n, image)
                    curvature = rows().dot(direction, image, n)
                    if not (0 < curvature < INFINITY and energy > 0):
                        break
                    rows().add_multiple(&x[0], energy / curvature, direction, n)
                    rows().add_multiple(r, -energy / curvature, image, n)
                    previous, steps = energy, steps + 1
                    check_signals()
        finally:
            release_threads()
        return steps, worst
