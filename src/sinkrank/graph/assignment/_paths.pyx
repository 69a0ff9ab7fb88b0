"""Shortest augmenting paths, by Dijkstra's search on whole rows or on lists.

A search starts at the top free row and ends at the nearest free column. Lowering the dual of each closed column by
what remained of the path keeps tight rows tight and makes the path's entries tight, so its rows can all move along.
A negative reduced cost counts as 0, so a search ends after at most one step for each column, whatever the rounding,
and a row that was nearly tight gets no looser.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t

from sinkrank.graph._heap cimport sift_down, sift_up
from sinkrank.graph.assignment._workspace cimport (
    NONE, SPARE, CostRow, assign, dense_cost, dense_row, padded, pass_work, take_free_column,
)
from sinkrank.graph.assignment._candidates cimport shortlist
from sinkrank.matrix._native cimport check_signals, prefetch

cdef double WORK_BETWEEN_POLLS = 1e6


cdef int poll(Market* market) except -1 nogil:
    if market.work > market.next_poll:
        market.next_poll = market.work + WORK_BETWEEN_POLLS
        check_signals()
    return 0


cdef void prepare_dense(Market* market) noexcept nogil:
    cdef Py_ssize_t word, j
    cdef uint64_t bits
    market.reads_whole_rows = True
    for word in range((market.n_cols + 63) >> 6):
        bits = 0
        for j in range(min(market.n_cols - 64 * word, 64)):
            bits |= <uint64_t>(market.row_of[64 * word + j] == NONE) << j
        market.free_cols[word] = bits


cdef int _augment_dense(Market* market) except -1 nogil:
    """Assign the top free row, reading whole rows. Returns whether that was possible."""
    cdef Py_ssize_t k, j, previous, i = market.free_rows[market.n_free - 1], n_closed = 0
    cdef double reached = 0, offset = 0
    cdef double* distances = market.distances
    cdef double* closed_at = market.via_cost
    cdef CostRow row = dense_row(market, i, market.paid[i])
    for j in range(padded(market.n_cols)):
        distances[j] = INFINITY
    j = market.passes.relax(&row, 0, -INFINITY, NONE, i, distances, market.via, market.free_cols)
    while j != NONE and market.row_of[j] != NONE:
        i, reached = market.row_of[j], distances[j]
        market.closed[n_closed], closed_at[n_closed] = j, reached
        n_closed += 1
        row.entries, row.base, offset = market.dense + i * market.stride, market.paid[i], market.duals[j] + reached
        j = market.passes.relax(&row, offset, reached, j, i, distances, market.via, market.free_cols)
        if n_closed % 256 == 0:
            check_signals()
    market.n_closed = n_closed
    market.work += (n_closed + 1) * pass_work(market)
    if j == NONE:
        return False
    reached = distances[j]
    market.length = reached - closed_at[0] if n_closed else 0
    for k in range(n_closed):
        market.duals[market.closed[k]] -= reached - closed_at[k]
    take_free_column(market, j)
    while j != NONE:
        i = <Py_ssize_t>market.via[j]
        previous = market.col_of[i]
        assign(market, i, j, dense_cost(market, i, j))
        j = previous
    market.n_free -= 1
    return True


# A closed column returns to the heap to stand for the unlisted entries of its row, as node n_cols does for the root.
cdef enum Stage:
    OPEN, LISTED, RELISTED

cdef struct Search:
    Py_ssize_t root, n_heap, n_closed, sink
    double reached  # the distance of the columns being closed
    double bound  # the distance of the sink, the nearest free column so far


cdef void prepare_listed(Market* market) noexcept nogil:
    cdef Py_ssize_t j
    market.reads_whole_rows, market.saving = False, 0
    for j in range(market.n_cols + 1):
        market.distances[j], market.place[j], market.stage[j] = INFINITY, NONE, OPEN


cdef inline void _push(Market* market, Search* search, Py_ssize_t node, double key) noexcept nogil:
    cdef Py_ssize_t at = market.place[node]
    if at == NONE:
        at = search.n_heap
        search.n_heap += 1
    sift_up(market.heap, market.place, at, key, node)


cdef inline void _offer(Market* market, Search* search, Py_ssize_t i, Py_ssize_t j, double cost,
                        double distance) noexcept nogil:
    """Reach column ``j`` from row ``i``, if that is an improvement."""
    distance = max(distance, search.reached)
    if not distance < min(market.distances[j], search.bound):
        return
    market.via[j], market.via_cost[j] = i, cost
    if market.row_of[j] == NONE:
        search.sink, search.bound = j, distance
        return
    market.distances[j] = distance
    if distance == search.reached and market.place[j] == NONE:
        market.closed[search.n_closed] = j
        search.n_closed += 1
    else:
        _push(market, search, j, distance)
    prefetch(market.columns + market.begin[market.row_of[j]])
    prefetch(market.entries + market.begin[market.row_of[j]])


cdef inline void _scan(Market* market, Search* search, Py_ssize_t node) noexcept nogil:
    """Relax the entries of a node's row: first its list, then a fresh list, and only then the whole row."""
    cdef bint is_root = node == market.n_cols
    cdef Py_ssize_t j, n_found, i = search.root if is_root else market.row_of[node]
    cdef double cost, rest, base = market.paid[i], factor = market.factor
    cdef double offset = 0 if is_root else market.duals[node] + market.distances[node]
    cdef int64_t k
    cdef CostRow row
    if market.stage[node] == RELISTED:
        row = dense_row(market, i, base)
        n_found = market.passes.collect(&row, 0, row.n, search.bound - offset, market.found, row.n)
        for k in range(n_found):
            j = market.found[k]
            cost = factor * row.entries[j]
            _offer(market, search, i, j, cost, ((cost - base) - market.duals[j]) + offset)
        market.work += pass_work(market) + 8 * n_found
        return
    if market.stage[node] == LISTED:
        shortlist(market, i, market.found)
        market.work += 100 + 2 * pass_work(market)
    market.stage[node] += 1
    for k in range(market.begin[i], market.end[i]):
        j, cost = market.columns[k], factor * market.entries[k]
        _offer(market, search, i, j, cost, ((cost - base) - market.duals[j]) + offset)
    market.work += 40 + 3 * (market.end[i] - market.begin[i])
    if market.dense:
        rest = (market.unlisted[i] - (base - market.least[i])) + offset
        if rest < search.bound:
            _push(market, search, node, max(rest, search.reached))


cdef int _explore(Market* market, Search* search) except -1 nogil:
    """Close columns until none is nearer than the sink. ``closed`` is also the queue of those yet to be scanned."""
    cdef Py_ssize_t node, n_scanned = 0
    while search.reached < search.bound:
        if n_scanned < search.n_closed:
            node = market.closed[n_scanned]
            n_scanned += 1
        elif search.n_heap and market.heap[0].key < search.bound:
            node, search.reached = market.heap[0].node, market.heap[0].key
            search.n_heap -= 1
            sift_down(market.heap, market.place, search.n_heap, 0, market.heap[search.n_heap].key,
                      market.heap[search.n_heap].node)
            market.place[node] = NONE
            if market.stage[node] == OPEN:
                market.closed[search.n_closed] = node
                search.n_closed += 1
                n_scanned += 1
        else:
            break
        _scan(market, search, node)
        if market.work > market.next_poll:
            poll(market)
    return 0


cdef Py_ssize_t _finish(Market* market, Search* search) noexcept nogil:
    """Update the duals, clear the marks and move the rows along the path. Returns the path's first column."""
    cdef Py_ssize_t k, i, j, previous
    market.length = search.bound - market.distances[market.closed[0]] if search.n_closed else 0
    for k in range(search.n_closed):
        j = market.closed[k]
        market.duals[j] -= search.bound - market.distances[j]
        market.distances[j], market.stage[j] = INFINITY, OPEN
    for k in range(search.n_heap):
        j = market.heap[k].node
        market.distances[j], market.place[j] = INFINITY, NONE
    market.stage[market.n_cols] = OPEN
    j = search.sink
    while market.via[j] != SPARE:
        i = <Py_ssize_t>market.via[j]
        previous = market.col_of[i]
        assign(market, i, j, market.via_cost[j])
        if previous == NONE:
            break
        j = previous
    return j


cdef inline Search _new_search(Py_ssize_t root) noexcept nogil:
    cdef Search search
    search.root, search.n_heap, search.n_closed, search.sink = root, 0, 0, NONE
    search.reached, search.bound = -INFINITY, INFINITY
    return search


cdef int _augment_listed(Market* market) except -1 nogil:
    """Assign the top free row, reading lists. Returns whether that was possible."""
    cdef Search search = _new_search(market.free_rows[market.n_free - 1])
    _scan(market, &search, market.n_cols)
    _explore(market, &search)
    market.n_closed = search.n_closed
    if search.sink == NONE:
        return False
    _finish(market, &search)
    market.n_free -= 1
    return True


cdef int augment(Market* market) except -1 nogil:
    """Assign the top free row and return whether that was possible. Lists that do not pay their way are given up."""
    cdef double before = market.work, allowance = market.n_rows * pass_work(market)
    cdef bint is_assigned
    poll(market)
    if market.reads_whole_rows:
        return _augment_dense(market)
    is_assigned = _augment_listed(market)
    if market.dense:
        market.saving += (market.n_closed + 1) * pass_work(market) - (market.work - before)
        market.saving = min(market.saving, allowance)
        if market.saving < -allowance:
            prepare_dense(market)
    return is_assigned


cdef int settle_spares(Market* market) except -1 nogil:
    """With every row assigned, make the free columns share the highest dual, as optimality needs, and make that 0.

    Each missing row is a row of zeros. They hold the spare columns, whose duals are all ``level``, and a search from
    one of them brings one more free column to that level or trades it for another.
    """
    cdef Py_ssize_t j, n_unsettled
    cdef double level = -INFINITY
    cdef Search search
    prepare_listed(market)
    for j in range(market.n_cols):
        level = max(level, market.duals[j])
    while True:
        n_unsettled = 0
        for j in range(market.n_cols):
            if market.row_of[j] == SPARE or (market.row_of[j] == NONE and market.duals[j] >= level):
                market.row_of[j], market.duals[j], market.distances[j] = SPARE, level, -INFINITY
            n_unsettled += market.row_of[j] == NONE
        if not n_unsettled:
            break
        search = _new_search(SPARE)
        for j in range(market.n_cols):
            if market.row_of[j] == NONE:
                _offer(market, &search, SPARE, j, 0, -market.duals[j])
        for j in range(market.n_cols):
            _offer(market, &search, SPARE, j, 0, -market.duals[j])
        _explore(market, &search)
        market.row_of[_finish(market, &search)] = SPARE
        level = -search.bound
        market.work += 3 * market.n_cols
        poll(market)
    for j in range(market.n_cols):
        market.duals[j] = min(market.duals[j] - level, 0)
    return 0
