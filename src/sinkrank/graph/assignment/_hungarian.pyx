"""The Hungarian method, in stages that each give way to the next when they prove slow.

Reduce the rows and columns and assign greedily; search whole rows; search shortlists; get better duals from an
auction and search again. Every stage leaves the assigned rows tight, so whichever assigns the last row is optimal.
"""

from libc.float cimport DBL_EPSILON, DBL_MAX, DBL_MIN
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from sinkrank.graph.assignment._auction cimport bid_exactly, run_auction
from sinkrank.graph._heap cimport HeapItem
from sinkrank.graph.assignment._workspace cimport CHUNKS, FEW_ROWS, SHORTLIST, padded, pass_work
from sinkrank.graph.assignment._paths cimport augment, prepare_listed, settle_spares
from sinkrank.graph.assignment._reduction cimport assign_greedily, order_free_rows, raise_free_duals, reduce
from sinkrank.graph.assignment._candidates cimport shortlist_all
from sinkrank.matrix._native cimport check_signals

cdef enum:
    FEW_FREE_ROWS = 300  # an auction costs about as much as this many long searches


cdef inline void* _take(char* memory, size_t* used, size_t n_bytes) noexcept nogil:
    cdef size_t start = used[0]
    used[0] += (n_bytes + 63) & ~<size_t>63
    return memory + start if memory else NULL


cdef size_t lay_out(Market* market, char* memory, bint is_dense) noexcept nogil:
    """Point the market's arrays into ``memory``, which may be NULL, and return how many bytes they need."""
    cdef size_t used = 0, m = market.n_rows, n = padded(market.n_cols + 1)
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


cdef int _augment_all(Market* market, double budget) except -1 nogil:
    """Assign the free rows, but give up once the rest would take more work than ``budget`` at the recent rate."""
    cdef double before, rate = 0, start = market.work
    market.typical_length = 0
    while market.n_free:
        if rate * market.n_free > budget or market.work - start > 2 * budget:
            return UNFINISHED
        before = market.work
        if not augment(market):
            return INFEASIBLE
        rate += (market.work - before - rate) / 8
        market.typical_length += (market.length - market.typical_length) / 8
    return SOLVED


cdef int _search_lists(Market* market, double budget) except -1 nogil:
    if market.dense:
        check_signals()
        shortlist_all(market)
    prepare_listed(market)
    return _augment_all(market, budget)


cdef bint _has_inflated_duals(const Market* market) noexcept nogil:
    """Whether the duals dwarf the chosen costs, so that their rounding may have hidden a better assignment."""
    cdef Py_ssize_t i
    cdef double total = 0, highest = 0
    for i in range(market.n_rows):
        total += fabs(market.paid[i])
        highest = max(highest, fabs(market.duals[market.col_of[i]]))
    return not highest <= 16 * total


cdef int _solve_from_auction(Market* market) except -1 nogil:
    cdef double step = market.typical_length / 4, before = market.work
    cdef Py_ssize_t n_stragglers = market.n_rows // 500
    cdef int outcome
    if not run_auction(market, step, n_stragglers):
        return INFEASIBLE
    if market.dense and market.n_rows == market.n_cols and market.n_free > market.n_rows // 8:
        raise_free_duals(market)
    outcome = _search_lists(market, INFINITY if market.dense else 2 * (market.work - before))
    # If each straggler searches most of the graph, a second auction that leaves hardly any costs less.
    if outcome == UNFINISHED and market.n_free <= 4 * n_stragglers:
        if not run_auction(market, step, n_stragglers // 40):
            return INFEASIBLE
    if (_search_lists(market, INFINITY) if outcome == UNFINISHED else outcome) == INFEASIBLE:
        return INFEASIBLE
    if market.n_rows < market.n_cols:
        settle_spares(market)
    if _has_inflated_duals(market):
        reduce(market)
        assign_greedily(market)
        return _search_lists(market, INFINITY)
    return SOLVED


cdef int run_stages(Market* market) except -1 nogil:
    """Solve a reduced market. Each stage's budget is roughly what the next one would cost."""
    cdef int outcome
    cdef double one_pass = market.n_rows * pass_work(market)
    cdef bint is_small = market.dense != NULL and market.n_rows <= FEW_ROWS
    if is_small and market.n_rows == market.n_cols:
        bid_exactly(market)
    else:
        assign_greedily(market)
    if is_small or not market.n_free:
        return _augment_all(market, INFINITY)
    if not market.dense:
        outcome = _search_lists(market, 600.0 * market.n_cols + 40.0 * market.end[market.n_rows - 1])
    else:
        outcome = _augment_all(market, 2 * one_pass)
        if outcome == UNFINISHED:
            order_free_rows(market)
            outcome = _search_lists(market, 1200.0 * market.n_cols + 4 * one_pass)
    if outcome != UNFINISHED:
        return outcome
    if market.typical_length == 0 or market.n_free < (FEW_FREE_ROWS if market.dense else FEW_FREE_ROWS // 4):
        return _augment_all(market, INFINITY)
    return _solve_from_auction(market)


cdef bint _was_shrunk_in_vain(const Market* market, double headroom) noexcept nogil:
    """Whether the chosen costs are so small that shrinking took digits from them, and the huge ones are penalties."""
    cdef Py_ssize_t i
    for i in range(market.n_rows):
        if fabs(market.paid[i]) > DBL_MIN / DBL_EPSILON or market.least[i] < -headroom * fabs(market.factor):
            return False
    return True


cdef int solve(Market* market, bint maximize) except -1 nogil:
    """Solve the problem that the market describes, which has at least one row, and return the ``Outcome``."""
    cdef double headroom = DBL_MAX / 2.0**17 / market.n_cols  # a dual adds up the costs along a path, or many bids
    cdef double sign = -1 if maximize else 1
    cdef int outcome
    market.factor, market.work, market.next_poll = sign, 0, 1e6
    reduce(market)
    if market.largest != market.largest:
        return INVALID
    if market.largest > headroom:
        while market.largest > headroom:
            market.factor, market.largest = market.factor / 2, market.largest / 2
        reduce(market)
        outcome = run_stages(market)
        if outcome != SOLVED or not _was_shrunk_in_vain(market, headroom):
            return outcome
        market.factor = sign  # a penalty that is not needed may overflow, which only forbids it
        reduce(market)
    return run_stages(market)
