"""Shortest augmenting paths, by Dijkstra's search on whole rows or on lists.

A search starts at the top free row and ends at the nearest free column. Lowering the dual of each closed column by
what remained of the path keeps tight rows tight and makes the path's entries tight, so its rows can all move along.
A negative reduced cost counts as 0, so a search ends after at most one step for each column, whatever the rounding,
and a row that was nearly tight gets no looser.

Source: Jonker and Volgenant, A shortest augmenting path algorithm for dense and sparse linear assignment problems,
Computing 38, 1987.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t

from sinkrank.graph._heap cimport sift_down, sift_up
from sinkrank.graph.assignment._candidates cimport list_candidates, listing_work
from sinkrank.graph.assignment._workspace cimport (
    DUMMY, INFEASIBLE, NONE, SOLVED, UNFINISHED, CostRow, assign, dense_cost, dense_row, padded, pass_work, poll,
    take_free_column,
)
from sinkrank.matrix._native cimport check_signals, prefetch


cdef void use_whole_rows(Workspace* ws) noexcept nogil:
    """Let the next searches read whole rows of a dense matrix."""
    cdef Py_ssize_t word, j
    cdef uint64_t bits
    ws.reads_whole_rows = True
    for word in range((ws.n_cols + 63) >> 6):
        bits = 0
        for j in range(min(ws.n_cols - 64 * word, 64)):
            bits |= <uint64_t>(ws.row_of[64 * word + j] == NONE) << j
        ws.free_cols[word] = bits


cdef int _augment_dense(Workspace* ws) except -1 nogil:
    """Assign the top free row, reading whole rows. Returns whether that was possible."""
    cdef Py_ssize_t k, j, previous, i = ws.free_rows[ws.n_free - 1], n_closed = 0
    cdef double reached = 0, offset = 0
    cdef double* distances = ws.distances
    cdef double* closed_at = ws.predecessor_cost
    cdef CostRow row = dense_row(ws, i, ws.assigned_cost[i])
    for j in range(padded(ws.n_cols)):
        distances[j] = INFINITY
    j = ws.vector.relax(&row, 0, -INFINITY, NONE, i, distances, ws.predecessor, ws.free_cols)
    while j != NONE and ws.row_of[j] != NONE:
        i, reached = ws.row_of[j], distances[j]
        ws.closed[n_closed] = j
        closed_at[n_closed] = reached
        n_closed += 1
        row = dense_row(ws, i, ws.assigned_cost[i])
        offset = ws.duals[j] + reached
        j = ws.vector.relax(&row, offset, reached, j, i, distances, ws.predecessor, ws.free_cols)
        if n_closed % 256 == 0:
            check_signals()
    ws.n_closed = n_closed
    ws.work += (n_closed + 1) * pass_work(ws)
    if j == NONE:
        return False
    reached = distances[j]
    ws.path_length = reached - closed_at[0] if n_closed else 0
    for k in range(n_closed):
        ws.duals[ws.closed[k]] -= reached - closed_at[k]
    take_free_column(ws, j)
    while j != NONE:
        i = <Py_ssize_t>ws.predecessor[j]
        previous = ws.col_of[i]
        assign(ws, i, j, dense_cost(ws, i, j))
        j = previous
    ws.n_free -= 1
    return True


# A closed column returns to the heap to stand for the unlisted entries of its row, as node n_cols does for the root.
cdef enum Stage:
    OPEN, LISTED, RELISTED

cdef struct Search:
    Py_ssize_t root, n_heap, n_closed, sink
    double reached  # the distance of the columns being closed
    double bound  # the distance of the sink, the nearest free column so far


cdef void use_lists(Workspace* ws) noexcept nogil:
    """Let the next searches read lists. Each leaves the marks as clear as this does."""
    cdef Py_ssize_t j
    ws.reads_whole_rows, ws.saving = False, 0
    for j in range(ws.n_cols + 1):
        ws.distances[j] = INFINITY
        ws.place[j] = NONE
        ws.stage[j] = OPEN


cdef inline void _push(Workspace* ws, Search* search, Py_ssize_t node, double key) noexcept nogil:
    cdef Py_ssize_t at = ws.place[node]
    if at == NONE:
        at = search.n_heap
        search.n_heap += 1
    sift_up(ws.heap, ws.place, at, key, node)


cdef inline void _offer(Workspace* ws, Search* search, Py_ssize_t i, Py_ssize_t j, double cost,
                        double distance) noexcept nogil:
    """Reach column ``j`` from row ``i``, if that is an improvement."""
    distance = max(distance, search.reached)
    if not distance < min(ws.distances[j], search.bound):
        return
    ws.predecessor[j] = i
    ws.predecessor_cost[j] = cost
    if ws.row_of[j] == NONE:
        search.sink, search.bound = j, distance
        return
    ws.distances[j] = distance
    if distance == search.reached and ws.place[j] == NONE:
        ws.closed[search.n_closed] = j
        search.n_closed += 1
    else:
        _push(ws, search, j, distance)
    prefetch(ws.columns + ws.begin[ws.row_of[j]])
    prefetch(ws.entries + ws.begin[ws.row_of[j]])


cdef inline void _scan(Workspace* ws, Search* search, Py_ssize_t node) noexcept nogil:
    """Relax the entries of a node's row: first its list, then a fresh list, and only then the whole row."""
    cdef bint is_root = node == ws.n_cols
    cdef Py_ssize_t j, n_found, i = search.root if is_root else ws.row_of[node]
    cdef double cost, rest, base = ws.assigned_cost[i], factor = ws.factor
    cdef double offset = 0 if is_root else ws.duals[node] + ws.distances[node]
    cdef int64_t k
    cdef CostRow row
    if ws.stage[node] == RELISTED:
        row = dense_row(ws, i, base)
        n_found = ws.vector.collect(&row, 0, row.n, search.bound - offset, ws.found, row.n)
        for k in range(n_found):
            j = ws.found[k]
            cost = factor * row.entries[j]
            _offer(ws, search, i, j, cost, ((cost - base) - ws.duals[j]) + offset)
        ws.work += pass_work(ws) + 8 * n_found
        return
    if ws.stage[node] == LISTED:
        list_candidates(ws, i, ws.found)
        ws.work += listing_work(ws)
    ws.stage[node] += 1
    for k in range(ws.begin[i], ws.end[i]):
        j = ws.columns[k]
        cost = factor * ws.entries[k]
        _offer(ws, search, i, j, cost, ((cost - base) - ws.duals[j]) + offset)
    ws.work += 40 + 3 * (ws.end[i] - ws.begin[i])
    if ws.dense:
        rest = (ws.unlisted_bound[i] - (base - ws.row_minima[i])) + offset
        if rest < search.bound:
            _push(ws, search, node, max(rest, search.reached))


cdef int _explore(Workspace* ws, Search* search) except -1 nogil:
    """Close columns until none is nearer than the sink. ``closed`` is also the queue of those yet to be scanned."""
    cdef Py_ssize_t node, n_scanned = 0
    while search.reached < search.bound:
        if n_scanned < search.n_closed:
            node = ws.closed[n_scanned]
            n_scanned += 1
        elif search.n_heap and ws.heap[0].key < search.bound:
            node = ws.heap[0].node
            search.reached = ws.heap[0].key
            search.n_heap -= 1
            sift_down(ws.heap, ws.place, search.n_heap, 0, ws.heap[search.n_heap].key, ws.heap[search.n_heap].node)
            ws.place[node] = NONE
            if ws.stage[node] == OPEN:
                ws.closed[search.n_closed] = node
                search.n_closed += 1
                n_scanned += 1
        else:
            break
        _scan(ws, search, node)
        poll(ws)
    return 0


cdef Py_ssize_t _finish(Workspace* ws, Search* search) noexcept nogil:
    """Update the duals, clear the marks and move the rows along the path. Returns the path's first column."""
    cdef Py_ssize_t k, i, j, previous
    ws.path_length = search.bound - ws.distances[ws.closed[0]] if search.n_closed else 0
    for k in range(search.n_closed):
        j = ws.closed[k]
        ws.duals[j] -= search.bound - ws.distances[j]
        ws.distances[j] = INFINITY
        ws.stage[j] = OPEN
    for k in range(search.n_heap):
        j = ws.heap[k].node
        ws.distances[j] = INFINITY
        ws.place[j] = NONE
    ws.stage[ws.n_cols] = OPEN
    j = search.sink
    while ws.predecessor[j] != DUMMY:
        i = <Py_ssize_t>ws.predecessor[j]
        previous = ws.col_of[i]
        assign(ws, i, j, ws.predecessor_cost[j])
        if previous == NONE:
            break
        j = previous
    return j


cdef inline Search _new_search(Py_ssize_t root) noexcept nogil:
    return Search(root=root, n_heap=0, n_closed=0, sink=NONE, reached=-INFINITY, bound=INFINITY)


cdef int _augment_listed(Workspace* ws) except -1 nogil:
    """Assign the top free row, reading lists. Returns whether that was possible."""
    cdef Search search = _new_search(ws.free_rows[ws.n_free - 1])
    _scan(ws, &search, ws.n_cols)
    _explore(ws, &search)
    ws.n_closed = search.n_closed
    if search.sink == NONE:
        return False
    _finish(ws, &search)
    ws.n_free -= 1
    return True


cdef int _augment(Workspace* ws) except -1 nogil:
    """Assign the top free row and return whether that was possible. Lists that do not pay their way are given up."""
    cdef double before = ws.work, allowance = ws.n_rows * pass_work(ws)
    cdef bint is_assigned
    poll(ws)
    if ws.reads_whole_rows:
        return _augment_dense(ws)
    is_assigned = _augment_listed(ws)
    if ws.dense:
        ws.saving += (ws.n_closed + 1) * pass_work(ws) - (ws.work - before)
        ws.saving = min(ws.saving, allowance)
        if ws.saving < -allowance:
            use_whole_rows(ws)
    return is_assigned


cdef int augment_all(Workspace* ws, double budget) except -1 nogil:
    """Assign the free rows and return the ``Outcome``. Give up if the rest look set to cost over ``budget``."""
    # The first searches are a poor guide, above all on a dense matrix, whose hardest rows come first.
    cdef double trial = budget if ws.dense else min(budget, 2e5)
    cdef double before, spent, rate = 0, start = ws.work
    ws.typical_path_length = 0
    while ws.n_free:
        spent = ws.work - start
        if spent > 2 * budget or (spent > trial and rate * ws.n_free > budget):
            return UNFINISHED
        before = ws.work
        if not _augment(ws):
            return INFEASIBLE
        # Both are moving averages over about eight searches.
        rate += (ws.work - before - rate) / 8
        ws.typical_path_length += (ws.path_length - ws.typical_path_length) / 8
    return SOLVED


cdef int assign_dummies(Workspace* ws) except -1 nogil:
    """With every row assigned, make the free columns share the highest dual, as optimality needs, and make that 0.

    Each missing row is a row of zeros. They hold the columns left over, whose duals are all ``level``, and a search
    from one of them brings one more free column to that level or trades it for another.
    """
    cdef Py_ssize_t j, n_unsettled
    cdef double level = -INFINITY
    cdef Search search
    use_lists(ws)
    for j in range(ws.n_cols):
        level = max(level, ws.duals[j])
    while True:
        n_unsettled = 0
        for j in range(ws.n_cols):
            if ws.row_of[j] == DUMMY or (ws.row_of[j] == NONE and ws.duals[j] >= level):
                ws.row_of[j] = DUMMY
                ws.duals[j] = level
                ws.distances[j] = -INFINITY
            n_unsettled += ws.row_of[j] == NONE
        if not n_unsettled:
            break
        search = _new_search(DUMMY)
        for j in range(ws.n_cols):
            if ws.row_of[j] == NONE:
                _offer(ws, &search, DUMMY, j, 0, -ws.duals[j])
        for j in range(ws.n_cols):
            _offer(ws, &search, DUMMY, j, 0, -ws.duals[j])
        _explore(ws, &search)
        ws.row_of[_finish(ws, &search)] = DUMMY
        level = -search.bound
        ws.work += 3 * ws.n_cols
        poll(ws)
    for j in range(ws.n_cols):
        ws.duals[j] = min(ws.duals[j] - level, 0)
    return 0
