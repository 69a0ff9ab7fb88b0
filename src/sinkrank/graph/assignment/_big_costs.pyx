"""A second choice of assignment, for when the rounding of huge costs may have decided among the small ones.

Huge costs enter the duals only if one is chosen, or if one is negative and must be refused. The first answer settles
which, and the problem is solved again without them. Its duals are kept: optimal duals suit any optimal assignment.
"""

from libc.math cimport INFINITY, copysign, fabs
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from sinkrank.graph.assignment._hungarian cimport OUT_OF_MEMORY, SOLVED, run_stages
from sinkrank.graph.assignment._workspace cimport Market, dense_cost
from sinkrank.graph.assignment._reduction cimport reduce, survey

cdef double SWAMPING = 2.0**26  # a cost this many times larger than another takes half of its digits


# Costs of magnitude ``big`` become ``stand_in``, with their sign, and greater ones are forbidden.
cdef struct Change:
    double big, stand_in


cdef inline double _changed(double cost, double big, double stand_in) noexcept nogil:
    return cost if fabs(cost) < big else copysign(stand_in, cost) if fabs(cost) == big else INFINITY


cdef bint _needs_change(Market* market, Change* change) noexcept nogil:
    """Whether a solved market was swamped. The change leaves its assignment allowed."""
    cdef Py_ssize_t i
    cdef double size, big = 0, smaller = -1, deepest = 0
    for i in range(market.n_rows):
        big, deepest = max(big, fabs(market.paid[i])), max(deepest, -market.least[i])
    if big < deepest / SWAMPING:
        change.big = change.stand_in = deepest / SWAMPING
        return True
    for i in range(market.n_rows):
        size = fabs(market.paid[i])
        if big / SWAMPING < size < big:
            return False
        smaller = max(smaller, size if size < big else -1)
    if smaller < 0:
        return False
    smaller = survey(market, big, False)
    # Any number above twice the most that the smaller costs can add up to ranks the assignments as big does.
    change.big, change.stand_in = big, 4 * market.n_rows * smaller
    return 0 < smaller < big / max(SWAMPING, 8.0 * market.n_rows)


cdef int _solve_changed(Market* copy, double* costs, Py_ssize_t size, Change change) except -1 nogil:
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


cdef void _recall_paid(Market* market) noexcept nogil:
    cdef Py_ssize_t i, k
    for i in range(market.n_rows):
        if market.dense:
            market.paid[i] = dense_cost(market, i, market.col_of[i])
        else:
            for k in range(market.begin[i], market.end[i]):
                if market.columns[k] == market.col_of[i]:
                    market.paid[i] = market.factor * market.entries[k]


cdef int refine(Market* market) except -1 nogil:
    """Choose the assignment of a solved market again if it was swamped, and return the ``Outcome``."""
    cdef Change change
    if not _needs_change(market, &change):
        return SOLVED
    cdef Py_ssize_t i, j, k, m = market.n_rows, n = market.n_cols, size = m * n if market.dense else market.end[m - 1]
    cdef Market copy = market[0]
    cdef int outcome
    cdef double* duals = <double*>malloc(8 * (n + size))
    if not duals:
        return OUT_OF_MEMORY
    cdef double* costs = duals + n
    memcpy(duals, market.duals, 8 * n)
    copy.factor = 1
    if market.dense:
        copy.dense, copy.stride = costs, n
        for i in range(m):
            for j in range(n):
                costs[i * n + j] = dense_cost(market, i, j)
    else:
        copy.entries = costs
        for k in range(size):
            costs[k] = market.factor * market.entries[k]
    try:
        outcome = _solve_changed(&copy, costs, size, change)
        for j in range(n):
            market.duals[j] = duals[j] if market.row_of[j] >= 0 else 0
    finally:
        free(duals)
    if outcome == SOLVED:
        _recall_paid(market)
    return outcome
