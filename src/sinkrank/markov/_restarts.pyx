"""Gauss-Seidel sweeps for PageRank. A node's record is what it sends along each unit of weight."""

import numpy as np

from libc.math cimport fabs
from libc.stddef cimport ptrdiff_t

from sinkrank.linalg.iteration._phases cimport MAX_BLOCKS, Blocks, divide, sweep
from sinkrank.matrix.products._arranging cimport WINDOW, Arranged, SparseRows, by_columns
from sinkrank.matrix._arrays cimport doubles
from sinkrank.matrix.products._gathering cimport gather, gather_exactly
from sinkrank.matrix._native cimport rows, two_sum

cdef double ONES[WINDOW]
ONES[:] = [1.0 for _ in range(WINDOW)]


cdef struct Totals:
    double distance, flow, stranded


cdef struct Job:
    Blocks blocks
    const double* scales
    const double* restart
    double restarting  # the factor on that
    double* records
    double* flows
    bint is_exact
    Totals totals[MAX_BLOCKS]


cdef inline void _sweep_nodes(Job* job, Py_ssize_t block, bint is_packed) noexcept nogil:
    cdef SparseRows arcs = job.blocks.arcs
    cdef double* records = job.records
    cdef Py_ssize_t i, k, count, first = job.blocks.bounds[block], end = job.blocks.bounds[block + 1]
    cdef bint is_exact = job.is_exact
    cdef double distance = 0, total = 0, stranded = 0, lost = 0
    cdef double flows[WINDOW]
    cdef double terms[WINDOW]
    cdef double scales[WINDOW]
    while first < end:
        count = min(end - first, <Py_ssize_t>WINDOW)
        for k in range(count):
            flows[k], scales[k] = job.restarting * job.restart[first + k], job.scales[first + k]
        for k in range(count):
            i = arcs.order[first + k] - first
            if is_exact:
                flows[i] += gather_exactly(&arcs, first + k, records, is_packed)
            else:
                flows[i] += gather(&arcs, first + k, records, 1, is_packed)
            records[first + i] = flows[i] * scales[i]
        for k in range(count):
            terms[k], job.flows[first + k] = fabs(flows[k] - job.flows[first + k]), flows[k]
        distance += rows().dot(terms, ONES, count)
        total = two_sum(total, rows().dot(flows, ONES, count), &lost)
        for k in range(count):
            terms[k] = 0 if scales[k] else 1
        stranded += rows().dot(flows, terms, count)
        first += count
    job.totals[block] = Totals(distance, total + lost, stranded)


cdef void _sweep_block(void* context, ptrdiff_t block) noexcept nogil:
    cdef Job* job = <Job*>context
    if job.blocks.arcs.data == NULL:
        _sweep_nodes(job, block, True)
    else:
        _sweep_nodes(job, block, False)


cdef class RestartSweeps:
    """Towards the x with ``x = (x * scales) @ matrix + restart``, times a factor that each step may choose.

    A sum is off by at most ``RUN`` roundings (see ``_gathering``) or, if it ``is_exact``, by two.
    """

    cdef Job job
    cdef Arranged arcs
    cdef readonly object flows
    cdef object arrays

    def __init__(self, matrix, scales, restart, bint is_exact):
        cdef Job* job = &self.job
        self.arcs = by_columns(matrix, False, 3 * len(scales), None)
        with nogil:
            divide(&job.blocks, &self.arcs.rows, True)
        records = np.zeros(job.blocks.n_records)
        self.flows, self.arrays = np.zeros(len(scales)), (scales, restart, records)
        job.scales, job.restart, job.is_exact = doubles(scales), doubles(restart), is_exact
        job.records, job.flows = doubles(records), doubles(self.flows)

    def step(self, double restarting):
        """Return the 1-norm of the change in the flows, their total, and their total where ``scales`` is 0."""
        cdef Job* job = &self.job
        cdef double distance = 0, total = 0, stranded = 0, lost = 0
        cdef Py_ssize_t block
        job.restarting = restarting
        with nogil:
            sweep(&job.blocks, _sweep_block, job, job.records, 1)
        for block in range(job.blocks.count):
            distance += job.totals[block].distance
            total = two_sum(total, job.totals[block].flow, &lost)
            stranded += job.totals[block].stranded
        return distance, total + lost, stranded
