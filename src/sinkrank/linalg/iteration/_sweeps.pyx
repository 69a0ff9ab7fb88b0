"""Steps of a linear map with a sparse matrix, in which each node adds up what its arcs bring.

A power step writes to a second vector. A Gauss-Seidel sweep writes in place, so that a node hears the new values of
those before it. For threads, a sweep goes in *phases*, in each of which several blocks of nodes are taken side by side.
These hear each other's old values, from a *shadow* copy. The blocks depend on the input alone, so the number of threads
does not show in the answer.

While probes are wanted (see ``probing``), they lie beside the value in each node's *record*, so that they cost no
further cache miss or instruction. There is room for one in double precision. For a loose tolerance, steps are *rough*:
single precision makes room for three, which need not die down so far.
"""

import numpy as np

from libc.math cimport INFINITY, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.string cimport memcpy, memset

from sinkrank.linalg.iteration._probe cimport MAX_DRIFT, Probe, note_step, size_of
from sinkrank.matrix.products._arranging cimport (
    LOOKAHEAD, WINDOW, Arranged, SparseRows, by_columns, first_row_from, row_at)
from sinkrank.matrix._arrays cimport doubles
from sinkrank.matrix.products._gathering cimport (
    RUN, Pair, Quad, gather, gather_exactly, gather_pairs, gather_quads, pair_at, quad_add, quad_load, quad_multiply,
    quad_of, quad_store)
from sinkrank.matrix._native cimport (
    chunk_start, hold_threads, parallel, release_threads, rows, scramble, signed_noise, threads_for, two_sum)
from sinkrank.matrix.products._operator cimport Operator

cdef enum:
    MAX_LANES = 8    # blocks in a phase
    MAX_PHASES = 8
    BLOCK_WORK = 20_000  # arcs, with each node counted as a few
    FEWEST_FETCHED = 10_000  # nodes

cdef enum Record:
    SINGLE  # a double
    PAIRED  # two doubles: the value and a probe
    ROUGH   # four floats: the value and three probes

cdef double LEAST_ROUGH_TOL = 1e-4
cdef double ROUGHNESS = (RUN + 6) * 2.0**-24  # bounds the relative error of a rough step
cdef double ONES[WINDOW]
ONES[:] = [1.0 for _ in range(WINDOW)]


cdef struct Range:
    double least, greatest


cdef struct Summary:  # of a block
    Range values, changes  # the new values, and these over the old ones
    double sums[4]         # of each probe's ratios to the values, less its ``centre``
    double squares         # of the same, for all the probes
    double distance, total, stranded


cdef struct Job:
    SparseRows arcs
    Py_ssize_t n, n_lanes, n_phases, phase, longest_phase
    Py_ssize_t bounds[MAX_LANES * MAX_PHASES + 1]
    Record record, next_record
    float centres[4]       # the probes' mean ratios in the last step
    const double* x        # the same as ``out``, for a sweep
    double* out
    const double* scales   # for each node, or NULL for ``scale`` at all of them
    double scale
    const double* restart  # this and the rest are for PageRank
    double* flows
    bint is_exact
    Summary summaries[MAX_LANES * MAX_PHASES]


cdef inline void _widen(Range* old, double least, double greatest) noexcept nogil:
    old.least, old.greatest = min(old.least, least), max(old.greatest, greatest)


cdef inline Py_ssize_t _doubles_in(Record record) noexcept nogil:
    return 1 if record == SINGLE else 2


cdef inline double _value(const double* records, Py_ssize_t node, Record record) noexcept nogil:
    return (<const float*>records)[4 * node] if record == ROUGH else records[_doubles_in(record) * node]


cdef void _rewrite_records(void* context, ptrdiff_t block) noexcept nogil:
    """Copy the values to records of the next kind. Each probe is the value times noise from -1 to 1."""
    cdef const Job* job = <const Job*>context
    cdef Record old = job.record, new = job.next_record
    cdef const double* x = job.x
    cdef double* out = job.out
    cdef Py_ssize_t i
    cdef double value
    cdef int lane
    for i in range(job.bounds[block], job.bounds[block + 1]):
        value = _value(x, i, old)
        if new == SINGLE:
            out[i] = value
        elif new == PAIRED:
            out[2 * i], out[2 * i + 1] = value, value * signed_noise(i)
        else:
            (<float*>out)[4 * i] = <float>value
            for lane in range(3):  # one hash has 21 bits for each
                (<float*>out)[4 * i + 1 + lane] = <float>(value * 2.0**-31 * <int32_t>(scramble(i) >> 21 * lane << 11))


cdef inline void _measure_pairs(const double* records, const double* values, Py_ssize_t count, const float* centres,
                                Summary* found) noexcept nogil:
    cdef double gaps[WINDOW]
    cdef Py_ssize_t k
    for k in range(count):
        gaps[k] = records[2 * k + 1] - centres[1] * values[k]
    rows().divide(gaps, values, count, gaps)
    found.sums[1] += rows().dot(gaps, ONES, count)
    found.squares += rows().dot(gaps, gaps, count)


cdef inline void _measure_quads(const float* records, Py_ssize_t count, const float* centres,
                                Summary* found) noexcept nogil:
    cdef Quad gaps, sums = quad_of(0), squares = sums, offsets = quad_multiply(quad_load(centres), quad_of(-1))
    cdef float lanes[2][4]
    cdef Py_ssize_t k
    for k in range(count):
        gaps = quad_add(quad_multiply(quad_load(records + 4 * k), quad_of(<float>1 / records[4 * k])), offsets)
        sums, squares = quad_add(sums, gaps), quad_add(squares, quad_multiply(gaps, gaps))
    quad_store(lanes[0], sums)
    quad_store(lanes[1], squares)
    for k in range(1, 4):
        found.sums[k] += lanes[0][k]
        found.squares += lanes[1][k]


cdef inline void _step_nodes(const Job* job, Py_ssize_t block, Record record, bint is_packed,
                             Summary* found) noexcept nogil:
    """The nodes of a window are taken out of order, so their own numbers are read in order first, as a stream."""
    cdef SparseRows arcs = job.arcs
    cdef const double* x = job.x
    cdef double* out = job.out
    cdef Py_ssize_t i, k, place, count, first = job.bounds[block]
    cdef Pair pair
    cdef Quad quad
    cdef double scale
    cdef double extremes[2]
    cdef double old[WINDOW]
    cdef double new[WINDOW]  # the scales, and then the new values
    while first < job.bounds[block + 1]:
        count = min(job.bounds[block + 1] - first, <Py_ssize_t>WINDOW)
        for k in range(count):
            old[k], new[k] = _value(x, first + k, record), job.scale if job.scales == NULL else job.scales[first + k]
        for place in range(first, first + count):
            i = row_at(&arcs, place)
            scale = new[i - first]
            if record == SINGLE:
                out[i] = scale * gather(&arcs, place, x, 1, is_packed)
            elif record == PAIRED:
                pair = gather_pairs(&arcs, place, x, is_packed)
                out[2 * i], out[2 * i + 1] = scale * pair_at(pair, 0), scale * pair_at(pair, 1)
            else:
                quad = gather_quads(&arcs, place, <const float*>x, is_packed)
                quad_store(<float*>out + 4 * i, quad_multiply(quad, quad_of(scale)))
        for k in range(count):
            new[k] = _value(out, first + k, record)
        rows().extremes(new, count, extremes)
        _widen(&found.values, extremes[0] if extremes[0] > 0 else 0, extremes[1])
        rows().ratio_extremes(new, old, count, extremes)
        _widen(&found.changes, extremes[0], extremes[1])
        if record == PAIRED:
            _measure_pairs(out + 2 * first, new, count, job.centres, found)
        elif record == ROUGH:
            _measure_quads(<float*>out + 4 * first, count, job.centres, found)
        first += count


cdef inline void _restart_nodes(const Job* job, Py_ssize_t block, bint is_packed, Summary* found) noexcept nogil:
    """A node's record is what it sends along each unit of weight, and ``scale`` is what restarts."""
    cdef SparseRows arcs = job.arcs
    cdef double* records = job.out
    cdef Py_ssize_t i, k, count, first = job.bounds[block]
    cdef bint is_exact = job.is_exact
    cdef double lost = 0
    cdef double flows[WINDOW]
    cdef double terms[WINDOW]
    cdef double scales[WINDOW]
    while first < job.bounds[block + 1]:
        count = min(job.bounds[block + 1] - first, <Py_ssize_t>WINDOW)
        for k in range(count):
            flows[k], scales[k] = job.scale * job.restart[first + k], job.scales[first + k]
        for k in range(count):
            i = arcs.order[first + k] - first
            if is_exact:
                flows[i] += gather_exactly(&arcs, first + k, records, is_packed)
            else:
                flows[i] += gather(&arcs, first + k, records, 1, is_packed)
            records[first + i] = flows[i] * scales[i]
        for k in range(count):
            terms[k], job.flows[first + k] = fabs(flows[k] - job.flows[first + k]), flows[k]
        found.distance += rows().dot(terms, ONES, count)
        found.total = two_sum(found.total, rows().dot(flows, ONES, count), &lost)
        for k in range(count):
            terms[k] = 0 if scales[k] else 1
        found.stranded += rows().dot(flows, terms, count)
        first += count
    found.total += lost


cdef inline void _take_block(const Job* job, Py_ssize_t block, bint is_packed, Summary* found) noexcept nogil:
    if job.restart != NULL:
        _restart_nodes(job, block, is_packed, found)
    elif job.record == SINGLE:
        _step_nodes(job, block, SINGLE, is_packed, found)
    elif job.record == PAIRED:
        _step_nodes(job, block, PAIRED, is_packed, found)
    else:
        _step_nodes(job, block, ROUGH, is_packed, found)


cdef inline Py_ssize_t _phase_start(const Job* job, Py_ssize_t phase) noexcept nogil:
    return job.bounds[phase * job.n_lanes]


cdef inline Py_ssize_t _shadow_offset(const Job* job, Py_ssize_t phase) noexcept nogil:
    """From a node of this phase to its shadow. The shadows of two phases, this and the next, follow the nodes."""
    return job.n + phase % 2 * job.longest_phase - _phase_start(job, phase)


cdef void _cast_shadow(const Job* job, Py_ssize_t block) noexcept nogil:
    cdef Py_ssize_t width = _doubles_in(job.record)
    cdef double* records = job.out + width * job.bounds[block]
    memcpy(records + width * _shadow_offset(job, block // job.n_lanes), records,
           width * (job.bounds[block + 1] - job.bounds[block]) * sizeof(double))


cdef void _step_block(void* context, ptrdiff_t lane) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Py_ssize_t block = job.phase * job.n_lanes + lane
    cdef Summary found
    memset(&found, 0, sizeof(found))
    found.values.least = found.changes.least = INFINITY
    if job.arcs.data == NULL:
        _take_block(job, block, True, &found)
    else:
        _take_block(job, block, False, &found)
    job.summaries[block] = found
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
    cdef object records, spare  # the second is for the result of a power step, or for records of another kind
    cdef bint is_in_place
    cdef double nanoseconds  # for a phase
    cdef readonly Py_ssize_t steps

    cdef int divide(self, Arranged arcs, bint is_in_place) except -1:
        cdef Job* job = &self.job
        self.arcs, self.is_in_place, job.arcs, job.n = arcs, is_in_place, arcs.rows, arcs.rows.n_rows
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
        if job.n > FEWEST_FETCHED and threads_for(self.nanoseconds) > 1:  # each record is then in another's cache
            job.arcs.lookahead_end = size - LOOKAHEAD
        if job.n_phases > 1:
            job.longest_phase = max([_phase_start(job, k + 1) - _phase_start(job, k) for k in range(job.n_phases)])
            with nogil:
                parallel(_point_to_shadow, job, n_blocks, 0.3 * size)
        return 0

    cdef int take_step(self) except -1:
        cdef Job* job = &self.job
        cdef Py_ssize_t phase, block
        cdef double lost = 0
        if not self.is_in_place:
            self.records, self.spare = self.spare, self.records
        job.x, job.out = doubles(self.records if self.is_in_place else self.spare), doubles(self.records)
        with nogil:
            hold_threads()
            for block in range(job.n_lanes if job.n_phases > 1 else 0):
                _cast_shadow(job, block)
            for phase in range(job.n_phases):
                job.phase = phase
                parallel(_step_block, job, job.n_lanes, self.nanoseconds)
            release_threads()
        self.steps += 1
        cdef Summary* found = &self.found
        cdef const Summary* part
        found[0] = job.summaries[0]
        for block in range(1, job.n_lanes * job.n_phases):
            part = &job.summaries[block]
            _widen(&found.values, part.values.least, part.values.greatest)
            _widen(&found.changes, part.changes.least, part.changes.greatest)
            rows().add_multiple(found.sums, 1, part.sums, 4)
            found.squares += part.squares
            found.distance += part.distance
            found.total = two_sum(found.total, part.total, &lost)
            found.stranded += part.stranded
        found.total += lost
        return 0


cdef class ProbedSteps(SparseSteps):
    """A ``Stepper``. Its probes are seeded once the vector has stopped moving so fast that they would be of no use."""

    cdef Record probed  # the kind of record for probes, or SINGLE once they have ended
    cdef Probe probe
    cdef readonly int n_probes

    cdef int begin(self, start, double tol) except -1:
        self.probed, self.n_probes = (ROUGH, 3) if tol >= LEAST_ROUGH_TOL else (PAIRED, 1)
        self.records, self.spare = np.empty((2, 2 * (self.job.n + 2 * self.job.longest_phase)))
        self.records[:self.job.n], self.probe = start, Probe(1, 0)
        return 0

    cdef int rewrite_records(self, Record record) except -1:
        cdef Job* job = &self.job
        job.x, job.out, job.next_record = doubles(self.records), doubles(self.spare), record
        with nogil:
            parallel(_rewrite_records, job, job.n_lanes * job.n_phases, 2.0 * job.n)
        self.records, self.spare, job.record = self.spare, self.records, record
        memset(job.centres, 0, sizeof(job.centres))
        return 0

    @property
    def vector(self):
        """It may be a view, which a later step overwrites."""
        if self.job.record == ROUGH:
            return self.records.view(np.float32)[:4 * self.job.n:4].astype(np.float64)
        return self.records[::_doubles_in(self.job.record)][:self.job.n]

    @property
    def probe_age(self):
        return self.probe.age

    def end_probe(self):
        self.probed = SINGLE

    cdef int take_step(self) except -1:
        if self.probed == SINGLE and self.job.record != SINGLE:
            self.rewrite_records(SINGLE)
        return SparseSteps.take_step(self)

    cdef double rounding(self) noexcept:
        return ROUGHNESS if self.job.record == ROUGH else 0

    cdef double probe_squares(self) noexcept:
        """About the probes' own means, which become their centres. What cancels is not trusted."""
        cdef double mean, squares = self.found.squares
        cdef int lane
        for lane in range(1, 4):
            mean = self.found.sums[lane] / self.job.n
            squares -= mean * self.found.sums[lane]
            self.job.centres[lane] += <float>mean
        return squares + 1e-4 * self.found.squares

    cdef tuple report(self, double greatest_scale):
        """What ``step`` returns, or infinities if underflow or overflow may have mattered."""
        cdef const Summary* found = &self.found
        # Before scaling, a term that underflowed was at most the least number times the greatest value.
        cdef double room = found.values.least / max(found.values.greatest, 1.0) / max(greatest_scale, 1.0)
        if not (room > (1e-30 if self.job.record == ROUGH else 1e-250) and found.changes.least > 0):
            return INFINITY, INFINITY
        cdef double change = found.changes.greatest / found.changes.least - 1, rounding = self.rounding()
        cdef double squares = self.n_probes * self.job.n / 3.0  # of fresh noise
        if self.job.record != SINGLE:
            note_step(&self.probe, change)
        if self.job.record != SINGLE and self.probe.drift <= MAX_DRIFT:
            squares = self.probe_squares()
        elif self.probed != SINGLE and (self.job.record != SINGLE or change <= MAX_DRIFT):
            self.rewrite_records(self.probed)
            self.probe = Probe(1, 0)
        return change + 2 * rounding, size_of(&self.probe, squares)


cdef class PowerSteps(ProbedSteps):
    """Towards the right Perron vector. ``low`` and ``high`` are the Collatz-Wielandt bounds from the last step."""

    cdef double largest  # of the vector's entries
    cdef readonly double low, high

    def __init__(self, Operator matrix, double tol):
        matrix.prepare_for_many_passes()
        self.divide(matrix.arranged, False)
        self.begin(1, tol)
        self.job.scale = self.largest = 1

    def step(self):
        self.take_step()
        cdef const Summary* found = &self.found
        cdef double scale = self.job.scale
        self.low = found.changes.least / scale * (1 - self.rounding())
        self.high = found.changes.greatest / scale * (1 + self.rounding())
        # The next products will be about the root times this vector, and the root is about the growth of its peak.
        cdef double growth = found.values.greatest / scale / self.largest
        self.largest = found.values.greatest
        self.job.scale = 1 / growth / self.largest
        return self.report(scale)


cdef class ChainSweeps(ProbedSteps):
    """Towards the equilibrium of some rates, whose diagonal is ignored.

    Factors ``per_unit`` may make each row into small counts. Speeding a state up only shortens the time spent in it, so
    the sweeps then work on the counts.
    """

    cdef object scales, per_unit
    cdef double greatest_scale

    def __init__(self, rates, outflows, per_unit, double tol):
        self.divide(by_columns(rates, True, 3 * len(outflows), per_unit), True)
        self.scales, self.per_unit = 1 / (outflows if per_unit is None else outflows * per_unit), per_unit
        self.job.scales, self.greatest_scale = doubles(self.scales), self.scales.max()
        self.begin(self.scales, tol)  # equal flows

    @property
    def vector(self):
        return super().vector if self.per_unit is None else super().vector * self.per_unit

    def step(self):
        self.take_step()
        return self.report(self.greatest_scale)


cdef class RestartSweeps(SparseSteps):
    """Towards the x with ``x = (x * scales) @ matrix + restart``, times a factor that each step may choose.

    A sum is off by at most ``RUN`` roundings or, if it ``is_exact``, by one.
    """

    cdef readonly object flows
    cdef object given

    def __init__(self, matrix, scales, restart, bint is_exact):
        self.divide(by_columns(matrix, False, 3 * len(scales), None), True)
        self.records = np.zeros(len(scales) + 2 * self.job.longest_phase)
        self.flows, self.given = np.zeros(len(scales)), (scales, restart)
        self.job.scales, self.job.restart, self.job.flows = doubles(scales), doubles(restart), doubles(self.flows)
        self.job.is_exact = is_exact

    def step(self, double restarting):
        """Return the 1-norm of the change in the flows, their total, and their total where ``scales`` is 0."""
        self.job.scale = restarting
        self.take_step()
        cdef const Summary* found = &self.found
        return found.distance, found.total, found.stranded
