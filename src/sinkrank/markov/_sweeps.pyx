"""Gauss-Seidel sweeps on a sparse chain, straight from its rows: nothing is copied or transposed.

Each node holds the flow that has reached it since its last turn. At its turn it passes all of that on along its arcs.
So it hears the new values of the nodes before it and the old values of those after it, which is Gauss-Seidel's order.
Nothing is subtracted, and the total that is held never changes.

A large chain is cut into two *lanes*, each with its own copy of what is held, and each lane into blocks. The lanes take
one block at a time side by side, and then hand each other what they hold for the next two. The cuts depend on the
input alone, so the number of threads does not show in the answer.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from sinkrank.matrix._native cimport hold_threads, parallel, prefetch, release_threads, rows, signed_noise, two_sum
from sinkrank.matrix._operator cimport MAX_CHUNKS, Split, split_rows

cdef enum:
    AHEAD = 96  # arcs; asking early for their heads hides the wait for memory behind mispredicted ends of rows

cdef enum Mode:  # what a node holds beside its flow
    PLAIN        # nothing
    PROBED       # a second flow, which started as noise
    COMPENSATED  # what rounding has lost from the first


cdef struct Summary:  # of one block's flows
    double changes[2]  # the least and greatest ratio to the previous flows
    double probes[2]   # and of the second flows to these
    double distance, total, stranded  # from the previous flows; over all nodes; over those with no arcs


cdef struct Push:
    const int64_t* indptr
    const int32_t* indices
    const double* data
    const double* scales
    const double* restart  # or NULL, and then loops are left out
    double restarting
    Mode mode
    Py_ssize_t n, n_lanes, n_phases, phase, longest
    Split blocks
    double* held
    double* handed  # for each lane, room for two blocks: the one in use and the next
    double* flows
    double* previous
    double* probes
    Summary summaries[MAX_CHUNKS]


cdef inline void _push_block(const Push* job, Py_ssize_t first, Py_ssize_t end, double* held, const double* handed,
                             double* probes, Mode mode) noexcept nogil:
    cdef const int32_t* indices = job.indices
    cdef const double* data = job.data
    cdef Py_ssize_t i, width = 1 if mode == PLAIN else 2
    cdef int64_t k, ahead = AHEAD, last_safe = job.indptr[job.n] - AHEAD
    cdef double flow, second = 0, rate
    cdef double* head
    for i in range(first, end):
        flow, held[width * i] = held[width * i] + handed[width * (i - first)], 0
        if mode != PLAIN:
            second, held[2 * i + 1] = held[2 * i + 1] + handed[2 * (i - first) + 1], 0
        if mode == COMPENSATED:
            flow += second
        elif mode == PROBED:
            probes[i - first] = second
        if job.restart != NULL:
            flow += job.restarting * job.restart[i]
        job.flows[i] = flow
        flow, second = flow * job.scales[i], second * job.scales[i]
        if job.indptr[i + 1] > last_safe:
            ahead = 0
        prefetch(<void*>(<size_t>(data + job.indptr[i]) + 2048))
        prefetch(<void*>(<size_t>(indices + job.indptr[i]) + 2048))
        for k in range(job.indptr[i], job.indptr[i + 1]):
            prefetch(held + width * indices[k + ahead])
            head, rate = held + width * indices[k], data[k]
            if mode == COMPENSATED:
                head[0] = two_sum(head[0], flow * rate, head + 1)
            elif mode == PROBED:
                head[0], head[1] = head[0] + flow * rate, head[1] + second * rate
            else:
                head[0] += flow * rate
        if job.restart == NULL:
            held[width * i] = held[width * i + width - 1] = 0


cdef void _summarise(const Push* job, Py_ssize_t first, Py_ssize_t end, const double* probes,
                     Summary* out) noexcept nogil:
    cdef Py_ssize_t i
    cdef double distance = 0, total = 0, stranded = 0, lost = 0, stranded_lost = 0
    if job.restart == NULL:
        rows().ratio_extremes(job.flows + first, job.previous + first, end - first, out.changes)
        if job.mode == PROBED:
            rows().ratio_extremes(probes, job.flows + first, end - first, out.probes)
        return
    for i in range(first, end):
        distance += fabs(job.flows[i] - job.previous[i])
        total = two_sum(total, job.flows[i], &lost)
        stranded = two_sum(stranded, job.flows[i] * (job.scales[i] == 0), &stranded_lost)
    out.distance, out.total, out.stranded = distance, total + lost, stranded + stranded_lost


cdef void _take_turn(void* context, ptrdiff_t lane) noexcept nogil:
    cdef Push* job = <Push*>context
    cdef Py_ssize_t width = 1 if job.mode == PLAIN else 2, block = lane * job.n_phases + job.phase
    cdef Py_ssize_t first = job.blocks.bounds[block], end = job.blocks.bounds[block + 1]
    cdef double* held = job.held + lane * job.n * width
    cdef double* handed = job.handed + (2 * lane + job.phase % 2) * job.longest * width
    cdef double* probes = job.probes + lane * job.longest
    if job.mode == PLAIN:
        _push_block(job, first, end, held, handed, probes, PLAIN)
    elif job.mode == PROBED:
        _push_block(job, first, end, held, handed, probes, PROBED)
    else:
        _push_block(job, first, end, held, handed, probes, COMPENSATED)
    _summarise(job, first, end, probes, &job.summaries[block])
    if job.n_lanes == 2:
        block = (1 - lane) * job.n_phases + (job.phase + 1) % job.n_phases
        first, end = job.blocks.bounds[block], job.blocks.bounds[block + 1]
        handed = job.handed + (2 * (1 - lane) + (job.phase + 1) % 2) * job.longest * width
        memcpy(handed, held + first * width, (end - first) * width * sizeof(double))
        memset(held + first * width, 0, (end - first) * width * sizeof(double))


cdef class Sweeps:
    """Node i passes ``scales[i] * matrix[i, j]`` of its flow to j. ``flows`` are those of the last sweep."""

    cdef Push job
    cdef readonly object flows
    cdef object previous, held, handed, kept

    cdef int prepare(self, matrix, const double[::1] scales, Mode mode) except -1:
        cdef const int64_t[::1] indptr = matrix.indptr
        cdef const int32_t[::1] indices = matrix.indices
        cdef const double[::1] data = matrix.data
        cdef Push* job = &self.job
        cdef Py_ssize_t block, n = scales.shape[0], size = indices.shape[0], width = 1 if mode == PLAIN else 2
        job.n, job.mode, job.indptr, job.scales = n, mode, &indptr[0], &scales[0]
        if size:
            job.indices, job.data = &indices[0], &data[0]
        split_rows(&job.blocks, job.indptr, n, size, 0, 0.25 * size + n)
        job.n_lanes = 2 if job.blocks.n_chunks >= 4 else 1  # then the phases are even in number, as the handover needs
        job.n_phases = job.blocks.n_chunks // job.n_lanes
        for block in range(job.blocks.n_chunks):
            job.longest = max(job.longest, job.blocks.bounds[block + 1] - job.blocks.bounds[block])
        self.flows, self.previous = np.zeros(n), np.zeros(n)
        self.held, self.handed = np.zeros((job.n_lanes * n, width)), np.zeros((4 * job.longest, width))
        cdef double[::1] flows = self.flows, previous = self.previous, probes = np.empty(2 * job.longest)
        cdef double[:, ::1] held = self.held, handed = self.handed
        job.flows, job.previous, job.probes = &flows[0], &previous[0], &probes[0]
        job.held, job.handed, self.kept = &held[0, 0], &handed[0, 0], [matrix, scales, probes]
        return 0

    cdef void sweep(self):
        cdef Push* job = &self.job
        cdef Py_ssize_t phase
        self.flows, self.previous, job.flows, job.previous = self.previous, self.flows, job.previous, job.flows
        with nogil:
            hold_threads()
            for phase in range(job.n_phases):
                job.phase = phase
                parallel(_take_turn, job, job.n_lanes, 4 * job.blocks.nanoseconds / job.n_phases)
            release_threads()


cdef class ChainSweeps(Sweeps):
    """Towards the equilibrium of some rates, whose diagonal is ignored. ``scales`` are 1 / their outflows."""

    def __init__(self, rates, const double[::1] scales):
        self.prepare(rates, scales, PROBED)
        cdef Py_ssize_t i, second_lane = self.job.blocks.bounds[self.job.n_phases]
        cdef double* held
        for i in range(self.job.n):
            held = self.job.held + 2 * (i + self.job.n * (i >= second_lane))
            held[0], held[1] = 1, signed_noise(i)

    def step(self):
        """Return the relative spread of the changes in the flows, and the spread of the probe."""
        cdef double changes[2 * MAX_CHUNKS]
        cdef double probes[2 * MAX_CHUNKS]
        cdef Py_ssize_t block, count = 0
        self.sweep()
        for block in range(self.job.blocks.n_chunks):
            if self.job.blocks.bounds[block] < self.job.blocks.bounds[block + 1]:
                memcpy(changes + count, self.job.summaries[block].changes, 2 * sizeof(double))
                memcpy(probes + count, self.job.summaries[block].probes, 2 * sizeof(double))
                count += 2
        rows().extremes(changes, count, changes)
        rows().extremes(probes, count, probes)
        return changes[1] / changes[0] - 1 if changes[1] < INFINITY else INFINITY, probes[1] - probes[0]

    def end_probe(self):
        """Give the probe's place to the rounding errors, which a node with very many arcs would otherwise pile up."""
        self.held[:, 1] = self.handed[:, 1] = 0
        self.job.mode = COMPENSATED


cdef class RestartSweeps(Sweeps):
    """Towards the x with ``x = (x * scales) @ matrix + restart``, times a factor that each step may choose."""

    def __init__(self, matrix, const double[::1] scales, const double[::1] restart, bint is_compensated):
        self.prepare(matrix, scales, COMPENSATED if is_compensated else PLAIN)
        self.job.restart = &restart[0]
        self.kept.append(restart)

    def step(self, double restarting):
        """Return the 1-norm of the change in the flows, their total, and their total where ``scales`` is 0."""
        cdef double distance = 0, total = 0, stranded = 0
        cdef Py_ssize_t block
        self.job.restarting = restarting
        self.sweep()
        for block in range(self.job.blocks.n_chunks):
            distance += self.job.summaries[block].distance
            total += self.job.summaries[block].total
            stranded += self.job.summaries[block].stranded
        return distance, total, stranded
