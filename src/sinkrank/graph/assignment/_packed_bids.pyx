"""The bids of a long auction phase on a sparse square, made on a copy that takes few reads from memory.

Such a phase reads each row about log(n) times, in no order, so a bid costs what its cache misses do. But it needs
only reduced costs, to a fraction of epsilon, and small integers hold those. A row becomes one run of 8 bytes for each
entry, and a column becomes 8 bytes that say how far its dual has fallen in this phase, and where its holder's run is.

Entries more than REACH above the best of their row are left out, and bidding stops once any dual has fallen so far.
So no row ever wants an entry that it lacks, and no integer overflows.
"""

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, INT64_MAX, int32_t, int64_t

from sinkrank.graph.assignment._workspace cimport MAX_BID, NONE, assign, listed_cost, poll, release
from sinkrank.matrix._native cimport prefetch

cdef enum:
    EPSILON = 256  # in the units of the copy
    REACH = 4096 * EPSILON
    RUNS_AHEAD = 12
    COLUMNS_AHEAD = 4
    PER_LINE = 8  # items in a cache line
    MOST_LINES = 6


cdef struct Item:  # an entry; but the first item of a run holds the number of its row, and how many entries follow
    int32_t index, value


cdef struct Column:
    int32_t fall, holder


cdef struct Packed:
    Item* items
    Column* columns
    int32_t* bidders  # the runs of the free rows
    Py_ssize_t n_bidders
    Py_ssize_t n_lines  # of the cache, that a usual run touches
    int32_t deepest_fall


cdef bint _pack(Workspace* ws, Packed* packed, double unit) noexcept nogil:
    """Copy the problem. Returns False if a row has no entry to bid for, which a search will report."""
    cdef Py_ssize_t i, run, at = 0
    cdef int64_t k
    cdef double best, excess, base, scale = 1 / unit
    cdef double* reduced = ws.predecessor_cost
    cdef Item* items = packed.items
    for i in range(ws.n_cols):
        packed.columns[i] = Column(fall=0, holder=NONE)
    for i in range(ws.n_rows):
        best, base = INFINITY, ws.row_minima[i]
        for k in range(ws.begin[i], ws.end[i]):
            reduced[k - ws.begin[i]] = excess = (listed_cost(ws, k) - base) - ws.duals[ws.columns[k]]
            best = min(best, excess)
        run = at
        at += 1
        for k in range(ws.begin[i], ws.end[i]):
            excess = (reduced[k - ws.begin[i]] - best) * scale
            items[at].index = ws.columns[k]
            items[at].value = <int32_t>(excess if excess < REACH else REACH)
            at += items[at].value < REACH
        items[run] = Item(index=i, value=at - run - 1)
        if not items[run].value:
            return False
        if ws.col_of[i] == NONE:
            packed.bidders[packed.n_bidders] = run
            packed.n_bidders += 1
        else:
            packed.columns[ws.col_of[i]].holder = run
    packed.n_lines = min((at // ws.n_rows + 4) // PER_LINE + 1, <Py_ssize_t>MOST_LINES)
    return True


cdef void _unpack(Workspace* ws, const Packed* packed, double unit) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef int64_t k
    for i in range(ws.n_rows):
        ws.col_of[i] = NONE
    for j in range(ws.n_cols):
        ws.duals[j] -= packed.columns[j].fall * unit
        if packed.columns[j].holder != NONE:  # a column that was held still is
            ws.col_of[packed.items[packed.columns[j].holder].index] = j
    ws.n_free = 0
    for i in range(ws.n_rows):
        if ws.col_of[i] == NONE:
            release(ws, i)
        else:
            k = ws.begin[i]
            while ws.columns[k] != ws.col_of[i]:
                k += 1
            assign(ws, i, ws.col_of[i], listed_cost(ws, k))


cdef inline int32_t _place_bid(Packed* packed, int32_t run) noexcept nogil:
    """Take the best column of a run, and return the run that is evicted, or NONE."""
    cdef const Item* items = packed.items + run
    cdef Py_ssize_t k
    cdef int64_t key, best = INT64_MAX, second = INT64_MAX
    for k in range(1, items[0].value + 1):
        key = <int64_t>(items[k].value + packed.columns[items[k].index].fall) << 32 | items[k].index
        second = min(second, max(key, best))
        best = min(best, key)
    cdef Column* column = packed.columns + (best & INT32_MAX)
    cdef int32_t evicted = column.holder
    # The values were rounded down, so one unit less than their gap is sure to leave the row tight.
    cdef int32_t margin = (second >> 32) - (best >> 32) - 1
    column.fall += max(min(margin, <int32_t>(MAX_BID * EPSILON)), <int32_t>EPSILON)
    column.holder = run
    packed.deepest_fall = max(packed.deepest_fall, column.fall)
    return evicted


cdef inline void _fetch_run(Workspace* ws, const Packed* packed, int32_t run) noexcept nogil:
    cdef Py_ssize_t line
    ws.work += 5  # as in prefetch_list
    for line in range(packed.n_lines):
        prefetch(packed.items + run + PER_LINE * line)


cdef int _bid_in_turn(Workspace* ws, Packed* packed) except -1 nogil:
    """Let each free row bid once, while the runs and then the columns of later bidders are fetched."""
    cdef Py_ssize_t turn, k, n_bidders = packed.n_bidders, n_evicted = 0
    cdef int32_t* bidders = packed.bidders
    cdef const Item* items
    cdef int32_t evicted
    for turn in range(n_bidders):
        if turn + RUNS_AHEAD < n_bidders:
            _fetch_run(ws, packed, bidders[turn + RUNS_AHEAD])
        if turn + COLUMNS_AHEAD < n_bidders:
            items = packed.items + bidders[turn + COLUMNS_AHEAD]
            for k in range(1, items[0].value + 1):
                prefetch(packed.columns + items[k].index)
        ws.work += 5 + packed.items[bidders[turn]].value
        evicted = _place_bid(packed, bidders[turn]) if packed.deepest_fall < REACH else bidders[turn]
        if evicted != NONE:
            bidders[n_evicted] = evicted
            n_evicted += 1
            if n_evicted <= RUNS_AHEAD:  # the next round has no earlier turn in which to fetch it
                _fetch_run(ws, packed, evicted)
        poll(ws)
    packed.n_bidders = n_evicted
    return 0


cdef int64_t bid_on_packed_rows(Workspace* ws, double epsilon, int64_t n_bids, Py_ssize_t n_carried) except -1 nogil:
    """Take rounds of bids until only ``n_carried`` rows are free, or sooner. Returns what is left of ``n_bids``."""
    cdef double unit = epsilon / EPSILON
    cdef Packed packed = Packed(items=<Item*>ws.packed, columns=<Column*>ws.distances, bidders=ws.closed, n_bidders=0,
                                n_lines=0, deepest_fall=0)
    if not _pack(ws, &packed, unit):
        return n_bids
    while n_bids > 0 and packed.n_bidders > n_carried and packed.deepest_fall < REACH:
        n_bids -= packed.n_bidders
        _bid_in_turn(ws, &packed)
    _unpack(ws, &packed, unit)
    return max(n_bids, 0)
