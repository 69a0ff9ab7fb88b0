from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from sinkrank.graph.assignment._workspace cimport MAX_CANDIDATES, Workspace, pass_work


cdef struct Choice:
    int64_t at  # the position in the list of the best column
    double best, second  # reduced costs, less the row's minimum


cdef void list_candidates(Workspace* ws, Py_ssize_t i, int32_t* found) noexcept nogil
cdef void list_all_candidates(Workspace* ws) noexcept nogil


cdef inline double listing_work(const Workspace* ws) noexcept nogil:
    """The work of one ``list_candidates``."""
    return 100 + 2 * pass_work(ws)


cdef inline int32_t* room_for_chunk(const Workspace* ws, Py_ssize_t chunk) noexcept nogil:
    """The ``found`` that a chunk of rows passes to ``list_candidates`` while other chunks are at work."""
    return ws.found + chunk * (ws.n_cols + MAX_CANDIDATES)


cdef inline Choice best_listed(const Workspace* ws, Py_ssize_t i) noexcept nogil:
    """The two least reduced costs in the list of a row, dense or sparse, and the first entry that has the least."""
    return last_near_best(ws, i, 0)


cdef inline Choice last_near_best(const Workspace* ws, Py_ssize_t i, double tie) noexcept nogil:
    """The same, but a later entry is preferred if it is worse by less than ``tie``."""
    cdef int64_t k, at = 0
    cdef double value, larger, best = INFINITY, second = INFINITY, base = ws.row_minima[i], factor = ws.factor
    # No two comparisons are alike, or the compiler would join them into a branch that cannot be predicted.
    for k in range(ws.begin[i], ws.end[i]):
        value = (factor * ws.entries[k] - base) - ws.duals[ws.columns[k]]
        at = at if best <= value - tie else k
        larger = value if value > best else best
        second = larger if larger < second else second
        best = value if value < best else best
    return Choice(at, best, second)
