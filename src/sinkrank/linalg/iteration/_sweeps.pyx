"""Power steps and Gauss-Seidel sweeps with a sparse matrix, towards a Perron vector or an equilibrium.

While probes are wanted (see ``probing``), they lie beside the value in each node's *record*, so that they cost no
further cache miss or instruction. There is room for one in double precision. For a loose tolerance, steps are *rough*:
single precision makes room for three, which need not die down so far.
"""

import numpy as np

from libc.math cimport INFINITY, sqrt
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t
from libc.string cimport memset

from sinkrank.linalg.iteration._phases cimport MAX_BLOCKS, Blocks, divide, sweep
from sinkrank.linalg.iteration._probe cimport MAX_DRIFT, Probe, note_step, size_of
from sinkrank.matrix.products._arranging cimport WINDOW, Arranged, SparseRows, by_columns, row_at
from sinkrank.matrix._arrays cimport doubles
from sinkrank.matrix.products._gathering cimport (
    RUN, Pair, Quad, gather, gather_pairs, gather_quads, pair_at, quad_add, quad_load, quad_multiply, quad_of,
    quad_store)
from sinkrank.matrix._native cimport parallel, rows, scramble, signed_noise
from sinkrank.matrix.products._operator cimport Operator


cdef enum Record:
    SINGLE  # a double
    PAIRED  # two doubles: the value and a probe
    ROUGH   # four floats: the value and three probes

cdef double LEAST_ROUGH_TOL = 1e-4
cdef double ROUGH_ROOM = 1e-30, ROOM = 1e-250  # see ``report``
cdef double CANCELLED = 1e-4  # the share of a sum of squares in single precision that may be rounding
cdef double ROUGHNESS = (RUN + 6) * 2.0**-24  # bounds the relative error of a rough step
cdef double ONES[WINDOW]
ONES[:] = [1.0 for _ in range(WINDOW)]


cdef struct Range:
    double least, greatest


cdef struct Summary:  # of a block
    Range values, changes  # the new values, and these over the old ones
    double sums[4]         # of each probe's ratios to the values, less its ``centre``
    double squares         # of the same, for all the probes


cdef struct Job:
    Blocks blocks
    Record record, next_record
    float centres[4]       # the probes' mean ratios in the last step
    const double* x        # the same as ``out``, for a sweep
    double* out
    const double* scales   # for each node, or NULL for ``scale`` at all of them
    double scale
    Summary summaries[MAX_BLOCKS]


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
    for i in range(job.blocks.bounds[block], job.blocks.bounds[block + 1]):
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
    cdef SparseRows arcs = job.blocks.arcs
    cdef const double* x = job.x
    cdef double* out = job.out
    cdef Py_ssize_t i, k, place, count, first = job.blocks.bounds[block]
    cdef Pair pair
    cdef Quad quad
    cdef double scale
    cdef double extremes[2]
    cdef double old[WINDOW]
    cdef double new[WINDOW]  # the scales, and then the new values
    while first < job.blocks.bounds[block + 1]:
        count = min(job.blocks.bounds[block + 1] - first, <Py_ssize_t>WINDOW)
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


cdef inline void _take_block(const Job* job, Py_ssize_t block, bint is_packed, Summary* found) noexcept nogil:
    if job.record == SINGLE:
        _step_nodes(job, block, SINGLE, is_packed, found)
    elif job.record == PAIRED:
        _step_nodes(job, block, PAIRED, is_packed, found)
    else:
        _step_nodes(job, block, ROUGH, is_packed, found)


cdef void _step_block(void* context, ptrdiff_t block) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Summary found
    memset(&found, 0, sizeof(found))
    found.values.least = found.changes.least = INFINITY
    if job.blocks.arcs.data == NULL:
        _take_block(job, block, True, &found)
    else:
        _take_block(job, block, False, &found)
    job.summaries[block] = found


cdef class ProbedSteps:
    """A ``Stepper``. Its probes are seeded once the vector has stopped moving so fast that they would be of no use."""

    cdef Job job
    cdef Summary found  # in the last step
    cdef Arranged arcs
    cdef object records, spare  # the second is for the result of a power step, or for records of another kind
    cdef bint is_in_place
    cdef bint wants_probes
    cdef double tol
    cdef Probe probe
    cdef Py_ssize_t n
    cdef readonly int n_probes
    cdef readonly Py_ssize_t steps

    cdef int begin(self, Arranged arcs, bint is_in_place, start, double tol) except -1:
        self.arcs, self.is_in_place, self.n = arcs, is_in_place, arcs.rows.n_rows
        with nogil:
            divide(&self.job.blocks, &arcs.rows, is_in_place)
        self.wants_probes, self.n_probes, self.tol = True, 1, tol
        self.records, self.spare = np.empty((2, 2 * self.job.blocks.n_records))
        self.records[:self.n], self.probe = start, Probe(1, 0)
        return 0

    cdef int rewrite_records(self, Record record) except -1:
        cdef Job* job = &self.job
        job.x, job.out, job.next_record = doubles(self.records), doubles(self.spare), record
        with nogil:
            parallel(_rewrite_records, job, job.blocks.count, 2.0 * self.n)
        self.records, self.spare, job.record = self.spare, self.records, record
        memset(job.centres, 0, sizeof(job.centres))
        return 0

    @property
    def vector(self):
        """It may be a view, which a later step overwrites."""
        if self.job.record == ROUGH:
            return self.records.view(np.float32)[:4 * self.n:4].astype(np.float64)
        return self.records[::_doubles_in(self.job.record)][:self.n]

    @property
    def probe_age(self):
        return self.probe.age

    def end_probe(self):
        self.wants_probes = False

    cdef int take_step(self) except -1:
        cdef Job* job = &self.job
        cdef Summary* found = &self.found
        cdef const Summary* part
        cdef Py_ssize_t block
        if job.record != SINGLE and not self.wants_probes:
            self.rewrite_records(SINGLE)
        job.x = doubles(self.records)
        if not self.is_in_place:
            self.records, self.spare = self.spare, self.records
        job.out = doubles(self.records)
        with nogil:
            sweep(&job.blocks, _step_block, job, job.out, _doubles_in(job.record))
        self.steps += 1
        found[0] = job.summaries[0]
        for block in range(1, job.blocks.count):
            part = &job.summaries[block]
            _widen(&found.values, part.values.least, part.values.greatest)
            _widen(&found.changes, part.changes.least, part.changes.greatest)
            rows().add_multiple(found.sums, 1, part.sums, 4)
            found.squares += part.squares
        return 0

    cdef double rounding(self) noexcept:
        return ROUGHNESS if self.job.record == ROUGH else 0

    cdef double probe_squares(self) noexcept:
        """About the probes' own means, which become their centres. What cancels is not trusted."""
        cdef double mean, squares = self.found.squares
        cdef int lane
        for lane in range(1, 4):
            mean = self.found.sums[lane] / self.n
            squares -= mean * self.found.sums[lane]
            self.job.centres[lane] += <float>mean
        return squares + CANCELLED * self.found.squares

    cdef int seed(self, Record record) except -1:
        self.probe, self.n_probes = Probe(1, 0), 3 if record == ROUGH else 1
        return self.rewrite_records(record)

    cdef tuple report(self, double greatest_scale):
        """What ``step`` returns, or infinities if underflow or overflow may have mattered."""
        cdef const Summary* found = &self.found
        # Before scaling, a term that underflowed was at most the least number times the greatest value.
        cdef double room = found.values.least / max(found.values.greatest, 1.0) / max(greatest_scale, 1.0)
        if not (room > (ROUGH_ROOM if self.job.record == ROUGH else ROOM) and found.changes.least > 0):
            return INFINITY, INFINITY
        cdef double change = found.changes.greatest / found.changes.least - 1
        cdef double bound = change + 2 * self.rounding()
        if self.job.record != SINGLE:
            note_step(&self.probe, change)
            if self.probe.drift <= MAX_DRIFT:
                return bound, size_of(&self.probe, self.probe_squares())
            self.seed(self.job.record)
        elif self.wants_probes and change <= MAX_DRIFT:
            # A vector that is right already is not rounded, since it may have to serve as the start of another method.
            self.seed(ROUGH if change > self.tol >= LEAST_ROUGH_TOL and room > 1e5 * ROUGH_ROOM else PAIRED)
        return bound, sqrt(self.n_probes * self.n / 3.0)  # the size of fresh noise


cdef class PowerSteps(ProbedSteps):
    """Towards the right Perron vector. ``low`` and ``high`` are the Collatz-Wielandt bounds from the last step."""

    cdef double largest  # of the vector's entries
    cdef readonly double low, high

    def __init__(self, Operator matrix, double tol):
        matrix.prepare_for_many_passes()
        self.begin(matrix.arranged, False, 1, tol)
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
        self.scales, self.per_unit = 1 / (outflows if per_unit is None else outflows * per_unit), per_unit
        self.job.scales, self.greatest_scale = doubles(self.scales), self.scales.max()
        self.begin(by_columns(rates, True, 3 * len(outflows), per_unit), True, self.scales, tol)  # from equal flows

    @property
    def vector(self):
        return super().vector if self.per_unit is None else super().vector * self.per_unit

    def step(self):
        self.take_step()
        return self.report(self.greatest_scale)
