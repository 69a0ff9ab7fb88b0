"""A second choice of assignment, for when the rounding of huge costs may have decided among the small ones.

Huge costs enter the duals only if one is chosen, or if one is negative and must be refused. The first answer settles
which, and the problem is solved again without them. Its duals are kept: optimal duals suit any optimal assignment.
"""

from libc.math cimport INFINITY, copysign, fabs
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from sinkrank.graph.assignment._hungarian cimport run_stages, solve
from sinkrank.graph.assignment._reduction cimport find_minima, reduce
from sinkrank.graph.assignment._workspace cimport OUT_OF_MEMORY, SOLVED, Workspace, dense_cost, listed_cost

cdef double SWAMPING = 2.0**26  # a cost this many times larger than another takes half of its digits


# Costs of magnitude ``big`` become ``stand_in``, with their sign, and greater ones are forbidden.
cdef struct Change:
    double big, stand_in


cdef inline double _changed(double cost, double big, double stand_in) noexcept nogil:
    if fabs(cost) < big:
        return cost
    return copysign(stand_in, cost) if fabs(cost) == big else INFINITY


cdef bint _needs_change(Workspace* ws, Change* change) noexcept nogil:
    """Whether a solved problem was swamped. The change leaves its assignment allowed."""
    cdef Py_ssize_t i
    cdef double size, big = 0, smaller = -1, deepest = 0
    for i in range(ws.n_rows):
        big = max(big, fabs(ws.assigned_cost[i]))
        deepest = max(deepest, -ws.row_minima[i])
    if big < deepest / SWAMPING:
        change.big = change.stand_in = deepest / SWAMPING
        return True
    for i in range(ws.n_rows):
        size = fabs(ws.assigned_cost[i])
        if big / SWAMPING < size < big:
            return False
        smaller = max(smaller, size if size < big else -1)
    if smaller < 0:
        return False
    smaller = find_minima(ws, big, False)
    # Any number above twice the most that the smaller costs can add up to ranks the assignments as big does.
    change.big = big
    change.stand_in = 4 * ws.n_rows * smaller
    return 0 < smaller < big / max(SWAMPING, 8.0 * ws.n_rows)


cdef int _solve_changed(Workspace* copy, double* costs, Py_ssize_t size, Change change) except -1 nogil:
    """Forbid refused costs for as long as any swamp the rest, then replace a chosen one, solving after each change."""
    cdef Py_ssize_t k
    cdef int outcome
    while True:
        for k in range(size):
            costs[k] = _changed(costs[k], change.big, change.stand_in)
        reduce(copy)
        outcome = run_stages(copy)
        if outcome != SOLVED or change.stand_in < change.big or not _needs_change(copy, &change):
            return outcome


cdef void _restore_assigned_costs(Workspace* ws) noexcept nogil:
    cdef Py_ssize_t i, k
    for i in range(ws.n_rows):
        if ws.dense:
            ws.assigned_cost[i] = dense_cost(ws, i, ws.col_of[i])
        else:
            for k in range(ws.begin[i], ws.end[i]):
                if ws.columns[k] == ws.col_of[i]:
                    ws.assigned_cost[i] = listed_cost(ws, k)


cdef int _reassign_if_swamped(Workspace* ws) except -1 nogil:
    """Choose the assignment of a solved problem again if it was swamped, and return the ``Outcome``."""
    cdef Change change
    if not _needs_change(ws, &change):
        return SOLVED
    cdef Py_ssize_t i, j, k, m = ws.n_rows, n = ws.n_cols
    cdef Py_ssize_t size = m * n if ws.dense else ws.end[m - 1]
    cdef Workspace copy = ws[0]
    cdef int outcome
    cdef double* duals = <double*>malloc(8 * (n + size))
    if not duals:
        return OUT_OF_MEMORY
    cdef double* costs = duals + n
    memcpy(duals, ws.duals, 8 * n)
    copy.factor = 1
    if ws.dense:
        copy.dense, copy.stride = costs, n
        for i in range(m):
            for j in range(n):
                costs[i * n + j] = dense_cost(ws, i, j)
    else:
        copy.entries = costs
        for k in range(size):
            costs[k] = listed_cost(ws, k)
    try:
        outcome = _solve_changed(&copy, costs, size, change)
        for j in range(n):
            ws.duals[j] = duals[j] if ws.row_of[j] >= 0 else 0
    finally:
        free(duals)
    if outcome == SOLVED:
        _restore_assigned_costs(ws)
    return outcome


cdef int solve_unswamped(Workspace* ws, bint maximize) except -1 nogil:
    """Solve the problem that the workspace describes, a second time if need be, and return the ``Outcome``."""
    cdef int outcome = solve(ws, maximize)
    return _reassign_if_swamped(ws) if outcome == SOLVED else outcome
