"""One phase of Bertsekas's auction, which assigns each row to a column within epsilon of its best.

A free row takes its best column, evicting the holder, and lowers that column's dual until its second best is as good,
or by epsilon if that is more. So each assigned row stays within epsilon of tight (twice that on a dense matrix, whose
candidate lists may be a little stale). Nothing here bears on correctness: ``_scaling`` makes the duals exact.

With k rows free, about one bid in n / k finds a free column, and with few to make, each waits on memory. So on a
sparse square a phase leaves its last few rows to the next.

Source: Bertsekas, Network Optimization: Continuous and Discrete Models, 1998.
"""

from libc.math cimport INFINITY
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t

from sinkrank.graph._heap cimport sift_down, sift_up
from sinkrank.graph.assignment._candidates cimport (
    Choice, best_listed, last_near_best, list_candidates, listing_work, room_for_chunk,
)
from sinkrank.graph.assignment._paths cimport augment_all, use_lists
from sinkrank.graph.assignment._workspace cimport (
    CHUNKS, DUMMY, NONE, SOLVED, assign, listed_cost, pass_work, poll, prefetch_list, release,
)
from sinkrank.matrix._native cimport chunk_start, parallel, prefetch, scramble

cdef enum:
    AHEAD = 8
    BATCH = 64
    MAX_STALLS = 16
    CARRIED_ROWS = 4  # each may cost a search of the whole graph in the end
    FEW_BIDDERS = 24  # too few for their progress to say anything about epsilon
    BIDS_PER_COLUMN = 30  # in a phase; searches assign the rows that are left after so many
    MAX_BID = 64  # times epsilon, lest a row whose second choice is forbidden or huge swamp the digits of a dual

cdef double TIE = 2.0**-16  # times epsilon; reduced costs as near as this are taken to be equal


cdef struct Bid:
    Py_ssize_t row, column
    double cost


cdef struct Auction:
    double epsilon
    Py_ssize_t n_dummies  # the dummy rows that hold no column
    Py_ssize_t n_carried  # the rows that may be left free
    int64_t n_bids


cdef inline Choice _choose(Workspace* ws, Auction* auction, Py_ssize_t i) noexcept nogil:
    """A column within epsilon of the row's best, and a lower bound on the reduced costs of the others.

    A tie goes to the first column or the last, at random. If it always went to the first, the free rows of a mesh
    would all drift one way, and leave the free columns behind.
    """
    cdef double epsilon = auction.epsilon, tie = TIE * epsilon * <int>(scramble(auction.n_bids) & 1)
    cdef Choice choice = last_near_best(ws, i, tie)
    auction.n_bids += 1
    ws.work += 10 + ws.end[i] - ws.begin[i]
    if ws.dense:
        if choice.best > ws.unlisted_bound[i] + epsilon:
            list_candidates(ws, i, ws.found)
            ws.work += listing_work(ws)
            choice = last_near_best(ws, i, tie)
        choice.second = min(choice.second, ws.unlisted_bound[i])
    return choice


cdef inline void _evict(Workspace* ws, Auction* auction, Py_ssize_t j) noexcept nogil:
    if ws.row_of[j] == DUMMY:
        auction.n_dummies += 1
    elif ws.row_of[j] != NONE:
        release(ws, ws.row_of[j])


cdef int _bid_for_dummies(Workspace* ws, Auction* auction) except -1 nogil:
    """Let each free dummy row take the column with the highest dual. The heap is brought up to date at its top."""
    cdef Py_ssize_t j
    for _ in range(auction.n_dummies):
        j = ws.heap[0].node
        while ws.heap[0].key != -ws.duals[j]:
            sift_down(ws.heap, ws.place, ws.n_cols, 0, -ws.duals[j], j)
            j = ws.heap[0].node
        _evict(ws, auction, j)
        ws.row_of[j] = DUMMY
        ws.duals[j] -= auction.epsilon
        auction.n_dummies -= 1
        ws.work += 100
        poll(ws)
    return 0


cdef inline Bid _place_bid(Workspace* ws, Auction* auction, Py_ssize_t i) noexcept nogil:
    """Lower the dual of the row's best column."""
    cdef Choice choice = _choose(ws, auction, i)
    if choice.best == INFINITY:  # the row has no entry, which a search will report
        return Bid(i, NONE, 0)
    cdef Py_ssize_t j = ws.columns[choice.at]
    ws.duals[j] -= max(min(choice.second - choice.best, MAX_BID * auction.epsilon), auction.epsilon)
    prefetch(ws.row_of + j)
    return Bid(i, j, listed_cost(ws, choice.at))


cdef int _bid_for_rows(Workspace* ws, Auction* auction) except -1 nogil:
    """Let each free row bid once. A bid evicts at most one row, so the next round's overwrite only those served.

    A bid depends on the duals alone. So the evictions can wait for the end of a batch, where their reads from memory
    overlap, as do those of the next batch's lists.
    """
    cdef Py_ssize_t k, count, first = 0, n_bidders = ws.n_free
    cdef Bid bids[BATCH]
    ws.n_free = 0
    for k in range(min(n_bidders, <Py_ssize_t>AHEAD)):
        prefetch_list(ws, ws.free_rows[k])
    while first < n_bidders:
        count = min(n_bidders - first, <Py_ssize_t>BATCH)
        for k in range(first, first + count):
            if k + 2 * AHEAD < n_bidders:
                prefetch(ws.begin + ws.free_rows[k + 2 * AHEAD])
                prefetch(ws.row_minima + ws.free_rows[k + 2 * AHEAD])
            if k + AHEAD < n_bidders:
                prefetch_list(ws, ws.free_rows[k + AHEAD])
            bids[k - first] = _place_bid(ws, auction, ws.free_rows[k])
        for k in range(count):
            if bids[k].column == NONE:
                release(ws, bids[k].row)
            else:
                _evict(ws, auction, bids[k].column)
                assign(ws, bids[k].row, bids[k].column, bids[k].cost)
        first += count
        poll(ws)
    return 0


cdef Py_ssize_t _bid(Workspace* ws, Auction* auction, int64_t n_bids) except -1 nogil:
    """Take rounds of bids until the phase may end or ``n_bids`` are made. Returns how many rows are free."""
    while n_bids > 0 and ws.n_free + auction.n_dummies > auction.n_carried:
        n_bids -= ws.n_free + auction.n_dummies
        _bid_for_dummies(ws, auction)
        _bid_for_rows(ws, auction)
    return ws.n_free + auction.n_dummies


cdef Auction _begin_phase(Workspace* ws, double epsilon) noexcept nogil:
    cdef Py_ssize_t j
    if ws.n_rows < ws.n_cols:
        for j in range(ws.n_cols):
            sift_up(ws.heap, ws.place, j, -ws.duals[j], j)
    cdef bint carries_rows = ws.n_rows == ws.n_cols and not ws.dense
    return Auction(epsilon, ws.n_cols - ws.n_rows, CARRIED_ROWS if carries_rows else 0, 0)


cdef int _complete_phase(Workspace* ws, Auction* auction) except -1 nogil:
    """Assign every row but those carried, and return whether that was possible.

    Searches finish what the bids do not, which bounds the cost of a phase and exposes an infeasible problem.
    """
    cdef Py_ssize_t j
    cdef double level = INFINITY
    _bid(ws, auction, BIDS_PER_COLUMN * <int64_t>ws.n_cols)
    # The columns of the dummy rows are set free, and no dual is left above theirs.
    for j in range(ws.n_cols):
        if ws.row_of[j] == DUMMY:
            ws.row_of[j] = NONE
            level = min(level, ws.duals[j])
    for j in range(ws.n_cols):
        ws.duals[j] = min(ws.duals[j], level)
    if ws.n_free <= auction.n_carried:
        return True
    use_lists(ws)
    return augment_all(ws, INFINITY) == SOLVED


cdef int run_phase(Workspace* ws, double epsilon) except -1 nogil:
    """Assign the free rows, but for a few. Returns False on finding that no assignment exists."""
    cdef Auction auction = _begin_phase(ws, epsilon)
    return _complete_phase(ws, &auction)


cdef double _greatest_regret(const Workspace* ws) noexcept nogil:
    """The most that a row pays above its minimum: a scale that huge entries do not affect until they are needed."""
    cdef Py_ssize_t i
    cdef double regret = 0
    for i in range(ws.n_rows):
        regret = max(regret, ws.assigned_cost[i] - ws.row_minima[i])
    return regret


cdef int run_first_phase(Workspace* ws, double* epsilon) except -1 nogil:
    """As ``run_phase``, but raise ``epsilon`` until it suits the distance that the duals have to move.

    Of k free rows, n bids should leave about k / e. If they leave many more, the rows are in a price war.
    """
    cdef Auction auction = _begin_phase(ws, epsilon[0])
    cdef Py_ssize_t n_before, n_free = ws.n_free + auction.n_dummies, n_stalls = 0
    while n_free > FEW_BIDDERS and n_stalls < MAX_STALLS:
        n_before = n_free
        n_free = _bid(ws, &auction, ws.n_cols)
        if n_free > 0.6 * n_before:
            n_stalls += 1
            if auction.epsilon <= min(16 * _greatest_regret(ws), ws.largest):
                auction.epsilon *= 4
    epsilon[0] = auction.epsilon
    return _complete_phase(ws, &auction)


cdef struct ReleaseJob:
    Workspace* ws
    double tolerance


cdef void _unassign_loose(void* context, ptrdiff_t chunk) noexcept nogil:
    cdef ReleaseJob* job = <ReleaseJob*>context
    cdef Workspace* ws = job.ws
    cdef Py_ssize_t i, j
    cdef double limit
    for i in range(chunk_start(ws.n_rows, chunk, CHUNKS), chunk_start(ws.n_rows, chunk + 1, CHUNKS)):
        j = ws.col_of[i]
        if j == NONE:
            continue
        limit = (ws.assigned_cost[i] - ws.row_minima[i]) - ws.duals[j] - job.tolerance
        if ws.dense and ws.unlisted_bound[i] < limit:
            list_candidates(ws, i, room_for_chunk(ws, chunk))
        if best_listed(ws, i).best < limit:
            ws.col_of[i] = NONE
            ws.row_of[j] = NONE


cdef void release_loose(Workspace* ws, double tolerance) noexcept nogil:
    """Set free each row that is further than ``tolerance`` from tight. A dense row is read only when in doubt."""
    cdef Py_ssize_t i
    cdef ReleaseJob job = ReleaseJob(ws, tolerance)
    parallel(_unassign_loose, &job, CHUNKS, ws.n_rows * pass_work(ws) if ws.dense else ws.end[ws.n_rows - 1])
    ws.n_free = 0
    for i in range(ws.n_rows):
        if ws.col_of[i] == NONE:
            release(ws, i)
