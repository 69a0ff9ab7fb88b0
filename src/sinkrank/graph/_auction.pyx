"""Bertsekas's auction with a falling step, which finds nearly optimal duals where shortest paths alone are slow.

A free row takes its best column, evicting the holder, and lowers that column's dual until its second best is as good,
or by ``step`` if that is more. Every row is then within ``step`` of tight. Nothing here bears on correctness: at the
end each row that is not exactly tight is set free, and shortest paths assign it.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from sinkrank.graph._market cimport NONE, SPARE, assign, pass_work, release, replace_top, sift_up
from sinkrank.graph._paths cimport augment_listed, poll, prepare_listed
from sinkrank.graph._shortlists cimport shortlist


cdef struct Choice:
    int64_t at  # the position in the list of the best column
    double best, second  # reduced costs


cdef struct Auction:
    double step
    double cap  # on a bid, lest a row whose second choice is forbidden or huge swamp the digits of a dual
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
        replace_top(market.heap, market.place, market.n_cols, -market.duals[j], j)
        j = market.heap[0].node
    _evict(market, auction, j)
    market.row_of[j] = SPARE
    market.duals[j] -= auction.step
    auction.n_idle -= 1
    market.work += 100


cdef int _bid(Market* market, Auction* auction, Py_ssize_t n_left, double n_bids) except -1 nogil:
    """Take bids until only ``n_left`` rows are free, or ``n_bids`` are made. Returns whether it was the former."""
    cdef Py_ssize_t i, j, turn = 0
    cdef Choice choice
    while market.n_free + auction.n_idle > n_left:
        n_bids -= 1
        if n_bids < 0:
            return False
        if auction.n_idle:
            _bid_for_spare(market, auction)
        if market.n_free:
            # Rows take turns: the bidder leaves the stack, and the row that it evicts comes to rest in its place.
            turn = turn - 1 if 0 < turn <= market.n_free else market.n_free - 1
            i = market.free_rows[turn]
            choice = _choose(market, i, 0)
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
    """Set free each row that is further than ``tolerance`` from tight."""
    cdef Py_ssize_t i, j
    cdef double held
    cdef Choice choice
    for i in range(market.n_rows):
        j = market.col_of[i]
        if j != NONE:
            held = (market.paid[i] - market.least[i]) - market.duals[j]
            choice = _choose(market, i, 0)
            if held > min(choice.best, choice.second) + tolerance:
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


cdef double _greatest_regret(const Market* market) noexcept nogil:
    cdef Py_ssize_t i
    cdef double regret = 0
    for i in range(market.n_rows):
        regret = max(regret, market.paid[i] - market.least[i])
    return regret


cdef int run_auction(Market* market, double step) except -1 nogil:
    """Improve the duals, leaving only tight rows assigned. Returns False if a search finds that no solution exists."""
    cdef Auction auction
    cdef Py_ssize_t phase, rises = 0, n_left = <Py_ssize_t>(0.002 * market.n_rows)
    cdef bint is_done
    auction.step, auction.n_idle = step, market.n_cols - market.n_rows
    for phase in range(<int>12):
        if auction.n_idle:
            _heap_columns(market)
        while True:
            auction.cap = 64 * max(step, auction.step)
            is_done = _bid(market, &auction, n_left, (4 if phase == 0 else 30) * market.n_cols)
            if is_done or phase or rises == 12 or 4 * auction.step > _greatest_regret(market):
                break
            auction.step *= 4
            rises += 1
        step = max(step, auction.step)
        _release_spares(market, &auction)
        prepare_listed(market)
        while market.n_free and not is_done:
            if not augment_listed(market):
                return False
        auction.step /= 4
        _release_loose(market, auction.step)
        if market.n_free < 0.03 * market.n_rows:
            break
    _release_loose(market, 0)
    return True
