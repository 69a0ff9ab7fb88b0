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

from sinkrank.linalg.iteration._probe cimport Deviations, Probe, add_deviations, merged, observe
from sinkrank.matrix.products._arranging cimport (
    RUN, WINDOW, Arranged, Pair, SparseRows, by_columns, first_row_from, gather, row_at)
from sinkrank.matrix._arrays cimport doubles
from sinkrank.matrix._native cimport chunk_start, hold_threads, parallel, release_threads, rows, signed_noise, two_sum
from sinkrank.matrix.products._operator cimport Operator

cdef enum:
    MAX_LANES = 8    # blocks in a phase
    MAX_PHASES = 16
    BLOCK_WORK = 20_000  # arcs, with each node counted as a few

cdef double ONES[WINDOW]
ONES[:] = [1.0 for _ in range(WINDOW)]


cdef struct Range:
    double least, greatest


cdef struct Summary:  # of a block
    Range values, changes  # the new values, and these over the old ones
    Deviations probe
    double distance, total, stranded


cdef struct Job:
    SparseRows arcs
    Py_ssize_t n, n_lanes, n_phases, phase, longest_phase
    Py_ssize_t bounds[MAX_LANES * MAX_PHASES + 1]
    int width              # of each node's record: 2 with a probe, or else 1
    Probe probe
    const double* x        # the same as ``out``, for a sweep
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
    """The nodes of a window are taken out of order, so their own numbers are read in order first, as a stream."""
    cdef SparseRows arcs = job.arcs
    cdef const double* x = job.x
    cdef const double* scales = job.scales
    cdef double* out = job.out
    cdef Range values = Range(INFINITY, -INFINITY), changes = values
    cdef Deviations deviations = Deviations(0, 0, 0)
    cdef Py_ssize_t i, k, place, count, first = job.bounds[block]
    cdef Pair sums
    cdef double scale
    cdef double found[2]
    cdef double old[WINDOW]
    cdef double new[WINDOW]  # the scales, and then the new values
    cdef double probe[WINDOW]
    while first < job.bounds[block + 1]:
        count = min(job.bounds[block + 1] - first, <Py_ssize_t>WINDOW)
        for k in range(count):
            old[k], new[k] = x[width * (first + k)], job.scale if scales == NULL else scales[first + k]
        for place in range(first, first + count):
            i, sums = row_at(&arcs, place), gather(&arcs, place, x, width, width == 2, is_packed, RUN)
            k, scale = i - first, new[i - first]
            new[k] = out[width * i] = sums.first * scale
            if width == 2:
                probe[k] = out[2 * i + 1] = sums.second * scale
        for k in range(count if width == 2 and job.probe.is_seeding else 0):
            probe[k] = out[2 * (first + k) + 1] = new[k] * signed_noise(first + k)
        rows().extremes(new, count, found)
        values = _widened(values, found[0], found[1]) if found[0] > 0 else Range(0, INFINITY)
        rows().ratio_extremes(new, old, count, found)
        changes = _widened(changes, found[0], found[1])
        if width == 2:
            add_deviations(&deviations, probe, new, count)
        first += count
    return Summary(values, changes, deviations, 0, 0, 0)


cdef inline Summary _restart_nodes(const Job* job, Py_ssize_t block, bint is_packed) noexcept nogil:
    """A node's record is what it sends along each unit of weight, and ``scale`` is what restarts."""
    cdef SparseRows arcs = job.arcs
    cdef double* records = job.out
    cdef Range unused = Range(0, 0)
    cdef Py_ssize_t i, k, count, first = job.bounds[block]
    cdef int64_t run = job.run
    cdef double distance = 0, total = 0, stranded = 0, lost = 0
    cdef double flows[WINDOW]
    cdef double terms[WINDOW]
    cdef double scales[WINDOW]
    while first < job.bounds[block + 1]:
        count = min(job.bounds[block + 1] - first, <Py_ssize_t>WINDOW)
        for k in range(count):
            flows[k], scales[k] = job.scale * job.restart[first + k], job.scales[first + k]
        for k in range(count):
            i = arcs.order[first + k] - first
            flows[i] += gather(&arcs, first + k, records, 1, False, is_packed, run).first
            records[first + i] = flows[i] * scales[i]
        for k in range(count):
            terms[k], job.flows[first + k] = fabs(flows[k] - job.flows[first + k]), flows[k]
        distance += rows().dot(terms, ONES, count)
        total = two_sum(total, rows().dot(flows, ONES, count), &lost)
        for k in range(count):
            terms[k] = 0 if scales[k] else 1
        stranded += rows().dot(flows, terms, count)
        first += count
    return Summary(unused, unused, Deviations(0, 0, 0), distance, total + lost, stranded)


cdef inline Py_ssize_t _phase_start(const Job* job, Py_ssize_t phase) noexcept nogil:
    return job.bounds[phase * job.n_lanes]


cdef inline Py_ssize_t _shadow_offset(const Job* job, Py_ssize_t phase) noexcept nogil:
    """From a node of this phase to its shadow. The shadows of two phases, this and the next, follow the nodes."""
    return job.n + phase % 2 * job.longest_phase - _phase_start(job, phase)


cdef void _cast_shadow(const Job* job, Py_ssize_t block) noexcept nogil:
    cdef double* records = job.out + job.width * job.bounds[block]
    memcpy(records + job.width * _shadow_offset(job, block // job.n_lanes), records,
           job.width * (job.bounds[block + 1] - job.bounds[block]) * sizeof(double))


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
    if job.phase + 1 < job.n_phases:
        _cast_shadow(job, block + job.n_lanes)


cdef void _point_to_shadow(void* context, ptrdiff_t block) noexcept nogil:
    """Redirect the arcs from the other blocks of this one's phase."""
    cdef const Job* job = <const Job*>context
    cdef int shift = 8 if job.arcs.data == NULL else 0
    cdef uint32_t* indices = <uint32_t*>job.arcs.indices
    cdef uint32_t first = _phase_start(job, block // job.n_lanes), own = job.bounds[block]
    cdef uint32_t count = _phase_start(job, block // job.n_lanes + 1) - first, n_own = job.bounds[block + 1] - own
    cdef uint32_t tail, offset = <uint32_t>_shadow_offset(job, block // job.n_lanes) << shift
    cdef int64_t k
    for k in range(job.arcs.starts[own], job.arcs.starts[own + n_own]):
        tail = indices[k] >> shift
        indices[k] += offset if (tail - first < count) & (tail - own >= n_own) else 0


cdef class SparseSteps:
    cdef Job job
    cdef Summary found  # in the last step
    cdef Arranged arcs
    cdef object records, images
    cdef double nanoseconds  # for a phase
    cdef readonly Py_ssize_t steps

    cdef int divide(self, Arranged arcs, bint is_in_place, int width) except -1:
        cdef Job* job = &self.job
        self.arcs, job.arcs, job.n, job.width = arcs, arcs.rows, arcs.rows.n_rows, width
        cdef Py_ssize_t block, size = job.arcs.starts[job.n], n_blocks = (size + 4 * job.n) // BLOCK_WORK
        job.n_lanes = job.n_phases = 1
        if not is_in_place:
            job.n_lanes = max(1, min(n_blocks, 4 * MAX_LANES) & -2)
        elif n_blocks >= 12 and job.n < 1 << 29:  # with fewer phases, a sweep would be too like Jacobi's step
            job.n_lanes = min(2 + n_blocks // 64 * 2, <Py_ssize_t>MAX_LANES)
            job.n_phases = min(n_blocks // job.n_lanes, <Py_ssize_t>MAX_PHASES)
        n_blocks = job.n_lanes * job.n_phases
        for block in range(n_blocks):
            job.bounds[block] = first_row_from(job.arcs.starts, job.n, chunk_start(size, block, n_blocks)) & -WINDOW
        job.bounds[n_blocks], self.nanoseconds = job.n, (size + 4.0 * job.n) / job.n_phases
        if job.n_phases > 1:
            job.longest_phase = max([_phase_start(job, k + 1) - _phase_start(job, k) for k in range(job.n_phases)])
            with nogil:
                parallel(_point_to_shadow, job, n_blocks, 0.3 * size)
        self.records = np.empty(width * (job.n + 2 * job.longest_phase))
        self.images = self.records if is_in_place else np.empty(width * job.n)
        job.x, job.out = doubles(self.records), doubles(self.images)
        return 0

    cdef void start_probe(self, const double* start) noexcept:
        cdef double* records = <double*>self.job.x
        cdef Py_ssize_t i
        self.job.probe = Probe(1, 0, False)
        for i in range(self.job.n):
            records[2 * i] = 1 if start == NULL else start[i]
            records[2 * i + 1] = records[2 * i] * signed_noise(i)

    cdef void take_step(self) noexcept:
        cdef Job* job = &self.job
        cdef Py_ssize_t phase, block
        cdef double lost = 0
        with nogil:
            hold_threads()
            for block in range(job.n_lanes if job.n_phases > 1 else 0):
                _cast_shadow(job, block)
            for phase in range(job.n_phases):
                job.phase = phase
                parallel(_step_block, job, job.n_lanes, self.nanoseconds)
            release_threads()
        self.records, self.images = self.images, self.records
        job.x, job.out = job.out, <double*>job.x
        self.steps += 1
        cdef Summary* found = &self.found
        cdef Summary part
        found[0] = job.summaries[0]
        for block in range(1, job.n_lanes * job.n_phases):
            part = job.summaries[block]
            found.values = _widened(found.values, part.values.least, part.values.greatest)
            found.changes = _widened(found.changes, part.changes.least, part.changes.greatest)
            found.probe = merged(found.probe, part.probe) if part.probe.count else found.probe
            found.distance += part.distance
            found.total = two_sum(found.total, part.total, &lost)
            found.stranded += part.stranded
        found.total += lost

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

    @property
    def probe_age(self):
        return self.job.probe.age

    cdef tuple report(self):
        """What a ``Stepper`` returns, or infinities if underflow may have mattered."""
        cdef const Summary* found = &self.found
        if not (found.values.least > 1e-250 and found.values.greatest < 1e250 and found.changes.least > 0):
            return INFINITY, INFINITY
        cdef double change = found.changes.greatest / found.changes.least - 1
        return change, observe(&self.job.probe, change, found.probe)


cdef class PowerSteps(SparseSteps):
    """Towards the right Perron vector. ``low`` and ``high`` are the Collatz-Wielandt bounds from the last step."""

    cdef double largest  # of the vector's entries
    cdef readonly double low, high

    def __init__(self, Operator matrix):
        matrix.prepare_for_many_passes()
        self.divide(matrix.arranged, False, 2)
        self.start_probe(NULL)
        self.job.scale = self.largest = 1

    def step(self):
        self.take_step()
        cdef const Summary* found = &self.found
        self.low, self.high = found.changes.least / self.job.scale, found.changes.greatest / self.job.scale
        # The next products will be about the root times this vector, and the root is about the growth of its peak.
        cdef double growth = found.values.greatest / self.job.scale / self.largest
        cdef bint is_in_range = 1e-120 < growth < 1e120 and found.values.least > 1e-250 * self.job.scale
        self.largest = found.values.greatest
        self.job.scale = 1 / growth / self.largest
        return self.report() if is_in_range else (INFINITY, INFINITY)


cdef class ChainSweeps(SparseSteps):
    """Towards the equilibrium of some rates, whose diagonal is ignored. ``scales`` are 1 / their outflows."""

    cdef object scales

    def __init__(self, rates, scales):
        self.divide(by_columns(rates, True, 3 * len(scales)), True, 2)
        self.scales, self.job.scales = scales, doubles(scales)
        self.start_probe(self.job.scales)  # equal flows

    def step(self):
        self.take_step()
        return self.report()


cdef class RestartSweeps(SparseSteps):
    """Towards the x with ``x = (x * scales) @ matrix + restart``, times a factor that each step may choose.

    Sums are added plainly in runs of ``run`` terms.
    """

    cdef readonly object flows
    cdef object given

    def __init__(self, matrix, scales, restart, int run):
        self.divide(by_columns(matrix, False, 3 * len(scales)), True, 1)
        self.records[:], self.flows, self.given = 0, np.zeros(len(scales)), (scales, restart)
        self.job.scales, self.job.restart, self.job.flows = doubles(scales), doubles(restart), doubles(self.flows)
        self.job.run = run

    def step(self, double restarting):
        """Return the 1-norm of the change in the flows, their total, and their total where ``scales`` is 0."""
        self.job.scale = restarting
        self.take_step()
        cdef const Summary* found = &self.found
        return found.distance, found.total, found.stranded
