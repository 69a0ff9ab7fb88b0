"""Threads for a step in which each node of a sparse graph adds up what its arcs bring.

A power step writes to a second vector, so its blocks of nodes may go in any order. A Gauss-Seidel sweep writes in
place, so that a node hears the new values of those before it. It goes in *phases*, in each of which several blocks are
taken side by side. These hear each other's old values, from a *shadow* copy. The blocks depend on the input alone, so
the number of threads does not show in the answer.
"""

from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from sinkrank.matrix.products._arranging cimport LOOKAHEAD, WINDOW, first_row_from
from sinkrank.matrix._native cimport chunk_start, hold_threads, parallel, release_threads, threads_for

cdef enum:
    MAX_LANES = 8
    MAX_PHASES = 8  # times MAX_LANES is MAX_BLOCKS
    BLOCK_WORK = 20_000      # arcs, with each node counted as a few
    FEWEST_FETCHED = 10_000  # nodes


cdef inline double _phase_nanoseconds(const Blocks* blocks) noexcept nogil:
    return (blocks.arcs.starts[blocks.arcs.n_rows] + 4.0 * blocks.arcs.n_rows) / blocks.n_phases


cdef inline Py_ssize_t _phase_start(const Blocks* blocks, Py_ssize_t phase) noexcept nogil:
    return blocks.bounds[phase * blocks.n_lanes]


cdef inline Py_ssize_t _shadow_offset(const Blocks* blocks, Py_ssize_t phase) noexcept nogil:
    """From a node of this phase to its shadow. The shadows of two phases, this and the next, follow the nodes."""
    cdef Py_ssize_t n = blocks.arcs.n_rows
    return n + phase % 2 * (blocks.n_records - n) // 2 - _phase_start(blocks, phase)


cdef void _point_to_shadow(void* context, ptrdiff_t block) noexcept nogil:
    """Redirect the arcs from the other blocks of this one's phase."""
    cdef const Blocks* blocks = <const Blocks*>context
    cdef Py_ssize_t phase = block // blocks.n_lanes
    cdef int shift = 8 if blocks.arcs.data == NULL else 0
    cdef uint32_t* indices = <uint32_t*>blocks.arcs.indices
    cdef uint32_t first = _phase_start(blocks, phase), count = _phase_start(blocks, phase + 1) - first
    cdef uint32_t own = blocks.bounds[block], n_own = blocks.bounds[block + 1] - own
    cdef uint32_t tail, offset = <uint32_t>_shadow_offset(blocks, phase) << shift
    cdef int64_t k
    for k in range(blocks.arcs.starts[own], blocks.arcs.starts[own + n_own]):
        tail = indices[k] >> shift
        indices[k] += offset if (tail - first < count) & (tail - own >= n_own) else 0


cdef void divide(Blocks* blocks, const SparseRows* arcs, bint is_in_place) noexcept nogil:
    """For steps in place, the arcs must be a copy whose indices may be raised to three times the number of nodes."""
    cdef Py_ssize_t n = arcs.n_rows, size = arcs.starts[n], wanted = (size + 4 * n) // BLOCK_WORK
    cdef Py_ssize_t block, phase, longest = 0
    blocks.arcs, blocks.n_lanes, blocks.n_phases, blocks.n_records = arcs[0], 1, 1, n
    if not is_in_place:
        blocks.n_lanes = max(1, min(wanted, 4 * MAX_LANES) & -2)
    elif wanted >= 12 and n < 1 << 29:  # with fewer phases, a sweep would be too like Jacobi's step
        blocks.n_lanes = min(2 + wanted // 64 * 2, <Py_ssize_t>MAX_LANES)
        blocks.n_phases = min(wanted // blocks.n_lanes, <Py_ssize_t>MAX_PHASES)
    blocks.count = blocks.n_lanes * blocks.n_phases
    for block in range(blocks.count):
        blocks.bounds[block] = first_row_from(arcs.starts, n, chunk_start(size, block, blocks.count)) & -WINDOW
    blocks.bounds[blocks.count] = n
    if n > FEWEST_FETCHED and threads_for(_phase_nanoseconds(blocks)) > 1:  # a record may be in another's cache
        blocks.arcs.lookahead_end = size - LOOKAHEAD
    if blocks.n_phases > 1:
        for phase in range(blocks.n_phases):
            longest = max(longest, _phase_start(blocks, phase + 1) - _phase_start(blocks, phase))
        blocks.n_records += 2 * longest
        parallel(_point_to_shadow, blocks, blocks.count, 0.3 * size)


cdef struct Phase:
    const Blocks* blocks
    Task step_block
    void* context
    double* records
    Py_ssize_t width, first_block


cdef void _cast_shadow(const Phase* phase, Py_ssize_t block) noexcept nogil:
    cdef const Blocks* blocks = phase.blocks
    cdef double* records = phase.records + phase.width * blocks.bounds[block]
    memcpy(records + phase.width * _shadow_offset(blocks, block // blocks.n_lanes), records,
           phase.width * (blocks.bounds[block + 1] - blocks.bounds[block]) * sizeof(double))


cdef void _take_lane(void* context, ptrdiff_t lane) noexcept nogil:
    cdef const Phase* phase = <const Phase*>context
    cdef Py_ssize_t block = phase.first_block + lane
    phase.step_block(phase.context, block)
    if block + phase.blocks.n_lanes < phase.blocks.count:
        _cast_shadow(phase, block + phase.blocks.n_lanes)


cdef void sweep(const Blocks* blocks, Task step_block, void* context, double* records, Py_ssize_t width) noexcept nogil:
    """Step each block once. It writes to the records, each of which is ``width`` doubles."""
    cdef Phase phase = Phase(blocks, step_block, context, records, width, 0)
    cdef Py_ssize_t block
    hold_threads()
    for block in range(blocks.n_lanes if blocks.n_phases > 1 else 0):
        _cast_shadow(&phase, block)
    while phase.first_block < blocks.count:
        parallel(_take_lane, &phase, blocks.n_lanes, _phase_nanoseconds(blocks))
        phase.first_block += blocks.n_lanes
    release_threads()
