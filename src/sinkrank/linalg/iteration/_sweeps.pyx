"""Steps of a linear map with a sparse matrix, in which each node adds up what its arcs bring.

A power step writes to a second vector. A Gauss-Seidel sweep writes in place, so that a node hears the new values of
those before it. For threads, a sweep goes in *phases*, in each of which several blocks of nodes are taken side by side.
These hear each other's old values, from a *shadow* copy. The blocks depend on the input alone, so the number of threads
does not show in the answer.

While a probe is wanted (see ``probing``), it lies beside the vector, so that the two cost one cache miss an arc.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from sinkrank.matrix._arranging cimport (
    RUN, WINDOW, Arranged, Pair, SparseRows, by_columns, first_row_from, gather, row_at)
from sinkrank.matrix._arrays cimport doubles
from sinkrank.matrix._native cimport chunk_start, parallel, signed_noise, two_sum
from sinkrank.matrix._operator cimport Operator

cdef enum:
    MAX_LANES = 8    # blocks in a phase
    MAX_PHASES = 16
    BLOCK_WORK = 16_000  # arcs, with each node counted as a few


cdef struct Range:
    double least, greatest


cdef struct Summary:  # of a block
    Range values, changes, probes  # the new values; the old ones over them; the probe over them
    double distance, total, stranded


cdef struct Job:
    SparseRows arcs
    Py_ssize_t n, n_lanes, n_phases, phase
    Py_ssize_t bounds[MAX_LANES * MAX_PHASES + 1]
    int width              # of each node's record: 2 with a probe, or else 1
    const double* x        # for a sweep, the shadow's records follow the nodes'
    double* out
    const double* scales   # for each node, or NULL for ``scale`` at all of them
    double scale
    const double* restart  # this and the rest are for PageRank
    double* flows
    int64_t run
    Summary summaries[MAX_LANES * MAX_PHASES]


cdef inline Range _widened(Range old, double least, double greatest) noexcept nogil:
    return Range(min(old.least, least), max(old.greatest, greatest))


cdef inline Summary _step_nodes(const Job* job, Py_ssize_t block, int width, bint is_packed) noexcept nogil:
    cdef SparseRows arcs = job.arcs
    cdef const double* x = job.x
    cdef double* out = job.out
    cdef Range values = Range(INFINITY, -INFINITY), changes = values, probes = values
    cdef Py_ssize_t i, place
    cdef Pair sums
    cdef double scale, value, inverse, ratio
    for place in range(job.bounds[block], job.bounds[block + 1]):
        i, sums = row_at(&arcs, place), gather(&arcs, place, x, width, width == 2, is_packed, RUN)
        scale = job.scale if job.scales == NULL else job.scales[i]
        value = sums.first * scale
        inverse = 1 / value
        ratio = x[width * i] * inverse
        values, changes = _widened(values, min(value, sums.first), value), _widened(changes, ratio, ratio)
        out[width * i] = value
        if width == 2:
            out[2 * i + 1] = sums.second * scale
            ratio = out[2 * i + 1] * inverse
            probes = _widened(probes, ratio, ratio)
    return Summary(values, changes, probes, 0, 0, 0)


cdef inline Summary _restart_nodes(const Job* job, Py_ssize_t block, bint is_packed) noexcept nogil:
    """A node's record is what it sends along each unit of weight, and ``scale`` is what restarts."""
    cdef SparseRows arcs = job.arcs
    cdef Range unused = Range(0, 0)
    cdef Py_ssize_t i, place
    cdef double flow, distance = 0, total = 0, stranded = 0, lost = 0, stranded_lost = 0
    for place in range(job.bounds[block], job.bounds[block + 1]):
        i = arcs.order[place]
        flow = gather(&arcs, place, job.x, 1, False, is_packed, job.run).first + job.scale * job.restart[i]
        distance += fabs(flow - job.flows[i])
        job.flows[i], job.out[i] = flow, flow * job.scales[i]
        total = two_sum(total, flow, &lost)
        stranded = two_sum(stranded, flow * (job.scales[i] == 0), &stranded_lost)
    return Summary(unused, unused, unused, distance, total + lost, stranded + stranded_lost)


cdef void _step_block(void* context, ptrdiff_t lane) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t block = job.phase * job.n_lanes + lane
    cdef bint is_packed = job.arcs.data == NULL
    if job.restart != NULL:
        job.summaries[block] = _restart_nodes(job, block, True) if is_packed else _restart_nodes(job, block, False)
    elif job.width == 2:
        job.summaries[block] = _step_nodes(job, block, 2, True) if is_packed else _step_nodes(job, block, 2, False)
    else:
        job.summaries[block] = _step_nodes(job, block, 1, True) if is_packed else _step_nodes(job, block, 1, False)


cdef inline Py_ssize_t _phase_start(const Job* job, Py_ssize_t phase) noexcept nogil:
    return job.bounds[phase * job.n_lanes]


cdef void _point_to_shadow(void* context, ptrdiff_t block) noexcept nogil:
    """Redirect the arcs from the other blocks of this one's phase. The shadow holds one phase's nodes, from n on."""
    cdef const Job* job = <const Job*>context
    cdef int shift = 8 if job.arcs.data == NULL else 0
    cdef uint32_t* indices = <uint32_t*>job.arcs.indices
    cdef uint32_t first = _phase_start(job, block // job.n_lanes), own = job.bounds[block]
    cdef uint32_t count = _phase_start(job, block // job.n_lanes + 1) - first, n_own = job.bounds[block + 1] - own
    cdef uint32_t tail, offset = <uint32_t>(job.n - first) << shift
    cdef int64_t k
    for k in range(job.arcs.starts[own], job.arcs.starts[own + n_own]):
        tail = indices[k] >> shift
        indices[k] += offset if (tail - first < count) & (tail - own >= n_own) else 0


cdef class SparseSteps:
    cdef Job job
    cdef Arranged arcs
    cdef object records, images
    cdef double nanoseconds  # for a phase
    cdef readonly Py_ssize_t steps

    cdef int divide(self, Arranged arcs, bint is_in_place, int width) except -1:
        cdef Job* job = &self.job
        self.arcs, job.arcs, job.n, job.width = arcs, arcs.rows, arcs.rows.n_rows, width
        cdef Py_ssize_t block, size = job.arcs.starts[job.n], n_blocks = (size + 4 * job.n) // BLOCK_WORK, room = job.n
        job.n_lanes = job.n_phases = 1
        if not is_in_place:
            job.n_lanes = max(1, min(n_blocks, 4 * MAX_LANES) & -2)
        elif n_blocks >= 16 and job.n < 1 << 30:  # with fewer phases, a sweep would be too like Jacobi's step
            job.n_lanes = min(n_blocks // 16, <Py_ssize_t>MAX_LANES // 2) * 2
            job.n_phases = min(n_blocks // job.n_lanes, <Py_ssize_t>MAX_PHASES)
        n_blocks = job.n_lanes * job.n_phases
        for block in range(n_blocks):
            job.bounds[block] = first_row_from(job.arcs.starts, job.n, chunk_start(size, block, n_blocks)) & -WINDOW
        job.bounds[n_blocks], self.nanoseconds = job.n, (size + 4.0 * job.n) / job.n_phases
        if job.n_phases > 1:
            room += max([_phase_start(job, phase + 1) - _phase_start(job, phase) for phase in range(job.n_phases)])
            with nogil:
                parallel(_point_to_shadow, job, n_blocks, 0.3 * size)
        self.records = np.empty(width * room)
        self.images = self.records if is_in_place else np.empty(width * room)
        job.x, job.out = doubles(self.records), doubles(self.images)
        return 0

    cdef void start_probe(self, const double* start) noexcept:
        cdef double* records = <double*>self.job.x
        cdef Py_ssize_t i
        for i in range(self.job.n):
            records[2 * i] = 1 if start == NULL else start[i]
            records[2 * i + 1] = records[2 * i] * signed_noise(i)

    cdef Summary take_step(self) noexcept:
        cdef Job* job = &self.job
        cdef Py_ssize_t phase, block, first
        with nogil:
            for phase in range(job.n_phases):
                job.phase, first = phase, _phase_start(job, phase)
                if job.n_phases > 1:
                    memcpy(job.out + job.width * job.n, job.x + job.width * first,
                           job.width * (_phase_start(job, phase + 1) - first) * sizeof(double))
                parallel(_step_block, job, job.n_lanes, self.nanoseconds)
        self.records, self.images = self.images, self.records
        job.x, job.out = job.out, <double*>job.x
        self.steps += 1
        cdef Summary part, found = job.summaries[0]
        for block in range(1, job.n_lanes * job.n_phases):
            part = job.summaries[block]
            found = Summary(
                _widened(found.values, part.values.least, part.values.greatest),
                _widened(found.changes, part.changes.least, part.changes.greatest),
                _widened(found.probes, part.probes.least, part.probes.greatest),
                found.distance + part.distance, found.total + part.total, found.stranded + part.stranded)
        return found

    @property
    def vector(self):
        """A view, which the next step may overwrite."""
        return self.records[:self.job.width * self.job.n:self.job.width]

    def end_probe(self):
        cdef double* records = <double*>self.job.x
        cdef Py_ssize_t i
        for i in range(self.job.n):
            records[i] = records[2 * i]
        self.job.width = 1


cdef tuple _spreads(const Summary* found):
    """Of the changes and of the probe. Within the range, no term that underflowed can have mattered to a sum."""
    if not (found.values.least > 1e-250 and found.values.greatest < 1e250 and found.changes.least > 0):
        return INFINITY, INFINITY
    return found.changes.greatest / found.changes.least - 1, found.probes.greatest - found.probes.least


cdef class PowerSteps(SparseSteps):
    """Towards the right Perron vector. ``low`` and ``high`` are the Collatz-Wielandt bounds from the last step."""

    cdef double largest  # of the vector's entries
    cdef readonly double low, high

    def __init__(self, Operator matrix):
        matrix.prepare_for_many_passes(False)
        self.divide(matrix.arranged, False, 2)
        self.start_probe(NULL)
        self.job.scale = self.largest = 1

    def step(self):
        cdef Summary found = self.take_step()
        self.low, self.high = 1 / found.changes.greatest / self.job.scale, 1 / found.changes.least / self.job.scale
        # The next products will be about the root times this vector, and the root is about the growth of its peak.
        cdef double growth = found.values.greatest / self.job.scale / self.largest
        self.largest = found.values.greatest
        self.job.scale = 1 / growth / self.largest
        return _spreads(&found) if 1e-120 < growth < 1e120 else (INFINITY, INFINITY)


cdef class ChainSweeps(SparseSteps):
    """Towards the equilibrium of some rates, whose diagonal is ignored. ``scales`` are 1 / their outflows."""

    cdef object scales

    def __init__(self, rates, scales):
        self.divide(by_columns(rates, True, 2 * len(scales)), True, 2)
        self.scales, self.job.scales = scales, doubles(scales)
        self.start_probe(self.job.scales)  # equal flows

    def step(self):
        cdef Summary found = self.take_step()
        return _spreads(&found)


cdef class RestartSweeps(SparseSteps):
    """Towards the x with ``x = (x * scales) @ matrix + restart``, times a factor that each step may choose.

    Sums are added plainly in runs of ``run`` terms.
    """

    cdef readonly object flows
    cdef object given

    def __init__(self, matrix, scales, restart, int run):
        self.divide(by_columns(matrix, False, 2 * len(scales)), True, 1)
        self.records[:], self.flows, self.given = 0, np.zeros(len(scales)), (scales, restart)
        self.job.scales, self.job.restart, self.job.flows = doubles(scales), doubles(restart), doubles(self.flows)
        self.job.run = run

    def step(self, double restarting):
        """Return the 1-norm of the change in the flows, their total, and their total where ``scales`` is 0."""
        self.job.scale = restarting
        cdef Summary found = self.take_step()
        return found.distance, found.total, found.stranded
