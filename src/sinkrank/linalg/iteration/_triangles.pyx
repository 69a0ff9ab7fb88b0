"""Steps of a linear map with a dense matrix, at half a pass each. A probe (see ``probing``) shares the passes.

Write A = L + D + U in blocks. Given x and U x, one trip down L finds y = A x block by block, and L y with it, for each
block of L y needs only the blocks of y before it. A trip up U then finds A y in the same way, and so on. Only D is read
at every step. A product from the left does the same with the two triangles exchanged.

Source: the forward-backward matrix power kernel of Zhang and others, Memory-aware optimization for sequences of sparse
matrix-vector multiplications, IPDPS 2023.
"""

import numpy as np

from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.string cimport memcpy, memset

from sinkrank.linalg.iteration._probe cimport MAX_DRIFT, Probe, note_step, size_of
from sinkrank.matrix._arrays cimport doubles, elements
from sinkrank.matrix._native cimport BAND, Band, RowGroups, chunk_start, parallel, rows, signed_noise
from sinkrank.matrix.products._operator cimport total

cdef enum:
    FEWEST_DIVIDED = 450  # rows
    MAX_BLOCKS = 24
    MAX_CHUNKS = 8

cdef enum:  # the order of the vectors, and of their products with a triangle
    OLD, NEW, OLD_PROBE, NEW_PROBE, N_VECTORS


cdef struct Job:
    const char* entries
    Py_ssize_t n, stride, n_blocks, n_chunks, n_copies, block
    int width  # 2 with a probe, or else 1
    bint is_float32, is_left, is_chain, is_backwards
    bint is_priming  # the first trip, which only multiplies the start
    bint is_checking  # the first two, which between them read every entry
    bint is_seeding  # the step is to leave fresh noise in place of the probe
    Probe probe
    double* vectors
    double* products  # from the left, each chunk of a block's rows adds to its own copy of them
    double* known  # for the old vector and its probe: the products with D and with the triangle of the last trip
    double* row_sums
    const double* ones
    double scale  # for the new vector; a chain has 1 / row_sums
    double least[MAX_BLOCKS]


cdef inline Py_ssize_t _block_start(const Job* job, Py_ssize_t block) noexcept nogil:
    return job.n if block == job.n_blocks else chunk_start(job.n, block, job.n_blocks) & -8


cdef inline Band _band(const Job* job, Py_ssize_t i, Py_ssize_t count, Py_ssize_t first, Py_ssize_t end) noexcept nogil:
    """Some rows, between two columns. A short band repeats its last row, with no weight."""
    cdef Py_ssize_t r, size = sizeof(float) if job.is_float32 else sizeof(double)
    cdef Band band
    memset(&band, 0, sizeof(band))
    band.n, band.is_float32, band.ahead = end - first, job.is_float32, BAND * job.n * size
    for r in range(BAND):
        band.rows[r] = job.entries + ((i + min(r, count - 1)) * job.n + first) * size
    return band


cdef double _check(const Job* job, const Band* band, Py_ssize_t i, Py_ssize_t count, double least) noexcept nogil:
    """Add a band to the row sums, and return the least entry so far."""
    cdef RowGroups group
    cdef Py_ssize_t r
    group.n, group.is_float32, group.count, group.checks = band.n, band.is_float32, BAND, True
    group.x, group.y, group.smallest = job.ones, NULL, least
    memcpy(group.dotted, band.rows, sizeof(band.rows))
    rows().dot_and_add(&group)
    for r in range(count):
        job.row_sums[i + r] += group.dots[r]
    return group.smallest


cdef double _add_to_known(const Job* job, Py_ssize_t i, Py_ssize_t count, Py_ssize_t first, Py_ssize_t end,
                          double least) noexcept nogil:
    """For a band of D. Returns the least entry so far."""
    cdef Band band = _band(job, i, count, first, end)
    cdef Py_ssize_t r, v
    if job.is_checking:
        least = _check(job, &band, i, count, least)
    band.count = job.width
    if job.is_left:
        for v in range(job.width):
            memcpy(band.numbers[v], job.vectors + 2 * v * job.stride + i, count * sizeof(double))
        band.vectors, band.stride = job.known + first, job.stride
        rows().add_band(&band)
        return least
    band.vectors, band.stride = job.vectors + first, 2 * job.stride
    rows().dot_band(&band)
    for v in range(job.width):
        for r in range(count):
            job.known[v * job.stride + i + r] += band.numbers[v][r]
    return least


cdef double _add_corner(const Job* job, Py_ssize_t first, Py_ssize_t end, double least) noexcept nogil:
    """The same for the small square where a chain's band meets the diagonal, which is left out."""
    cdef Py_ssize_t i, j, v
    cdef double entry
    for i in range(first, end):
        for j in range(first, end):
            if i == j:
                continue
            entry = (<float*>job.entries)[i * job.n + j] if job.is_float32 else (<double*>job.entries)[i * job.n + j]
            for v in range(job.width):
                job.known[v * job.stride + j] += entry * job.vectors[2 * v * job.stride + i]
            if job.is_checking:
                job.row_sums[i], least = job.row_sums[i] + entry, min(least, entry)
    return least


cdef void _open_block(void* context, ptrdiff_t block) noexcept nogil:
    """Take over what the last trip found for the vector that is now the old one, and add its product with D."""
    cdef Job* job = <Job*>context
    cdef Py_ssize_t v, copy, count, first = _block_start(job, block), end = _block_start(job, block + 1), i = first
    cdef double least = job.least[block]
    cdef double* known
    cdef double* products
    for v in range(job.width):
        known = <double*>memset(job.known + v * job.stride + first, 0, (end - first) * sizeof(double))
        for copy in range(job.n_copies):
            products = job.products + (copy * N_VECTORS + 2 * v) * job.stride + first
            rows().add_multiple(known, 1, products + job.stride, end - first)
            memset(products, 0, (end - first) * sizeof(double))
            memset(products + job.stride, 0, (end - first) * sizeof(double))
    while i < end:
        count = min(end - i, <Py_ssize_t>BAND)
        if job.is_chain:
            least = _add_to_known(job, i, count, first, i, least)
            least = _add_corner(job, i, i + count, least)
            least = _add_to_known(job, i, count, i + count, end, least)
        else:
            least = _add_to_known(job, i, count, first, end, least)
        i += count
    job.least[block] = least


cdef inline void _finish(const Job* job, Py_ssize_t i, Py_ssize_t v, double product) noexcept nogil:
    """Make a new entry of the vector or the probe, given its product with this trip's triangle."""
    product += job.known[v * job.stride + i]
    cdef double* new = job.vectors + (2 * v + 1) * job.stride + i
    if v and job.is_seeding:
        new[0] = job.vectors[NEW * job.stride + i] * signed_noise(i)
    elif not job.is_priming:
        new[0] = product / job.row_sums[i] if job.is_chain else product * job.scale


cdef void _take_rows(void* context, ptrdiff_t chunk) noexcept nogil:
    """From the right, rows read the blocks that are done. From the left, they add to those that are still to do."""
    cdef Job* job = <Job*>context
    cdef Py_ssize_t top = _block_start(job, job.block), bottom = _block_start(job, job.block + 1)
    cdef Py_ssize_t r, v, copy, count, i = top + chunk_start(bottom - top, chunk, job.n_chunks)
    cdef Py_ssize_t last = top + chunk_start(bottom - top, chunk + 1, job.n_chunks), first = 0, end = top
    cdef double product, least = job.least[chunk]
    cdef Band band
    if job.is_left != job.is_backwards:
        first, end = bottom, job.n
    while i < last:
        count = min(last - i, <Py_ssize_t>BAND)
        band = _band(job, i, count, first, end)
        band.count, band.stride = 2 * job.width, job.stride
        if job.is_checking:
            least = _check(job, &band, i, count, least)
        if job.is_left:
            for v in range(job.width):
                for r in range(count):
                    product = 0
                    for copy in range(job.n_copies):
                        product += job.products[(copy * N_VECTORS + 2 * v) * job.stride + i + r]
                    _finish(job, i + r, v, product)
            for v in range(band.count):
                memcpy(band.numbers[v], job.vectors + v * job.stride + i, count * sizeof(double))
            band.vectors = job.products + chunk * N_VECTORS * job.stride + first
            rows().add_band(&band)
        else:
            band.vectors = job.vectors + first
            rows().dot_band(&band)
            for v in range(job.width):
                for r in range(count):
                    _finish(job, i + r, v, band.numbers[2 * v][r])
                    job.products[(2 * v + 1) * job.stride + i + r] = band.numbers[2 * v + 1][r]
        i += count
    job.least[chunk] = least


cdef void _trip(Job* job) noexcept nogil:
    cdef Py_ssize_t turn
    cdef double nanoseconds = 0.4 * job.n * job.n / job.n_blocks
    if not job.is_priming:
        parallel(_open_block, job, job.n_blocks, nanoseconds)
    for turn in range(job.n_blocks):
        job.block = job.n_blocks - 1 - turn if job.is_backwards else turn
        parallel(_take_rows, job, job.n_chunks, nanoseconds)
    job.is_backwards = not job.is_backwards


cdef double _probe_squares(const Job* job) noexcept nogil:
    """The sum of the squares of the new probe's ratios to the vector, about their mean. It overwrites the old probe."""
    cdef double* ratios = job.vectors + OLD_PROBE * job.stride
    rows().divide(job.vectors + NEW_PROBE * job.stride, job.vectors + NEW * job.stride, job.n, ratios)
    rows().add_multiple(ratios, -total(ratios, job.n) / job.n, job.ones, job.n)
    return rows().dot(ratios, ratios, job.n)


cdef class DenseSteps:
    """Power steps from a constant vector or, for a chain, Jacobi's steps from the left with the diagonal left out.

    The entries need not have been checked: the first step finds the ``least`` of them, and the ``row_sums``. ``low``
    and ``high`` are the Collatz-Wielandt bounds from the last step. A step is many short jobs, for held threads.
    """

    cdef Job job
    cdef object array, work
    cdef readonly Py_ssize_t steps
    cdef readonly double least, low, high
    cdef readonly object row_sums
    n_probes = 1

    def __init__(self, array, bint is_left, bint is_chain=False):
        cdef Job* job = &self.job
        cdef Py_ssize_t i, n = len(array)
        job.entries, job.is_float32 = <const char*>elements(array, array.itemsize), array.itemsize == sizeof(float)
        job.n, job.width, job.scale, job.is_left, job.is_chain = n, 2, 1, is_left, is_chain
        job.probe = Probe(1, 0)
        # More blocks leave less in D, but each is a wait for all the threads.
        job.n_blocks = 1 if n < FEWEST_DIVIDED else max(4, min(n * n // 500_000 & -2, <Py_ssize_t>MAX_BLOCKS))
        job.n_chunks = 1 if job.n_blocks == 1 else min(2 + n // 2500 * 2, <Py_ssize_t>MAX_CHUNKS)
        job.n_copies = job.n_chunks if is_left else 1
        job.stride = -(-n & -16) + 8  # whole cache lines, and never a multiple of 4 KB
        self.array, self.row_sums = array, np.zeros(n)
        self.work = np.zeros((3 + N_VECTORS * (1 + job.n_copies)) * job.stride + 8)
        self.work = self.work[(-<size_t>doubles(self.work) & 63) // sizeof(double):]
        job.vectors, job.row_sums = doubles(self.work), doubles(self.row_sums)
        job.known = job.vectors + N_VECTORS * job.stride
        job.ones, job.products = job.known + 2 * job.stride, job.known + 3 * job.stride
        for i in range(n):
            job.known[2 * job.stride + i] = job.vectors[NEW * job.stride + i] = 1
            job.vectors[NEW_PROBE * job.stride + i] = signed_noise(i)
        for i in range(MAX_BLOCKS):
            job.least[i] = INFINITY

    @property
    def vector(self):
        """A view, which the next step overwrites."""
        return self.work[NEW * self.job.stride:][:self.job.n]

    @property
    def probe_age(self):
        return self.job.probe.age

    def step(self):
        """Return what a ``Stepper`` does, or infinities if a number has left the range where it is accurate."""
        cdef Job* job = &self.job
        cdef const double* new = job.vectors + NEW * job.stride
        cdef double values[2]
        cdef double ratios[2]
        cdef Py_ssize_t v
        with nogil:
            for v in range(job.width):
                memcpy(job.vectors + 2 * v * job.stride, new + 2 * v * job.stride, job.n * sizeof(double))
            job.is_priming = job.is_checking = self.steps == 0
            if job.is_priming and job.n_blocks > 1:
                _trip(job)
            job.is_priming = False
            _trip(job)
        rows().extremes(job.least, MAX_BLOCKS, values)
        self.least, self.steps = values[0], self.steps + 1
        rows().extremes(new, job.n, values)
        rows().ratio_extremes(new, job.vectors, job.n, ratios)
        self.low, self.high = ratios[0] / job.scale, ratios[1] / job.scale
        # Within these bounds, no term that underflowed can have mattered to a sum.
        if not (self.least >= 0 and 1e-120 < values[0] <= values[1] < 1e120 and 1e-120 < self.low <= self.high < 1e120):
            return INFINITY, INFINITY
        if not job.is_chain:
            job.scale = 1 / (self.high * values[1])  # so that no entry of the next vector is above 1
        cdef double change = ratios[1] / ratios[0] - 1
        note_step(&job.probe, change)
        if job.is_seeding:
            job.probe = Probe(1, 0)
        job.is_seeding = max(job.probe.drift, change) > MAX_DRIFT
        return change, size_of(&job.probe, _probe_squares(job)) if job.width == 2 else 0

    def end_probe(self):
        self.job.width = 1
