"""Bertsekas's auction with a falling step, which finds nearly optimal duals where shortest paths alone are slow.

A free row takes its best column, evicting the holder, and lowers that column's dual until its second best is as good,
or by ``step`` if that is more. Every row is then nearly tight. Nothing here bears on correctness: at the end
each row that is not exactly tight is set free, and shortest paths assign it.
"""

from libc.math cimport INFINITY, ilogb, ldexp
from libc.stdint cimport int64_t

from sinkrank.graph._heap cimport sift_down, sift_up
from sinkrank.graph.assignment._workspace cimport (
    NONE, SPARE, CostRow, assign, dense_cost, dense_row, pass_work, release, take_free_column,
)
from sinkrank.graph.assignment._paths cimport augment, poll, prepare_dense, prepare_listed
from sinkrank.graph.assignment._candidates cimport shortlist

cdef enum:
    MAX_RISES = 16
    MAX_PHASES = 20

cdef double RATIO = 4  # of one step to the next; with powers of 2, integer costs keep exact duals


cdef struct Choice:
    int64_t at  # the position in the list of the best column
    double best, second  # reduced costs


cdef struct Auction:
    double step
    double cap  # on a bid, lest a row whose second choice is forbidden or huge swamp the digits of a dual
    Py_ssize_t n_stragglers  # free rows that are few enough to leave to the searches
    Py_ssize_t n_idle  # the rows of zeros that would make the matrix square, and that hold no column


cdef inline Choice _best_listed(Market* market, Py_ssize_t i) noexcept nogil:
    cdef Choice choice
    cdef int64_t k, at = 0
    cdef double value, best = INFINITY, second = INFINITY, base = market.least[i], factor = market.factor
    for k in range(market.begin[i], market.end[i]):
        value = (factor * market.entries[k] - base) - market.duals[market.columns[k]]
        at += (k - at) * (value < best)
        second = min(second, max(value, best))
        best = min(best, value)
    market.work += 15 + market.end[i] - market.begin[i]
    choice.at, choice.best, choice.second = at, best, second
    return choice


cdef inline Choice _choose(Market* market, Py_ssize_t i, double tolerance) noexcept nogil:
    """A column within ``tolerance`` of the row's best, and a lower bound on the reduced costs of the others."""
    cdef Choice choice = _best_listed(market, i)
    if market.dense:
        if choice.best > market.unlisted[i] + tolerance:
            shortlist(market, i, market.found)
            market.work += 100 + 2 * pass_work(market)
            choice = _best_listed(market, i)
        choice.second = min(choice.second, market.unlisted[i])
    return choice


cdef inline void _evict(Market* market, Auction* auction, Py_ssize_t j) noexcept nogil:
    if market.row_of[j] == SPARE:
        auction.n_idle += 1
    elif market.row_of[j] != NONE:
        release(market, market.row_of[j])


cdef void _heap_columns(Market* market) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(market.n_cols):
        sift_up(market.heap, market.place, j, -market.duals[j], j)


cdef void _bid_for_spare(Market* market, Auction* auction) noexcept nogil:
    """A row of zeros takes the column with the highest dual. Keys in the heap are brought up to date at its top."""
    cdef Py_ssize_t j = market.heap[0].node
    while market.heap[0].key != -market.duals[j]:
        sift_down(market.heap, market.place, market.n_cols, 0, -market.duals[j], j)
        j = market.heap[0].node
    _evict(market, auction, j)
    market.row_of[j] = SPARE
    market.duals[j] -= auction.step
    auction.n_idle -= 1
    market.work += 100


cdef int _bid(Market* market, Auction* auction, double n_bids) except -1 nogil:
    """Take bids until no row is free or ``n_bids`` are made, and return whether the free rows are few enough to ignore.

    The last few rows can wander for long, so they get one bid for each column.
    """
    cdef Py_ssize_t i, j, turn = 0, n_left = auction.n_stragglers
    cdef Choice choice
    while market.n_free + auction.n_idle:
        n_bids -= 1
        if n_bids < 0:
            return market.n_free + auction.n_idle <= n_left
        if market.n_free + auction.n_idle == n_left:
            n_bids = min(n_bids, <double>market.n_cols)
        if auction.n_idle:
            _bid_for_spare(market, auction)
        if market.n_free:
            # Rows take turns: the bidder leaves the stack, and the row that it evicts comes to rest in its place.
            turn = turn - 1 if 0 < turn <= market.n_free else market.n_free - 1
            i = market.free_rows[turn]
            choice = _choose(market, i, auction.step)
            if choice.best == INFINITY:
                return False
            j = market.columns[choice.at]
            market.duals[j] -= max(min(choice.second - choice.best, auction.cap), auction.step)
            market.n_free -= 1
            market.free_rows[turn] = market.free_rows[market.n_free]
            _evict(market, auction, j)
            assign(market, i, j, market.factor * market.entries[choice.at])
        if market.work > market.next_poll:
            poll(market)
    return True


cdef void _release_loose(Market* market, double tolerance) noexcept nogil:
    """Set free each row that is further than ``tolerance`` from tight. A dense row is read only when in doubt."""
    cdef Py_ssize_t i, j
    cdef double limit
    for i in range(market.n_rows):
        j = market.col_of[i]
        if j == NONE:
            continue
        limit = (market.paid[i] - market.least[i]) - market.duals[j] - tolerance
        if _best_listed(market, i).best < limit or (
            market.dense != NULL and market.unlisted[i] < limit and _choose(market, i, 0).best < limit
        ):
            market.row_of[j] = NONE
            release(market, i)


cdef void _release_spares(Market* market, Auction* auction) noexcept nogil:
    """Free the spare columns, and bring every dual down to the lowest of theirs."""
    cdef Py_ssize_t j
    cdef double level = INFINITY
    for j in range(market.n_cols):
        if market.row_of[j] == SPARE:
            market.row_of[j], level = NONE, min(level, market.duals[j])
    for j in range(market.n_cols):
        market.duals[j] = min(market.duals[j], level)
    auction.n_idle = market.n_cols - market.n_rows


cdef void bid_exactly(Market* market) noexcept nogil:
    """A few rounds of bids with no step, on a small dense square just reduced, which leave every assigned row tight.

    The bids of a round are worked out before any is taken, so the processor overlaps them, as it cannot the steps
    of a search. The first bid for a column wins it. None exceeds the duals from the reduction, whose digits matter.
    """
    cdef Py_ssize_t _round, k, i, j, holder, n_bidders, n_won
    cdef double cap = 0
    cdef double* margins = market.distances
    cdef double* won_in = market.via
    cdef CostRow row = dense_row(market, 0, 0)
    for j in range(market.n_cols):
        cap, won_in[j] = max(cap, market.duals[j]), NONE
        market.col_of[j], market.paid[j], market.free_rows[j] = NONE, market.least[j], j
    market.n_free = market.n_rows
    prepare_dense(market)
    for _round in range(4 + market.n_rows // 8):
        n_bidders, market.n_free, n_won = market.n_free, 0, 0
        for k in range(n_bidders):
            i = market.free_rows[k]
            row.entries, row.base = market.dense + i * market.stride, market.least[i]
            market.closed[k] = market.passes.cheapest(&row, &margins[k])
        for k in range(n_bidders):
            i, j = market.free_rows[k], market.closed[k]
            if margins[k] > 0:
                j = NONE if won_in[j] == _round else j
            elif market.row_of[j] != NONE or dense_cost(market, i, j) == INFINITY:  # a tie evicts nobody
                row.entries, row.base = market.dense + i * market.stride, market.least[i]
                j = market.passes.find_tight(&row, market.free_cols, i)
            if j != NONE:
                holder, won_in[j] = market.row_of[j], _round
                market.duals[j] -= min(margins[k], cap)
                assign(market, i, j, dense_cost(market, i, j))
                take_free_column(market, j)
                i, n_won = holder, n_won + 1
            if i != NONE:
                release(market, i)
        if 2 * n_won <= n_bidders or not market.n_free:
            break


cdef double _greatest_regret(const Market* market) noexcept nogil:
    """The most that a row pays above its least cost: a scale that huge entries do not affect until they are needed."""
    cdef Py_ssize_t i
    cdef double regret = 0
    for i in range(market.n_rows):
        regret = max(regret, market.paid[i] - market.least[i])
    return regret


cdef int _first_phase(Market* market, Auction* auction) except -1 nogil:
    """Bid with a step that rises until it is large enough to settle the rows quickly. Returns whether it did."""
    cdef Py_ssize_t _rise
    for _rise in range(MAX_RISES):
        auction.cap = 64 * auction.step
        if _bid(market, auction, 2.0 * market.n_cols):
            return True
        if auction.step > min(16 * _greatest_regret(market), market.largest):
            break
        auction.step *= RATIO
    return False


cdef int run_auction(Market* market, double step, Py_ssize_t n_stragglers) except -1 nogil:
    """Improve the duals, leaving only tight rows assigned. Returns False if a search finds that no solution exists.

    Searches finish any phase that the bids do not, which bounds its cost and exposes an infeasible problem early.
    """
    cdef Auction auction
    cdef Py_ssize_t phase, n_loose = 0
    cdef bint is_settled
    # Searching whole rows would finish within this much work, so the auction is worth no more.
    cdef double deadline = market.work + 0.5 * market.n_free * market.n_rows * pass_work(market)
    auction.step = ldexp(1, ilogb(min(step, market.largest))) if step > 0 else 0
    auction.n_idle, auction.n_stragglers = market.n_cols - market.n_rows, n_stragglers
    for phase in range(MAX_PHASES):
        if auction.n_idle:
            _heap_columns(market)
        is_settled = _bid(market, &auction, 30.0 * market.n_cols) if phase else _first_phase(market, &auction)
        _release_spares(market, &auction)
        if not is_settled:
            prepare_listed(market)
            while market.n_free:
                if not augment(market):
                    return False
        auction.step /= RATIO
        _release_loose(market, 2 * auction.step)
        # Rows that stay loose however small the step are tied, and only the searches can settle those.
        if market.n_free < market.n_rows // 32 or (16 * auction.step < step and market.n_free > 0.8 * n_loose):
            break
        if market.dense != NULL and market.work > deadline:
            break
        n_loose = market.n_free
    _release_loose(market, 0)
    return True
