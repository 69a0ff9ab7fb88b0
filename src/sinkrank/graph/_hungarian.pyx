"""The Hungarian method, in stages that each give way to the next when they prove slow.

Reduce the rows and columns and assign greedily; search whole rows; search shortlists; get better duals from an
auction and search again. Every stage leaves the assigned rows tight, so whichever assigns the last row is optimal.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, NAN, fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from sinkrank.graph._auction cimport run_auction
from sinkrank.graph._market cimport (
    CHUNKS, COLUMN_PADDING, NONE, SHORTLIST, CostRow, HeapItem, assign, dense_cost, dense_row, pass_work, release,
)
from sinkrank.graph._paths cimport augment_dense, augment_listed, poll, prepare_dense, prepare_listed, settle_spares
from sinkrank.graph._shortlists cimport shortlist_all
from sinkrank.matrix._native cimport chunk_start, parallel

cdef enum:
    FEW_ROWS = 96  # up to here, whole rows are searched to the end


cdef inline void* _take(char* memory, size_t* used, size_t n_bytes) noexcept nogil:
    cdef size_t start = used[0]
    used[0] += (n_bytes + 63) & ~<size_t>63
    return memory + start if memory else NULL


cdef size_t lay_out(Market* market, char* memory, bint is_dense) noexcept nogil:
    """Point the market's arrays into ``memory``, which may be NULL, and return how many bytes they need."""
    cdef size_t used = 0, m = market.n_rows, n = market.n_cols + COLUMN_PADDING
    cdef bint has_shortlists = is_dense and m > FEW_ROWS
    market.least = <double*>_take(memory, &used, 8 * m)
    market.paid = <double*>_take(memory, &used, 8 * m)
    market.col_of = <int32_t*>_take(memory, &used, 4 * m)
    market.free_rows = <int32_t*>_take(memory, &used, 4 * m)
    market.closed = <int32_t*>_take(memory, &used, 4 * m)
    market.duals = <double*>_take(memory, &used, 8 * n)
    market.row_of = <int32_t*>_take(memory, &used, 4 * n)
    market.free_cols = <uint64_t*>_take(memory, &used, n // 8 + 8)
    market.distances = <double*>_take(memory, &used, 8 * n)
    market.via = <double*>_take(memory, &used, 8 * n)
    market.via_cost = <double*>_take(memory, &used, 8 * n)
    if has_shortlists or not is_dense:
        market.heap = <HeapItem*>_take(memory, &used, sizeof(HeapItem) * n)
        market.place = <int32_t*>_take(memory, &used, 4 * n)
        market.stage = <uint8_t*>_take(memory, &used, n)
    if has_shortlists:
        market.begin = <int64_t*>_take(memory, &used, 8 * m)
        market.end = <int64_t*>_take(memory, &used, 8 * m)
        market.unlisted = <double*>_take(memory, &used, 8 * m)
        market.columns = <int32_t*>_take(memory, &used, 4 * SHORTLIST * m)
        market.entries = <double*>_take(memory, &used, 8 * SHORTLIST * m)
        market.found = <int32_t*>_take(memory, &used, 4 * CHUNKS * (n + SHORTLIST))
        market.chunk_duals = <double*>_take(memory, &used, 8 * CHUNKS * n if market.n_rows == market.n_cols else 0)
    return used


cdef double _survey_rows(Market* market, Py_ssize_t first, Py_ssize_t last, double* duals) noexcept nogil:
    cdef Py_ssize_t j
    if market.n_rows < market.n_cols:
        duals = NULL
    else:
        for j in range(market.n_cols + COLUMN_PADDING):
            duals[j] = INFINITY
    return market.passes.survey(market.dense + first * market.stride, market.stride, last - first, market.n_cols,
                                market.factor, market.least + first, duals)


cdef struct Survey:
    Market* market
    double largest[CHUNKS]


cdef void _survey_chunk(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef Survey* job = <Survey*>context
    cdef Market* market = job.market
    job.largest[chunk] = _survey_rows(
        market, chunk_start(market.n_rows, chunk, CHUNKS), chunk_start(market.n_rows, chunk + 1, CHUNKS),
        market.chunk_duals + chunk * (market.n_cols + COLUMN_PADDING) * (market.n_rows == market.n_cols))


cdef double _survey_dense(Market* market) noexcept nogil:
    cdef Survey job
    cdef Py_ssize_t chunk, j
    cdef double largest = 0
    cdef const double* partial
    if market.n_rows <= FEW_ROWS:
        return _survey_rows(market, 0, market.n_rows, market.duals)
    job.market = market
    parallel(_survey_chunk, &job, CHUNKS, market.n_rows * pass_work(market))
    for chunk in range(CHUNKS):
        if job.largest[chunk] != job.largest[chunk]:
            return NAN
        largest = max(largest, job.largest[chunk])
        if market.n_rows == market.n_cols:
            partial = market.chunk_duals + chunk * (market.n_cols + COLUMN_PADDING)
            for j in range(market.n_cols):
                market.duals[j] = min(market.duals[j], partial[j]) if chunk else partial[j]
    return largest


cdef double _survey_sparse(Market* market) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef int64_t k
    cdef double least, largest = 0, factor = market.factor
    for j in range(market.n_cols):
        market.duals[j] = INFINITY
    for i in range(market.n_rows):
        least = INFINITY if market.begin[i] < market.end[i] else 0
        for k in range(market.begin[i], market.end[i]):
            least, largest = min(least, factor * market.entries[k]), max(largest, fabs(factor * market.entries[k]))
        market.least[i] = least
        if market.n_rows == market.n_cols:
            for k in range(market.begin[i], market.end[i]):
                j = market.columns[k]
                market.duals[j] = min(market.duals[j], factor * market.entries[k] - least)
    return largest


cdef void _reduce(Market* market) noexcept nogil:
    """Find each row's least cost and the largest magnitude, and start the duals, with nothing assigned.

    Duals start at 0, or at each column's least reduced cost if every column must be used.
    """
    cdef Py_ssize_t j
    market.largest = _survey_dense(market) if market.dense else _survey_sparse(market)
    for j in range(market.n_cols):
        market.row_of[j] = NONE
        if market.n_rows < market.n_cols or market.duals[j] == INFINITY:
            market.duals[j] = 0


cdef void _assign_greedily(Market* market) noexcept nogil:
    """Give each row a free column of reduced cost 0, if it has one."""
    cdef Py_ssize_t i, j
    cdef int64_t k
    cdef double cost = 0
    cdef CostRow row
    market.n_free = 0
    if market.dense:
        prepare_dense(market)
    for i in range(market.n_rows):
        j = NONE
        if market.dense:
            row = dense_row(market, i, market.least[i])
            j = market.passes.find_tight(&row, market.free_cols, i)
            if j != NONE:
                market.free_cols[j >> 6] ^= <uint64_t>1 << (j & 63)
                cost = dense_cost(market, i, j)
        else:
            for k in range(market.begin[i], market.end[i]):
                cost = market.factor * market.entries[k]
                if cost - market.least[i] == market.duals[market.columns[k]] and market.row_of[market.columns[k]] < 0:
                    j = market.columns[k]
                    break
        if j == NONE:
            release(market, i)
        else:
            assign(market, i, j, cost)


cdef int _augment(Market* market, bint whole_rows, double budget) except -1 nogil:
    """Assign the free rows, but give up once the rest would take more work than ``budget`` at the recent rate."""
    cdef double before, rate = 0, start = market.work
    market.typical_length = 0
    while market.n_free:
        if rate * market.n_free > budget or market.work - start > 2 * budget:
            return UNFINISHED
        before = market.work
        if not (augment_dense(market) if whole_rows else augment_listed(market)):
            return INFEASIBLE
        rate += (market.work - before - rate) / 8
        market.typical_length += (market.length - market.typical_length) / 8
        if market.work > market.next_poll:
            poll(market)
    return SOLVED


cdef int _augment_to_the_end(Market* market) except -1 nogil:
    prepare_listed(market)
    return _augment(market, False, INFINITY)


cdef bint _has_inflated_duals(const Market* market) noexcept nogil:
    """Whether the duals dwarf the chosen costs, so that their rounding may have hidden a better assignment."""
    cdef Py_ssize_t i
    cdef double total = 0, highest = 0
    for i in range(market.n_rows):
        total += fabs(market.paid[i])
        highest = max(highest, fabs(market.duals[market.col_of[i]]))
    return not highest <= 16 * total


cdef int _solve_from_auction(Market* market) except -1 nogil:
    cdef int outcome
    if not run_auction(market, 0.25 * market.typical_length):
        return INFEASIBLE
    outcome = _augment_to_the_end(market)
    if outcome == SOLVED and _has_inflated_duals(market):
        _reduce(market)
        _assign_greedily(market)
        if market.dense:
            shortlist_all(market)
        return _augment_to_the_end(market)
    if outcome == SOLVED and market.n_rows < market.n_cols:
        settle_spares(market)
    return outcome


cdef int solve(Market* market, bint maximize) except -1 nogil:
    """Solve the problem that the market describes, which has at least one row, and return the ``Outcome``."""
    cdef int outcome
    cdef double n_listed, headroom = DBL_MAX / (1024.0 * market.n_rows)  # a dual is a sum along a path
    market.factor, market.work, market.next_poll = -1 if maximize else 1, 0, 1e6
    _reduce(market)
    if market.largest != market.largest:
        return INVALID
    if market.largest > headroom:
        while market.largest > headroom:
            market.factor, market.largest = market.factor / 2, market.largest / 2
        _reduce(market)
    _assign_greedily(market)
    if market.dense:
        if market.n_rows <= FEW_ROWS:
            return _augment(market, True, INFINITY)
        outcome = _augment(market, True, 2 * market.n_rows * pass_work(market))
        if outcome != UNFINISHED:
            return outcome
        shortlist_all(market)
        n_listed = SHORTLIST * market.n_rows
    else:
        n_listed = market.end[market.n_rows - 1]
    prepare_listed(market)
    outcome = _augment(market, False, 600 * (market.n_cols + n_listed / 16) + (4 * market.n_rows * pass_work(market) if market.dense else 0))
    if outcome != UNFINISHED:
        return outcome
    return _solve_from_auction(market) if market.typical_length > 0 else _augment_to_the_end(market)
