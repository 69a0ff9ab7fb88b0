"""Price refinement: exact duals for an assignment of every row that is optimal, or nearly so.

Give the columns a graph, with an arc from k to j of length cost[i, j] - cost[i, k] for the row i that holds k. Every
row is tight just when duals[j] <= duals[k] + length on each arc, so exact duals are shortest distances. Bellman and
Ford's label-correcting method finds them from the duals in hand, which it only lowers. A negative cycle is a cheaper
assignment, and is cancelled by moving its rows along. Ties cost nothing here, whereas a search crosses them all.

Invariant: a row can be loose only if its column is not SCANNED, and the arcs of the tree are tight.

Cycles are found by Tarjan's subtree disassembly. When a dual falls, those below it in the tree are about to fall too,
so they leave the tree and are not scanned meanwhile. If the column being scanned is among them, a cycle has closed.

Source: Cherkassky and Goldberg, Negative-cycle detection algorithms, 1999.
"""

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

from sinkrank.graph.assignment._candidates cimport list_candidates, listing_work
from sinkrank.graph.assignment._workspace cimport (
    DUMMY, NONE, CostRow, TreeNode, assign, dense_row, listed_cost, pass_work, poll, prefetch_list,
)
from sinkrank.matrix._native cimport prefetch

cdef enum:
    AHEAD = 4
    SPARE_CYCLES = 64  # so many may be cancelled, and one more for each SCANS_PER_CYCLE
    SCANS_PER_CYCLE = 500
    OUTSIDE = 0  # the depth of a column that is not in the tree, and of the sentinel that its roots hang from

cdef enum Stage:
    SCANNED, QUEUED, POSTPONED


cdef struct Refinement:
    Py_ssize_t head, n_queued  # of a circular queue of columns, in ``place``
    Py_ssize_t n_scans, n_cycles
    double level  # the least dual at which a dummy row has been scanned; no dual is above it
    double most_rounding  # a fall in a dual is put down to rounding only if it is below this


cdef inline Py_ssize_t _slot(const Workspace* ws, const Refinement* state, Py_ssize_t offset) noexcept nogil:
    cdef Py_ssize_t slot = state.head + offset
    return slot if slot < ws.n_cols else slot - ws.n_cols


cdef inline void _enqueue(Workspace* ws, Refinement* state, Py_ssize_t j) noexcept nogil:
    if ws.stage[j] != QUEUED:
        ws.stage[j] = QUEUED
        ws.place[_slot(ws, state, state.n_queued)] = j
        state.n_queued += 1


cdef inline void _attach(TreeNode* tree, Py_ssize_t j, Py_ssize_t parent) noexcept nogil:
    """Put a column into the tree, as a leaf."""
    tree[j].parent = parent
    tree[j].depth = tree[parent].depth + 1
    tree[j].before = parent
    tree[j].after = tree[parent].after
    tree[tree[j].after].before = j
    tree[parent].after = j


cdef inline void _disassemble(TreeNode* tree, Py_ssize_t top) noexcept nogil:
    """Take a column and all below it out of the tree. They keep their parents, by which a cycle is traced."""
    cdef Py_ssize_t depth = tree[top].depth, j = tree[top].after
    if depth == OUTSIDE:
        return
    while tree[j].depth > depth:
        tree[j].depth = OUTSIDE
        j = tree[j].after
    tree[top].depth = OUTSIDE
    tree[tree[top].before].after = j
    tree[j].before = tree[top].before


cdef inline void _queue_as_root(Workspace* ws, Refinement* state, Py_ssize_t j) noexcept nogil:
    _attach(ws.tree, j, ws.n_cols)
    _enqueue(ws, state, j)


cdef inline void _move(Workspace* ws, Refinement* state, Py_ssize_t i, Py_ssize_t j, double cost) noexcept nogil:
    if i == DUMMY:
        ws.row_of[j] = DUMMY
    else:
        assign(ws, i, j, cost)
    _queue_as_root(ws, state, j)


cdef void _cancel_cycle(Workspace* ws, Refinement* state, Py_ssize_t bottom, Py_ssize_t top,
                        double cost) noexcept nogil:
    """Move the row at ``bottom`` to ``top``, where it has this cost, and each other row on the path one step down."""
    cdef Py_ssize_t parent, j = bottom, last_row = ws.row_of[bottom]
    while j != top:
        parent = ws.tree[j].parent
        _move(ws, state, ws.row_of[parent], j, ws.predecessor_cost[j])
        j = parent
    _move(ws, state, last_row, top, cost)
    state.n_cycles += 1


cdef bint _lower(Workspace* ws, Refinement* state, Py_ssize_t k, Py_ssize_t j, double cost,
                 double dual) noexcept nogil:
    """Lower the dual of ``j`` along the arc from ``k``, unless that closes a cycle. Returns whether it does."""
    _disassemble(ws.tree, j)
    if ws.tree[k].depth == OUTSIDE:
        _cancel_cycle(ws, state, k, j, cost)
        return True
    ws.duals[j] = dual
    ws.predecessor_cost[j] = cost
    _attach(ws.tree, j, k)
    _enqueue(ws, state, j)
    return False


cdef inline bint _relax(Workspace* ws, Refinement* state, Py_ssize_t k, double held, Py_ssize_t j,
                        double cost) noexcept nogil:
    """Relax the arc from ``k`` to ``j``, whose row has these two costs. Returns whether a cycle was cancelled."""
    cdef double rounding, dual = (cost - held) + ws.duals[k]
    if not dual < ws.duals[j]:
        return False
    # Costs that tie but for their rounding would make endless cycles of next to no weight.
    rounding = DBL_EPSILON * (fabs(cost) + fabs(held) + fabs(ws.duals[k]) + fabs(dual))
    return dual < ws.duals[j] - min(rounding, state.most_rounding) and _lower(ws, state, k, j, cost, dual)


cdef void _scan_dummy(Workspace* ws, Refinement* state, Py_ssize_t k) noexcept nogil:
    """A row of zeros has an arc of length 0 to every column."""
    cdef Py_ssize_t j
    if ws.duals[k] >= state.level:
        return
    ws.work += ws.n_cols
    for j in range(ws.n_cols):
        if ws.duals[k] < ws.duals[j] and _lower(ws, state, k, j, 0, ws.duals[k]):
            return
    state.level = ws.duals[k]


cdef void _scan_row(Workspace* ws, Refinement* state, Py_ssize_t k) noexcept nogil:
    """Relax the arcs from a column. A dense row is read only if its unlisted entries might matter."""
    cdef Py_ssize_t j, n_found, i = ws.row_of[k]
    cdef int64_t at
    cdef double held = ws.assigned_cost[i], own = (held - ws.row_minima[i]) - ws.duals[k]
    cdef CostRow row
    if ws.dense and ws.unlisted_bound[i] < own:
        list_candidates(ws, i, ws.found)
        ws.work += listing_work(ws)
    ws.work += 30 + 2 * (ws.end[i] - ws.begin[i])
    for at in range(ws.begin[i], ws.end[i]):
        if _relax(ws, state, k, held, ws.columns[at], listed_cost(ws, at)):
            return
    if ws.dense and ws.unlisted_bound[i] < own:
        row = dense_row(ws, i, held)
        n_found = ws.vector.collect(&row, 0, row.n, -ws.duals[k], ws.found, row.n)
        ws.work += pass_work(ws) + 8 * n_found
        for at in range(n_found):
            j = ws.found[at]
            if _relax(ws, state, k, held, j, ws.factor * row.entries[j]):
                return


cdef inline Py_ssize_t _dequeue(Workspace* ws, Refinement* state) noexcept nogil:
    cdef Py_ssize_t j = ws.place[state.head]
    if state.n_queued > 2 * AHEAD:
        prefetch(ws.begin + max(ws.row_of[ws.place[_slot(ws, state, 2 * AHEAD)]], 0))
        prefetch_list(ws, max(ws.row_of[ws.place[_slot(ws, state, AHEAD)]], 0))
    state.head = _slot(ws, state, 1)
    state.n_queued -= 1
    return j


cdef void _queue_postponed(Workspace* ws, Refinement* state) noexcept nogil:
    """Queue, as roots, the columns that still await a scan: at first all, and later those that a cycle cut off."""
    cdef Py_ssize_t j
    for j in range(ws.n_cols):
        if ws.stage[j] == POSTPONED:
            _queue_as_root(ws, state, j)
    ws.work += ws.n_cols


cdef int _correct_labels(Workspace* ws, Refinement* state, double deadline) except -1 nogil:
    """Scan until no column awaits it and return True, or return False on finding that another auction is cheaper."""
    cdef Py_ssize_t k
    _queue_postponed(ws, state)
    while state.n_queued:
        if ws.work > deadline or state.n_cycles > SPARE_CYCLES + state.n_scans // SCANS_PER_CYCLE:
            return False
        k = _dequeue(ws, state)
        if ws.tree[k].depth == OUTSIDE:
            ws.stage[k] = POSTPONED
        else:
            ws.stage[k] = SCANNED
            state.n_scans += 1
            if ws.row_of[k] == DUMMY:
                _scan_dummy(ws, state, k)
            else:
                _scan_row(ws, state, k)
        if not state.n_queued:
            _queue_postponed(ws, state)
        poll(ws)
    return True


cdef int refine_prices(Workspace* ws, double epsilon, double budget) except -1 nogil:
    """Make the assignment optimal and its duals exact, and return True, or give up and return False.

    Every row is assigned, before and after. ``epsilon`` is that of the auction that gave the duals.
    """
    cdef Py_ssize_t j, sentinel = ws.n_cols
    # Whole numbers, and small differences between large costs, are exact and must not pass for rounding.
    cdef Refinement state = Refinement(head=0, n_queued=0, n_scans=0, n_cycles=0, level=INFINITY,
                                       most_rounding=min(epsilon / 2.0**26, 0.25))
    for j in range(ws.n_cols):
        ws.stage[j] = POSTPONED
        ws.tree[j].depth = OUTSIDE
        if ws.row_of[j] == NONE:
            ws.row_of[j] = DUMMY
    ws.tree[sentinel] = TreeNode(parent=NONE, depth=OUTSIDE, before=sentinel, after=sentinel)
    cdef bint is_optimal = _correct_labels(ws, &state, ws.work + budget)
    for j in range(ws.n_cols):
        if ws.row_of[j] == DUMMY:
            ws.row_of[j] = NONE
        if is_optimal and ws.n_rows < ws.n_cols:
            ws.duals[j] -= state.level  # which leaves 0 in the columns left over
    return is_optimal
