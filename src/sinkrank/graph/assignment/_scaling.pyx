"""Epsilon-scaling: auctions with a falling epsilon, until exact duals are within easy reach.

Each phase sets free the rows that are too loose for the new epsilon, and assigns them again. There are two ways out,
and each ends with every row tight:

- Where costs are distinct, ever fewer rows are loose. Once they are few, shortest paths assign them.
- Where costs tie, rows stay loose however small epsilon is, but the total stops falling. The assignment is then
  optimal or nearly so, and price refinement finds its duals.

Epsilon is a power of 2, so that whole costs keep exact duals.

Source: Goldberg and Kennedy, An efficient cost scaling algorithm for the assignment problem, 1995.
"""

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, fabs, ilogb, ldexp
from libc.stdint cimport int64_t

from sinkrank.graph.assignment._auction cimport release_loose, run_first_phase, run_phase
from sinkrank.graph.assignment._candidates cimport best_listed, list_all_candidates
from sinkrank.graph.assignment._paths cimport assign_dummies, augment_all, use_lists
from sinkrank.graph.assignment._refinement cimport refine_prices
from sinkrank.graph.assignment._workspace cimport INFEASIBLE, NONE, SOLVED, UNFINISHED, dense_cost, listed_cost

cdef enum:
    MAX_PHASES = 30
    RATIO = 4  # of one epsilon to the next
    FEW_CYCLES = 128  # a phase that saves less than so many epsilons has left few negative cycles
    FEW_SEARCHES = 256  # on a large sparse matrix, more of them cost more than the phases that they would save
    SAMPLED_ROWS = 32

cdef double REFINING_WORK = 300  # for each column, on top of its budget


cdef double _least_gap(const Workspace* ws) noexcept nogil:
    """The least positive excess of a cost over its row's minimum. Of a dense matrix, a sample of rows is read."""
    cdef Py_ssize_t sample, i, n_samples = SAMPLED_ROWS if ws.dense else ws.n_rows
    cdef int64_t k
    # Any gap suits costs that all tie. One that is up to the largest float must leave the bids room not to overflow.
    cdef double cost, gap = min(ws.largest, DBL_MAX / 2.0**17 / ws.n_cols) if ws.largest > 0 else 1
    for sample in range(n_samples):
        i = ws.n_rows * sample // n_samples
        for k in range(ws.n_cols if ws.dense else ws.end[i] - ws.begin[i]):
            cost = dense_cost(ws, i, k) if ws.dense else listed_cost(ws, ws.begin[i] + k)
            if cost > ws.row_minima[i]:
                gap = min(gap, cost - ws.row_minima[i])
    return gap


cdef double _round_down(double x) noexcept nogil:
    """To a power of 2."""
    return ldexp(1, ilogb(x)) if x > 0 else 0


cdef double _total_regret(const Workspace* ws) noexcept nogil:
    """What the assignment costs above the rows' minima. The duals stand in for the cost of assigning any free rows."""
    cdef Py_ssize_t i, j
    cdef double total = 0
    for i in range(ws.n_rows):
        total += best_listed(ws, i).best if ws.col_of[i] == NONE else ws.assigned_cost[i] - ws.row_minima[i]
    for j in range(ws.n_cols if ws.n_free else 0):
        total += ws.duals[j] if ws.row_of[j] == NONE else 0
    return total


cdef bint _has_inflated_duals(const Workspace* ws) noexcept nogil:
    """Whether the duals dwarf the chosen costs, so that their rounding may have hidden a better assignment."""
    cdef Py_ssize_t i
    cdef double total = 0, highest = 0
    for i in range(ws.n_rows):
        total += fabs(ws.assigned_cost[i])
        highest = max(highest, fabs(ws.duals[ws.col_of[i]]))
    return not highest <= 16 * total


cdef int _finish_by_paths(Workspace* ws, double budget) except -1 nogil:
    """With every assigned row tight, assign the rest. Returns the ``Outcome``."""
    use_lists(ws)
    cdef int outcome = augment_all(ws, budget)
    if outcome == SOLVED and ws.n_rows < ws.n_cols:
        assign_dummies(ws)
    return outcome


cdef int _finish_by_refinement(Workspace* ws, double epsilon, double budget) except -1 nogil:
    """Assign any rows that the auction has carried, and then make the duals exact. Returns the ``Outcome``."""
    use_lists(ws)
    if augment_all(ws, INFINITY) == INFEASIBLE:
        return INFEASIBLE
    return SOLVED if refine_prices(ws, epsilon, budget + REFINING_WORK * ws.n_cols) else UNFINISHED


cdef int _deflate_duals(Workspace* ws, double budget) except -1 nogil:
    """Replace the duals by the highest that are at most 0, which no bid has inflated. Returns the ``Outcome``."""
    cdef Py_ssize_t j
    for j in range(ws.n_cols):
        ws.duals[j] = 0
    if ws.dense:
        list_all_candidates(ws)
    return _finish_by_refinement(ws, 0, budget)


cdef int _run_phases(Workspace* ws, bint declines_mixed_scales) except -1 nogil:
    """Lower epsilon until either way out succeeds. Each may cost about as much as the auctions before it."""
    cdef double previous, start = ws.work
    cdef int outcome
    # Epsilon starts near the length of the searches' last paths. If those ran along ties, a fraction of the gap between
    # costs makes the first phase a search for a matching among the ties, which may well be optimal.
    cdef double length = min(ws.typical_path_length, ws.largest), least_epsilon = _least_gap(ws) / 16
    cdef double epsilon = _round_down(max(length, least_epsilon))
    cdef bint seems_optimal = length < least_epsilon
    if not run_first_phase(ws, &epsilon):
        return INFEASIBLE
    for _ in range(MAX_PHASES):
        if seems_optimal:
            outcome = _finish_by_refinement(ws, epsilon, ws.work - start)
            if outcome != UNFINISHED:
                return outcome
        previous = _total_regret(ws)
        release_loose(ws, epsilon / 2)
        if ws.n_free < ws.n_rows // 32:
            release_loose(ws, 0)
            if ws.n_free < ws.n_rows // 8:
                if ws.dense or ws.n_free < FEW_SEARCHES:
                    outcome = _finish_by_paths(ws, 4 * (ws.work - start))
                    if outcome != UNFINISHED:
                        return outcome
            elif declines_mixed_scales:  # many rows are loose, but by far less than epsilon
                return UNFINISHED
        epsilon /= RATIO
        if not run_phase(ws, epsilon):
            return INFEASIBLE
        seems_optimal = fabs(previous - _total_regret(ws)) < FEW_CYCLES * epsilon
    release_loose(ws, 0)
    return _finish_by_paths(ws, INFINITY)


cdef int solve_by_scaling(Workspace* ws, bint declines_mixed_scales) except -1 nogil:
    """Go on from searches that have proved slow, and return the ``Outcome``.

    That is ``UNFINISHED`` if the duals have lost too many digits. It may also be if many rows have costs far smaller
    than an epsilon that suits the others, since each factor of RATIO between them takes a phase.
    """
    cdef double start = ws.work
    cdef int outcome = _run_phases(ws, declines_mixed_scales)
    if outcome == SOLVED and _has_inflated_duals(ws):
        return _deflate_duals(ws, ws.work - start)
    return outcome
